"""The range of one variable, as answers and laws state it.

A `Span` has sympy expressions for ends, so it can say "n runs over the whole numbers from k to 2k". It does no
arithmetic: that is for the rational ends of `intervals.Interval`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Whole


@dataclass(frozen=True)
class Span:
    """An interval, or with `integer` the whole numbers in it. The ends may hold other symbols."""

    low: sp.Expr
    high: sp.Expr
    integer: bool = False
    low_open: bool = False
    high_open: bool = False

    def conditions(self, x: sp.Expr) -> tuple[Boolean, ...]:
        """What it takes for `x` to lie in the span."""
        found = [Whole(x)] if self.integer else []
        if self.low != -sp.oo:
            found.append(_bound(sp.Gt if self.low_open else sp.Ge, x, self.low))
        if self.high != sp.oo:
            found.append(_bound(sp.Lt if self.high_open else sp.Le, x, self.high))
        return tuple(found)

    def inner_conditions(self, x: sp.Expr) -> tuple[Boolean, ...]:
        """What it takes for a real `x` to lie strictly between the ends, or for a whole one to lie in the span."""
        return (self if self.integer else self.interior).conditions(x)

    @property
    def interior(self) -> Span:
        return replace(self, low_open=True, high_open=True)

    @property
    def closure(self) -> Span:
        return replace(self, low_open=False, high_open=False)

    def substituted(self, values: dict[sp.Basic, sp.Basic]) -> Span:
        return replace(self, low=self.low.xreplace(values), high=self.high.xreplace(values))


REALS = Span(-sp.oo, sp.oo)


def _bound(relation: type, x: sp.Expr, end: sp.Expr) -> Boolean:
    """sympy is slow to find that it cannot compare a number with a symbol of unknown sign."""
    is_open = isinstance(x, sp.Symbol) and isinstance(end, sp.Rational) and x.is_positive is x.is_negative is None
    return relation(x, end, evaluate=not is_open)


def infinite(value: sp.Expr) -> bool:
    return value is sp.oo or value is sp.S.NegativeInfinity


def between(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """A point strictly between two others, which may be infinite."""
    if infinite(low):
        return sp.S.Zero if infinite(high) else high - 1
    return low + 1 if infinite(high) else (low + high) / 2
