"""Proven values of unevaluated integrals and sums, over one or two variables.

`total` returns a ball that holds the value, or raises `Limit`. A short sum is added up. Otherwise nested totals are
flattened, `charts` covers the ranges with cells, and `adaptive` adds up the cells with a proven error. The integral of
exp(-x²)/(1 + x²) over the whole line starts as three cells: [-1, 1], and each tail in the coordinate log |x|.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

import sympy as sp
from flint import arb, ctx

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Implicit, fresh
from exactbayes.calculus.algebra.precision import GUARD, UNKNOWN, ZERO, good_bits, midpoint, working
from exactbayes.calculus.numerics.adaptive import refined
from exactbayes.calculus.numerics.cells import CompiledIntegrand, Scale, Side
from exactbayes.calculus.numerics.charts import VariableRange, is_odd, standard, whole_number
from exactbayes.calculus.numerics.meshes import StandardTotal, meshed
from exactbayes.calculus.numerics.programs import BallProgram, constant
from exactbayes.errors import Limit

_SHORT_WAY = 20_000  # evaluations, past which it is quicker to integrate from the fixed end
_TERMS_ADDED_UP = 2000  # terms of a sum that are simply added up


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
    found = ZERO
    for outside, plain, flat in flattened(function, ranges):
        scale = constant(outside)
        share = (floor / abs(scale)).mid() if abs(scale) > 0 else ZERO
        found += scale * _standard_total(*standard(plain, flat), bits, share)
    return found


def flattened(
    function: sp.Expr, ranges: list[VariableRange], outside: sp.Expr = sp.S.One
) -> Iterator[tuple[sp.Expr, sp.Expr, list[VariableRange]]]:
    """The terms of a total: each a constant, a function that holds no total in the variables, and its ranges."""
    variables = {own.x for own in ranges}
    factors = sp.Mul.make_args(function)
    outside *= sp.Mul(*(factor for factor in factors if not factor.free_symbols & variables))
    factors = [factor for factor in factors if factor.free_symbols & variables]
    nested = next((factor for factor in factors if is_nested(factor)), None)
    others = sp.Mul(*(factor for factor in factors if factor is not nested))
    if nested is None:
        if len(ranges) > 2:
            raise Limit(
                f"no closed form was found, and digits are proven over at most 2 variables, not {len(ranges)}",
                "Give one of the unknowns a conjugate prior or a known value.",
            )
        is_box = not any(end.free_symbols for own in ranges for end in (own.low, own.high))
        yield outside, others, sorted(ranges, key=lambda own: own.x.name) if is_box else ranges
    elif nested.is_Add:
        for term in nested.args:
            yield from flattened(others * term, ranges, outside)
    elif isinstance(nested, sp.Integral | sp.Sum):
        inner = nested.xreplace({x: fresh(x.name) for x in nested.variables if x not in nested.free_symbols})
        if set(inner.variables) & variables:
            inner = inner.as_dummy()
        yield from flattened(others * inner.function, _ranges(inner) + ranges, outside)
    else:
        raise Limit("no digits can be proven for an integral of a power or a function of another integral")


def is_nested(formula: sp.Expr) -> bool:
    """Whether it holds an integral or a sum that is not a constant."""
    return any(inner.free_symbols for inner in formula.atoms(sp.Integral, sp.Sum))


def _few_terms(own: VariableRange) -> range | None:
    if own.low.is_infinite or own.high.is_infinite:
        return None
    low, high = whole_number(own.low), whole_number(own.high)
    if high < low - 1:
        raise Limit("no digits can be proven for a sum that runs backwards")
    return range(low, high + 1) if high - low < _TERMS_ADDED_UP else None


def _standard_total(function: sp.Expr, ranges: tuple[VariableRange, ...], bits: int, floor: arb) -> arb:
    if function == 0:
        return ZERO
    if is_odd(function, ranges):  # a few bits prove that it converges; a ball that is not finite stays so
        return 0 * meshed((StandardTotal(function, ranges),), 4, floor).mesh.total
    return meshed((StandardTotal(function, ranges),), bits, floor).mesh.total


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
