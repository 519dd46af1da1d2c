"""Proven values of unevaluated integrals and sums, over one or two variables.

`total` returns a ball that holds the value, or raises `Limit`. A short sum is added up. Otherwise nested totals are
flattened, `charts` covers the ranges with cells, and `adaptive` adds up the cells with a proven error. The integral of
exp(-x²)/(1 + x²) over the whole line starts as three cells: [-1, 1], and each tail in the coordinate log |x|.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Implicit, fresh
from exactbayes.calculus.algebra.precision import GUARD, UNKNOWN, ZERO, good_bits, midpoint, working
from exactbayes.calculus.numerics.adaptive import Mesh, refined, reweighted
from exactbayes.calculus.numerics.cells import CompiledIntegrand, Scale, Side
from exactbayes.calculus.numerics.charts import (
    Chart,
    VariableRange,
    charts,
    is_odd,
    singular_ends,
    standard,
    whole_number,
)
from exactbayes.calculus.numerics.programs import BallProgram, constant
from exactbayes.errors import Limit

_SHORT_WAY = 20_000  # evaluations, past which it is quicker to integrate from the fixed end
_TERMS_ADDED_UP = 2000  # terms of a sum that are simply added up


class _EarlierTotal(NamedTuple):
    """The work on one total. A mean's numerator differs from its denominator by a short factor, and can reuse it."""

    function: sp.Expr
    setting: tuple[object, ...]
    bits: int
    parts: dict[CompiledIntegrand, Chart]
    mesh: Mesh


_EARLIER: deque[_EarlierTotal] = deque(maxlen=2)


def total(number: sp.Integral | sp.Sum, bits: int) -> arb:
    """A ball that holds an integral or a sum that has no free symbol. Results and refusals are remembered."""
    known = _memory(number, limits.current().evaluations)
    for tried, result in known.items():
        if isinstance(result, arb) and tried >= bits:
            return result
        if isinstance(result, Limit) and tried <= bits:
            raise Limit(result.cause, result.advice)
    if number.free_symbols or any(len(limit) != 3 for limit in number.limits):
        raise Limit("no digits can be proven for an integral or a sum that holds symbols")
    try:
        with working(bits + GUARD):
            known[bits] = _total(number.function, _ranges(number), bits)
    except Limit as refusal:
        known[bits] = refusal
        raise
    return known[bits]


@lru_cache(maxsize=1024)
def _memory(number: sp.Expr, evaluations: int) -> dict[int, arb | Limit]:
    return {}


def _ranges(number: sp.Integral | sp.Sum) -> list[VariableRange]:
    """Innermost first."""
    return [VariableRange(x, low, high, isinstance(number, sp.Sum)) for x, low, high in number.limits]


def _total(function: sp.Expr, ranges: list[VariableRange], bits: int, floor: arb = ZERO) -> arb:
    """The error is small beside the total of the function's size, or beside the floor if that is more."""
    outer = ranges[-1]
    terms = _few_terms(outer) if outer.whole else None
    if terms is not None and (len(ranges) == 1 or len(terms) < 200):
        inner = function
        for x, low, high, whole in ranges[:-1]:
            inner = (sp.Sum if whole else sp.Integral)(inner, (x, low, high))
        term = BallProgram(inner, [outer.x])
        return sum((term(arb(k)) for k in terms), ZERO)
    variables = {own.x for own in ranges}
    factors = sp.Mul.make_args(function)
    outside = constant(sp.Mul(*(factor for factor in factors if not factor.free_symbols & variables)))
    floor = (floor / abs(outside)).mid() if abs(outside) > 0 else ZERO
    factors = [factor for factor in factors if factor.free_symbols & variables]
    for nested in (factor for factor in factors if any(own.free_symbols for own in factor.atoms(sp.Integral, sp.Sum))):
        others = sp.Mul(*(factor for factor in factors if factor is not nested))
        if nested.is_Add:
            return outside * sum((_total(others * term, ranges, bits, floor) for term in nested.args), ZERO)
        if not isinstance(nested, sp.Integral | sp.Sum):
            raise Limit("no digits can be proven for an integral of a power or a function of another integral")
        inner = nested.xreplace({x: fresh() for x in nested.variables if x not in nested.free_symbols})
        if set(inner.variables) & variables:
            inner = inner.as_dummy()
        return outside * _total(others * inner.function, _ranges(inner) + ranges, bits, floor)
    if len(ranges) > 2:
        raise Limit(
            f"no closed form was found, and digits are proven over at most 2 variables, not {len(ranges)}",
            "Give one of the unknowns a conjugate prior or a known value.",
        )
    if not any(end.free_symbols for own in ranges for end in (own.low, own.high)):
        ranges = sorted(ranges, key=lambda own: own.x.name)
    return outside * _standard_total(*standard(sp.Mul(*factors), ranges), bits, floor)


