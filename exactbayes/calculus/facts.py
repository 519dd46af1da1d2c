"""What is known of symbols. Every answer is true, false or unknown."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.spans import Span


@dataclass(frozen=True)
class Facts:
    """Conditions that all hold: sympy relations and `Whole`. Others are accepted and may be ignored."""

    conditions: tuple[Boolean, ...] = ()

    def given(self, *conditions: Boolean) -> Facts:
        return Facts(self.conditions + conditions)

    def holds(self, condition: Boolean) -> bool | None:
        """True if it is proven wherever the facts hold, False if it is proven to fail there. And/Or/Not too."""
        raise NotImplementedError

    def positive(self, value: sp.Expr) -> bool:
        """Proven above 0."""
        raise NotImplementedError

    def nonnegative(self, value: sp.Expr) -> bool:
        raise NotImplementedError

    def whole(self, value: sp.Expr) -> bool:
        raise NotImplementedError

    def impossible(self) -> bool:
        """Proven contradictory. Complete for linear relations with rational coefficients."""
        raise NotImplementedError

    def bounds(self, value: sp.Expr) -> Span:
        """A span with constant ends that holds the value."""
        raise NotImplementedError

    def witness(self, condition: Boolean = sp.true) -> dict[sp.Symbol, sp.Rational] | None:
        """Small rationals for every symbol, at which the facts and the condition are proven to hold, if found."""
        raise NotImplementedError
