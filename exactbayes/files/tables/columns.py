"""The cells under a heading, as data."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.cutoffs import HEADING_ROWS, NEIGHBOUR_ROWS
from exactbayes.elaborate.names import did_you_mean, listed, shortened
from exactbayes.errors import BadData
from exactbayes.files.tables.numerals import cell_values
from exactbayes.files.tables.reading import readings
from exactbayes.files.tables.rows import UNSAVED, UNSAVED_ADVICE, CellKind, SheetRow, is_date
from exactbayes.files.tables.summary_rows import formula_summary, typed_summary

_DATE_ADVICE = "A spreadsheet turns `1/2` into a date: format the cell as a number, and type `0.5`."


@dataclass(frozen=True)
class DataColumn:
    path: Path
    heading: str
    lines: list[int]
    texts: list[str]
    values: list[sp.Expr]

    def describe(self, position: int) -> str:
        cell = shortened(self.texts[position])
        return f'{self.path.name}, row {self.lines[position]}: `{cell}` under "{self.heading}"'

    def check_alike(self) -> None:
        """Refuse words among numbers, such as `n/a`."""
        words = [position for position, value in enumerate(self.values) if isinstance(value, Label)]
        if 0 < 2 * len(words) <= len(self.values):
            raise BadData(f"{self.describe(words[0])} is not a number", self.advice(words[0], []))

    def grouped_by(self, groups: DataColumn) -> list[list[sp.Expr]]:
        """Its values, in one list for each value of another column, in the order in which those first appear."""
        if groups.lines != self.lines:
            cause = f'{self.path.name}: "{self.heading}" and "{groups.heading}" are not in the same rows'
            raise BadData(cause, "Put both columns in one table.")
        self.check_alike()
        found: dict[sp.Expr, list[sp.Expr]] = {}
        for group, value in zip(groups.values, self.values, strict=True):
            found.setdefault(group, []).append(value)
        return list(found.values())

    def advice(self, position: int, labels: list[str]) -> str:
        """What to do about a cell that should have been one of these labels, or else a number."""
        if labels:
            return f"{did_you_mean(self.texts[position], labels)} The labels are {listed(labels)}.".strip()
        if is_date(self.texts[position]):
            return _DATE_ADVICE
        if all(isinstance(value, Label) for value in self.values):
            return "Write numbers in the column, or give the variable these labels, as in `{yes: p, no: 1 - p}`."
        return "Write a plain number in the cell, or remove its row."


def column(path: Path, heading: str, encoding: str | None = None) -> DataColumn:
    """The cells under a heading, as exact numbers or labels."""
    separator, header, position, rows = _under(path, heading, encoding)
    filled = [row for row in rows if row.cells]
    if not filled:
        raise BadData(f'{path.name} has nothing under "{heading}"', "Put the data in the rows below the heading.")
    is_workbook = not separator
    summary = formula_summary(header, filled, position) if is_workbook else None
    if summary:
        cause = f"{path.name}, row {summary.line}: this formula is a summary of other rows, not a datum"
        raise BadData(cause, "Remove the row. If it is a datum, type its value.")
    # With one column, an empty row among the data is how a missing value is saved; unless every other row is empty.
    is_spaced = len(filled) > 2 and not any(row.cells for row in rows[::2])
    _check_rows(path, heading, header, position, filled if len(header.cells) > 1 or is_spaced else rows, filled[-1])
    found = DataColumn(path, heading, [row.line for row in filled], [row.cells[position] for row in filled], [])
    stored = _stored_numbers(found, [row.stored(position).kind for row in filled]) if is_workbook else set()
    neighbours = chain.from_iterable(row.cells for row in filled[:NEIGHBOUR_ROWS])
    values = cell_values(
        found.texts, stored, neighbours, separator, lambda text: found.describe(found.texts.index(text))
    )
    found.values.extend(values[text] for text in found.texts)
    summary = typed_summary(header, filled, position, found.values) if is_workbook or len(header.cells) > 1 else None
    if summary:
        cause = f"{path.name}, row {summary.line}: this looks like a summary, not a datum"
        raise BadData(cause, "Remove the row. If it is a datum, label it as the other rows are.")
    return found


def numeric_rows(
    path: Path, headings: Sequence[str], encoding: str | None = None
) -> tuple[list[DataColumn], list[tuple[sp.Expr, ...]]]:
    """The columns under these headings, and the rows of numbers that they make."""
    columns = [column(path, heading, encoding) for heading in headings]
    for found in columns:
        for position, value in enumerate(found.values):
            if isinstance(value, Label):
                raise BadData(f"{found.describe(position)} is not a number", "A matrix holds only numbers.")
        if found.lines != columns[0].lines:
            cause = f'in {path.name}, "{columns[0].heading}" and "{found.heading}" are not in the same rows'
            raise BadData(cause, "Put the columns side by side in one table.")
    return columns, list(zip(*(found.values for found in columns), strict=True))


def _check_rows(
    path: Path, heading: str, header: SheetRow, position: int, rows: list[SheetRow], last: SheetRow
) -> None:
    for row in rows:
        cell = row.cell(position)
        if cell == UNSAVED or (not cell and row.line <= last.line):
            where = f'{path.name}, row {row.line}: the cell under "{heading}"'
            if cell:
                raise BadData(f"{where} is a formula with no saved value", UNSAVED_ADVICE)
            raise BadData(f"{where} is empty", "Fill it in, or remove the row.")
        if row.cells == header.cells:
            raise BadData(f"{path.name}, row {row.line}: the header appears again", "Remove that row.")


def _stored_numbers(found: DataColumn, kinds: list[CellKind]) -> set[str]:
    """The texts that a workbook holds as numbers. A date is neither a number nor a label."""
    if CellKind.DATE in kinds:
        advice = f"{_DATE_ADVICE} For a label, format the cell as text."
        raise BadData(f"{found.describe(kinds.index(CellKind.DATE))} is a date or a time", advice)
    return {text for text, kind in zip(found.texts, kinds, strict=True) if kind is CellKind.NUMBER}


class _Found(NamedTuple):
    separator: str
    header: SheetRow
    position: int
    below: list[SheetRow]


def _under(path: Path, heading: str, encoding: str | None) -> _Found:
    seen: list[str] = []
    overflow: SheetRow | None = None
    sheets: list[_Found] = []
    for rows, separator, _ in readings(path, encoding):
        for start, header in enumerate(rows[:HEADING_ROWS]):
            folded = [position for position, cell in enumerate(header.cells) if _folded(cell) == _folded(heading)]
            positions = [position for position in folded if header.cells[position] == heading] or folded
            if not positions:
                continue
            below = rows[start + 1 :]
            wider = next((row for row in below if len(row.cells) > len(header.cells)), None)
            # A sheet's cells cannot slip, so only a lone word above wider rows, a title, is passed over there.
            is_title = wider and len(header.cells) == 1 and heading.casefold() in map(str.casefold, wider.cells)
            if wider and (separator or is_title):
                overflow = overflow or wider
                continue
            if len(positions) > 1:
                raise BadData(f'{path.name} has two columns headed "{heading}"', "Rename one of them.")
            if separator:
                return _Found(separator, header, positions[0], below)
            sheets.append(_Found(separator, header, positions[0], below))
            break
        seen = seen or max((row.cells for row in rows[:HEADING_ROWS]), key=len, default=[])
    if len(sheets) > 1:
        raise BadData(f'two sheets of {path.name} have a column headed "{heading}"', "Rename one of the headings.")
    if sheets:
        return sheets[0]
    if overflow:
        advice = "Give every column a heading, and put quotes around a cell that holds the separator."
        raise BadData(f"{path.name}, row {overflow.line}: there are more cells than headings", advice)
    if not seen:
        raise BadData(f"{path.name} is empty", f'Put "{heading}" in its first row and the data below.')
    advice = f"{did_you_mean(heading, seen)} Its headings are: {shortened(listed(seen), 200)}."
    raise BadData(f'{path.name} has no column headed "{heading}"', advice.strip())


def _folded(heading: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", heading).casefold().replace("_", " ").split())
