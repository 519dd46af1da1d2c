from random import Random

import pytest
import sympy as sp
from random_formulas import FACTS, Undefined, a, b, c, close, formula, k, n, p, point, t, value_at, x, y
from sympy import Abs, Max, Rational, atan, erf, erfc, exp, floor, log, pi, sqrt

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.simplify.special_values import rewritten
from exactbayes.calculus.simplify.tidy import tidy

HALF = Rational(1, 2)


def moment(order):
    return BetaFn(a + k + order, b + n - k) / BetaFn(a + k, b + n - k)


def normal(value, mean, variance):
    return exp(-((value - mean) ** 2) / (2 * sp.S(variance))) / sqrt(2 * pi * variance)


BOOK = [
    (BetaFn(700002, 300001) / BetaFn(700001, 300001), Rational(700001, 1000002)),
    (Choose(10**6, 4321) * BetaFn(4322, 10**6 - 4320), Rational(1, 10**6 + 1)),
    (GammaFn(Rational(9, 2)) / GammaFn(HALF), Rational(105, 16)),
    (GammaFn(Rational(7, 3)) / GammaFn(Rational(1, 3)), Rational(4, 9)),
    (p * (1 - p) ** 3 / BetaFn(2, 4), 20 * p * (1 - p) ** 3),
    (p**299 * (1 - p) ** 499 * GammaFn(800) / GammaFn(300) / GammaFn(500), p**299 * (1 - p) ** 499 / BetaFn(300, 500)),
    (moment(1), (a + k) / (a + b + n)),
    (moment(2) - moment(1) ** 2, (a + k) * (b + n - k) / ((a + b + n) ** 2 * (a + b + n + 1))),
    (Choose(n, k) * BetaFn(k + 1, n - k + 1), 1 / (n + 1)),
    (Choose(n, k) + Choose(n, k - 1), Choose(n + 1, k)),
    (GammaFn(a + k) / GammaFn(a) / GammaFn(k + 1), Choose(a + k - 1, k)),
    (BetaRatio(2, 3, HALF), Rational(11, 16)),
    (BetaRatio(10**6, 10**6 + 7, HALF), BetaRatio(10**6, 10**6 + 7, HALF)),
    (1 - LowerGamma(a, b) / GammaFn(a), UpperGamma(a, b) / GammaFn(a)),
    (LowerGamma(3, 2), 2 - 10 * exp(-2)),
    (UpperGamma(3, 1) / UpperGamma(2, 1), Rational(5, 2)),
    (erf(t) + erfc(t), 1),
    (1 - erf(t), erfc(t)),
    (log(8) + 2 * log(3) - log(5), log(Rational(72, 5))),
    (log(p) - log(1 - p), log(p / (1 - p))),
    (atan(HALF) + atan(Rational(1, 3)), pi / 4),
    (3 * exp(-2) / (3 * exp(-2) + 1), 3 / (3 + exp(2))),
    ((2 + sqrt(2)) / (1 + sqrt(2)), sqrt(2)),
    (sp.expand(p**3 * (1 - p) ** 4), p**3 * (1 - p) ** 4),
    (-12 * p**2 * (p - 1), 12 * p**2 * (1 - p)),
    (p ** (a - 1) * p**k, p ** (a + k - 1)),
    (1 / (1 / a + n / b), a * b / (a * n + b)),
    (sp.expand(p * c + (1 - p) * a), p * c + (1 - p) * a),
    (sqrt(a**2 * b**4) + Abs(p - 1) + Max(p, 2) + floor(n + p), a * b**2 + 3 - p + n),
    (Choice(a > 0, x, y), x),
    (
        normal(t, 0, 4) * normal(3, t, 1) / normal(3, 0, 5),
        sqrt(10) * exp(-5 * (t - Rational(12, 5)) ** 2 / 8) / (4 * sqrt(pi)),
    ),
    (sp.hyper([-3, 2], [5], HALF), Rational(15, 28)),
    (sp.polygamma(0, a + 1) - sp.polygamma(0, a), 1 / a),
    ((1 + p) ** 10**9 + 1, (1 + p) ** 10**9 + 1),
    (GammaFn(10**9), GammaFn(10**9)),
    (a * sp.oo, sp.oo),
    (2 - erfc(t), erfc(-t, evaluate=False)),
    (
        (exp(-(t**2)) + t * erfc(-t, evaluate=False)) / erfc(-t, evaluate=False),
        t + exp(-(t**2)) / erfc(-t, evaluate=False),
    ),
    (1 - 1 / (b + n + 1), (b + n) / (b + n + 1)),
    ((exp(a * t) - exp(b * t)) * exp(-(a + b) * t), exp(-b * t) - exp(-a * t)),
    ((exp(a) - 1) ** 2 * exp(-5 * a), (1 - exp(-a)) ** 2 * exp(-3 * a)),
    (sp.polygamma(0, n + 1) + sp.EulerGamma, sp.harmonic(n)),
    (BetaFn(a + 7, b + 1) / BetaFn(a, b), BetaFn(a + 7, b + 1) / BetaFn(a, b)),
    (Choice(n >= 2, (n - 1) / n, sp.S.Zero), (n - 1) / n),
    (Choice(n >= 2, 1 / (n - 1), sp.S.Zero), Choice(n >= 2, 1 / (n - 1), sp.S.Zero)),
    (Choice(p < HALF, p, sp.S.Zero) + Choice(p >= HALF, p**2, sp.S.Zero), Choice(p < HALF, p, p**2)),
    (Max(a, b) + sp.Min(a, b), a + b),
]


