"""The numbers in a column's cells. Whether `1.250` is a decimal or a whole number is judged from the other cells."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.arithmetic import DECIMAL
from exactbayes.elaborate.names import shortened
from exactbayes.errors import BadData

_PLAIN = re.compile(rf"[-+]?{DECIMAL}\s*%?")
_WITH_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?")
_FRACTION = re.compile(r"([-+]?[0-9]+)/(0*[1-9][0-9]*)")
_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_ONCE_AMBIGUOUS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{1,3}")
# Marks of thousands that cannot be decimal marks: a decimal mark follows, they recur, or they are spaces.
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?:([,.])[0-9]{3}(?=[,.])|([\s'’])[0-9]{3})(?:(?:\1|\2)[0-9]{3})*(?:(?!\1)([,.])[0-9]+)?"
)
_MINUS = re.compile("^[–—]|−")


class _Marks(NamedTuple):
    """How cells that are beyond doubt use the point and the comma, with an example of each use."""

    decimal: dict[str, str]
    thousands: dict[str, str]

    def is_decimal(self, mark: str, by_default: bool) -> bool:
        if mark in self.thousands or self.decimal.keys() - {mark}:
            return False
        return mark in self.decimal or by_default


def cell_values(
    texts: Iterable[str], stored: set[str], neighbours: Iterable[str], separator: str, describe: Callable[[str], str]
) -> dict[str, sp.Expr]:
    """The number or label for each text of a column. Those that a workbook `stored` as numbers have a decimal point.

    `neighbours` are the table's other cells, and `describe` says where a text stands.
    """
    signed = {text: text if text.isascii() else _MINUS.sub("-", text) for text in dict.fromkeys(texts)}
    ambiguous = [text for text, number in signed.items() if _AMBIGUOUS.fullmatch(number) and text not in stored]
    if ambiguous or stored:
        own = _marks(signed.values())
        _check_stored(stored, own, describe)
        shown = own if own.decimal or own.thousands else _marks(neighbours)
        for text in ambiguous:
            mark = text[-4]
            if mark in own.thousands and mark not in own.decimal:
                signed[text] = signed[text].replace(mark, "")
            # Semicolons come from countries where 1.250 is a whole number.
            elif not shown.is_decimal(mark, by_default=mark == "." and separator != ";"):
                raise BadData(
                    f"{describe(text)} may have a decimal mark or a mark of thousands",
                    f"Write `{text.replace(mark, '')}` for the whole number, or `{text}0` for the decimal, "
                    "with one kind of mark throughout.",
                )
    comma = next((text for text, number in signed.items() if "," in number and _WITH_COMMA.fullmatch(number)), None)
    point = next((text for text, number in signed.items() if "." in number and _PLAIN.fullmatch(number)), None)
    if comma and point:
        cause = f"{describe(comma)} has a comma, but `{shortened(point)}` a point"
        raise BadData(cause, "Use one kind of decimal mark.")
    return {text: _value(text, number) for text, number in signed.items()}


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_PLAIN, _WITH_COMMA, _GROUPED, _FRACTION))


def _marks(cells: Iterable[str]) -> _Marks:
    marks = _Marks({}, {})
    for cell in cells:
        if ("." not in cell and "," not in cell) or _AMBIGUOUS.fullmatch(cell):
            continue
        if _PLAIN.fullmatch(cell):
            marks.decimal["."] = cell
        elif _WITH_COMMA.fullmatch(cell):
            marks.decimal[","] = cell
        elif grouped := _GROUPED.fullmatch(cell):
            if grouped[1]:
                marks.thousands[grouped[1]] = cell
            if grouped[3]:
                marks.decimal[grouped[3]] = cell
    return marks


def _check_stored(stored: set[str], own: _Marks, describe: Callable[[str], str]) -> None:
    """Refuse a column such as `1.250` and `1.250.000`, where a spreadsheet made 1.25 of one and text of the other."""
    decimals = [text for text in stored if "." in text]
    if own.thousands and decimals and all(map(_ONCE_AMBIGUOUS.fullmatch, decimals)):
        decimal, text = min(decimals), min(own.thousands.values())
        raise BadData(
            f"{describe(decimal)} may have lost a mark of thousands, since `{shortened(text)}` is stored as text",
            "Type each number of the column again, with no marks of thousands.",
        )


def _value(text: str, number: str) -> sp.Expr:
    if _PLAIN.fullmatch(number):
        return arithmetic.number(number)
    if grouped := _GROUPED.fullmatch(number):
        return arithmetic.number(number.replace(grouped[1] or grouped[2], "").replace(",", "."))
    if _WITH_COMMA.fullmatch(number):
        return arithmetic.number(number.replace(",", "."))
    if fraction := _FRACTION.fullmatch(number):
        return arithmetic.divide(*map(arithmetic.number, fraction.groups()))
    return Label(text)
