"""How far rounding reaches: in a formula that cancels, and in the floats of Python and of spreadsheets."""

from fractions import Fraction

import numpy as np
import openpyxl
import pytest
import sympy as sp
from answer_sheets import judge_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import exactbayes as eb


@settings(max_examples=40)
@given(st.integers(300, 999), st.integers(1, 60), st.integers(-9, 9))
def test_a_difference_passes_only_if_its_rounding_changes_it_by_a_twentieth_at_most(first, gap, shift):
    assume(shift)
    # Each term may move by 0.005, so the difference by 0.01, and the answer is always within that reach.
    exact = Fraction(gap, 100) + Fraction(shift, 1000)
    verdict = judge_of(f"x = {exact}", "x").typed(f"{first / 100:.2f} - {(first - gap) / 100:.2f}")
    assert verdict.grade == ("rounded" if gap >= 20 else "wrong")


CHANCE = "P(A) = 5/13; find P(A)"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (5 / 13, "rounded"),
        (1 - 8 / 13, "rounded"),
        (5 / 13 * (1 + 4e-12), "rounded"),
        (5 / 13 * (1 + 6e-12), "wrong"),
        (np.float64(5 / 13), "rounded"),
        (np.float32(5 / 13), "rounded"),
        (np.float16(5 / 13), "rounded"),
        (np.array(5 / 13, dtype="float32"), "rounded"),
        (np.float32(5 / 13 + 1e-3), "wrong"),
        (sp.N(sp.Rational(5, 13), 5), "rounded"),
    ],
    ids=repr,
)
def test_a_float_gets_one_verdict_from_check_and_from_mark(answer, verdict):
    assert eb.solve(CHANCE)[0].check(answer).verdict == verdict
    assert eb.mark(CHANCE, {"Ada": [answer]}).rows[0][0].verdict == verdict


def test_a_short_float_is_not_rounded_to_certainty():
    assert eb.solve("P(A) = 0.99999971; find P(A)")[0].check(np.float32(0.99999971))


def test_floats_in_intervals_tables_and_formulas():
    problem = "x ~ Uniform(0, 1000/3); find interval(x, 90%)"
    (interval,) = eb.solve(problem)
    ends = np.array([50 / 3, 950 / 3])
    assert interval.check(ends) and interval.check(("17", "3.2e2"))
    assert not interval.check(ends + 1e-8)
    assert eb.mark(problem, {"Ada": [ends], "Ben": [tuple(ends)], "Cy": [ends + 1e-8]}).scores == [1, 1, 0]

    (table,) = eb.solve("c ~ {1/3: 1/7, 2/3: 6/7}; find c")
    assert table.check({1 / 3: 1 / 7, 1 - 1 / 3: 1 - 1 / 7})
    assert not table.check({1 / 3: 1 / 7 + 1e-11, 2 / 3: 6 / 7})

    (density,), x = eb.solve("x ~ Exponential(rate=1/3); find x"), sp.Symbol("x")
    assert density.check((1 - 2 / 3) * sp.exp(-1 / 3 * x))


def test_a_spreadsheets_formula_is_judged_as_a_float(tmp_path):
    book = openpyxl.Workbook()
    for row in (["name", "Q1"], ["Ada", 5 / 13 + 3e-15], ["Ben", 5 / 13 + 3e-10]):
        book.active.append(row)
    book.save(tmp_path / "class.xlsx")
    assert eb.mark(CHANCE, tmp_path / "class.xlsx").scores == [1, 0]
