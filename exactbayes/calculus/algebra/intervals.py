"""Sets of signs, and interval arithmetic on rational ends that may be open or infinite.

Each operation gives an interval that holds every possible result: (0, 1] times [2, 3] is (0, 3]. An irrational end is
rounded outwards. This is plain arithmetic on numbers; a `spans.Span` states a variable's range with symbols for ends,
and `proving.expression_ranges` finds the `Interval` of a whole expression.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from flint import arb, fmpq

from exactbayes.cutoffs import INTERVAL_END_BITS

NEGATIVE, ZERO, POSITIVE = 1, 2, 4
ANY = NEGATIVE | ZERO | POSITIVE
"""A set of possible signs is a union of these bits."""

End: TypeAlias = Any
"""An `fmpq`, `TOP` or `BOTTOM`."""


def sign_of(number: End) -> int:
    if number > 0:
        return POSITIVE
    return NEGATIVE if number < 0 else ZERO


def mirrored(signs: int) -> int:
    return signs & ZERO | (POSITIVE if signs & NEGATIVE else 0) | (NEGATIVE if signs & POSITIVE else 0)


def product_signs(left: int, right: int) -> int:
    return (right if left & POSITIVE else 0) | (mirrored(right) if left & NEGATIVE else 0) | left & ZERO


def sum_signs(left: int, right: int) -> int:
    both = left | right
    return ANY if both & NEGATIVE and both & POSITIVE else both & ~ZERO | left & right & ZERO


class Infinite:
    """An end beyond every `fmpq`. Zero times it is zero."""

    def __init__(self, up: bool) -> None:
        self.up = up

    def __neg__(self) -> Infinite:
        return BOTTOM if self.up else TOP

    def __add__(self, other: End) -> Infinite:
        return self

    def __mul__(self, other: End) -> End:
        if other == 0:
            return other
        return self if other > 0 else -self

    def __lt__(self, other: End) -> bool:
        return not self.up and other is not self

    def __gt__(self, other: End) -> bool:
        return self.up and other is not self

    def __le__(self, other: End) -> bool:
        return not self > other

    def __ge__(self, other: End) -> bool:
        return not self < other

    __radd__, __rmul__ = __add__, __mul__


TOP, BOTTOM = Infinite(True), Infinite(False)


class Interval(NamedTuple):
    low: End = BOTTOM
    high: End = TOP
    low_open: bool = True
    high_open: bool = True

    @property
    def empty(self) -> bool:
        return bool(self.low > self.high or (self.low == self.high and (self.low_open or self.high_open)))

    @property
    def ends(self) -> tuple[tuple[End, bool], tuple[End, bool]]:
        return (self.low, self.low_open), (self.high, self.high_open)

    @property
    def signs(self) -> int:
        found = NEGATIVE if self.low < 0 else 0
        if self.high > 0:
            found |= POSITIVE
        reaches_down = self.low < 0 or (self.low == 0 and not self.low_open)
        reaches_up = self.high > 0 or (self.high == 0 and not self.high_open)
        return found | ZERO if reaches_down and reaches_up else found

    def plus(self, other: Interval) -> Interval:
        opens = self.low_open or other.low_open, self.high_open or other.high_open
        return Interval(self.low + other.low, self.high + other.high, *opens)

    def scaled(self, factor: End) -> Interval:
        """Times a number other than zero."""
        if factor > 0:
            return Interval(self.low * factor, self.high * factor, self.low_open, self.high_open)
        return Interval(self.high * factor, self.low * factor, self.high_open, self.low_open)

    def times(self, other: Interval) -> Interval:
        corners = []
        for left, left_open in self.ends:
            for right, right_open in other.ends:
                reached_zero = (left == 0 and not left_open) or (right == 0 and not right_open)
                is_open = (left_open or right_open) and not reached_zero
                corners.append(Interval(left * right, left * right, is_open, is_open))
        return hull(corners)

    def meet(self, other: Interval) -> Interval:
        low, low_open = max(self.ends[0], other.ends[0])
        high, high_closed = min((self.high, not self.high_open), (other.high, not other.high_open))
        return Interval(low, high, low_open, not high_closed)

    def absolute(self) -> Interval:
        parts = (self.meet(NONNEGATIVE), self.scaled(-1).meet(NONNEGATIVE))
        return hull(part for part in parts if not part.empty)

    def reciprocal(self) -> Interval:
        if self.low < 0:
            return LINE if self.high > 0 else self.scaled(-1).reciprocal().scaled(-1)
        if self.high == 0:
            return LINE
        low = fmpq(0) if self.high is TOP else 1 / self.high
        return Interval(low, TOP if self.low == 0 else 1 / self.low, self.high_open, self.low_open or self.low == 0)

    def power(self, exponent: int) -> Interval:
        if exponent < 0:
            return self.power(-exponent).reciprocal()
        base = self if exponent % 2 else self.absolute()

        def exact(end: End) -> End:
            if isinstance(end, Infinite):
                return end
            return end**exponent if abs(end) in (0, 1) or end.height_bits() * exponent < INTERVAL_END_BITS else None

        return base.image(lambda ball: ball**exponent, exact).meet(OF_SIGNS[base.signs])

    def image(self, rising: Callable[[arb], arb], exact: Callable[[End], End]) -> Interval:
        """Under a strictly rising function, whose rational values and limits `exact` gives where it knows them."""
        ends = []
        for side, (end, is_open) in enumerate(self.ends):
            value = exact(end)
            if value is None:
                value = LINE[side] if isinstance(end, Infinite) else around(rising(arb(end)))[side]
            ends.append((value, is_open or isinstance(value, Infinite)))
        return Interval(ends[0][0], ends[1][0], ends[0][1], ends[1][1])

    def exp(self) -> Interval:
        return self.image(arb.exp, {BOTTOM: fmpq(0), fmpq(0): fmpq(1)}.get).meet(ABOVE)

    def log(self) -> Interval:
        inside = self.meet(ABOVE)
        if inside.empty:
            return LINE
        return inside.image(arb.log, {fmpq(0): BOTTOM, fmpq(1): fmpq(0)}.get)

    def root(self, degree: int) -> Interval:
        def exact(end: End) -> End:
            if isinstance(end, Infinite):
                return end
            root = fmpq(end.p.root(degree), end.q.root(degree))
            return root if root**degree == end else None

        inside = self.meet(NONNEGATIVE)
        return NONNEGATIVE if inside.empty else inside.image(lambda ball: ball.root(degree), exact)

    def whole(self) -> Interval:
        """The hull of the whole numbers inside."""
        low, high = self.low, self.high
        if low is not BOTTOM:
            low = fmpq(low.floor() + 1 if self.low_open else low.ceil())
        if high is not TOP:
            high = fmpq(high.ceil() - 1 if self.high_open else high.floor())
        return Interval(low, high, low is BOTTOM, high is TOP)


def closed(low: End, high: End) -> Interval:
    return Interval(fmpq(low), fmpq(high), False, False)


def hull(parts: Iterable[Interval]) -> Interval:
    parts = list(parts)
    if not parts:
        return LINE
    low, low_open = min(part.ends[0] for part in parts)
    high, high_closed = max((part.high, not part.high_open) for part in parts)
    return Interval(low, high, low_open, not high_closed)


def around(ball: arb) -> Interval:
    """An interval that holds the ball, with ends of moderate size."""
    if not ball.is_finite():
        return LINE
    low, high = _below(ball.lower()), -_below((-ball).lower())
    return Interval(low, high, low is BOTTOM, high is TOP)


def _below(point: arb) -> End:
    """The point itself, or an end of moderate size below it."""
    mantissa, exponent = point.man_exp()
    if abs(exponent) <= INTERVAL_END_BITS:
        return mantissa * fmpq(2) ** int(exponent)
    if mantissa > 0:
        return fmpq(2) ** INTERVAL_END_BITS if exponent > 0 else fmpq(0)
    return BOTTOM if exponent > 0 else mantissa * fmpq(2) ** -INTERVAL_END_BITS


LINE = Interval()
ABOVE = Interval(fmpq(0))
NONNEGATIVE = Interval(fmpq(0), TOP, False)
OF_SIGNS = {
    0: LINE,
    POSITIVE: ABOVE,
    POSITIVE | ZERO: NONNEGATIVE,
    NEGATIVE: ABOVE.scaled(-1),
    NEGATIVE | ZERO: NONNEGATIVE.scaled(-1),
    ZERO: closed(0, 0),
    NEGATIVE | POSITIVE: LINE,
    ANY: LINE,
}
