"""`exactbayes plot`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

from exactbayes.cli.console import complain
from exactbayes.cli.problem_files import Problem, problems
from exactbayes.cli.worker import Worker
from exactbayes.errors import ExactBayesError, Unsupported
from exactbayes.render.saving import save

_KINDS = ("png", "svg", "pdf", "tex")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a problem file, or - for standard input")
    purpose = "a .png, .svg or .pdf file, or .tex for pgfplots"
    parser.add_argument("-o", "--output", required=True, type=_figure_file, metavar="FIGURE", help=purpose)
    views = parser.add_mutually_exclusive_group()
    for view, purpose in (
        ("together", "put all the distributions on one axis"),
        ("updates", "show each distribution after each observation"),
    ):
        views.add_argument(f"--{view}", dest="view", action="store_const", const=view, default="", help=purpose)
    parser.add_argument("--no-colour", "--no-color", dest="colour", action="store_false", help="black and white")


def _figure_file(name: str) -> Path:
    if Path(name).suffix[1:].lower() not in _KINDS:
        raise argparse.ArgumentTypeError("give a name that ends in .png, .svg, .pdf or .tex")
    return Path(name)


def run(options: argparse.Namespace, worker: Worker) -> int:
    kind = options.output.suffix[1:].lower()
    (problem,) = problems([options.file], options.encoding)
    for item in worker.stream(_drawn, problem, kind, options.view, options.colour):
        if isinstance(item, ExactBayesError):
            complain(item)
        else:
            image, files = item
            save(options.output, image, problem.inputs(files))
    return 0


def _drawn(
    problem: Problem, kind: str, view: str, colour: bool
) -> Iterator[ExactBayesError | tuple[bytes, list[Path]]]:
    """In the worker: why each answer that is left out cannot be drawn; then the figure, with the files read."""
    from exactbayes.language.problem import files_read
    from exactbayes.model.answers import Answer
    from exactbayes.render import figures

    items = list(problem.solved())
    answers = [answer for answer in items if isinstance(answer, Answer) and figures.is_pictured(answer)]
    if not answers:
        advice = "Ask for a distribution (`find theta`), a likelihood, an interval, or a probability of one variable."
        raise Unsupported(f"{problem.name} asks for nothing that can be drawn", advice)
    if view == "together":
        yield figures.image([figures.overlay(answers)], kind, colour), files_read(items)
        return
    panels, refusals = [], []
    for answer in answers:
        try:
            panels += figures.updates(answer) if view == "updates" else figures.panels_of(answer)
        except ExactBayesError as refusal:
            refusals.append(refusal)
    if not panels:
        raise refusals[0]
    yield from refusals
    yield figures.image(panels, kind, colour), files_read(items)
