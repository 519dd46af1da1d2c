"""Which cells a workbook's formulas use. No formula is ever worked out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import MAX_COLUMN, MAX_ROW

from exactbayes.files.tables.rows import CellRange

_RELATIVE_ROW = re.compile(r"(?<=[A-Z])[0-9]{1,7}\b(?![(!'])")


def shape(formula: str, line: int) -> str:
    """The same for a formula and for its copies further down the column."""
    return _RELATIVE_ROW.sub(lambda row: f"[{int(row[0]) - line}]", formula)


def area(reference: str) -> CellRange:
    """Of `B2`, `B2:B9` or `B:B`. Anything else raises `ValueError`."""
    left, top, right, bottom = range_boundaries(reference)
    if not (top or ":" in reference):
        raise ValueError(f"{reference} is a name")
    return CellRange(range(top or 1, (bottom or MAX_ROW) + 1), range((left or 1) - 1, right or MAX_COLUMN))


def areas(formula: str, sheet: str, names: Mapping[str, str]) -> Iterator[CellRange]:
    """Those that it uses on this sheet. `names` gives the reference for a name or a `[heading]`, in lower case."""
    for operand in _operands(formula):
        heading = re.search(r"\[[^][]*\](?=\]?$)", operand)
        if heading and "#this row" in operand.lower():
            continue
        reference = names.get((heading[0] if heading else operand).lower(), operand)
        owner, _, cells = reference.rpartition("!")
        if owner.strip("'").replace("''", "'").lower() in ("", sheet.lower()):
            with suppress(ValueError):
                yield area(cells)


def _operands(formula: str) -> Iterator[str]:
    with suppress(TokenizerError, IndexError):  # the spreadsheet understood it, so its result stands
        for token in Tokenizer(formula).items:
            if token.subtype == Token.RANGE:
                yield token.value
            elif token.type == Token.FUNC and ":" in token.value:  # as in B2:OFFSET(...)
                yield token.value.rpartition(":")[0]
