"""Order statistics, against enumeration, quadrature and the textbook's formulas."""

import itertools
import math
from fractions import Fraction as F

import pytest
import sympy as sp
from scipy import integrate, stats
from solving import answers, number, refusal, values

from exactbayes.errors import Undefined, Unsupported

n, k, j = sp.symbols("n k j")


def mean_of_rank(law, count, rank):
    weight = stats.beta(rank, count - rank + 1).pdf
    return integrate.quad(lambda u: law.ppf(u) * weight(u), 0, 1)[0]


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("Exponential(rate=2)", stats.expon(scale=1 / 2)),
        ("Beta(2, 1)", stats.beta(2, 1)),
        ("Laplace(0, 2)", stats.laplace(0, 2)),
        ("Pareto(shape=3, minimum=1)", stats.pareto(3)),
        ("Normal(0, 1)", stats.norm()),
    ],
)
def test_a_rank_of_continuous_draws(text, law):
    mean, chance = answers(f"x[i] ~ {text}; find E(sorted(x[1..4])[2]); find P(sorted(x[1..5])[4] < 3/2)")
    assert number(mean.exact) == pytest.approx(mean_of_rank(law, 4, 2))
    assert number(chance.exact) == pytest.approx(stats.binom.sf(3, 5, law.cdf(1.5)))


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("sorted(d[1..4])[2]", lambda d: sorted(d)[1]),
        ("median(d[1..4])^2", lambda d: F(sorted(d)[1] + sorted(d)[2], 2) ** 2),
        ("sorted(d[1..4])[3]*min(d[1..4])*max(d[1..4])", lambda d: sorted(d)[2] * min(d) * max(d)),
        ("sorted(d[1..4])[3]*sum(d[1..4])", lambda d: sorted(d)[2] * sum(d)),
        ("sorted(d[1..4])[2]*d[1]", lambda d: sorted(d)[1] * d[0]),
        ("median(d[1..3])*median(d[2..4])", lambda d: sorted(d[:3])[1] * sorted(d[1:])[1]),
        ("sorted((d[1..4] - 2)^2)[3]", lambda d: sorted((x - 2) ** 2 for x in d)[2]),
    ],
)
def test_ranks_of_discrete_draws(formula, function):
    chances = {1: F(1, 2), 2: F(1, 3), 5: F(1, 6)}
    rows = itertools.product(chances, repeat=4)
    expected = sum(math.prod(map(chances.get, row)) * function(row) for row in rows)
    assert values(f"d[i] ~ {{1: 1/2, 2: 1/3, 5: 1/6}}; find E({formula})") == [expected]


def test_a_rank_of_counts_with_no_upper_bound():
    [chance] = answers("x[i] ~ Poisson(2); find P(sorted(x[1..5])[2] = 1)")
    at_most = [stats.binom.sf(1, 5, stats.poisson.cdf(value, 2)) for value in (0, 1)]
    assert number(chance.exact) == pytest.approx(at_most[1] - at_most[0])
    assert values("x[i] ~ Geometric(1/2, count=trials); find E(median(x[1..3]))") == [sp.Rational(12, 7)]


def test_symbolic_ranks_of_uniform_draws():
    model = "assume n in {2..oo}; assume k in {2..n}; assume j in {1..k - 1}; x[i] ~ Uniform(0, 1)"
    covariance, median = values(
        model + "; find Cov(sorted(x[1..n])[j], sorted(x[1..n])[k]); find Var(median(x[1..2n+1]))"
    )
    assert sp.cancel(covariance - j * (n - k + 1) / ((n + 1) ** 2 * (n + 2))) == 0
    assert sp.cancel(median - 1 / (8 * n + 12)) == 0


@pytest.mark.parametrize("law", ["Exponential(rate=2)", "Bernoulli(1/3)", "Uniform{1..3}"])
def test_a_symbolic_rank_holds_at_the_ends_of_its_range(law):
    [mean] = answers(f"assume n in {{1..oo}}; assume k in {{1..n}}; x[i] ~ {law}; find E(sorted(x[1..n])[k])")
    assert not mean.provisos
    for count, rank in ((1, 1), (3, 1), (3, 2), (3, 3)):
        [expected] = values(f"x[i] ~ {law}; find E(sorted(x[1..{count}])[{rank}])")
        there = mean.exact.subs({x: {"n": count, "k": rank}[x.name] for x in mean.exact.free_symbols})
        assert number(there) == pytest.approx(float(expected))


def test_observed_ranks_are_data():
    seen = " and ".join(f"sorted(x[1..10])[{rank}] = {time}" for rank, time in enumerate((1, 2, 4), 1))
    [rate] = answers(f"r ~ Gamma(1, rate=1); x[i] ~ Exponential(rate=r); observe {seen}; find r")
    assert rate.law.arguments == (1 + 3, 1 + 1 + 2 + 4 + 7 * 4)


def test_ranks_of_observed_numbers():
    model = "x[i] ~ Normal(0, 1); observe x = [3, 1, 3, 7]"
    assert values(model + "; find E(median(x[1..4])); find E(sorted(-x[1..4])[4])") == [3, -1]


def test_a_rank_and_a_length_may_be_random():
    assert values("k ~ Uniform{1..3}; x[i] ~ Uniform(0, 1); find P(k = 1 | sorted(x[1..3])[k] < 1/2)") == [F(7, 12)]
    model = "n ~ Uniform{2..4}; x[i] ~ Uniform(0, 1)"
    assert values(model + "; find E(sorted(x[1..n])[3] | n > 2)") == [(F(3, 4) + F(3, 5)) / 2]
    assert isinstance(refusal(model + "; find E(sorted(x[1..n])[3])"), Undefined)


def test_a_rank_that_may_not_exist_is_a_proviso():
    model = "assume n in {1..oo}; x[i] ~ Uniform(0, 1)"
    [mean] = answers(model + "; find E(sorted(x[1..n])[2])")
    assert list(map(str, mean.provisos)) == ["2 <= n"]
    assert isinstance(refusal(model + "; find E(sorted(x[1..n])[2]*x[1])"), Unsupported)
