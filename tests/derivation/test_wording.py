"""The lines that a lecturer expects are there. The numbers in them were worked out apart from the engine."""

import pytest

from exactbayes.checking.run import results
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook
from exactbayes.render.handout import handout

HEIGHTS = "mu ~ Normal(170, sd=10); x[i] ~ Normal(mu, sd=5); observe x = [172.5, 168, 181, 175];"
TENT = "p ~ density 4*min(p, 1 - p) on [0, 1]; k ~ Binomial(3, p); observe k = 2; find p"
WEATHER = (
    "z[1] ~ Bernoulli(0.5); z[i] ~ Bernoulli(0.2 + 0.4*z[i-1]); u[i] ~ Bernoulli(0.1 + 0.7*z[i]);observe u = [1, 1, 0];"
)


def answers(problem):
    return [found for found in results(read(problem)) if isinstance(found, Answer)]


def worked(problem):
    workbook = Workbook("text", Style())
    return [" ".join(workbook.text(found).split()) for found in answers(problem)]


@pytest.mark.parametrize(
    ("problem", "lines"),
    [
        (
            "P(D) = 0.2%; P(T | D) = 97%; P(T | not D) = 5%; find P(D | T)",
            ["(0.97 * 0.002)/(0.97 * 0.002 + 0.05 * 0.998)", "97:5 times the prior odds 1:499", "odds 97:2495"],
        ),
        (
            "assume n, k > 0; p ~ Beta(1, 1); x ~ Binomial(n, p); observe x = k; find p",
            ["f(p | x = k)", "k and n are whole numbers and k <= n"],
        ),
        ("x ~ Exponential(rate=2); y = sqrt(x); find y", ["x = y^2", "dx/dy = 2y", "2 exp(-2y^2) * 2y"]),
        ("x ~ Normal(0, sd=1); y = x^2; find y", ["x = -sqrt(y) or x = sqrt(y)"]),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1); z = x + y; find z", ["x from 0 to z)", "x from z - 1 to 1)"]),
        ("x ~ Beta(6, 4); find hdi(x, 90%)", ["L^5 (1 - L)^3 = U^5 (1 - U)^3", "x from L to U) = 0.9"]),
        ("x ~ Beta(2, 3); y ~ Binomial(15, x); observe y = 12; find E(x)", ["3/4 * 4/5 + 1/4 * 2/5"]),
        ("x ~ Normal(0, var=2); find P(x < 1)", ["Phi(1/sqrt(2))"]),
        (HEIGHTS + "find interval(mu, 95%)", ["174.125", "Complete the square", "≈ 173.88 - 1.96 * 2.4254"]),
        (HEIGHTS + "find x[next]", ["25 + 100/17"]),
        (WEATHER + "find P(z[4] = 1)", ["0.2 * 108/139 + 0.6 * 31/139"]),
        (
            "events A, B; independent A, B; P(A and B) = 0.12; P(A or B) = 0.58; P(A) > P(B); find P(A)",
            ["25t*u - 3 = 0", "50t*u - 50t - 50u + 29 = 0", "t - u > 0", "t = 0.4 and u = 0.3"],
        ),
        ("N ~ Uniform{1..20}; y ~ Uniform{1..N}; observe y = 19; find P(37/2 < N <= 19)", ["20/39"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_the_steps_hold(problem, lines):
    (steps,) = worked(problem)
    assert [line for line in lines if line not in steps] == []


@pytest.mark.parametrize(
    "problem",
    [
        "P(A) = 0.3; P(B) = 0.5; find P(A or B); independent A, B; find P(A or B)",
        "p ~ Uniform(0, 1); k ~ Binomial(3, p); observe k = 2; find E(p); require p > 1/2; find E(p)",
        "P(S) = 0.1; P(T | S) = 0.9; P(T | not S) = 0.1; P(U | S) = 0.45; P(U | not S) = 0.05;"
        "find bayes_factor(S, not S | T); find bayes_factor(S, not S | U)",
    ],
)
def test_a_changed_question_is_worked_afresh(problem):
    _, second = worked(problem)
    assert "above" not in second
    assert "substitute" in second


def test_a_new_variable_keeps_the_posterior_that_was_derived():
    _, second = worked("x ~ Beta(2, 3); y ~ Bernoulli(x); observe y = 1; find x; z ~ Bernoulli(x); find E(z)")
    assert "Bayes" not in second


def test_the_pieces_of_a_density_share_a_box_and_a_support():
    found = answers(TENT)
    assert r"\boxed{\begin{cases}" in handout([found], "latex", figures=False)
    assert record(found[0], Style())["support"] == "[0, 1]"


def test_a_gap_stays_in_a_support():
    (found,) = answers("x ~ Uniform(0, 3); observe x < 1 or x > 2; find x")
    assert record(found, Style())["support"] == "[0, 1) or (2, 3]"


def test_a_problem_sheet_says_what_is_independent():
    sheet = handout([answers(HEIGHTS + "find mu")], "markdown", solutions=False)
    assert r"x_{i} \mid \mu \overset{\text{iid}}{\sim}" in sheet
    urn = handout([answers("ball[i] ~ draw from {red: 3, blue: 4}; find ball[2]")], "markdown", solutions=False)
    assert "independent" not in urn


def test_a_decimal_in_one_question_does_not_respell_the_next():
    problem = "x ~ Beta(1/2, 1/2); k ~ Binomial(4, x); observe k = 3; find E(x); find P(x > 0.5); find x"
    assert "3.5" not in handout([answers(problem)], "latex", figures=False)
