"""Tables as spreadsheets save them: CSV, TSV and xlsx."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.nodes import Label
from exactbayes.errors import BadData
from exactbayes.language import arithmetic
from exactbayes.language.lexer import DECIMAL
from exactbayes.language.source import contents, load, shortened
from exactbayes.language.words import did_you_mean, listed

_PLAIN = re.compile(rf"[-+]?{DECIMAL}\s*%?")
_WITH_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?")
_FRACTION = re.compile(r"([-+]?[0-9]+)/(0*[1-9][0-9]*)")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?:([,.])(?:[0-9]{3}\1)*[0-9]{3}(?!\1)[,.][0-9]+|([\s'’])[0-9]{3}(?:\2[0-9]{3})*(?:[,.][0-9]+)?)"
)
_TOTAL = re.compile(r"(grand |sub)?(totals?|summe?|mean|average|gesamt)\s*:?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def readings(path: Path) -> Iterator[list[Row]]:
    """Each way to cut the file into rows: a workbook's sheets, or a text under each separator, likeliest first."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from _sheets(path)
        return
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise BadData(f"{path.name} is in a format that cannot be read", "Save it as .xlsx or .csv.")
    text = load(path)
    for separator in sorted(",;\t", key=lambda mark: _evenness(text, mark), reverse=True):
        yield list(_separated(path, text, separator))


