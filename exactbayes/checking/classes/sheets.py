"""A class's answer sheet: one row for each student, and after the name one column for each question."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from exactbayes.checking.classes import headings
from exactbayes.checking.classes.roster import IsAnswer, Roster, packed
from exactbayes.elaborate.names import listed, shortened
from exactbayes.errors import BadData
from exactbayes.files.tables import readings
from exactbayes.files.tables.rows import SheetRow

_LAYOUT = "The first column names the student, and the others answer the `find` lines in order. Remove any others"


def read_sheet(
    path: Path, asked: Sequence[str], is_answer: IsAnswer, encoding: str | None
) -> tuple[list[SheetRow], list[str]]:
    """The students' rows, and what the summary should say of the other rows."""
    sheets = _sheets(path, asked, is_answer, encoding)
    misfits = {name: _misfit(path, roster) for name, roster in sheets.items()}
    classes = [name for name, misfit in misfits.items() if not misfit]
    if len(classes) > 1:
        advice = "Put all the students on one sheet, or save each sheet as a file of its own."
        raise BadData(f"{len(classes)} sheets of {path.name} could hold the answers", advice)
    if not classes:
        nothing = BadData(f"{path.name} holds no answers", "Give one row for each student: a name, then the answers.")
        raise next(filter(None, misfits.values()), nothing)
    roster = sheets.pop(classes[0])
    for header in roster.headers:
        _check_order(path, header, asked)
    if roster.doubts:
        row, cause, advice = roster.doubts[0]
        raise BadData(f"{path.name}, row {row.line}: `{shortened(', '.join(row.cells), 60)}` {cause}", advice)
    others = [f"not marked, as its columns do not fit the questions: sheet {name}" for name in sheets]
    return roster.students, roster.notes + others


def _sheets(path: Path, asked: Sequence[str], is_answer: IsAnswer, encoding: str | None) -> dict[str, Roster]:
    """Those that have rows with answers, by name. A text is one sheet, under the separator that makes most sense."""
    sheets: dict[str, Roster] = {}
    for rows, separator, name in readings(path, encoding):
        roster = Roster(rows, asked, is_answer)
        if name not in sheets or roster.headers or roster.readable > sheets[name].readable:
            sheets[name] = roster
        if separator and roster.headers:
            break
    return {
        name: roster
        for name, roster in sheets.items()
        if roster.students and any(len(row.cells) > 1 for row in (*roster.headers, *roster.students))
    }


def _misfit(path: Path, roster: Roster) -> BadData | None:
    """Why the columns are not the questions', if they are not."""
    count = len(roster.asked)
    for header in roster.headers:
        if len(header.cells) - 1 != count:
            return _wrong_count(path, len(header.cells) - 1, count, header)
        beside_labels = any(map(headings.is_question_label, header.cells))
        for heading, question in zip(header.cells[1:], roster.asked, strict=True):
            is_asked = heading.lower() in re.findall(r"\w+", question.lower()) or packed(heading) == packed(question)
            if headings.heads_bookkeeping(heading, beside_labels) and not is_asked:
                cause = f'{path.name}, row {header.line}: the column headed "{heading}" does not seem to hold answers'
                return BadData(cause, f"{_LAYOUT}.\nIf it does hold answers, head it `Q1`, `Q2` or the like.")
    # With no header to go by, a few rows may be too long, and any may end in blanks.
    widths = [len(row.cells) - 1 for row in roster.students]
    if not roster.headers and widths.count(count) < max(1, sum(width > count for width in widths)):
        return _wrong_count(path, max(widths), count, None)
    return None


def _wrong_count(path: Path, found: int, count: int, header: SheetRow | None) -> BadData:
    seen = f"\nThe headings in row {header.line} are {shortened(listed(header.cells), 300)}." if header else ""
    return BadData(
        f"{path.name} has {found} column(s) of answers, but the problem has {count} `find` line(s)",
        f"{_LAYOUT},\nand in a CSV file put quotes around an answer that holds a comma.{seen}",
    )


def _check_order(path: Path, header: SheetRow, asked: Sequence[str]) -> None:
    given, questions = [*map(packed, header.cells[1:])], [*map(packed, asked)]
    numbers = headings.numbering(header.cells[1:])
    if numbers != sorted(numbers) or (given != questions and sorted(given) == sorted(questions)):
        raise BadData(
            f"{path.name}, row {header.line}: the headings give the questions in another order than the problem",
            "Put the columns, or the `find` lines, in the same order.",
        )
