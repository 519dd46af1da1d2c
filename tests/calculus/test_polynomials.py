"""The bridge to flint, the isolation of roots, and Fourier-Motzkin elimination."""

from itertools import product
from math import prod
from random import Random

import pytest
import sympy as sp
from flint import fmpq, fmpq_poly

from exactbayes.calculus.algebra.intervals import BOTTOM, TOP
from exactbayes.calculus.algebra.linear_forms import linear
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.algebra.polynomials import dense_fraction
from exactbayes.calculus.algebra.rational_functions import reduced, vanishes
from exactbayes.calculus.algebra.real_zeros import isolated_roots, vanishing_factors
from exactbayes.calculus.proving.fourier_motzkin import eliminate

x, y = map(symbol, "xy")


def test_a_sum_of_too_many_parts_stays_as_it_is():
    total = sp.Add(*(sp.exp(-sp.Rational(k * k, 1009)) for k in range(1, 300)))
    assert reduced(total) == total
    assert not vanishes(total)


def test_a_dense_fraction_has_one_atom_and_a_bounded_degree():
    assert dense_fraction(x / 2 + 1 / (x + 1), x) == (fmpq_poly([2, 1, 1], 2), fmpq_poly([1, 1]))
    assert dense_fraction(x**6000 * (1 - x) ** 400, x)[0].degree() == 6400
    assert [dense_fraction(value, x, 50) for value in (x + y, sp.sqrt(x), (x + 1) ** 51)] == [None] * 3


def test_only_factors_that_can_be_zero_are_kept():
    assert set(vanishing_factors(y * sp.exp(x) * sp.log(x) * (x + 2) ** 3 / (x - 5), x)) == {x - 1, x + 2}


@pytest.mark.parametrize("seed", range(5))
def test_each_root_between_the_ends_is_isolated(seed):
    """The roots are chosen first, and often lie at an end or at a point of bisection."""
    random = Random(seed)
    roots = [fmpq(n, 4) for n in random.sample(range(-12, 13), 6)]
    polynomial = prod((fmpq_poly([-root, 1]) for root in roots), start=fmpq_poly([1, 1, 1]))
    for low, high in product([BOTTOM, fmpq(-2), roots[0]], [TOP, fmpq(2), roots[1]]):
        held = [[r for r in roots if a < r < b or a == r == b] for a, b in isolated_roots(polynomial, low, high)]
        assert sorted(held) == [[root] for root in sorted(roots) if low < root < high]


def test_an_eliminated_atom_leaves_what_its_bounds_imply():
    rows = [linear(2 * x - y), linear(1 - x)._replace(strict=True), linear(y)]
    assert [(row.expression(), row.strict) for row in eliminate(rows, x, [1, -1, 0])] == [(y, False), (2 - y, True)]
