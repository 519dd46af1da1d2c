"""A user's function means what it means in plain Python with exact numbers, or is refused."""

import functools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy import stats

import exactbayes as eb
from exactbayes import Bernoulli, Density, DiscreteUniform, Mass, Poisson, Uniform

R = sp.Rational
TENTHS, DIE = DiscreteUniform(0, 1, step=0.1), DiscreteUniform(1, 6)
CHILDREN = DiscreteUniform(["GG", "GB", "BG", "BB"])


def forgiving(k):
    try:
        weight = 2 if k == 5 else 1
    except TypeError:
        weight = 1
    return weight * k


def collatz(k):
    steps = 0
    while k > 1:
        k, steps = k // 2 if k % 2 == 0 else 3 * k + 1, steps + 1
    return steps


@pytest.mark.parametrize(
    ("event", "count"),
    [
        (lambda p: bool(1 - p <= 0.3), 4),
        (lambda p: p > 0 and p + 0.1 == 0.3, 1),
        (lambda p: p > 0 and p * p <= 0.09, 3),
        (lambda p: 0.2 <= p <= 0.7, 6),
        (lambda p: not p % 0.2, 6),
        (lambda p: p in {0.1, 0.3, 0.5}, 3),
        (lambda p: 1 - p in {0.3, Fraction(1, 10)}, 2),
        (lambda p: p in {R(1, 10), R(1, 2)}, 2),
        (lambda p: p in np.array([0.3, 0.7]), 2),
        (lambda p: round(p, 1) == 0.3, 1),
        (lambda p: str(p) == "0.3", 1),
        (lambda p: bool(p) and ~(p > 0.3), 3),
        (functools.lru_cache(lambda p: bool(1 - p <= 0.3)), 4),
    ],
)
def test_a_value_meets_floats_as_they_were_typed(event, count):
    assert TENTHS.P(event) == R(count, 11)


@pytest.mark.parametrize(
    "function",
    [
        lambda k: 2 if k % 2 == 0 else 1,
        lambda k: [0, 5, 7, 1, 1, 2, 9][k],
        lambda k: {6: 2}.get(k, 1),
        lambda k: Counter([1, 1, 4])[k],
        lambda k: math.comb(6, k),
        lambda k: bin(k).count("1") + (k & 1),
        lambda k: len(str(10 * k + 50)),
        lambda k: Fraction(1, k),
        lambda k: sum(range(k)),
        forgiving,
        collatz,
    ],
)
def test_a_whole_value_does_what_an_int_does(function):
    assert DIE.expect(function) == R(sum(map(function, range(1, 7)))) / 6
    assert Mass(function, (1, 6), proportional=True).pmf(4) == R(
        Fraction(function(4)) / sum(map(function, range(1, 7)))
    )


@pytest.mark.parametrize(
    "event",
    [
        lambda h: h.startswith("G"),
        lambda h: "G" in h,
        lambda h: h[1] == "B",
        lambda h: h < "G",
        lambda h: f"{h}"[0] == "G",
    ],
)
def test_a_label_does_what_a_string_does(event):
    assert CHILDREN.P(event) == R(sum(map(event, ["GG", "GB", "BG", "BB"])), 4)


def test_a_vector_counts_from_one_however_it_is_called():
    pairs = DiscreteUniform([(1, 20), (3, 40)])
    assert (pairs.expect(lambda v: v[1]), pairs.expect(lambda v: v[1] if v[2] > 30 else 0)) == (2, R(3, 2))


def test_a_distribution_may_be_chosen_by_value():
    assert TENTHS.update(lambda p: Bernoulli(p if p > 0.5 else 0.5), [1]).evidence == R(7, 11)


@pytest.mark.parametrize(
    "compute",
    [
        lambda: Poisson(2).P(lambda k: not k),
        lambda: Poisson(2).expect(forgiving),
        lambda: Poisson(2).expect(lambda k: len(str(k))),
        lambda: Poisson(2).expect(lambda k: 2 if sp.floor(k / 2) == 1 else 1),
        lambda: Poisson(2).expect(lambda k: sp.exp(-k) * (2 if k == 500 else 1)),
        lambda: Poisson(2).expect(lambda k: 1 if k.is_even else 0),
        lambda: Mass(lambda k: 2 if k % 2 == 0 else 1, (1, sp.oo), proportional=True),
        lambda: Density(lambda p: 2 * p if p else 0, (0, 1)),
        lambda: eb.apply(lambda k: 2 if k == 0 else 1, eb.rv("k", Poisson(2))),
        lambda: Uniform(0, 1).update(lambda p: p.no_such_thing),
        lambda: TENTHS.update(lambda p: stats.binom.pmf(1, 2, p)),
        lambda: TENTHS.update(lambda p: math.exp(-10_000 * (p + 1))),
        lambda: TENTHS.expect(lambda p: {0.3: 1}[p]),
        lambda: TENTHS.expect(lambda p: 1 / p if p < 5 else 0),
        lambda: TENTHS.expect(lambda p: pd.Series({0.3: 1}).get(p, 0)),
        lambda: CHILDREN.P(lambda h: h == "GX"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_advice(compute):
    with pytest.raises(eb.ExactBayesError) as raised:
        compute()
    assert raised.value.advice
    assert raised.value.kind != "impossible-evidence"


def test_sympy_functions_still_take_the_unknown():
    assert Poisson(2).expect(lambda k: sp.Piecewise((2, k == 0), (1, True))) == 1 + sp.exp(-2)
    assert Density(lambda p: sp.Piecewise((4 * p, p < 0.5), (4 - 4 * p, True)), (0, 1)).mean() == R(1, 2)


@pytest.mark.parametrize("prior", [Poisson(2), Uniform(0, 4), DiscreteUniform(0, 2000)])
def test_a_formula_is_compared_with_rounded_results_too(prior):
    def root_of_a_number(p):
        try:
            return math.sqrt(p)
        except TypeError:
            return p

    with pytest.raises(eb.ExactBayesError):
        prior.expect(root_of_a_number)
