import pytest
import sympy as sp
from closed_forms import FACTS, R, a, assert_true, b, c, m, n, number, p, quadrature, r, reasons, x
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from sympy import exp, log, oo, sqrt

from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, LowerGamma, UpperGamma
from exactbayes.calculus.integration.divergence import converges
from exactbayes.calculus.integration.integrals import integrate
from exactbayes.calculus.integration.outcome import Closed, Divergent, Open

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
    (x**a * exp(-2 * x) * sp.hyper([b], [c], p * x), 0, oo),
    (x**a * exp(-b * x) * sp.besseli(c, sqrt(p * x)), 0, oo),
    (exp(-x * (b + (m - 1) ** 2 + c * m**2).expand()) * x**a, 0, oo),
    (x**a * exp(-b * x) * sp.erfc(m * sqrt(x)), 0, oo),
    (x**-9 * exp(-2 / x**2) * sp.erf(c / x), 0, oo),
    (x**2 * exp(-x) / ((x + 2) * (2 * x + 3) ** 2), 0, oo),
    (exp(-1 / x**2) / (x * (1 + x**2)), 0, oo),
    (x**a * exp(-b * x) / BetaFn(x, 1) ** n, 0, oo),
    (BetaFn(x + 2, 4 - x) / BetaFn(x, 3 - x), 0, 3),
    (1 / ((1 + x**2 / a**2) * (a**2 + x**2) * (1 + x)), 0, oo),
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
RATIONAL = [
    (1 / ((1 + x**2) * (1 + (x - 1) ** 2) * (1 + (x - 4) ** 2)), -oo, oo),
    (x**2 / ((1 + x**2) * (1 + (x - 1) ** 2) ** 2), 0, oo),
    (1 / ((a**2 + x**2) * (a**2 + (x - m) ** 2)), -oo, oo),
    (x**5 / ((1 + x) ** 2 * (2 + x + x**2)), 0, c),
    (1 / (x * (1 - x)), p / 2, p),
    (1 / (x * (1 + 2 * x) ** 2), 1, oo),
    (1 / ((x + a) * (x + b) * (x + 1)), 0, oo),
    (1 / (x**2 - 2), 2, oo),
    (x / (2 - x**2), -1, half),
    (x / (1 + x**2), 0, c),
]
LOGARITHMS = [
    (x ** (a - 1) * (1 - x) ** (b - 1) * log(x / (1 - x)) ** 2, 0, 1),
    (x ** R(5, 2) * (1 - x) ** 6 * log(3 * x ** R(5, 2) * (1 - x) ** 6), 0, 1),
    (x**2 * (1 - x) * log(x) * log(1 - x), 0, 1),
    (x**a * exp(-b * x) * log(x**a * exp(-b * x)), 0, oo),
    (x**-4 * exp(-2 / x) * log(x) ** 2, 0, oo),
    (exp(-(x**2) / 2) * log(exp(-(x**2) / 2) / sqrt(2 * sp.pi)), -oo, oo),
    ((1 + x**2) ** -3 * log(1 + x**2), -oo, oo),
    (log(x), p, 1),
    (log(x) / x, 1, 1 + c),
    (log(x) ** 2 * x**-3, 2, oo),
    (x * log(1 + x), 0, 1),
    ((1 - x) ** 2 * log(x), p, 1),
    (x * sp.atan(x), 0, c),
    (sp.asin(x), 0, 1),
    (exp(-x) * log(1 + x), 0, oo),
    (exp(-x) * (1 - exp(-b * x)) / x, 0, oo),
    ((1 - exp(-x)) ** 2 / x**2, 0, oo),
]
SUBSTITUTIONS = [
    (exp(-((log(x) - m) ** 2) / (2 * a)) * x, 0, oo),
    (exp(-(log(x / b) ** 2) / 2) / x, 0, c),
    ((-log(x)) ** a * x**b, 0, 1),
    (exp(a * x) / (1 + exp(x)) ** (a + b), -oo, oo),
    (x**2 * exp(-(x - m) / c) / (1 + exp(-(x - m) / c)) ** 2, -oo, oo),
    ((1 - 1 / (1 + exp(-x))) ** 3 / (1 + exp(-x)) ** 2, -oo, m),
    (exp(-x - exp(-x)), m, oo),
    ((1 - exp(-b * x)) ** n * exp(-c * x), 0, oo),
    ((1 - exp(-x)) ** 20 * exp(-x) * x ** R(1, 2), 0, oo),
    (x ** (a - 1) * exp(-b * x) * (1 - exp(-10 * x)), 0, oo),
    (x ** (a - 1) * (1 - x**a) ** b * x, 0, 1),
    (x ** R(1, 3) * (1 - x**2) ** b, 0, 1),
    (x ** (c - 1) / (1 + x**c) ** 3, 0, b),
    (1 / (1 + x**4), -oo, oo),
    (1 / (1 + sqrt(x)), 0, 4),
    (x**2 * exp(-((x - m) ** 4)), -oo, oo),
    (x ** R(1, 3) * (1 + x**2) ** -3, 0, oo),
    (sqrt(2 - x**2) * x**2, -sqrt(2), sqrt(2)),
    (sqrt(a + 1 - x**2), 0, 1),
    (x**-5 * exp(-1 / x) * (x - m) ** 2, 0, oo),
    (exp(-(x**2) / 2) * (1 + sp.erf(x / sqrt(2))) ** n * sp.erfc(x / sqrt(2)) ** 2, -oo, oo),
    (sp.atan(x) ** 2 / (1 + x**2), 0, oo),
    (x**3 * (1 - x) ** 2 * (x ** (a + 1) * (1 - x) + 2 * x**b), 0, 1),
    (x**70 * (1 - x) ** 20 * (a * x**50 * (1 - x) ** 30 + (1 - x) ** 70), 0, 1),
]
HYPERGEOMETRIC = [
    (x ** R(5, 2) * sqrt(1 - x) * exp(-10 * x), 0, 1),
    (x ** (a + r - 1) * (1 - x) ** (b - 1) * (1 - p * x) ** (n - r), 0, 1),
    (x**a * (1 - x) ** b * (1 + c * x) ** (-a - b - 2), 0, 1),
    (x**a * (1 + x) ** -b * (2 + 3 * x) ** (-a - 2), 0, oo),
    (sqrt(x) * (2 + x) ** R(-1, 3) * exp(-b * x), 0, oo),
    (exp(-(x**2) / 2) / (a + x**2), -oo, oo),
    (x * exp(-x - R(5, 2) / x), 0, oo),
    (x ** R(-5, 2) * exp(-a * (x - b) ** 2 / x), 0, oo),
    (x**m * exp(-a * x**2 - b / x**2), 0, oo),
    (x**a * exp(-b * x - (x - 2) ** 2), 0, oo),
]
INCOMPLETE = [
    (x**15 * (1 - x) ** 8 * BetaRatio(12, 10, x), 0, 1),
    (x**a * (1 - x) ** b * BetaRatio(3, c, 1 - x), 0, 1),
    (x**2 * (1 - x) ** b * BetaRatio(a, c, x), 0, 1),
    (x**a * (1 - x) ** 2 * BetaRatio(b, c, x) * (x - m), 0, 1),
    (x ** R(7, 2) * (1 - x) ** R(5, 2) * BetaRatio(R(3, 2), R(13, 2), x), 0, 1),
    (x ** (a + 1) * (1 - x) ** (b + 2) * BetaRatio(a + 4, b, x), 0, 1),
    (x ** R(1, 3) * (1 - x) ** R(9, 2) * BetaRatio(R(5, 4), R(7, 3), x), 0, 1),
    (x**5 * (1 - x) ** 3 * BetaRatio(14, 9, x) * BetaRatio(3, 4, x), 0, 1),
    (x**5 * (1 - x) ** 3 * BetaRatio(4, 5, x - R(1, 4)), R(1, 4), 1),
    (x**a * exp(-b * x) * LowerGamma(c, 2 * x), 0, oo),
    (x**a * exp(-b * x) * UpperGamma(3, c * x), 0, oo),
    (x**a * UpperGamma(b, c * x), 0, oo),
    (x**2 * exp(-x) * LowerGamma(3, 2 * x + 1), 0, c),
    (x ** (-a - 1) * exp(-1 / x) * UpperGamma(b, c / x), 0, oo),
    (exp(-((x - m) ** 2) / a) * sp.erfc(b - c * x), -oo, oo),
    (exp(-((x - 1) ** 2) / 2) * x**2 * (1 + sp.erf((x - m) / 3)), -oo, oo),
    (exp(-(x**2)) * sp.erfc(-a * x) * sp.erfc(b * x) * (1 + x), -oo, oo),
    (exp(-(x**2)) * sp.erf(a * x) ** 2 * sp.erfc(x / 2), -oo, oo),
    (exp(-c * x**2) * sp.erfc(m * x), 0, oo),
    (exp(-(x**2)) * x * sp.erf(2 * x + 1), -1, c),
    (exp(-b * x) * sp.erfc(m - x), 0, oo),
    (x * sp.erfc(x - m), -1, oo),
    (exp(-x) * sp.erfc(1 - x), -oo, oo),
    (exp(-x) * LowerGamma(a, x), 0, c),
    ((sp.erf(3 - x) - sp.erf(2 - x)) * x**2, -oo, oo),
]
WAVES = [
    (sp.sin(x), 0, sp.pi),
    (x**2 * sp.cos(a * x + m), 0, 2),
    (x * exp(-2 * x) * sp.sin(x), 0, oo),
    (sp.sin(x) ** 3 * sp.cos(2 * x) ** 2 * x, 0, 2),
    ((1 + p * sp.cos(x)) ** 3, -sp.pi, sp.pi),
    (sp.sin(x) ** a * sp.cos(x) ** b, 0, sp.pi / 2),
    (sp.sin(x) ** a, 0, sp.pi),
    (x**a * exp(-3 * x) * sp.cos(x + 1), 0, oo),
    (exp(-((x - m) ** 2)) * sp.sin(a * x), -oo, oo),
    (exp(a * sp.cos(x - m)), 0, 2 * sp.pi),
    (exp(a * sp.cos(x - m) + sp.sin(x)) * sp.sin(2 * x + 1), -sp.pi, sp.pi),
]
CLOSED = ELEMENTARY + CLASSICAL + RATIONAL + LOGARITHMS + SUBSTITUTIONS + HYPERGEOMETRIC + INCOMPLETE + WAVES


