"""A worked solution is a view of the trace: it states the method that was used, and solves nothing."""

import sys
from pathlib import Path

import pytest
import random_models
from solving import answers
from steps_checker import check_problem
from worked_problems import PROBLEMS

import exactbayes
from exactbayes.checking.run import results
from exactbayes.derivation.explainer import Explainer
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

SECOND_ORDER = (
    "z[1] ~ Bernoulli(0.5); z[2] ~ Bernoulli(0.5); z[i] ~ Bernoulli(0.1 + 0.8*z[i-2]);"
    "y[i] ~ Bernoulli(0.2 + 0.7*z[i]); observe y = [1, 0, 1, 0];"
)
FIRST_ORDER = "z[1] ~ Bernoulli(0.5); z[i] ~ Bernoulli(0.1 + 0.8*z[i-1]);"
SCHOOLS = (
    "s = [15, 10, 16, 11, 9, 11, 10, 18]; mu ~ proportional 1 on Reals; tau ~ proportional 1 on (0, oo);"
    "theta[j] ~ Normal(mu, sd=tau); y[j] ~ Normal(theta[j], sd=s[j]); observe y = [28, 8, -3, 7, -1, 1, 18, 12];"
)


def worked(problem):
    workbook = Workbook("text", Style())
    return " ".join(" ".join(workbook.text(found) for found in answers(problem)).split())


