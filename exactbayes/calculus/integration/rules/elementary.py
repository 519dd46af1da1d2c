"""Polynomials, alone or times one power or one exponential."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.rational_functions import at, degree, line, natural, reduced
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.pearson import Coefficients, evaluated, field_for
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import SMALL_DEGREE


def zero(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    return kernel.closed("the vanishing of the integrand", sp.S.Zero, facts) if kernel.scale == 0 else None


def small_polynomial(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    order = degree(kernel.product(), kernel.x)
    return polynomial(kernel, facts) if order is not None and order <= SMALL_DEGREE else None


def polynomial(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    x, product, low, high = kernel.x, kernel.product(), kernel.low, kernel.high
    if not kernel.is_algebraic or degree(product, x) is None or kernel.is_unbounded:
        return None
    field = field_for(product, x, (), (low, high))
    if field.numeric and low.is_Rational and high.is_Rational:
        primitive = field.dense(product).integral()
        value = to_rational(primitive(to_fmpq(high)) - primitive(to_fmpq(low)))
    else:
        primitive = [0, *(c / (j + 1) for j, c in enumerate(field.coefficients(product)))]
        value = evaluated(primitive, field, high) - evaluated(primitive, field, low)
        value = reduced(value) if len(primitive) <= 2 * SMALL_DEGREE else value
    return kernel.closed("integrating a polynomial", value, facts)


def one_power(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A power of a line, times a polynomial, which is written in powers of that line."""
    x = kernel.x
    bases = [base for base, n in kernel.powers.items() if not natural(n)] or list(kernel.powers)
    if not kernel.is_algebraic or len(bases) != 1:
        return None
    if not (straight := line(bases[0], x)):
        return None
    (slope, intercept), base, others = straight, bases[0], kernel.product(*bases)
    if others != 1 and natural(kernel.powers[base]):
        return None
    others = at(others, x, (x - intercept) / slope)
    field = field_for(others, x, (kernel.powers[base],), kernel.ends)
    terms, positive, nonzero = [], [], [slope]
    weights = {kernel.powers[base] + j + 1: c for j, c in enumerate(field.coefficients(others)) if c}
    for side, end in kernel.signed_ends:
        if end.is_infinite:
            positive.append(-list(weights)[-1])
        elif kernel.root_of(base, end):
            positive.append(next(iter(weights)))
        else:
            reach = at(base, x, end)
            terms += [side * field.expression(c) * _primitive(reach, n) for n, c in weights.items()]
    if not positive:
        nonzero += [n for n in weights if n != 0]
    reason = "the power rule"
    if 0 in weights:  # which gives a logarithm
        reason = "integrating a reciprocal" if len(weights) == 1 else "integrating each power"
    return kernel.closed(reason, sp.Add(*terms) / slope, facts, positive, nonzero)


def _primitive(value: sp.Expr, n: sp.Expr) -> sp.Expr:
    return sp.log(value) if n == 0 else power(value, n) / n


def exponential(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A polynomial times exp(kx), whose antiderivative has the same form."""
    x, product = kernel.x, kernel.product()
    if list(kernel.exponentials) != [x] or kernel.rest != 1 or degree(product, x) is None:
        return None
    k = kernel.exponentials[x]
    ends = kernel.signed_ends
    finite = [(side, end) for side, end in ends if not end.is_infinite]
    if not finite:
        return None
    field = field_for(product, x, (k,), (end for _, end in finite))
    primitive: Coefficients = [0]
    for j, c in reversed(list(enumerate(field.coefficients(product)))):
        primitive.append((c - (j + 1) * primitive[-1]) / field.of(k))
    primitive = primitive[:0:-1]
    terms = (side * evaluated(primitive, field, end) * sp.exp(reduced(k * end + kernel.offset)) for side, end in finite)
    positive = [-side * k for side, end in ends if end.is_infinite]
    reason = "integrating an exponential" if product == 1 else "integrating by parts"
    return kernel.answer(reason, kernel.scale * sp.Add(*terms), facts, positive, () if positive else (k,))
