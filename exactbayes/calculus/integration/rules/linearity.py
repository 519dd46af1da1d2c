"""Rules that trade one integral for others: term by term, by differentiating a parameter, and by parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import comb

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import Field, at, degree, depends_on, natural, split
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn, Special
from exactbayes.calculus.integration.asymptotics import limit
from exactbayes.calculus.integration.kernel import open_logarithm
from exactbayes.calculus.integration.outcome import Closed, Outcome
from exactbayes.calculus.integration.rules.rational import decomposed
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify import gammas
from exactbayes.calculus.simplify.normal_form import NormalForm
from exactbayes.cutoffs import (
    DEEPEST_CANCELLED_POLE,
    FEW_INTEGRAND_TERMS,
    HIGHEST_INTEGRAND_EXPANSION,
    MOST_EXPONENTIAL_INTEGRALS,
    MOST_INTEGRAND_LOGARITHMS,
    MOST_INTEGRAND_TERMS,
)

_SIMPLER_DERIVATIVE = (sp.log, sp.atan, sp.asin, sp.acos, sp.erf, sp.erfc, sp.Ei, Special)


def multiplied_out(product: sp.Expr, x: sp.Symbol, most: int) -> tuple[sp.Expr, ...]:
    """The terms of a product of sums and their powers, opened one level deep. None at all if they are too many."""
    total = sp.S.One
    for factor in sp.Mul.make_args(product):
        base, n = factor.as_base_exp()
        if not (base.is_Add and natural(n) and depends_on(base, x)):
            terms = [factor]
        elif comb(int(n) + len(base.args) - 1, int(n)) > most:
            return ()
        else:
            shares = sp.multinomial_coefficients(len(base.args), int(n)).items()
            terms = [sp.Mul(ways, *map(pow, base.args, times)) for times, ways in shares]
        total = sp.Add(*(left * right for left in sp.Add.make_args(total) for right in terms))
        if len(sp.Add.make_args(total)) > most:
            return ()
    return tuple(sp.Add.make_args(total))


def term_by_term(
    kernel: IntegralTask, terms: Iterable[sp.Expr], beside: sp.Expr, facts: Facts, reason: str | None = None
) -> Closed | None:
    """The integral of a kernel whose shape is the sum of the terms, times `beside` and its exponential."""
    parts = (kernel.again(term * beside * sp.exp(kernel.exponent + kernel.offset), facts) for term in terms)
    return kernel.added(reason or "integrating term by term", parts, facts, kernel.scale)


def few_terms(kernel: IntegralTask, facts: Facts, most: int = FEW_INTEGRAND_TERMS) -> Outcome | None:
    terms = multiplied_out(kernel.rest, kernel.x, most)
    if not terms or terms == (kernel.rest,):
        return None
    return term_by_term(kernel, terms, kernel.product(), facts)


def many_terms(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    if multiplied_out(kernel.rest, kernel.x, FEW_INTEGRAND_TERMS):
        return None  # `few_terms` has had its turn
    return few_terms(kernel, facts, MOST_INTEGRAND_TERMS)


def monomials(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """The polynomial factors multiplied out, leaving any that shape the kernel at an end."""
    x = kernel.x
    shaping = (x, kernel.base_at(kernel.low), kernel.base_at(kernel.high))
    kept = [base for base, n in kernel.powers.items() if base in shaping or not natural(n)]
    polynomial = kernel.product(*kept)
    if not (order := degree(polynomial, x)):
        return None
    beside = sp.Mul(kernel.rest, *(base ** kernel.powers[base] for base in kept))
    if order > HIGHEST_INTEGRAND_EXPANSION:  # a mixture of large kernels
        terms = multiplied_out(polynomial, x, FEW_INTEGRAND_TERMS)
    else:
        field = Field(polynomial, x=x)
        terms = tuple(field.expression(c) * x**j for j, c in enumerate(field.coefficients(polynomial)) if c)
    return term_by_term(kernel, terms, beside, facts) if len(terms) > 1 else None


def fractions(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """An exponential over a few lines, split into fractions that each give an exponential integral."""
    x = kernel.x
    below = {base: -int(n) for base in kernel.lines if (n := kernel.powers[base]).is_Integer and n < 0}
    top = kernel.product(*below)
    order = degree(top, x)
    if list(kernel.exponentials) != [x] or kernel.rest != 1 or len(below) < 2 or order is None:
        return None
    field = Field(top, *below, x=x)
    if not field.numeric or max(order, sum(below.values())) > MOST_EXPONENTIAL_INTEGRALS:
        return None
    whole, pieces = decomposed(top, below, field)
    terms = [field.expression(c) * x**j for j, c in enumerate(whole)]
    terms += [field.expression(c) / base**n for base, n, (c,) in pieces]
    return term_by_term(kernel, terms, sp.S.One, facts, "partial fractions")


def cancelled_gammas(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """Γ(x + 3)/Γ(x) and B(x, 2) are rational functions."""
    if not _varying_gammas(kernel.shape, kernel.x):
        return None
    former = NormalForm(facts, lambda node: node, MOST_INTEGRAND_TERMS)
    shape = gammas.cancelled(former.form(kernel.shape), former, HIGHEST_INTEGRAND_EXPANSION).expression()
    return None if _varying_gammas(shape, kernel.x) else kernel.rewritten("cancelling gamma functions", shape, facts)


def _varying_gammas(value: sp.Expr, x: sp.Symbol) -> bool:
    return any(depends_on(each, x) for each in value.atoms(GammaFn, BetaFn, Choose))


def opened_logarithms(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    x, ends = kernel.x, kernel.ends
    opened = {each: open_logarithm(each, x, facts, ends) for each in kernel.rest.atoms(sp.log) if depends_on(each, x)}
    if (rest := kernel.rest.xreplace(opened)) == kernel.rest:
        return None
    return kernel.rewritten("the laws of logarithms", kernel.beside(rest), facts)


def logarithms(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """log(b)^n is the nth derivative of b^s at s = 0, and the derivative goes outside the integral."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(kernel.rest)]
    if not all(isinstance(base, sp.log) and natural(n) for base, n in powers):
        return None
    if sum(n for _, n in powers) > MOST_INTEGRAND_LOGARITHMS:
        return None
    shifts = {fresh("s"): (base.args[0], n) for base, n in powers}
    found = kernel.again(kernel.beside(sp.Mul(*(base**s for s, (base, _) in shifts.items()))), facts)
    if found is None or any(each.has(*shifts) for each in found.value.atoms(sp.hyper, sp.besselk)):
        return None
    value = found.value
    for s, (_, n) in shifts.items():
        for _ in range(n):
            value = value.diff(s)
        if value.has(sp.Derivative):
            return None
        value = at(value, s, sp.S.Zero)
    conditions = [each.xreplace(dict.fromkeys(shifts, sp.S.Zero)) for each in found.provisos]
    if sp.false in conditions:
        return None
    positive = [each.gts - each.lts for each in conditions if isinstance(each, sp.Gt | sp.Lt)]
    nonzero = [each.lhs - each.rhs for each in conditions if isinstance(each, sp.Ne)]
    parts = [replace(found, provisos=())]  # they hold s, and are restated above at s = 0
    return kernel.closed("differentiating under the integral sign", value, facts, positive, nonzero, parts)


