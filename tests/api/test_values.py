"""What may be passed in, and what is said of the rest."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given as for_all
from hypothesis import strategies as st

import exactbayes as eb
from exactbayes import Bernoulli, Beta, Normal, P, Table, given, iid, rv

t, k = sp.symbols("t k")
x, w = rv("x", Normal(0, 1)), rv("w", Normal(0, 1))
theta = rv("theta", Beta(1, 1))
y = iid("y", Bernoulli(theta))
coin = rv("coin", Table({"fair": 0.5, "trick": 0.5}))
A, B = eb.events("A B")


@pytest.mark.parametrize(
    "chance",
    [0.11, "0.11", "11/100", "11%", "1.1e-1", Fraction(11, 100), Decimal("0.110"), sp.Float(0.11), sp.Rational(11, 100),
     np.float64(0.11), np.float32(0.11), np.array(0.11)],
)  # fmt: skip
def test_numbers_are_exact_as_typed(chance):
    assert Bernoulli(chance).parameters == {"p": sp.Rational(11, 100)}


@pytest.mark.parametrize(
    ("damaged", "advice"),
    [(1 / 3, '"1/3"'), (1 - 0.9, "Write 0.1."), (0.1 + 0.2, "Write 0.3."), (np.float32(1) / 3, '"1/3"'),
     (math.sqrt(0.5), "sympy.sqrt"), (t ** (1 / 3), '"1/3"')],
)  # fmt: skip
def test_a_rounded_float_is_no_parameter(damaged, advice):
    with pytest.raises(eb.BadData) as refusal:
        Bernoulli(damaged)
    assert advice in str(refusal.value)


@for_all(st.fractions(0, 1, max_denominator=1000))
def test_a_quotient_is_read_exactly_or_refused_with_its_fraction(fraction):
    try:
        assert Bernoulli(float(fraction)).p == fraction
    except eb.BadData as refusal:
        assert f'"{fraction}"' in refusal.advice


def test_measured_floats_are_taken_as_written():
    reading = 0.8414709848078965
    exact = sp.Rational(repr(reading))
    assert Normal(0, 1).update(lambda m: Normal(m, sd=1), np.array([reading])).mean() == exact / 2
    assert given(x == reading).E(x) == exact


@pytest.mark.parametrize(
    "data", [(1, 0, 1), [True, False, True], np.array([1.0, 0.0, 1.0]), np.array([1, 0, 1]) == 1, sp.Matrix([1, 0, 1])]
)
def test_data_come_in_any_container(data):
    assert given(y == data)[theta] == Beta(1, 1).update(Bernoulli, iter(data)) == Beta(3, 2)


def test_numpy_and_sympy_defer_to_a_variable():
    assert given(np.array([1, 1]) == y).E(np.float64(2) * theta + t * (np.int64(1) > theta)) == t + sp.Rational(3, 2)


def test_pandas():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"toss": [1, 0, 1], "gap": pd.array([1, None, 0], dtype="Int64")}, index=[7, 8, 9])
    assert given(frame.toss == y)[theta] == Beta(3, 2)
    assert Table(frame.toss.value_counts(), proportional=True)[1] == sp.Rational(2, 3)
    with pytest.raises(eb.BadData, match="missing"):
        given(y == frame.gap)


SLIPS = [
    (lambda: A and B, "write `&`"),
    (lambda: 0 < x < 1, "(a < x) & (x < b)"),
    (lambda: max(x, 0), "maximum"),
    (lambda: x > 0 & x, "in brackets"),
    (lambda: A & y[1] == 0, "in brackets"),
    (lambda: x ^ 2, "x**2"),
    (lambda: P(A | B), "P(A, given=B)"),
    (lambda: P((A | B) | A), "any_of"),
    (lambda: P(A, B), "P(A & B)"),
    (lambda: eb.find((x | w, theta)), "x | (a, b)"),
    (lambda: P(A) == P(B) == 0.5, "one pair at a time"),
    (lambda: given().P(3 > 2), "Python's True"),
    (lambda: sp.exp(x), "this package's `exp`"),
    (lambda: math.exp(x), "this package's `exp`"),
    (lambda: np.exp(x), "this package's `exp`"),
    (lambda: iid("z", lambda i: eb.Poisson([1, 2][i])), "vector(values)[i]"),
    (lambda: y[0], "the first is `y[1]`"),
    (lambda: y[2:5], "draws(2, 5)"),
    (lambda: y == 1, "y == [...]"),
    (lambda: y + 1, "whole sequence"),
    (lambda: given(y[:3] > 0), ".all()"),
    (lambda: given(y == [1, math.nan]), "missing"),
    (lambda: given(y == np.ma.array([1, 0], mask=[0, 1])), "missing"),
    (lambda: given(y == {0, 1}), "as often as it occurs"),
    (lambda: given(x=1), "given(x == 1)"),
    (lambda: given(x > 1 / 3), '"1/3"'),
    (lambda: given(P(x > 0) == 0.5), "has a distribution"),
    (lambda: x.mean(), ".E(x)"),
    (lambda: coin == "fiar", "Did you mean `fair`?"),
    (lambda: coin + 1, "lookup"),
    (lambda: eb.find(x + rv("x", Normal(0, 1))), "two different variables"),
    (lambda: eb.find(rv("t", Beta(t, 1))), "both a sympy symbol and a random variable"),
    (lambda: eb.find(eb.chain("z", Normal(0, 1))[2]), "z.then("),
    (lambda: rv("z", {"a": 1}), "Table({...})"),
    (lambda: rv("z", 2 * t), "Density(formula, (t, 0, 1))"),
    (lambda: rv("z", Normal(y.next, sd=1)), "cannot be part of the model"),
    (lambda: eb.require(y.next == 1), "by its number"),
    (lambda: Normal(0, 2), "Normal(0, var=2)"),
    (lambda: Normal(loc=0, scale=2), "Normal(mean, sd=...)"),
    (lambda: Normal("x", 0, 1), 'rv("x", Normal(...))'),
    (lambda: Normal(Table({1: 1}), sd=1), "Make a variable of it"),
    (lambda: eb.Geometric(0.5), 'count="trials"'),
    (lambda: eb.Uniform([4, 6]), "DiscreteUniform"),
    (lambda: eb.Uniform(0, math.inf), "proportional=True"),
    (lambda: given(sp.Ne(sp.MatrixSymbol("M", 1, 1), sp.eye(1))), "sympy.Symbol"),
    (lambda: Beta(-1, 2), "a must be above 0"),
    (lambda: Beta(1, 2) * 2, "Make a variable of it"),
    (lambda: Table({"a": 1, "b": 3}), "proportional=True"),
    (lambda: Table({0.5: 0.5, "1/2": 0.5}), "listed twice"),
    (lambda: Table({"a": 0.5, "b": 0.5}).update({"a": 1}), "no entry for 'b'"),
    (lambda: Beta(1, 1).update([1, 0]), "update(Bernoulli, [1, 0, 1])"),
    (lambda: Beta(1, 1).update(Bernoulli), "needs data"),
    (lambda: Beta(1, 1).update(t**k), "which of k, t"),
    (lambda: Beta(1, 1).update(theta > 0.5), "does not depend on the unknown"),
    (lambda: Beta(1, 1).update(eb.Exponential, [1]), "lambda theta: Exponential(...)"),
    (lambda: Beta(1, 1).interval(95), "`0.95`"),
]


@pytest.mark.parametrize(("slip", "advice"), SLIPS, ids=[advice for _, advice in SLIPS])
def test_a_slip_is_told_what_to_write(slip, advice):
    with pytest.raises(eb.ExactBayesError) as refusal:
        slip()
    assert advice in refusal.value.message


def test_another_librarys_name_points_to_ours():
    with pytest.raises(AttributeError, match=r"quantile\(level\)"):
        Beta(1, 2).ppf(0.5)
    with pytest.raises(AttributeError, match="`Var`"):
        given().variance(x)
