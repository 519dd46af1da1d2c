"""Marking a class: each cell's verdict, with its feedback in words."""

from __future__ import annotations

import re
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path

from exactbayes import limits, progress
from exactbayes.checking.judge import Judge
from exactbayes.checking.marks import Cells, Mark, Marks, marked
from exactbayes.checking.sheets import read_sheet
from exactbayes.checking.verdict import Grade
from exactbayes.errors import BadSyntax, ExactBayesError, located
from exactbayes.language.problem import Reader, guarded
from exactbayes.language.tables.rows import UNSAVED, UNSAVED_ADVICE
from exactbayes.model.questions import Find
from exactbayes.render.style import Style
from exactbayes.render.verdicts import feedback

_LONGEST_ANSWER = 5000
_MOST_DIGITS = 100_000
_PENDING = "it is true, but still holds a question; work it out to the end"
_DATE = re.compile(r"\d{4}-\d\d-\d\d(\b.*)?|\d\d?([/.])\d\d?\2(19|20)\d\d|\d\d?-[A-Z][a-z]{2}|\d+:\d\d:\d\d")


def _small_numbers() -> AbstractContextManager[None]:
    return limits.raised(digits=min(_MOST_DIGITS, limits.current().digits))


class Paper:
    """The questions of a problem file, each solved when it is first needed."""

    def __init__(
        self, text: str, file: str = "<text>", folder: Path | None = None, encoding: str | None = None
    ) -> None:
        reader = Reader(text, file, folder, encoding)
        self._encoding = encoding
        self._asked = [(entry, reader.scope()) for entry in reader if isinstance(entry, Find)]
        self.files = reader.builder.model.files
        if not self._asked:
            raise BadSyntax(f"{file} asks no questions", "Write one `find` line for each column of answers.")
        self.questions = [find.text for find, _ in self._asked]
        self.judge = cache(self._judge)

    def _judge(self, question: int) -> Judge:
        find, scope = self._asked[question]
        progress.reached(find.place)
        with located(find.place), guarded():
            return Judge(find, scope)

    def _is_answer(self, question: int, cell: str) -> bool:
        """Not a heading, such as `Q1` or the question itself."""
        reader = self.judge(question).exercise.reader
        if cell.replace(" ", "") == self.questions[question].replace(" ", ""):
            return False
        try:
            with guarded(), _small_numbers():
                return not reader.typed(cell[:_LONGEST_ANSWER], "=", headed=True)[-1].restates
        except ExactBayesError:
            return cell[:1].isdigit() and not cell[-1].isalpha()

    def cells(self, sheet: Path) -> Cells:
        count = len(self.questions)
        found: Cells = []
        for row in read_sheet(sheet, self.questions, self._is_answer, self._encoding):
            cells: list[str | Mark] = [row.cell(position + 1) for position in range(count)]
            if len(row.cells) > count + 1:
                reason = (
                    f"unreadable: row {row.line} has more cells than there are questions; a comma may have cut one."
                )
                cells = [Mark(", ".join(row.cells[1:]), "unreadable", "", reason)] * count
            found.append((row.cells[0] or f"row {row.line}", cells))
        return found

    def mark(self, question: int, answer: str, hints: bool = False) -> Mark:
        judge = self.judge(question)
        if not answer:
            return Mark("", "blank")
        if len(answer) > _LONGEST_ANSWER:
            return Mark(answer, "unreadable", "", f"unreadable: it has over {_LONGEST_ANSWER:,} characters.")
        if answer == UNSAVED:
            return Mark(answer, "unreadable", "", f"unreadable: it is a formula with no saved value. {UNSAVED_ADVICE}")
        if _DATE.fullmatch(answer):
            reason = (
                "unreadable: a spreadsheet seems to have turned this into a date or a time. Format its cell as text."
            )
            return Mark(answer, "unreadable", "", reason)
        with guarded():
            with _small_numbers():
                verdict = judge.typed(answer.removeprefix("'"))
            if verdict.passed and verdict.terms[-1].is_pending and not judge.exercise.is_open:
                verdict = replace(verdict, grade=Grade.UNDECIDED, reason=_PENDING)
            return Mark(answer, str(verdict.grade), verdict.mistake or "", feedback(verdict, Style(hints=hints)))

    def marks(self, sheet: Path, hints: bool = False) -> Marks:
        """In this process, and so with no clock on a cell."""
        return marked(self.questions, self.cells(sheet), lambda question, answer: self.mark(question, answer, hints))
