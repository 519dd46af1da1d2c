"""Averages under a kernel, and comparisons of two unknowns: each sign holds, and the step asked about is shown."""

import pytest
from steps_checker import check_problem

from exactbayes.checking.run import results
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

CAUCHY = "t ~ Normal(0, var=4); y[i] ~ Cauchy(t, 1); observe y = [1, 2, 4, 5, 7]\n"
MIXTURE = "t ~ Mixture(0.8: Normal(0, sd=1), 0.2: Normal(3, sd=2)); y ~ Normal(t, sd=2); observe y = 2\n"
SHARES = "a ~ Beta(2, 1); b ~ Beta(1, 1); x ~ Binomial(3, a); y ~ Binomial(3, b); observe x = 1; observe y = 2\n"
RATES = "a ~ Gamma(2, rate=1); b ~ Gamma(2, rate=1); x ~ Poisson(a); y ~ Poisson(b); observe x = 1; observe y = 3\n"
NORMALS = """a ~ Normal(0, var=4); b ~ Normal(0, var=4); x ~ Normal(a, var=1); y ~ Normal(b, var=2)
observe x = 1; observe y = 2
"""
TWO_MEANS = """m ~ Normal(0, var=4); d ~ Normal(1, var=1); v ~ InverseGamma(3, 2)
x[i] ~ Normal(m + d, var=v); y[i] ~ Normal(m - d, var=v); observe mean(x[1..4]) = 2; observe mean(y[1..3]) = 1
"""


def worked(problem):
    book = Workbook("text", Style())
    return "\n".join(book.text(found) for found in results(read(problem)) if isinstance(found, Answer))


@pytest.mark.parametrize(
    ("problem", "shown"),
    [
        (CAUCHY + "find E(t)", "integral(t * k(t), t from -oo to oo)/integral(k(t)"),
        (CAUCHY + "find P(t > 1)", "integral(k(t), t from 1 to oo)/"),
        (SHARES + "find P(a < b)", "F(b)"),
        (NORMALS + "z ~ Normal(a, var=3); find P(1 < z < 2)", "variances add"),
        (SHARES + "z ~ Binomial(5, a); find P(z >= 1); find P(z > 3)", "the complement"),
        (MIXTURE + "find P(t > 0)", "standardize each component"),
        (NORMALS + "find P(b - 2*a > 1)", "variances add"),
    ],
    ids=["mean", "range", "betas", "new normal", "new count", "mixture", "normals"],
)
def test_each_sign_holds(problem, shown):
    assert shown in worked(problem)
    assert check_problem(problem, [{"t": 1, "a": "1/4", "b": "1/2"}, {"t": 2, "a": "1/2", "b": "1/3"}])


def test_a_multiple_moves_the_bound():
    assert "F(b/2)" in worked(RATES + "find P(2*a < b)")


def test_the_slope_stays_a_sum_over_the_data():
    assert "-t/4 + sum(2(y[i] - t)/(1 + (y[i] - t)^2), i from 1 to 5)" in worked(CAUCHY + "find mode(t)")


def test_unknowns_that_share_data_are_not_called_independent():
    problem = "a ~ Normal(0, var=1); b ~ Normal(0, var=1); y ~ Normal(a + 2*b, var=1); observe y = 1; find P(a < b)"
    assert "stay independent" not in worked(problem)


def test_a_mean_is_averaged_over_the_variance():
    text = worked(TWO_MEANS + "find P(d > 0)")
    assert "d | v, D ~ Normal(" in text
    assert "* k(v), v from 0 to oo)/" in text


def test_a_total_is_shown_before_it_divides():
    problem = "N ~ proportional 1 on {1..oo}; m ~ Hypergeometric(population=N + 19, successes=20, draws=20)"
    assert "N from 16 to oo) = 5/3876" in worked(f"{problem}; observe m = 5; find N")
