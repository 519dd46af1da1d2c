"""KL, the evidence of one model and empirical Bayes, against scipy's densities and a book's formulas."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, special, stats
from solving import answers, number, refusal, values
from symbolic_data import at_numbers


@pytest.mark.parametrize(
    ("first", "second", "p", "q"),
    [
        ("Gamma(3, rate=2)", "Gamma(5/2, rate=1)", stats.gamma(3, scale=0.5), stats.gamma(2.5)),
        ("Beta(2, 5)", "Beta(3, 3)", stats.beta(2, 5), stats.beta(3, 3)),
        ("Beta(2, 5)", "Exponential(rate=2)", stats.beta(2, 5), stats.expon(scale=0.5)),
        ("Normal(0, 1)", "Laplace(1, 2)", stats.norm(), stats.laplace(1, 2)),
        ("Normal(0, 1)", "Cauchy(0, 1)", stats.norm(), stats.cauchy()),
        ("Poisson(3)", "Poisson(1/2)", stats.poisson(3), stats.poisson(0.5)),
        ("Binomial(3, 1/2)", "Poisson(3/2)", stats.binom(3, 0.5), stats.poisson(1.5)),
        ("Geometric(1/3, count=trials)", "Poisson(2)", stats.geom(1 / 3), stats.poisson(2)),
    ],
)
def test_the_divergence_is_the_mean_log_ratio(first, second, p, q):
    [found] = answers(f"x ~ {first}; y ~ {second}; find KL(x, y)")
    low, high = p.ppf(1e-14), p.isf(1e-14)
    if hasattr(p.dist, "pmf"):
        points = np.arange(low, high + 1)
        expected = (p.pmf(points) * (p.logpmf(points) - q.logpmf(points))).sum()
    else:
        expected = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), low, high, points=[p.median()])[0]
    assert number(found.exact) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Normal(0, 1)", "Exponential(rate=1)"),
        ("Cauchy(0, 1)", "Normal(0, 1)"),
        ("Poisson(1)", "Binomial(3, 1/2)"),
        ("Poisson(1)", "Exponential(rate=1)"),
        ("Uniform(0, 3)", "Mixture(1/2: Uniform(0, 1), 1/2: Uniform(2, 3))"),
        ("Mixture(1/2: Point(0), 1/2: Normal(0, 1))", "Normal(0, 1)"),
        ("{a: 1/2, c: 1/2}", "{a: 1/2, b: 1/2}"),
    ],
)
def test_the_divergence_may_be_infinite(first, second):
    assert values(f"x ~ {first}; y ~ {second}; find KL(x, y)") == [sp.oo]


def test_the_divergence_goes_by_the_supports():
    [found] = values("assume a, b > 0; x ~ Uniform(0, a); y ~ Uniform(0, b); find KL(x, y)")
    assert [found.subs({"a": a, "b": 2}) for a in (1, 2, 3)] == [sp.log(2), 0, sp.oo]


def test_the_divergence_of_two_vectors():
    laws = (
        "x ~ MultivariateNormal([1, 2], cov=[[1, 1/2], [1/2, 1]]); y ~ MultivariateNormal([0, 0], cov=[[2, 0], [0, 1]])"
    )
    [found] = values(f"{laws}; find KL(x, y)")
    assert float(found) == pytest.approx((1.5 + 4.5 - 2 + np.log(2 / 0.75)) / 2)


def test_the_mean_gain_of_information_is_the_mutual_information():
    model = "t ~ Normal(0, sd=2); y ~ Normal(t, sd=1)"
    found = values(f"{model}; find E(KL(t, prior(t) | y)); find E(KL((y | t), y))")
    assert list(map(float, found)) == pytest.approx([np.log(5) / 2] * 2)


def test_an_improper_prior_has_no_divergence():
    error = refusal("t ~ proportional 1 on (-oo, oo); y ~ Normal(t, sd=1); observe y = 0; find KL(t, prior(t))")
    assert error.kind == "undefined"


def test_the_evidence_of_one_model_leaves_out_its_prior_probability():
    model = "H ~ {a: 1/4, b: 3/4}; t | H = a ~ Beta(1, 1); t | H = b ~ Beta(5, 5); y ~ Binomial(4, t); observe y = 4"
    asked = "find evidence | H = a; find (evidence | H = a)/(evidence | H = b); find evidence | t = 1/2"
    assert values(f"{model}; {asked}") == [sp.Rational(1, 5), sp.Rational(143, 70), sp.Rational(1, 16)]


def test_the_evidence_of_one_model_with_symbolic_groups():
    model = "assume m in {1..oo}; H ~ {0: 1/4, 1: 3/4}; t[j] ~ Normal(H, sd=1); y[j] ~ Normal(t[j], sd=1)"
    [found] = answers(f"{model}; observe y[1..m]; find evidence | H = 1")
    there = at_numbers(found.exact, {"m": 2}, {"y": [3, 0]})
    assert float(there) == pytest.approx(stats.norm(1, np.sqrt(2)).pdf([3, 0]).prod())


def test_a_hypothesis_may_cancel_an_improper_prior():
    model = "m ~ proportional 1 on (-oo, oo); y ~ Normal(m, sd=1); observe y = 1"
    assert float(*values(f"{model}; find evidence | m = 0")) == pytest.approx(stats.norm.pdf(1))
    assert refusal(f"{model}; find evidence | m > 0").kind == "undefined"


def test_the_evidence_given_an_event_may_be_open():
    [found] = answers("P(A) = 0.3; P(B) = 0.9; observe B; find evidence | A")
    assert (found.low, found.high) == (sp.Rational(2, 3), 1)


def test_empirical_bayes_for_a_beta_binomial():
    [found] = answers(
        "assume a > 0; t[j] ~ Beta(a, a); y[j] ~ Binomial(10, t[j]); observe y = [1, 8, 5, 9]; find argmax(evidence, a)"
    )
    y = np.array([1, 8, 5, 9])
    best = optimize.minimize_scalar(
        lambda a: (special.betaln(a, a) - special.betaln(a + y, a + 10 - y)).sum(), (0.5, 1, 5)
    )
    assert number(*found.exact) == pytest.approx(best.x, rel=1e-6)


def test_a_symbol_inside_a_statistic_is_not_taken_for_a_constant():
    sample = "assume m in Reals; assume n in {1..oo}; y[i] ~ Normal(m, sd=1); observe y[1..n]"
    for found in answers(f"{sample}; find argmax(evidence, m); find solve(derivative(log(evidence), m) = 0, m)"):
        assert at_numbers(*found.exact, {"n": 2}, {"y": [1, 5]}) == 3
    counts = "assume a > 0; assume n in {1..oo}; r[j] ~ Gamma(a, rate=1); y[j] ~ Poisson(r[j]); observe y[1..n]"
    assert refusal(f"{counts}; find argmax(evidence, a)").kind == "unsupported"
