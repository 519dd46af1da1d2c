"""Six digits of the textbook models in two dimensions, against the trapezoid rule and scipy's quadrature."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from solving import answers

from exactbayes.calculus.numerics.balls import decimal


def assert_digits(value, expected, digits=6):
    unit = 10 ** (np.floor(np.log10(abs(expected))) + 1 - digits)
    assert abs(float(decimal(value, digits)) - expected) < 0.51 * unit


def grid(first, second, size=400):
    return np.meshgrid(np.linspace(*first, size), np.linspace(*second, size), indexing="ij")


def mean(values, log_density):
    return (values * special.softmax(log_density)).sum()


def log_window(low, high):
    """Of a standard normal's probability."""
    near, far = np.where(low + high > 0, (-low, -high), (high, low))
    return special.log_ndtr(near) + np.log(-np.expm1(special.log_ndtr(far) - special.log_ndtr(near)))


def test_rounded_normal_data():
    data = [172, 168, 172, 175, 168, 172, 175, 172]
    flat = "(m, s) ~ proportional 1/s on (-oo, oo), (0, oo); z[i] ~ Normal(m, sd=s); y[i] = floor(z[i] + 1/2)"
    (answer,) = answers(f"{flat}; observe y = {data}; find E(s)")
    z, t = grid((-5, 5), (-1, 6))
    s = np.exp(t)
    m = 171.75 + z * s
    assert_digits(answer.exact, mean(s, t + sum(log_window((y - 0.5 - m) / s, (y + 0.5 - m) / s) for y in data)))


def test_readings_truncated_at_both_ends():
    (answer,) = answers(
        "m ~ Normal(0, sd=3); x[i] ~ Normal(m, sd=2) truncated to [1, 4]; observe x = [2, 3.5]; find E(m)"
    )
    m = np.linspace(-40, 40, 2000)
    log_density = -(m**2) / 18 - ((2 - m) ** 2 + (3.5 - m) ** 2) / 8 - 2 * log_window((1 - m) / 2, (4 - m) / 2)
    assert_digits(answer.exact, mean(m, log_density), digits=12)


def test_groups_of_a_beta_binomial_model():
    sizes, counts = [20, 20, 19, 14, 110, 20], [0, 1, 9, 4, 22, 4]
    prior = "(a, b) ~ proportional (a + b)^(-5/2) on (0, oo), (0, oo); p[j] ~ Beta(a, b)"
    (answer,) = answers(f"{prior}; n = {sizes}; y[j] ~ Binomial(n[j], p[j]); observe y = {counts}; find E(p[4])")
    odds, t = grid((-12, 12), (-8, 40), size=250)
    a, b = np.exp(t) * special.expit(odds), np.exp(t) * special.expit(-odds)
    log_density = np.log(a * b) - 2.5 * t
    for n, y in zip(sizes, counts, strict=True):
        for shape, count, side in ((a, y, 1), (b, n - y, 1), (a + b, n, -1)):
            log_density += side * sum(np.log(shape + i) for i in range(count))
    assert_digits(answer.exact, mean((a + 4) / (a + b + 14), log_density), digits=5)


def test_gamma_shape_and_scale():
    """The scale is integrated out to a Bessel function, whose order is the unknown."""
    data = [1.5, 4, 2.5]
    (answer,) = answers(
        f"k ~ Gamma(2, rate=1); s ~ Exponential(rate=1); y[i] ~ Gamma(k, scale=s); observe y = {data}; find E(k)"
    )
    k, s = np.exp(grid((-8, 4.5), (-5, 4)))
    log_density = 2 * np.log(k) - k + np.log(s) - s + sum(stats.gamma.logpdf(y, k, scale=s) for y in data)
    assert_digits(answer.exact, mean(k, log_density))


def test_the_median_of_a_ratio_of_coefficients():
    doses, deaths = [-1, 0, 2], [1, 2, 4]
    model = f"a ~ Normal(0, sd=2); b ~ Normal(0, sd=2); x = {doses}; y[i] ~ Binomial(5, expit(a + b*x[i]))"
    (answer,) = answers(f"{model}; observe y = {deaths}; find median(-a/b)")
    nodes, weights = special.roots_legendre(200)
    radius = 8 * (nodes + 1)

    def density(angle):
        """Of the angle whose tangent is the ratio."""
        total = 0
        for side in (1, -1):
            a, b = -side * radius * np.sin(angle), side * radius * np.cos(angle)
            logs = sum(y * (a + b * x) - 5 * np.logaddexp(0, a + b * x) for x, y in zip(doses, deaths, strict=True))
            total += (weights * radius * np.exp(logs - radius**2 / 8)).sum()
        return total

    def below(angle):
        return integrate.quad(density, -np.pi / 2, angle, epsabs=0, epsrel=1e-10)[0]

    half = below(np.pi / 2) / 2
    assert_digits(answer.exact, np.tan(optimize.brentq(lambda angle: below(angle) - half, -1, 1)), digits=5)


@pytest.mark.parametrize("first, second", [(2, 3), (31, 35)])
def test_an_interval_for_a_difference_of_student_variables(first, second):
    (answer,) = answers(f"a ~ StudentT({first}, 3, 2); b ~ StudentT({second}, 1, 1/2); find quantile(a - b, 2.5%)")

    def below(gap):
        def density(z):
            return (1 + z * z / second) ** (-(second + 1) / 2) * special.stdtr(first, (gap + z / 2 - 2) / 2)

        return integrate.quad(density, -np.inf, np.inf, epsabs=1e-13, epsrel=1e-11)[0] * stats.t.pdf(0, second)

    assert_digits(answer.exact, optimize.brentq(lambda gap: below(gap) - 0.025, -20, 2))
