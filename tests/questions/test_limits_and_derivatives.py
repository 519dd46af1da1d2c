"""Limits and derivatives of answers, against a book's values and against mpmath far along the way."""

import random

import mpmath as mp
import pytest
import sympy as sp
from solving import answers, refusal, values
from symbolic_data import at_numbers

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.calculus.integration.limiting import Approach
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.plain import plain
from exactbayes.inference.summaries.case_splits import CaseSplit

COIN = "assume a, b > 0; assume n in {1..oo}; assume k in {0..n}; t ~ Beta(a, b); y ~ Binomial(n, t); observe y = k"
TOSSES = "assume a, b > 0; assume n in {1..oo}; t ~ Beta(a, b); x[i] ~ Bernoulli(t); observe x[1..n]"
NORMAL = "assume m in Reals; assume s > 0; x ~ Normal(m, sd=s)"
GAMMA = "assume a > 0; x ~ Gamma(a, rate=a)"
TREND = "assume n in {1..oo}; b ~ Normal(0, 1); y[i] ~ Normal(b*i, sd=1); observe y[1..n]"
SCHOOLS = (
    "assume n in {1..oo}; assume s[1..n] > 0; assume tau > 0; mu ~ proportional 1 on (-oo, oo); "
    "t[j] ~ Normal(mu, sd=tau); y[j] ~ Normal(t[j], sd=s[j]); observe y[1..n]"
)
POINT = {"a": 2, "b": 3, "n": 2, "k": 1, "m": -2, "s": 5, "t": sp.Rational(1, 3), "tau": 2}
DATA = {"x": [1, 0], "y": [1, 4], "s": [1, 2]}


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (f"{COIN}; find limit(limit(E(t), a, 0), b, 0)", "1/2"),
        (f"{COIN}; find limit(E(t), n, oo)", "0"),
        (f"{TOSSES}; find limit(E(t), n, oo)", "1/2"),
        (f"{TOSSES}; find limit(n*Var(t), n, oo)", "1/4"),
        (f"{NORMAL}; find limit(P(x > 0), s, 0)", "0"),
        (f"{NORMAL}; find limit(E(x)/s, s, 0)", "-oo"),
        (f"{NORMAL}; find limit(m*E(x | x > 0), m, -oo)", "-25"),
        (f"{GAMMA}; find limit(a*E(log(x)), a, oo)", "-1/2"),
        (f"{GAMMA}; find limit(a*(1 - E(sqrt(x))), a, oo)", "1/8"),
        (f"{GAMMA}; find limit(E(1/x), a, 0)", "oo"),
        (f"{SCHOOLS}; find limit(E(mu), tau, oo)", "5/2"),
        (f"{SCHOOLS}; find limit(E(mu), tau, 0)", "8/5"),
        ("assume t in Reals; x ~ Uniform(0, 1); find limit(derivative(derivative(E(exp(t*x)), t), t), t, 0)", "1/3"),
        ("assume n in {1..oo}; x[i] ~ Exponential(rate=1); find limit(E(max(x[1..n])) - log(n), n, oo)", "EulerGamma"),
        (f"{COIN}; find derivative(log(likelihood(t)), t)", "3/2"),
        (f"{COIN}; find derivative(log(likelihood(t)), logit(t))", "1/3"),
        (f"{COIN}; find derivative(E(t), a)", "4/49"),
        (f"{SCHOOLS}; find derivative(1/Var(mu), tau)", "-4/25 - 4/64"),
        (
            "assume m in Reals; assume n in {1..oo}; y[i] ~ Normal(m, sd=1); observe y[1..n]; "
            "find derivative(log(evidence), m)",
            "9",
        ),
        (
            "assume n in {1..oo}; t ~ Normal(0, 1); y[i] ~ Cauchy(t, 1); observe y[1..n]; "
            "find derivative(log(likelihood(t)), t)",
            "12/13 + 33/65",
        ),
        (
            "t[j] ~ Beta(1, 1); y[j] ~ Binomial(3, t[j]); observe y = [3]; "
            "find derivative(log(likelihood(t[1])), t[1])*t[1]",
            "3",
        ),
    ],
)
def test_the_value_is_the_books(problem, expected):
    [found] = answers(problem)
    assert at_numbers(found.exact, POINT, DATA) == sp.sympify(expected)


