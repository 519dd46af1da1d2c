"""`check` lines, built values, and what is said of them."""

from fractions import Fraction

import pytest
import sympy as sp

from exactbayes.calculus.algebra.nodes import Label, symbol
from exactbayes.checking.judge import judge_answer
from exactbayes.checking.run import results
from exactbayes.checking.verdict import Judgement
from exactbayes.errors import ImpossibleEvidence
from exactbayes.language.problem import read
from exactbayes.model.laws import Table
from exactbayes.model.spellings import named
from exactbayes.render.documents.answer_blocks import answer_text
from exactbayes.render.documents.json_records import record
from exactbayes.render.documents.style import Style

TEST = "P(D) = 0.01; P(T | D) = 0.95; P(T | not D) = 0.06\n"
COIN = "t ~ Beta(2, 2); k ~ Binomial(5, t); observe k = 4\n"


def verdicts(text):
    return [found for found in results(read(text)) if isinstance(found, Judgement)]


def test_feedback_names_both_conditionals_and_the_answer():
    (verdict,) = verdicts(TEST + "check P(D | T) = 95%")
    assert "95% is P(T | D); the question asks for P(D | T)" in answer_text(verdict)
    assert "95/689" in answer_text(verdict)
    found = record(verdict, Style())
    assert (found["kind"], found["verdict"], found["mistake"], found["link"]) == (
        "check",
        "wrong",
        "transposed-conditional",
        1,
    )


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (TEST + "check P(D | T) = 0.95", "689"),
        (TEST + "check P(D | T) = 0.0095/0.0689 = 0.5", "0.1379"),
        (TEST + "check P(D | T) = 1 - P(not D | T)", "689"),
        (TEST + "check P(D | T) = P(not D | T)", "689"),
        (COIN + "check density(t) = 2*density(t)", "2.625"),
        (COIN + "check t ~ Beta(2, 2)", "6"),
        (COIN + "check density(t) = 2t", "168"),
    ],
)
def test_hints_keep_the_answer_back(text, secret):
    (verdict,) = verdicts(text)
    assert secret in answer_text(verdict)
    assert secret not in answer_text(verdict, style=Style(hints=True))
    assert secret not in record(verdict, Style(hints=True))["feedback"]


OPEN = "P(A) = 0.6; P(B) = 0.7\n"
MEAN = "mu ~ Normal(0, sd=2); x ~ Normal(mu, sd=2); observe x = 4\n"


@pytest.mark.parametrize(
    ("text", "said", "unsaid"),
    [
        (OPEN + "check P(A and B) in [0, 0.6]", "should be 0.3", "round"),
        (OPEN + "check independent(A, B) = yes", "open", "comes to"),
        (TEST + "check P(T) = 0.009 + 0.059", "check each of its numbers", "too far"),
        (TEST + "check P(T) = 0.07", "rounded too far", "check each"),
        (TEST + "check P(D | T) = 0.0095/0.069 = 0.13768", "each step follows", "wrong at"),
        (TEST + "check P(T) = 2 2/5", "(2 + 2/5)", "joins"),
        (TEST + "check P(T) = #DIV/0!", "spreadsheet", "there is no answer"),
        (TEST + "check P(T) = ?", "Give a value", "find"),
        (COIN + "check interval(t, 90%) = 0.4", "two ends", "comes to"),
        (COIN + "check density(t) = 168 t^5 (1 - t)^2 for t > 0", "for t > 0", "correct"),
        (MEAN + "check mu ~ N(2, 4/2)", "`Normal(2, var=4/2)`, which passes", "confuses"),
        (MEAN + "check mu ~ N(2, 1.5²)", "sd is 1.5 and should be", "passes"),
        (MEAN + "check E(mu) = 3 +- 1", "leave the margin out", "list"),
        (MEAN + "check E(mu) = 7 + 1000*(3.21 + 1.02 - 4.23)", "more than 5%", "Likely"),
        (MEAN + "check mu ~ N(2, 3)", "sd=3", "passes"),
        ("t ~ Uniform(0, 1); y ~ Exponential(rate=t); observe y = 2; check t ~ Gamma(2, rate=2)", "support", "1!"),
    ],
)
def test_feedback_fits_the_fault(text, said, unsaid):
    (verdict,) = verdicts(text)
    assert not verdict.passed
    assert said in answer_text(verdict)
    assert unsaid not in answer_text(verdict)


