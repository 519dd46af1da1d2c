"""The sheets of an xlsx workbook, as rows of text."""

from __future__ import annotations

import io
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import time
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import TranslatorError
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from exactbayes import limits
from exactbayes.cutoffs import HEADING_ROWS
from exactbayes.errors import BadData
from exactbayes.files.tables import cell_formulas
from exactbayes.files.tables.number_formats import written
from exactbayes.files.tables.rows import PLAIN_TEXT, UNSAVED, CellKind, CellRange, Reading, SheetRow, Stored, trimmed
from exactbayes.files.text import contents

# openpyxl has no error of its own for a damaged workbook.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenizerError, TranslatorError, OSError, EOFError),
    *(LookupError, ValueError, SyntaxError, TypeError, AttributeError, RuntimeError, ArithmeticError),
)
# The built-in formats for dates and times in Chinese, Japanese, Korean and Thai, which openpyxl takes for `General`.
_ASIAN_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}
_stored = lru_cache(maxsize=1000)(Stored)  # most cells are alike

Spot = tuple[int, int]
"""A cell's line and position."""


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """As they are stored. openpyxl's own way leaves a typed `_x000D_` looking just like an escaped line end."""
        if part := self.package.find(SHARED_STRINGS):  # type: ignore[no-untyped-call]
            with self.archive.open(part.PartName[1:]) as stream:
                for _, node in iterparse(stream):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        text: Any = Text.from_tree(node)
                        self.shared_strings.append(text.content)
                        node.clear()


class _Sheet:
    def __init__(self, title: str, names: dict[str, str]) -> None:
        self.title, self.names = title, names
        self.texts: list[list[str]] = []
        self.details: list[list[Stored]] = []
        self.formulas: dict[Spot, str] = {}
        self.arrays: set[Spot] = set()
        """The cells that array formulas fill, of which only the first holds the formula."""

    def add(self, row: tuple[Any, ...]) -> None:
        self.texts.append([])
        self.details.append([])
        line = len(self.texts)
        for position, cell in enumerate(row):
            text, stored = _read(cell)
            self.texts[-1].append(text)
            self.details[-1].append(stored)
            if cell.data_type == "f" and isinstance(cell.value, str):
                self.formulas[line, position] = cell.value
            elif cell.data_type == "f":
                self.formulas[line, position] = getattr(cell.value, "text", "")
                filled = cell_formulas.area(cell.value.ref or cell.coordinate)
                limits.check("items", len(self.arrays) + len(filled.lines) * len(filled.positions), "an array formula")
                self.arrays.update(product(*filled))

    def results(self, rows: Iterator[tuple[Any, ...]]) -> Iterator[tuple[Spot, Any]]:
        """Of the sheet as it is read for its saved values, the cells that formulas fill."""
        for line, row in enumerate(rows, 1):
            for position, cell in enumerate(row):
                if (line, position) in self.formulas or (line, position) in self.arrays:
                    yield (line, position), cell

    def fill(self, spot: Spot, text: str, stored: Stored) -> None:
        line, position = spot
        reads: tuple[CellRange, ...] = ()
        if spot in self.formulas and not self._is_filled_down(line, position):
            names = self.names | self._headings(line, position)
            reads = tuple(cell_formulas.areas(self.formulas[spot], self.title, names))
        self.texts[line - 1][position] = text
        self.details[line - 1][position] = _stored(stored.kind, stored.zeros, True, reads)

    @cached_property
    def shapes(self) -> dict[Spot, str]:
        return {spot: cell_formulas.shape(formula, spot[0]) for spot, formula in self.formulas.items()}

    def _is_filled_down(self, line: int, position: int) -> bool:
        return any(self.shapes[line, position] == self.shapes.get((line + step, position)) for step in (-1, 1))

    def _headings(self, line: int, position: int) -> dict[str, str]:
        """The reference for each heading that could name this column, as in `SUBTOTAL(109, Table1[mass])`."""
        if "[" not in self.formulas[line, position]:
            return {}
        letter, above = get_column_letter(position + 1), self.texts[: min(line - 1, HEADING_ROWS)]
        return {f"[{row[position].lower()}]": f"{letter}:{letter}" for row in above if position < len(row)}

    def reading(self) -> Reading:
        rows = []
        for line, (texts, details) in enumerate(zip(self.texts, self.details, strict=True), 1):
            rows.append(SheetRow(line, trimmed(*texts), tuple(details)))
        return Reading(rows, sheet=self.title)


