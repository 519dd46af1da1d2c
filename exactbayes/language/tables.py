"""Tables as spreadsheets save them: CSV, TSV and xlsx."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.nodes import Label
from exactbayes.errors import BadData
from exactbayes.language import arithmetic
from exactbayes.language.files import contents, load
from exactbayes.language.lexer import DECIMAL
from exactbayes.language.source import shortened
from exactbayes.language.words import did_you_mean, listed

_PLAIN = re.compile(rf"[-+]?{DECIMAL}\s*%?")
_WITH_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?")
_FRACTION = re.compile(r"([-+]?[0-9]+)/(0*[1-9][0-9]*)")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Marks of thousands that cannot be decimal marks: a decimal mark follows, they recur, or they are spaces.
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?:([,.])[0-9]{3}(?=[,.])|([\s'’])[0-9]{3})(?:(?:\1|\2)[0-9]{3})*(?:(?!\1)[,.][0-9]+)?"
)
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum(me)?|gesamt)\s*:?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(mean|average|avg|median|count|m(in|ax)imum|var(iance)?|sd|std?\.? ?(dev)?|standard (deviation|error))\.?\s*:?",
    re.IGNORECASE,
)
_MOST_STATISTICS = 8
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*|[0-9]{1,2}-[A-Z][a-z]{2}|[A-Z][a-z]{2}-[0-9]{1,2}")
_BLANKS = " \t\r\n\f\v\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
# openpyxl has no error of its own for a damaged workbook.
_DAMAGE = (OSError, EOFError, LookupError, ValueError, SyntaxError, TypeError, AttributeError, RuntimeError)
_END = "\ue000end"  # a last row of our own, which an open quote swallows
UNSAVED = "(a formula with no saved value)"
"""What such a cell of a workbook reads as."""
UNSAVED_ADVICE = "Open the workbook in a spreadsheet and save it again, or type the value."


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def readings(path: Path, encoding: str | None = None) -> Iterator[list[Row]]:
    """Each way to cut the file into rows: a workbook's sheets, or a text under each separator, likeliest first."""
    return (rows for _, rows in _readings(path, encoding))


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _readings(path: Path, encoding: str | None = None) -> Iterator[tuple[str, list[Row]]]:
    """With its separator; a sheet has none."""
    if is_workbook(path):
        yield from (("", rows) for rows in _sheets(path))
        return
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise BadData(f"{path.name} is in a format that cannot be read", "Save it as .xlsx or .csv.")
    text = unicodedata.normalize("NFC", load(path, encoding))
    for rank, separator in enumerate(sorted(",;\t", key=lambda mark: _evenness(text, mark), reverse=True)):
        *rows, last = _separated(path, f"{text}\n{_END}", separator)
        if last.cells == [_END]:
            yield separator, rows
        elif rank == 0:
            line = rows[-1].line + 1 if rows else 1
            raise BadData(f"{path.name}, row {line}: a quote opens here and never closes", "Close it or remove it.")


