"""A square as the unknown: `sigma^2 ~ ...`."""

import pytest
import sympy as sp
from scipy import stats
from solving import answers, number, refusal, values

DATA = "; y[i] ~ Normal(0, sd=sigma); observe y = [1, 3]; "
POSTERIOR = stats.invgamma(3, scale=7)


@pytest.mark.parametrize("head", ["sigma^2", "σ²", "sigma**2", "sigma^(2)"])
def test_the_square_is_the_unknown(head):
    [found] = answers(f"{head} ~ InverseGamma(2, 2){DATA}find sigma^2")
    assert (found.law.family.name, found.law.arguments) == ("InverseGamma", (3, 7))
    assert [one.name for one in found.marginal.variables] == ["sigma^2"]


def test_the_name_is_the_positive_root():
    mean, chance, root = answers(f"sigma^2 ~ InverseGamma(2, 2){DATA}find E(sigma); find P(sigma < 2); find sigma")
    assert number(mean.exact) == pytest.approx(POSTERIOR.expect(lambda v: v**0.5))
    assert number(chance.exact) == pytest.approx(POSTERIOR.cdf(4))
    [sigma], [piece] = root.marginal.variables, root.marginal.pieces
    assert sigma.name == "sigma"
    assert number(piece.formula.subs(sigma, 3)) == pytest.approx(POSTERIOR.pdf(9) * 6)


def test_a_prior_is_a_density_in_the_square():
    model = "(mu, sigma^2) ~ proportional 1/sigma^2 on Reals, (0, oo); y[i] ~ Normal(mu, sd=sigma)"
    [found] = answers(f"{model}; observe y = [1, 2, 6]; find sigma^2")
    assert found.law.arguments == (1, 7)  # (n - 1)/2, and half the squared deviations


def test_each_group_may_have_a_variance():
    text = "sigma[j]^2 ~ InverseGamma(2, 2); y[j] ~ Normal(0, sd=sigma[j]); observe y = [1, 2]; find E(sigma[2]^2)"
    assert values(text) == [sp.Rational(4) / sp.Rational(3, 2)]


def test_a_square_may_be_assumed_or_defined():
    assert values("assume sigma^2, tau^2 > 0; y ~ Normal(0, sd=sigma); find Var(y)") == [sp.Symbol("sigma^2")]
    assert values("sigma^2 = 4; y ~ Normal(0, sd=sigma); find Var(y); find sigma") == [4, 2]
    assert values(f"tau ~ Gamma(2, rate=2); sigma^2 = 1/tau{DATA}find E(sigma^2)") == [sp.Rational(7, 2)]


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("sigma^2 ~ Normal(0, 1); find E(sigma^2)", "invalid-distribution", "must be 0 or more"),
        ("sigma^2 = -4", "syntax", "0 or more"),
        ("sigma^2 ~ Uniform(0, 1); sigma ~ Uniform(0, 1)", "syntax", "already defined"),
        ("sigma ~ Uniform(0, 1); sigma^2 ~ Uniform(0, 1)", "syntax", "already defined"),
        ("sigma^3 ~ Uniform(0, 1)", "syntax", "not a name to define"),
        ("assume x^2 < 1", "undefined-name", "`x` is not defined"),
    ],
)
def test_refusals(text, kind, words):
    error = refusal(text)
    assert (error.kind, words in error.message) == (kind, True)
