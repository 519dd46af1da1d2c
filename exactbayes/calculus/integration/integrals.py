"""Definite integrals, by rules that are tried in order.

`integrate` reads the integrand as a `Kernel` and gives it to each rule in turn. The first that does not decline
decides: a closed form with its provisos and its step, or a proof of divergence. If all decline, the integral stays
open. The classical kernels come first, and then the rules that trade an integral for others, within the counts of a
`Search`. So x^a exp(-x) log(x) from 0 to ∞ is the derivative of the gamma integral of x^(a + s) exp(-x) at s = 0.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import degree, line, natural
from exactbayes.calculus.integration.outcome import Divergent, Outcome
from exactbayes.calculus.integration.rules import classical, elementary
from exactbayes.calculus.integration.task import IntegralTask, Rule, Search, left_open
from exactbayes.calculus.proving.facts import Facts


def diverging(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """Asked of the caller's own integral only: that a part of it diverges says nothing of the whole."""
    from exactbayes.calculus.integration import divergence

    reason = None if kernel.depth else divergence.cause(kernel.shape, kernel.x, kernel.low, kernel.high, facts)
    return None if reason is None else Divergent(reason)


def hopeless(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """No change of variable makes a classical kernel of so many factors, and trying them all is slow."""
    inner = (each for each in kernel.exponent.atoms(sp.Pow) if each.exp.is_negative)
    bases = {base for base, n in kernel.powers.items() if not natural(n)} | {each.base for each in inner}
    sums = [base for base in bases if base.is_Add and (degree(base, kernel.x) or 0) > 1]
    long = any(len(base.args) > 3 and (degree(base, kernel.x) or 0) > 2 for base in sums)
    is_tangled = kernel.rest == 1 and kernel.exponentials and (long or len(sums) > 2)
    if not (is_tangled or _is_logistic_normal(kernel)):
        return None
    return left_open(sp.Integral, kernel.body, kernel.x, kernel.low, kernel.high)


def _is_logistic_normal(kernel: IntegralTask) -> bool:
    """Whether a normal kernel is divided by several sums such as 1 + exp(x), as in a logistic regression."""
    x = kernel.x
    if x**2 not in kernel.exponentials:
        return False
    below = (each for each in kernel.shape.atoms(sp.Pow) if each.base.is_Add and each.exp.is_Integer and each.exp < 0)
    logistic = (each for each in below if any(line(inner.exp, x) for inner in each.base.atoms(sp.exp)))
    return sum(-int(each.exp) for each in logistic) > 2


def rules() -> Iterator[Rule]:
    """In the order in which they are tried. Most integrals end among the first, so the rest are loaded late."""
    yield from (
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
    )
    from exactbayes.calculus.integration.rules import (
        hypergeometric,
        incomplete,
        linearity,
        rational,
        substitutions,
        trigonometric,
    )

    yield from (
        rational.partial_fractions,
        # One kernel, times one more function.
        incomplete.beta_with_ratio,
        incomplete.gamma_with_incomplete,
        incomplete.gamma_with_erf,
        incomplete.gaussian_with_erf,
        trigonometric.damped_wave,
        trigonometric.fourier,
        trigonometric.by_residue,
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
        hypergeometric.incomplete_bessel,
        hypergeometric.parabolic,
        hypergeometric.laplace,
        linearity.fractions,
        linearity.many_terms,
        linearity.monomials,
        linearity.pole_by_parts,
    )


def integrate(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> Outcome:
    """The integral's closed form, its divergence, or the integral itself if no rule applies.

    The caller vouches that low < high, and that no Choice, Abs, Min or Max holds `x`. Other symbols are constants.
    """
    if any(each.exp.is_infinite for each in integrand.atoms(sp.Pow)):
        return left_open(sp.Integral, integrand, x, low, high)
    outcome = IntegralTask.solve(integrand, (x, low, high), facts, Search(rules))
    return outcome or left_open(sp.Integral, integrand, x, low, high)