def by_parts(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """Differentiate the rest, if that makes it simpler and the kernel has an elementary antiderivative."""
    x = kernel.x
    terms = (split(term, x)[1] for term in sp.Add.make_args(kernel.rest) if depends_on(term, x))
    functions = [factor.as_base_exp()[0] for term in terms for factor in sp.Mul.make_args(term)]
    if not functions or not all(isinstance(each, _SIMPLER_DERIVATIVE) for each in functions):
        return None
    if any(depends_on(each, x) for each in kernel.rest.atoms(BetaFn, GammaFn)):  # its derivative holds polygamma
        return None
    if kernel.rest.diff(x).has(sp.Derivative, sp.polygamma):
        return None
    u, low, high = fresh("u"), kernel.low, kernel.high
    shape = at(kernel.beside(sp.S.One), x, u)
    if degree(shape, u) is not None:  # it has an antiderivative whatever the ends
        field = Field(shape, x=u)
        primitive = sp.Add(*(field.expression(c) * x**j / j for j, c in enumerate(field.coefficients(shape), 1)))
        if outcome := _parts_formula(kernel, primitive, kernel.rest, facts):
            return outcome
    starts = [(shape, low, x), (-shape, x, high)]
    if high == sp.oo:  # an antiderivative that vanishes there is tried first
        starts.reverse()
    for body, start, stop in starts:
        if (found := kernel.again(body, facts, (u, start, stop))) is None:
            continue
        if any(depends_on(each, x) for each in found.value.atoms(*_SIMPLER_DERIVATIVE, sp.hyper)):
            return None
        if outcome := _parts_formula(kernel, found.value, kernel.rest, facts, [found]):
            return outcome
    return None


def pole_by_parts(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A pole at 0 that a difference of exponentials cancels, as in Frullani's integral: integrate the power."""
    x, n = kernel.x, kernel.power_of(kernel.x)
    if kernel.low != 0 or not (n.is_Rational and -DEEPEST_CANCELLED_POLE < n <= -1) or not kernel.rest.has(sp.exp):
        return None
    others = split(kernel.shape / x**n, x)[1]
    exponents = (each.exp for each in others.atoms(sp.Pow) if depends_on(each, x))
    if others.has(sp.log, sp.sin, sp.cos) or not all(map(natural, exponents)):
        return None
    return _parts_formula(kernel, sp.log(x) if n == -1 else x ** (n + 1) / (n + 1), others, facts)


def _parts_formula(
    kernel: IntegralTask, primitive: sp.Expr, other: sp.Expr, facts: Facts, used: Sequence[Closed] = ()
) -> Closed | None:
    """The integral of primitive' × other. `used` holds the integral that gave the primitive, if one did."""
    x, granted = kernel.x, facts.given(*(proviso for part in used for proviso in part.provisos))
    before, after = (limit(primitive * other, x, end, -side, granted) for side, end in kernel.signed_ends)
    if before is None or after is None or before.is_infinite or after.is_infinite:
        return None
    if (part := kernel.again(primitive * other.diff(x), facts)) is None:
        return None
    return kernel.closed("integrating by parts", after - before - part.value, facts, parts=[*used, part])
