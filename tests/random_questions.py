"""Seeded random problems with every kind of question, with definitions, and with symbols at the ends of their ranges.

The engine solves for all values of the symbols. The oracle enumerates at one value of each, where they must agree.
`python tests/random_questions.py FIRST LAST` compares the two over a range of seeds.
"""

import math
import sys
from collections import Counter, defaultdict
from fractions import Fraction as F

import sympy as sp
from enumeration import TooLarge, binomial, uniform
from random_models import Problem, Term, applied, constant, same, variable
from solving import answers

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import ExactBayesError
from exactbayes.model.answers import Distribution, Range, Values

UNDEFINED = "undefined"


class Questions(Problem):
    """One model with one question. `values` has the value at which the oracle takes each symbol."""

    def __init__(self, seed, finite, symbolic):
        self.symbolic, self.values, self.tied = symbolic, {}, []
        super().__init__(seed, finite)

    def build(self):
        if self.symbolic:
            return self.build_with_symbols()
        super().build()
        for root in self.roots[:1]:
            pattern, function = self.pick(
                ("1 - {}", lambda x: 1 - x), ("2*{}", lambda x: 2 * x), ("{0}^3 + {0}", lambda x: x**3 + x)
            )
            value = applied(pattern, function, variable(root))
            self.lines.append(f"w = {value.text}")
            self.worlds.draw("w", lambda world, value=value: {value.at(world): 1})
            self.tied.append((root, "w"))
        return None

    def assumed(self, name, condition, *values):
        self.values[name] = value = self.pick(*values)
        self.lines.append(f"assume {condition}")
        return Term(name, lambda world: value)

    def build_with_symbols(self):
        chance = self.assumed("s", "0 <= s <= 1", F(0), F(1), F(0), F(1), F(1, 2), F(1, 3))
        least = self.pick(0, 1)
        count = self.pick(constant(2), None) or self.assumed("m", f"m in {{{least}..oo}}", least, least, 1, 2, 3)
        self.chances.append(chance)
        first = self.pick(
            applied("Binomial({}, {})", binomial, count, chance),
            applied("Binomial({}, 1 - {})", lambda n, p: binomial(n, 1 - p), count, chance),
            applied("Uniform{{0..{}}}", lambda n: uniform(range(n + 1)), count),
            applied("Bernoulli({})", lambda p: binomial(1, p), chance),
        )
        self.define("v0", ["v0"], first)
        self.whole.append(variable("v0"))
        self.counts.append(variable("v0"))
        if self.random.random() < 0.5:
            self.define("v1", ["v1"], self.finite_law(plain=True))
            self.whole.append(variable("v1"))
        if "m" not in self.values and self.random.random() < 0.5:
            step = self.assumed("a", "a >= 0", F(0), F(1), F(2), F(1, 2))
            value = applied("{} + {}*{}", lambda first, a, last: first + a * last, self.whole[0], step, self.whole[-1])
            self.lines.append(f"w = {value.text}")
            self.worlds.draw("w", lambda world: {value.at(world): 1})
            self.real.append(variable("w"))

    def number(self, depth=2):
        return super().number(min(depth, 1) if self.symbolic else depth)

    def event(self, depth=1):
        return super().event(0 if self.symbolic else depth)

    def ask(self):
        if self.expected:
            return
        kinds = [self.moments, self.chances_of, self.partial]
        if self.finite:
            kinds += [self.order_statistics, self.tables, self.decisions]
        if self.finite and not self.symbolic:
            kinds += [self.ties, self.likelihoods]
        if self.tied:
            kinds.append(lambda: [(f"independent({x}, {y})", "false") for x, y in self.tied])
        question, expected = self.pick(*self.pick(*kinds)())
        self.lines.append(f"find {question}")
        self.expected.append(expected)

    def subject(self):
        """A number that is random as it is written."""
        for _ in range(20):
            value = self.pick(self.number(), self.number(0), *self.real)
            if len(self.worlds.table(value.at)) > 1:
                return value
        if self.symbolic:
            return self.whole[0]
        raise TooLarge

    def covariance(self, x, y):
        mean = self.worlds.mean
        return mean(lambda world: x.at(world) * y.at(world)) - mean(x.at) * mean(y.at)

    def moments(self):
        x, y = self.subject(), self.subject()
        spreads = self.covariance(x, x) * self.covariance(y, y)
        found = [
            (f"E({x.text})", self.worlds.mean(x.at)),
            (f"SD({x.text})", math.sqrt(self.covariance(x, x))),
            (f"Cov({x.text}, {y.text})", self.covariance(x, y)),
        ]
        if spreads > 1e-6:
            found.append((f"Corr({x.text}, {y.text})", self.covariance(x, y) / math.sqrt(spreads)))
        return found

    def chances_of(self):
        event = self.event()
        chance = self.worlds.mean(event.at)
        found = [(f"P{event.text}", chance), ("evidence", self.worlds.total())]
        if chance < 1 - 1e-3:
            found.append((f"odds{event.text}", chance / (1 - chance)))
        return found

    def partial(self):
        """Formulas that may have no value, alone and behind a guard."""
        if not self.whole:
            return self.moments()
        top, bottom = self.number(0), self.number(1)
        pattern, function, is_defined, guard = self.pick(
            ("{}/{}", lambda a, b: F(a, b), lambda b: b != 0, "{} != 0"),
            ("{} + sqrt({} - 1)", lambda a, b: a + math.sqrt(b - 1), lambda b: b >= 1, "{} >= 1"),
            ("{} + log({})", lambda a, b: a + math.log(b), lambda b: b > 0, "{} > 0"),
        )
        if len(self.worlds.table(bottom.at)) < 2 or top.text == bottom.text or top.text in bottom.text:
            return self.moments()
        value, guard = applied(pattern, function, top, bottom), guard.format(bottom.text)
        inside = self.worlds.mean(lambda world: is_defined(bottom.at(world)))
        mean = self.worlds.mean(lambda world: value.at(world) if is_defined(bottom.at(world)) else 0)
        above = self.worlds.mean(lambda world: is_defined(bottom.at(world)) and value.at(world) > 1.2)
        is_total = all(is_defined(bottom.at(world)) for world, _ in self.worlds.weighted)
        found = [
            (f"E({value.text} if {guard} else 0)", mean),
            (f"P(not ({guard}) or {value.text} > 1.2)", 1 - inside + above),
        ]
        if not self.symbolic and top.text != "0":
            found += [
                (f"E({value.text})", mean if is_total else UNDEFINED),
                (f"P({value.text} > 1.2)", above if is_total else UNDEFINED),
            ]
        return found

    def order_statistics(self):
        x = self.subject()
        table = self.worlds.table(x.at)

        def quantile(level):
            return next(v for v in sorted(table) if sum(mass for u, mass in table.items() if u <= v) >= level)

        return [
            (f"median({x.text})", quantile(F(1, 2))),
            (f"quantile({x.text}, 0.9)", quantile(F(9, 10))),
            (f"interval({x.text}, 80%)", [quantile(F(1, 10)), quantile(F(9, 10))]),
            (f"mode({x.text})", _greatest(table)),
        ]

    def tables(self):
        x, y = self.subject(), self.subject()
        table, joint = self.worlds.table(x.at), self.worlds.table(lambda world: (x.at(world), y.at(world)))
        value = self.pick(*table)
        found = [
            (x.text, {(value,): mass for value, mass in table.items()}),
            (f"entropy({x.text})", -sum(mass * math.log(mass) for mass in table.values())),
            (f"density({x.text} = {value})", table[value]),
        ]
        if not self.symbolic:
            found += [(f"({x.text}, {y.text})", joint), (f"mode({x.text}, {y.text})", _greatest(joint))]
        return found

    def decisions(self):
        x = self.subject()
        losses = {d: -self.worlds.mean(lambda world, d=d: abs(x.at(world) - d)) for d in range(4)}
        found = [(f"argmin(E(({x.text} - d)^2), d)", [self.worlds.mean(x.at)])]
        return found if self.symbolic else [*found, (f"argmin(E(abs({x.text} - d)), d in {{0..3}})", _greatest(losses))]

    def ties(self):
        x, y, first, second = self.subject(), self.subject(), self.event(), self.event()
        mean, table = self.worlds.mean, self.worlds.table
        joint, both = table(lambda w: (x.at(w), y.at(w))), mean(lambda w: first.at(w) and second.at(w))
        apart = all(joint.get((u, v), 0) == p * q for u, p in table(x.at).items() for v, q in table(y.at).items())
        return [
            (f"independent({x.text}, {y.text})", str(apart).lower()),
            (f"independent({first.text}, {second.text})", str(both == mean(first.at) * mean(second.at)).lower()),
            (f"disjoint({first.text}, {second.text})", str(both == 0).lower()),
        ]

    def likelihoods(self):
        if not self.counts:
            return self.moments()
        x, before, after = self.pick(*self.counts), defaultdict(int), defaultdict(int)
        for weights, worlds in ((before, self.prior), (after, self.worlds.weighted)):
            for world, weight in worlds:
                weights[x.at(world)] += weight
        likelihood = {value: after[value] / mass for value, mass in before.items()}
        best = _greatest(likelihood)
        found = [(f"mle({x.text})", best), (f"mle(({x.text} - 1)^2)", sorted({(value - 1) ** 2 for value in best}))]
        other = self.pick(*likelihood)
        return [
            *found,
            (f"bayes_factor({x.text} = {other}, {x.text} = {best[0]})", likelihood[other] / likelihood[best[0]]),
        ]


