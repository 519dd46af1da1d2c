"""Which rows of an answer sheet are students.

A row is a header, a title or a total only if it shows itself to be one, and a student's likewise where a header could
stand. A row that could be either is a `doubt`, for which the sheet is refused.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from exactbayes.checking.classes import headings
from exactbayes.cutoffs import ROSTER_TOP_ROWS
from exactbayes.elaborate.names import shortened
from exactbayes.files.tables.rows import UNSAVED, UNSAVED_ADVICE, SheetRow, is_date
from exactbayes.files.tables.summary_rows import is_summary_formula

IsAnswer = Callable[[int, str], bool]
"""Whether a cell reads as an answer to the question of that index."""

_MATHEMATICS = re.compile(r"[0-9][.,/][0-9]|[A-Za-z]{3}\([0-9]")
_QUESTION_NUMBER = re.compile(r"[1-9][0-9]?(\.[0-9]{1,2})*[a-z]?[.:)]?")
_ADD_HEADER = "Give the sheet a header such as `name, Q1, Q2`, with the names in the first column."


class Roster:
    def __init__(self, rows: list[SheetRow], asked: Sequence[str], is_answer: IsAnswer) -> None:
        self.rows, self.asked, self._is_answer = _from_first_column(rows, len(asked) + 1), asked, is_answer
        self._shapes = Counter(_shape(row.cells[0]) for row in self.rows)
        self.headers: list[SheetRow] = []
        """More than one where sheets were joined."""
        self.students: list[SheetRow] = []
        self.notes: list[str] = []
        self.doubts: list[tuple[SheetRow, str, str]] = []
        """Each with its cause and the advice."""
        start = self._header()
        if start is None:
            self._sort(self.rows)
            self._check_first_students()
        else:
            self.headers.append(self.rows[start])
            self._check_titles(self.rows[:start], self.rows[start])
            self._sort(self.rows[start + 1 :])
        self._check_names()

    @property
    def readable(self) -> int:
        """How many of the first rows' cells read as answers."""
        return sum(len(self._answers(row)) for row in self.rows[:ROSTER_TOP_ROWS])

    def _answers(self, row: SheetRow) -> list[str]:
        """Its cells that read as answers, with or without a label such as `Q1`. A word of the question is none."""
        found = []
        for question, (cell, asked) in enumerate(zip(row.cells[1:], self.asked, strict=False)):
            if cell and not is_date(cell) and not (cell.isalpha() and cell in re.findall(r"\w+", asked)):
                texts = dict.fromkeys([cell, headings.unlabelled(cell)])
                if any(text and self._is_answer(question, text) for text in texts):
                    found.append(cell)
        return found

    def _has_attempts(self, row: SheetRow) -> bool:
        rests = [headings.unlabelled(cell) for cell in row.cells[1:]]
        return bool(self._answers(row)) or any(map(headings.gives_up, rests))

    def _is_like_others(self, row: SheetRow) -> bool:
        return self._shapes[_shape(row.cells[0])] > 1 and not headings.title_words(row.cells[0])

    def _is_student(self, row: SheetRow) -> bool:
        """Whether it is a student's beyond doubt, even with no header above it."""
        rests = [headings.unlabelled(cell) for cell in row.cells[1:]]
        return (
            self._has_attempts(row)
            or any(_MATHEMATICS.search(rest) and not rest.endswith("?") and not is_date(rest) for rest in rests)
            or (_is_identifier(row.cells[0]) and self._is_like_others(row))
        )

    def _header(self) -> int | None:
        named = next((place for place, row in enumerate(self.rows) if self._heads_names(row)), None)
        if named is not None:
            # Of two such rows, the narrower is a title, as `Name, Statistics 101` is.
            below = self.rows[named + 1 : named + 2]
            is_title = below and self._heads_names(below[0]) and len(below[0].cells) > len(self.rows[named].cells)
            if is_title:
                named += 1
        for place, row in enumerate(self.rows[: ROSTER_TOP_ROWS if named is None else min(named, ROSTER_TOP_ROWS)]):
            name = row.cells[0]
            if self._heads_questions(row) or self._heads_identifiers(place):
                if named == place + 1:
                    break
                if name:
                    self.notes.append(f"taken for the header: {_described(row)}")
                return place
            if self._is_student(row) and not (headings.title_words(name) or headings.labels_scoring(name)):
                break
        return named

    def _heads_names(self, row: SheetRow) -> bool:
        """Whether it starts with `name` or the like, and holds no number but a question's."""
        if len(row.cells) < 2 or not headings.heads_names(row.cells[0]):
            return False
        numbers = (
            (question, cell)
            for question, (cell, asked) in enumerate(zip(row.cells[1:], self.asked, strict=False))
            if _MATHEMATICS.search(cell) and not _QUESTION_NUMBER.fullmatch(cell) and packed(cell) != packed(asked)
        )
        return not any(self._is_answer(question, cell) for question, cell in numbers)

    def _heads_questions(self, row: SheetRow) -> bool:
        name, *cells = row.cells
        if not cells or (_is_identifier(name) and self._is_like_others(row)):
            return False
        # A question that is only arithmetic may be its own answer.
        if sorted(map(packed, cells)) == sorted(map(packed, self.asked)) and re.search(r"[^\W\d]", "".join(cells)):
            return True
        if not name and _counts_up(cells):
            return True
        is_headed = headings.heads_questions(cells) or (not name and len(cells) >= len(self.asked))
        return is_headed and not self._is_student(row)

    def _heads_identifiers(self, place: int) -> bool:
        """Whether it is a word above a column of numbers or addresses, in a full row that attempts nothing."""
        row, below = self.rows[place], self.rows[place + 1 : place + 1 + ROSTER_TOP_ROWS]
        names = [each.cells[0] for each in below if not headings.labels_scoring(each.cells[0])]
        return (
            len(row.cells) > len(self.asked)
            and len(names) > 1
            and all(map(_is_identifier, names))
            and not (_is_identifier(row.cells[0]) or self._is_student(row))
        )

    def _check_titles(self, rows: list[SheetRow], header: SheetRow) -> None:
        """Doubt each row above the header that holds answers, since the header may have been sorted with the names."""
        for row in rows:
            is_title = headings.title_words(row.cells[0]) and len(row.cells) < len(header.cells)
            if not (is_title or headings.labels_scoring(row.cells[0])) and self._has_attempts(row):
                cause = f"stands above the header in row {header.line}, but holds answers"
                advice = "Move the header to the top; or if this row is no student's, remove it."
                self.doubts.append((row, cause, advice))

    def _sort(self, rows: list[SheetRow]) -> None:
        # Teams may well be called `Group 1` and `Group 2`.
        in_names = set().union(*(headings.title_words(row.cells[0]) for row in rows if len(row.cells) > 1))
        for row in rows:
            is_remark = len(row.cells) == 1 and headings.title_words(row.cells[0]) - in_names
            if self.headers and self._is_header_again(row):
                self.headers.append(row)
                if row.cells != self.headers[0].cells:
                    self.notes.append(f"taken for another header: {_described(row)}")
            elif is_remark or headings.labels_scoring(next(filter(None, row.cells))) or self._is_worked_out(row):
                self.notes.append(f"left out, as no student: {_described(row)}")
            else:
                self.students.append(row)

    def _is_header_again(self, row: SheetRow) -> bool:
        if row.cells == self.headers[0].cells:
            return True
        return self._heads_names(row) and (row.cells[1:] == self.headers[0].cells[1:] or not self._has_attempts(row))

    def _is_worked_out(self, row: SheetRow) -> bool:
        """Whether all its cells are formulas that sum up the rows above."""
        filled = [position for position, cell in enumerate(row.cells) if position and cell]
        top = self.headers[0].line if self.headers else 0
        return bool(filled) and all(is_summary_formula(row, position, top) for position in filled)

    def _check_first_students(self) -> None:
        """In a sheet with no known header, doubt a first row that could be one."""
        lines = {row.line for row in self.rows[: 2 * ROSTER_TOP_ROWS]}
        for row in self.students[:ROSTER_TOP_ROWS]:
            name, *cells = row.cells
            could_number = len(cells) > 2 and _counts_up(cells) and not _is_identifier(name)
            could_title = headings.title_words(name) - headings.title_words(self.students[-1].cells[0])
            if self._is_student(row) and not (could_number or could_title or headings.heads_names(name)):
                return
            could_head = len(cells) >= len(self.asked) and all(cells) and len(set(cells)) == len(cells)
            is_set_apart = row.line + 1 not in lines and row is not self.rows[-1]
            if could_head or is_set_apart or not self._is_like_others(row):
                self.doubts.append((row, "could be a header, a title or a student", _ADD_HEADER))
                return

    def _check_names(self) -> None:
        names = [row.cells[0] for row in self.students]
        are_extremes = {"min", "max"} <= {name.lower() for name in names[-ROSTER_TOP_ROWS:]}
        for row, name in zip(self.students, names, strict=True):
            if headings.may_label_scoring(name) or (are_extremes and name.lower() in ("min", "max")):
                advice = "Remove the row; or if it is a student's, give their full name."
                self.doubts.append((row, "could be a summary, a key or a student", advice))
            elif name == UNSAVED:
                self.doubts.append((row, "has no name that can be read", UNSAVED_ADVICE))
            elif not name and row is self.students[0] and not self._is_student(row):
                self.doubts.append((row, "could be more headings or a student", "Remove the row, or give it a name."))
            elif not name:
                self.notes.append(f"marked, though it has no name: row {row.line}")
        if len(names) > 1 and headings.numbering(names) and all(map(headings.is_question_label, names)):
            advice = "Give each student a row, and each question a column."
            self.doubts.append((self.students[0], "is a question's, not a student's", advice))


def _described(row: SheetRow) -> str:
    return f"row {row.line} ({shortened(row.cells[0], 40)})" if row.cells[0] else f"row {row.line}"


def packed(text: str) -> str:
    return "".join(text.split())


def _counts_up(cells: list[str]) -> bool:
    return cells == [str(number) for number in range(1, len(cells) + 1)]


def _is_identifier(name: str) -> bool:
    return bool(re.search("[0-9@]", name))


def _shape(name: str) -> str:
    """The same for `s01` and `s17`, and for `Ann Lee` and `Bo Ray`; but not for `Weekly report`."""
    if "@" in name:
        return "@"
    words = re.sub(r"[^\W\d]+", lambda word: "A" if word[0][0].isupper() else "a", name)
    return re.sub(r"[0-9]+", "9", words)


def _from_first_column(rows: list[SheetRow], width: int) -> list[SheetRow]:
    """The rows that are not empty, without any empty columns to the left of a table of this width."""
    rows = [row for row in rows if row.cells]
    while max((len(row.cells) for row in rows), default=0) > width and not any(row.cells[0] for row in rows):
        rows = [SheetRow(row.line, row.cells[1:], row.details[1:]) for row in rows]
    return rows
