import pytest
import sympy as sp
from closed_forms import FACTS, R, a, assert_true, b, c, m, n, p, quadrature, r, x
from sympy import exp, oo, sqrt

from exactbayes.calculus.integrals import integrate
from exactbayes.calculus.outcome import Closed

half = R(1, 2)

ELEMENTARY = [
    (sp.Integer(3), p, 1),
    (x**a, 0, b),
    (1 / x, p, 1),
    (x ** (-a - 1), b, oo),
    ((x - m) ** 2 * x ** (-n - 4), 2, oo),
    ((x - m) ** 2 / x, p, 1),
    ((2 - 3 * x) ** -half, -1, R(2, 3)),
    (x**m, 1, 2),
    (x * (b + x) ** (-a - 2), 0, oo),
    ((1 - x) ** -3, -oo, 0),
    ((x + m) ** 3 * (1 - x + p), p, 1 + p),
    ((1 + 3 * x**2) * x**2 * (1 - x) ** 3, 0, 1),
    ((2 + x) ** 25 * (1 - x) ** 18 * x**14, 0, 1),
    ((2 + x) ** 15 * (1 - x) ** 8 * x**14, 0, p),
    (exp(-b * x), c, oo),
    (exp(m * x) * x**2, -1, 2),
    ((x + 3) ** 6 * exp(-x), 0, oo),
    (2**x * (x - m), -oo, 1),
]
CLASSICAL = [
    (x ** R(1, 3) * sqrt(1 - x), 0, 1),
    (x ** (a + r - 1) * (1 - x) ** (b + n - r - 1), 0, 1),
    (x**a * (1 - p - x) ** b, 0, 1 - p),
    ((2 * x - 2 * m) ** a * (m + c - x) ** b * (x - 1) ** 2, m, m + c),
    ((x * (1 - x)) ** -half * (1 + 17 * x) ** 3 * (19 - 17 * x) ** 17, 0, 1),
    (sqrt(1 - x**2) * x**2, -1, 1),
    (sqrt(x - x**2), 0, p),
    (x**a * (1 - x) ** b, p, 1),
    (x**a * (1 - x) ** b * (x - m) ** 2, p / 2, p),
    (x**40 * (1 - x) ** 30 * (x - R(1, 3)), R(1, 3), R(2, 3)),
    (x**a * (1 - x) ** R(-3, 2), 0, p),
    (x**a / (1 - x), half * p, p),
    (x ** (a - 1) * (c + 2 * x) ** (-a - b - 2) * (1 - x) ** 2, 0, oo),
    (x**a * (1 + x) ** (-a - b - 1), c, oo),
    (x**a * (1 + x) ** (-a - b - 1) * (x + 3), 0, c),
    ((1 - x) ** a * (3 - x) ** (-a - 3), -oo, m - 1),
    (x ** (a - 1) * (1 - p * x) ** (n - r), 0, 1),
    (x ** (a - 1) * exp(-b * x) * exp(-n * x) * x**r, 0, oo),
    (x**a * exp(-b * x) * (x - m) ** 2, 0, oo),
    (x ** R(40, 3) * exp(-4 * x), 0, 5),
    ((x + 3) ** a * exp(-x) * x, 0, oo),
    ((1 - 2 * x) ** a * exp(c * x) * x, -2, 0),
    (x**30 * exp(-9 * x), 2, 3),
    (exp(-b * x) / x**2, 1, oo),
    (exp(x) / x**2, 1, 2),
    (x**a * exp(m * x), 0, 2),
    (x ** (-a - 1) * exp(-b / x), 0, oo),
    (x**-10 * exp(-14 / x**2), 0, c),
    (x ** (c - 1) * exp(-((x / b) ** c)), 1, oo),
    (x**a * exp(-(b**2) * x**2), 0, oo),
    (exp(-((x - m) ** 2) / (2 * a)) * exp(-n * (x - 1) ** 2 / (2 * b**2)), -oo, oo),
    (exp(-((x - m) ** 2) / 2) * x**4, -oo, oo),
    (exp(-((x + half) ** 2) / 2) * x, 0, oo),
    (exp(-a * x**2 + x) * (x - m) ** 2, -1, c),
    (exp(-(x**2)), 5, 6),
    (exp(-a * x**2) * x**2, -oo, m),
    ((b + n * (x - m) ** 2 / 2 + c * (x - 1) ** 2) ** (-a - 1) * x, -oo, oo),
    ((3 + x + x**2) ** R(-11, 2) * x**2, -oo, oo),
    ((1 + x**2 / 9) ** -5, -oo, m),
    ((1 + (x - m) ** 2) ** (-a - 1) * x, 0, oo),
    ((1 + x**2) ** (-a - 1), -3, -1),
    (1 / (1 + x**2), -oo, m),
    ((2 + x**2) ** R(-3, 2), m, oo),
    ((2 + x**2) ** -2, m, oo),
    (sqrt(x**2 + a**2), 0, 1),
    ((1 + x**2) ** R(1, 3), -1, 2),
]


def solved(body, low, high, facts=FACTS):
    return integrate(body, x, sp.sympify(low), sp.sympify(high), facts)


@pytest.mark.parametrize(("body", "low", "high"), ELEMENTARY + CLASSICAL, ids=str)
def test_closed_forms_agree_with_quadrature(body, low, high):
    outcome = solved(body, low, high)
    assert isinstance(outcome, Closed)
    assert_true(outcome, quadrature, steps=True)
