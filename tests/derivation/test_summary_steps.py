"""The key step of a moment, a risk, a mode, a decision or a predictive is shown, and each of its signs is true."""

import itertools

import pytest
import sympy as sp
from steps_checker import check_problem

from exactbayes.checking.run import results
from exactbayes.derivation.explainer import Explainer
from exactbayes.derivation.work import Calculation
from exactbayes.derivation.written import Called, Series, meaning
from exactbayes.inference.questions.answering import answer
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Find, Query
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook

SYMBOLS = {"a": "3/2", "b": "2", "n": "3", "mu": "1/2", "s": "3/2", "xbar": "4/5"}
POINTS = [
    {**SYMBOLS, "p": "1/3", "t": "2/5", "y": "1", "d": "1/4"},
    {**SYMBOLS, "p": "3/4", "t": "1/5", "y": "2", "d": "2"},
]
COIN = "assume a, b > 0; assume n in {1..oo}; p ~ Beta(a, b); y ~ Binomial(n, p);"
COUNT = "p ~ Gamma(3, rate=2); y ~ Poisson(p);"
CHAIN = "u ~ Bernoulli(0.3); v ~ Binomial(2, 0.2 + 0.5u); w ~ Uniform{0..v}; z ~ Bernoulli(0.1 + 0.4w);"


def answers(problem):
    return [found for found in results(read(problem)) if isinstance(found, Answer)]


def worked(problem):
    workbook = Workbook("text", Style())
    return " ".join(" ".join(workbook.text(found) for found in answers(problem)).split())


@pytest.mark.parametrize(
    ("problem", "said"),
    [
        (COIN + "find E(y); find Var(y)", ["iterated expectation", "law of total variance"]),
        (COIN + "x[i] ~ Bernoulli(p); find Cov(x[1], x[2])", ["law of total covariance", "conditionally independent"]),
        (COIN + "e = E(p | y); find E((e - p)^2 | p); find E((e - p)^2)", ["variance plus squared bias"]),
        (COUNT + "z ~ Poisson(2p); observe y = 4; find Var(z)", ["law of total variance"]),
        (COUNT + "z ~ Normal(p + y, sd=1); observe y = 4; find E(z^2)", []),
        ("N ~ Poisson(3); x[i] ~ Bernoulli(1/4); find Var(sum(x[1..N]))", ["law of total variance"]),
        (COUNT + "find y", ["predictive", "the kernel of a gamma distribution"]),
        (COUNT + "observe y = 4; find argmin(E((p - d)^2), d)", ["differentiate", "3d = 7"]),
        ("assume a > 1; p ~ Beta(a, 3a); find solve(mode(p) = 5/22, a)", ["Setting this to 0", "Multiplied out"]),
        ("P(W | A) = 0.7; P(W | not A) = 0.3; P(A | W) = 0.6; find P(A)", ["Bayes' rule", "Multiplied out"]),
        ("P(A) = 0.2; P(W | A) = 0.9; P(W) = 0.5; find P(W | not A)", ["0.4"]),
        ("P(S) = 0.2; P(C | S) = 23*P(C | not S); find P(S | C)", ["cancel P(C | not S)"]),
        ("c[i] ~ draw from {red: 4, blue: 6}; observe c = [red, blue]; find P(c[3] = red)", ["Of the 8", "3 would"]),
        ("u ~ Exponential(rate=1); v ~ Exponential(rate=2); find u/v", ["collect powers"]),
        ("p ~ Uniform(0, 1); q ~ Uniform(0, 1); require p < q; find E(q)", ["where p < q", "1/Z"]),
    ],
    ids=lambda value: value[-40:] if isinstance(value, str) else "",
)
def test_the_key_step_is_shown_and_true(problem, said):
    steps = worked(problem)
    assert [words for words in said if words not in steps] == []
    assert [words for words in ("Method", "Elimination", "weight ", "g1", "too long") if words in steps] == []
    assert check_problem(problem, POINTS) >= 1


def test_an_inequality_is_judged_by_the_sign_of_a_difference():
    problem = "assume a, b > 0; p ~ Beta(a, b); check E(p) < 1; check E(p) > 1/2"
    steps, explainer = worked(problem), Explainer()
    assert "Each factor of this is positive" in steps
    assert "This has the sign of a - b" in steps
    for verdict, relation, bound in zip(answers(problem), "<>", (sp.S.One, sp.S.Half), strict=True):
        chain = [step for step in explainer.work(verdict.right, [(relation, bound)]) if isinstance(step, Calculation)][
            -1
        ]
        expected = (verdict.right.exact - bound) * (1 if relation == ">" else -1)
        assert [sp.cancel(meaning(line.value) - expected) for line in chain.lines] == [0, 0]


def test_a_t_interval_names_its_quantile():
    assert "t ≈ 2.57" in worked("m ~ StudentT(5, 2, 3); find interval(m, 95%)")


@pytest.mark.parametrize("question", ["observe z = 1; find E(u v w)", "observe z = 1; find E(abs(u + v - w))"])
def test_a_sum_of_named_factors_is_true(question):
    """Each factor is asked of the engine at each value, so that it is 0 where that value is impossible."""
    [found] = answers(CHAIN + question)
    model, checked = found.find.model, 0

    def factor(label, at):
        if not isinstance(label, Query):
            return meaning(label).xreplace(at)
        own, given = (sp.And(*(sp.Eq(x, at[x]) if x in at else x for x in xs)) for xs in (label.subjects, label.held))
        return answer(Find(Query(Ask.PROBABILITY, [own], given), model, ())).exact

    for step in Explainer().work(found):
        for named in step.lines[0].value.atoms(Called) if isinstance(step, Calculation) else ():
            (total, body), ranges = named.args, {}
            while isinstance(body, Series):
                body, x, low, high = body.args
                ranges[x] = range(low, high + 1)
            if ranges:
                points = (dict(zip(ranges, map(sp.S, row), strict=True)) for row in itertools.product(*ranges.values()))
                assert sum(sp.prod(factor(label, at) for label in body.args) for at in points) == total
                checked += 1
    assert checked
