import pytest
import sympy as sp
from closed_forms import FACTS, R, a, b, m, n, x
from sympy import exp, log, sqrt

from exactbayes.calculus.integration.kernel import Kernel

UNIT = FACTS.given(x > 0, x < 1)


@pytest.mark.parametrize(
    ("expression", "constant", "powers", "exponentials"),
    [
        (2 - 2 * x, 2, {1 - x: 1}, {}),
        (12 * x**2 - 12 * x**3, 12, {x: 2, 1 - x: 1}, {}),
        (x**a * x**n * (x * (1 - x)) ** R(-1, 2), 1, {x: a + n - R(1, 2), 1 - x: R(-1, 2)}, {}),
        ((R(1, 2) + x / 4) ** 3 / (1 - 1 / (1 + x)), R(1, 64), {x + 2: 3, x + 1: 1, x: -1}, {}),
        (3**x * exp(-b * x + a * log(2 * x)), exp(a * log(2)), {x: a}, {x: log(3) - b}),
        (exp(-((x - 2) ** 2) / (2 * x)) / sqrt(4 * x), exp(2) / 2, {x: R(-1, 2)}, {x: R(-1, 2), 1 / x: -2}),
        (exp(-((log(x) - 1) ** 2)), exp(-1), {x: 2}, {log(x) ** 2: -1}),
        (exp(-((x / b) ** a)), 1, {}, {x**a: -((1 / b) ** a)}),
        ((1 + exp(-x)) ** -a, 1, {1 + exp(x): -a}, {x: a}),
    ],
    ids=str,
)
def test_the_normal_form(expression, constant, powers, exponentials):
    kernel = Kernel.of(expression, x, UNIT)
    assert (kernel.constant, kernel.powers, kernel.exponentials) == (constant, powers, exponentials)
    assert (kernel.polynomial, kernel.rest) == (1, 1)


def test_a_factor_of_unknown_sign_is_not_a_base():
    kernel = Kernel.of((2 * x - 1) ** 3 * sp.sin(x) / (x - m), x, UNIT)
    assert (kernel.powers, kernel.polynomial) == ({}, (2 * x - 1) ** 3)
    assert (kernel.constant * kernel.rest * (x - m)).cancel() == sp.sin(x)
