"""`exactbayes notes`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from exactbayes.cli.console import replace_file
from exactbayes.cli.problems import Problem, problems
from exactbayes.cli.worker import Worker
from exactbayes.render.style import Style

_FORMS = {".tex": "latex", ".md": "markdown", ".qmd": "markdown", ".markdown": "markdown"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a problem file, or - for standard input")
    purpose = "a .tex or .md file; without one, LaTeX is printed"
    parser.add_argument("-o", "--output", type=_handout_file, metavar="HANDOUT", help=purpose)
    parser.add_argument("--title", default="", help="a title for the first page")
    parser.add_argument("--fragment", action="store_true", help="leave out the preamble, for \\input")
    parser.add_argument("--no-solutions", dest="solutions", action="store_false", help="a problem sheet")
    parser.add_argument("--no-figures", dest="figures", action="store_false", help="leave out the plots")
    parser.add_argument("--colour", "--color", action="store_true", help="colour prior, likelihood and posterior")
    parser.add_argument("--full", action="store_true", help="print huge numbers and long tables whole")


def _handout_file(name: str) -> Path:
    if Path(name).suffix.lower() not in _FORMS:
        raise argparse.ArgumentTypeError("give a name that ends in .tex or .md")
    return Path(name)


def run(options: argparse.Namespace, worker: Worker) -> int:
    form = _FORMS[options.output.suffix.lower()] if options.output else "latex"
    style = Style(full=options.full, colour=options.colour)
    pages = [
        page
        for number, problem in enumerate(problems(options.files, options.encoding), 1)
        for page in worker.stream(_set, problem, form, style, options.solutions, options.figures, number)
    ]
    (document,) = worker.stream(_bound, pages, form, options.title, options.fragment, style)
    if options.output:
        replace_file(options.output, document.encode())
    else:
        sys.stdout.write(document)
    return 0


def _set(problem: Problem, form: str, style: Style, solutions: bool, figures: bool, number: int) -> Iterator[str]:
    """In the worker, one file at a time, so that each has the whole time limit."""
    from exactbayes.render.handout import Pages

    yield Pages(form, style, solutions, figures, number).text(problem.solved())


def _bound(pages: list[str], form: str, title: str, fragment: bool, style: Style) -> Iterator[str]:
    from exactbayes.render.handout import bound

    yield bound(pages, form, title, fragment, style)