def sheets(path: Path) -> list[Reading]:
    """Each sheet's rows. openpyxl gives either formulas or their saved values, so a file with any is read twice."""
    data = contents(path)
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.check("characters", unpacked // 5, f"the workbook {path.name}")
        with warnings.catch_warnings(action="ignore"):
            found = _as_typed(_opened(data, saved=False), path)
            if any(sheet.formulas for sheet in found):
                _fill_in_results(found, _opened(data, saved=True))
    except _DAMAGE:
        raise BadData(f"{path.name} is not a workbook that can be read", "Save it again as .xlsx or .csv.") from None
    return [sheet.reading() for sheet in found]


def _opened(data: bytes, saved: bool) -> Any:
    reader = _Reader(io.BytesIO(data), read_only=True, data_only=saved, keep_links=False)
    reader.read()
    for worksheet in reader.wb.worksheets:
        worksheet.reset_dimensions()  # many programs state them wrongly
    return reader


def _as_typed(reader: Any, path: Path) -> list[_Sheet]:
    found, cells = [], 0
    for worksheet in reader.wb.worksheets:
        defined = {**reader.wb.defined_names, **worksheet.defined_names}
        found.append(_Sheet(worksheet.title, {name.lower(): meaning.value or "" for name, meaning in defined.items()}))
        for row in worksheet.iter_rows():
            cells += len(row) + 1
            limits.check("items", cells, f"the workbook {path.name}")
            found[-1].add(row)
    return found


def _fill_in_results(found: list[_Sheet], reader: Any) -> None:
    results = [
        (sheet, spot, cell)
        for sheet, worksheet in zip(found, reader.wb.worksheets, strict=True)
        if sheet.formulas
        for spot, cell in sheet.results(worksheet.iter_rows())
    ]
    is_all_zero = all(_is_zero(cell.value) for sheet, spot, cell in results if spot not in sheet.arrays)
    has_placeholders = _may_hold_placeholders(reader, is_all_zero)
    for sheet, spot, cell in results:
        is_missing = cell.value is None and cell.data_type != "str"  # a formula may come to an empty text
        if is_missing or (has_placeholders and _is_zero(cell.value)):
            sheet.fill(spot, UNSAVED, PLAIN_TEXT)
        else:
            sheet.fill(spot, *_read(cell))


def _is_zero(value: object) -> bool:
    return not value or value in ("0", time())


def _may_hold_placeholders(reader: Any, is_all_zero: bool) -> bool:
    """Whether a formula's saved 0 may be no result.

    A program that cannot calculate saves 0 and flags the workbook. LibreOffice keeps those zeros and drops the flag.
    """
    # Not `wb.calculation`, where openpyxl sets the flag whenever the file does not mention it.
    root = fromstring(reader.archive.read(reader.parser.workbook_part_name))
    settings = {(node.tag.rpartition("}")[2], key): value for node in root for key, value in node.attrib.items()}
    return (
        settings.get(("calcPr", "fullCalcOnLoad")) in ("1", "true")
        or settings.get(("calcPr", "calcOnSave")) in ("0", "false")
        or settings.get(("calcPr", "calcCompleted")) in ("0", "false")
        or (settings.get(("fileVersion", "appName")) == "Calc" and is_all_zero)
    )


def _read(cell: Any) -> tuple[str, Stored]:
    value = cell.value
    if value is None or cell.data_type == "f":
        return "", PLAIN_TEXT
    if isinstance(value, str):
        return unicodedata.normalize("NFC", _unescaped(value)), PLAIN_TEXT
    if isinstance(value, bool):
        return str(value).upper(), PLAIN_TEXT
    if cell.data_type == "d":
        return _dated(value)
    code = cell.number_format
    if code == "General" and cell.has_style and cell.style_array.numFmtId in _ASIAN_DATES:
        with suppress(OverflowError, ValueError):
            value = from_excel(value, cell.parent.parent.epoch)
        return _dated(value)
    text, zeros = written(value, code)
    return text, _stored(CellKind.NUMBER, zeros)


def _dated(value: object) -> tuple[str, Stored]:
    return str(value).removesuffix(" 00:00:00"), _stored(CellKind.DATE)


def _unescaped(text: str) -> str:
    """`_x000D_` is a carriage return. Two such escapes may be the halves of one character."""
    if "_x" not in text:
        return text
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
