"""A proviso of the right answer is no assumption of the problem."""

import pytest
from solving import answers

from exactbayes.checking.run import results
from exactbayes.language.problem import read

COIN = "assume 0 < p < 1; x ~ Bernoulli(p)"
PARETO = "assume a > 0; x ~ Pareto(shape=a, minimum=1)"
CLOSED = "assume n in {1..oo}; assume 0 <= p <= 1; x ~ Binomial(n, p)"
BETA = "assume a, b > 0; x ~ Beta(a, b)"


@pytest.mark.parametrize(
    ("model", "claim", "verdict"),
    [
        (COIN, "mode(x) = 1", "undecided"),
        (COIN, "mode(x) = 1 if p > 1/3 else 0", "undecided"),
        (COIN, "mode(x) = 1 if p > 1/2 else 0", "correct"),
        (COIN, "mode(x) = 1 for p > 1/2", "correct"),
        (COIN, "mode(x) = 1 provided that p > 1/2", "correct"),
        (COIN, "mode(x) = 0 for p < 1/2", "correct"),
        (COIN, "mode(x) = 1 for p < 1/2", "wrong"),
        (COIN, "mode(x) = 1 for p > 0.9", "undecided"),
        (COIN, "median(x) = 0 for p < 1/2", "correct"),
        (COIN, "E(x) = 0.3 for p = 0.3", "undecided"),
        (COIN, "E(x) = 7 for p > 2", "undecided"),
        (PARETO, "E(x) = oo for a <= 1", "correct"),
        (PARETO, "E(x) = a/(a - 1) if a > 1 else oo", "correct"),
        (PARETO, "E(x) = a/(a - 1) if a > 1 else -5", "undecided"),
        (CLOSED, "mode(x) = floor(p*(n + 1))", "undecided"),
        (CLOSED, "mode(x) = floor(p*(n + 1)) for p < 1", "correct"),
        (CLOSED, "mode(x) = floor(p*(n + 1)) provided that p*(n + 1) is not a whole number", "correct"),
        ("assume t in Reals; x ~ Uniform(0, 1)", "E(exp(t*x)) = (exp(t) - 1)/t for t != 0", "correct"),
        (COIN, "argmin(E(abs(x - d)), d) = 1", "undecided"),
        (COIN, "E(x) = p*mode(x)", "undecided"),
        (BETA, "mode(x) = (a - 1)/(a + b - 2)", "undecided"),
        (BETA, "mode(x) = (a - 1)/(a + b - 2) for a > 1 and b > 1", "correct"),
        ("assume a, b > 1; x ~ Beta(a, b)", "mode(x) = (a - 1)/(a + b - 2)", "correct"),
        ("assume a > 0; x ~ {0: 0.4, 1: 0.3, a: 0.3}", "mode(x) = 0", "undecided"),
        ("assume a > 0; x ~ Uniform{0, 1, a}", "entropy(x) = log(3)", "wrong"),
        ("assume m > 0; x ~ Poisson(m)", "mode(x) = floor(m)", "correct"),
        ("assume t in Reals; x ~ Uniform(0, 1)", "E(exp(t*x)) = (exp(t) - 1)/t", "correct"),
        ("assume n in {1..oo}; assume 0 <= p <= 1; x ~ Binomial(n, p)", "P(x >= 1) = 1 - (1 - p)^n", "correct"),
        ("assume m in Reals; x ~ Laplace(m, 2) truncated to [0, oo)", "mode(x) = max(m, 0)", "correct"),
    ],
)
def test_a_claim_must_hold_in_every_case_that_the_problem_allows(model, claim, verdict):
    assert answers(f"{model}\ncheck {claim}")[0].grade == verdict


def test_a_verdict_states_what_the_question_needs_to_have_an_answer():
    [verdict] = answers("assume a > 0; x ~ Pareto(shape=a, minimum=1)\ncheck E(x) = a/(a - 1)")
    assert (verdict.grade, str(verdict.provisos)) == ("correct", "(a > 1,)")


@pytest.mark.parametrize(("claim", "passes"), [("[5, 6)", True), ("(5, 6)", True), ("(5,6]", False), ("[5,6]", False)])
def test_brackets_say_which_ends_are_best_actions(claim, passes):
    *_, verdict = results(read(f"u ~ Uniform{{1..6}}; check argmax(E(u | u > d), d) in {claim}"))
    assert verdict.grade.passes == passes
