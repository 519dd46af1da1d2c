"""An equation that earlier ones make possible is an ordinary event, however it is written."""

import pytest
import sympy as sp
from solving import refusal, values

TWO = "x ~ Normal(0, 1); y ~ Normal(0, 1)"
WAITS = "x ~ Exponential(rate=1); y ~ Exponential(rate=2)"


@pytest.mark.parametrize(
    ("problem", "chance"),
    [
        (f"{TWO}; observe 2x = 4; find P(x = 2)", 1),
        (f"{TWO}; observe 2x = 4; find P(x = 3)", 0),
        (f"{TWO}; observe 2x = 4; find P(x = 2 and y > 0)", sp.S.Half),
        (f"{TWO}; observe x + y = 1; find P((x + y)/2 = 1/2)", 1),
        (f"{TWO}; observe x + y = 1; find P(x = 1)", 0),
        (f"{TWO}; find P(x = 1 | x + 2y = 1, 3x - y = 3)", 1),
        (f"{TWO}; observe x + y = 1 and x - y = 3; find E(1 if x = 2 else 0)", 1),
        (f"{TWO}; observe x^2 = 4; find P(x = 2)", sp.S.Half),
        (f"{WAITS}; observe x*y = 1; find P(log(x) + log(y) = 0)", 1),
        (f"{WAITS}; observe x*y = 1; find P(log(x) + log(y) != 0)", 0),
        (f"{WAITS}; observe x/y = 2; find P(log(x) - log(y) = log(2))", 1),
        (f"{WAITS}; observe x/y = 2; find P(log(x) - log(y) = 1)", 0),
        (f"{WAITS}; observe x + y = 3; find P(2^x*2^y = 8)", 1),
        (f"{TWO}; observe x^2 + y^2 = 1; find P(y = -sqrt(1 - x^2))", sp.S.Half),
        (f"{TWO}; observe x^2 + y^2 = 1; find P(abs(y) = sqrt(1 - x^2))", 1),
        ("x ~ Uniform(0, 1); require 2x = 1; find P(x = 1/2)", 1),
        ("x[i] ~ Normal(0, 1); observe mean(x[1..4]) = 2; find P(sum(x[1..4]) = 8)", 1),
        ("x[i] ~ Normal(0, 1); y[i] = 3x[i]; observe y = [3, 6]; find P(x[1] = 1)", 1),
        ("p ~ Dirichlet([1, 2, 3]); observe p[1]/p[2] = 1; observe p[3] = 0.5; find P(p[1] = 1/4)", 1),
    ],
)
def test_its_probability_has_no_jacobian(problem, chance):
    assert values(problem) == [chance]


@pytest.mark.parametrize("seen", ["h*x[1] = 0", "y = [0]"])
@pytest.mark.parametrize("again", ["x[1] = 0", "x[1..2] = [0, 1]"])
def test_observing_it_again_changes_nothing(seen, again):
    # The density of h x at 0 is that of x over h.
    first = f"h ~ Uniform{{1, 2}}; x[i] ~ Normal(0, 1); y[i] = h*x[i]; observe {seen}"
    assert values(f"{first}; find P(h = 1); observe {again}; find P(h = 1)") == [sp.Rational(2, 3)] * 2


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("E(1 if log(2x) - log(x) = log(2) else 0)", 1),
        ("P(log(2x) - log(x) != log(2))", 0),
        ("E(1 if exp(x) = 2x + 1 else 0)", 0),
        ("P(cos(x) != x)", 1),
    ],
)
def test_an_identity_is_not_taken_for_single_points(question, value):
    assert values(f"x ~ Uniform(0, 1); find {question}") == [value]


@pytest.mark.parametrize(
    "problem",
    [
        "x ~ Uniform(-2, 0); find E(1 if sqrt(x^2 + 2x + 1) = x + 1 else 0)",  # it holds for x >= -1
        "assume a > 0; x ~ Uniform(1, 2); find P(x^a != x)",  # it fails everywhere if a = 1
    ],
)
def test_an_equation_that_may_hold_on_a_stretch_is_refused(problem):
    assert "single points" in str(refusal(problem))
