"""Decimals, signs, integrals, sums and roots, against known closed forms in mpmath."""

from decimal import ROUND_HALF_UP, Context, Decimal

import mpmath as mp
import pytest
import sympy as sp
from flint import ctx
from hypothesis import given
from hypothesis import strategies as st

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.algebra.special_functions import BetaRatio, GammaFn, LowerGamma
from exactbayes.calculus.numerics.balls import decimal, sign
from exactbayes.calculus.numerics.roots import real_roots
from exactbayes.errors import Limit

x, y = symbol("x"), symbol("y")
R, oo, Integral = sp.Rational, sp.oo, sp.Integral


def assert_digits(number, reference, digits=20):
    with mp.workdps(digits + 30):
        assert Decimal(decimal(number, digits)) == Decimal(mp.nstr(reference(), digits))


@given(st.integers(-(10**40), 10**40), st.integers(1, 10**40), st.integers(1, 30))
def test_a_fraction_is_correctly_rounded(p, q, digits):
    assert Decimal(decimal(R(p, q), digits)) == Context(digits, ROUND_HALF_UP).divide(p, q)


@pytest.mark.parametrize(
    ("number", "reference"),
    [
        (1 - sp.erf(30), lambda: mp.erfc(30)),
        (1 - BetaRatio(600, 400, R(9, 10)), lambda: mp.betainc(400, 600, 0, mp.mpf(1) / 10, regularized=True)),
        (LowerGamma(200, 10) / GammaFn(200), lambda: mp.gammainc(200, 0, 10, regularized=True)),
        (sp.exp(-(10**9)), lambda: mp.exp(-(10**9))),
        (Integral(x**6000 * (1 - x) ** 4000, (x, 0, 1)), lambda: mp.beta(6001, 4001)),
        (Integral(x**600000 * (1 - x) ** 400000, (x, 0, R(7, 9))), lambda: mp.beta(600001, 400001)),
        (Integral(sp.exp(-50 * (x - 116) ** 2), (x, -oo, oo)), lambda: mp.sqrt(mp.pi / 50)),
        (Integral(x ** R(-99, 100) / sp.sqrt(1 - x), (x, 0, 1)), lambda: mp.beta(mp.mpf(1) / 100, 0.5)),
        (Integral((1 + x**2) ** R(-5, 8), (x, -oo, oo)), lambda: mp.beta(0.5, 0.125)),
        (Integral(sp.log(x) * sp.exp(-x), (x, 0, oo)), lambda: -mp.euler),
        (Integral(sp.cos(3 * x) * sp.exp(-(x**2)), (x, -oo, oo)), lambda: mp.sqrt(mp.pi) * mp.exp(-2.25)),
        (Integral(abs(x - R(1, 3)), (x, 0, 1)) * sp.pi, lambda: mp.pi * 5 / 18),
        (sp.Sum(x ** R(-3, 2), (x, 1, oo)), lambda: mp.zeta(1.5)),
        (sp.Sum(1 / GammaFn(x + 1) ** 2, (x, 0, oo)), lambda: mp.besseli(0, 2)),
        (sp.Sum(1 / x, (x, 1, 10**12)), lambda: mp.harmonic(10**12)),
        (Integral(sp.exp(x * y), (y, 0, x), (x, 0, 1)), lambda: (mp.ei(1) - mp.euler) / 2),
        (Integral(sp.exp(-x * y - x - y), (x, 0, oo), (y, 0, oo)), lambda: mp.e * mp.e1(1)),
    ],
    ids=lambda value: "" if callable(value) else str(value)[:40],
)
def test_twenty_digits(number, reference):
    assert_digits(number, reference)


def test_a_hundred_digits():
    assert_digits(Integral(x / (sp.exp(x) + 1), (x, 0, oo)), lambda: mp.pi**2 / 12, digits=100)


def test_moments_on_a_far_and_slanting_ridge():
    """All but the first reuse its cells."""
    ridge = sp.exp(-((x - 1000 * y) ** 2) - (y - 7) ** 2)

    def total(factor):
        return Integral(factor * ridge, (x, -oo, oo), (y, -oo, oo))

    assert_digits(total(1), lambda: mp.pi)
    assert_digits(total(x * y), lambda: mp.pi * 49500)
    assert_digits(total(sp.exp(y)), lambda: mp.pi * mp.exp(7.25))


def test_an_odd_integral_is_exactly_zero():
    assert decimal(Integral(x * sp.exp(-(x**4)), (x, -oo, oo))) == "0"


@pytest.mark.parametrize(
    "number",
    [
        Integral(x / (1 + x**2), (x, -oo, oo)),
        Integral(1 / x, (x, 0, 1)),
        Integral(1 / (x - R(1, 3)) ** 2, (x, 0, 1)),
        Integral(sp.sqrt(x - R(1, 3)), (x, 0, 1)),
        sp.Sum(1 / x, (x, 1, oo)),
        Integral(sp.exp(-x * y * symbol("z")), (x, 0, 1), (y, 0, 1), (symbol("z"), 0, 1)),
        sp.atan(R(1, 2)) + sp.atan(R(1, 3)) - sp.pi / 4,
    ],
    ids=str,
)
def test_what_cannot_be_proven_is_a_limit(number):
    with pytest.raises(Limit):
        decimal(number)


def test_work_is_counted_and_precision_is_restored():
    before, number = ctx.prec, Integral(sp.exp(-(x**3)), (x, 0, oo))
    with limits.raised(evaluations=100), pytest.raises(Limit, match="evaluations"):
        decimal(number)
    assert_digits(number, lambda: mp.gamma(mp.mpf(4) / 3))
    assert ctx.prec == before


def test_the_sign_of_a_near_tie():
    assert sign(sp.exp(sp.pi * sp.sqrt(163)) - 262537412640768744) == -1


@pytest.mark.parametrize(
    ("expression", "span", "references"),
    [
        (x**5 - x - 1, REALS, [lambda: mp.findroot(lambda t: t**5 - t - 1, 1)]),
        (sp.exp(x) - 3 * x, REALS, [lambda k=k: -mp.lambertw(-1 / mp.mpf(3), k).real for k in (0, -1)]),
        (sp.cos(x) - x, Span(sp.S.Zero, sp.Integer(9)), [lambda: mp.findroot(lambda t: mp.cos(t) - t, 1)]),
        (sp.exp(x) + x**2, REALS, []),
    ],
)
def test_every_root_is_found(expression, span, references):
    for root, reference in zip(real_roots(expression, x, span), references, strict=True):
        assert_digits(root, reference)
