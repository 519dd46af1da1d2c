"""The rows of a table, whatever kind of file they came from."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

UNSAVED = "(a formula with no saved value)"
"""What such a cell of a workbook reads as."""
UNSAVED_ADVICE = (
    "Open the workbook in a spreadsheet, recalculate it (in LibreOffice, press Ctrl+Shift+F9) and save it; "
    "or type the value."
)

_BLANKS = " \t\r\n\f\v\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])", r"((19|20)?\d\d)"
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DATES = [
    *(f"({_DAY}{mark}{_MONTH}|{_MONTH}{mark}{_DAY}){mark}{_YEAR}" for mark in ("/", "-", r"\. ?")),
    *(rf"(19|20)\d\d{mark}{_MONTH}{mark}{_DAY}\.?" for mark in ("/", "-", r"\. ?")),
    rf"{_YEAR}/{_MONTH}/{_DAY}",
    rf"{_DAY}[-/. ]+{_MONTH_NAME}([-/ ]{_YEAR})?",
    rf"{_MONTH_NAME}[-/ ]({_YEAR}|{_DAY}(,? {_YEAR})?)",
]
# `3:10` may be odds, but nobody writes those as `3:01`.
_TIME = r"\d+:\d\d:\d\d(\.\d+)?( ?[ap]m)?|\d\d?:\d\d ?[ap]m|\d+:0\d|0\d:\d\d"
_DATE_OR_TIME = re.compile(rf"({'|'.join(_DATES)})([ T,]+\d\d?:\d\d.*)?|{_TIME}", re.IGNORECASE | re.ASCII)


class CellKind(Enum):
    TEXT = auto()
    NUMBER = auto()
    DATE = auto()


class CellRange(NamedTuple):
    """A block of cells. Lines count from 1, and positions from 0."""

    lines: range
    positions: range


class Stored(NamedTuple):
    """What a workbook knows of a cell, besides its text."""

    kind: CellKind = CellKind.TEXT
    zeros: int = 0
    """How many a number is shown with after the last digit of its text."""
    is_formula: bool = False
    reads: tuple[CellRange, ...] = ()
    """The cells of its own sheet that a formula uses, unless it is one of a run that was filled down."""


PLAIN_TEXT = Stored()


class SheetRow(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""
    details: tuple[Stored, ...] = ()

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    def stored(self, position: int) -> Stored:
        return self.details[position] if position < len(self.details) else PLAIN_TEXT


class Reading(NamedTuple):
    """One way to cut a file into rows: a text under a separator, or a workbook's sheet of that name."""

    rows: list[SheetRow]
    separator: str = ""
    sheet: str = ""


@lru_cache(maxsize=10_000)
def trimmed(*cells: str) -> list[str]:
    """Equal rows share one list, which keeps a million counts small."""
    texts = [cell.strip(_BLANKS) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def is_date(text: str) -> bool:
    """Whether it is a date or a time as spreadsheets write them, which they make of `3/7` and `3:1`."""
    return bool(_DATE_OR_TIME.fullmatch(text))
