"""From a file to its rows."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from exactbayes.errors import BadData
from exactbayes.files.tables.rows import Reading, SheetRow, trimmed
from exactbayes.files.text import load

_END = "\ue000end"  # a last row of our own, which an open quote swallows


def readings(path: Path, encoding: str | None = None) -> Iterator[Reading]:
    """A workbook's sheets; or a text under each separator, likeliest first."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from exactbayes.files.tables.workbooks import sheets  # slow to import

        yield from sheets(path)
        return
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise BadData(f"{path.name} is in a format that cannot be read", "Save it as .xlsx or .csv.")
    text = unicodedata.normalize("NFC", load(path, encoding))
    for rank, separator in enumerate(sorted(",;\t", key=lambda mark: _evenness(text, mark), reverse=True)):
        try:
            yield Reading(_separated(path, text, separator), separator)
        except BadData:
            if rank == 0:  # under the wrong separator, sound quotes look faulty
                raise


def _evenness(text: str, separator: str) -> tuple[int, bool]:
    """How many of the first lines agree on a number of cells. A comma may be a decimal mark, so it loses ties."""
    lines = re.sub(r'"[^"]*"', "x", text[:100_000]).splitlines()[:50]
    counts = [line.count(separator) for line in lines if separator in line]
    return max(map(counts.count, counts), default=0), separator != ","


def _separated(path: Path, text: str, separator: str) -> list[SheetRow]:
    lines = io.StringIO(f"{text}\n{_END}", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    # The cap is process-wide, and one enormous cell must not cost the whole table.
    cap = csv.field_size_limit(max(csv.field_size_limit(), len(text) + len(_END) + 1))
    rows: list[SheetRow] = []
    line, start = 0, 0
    try:
        for cells in reader:
            end = lines.tell()
            if reader.line_num > line + 1:
                _check_quotes(f"{path.name}, row {line + 1}", text[start:end], cells, separator)
            line, start = reader.line_num, end
            rows.append(SheetRow(line, trimmed(*cells)))
    except csv.Error as error:
        raise BadData(f"{path.name}, line {reader.line_num}: {error}", "Save it again as CSV.") from None
    finally:
        csv.field_size_limit(cap)
    return rows[:-1]


def _check_quotes(where: str, record: str, cells: list[str], separator: str) -> None:
    """A row may run over several lines, but a stray quote must not swallow the rows below it."""
    ditto = re.compile(rf"(?s)(?=.*[\r\n])(?=.*{separator})[{separator}\r\n].*[{separator}\r\n]")
    if any(map(ditto.fullmatch, cells)):
        raise BadData(f"{where}: a lone quote, perhaps a ditto mark, joins two rows", "Write out what it stands for.")
    tight = io.StringIO(re.sub(r'" +', '"', record), newline="")
    try:
        list(csv.reader(tight, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise BadData(f"{where}: a quote opens here and never closes", "Close it or remove it.") from None
