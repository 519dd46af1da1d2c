import pickle

import pytest
import sympy as sp
from sympy import Abs, Eq, Max, Min, Ne, Rational, erfc, exp, floor, log, sqrt

from exactbayes.calculus.algebra.nodes import Choice, Label, Whole, symbol
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn
from exactbayes.calculus.proving.facts import Facts

a, b, c, k, n, p, q, t, x, y = map(symbol, "abcknpqtxy")
FACTS = Facts((a > 0, b > 0, c >= 0, c <= 1, p > 0, p < 1, q > 0, q < 1, Whole(k), Whole(n), k >= 0, k <= n, n >= 1))


@pytest.mark.parametrize(
    "claim",
    [
        a + n - k > 0,
        k / n <= 1,
        (k + a) / (n + a + b) < 1,
        erfc(t) / 2 < 1,
        1 / (1 + exp(t)) < 1,
        exp(t) / (1 + exp(t)) < 1,
        p ** Rational(2, 3) * sqrt(1 - p) <= 1,
        c * p < 1,
        1 - (1 - p) ** n > 0,
        (b + 100) ** -a - (b + 200) ** -a > 0,
        p * q + (1 - p) * (1 - q) < 1,
        p * q / (p * q + (1 - p) * c) <= 1,
        p * (1 - p) <= Rational(1, 4),
        t**2 - 2 * t + 2 > 0,
        x**2 - 2 * x * y + y**2 >= 0,
        n * a - k * a + b > 0,
        log(1 + a) > 0,
        log(a + b) > log(a),
        exp(-a) > exp(-a - b),
        sqrt(a**2 + b) > a,
        Max(x, y) >= x,
        Min(p, x) < 1,
        Abs(x) + x >= 0,
        floor(x) > x - 1,
        Choice(x > 0, x, 1 - x) > 0,
        GammaFn(a) * BetaFn(a + k, b + n - k) * Choose(n, k) > 0,
        BetaRatio(a, b, p) < 1,
        log(2) > Rational(1, 2) + 0 * x,
        Ne(2 * k, 1),
        Whole(n * k - 3),
        (x > 0) | (x < 1),
        (k < 1) | (k > 0),
    ],
    ids=str,
)
def test_proves(claim):
    assert FACTS.holds(claim) is True
    assert FACTS.holds(~claim) is False


@pytest.mark.parametrize(
    "claim", [k > 0, k < n, c * p > 0, a > b, x * y > 0, p**x < 1, Whole(n / 2), x**k >= 0], ids=str
)
def test_leaves_open_what_can_go_either_way(claim):
    assert FACTS.holds(claim) is None


def test_contradictions():
    assert Facts((x < y, y < t, t <= x)).impossible()
    assert not Facts((x <= y, y <= t, t <= x)).impossible()
    assert Facts((Whole(k), k > 0, k < 1)).impossible()
    assert Facts((Whole(k), k >= 0, k <= 1, Ne(k, 0), Ne(k, 1))).impossible()
    assert Facts((x > 1, x**2 + y**2 < 1)).impossible()
    assert Facts((Eq(x, Label("fair")), Eq(x, Label("bent")))).impossible()


def test_curved_facts_are_used():
    assert Facts((y > 0, x / y <= 1)).holds(x <= y)
    assert Facts((exp(x) > 1,)).positive(x)
    assert Facts((x > y**2,)).positive(x)


def test_bounds():
    assert FACTS.bounds(2 * p + c) == Span(0, 3, False, True, True)
    assert FACTS.bounds(n - k) == Span(0, sp.oo, True)


def test_witnesses_are_varied_and_allowed():
    found = list(FACTS.witnesses([x]))
    assert len(found) >= 5
    assert all(condition.xreplace(point) is sp.true for point in found for condition in FACTS.conditions)
    point = FACTS.witness(a * p > 3)
    assert point[a] * point[p] > 3
    assert FACTS.witness(p * q > 1) is None


def test_pickles_after_use():
    assert FACTS.positive(a)
    assert pickle.loads(pickle.dumps(FACTS)) == FACTS


def test_a_real_variable_is_strictly_within_its_span_and_a_whole_one_may_reach_the_ends():
    inside = Facts().within_all([(x, Span(sp.S.Zero, n)), (k, Span(sp.S.Zero, n, integer=True))])
    assert inside.conditions == (x > 0, x < n, Whole(k), k >= 0, k <= n)
    assert Facts().within(x, Span(-sp.oo, n)).conditions == (x < n,)


def test_conditions_that_follow_from_the_rest_are_dropped():
    assert FACTS.irredundant([a > 1, a > 2, b > 0, x > a]) == [a > 2, x > a]
