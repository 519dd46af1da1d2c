"""`solve` on inequalities, `solve` and `least` outside a proviso, and `mle` of what is fixed or derived."""

import math

import pytest
import sympy as sp
from scipy import optimize, stats
from solving import answers, number, refusal

import exactbayes as eb
from exactbayes.render.documents.answer_blocks import answer_text

R = sp.Rational
TEST = "assume 0 < p < 1; P(D) = p; P(T | D) = 0.8; P(T | not D) = 0.2; "
COIN = "assume 0 <= p <= 1; x ~ Bernoulli(p); "
PARETO = "assume a > 0; x ~ Pareto(shape=a, minimum=1); "


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (TEST + "find solve(P(D | T) > 0.5, p)", sp.Interval.open(R(1, 5), 1)),
        (COIN + "find solve(Corr(x, 1 - x) < 0, p)", sp.Interval.open(0, 1)),
        (COIN + "find solve(Var(x)/E(x) > 1/2, p)", sp.Interval.open(0, R(1, 2))),
        (COIN + "find solve(E(x)/E(x) > 0, p)", sp.Interval.Lopen(0, 1)),
        (COIN + "y ~ Bernoulli(0.2 + 0.5x); find solve(P(y = 1 | x = 1) > 0.5, p)", sp.Interval.Lopen(0, 1)),
        (TEST + "find solve(P(D | T) <= 0.5, p)", sp.Interval.Lopen(0, R(1, 5))),
        (TEST + "find solve(0.5 <= P(D | T) < 0.8, p)", sp.Interval.Ropen(R(1, 5), R(1, 2))),
        (TEST + "P(C) = 2p; find solve(P(D | T) > 0.5, p)", sp.Interval.Lopen(R(1, 5), R(1, 2))),
        (TEST + "find solve(P(D | T) > 1, p)", ()),
        (COIN + "find solve(Var(x) >= 3/16, p)", sp.Interval(R(1, 4), R(3, 4))),
        (COIN + "find solve(Var(x) >= 1/4, p)", (R(1, 2),)),
        (COIN + "find solve(Var(x) = 3/16 and p < 1/2, p)", (R(1, 4),)),
        (COIN + "find solve(entropy(x) = 0, p)", (0, 1)),
        (COIN + "find solve(mode(x) = 0, p)", sp.Interval.Ropen(0, R(1, 2))),
        (PARETO + "find solve(E(x) > 3/2, a)", sp.Interval.open(0, 3)),
        (PARETO + "find solve(E(x) = oo, a)", sp.Interval.Lopen(0, 1)),
        (
            "assume 0 <= p <= 1; P(A) = p; P(B) = 0.5; P(A and B) = 0.2; find solve(P(A) > 0.1, p)",
            sp.Interval(R(1, 5), R(7, 10)),
        ),
        ("assume n in {1..oo}; x[i] ~ Normal(0, 1); find solve(0.1 <= SD(mean(x[1..n])) < 0.2, n)", sp.Range(26, 101)),
        ("assume n in {1..oo}; x ~ Binomial(n, 1/6); find solve(P(x >= 1) > 0.9, n)", sp.Range(13, sp.oo)),
        ("assume n in {1..6}; x[i] ~ Uniform{1..6}; find solve(P(sum(x[1..n]) > 10) >= 0.5, n)", sp.Range(3, 7)),
    ],
)
def test_solve_gives_the_values_that_meet_it(problem, expected):
    assert eb.solve(problem)[0].exact == expected


def test_the_ends_of_a_range_may_have_no_formula():
    [found] = answers("assume m in Reals; x ~ Normal(m, 1); find solve(P(-1 < x < 1) > 0.5, m)")
    end = optimize.brentq(lambda m: stats.norm.cdf(1 - m) - stats.norm.cdf(-1 - m) - 0.5, 0, 3)
    assert [number(found.low), number(found.high)] == pytest.approx([-end, end])


