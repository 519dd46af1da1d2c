"""Bayes factors under improper priors, against ratios of likelihoods that scipy averages."""

import math

import pytest
from scipy import integrate, stats
from solving import answers, number, refusal

FLAT = "m ~ proportional 1 on (-oo, oo); y ~ Normal(m, sd=1); observe y = 1"
BOTH = """m ~ proportional 1 on (-oo, oo); s ~ proportional 1/s on (0, oo)
y[i] ~ Normal(m, sd=s); observe y = [1, 2, 4]"""
JOINT = "(m, v) ~ proportional 1/v on (-oo, oo), (0, oo); y[i] ~ Normal(m, var=v); observe y = [1, 2, 4]"
SPIKE = """h ~ Bernoulli(1/3); m | h = 0 ~ Point(0); m | h = 1 ~ proportional 1 on (-oo, oo)
y ~ Normal(m, sd=1); observe y = 1"""
RATE = "r ~ proportional 1/r on (0, oo); y ~ Poisson(r); observe y = 3"


def area(function, low, high):
    return integrate.quad(function, low, high)[0]


def normal(m, s):
    return math.prod(stats.norm.pdf([1, 2, 4], m, s))


def any_spread(m):
    return area(lambda s: normal(m, s) / s, 0, math.inf)


def flat(low, high):
    return (stats.norm.cdf(high - 1) - stats.norm.cdf(low - 1)) / (high - low)


@pytest.mark.parametrize(
    ("model", "hypotheses", "expected"),
    [
        (FLAT, "m = 0, m = 1", lambda: math.exp(-1 / 2)),
        (FLAT, "0 < m < 1, 1 < m < 3", lambda: flat(0, 1) / flat(1, 3)),
        (FLAT, "m = 0, -1 < m < 1", lambda: stats.norm.pdf(1) / flat(-1, 1)),
        (BOTH, "m = 0, m = 1", lambda: any_spread(0) / any_spread(1)),
        (JOINT, "m = 0 and v = 1, m = 1 and v = 4", lambda: normal(0, 1) / normal(1, 2)),
        (SPIKE, "m = 0, m = 1", lambda: math.exp(-1 / 2)),
        (
            RATE,
            "1 < r < 2, r = 1",
            lambda: area(lambda r: stats.poisson.pmf(3, r) / r, 1, 2) / math.log(2) / stats.poisson.pmf(3, 1),
        ),
        ("N ~ proportional 1/N on {1..oo}; y ~ Uniform{1..N}; observe y = 5", "N = 5, N = 10", lambda: 2),
    ],
)
def test_the_constant_cancels(model, hypotheses, expected):
    [found] = answers(f"{model}; find bayes_factor({hypotheses})")
    assert number(found.exact) == pytest.approx(expected())


@pytest.mark.parametrize(
    ("model", "hypotheses", "said"),
    [
        (FLAT, "m = 0, m > 0", "infinite weight"),
        (FLAT, "m != 0, m = 0", "infinite weight"),
        (RATE, "r < 1, r = 1", "infinite weight"),
        (JOINT, "m = 0, m = 1", "infinite weight"),
        (SPIKE, "h = 1, h = 0", "arbitrary constant"),
        (BOTH, "m = 0, s = 1", "arbitrary constant"),
        (BOTH, "m = 0 and s = 1, m = 1", "arbitrary constant"),
    ],
)
def test_it_does_not(model, hypotheses, said):
    found = refusal(f"{model}; find bayes_factor({hypotheses})")
    assert found.kind == "undefined"
    assert said in found.cause
