"""Bayes actions, `solve` and `least`, against scipy and against trying every value."""

from itertools import count, product
from math import comb, exp

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, stats
from solving import answers, number, refusal

from exactbayes import limits
from exactbayes.errors import InvalidDistribution, Limit, Undefined
from exactbayes.model.answers import Range

GAMMA, POISSON = stats.gamma(3, scale=0.5), stats.poisson(20)


def first(condition):
    return next(filter(condition, count(1)))


def cauchy_mean():
    parts = [integrate.quad(lambda m, k=k: m**k * exp(-((m - 2) ** 2) / 2) / (1 + m * m), -20, 20)[0] for k in (0, 1)]
    return parts[1] / parts[0]


def best_stock():
    demand = np.arange(200)
    return max(range(60), key=lambda q: POISSON.pmf(demand) @ (5 * np.minimum(demand, q) - 3 * q))


T = "t ~ Gamma(3, rate=2); find"
UNIQUE = [
    (f"{T} argmin(E((t - d)^2/t), d)", lambda: 1 / GAMMA.expect(lambda t: 1 / t)),
    (f"{T} argmin(E(abs(t - d)), d)", GAMMA.median),
    (f"{T} argmin(E(abs(t - d)), d in [2, 3])", lambda: 2),
    (f"{T} argmin(E(3*(t - d) if t > d else d - t), d)", lambda: GAMMA.ppf(0.75)),
    (f"{T} argmin(E(abs(2*d - t) + d), d)", lambda: GAMMA.ppf(0.25) / 2),
    (f"{T} argmin(E(exp(d - t) - (d - t) - 1), d)", lambda: -np.log(GAMMA.expect(lambda t: exp(-t)))),
    ("D ~ Poisson(20); find argmax(E(5*min(D, q) - 3*q), q in {0..oo})", best_stock),
    ("m ~ Cauchy(0, 1); y ~ Normal(m, 1); observe y = 2; find argmin(E((m - d)^2), d)", cauchy_mean),
    (
        "assume a > 0; t ~ Beta(a, 10); find solve(median(t) = 0.3, a)",
        lambda: optimize.brentq(lambda a: stats.beta.median(a, 10) - 0.3, 1, 20),
    ),
    ("assume s > 0; t ~ Gamma(3, rate=s); find solve(2 = quantile(t, 0.9), s)", lambda: stats.gamma.ppf(0.9, 3) / 2),
    ("assume s > 0; t ~ Normal(0, sd=s); find solve(P(abs(t) < 1) = 0.95, s)", lambda: 1 / stats.norm.ppf(0.975)),
    ("assume n in {1..15}; b[i] ~ draw from {r: 9, w: 6}; find solve(P(all(b[1..n] = r)) = 12/35, n)", lambda: 2),
]


@pytest.mark.parametrize(("text", "reference"), UNIQUE)
def test_one_value(text, reference):
    assert list(map(number, answers(text)[0].exact)) == pytest.approx([reference()])


def test_every_median_is_a_best_action():
    (answer,) = answers("x ~ {1: 1/4, 2: 1/4, 5: 1/2}; find argmin(E(abs(x - d)), d)")
    assert isinstance(answer, Range) and (answer.low, answer.high) == (2, 5)


def test_an_infinite_risk_has_no_best_action():
    with pytest.raises(Undefined):
        answers("x ~ Cauchy(0, 1); find argmin(E(abs(x - d)), d)")


def dice_reach(n):
    masses = np.ones(1)
    for _ in range(n):
        masses = np.convolve(masses, [0] + [1 / 6] * 6)
    return masses[30:].sum() > 0.5


