"""A model and its questions are stated as a book states them."""

import pytest

from exactbayes.language.problem import read
from exactbayes.render.documents.blocks import Sentence
from exactbayes.render.documents.statement_blocks import ProblemWriter, task
from exactbayes.render.documents.terminal import plain
from exactbayes.render.documents.typeset import typeset

NORMAL = "assume a, b > 0; assume n in {2..oo}; v ~ InverseGamma(a, b); mu ~ Normal(0, var=v); y[i] ~ Normal(mu, var=v)"
COIN = "p ~ Beta(2, 3); x[i] ~ Bernoulli(p)"
SEEN = f"{COIN}; observe x = [1, 0]"


def stated(problem):
    *_, last = read(problem)
    return typeset(ProblemWriter().news(last.model, last.observations), markdown=False)


@pytest.mark.parametrize(
    ("problem", "lines"),
    [
        (
            f"{NORMAL}; ybar = mean(y[1..n]); s2 = var(y[1..n]); observe y[1..n]",
            [
                r"\mu \mid v \sim \mathrm{N}(0, v)",
                r"y_{i} \mid \mu, v \overset{\text{iid}}{\sim} \mathrm{N}(\mu, v)",
                r"with $a, b > 0$ and $n \in \{2, 3, \dots\}$. Here $\mathrm{N}$ takes a mean and a variance.",
                r"$\bar{y} = \tfrac{1}{n} \sum_{i} y_{i}$",
                r"$s_{2} = \tfrac{1}{n - 1} \sum_{i} (y_{i} - \bar{y})^{2}$",
                r"We observe $y = (y_{1}, \dots, y_{n})$.",
            ],
        ),
        (
            "assume m in {2..oo}; assume k[1..m] in {1..oo}; sigma[j]^2 ~ InverseGamma(1, 1)\n"
            "y[j, i] ~ Normal(0, sd=sigma[j]); observe y[j, 1..k[j]] for j in 1..m",
            [r"y_{j, i} \mid \sigma_{j}^{2} \overset{\text{ind}}{\sim}", r"\text{in groups}\ j = 1, \dots, m"],
        ),
        (
            "X = [[1, 0], [1, 1], [1, 3]]; V = [[4, 0], [0, 1]]; v ~ proportional 1/v on (0, oo)\n"
            "w ~ MultivariateNormal(zeros(2), cov=v*V); y ~ MultivariateNormal(X @ w, cov=v*identity(3))\n"
            "observe y = [1, 2, 2]",
            [r"p(v) \propto 1/v", r"(\mathbf{0}_{2}, v V)", r"\mathrm{N}_{3}(X w, v I_{3})", "$y = (1, 2, 2)$"],
        ),
        (
            "z[i] ~ Bernoulli(1/2); y[i] ~ Poisson(5 if z[i] = 1 else 2)",
            [r"z_{i} = 1 \overset{\text{ind}}{\sim} \text{Poisson}(5)", r"z_{i} = 0 \overset{\text{ind}}{\sim}"],
        ),
        (
            "c ~ Uniform{a, b}; y ~ Bernoulli({a: 0.1, b: 0.7}[c]); r | c = a ~ Uniform{1..2}\n"
            "r | c = b ~ {1: 1/4, 2: 3/4}",
            [r"y \mid c = \text{b} \sim \text{Bernoulli}(0.7)", r"$P(r \mid c = \text{a})$ & $1/2$ & $1/2$"],
        ),
        ("c ~ proportional {red: 3, blue: 1}", ["$P(c)$ & $3/4$ & $1/4$"]),
        ("t ~ Jeffreys on (0, oo); y ~ Poisson(t)", ["Give $t$ the Jeffreys prior, for $t > 0$."]),
    ],
)
def test_a_model_is_stated_with_its_conditioning(problem, lines):
    shown = stated(problem)
    assert [line for line in lines if line not in shown] == []


@pytest.mark.parametrize(
    ("problem", "question", "wording"),
    [
        (COIN, "p", "Find the prior distribution of p."),
        (COIN, "x[1]", "Find the prior predictive distribution of x[1]."),
        (SEEN, "E(p)", "Find the posterior mean of p."),
        (SEEN, "P(x[next] = 1)", "Find the predictive probability that x[3] = 1."),
        (SEEN, "argmin(E(abs(p - d)), d)", "Find the Bayes estimate d under the loss abs(d - p)."),
        (COIN, "information(x[1], p)", "Find the Fisher information about p in x[1]."),
        (f"{NORMAL}; observe y[1..n]", "mu | rest", "Find the full conditional distribution of mu."),
        (f"{NORMAL}; observe y[1..n]", "limit(E(mu), a, oo)", "Find the limit of the posterior mean of mu as a → oo."),
        (f"{COIN}; d = E(p | x[1])", "E((d - p)^2)", "Find E((d - p)^2), where d = E(p | x[1])."),
    ],
)
def test_a_question_is_worded_as_an_exercise(problem, question, wording):
    *_, find = read(f"{problem}; find {question}")
    assert plain(task(find)) == wording


@pytest.mark.parametrize(("cut", "seen"), [("k ~ Uniform{1..n}", ""), ("assume k in {1..oo}", "; observe y[1..n]")])
def test_a_sum_over_part_of_a_sample_keeps_its_limits(cut, seen):
    *_, find = read(f"{NORMAL}; {cut}{seen}; find E(sum(y[1..k]) + sum(y[1..n]^2))")
    shown = typeset([Sentence(*task(find))], markdown=False)
    assert r"\sum_{i = 1}^{k} y_{i}" in shown
    assert r"\sum_{i} y_{i}^{2}" in shown
