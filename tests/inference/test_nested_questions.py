"""Questions inside others: what the inner one presumes, events that stay open, and labels."""

from fractions import Fraction
from itertools import product

import pytest
import sympy as sp

import exactbayes as eb

R = sp.Rational
DICE = "a ~ Uniform{1..4}; b ~ Uniform{1..4};"
SQUARE = "x ~ Uniform(0, 1); y ~ Uniform(0, 1);"
TEST = "d ~ {lo: 0.6, hi: 0.4}; s | d = lo ~ {neg: 0.8, pos: 0.2}; s | d = hi ~ {neg: 0.1, pos: 0.9};"


def exact(text):
    return eb.solve(text)[-1].exact


@pytest.mark.parametrize(
    "text",
    [
        DICE + "find P(E(b | a, b > a) > 4)",
        DICE + "s = a + b; find E(E(a | s, b = 1) | s = 8)",
        SQUARE + "find E(E(y | x, y > 2x))",
        SQUARE + "find E(E(y | x, y > 2x) | x = 0.9)",
        SQUARE + "c ~ {u: 1/2, v: 1/2}; find E(E(y | c, x, y > 2x))",
        "n ~ Poisson(2); k ~ Binomial(n, 1/2); find E(E(k | n, k > 0))",
    ],
)
def test_an_inner_condition_must_be_possible_wherever_it_is_averaged(text):
    with pytest.raises(eb.Undefined):
        eb.solve(text)


def test_it_is_under_the_same_outer_condition():
    larger = [b for a, b in product(range(1, 5), repeat=2) if b > a]
    assert exact(DICE + "find E(E(b | a, b > a) | b > a)") == Fraction(sum(larger), len(larger))
    assert exact(SQUARE + "find E(E(y | x, y > 2x) | x = 0.2)") == (R(2, 5) + 1) / 2
    assert exact(SQUARE + "c ~ {u: 1/2, v: 1/2}; find E(E(y | c, x, y > x))") == R(3, 4)


def test_one_held_variable_may_set_the_range_of_another():
    model = "b ~ {0: 1/2, 1: 1/2}; z ~ Uniform(0, 1 + b); x ~ Normal(max(z, 1), 1);"
    assert exact(model + "find E(E(x | b, z))") == R(3, 4) * 1 + R(1, 4) * R(3, 2)


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("0.2 <= P(A) <= 0.3; find E((A - E(A))^2)", R(2, 10) * R(8, 10), R(3, 10) * R(7, 10)),
        ("P(A) = 0.3; P(B) = 0.5; find E((A - E(A))*(B - E(B)))", 0 - R(15, 100), R(3, 10) - R(15, 100)),
        ("P(A) = 0.3; P(B) = 0.5; find E(P(A and B))", 0, R(3, 10)),
    ],
)
def test_an_inner_question_on_open_events_is_one_number_in_every_world(text, low, high):
    assert exact(text) == sp.Interval(low, high)


def test_an_open_probability_is_not_compared_inside_an_event():
    with pytest.raises(eb.Unsupported, match="leave open"):
        eb.solve("0.2 <= P(A) <= 0.3; find P(P(A) > 0.5)")


def test_a_mode_may_be_a_label():
    assert exact(TEST + "find P(d = mode(d))") == R(6, 10)
    assert exact(TEST + "find P(d = mode(d | s))") == R(6, 10) * R(8, 10) + R(4, 10) * R(9, 10)
    assert eb.solve(TEST + "find mode(d | s)").text() == "mode(d | s) = {neg: lo, pos: hi}[s]"
    with pytest.raises(eb.ExactBayesError, match="label"):
        eb.solve(TEST + "find mode(d) + 1")