def solved(body, low, high, facts=FACTS):
    return integrate(body, x, sp.sympify(low), sp.sympify(high), facts)


@pytest.mark.parametrize(("body", "low", "high"), CLOSED, ids=str)
def test_closed_forms_agree_with_quadrature(body, low, high):
    outcome = solved(body, low, high)
    assert isinstance(outcome, Closed)
    assert outcome.step.before.args == (body, (x, low, high))
    assert_true(outcome, quadrature, steps=True)


@pytest.mark.parametrize(
    ("body", "low", "high", "expected"),
    [
        (x**a, 0, 1, ("the power rule",)),
        (1 / x, 1, 2, ("integrating a reciprocal",)),
        (sp.sin(x), 0, 1, ("integrating a sine or a cosine",)),
        (x * sp.sin(x), 0, 1, ("integrating by parts",)),
        (x**a * (1 - x) ** b, 0, 1, ("the beta integral",)),
        (
            x ** R(3, 2) * exp(-2 * x) + exp(-x - x**2 / 2),
            0,
            oo,
            ("integrating term by term", ("the gamma integral",), ("the incomplete Gaussian integral",)),
        ),
        (x**a * exp(-x) * log(x), 0, oo, ("differentiating under the integral sign", ("the gamma integral",))),
        (exp(-(log(x) ** 2)), 0, oo, ("substituting the logarithm", ("the Gaussian integral",))),
        (
            exp(-x) * log(1 + x),
            0,
            oo,
            ("integrating by parts", ("integrating an exponential",), ("the incomplete gamma integral",)),
        ),
    ],
    ids=str,
)
def test_a_step_names_its_rule_and_has_a_child_for_each_integral_it_used(body, low, high, expected):
    assert reasons(solved(body, low, high).step) == expected


