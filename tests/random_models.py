"""Seeded random problems. Each is built twice over: as text for the engine, and as worlds for the oracle.

`python tests/random_models.py FIRST LAST` compares the two over a range of seeds.
"""

import itertools
import math
import operator
import random
import sys
from collections import Counter
from fractions import Fraction as F
from typing import NamedTuple

import sympy as sp
from enumeration import TooLarge, Worlds, binomial, mixed, nodes, scaled, spread, uniform
from solving import answers, number

from exactbayes.errors import ExactBayesError
from exactbayes.model.answers import Distribution, Values

RELATIONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
SUMMARIES = {"sum": sum, "max": max, "min": min, "mean": lambda draws: F(sum(draws), len(draws))}
LENGTH = 4
INFINITE = math.inf


class Term(NamedTuple):
    text: str
    at: object


def constant(value):
    return Term(str(value), lambda world: value)


def variable(name):
    return Term(name, operator.itemgetter(name))


def applied(pattern, function, *terms):
    return Term(pattern.format(*(t.text for t in terms)), lambda world: function(*(t.at(world) for t in terms)))


class Problem:
    """With `finite`, every law has finitely many values and the oracle is exact."""

    def __init__(self, seed, finite):
        self.random = random.Random(seed)
        self.finite = finite
        self.worlds = Worlds(4_000 if finite else 60_000)
        self.lines, self.data, self.expected = [], [], []
        self.whole, self.counts, self.labelled, self.sequences = [], [], [], []
        self.chances, self.positive, self.real, self.roots = [], [], [], []
        self.build()
        self.prior = list(self.worlds.weighted)
        self.observe()
        for _ in range(3):
            self.ask()

    def build(self):
        for step in range(0 if self.finite else self.pick(1, 1, 2)):
            self.add_unbounded(f"u{step}")
        for step in range(self.pick(2, 3, 4) if self.finite else self.pick(1, 2)):
            self.pick(self.add_single, self.add_single, self.add_definition, self.add_sequence)(f"v{step}")

    @property
    def text(self):
        return "\n".join(self.lines)

    def pick(self, *options):
        return self.random.choice(options)

    def small(self):
        return constant(self.random.randint(0, 3))

    def number(self, depth=2):
        """A whole number."""
        if self.sequences and self.random.random() < 0.3:
            return self.summary(self.pick("sum", "sum", "max", "min"))
        if not self.whole:
            return self.small()
        if depth == 0 or self.random.random() < 0.45:
            return self.pick(*self.whole)
        first, second = self.number(depth - 1), self.pick(self.number(depth - 1), self.small())
        pattern, function = self.pick(
            ("({} + {})", operator.add),
            ("({} - {})", operator.sub),
            ("({}*{})", operator.mul),
            ("max({}, {})", max),
            ("min({}, {})", min),
            ("abs({} - {})", lambda a, b: abs(a - b)),
            ("(({} + {}) mod 3)", lambda a, b: (a + b) % 3),
            ("floor(({} + {})/2)", lambda a, b: (a + b) // 2),
            (None, None),
        )
        if pattern:
            return applied(pattern, function, first, second)
        return applied("({} if {} else {})", lambda a, test, b: a if test else b, first, self.event(0), second)

    def summary(self, kind):
        name = self.pick(*self.sequences)
        low, high = sorted(self.random.sample(range(1, LENGTH + 1), 2))
        draws = Term(f"{name}[{low}..{high}]", lambda world: [world[f"{name}[{i}]"] for i in range(low, high + 1)])
        if kind == "sum" and self.random.random() < 0.4:
            return applied("count({} > {})", lambda seen, cut: sum(x > cut for x in seen), draws, self.small())
        return applied(kind + "({})", SUMMARIES[kind], draws)

    def event(self, depth=1):
        if depth and self.random.random() < 0.35:
            pattern, function = self.pick(
                ("({} and {})", operator.and_),
                ("({} or {})", operator.or_),
                ("({} and not {})", lambda a, b: a and not b),
            )
            return applied(pattern, function, self.event(depth - 1), self.event(depth - 1))
        if self.sequences and self.random.random() < 0.15:
            draws = (variable(f"{self.sequences[-1]}[{i}]") for i in self.random.sample(range(1, LENGTH + 1), 2))
            return applied("({} = 1 and {} = 1)", lambda a, b: a == b == 1, *draws)
        if self.labelled and self.random.random() < 0.25:
            name, labels = self.pick(*self.labelled)
            return applied("({} = {})", operator.eq, variable(name), constant(self.pick(*labels)))
        if self.real and (self.random.random() < 0.3 or not self.whole):
            sign, cut = self.pick("<", ">"), constant(self.pick(F(1, 4), F(1, 2), 1, 2))
            return applied(f"({{}} {sign} {{}})", RELATIONS[sign], self.pick(*self.real), cut)
        sign = self.pick(*RELATIONS)
        right = self.pick(self.small(), self.small(), self.number(0))
        return applied(f"({{}} {sign} {{}})", RELATIONS[sign], self.number(depth), right)

    def chance(self):
        fixed = [constant(self.pick(F(1, 2), F(1, 3), F(3, 4), F(1, 10), F(1, 5), 0, 1)) for _ in range(2)]
        if self.chances and self.random.random() < 0.75:
            pattern, function = self.pick(
                ("{}", lambda p: p),
                ("{}", lambda p: p),
                ("{}^2", lambda p: p * p),
                ("(1 + {})/3", lambda p: (1 + p) / 3),
            )
            return applied(pattern, function, self.pick(*self.chances))
        if (self.whole or self.labelled) and self.random.random() < 0.5:
            return applied("({} if {} else {})", lambda a, test, b: a if test else b, fixed[0], self.event(0), fixed[1])
        return fixed[0]

    def finite_law(self, plain=False):
        """Of a whole number, 0 or more."""
        count = self.pick(*self.counts, constant(2), constant(3))
        weights = {value: F(self.random.randint(1, 4)) for value in self.random.sample(range(5), self.pick(2, 3))}
        rows = ", ".join(f"{value}: {weight}" for value, weight in weights.items())
        laws = [
            applied("Bernoulli({})", lambda p: binomial(1, p), self.chance()),
            applied("Binomial({}, {})", binomial, count, self.chance()),
            applied("Uniform{{0..{}}}", lambda n: uniform(range(n + 1)), count),
        ]
        if plain:
            return self.pick(*laws)
        first, second = self.finite_law(True), self.finite_law(True)
        return self.pick(
            *laws,
            *laws[:2],
            Term(f"proportional {{{rows}}}", lambda world: scaled(weights)),
            applied("Mixture(1/3: {}, 2/3: {})", lambda a, b: mixed([(F(1, 3), a), (F(2, 3), b)]), first, second),
            applied(
                "Binomial({} + 2, 1/3) truncated to [1, 3]",
                lambda n: scaled({k: mass for k, mass in binomial(n + 2, F(1, 3)).items() if 1 <= k <= 3}),
                count,
            ),
        )

    def define(self, head, names, law):
        """One line, or one for each side of an event."""
        if (self.whole or self.labelled) and self.random.random() < 0.3:
            test, other = self.event(0), self.finite_law()
            self.lines += [f"{head} | {test.text} ~ {law.text}", f"{head} | otherwise ~ {other.text}"]
            law = applied("", lambda holds, a, b: a if holds else b, test, law, other)
        else:
            self.lines.append(f"{head} ~ {law.text}")
        for name in names:
            self.worlds.draw(name, law.at)

    def add_single(self, name):
        kind = self.random.random()
        if kind < 0.15:
            masses = {f"{name}a": F(1, 2), f"{name}b": F(1, 3), f"{name}c": F(1, 6)}
            self.lines.append(f"{name} ~ {{{', '.join(f'{label}: {mass}' for label, mass in masses.items())}}}")
            self.worlds.draw(name, lambda world: masses)
            self.labelled.append((name, list(masses)))
            return
        if kind < 0.25:
            self.lines.append(f"{name} ~ Uniform{{1..30}}")
            self.worlds.draw(name, lambda world: uniform(range(1, 31)))
            self.chances.append(applied("({}/31)", lambda k: F(k, 31), variable(name)))
        else:
            self.define(name, [name], self.finite_law())
        self.whole.append(variable(name))
        self.counts.append(variable(name))

    def add_definition(self, name):
        if not self.whole:
            return self.add_single(name)
        value = self.number()
        self.lines.append(f"{name} = {value.text}")
        self.worlds.draw(name, lambda world: {value.at(world): 1})
        return self.whole.append(variable(name))

    def add_sequence(self, name):
        names, kind = [f"{name}[{i}]" for i in range(1, LENGTH + 1)], self.random.random()
        if kind < 0.2:
            urn = Counter({0: 2, 1: self.pick(1, 3), 3: 2})
            self.lines.append(f"{name}[i] ~ draw from {dict(urn)}")
            for k, draw in enumerate(names):
                left = [variable(earlier) for earlier in names[:k]]
                rest = applied("", lambda *out: scaled({v: F(n) for v, n in (urn - Counter(out)).items()}), *left)
                self.worlds.draw(draw, rest.at)
        elif kind < 0.4:
            stay, move = self.chance(), self.chance()
            self.lines += [
                f"{name}[1] ~ Bernoulli(1/3)",
                f"{name}[i] ~ Bernoulli({stay.text} if {name}[i-1] = 1 else {move.text})",
            ]
            self.worlds.draw(names[0], lambda world: binomial(1, F(1, 3)))
            for before, draw in itertools.pairwise(names):
                step = applied("", lambda last, p, q: binomial(1, p if last else q), variable(before), stay, move)
                self.worlds.draw(draw, step.at)
        else:
            law = (
                self.finite_law() if self.finite else applied("Bernoulli({})", lambda p: binomial(1, p), self.chance())
            )
            self.define(f"{name}[i]", names, law)
        self.sequences.append(name)
        self.whole += [variable(draw) for draw in self.random.sample(names, 2)]

    def add_unbounded(self, name):
        a, b = self.pick(F(1, 2), 1, 2, 3), self.pick(1, 2, F(5, 2))
        rate = self.pick(constant(b), *(applied("(1 + {})", lambda x: 1 + x, p) for p in self.positive))
        centre = self.pick(constant(0), constant(1), *self.chances)
        area = math.gamma(a) * math.gamma(b) / math.gamma(a + b)
        chances = [
            Term(f"Beta({a}, {b})", lambda world: spread(lambda x: x ** (a - 1) * (1 - x) ** (b - 1) / area, 0, 1)),
            Term(f"proportional {b} + {name}^2 on [0, 1]", lambda world: scaled(spread(lambda x: b + x * x, 0, 1))),
            Term("Beta(2, 2) truncated to [1/4, 1]", lambda world: scaled(spread(lambda x: x * (1 - x), 0.25, 1))),
            Term(
                "Mixture(1/4: Point(1/3), 3/4: Uniform(0, 1))",
                lambda world: mixed([(0.25, {1 / 3: 1}), (0.75, spread(lambda x: 1, 0, 1))]),
            ),
        ]
        positive = [
            applied(f"Gamma({a}, rate={{}})", lambda r: spread(lambda x: gamma(x, a, r), 0, INFINITE), constant(b)),
            Term("Uniform(1/2, 3)", lambda world: spread(lambda x: 0.4, 0.5, 3)),
        ]
        real = [applied("Normal({}, var=2)", lambda m: spread(lambda x: normal(x, m, 2), -INFINITE, INFINITE), centre)]
        counts = [
            applied("Poisson({})", lambda m: {k: poisson(k, m) for k in range(30)}, constant(b)),
            applied("Poisson(1/({}))", lambda r: {k: poisson(k, 1 / r) for k in range(18)}, rate),
            Term("Geometric(3/4, count=failures)", lambda world: {k: 0.75 * 0.25**k for k in range(28)}),
        ]
        laws, pools = self.pick(
            (chances, (self.chances, self.positive, self.real)),
            (chances, (self.chances, self.positive, self.real)),
            (positive, (self.positive, self.real)),
            (real, (self.real,)),
            (counts, (self.whole, self.counts)),
        )
        law = self.pick(*laws)
        self.lines.append(f"{name} ~ {law.text}")
        self.worlds.draw(name, law.at)
        for pool in pools:
            pool.append(variable(name))
        if laws is not counts:
            self.roots.append(name)

    def observe_measurements(self):
        seen = [self.pick(F(1, 2), 1, 2, 3) for _ in range(self.pick(1, 2, 3))]
        centre = self.pick(*self.real, *self.whole, constant(1))
        laws = [("Normal({}, var=3)", lambda y, mean: normal(y, mean, 3), centre)]
        for size in self.positive:
            laws += [
                ("Exponential(rate={})", lambda y, rate: gamma(y, 1, rate), size),
                ("Normal(1, precision={})", lambda y, precision: normal(y, 1, 1 / precision), size),
                ("Uniform(0, 2*{} + 2)", lambda y, x: (y < 2 * x + 2) / (2 * x + 2), size),
            ]
        pattern, density, argument = self.pick(*laws)
        self.lines += [f"y[i] ~ {pattern.format(argument.text)}", f"observe y = [{', '.join(map(str, seen))}]"]
        self.worlds.weigh(lambda world: math.prod(density(y, argument.at(world)) for y in seen))

    def observe(self):
        if self.sequences and self.random.random() < 0.4:
            name, world = self.pick(*self.sequences), self.pick(*self.worlds.weighted)[0]
            seen = {f"{name}[{i}]": world[f"{name}[{i}]"] for i in range(1, self.pick(2, 3, 4))}
            one_by_one = " and ".join(f"{draw} = {value}" for draw, value in seen.items())
            self.lines.append("observe " + self.pick(f"{name} = {list(seen.values())}", one_by_one))
            self.worlds.weigh(lambda world: all(world[draw] == value for draw, value in seen.items()))
        if not self.finite and self.random.random() < 0.6:
            self.observe_measurements()
        for _ in range(self.pick(0, 1, 1, 2)):
            event = self.event()
            if self.worlds.total(event.at) > 1e-3 * self.worlds.total():
                self.lines.append(f"observe {event.text}")
                self.worlds.weigh(event.at)

    def ask(self):
        worlds, event, given = self.worlds, self.event(), self.event(0)
        value = self.pick(self.number(), self.number(), *self.real)
        if self.sequences and self.random.random() < 0.1:
            value = self.summary("mean")
        mean, table = worlds.mean(value.at), worlds.table(value.at)
        questions = [
            ("evidence", worlds.total()),
            (f"P{event.text}", worlds.mean(event.at)),
            (f"E({value.text})", mean),
            (f"Var({value.text})", worlds.mean(lambda world: (value.at(world) - mean) ** 2)),
        ]
        if (chance := worlds.mean(given.at)) > 1e-3:
            joint = worlds.mean(lambda world: value.at(world) * given.at(world))
            questions.append((f"E({value.text} | {given.text})", joint / chance))
        if value.text in self.roots or self.whole:
            questions += [(value.text, table)] * 2
        if self.finite:
            ordered = sorted(table)
            median = next(x for x in ordered if sum(table[y] for y in ordered if y <= x) >= F(1, 2))
            modes = [x for x in ordered if table[x] == max(table.values())]
            questions += [(f"median({value.text})", median), (f"mode({value.text})", modes)]
        question, expected = self.pick(*questions)
        self.lines.append(f"find {question}")
        self.expected.append(expected)


def normal(x, mean, variance):
    return math.exp(-((x - mean) ** 2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)


def gamma(x, shape, rate):
    return rate**shape * x ** (shape - 1) * math.exp(-rate * x) / math.gamma(shape)


def poisson(k, mean):
    return math.exp(-mean) * mean**k / math.factorial(k)


def problem(seed):
    """Even seeds are finite."""
    for attempt in range(1000):
        try:
            return Problem(f"{seed}/{attempt}", finite=seed % 2 == 0)
        except TooLarge:
            continue
    raise TooLarge


def same(got, expected):
    if isinstance(expected, float) or not got.is_Rational:
        return math.isclose(number(got), expected, rel_tol=2e-5, abs_tol=1e-7)
    return F(got.p, got.q) == expected


def agrees(answer, expected):
    if isinstance(answer, Values):
        return len(answer.exact) == len(expected) and all(map(same, answer.exact, expected))
    if not isinstance(answer, Distribution):
        # A formula in which the variables cancel is a value, with no table and no list of modes.
        certain = list(expected) if isinstance(expected, list | dict) else [expected]
        return all(same(answer.exact, value) for value in certain)
    marginal = answer.marginal
    [x] = marginal.variables
    found = {number(value): mass for (value,), mass in marginal.atoms.items()}
    for piece in marginal.pieces:
        [span] = piece.spans
        low, high = (float(end) for end in (span.low, span.high))
        points = dict.fromkeys(range(max(int(max(low, -9)), -9), int(min(high, 9)) + 1), 1)
        for point, width in list(points.items() if span.integer else nodes(low, high))[:: 1 if span.integer else 11]:
            found[point] = piece.formula.xreplace({x: sp.Rational(point)}) * sp.Rational(width)
    masses = {round(float(value), 11): mass for value, mass in expected.items()}
    covered = sum(
        mass
        for value, mass in masses.items()
        if any(math.isclose(value, point, abs_tol=1e-10) for point in found)
        or any(float(piece.spans[0].low) <= value <= float(piece.spans[0].high) for piece in marginal.pieces)
    )
    return covered > 1 - 1e-6 and all(same(mass, masses.get(round(x, 11), 0.0)) for x, mass in found.items())


def outcome(case):
    """`right`, `WRONG`, or the kind of refusal."""
    try:
        found = answers(case.text)
        return "right" if all(agrees(*pair) for pair in zip(found, case.expected, strict=True)) else "WRONG"
    except ExactBayesError as error:
        return error.kind


if __name__ == "__main__":
    tally = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        case = problem(seed)
        tally[word := outcome(case)] += 1
        if word != "right":
            print(f"# seed {seed}: {word}\n{case.text}\n", flush=True)
    print(dict(tally))
