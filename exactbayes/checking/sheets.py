"""A class's answer sheet: one row for each student, and after the name one column for each question."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from exactbayes.errors import BadData
from exactbayes.language.tables import Row, readings

_NAME_HEADING = re.compile(
    r"(?i)(student|pupil|candidate|user|your|first|last|full|sur)?[ _]?(names?|id|number)?:?|e-?mail( address)?|#"
)
_ANSWER_HEADING = re.compile(r"(?i)answers?|(q|a|question|answer|problem|part|task|exercise)[ _.#]*[0-9].*")
_MOST_TITLES = 10


def read_sheet(path: Path, asked: Sequence[str], is_answer: Callable[[int, str], bool]) -> list[Row]:
    """The students' rows, without any title and header. `is_answer` says whether a cell reads as one to a question."""
    found, questions = None, len(asked)
    for reading in readings(path):
        rows = [row for row in reading if row.cells]
        header = _header(rows[:_MOST_TITLES], asked, is_answer)
        students = rows if header is None else rows[header + 1 :]
        widths = [len(row.cells) - 1 for row in (students if header is None else [rows[header]])]
        # With no header to go by, a few rows may be too long, and any may end in blanks.
        fits = widths.count(questions) >= max(1, sum(width > questions for width in widths))
        if fits and students:
            return students
        found = found or (None if fits else max(widths, default=0))
    if not found:
        raise BadData(f"{path.name} holds no answers", "Give one row for each student: a name, then the answers.")
    raise BadData(
        f"{path.name} has {found} column(s) of answers, but the problem has {questions} `find` line(s)",
        "The first column names the student, and the others answer the `find` lines in order. Remove any others,\n"
        "and in a CSV file put quotes around an answer that holds a comma.",
    )


def _header(rows: list[Row], asked: Sequence[str], is_answer: Callable[[int, str], bool]) -> int | None:
    """The row above the first answer that shows itself to be a header. Any other may be a student who wrote prose."""
    for place, (name, *cells) in enumerate(row.cells for row in rows):
        is_numbered = cells == [str(number) for number in range(1, len(cells) + 1)]
        if cells and _NAME_HEADING.fullmatch(name) and (name or is_numbered):
            return place
        if any(is_answer(question, cell) for question, cell in enumerate(cells[: len(asked)])):
            return place if is_numbered and len(cells) > 2 else None
        repeats = ["".join(cell.split()) for cell in cells] == ["".join(question.split()) for question in asked]
        if len(cells) >= len(asked) and (not name or repeats or any(map(_ANSWER_HEADING.fullmatch, cells))):
            return place
    return None
