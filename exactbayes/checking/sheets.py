"""A class's answer sheet: one row for each student, and after the name one column for each question."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from exactbayes.errors import BadData
from exactbayes.language.tables import readings
from exactbayes.language.tables.rows import Row

_NAME_HEADING = re.compile(
    r"(?i)(student|pupil|candidate|user|your|first|last|full|sur)?[ _]?(names?|id|number)?:?|e-?mail( address)?|#"
)
_ANSWER_HEADING = re.compile(r"(?i)answers?|(q|a|question|answer|problem|part|task|exercise)[ _.#]*[0-9].*")
_NUMBERED = re.compile(r"[^\W\d]*[ .#]*([0-9]{1,3})(?![\w/%]|[.,][0-9])")
_MOST_TITLES = 10


def read_sheet(
    path: Path, asked: Sequence[str], is_answer: Callable[[int, str], bool], encoding: str | None
) -> list[Row]:
    """The students' rows, without any title and header. `is_answer` says whether a cell reads as one to a question."""
    found, questions = None, len(asked)
    classes: list[list[Row]] = []
    for reading in readings(path, encoding):
        rows = [row for row in reading.rows if row.cells]
        header = _header(rows[:_MOST_TITLES], asked, is_answer)
        # Sheets that were joined repeat their header.
        students = rows if header is None else [row for row in rows[header:] if row.cells != rows[header].cells]
        widths = [len(row.cells) - 1 for row in (students if header is None else [rows[header]])]
        # With no header to go by, a few rows may be too long, and any may end in blanks.
        fits = widths.count(questions) >= max(1, sum(width > questions for width in widths))
        if fits and students:
            if header is not None:
                _check_order(path, rows[header], asked)
            classes.append(students)
            if reading.separator:
                break
        found = found or (None if fits else max(widths, default=0))
    if len(classes) > 1:
        advice = "Put all the students on one sheet, or save each sheet as a file of its own."
        raise BadData(f"{len(classes)} sheets of {path.name} could hold the answers", advice)
    if classes:
        return classes[0]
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
        # A question that is only arithmetic may be its own answer.
        if sorted(map(_packed, cells)) == sorted(map(_packed, asked)) and re.search(r"[^\W\d]", "".join(cells)):
            return place
        if any(is_answer(question, cell) for question, cell in enumerate(cells[: len(asked)])):
            return place if is_numbered and len(cells) > 2 else None
        is_headed = any(map(_ANSWER_HEADING.fullmatch, cells)) or (len(cells) > 1 and _numbering(cells))
        if len(cells) >= len(asked) and (not name or is_headed):
            return place
    return None


def _packed(text: str) -> str:
    return "".join(text.split())


def _numbering(headings: list[str]) -> list[int]:
    """The numbers of headings such as `Frage 1`, if they are 1, 2, ... in any order."""
    numbers = [int(found[1]) for heading in headings if (found := _NUMBERED.match(heading))]
    return numbers if sorted(numbers) == list(range(1, len(headings) + 1)) else []


def _check_order(path: Path, header: Row, asked: Sequence[str]) -> None:
    headings, questions = [*map(_packed, header.cells[1:])], [*map(_packed, asked)]
    numbers = _numbering(header.cells[1:])
    if numbers != sorted(numbers) or (headings != questions and sorted(headings) == sorted(questions)):
        raise BadData(
            f"{path.name}, row {header.line}: the headings give the questions in another order than the problem",
            "Put the columns, or the `find` lines, in the same order.",
        )
