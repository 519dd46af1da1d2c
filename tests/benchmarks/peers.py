"""The workloads as other tools state them. Each class is named for the module that it needs."""

import math
from fractions import Fraction

from workloads import SERIALS, UMBRELLAS, network_tables, scratch


def _bayes(die_of, prior, likelihood):
    weights = {value: likelihood(value) for value in prior}
    return die_of({value: weight for value, weight in weights.items() if weight})


class Sympy:
    module, exact = "sympy", True

    def __init__(self, sympy):
        self.sympy, self.p = sympy, sympy.Symbol("p")

    def _mean(self, prior, tosses):
        p, heads = self.p, tosses * 51 // 100
        kernel = prior * p**heads * (1 - p) ** (tosses - heads)
        return self.sympy.integrate(p * kernel, (p, 0, 1)) / self.sympy.integrate(kernel, (p, 0, 1))

    def coin(self, tosses):
        return self._mean(1, tosses)

    def polynomial_prior(self, tosses):
        return self._mean(2 - self.p + 4 * self.p**3, tosses)

    def two_rates(self, trials):
        a, b = self.sympy.symbols("a b")
        x, y = trials * 13 // 100, trials * 12 // 100
        first, second = a**x * (1 - a) ** (trials - x), b**y * (1 - b) ** (trials - y)
        integrate = self.sympy.integrate
        whole = integrate(first, (a, 0, 1)) * integrate(second, (b, 0, 1))
        return integrate(first * integrate(second, (b, 0, a)), (a, 0, 1)) / whole


class Lea:
    module, exact = "lea", True

    def __init__(self, lea):
        self.lea = lea
        lea.set_prob_type("r")

    @staticmethod
    def _mean(variable):
        return sum(value * chance for value, chance in variable.pmf_tuple())

    def serial_numbers(self, most):
        size = self.lea.interval(1, most)
        chance = {n: Fraction(n >= max(SERIALS), n ** len(SERIALS)) for n in range(1, most + 1)}
        return self._mean(size.given(size.switch_func(lambda n: self.lea.event(chance[n]))))

    def grid(self, steps):
        k = self.lea.interval(0, steps)
        seen = k.switch_func(lambda k: self.lea.event(Fraction(k, steps) ** 130 * Fraction(steps - k, steps) ** 120))
        return self._mean(k.given(seen))

    def dice(self, count):
        die = self.lea.interval(1, 6)
        return self.lea.P((die == 6).given(die + die.times(count - 1) == 4 * count))

    def chain(self, days):
        event = self.lea.event
        rain = event("1/2")
        for day, seen in enumerate(UMBRELLAS * (days // 10)):
            rain = rain.switch({True: event("0.7"), False: event("0.3")}) if day else rain
            rain = rain.given(rain.switch({True: event("0.9"), False: event("0.2")}) == bool(seen)).new()
        return self.lea.P(rain)

    def network(self, nodes):
        made = []
        for _, parents, rows in network_tables(nodes):
            table = {tuple(map(bool, row)): self.lea.event(Fraction(chance, 100)) for row, chance in rows.items()}
            made.append(self.lea.joint(*(made[p] for p in parents)).switch(table) if parents else table[()])
        return self.lea.P(made[nodes // 2 - 1].given(made[-1], ~made[nodes // 2]))


class Icepool:
    module, exact = "icepool", True

    def __init__(self, icepool):
        self.icepool = icepool

    def serial_numbers(self, most):
        common = math.lcm(*range(1, most + 1)) ** len(SERIALS)
        return _bayes(self.icepool.Die, range(max(SERIALS), most + 1), lambda n: common // n ** len(SERIALS)).mean()

    def grid(self, steps):
        return _bayes(self.icepool.Die, range(steps + 1), lambda k: k**130 * (steps - k) ** 120).mean()

    def dice(self, count):
        rest = (count - 1) @ self.icepool.d6
        return _bayes(self.icepool.Die, range(1, 7), lambda first: rest.quantity(4 * count - first)).probability(6)

    def chain(self, days):
        die = self.icepool.Die
        rain = die([0, 1])
        for day, seen in enumerate(UMBRELLAS * (days // 10)):
            rain = rain.map({1: die({1: 7, 0: 3}), 0: die({1: 3, 0: 7})}) if day else rain
            wet, dry = (9, 2) if seen else (1, 8)
            rain = die({1: rain.quantity(1) * wet, 0: rain.quantity(0) * dry})
        return rain.probability(1)


class Pgmpy:
    module, exact = "pgmpy", False

    def __init__(self, _):
        from pgmpy.inference import VariableElimination
        from pgmpy.readwrite import BIFReader

        self.infer = lambda path: VariableElimination(BIFReader(path).get_model())

    def network(self, nodes):
        seen = {f"n{nodes - 1}": "yes", f"n{nodes // 2}": "no"}
        inference = self.infer(str(scratch("network.bif")))
        return inference.query([f"n{nodes // 2 - 1}"], seen, show_progress=False).values[1]


class Pyagrum:
    module, exact = "pyagrum", False

    def __init__(self, pyagrum):
        self.pyagrum = pyagrum

    def network(self, nodes):
        seen = {f"n{nodes - 1}": "yes", f"n{nodes // 2}": "no"}
        model = self.pyagrum.loadBN(str(scratch("network.bif")))
        return self.pyagrum.getPosterior(model, evs=seen, target=f"n{nodes // 2 - 1}")[1]


PEERS = [Sympy, Lea, Icepool, Pgmpy, Pyagrum]
