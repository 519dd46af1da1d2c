"""Changes of variable that turn ranges into cells.

Each range is first moved to a standard one, which starts at 0. That is then covered by charts, in which an end that is
infinite or singular is approached on a logarithmic scale: x^(-1/2) on [0, 1] has the charts x = exp(-t)/2 and x = 1 -
t/2. A pole or a heavy tail so becomes an exponential decay in t, which Gauss rules handle well.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain, product
from typing import NamedTuple

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.nodes import Implicit, fresh
from exactbayes.calculus.numerics.bounding import bottom_up
from exactbayes.calculus.numerics.cells import Cell, CompiledIntegrand, Scale, Side
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.numerics.ridges import Ridges
from exactbayes.calculus.numerics.ridges import VariableRange as VariableRange
from exactbayes.cutoffs import LARGEST_ODD_INTEGRAND
from exactbayes.errors import Limit

COORDINATES = (fresh("u"), fresh("v"))
_HIGH = 200  # an exponent past which sympy must not work out a power


class Chart(NamedTuple):
    """A part of the ranges: there each variable is a line in the same symbols, which run over the cell."""

    places: dict[sp.Symbol, sp.Expr]
    stretch: sp.Expr
    cell: Cell

    def seen(self, function: sp.Expr, weight: sp.Expr = sp.S.One) -> CompiledIntegrand:
        """The function, times the weight, in this chart's variables."""
        return CompiledIntegrand(_moved(function, tuple(self.places.items())) * weight, list(self.places))

    def density(self, function: sp.Expr) -> CompiledIntegrand:
        """The function per unit of the cell's coordinates."""
        return self.seen(function, self.stretch)


@lru_cache(maxsize=32)
def _moved(function: sp.Expr, places: tuple[tuple[sp.Symbol, sp.Expr], ...]) -> sp.Expr:
    return bottom_up(function.xreplace(dict(places)), _vanishing)


class _Segment(NamedTuple):
    """A part of one variable's range: the variable is `start + step*u`, with u on the side's scale."""

    start: sp.Expr
    step: sp.Expr
    side: Side

    def slope(self, u: sp.Symbol) -> sp.Expr:
        """The size of the variable's derivative in the side's coordinate."""
        return abs(self.step) * (self.side.sign * u if self.side.direction else 1)


def whole_number(end: sp.Expr) -> int:
    if end.is_Integer:
        return int(end)
    if end.free_symbols or not (ball := constant(end)).is_integer():
        raise Limit("no digits can be proven for a sum whose ends are not known whole numbers")
    return int(ball.unique_fmpz())


def standard(function: sp.Expr, ranges: Sequence[VariableRange]) -> tuple[sp.Expr, tuple[VariableRange, ...]]:
    """The same total over standard ranges."""
    places, stretch, moved = placed(ranges)
    return sp.S.Zero if stretch == 0 else _squared(unexpanded(function)).xreplace(places) * stretch, moved


def _squared(function: sp.Expr) -> sp.Expr:
    """With each square in an exponent completed, since the bounds of m² and of m would not cancel."""
    factors = []
    for factor in sp.Mul.make_args(function):
        if isinstance(factor, sp.exp) and factor.exp.is_Add:
            terms = factor.exp.as_coefficients_dict()
            for term in list(terms):
                for x in sorted(term.free_symbols, key=sp.default_sort_key):
                    rest = term / x**2
                    if term in terms and not rest.has(x) and rest * x in terms:
                        weight = terms.pop(term)
                        shift = terms.pop(rest * x) / (2 * weight)
                        terms[rest * (x + shift) ** 2] += weight
                        terms[rest] -= weight * shift**2
            factors.append(sp.exp(sp.Add(*(weight * term for term, weight in terms.items()))))
        else:
            factors.append(factor)
    return sp.Mul(*factors)


def placed(ranges: Sequence[VariableRange]) -> tuple[dict[sp.Symbol, sp.Expr], sp.Expr, tuple[VariableRange, ...]]:
    """Each variable in terms of one on [0, 1], [0, oo), the whole line or {0..n}; the volume; and those ranges."""
    places: dict[sp.Symbol, sp.Expr] = {}
    stretch, moved = sp.S.One, []
    for (x, low, high, whole), u in zip(ranges, chain(COORDINATES, iter(fresh, None)), strict=False):
        if not whole and (low == sp.oo or high == -sp.oo):
            stretch, low, high = -stretch, high, low
        if low.is_infinite and high.is_infinite:
            place, top = u, None
        elif low.is_infinite or high.is_infinite:
            place, top = high - u if low.is_infinite else low + u, sp.oo
        elif whole:
            place, top = low + u, sp.Integer(whole_number(high - low))
        else:
            place, top, stretch = low + (high - low) * u, sp.S.One, stretch * (high - low)
        empty = top.is_negative if whole and top is not None else low == high
        stretch = sp.S.Zero if empty else stretch.xreplace({x: place})
        places = {inner: own.xreplace({x: place}) for inner, own in places.items()} | {x: place}
        moved.append(VariableRange(u, -sp.oo, sp.oo, whole) if top is None else VariableRange(u, sp.S.Zero, top, whole))
    return places, stretch, tuple(moved)