@pytest.mark.parametrize(
    ("body", "low", "high", "provisos"),
    [
        (x ** (a - 3) * (1 - x) ** b, 0, 1, {a > 2}),
        (x**2 * x ** (-a - 1) * exp(-b / x), 0, oo, {a > 2}),
        (x**2 * (1 + x**2 / a) ** (-(a + 1) / 2), -oo, oo, {a > 2}),
        (x ** (a - 1) * exp(m * x - b * x), 0, oo, {b > m}),
        (x ** (a - 2) * exp(-x) * log(x), 0, oo, {a > 1}),
        (x**m, 1, 2, {sp.Ne(m, -1)}),
        (exp(-x - m**2 / x) / x, 0, oo, {sp.Ne(m, 0)}),
    ],
    ids=str,
)
def test_an_undecided_condition_is_a_proviso(body, low, high, provisos):
    outcome = solved(body, low, high)
    assert set(outcome.provisos) == provisos
    assert_true(outcome, quadrature)


def test_a_million_trials_are_never_multiplied_out():
    body = x**600_000 * (1 - x) ** 400_000
    assert solved(body, 0, 1).value == BetaFn(600_001, 400_001)
    assert solved(body, 0, half).value == BetaFn(600_001, 400_001) * BetaRatio(600_001, 400_001, half)
    assert solved(body * (2 + x), 0, 1).value == (2 + R(600_001, 1_000_002)) * BetaFn(600_001, 400_001)


