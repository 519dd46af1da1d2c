"""Estimates from many distinct data, whose likelihood is never integrated, against scipy's optimizers."""

import random

import numpy as np
import pytest
from scipy import optimize, special, stats
from solving import answers, number, refusal

DRAW = random.Random(7)
SIZES = [round(DRAW.uniform(1, 9), 2) for _ in range(30)]
SIGNED = [round(DRAW.gauss(0, 1), 2) for _ in range(16)]
BITS = [int(DRAW.random() < special.expit(x)) for x in SIGNED]
LOGISTIC = f"x = {SIGNED}; y[i] ~ Bernoulli(expit(a + b x[i])); observe y = {BITS}; find mle(a, b)"


@pytest.mark.parametrize("highest", [50, 1])
def test_a_weibull_shape(highest):
    [found] = answers(f"k ~ Uniform(0, {highest}); y[i] ~ Weibull(shape=k, scale=5); observe y = {SIZES}; find mle(k)")
    best = stats.weibull_min.fit(SIZES, floc=0, fscale=5)[0]
    assert [number(one) for one in found.exact] == pytest.approx([min(best, highest)], rel=1e-4)


def test_data_that_no_parameter_allows_are_still_refused():
    text = f"k ~ Uniform(0, 9); y[i] ~ Weibull(shape=k, scale=5); observe y = {SIZES}; observe k > 9; find mle(k)"
    assert refusal(text).kind == "impossible-evidence"


def test_a_logistic_regression_within_a_box():
    def loss(point):
        return -stats.bernoulli.logpmf(BITS, special.expit(point[0] + point[1] * np.array(SIGNED))).sum()

    [found] = answers(f"a ~ Uniform(-9, 9); b ~ Uniform(-9, 9); {LOGISTIC}")
    assert [number(one) for one in found.exact[0]] == pytest.approx(optimize.minimize(loss, [0, 0]).x, abs=1e-4)
