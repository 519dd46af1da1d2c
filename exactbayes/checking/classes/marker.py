"""Marking a class: a verdict on each cell of an answer sheet."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from exactbayes import limits, progress
from exactbayes.checking.classes.marks import Cells, Mark, MarkSheet, Padded, marked
from exactbayes.checking.classes.sheets import read_sheet
from exactbayes.checking.judge import AnswerJudge
from exactbayes.checking.verdict import Grade, Judgement
from exactbayes.cutoffs import LONGEST_MARKED_ANSWER, MOST_MARKED_DIGITS
from exactbayes.errors import BadSyntax, ExactBayesError, Unsupported, located
from exactbayes.files.tables.number_formats import padded
from exactbayes.files.tables.rows import UNSAVED, UNSAVED_ADVICE, CellKind, SheetRow, is_date
from exactbayes.language.problem import ProblemReader, guarded
from exactbayes.model.questions import Find

_PENDING = "it is true, but still holds a question; work it out to the end"
_DATE = "a spreadsheet seems to have turned this into a date or a time. Format its cell as text"


def _small_numbers() -> AbstractContextManager[None]:
    return limits.raised(digits=min(MOST_MARKED_DIGITS, limits.current().digits))


class Marker(ABC):
    """Marks answers to the questions of a problem file, each of which is solved when it is first needed."""

    def __init__(
        self, text: str, file: str = "<text>", folder: Path | None = None, encoding: str | None = None
    ) -> None:
        reader = ProblemReader(text, file, folder, encoding)
        self._encoding = encoding
        self._asked = [(entry, reader.scope()) for entry in reader if isinstance(entry, Find)]
        self.files = reader.builder.model.files
        if not self._asked:
            raise BadSyntax(f"{file} asks no questions", "Write one `find` line for each column of answers.")
        for find, _ in self._asked:
            if find.policy.obstacle:
                raise Unsupported(find.policy.obstacle, "To mark by the usual rules, keep only `points`.", find.place)
        self.points = [find.policy.worth for find, _ in self._asked]
        self.questions = [find.text for find, _ in self._asked]
        self.judge = cache(self._judge)

    @abstractmethod
    def feedback(self, verdict: Judgement, hints: bool) -> str:
        """The verdict in words; with `hints`, without the right answer."""

    def _judge(self, question: int) -> AnswerJudge:
        find, scope = self._asked[question]
        progress.reached(find.place)
        with located(find.place), guarded():
            return AnswerJudge(find, scope)

    def _is_answer(self, question: int, cell: str) -> bool:
        """Whether it is no heading, such as `Q1` or a question."""
        exercise = self.judge(question).exercise
        try:
            with guarded(), _small_numbers():
                last = exercise.reader.typed(cell[:LONGEST_MARKED_ANSWER], "=", headed=True)[-1]
        except ExactBayesError:
            return False
        return not last.restates and (exercise.is_open or not last.is_pending)

    def cells(self, sheet: Path) -> tuple[Cells, list[str]]:
        """Each student's answers, and notes for the summary."""
        count = len(self.questions)
        students, notes = read_sheet(sheet, self.questions, cache(self._is_answer), self._encoding)
        found: Cells = []
        for row in students:
            cells = [_cell(row, position + 1) for position in range(count)]
            if len(row.cells) > count + 1:
                reason = f"row {row.line} has more cells than there are questions; a comma may have cut one"
                cells = [_unreadable(", ".join(row.cells[1:]), reason)] * count
            found.append((row.cells[0] or f"row {row.line}", cells))
        return found, notes

    def mark(self, question: int, answer: str | Padded, hints: bool = False) -> Mark:
        if isinstance(answer, Padded):
            return self._mark_padded(question, answer, hints)
        judge = self.judge(question)
        if not answer:
            return Mark("", "blank")
        if len(answer) > LONGEST_MARKED_ANSWER:
            return _unreadable(answer, f"it has over {LONGEST_MARKED_ANSWER:,} characters")
        if answer == UNSAVED:
            return _unreadable(answer, f"it is a formula with no saved value. {UNSAVED_ADVICE.removesuffix('.')}")
        if is_date(answer):
            return _unreadable(answer, _DATE)
        with guarded():
            with _small_numbers():
                verdict = judge.typed(answer.removeprefix("'"))
            if verdict.passed and verdict.terms[-1].is_pending and not judge.exercise.is_open:
                verdict = replace(verdict, grade=Grade.UNDECIDED, reason=_PENDING)
            return Mark(answer, str(verdict.grade), verdict.mistake or "", self.feedback(verdict, hints))

    def _mark_padded(self, question: int, answer: Padded, hints: bool) -> Mark:
        """The mark of the longest spelling that passes, if one does: Excel shows a typed 42.9% as 42.90%."""
        shown = self.mark(question, answer.shown, hints)
        if shown.passed:
            return shown
        shorter = (self.mark(question, text, hints) for text in reversed(answer.shorter))
        return next((mark for mark in shorter if mark.passed), shown)

    def marks(self, sheet: Path, hints: bool = False) -> MarkSheet:
        """The whole sheet's marks, found in this process and so with no clock on a cell."""
        cells, notes = self.cells(sheet)
        return marked(self.questions, self.points, cells, partial(self.mark, hints=hints), notes)


def _cell(row: SheetRow, position: int) -> str | Padded | Mark:
    text, stored = row.cell(position), row.stored(position)
    if stored.kind is CellKind.DATE:
        return _unreadable(text, _DATE)
    if stored.zeros:
        return Padded(padded(text, stored.zeros), tuple(padded(text, zeros) for zeros in range(stored.zeros)))
    return text


def _unreadable(answer: str, reason: str) -> Mark:
    return Mark(answer, "unreadable", "", f"unreadable: {reason}.")
