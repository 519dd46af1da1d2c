"""Priors, updates and summaries. Expected values are worked out apart from the engine, or by scipy."""

from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given as for_all
from hypothesis import strategies as st
from scipy import stats

import exactbayes as eb
from exactbayes import Bernoulli, Beta, Binomial, Density, DiscreteUniform, Gamma, Normal, Poisson, Table, Uniform

R = sp.Rational
t, s = sp.symbols("t s")
a, b = sp.symbols("a b", positive=True)
n, k = sp.symbols("n k", integer=True, positive=True)


def test_a_uniform_coin_after_one_tail():
    post = Uniform(0, 1).update(Bernoulli, [0])
    assert isinstance(post, Beta)
    assert (repr(post), post.family, post.parameters, post.b) == ("Beta(1, 2)", "Beta", {"a": 1, "b": 2}, 2)
    assert (post.pdf(t), post.cdf(t), post.mean(), post.evidence) == (2 - 2 * t, 2 * t - t**2, R(1, 3), R(1, 2))
    assert (post.pdf(2), post.cdf(2), post.sf(0.5), post.support) == (0, 1, R(1, 4), sp.Interval(0, 1))


@pytest.mark.parametrize(
    "arguments",
    [
        (Bernoulli, [1] * 7 + [0] * 3),
        (lambda p: Binomial(10, p), 7),
        (Binomial(10, t), [7]),
        (t**7 * (1 - t) ** 3,),
        (lambda p: p**7 * (1 - p) ** 3,),
        (lambda p: sp.exp(7 * sp.log(p)) * (1 - p) ** 3,),
        (sp.Lambda(s, s**7 * (1 - s) ** 3),),
    ],
)
@pytest.mark.parametrize("prior", [Beta(3, 1), Density(3 * t**2, (t, 0, 1))])
def test_each_way_to_give_a_likelihood(prior, arguments):
    assert prior.update(*arguments) == Beta(10, 4)


@pytest.mark.parametrize(
    "arguments",
    [
        ({"fair": 0.25, "trick": 1},),
        ({"fair": Bernoulli(0.5), "trick": Bernoulli(1)}, [1, 1]),
        (lambda coin: 0.25 if coin == "fair" else 1,),
        (lambda coin: Bernoulli({"fair": 0.5, "trick": 1}[coin]), [True, True]),
    ],
)
def test_each_way_to_update_a_table(arguments):
    post = Table({"fair": "1/2", "trick": "1/2"}).update(*arguments)
    assert post.table == {"fair": R(1, 5), "trick": R(4, 5)}
    assert (post["fair"], post.evidence, post.mode(), list(post)) == (R(1, 5), R(5, 8), "trick", ["fair", "trick"])


@for_all(st.lists(st.integers(0, 3), max_size=5))
def test_one_at_a_time_is_all_at_once(counts):
    post = prior = Gamma(2, rate=3)
    chances = []
    for count in counts:
        chances.append(post.predictive(Poisson)[count])
        post = post.update(Poisson, count)
    assert post == prior.update(Poisson, counts) == Gamma(2 + sum(counts), rate=3 + len(counts))
    assert post.evidence == sp.Mul(*chances)


def test_summaries_agree_with_scipy():
    post, theirs = Beta(2, 2).update(lambda p: Binomial(10, p), 7), stats.beta(9, 5)
    ours = [post.mean(), post.var(), post.sd(), post.median(), *post.interval(0.9), post.entropy(), post.moment(3)]
    expected = [theirs.mean(), theirs.var(), theirs.std(), theirs.median(), *theirs.interval(0.9), theirs.entropy()]
    assert [float(value) for value in ours] == pytest.approx([*expected, theirs.moment(3)], rel=1e-10)
    low, high = map(float, post.hdi(0.9))
    assert (theirs.pdf(low), theirs.cdf(high) - theirs.cdf(low)) == pytest.approx((theirs.pdf(high), 0.9))
    assert post.P(t > 0.5) == post.P(lambda p: p > 0.5) == R(7099, 8192)
    assert post.expect(t * (1 - t)) == R(9 * 5, 14 * 15)
    assert post.predictive() == eb.BetaBinomial(10, 9, 5)


def test_a_number_without_a_formula_gives_any_digits():
    median = Beta(3, 2).median()
    assert isinstance(median, eb.Proven)
    near = median.evalf(50)
    assert abs(4 * near**3 - 3 * near**4 - R(1, 2)) < R(1, 10**48)
    assert float(Beta(3, 2).cdf(median)) == pytest.approx(0.5)


def test_results_hold_the_users_own_symbols():
    rate = sp.Symbol("λ", positive=True)
    assert Poisson(rate).var() is rate
    assert Beta(a, b).update(Bernoulli, [1, 1]).update(Bernoulli, [0]).parameters == {"a": a + 2, "b": b + 1}
    assert Beta(a, b).update(lambda p: Binomial(n, p), k).mean() == (a + k) / (a + b + n)
    assert Beta(t, s).mean() == t / (s + t)


def test_a_formula_says_where_it_holds():
    mean = eb.InverseGamma(a, b).mean()
    assert mean.subs({a: 3, b: 4}) == 2
    assert mean.subs({a: R(1, 2), b: 4}) is sp.nan
    assert eb.InverseGamma(a, b).assuming(a > 1).mean() == b / (a - 1)


def test_a_hidden_name_never_captures_a_symbol():
    theta, x = sp.symbols("theta x", positive=True)
    assert Beta(theta, x).update(Bernoulli, [1]).mean() == (theta + 1) / (theta + x + 1)
    assert Beta(2, 1).cdf(x) == x**2
    with pytest.raises(eb.BadSyntax, match="both a sympy symbol and a random variable"):
        Normal(0, 1).update(lambda theta: Normal(theta, sd=1), [1]).update(lambda m: Normal(m, sd=theta), [1])


def test_a_posterior_is_a_prior_again():
    spike = eb.Mixture((0.5, eb.Point(0.5)), (0.5, Beta(1, 1))).update(Bernoulli, [1, 1, 1])
    assert spike[0.5] == R(1, 3)
    assert eb.find(eb.rv("p", spike)) == spike
    apart = eb.Mixture((0.5, Uniform(0, 1)), (0.5, Uniform(2, 3))).update(lambda m: m)
    assert apart.truncated(0, 2.5).mean() == (R(1, 3) + (R(5, 2) ** 3 - 8) / 3) / (R(1, 2) + (R(5, 2) ** 2 - 4) / 2)


def test_finite_and_vector_distributions():
    dice = DiscreteUniform([4, 6, 8]).update(lambda sides: DiscreteUniform(1, sides), 6)
    assert dice.items() == [(6, R(4, 7)), (8, R(3, 7))]
    assert DiscreteUniform(1, 3).mode() == [1, 2, 3]
    assert Uniform(0, 1).mode() == sp.Interval(0, 1)
    shares = eb.Dirichlet([1, 1, 1]).update(lambda p: eb.Multinomial(5, p), [1, 1, 3])
    assert shares.mean() == (R(1, 4), R(1, 4), R(1, 2))
    assert Table({("a", 1): 0.5, ("b", 2): 0.5}).update(lambda u, v: v)["a", 1] == Fraction(1, 3)


def test_equality_is_of_distributions_not_of_names():
    assert Uniform(0, 1) == Beta(1, 1) != Beta(1, 2)
    assert Gamma(1, rate=2) == eb.Exponential(mean=0.5)
    assert Density(2 * t, (t, 0, 1)) == Beta(2, 1) != Density(t / 2, (t, 0, 2))
