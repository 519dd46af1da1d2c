"""Marking a class."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from exactbayes.api.answering.display import File, ending
from exactbayes.api.answering.judging import Attempt
from exactbayes.api.documents import source
from exactbayes.api.values import floats
from exactbayes.api.values.operands import Input
from exactbayes.checking.classes import marks
from exactbayes.errors import BadData
from exactbayes.render.saving import check_target, save


class Marks(marks.MarkSheet):
    """`students` and their `scores`; in `rows`, each one's mark for each of the `questions`."""

    def __repr__(self) -> str:
        return self.summary()


def mark(
    problem: File,
    answers: File | Mapping[str, Iterable[Attempt | None]],
    *,
    file: File | None = None,
    hints: bool = False,
    encoding: str | None = None,
) -> Marks:
    """Mark each student's answers to the problem's `find` lines, and write the marks to a .csv `file` if one is named.

    The answers are a CSV, TSV or xlsx file, or a dict of each student's list. `hints` keeps the right answers out of
    the feedback. `encoding` is that of any file that is neither UTF-8 nor UTF-16.
    """
    from exactbayes.render.documents.class_marks import Paper

    paper = Paper(*source(problem, encoding))
    inputs = paper.files if isinstance(answers, Mapping) else (*paper.files, Path(answers))
    if file is not None:
        ending(file, ("csv",))
        check_target(file, inputs)  # before the long work
    if isinstance(answers, Mapping):
        cells = _cells(answers, len(paper.questions))
        found = marks.marked(paper.questions, paper.points, cells, partial(paper.mark, hints=hints))
    else:
        found = paper.marks(Path(answers), hints)
    if file is not None:
        save(file, found.csv().encode("utf-8-sig"), inputs)
    return Marks(found.questions, found.students, found.rows, found.points, found.notes)


def _cells(answers: Mapping[str, Iterable[Attempt | None]], count: int) -> marks.Cells:
    cells: marks.Cells = []
    for student, given in answers.items():
        row = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
        if len(row) != count:
            raise BadData(f"{student} has {len(row)} answer(s) to {count} question(s)", "Put None for a blank.")
        cells.append((str(student), [_typed(answer) for answer in row]))
    if not cells:
        raise BadData("there are no answers to mark", "Give a list of answers for each student.")
    return cells


def _typed(answer: Input) -> str:
    if isinstance(answer, tuple | list) or getattr(answer, "ndim", 0) > 0:
        return f"[{', '.join(map(_typed, answer))}]"  # `str` would name numpy's types
    is_float = isinstance(answer, numbers.Real) and not isinstance(answer, numbers.Rational)
    text = floats.claimed(answer) if is_float else str(answer).strip()
    return "" if answer is None or text == "nan" else text
