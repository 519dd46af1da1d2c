"""An action at which the objective has no value is no candidate. The expected actions are found by hand."""

import pytest
import sympy as sp
from solving import answers, refusal

UNIFORM = "x ~ Uniform(0, 1)"


@pytest.mark.parametrize(
    ("model", "question", "best"),
    [
        (UNIFORM, "argmax(E(x - 1/2 | x > d)*P(x > d), d in [0, 1])", ["1/2"]),
        (UNIFORM, "argmax(E(x - 1/2 | x > d)*P(x > d), d)", ["1/2"]),
        (UNIFORM, "argmin(E(x - 1/2 | x > d)*P(x > d), d in [0, 1])", ["0"]),  # at 1 the least is only approached
        (UNIFORM, "argmin(Var(x | x < d)*P(x < d) + Var(x | x > d)*P(x > d), d in [0, 1])", ["1/2"]),
        (UNIFORM, "argmax(E(x)*sqrt(d) - d, d)", ["1/16"]),
        (UNIFORM, "argmin(E(exp(d x)) - d, d in [-3, 3])", ["1"]),
        (UNIFORM, "argmax(E(x | x > d), d in {0, 1/2, 1})", ["1/2"]),
        (UNIFORM, "argmax(-(P(x < d/100) - 1/2)^3/(d - 50) - max(d - 100, 0), d in {0..oo})", ["49", "51"]),
        ("x ~ Beta(6, 3)", "argmax(E(x - 0.6 | x > d)*P(x > d), d in [0, 1])", ["3/5"]),
        ("x ~ Exponential(rate=1)", "argmin(E(exp(d x)) - 4d, d in [0, 2])", ["1/2"]),
        ("x ~ Mixture(1/2: Point(1), 1/2: Uniform(0, 1))", "argmax(E(x | x >= d), d in [0, 2])", ["1"]),
        ("w ~ Bernoulli(0.6)", "argmax(E(log(1 + d(2w - 1))), d)", ["1/5"]),
    ],
)
def test_best_actions(model, question, best):
    [found] = answers(f"{model}; find {question}")
    assert list(found.exact) == list(map(sp.S, best))
    assert not found.provisos


def test_a_stretch_ends_where_the_values_do():
    [found] = answers("x ~ Uniform{1..6}; find argmax(E(x | x > d), d in [0, 9])")
    assert (found.low, found.high, found.low_open, found.high_open) == (5, 6, False, True)


def test_a_listed_action_that_is_left_out_is_named():
    [found] = answers(f"{UNIFORM}; find argmax(E(x | x > d), d in {{0, 1}})")
    assert "no value at 1" in found.remarks[0]


@pytest.mark.parametrize(
    ("model", "question", "kind"),
    [
        (UNIFORM, "argmax(E(x | x > d), d in [0, 1])", "undefined"),
        (UNIFORM, "argmin(E(x^2 | x < abs(d)), d in [-1, 1])", "undefined"),
        (UNIFORM, "argmax(-(P(x < d) - 1/2)^3/(d - 1/2), d in [0, 1])", "undefined"),
        (UNIFORM, "argmax((P(x < d) - 1/2)/(d - 1/2), d in [0, 1])", "unsupported"),  # all but 1/2
        (UNIFORM, "argmax(E(x | x > d), d in {1, 2})", "impossible-evidence"),
        ("x ~ Exponential(rate=1)", "argmax(E(exp(d x)), d in [0, 2])", "undefined"),
    ],
)
def test_no_action_is_best(model, question, kind):
    assert refusal(f"{model}; find {question}").kind == kind
