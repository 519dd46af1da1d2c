"""Questions with a name, and the risk of an estimator."""

from fractions import Fraction
from math import comb

import pytest
import sympy as sp
from solving import answers, refusal, values

a, b, n, theta, y = sp.symbols("a b n theta y")
BINOMIAL = "assume a, b > 0; assume n in {1..oo}; theta ~ Beta(a, b); y ~ Binomial(n, theta); delta = E(theta | y); "


def test_it_is_a_function_of_what_it_is_given():
    assert values(BINOMIAL + "find delta") == [(a + y) / (a + b + n)]
    assert values(BINOMIAL + "observe y = 0; find delta") == [a / (a + b + n)]


@pytest.mark.parametrize("trials", [1, 4])
def test_risk_is_a_sum_over_the_data(trials):
    [risk] = values(BINOMIAL + "loss = (delta - theta)^2; find E(loss | theta)")
    p = Fraction(1, 3)
    losses = (
        comb(trials, k) * p**k * (1 - p) ** (trials - k) * (Fraction(2 + k, 5 + trials) - p) ** 2
        for k in range(trials + 1)
    )
    assert risk.subs({a: 2, b: 3, n: trials, theta: p}) == sum(losses)


def test_bayes_risk_is_the_mean_posterior_variance():
    risk, variance = values(BINOMIAL + "find E((delta - theta)^2); find E(Var(theta | y))")
    assert sp.cancel(risk - variance) == 0


def test_a_bernoulli_variable_after_the_bar_is_no_event():
    [risk] = values("theta ~ Uniform(0, 1); y ~ Bernoulli(theta); d = E(theta | y); find E((d - theta)^2 | theta)")
    assert (
        sp.expand(risk - theta * (sp.Rational(2, 3) - theta) ** 2 - (1 - theta) * (sp.Rational(1, 3) - theta) ** 2) == 0
    )


def test_a_plain_event_after_the_bar_is_one():
    text = "P(A) = 0.1; P(B | A) = 0.9; P(B | not A) = 0.2; after = P(A | B); find after/P(A)"
    assert values(text) == [sp.Rational(10, 3)]


def test_it_sees_only_the_observations_above_it():
    text = (
        "p ~ Beta(1, 1); x[i] ~ Bernoulli(p); observe x = [1]; first = E(p); observe x = [1, 1]; find first; find E(p)"
    )
    assert values(text) == [sp.Rational(2, 3), sp.Rational(4, 5)]


def test_its_sampling_distribution():
    [found] = answers("theta ~ Normal(0, 1); x[i] ~ Normal(theta, 1); d = E(theta | x[1..3]); find d | theta")
    mean, variance = found.law.arguments
    assert (str(mean), variance) == ("3*theta/4", sp.Rational(3, 16))


def test_it_is_no_part_of_the_model():
    assert "is a question" in refusal(BINOMIAL + "z ~ Normal(delta, 1)").message
    assert "is a question" in refusal(BINOMIAL + "observe delta > 1/2").message