def unexpanded(function: sp.Expr) -> sp.Expr:
    """With high exponents hidden, since sympy would turn (3u/7)^600000 into a fraction of a million digits."""
    high = (p for p in function.atoms(sp.Pow) if p.base.free_symbols and p.exp.is_Rational and abs(p.exp) > _HIGH)
    return function.xreplace({power: power.base ** _hidden(power.exp) for power in high})


@lru_cache(maxsize=1024)
def _hidden(number: sp.Rational) -> Implicit:
    return Implicit(str(number), lambda bits: constant(number))


@lru_cache(maxsize=16)
def is_odd(function: sp.Expr, ranges: tuple[VariableRange, ...]) -> bool:
    """Whether mirroring some of the variables about their middles changes just the sign."""
    symmetric = [own for own in ranges if not own.whole and (own.low.is_infinite or own.high == 1)]
    if not symmetric or sp.count_ops(function) > LARGEST_ODD_INTEGRAND:
        return False
    centred = function.xreplace({own.x: own.x + sp.S.Half for own in symmetric if own.high == 1})

    def shape(signs: Sequence[int]) -> sp.Expr:
        moved = centred.xreplace({own.x: side * own.x for own, side in zip(symmetric, signs, strict=True)})
        return bottom_up(moved, lambda node: sp.expand(node) if _is_small_polynomial(node) else node)

    first, *others = product((1, -1), repeat=len(symmetric))
    upright = shape(first)
    return any(shape(signs) == -upright for signs in others)


@lru_cache(maxsize=16)
def singular_ends(function: sp.Expr, ranges: tuple[VariableRange, ...]) -> tuple[int, ...]:
    """Those of 0 and 1 at which the function may not be analytic."""
    integrand = CompiledIntegrand(function, [own.x for own in ranges])

    def is_regular(point: Sequence[int | fmpq]) -> bool:
        cell = tuple(Side(Scale.LINE, at - fmpq(1, 2**40), at + fmpq(1, 2**40)) for at in point)
        return integrand.near(cell, (1,) * len(cell), real=False) is not None

    if len(ranges) == 1:
        return tuple(end for end in (0, 1) if not is_regular([end]))
    # Where one variable goes to an extreme, the other's ends are seldom regular.
    tame = all(own.high.is_finite for own in ranges) and all(map(is_regular, product((0, fmpq(3, 7), 1), repeat=2)))
    return () if tame else (0, 1)


def charts(
    function: sp.Expr, ranges: Sequence[VariableRange], singular: Sequence[int], upright: Collection[sp.Symbol] = ()
) -> list[Chart]:
    """The charts that cover standard ranges once. Each `upright` variable is a line in its own symbol alone."""
    variables = [own.x for own in ranges]
    ridges = Ridges(function, ranges, upright)
    found = []
    for pieces in product(*(_segments(own, singular) for own in ranges)):
        inner = {x: piece.start + piece.step * x for x, piece in zip(variables, pieces, strict=True)}
        slopes = (piece.slope(x) for x, piece in zip(variables, pieces, strict=True))
        cell = tuple(piece.side for piece in pieces)
        frame = ridges.frame(cell)
        places = {x: place.xreplace(inner) for x, place in frame.places.items()}
        found.append(Chart(places, sp.Mul(frame.stretch.xreplace(inner), *slopes), cell))
    return found


def _segments(own: VariableRange, singular: Sequence[int]) -> list[_Segment]:
    zero, one, half = sp.S.Zero, sp.S.One, sp.S.Half
    unit, up, down = Side(Scale.LINE, fmpq(0), fmpq(1)), Side(Scale.UP, fmpq(0), None), Side(Scale.DOWN, fmpq(0), None)
    if own.whole:
        side = Side(Scale.WHOLE, fmpq(0), None if own.high.is_infinite else fmpq(own.high.p))
        upward, downward = _Segment(zero, one, side), _Segment(-one, -one, side)
        return [upward, downward] if own.low.is_infinite else [upward]
    if own.low.is_infinite:
        return [_Segment(zero, one, side) for side in (up._replace(sign=-1), unit._replace(low=fmpq(-1)), up)]
    first, last = (down if end in singular else unit for end in (0, 1))
    if own.high.is_infinite:
        return [_Segment(zero, one, first), _Segment(zero, one, up)]
    if not singular:
        return [_Segment(zero, one, unit)]
    return [_Segment(zero, half, first), _Segment(one, -half, last)]


def _vanishing(node: sp.Basic) -> sp.Basic:
    """The node with the factor shown by which a polynomial vanishes at an end, lest it be lost to cancellation."""
    if not (node.is_Add and _is_small_polynomial(node)):
        return node
    shown = sp.factor_terms(sp.expand(node))
    return shown if shown.is_Mul and any(factor.as_base_exp()[0].is_Symbol for factor in shown.args) else node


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
