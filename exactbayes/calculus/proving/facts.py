"""What is known of symbols. Every answer is true, false or unknown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import BOTTOM, NEGATIVE, OF_SIGNS, POSITIVE, TOP, ZERO
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.prover import Prover, conjuncts, prover
from exactbayes.calculus.proving.witnesses import Point, points


@dataclass(frozen=True)
class Facts:
    """Conditions that all hold: sympy relations and `Whole`. Others are accepted and may be ignored.

    A claim about an expression speaks of the points where it is defined: `1/x` is positive given `x >= 0`.
    """

    conditions: tuple[Boolean, ...] = ()

    def __reduce__(self) -> tuple[type[Facts], tuple[tuple[Boolean, ...]]]:
        return Facts, (self.conditions,)

    @cached_property
    def _prover(self) -> Prover:
        return prover(self.conditions)

    def given(self, *conditions: Boolean) -> Facts:
        return Facts(self.conditions + conditions) if conditions else self

    def within(self, x: sp.Symbol, span: Span) -> Facts:
        """With a real `x` strictly between the ends of the span, or a whole one in it."""
        return self.given(*span.inner_conditions(x))

    def within_all(self, spans: Iterable[tuple[sp.Symbol, Span]]) -> Facts:
        """With each variable `within` its span."""
        return self.given(*(condition for x, span in spans for condition in span.inner_conditions(x)))

    def apart_from(self, x: sp.Symbol) -> Facts:
        return Facts(tuple(condition for condition in conjuncts(self.conditions) if x not in condition.free_symbols))

    def widened(self, x: sp.Basic, value: sp.Expr) -> Facts:
        """Without those that might leave out this value of `x`."""
        others = Facts(tuple(fact for fact in self.conditions if not fact.has(x)))
        return Facts(tuple(one for one in self.conditions if not one.has(x) or others.holds(one.xreplace({x: value}))))

    def holds(self, condition: Boolean) -> bool | None:
        """True if it is proven wherever the facts hold, False if it is proven to fail there. And/Or/Not too."""
        return self._prover.holds(condition)

    def irredundant(self, conditions: Iterable[Boolean]) -> list[Boolean]:
        """The conditions, without those that follow from the facts and the rest."""
        kept = list(conditions)
        for condition in tuple(kept):
            others = [other for other in kept if other != condition]
            if self.given(*others).holds(condition):
                kept = others
        return kept

    def signs(self, value: sp.Expr) -> int:
        """The signs that it may have, as a union of the bits NEGATIVE, ZERO and POSITIVE."""
        return self._prover.signs(value)

    def positive(self, value: sp.Expr) -> bool:
        """Proven above 0."""
        return self.signs(value) == POSITIVE

    def nonnegative(self, value: sp.Expr) -> bool:
        return not self.signs(value) & NEGATIVE

    def nonzero(self, value: sp.Expr) -> bool:
        return not self.signs(value) & ZERO

    def whole(self, value: sp.Expr) -> bool:
        return self._prover.ranges.whole(value)

    def impossible(self) -> bool:
        """Proven contradictory. Complete for linear relations with rational coefficients."""
        return self._prover.impossible

    def bounds(self, value: sp.Expr) -> Span:
        """A span with constant ends that holds the value."""
        found, whole = self._prover.ranges.of(value).meet(OF_SIGNS[self.signs(value)]), self.whole(value)
        low, high, low_open, high_open = found.whole() if whole else found
        return Span(
            -sp.oo if low is BOTTOM else to_rational(low),
            sp.oo if high is TOP else to_rational(high),
            whole,
            low_open and low is not BOTTOM,
            high_open and high is not TOP,
        )

    def witness(self, condition: Boolean = sp.true) -> Point | None:
        """Small rationals for every symbol, at which the facts and the condition are proven to hold, if found."""
        return next(self.given(condition).witnesses(), None)

    def witnesses(self, symbols: Iterable[sp.Symbol] = ()) -> Iterator[Point]:
        """Up to some twenty varied points that the facts allow, with values for these symbols too."""
        return points(self.conditions, set(symbols).union(*(c.free_symbols for c in self._prover.stated)))
