"""Rational functions of more parts than a ring holds."""

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import reduced, vanishes


def test_a_sum_of_too_many_parts_stays_as_it_is():
    total = sp.Add(*(sp.exp(-sp.Rational(k * k, 1009)) for k in range(1, 300)))
    assert reduced(total) == total
    assert not vanishes(total)
