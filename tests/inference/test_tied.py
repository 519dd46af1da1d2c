"""Variables that a definition ties together have no joint density, but for the parts of a simplex."""

import pytest
import sympy as sp
from solving import answers, refusal, values

R = sp.Rational


@pytest.mark.parametrize(
    "model",
    [
        "x ~ Uniform(0, 1); y = 1 - x",
        "x ~ Normal(0, 1); y = x^2",
        "x ~ Normal(0, 1); y = x^3 + x",
        "x ~ Beta(3, 2); y = x/(1 - x)",
        "x ~ Poisson(2); y = 2x",
        "x ~ Uniform(0, 1); u ~ Uniform(0, 1); y = max(x, u)",
        "x ~ Uniform(0, 1); y ~ Mixture(1/2: Point(1 - x), 1/2: Uniform(0, 1))",
        "assume n in {1..oo}; x ~ Binomial(n, 1/3); y = n - x",
    ],
)
def test_a_function_of_a_variable_is_not_independent_of_it(model):
    assert [str(found.exact) for found in answers(f"{model}; find independent(x, y); find independent(y, x)")] == [
        "false",
        "false",
    ]


@pytest.mark.parametrize(
    "question", ["(x, y)", "mode(x, y)", "entropy(x, y)", "density(x, y)", "density(x = 1/4, y = {})"]
)
@pytest.mark.parametrize(("formula", "at"), [("2x", "1/2"), ("x/(1 - x)", "1/3"), ("2 - x", "7/4")])
def test_tied_variables_have_no_joint_density(question, formula, at):
    assert "no joint density" in refusal(f"x ~ Beta(3, 2); y = {formula}; find {question.format(at)}").cause


def test_tied_observations_have_no_evidence():
    assert "no joint density" in refusal("x ~ Normal(0, 1); y = 2x; observe y = 2; observe x = 1; find evidence").cause


@pytest.mark.parametrize(
    "problem",
    ["p ~ Beta(2, 3); find (p, 1 - p)", "a ~ Gamma(2, rate=1); b ~ Gamma(3, rate=1); find (a/(a + b), b/(a + b))"],
)
def test_shares_of_a_whole_are_dirichlet(problem):
    [found] = answers(problem)
    assert (found.law.family.name, found.law.arguments) == ("Dirichlet", ((2, 3),))


def test_a_cut_simplex_keeps_its_total():
    [found] = answers("p ~ Dirichlet([2, 3, 4]); observe p[1] < 1/5; find mode(p)")
    assert found.exact == ((R(1, 6), R(2, 6), R(3, 6)),)


def test_a_dirichlet_has_a_density_at_a_point():
    assert values("p ~ Dirichlet([2, 1, 1]); find density(p = [0.2, 0.3, 0.5])") == [6 * R(1, 5)]


@pytest.mark.parametrize(
    ("problem", "shapes"),
    [
        ("p ~ Beta(2, 3); find (1 - p, p)", (3, 2)),
        ("x ~ Gamma(2, rate=1); y ~ Gamma(5, rate=1); s = x + y; r = x/s; q = y/s; find (r, q)", (2, 5)),
    ],
)
def test_shares_may_come_in_any_order(problem, shapes):
    law = answers(problem)[0].law
    assert (law.family.name, *sp.flatten(law.arguments)) == ("Dirichlet", *shapes)


@pytest.mark.parametrize(("mean", "word"), [("x", "true"), ("x + s", "false")])
def test_a_coin_and_a_normal_are_independent_until_data_join_them(mean, word):
    model = f"x ~ Normal(0, 1); s ~ Bernoulli(1/2); y ~ Normal({mean}, 1); observe y = 1"
    assert answers(f"{model}; find independent(s, x)")[0].exact.name == word
