"""Checks, steps, handouts and figures from Python, and all of them in a real Jupyter kernel."""

from fractions import Fraction

import pytest
import sympy as sp

import exactbayes as eb
from exactbayes import Bernoulli, Beta, E, P, given, iid, rv

t = sp.Symbol("t")
A, B = eb.events("A B")
SPAM = "P(A) = 0.6; P(B | A) = 0.11; P(B | not A) = 0.01; "
spam = given(P(A) == 0.6, P(B, given=A) == 0.11, P(B, given=~A) == 0.01)
post = eb.Uniform(0, 1).update(Bernoulli, [0])


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [(Fraction(66, 70), "correct"), (r"$\frac{33}{35}$", "correct"), (0.943, "rounded"), (33 / 35, "rounded"),
     (0.066 / 0.07, "rounded"), (0.942, "wrong"), (Fraction(17, 18), "wrong"), (33 / 35 + 1e-8, "wrong"),
     ("no idea", "unreadable")],
)  # fmt: skip
def test_checking_a_number(answer, verdict):
    found = spam.check(P(A, given=B), answer)
    assert (found.verdict, bool(found)) == (verdict, verdict in ("correct", "rounded"))


def test_a_wrong_answer_is_explained_as_the_text_explains_it():
    ours, [theirs] = spam.find(P(A, given=B)).check(0.11), eb.solve(f"{SPAM}check P(A | B) = 0.11")
    assert (ours.mistake, ours.feedback) == ("transposed-conditional", theirs.feedback)
    hinted = spam.check(P(A, given=B), 0.11, hints=True)
    assert "33/35" in repr(ours)
    assert "33/35" not in repr(hinted) + repr(hinted.steps) + hinted.feedback


def test_checking_distributions_formulas_and_identities():
    assert post.check(Beta(1, 2)) and post.check(2 - 2 * t) and post.check(1 - t, proportional=True)
    assert (post.check(Beta(2, 1)).mistake, post.check(1 - t).mistake) == ("swapped-counts", "unnormalized")
    thirds = eb.Table({"a": 0.5, "b": 0.5}).update({"a": 0.5, "b": 1})
    assert thirds.check({"a": 1 / 3, "b": 2 / 3}).verdict == "rounded"
    assert given().check(P(B), P(A & B) + P(~A & B)).verdict == "correct"
    assert given().check(P(B), P(A, given=B) + P(~A, given=B)).verdict == "wrong"


def test_an_answer_on_symbolic_data_can_be_given_back():
    n = sp.Symbol("n", integer=True, positive=True)
    theta = rv("theta", Beta(1, 1))
    seen = given(iid("y", Bernoulli(theta))[:n])
    assert seen.check(E(theta), seen.E(theta)).verdict == "correct"
    assert seen.check(E(theta), seen.E(theta) * 2).verdict == "wrong"


def test_steps_are_those_of_the_text():
    ours, theirs = spam.find(P(A, given=B)).steps, eb.solve(f"{SPAM}find P(A | B)").steps
    assert (ours.text(), ours.latex(), ours.markdown()) == (theirs.text(), theirs.latex(), theirs.markdown())
    assert "0.066" in ours.text()


def test_handouts_and_figures(tmp_path):
    text = eb.notes(post, f"{SPAM}find P(A | B)", file=tmp_path / "week.md", figures=False)
    assert (tmp_path / "week.md").read_text("utf-8") == text
    assert r"\frac{33}{35}" in text
    assert r"\frac{33}{35}" not in eb.notes(f"{SPAM}find P(A | B)", solutions=False)
    figure = eb.plot(Beta(2, 2), post, together=True, file=tmp_path / "both.svg")
    assert b"<svg" in (tmp_path / "both.svg").read_bytes()
    assert r"\begin{tikzpicture}" in figure.latex()
    with pytest.raises(eb.BadData, match=r"\.png"):
        post.plot(tmp_path / "figure.doc")


def test_marking_a_class(tmp_path):
    problem, sheet = f"{SPAM}find P(A | B); find P(B)", tmp_path / "class.csv"
    sheet.write_text("name,one,two\nfirst,0.943,7%\nsecond,0.11,\n")
    marks = eb.mark(problem, sheet, file=tmp_path / "marks.csv")
    assert (marks.scores, [mark.verdict for mark in marks.rows[1]]) == ([2, 0], ["wrong", "blank"])
    assert "transposed-conditional" in (tmp_path / "marks.csv").read_text("utf-8-sig")
    assert eb.mark(problem, {"first": [33 / 35, Fraction(7, 100)], "second": [0.11, None]}).scores == [2, 0]
    with pytest.raises(eb.BadData, match="would destroy"):
        eb.mark(problem, sheet, file=sheet)


@pytest.fixture(scope="module")
def run_cell():
    pytest.importorskip("ipykernel")
    manager, client = pytest.importorskip("jupyter_client.manager").start_new_kernel(kernel_name="python3")

    def run(cell):
        messages = []
        client.execute_interactive(cell, output_hook=messages.append, timeout=120)
        shown = [message for message in messages if message["msg_type"] in ("execute_result", "display_data", "error")]
        return [message["content"].get("data", message["content"]) for message in shown]

    assert run("from exactbayes import *\npost = Uniform(0, 1).update(Bernoulli, [0])") == []
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    "cell", ["post", "Beta(1, 2)", "post.steps", "post.check(Beta(2, 1))", "solve('x ~ Beta(1, 2); find x')"]
)
def test_results_show_as_maths(run_cell, cell):
    [shown] = run_cell(cell)
    assert r"\text{Beta}(1, 2)" in shown["text/markdown"]
    assert "Beta(1, 2)" in shown["text/plain"]


def test_the_bayes_cell(run_cell):
    steps, figure = run_cell("%%bayes --steps --plot\nx ~ Uniform(0, 1); y ~ Bernoulli(x); observe y = 0\nfind x")
    assert "Bayes" in steps["text/markdown"]
    assert figure["image/png"]
    run_cell("%load_ext exactbayes")
    kept, error = run_cell("%%bayes\nx ~ Uniform(0, 1); find E(x)\nfind z")
    assert r"\frac{1}{2}" in kept["text/markdown"]
    assert error["traceback"][0].startswith("<cell>:3: undefined-name")
