"""A distribution whose pieces are there for only some values of a symbol, and so may lie over one another."""

from fractions import Fraction
from math import comb

import pytest
import sympy as sp

import exactbayes as eb

R = sp.Rational
SHIFTED = "assume 0 < c < 2; x ~ Uniform(0, 1); y ~ Uniform(x, x + 1); observe y = c\n"
c, x, m, v = sp.symbols("c x m v", real=True)


def uniform_density(low, high, at):
    return 1 / (high - low) if low <= at <= high else 0


@pytest.mark.parametrize("seen", [R(1, 3), R(1), R(3, 2), R(19, 10)])
@pytest.mark.parametrize("at", [R(1, 10), R(3, 4), R(19, 20)])
def test_a_density_takes_the_piece_of_its_own_case(seen, at):
    density, distribution = eb.solve(SHIFTED + "find density(x); find x", symbols=[c, x])
    low, high = max(0, seen - 1), min(1, seen)
    assert density.exact.subs({c: seen, x: at}) == uniform_density(R(low), R(high), at)
    assert distribution.support.subs(c, seen) == sp.Interval(low, high)


def test_the_same_given_a_variable():
    y = sp.Symbol("y", real=True)
    [found] = eb.solve("x ~ Uniform(0, 1); y ~ Uniform(x, x + 1); find density(x | y)", symbols=[x, y])
    assert [found.exact.subs({x: R(3, 4), y: seen}) for seen in (R(1, 2), R(9, 10), R(3, 2))] == [0, R(10, 9), 2]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [("Uniform(max(0, c - 1), min(1, c))", "correct"), ("Uniform(0, min(1, c))", "wrong"), ("Uniform(0, 1)", "wrong")],
)
def test_a_claim_is_judged_case_by_case(claim, verdict):
    [found] = eb.solve(f"{SHIFTED}check x ~ {claim}")
    assert found.verdict == verdict


@pytest.mark.parametrize("trials", [0, 2, 3, 5])
def test_rows_do_not_hide_the_piece_of_another_case(trials):
    [found] = eb.solve("assume m in {0..oo}; v ~ Binomial(m, 1/2); observe v != 3; find density(v)", symbols=[m, v])
    assert not found.provisos
    weights = {k: comb(trials, k) for k in range(trials + 1) if k != 3}
    for k, weight in weights.items():
        assert sp.simplify(found.exact.subs({m: trials, v: k})) == Fraction(weight, sum(weights.values()))


def test_a_row_is_not_held_against_a_claim_in_the_case_of_a_piece():
    problem = "assume m in {0..oo}; v ~ Binomial(m, 1/2); observe v != 3\n"
    [found] = eb.solve(problem + "check density(v) = choose(m, v)/(2^m - choose(m, 3))")
    assert found.verdict != "wrong"
