"""Products of rising factorials in one variable, which the groups of a beta-binomial or gamma-Poisson model make.

Such a product is a polynomial whose roots are 0, -1, -2 and so on, each with some multiplicity. Its factors are
gathered by the binary digits of their multiplicities, so z³ (z + 1)² is z (z (z + 1))², and seventy groups cost seven
short polynomials. Groups of hundreds would still cost a run of factors each, so there the logarithm is read off one
Taylor series for each octave of z.
"""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import NamedTuple

import sympy as sp
from flint import arb, arb_poly, arb_series, ctx, fmpz_poly

from exactbayes.calculus.algebra.precision import GUARD, ONE, ZERO, magnitude, within, working
from exactbayes.calculus.algebra.special_functions import Special

_LONGEST_WRITTEN_OUT = 100  # factors; flint takes the runs past these from the gamma function
_MOST_SERIES_BITS = 200
_TINY, _HUGE = arb(2) ** -24, arb(2) ** 56  # outside these, too few values are needed to pay for a series


class _LogSeries(NamedTuple):
    """The logarithm of a product, and its derivative, in w = z/centre - 1. They hold for |w| < 0.34."""

    centre: arb
    value: arb_poly
    slope: arb_poly


class Risings(Special):
    """The product of (Γ(z + d)/Γ(z))^n, over pairs (d, n) of positive whole numbers."""

    nargs = 2


class RisingProduct:
    """`Risings` as a function of balls."""

    def __init__(self, pairs: sp.Tuple) -> None:
        self._pairs = ascending = sorted((int(d), int(n)) for d, n in pairs)
        self.degree, self.zeros = sum(d * n for d, n in ascending), sum(n for _, n in ascending)
        self.longest = ascending[-1][0]
        self.root_sum = sum(n * d * (d - 1) // 2 for d, n in ascending)
        self._runs: list[tuple[int, int, int]] = []  # the first offset, the length and the multiplicity of each
        digits = [fmpz_poly([1])] * self.zeros.bit_length()
        start, multiplicity = 0, self.zeros
        for d, n in ascending:
            for offset in range(start, min(d, _LONGEST_WRITTEN_OUT)):
                line = fmpz_poly([offset, 1])
                digits = [part * line if multiplicity >> place & 1 else part for place, part in enumerate(digits)]
            if d > (first := max(start, _LONGEST_WRITTEN_OUT)):
                self._runs.append((first, d - first, multiplicity))
            start, multiplicity = d, multiplicity - n
        with working(max(part.height_bits() for part in digits) + GUARD):  # so that they are exact
            self._digits = [(arb_poly(part), arb_poly(part.derivative())) for part in reversed(digits)]
        self._series: dict[tuple[int, int], _LogSeries] = {}

    def _series_near(self, z: arb) -> _LogSeries | None:
        """The series that serves a narrow ball, if the product is long enough to need one."""
        if len(self._runs) < 2 or ctx.prec > _MOST_SERIES_BITS or not (_TINY < z < _HUGE and z.rad() < _TINY * z):
            return None
        octave = magnitude(z)
        if (octave, ctx.prec) not in self._series:
            # Just off the middle, since flint's series about a small whole number loses its digits.
            self._series[octave, ctx.prec] = self._log_series(arb(3073) * arb(2) ** (octave - 12))
        return self._series[octave, ctx.prec]

    def _log_series(self, centre: arb) -> _LogSeries:
        # Each factor adds the series of log(1 + cw) for some c ≤ 1, and |w| < 0.34 gains over 1.5 bits a term.
        terms = (ctx.prec + self.degree.bit_length()) * 2 // 3
        before, ctx.cap = ctx.cap, terms
        try:
            lost = 3 * terms if centre < 1000 else magnitude(centre)  # by flint's series, and by their sum
            with working(ctx.prec + GUARD + lost):
                shifts = ((0, -self.zeros), *self._pairs)
                parts = (n * arb_series([centre + d, centre], prec=terms).lgamma() for d, n in shifts)
                logarithm = sum((arb_poly(part.coeffs()) for part in parts), arb_poly())
                rest = within(2 * self.degree * arb("0.34") ** (terms - 1))
                return _LogSeries(centre, logarithm + rest, logarithm.derivative() + rest)
        finally:
            ctx.cap = before

    def __call__(self, z: arb) -> arb:
        if series := self._series_near(z):
            return series.value(z / series.centre - 1).exp()
        value = ONE
        for polynomial, _ in self._digits:
            value = value * value * polynomial(z)
        for first, length, multiplicity in self._runs:
            value *= _run(z + first, length) ** multiplicity
        return value

    def lowest_coefficient(self) -> arb:
        return prod((arb(d).gamma() ** n for d, n in self._pairs), start=ONE)

    def log_slope(self, z: arb) -> arb:
        """The derivative of its logarithm, for z > 0."""
        if series := self._series_near(z):
            return series.slope(z / series.centre - 1) / series.centre
        slope = ZERO
        for polynomial, derivative in self._digits:
            slope = slope + slope + derivative(z) / polynomial(z)
        for first, length, multiplicity in self._runs:
            slope += multiplicity * _run_slope(z + first, length)
        return slope


def _typical(z: arb, length: int) -> arb | None:
    """A narrow ball that holds the geometric and harmonic means of z, z + 1 and so on; None unless z is huge."""
    if not z > length * length << ctx.prec // 2:
        return None
    return z + arb(length - 1) / 2 + within(length * length / z)


def _run(z: arb, length: int) -> arb:
    if (typical := _typical(z, length)) is not None:
        return typical**length
    if not z > 1:
        return z.rising(length)
    # flint takes a ratio of gamma functions, which would magnify the ball's width z times.
    with working(ctx.prec + magnitude(z) + 8):
        return z.mid().rising(length) * within(length * z.rad() / z.lower()).exp()


def _run_slope(z: arb, length: int) -> arb:
    if (typical := _typical(z, length)) is not None:
        return length / typical
    with working(2 * ctx.prec):  # the two are nearly equal
        return (z + length).digamma() - z.digamma()


@lru_cache(maxsize=256)
def rising_product(pairs: sp.Tuple) -> RisingProduct:
    return RisingProduct(pairs)
