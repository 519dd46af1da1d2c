"""Rational functions, by partial fractions over linear and quadratic factors.

Each factor of the denominator gives up its fractions in turn, by arithmetic modulo that factor. They integrate to
powers, logarithms and arctangents: 1/(x (1 + x)) is 1/x - 1/(1 + x), and its integral from 1 to ∞ is log 2.
"""

from __future__ import annotations

from itertools import zip_longest

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import Field, at, degree, reduced
from exactbayes.calculus.integration.kernel import positive_power, sign, square
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.kernel_masses import student_primitive
from exactbayes.calculus.integration.rules.pearson import Coefficients, evaluated
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import (
    HIGHEST_PARTIAL_FRACTION,
    HIGHEST_PARTIAL_FRACTION_WITH_SYMBOLS,
    LARGEST_PARTIAL_FRACTIONS,
    LARGEST_PARTIAL_FRACTIONS_WITH_PROVISOS,
)


def partial_fractions(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    x, low, high = kernel.x, kernel.low, kernel.high
    below = {base: -int(n) for base, n in kernel.powers.items() if n.is_Integer and n < 0}
    top = kernel.product(*below)
    above = degree(top, x) if kernel.is_algebraic and below else None
    if above is None:
        return None
    if any(degree(base, x) not in (1, 2) or kernel.root_of(base, low) or kernel.root_of(base, high) for base in below):
        return None
    field, order = Field(top, *below, x=x), sum((degree(base, x) or 0) * n for base, n in below.items())
    if max(above, order) > (HIGHEST_PARTIAL_FRACTION if field.numeric else HIGHEST_PARTIAL_FRACTION_WITH_SYMBOLS):
        return None
    if kernel.is_unbounded and above > order - 2:
        return None
    whole, pieces = decomposed(top, below, field)
    primitive = [0, *(c / (j + 1) for j, c in enumerate(whole))]
    terms = [side * evaluated(primitive, field, end) for side, end in kernel.signed_ends] if whole else []
    for base, n, numerator in pieces:
        if (term := _piece(base, n, [field.expression(c) for c in numerator], kernel, facts)) is None:
            return None
        terms.append(term)
    value = sp.Add(*terms)
    if low.is_infinite and high.is_infinite:
        value = reduced(value)
    found = kernel.closed("partial fractions", value, facts, nonzero=divisors_of(value))
    # Each proviso marks a point where terms blow up and cancel, which makes a long formula worse than the integral.
    most = LARGEST_PARTIAL_FRACTIONS_WITH_PROVISOS if found and found.provisos else LARGEST_PARTIAL_FRACTIONS
    return None if value.free_symbols and sum(1 for _ in sp.preorder_traversal(value)) > most else found


def divisors_of(value: sp.Expr) -> list[sp.Expr]:
    """What it divides by, in a fixed order."""
    return sorted((each.base for each in value.atoms(sp.Pow) if each.exp.is_negative), key=sp.default_sort_key)


def decomposed(
    top: sp.Expr, below: dict[sp.Expr, int], field: Field
) -> tuple[Coefficients, list[tuple[sp.Expr, int, Coefficients]]]:
    """The polynomial part, and (base, n, numerator) for each fraction numerator/base^n."""
    numerator, pieces, left = field.coefficients(top), [], dict(below)
    for base, multiplicity in below.items():
        del left[base]
        factor, others = field.coefficients(base), field.coefficients(sp.Mul(*(b**n for b, n in left.items())))
        inverse = _inverse(_divided(others, factor)[1], factor)
        for n in range(multiplicity, 0, -1):
            share = _divided(times(_divided(numerator, factor)[1], inverse), factor)[1]
            difference = [a - b for a, b in zip_longest(numerator, times(share, others), fillvalue=0)]
            numerator = _divided(difference, factor)[0]
            pieces.append((base, n, share))
    return (numerator if any(numerator) else []), pieces


def times(left: Coefficients, right: Coefficients) -> Coefficients:
    product: Coefficients = [0] * (len(left) + len(right) - 1)
    for i, a in enumerate(left):
        for j, b in enumerate(right):
            product[i + j] += a * b
    return product


def _divided(top: Coefficients, bottom: Coefficients) -> tuple[Coefficients, Coefficients]:
    """The quotient, and a remainder with as many coefficients as the divisor's degree."""
    order, quotient = len(bottom) - 1, []
    left = top + [bottom[0] * 0] * (order - len(top))
    while len(left) > order:
        quotient.append(left.pop() / bottom[-1])
        for j in range(order):
            left[j - order] -= quotient[-1] * bottom[j]
    return quotient[::-1], left


def _inverse(value: Coefficients, modulus: Coefficients) -> Coefficients:
    """The inverse of a remainder modulo a line or a quadratic."""
    if len(value) == 1:
        return [1 / value[0]]
    (r, s), (c, b, a) = value, modulus
    norm = a * r * r - b * r * s + c * s * s
    return [(a * r - b * s) / norm, -a * s / norm]


def _piece(base: sp.Expr, n: int, numerator: list[sp.Expr], kernel: IntegralTask, facts: Facts) -> sp.Expr | None:
    """The integral of numerator/base^n, less the multiples of log|x| at infinite ends, which cancel in the total."""
    x, ends = kernel.x, kernel.signed_ends
    leading = base.diff(x, len(numerator)) / len(numerator)
    edges = []  # of the integral of base'/base^n
    for outward, end in ends:
        if n == 1:
            edges.append(outward * sp.log(abs(leading) if end.is_infinite else reduced(at(base, x, end))))
        elif not end.is_infinite:
            edges.append(outward * at(base, x, end) ** (1 - n) / (1 - n))
    total = reduced(numerator[-1] / (len(numerator) * leading)) * sp.Add(*edges)
    if len(numerator) == 1:
        return total
    a, centre, least = square(base, x, facts)
    side = sign(least / a, facts)
    if not side or (side < 0 and n > 1):
        return None
    spread = positive_power(reduced(side * least / a), sp.S.Half, facts)
    points = (end if end.is_infinite else reduced(end - centre) / spread for _, end in ends)
    before, after = (student_primitive(sp.Integer(n), u) if side > 0 else _inverse_tanh(u) for u in points)
    return total + reduced((numerator[0] + numerator[1] * centre) / least**n) * spread * (after - before)


def _inverse_tanh(u: sp.Expr) -> sp.Expr:
    """An antiderivative of 1/(1 - u²) on either side of each pole."""
    return sp.S.Zero if u.is_infinite else sp.log(abs((1 + u) / (1 - u))) / 2
