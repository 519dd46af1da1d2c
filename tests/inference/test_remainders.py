"""Floors and remainders of a count with no largest value, against its first hundred terms."""

from collections import Counter
from fractions import Fraction as F

import pytest
import sympy as sp
from solving import answers, number, values

COUNT = "u ~ Geometric(3/4, count=failures)"
FUNCTIONS = {
    "((2u) mod 3)*u": lambda u: 2 * u % 3 * u,
    "(u mod 2) + 3u + 1": lambda u: u % 2 + 3 * u + 1,
    "ceil((2u + 1)/3)": lambda u: -(-(2 * u + 1) // 3),
    "floor(u/4)*u": lambda u: u // 4 * u,
    "floor(u^2/2)": lambda u: u * u // 2,
    "(u + 2u^2) mod 3": lambda u: (u + 2 * u * u) % 3,
    "(((u + 2u^2) mod 3) + u) mod 3": lambda u: ((u + 2 * u * u) % 3 + u) % 3,
}


def masses(function):
    found = Counter()
    for u in range(100):
        found[function(u)] += F(3, 4) * F(1, 4) ** u
    return found


@pytest.mark.parametrize("text", FUNCTIONS)
def test_each_value_has_one_mass_and_it_is_right(text):
    [answer] = answers(f"{COUNT}; find {text}")
    marginal, expected = answer.marginal, masses(FUNCTIONS[text])
    [t] = marginal.variables
    for value in map(sp.Integer, range(14)):
        covering = [piece for piece in marginal.pieces if piece.spans[0].low <= value <= piece.spans[0].high]
        stated = [piece.formula.xreplace({t: value}) for piece in covering]
        stated += [mass for key, mass in marginal.atoms.items() if key == (value,)]
        assert len(stated) <= 1
        assert number(sp.Add(*stated)) == pytest.approx(float(expected[value]), abs=1e-14)


@pytest.mark.parametrize("text", FUNCTIONS)
def test_means(text):
    [mean] = values(f"{COUNT}; find E({text})")
    assert number(mean) == pytest.approx(float(sum(value * mass for value, mass in masses(FUNCTIONS[text]).items())))


def test_an_observation_that_leaves_one_value():
    [answer] = answers("u ~ Poisson(1/2); v = ((2u) mod 3)*u; observe v < 1; find v")
    assert answer.marginal.atoms == {(0,): 1}
