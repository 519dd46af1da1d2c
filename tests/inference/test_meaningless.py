"""Problems that have no answer, though a formula could be written for them."""

import pytest
import sympy as sp

import exactbayes as eb


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("assume n in {1..3}\nassume n > 5\nassume a > 0\nx ~ Binomial(n, 1/2)\nfind E(x)", 2),
        ("assume 2 < a < 1\nx ~ Uniform(0, 1)\nfind P(x < a)", 1),
        ("assume a > 0, b > a\nassume b < 0\nx ~ Poisson(a)\nfind x", 2),
        ("assume a > 1\nassume a < 1\nP(A) = 0.5\nP(B) = 0.5\nfind P(A and B)", 2),
        ("assume a > 1\nassume a < 1", 2),
    ],
)
def test_assumptions_that_cannot_all_hold_are_refused_at_the_first_that_fails(text, line):
    with pytest.raises(eb.Contradiction) as refusal:
        eb.solve(text)
    assert refusal.value.place.line == line


def test_and_so_in_python():
    a = sp.Symbol("a")
    with pytest.raises(eb.Contradiction):
        eb.given(eb.assume(a > 2), eb.assume(a < 1)).P(eb.rv("x", eb.Uniform(0, 1)) < a)


@pytest.mark.parametrize(
    "text",
    [
        "x ~ proportional 1 on (0, oo); find E(x)",
        "x ~ proportional 1 on (-oo, 0); find E(x)",
        "n ~ proportional 1/n on {1..oo}; find Var(n)",
        "m ~ proportional 1 on (-oo, oo); y ~ Normal(m, 1); find E(y - m)",
    ],
)
def test_an_improper_prior_has_no_mean(text):
    with pytest.raises(eb.ImproperPosterior):
        eb.solve(text)


def test_the_next_draw_is_ambiguous_beside_a_list_that_is_only_given():
    y = eb.iid("y", eb.Bernoulli(eb.rv("p", eb.Uniform(0, 1))))
    with pytest.raises(eb.AmbiguousArgument):
        eb.given().P(y.next == 1, given=y == [1, 1])
    assert eb.given().P(y[3] == 1, given=y == [1, 1]) == eb.given(y == [1, 1]).P(y.next == 1) == sp.Rational(3, 4)
