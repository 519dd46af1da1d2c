"""The F, logistic, triangular and inverse Gaussian families name what a course derives, and no more."""

import pytest
from catalogue import number
from scipy import stats
from solving import answers, refusal, values

from exactbayes.render.documents.answer_blocks import answer_text

UNIFORMS = "assume w > 0; r ~ Uniform(0, 1); s ~ Uniform(0, 1)"
SQUARES = "assume m, n in {1..oo}; u ~ ChiSquared(m); v ~ ChiSquared(n); t ~ StudentT(n)"


@pytest.mark.parametrize(
    ("model", "subject", "name"),
    [
        (SQUARES, "(u/m)/(v/n)", "F(m, n)"),
        (SQUARES, "t^2", "F(1, n)"),
        ("x ~ F(3, 5)", "1/x", "F(5, 3)"),
        ("x ~ F(4, 4)", "1/x", "BetaPrime(2, 2)"),
        ("x ~ F(4, 4)", "x", "F(4, 4)"),
        (UNIFORMS, "1 - w logit(r)", "Logistic(1, w)"),
        ("a ~ Exponential(1); b ~ Exponential(1)", "log(3a/b)", "Logistic(log(3), 1)"),
        (UNIFORMS, "w(r - s)", "Triangular(low=-w, peak=0, high=w)"),
        ("x ~ Triangular(low=0, peak=1, high=3)", "-2x", "Triangular(low=-6, peak=-2, high=0)"),
        ("x ~ Triangular(low=0, peak=0, high=3)", "x", "Triangular(low=0, peak=0, high=3)"),
        ("x[i] ~ InverseGaussian(mean=2, shape=3)", "mean(x[1..5])", "InverseGaussian(mean=2, shape=15)"),
    ],
)
def test_is_named(model, subject, name):
    [found] = answers(f"{model}; find {subject}")
    assert answer_text(found).splitlines()[0] == f"{subject} ~ {name}"


@pytest.mark.parametrize(
    "problem",
    [
        f"{UNIFORMS}; find r + 2s",
        f"{UNIFORMS}; find 2 max(r, s)",
        "x ~ proportional x if x < 1 else 4 - 2x on [0, 2]; find x",
        "x ~ proportional exp(x)/(1 + exp(x))^3 on (-oo, oo); find x",
        "x ~ proportional exp(-x - 1/x)/sqrt(x) on (0, oo); find x",
    ],
    ids=["trapezium", "one line", "a jump at the peak", "skewed", "reciprocal"],
)
def test_a_near_miss_has_no_name(problem):
    assert answers(problem)[0].law is None


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("F(3, 7)", stats.f(3, 7)),
        ("Logistic(1, 2)", stats.logistic(1, 2)),
        ("Triangular(low=0, peak=1, high=4)", stats.triang(0.25, 0, 4)),
        ("InverseGaussian(mean=2, shape=3)", stats.invgauss(2 / 3, scale=3)),
    ],
)
def test_summaries_agree_with_scipy(law, reference):
    found = values(f"x ~ {law}; find E(x); find Var(x); find P(1/2 < x < 3); find E(x | x > 1); find quantile(x, 0.9)")
    chance, tail = reference.cdf(3) - reference.cdf(0.5), reference.expect(lb=1, conditional=True)
    expected = [reference.mean(), reference.var(), chance, tail, reference.ppf(0.9)]
    assert list(map(number, found)) == pytest.approx(expected)


def test_a_peak_may_turn_out_to_be_an_end():
    problem = (
        "k ~ Uniform{0, 1, 2}; z ~ Triangular(low=0, peak=k, high=2); find P(k = 2 | z = 2); find P(k = 1 | z = 1)"
    )
    assert list(map(number, values(problem))) == [1, 0.5]


def test_a_peak_outside_the_range_is_refused():
    assert "peak must be between" in refusal("z ~ Triangular(low=0, peak=3, high=2); find z").message