def test_the_limit_goes_by_the_sign_of_a_symbol():
    [found] = values(f"{NORMAL}; find limit(P(x > 0), s, 0)")
    assert [found.subs(sp.Symbol("m"), m) for m in (-1, 0, 1)] == [0, sp.S.Half, 1]


@pytest.mark.parametrize(
    ("problem", "family", "arguments"),
    [
        (f"{COIN}; find limit(limit(t, a, 0), b, 0)", "Beta", "(k, -k + n)"),
        ("assume v > 0; y ~ StudentT(v); find limit(y, v, oo)", "Normal", "(0, 1)"),
        (
            "assume c > 0; assume n in {1..oo}; assume n > c; y ~ Binomial(n, c/n); find limit(y, n, oo)",
            "Poisson",
            "(c,)",
        ),
        ("assume s > 0; y ~ BetaBinomial(4, s, 2s); find limit(y, s, oo)", "Binomial", "(4, 1/3)"),
        ("assume n in {1..oo}; x[i] ~ Uniform(0, 1); find limit(n*min(x[1..n]), n, oo)", "Exponential", "(1,)"),
    ],
)
def test_a_distribution_has_a_limit(problem, family, arguments):
    [found] = answers(problem)
    assert (found.law.family.name, str(found.law.arguments)) == (family, arguments)


def test_a_distribution_may_become_a_point():
    [found] = answers(f"{GAMMA}; find limit(x, a, oo)")
    assert (found.marginal.atoms, found.marginal.pieces) == ({(1,): 1}, ())


def test_an_interval_has_a_limit():
    seen = "assume tau > 0; t ~ Normal(0, sd=tau); y ~ Normal(t, sd=2); observe y = 3"
    [found] = values(f"{seen}; find limit(quantile(t, 0.975), tau, oo)")
    [ends] = answers(f"{seen}; find limit(interval(t, 95%), tau, oo)")
    assert [float(plain(end)) for end in ends.exact] == pytest.approx([3 - 2 * 1.959963985, float(found)])


def test_a_kink_is_left_out_of_a_derivative():
    [found] = answers("assume a in Reals; find derivative(abs(a), a)")
    assert list(map(str, found.provisos)) == ["Ne(a, 0)"]


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        (f"{NORMAL}; find limit(x, s, oo)", "undefined"),
        (f"{NORMAL}; find limit(abs(E(x))/m, m, 0)", "undefined"),
        (f"{NORMAL}; find limit(E(x), s, -1)", "undefined"),
        (f"{NORMAL}; find limit(E(sin(x)), m, oo)", "unsupported"),
        (f"{NORMAL}; find limit(E(x), x, 0)", "unsupported"),
        (f"{TREND}; find limit(E(b), n, oo)", "unsupported"),
        (f"{COIN}; find limit(E(t), k, oo)", "undefined"),
        (f"{COIN}; find limit(E(t), n, 3)", "undefined"),
        (f"{COIN}; find derivative(E(t), t)", "undefined"),
        (f"{COIN}; find derivative(t, a)", "undefined"),
        (f"{TOSSES}; find derivative(E(t), n)", "undefined"),
        (f"{SCHOOLS}; find derivative(E(mu | t[1..n]), t[1])", "unsupported"),
    ],
)
def test_what_has_none_is_refused(problem, kind):
    assert refusal(problem).kind == kind


@pytest.mark.parametrize("seed", range(25))
def test_a_difference_that_cancels_has_the_limit_that_its_values_near(seed):
    choose, x = random.Random(seed).choice, symbol("x")
    c, d = (sp.Rational(choose([1, 2, 3]), choose([1, 2])) for _ in range(2))
    parts = [sp.sqrt(x**2 + c * x), GammaFn(x + c) / GammaFn(x), (1 + c / x) ** x, sp.polygamma(1, x), sp.atan(x)]
    parts += [sp.erfc(x) * sp.exp(x**2) * x, sp.log(1 + c / x), x + c]
    function = choose(parts) * choose(parts)
    formula = x * (function.xreplace({x: x + d}) / function - 1)
    found = Approach(x, sp.oo, -1, CaseSplit(Facts((x > 0,)))).limit(formula)
    with mp.workdps(80):
        near = sp.lambdify(x, formula.replace(GammaFn, sp.gamma), "mpmath")(mp.mpf(10) ** 12)
    assert float(plain(found)) == pytest.approx(float(near), abs=1e-9)
