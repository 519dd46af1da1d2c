"""`exactbayes notes`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from exactbayes.cli.console import prepare_for_markup
from exactbayes.cli.problem_files import Problem, problems
from exactbayes.cli.worker import Worker
from exactbayes.render.documents.style import Style
from exactbayes.render.publishing import FORMS, form_for, publish
from exactbayes.render.saving import InputFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a problem file, or - for standard input")
    purpose = "a .tex, .pdf or .md file; without one, LaTeX is printed"
    parser.add_argument("-o", "--output", type=_handout_file, metavar="HANDOUT", help=purpose)
    parser.add_argument("--title", default="", help="a title for the first page")
    parser.add_argument("--fragment", action="store_true", help="leave out the preamble, for \\input")
    parser.add_argument("--no-solutions", dest="solutions", action="store_false", help="a problem sheet")
    parser.add_argument("--hints", action="store_true", help="judge checks, and keep their right answers back")
    parser.add_argument("--no-figures", dest="figures", action="store_false", help="leave out the plots")
    parser.add_argument("--colour", "--color", action="store_true", help="colour prior, likelihood and posterior")
    parser.add_argument("--full", action="store_true", help="print huge numbers and long tables whole")


def _handout_file(name: str) -> Path:
    if Path(name).suffix[1:].lower() not in FORMS:
        raise argparse.ArgumentTypeError("give a name that ends in .tex, .pdf or .md")
    return Path(name)


def run(options: argparse.Namespace, worker: Worker) -> int:
    form = form_for(options.output, options.fragment) if options.output else "latex"
    style = Style(full=options.full, hints=options.hints, colour=options.colour)
    pages: list[str] = []
    inputs: list[InputFile] = []
    count = 0
    for problem in problems(options.files, options.encoding):
        page, count, files = worker.call(_set, problem, form, style, options.solutions, options.figures, count)
        pages.append(page)
        inputs += problem.inputs(files)
    document = worker.call(_bound, pages, form, options.title, options.fragment, style)
    if options.output:
        publish(options.output, document, inputs)
    else:
        prepare_for_markup()
        sys.stdout.write(document)
    return 0


def _set(
    problem: Problem, form: str, style: Style, solutions: bool, figures: bool, count: int
) -> tuple[str, int, list[Path]]:
    """In the worker, one file at a time, so that each has the whole time limit."""
    from exactbayes.language.problem import files_read
    from exactbayes.render.handout import Pages

    items = list(problem.solved())
    pages = Pages(form, style, solutions, figures, count)
    return pages.text(items), pages.count, files_read(items)


def _bound(pages: list[str], form: str, title: str, fragment: bool, style: Style) -> str:
    from exactbayes.render.handout import bound

    return bound(pages, form, title, fragment, style)
