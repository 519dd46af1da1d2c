"""The point at which an increasing function crosses zero, in few evaluations and to any precision.

A bracket whose ends have proven signs is narrowed by Newton's method or the secant's, and halved whenever such a step
leaves it or gains too little. A median is the crossing of cdf(x) - 1/2.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, INFINITY, ONE, ZERO, good_bits, magnitude, working
from exactbayes.calculus.numerics.allowances import Allowance
from exactbayes.calculus.numerics.programs import constant
from exactbayes.cutoffs import EVALUATIONS_NEAR_ZERO
from exactbayes.errors import Limit

Increasing = Callable[[arb, int], arb]
_ROUGH_BITS = 14
_TINY = arb(2.0**-40)


def crossing(
    function: Increasing, low: sp.Expr, high: sp.Expr, description: str, derivative: Increasing | None = None
) -> Implicit:
    """The one point between the ends, which may be infinite, at which a function goes from negative to positive.

    `function(x, bits)` encloses its value at an exact x strictly between the ends, inside `working(bits + GUARD)`.
    The derivative only guides the search. Each end of the ball is a given end, or a point of proven sign.
    """
    return Implicit(description, _Bracket(function, low, high, description, derivative).narrowed)


class _Bracket:
    """Two points with the crossing between them, and the latest values, from which the next point is guessed."""

    def __init__(
        self, function: Increasing, low: sp.Expr, high: sp.Expr, description: str, derivative: Increasing | None
    ) -> None:
        self.function, self.derivative, self.description = function, derivative, description
        self.ends = (low, high)
        self.low, self.high = -INFINITY, INFINITY
        self.latest: list[tuple[arb, arb]] = []
        self.extra = 4  # the bits that the function is found to lose

    def narrowed(self, bits: int) -> arb:
        if not -_TINY < self.low < 0 < self.high < _TINY:
            return self._narrowed(bits)
        with Allowance(EVALUATIONS_NEAR_ZERO):
            return self._narrowed(bits)
        raise Limit(f"no digits could be proven for {self.description}, which may be exactly 0")

    def _narrowed(self, bits: int) -> arb:
        if bits > 2 * _ROUGH_BITS and not self.latest:
            self.narrowed(_ROUGH_BITS)  # the long steps are then taken with a function that is cheap
        with working(bits + 4 * GUARD):
            first, last = map(constant, self.ends)
            self.low, self.high = max(self.low, first.lower()), min(self.high, last.upper())
            steps = [INFINITY, INFINITY]
            for _ in range(300 + 2 * bits):
                ball = self.low.union(self.high)
                if good_bits(ball) >= bits or ball.is_zero():
                    return ball
                low, high = max(self.low, first.upper()), min(self.high, last.lower())
                point = self._guess(bits)
                if point is None or not (low < point < high and abs(point - self.latest[-1][0]) < steps[-2] / 2):
                    point = _halfway(low, high)
                if not low < point < high:
                    break
                steps.append(abs(point - self.latest[-1][0]).mid() if self.latest else INFINITY)
                if not self._probe(point, bits) and not self._straddle(point, low, high, bits):
                    break
            ball = self.low.union(self.high)
            if not ball.is_finite():
                raise Limit(f"no digits could be proven for {self.description}")
            return ball

    def _probe(self, point: arb, bits: int) -> bool:
        """Move an end of the bracket to the point, if the sign there can be told."""
        with working(bits + self.extra + GUARD):
            value = self.function(point, bits + self.extra)
        if not (value > 0 or value < 0):
            return False
        self.low, self.high = (self.low, point) if value > 0 else (point, self.high)
        self.latest = [*self.latest[-1:], (point, value.mid())]
        return True

    def _straddle(self, point: arb, low: arb, high: arb, bits: int) -> bool:
        """The point may be the crossing itself, so try both sides of it, with more bits if need be."""
        with working(bits + self.extra + GUARD):
            if point.is_zero() and self.function(point, bits).is_zero():
                self.low = self.high = point
                return True
        step = (ONE / 2**bits if point.is_zero() else abs(point)) / 2 ** (bits + 2)
        while self.extra < 2 * bits + 250:
            sides = [side for side in ((point - step).mid(), (point + step).mid()) if low < side < high]
            moved = [self._probe(side, bits) for side in sides if self.low < side < self.high]
            if any(moved):
                return not point.is_zero() or not self.low < 0 < self.high
            self.extra += self.extra // 2 + 4
        return False

    def _guess(self, bits: int) -> arb | None:
        """A step of Newton's method or the secant's, made long enough at the last to land beyond the crossing."""
        if not self.latest:
            return None
        (before, earlier), (point, value) = self.latest[0], self.latest[-1]
        slope = self.derivative(point, bits) if self.derivative else (value - earlier) / (point - before)
        if not slope > 0:
            return None
        step = (value / slope).mid()
        least = abs(point) / 2 ** (bits + 2)
        return (point - (step if abs(step) > least else least * value.sgn())).mid()


def _halfway(low: arb, high: arb) -> arb:
    """The middle of a bracket; by orders of magnitude where it is long, or closes in on 0."""
    if low < 0 < high:
        return ZERO
    if high <= 0:
        return -_halfway(-high, -low)
    if not high.is_finite():
        return (low * low + 2 * low + 1).mid()
    if low == 0 and high < 2.0**-4:
        return (high * high).mid()
    if low > 0 and magnitude(high) - magnitude(low) > 3:
        return (low * high).sqrt().mid()
    return ((low + high) / 2).mid()
