"""Modes, quantiles, regions and entropies, against scipy's distributions and against textbook formulas."""

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, stats
from solving import answers, number, values

from exactbayes.errors import Undefined, Unsupported
from exactbayes.model.answers import Range

CONTINUOUS = {
    "Beta(3, 9)": stats.beta(3, 9),
    "Beta(601.5, 399.5)": stats.beta(601.5, 399.5),
    "Gamma(2.5, rate=2)": stats.gamma(2.5, scale=0.5),
    "InverseGamma(3, 2)": stats.invgamma(3, scale=2),
    "StudentT(3, 1, 2)": stats.t(3, 1, 2),
    "LogNormal(1, sd=0.5)": stats.lognorm(0.5, scale=np.e),
    "Weibull(shape=3, scale=2)": stats.weibull_min(3, scale=2),
    "Laplace(1, 2)": stats.laplace(1, 2),
}
DISCRETE = {
    "Poisson(4)": stats.poisson(4),
    "Binomial(9, 0.5)": stats.binom(9, 0.5),
    "Binomial(400, 0.31)": stats.binom(400, 0.31),
    "NegativeBinomial(3, 0.25, count=failures)": stats.nbinom(3, 0.25),
}
ALL = "find interval(x, 90%); find hdi(x, 90%); find mode(x); find entropy(x)"


def numbers(text):
    found = [answer.exact if isinstance(answer.exact, tuple) else [answer.exact] for answer in answers(text)]
    return [list(map(number, parts)) for parts in found]


@pytest.mark.parametrize("law", CONTINUOUS)
def test_a_density(law):
    reference = CONTINUOUS[law]
    interval, hdi, mode, entropy = numbers(f"x ~ {law}; {ALL}")
    assert interval == pytest.approx(reference.interval(0.9))
    assert np.diff(reference.cdf(hdi)) == pytest.approx([0.9])
    assert reference.pdf(hdi[0]) == pytest.approx(reference.pdf(hdi[1]))
    peak = optimize.minimize_scalar(lambda x: -reference.logpdf(x), bounds=hdi, options={"xatol": 1e-9})
    assert mode == pytest.approx([peak.x], rel=1e-5)
    assert entropy == pytest.approx([reference.entropy()])


@pytest.mark.parametrize("law", DISCRETE)
def test_a_mass_function(law):
    reference = DISCRETE[law]
    interval, hdi, mode, entropy = numbers(f"x ~ {law}; {ALL}")
    masses = reference.pmf(np.arange(500))
    ranked = np.sort(masses)[::-1]
    taken = np.flatnonzero(masses >= ranked[np.searchsorted(ranked.cumsum(), 0.9)] * (1 - 1e-12))
    assert interval == list(reference.interval(0.9))
    assert hdi == [taken[0], taken[-1]]
    assert mode == list(np.flatnonzero(masses >= ranked[0] * (1 - 1e-12)))
    assert entropy == pytest.approx([stats.entropy(masses)])


@pytest.mark.parametrize(
    ("law", "parts"),
    [
        ("Beta(0.5, 0.7)", [(1, stats.beta(0.5, 0.7))]),
        ("Mixture(0.5: Beta(2, 30), 0.5: Beta(30, 2))", [(0.5, stats.beta(2, 30)), (0.5, stats.beta(30, 2))]),
        ("Mixture(0.4: Beta(2.5, 30), 0.6: Beta(30, 2.5))", [(0.4, stats.beta(2.5, 30)), (0.6, stats.beta(30, 2.5))]),
        ("Mixture(0.4: Normal(0, 1), 0.6: Normal(9, sd=2))", [(0.4, stats.norm()), (0.6, stats.norm(9, 2))]),
    ],
)
def test_a_region_in_two_pieces(law, parts):
    (ends,) = numbers(f"x ~ {law}; find hdi(x, 80%)")
    below = sum(weight * part.cdf(ends) for weight, part in parts)
    heights = sum(weight * part.pdf([end for end in ends if end not in (0, 1)]) for weight, part in parts)
    assert below @ [-1, 1, -1, 1] == pytest.approx(0.8)
    assert heights == pytest.approx(heights[0])


