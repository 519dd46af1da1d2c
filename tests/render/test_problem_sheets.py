"""Sheets in the author's words, prose for the solutions only, and points."""

import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.checking.mistakes import MISTAKES
from exactbayes.errors import BadSyntax, Unsupported
from exactbayes.language.problem import read
from exactbayes.model.policy import CREDITED_MISTAKES, Policy, Tolerance

MODEL = "P(S) = 0.7; P(F | S) = 0.2; P(F | not S) = 0.05\n"
WORDED = f"""#!/usr/bin/env exactbayes
## Filters
#> A story.
{MODEL}marking points=2, within=1%
#? How many are
#? flagged?
find P(F)
#!hidden
#?hidden
observe F
marking points=0.5
#? And junk?
#! Beforehand.
find P(S)
#! Afterwards.
#? Discuss.
"""


def notes(*problems, **options):
    return eb.notes(*problems, form="markdown", figures=False, **options)


def sheet(*problems):
    return notes(*problems, solutions=False).strip().split("\n\n")


def test_a_worded_sheet_has_only_the_story_and_the_words():
    parts = ["**(a)** How many are flagged? [2 points]", "**(b)** And junk? [0.5 points]", "**(c)** Discuss."]
    assert sheet(WORDED) == ["## 1. Filters", "A story.", *parts]


def test_the_solutions_have_the_model_the_words_and_their_own_prose():
    page = notes(WORDED)
    places = [page.index(x) for x in ("0.7", "### (a) How many", "### (b) And", "Beforehand.", "Afterwards.", "(c)")]
    assert places == sorted(places)
    assert "hidden" not in page
    assert "usr" not in page + notes(f"#! /usr/bin/env exactbayes\n{MODEL}find P(F)")
    assert "Afterwards" not in notes(WORDED, hints=True)


def test_one_formal_question_brings_the_model():
    page = "\n".join(sheet(f"{MODEL}#? Flagged?\nfind P(F)\nfind P(S | F)"))
    assert re.search(r"0\.7.*\(a\)\*\* Flagged\?.*\(b\)\*\* Find", page, re.S)


@pytest.mark.parametrize(("later", "is_shown"), [("x ~ Poisson(3); find E(x)", False), ("find P(S | F)", True)])
def test_a_later_problem_tells_the_model_only_if_it_needs_it(later, is_shown):
    assert ("0.7" in "".join(sheet(f"## A\n{MODEL}#? Flagged?\nfind P(F)\n## B\n{later}"))) == is_shown


def test_a_check_that_is_left_out_takes_its_words_and_no_letter():
    problem = f"{MODEL}#? One.\nfind P(F)\n#? Is it 0.155?\ncheck P(F) = 0.155\n#? Two.\ncheck P(S) = 0.1"
    assert sheet(problem) == ["## Problem 1", "**(a)** One.", "**(b)** Two."]
    assert re.findall("### .*", notes(problem)) == ["### (a) One.", "### Is it 0.155?", "### (b) Two."]


def test_problems_are_numbered_through_all_files():
    page = "\n".join(sheet("## A\n## B\n#> a\n## Exercise 7\n#> b", "#> c", "## 2 dice\n#> d"))
    assert re.findall("## (.*)", page) == ["1. A: B", "Exercise 7", "Problem 3", "4. 2 dice"]


def test_a_model_made_in_python_takes_the_same_lines():
    answer = eb.given().find(eb.E(eb.rv("t", eb.Beta(2, 3))))
    assert sheet(["## Coin", "marking points=1", "#? Its mean?", answer]) == ["## 1. Coin", "Its mean? [1 point]"]


def test_each_marking_line_resets_the_last():
    settings = "points=3, within=0.005, digits=3, carried=50%, credit={missing-percent: 25%,\n truncated: 1}"
    entries = list(
        read(f"{MODEL}marking {settings} # why\nfind P(F); marking within=1%; find P(F)\nmarking\nfind P(F)")
    )
    credit = (("missing-percent", Fraction(1, 4)), ("truncated", 1))
    assert [entry.policy for entry in entries[4::2]] == [
        Policy(Decimal(3), Tolerance(Fraction(1, 200), False), 3, Fraction(1, 2), credit),
        Policy(within=Tolerance(Fraction(1, 100), True)),
        Policy(),
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("point=2", "Did you mean `points`"),
        ("points 2", "no setting"),
        ("points=2 within=1%", "between settings"),
        ("points=-1", "0 or more"),
        ("points=50%", "plain number"),
        ("points=1, points=2", "twice"),
        ("within=0", "above 0"),
        ("digits=2.5", "whole number"),
        ("carried=150%", "share"),
        ("credit={missing_percent: 50%}", "`missing-percent`"),
        ("credit={complement: 2}", "share"),
    ],
)
def test_a_bad_setting_is_refused(settings, words):
    with pytest.raises(BadSyntax, match=words) as refusal:
        eb.solve(f"{MODEL}marking {settings}")
    assert refusal.value.place.line == 2


@pytest.mark.parametrize(
    "problem",
    [
        "marking ~ Bernoulli(1/2); find E(marking)",
        "marking = 2; marking P(A) = 1; find P(A)",
        "marking = 2; points = 3; marking points = 12 P(A); find P(A)",
        "marking = 1/2; P(A) = marking; marking points=2; find P(A)",
    ],
)
def test_marking_stays_free_as_a_name(problem):
    assert eb.solve(problem)[0].text().endswith("0.5")


def test_every_named_mistake_can_be_given_credit():
    manual = (Path(__file__).parents[2] / "docs" / "checking.md").read_text("utf-8")
    assert {*MISTAKES, *re.findall(r"^\| `(\w+-[\w-]+)`", manual, re.M)} <= set(CREDITED_MISTAKES)


def test_marks_count_the_points():
    paper = f"{MODEL}find P(S)\nmarking points=2.5\nfind P(F)\nfind P(not F)"
    marks = eb.mark(paper, {"Ann": ["0.7", "0.155", "0.845"], "Bo": ["0.7", "0.155", "0.1"]})
    assert marks.scores == [6, Decimal("3.5")]
    assert "mean score 4.8 of 6" in marks.summary()
    assert "\nBo,3.5," in marks.csv()


def test_only_judging_refuses_the_other_settings():
    with pytest.raises(Unsupported, match="cannot yet be judged under `within`"):
        eb.mark(WORDED, {"Ann": ["0.155", "0.9"]})
    found, verdict = eb.solve(f"{MODEL}marking digits=4\nfind P(F)\ncheck P(F) = 0.155")
    assert "0.155" in found.text()
    assert not verdict.passed
    assert "cannot yet be judged under `digits`" in verdict.text()


def test_a_part_in_words_alone_may_stand_between_others():
    text = "## Übung 3: Münzen\np ~ Beta(1, 1)\n#? Comment.\n#! It is flat.\n#? Find the mean.\nfind E(p)"
    page = eb.notes(text, form="markdown")
    assert page.startswith("## Übung 3")
    assert page.index("(a) Comment.") < page.index("It is flat.") < page.index("(b) Find the mean.")
