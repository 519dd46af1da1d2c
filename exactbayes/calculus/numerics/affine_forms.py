"""Values that keep their linear term in each of two variables, so that only terms of second order are overestimated.

A function maps a `Disc` along its tangent, and adds a bound on the remainder: exp(c + r u) is exp(c) (1 + r u), give or
take exp(c) (exp(r) - 1 - r). On real points the remainder of a convex function has one sign, so a likelihood whose
logarithm is concave is bounded by its tangent.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from flint import arb

from exactbayes.calculus.algebra.precision import ONE, ZERO, within
from exactbayes.calculus.numerics.bounding import Unbounded


class Disc:
    """`centre + first*u + second*v`, give or take `error`, for all u and v of size at most 1.

    If it `is_real`, so is the value that it stands for.
    """

    __slots__ = ("centre", "error", "first", "is_real", "radius", "second")

    def __init__(
        self, centre: arb, first: arb = ZERO, second: arb = ZERO, error: arb = ZERO, is_real: bool = False
    ) -> None:
        self.centre, self.first, self.second, self.error = centre, first, second, error
        self.radius = (abs(first) + abs(second) + error).upper()
        self.is_real = is_real or (first is ZERO and second is ZERO and error is ZERO)

    def __add__(self, other: Disc) -> Disc:
        if other is NOUGHT or self is NOUGHT:
            return other if self is NOUGHT else self
        first, second, error = self.first + other.first, self.second + other.second, self.error + other.error
        return Disc(self.centre + other.centre, first, second, error, self.is_real and other.is_real)

    def __mul__(self, other: Disc) -> Disc:
        a, b = self.centre, other.centre
        if other is self:
            return self.curved(a * a, a + a, self.radius * self.radius)
        error = abs(a) * other.error + abs(b) * self.error + self.radius * other.radius
        first, second = a * other.first + b * self.first, a * other.second + b * self.second
        return Disc(a * b, first, second, error, self.is_real and other.is_real)

    def scaled(self, by: arb) -> Disc:
        if self is NOUGHT or by is ONE:
            return self
        return Disc(self.centre * by, self.first * by, self.second * by, self.error * abs(by), self.is_real)

    def mapped(self, value: arb, slope: arb, remainder: arb) -> Disc:
        """The image under a function with this tangent at the centre, which it leaves by at most the remainder."""
        error = abs(slope) * self.error + abs(remainder)
        return Disc(value, slope * self.first, slope * self.second, error, self.is_real)

    def curved(self, value: arb, slope: arb, remainder: arb) -> Disc:
        """The same, for a function that on real points leaves its tangent only to the side of the remainder."""
        if self.is_real:
            remainder *= HALF
            value += remainder
        return self.mapped(value, slope, remainder)

    def bent(self, function: Callable[[arb], arb], slope: arb) -> Disc:
        """The image under a function whose derivatives alternate in sign: it strays most at the disc's left end."""
        value = function(self.centre)
        return self.curved(value, slope, function(self.centre - self.radius) - value + slope * self.radius)

    def exp(self) -> Disc:
        if self.is_real and self.radius > 1:  # the tangent at the left end stays positive, and keeps the range exact
            low, high = (self.centre - self.radius).exp(), (self.centre + self.radius).exp()
            return self.curved(low * (1 + self.radius), low, high - low * (1 + 2 * self.radius))
        value = self.centre.exp()
        return self.curved(value, value, value * (self.radius.expm1() - self.radius))

    def log_size(self) -> Disc:
        share = self.radius / abs(self.centre)
        if not share < 1:
            raise Unbounded
        return self.curved(abs(self.centre).log(), 1 / self.centre, (-share).log1p() + share)

    def ball(self) -> arb:
        return self.centre + within(self.radius)

    def positive(self) -> Disc:
        if not self.centre > self.radius:
            raise Unbounded
        return self


NOUGHT, UNIT = Disc(ZERO), Disc(ONE)
HALF = arb(0.5)
FLOOR = arb(-(10**15))  # an exponent below which a ball would lose its size
_CLEAR = arb(0.625)  # a factor whose radius is less than this share of its centre is better kept as a logarithm


class Scaled(NamedTuple):
    """`factor * exp(exponent)`."""

    factor: Disc
    exponent: Disc = NOUGHT

    def plain(self) -> Disc:
        return self.factor if self.exponent is NOUGHT else self.factor * self.exponent.exp()

    def absorbed(self) -> Scaled:
        """The same, with a constant factor."""
        if self.factor is UNIT or self.factor.radius.is_zero():
            return self
        return Scaled(Disc(self.factor.centre.sgn()), self.exponent + self.factor.log_size())

    def is_clear(self) -> bool:
        """Whether the factor keeps well away from 0."""
        return self.factor is UNIT or bool(self.factor.radius < _CLEAR * abs(self.factor.centre))

    def largest(self) -> arb:
        top = (self.exponent.centre + self.exponent.radius).upper().max(FLOOR)
        return ((abs(self.factor.centre) + self.factor.radius) * top.exp()).upper()

    def least(self) -> arb:
        factor = (abs(self.factor.centre) - self.factor.radius).lower().max(ZERO)
        return (factor * (self.exponent.centre - self.exponent.radius).lower().exp()).lower().max(ZERO)
