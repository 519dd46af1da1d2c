"""A `find` and a `check` of one question do not give each other away."""

import json

import pytest

import exactbayes as eb
from exactbayes.api import notebook
from exactbayes.cli import main

ALARM = "P(F) = 0.04; P(A | F) = 0.9; P(A | not F) = 0.05\n"
COIN = "t ~ Beta(2, 2); k ~ Binomial(12, t)\n"
SAME = [
    (ALARM + "find P(F | A)\ncheck P(F|A) = 0.4286", "0.4286"),
    (ALARM + "check P(F | A) = 0.4286\nfind P(F | A)", "0.4286"),
    (ALARM + "find P(F | A)\nobserve A\ncheck P(F) = 0.4286", "0.4286"),
    (ALARM + "find P(F | A)\nP(B | A) = 0.5\ncheck P(F | A) = 0.4286", "0.4286"),
    (ALARM + "find P(F and A)\n## Next\ncheck P(A and F) = 0.036", "0.036"),
    (ALARM + "find 1 - P(A)\ncheck 1 - P(A) = 0.916", "0.916"),
    (COIN + "observe k = 9\nfind t\ncheck t ~ Beta(11, 5)", "11"),
    (COIN + "observe k = 9\nfind t\ncheck density(t) propto t^10*(1 - t)^4", "10"),
]


@pytest.mark.parametrize(("problem", "answer"), SAME)
def test_a_sheet_leaves_out_the_check(problem, answer):
    sheet = eb.notes(problem, form="markdown", solutions=False)
    assert "\n\nFind" in sheet
    assert answer not in sheet
    assert "Check the claim" in eb.notes(problem, form="markdown", figures=False)


@pytest.mark.parametrize(
    "problem",
    [
        ALARM + "find P(F | A)\ncheck P(A) = 0.084",
        COIN + "find E(t)\nobserve k = 9\ncheck E(t) = 11/16",
        "t ~ Beta(2, 2); y[i] ~ Bernoulli(t)\nfind E(t)\nobserve y = [1]\ncheck E(t) = 3/5",
    ],
)
def test_a_check_of_another_question_stays(problem):
    assert "**(b)** Check the claim" in eb.notes(problem, form="markdown", solutions=False)
    assert eb.solve(problem).text(hints=True).startswith(eb.solve(problem)[0].text())


TRY = ALARM + "find P(F | A)\ncheck P(F | A) = 0.9\nfind P(not F)\n"


@pytest.fixture
def solve(tmp_path, capsys):
    def run(problem, *options):
        (tmp_path / "p.bayes").write_text(problem)
        return main(["solve", str(tmp_path / "p.bayes"), "--hints", *options]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("options", ["", "--steps", "--latex", "--markdown --steps", "--json --steps"])
def test_hints_keep_the_answer_of_the_find_back(solve, options):
    status, out, _ = solve(TRY, *options.split())
    assert (status, "kept back" in out, "0.96" in out) == (1, True, True)
    assert not any(answer in out for answer in ("3/7", "{3}{7}", "0.428"))


def test_json_says_that_it_is_withheld(solve):
    first = json.loads(solve(TRY, "--json")[1])["results"][0]
    assert first == {"line": 2, "kind": "withheld", "question": "P(F | A)"}


def test_answers_above_an_error_still_stand(solve):
    status, out, err = solve(TRY + "find z\n")
    assert (status, "0.96" in out, "p.bayes:5: undefined-name" in err) == (2, True, True)


def test_python_keeps_it_back_too(monkeypatch):
    problem = COIN + "observe k = 9\nfind t\ncheck t ~ Beta(9, 3)"
    solution, cells = eb.solve(problem), []
    monkeypatch.setattr("IPython.display.display", lambda shown, raw=False: cells.append(str(shown)))
    notebook.bayes("--hints --plot", problem)
    assert "Beta(11, 5)" in solution.text()
    assert len(cells) == 2
    for shown in (
        solution.text(hints=True),
        solution.steps.text(hints=True),
        eb.notes(problem, hints=True),
        *cells[:1],
    ):
        assert "kept back" in shown
        assert "11, 5" not in shown
