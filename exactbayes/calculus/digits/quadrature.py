"""Proven values of unevaluated integrals and sums, over one or two variables.

Each range is moved to start at 0, and an end that is infinite or singular is approached on a logarithmic scale. The
pieces then go to `adaptive`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import sympy as sp
from flint import arb, ctx, fmpq

from exactbayes import limits
from exactbayes.calculus.digits.adaptive import adaptive_total
from exactbayes.calculus.digits.bounding import rewritten
from exactbayes.calculus.digits.cells import Cell, Integrand, Scale, Side
from exactbayes.calculus.nodes import Implicit, fresh
from exactbayes.calculus.precision import GUARD, UNKNOWN, ZERO, good_bits, midpoint, working
from exactbayes.calculus.programs import Program, constant
from exactbayes.errors import Limit

_FEW = 2000  # terms of a sum that are simply added up


class _Range(NamedTuple):
    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    whole: bool


class _Piece(NamedTuple):
    """A part of one variable's range: the variable is `start + step*u`, with u on the side's scale."""

    start: sp.Expr
    step: sp.Expr
    side: Side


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


def _ranges(number: sp.Integral | sp.Sum) -> list[_Range]:
    """Innermost first."""
    return [_Range(x, low, high, isinstance(number, sp.Sum)) for x, low, high in number.limits]


def _total(function: sp.Expr, ranges: list[_Range], bits: int) -> arb:
    outer = ranges[-1]
    if outer.whole and (terms := _few_terms(outer)) is not None and (len(ranges) == 1 or len(terms) < 200):
        inner = function
        for x, low, high, whole in ranges[:-1]:
            inner = (sp.Sum if whole else sp.Integral)(inner, (x, low, high))
        term = Program(inner, [outer.x])
        return sum((term(arb(k)) for k in terms), ZERO)
    variables = {own.x for own in ranges}
    factors = sp.Mul.make_args(function)
    outside = constant(sp.Mul(*(factor for factor in factors if not factor.free_symbols & variables)))
    factors = [factor for factor in factors if factor.free_symbols & variables]
    for nested in (factor for factor in factors if any(own.free_symbols for own in factor.atoms(sp.Integral, sp.Sum))):
        others = sp.Mul(*(factor for factor in factors if factor is not nested))
        if nested.is_Add:
            return outside * sum((_total(others * term, ranges, bits) for term in nested.args), ZERO)
        if not isinstance(nested, sp.Integral | sp.Sum):
            raise Limit("no digits can be proven for an integral of a power or a function of another integral")
        inner = nested.xreplace({x: fresh() for x in nested.variables if x not in nested.free_symbols})
        if set(inner.variables) & variables:
            inner = inner.as_dummy()
        return outside * _total(others * inner.function, _ranges(inner) + ranges, bits)
    if len(ranges) > 2:
        raise Limit(
            f"no closed form was found, and digits are proven over at most 2 variables, not {len(ranges)}",
            "Give one of the unknowns a conjugate prior or a known value.",
        )
    return outside * _standard_total(sp.Mul(*factors), ranges, bits)


def _few_terms(own: _Range) -> range | None:
    if own.low.is_infinite or own.high.is_infinite:
        return None
    low, high = _whole_number(own.low), _whole_number(own.high)
    if high < low - 1:
        raise Limit("no digits can be proven for a sum that runs backwards")
    return range(low, high + 1) if high - low < _FEW else None


def _whole_number(end: sp.Expr) -> int:
    if end.is_Integer:
        return int(end)
    if end.free_symbols or not (ball := constant(end)).is_integer():
        raise Limit("no digits can be proven for a sum whose ends are not known whole numbers")
    return int(ball.unique_fmpz())


def _standard_total(function: sp.Expr, ranges: list[_Range], bits: int) -> arb:
    """Move each variable to [0, 1], [0, oo) or the whole line; or if it is whole, to start at 0."""
    standard = []
    for x, low, high, whole in ranges:
        if low == high and not whole:
            return ZERO
        if not whole and (low == sp.oo or high == -sp.oo):
            function, low, high = -function, high, low
        u = fresh()
        if low.is_infinite and high.is_infinite:
            place, top = u, None
        elif low.is_infinite or high.is_infinite:
            place, top = high - u if low.is_infinite else low + u, sp.oo
        elif whole:
            place, top = low + u, sp.Integer(max(_whole_number(high - low), -1))
            if top < 0:
                return ZERO
        else:
            place, top, function = low + (high - low) * u, sp.S.One, function * (high - low)
        function = function.xreplace({x: place})
        standard.append(_Range(u, -sp.oo, sp.oo, whole) if top is None else _Range(u, sp.S.Zero, top, whole))
    if _is_odd(function, standard):  # it is 0, provided that it converges
        return ZERO * adaptive_total(_parts(function, standard), 4)
    return adaptive_total(_parts(function, standard), bits)


def _is_odd(function: sp.Expr, ranges: list[_Range]) -> bool:
    """Whether mirroring some of the variables about their middles changes just the sign."""
    symmetric = [own for own in ranges if not own.whole and (own.low.is_infinite or own.high == 1)]
    if not symmetric or sp.count_ops(function) > 300:
        return False
    centred = function.xreplace({own.x: own.x + sp.S.Half for own in symmetric if own.high == 1})

    def shape(signs: Sequence[int]) -> sp.Expr:
        moved = centred.xreplace({own.x: side * own.x for own, side in zip(symmetric, signs, strict=True)})
        return rewritten(moved, lambda node: sp.expand(node) if _is_small_polynomial(node) else node)

    first, *others = product((1, -1), repeat=len(symmetric))
    upright = shape(first)
    return any(shape(signs) == -upright for signs in others)


def _parts(function: sp.Expr, ranges: list[_Range]) -> list[tuple[Integrand, Cell]]:
    variables = [own.x for own in ranges]
    whole = Integrand(function, variables)
    if len(ranges) == 1:
        singular = [end for end in (0, 1) if not _is_regular(whole, [end])]
    else:  # where one variable goes to an extreme, the other's ends are seldom regular
        points = product((0, fmpq(3, 7), 1), repeat=2)
        tame = all(own.high.is_finite for own in ranges) and all(_is_regular(whole, point) for point in points)
        singular = [] if tame else [0, 1]
    parts = []
    for pieces in product(*(_pieces(own, singular) for own in ranges)):
        moved = function.xreplace({x: piece.start + piece.step * x for x, piece in zip(variables, pieces, strict=True)})
        for x, piece in zip(variables, pieces, strict=True):
            moved *= abs(piece.step) * (x if piece.side.direction else 1)
        parts.append((Integrand(rewritten(moved, _vanishing), variables), tuple(piece.side for piece in pieces)))
    return parts


def _is_regular(integrand: Integrand, point: Sequence[int | fmpq]) -> bool:
    cell = tuple(Side(Scale.LINE, at - fmpq(1, 2**40), at + fmpq(1, 2**40)) for at in point)
    return integrand.near(cell, (1,) * len(cell), real=False) is not None


def _pieces(own: _Range, singular: list[int]) -> list[_Piece]:
    zero, one, half = sp.S.Zero, sp.S.One, sp.S.Half
    unit, up, down = Side(Scale.LINE, fmpq(0), fmpq(1)), Side(Scale.UP, fmpq(0), None), Side(Scale.DOWN, fmpq(0), None)
    if own.whole:
        side = Side(Scale.WHOLE, fmpq(0), None if own.high.is_infinite else fmpq(own.high.p))
        return [_Piece(zero, one, side)] + [_Piece(-one, -one, side)] * bool(own.low.is_infinite)
    if own.low.is_infinite:
        return [_Piece(zero, -one, up), _Piece(zero, one, unit._replace(low=fmpq(-1))), _Piece(zero, one, up)]
    if own.high.is_infinite:
        return [_Piece(zero, one, down if 0 in singular else unit), _Piece(zero, one, up)]
    if not singular:
        return [_Piece(zero, one, unit)]
    return [_Piece(zero, half, down if 0 in singular else unit), _Piece(one, -half, down if 1 in singular else unit)]


def _vanishing(node: Any) -> sp.Basic:
    """Show the factor by which a polynomial vanishes at an end, which would otherwise be lost to cancellation."""
    if node.is_Add and _is_small_polynomial(node) and (shown := sp.factor_terms(sp.expand(node))).is_Mul:
        return shown if any(factor.as_base_exp()[0].is_Symbol for factor in shown.args) else node
    return node


def _is_small_polynomial(node: sp.Basic) -> bool:
    def degree(part: sp.Basic) -> int:
        if part.is_Atom:
            return int(part.is_Symbol)
        if part.is_Pow and part.exp.is_Integer and part.exp > 0:
            return int(part.exp) * degree(part.base)
        if part.is_Add or part.is_Mul:
            degrees = [degree(argument) for argument in part.args]
            return max(degrees) if part.is_Add else sum(degrees)
        return 99 if part.free_symbols else 0

    return not node.is_Mul and isinstance(node, sp.Expr) and degree(node) <= 4


def varying_total(node: sp.Integral | sp.Sum, variables: list[sp.Symbol]) -> Callable[..., arb]:
    """An integral or a sum as a function of the balls of its free symbols."""

    def afresh(*point: arb) -> arb:
        if not all(ball.is_finite() for ball in point):
            return UNKNOWN
        return constant(node.subs(dict(zip(variables, map(_as_number, point), strict=True))))

    (x, low, high), *others = node.limits
    if isinstance(node, sp.Integral) and not others and node.function.free_symbols <= {x}:
        for side, moving, fixed in ((1, high, low), (-1, low, high)):
            if [moving] == variables and not fixed.free_symbols:
                return _Running(side * node.function, x, afresh)
    return afresh


def _as_number(ball: arb) -> sp.Expr:
    return midpoint(ball) if ball.is_exact() else Implicit("a number in a ball", lambda bits: ball)


class _Running:
    """An integral with one end that moves: each value is the nearest known one, plus the stretch in between."""

    def __init__(self, slope: sp.Expr, x: sp.Symbol, afresh: Callable[[arb], arb]) -> None:
        self.slope, self.afresh = Integrand(slope, [x]), afresh
        self.known: list[tuple[fmpq, arb]] = []

    def __call__(self, end: arb) -> arb:
        if not end.is_finite():
            return UNKNOWN
        value = self._at(end.mid(), max(ctx.prec - GUARD, 20))
        return value if end.is_exact() else value + arb(0, end.rad()) * self.slope.values(end)

    def _at(self, end: arb, bits: int) -> arb:
        point = end.fmpq()
        value = UNKNOWN
        if sharp := [pair for pair in self.known if good_bits(pair[1]) >= bits - 4]:
            start, before = min(sharp, key=lambda pair: abs(pair[0] - point))
            if start == point:
                return before
            with suppress(Limit), limits.raised(evaluations=min(20_000, limits.current().evaluations)):
                cell = (Side(Scale.LINE, min(start, point), max(start, point)),)
                stretch = adaptive_total([(self.slope, cell)], bits + 8, abs(before.mid()))
                value = before + stretch if start < point else before - stretch
        if good_bits(value) < bits - 4:
            with working(ctx.prec + 8):
                value = self.afresh(end)
        self.known = [*self.known[-63:], (point, value)]
        return value
