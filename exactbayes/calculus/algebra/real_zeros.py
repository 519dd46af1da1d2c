"""The exact steps of a search for real zeros: splitting a formula into factors, and isolating a polynomial's roots.

A root is isolated by Descartes' rule of signs. The interval is mapped onto the positive numbers, where no change of
sign among the coefficients means no root and one change means one root; otherwise it is halved. So x² - 2 has one root
in (0, 2), since it becomes -2t² - 4t + 2.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import sympy as sp
from flint import fmpq, fmpq_poly, fmpz_poly

from exactbayes.calculus.algebra.intervals import BOTTOM, TOP, End
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn


def vanishing_factors(value: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Parts in `x` of which one must be 0 for the value to be: x - 1 and x + 2 for exp(x) log(x) (x + 2)³."""
    if not value.has(x) or isinstance(value, sp.exp | sp.erfc | sp.cosh | GammaFn | BetaFn):
        return []
    if value.is_Mul:
        return [part for factor in value.args for part in vanishing_factors(factor, x)]
    if value.is_Pow and value.exp.is_negative:
        return []
    if value.is_Pow or isinstance(value, sp.Abs):
        return vanishing_factors(value.args[0], x)
    if isinstance(value, sp.log):
        return vanishing_factors(value.args[0] - 1, x)
    return [value]


def isolated_roots(polynomial: fmpq_poly, low: End, high: End) -> Iterator[tuple[fmpq, fmpq]]:
    """For each root strictly between the ends, an open interval that holds no other, or the root as both ends.

    The polynomial is not constant, and has no repeated root.
    """
    *lower, leading = (coefficient.bit_length() for coefficient in polynomial.numer().coeffs())
    reach = fmpq(2) ** (3 + max((size - leading + 1) // k for k, size in enumerate(reversed(lower), 1)))  # Fujiwara
    low = -reach if low is BOTTOM else low
    high = reach if high is TOP else high
    pending = [(low, high)] if low < high else []
    while pending:
        low, high = pending.pop()
        on_unit = polynomial(fmpq_poly([low, high - low])).numer()
        on_positives = fmpz_poly(on_unit.coeffs()[::-1])(fmpz_poly([1, 1]))
        changes = sum(a != b for a, b in pairwise(c > 0 for c in on_positives.coeffs() if c))
        if changes == 1:
            yield low, high
        elif changes:
            middle = (low + high) / 2
            if polynomial(middle) == 0:
                yield middle, middle
            pending += [(low, middle), (middle, high)]
