"""`exactbayes solve`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from exactbayes.cli.console import complain, prepare_for_markup
from exactbayes.cli.problem_files import Problem, problems
from exactbayes.cli.worker import Worker
from exactbayes.errors import ExactBayesError, printable
from exactbayes.render.documents.style import Style

if TYPE_CHECKING:
    from exactbayes.model.answers import Answer

_TITLES = {"text": "==> {} <==", "latex": "% {}", "markdown": "<!-- {} -->"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a problem file, or - for standard input")
    forms = parser.add_mutually_exclusive_group()
    for form, purpose in (
        ("json", "one line of JSON for each file"),
        ("latex", "LaTeX, ready to paste"),
        ("markdown", "Markdown, ready to paste"),
    ):
        forms.add_argument(f"--{form}", dest="form", action="store_const", const=form, default="text", help=purpose)
    parser.add_argument("--steps", action="store_true", help="show the worked solution")
    parser.add_argument("--colour", "--color", action="store_true", help="colour the steps, in LaTeX or Markdown")
    parser.add_argument("--hints", action="store_true", help="judge checks, and keep their right answers back")
    parser.add_argument("--digits", type=_digits, metavar="N", help="significant digits in each decimal")
    parser.add_argument("--full", action="store_true", help="print huge numbers and long tables whole")


def _digits(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 100_000):
        raise argparse.ArgumentTypeError("give a whole number from 1 to 100000")
    return int(text)


def run(options: argparse.Namespace, worker: Worker) -> int:
    style = Style(options.digits, options.full, options.steps, options.hints, options.colour)
    if options.form in ("latex", "markdown"):
        prepare_for_markup()
    status, gap = 0, ""
    for problem in problems(options.files, options.encoding):
        name, records, failure, answered = problem.name, [], "", False
        if options.form != "json" and len(options.files) > 1:
            print(f"{gap}{_TITLES[options.form].format(printable(name))}")
            gap = "\n"
        try:
            for text, passed in worker.stream(_printed, problem, options.form, style):
                status, answered = max(status, 0 if passed else 1), True
                if options.form == "json":
                    records.append(text)
                else:
                    print(f"{gap}{text}", flush=True)
                    gap = "\n"
        except ExactBayesError as error:
            status = 2
            line = error.place.line if error.place else None
            failure = f', "error": {json.dumps({"kind": error.kind, "line": line, "message": error.message})}'
            if options.form != "json":
                complain(error)
        if options.form == "json":
            print(f'{{"file": {json.dumps(name)}, "results": [{", ".join(records)}]{failure}}}', flush=True)
        elif not (answered or failure):
            title = "standard input" if name == "-" else printable(name)
            complain(f"{title} asks no question. Add a line such as `find x` or `find P(A | B)`.")
    return status


def _printed(problem: Problem, form: str, style: Style) -> Iterator[tuple[str, bool]]:
    """In the worker: each answer as it is to be printed, and whether it leaves the exit status at 0."""
    from exactbayes.model.answers import Answer

    printer = _json_printer(style) if form == "json" else _printer(form, style)
    for answer in problem.solved(style.hints):
        if isinstance(answer, Answer):
            yield printer(answer), getattr(answer, "passed", True)


def _json_printer(style: Style) -> Callable[[Answer], str]:
    from exactbayes.render.documents.json_records import record

    worked = _printer("text", style) if style.steps else None
    return lambda answer: json.dumps(record(answer, style) | ({"steps": worked(answer)} if worked else {}))


def _printer(form: str, style: Style) -> Callable[[Answer], str]:
    """What prints one file's answers. Each file has its own, since a worked solution builds on those before it."""
    if style.steps:
        from exactbayes.render.documents.worked_solutions import Workbook

        return Workbook(form, style).text
    from exactbayes.render.documents.answer_blocks import answer_text

    return lambda answer: answer_text(answer, form, style)