@pytest.mark.parametrize(("raw", "book"), BOOK, ids=range(len(BOOK)))
def test_gives_the_books_form(raw, book):
    assert tidy(raw, FACTS) == book


@pytest.mark.parametrize(
    "raw",
    [
        sp.besseli(-HALF, a, evaluate=False),
        sp.besseli(Rational(5, 2), b, evaluate=False),
        UpperGamma(Rational(-3, 2), a),
        BetaRatio(HALF, HALF, p),
    ],
    ids=str,
)
def test_half_whole_orders_are_rewritten_truly(raw):
    values = point(Random(0))
    assert close(value_at(raw, values), value_at(rewritten(raw, FACTS), values))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sum_and_its_negative_both_stay_in_a_product(sign):
    raw = sign * (1 - 2 * p) ** n * (n * p - 2 * p + 1) / (2 * p - 1) + n * p
    values = {n: sp.Integer(4), p: Rational(1, 5)}
    assert tidy(raw, FACTS).xreplace(values) == raw.xreplace(values)


def test_whole_powers_of_a_sum_of_unknown_sign_add_up():
    raw = (1 + (1 - 2 * p) ** (n - 1)) / (x * (2 * p - 1) ** n + (2 * p - 1) ** (n - 1) + 2 / (2 * p - 1) ** n)
    values = {n: sp.Integer(3), p: Rational(1, 5), x: sp.Integer(2)}
    assert tidy(raw, FACTS).xreplace(values) == raw.xreplace(values)


def test_a_long_binomial_tail_is_a_rational():
    tail = sum(sp.binomial(399, j) * Rational(3, 5) ** j * Rational(2, 5) ** (399 - j) for j in range(250, 400))
    assert tidy(BetaRatio(250, 150, Rational(3, 5)), FACTS) == tail


@pytest.mark.parametrize("batch", range(8))
def test_keeps_the_value_and_facts_know_its_sign(batch):
    random, checked = Random(batch), 0
    for _ in range(40):
        raw = formula(random, 3)
        for values in (point(random) for _ in range(3)):
            try:
                expected = value_at(raw, values)
            except Undefined:
                continue
            assert close(expected, value_at(tidy(raw, FACTS), values)), raw
            assert FACTS.signs(raw) & (1 if expected < 0 else 2 if expected == 0 else 4), raw
            checked += 1
    assert checked > 40