TOSSES = "t ~ Beta(2, 2); x ~ Binomial(2*n, t); observe x = n"
CHAIN = "z[1] ~ Bernoulli(0); z[i] ~ Bernoulli(0.5 if z[i-1] = 1 else 0.1)"
CHANGING_CHAIN = "z[1] ~ Bernoulli(0); z[i] ~ Bernoulli(0.5 if z[i-1] = 1 else 1/(10 + i mod 2))"
LEAST = [
    (TOSSES, "SD(t) < 0.01", lambda n: 4 * (2 * n + 5) > 10_000),
    (TOSSES, "P(0.45 < t < 0.55) > 0.95", lambda n: stats.beta.cdf(0.45, n + 2, n + 2) < 0.025),
    (TOSSES, "quantile(t, 0.05) > 0.45", lambda n: stats.beta.ppf(0.05, n + 2, n + 2) > 0.45),
    (TOSSES, "quantile(t, 0.9) - quantile(t, 0.1) < 0.3", lambda n: stats.beta.ppf(0.9, n + 2, n + 2) < 0.65),
    ("x ~ Binomial(n, 0.3)", "median(x) >= 5", lambda n: stats.binom.median(n, 0.3) >= 5),
    ("x ~ Binomial(n, 0.02)", "quantile(x, 0.5) > 4", lambda n: stats.binom.median(n, 0.02) > 4),
    ("d[i] ~ Uniform{1..6}", "P(sum(d[1..n]) >= 30) > 0.5", dice_reach),
    ("b[i] ~ draw from {r: 9, w: 6}", "P(any(b[1..n] = w)) > 0.99", lambda n: 100 * comb(9, n) < comb(15, n)),
    (CHAIN, "P(z[n] = 1) > 0.16", lambda n: (1 - 0.4 ** (n - 1)) / 6 > 0.16),
    (
        "x ~ Uniform{1..n}; y ~ Uniform{1..n}",
        "P(x*y > 50) > 0.5",
        lambda n: 2 * sum(x * y > 50 for x, y in product(range(1, n + 1), repeat=2)) > n * n,
    ),
    ("x ~ Uniform{1..n}; observe x = 7", "evidence < 0.5", lambda n: n >= 7),
]


@pytest.mark.parametrize(("model", "condition", "reference"), LEAST)
def test_least(model, condition, reference):
    assert answers(f"assume n in {{1..oo}}; {model}; find least({condition}, n)")[0].exact == first(reference)


def test_a_scan_ends_at_a_limit_or_at_the_last_value():
    question = f"{CHANGING_CHAIN}; find least(P(z[n] = 1) > 0.2, n)"
    with limits.raised(terms=300), pytest.raises(Limit, match="got as far as"):
        answers(f"assume n in {{1..oo}}; {question}")
    with pytest.raises(Undefined, match="no whole value"):
        answers(f"assume n in {{1..9}}; {question}")


def test_solve_needs_a_last_value_to_scan():
    with pytest.raises(Limit, match="no last value"):
        answers(f"assume n in {{1..oo}}; {CHANGING_CHAIN}; find solve(P(z[n] = 1) = 0.1, n)")


def test_a_fault_at_every_value_is_reported():
    with pytest.raises(InvalidDistribution):
        answers("assume n in {2..5}; x[i] ~ Bernoulli(n); find least(P(sum(x[1..n]) > 1) > 0.5, n)")


def test_the_best_listed_value_of_a_symbol_of_the_model():
    [found] = answers("assume n in {1..oo}; y ~ Binomial(n, 1/3); find argmax(P(y = 2), n in {1..10})")
    chances = {n: sp.binomial(n, 2) * sp.Rational(2, 3) ** n for n in range(1, 11)}
    assert list(found.exact) == [n for n, chance in chances.items() if chance == max(chances.values())]


SHRINKAGE = "assume tau^2 > 0; m[j] ~ Normal(0, sd=tau); y[j] ~ Normal(m[j], 1); observe y = [3, 1]; "


def test_the_best_value_of_a_square():
    [found] = answers(SHRINKAGE + "find argmax(evidence, tau^2)")
    assert found.exact == ((9 + 1) // 2 - 1,)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("argmax(evidence, tau)", "not its root"),
        ("argmax(evidence, tua)", "does not depend on `tua`"),
        ("argmax(likelihood(p), p)", "mle"),
    ],
)
def test_an_action_that_the_objective_only_seems_to_hold(question, words):
    assert words in refusal(f"{SHRINKAGE}p ~ Beta(1, 1); find {question}").message


def test_the_best_multiple_of_a_sample_variance():
    model = "assume n in {2..oo}; v ~ InverseGamma(3, 2); y[i] ~ Normal(0, var=v)"
    [found] = answers(f"{model}; find argmin(E((c*var(y[1..n]) - v)^2), c)")
    [n] = found.exact[0].free_symbols
    assert sp.cancel(found.exact[0] - (n - 1) / (n + 1)) == 0