def test_a_range_shows_which_ends_it_holds():
    [found] = answers(TEST + "find solve(P(D | T) >= 0.5, p)")
    assert "in [1/5, 1)" in answer_text(found)


@pytest.mark.parametrize("condition", ["Var(x) < 1/8", "Var(x) < 1/4", "E(x) != 1/2"])
def test_a_set_that_is_not_one_range_is_refused(condition):
    assert "not one range" in refusal(f"{COIN}find solve({condition}, p)").cause


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ("x ~ Pareto(shape=n, minimum=1); find least(E(x) > 3/2, n)", 1),
        ("x ~ Pareto(shape=n, minimum=1); find least(E(x) < 3/2, n)", 4),
        ("x ~ InverseGamma(n, 1); find least(Var(x) > 1/10, n)", 2),
        ("x ~ Beta(n/3, 2); find least(mode(x) < 1/2, n)", 1),
    ],
)
def test_least_looks_outside_the_formulas_proviso(problem, expected):
    assert answers(f"assume n in {{1..oo}}; {problem}")[0].exact == expected


TOSSES = "p ~ Beta(5, 2); y ~ Binomial(5, p); observe y = 1; "


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ("t ~ Uniform(0, 2); x = 4t; observe x = 1; find mle(t)", [1 / 4]),
        ("t ~ Normal(1, 1); observe t^2 = 4; find mle(t)", [-2, 2]),
        ("t ~ Normal(1, 1); y ~ Normal(t, 1); observe t^2 = 4; observe y = -1; find mle(t)", [-2]),
        ("t ~ Uniform(-3, 3); observe t^3 - t = 0; find mle(t)", [-1, 0, 1]),
        ("t ~ Normal(0, 1); y ~ Mixture(1/2: Point(t), 1/2: Normal(t + 1, 1)); observe y = 3; find mle(t)", [3]),
        (TOSSES + "find mle(p*(1 - p))", [4 / 25]),
        (TOSSES + "v = abs(p - 1/2); find mle(v)", [3 / 10]),
        (TOSSES + "find mle(log(p))", [math.log(1 / 5)]),
        (TOSSES + "q ~ Beta(1, 9); z ~ Binomial(4, q); observe z = 3; find mle(q - p)", [3 / 4 - 1 / 5]),
        ("p[i] ~ Beta(1, 1); y[i] ~ Binomial(4, p[i]); observe y = [1, 2]; find mle(mean(p[1..2]))", [3 / 8]),
        ("a ~ Normal(0, 1); b ~ Normal(0, 1); m = a + b; y ~ Normal(m, 1); observe y = 3; find mle(m^2)", [9]),
    ],
)
def test_an_mle_is_that_of_the_parameters(problem, expected):
    assert [number(value) for value in answers(problem)[0].exact] == pytest.approx(expected)


def test_a_plateau_is_carried_over():
    [found] = answers("t ~ Uniform(-2, 2); y ~ Uniform(t - 1, t + 1); observe y = 1/2; find mle(t^2)")
    assert (found.low, found.high) == (0, R(9, 4))


def test_a_function_with_no_value_at_the_estimate_is_refused():
    assert refusal("p ~ Beta(1, 1); y ~ Binomial(4, p); observe y = 4; find mle(p/(1 - p))").kind == "undefined"


def test_the_steps_of_a_derived_estimate_go_through_the_parameter():
    steps = eb.solve(TOSSES + "find mle(p*(1 - p))")[0].steps.text()
    assert steps.index("= 1/5") < steps.index("Invariance") < steps.index("= 4/25")


@pytest.mark.parametrize("condition", ["Var(x)/E(x) < 1", "Corr(x, n - x) < 0", "E(x)/E(x) = 1"])
def test_least_skips_a_value_at_which_the_question_has_no_answer(condition):
    assert answers(f"assume n in {{0..oo}}; x ~ Binomial(n, 1/2); find least({condition}, n)")[0].exact == 1
