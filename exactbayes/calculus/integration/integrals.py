"""Definite integrals, by an ordered tuple of rules."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import degree, natural
from exactbayes.calculus.integration import divergence
from exactbayes.calculus.integration.outcome import Divergent, Outcome
from exactbayes.calculus.integration.rules import (
    classical,
    elementary,
    hypergeometric,
    incomplete,
    linearity,
    rational,
    substitutions,
    trigonometric,
)
from exactbayes.calculus.integration.task import Integrand, Search, left_open
from exactbayes.calculus.proving.facts import Facts


def diverging(kernel: Integrand, facts: Facts) -> Outcome | None:
    """Asked of the caller's own integral only: that a part of it diverges says nothing of the whole."""
    reason = None if kernel.depth else divergence.cause(kernel.shape, kernel.x, kernel.low, kernel.high, facts)
    return None if reason is None else Divergent(reason)


def hopeless(kernel: Integrand, facts: Facts) -> Outcome | None:
    """No change of variable makes a classical kernel of so many factors, and trying them all is slow."""
    inner = (each for each in kernel.exponent.atoms(sp.Pow) if each.exp.is_negative)
    bases = {base for base, n in kernel.powers.items() if not natural(n)} | {each.base for each in inner}
    sums = [base for base in bases if base.is_Add and (degree(base, kernel.x) or 0) > 1]
    long = any(len(base.args) > 3 and (degree(base, kernel.x) or 0) > 2 for base in sums)
    if kernel.rest != 1 or not kernel.exponentials or not (long or len(sums) > 2):
        return None
    return left_open(sp.Integral, kernel.body, kernel.x, kernel.low, kernel.high)


RULES = (
    elementary.zero,
    # One kernel, times a polynomial.
    elementary.one_power,
    classical.beta,
    elementary.small_polynomial,
    classical.gamma,
    elementary.exponential,
    classical.generalized_gamma,
    classical.gaussian,
    classical.student,
    classical.two_lines,
    elementary.polynomial,
    rational.partial_fractions,
    # One kernel, times one more function.
    incomplete.beta_with_ratio,
    incomplete.gamma_with_incomplete,
    incomplete.gamma_with_erf,
    incomplete.gaussian_with_erf,
    trigonometric.damped_wave,
    trigonometric.fourier,
    trigonometric.von_mises,
    diverging,
    hopeless,
    # Rules that lead to other integrals.
    linearity.cancelled_gammas,
    substitutions.inner_function,
    linearity.opened_logarithms,
    linearity.few_terms,
    linearity.logarithms,
    incomplete.whole_shapes,
    linearity.by_parts,
    trigonometric.products_to_sums,
    trigonometric.wallis,
    substitutions.logarithm,
    substitutions.exponential,
    substitutions.power_of_x,
    substitutions.shift,
    substitutions.real_roots,
    hypergeometric.euler,
    hypergeometric.half_line,
    hypergeometric.bessel,
    hypergeometric.parabolic,
    hypergeometric.laplace,
    linearity.fractions,
    linearity.many_terms,
    linearity.monomials,
    linearity.pole_by_parts,
)


def integrate(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> Outcome:
    """The caller vouches that low < high, and that no Choice, Abs, Min or Max holds `x`.

    Other symbols are constants, of which `facts` tells.
    """
    if any(each.exp.is_infinite for each in integrand.atoms(sp.Pow)):
        return left_open(sp.Integral, integrand, x, low, high)
    if (outcome := Integrand.solve(integrand, x, low, high, facts, Search(RULES))) is not None:
        return outcome
    return left_open(sp.Integral, integrand, x, low, high)