def _evenness(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first lines agree on a number of cells. A comma may be a decimal mark, so it loses ties."""
    lines = re.sub(r'"[^"]*"', "x", text[:100_000]).splitlines()[:50]
    counts = [line.count(separator) for line in lines if separator in line]
    return max(map(counts.count, counts), default=0), separator != ","


def _separated(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    # The cap is process-wide, and one enormous cell must not cost the whole table.
    cap = csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    try:
        rows = [_row(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise BadData(f"{path.name}, line {reader.line_num}: {error}", "Save it again as CSV.") from None
    finally:
        csv.field_size_limit(cap)
    yield from rows


def _row(line: int, cells: list[str]) -> Row:
    cells = [cell.strip().strip("\u200b\ufeff") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)


def _sheets(path: Path) -> list[list[Row]]:
    import warnings
    import zipfile
    import zlib

    from openpyxl import load_workbook

    data, sheets, cells = io.BytesIO(contents(path)), [], 0
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
        limits.check("characters", unpacked // 5, f"the workbook {path.name}")
        with warnings.catch_warnings(action="ignore"):
            for sheet in load_workbook(data, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = []
                for line, row in enumerate(sheet.iter_rows(), 1):
                    cells += len(row) + 1
                    limits.check("items", cells, f"the workbook {path.name}")
                    rows.append(_row(line, [_shown(cell.value) for cell in row]))
                sheets.append(rows)
    except (zipfile.BadZipFile, zlib.error, OSError, KeyError, ValueError, SyntaxError, TypeError):
        raise BadData(f"{path.name} is not a workbook that can be read", "Save it again as .xlsx or .csv.") from None
    return sheets


def _shown(value: object) -> str:
    """A spreadsheet keeps 15 digits of what was typed; any more are binary noise."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Column:
    file: str
    heading: str
    lines: list[int]
    texts: list[str]
    values: list[sp.Expr]
    remarks: list[str]

    def describe(self, position: int) -> str:
        return f'{self.file}, row {self.lines[position]}: `{shortened(self.texts[position])}` under "{self.heading}"'

    def check_alike(self) -> None:
        """Refuse words among numbers, such as `n/a`."""
        words = [position for position, value in enumerate(self.values) if isinstance(value, Label)]
        if 0 < 2 * len(words) <= len(self.values):
            raise BadData(f"{self.describe(words[0])} is not a number", "Correct the cell, or remove its row.")


def column(path: Path, heading: str) -> Column:
    """The cells under a heading, as exact numbers or labels."""
    header, position, rows = _under(path, heading)
    filled = [row for row in rows if row.cells]
    if not filled:
        raise BadData(f'{path.name} has nothing under "{heading}"', "Put the data in the rows below the heading.")
    for row in filled:
        if not row.cell(position):
            raise BadData(
                f'{path.name}, row {row.line}: the cell under "{heading}" is empty', "Fill it in, or remove the row."
            )
        if row.cells == header.cells:
            raise BadData(f"{path.name}, row {row.line}: the header appears again", "Remove that row.")
    if (
        len(filled) > 1
        and _TOTAL.fullmatch(filled[-1].cells[0] or filled[-1].cell(1))
        and not _TOTAL.fullmatch(filled[-2].cell(0))
    ):
        raise BadData(
            f"{path.name}, row {filled[-1].line}: this looks like a total, not an observation", "Remove the row."
        )
    # With one column, an empty row may be a missing value.
    gaps = [str(row.line) for row in rows if not row.cells and filled[0].line < row.line < filled[-1].line]
    remarks = [f"In {path.name}, empty rows were skipped: {listed(gaps)}."] if gaps and len(header.cells) == 1 else []
    found = Column(
        path.name, heading, [row.line for row in filled], [row.cells[position] for row in filled], [], remarks
    )
    _check_marks(found, [cell for row in filled[:1000] for cell in row.cells])
    values = {text: _value(text) for text in set(found.texts)}
    found.values.extend(values[text] for text in found.texts)
    return found


def _under(path: Path, heading: str) -> tuple[Row, int, list[Row]]:
    """The header, the heading's position in it, and the rows below."""
    seen: list[str] = []
    overflow: Row | None = None
    for rows in readings(path):
        for start, header in enumerate(rows[:50]):
            folded = [position for position, cell in enumerate(header.cells) if _folded(cell) == _folded(heading)]
            positions = [position for position in folded if header.cells[position] == heading] or folded
            if not positions:
                continue
            if wider := [row for row in rows[start + 1 :] if len(row.cells) > len(header.cells)]:
                overflow = overflow or wider[0]
                continue
            if len(positions) > 1:
                raise BadData(f'{path.name} has two columns headed "{heading}"', "Rename one of them.")
            return header, positions[0], rows[start + 1 :]
        seen = seen or max((row.cells for row in rows[:50]), key=len, default=[])
    if overflow:
        advice = "Give every column a heading, and put quotes around a cell that holds the separator."
        raise BadData(f"{path.name}, row {overflow.line}: there are more cells than headings", advice)
    advice = (
        f"{did_you_mean(heading, seen)} Its headings are: {shortened(listed(seen), 200)}."
        if seen
        else "The file is empty."
    )
    raise BadData(f'{path.name} has no column headed "{heading}"', advice.strip())


def _folded(heading: str) -> str:
    return " ".join(heading.casefold().replace("_", " ").split())


def _check_marks(column: Column, neighbours: list[str]) -> None:
    """Refuse a comma or a point that may mark thousands."""
    texts = dict.fromkeys(column.texts)
    commas = [text for text in texts if _WITH_COMMA.fullmatch(text)]
    points = [text for text in texts if "." in text and _PLAIN.fullmatch(text)]
    decimal_comma = any(
        _WITH_COMMA.fullmatch(text) and not _THOUSANDS.fullmatch(text) for text in [*commas, *neighbours]
    )
    doubtful = [text for text in (points if decimal_comma else commas) if _THOUSANDS.fullmatch(text)]
    if doubtful or (commas and points):
        where = column.describe(column.texts.index((doubtful or commas)[0]))
        raise BadData(
            f"{where} may have a decimal mark or a mark of thousands",
            "Write every number with a decimal point only: `1250` or `1.25`.",
        )


def _value(text: str) -> sp.Expr:
    signed = text.replace("−", "-")
    if grouped := _GROUPED.fullmatch(signed):
        signed = signed.replace(grouped[1] or grouped[2], "")
    if _PLAIN.fullmatch(signed) or _WITH_COMMA.fullmatch(signed):
        return arithmetic.number(signed.replace(",", "."))
    if fraction := _FRACTION.fullmatch(signed):
        return arithmetic.divide(*map(arithmetic.number, fraction.groups()))
    return Label(text)
