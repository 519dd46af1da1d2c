from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from language.reading import asked, last

from exactbayes.calculus.algebra.nodes import Choice, Label, Lookup, symbol
from exactbayes.calculus.algebra.special_functions import BetaRatio, GammaFn
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary

n, p, theta, x, A, die = map(symbol, ["n", "p", "theta", "x", "A", "die"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.11 + 5% + 1e-3", "161/1000"),
        ("2^3^2", "512"),
        ("-2^2", "-4"),
        ("2**-1", "1/2"),
        ("-7 mod 3", "2"),
        ("2*7 mod 4*3", "6"),
        ("5! / choose(5, 2)", "12"),
        ("B(2, 3) * gamma(4)", "1/2"),
        ("3²·½ − 2⁻¹", "4"),
        ("3√16/2", "6"),
        ("sum(t) + max(t[1..2]) + var(t) + count(t > 2)", "24"),
        ("sum(t^2) - product(t)", "20"),
        ("sum([1]*7 + [0]*3)", "7"),
        ("[10, 20..50][4]", "40"),
        ("{1: 5, 2: 6}[2]", "6"),
        ("1 if 2 in {1, 2} else 1/0", "1"),
        ("(0 < 1 < 1) + (3 in [0, 3))", "0"),
    ],
)
def test_constants_are_exact(text, expected):
    assert asked(text) == sp.Rational(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("6p(1 - p)^2", 6 * p * (1 - p) ** 2),
        ("p^2 n", p**2 * n),
        ("p^2(1 - p)", p**2 * (1 - p)),
        ("n! Γ(p)", GammaFn(n + 1) * GammaFn(p)),
        ("betainc(n, 2, p)", BetaRatio(n, 2, p)),
        ("2 sqrt(2 pi) e^-p", 2 * sp.sqrt(2 * sp.pi) * sp.exp(-p)),
    ],
)
def test_formulas(text, expected):
    assert asked(text) == expected


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("Pr(A' ∩ ¬B)", "P(not A and not B)"),
        ("P(A, B^c ∣ θ ≤ ½)", "P(A and not B | theta <= 0.5)"),
        ("P(die == “red”)", "P(die\u00a0= red)"),
        ("P(x[1..2] = [1, 0])", "P(x[1] = 1 and x[2] = 0)"),
        ("E(theta | x[1])", "E(theta | x[1] = 1)"),
        ("P(die not in {red})", "P(die != red)"),
        ("interval(theta | A, 90%)", "interval(theta, 0.9 | A)"),
        ("v", "(v[1], v[2], v[3])"),
    ],
)
def test_two_spellings_are_one_question(pasted, plain):
    assert asked(pasted) == asked(plain)


def test_a_variable_after_the_bar_is_held():
    assert asked("theta | die, A") == Query(Ask.DISTRIBUTION, [theta], sp.Eq(A, 1), [die])


def test_an_equation_keeps_its_sides():
    assert last("observe 1/2 = theta + p").observations[0].event.args == (sp.S.Half, theta + p)


def test_choices_and_look_ups():
    keys = sp.Tuple(Label("red"), Label("blue"))
    expected = Choice(sp.Eq(A, 1), Lookup(die, keys, sp.Tuple(1, 5)), sp.S.Zero)
    assert asked("E({red: 1, blue: 5}[die] if A else 0)").subjects == (expected,)


def test_summaries_nest():
    draw = Element(x, SLICE_INDEX)
    mean = Aggregate(Summary.MEAN, draw, SLICE_INDEX, sp.S.One, n)
    expected = Aggregate(Summary.SUM, (draw - mean) ** 2, SLICE_INDEX, sp.S.One, n)
    assert asked("sum((x[1..n] - mean(x[1..n]))^2)").subjects == (expected,)


def test_slices_move_together():
    (total,) = asked("sum(x[1..4]*x[3..6])").subjects
    assert total.at(sp.Integer(2)) == Element(x, sp.Integer(2)) * Element(x, sp.Integer(4))


def test_a_defined_name_wins_over_a_printed_function():
    assert last("zeta = 3; find zeta(2)").question == 6


def test_long_sums_do_not_recurse():
    assert asked(" + ".join(["1/2"] * 3000)) == 1500


def _combined(parts):
    (left, a), sign, (right, b) = parts
    return f"({left} {sign} {right})", {"+": a + b, "-": a - b, "*": a * b}[sign]


@given(
    st.recursive(
        st.decimals(0, 99, places=2).map(lambda value: (str(value), Fraction(value))),
        lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(_combined),
    )
)
def test_arithmetic_agrees_with_fractions(case):
    assert asked(case[0]) == sp.Rational(case[1])
