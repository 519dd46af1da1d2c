"""Rough values at a few points that the facts allow. They only ever tell the prover that a proof is hopeless."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from random import Random

import sympy as sp

from exactbayes.calculus.algebra.intervals import BOTTOM, LINE, TOP, sign_of
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.proving.expression_ranges import ExpressionRanges

_TRIES, _ENOUGH = 40, 10
_FUNCTIONS: dict[type, Callable[..., float]] = {
    sp.Pow: math.pow,
    sp.exp: math.exp,
    sp.log: math.log,
    sp.erf: math.erf,
    sp.erfc: math.erfc,
    sp.atan: math.atan,
    sp.floor: math.floor,
    sp.ceiling: math.ceil,
    sp.Abs: abs,
    sp.Min: min,
    sp.Max: max,
    GammaFn: math.gamma,
    BetaFn: lambda a, b: math.gamma(a) * math.gamma(b) / math.gamma(a + b),
    type(sp.pi): lambda: math.pi,
    type(sp.E): lambda: math.e,
}


class SamplePoint:
    """Draws each symbol when it is first needed, within the bounds that those drawn before leave it."""

    def __init__(self, ranges: ExpressionRanges, index: int) -> None:
        self.ranges = ranges
        self.index = index
        self.values: dict[sp.Expr, float] = {}

    def __getitem__(self, node: sp.Expr) -> float:
        if node.is_Rational:
            return float(node.p / node.q)
        if node not in self.values:
            self.values[node] = self._drawn(node) if node.is_Symbol else self._computed(node)
        return self.values[node]

    def _computed(self, node: sp.Expr) -> float:
        if node.is_Mul:
            return math.prod(self[part] for part in node.args)
        if node.is_Add:
            terms = [self[part] for part in node.args]
            return sum(terms) if abs(sum(terms)) > 1e-9 * max(map(abs, terms)) else 0.0
        return _FUNCTIONS[node.func](*(self[part] for part in node.args))

    def _drawn(self, x: sp.Symbol) -> float:
        box = self.ranges.system.box.get(x, LINE)
        low = -math.inf if box.low is BOTTOM else float(box.low)
        high = math.inf if box.high is TOP else float(box.high)
        for row in self.ranges.system.ties.get(x, ()):
            if all(atom in self.values or atom == x for atom in row.terms):
                rest = float(row.constant) + sum(float(c) * self.values[a] for a, c in row.terms.items() if a != x)
                end = -rest / float(row.terms[x])
                low, high = (max(low, end), high) if row.terms[x] > 0 else (low, min(high, end))
        share, distance = _seeded_draws(x.name, self.index)
        if math.isinf(low) and math.isinf(high):
            value = distance if share < 0.5 else -distance
        elif math.isinf(low):
            value = high - distance
        elif math.isinf(high):
            value = low + distance
        else:
            value = low + share * (high - low)
        return round(value) if self.ranges.whole(x) else value

    def sign(self, value: sp.Expr) -> int:
        """The bit of the sign that it seems to have here; 0 if there is no telling."""
        try:
            found = self[value]
        except (ArithmeticError, ValueError, KeyError):
            return 0
        return 0 if math.isnan(found) else sign_of(found)


@lru_cache(maxsize=4096)
def _seeded_draws(name: str, index: int) -> tuple[float, float]:
    """A share of a bounded range and a distance into an unbounded one, the same on every run."""
    random = Random(f"{name} {index}")
    return random.betavariate(0.6, 0.6), random.lognormvariate(0, 1.5)


def allowed_points(claims: dict[sp.Expr, int], ranges: ExpressionRanges) -> list[SamplePoint]:
    """Some points at which each claimed expression seems to have one of its signs."""
    found = []
    for index in range(_TRIES):
        point = SamplePoint(ranges, index)
        if all(point.sign(value) & signs for value, signs in claims.items()):
            found.append(point)
        if len(found) == _ENOUGH:
            break
    return found
