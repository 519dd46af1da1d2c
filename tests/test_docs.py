"""The examples in the README and the manual run, and print what they show."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n*```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    found = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [(block[2], block[3]) for block in found if block[1] == language]


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def among_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)


def run(*arguments, piped=""):
    done = subprocess.run(
        [sys.executable, "-m", "exactbayes", *arguments],
        input=piped,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
    )
    return done.returncode, (done.stdout + done.stderr).strip()


@pages_with("bayes")
def test_problems(page):
    for problem, shown in blocks(page, "bayes"):
        status, printed = run("solve", "-", piped=problem)
        assert (status == 0) if shown is None else (printed == shown.strip()), f"{problem}\n{printed}"


@pages_with("console")
def test_commands(page):
    for session, _ in blocks(page, "console"):
        for exchange in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
            command, _, shown = exchange.partition("\n")
            program, *arguments = shlex.split(command, comments=True)
            printed = Path(*arguments).read_text("utf-8-sig").strip() if program == "cat" else run(*arguments)[1]
            assert printed == shown.strip(), command


@pages_with("python")
def test_python(page):
    names = {}
    for code, _ in blocks(page, "python"):
        script = (
            code if ">>>" in code else ">>> if True:\n" + "".join(f"...     {line}\n" for line in code.splitlines())
        )
        example = doctest.DocTestParser().get_doctest(script, names, page.name, str(page), 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        if ">>>" not in code:
            example.examples[0].want = "..."
        assert runner.run(example, clear_globs=False).failed == 0
        names = example.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
