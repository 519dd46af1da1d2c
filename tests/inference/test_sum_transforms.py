"""Means of exponentials, products, waves and powers of draws and of their sums, against direct numerical sums."""

import cmath
import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from exactbayes.calculus.numerics.balls import enclose
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.questions.answering import answer
from exactbayes.language.problem import read
from exactbayes.model.questions import Find

K = np.arange(400)
SYMBOLS = "assume n in {1..oo}; assume t > 0; "


def solved(text):
    *_, find = (item for item in read(SYMBOLS + text) if isinstance(item, Find))
    return answer(find)


def value(found, n=7, t=2):
    values = {sp.Symbol("n", real=True): sp.S(n), sp.Symbol("t", real=True): sp.S(t)}
    return float(enclose(found.exact.xreplace(values), 40).mid())


@pytest.mark.parametrize(
    ("law", "mass"),
    [
        ("Poisson(5)", stats.poisson.pmf(K, 5)),
        ("Geometric(1/3, count=trials)", stats.geom.pmf(K, 1 / 3)),
        ("NegativeBinomial(5/2, 1/3, count=failures)", stats.nbinom.pmf(K, 2.5, 1 / 3)),
        ("Binomial(n, 4/5)", stats.binom.pmf(K, 7, 0.8)),
        ("Uniform{1..n}", stats.randint.pmf(K, 1, 8)),
    ],
)
def test_waves_of_a_count(law, mass):
    cosine, sine = solved(f"x ~ {law}; find E(cos(t*x))"), solved(f"x ~ {law}; find E(sin(t*x + 1))")
    assert not cosine.exact.has(sp.Sum) and not sine.exact.has(sp.Sum)
    for t in (1, 2, 3, 4, 10):
        assert value(cosine, t=t) == pytest.approx(mass @ np.cos(t * K))
        assert value(sine, t=t) == pytest.approx(mass @ np.sin(t * K + 1))


def test_a_wave_beside_other_factors():
    found = solved("x ~ Poisson(5); find E(x*cos(x)^2)")
    assert value(found) == pytest.approx(stats.poisson.pmf(K, 5) @ (K * np.cos(K) ** 2))


def of_dice(function, count):
    """The mean of a function of the sum of so many dice."""
    mass = np.polynomial.polynomial.polypow([0, *[1 / 6] * 6], count)
    return mass @ function(np.arange(len(mass), dtype=float))


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("exp(-t*@/5)", lambda s: np.exp(-2 * s / 5)),
        ("(-1/2)^@", lambda s: (-0.5) ** s),
        ("@^7", lambda s: s**7),
        ("@^2*2^(1 - @)", lambda s: s**2 * 2 ** (1 - s)),
        ("@*sin(@ + 1)", lambda s: s * np.sin(s + 1)),
    ],
)
def test_a_sum_of_a_symbolic_number_of_dice(formula, function):
    found = solved(f"d[i] ~ Uniform{{1..6}}; find E({formula.replace('@', 'sum(d[1..n])')})")
    for count in (1, 2, 7):
        assert value(found, n=count) == pytest.approx(of_dice(function, count))


def test_a_random_number_of_terms():
    text = "m ~ Poisson(3); x[i] ~ Uniform(0, 1); find "
    assert value(solved(text + "E(exp(sum(x[1..m])))")) == pytest.approx(math.exp(3 * (math.e - 2)))
    assert value(solved(text + "E(product(x[1..m]))")) == pytest.approx(math.exp(-1.5))
    assert value(solved(text + "E(cos(sum(x[1..m])))")) == pytest.approx(
        cmath.exp(3 * ((cmath.exp(1j) - 1) / 1j - 1)).real
    )


def test_draws_that_share_a_parent():
    found = solved("p ~ Beta(2, 2); b[i] ~ Bernoulli(p); observe b = [1]; find E(product(1 + b[2..n+1]))")
    assert value(found) == pytest.approx(integrate.quad(lambda p: (1 + p) ** 7 * stats.beta.pdf(p, 3, 2), 0, 1)[0])


def test_where_a_transform_diverges():
    text = "x[i] ~ Laplace(0, 1); m ~ Geometric(1/2, count=trials); find "
    found = solved(text + "E(exp(t*sum(x[1..n])))")
    assert found.provisos == (sp.Symbol("t", real=True) < 1,)
    assert value(found, t=sp.S.Half) == pytest.approx((4 / 3) ** 7)
    assert solved(text + "E(exp(2*sum(x[1..n])))").exact == sp.oo
    assert solved(text + "E(exp(3*sum(x[1..m])/4))").exact == sp.oo


