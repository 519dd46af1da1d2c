"""Dirichlet vectors and polynomials times kernels, against textbook formulas and Gauss rules."""

from math import comb, factorial, prod

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats
from solving import answers, number, refusal, values

SIZE = 40
COUNTS = [k * k % 5 for k in range(SIZE)]
SHAPES = [sp.Rational(1, 2) + count for count in COUNTS]
TOTAL = sum(SHAPES)
VECTOR = f"p ~ Dirichlet([1/2]*{SIZE}); c ~ Multinomial({sum(COUNTS)}, p); observe c = {COUNTS}"


def test_the_moments_of_a_long_vector():
    weighted = " + ".join(f"{k} p[{k}]" for k in range(1, 11))
    mean = sum(k * SHAPES[k - 1] for k in range(1, 11)) / TOTAL
    variance = (sum(k * k * SHAPES[k - 1] for k in range(1, 11)) / TOTAL - mean**2) / (TOTAL + 1)
    covariance = -SHAPES[1] * SHAPES[2] / (TOTAL**2 * (TOTAL + 1))
    found = values(f"{VECTOR}; find E({weighted}); find Var({weighted}); find Cov(p[2], p[3])")
    assert found == [mean, variance, covariance]


def test_the_evidence_of_a_long_vector():
    ways = sp.Rational(factorial(sum(COUNTS)), prod(map(factorial, COUNTS)))
    rising = prod(sp.rf(sp.S.Half, count) for count in COUNTS) / sp.rf(SIZE // 2, sum(COUNTS))
    assert values(f"{VECTOR}; find evidence") == [ways * rising]


def test_sums_and_ratios_of_shares_are_betas():
    total, ratio = answers(f"{VECTOR}; find p[2] + p[3]; find p[2]/(p[2] + p[3] + p[4])")
    assert total.law.arguments == (SHAPES[1] + SHAPES[2], TOTAL - SHAPES[1] - SHAPES[2])
    assert ratio.law.arguments == (SHAPES[1], SHAPES[2] + SHAPES[3])


def test_one_share_beats_another_as_their_ratio_does():
    [chance, margin] = answers(f"{VECTOR}; find P(p[3] > p[2]); find P(p[3] > 2 p[2] | p[2] + p[3] > 1/100)")
    assert number(chance.exact) == pytest.approx(stats.beta.sf(1 / 2, 4.5, 1.5))
    assert number(margin.exact) == pytest.approx(stats.beta.sf(2 / 3, 4.5, 1.5))


def test_new_draws_are_those_of_polyas_urn():
    asked = "find P(x[1] = x[2]); find E(p[3] | x[1] > 2 and x[1] < 5); find P(d[2] + d[3] = 1)"
    same, share, one = values(f"{VECTOR}; x[i] ~ Categorical(p); d ~ Multinomial(2, p); {asked}")
    assert same == sum(shape * (shape + 1) for shape in SHAPES) / (TOTAL * (TOTAL + 1))
    assert share == (SHAPES[2] + SHAPES[2] / (SHAPES[2] + SHAPES[3])) / (TOTAL + 1)
    assert one == 2 * (SHAPES[1] + SHAPES[2]) * (TOTAL - SHAPES[1] - SHAPES[2]) / (TOTAL * (TOTAL + 1))


def test_categorical_data_are_counted():
    text = "assume a > 0; p ~ Dirichlet([a]*8); x[i] ~ Categorical(p); observe x = [1, 3, 3, 8]; find E(p[3])"
    [mean] = values(text)
    assert mean.subs("a", 3) == sp.Rational(5, 28)


def test_counts_with_another_total_are_impossible():
    text = "p ~ Dirichlet([1]*6); c ~ Multinomial(20, p); observe c = [1..6]; find E(p[1])"
    assert refusal(text).kind == "impossible-evidence"


def test_a_share_across_two_vectors():
    [chance] = values(
        "p ~ Dirichlet([1, 1, 1]); q ~ Dirichlet([1, 1, 1]); y ~ Multinomial(60, p); z ~ Multinomial(50, q)\n"
        "observe y = [25, 30, 5] and z = [24, 20, 6]; find P(q[1]/(q[1] + q[2]) > p[1]/(p[1] + p[2]))"
    )
    assert float(chance) == pytest.approx(stats.beta(26, 31).expect(stats.beta(25, 21).sf))


def beta_rule(a, b):
    nodes, weights = special.roots_jacobi(30, b - 1, a - 1)
    return (nodes + 1) / 2, weights / weights.sum()


def gamma_rule(shape, rate):
    nodes, weights = special.roots_genlaguerre(30, shape - 1)
    return nodes / rate, weights / weights.sum()


def normal_rule(mean, sd):
    nodes, weights = special.roots_hermitenorm(30)
    return mean + sd * nodes, weights / weights.sum()


def average(function, *rules):
    """Exact for polynomials, but for rounding."""
    nodes, weights = (np.meshgrid(*column) for column in zip(*rules, strict=True))
    return (function(*nodes) * prod(weights)).sum()


@pytest.mark.parametrize(
    ("prior", "rule"),
    [
        ("Beta(1/2, 1/2)", beta_rule(0.5, 0.5)),
        ("Beta(1, 1)", beta_rule(1, 1)),
        ("Uniform(1/10, 3/10)", (0.1 + 0.2 * beta_rule(1, 1)[0], beta_rule(1, 1)[1])),
    ],
)
def test_an_imperfect_test(prior, rule):
    def likelihood(p, se, sp):
        positive = p * se + (1 - p) * (1 - sp)
        return comb(24, 7) * positive**7 * (1 - positive) ** 17

    rules = rule, beta_rule(8.5, 2), beta_rule(9, 1.5)
    evidence, mean = answers(
        f"p ~ {prior}; se ~ Beta(17/2, 2); sp ~ Beta(9, 3/2); y ~ Binomial(24, p*se + (1 - p)*(1 - sp))\n"
        "observe y = 7; find evidence; find E(p)"
    )
    total = average(likelihood, *rules)
    assert evidence.exact.is_Rational
    assert number(evidence.exact) == pytest.approx(total)
    assert number(mean.exact) == pytest.approx(average(lambda *x: x[0] * likelihood(*x), *rules) / total)


def test_kernels_of_three_kinds():
    [mean] = values("x ~ Normal(1, sd=2); g ~ Gamma(3/2, rate=2); p ~ Beta(1/3, 2); find E((x g + p - g)^9)")
    rules = normal_rule(1, 2), gamma_rule(1.5, 2), beta_rule(1 / 3, 2)
    assert mean.is_Rational
    assert float(mean) == pytest.approx(average(lambda x, g, p: (x * g + p - g) ** 9, *rules))


def test_a_variable_that_is_cut_off_is_left_to_the_rules():
    [chance] = answers(
        "p ~ Beta(1/2, 1/2); se ~ Beta(9, 2); sp ~ Beta(9, 2); y ~ Binomial(20, p*se + (1 - p)*(1 - sp))\n"
        "observe y = 9; find P(p > 1/2)"
    )

    def weight(p):
        return average(lambda se, sp: stats.binom.pmf(9, 20, p * se + (1 - p) * (1 - sp)), *[beta_rule(9, 2)] * 2)

    prior = stats.beta(0.5, 0.5)
    assert not chance.exact.has(sp.Integral)
    assert number(chance.exact) == pytest.approx(prior.expect(weight, lb=0.5) / prior.expect(weight), rel=1e-6)


def test_a_new_patient_after_a_survey():
    survey = (
        "p ~ Beta(1, 2); se ~ Beta(9, 2); sp ~ Beta(19, 2); y ~ Binomial(30, p*se + (1 - p)*(1 - sp)); observe y = 8"
    )
    [chance] = values(f"{survey}; d ~ Bernoulli(p); t ~ Bernoulli(se if d = 1 else 1 - sp); find P(d = 1 | t = 1)")

    def weight(p, se, sp, is_ill):
        positive = p * se + (1 - p) * (1 - sp)
        return positive**8 * (1 - positive) ** 22 * (p * se if is_ill else positive)

    ill, anyone = (
        average(lambda *x, k=k: weight(*x, k), beta_rule(1, 2), beta_rule(9, 2), beta_rule(19, 2)) for k in (1, 0)
    )
    assert chance.is_Rational
    assert float(chance) == pytest.approx(ill / anyone)
