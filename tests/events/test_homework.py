"""Problems as homework states them. Each expected value was worked out by algebra on paper."""

from fractions import Fraction
from math import prod

import pytest
import sympy as sp
from solving import answers, number, values

from exactbayes.errors import Contradiction, InvalidDistribution, Limit, Unsupported
from exactbayes.model.answers import Range, Values

TESTS = "P(S) = 0.01; P(T | S) = 0.9; P(U | S) = 0.8; P(T | not S) = 0.05; P(U | not S) = 0.1"
THREE = "P(A) = 0.5; P(B) = 0.4; P(C) = 0.3; P(A, B) = 0.2; P(A, C) = 0.15; P(B, C) = 0.1; P(A, B, C) = 0.05"
PRISONERS = "partition A, B, C; P(A) = P(B) = P(C); P(H | B) = 0; P(H | C) = 1"
CHAIN = "P(A) = 0.5; P(B | A) = 0.9; P(B | not A) = 0.2; P(C | B) = 0.7; P(C | not B) = 0.1"
PAIRWISE = "P(A) = 0.4; P(B) = 0.3; P(C) = 0.2; independent A, B; independent A, C; independent B, C"

DETERMINED = [
    ("P(A) = 0.3; P(A or B) = 0.7; P(B | A) = 0.5; find P(A | B)", "3/11"),
    ("P(A | B) = 0.5; P(B | A) = 0.25; P(A or B) = 0.8; find P(A)", "16/25"),
    ("P(A | B) = 1; P(B | C) = 1; find P(not C | not A)", "1"),
    ("P(A) = 0.6; P(B) = 0.3; find P(A | B)/P(B | A)", "2"),
    ("odds(A) = 1/2; P(B | A) = 3*P(B | not A); find P(A | B)", "3/5"),
    ("partition A, B, C; P(A) = 2*P(B); P(B) = 3*P(C); find P(A | not C)", "2/3"),
    ("partition A, B, C; P(A) = 0.5; P(B) = 0.3; P(D|A) = 1%; P(D|B) = 2%; P(D) = 2.1%; find P(D | C)", "1/20"),
    ("independent A, B; P(A) = 2*P(B); P(A or B) = 0.625; find P(A)", "1/2"),
    ("independent A, B; P(A and B) = 1/6; P(A or B) = 2/3; P(A) > P(B); find P(A)", "1/2"),
    ("independent A, B; P(A) = 0.3; find P(A | B)", "3/10"),
    ("independent A, B, C; P(A) = P(B) = P(C); P(A or B or C) = 0.9; find P(A)", "1 - 10**(-1/3)"),
    ("independent A, B, C; P(A, B) = 1/6; P(A, C) = 1/8; P(B, C) = 1/12; find P(A or B or C)", "3/4"),
    ("P(A) = P(B); P(A and B) = P(A)^2; P(A or B) = 0.64; find P(A)", "2/5"),
    (f"{TESTS}; independent T, U given S; find P(S | T and U)", "16/27"),
    (f"{CHAIN}; find P(C)", "43/100"),
    (f"{CHAIN}; independent A, C given B; find P(A | C)", "32/43"),
    (f"{THREE}; find P(A + B + C = 1)", "9/20"),
    (f"{THREE}; find Var(A + B + C)", "33/50"),
    (f"{PRISONERS}; P(H | A) = 1/2; observe H; find P(C)", "2/3"),
    (f"assume 0 <= q <= 1; {PRISONERS}; P(H | A) = q; find P(C | H)", "1/(1 + q)"),
    ("assume 0 < p < 1; P(S) = p; P(T | S) = 0.95; P(T | not S) = 0.02; find P(S | T)", "95*p/(93*p + 2)"),
    ("assume x in Reals; P(A) = x; P(B) = 2*x; P(A and B) = 0.1; P(A or B) = 0.8; find x", "3/10"),
    ("P(T | S) = 0.9; P(T | not S) = 0.1; observe T; find bayes_factor(S, not S)", "9"),
    ("P(S) = 0.1; x | S ~ Poisson(3); x | not S ~ Poisson(1); observe x = 4; find P(S)", "9/(9 + exp(2))"),
    ("independent A, B; P(A) = 0.2; P(A or B) = 0.6; x | B ~ Poisson(4); x | not B ~ Poisson(2); find E(x)", "3"),
]

OPEN = [
    ("P(A) = 0.9; P(B) = 0.8; find P(A | B)", "7/8", "1", "`independent A, B`"),
    ("P(A) = 0.9; P(B) = 0.8; find odds(A | B)", "7", "oo", "`independent A, B`"),
    (f"{TESTS}; find P(S | T and U)", "14/113", "1", "`independent T, U given S`"),
    (f"{CHAIN}; find P(A | C)", "57/86", "1", "`independent A, C given B`"),
    (f"{PRISONERS}; find P(C | H)", "1/2", "1", "P(H | A)"),
    (f"{PAIRWISE}; find P(A or B or C)", "16/25", "7/10", "P(A and B and C)"),
    ("P(S) = 0.01; P(T | S) = 0.9; find P(S | T)", "1/111", "1", "P(T | not S)"),
    ("P(T | S) = 0.9; P(T | not S) = 0.1; 0.01 <= P(S) <= 0.05; find P(S | T)", "1/12", "9/28", "P(S)"),
    ("P(A) >= 0.9; P(B) >= 0.8; P(C) > 0.95; find P(A and B and C)", "13/20", "1", ""),
    ("P(A) = 0.5; P(B) = 0.4; find Corr(A, B)", "-sqrt(6)/3", "sqrt(6)/3", ""),
    ("P(A) = 0.6; P(B) = 0.3; find abs(P(A | B) - 0.2)", "0", "4/5", ""),
    ("P(A) = sqrt(2)/2; P(B) = 1/pi; find P(A and B)", "sqrt(2)/2 + 1/pi - 1", "1/pi", ""),
    ("independent A, B; P(A) + P(B) = 1; find P(A and B)", "0", "1/4", "P(A)"),
    ("independent A, B; P(A) = P(B); find P(A | A or B)", "1/2", "1", ""),
    ("independent A, B; P(A and B) = 0.16; find P(A or B)", "16/25", "1", ""),
    ("independent A, B; P(A or B) = 0.8; find P(A) + P(B)", "4/5", "2 - 2/sqrt(5)", ""),
    ("independent A, B, C; P(A) = 0.9; P(B) >= 0.8; P(C) >= 0.7; find P(A and (B or C))", "423/500", "9/10", ""),
]


