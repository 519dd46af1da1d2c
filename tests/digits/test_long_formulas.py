"""Long likelihoods, many actions and mistaken versions, against scipy and plain sums."""

import math
from random import Random

import numpy as np
import pytest
import sympy as sp
from flint import arb
from scipy import integrate, optimize, stats
from solving import answers

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.precision import good_bits, working
from exactbayes.calculus.integration.asymptotics import limit
from exactbayes.calculus.numerics.balls import decimal
from exactbayes.calculus.numerics.risings import RisingProduct
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.trace import Shortlisted


def reals(count):
    random = Random(count)
    return [round(random.gauss(1, 2), 2) for _ in range(count)]


def mean(density, low, high):
    def total(power):
        return integrate.quad(lambda x: x**power * density(x), low, high, epsabs=0, epsrel=1e-9, limit=200)[0]

    return total(1) / total(0)


def digits(text):
    [found] = answers(text)
    return pytest.approx(float(decimal(found.exact, 6)), rel=1e-5)


def test_a_filter_with_unknown_noise():
    data, steps = reals(20), np.arange(20)
    walk = 10 + np.minimum.outer(steps, steps)

    def density(v):
        return stats.invgamma.pdf(v, 2, scale=2) * stats.multivariate_normal.pdf(data, cov=walk + v * np.eye(20))

    assert mean(density, 0.05, 200) == digits(
        "v ~ InverseGamma(2, 2); z[1] ~ Normal(0, var=10); z[i] ~ Normal(z[i-1], var=1); y[i] ~ Normal(z[i], var=v)\n"
        f"observe y = {data}; find E(v)"
    )


def test_limits_in_which_the_leading_terms_of_polynomials_cancel():
    x = symbol("x")
    assert limit(sp.sqrt(x**2 + 3 * x) - x, x, sp.oo, -1, Facts()) in (sp.Rational(3, 2), None)
    assert limit(sp.exp((x**3 + 2 * x**2) / (x**2 + 1) - x), x, sp.oo, -1, Facts()) == sp.exp(2)
    assert limit(sp.log(1 + x**2) / x**2, x, sp.S.Zero, 1, Facts()) == 1
    assert limit((x**3 + 2 * x) / (5 * x - x**2), x, sp.S.Zero, 1, Facts()) == sp.Rational(2, 5)


def test_a_median_among_many_kinks():
    data = reals(24)

    def below(point):
        def density(m):
            return math.exp(-(m**2) / 200 - sum(abs(y - m) for y in data))

        kinks = [y for y in data if y < point]
        return integrate.quad(density, -10, point, points=kinks, epsabs=0, limit=200)[0]

    half = below(10) / 2
    expected = optimize.brentq(lambda point: below(point) / half - 1, -1, 3)
    assert expected == digits(f"m ~ Normal(0, sd=10); y[i] ~ Laplace(m, 1); observe y = {data}; find median(m)")


@pytest.mark.parametrize(("written", "top"), [("[0, oo)", math.inf), ("[0, 10]", 10)])
def test_truncated_cauchy_data(written, top):
    def density(m):
        kept = stats.cauchy.cdf(top, m) - stats.cauchy.cdf(0, m)
        return stats.norm.pdf(m, 0, 5) * np.prod(stats.cauchy.pdf([1.2, 3.1, 7], m) / kept)

    assert mean(density, -45, 45) == digits(
        f"m ~ Normal(0, sd=5); y[i] ~ Cauchy(m, 1) truncated to {written}; observe y = [1.2, 3.1, 7]; find E(m)"
    )


def test_a_sum_of_hypergeometric_values():
    terms = ((n, k) for n in range(30) for k in range(n + 1))
    chances = (stats.poisson.pmf(n, 3) * stats.binom.pmf(k, n, 1 / 2) * stats.binom.pmf(k, n, 1 / 3) for n, k in terms)
    text = "n ~ Poisson(3); a ~ Binomial(n, 1/2); b ~ Binomial(n, 1/3); observe a = b; find evidence"
    assert sum(chances) == digits(text)


def test_a_long_product_of_rising_factorials():
    pairs = [(300, 1), (500, 2), (9000, 1)]
    product = RisingProduct(pairs)
    for power in range(-30, 100, 3):
        with working(62):
            z = arb(2) ** power * 19 / 10
            value, slope = product(z), product.log_slope(z)
        with working(600):
            z = arb(2) ** power * 19 / 10
            assert value.overlaps(math.prod(z.rising(d) ** n for d, n in pairs))
            assert slope.overlaps(sum(n * ((z + d).digamma() - z.digamma()) for d, n in pairs))
        assert good_bits(value) > 35


LOGISTIC = "a ~ Normal(0, sd=2); b ~ Normal(0, sd=2); x = [-1, 0, 1]; y[i] ~ Binomial(6, expit(a + b x[i]))\n"


def test_a_median_of_0_by_symmetry():
    [found] = answers(LOGISTIC + "observe y = [1, 3, 5]; find median(a)")
    assert found.exact == 0
    [found] = answers(LOGISTIC + "observe y = [1, 4, 5]; find median(a)")
    assert float(decimal(found.exact, 2)) > 0.1


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("x ~ Normal(50, sd=9); find argmax(d P(x > d), d in {1..90})", lambda d: d * stats.norm.sf(d, 50, 9)),
        (
            "x ~ Binomial(60, 0.4); find argmax(d P(x >= d), d in {1..90})",
            lambda d: d * stats.binom.sf(d - 1, 60, 0.4),
        ),
        ("x ~ Uniform(0, 41); find argmin(E(abs(x - d)), d in {1..90})", lambda d: -abs(d - 20.5)),
        (
            "x ~ Uniform{1..50}; find argmin(E(max(x - d, 0)^2 + 9d), d in {1..90})",
            lambda d: -sum(max(x - d, 0) ** 2 + 9 * d for x in range(1, 51)),
        ),
    ],
)
def test_the_best_of_many_actions(text, score):
    [found] = answers(text)
    best = max(map(score, range(1, 91)))
    assert list(found.exact) == [d for d in range(1, 91) if score(d) == best]
    assert any(isinstance(record, Shortlisted) for record in found.trace)


def test_among_many_actions_those_with_no_value_are_left_out():
    [found] = answers("x ~ Uniform(0, 27); find argmax(E(x | x > d), d in {1..30})")
    assert found.exact == (26,)
    assert "no value at 27, 28, 29, 30" in found.remarks[-1]


def test_a_mistake_with_no_closed_form_is_still_named():
    def density(m):
        return stats.cauchy.pdf(m) * np.prod(stats.norm.pdf([1.2, 3.1, 2.5], m, 2)) ** 2

    text = "m ~ Cauchy(0, 1); y[i] ~ Normal(m, sd=2); observe y = [1.2, 3.1, 2.5]; check E(m) = "
    [found] = answers(text + f"{mean(density, -20, 20):.5f}")
    assert found.mistake == "double-counted"