def _evenness(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first lines agree on a number of cells. A comma may be a decimal mark, so it loses ties."""
    lines = re.sub(r'"[^"]*"', "x", text[:100_000]).splitlines()[:50]
    counts = [line.count(separator) for line in lines if separator in line]
    return max(map(counts.count, counts), default=0), separator != ","


def _separated(path: Path, text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    ditto = re.compile(rf"(?s)(?=.*[\r\n])(?=.*{separator})[{separator}\r\n].*[{separator}\r\n]")
    # The cap is process-wide, and one enormous cell must not cost the whole table.
    cap = csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    try:
        rows: list[Row] = []
        for cells in reader:
            if reader.line_num > len(rows) + 1 and any(map(ditto.fullmatch, cells)):
                cause = f"{path.name}, row {reader.line_num}: a lone quote, perhaps a ditto mark, joins two rows"
                raise BadData(cause, "Write out what it stands for.")
            rows.append(_row(reader.line_num, cells))
        return rows
    except csv.Error as error:
        raise BadData(f"{path.name}, line {reader.line_num}: {error}", "Save it again as CSV.") from None
    finally:
        csv.field_size_limit(cap)


def _row(line: int, cells: list[str]) -> Row:
    return Row(line, _trimmed(*cells))


@lru_cache(maxsize=10_000)
def _trimmed(*cells: str) -> list[str]:
    """Equal rows share one list, which keeps a million counts small."""
    trimmed = [cell.strip(_BLANKS) for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def _sheets(path: Path) -> list[list[Row]]:
    """A workbook is read either for its formulas or for their saved values, so one that has formulas is read twice."""
    sheets = _cells(path, saved=False)
    if any(UNSAVED in row for sheet in sheets for row in sheet):
        for sheet, values in zip(sheets, _cells(path, saved=True), strict=True):
            for row, saved in zip(sheet, values, strict=True):
                row[:] = [typed if value is None else value for typed, value in zip(row, saved, strict=True)]
    return [[_row(line, [cell or "" for cell in row]) for line, row in enumerate(sheet, 1)] for sheet in sheets]


def _cells(path: Path, saved: bool) -> list[list[list[str | None]]]:
    import warnings
    import zipfile
    import zlib

    from openpyxl import load_workbook

    data, sheets, cells = io.BytesIO(contents(path)), [], 0
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
        limits.check("characters", unpacked // 5, f"the workbook {path.name}")
        with warnings.catch_warnings(action="ignore"):
            for sheet in load_workbook(data, read_only=True, data_only=saved).worksheets:
                sheet.reset_dimensions()
                rows = []
                for row in sheet.iter_rows():
                    cells += len(row) + 1
                    limits.check("items", cells, f"the workbook {path.name}")
                    rows.append([_shown(cell.value, cell.data_type, cell.number_format) for cell in row])
                sheets.append(rows)
    except (zipfile.BadZipFile, zlib.error, *_DAMAGE):
        raise BadData(f"{path.name} is not a workbook that can be read", "Save it again as .xlsx or .csv.") from None
    return sheets


def _shown(value: object, kind: str, number_format: str | None) -> str | None:
    """A spreadsheet keeps 15 digits of what was typed; any more are binary noise."""
    if kind == "f":
        return UNSAVED
    if value is None:
        return "" if kind == "str" else None  # a formula may come to an empty text
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and (number_format or "").endswith("%"):
        return f"{100 * value:.15g}%"
    return f"{value:.15g}" if isinstance(value, float) else unicodedata.normalize("NFC", str(value))


@dataclass(frozen=True)
class Column:
    path: Path
    heading: str
    lines: list[int]
    texts: list[str]
    values: list[sp.Expr]

    def describe(self, position: int) -> str:
        return (
            f'{self.path.name}, row {self.lines[position]}: `{shortened(self.texts[position])}` under "{self.heading}"'
        )

    def check_alike(self) -> None:
        """Refuse words among numbers, such as `n/a`."""
        words = [position for position, value in enumerate(self.values) if isinstance(value, Label)]
        if 0 < 2 * len(words) <= len(self.values):
            raise BadData(f"{self.describe(words[0])} is not a number", self.advice(words[0], []))

    def advice(self, position: int, labels: list[str]) -> str:
        """What to do about a cell that should have been one of these labels, or else a number."""
        if labels:
            return f"{did_you_mean(self.texts[position], labels)} The labels are {listed(labels)}.".strip()
        if _DATE.fullmatch(self.texts[position]):
            return "A spreadsheet turns `1/2` into a date: type it again as `0.5`."
        if all(isinstance(value, Label) for value in self.values):
            return "Write numbers in the column, or give the variable these labels, as in `{yes: p, no: 1 - p}`."
        return "Write a plain number in the cell, or remove its row."


def column(path: Path, heading: str, encoding: str | None = None) -> Column:
    """The cells under a heading, as exact numbers or labels."""
    separator, header, position, rows = _under(path, heading, encoding)
    filled = [row for row in rows if row.cells]
    if not filled:
        raise BadData(f'{path.name} has nothing under "{heading}"', "Put the data in the rows below the heading.")
    # With one column, an empty row among the data is how a missing value is saved; unless every other row is empty.
    is_spaced = len(filled) > 2 and not any(row.cells for row in rows[::2])
    for row in filled if len(header.cells) > 1 or is_spaced else rows:
        if not row.cell(position) and row.line <= filled[-1].line:
            raise BadData(
                f'{path.name}, row {row.line}: the cell under "{heading}" is empty', "Fill it in, or remove the row."
            )
        if row.cell(position) == UNSAVED:
            cause = f'{path.name}, row {row.line}: the cell under "{heading}" is a formula with no saved value'
            raise BadData(cause, UNSAVED_ADVICE)
        if row.cells == header.cells:
            raise BadData(f"{path.name}, row {row.line}: the header appears again", "Remove that row.")
    found = Column(path, heading, [row.line for row in filled], [row.cells[position] for row in filled], [])
    _check_marks(found, [cell for row in filled[:1000] for cell in row.cells], separator)
    values = {text: _value(text) for text in set(found.texts)}
    found.values.extend(values[text] for text in found.texts)
    if position and (total := _total(filled, found)):
        raise BadData(f"{path.name}, row {total.line}: this looks like a summary, not a datum", "Remove the row.")
    return found


def _total(rows: list[Row], found: Column) -> Row | None:
    """A row whose number is headed `Total`; or `Mean` or the like, if it is near the end and no other starts so."""
    firsts = [row.cells[0] or next(filter(None, row.cells)) for row in rows]
    words = set(filter(_TOTAL.fullmatch, firsts))
    words |= {word for word in firsts[-_MOST_STATISTICS:] if _STATISTIC.fullmatch(word) and firsts.count(word) == 1}
    named = zip(rows, firsts, found.values, strict=True) if words else ()
    return next((row for row, first, value in named if first in words and not isinstance(value, Label)), None)


class _Found(NamedTuple):
    separator: str
    header: Row
    position: int
    below: list[Row]


def _under(path: Path, heading: str, encoding: str | None) -> _Found:
    seen: list[str] = []
    overflow: Row | None = None
    sheets: list[_Found] = []
    for separator, rows in _readings(path, encoding):
        for start, header in enumerate(rows[:50]):
            folded = [position for position, cell in enumerate(header.cells) if _folded(cell) == _folded(heading)]
            positions = [position for position in folded if header.cells[position] == heading] or folded
            if not positions:
                continue
            below = rows[start + 1 :]
            wider = next((row for row in below if len(row.cells) > len(header.cells)), None)
            # A sheet's cells cannot slip, so only a lone word above wider rows, a title, is passed over there.
            if wider and (
                separator or (len(header.cells) == 1 and heading.casefold() in map(str.casefold, wider.cells))
            ):
                overflow = overflow or wider
                continue
            if len(positions) > 1:
                raise BadData(f'{path.name} has two columns headed "{heading}"', "Rename one of them.")
            if separator:
                return _Found(separator, header, positions[0], below)
            sheets.append(_Found(separator, header, positions[0], below))
            break
        seen = seen or max((row.cells for row in rows[:50]), key=len, default=[])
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


def _check_marks(column: Column, neighbours: list[str], separator: str) -> None:
    """Refuse a comma or a point that may mark thousands."""

    def is_decimal_mark(mark: str) -> bool:
        cells = (cell for cell in (*texts, *neighbours) if mark in cell and not _THOUSANDS.fullmatch(cell))
        return any((_PLAIN if mark == "." else _WITH_COMMA).fullmatch(cell) for cell in cells)

    texts = dict.fromkeys(column.texts)
    commas = [text for text in texts if _WITH_COMMA.fullmatch(text)]
    points = [text for text in texts if "." in text and _PLAIN.fullmatch(text)]
    # Semicolons come from countries where 1.250 is a whole number.
    unsure = points * (separator == ";" and not is_decimal_mark(".")) + commas
    doubtful = [text for text in (points if is_decimal_mark(",") else unsure) if _THOUSANDS.fullmatch(text)]
    if doubtful:
        text, whole = doubtful[0], re.sub("[.,]", "", doubtful[0])
        raise BadData(
            f"{column.describe(column.texts.index(text))} may have a decimal mark or a mark of thousands",
            f"Write `{whole}` for the whole number, or `{text}0` for the decimal, with one kind of mark throughout.",
        )
    if commas and points:
        where = column.describe(column.texts.index(commas[0]))
        raise BadData(f"{where} has a comma, but `{shortened(points[0])}` a point", "Use one kind of decimal mark.")


def _value(text: str) -> sp.Expr:
    signed = re.sub("^[–—]|−", "-", text)
    if grouped := _GROUPED.fullmatch(signed):
        signed = signed.replace(grouped[1] or grouped[2], "")
    if _PLAIN.fullmatch(signed) or _WITH_COMMA.fullmatch(signed):
        return arithmetic.number(signed.replace(",", "."))
    if fraction := _FRACTION.fullmatch(signed):
        return arithmetic.divide(*map(arithmetic.number, fraction.groups()))
    return Label(text)
