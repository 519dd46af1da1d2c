"""Numbers put into a formula give what sympy's own substitution does."""

import random

import pytest
import sympy as sp

from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.simplify.filling import filled
from exactbayes.calculus.simplify.plain import plain

x, a, b = sp.symbols("x a b")


def rebuilt(value):
    return value.func(*map(rebuilt, value.args)) if value.args else value


@pytest.mark.parametrize(
    "formula",
    [
        sp.exp(-((x - a) ** 2) / (2 * b)) / sp.sqrt(2 * sp.pi * b),
        x ** (a - 1) * (1 - x) ** (b - 1) / BetaFn(a, b),
        b**a * x ** (a - 1) * sp.exp(-b * x) / GammaFn(a),
        a * b**a / (x + b) ** (a + 1),
        (a / (a + b)) ** x * sp.sqrt(a) * sp.sqrt(b),
        a * (x - b) + sp.erf((a - b) / sp.sqrt(b)),
    ],
)
def test_the_value_is_right_and_is_written_as_sympy_would(formula):
    generator = random.Random(1)
    for _ in range(12):
        values = {own: sp.Rational(generator.randint(1, 12), generator.randint(1, 4)) for own in (a, b)}
        found = filled(formula, values)
        assert found == rebuilt(found)
        ours, theirs = (plain(one).subs(x, sp.Rational(2, 7)).evalf(30) for one in (found, formula.xreplace(values)))
        assert abs(ours / theirs - 1) < 1e-25