def test_a_large_comparison_agrees_with_scipy():
    first, second = stats.beta(1231, 8771), stats.beta(1161, 8891)
    expected = quad(lambda t: first.pdf(t) * second.cdf(t), 0.09, 0.16)[0]
    outcome = solved(x**1230 * (1 - x) ** 8770 * BetaRatio(1161, 8891, x) / BetaFn(1231, 8771), 0, 1)
    assert float(number(outcome.value, {})) == pytest.approx(expected, rel=1e-8)


def test_a_tail_is_one_function_and_not_a_difference():
    assert solved(exp(-(x**2)), -oo, -30).value == sqrt(sp.pi) * sp.erfc(30) / 2
    assert solved(x**a * (1 - x) ** b, R(9, 10), 1).value == BetaFn(b + 1, a + 1) * BetaRatio(b + 1, a + 1, R(1, 10))


def test_a_gaussian_result_can_be_integrated_again():
    inner = solved(exp(-((x - m) ** 2) / (2 * a**2)) * exp(-((x - 3) ** 2) / 2) / a, -oo, oo).value
    assert inner.equals(sqrt(2 * sp.pi) * exp(-((m - 3) ** 2) / (2 * (a**2 + 1))) / sqrt(a**2 + 1))
    assert integrate(inner, m, -oo, oo, FACTS).value == 2 * sp.pi


@pytest.mark.parametrize(
    ("body", "low", "high"),
    [
        (x**9 * exp(-3 * x - log(x) ** 2 / 2), 0, oo),
        (exp(-(x**2)) * sp.erfc(x + 1) * sp.erfc(3 * x), -oo, oo),
        (exp(-(x**2)) / (1 + exp(1 - x)), -oo, oo),
        (x**x, 0, 1),
    ],
    ids=str,
)
def test_what_has_no_closed_form_stays_an_integral_with_its_constant_outside(body, low, high):
    outcome = integrate(a * body, x, sp.sympify(low), sp.sympify(high), FACTS)
    assert outcome == Open(a * sp.Integral(body, (x, low, high)))


EXPONENTS = st.sampled_from([R(j, 2) for j in range(-5, 7)])
FACTORS = st.lists(st.sampled_from([x, 1 + x, 3 + 2 * x, 1 + x**2, exp(-x), exp(-1 / x)]), max_size=2, unique=True)
ENDS = st.sampled_from([(0, oo), (0, 2), (half, oo), (1, 3)])


@given(FACTORS, EXPONENTS, EXPONENTS, st.sampled_from([1, x - 2, x**2 - 1]), ENDS)
def test_any_product_of_kernels_is_right_or_declined(bases, first, second, polynomial, ends):
    body = sp.Mul(polynomial, *(base**power for base, power in zip(bases, (first, second), strict=False)))
    outcome, finite = solved(body, *ends), converges(body, x, *map(sp.sympify, ends), FACTS)
    assert finite == (not isinstance(outcome, Divergent))
    if isinstance(outcome, Closed):
        assert_true(outcome, quadrature)