def _greatest(table):
    return sorted(value for value in table if table[value] == max(table.values()))


def problem(seed):
    """In turn finite, with symbols, and unbounded."""
    for attempt in range(1000):
        try:
            return Questions(f"{seed}/{attempt}", finite=seed % 3 < 2, symbolic=seed % 3 == 1)
        except TooLarge:
            continue
    raise TooLarge


def agrees(answer, expected, point):
    def at(value):
        return substituted(value, point)

    def equal(value, wanted):
        if isinstance(wanted, tuple):
            return all(map(equal, value, wanted))
        return not at(value).has(*NOT_REAL) and same(at(value), wanted if isinstance(wanted, float) else F(wanted))

    if isinstance(expected, str):
        return str(answer.exact) == expected
    if isinstance(answer, Range):
        return list(range(at(answer.low), at(answer.high) + 1)) == expected
    if isinstance(answer, Values):
        found = list({at(value): value for value in answer.exact}.values()) if len(expected) != 2 else answer.exact
        return len(found) == len(expected) and all(any(equal(value, wanted) for value in found) for wanted in expected)
    if not isinstance(answer, Distribution):
        return equal(answer.exact, expected)
    masses = defaultdict(int)
    for key, mass in answer.marginal.atoms.items():
        masses[tuple(F(str(at(value))) for value in key)] += at(mass)
    for piece in answer.marginal.pieces:
        [x], [span] = answer.marginal.variables, piece.spans
        for value in range(at(span.low), at(span.high) + 1):
            masses[value,] += substituted(piece.formula, {**point, x: sp.Integer(value)})
    return all(equal(sp.S(masses[key]), expected.get(key, 0)) for key in {*masses, *expected})


def outcome(case):
    """`right`, `WRONG`, `excluded` by a proviso that the answer states, or the kind of refusal."""
    point = {symbol(name): sp.Rational(value) for name, value in case.values.items()}
    try:
        [found], [expected] = answers(case.text), case.expected
        if not all(Facts().holds(substituted(proviso, point)) for proviso in found.provisos):
            return "excluded"
        return "right" if expected != UNDEFINED and agrees(found, expected, point) else "WRONG"
    except ExactBayesError as error:
        return "right" if case.expected == [error.kind] else error.kind


if __name__ == "__main__":
    tally = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        case = problem(seed)
        tally[word := outcome(case)] += 1
        if word not in ("right", "excluded"):
            print(f"# seed {seed}: {word} at {case.values}\n{case.text}\n", flush=True)
    print(dict(tally))