@pytest.mark.parametrize(
    ("problem", "said", "unsaid"),
    [
        (
            SECOND_ORDER + "find P(z[4] = 1)",
            ["P(z[3] | z[1])", "0.00340425/0.12035025"],
            ["Forward pass"],
        ),
        (
            FIRST_ORDER + "y[1] ~ Bernoulli(0.5); y[i] ~ Bernoulli(0.2 + 0.3*z[i] + 0.4*z[i-1]); observe y = [1, 0, 1];"
            "find P(z[3] = 1)",
            ["P(y[3] = 1 | z[2], z[3])"],
            ["Forward pass"],
        ),
        (FIRST_ORDER + "y[i] ~ Bernoulli(0.2 + 0.7*z[i]); observe y = [1, 0]; find z[2]", ["Forward pass"], []),
        (
            "x ~ Mixture(1/2: Gamma(5/2, rate=1), 1/2: HalfNormal(sd=1)); y ~ Poisson(x); observe y = 0; find evidence",
            ["[the gamma integral and the incomplete Gaussian integral]"],
            [],
        ),
        ("n ~ Poisson(3); find P(n mod 2 = 0)", ["put 2n for n", "sum(exp(-3)*9^n/(2n)!, n from 0 to oo)"], []),
        (
            "assume t0, a > 0; assume n in {1..oo}; theta ~ Pareto(shape=a, minimum=t0); x[i] ~ Uniform(0, theta);"
            "observe x[1..n]; find theta",
            ["= 1/theta^n for theta >= max(x[1..n]) [simplify]"],
            [],
        ),
        (
            "theta ~ Pareto(shape=2, minimum=5); x[i] ~ Uniform(0, theta); observe x = [1, 3]; find theta",
            ["1/theta^2 [simplify]"],
            ["1/theta^2 for theta >= 5"],
        ),
        (
            SCHOOLS + "find theta[1] | mu, tau",
            ["p(theta[1] | mu, tau) p(y[1] | theta[1])", "y[1] = 28"],
            ["integrating out", "Integrate"],
        ),
        (
            "x ~ Beta(2, 3); find argmin(E(3*max(x - d, 0) + max(d - x, 0)), d)",
            ["reaches 3/(1 + 3) = 3/4"],
            ["as a function of d"],
        ),
        ("x ~ Uniform(0, 1); y ~ Uniform(0, 1); find density(x*y = 1/4)", ["integral(1/x, x from 1/4 to 1)"], []),
        ("x ~ Uniform(0, 1); y = 1 - x; find independent(x, y)", ["product of their own"], []),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "",
)
def test_the_method_is_the_one_that_was_used(problem, said, unsaid):
    steps = worked(problem)
    assert [words for words in said if words not in steps] == []
    assert [words for words in unsaid if words in steps] == []


@pytest.mark.parametrize(
    ("problem", "cells"),
    [
        (SECOND_ORDER + "find P(z[4] = 1); find evidence", 6),
        (FIRST_ORDER + "y[i] ~ Bernoulli(0.2 + 0.7*z[i]); observe y = [1, 0, 0]; find P(z[3] = 1)", 6),
        (FIRST_ORDER + "y[i] ~ Normal(z[i], sd=1); observe y = [0.5, 2]; observe y = [-1]; find z[3]", 6),
        (
            "z[0] ~ {a: 0.5, b: 0.3, c: 0.2}; z[i] | z[i-1] = a ~ {a: 0.6, b: 0.2, c: 0.2};"
            "z[i] | otherwise ~ {a: 0.1, b: 0.5, c: 0.4}; y[i] ~ Poisson({a: 1, b: 2, c: 4}[z[i]]);"
            "observe y = [0, 3]; find P(z[2] = c); find P(z[1] = a)",
            8,
        ),
        ("N ~ Uniform{1..12}; s[i] ~ draw from {1..N}; observe s = [3, 9, 5]; find P(s[next] > 9)", 1),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "",
)
def test_forward_passes_and_eliminations_are_true(problem, cells):
    assert check_problem(problem) >= cells


@pytest.mark.parametrize("seed", range(0, 40, 2))
def test_the_steps_of_random_finite_models_are_true(seed):
    case = random_models.problem(seed)
    if random_models.outcome(case) == "right":
        check_problem(case.text)
        assert "too large" not in worked(case.text)


SOLVERS = {"weigh", "by_rule", "open_answer", "solver_of", "ground", "eliminated", "regions", "validated", "linsolve"}
EXAMPLES = sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*.bayes"))


@pytest.mark.parametrize(
    "problem",
    [*PROBLEMS[::2], SECOND_ORDER + "find mode(z[1..4])", *(path.read_text(encoding="utf-8") for path in EXAMPLES)],
    ids=lambda problem: problem[:30],
)
def test_explaining_asks_the_engine_nothing(problem):
    found, explainer, called = [one for one in results(read(problem)) if isinstance(one, Answer)], Explainer(), set()

    def note(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        is_engine = module.startswith(("exactbayes.inference", "exactbayes.calculus", "sympy.solvers"))
        if event == "call" and frame.f_code.co_name in SOLVERS and is_engine:
            called.add(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        steps = [explainer.work(one) for one in found]
    finally:
        sys.setprofile(None)
    assert all(steps)
    assert called == set()


NORMALS = "x ~ Normal(0, 1); y ~ Normal(0, 1);"
SAMPLE = "m ~ Normal(0, 1); x[i] ~ Normal(m, 1);"


@pytest.mark.parametrize(
    ("problem", "said"),
    [
        (NORMALS + "find x + y | x", "Write t for x + y."),
        (NORMALS + "find x | x + y", "Write v for the value of x + y."),
        (NORMALS + "s = x + y; find x | s", "put v - x for y"),
        ("x ~ Exponential(rate=1); find floor(x)", "Write t for floor(x)."),
        (SAMPLE + "observe mean(x[1..4]) = 2; find x[1]", "sum(x[2..4]) has a normal distribution"),
        (SAMPLE + "observe x = [1, 2]; find m | x[3]", "product(p(x[i] | m), i from 1 to 2)"),
        ("x ~ Cauchy(0, 1); y ~ Exponential(rate=1); find E(y*x^2)", "a test of divergence"),
        ("a ~ Uniform{1, 2}; b ~ Uniform{1..a}; find E(a | b)", "E(a | b = 1) = 1/P(b = 1)"),
        (
            "a ~ Bernoulli(1/2); b ~ Bernoulli(1/2); observe a + b >= 1; find independent(a, b)",
            "P(a = 1 | a + b >= 1) P(b = 1 | a + b >= 1) = 2/3 * 2/3 = 4/9",
        ),
    ],
)
def test_each_quantity_goes_by_a_name_that_the_reader_knows(problem, said):
    assert said in worked(problem)


def test_python_builds_on_earlier_questions_as_the_command_does():
    problem = "p ~ Beta(2, 2); y ~ Binomial(4, p); observe y = 3; find p; find E(p)"
    assert " ".join(exactbayes.solve(problem).steps.text().split()) == worked(problem)
    assert worked(problem).count("Prior.") == 1


@pytest.mark.parametrize(
    ("problem", "said"),
    [
        ("p ~ Uniform(0, 1); q ~ Uniform(0, 1); require p < q; find E(q)", "= (1/3)/(1/2) [the power rule]"),
        ("p ~ Uniform(0, 1); q ~ Uniform(0, 1); require p < q; find q", "p from 0 to q"),
        ("v ~ MultivariateNormal([0, 1], cov=[[2, 1], [1, 3]]); observe v[2] = 2; find v[1]", "p(v[1] | v[2] = 2) ∝"),
        ("P(A) = 0.5; P(C) = 0.3; disjoint A, C; find P(C | not A)", "the event implies the condition"),
    ],
)
def test_a_law_that_was_not_declared_is_derived(problem, said):
    assert said in worked(problem)


def test_tables_made_for_an_earlier_question_do_not_fix_an_open_probability():
    stated = "P(A) = 0.5; P(B) = 0.4; P(C) = 0.3; independent A, B; disjoint A, C; observe not A;"
    text = worked(stated + "find P(B); find independent(B, C)")
    assert text.count("= 2t") == 1
    assert "P(B and C | not A) = 6/25" not in text


@pytest.mark.parametrize(
    ("problem", "said"),
    [
        ("x ~ Uniform{1..3}; find E((x - E(x))^2)", "E((x - 2)^2) = 1 * 1/3 + 0 * 1/3 + 1 * 1/3"),
        ("P(A) = 0.3; find P(A > P(A))", "P(A > 0.3) = 0.3"),
        ("x ~ Uniform{1..3}; find x - E(x)", "Write t for x - 2."),
    ],
)
def test_an_inner_question_is_worked_out_first(problem, said):
    assert said in worked(problem)


def test_an_mle_shows_the_likelihood_of_every_batch():
    model = "h ~ {a: 0.5, b: 0.5}; x[i] ~ Bernoulli({a: 0.9, b: 0.6}[h]);"
    estimate = worked(model + "observe x = [0]; find h; observe x = [1]; find mle(h)").split("Find the max")[-1]
    assert "0.09" in estimate
    assert "0.24" in estimate
