"""`mark` works out a mistake only for a wrong answer, and one that overruns costs no verdict."""

import sys
import threading

import pytest

from exactbayes.checking import mistakes
from exactbayes.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only a forked worker sees the changed mistakes")
PROBLEM = "P(A) = 0.04; P(B | A) = 0.9; P(B | not A) = 0.05; find P(A | B)"


@pytest.fixture
def summary(tmp_path, monkeypatch, capsys):
    """Marks some answers, where the first mistake leaves a file and never ends."""

    def endless(_):
        (tmp_path / "tried").touch()
        threading.Event().wait()

    def marked(*answers):
        (tmp_path / "class.csv").write_text("name,Q1\n" + "".join(f"s{n},{x}\n" for n, x in enumerate(answers)))
        assert main(["mark", "p.bayes", "class.csv", "--limit", "seconds=24"]) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(mistakes.MISTAKES, "prior-only", endless)
    (tmp_path / "p.bayes").write_text(PROBLEM)
    return marked


def test_right_answers_need_no_mistake(summary, tmp_path):
    assert "1 correct, 1 rounded" in summary("3/7", "0.43")
    assert not (tmp_path / "tried").exists()


def test_a_mistake_that_overruns_is_left_out(summary):
    found = summary("3/7", "0.9", "0.04", "0.43")
    assert "1 correct, 1 rounded, 2 wrong" in found
    assert "commonest mistakes: 1 transposed-conditional\n" in found
