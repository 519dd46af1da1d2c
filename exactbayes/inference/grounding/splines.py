"""The sum of many draws from a density that is polynomial in pieces.

Its Laplace transform is a sum of terms exp(-a s) p(1/s), one for each point a at which the formula changes. The
transform of the sum is a power of that, and is inverted term by term. For Uniform(0, 1) it is (1 - exp(-s))/s, whose
square gives the triangle on 0 to 2.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from math import factorial

import sympy as sp
from flint import fmpq, fmpq_poly

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.spans import Span
from exactbayes.cutoffs import MOST_SPLINE_COEFFICIENTS
from exactbayes.model.answers import Marginal
from exactbayes.model.laws import Formula, Mixture

Transform = dict[fmpq, fmpq_poly]
"""A Laplace transform: for each point at which the formula changes, a polynomial in 1/s."""


def sum_of(one: Marginal, count: int, total: sp.Symbol) -> Mixture | None:
    """The law of the sum, piece by piece. None for any other density, or if it would be too long."""
    single = _transform(one)
    if single is None:
        return None
    degree = max(part.degree() for part in single.values())
    power: Transform = {fmpq(0): fmpq_poly([1])}
    for _ in range(count):
        following: Transform = defaultdict(fmpq_poly)
        for start, part in power.items():
            for shift, factor in single.items():
                following[start + shift] += part * factor
        power = following
        if len(power) * degree * count > MOST_SPLINE_COEFFICIENTS:
            return None
    pieces, density = [], fmpq_poly()
    for low, high in pairwise(sorted(power)):
        density += fmpq_poly([c / factorial(k) for k, c in enumerate(power[low].coeffs()[1:])])(fmpq_poly([-low, 1]))
        if mass := density.integral()(high) - density.integral()(low):
            formula = sp.Add(*(to_rational(c / mass) * total**k for k, c in enumerate(density.coeffs())))
            pieces.append((to_rational(mass), Formula(formula, (Span(to_rational(low), to_rational(high)),))))
    return Mixture(tuple(pieces))


def _transform(one: Marginal) -> Transform | None:
    [x] = one.variables
    transform: Transform = defaultdict(fmpq_poly)
    for piece in one.pieces:
        [span] = piece.spans
        polynomial = piece.formula.as_poly(x) if span.low.is_Rational and span.high.is_Rational else None
        if one.atoms or span.integer or polynomial is None or not all(c.is_Rational for c in polynomial.coeffs()):
            return None
        formula = fmpq_poly([to_fmpq(c) for c in reversed(polynomial.all_coeffs())])
        for sign, end in ((1, to_fmpq(span.low)), (-1, to_fmpq(span.high))):
            taylor = formula(fmpq_poly([end, 1])).coeffs()
            transform[end] += fmpq_poly([0, *(sign * c * factorial(k) for k, c in enumerate(taylor))])
    return transform
