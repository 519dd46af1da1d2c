"""Posteriors with no closed form, against the trapezoid rule, which converges geometrically on the whole line."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats
from solving import answers

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.numerics.balls import decimal
from exactbayes.calculus.numerics.charts import VariableRange
from exactbayes.calculus.numerics.maxima import maximizer
from exactbayes.errors import Limit


def digits_of(value, digits=20):
    return mp.mpf(decimal(value, digits))


def logistic(b):
    likelihood = mp.fprod(1 / (1 + mp.exp(-b * x)) for x in (2, 1, -0.5, 1.5))
    return likelihood * mp.exp(-b * b / 8)


def probit(b):
    return mp.ncdf(2 * b) * mp.ncdf(b) * mp.ncdf(-b / 2) * mp.ncdf(1.5 * b) * mp.exp(-b * b / 8)


def weibull(k):
    return k * mp.exp(-k) * mp.fprod(k * mp.mpf(t / 2) ** k * mp.exp(-(mp.mpf(t / 2) ** k)) for t in (1, 2.5, 3))


REGRESSION = "b ~ Normal(0, sd=2); x = [-2, 1, 0.5, 1.5]; y[i] ~ Bernoulli({}(b*x[i])); observe y = [0, 1, 0, 1]"
ONE_UNKNOWN = {
    "logistic": (REGRESSION.format("expit"), logistic, -25, 25),
    "probit": (REGRESSION.format("Phi"), probit, -12, 25),
    "Weibull shape": (
        "b ~ Gamma(2, rate=1); t[i] ~ Weibull(shape=b, scale=2); observe t = [1, 2.5, 3]",
        *(weibull, 0, 14),
    ),
    "gamma shape": (
        "b ~ Exponential(rate=1); t[i] ~ Gamma(b, rate=1); observe t = [1, 2, 4]",
        *(lambda a: mp.exp(-a) * 8**a * mp.rgamma(a) ** 3, 0, 25),
    ),
    "Student location": (
        "b ~ Normal(0, sd=2); y[i] ~ StudentT(3, b, 1); observe y = [1, 2]",
        *(lambda m: mp.exp(-m * m / 8) / ((3 + (m - 1) ** 2) * (3 + (m - 2) ** 2)) ** 2, -25, 25),
    ),
}


@pytest.mark.parametrize("name", ONE_UNKNOWN)
def test_one_unknown(name):
    model, density, low, high = ONE_UNKNOWN[name]
    mean, median, mode = (answer.exact for answer in answers(f"{model}; find E(b); find median(b); find mode(b)"))

    def total(function, stop=high):
        return mp.quad(function, mp.linspace(low, stop, 12), method="gauss-legendre")

    with mp.workdps(24):
        whole = total(density)
        assert abs(digits_of(mean) / (total(lambda b: b * density(b)) / whole) - 1) < 1e-19
        assert abs(total(density, digits_of(median)) / whole - 0.5) < 1e-19
        assert abs(mp.diff(lambda b: mp.log(density(b)), digits_of(mode[0]))) < 1e-18


def grid_means(log_density, first, second):
    a, b = np.meshgrid(np.linspace(*first, 500), np.linspace(*second, 500))
    weights = special.softmax(log_density(a, b))
    return a, b, weights


def test_logistic_regression():
    model = "a ~ Normal(0, 1); b ~ Normal(0, 1); y[i] ~ Binomial(5, expit(a + b*i)); observe y = [1, 2, 4]"
    mean, mode = (answer.exact for answer in answers(f"{model}; find E(b); find mode(a, b)"))
    data = list(enumerate([1, 2, 4], 1))

    def log_density(a, b):
        return sum(y * (a + b * i) - 5 * np.logaddexp(0, a + b * i) for i, y in data) - (a * a + b * b) / 2

    a, b, weights = grid_means(log_density, (-10, 10), (-10, 10))
    assert float(decimal(mean, 12)) == pytest.approx((b * weights).sum(), rel=1e-11)
    with mp.workdps(30):
        a, b = map(digits_of, mode[0])
        residuals = [(i, y - 5 / (1 + mp.exp(-a - b * i))) for i, y in data]
        assert abs(sum(r for _, r in residuals) - a) + abs(sum(i * r for i, r in residuals) - b) < 1e-18


def test_student_location_and_scale():
    data = [1.2, 0.3, 2.2, 9.5, 1.1]
    model = f"m ~ Normal(0, sd=10); s ~ HalfNormal(sd=5); y[i] ~ StudentT(4, m, s); observe y = {data}"

    def log_density(m, t):
        s = np.exp(t)
        return sum(stats.t.logpdf(y, 4, m, s) for y in data) - m * m / 200 - s * s / 50 + t

    m, _, weights = grid_means(log_density, (-25, 25), (-4, 4))
    assert float(decimal(answers(f"{model}; find E(m)")[0].exact, 4)) == pytest.approx((m * weights).sum(), rel=1e-3)


def test_the_joint_mode_is_the_higher_of_two_peaks():
    """The search starts beside the lower one."""
    a, b = symbol("a"), symbol("b")
    bumps = 1 / ((1 + a**2 + b**2) * (1 + (a - 9) ** 2 + (b - 8) ** 2) * (2 + (a - 9) ** 2 + (b - 7) ** 2))
    found = maximizer(bumps, [VariableRange(x, -sp.oo, sp.oo) for x in (a, b)])

    def height(a, b):
        return -mp.log((1 + a * a + b * b) * (1 + (a - 9) ** 2 + (b - 8) ** 2) * (2 + (a - 9) ** 2 + (b - 7) ** 2))

    expected = mp.findroot([lambda a, b, n=n: mp.diff(height, (a, b), n) for n in ((1, 0), (0, 1))], (9, 7.6))
    assert [float(digits_of(part)) for part in found] == pytest.approx(list(map(float, expected)))


def test_separated_data_have_no_mle():
    flat = "a ~ Normal(0, 1); b ~ Normal(0, 1); y[i] ~ Bernoulli(expit(a + b*i)); observe y = [0, 0, 1, 1]"
    with pytest.raises(Limit, match="highest point"):
        answers(f"{flat}; find mle(a, b)")


def test_a_difference_of_student_variables():
    (answer,) = answers("a ~ StudentT(5, 1, 2); b ~ StudentT(7, 0, 1); find P(a > b)")
    expected, _ = integrate.quad(lambda a: stats.t.pdf(a, 5, 1, 2) * stats.t.cdf(a, 7), -np.inf, np.inf)
    assert float(digits_of(answer.exact)) == pytest.approx(expected, rel=1e-8)
