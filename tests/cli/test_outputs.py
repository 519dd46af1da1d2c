"""What is written is UTF-8, and never replaces what was read."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.cli import main

COMMAND = [sys.executable, "-m", "exactbayes"]
FILES = {
    "p.bayes": """network "net.bif"
p ~ Uniform(0, 1); y[i] ~ Bernoulli(p); observe y = column("data.csv", "y")
find p
unused = column("late.csv", "y")
""",
    "net.bif": "variable A { type discrete [ 2 ] { yes, no }; } probability ( A ) { table 0.5, 0.5; }",
    "data.csv": "y\n1\n1\n0\n",
    "late.csv": "y\n4\n",
    "class.csv": 'name,Q1\nAnn,"Beta(3, 2)"\n',
}
READ = ["p.bayes", "net.bif", "data.csv", "late.csv"]


@pytest.fixture(autouse=True)
def nothing_is_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    yield
    assert {name: (tmp_path / name).read_text() for name in FILES} == FILES


def linked(victim, name, link=os.symlink):
    link(victim, name)
    return name


@pytest.mark.parametrize("victim", [*READ, "class.csv"])
@pytest.mark.parametrize("spelling", ["{}", "./{}", "nowhere/../{}"])
def test_marks_spare_every_input(victim, spelling, capsys):
    assert main(["mark", "p.bayes", "class.csv", "-o", spelling.format(victim)]) == 2
    assert f"would destroy {victim}" in capsys.readouterr().err


@pytest.mark.parametrize("victim", READ)
@pytest.mark.parametrize(("command", "link"), [("notes", os.symlink), ("plot", os.link)])
def test_handouts_and_figures_spare_every_input(victim, command, link, capsys):
    assert main([command, "p.bayes", "-o", linked(victim, "out.tex", link)]) == 2
    assert f"would destroy {victim}" in capsys.readouterr().err


def test_any_problem_of_a_handout_is_spared_even_one_of_prose(capsys):
    Path("story.md").write_text("#> Once upon a time")
    assert main(["notes", "story.md", "p.bayes", "-o", "story.md"]) == 2
    with pytest.raises(eb.BadData, match="would destroy"):
        eb.notes(Path("story.md"), "p.bayes", file="story.md")
    assert Path("story.md").read_text() == "#> Once upon a time"


def test_the_file_behind_standard_input_is_spared():
    with open("p.bayes") as piped:
        done = subprocess.run([*COMMAND, "mark", "-", "class.csv", "-o", "p.bayes"], stdin=piped, capture_output=True)
    assert (done.returncode, b"would destroy standard input" in done.stderr) == (2, True)


@pytest.mark.parametrize("victim", READ)
def test_python_spares_every_input(victim):
    tex, csv = linked(victim, "out.tex"), linked(victim, "out.csv", os.link)
    solution = eb.solve("p.bayes")
    for write in (
        lambda: eb.notes("p.bayes", file=tex),
        lambda: eb.notes(solution, file=tex),
        lambda: eb.plot("p.bayes", file=tex),
        lambda: eb.plot(solution).save(tex),
        lambda: eb.mark("p.bayes", "class.csv", file=csv),
        lambda: eb.mark("p.bayes", {"Ann": ["1"]}, file=csv),
    ):
        with pytest.raises(eb.BadData, match=f"would destroy {victim}"):
            write()


def test_an_answer_remembers_its_files(tmp_path, monkeypatch):
    data, network = (tmp_path / linked(name, f"{name}.tex") for name in ("data.csv", "net.bif"))
    p = eb.rv("p", eb.Uniform(0, 1))
    answers = [
        (eb.given(eb.iid("y", eb.Bernoulli(p)) == eb.column("data.csv", "y"))[p], data),
        (eb.Uniform(0, 1).update(eb.Bernoulli, eb.column("data.csv", "y")), data),
        (eb.solve("p.bayes")[0], data),
        (eb.find(eb.network("net.bif").A), network),
    ]
    monkeypatch.chdir(tmp_path.parent)
    for answer, file in answers:
        with pytest.raises(eb.BadData, match="would destroy"):
            answer.plot(file)
        with pytest.raises(eb.BadData, match="would destroy"):
            eb.notes(answer, file=file)


def test_a_file_that_another_run_read_may_be_replaced():
    eb.mark("p.bayes", "class.csv", file="marks.csv")
    assert str(eb.solve('find sum(column("marks.csv", "score"))')[0].exact) == "1"
    eb.mark("p.bayes", {"Bo": ["1"]}, file="marks.csv")
    assert "Bo,0" in Path("marks.csv").read_text("utf-8-sig")


def redirected(monkeypatch, *arguments):
    """What reaches the file after `>` on Windows."""
    Path("q.bayes").write_text('c ~ {"café": 1/3, "Łódź": 2/3}; find P(c = "café" or c = "Łódź")/3', "utf-8")
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr("sys.stdout", stream)
    assert main(arguments) == 0
    return stream.buffer.getvalue().decode("utf-8")


@pytest.mark.parametrize("command", ["solve q.bayes", "solve q.bayes --steps", "mark q.bayes class.csv"])
def test_redirected_text_is_utf_8(monkeypatch, command):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    assert "Łódź" in redirected(monkeypatch, *command.split())


@pytest.mark.parametrize("command", ["notes", "notes --fragment", "solve --latex", "solve --markdown --steps"])
def test_redirected_markup_is_utf_8_whatever_the_console_has(monkeypatch, command):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "Łódź" in redirected(monkeypatch, *command.split(), "q.bayes")
