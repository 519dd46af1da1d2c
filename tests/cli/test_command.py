import io
import json
import os
import subprocess
import sys

import pytest

from exactbayes import limits, progress
from exactbayes.cli import main
from exactbayes.cli.worker import Worker
from exactbayes.errors import BadData, Limit, Place, Unsupported
from exactbayes.render.saving import save

COIN = "x ~ Uniform(0, 1)\ntoss[i] ~ Bernoulli(x)\nobserve toss = [0]\nfind x\nfind evidence\n"
COMMAND = [sys.executable, "-m", "exactbayes"]


@pytest.fixture
def solve(tmp_path, capsys):
    def run(*problems, options=()):
        paths = [tmp_path / f"{number}.bayes" for number in range(len(problems))]
        for path, problem in zip(paths, problems, strict=True):
            path.write_text(problem, encoding="utf-8")
        status = main(["solve", *map(str, paths), *options])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.close()


def test_json_has_one_line_for_each_file_and_goes_on_after_an_error(solve):
    status, out, _ = solve(COIN + "find y\n", COIN, options=["--json"])
    bad, good = map(json.loads, out.splitlines())
    assert status == 2
    assert (bad["error"]["kind"], bad["error"]["line"]) == ("undefined-name", 6)
    assert bad["results"] == good["results"]
    posterior, evidence = good["results"]
    assert (posterior["family"], posterior["parameters"]) == ("Beta", {"a": "1", "b": "2"})
    assert evidence == {"line": 5, "kind": "value", "exact": "1/2", "decimal": "0.5", "question": "evidence"}


def test_an_error_goes_to_standard_error_after_the_earlier_answers(solve):
    status, out, err = solve(COIN + "find y\n")
    assert status == 2
    assert "2(1 - x)" in out
    assert "0.bayes:6: undefined-name" in err


@pytest.mark.parametrize(("answer", "status"), [("1/3", 0), ("0.333", 0), ("1/2", 1)])
def test_a_wrong_check_sets_the_exit_status(solve, answer, status):
    assert solve(f"{COIN}check E(x) = {answer}\n")[0] == status


def test_a_limit_can_be_changed(solve):
    status, _, err = solve(COIN, options=["--limit", "characters=10"])
    assert status == 2
    assert "--limit characters=100" in err


@pytest.mark.parametrize("options", [["--limit", "speed=3"], ["--limit", "cells=-1"], ["--digits", "0"]])
def test_a_bad_option_is_refused(solve, options):
    with pytest.raises(SystemExit, match="2"):
        solve(COIN, options=options)


def answer_then_stall():
    from flint import fmpz

    yield "first"
    progress.reached(Place("slow.bayes", 7, "find x"))
    yield (fmpz(2) ** 1277 - 1).factor()  # one flint call, of a number that nobody has factored


def fail(fault):
    progress.reached(Place("odd.bayes", 3, "find x"))
    raise fault


def test_the_clock_stops_a_flint_call_and_the_next_job_still_runs(worker):
    with limits.raised(seconds=2):
        items = worker.stream(answer_then_stall)
        assert next(items) == "first"
        with pytest.raises(Limit, match=r"slow\.bayes:7.*2 seconds"):
            next(items)
    assert worker.call(abs, -4) == 4


@pytest.mark.parametrize(
    ("fault", "refusal"), [(KeyError("k"), Unsupported), (RecursionError, Limit), (MemoryError, Limit)]
)
def test_a_fault_becomes_a_refusal_with_its_line(worker, fault, refusal, monkeypatch):
    monkeypatch.delenv("EXACTBAYES_DEBUG", raising=False)
    with pytest.raises(refusal, match=r"odd\.bayes:3"):
        worker.call(fail, fault)


def test_a_child_that_dies_is_a_limit(worker):
    with pytest.raises(Limit, match="memory"):
        worker.call(os._exit, 9)


def test_standard_input_and_a_console_that_is_not_utf8():
    problem = 'c ~ {"café": 1/3, tea: 2/3}; find c; find P(c = tea)'.encode()
    run = subprocess.run(
        [*COMMAND, "solve", "-"], input=problem, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"P(c = tea) = 2/3 ~ 0.6667" in run.stdout


def test_a_closed_pipe_ends_it_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "solve", "-"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(COIN.encode())
        process.stdin.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("arguments", [["--help"], ["solve", "--help"]])
def test_help_is_the_same_in_any_terminal(arguments, monkeypatch, capsys):
    pages = set()
    for columns in ("40", "200"):
        monkeypatch.setenv("COLUMNS", columns)
        with pytest.raises(SystemExit):
            main(arguments)
        pages.add(capsys.readouterr().out)
    assert len(pages) == 1


def test_the_supervisor_does_not_import_sympy():
    script = "import sys, exactbayes.cli.solve, exactbayes.cli.plot; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_file_that_cannot_be_written_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(BadData, match="cannot write"):
        save(tmp_path / "taken", b"new", [])
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_plot_that_fails_leaves_the_old_figure(tmp_path, capsys):
    problem, figure = tmp_path / "p.bayes", tmp_path / "figure.tex"
    problem.write_text(COIN)
    assert main(["plot", str(problem), "-o", str(figure)]) == 0
    drawn = figure.read_text()
    problem.write_text("assume a > 0; x ~ Beta(a, 1); find x")
    assert main(["plot", str(problem), "-o", str(figure)]) == 2
    assert "depends on a" in capsys.readouterr().err
    assert figure.read_text() == drawn


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "marks.csv").write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    save(path, b"new", [])
    assert (path.read_text(), path.stat().st_mode) == ("new", mode)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(BadData, match="folder first"):
        save(tmp_path / "nowhere" / "figure.png", b"new", [])


def test_a_missing_file_and_a_folder_cost_only_themselves(tmp_path, capsys):
    (tmp_path / "good.bayes").write_text(COIN)
    assert main(["solve", str(tmp_path / "gone.bayes"), str(tmp_path), str(tmp_path / "good.bayes")]) == 2
    out, err = capsys.readouterr()
    assert "there is no file" in err
    assert "is a folder" in err
    assert "2(1 - x)" in out


def test_a_file_without_a_question_says_so(solve):
    status, out, err = solve("x ~ Uniform(0, 1)")
    assert (status, out) == (0, "")
    assert "asks no question" in err


def test_standard_input_is_called_by_its_name(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x ~ Uniform(0, 1)")))
    assert main(["solve", "-"]) == 0
    assert "standard input asks no question" in capsys.readouterr().err


def test_an_empty_list_of_data_leaves_the_prior(solve):
    status, out, _ = solve("p ~ Beta(2, 3); x[i] ~ Bernoulli(p); observe x = [1]*0; find E(p); find evidence")
    assert (status, out) == (0, "E(p) = 2/5 = 0.4\n\nevidence = 1\n")


def test_steps_in_each_form(solve):
    assert "\\color" in solve(COIN, options=["--steps", "--latex", "--colour"])[1].replace("textcolor", "color")
    worked = json.loads(solve(COIN, options=["--steps", "--json"])[1])["results"][0]["steps"]
    assert "2(1 - x)" in worked
    assert worked in solve(COIN, options=["--steps"])[1]


@pytest.mark.parametrize("view", [[], ["--together"], ["--updates", "--no-colour"]])
def test_each_view_of_a_plot(tmp_path, view):
    (tmp_path / "p.bayes").write_text(COIN)
    assert main(["plot", str(tmp_path / "p.bayes"), "-o", str(tmp_path / "f.tex"), *view]) == 0
    assert (tmp_path / "f.tex").read_text().count("\\begin{tikzpicture}") == 1
