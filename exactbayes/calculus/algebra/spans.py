"""The range of one variable."""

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
            found.append(x > self.low if self.low_open else x >= self.low)
        if self.high != sp.oo:
            found.append(x < self.high if self.high_open else x <= self.high)
        return tuple(found)

    @property
    def interior(self) -> Span:
        return replace(self, low_open=True, high_open=True)

    @property
    def closure(self) -> Span:
        return replace(self, low_open=False, high_open=False)

    def substituted(self, values: dict[sp.Basic, sp.Basic]) -> Span:
        return replace(self, low=self.low.xreplace(values), high=self.high.xreplace(values))


REALS = Span(-sp.oo, sp.oo)