def is_equal(found, expected):
    return found == sp.sympify(expected) or sp.simplify(found - sp.sympify(expected)) == 0


@pytest.mark.parametrize(("text", "expected"), DETERMINED)
def test_a_determined_answer_is_a_value(text, expected):
    assert is_equal(values(text)[0], expected)


@pytest.mark.parametrize(("text", "low", "high", "hint"), OPEN)
def test_an_open_answer_is_its_range(text, low, high, hint):
    (answer,) = answers(text)
    assert isinstance(answer, Range)
    assert is_equal(answer.low, low) and is_equal(answer.high, high)
    assert hint in answer.remarks[-1]


def test_a_range_may_hold_symbols():
    (answer,) = answers("assume 0 < a < 1; assume 0 < b < 1; P(A) = a; P(B) = b; find P(A and B)")
    a, b = answer.find.model.symbols
    assert (answer.low, answer.high) == (sp.Max(0, a + b - 1), sp.Min(a, b))


def test_every_solution_of_nonlinear_equations_is_given():
    (answer,) = answers("independent A, B; P(A and not B) = 1/4; P(B and not A) = 1/6; find P(A)")
    assert isinstance(answer, Values)
    assert answer.exact == (sp.Rational(1, 3), sp.Rational(3, 4))


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("independent A, B, C; find independent(A or B, not C)", "true"),
        ("P(A | B) > P(A); find independent(A, B)", "false"),
        ("P(A) = 0.9; P(B) = 0.8; find disjoint(A, B)", "false"),
        ("P(A) = 0.4; P(B) = 0.3; find disjoint(A, B)", "open"),
        (f"{PAIRWISE}; find independent(A and B, C)", "open"),
    ],
)
def test_verdicts(text, verdict):
    assert answers(text)[0].exact.name == verdict


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["P(A) = 0.3", "P(C) = 0.2", "P(B) = 0.4", "P(A and B) = 0.35"], "lines 1 and 4 "),
        (["disjoint A, B", "P(C) = 0.5", "independent A, B", "P(A) = 0.2", "P(B) = 0.1"], "lines 1, 3, 4 and 5 "),
        (["independent A, B", "P(A and B) = 0.5", "P(A or B) = 0.6"], "lines 1, 2 and 3 "),
        (["P(A) = 0", "P(B | A) = 0.5"], "lines 1 and 2 "),
    ],
)
def test_a_contradiction_names_the_fewest_lines(lines, cause):
    with pytest.raises(Contradiction, match=cause):
        answers("\n".join([*lines, "find P(A)"]))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("P(A) = 30; find P(A)", InvalidDistribution),
        ("P(A | B) > P(A); find P(B | A) - P(B)", Unsupported),
        ("P(A) = 0.3; P(B) = 0.5; x | A and B ~ Poisson(3); x | otherwise ~ Poisson(1); find E(x)", Unsupported),
    ],
)
def test_refusals(text, error):
    with pytest.raises(error):
        answers(text)


def names(count):
    return [f"E{i}" for i in range(1, count + 1)]


def test_twelve_free_events_meet_bonferronis_bound():
    given = "; ".join(f"P({name}) = 0.95" for name in names(12))
    (answer,) = answers(f"{given}; find P({' and '.join(names(12))})")
    assert (answer.low, answer.high) == (1 - sp.Rational(12, 20), sp.Rational(19, 20))


def test_one_unknown_among_twelve_independent_events():
    given = "; ".join(f"P({name}) = 0.1" for name in names(12)[1:])
    text = f"independent {', '.join(names(12))}; {given}; P({' or '.join(names(12))}) = 0.9; find P(E1)"
    assert values(text) == [1 - sp.Rational(1, 10) / sp.Rational(9, 10) ** 11]


def test_forty_symptoms():
    rates = [(Fraction(50 + i, 100), Fraction(70 - i, 100)) for i in range(40)]
    rows = "; ".join(f"P({e} | S) = {a}; P({e} | not S) = {b}" for e, (a, b) in zip(names(40), rates, strict=True))
    text = f"P(S) = 0.1; independent {', '.join(names(40))} given S; {rows}; find odds(S | {' and '.join(names(40))})"
    assert values(text) == [prod(a / b for a, b in rates) / 9]


def test_a_long_chain_needs_no_independence_for_one_link():
    links = "; ".join(f"P(E{i + 1} | E{i}) = 0.9; P(E{i + 1} | not E{i}) = 0.2" for i in range(1, 40))
    assert number(values(f"P(E1) = 0.5; {links}; find P(E40)")[0]) == pytest.approx(2 / 3 - 0.7**39 / 6, rel=1e-11)
    with pytest.raises(Limit):
        answers(f"P(E1) = 0.5; {links}; find P(E1 | E40)")
