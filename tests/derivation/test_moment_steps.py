"""Quadratic means, Bayes risks, pivots and normal predictives go as a book has them, and each sign is true."""

import pytest
from steps_checker import check_symbolic

from exactbayes.checking.run import results
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

NORMAL = "assume m in Reals; assume s > 0; t ~ Normal(m, sd=s);"
FLAT = "assume n in {2..oo}; (mu, v) ~ proportional 1/v on (-oo, oo), (0, oo); y[i] ~ Normal(mu, var=v);"
FLAT += "ybar = mean(y[1..n]); s = sd(y[1..n]); observe y[1..n];"
CONJUGATE = "v ~ InverseGamma(2, 3); mu ~ Normal(1, var=v/2); y[i] ~ Normal(mu, var=v); observe y[1..3] = [1, 2, 4];"


@pytest.mark.parametrize(
    ("problem", "said", "unsaid"),
    [
        ("p ~ Beta(2, 3); find E(5p*(1 - p))", "E(p) - E(p^2)", "integral"),
        (NORMAL + "find E((t - m)^2); find E(3 - 2(t - m)^2 + (t - 1)^2)", "since E(t) = m", "m - m"),
        ("u ~ Poisson(2); w ~ Gamma(3, rate=2); find E((u + 1)*(u - w)); find E(1 + (u - 2w)^2)", "E(u^2)", "sum("),
        (NORMAL + "x ~ Normal(t, sd=1); d = E(t | x); find E((d - t)^2)", "free of the data", "bias"),
        (NORMAL + "x ~ Normal(t, sd=1); d = E(t | x); find d", "Complete the square", "Method"),
        (NORMAL + "x ~ Normal(t, sd=1); z ~ Normal(3t + 1, sd=2); observe x = 1; find z", "variances add", "Gaussian"),
        (NORMAL + "x ~ Normal(t, sd=1); observe x = 1; find 2 - 3t", "Shift and scale", "Jacobian"),
        (FLAT + "find (mu - ybar)/(s/sqrt(n))", "standardizes", "abs("),
        (FLAT + "find y[next]", "variances add", "abs("),
        (CONJUGATE + "find y[next]; find 32 - 1.8mu", "Shift and scale", "Divided by its integral"),
        ("w ~ Dirichlet([1, 2, 1]); y ~ Multinomial(4, w); observe y = [2, 1, 1]; find E(w[1] - 2w[2])", "3/8", "int"),
    ],
    ids=lambda value: value[-30:],
)
def test_the_steps_are_a_books_and_true(problem, said, unsaid):
    workbook = Workbook("text", Style())
    steps = " ".join(" ".join(workbook.text(x) for x in results(read(problem)) if isinstance(x, Answer)).split())
    assert said in steps
    assert unsaid not in steps
    assert check_symbolic(problem, questions="[" not in problem) >= 1