def _few_terms(own: VariableRange) -> range | None:
    if own.low.is_infinite or own.high.is_infinite:
        return None
    low, high = whole_number(own.low), whole_number(own.high)
    if high < low - 1:
        raise Limit("no digits can be proven for a sum that runs backwards")
    return range(low, high + 1) if high - low < _TERMS_ADDED_UP else None


def _standard_total(function: sp.Expr, ranges: tuple[VariableRange, ...], bits: int, floor: arb) -> arb:
    """The total over standard ranges, on the mesh of an earlier one if the two differ by a short factor."""
    if function == 0:
        return ZERO
    singular = singular_ends(function, ranges)
    odd, weight = is_odd(function, ranges), 1
    if odd:  # the total is 0, and a few bits prove that it converges; a ball that is not finite stays so
        bits, weight = 4, 0
    setting = (ranges, singular)
    for earlier in _EARLIER:
        factor = function / earlier.function
        if earlier.setting == setting and earlier.bits >= bits and 2 * sp.count_ops(factor) < sp.count_ops(function):
            changes = {old: (chart.seen(factor), chart.density(function)) for old, chart in earlier.parts.items()}
            return weight * reweighted(earlier.mesh, changes, bits)
    parts = {chart.density(function): chart for chart in charts(function, ranges, singular)}
    mesh = refined([(integrand, chart.cell) for integrand, chart in parts.items()], bits, floor)
    if len(ranges) > 1 and floor.is_zero() and not odd:
        _EARLIER.append(_EarlierTotal(function, setting, bits, parts, mesh))
    return weight * mesh.total


def varying_total(node: sp.Integral | sp.Sum, variables: list[sp.Symbol]) -> Callable[..., arb]:
    """An integral or a sum as a function of the balls of its free symbols."""

    def afresh(*point: arb) -> arb:
        if not all(ball.is_finite() for ball in point):
            return UNKNOWN
        return constant(node.subs(dict(zip(variables, map(_as_number, point), strict=True))))

    *inner, (x, low, high) = node.limits
    slope = node.func(node.function, *inner) if inner else node.function
    if isinstance(node, sp.Integral) and slope.free_symbols <= {x}:
        for side, moving, fixed in ((1, high, low), (-1, low, high)):
            if [moving] == variables and not fixed.free_symbols:
                return _RunningIntegral(side * slope, x, afresh)
    return afresh


def _as_number(ball: arb) -> sp.Expr:
    return midpoint(ball) if ball.is_exact() else Implicit("a number in a ball", lambda bits: ball)


class _RunningIntegral:
    """An integral with one end that moves: each value is the nearest known one, plus the stretch in between."""

    def __init__(self, slope: sp.Expr, x: sp.Symbol, afresh: Callable[[arb], arb]) -> None:
        self.slope, self.x, self.afresh = slope, x, afresh
        self.integrand = CompiledIntegrand(slope, [x])
        self.known: list[tuple[sp.Rational, arb]] = []

    def __call__(self, end: arb) -> arb:
        if not end.is_finite():
            return UNKNOWN
        value = self._at(end.mid(), max(ctx.prec - GUARD, 20))
        if end.is_exact():
            return value
        return value + arb(0, end.rad()) * self.integrand.values(end)

    def _between(self, start: sp.Rational, end: sp.Rational, bits: int, floor: arb) -> arb:
        if self.slope.has(sp.Integral, sp.Sum):
            return _total(self.slope, [VariableRange(self.x, start, end)], bits, floor)
        low, high = sorted(map(to_fmpq, (start, end)))
        with limits.raised(evaluations=min(_SHORT_WAY, limits.current().evaluations)):
            stretch = refined([(self.integrand, (Side(Scale.LINE, low, high),))], bits, floor).total
        return stretch if start < end else -stretch

    def _at(self, end: arb, bits: int) -> arb:
        point, value = midpoint(end), UNKNOWN
        if sharp := [pair for pair in self.known if good_bits(pair[1]) >= bits - 4]:
            start, before = min(sharp, key=lambda pair: abs(pair[0] - point))
            if start == point:
                return before
            with suppress(Limit):
                value = before + self._between(start, point, bits + 8, abs(before.mid()))
        if good_bits(value) < bits - 4:
            with working(ctx.prec + 8):
                value = self.afresh(end)
        self.known = [*self.known[-63:], (point, value)]
        return value