SPIKE = "x ~ Mixture(0.3: Point(0), 0.7: Uniform(-1, 6))"
NORMAL_DATA = "m ~ Normal(0, 1); v ~ InverseGamma(1, 1); x[i] ~ Normal(m, var=v); observe x = [1, 2, 6]"
FORMULAS = [
    ("assume a, b > 1; x ~ Beta(a, b); find mode(x)", "((a - 1)/(a + b - 2),)"),
    ("assume a > 0; x ~ Gamma(a, rate=2); find mode(x)", "(Max(a - 1, 0)/2,)"),
    ("assume a, b > 0; x ~ LogNormal(a, var=b); find mode(x)", "(exp(a - b),)"),
    (
        "assume a in Reals; m ~ Laplace(0, 1); x ~ Normal(m, 1); observe x = a; find mode(m)",
        "(Max(a-1, 0) + Min(a+1, 0),)",
    ),
    ("assume a, b > 0; x ~ Weibull(shape=a, scale=b); find median(x)", "b*log(2)**(1/a)"),
    ("assume a > 0; x ~ Exponential(rate=a); find hdi(x, 0.9)", "(0, log(10)/a)"),
    ("assume a > 0; x ~ Normal(0, var=a); find entropy(x)", "log(2*pi*E*a)/2"),
    ("x ~ Beta(1/2, 1/2); find mode(x)", "(0, 1)"),
    ("x ~ density 1 - abs(x) on [-1, 1]; find hdi(x, 75%)", "(-1/2, 1/2)"),
    (f"{SPIKE}; find mode(x)", "(0,)"),
    (f"{SPIKE}; find interval(x, 40%)", "(0, 3)"),
    ("t ~ proportional 1/t on (0, oo); x[i] ~ Uniform(0, t); observe x = [1.2, 3.4]; find mle(t)", "(17/5,)"),
    (f"{NORMAL_DATA}; find mle(m, v)", "((3, 14/3),)"),
    ("p ~ Dirichlet([2, 3, 4]); find mode(p)", "((1/6, 1/3, 1/2),)"),
]


def flat(value):
    return [leaf for part in value for leaf in flat(part)] if isinstance(value, tuple | sp.Tuple) else [value]


@pytest.mark.parametrize(("text", "expected"), FORMULAS)
def test_a_formula(text, expected):
    (answer,) = answers(text)
    assert not answer.provisos
    for found, wanted in zip(flat(answer.exact), flat(sp.sympify(expected)), strict=True):
        for point in ({"a": "-5/2"}, {"a": "1/3", "b": "5/4"}, {"a": "7/2", "b": "3"}):
            known = {x: sp.Rational(point.get(x.name, 1)) for x in answer.find.model.symbols}
            if all(one.holds.xreplace(known) for one in answer.find.model.assumptions):
                assert number(found.xreplace(known)) == pytest.approx(float(sp.sympify(wanted).subs(point)))


def test_a_mode_that_needs_a_condition_states_it():
    (answer,) = answers("assume a, b > 0; x ~ Beta(a, b); find mode(x)")
    a, b = answer.find.model.symbols
    assert set(answer.provisos) == {a > 1, b > 1}


def test_a_plateau_is_a_range():
    (answer,) = answers("m ~ Uniform(-10, 10); x[i] ~ Laplace(m, 1); observe x = [1, 2, 4, 7]; find mle(m)")
    assert isinstance(answer, Range) and (answer.low, answer.high) == (2, 4)


def test_a_quantile_at_a_step_is_the_lower_value():
    assert values("x ~ Binomial(9, 0.5); find median(x)") == [4]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("x ~ Uniform(0, 2); find hdi(x, 50%)", Undefined),
        (f"{SPIKE}; find entropy(x)", Undefined),
        ("assume a > 0; x ~ Beta(a, 2.5); find median(x)", Unsupported),
    ],
)
def test_refusals(text, error):
    with pytest.raises(error):
        answers(text)
