"""Conditioning on a variable that has point masses beside a density, and averaging an answer that has a proviso."""

import pytest
import sympy as sp

import exactbayes as eb

R = sp.Rational
c, y = sp.symbols("c y", real=True)
CENSORED = "x ~ Uniform(0, 1); y = min(x, 1/2);"
LIFETIME = "r ~ Gamma(2, rate=1); x ~ Exponential(rate=r); y = min(x, 3);"
SPIKE = "w ~ Uniform(0, 1); y ~ Mixture(w: Point(0), 1 - w: Uniform(0, 1));"


def exact(text):
    return eb.solve(text, symbols=[c, y])[-1].exact


@pytest.mark.parametrize(
    ("model", "question", "values"),
    [
        (CENSORED, "E(x | y)", {R(1, 5): R(1, 5), R(1, 2): R(3, 4)}),
        (CENSORED, "P(x > 3/4 | y)", {R(1, 5): 0, R(1, 2): R(1, 2)}),
        # The posterior is Gamma(3, 1 + y) for a failure, and Gamma(2, 4) for a survivor.
        (LIFETIME, "E(r | y)", {1: R(3, 2), 3: R(1, 2)}),
        ("x ~ Normal(0, 1); y = max(x, 0);", "Var(x | y)", {1: 0, 0: 1 - 2 / sp.pi}),
        ("x ~ Uniform(0, 1); y = x if x > 1/2 else 0;", "E(x | y)", {R(2, 3): R(2, 3), 0: R(1, 4)}),
        ("x ~ Uniform(0, 1); y = min(max(x, 1/4), 1/2);", "E(x | y)", {R(1, 4): R(1, 8), R(1, 2): R(3, 4)}),
        (SPIKE, "E(w | y)", {0: R(2, 3), R(1, 2): R(1, 3)}),
    ],
)
def test_a_point_mass_has_a_case_of_its_own(model, question, values):
    formula = exact(f"{model} find {question}")
    assert {point: formula.subs(y, point) for point in values} == values


@pytest.mark.parametrize(
    ("model", "inner", "mean"),
    [
        (CENSORED, "x | y", R(1, 2)),
        (LIFETIME, "r | y", 2),
        (SPIKE, "w | y", R(1, 2)),
        ("x ~ Normal(0, 1); y = max(x, 0);", "x | y", 0),
        ("x ~ Uniform(0, 1); b ~ Bernoulli(1/2); y = b*x;", "x | y", R(1, 2)),
        (CENSORED + "z ~ Uniform(0, x);", "x | y, z", R(1, 2)),
        ("assume 0 < c < 1; x ~ Uniform(0, 1); y = min(x, c);", "x | y", R(1, 2)),
    ],
)
def test_the_tower_rule_holds(model, inner, mean):
    [found] = eb.solve(f"{model} find E(E({inner}))")
    assert (found.exact, found.provisos) == (mean, ())


@pytest.mark.parametrize("question", ["r | y", "mode(r | y)", "likelihood(r | y)", "density(r | y)"])
def test_an_answer_with_no_cases_leaves_the_point_mass_out(question):
    assert "provided that y != 3" in eb.solve(f"{LIFETIME} find {question}").text()


@pytest.mark.parametrize(
    "text",
    [
        "a ~ Uniform(1, 3); x ~ InverseGamma(a, 1); find P(Var(x | a) < 0)",
        "a ~ Uniform(0, 2); x ~ Pareto(shape=a, minimum=1); find P(E(x | a) > 3)",
        "a ~ Uniform(0, 2); x ~ Pareto(shape=a, minimum=1); find median(E(x | a))",
        "a ~ Uniform(0, 2); x ~ Pareto(shape=a, minimum=1); find E(a | E(x | a) > 3)",
        "b ~ Bernoulli(1/2); y | b = 1 ~ Poisson(1); y | b = 0 ~ Exponential(rate=1); find E(P(b = 1 | y))",
    ],
)
def test_a_formula_is_not_averaged_where_its_proviso_fails(text):
    with pytest.raises(eb.Unsupported, match="proviso"):
        eb.solve(text)


def test_it_is_where_the_outer_condition_ensures_the_proviso():
    # a/(a - 1) > 3 for a below 3/2.
    [found] = eb.solve("a ~ Uniform(0, 2); x ~ Pareto(shape=a, minimum=1); find P(E(x | a) > 3 | a > 1)")
    assert (found.exact, found.provisos) == (R(1, 2), ())


def test_data_left_as_a_symbol_may_lie_at_the_point_mass():
    formula = exact(f"assume 0 < c <= 3; {LIFETIME} observe y = c; find E(r)")
    assert [formula.subs(c, point) for point in (1, 3)] == [R(3, 2), R(1, 2)]
    assert exact(f"assume 0 <= c <= 1; {SPIKE} observe y = c; find solve(mle(w) = 1, c)") == (0,)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (CENSORED + "check E(x | y) = y if y < 1/2 else 3/4", "correct"),
        (CENSORED + "check E(x | y) = y if y < 1/2 else 99", "wrong"),
        (SPIKE + "check E(w | y) = 1/3", "wrong"),
        (f"assume 0 < c <= 3; {LIFETIME} observe y = c; check E(r) = 3/(c + 1)", "wrong"),
        (f"assume 0 <= c <= 1; {SPIKE} observe y = c; check mle(w) = 1 if c = 0 else 0", "correct"),
        (f"assume 0 <= c <= 1; {SPIKE} observe y = c; check mle(w) = 0", "undecided"),
    ],
)
def test_a_claim_must_hold_at_the_point_mass(text, verdict):
    assert eb.solve(text)[0].verdict == verdict


def test_data_whose_range_is_a_union_of_overlapping_cases():
    model = "x ~ Uniform(0, 1); b ~ Bernoulli(1/2 if x < 1/2 else 1/4); y | b = 1 ~ Uniform(0, x + 1);"
    formula = exact(f"assume c in Reals; {model} y | b = 0 ~ Point(1/2); observe y = c; find P(x > 2/3)")
    # At the point mass b = 0, which has probability 1/4 + 3/8. Past 1 + 2/3, x must be above 2/3.
    assert [sp.simplify(formula.subs(c, point)) for point in (R(1, 2), R(7, 4))] == [R(1, 4) / R(5, 8), 1]
