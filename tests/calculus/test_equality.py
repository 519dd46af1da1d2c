import pytest
import sympy as sp
from flint import arb
from random_formulas import FACTS, a, b, c, close, holds_at, k, n, p, t, value_at, x, y
from sympy import Abs, Max, Min, Rational, atan, erf, erfc, exp, log, pi, sqrt

from exactbayes.calculus.algebra.nodes import Choice, Implicit, Whole
from exactbayes.calculus.algebra.precision import working
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare

HALF = Rational(1, 2)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (BetaFn(a + 1, b) / BetaFn(a, b), a / (a + b)),
        (GammaFn(n + HALF) * 4**n * GammaFn(n + 1), GammaFn(2 * n + 1) * sqrt(pi)),
        (GammaFn(Rational(1, 3)) * GammaFn(Rational(2, 3)), 2 * pi / sqrt(3)),
        (k * Choose(n, k), n * Choose(n - 1, k - 1)),
        (p**6000 * (1 - p) ** 4000 / BetaFn(6001, 4001), 10001 * Choose(10000, 6000) * (p**3 * (1 - p) ** 2) ** 2000),
        (log(12) - log(a**2), 2 * log(2 / a) + log(3)),
        (atan(HALF) + atan(Rational(1, 3)), pi / 4),
        (erfc(-t / sqrt(2)), 1 + erf(sqrt(2) * t / 2)),
        (sqrt(3 + 2 * sqrt(2)), 1 + sqrt(2)),
        (1 / (1 + exp(-t)), exp(t) / (1 + exp(t))),
        (exp(-((x - y) ** 2) / 2), exp(x * y) / sqrt(exp(x**2 + y**2))),
        (Max(x, y) - Min(x, y), Abs(x - y)),
        (Choice(x > 0, x, -x), Abs(x)),
        (BetaRatio(2, 3, p), 6 * p**2 - 8 * p**3 + 3 * p**4),
        (BetaRatio(a, b, p), 1 - BetaRatio(b, a, 1 - p)),
        (BetaRatio(HALF, HALF, Rational(1, 4)), Rational(1, 3)),
        (LowerGamma(a + 1, b), a * (GammaFn(a) - UpperGamma(a, b)) - b**a * exp(-b)),
    ],
    ids=str,
)
def test_equal(left, right):
    assert compare(left, right, FACTS).equal is True


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (Abs(t), t),
        ((a + k) / (a + b + n), (a + k - 1) / (a + b + n - 2)),
        (Min(a, 500), a),
        (sqrt(x**2 + c), Abs(x) + sqrt(c)),
        (pi, Rational(355, 113)),
    ],
    ids=str,
)
def test_different_at_an_allowed_point(left, right):
    found = compare(left, right, FACTS)
    assert found.equal is False
    assert not close(value_at(left, found.witness), value_at(right, found.witness))
    assert not found.witness or all(holds_at(condition, found.witness) for condition in FACTS.conditions)


def test_tiny_differences_and_infinities():
    assert compare(1 + exp(-300), sp.S.One, Facts()).equal is False
    assert compare(sp.oo, pi, Facts()).equal is False


def test_facts_that_pin_a_symbol():
    assert compare(x**2, x, Facts((Whole(x), x >= 0, x <= 1))).equal is True
    assert compare(x**2, x, Facts((Whole(x), x >= 0, x <= 2))).witness == {x: 2}
    assert compare(x**2 - y**2, x - y, Facts((sp.Eq(x + y, 1),))).equal is True


def test_overlapping_balls_prove_nothing():

    def ball(bits):
        with working(bits):
            return arb(2).sqrt()

    assert compare(Implicit("a root", ball), sqrt(2), Facts()).equal is None
