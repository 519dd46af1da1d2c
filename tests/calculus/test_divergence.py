import pytest
import sympy as sp
from closed_forms import FACTS, R, a, b, m, p, x
from sympy import exp, log, oo, sqrt

from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.divergence import converges
from exactbayes.calculus.integration.integrals import integrate
from exactbayes.calculus.integration.outcome import Divergent

INFINITE = [
    (sp.S.One, -oo, oo),
    (1 / x, 0, oo),
    (x / (1 + x**2), -oo, oo),
    (x / (1 + (x - m) ** 2), 0, oo),
    (x**4 * (3 + x**2) ** R(-5, 2), -oo, oo),
    ((1 - x) ** 4 / x, 0, 1),
    (x**a * (1 - x) ** (-1 - b), 0, 1),
    (x**-p * exp(-1 / x), 0, oo),
    (exp(-(x**2)) / x, -oo, oo),
    (exp(-(x**2)) / (x - m) ** 2, -oo, oo),
    (1 / (x**2 - 2), 0, 3),
    (1 / (2 * x - 1), 0, 1),
    (exp(x - log(x) ** 2), 0, oo),
    (exp(x**2 - (x - m) ** 2 / 2), -oo, oo),
    (x**a * exp(b * x), 0, oo),
    (1 / (x * log(x)), 2, oo),
    (1 / log(x), R(1, 2), 2),
    ((1 - exp(-x)) / x**2, 0, 1),
    ((1 - exp(-b * x)) / x, 0, oo),
    (1 / (1 + exp(-x)), -oo, oo),
    (1 + sp.erf(x), -oo, oo),
    (sp.erfc(x) * exp(x**2), 0, oo),
    (BetaRatio(2, 3, x) / x**3, 0, 1),
    (LowerGamma(a, x) / x, 1, oo),
    (exp(-3 / (1 + x**2)) / sqrt(4 + x**2), 0, oo),
    (x**3 * (1 - x) ** -1 * log(x / (1 - x)), 0, 1),
    (GammaFn(x) * exp(-x), 0, 1),
]
FINITE = [
    (x ** (a - 1) * (1 - x) ** (b - 1), 0, 1),
    (x**9 * exp(-3 * x - log(x) ** 2 / 2), 0, oo),
    (x * exp(-((x - m) ** 2)) / (1 + exp(-x)), -oo, oo),
    (exp(-((x - m) ** 2) / a) * sp.erfc(x) ** 3, -oo, oo),
    (1 / (x * log(x) ** 2), 2, oo),
    ((1 - exp(-x)) ** 2 / x**2, 0, oo),
    ((x - sp.sin(x)) / x**3, 0, 1),
    (sp.sin(x) / (1 + x**2), -oo, oo),
    (log(abs(x)), -1, 1),
    (abs(x - m) ** R(-1, 2) * exp(-(x**2)), -oo, oo),
    (UpperGamma(0, x), 0, oo),
    ((1 - BetaRatio(2, 3, x)) / (1 - x) ** 3, 0, 1),
    (x * exp(-x - exp(-x)), -oo, oo),
    (BetaFn(x + 3, 5) / BetaFn(x, 2), 0, oo),
]
UNKNOWN = [
    (x ** (a - 2), 0, 1),
    (exp(m * x), 0, oo),
    (1 / (x - m), 0, 1),
    ((x - m) ** 2 / x, 0, 1),
    (sp.sin(x) / x, 1, oo),
    (sp.tan(x), 0, 3),
]


def verdict(body, low, high):
    return converges(body, x, sp.sympify(low), sp.sympify(high), FACTS)


@pytest.mark.parametrize(("body", "low", "high"), INFINITE, ids=str)
def test_divergence_is_proven(body, low, high):
    assert verdict(body, low, high) is False
    assert isinstance(integrate(body, x, sp.sympify(low), sp.sympify(high), FACTS), Divergent)


@pytest.mark.parametrize(("body", "low", "high"), FINITE, ids=str)
def test_convergence_is_proven(body, low, high):
    assert verdict(body, low, high) is True


@pytest.mark.parametrize(("body", "low", "high"), UNKNOWN, ids=str)
def test_what_the_facts_or_the_leading_terms_leave_open_is_unknown(body, low, high):
    assert verdict(body, low, high) is None
