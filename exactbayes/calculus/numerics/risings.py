"""Products of rising factorials in one variable, which the groups of a beta-binomial or gamma-Poisson model make.

Such a product is a polynomial whose roots are 0, -1, -2 and so on, each with some multiplicity. Its factors are
gathered by the binary digits of their multiplicities, so z³ (z + 1)² is z (z (z + 1))², and seventy groups cost seven
short polynomials.
"""

from __future__ import annotations

from functools import lru_cache
from math import prod

import sympy as sp
from flint import arb, arb_poly, ctx, fmpz_poly

from exactbayes.calculus.algebra.precision import GUARD, ONE, ZERO, within, working
from exactbayes.calculus.algebra.special_functions import Special

_LONGEST_WRITTEN_OUT = 100  # factors; flint takes the runs past these from the gamma function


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

    def __call__(self, z: arb) -> arb:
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
    typical = _typical(z, length)
    return z.rising(length) if typical is None else typical**length


def _run_slope(z: arb, length: int) -> arb:
    if (typical := _typical(z, length)) is not None:
        return length / typical
    with working(2 * ctx.prec):  # the two are nearly equal
        return (z + length).digamma() - z.digamma()


@lru_cache(maxsize=256)
def rising_product(pairs: sp.Tuple) -> RisingProduct:
    return RisingProduct(pairs)
