"""`for`, slices with two ranges, values in order, and what is refused of groups and covariates."""

import numpy as np
import pytest
import sympy as sp
from solving import refusal, values

from exactbayes.language.problem import read

ROWS = [[1, 2, 9], [3, 4, 4]]
GROUPS = "r[j] ~ Gamma(2, rate=1); y[j, i] ~ Poisson(r[j]); "


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum(X[1..2, 1..3])", np.sum(ROWS)),
        ("mean(X[1..2, 1..3])", np.mean(ROWS)),
        ("var(X[1..2, 1..3])", np.var(ROWS, ddof=1)),
        ("max(X[1..2, 1..2])", 4),
        ("count(X[1..2, 1..3] > 3)", 3),
        ("sum(X[1..2, 3])", 13),
        ("sum(j*X[j, 1..j] for j in 1..2)", 1 + 2 * 7),
        ("sum(X[j, i] for j in 1..2 for i in 1..j)", 8),
        ("sum(X[j, i] for i in 1..j for j in {1..2})", 8),
        ("sorted([3, 1, 2])[1]", 1),
        ("sorted([pi, 3, e])[2]", 3),
        ("median([1, 5, 2, 9])", np.median([1, 5, 2, 9])),
    ],
)
def test_summaries_of_numbers(formula, expected):
    [found] = values(f"X = {ROWS}; find {formula}")
    assert float(found) == pytest.approx(expected)


def test_for_in_a_question_and_in_data():
    text = "x[i] ~ Bernoulli(1/2); observe x[j] = 1 for j in 1..2; find E(sum(j*x[j] for j in 1..4))"
    assert values(text) == [3 + sp.Rational(7, 2)]


def test_for_stays_a_name():
    assert values("for = 3; find 2 for") == [6]


def test_the_middle_of_three_variables():
    text = "a ~ Uniform(0, 1); b ~ Uniform(0, 1); c ~ Uniform(0, 1); find Var(sorted([a, b, c])[2])"
    assert values(text) == [sp.Rational(1, 20)]  # that of Beta(2, 2)


def test_each_group_has_its_own_next_draw():
    *_, find = read(
        GROUPS + "observe y = [[1, 2], [3]]; observe y[2] = [5, 6]; find (y[1, next], y[2, next], y[next, 1])"
    )
    assert [draw.args[1:] for draw in find.question.subjects] == [(1, 3), (2, 4), (3, 1)]


def test_a_column_by_groups(tmp_path):
    (tmp_path / "f.csv").write_text("school,score\nwest,7\neast,2\nwest,9\n", encoding="utf-8")
    *_, seen = read(GROUPS + 'observe y = column("f.csv", "score", by="school")', folder=tmp_path)
    assert [(one.group, one.columns) for one in seen.observations] == [(1, ((7, 9),)), (2, ((2,),))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GROUPS + "observe y = [1, 2]", "one list for each group"),
        (GROUPS + "observe y[1..3] = [[1], [2]]", "do not fit the groups"),
        (GROUPS + "observe y", "is missing"),
        (GROUPS + "find y[0, 1]", "no group 0"),
        (GROUPS + "find y[1, 1, 1]", "too many indices"),
        (GROUPS + "find E(sum(y[1..2]))", "has two indices"),
        (GROUPS + "find E(sum(y[1..2, 1..2] - r[1..2]))", "along the groups"),
        ("y[j, j] ~ Poisson(1)", "cannot be the index"),
        ("assume n in {1..oo}; assume x[0..n] > 0", "count from 1"),
        ("assume n in {1..oo}; assume x[1..n] != 0", "one range"),
        ("assume n in {1..oo}; assume x[1..n] > 0; observe x = [1]", "known already"),
        ("assume n in {1..oo}; x[i] ~ Uniform(0, 1); find E(median(x[1..n]))", "odd or even"),
        ("x[i] ~ Uniform(0, 1); find sorted(x[1..3])[4]", "no rank 4"),
    ],
)
def test_refusals(text, words):
    assert words in refusal(text).message