@pytest.mark.parametrize("line", ["check", "check P(A)", "check P(A) is 0.6", "check P(A) != 0.6", "check = 1"])
def test_a_check_with_no_relation_is_unreadable(line):
    first, second = verdicts(f"{OPEN}{line}\ncheck P(A) = 0.6")
    assert (first.grade, second.grade) == ("unreadable", "correct")
    assert "Write `check P(A | B) = 0.5`" in record(first, Style())["feedback"]


def test_a_range_may_stand_around_its_question():
    found = verdicts(OPEN + "check 0.3 <= P(A and B) <= 0.6; check 0,3 < P(A and B) < 0,7; check P(A and B) in 0.3–0.6")
    assert [verdict.grade for verdict in found] == ["correct", "wrong", "correct"]


def test_a_semicolon_inside_brackets_ends_no_check():
    assert [v.grade for v in verdicts(MEAN + "check mu ~ N(2; var=2); check E(mu) = 2")] == ["correct", "correct"]


def test_a_counterexample_is_a_distribution_that_separates_the_sides():
    (verdict,) = verdicts("events A, B; check P(A | B) = P(B | A)")
    a, b = symbol("A"), symbol("B")

    def chance(*states):
        worlds = ({a: first, b: second} for first, second in states)
        return sum(mass for world in worlds for event, mass in verdict.witness.chances if event.subs(world))

    both = chance((1, 1))
    assert chance((0, 0), (0, 1), (1, 0), (1, 1)) == 1
    assert both / chance((0, 1), (1, 1)) == verdict.witness.expected
    assert both / chance((1, 0), (1, 1)) == verdict.witness.claimed != verdict.witness.expected


def test_an_unreadable_check_costs_only_its_line():
    found = verdicts(TEST + "check P(D | T) = (0.1\ncheck P(D | T) =\ncheck P(D | T) ≈ 0.14 # close; check P(T) = 1")
    assert [verdict.grade for verdict in found] == ["unreadable", "unreadable", "rounded"]


def test_a_range_follows_in():
    found = verdicts("P(A) = 0.6; P(B) = 0.7; check P(A and B) in [0.3, 0.6]; check P(A and B) in [0.42, 0.6]")
    assert [verdict.passed for verdict in found] == [True, False]


def test_a_fault_in_the_problem_is_an_error_and_no_verdict():
    with pytest.raises(ImpossibleEvidence):
        verdicts("x ~ Bernoulli(0); y ~ Bernoulli(1/2); observe x = 1; check P(y) = 1/2")


def test_typed_text_stays_text():
    (verdict,) = verdicts(TEST + "check P(D | T) = \\input{secret} 100% & \x1b[2J")
    assert "\\input" not in answer_text(verdict, "latex")
    assert "\x1b" not in answer_text(verdict)


def exactly(text):
    return sp.Rational(Fraction(text))


T = symbol("t")


@pytest.mark.parametrize(
    ("question", "answer", "options", "expected"),
    [
        ("t", named("Beta", [sp.S(6), sp.S(3)], {}), {}, "correct"),
        ("t", named("Beta", [sp.S(3), sp.S(6)], {}), {}, "swapped-counts"),
        ("t", 168 * T**5 * (1 - T) ** 2, {}, "correct"),
        ("t", T**5 * (1 - T) ** 2, {"relation": "propto"}, "correct"),
        ("E(t)", exactly("0.667"), {"decimals": ["0.667"]}, "rounded"),
        ("E(t)", exactly("0.667"), {}, "unexplained"),
        ("interval(t, 90%)", sp.Tuple(exactly("0.4"), exactly("0.89")), {"decimals": ["0.40", "0.89"]}, "rounded"),
        ("t > 1/2", Table((((sp.S.One,), exactly("219/256")), ((sp.S.Zero,), exactly("37/256")))), {}, "correct"),
        ("independent(t > 1/2, k = 4)", Label("true"), {}, "correct"),
    ],
)
def test_built_values(question, answer, options, expected):
    verdict = judge_answer(list(read(f"{COIN}find {question}"))[-1], answer, **options)
    assert (verdict.mistake or verdict.grade) == expected
    assert verdict.grade in answer_text(verdict)
