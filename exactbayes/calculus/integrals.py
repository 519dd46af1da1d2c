"""Definite integrals, by an ordered tuple of rules."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.facts import Facts
from exactbayes.calculus.outcome import Open, Outcome
from exactbayes.calculus.rules import classical, elementary
from exactbayes.calculus.rules.field import split
from exactbayes.calculus.rules.task import Integrand, Search, unevaluated

RULES = (
    elementary.zero,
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


def integrate(
    integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts, patient: bool = False
) -> Outcome:
    """The caller vouches that low < high, and that no Choice, Abs, Min or Max holds `x`.

    Other symbols are constants, of which `facts` tells. Only a `patient` call may ask sympy.
    """
    if (outcome := Integrand.solve(integrand, x, low, high, facts, Search(RULES))) is not None:
        return outcome
    constant, body = split(integrand, x)
    return Open(constant * unevaluated(sp.Integral, body, x, low, high))
