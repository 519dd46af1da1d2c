"""A class's marks, as a table and a summary. Nothing here needs sympy, so a command can hold it."""

from __future__ import annotations

import csv
import io
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from exactbayes.errors import printable

_LONGEST_CELL = 2000
_LONGEST_LINE = 400
_MOST_NAMES = 8
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")  # a spreadsheet may be set to cut cells at `;`
_VERDICTS = ("correct", "rounded", "wrong", "undecided", "unreadable", "blank")


@dataclass(frozen=True)
class Mark:
    answer: str
    verdict: str
    mistake: str = ""
    feedback: str = ""

    @property
    def passed(self) -> bool:
        return self.verdict in _VERDICTS[:2]

    @property
    def is_doubtful(self) -> bool:
        """Whether it scores nothing, though it has not been shown false."""
        return self.verdict in ("undecided", "unreadable") or self.mistake == "restated"


@dataclass(frozen=True)
class MarkSheet:
    questions: tuple[str, ...]
    """As the problem file has them."""
    students: tuple[str, ...]
    rows: tuple[tuple[Mark, ...], ...]
    """For each student, one mark for each question."""
    points: tuple[Decimal, ...]
    """What each question is worth."""
    notes: tuple[str, ...] = ()
    """What was made of the sheet's rows that are not plainly students'."""

    @property
    def scores(self) -> list[int | Decimal]:
        return [_total(worth for worth, mark in zip(self.points, row, strict=True) if mark.passed) for row in self.rows]

    def csv(self) -> str:
        columns = ("answer", "verdict", "mistake", "feedback")
        header = ["student", "score", *(f"Q{n} {name}" for n, _ in enumerate(self.questions, 1) for name in columns)]
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(header)
        for student, score, row in zip(self.students, self.scores, self.rows, strict=True):
            writer.writerow([_inert(student), score, *(_inert(getattr(mark, x)) for mark in row for x in columns)])
        return text.getvalue()

    def summary(self) -> str:
        mean = f"{sum(self.scores) / len(self.rows):.1f}"
        students = "1 student" if len(self.rows) == 1 else f"{len(self.rows)} students"
        lines = [f"{students}, mean score {mean} of {_total(self.points)}"]
        for number, (question, column) in enumerate(zip(self.questions, zip(*self.rows, strict=True), strict=True), 1):
            verdicts = Counter(mark.verdict for mark in column)
            counts = _counted([(verdict, verdicts[verdict]) for verdict in _VERDICTS if verdicts[verdict]])
            lines += ["", f"Q{number}: {question}", f"  {counts}"]
            if mistakes := Counter(mark.mistake for mark in column if mark.mistake not in ("", "unexplained")):
                lines.append(f"  commonest mistakes: {_counted(mistakes.most_common(3))}")
            pairs = zip(self.students, column, strict=True)
            if doubtful := [student for student, mark in pairs if mark.is_doubtful]:
                lines.append(f"  mark by hand: {_named(doubtful)}")
        notes = list(self.notes)
        if repeated := _repeated(self.students):
            notes.append(f"listed more than once: {'; '.join(repeated)}")
        if notes:
            lines += ["", *(line for note in notes for line in textwrap.wrap(note, _LONGEST_LINE))]
        return "\n".join(printable(line)[:_LONGEST_LINE] for line in lines)


class Padded(NamedTuple):
    """A number that its cell's format shows with more zeros, of which the student may have typed any."""

    shown: str
    shorter: tuple[str, ...]


Cells = list[tuple[str, list[str | Padded | Mark]]]
"""Each student with their answers; or with marks, where the answers cannot be matched to the questions."""


def marked(
    questions: Sequence[str],
    points: Sequence[Decimal],
    cells: Cells,
    mark: Callable[[int, str | Padded], Mark],
    notes: Sequence[str] = (),
) -> MarkSheet:
    """The marks, found question by question and once for each distinct answer."""
    columns = []
    for question in range(len(questions)):
        column = [row[question] for _, row in cells]
        found = {cell: cell if isinstance(cell, Mark) else mark(question, cell) for cell in dict.fromkeys(column)}
        columns.append([found[cell] for cell in column])
    students = tuple(student for student, _ in cells)
    return MarkSheet(tuple(questions), students, tuple(zip(*columns, strict=True)), tuple(points), tuple(notes))


def _total(points: Iterable[Decimal]) -> int | Decimal:
    total = sum(points, Decimal(0))
    return int(total) if total == int(total) else total.normalize()


def _repeated(students: Sequence[str]) -> list[str]:
    """The names that stand more than once, whatever the letter case and the spaces."""
    spellings: dict[str, list[str]] = {}
    for student in students:
        spellings.setdefault("".join(student.casefold().split()), []).append(student)
    return [names[0] for key, names in spellings.items() if key and len(names) > 1]


def _named(students: list[str]) -> str:
    """The first few, with semicolons between them since a name may hold a comma."""
    named = "; ".join(students[:_MOST_NAMES])
    return f"{named}; and {len(students) - _MOST_NAMES} more" if students[_MOST_NAMES:] else named


def _counted(counts: list[tuple[str, int]]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts)


def _inert(cell: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return _FORMULA.sub(r"\1'", printable(cell if len(cell) <= _LONGEST_CELL else f"{cell[:_LONGEST_CELL]}..."))