@pytest.mark.parametrize(
    "text",
    [
        "x[i] ~ Cauchy(0, 1); find E(product(x[1..n]))",
        "m ~ Poisson(2); x[i] ~ Laplace(0, 1); find E(exp(2*sum(x[1..m])/m))",
        "v ~ InverseGamma(1, 1); x[i] ~ Normal(0, var=v); find E(product(x[1..n]))",
        "m ~ Geometric(1/2, count=trials); x[i] ~ Uniform(-8, 8); find E(product(x[1..m]))",
    ],
)
def test_signs_do_not_hide_that_there_is_no_mean(text):
    with pytest.raises((Undefined, Unsupported)):
        solved(text)


@pytest.mark.parametrize("law", ["Exponential(rate=1)", "Cauchy(0, 1)", "Laplace(0, 1)"])
def test_only_the_empty_sum_has_a_finite_mean(law):
    found = solved(f"assume k in {{0..oo}}; x[i] ~ {law}; find E(exp(2*sum(x[1..k])))")
    assert not found.provisos
    assert [found.exact.subs(sp.Symbol("k", real=True), k) for k in (0, 1, 5)] == [1, sp.oo, sp.oo]


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("r ~ Uniform(1, 3); x[i] ~ Laplace(0, 1/r); find E(exp(2*sum(x[1..10])))", sp.oo),
        ("m ~ Poisson(2); x[i] ~ Laplace(0, 1); find E(1 - exp(2*sum(x[1..m])))", -sp.oo),
        ("m ~ Poisson(2); x[i] ~ Laplace(0, 1); find E(exp(2*sum(x[1..m])) | m = 0)", 1),
        ("m ~ Geometric(1/2, count=failures); find E(2^m*cos(2*pi*m))", sp.oo),
        ("m ~ Geometric(1/2, count=failures); find E(2^m*sin(pi*m))", 0),
    ],
)
def test_divergence_that_turns_on_a_count_or_a_parent(text, exact):
    assert solved(text).exact == exact


@pytest.mark.parametrize(
    "text",
    [
        "x ~ Exponential(rate=1); find E(exp(x)*cos(x))",
        "x ~ Exponential(rate=1); find E(exp(x)*sin(x)/(1 + x))",
        "x ~ Cauchy(1, 2); find E(x*cos(x))",
        "m ~ Geometric(1/2, count=failures); find E((-2)^m)",
        "m ~ Geometric(1/2, count=failures); find E(2^m*cos(m))",
        "m ~ Geometric(1/2, count=failures); find E(2^m*cos(pi*m))",
    ],
)
def test_means_that_do_not_exist(text):
    with pytest.raises(Undefined):
        solved(text)


def test_a_mean_in_doubt_is_no_value():
    with pytest.raises(Unsupported, match="whether this mean exists"):
        solved("m ~ Geometric(1/2, count=failures); find E(2^m*(cos(m) + cos(2*m)))")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x[i] ~ Exponential(rate=2); s = sum(x[1..m]); find E(exp(s)*cos(s))", math.cos(3)),
        ("x[i] ~ Exponential(rate=2); find E(cos(sum(x[1..m])))", math.exp(-0.6) * math.cos(1.2)),
        (
            "x[i] ~ Normal(0, 1); find E(exp(sum(x[2..m])) | m > 0)",
            stats.poisson.pmf(K[1:], 3) @ np.exp(K[:-1] / 2) / stats.poisson.sf(0, 3),
        ),
        ("x[i] ~ Bernoulli(1/2); find E(sum(x[3..m]))", stats.poisson.pmf(K, 3) @ np.maximum(K - 2, 0) / 2),
        ("x[i] ~ Cauchy(0, 1); find E(cos(sum(x[1..m])))", math.exp(3 * (1 / math.e - 1))),
        ("x ~ StudentT(3); find E(cos(x))", (1 + math.sqrt(3)) * math.exp(-math.sqrt(3))),
    ],
)
def test_compound_sums_have_formulas(text, expected):
    found = solved("m ~ Poisson(3); " + text)
    assert not found.exact.has(sp.Sum, sp.Integral)
    assert value(found) == pytest.approx(expected)
