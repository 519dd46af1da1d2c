"""Sets of numbers, which are intervals and evenly spaced grids, and the events that a value lies in them."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra import exact
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.spans import Span
from exactbayes.elaborate.arithmetic import relation
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.errors import BadSyntax
from exactbayes.model.laws import UniformGrid


def interval(low: sp.Expr, high: sp.Expr, at: Site, low_open: bool = False, high_open: bool = False) -> Span:
    """An infinite end is kept as closed, so that it has one spelling."""
    if relation(">", low, high) is sp.true:
        raise at.refusal(Fault.REVERSED_INTERVAL)
    return Span(low, high, False, low_open and low != -sp.oo, high_open and high != sp.oo)


def grid(first: sp.Expr, last: sp.Expr, step: sp.Expr, at: Site) -> UniformGrid:
    """`first`, `first + step`, ... `last`, once the steps are seen to reach the last."""
    if step == 0 or step.is_infinite:
        raise at.refusal(Fault.NO_STEP)
    steps = (last - first) / step
    if steps is sp.nan or steps is -sp.oo or (steps.is_Rational and not (steps.is_Integer and steps.p >= 0)):
        raise at.refusal(Fault.ENDLESS_RANGE)
    return UniformGrid(first, last, step)


def whole_span(grid: UniformGrid) -> Span | None:
    """The grid as a span, if it is of consecutive whole numbers."""
    if grid.step == 1 and Whole(grid.first) is not sp.false:
        return Span(grid.first, grid.last, integer=True)
    return None


def written_out(grid: UniformGrid) -> list[sp.Expr]:
    steps = (grid.last - grid.first) / grid.step
    if not steps.is_Integer:
        raise BadSyntax("this range cannot be written out", "Here its ends must be finite numbers.")
    limits.check("items", steps.p + 1, "this range")
    if not (grid.first.is_Rational and grid.step.is_Rational):
        limits.check("terms", steps.p + 1, "this range")
        return [grid.first + position * grid.step for position in range(steps.p + 1)]
    first, step = exact.to_fmpq(grid.first), exact.to_fmpq(grid.step)
    limits.check("digits", max(first.height_bits(), step.height_bits()) * 3 // 100 * steps.p, "this range")
    return [exact.to_rational(first + position * step) for position in range(steps.p + 1)]


def within(value: sp.Expr, span: Span) -> Boolean:
    conditions = [Whole(value)] if span.integer else []
    if span.low != -sp.oo:
        conditions.append(relation(">" if span.low_open else ">=", value, span.low))
    if span.high != sp.oo:
        conditions.append(relation("<" if span.high_open else "<=", value, span.high))
    return sp.And(*conditions)


def on_grid(value: sp.Expr, grid: UniformGrid) -> Boolean:
    if span := whole_span(grid):
        return within(value, span)
    steps = (grid.last - grid.first) / grid.step
    return within((value - grid.first) / grid.step, Span(sp.S.Zero, steps, integer=True))
