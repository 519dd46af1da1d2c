"""`exactbayes mark`."""

from __future__ import annotations

import argparse
import time
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from exactbayes import limits
from exactbayes.checking.classes.marks import Cells, Mark, Padded, marked
from exactbayes.cli.console import Status
from exactbayes.cli.problem_files import Problem, problems
from exactbayes.cli.worker import Worker
from exactbayes.cutoffs import MARKED_CELL_SHARE
from exactbayes.errors import BadData, ExactBayesError
from exactbayes.render.saving import check_target, save

if TYPE_CHECKING:
    from exactbayes.render.documents.class_marks import Paper


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a problem file, or - for standard input")
    purpose = "a CSV, TSV or xlsx file: a student's name, then an answer to each `find` in order"
    parser.add_argument("answers", type=Path, metavar="ANSWERS", help=purpose)
    parser.add_argument("-o", "--output", type=Path, metavar="MARKS.csv", help="without it, only a summary is printed")
    parser.add_argument("--hints", action="store_true", help="keep the right answers out of the feedback")


def run(options: argparse.Namespace, worker: Worker) -> int:
    if options.output and options.output.suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv"):
        raise BadData("the marks are written as CSV", "Give a name that ends in .csv; any spreadsheet opens it.")
    (problem,) = problems([options.file], options.encoding)
    questions, points, cells, notes, files = worker.call(_sheet, problem, options.answers)
    inputs = problem.inputs([*files, options.answers])
    if options.output:
        check_target(options.output, inputs)  # before the long work
    marker = _TimedMarker(worker, problem, options.hints, len(questions))
    try:
        marks = marked(questions, points, cells, marker.mark, notes)
    finally:
        marker.status.clear()
    if options.output:
        save(options.output, marks.csv().encode("utf-8-sig"), inputs)  # the mark tells Excel that it is UTF-8
    print(marks.summary())
    return 0


class _TimedMarker:
    """Gives each cell a clock of its own, and each kind of mistake that a wrong answer calls for.

    An overrun stops the worker. It costs a cell its verdict, or the question that kind of mistake.
    """

    def __init__(self, worker: Worker, problem: Problem, hints: bool, count: int) -> None:
        self.worker, self.problem, self.hints, self.count = worker, problem, hints, count
        worker.clocks_asides = True
        self.status, self.start, self.done = Status(), time.monotonic(), 0
        self.ready: int | None = None
        self.too_slow: dict[int, set[str]] = {}
        """For each question, the mistakes whose changed problem took too long."""

    def mark(self, question: int, answer: str | Padded) -> Mark:
        self.done += 1
        doing = f"question {question + 1} of {self.count}, {self.done} answers judged"
        self.status.show(None, doing, time.monotonic() - self.start)
        skipped = self.too_slow.setdefault(question, set())
        while True:
            if self.ready != question:
                self.worker.call(_solved, self.problem, question, skipped)  # no student's cell pays for this
                self.ready = question
            try:
                with limits.raised(seconds=max(1, limits.current().seconds // MARKED_CELL_SHARE)):
                    return self.worker.call(_marked, self.problem, question, answer, self.hints)
            except ExactBayesError as error:
                self.ready = None
                if not self.worker.aside or self.worker.aside in skipped:
                    shown = answer.shown if isinstance(answer, Padded) else answer
                    return Mark(shown, "undecided", "", f"undecided: {error.cause}.")
                skipped.add(self.worker.aside)


@lru_cache(maxsize=1)
def _paper(problem: Problem) -> Paper:
    """In the worker, as are the functions below."""
    from exactbayes.render.documents.class_marks import Paper

    return Paper(*problem.source())


def _sheet(problem: Problem, answers: Path) -> tuple[list[str], list[Decimal], Cells, list[str], tuple[Path, ...]]:
    paper = _paper(problem)
    return paper.questions, paper.points, *paper.cells(answers), paper.files


def _solved(problem: Problem, question: int, skipped: set[str]) -> None:
    _paper(problem).judge(question).skipped = skipped


def _marked(problem: Problem, question: int, answer: str | Padded, hints: bool) -> Mark:
    return _paper(problem).mark(question, answer, hints)
