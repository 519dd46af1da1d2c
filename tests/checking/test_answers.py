"""Answers as students type them. The files in answers/ give each one's verdict or mistake, model-labelled."""

from pathlib import Path

import pytest
from answer_sheets import judge_of, listed, outcome

from exactbayes.checking.mistakes import MISTAKES
from exactbayes.render.documents.answer_blocks import answer_text

ANSWERS = [
    row for path in sorted(Path(__file__).with_name("answers").glob("*.txt")) for row in listed(path.read_text("utf-8"))
]


@pytest.mark.parametrize(("problem", "question", "answer", "expected"), ANSWERS, ids=[row[2][:40] for row in ANSWERS])
def test_answer(problem, question, answer, expected):
    verdict = judge_of(problem, question).typed(answer)
    assert (verdict.mistake or verdict.grade) == expected
    assert verdict.grade in answer_text(verdict, "latex")


def test_every_mistake_has_an_answer_that_shows_it():
    others = {"too-few-digits", "truncated", "missing-percent", "arithmetic", "early-rounding", "restated"}
    assert {*MISTAKES, *others} <= {expected for *_, expected in ANSWERS}


TEST = "P(D) = 0.01; P(T | D) = 0.95; P(T | not D) = 0.06"


@pytest.mark.parametrize(
    ("answer", "mistake", "link"),
    [
        ("0.0095/0.0689 = 0.095/0.0689 = 0.138", "arithmetic", 2),
        ("0.0095 = 0.0095/0.0689 = 0.138", "unnormalized", 1),
        ("0.0095/0.0689 = 95/689 = 13.8", "missing-percent", 3),
        ("95/689 = 0.0095/0.069 = 0.13768", "early-rounding", 2),
        ("95/689 = P(D | T)", "restated", 2),
    ],
)
def test_the_first_bad_link_is_named(answer, mistake, link):
    verdict = judge_of(TEST, "P(D | T)").typed(answer)
    assert (verdict.grade, verdict.mistake, verdict.link) == ("wrong", mistake, link)


def test_a_number_that_the_problem_states_is_never_a_rounded_step():
    assert outcome("P(A) = 0.125; P(B | A) = 0.1251", "P(A and B)", "0.125*0.125") == "unexplained"
    assert outcome("P(A) = 0.5; P(B | A) = 0.1251", "P(A and B)", "0.5*0.125") == "rounded"


def test_a_complement_follows_its_decimal():
    # 0.643 and 0.357 reach this product only if both move up.
    assert outcome("x = 0.6434*0.3574", "x", "0.643*0.357") == "unexplained"
    assert outcome("x = 0.6434*0.3566", "x", "0.643*0.357") == "rounded"


def test_what_is_neither_proven_nor_refuted_is_undecided():
    assert outcome("x ~ Uniform(0, 1)", "density(x)", "tan(x)*cos(x)/sin(x)") in ("undecided", "correct")
    assert outcome("x ~ Uniform(0, 1)", "density(x)", "tan(x)*cos(x)/sin(x) + 1/10^20") == "unexplained"
