"""Records, worked solutions and statements of problems with groups, matrices and approximations."""

import pytest
import sympy as sp
from solving import answers

from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

FLAT = """assume p in {1..oo}; assume n in {p + 1..oo}; assume X in Matrices(n, p); w ~ proportional 1 on Vectors(p)
y ~ MultivariateNormal(X @ w, cov=identity(n)); observe y"""


def steps(problem):
    return Workbook("text", Style()).text(answers(problem)[-1])


def test_an_improper_prior_is_given_up_to_a_constant():
    (found,) = answers("rate ~ Jeffreys on (0, oo); y ~ Poisson(rate); find prior(rate)")
    assert answer_text(found).startswith("prior(rate) ∝ 1/sqrt(rate)")
    assert record(found, Style())["proportional"] is True


def test_an_approximation_with_no_formula_has_decimals_for_parameters():
    (found,) = answers("t ~ proportional exp(t - exp(t) - t^2) on (-oo, oo); find normal_approximation(t + 1)")
    assert record(found, Style())["parameters"] == {"mean": "1", "var": "1/3"}
    (found,) = answers("t ~ proportional exp(-exp(t) - t^4) on (-oo, oo); find normal_approximation(t)")
    mode = float(record(found, Style())["parameters"]["mean"])
    assert float(sp.exp(mode)) + 4 * mode**3 == pytest.approx(0, abs=1e-12)


def test_least_squares_is_stated_with_its_rank():
    (found,) = answers(f"{FLAT}; find E(w)")
    shown = "E(w) = inverse(transpose(X) @ X) @ transpose(X) @ y\n  provided that X has full column rank"
    assert answer_text(found) == shown


@pytest.mark.parametrize(
    ("problem", "line"),
    [
        ("r[j] ~ Gamma(2, 1); y[j, i] ~ Poisson(r[j]); observe y = [[4, 5], [3]]; find r[2]", "y[2, 1] = 3"),
        ("r ~ Gamma(2, 1); y ~ Poisson(r); observe y = 4; find normal_approximation(r)", "p(r | y = 4) ∝"),
        ("H ~ Uniform{1, 2}; x ~ Binomial(2, H/3); observe x = 2; find evidence | H = 1", "P(x = 2 | H = 1) = "),
        ("A = [[2, 1], [1, 3]]; find det(A)", "2 * 3 - 1 * 1"),
        (f"{FLAT}; find w", "w | y ~ MultivariateNormal("),
    ],
)
def test_each_step_says_what_it_is_about(problem, line):
    assert line in steps(problem)
