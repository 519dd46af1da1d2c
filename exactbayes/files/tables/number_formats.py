"""A workbook's number as text, given its number format.

The text has the value that is stored, and a format that rounds or scales the number takes nothing from it. A format
matters only where it shows what was typed: a percent sign, a fraction, or zeros at the end. So 0.4286 under `0%` is
`42.86%`, 42.9 under `0.0"%"` is `42.9%`, and 0.4 under `0.00` is `0.4` with one zero to add.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_KEPT = 15  # digits that a spreadsheet keeps; any more are binary noise
_MOST_TYPED = 12  # a number of more digits was computed, so its last zeros count
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[eE][-+]|.', re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]{1,2}) *(-?[0-9]*\.?[0-9]+)\]")
_RELATIONS = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq, "<>": operator.ne, ">=": operator.ge, ">": operator.gt,
}  # fmt: skip


class _Section(NamedTuple):
    """One of the parts of a format between semicolons."""

    applies: Callable[[float], bool]
    is_percent: bool
    """It has a bare `%`, which multiplies by 100."""
    shows_percent: bool
    """It has a `%` in quotes or after a backslash, which does not."""
    thousands: int
    """How many times it divides by 1000."""
    decimals: int
    """How many it always shows."""
    exponent_step: int
    """1 for scientific notation, 3 for the engineer's, and 0 for neither."""
    denominator: int
    """The greatest that it shows, if it shows fractions."""

    @property
    def is_plain(self) -> bool:
        return not (self.is_percent or self.shows_percent or self.thousands or self.exponent_step or self.denominator)


def written(value: float, code: str) -> tuple[str, int]:
    """The text, and how many zeros the cell shows after it."""
    text = str(value) if isinstance(value, int) else f"{value:.{_KEPT}g}"
    if code == "General" and len(text) <= _MOST_TYPED:
        return text, 0
    if isinstance(value, float) and not math.isfinite(value):
        return text, 0
    section = _section_for(value, code)
    if section.is_plain and "e" not in text:  # as below, but at speed
        digits, decimals = len(text.replace(".", "").lstrip("-0")), len(text.partition(".")[2])
        computed = _KEPT - digits if digits > _MOST_TYPED and decimals else 0
        return text, max(0, section.decimals - decimals, computed)
    number = Decimal(text)
    if section.denominator and not (section.is_percent or section.shows_percent):
        fraction = Fraction(number).limit_denominator(section.denominator)
        if abs(fraction - Fraction(number)) * 10 ** (_KEPT - 1) <= abs(fraction):
            return str(fraction), 0
    last_shown, sign = 3 * section.thousands - section.decimals, ""
    if section.is_percent:
        number, sign = _shifted(number, 2), "%"
    elif section.shows_percent:
        number, sign, last_shown = _shifted(number, -3 * section.thousands), "%", -section.decimals
    if section.exponent_step:
        last_shown = number.adjusted() // section.exponent_step * section.exponent_step - section.decimals
    if isinstance(value, float) and len(number.as_tuple().digits) > _MOST_TYPED:
        last_shown = min(last_shown, number.adjusted() + 1 - _KEPT)
    text = format(number, "f" if -7 < number.adjusted() < _KEPT or isinstance(value, int) else "e")
    return text + sign, max(0, int(Decimal(text).as_tuple().exponent) - last_shown)


def padded(text: str, zeros: int) -> str:
    """A number with more zeros after its last digit."""
    digits, rest = re.split(r"(?=[e%]|$)", text, maxsplit=1)
    if zeros and "." not in digits:
        digits += "."
    return digits + "0" * zeros + rest


def _section_for(value: float, code: str) -> _Section:
    for section in _sections(code):
        if section.applies(value):
            return section
    return _sections("General")[0]


def _shifted(number: Decimal, places: int) -> Decimal:
    """Times a power of ten, with no rounding to the precision that the calling program has set."""
    context = Context(prec=len(number.as_tuple().digits))
    return number.scaleb(places, context).normalize(context)


@lru_cache(maxsize=1000)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    parts = [tokens for tokens in parts[:3] if "@" not in tokens]  # the others are for text
    # Without conditions of their own they are for positive numbers, negative ones and 0; the last takes what is left.
    usual = {2: ["[>=0]"], 3: ["[>0]", "[<0]"]}.get(len(parts), [])
    return [_section([*tokens, condition]) for tokens, condition in zip(parts, [*usual, ""], strict=False)]


def _section(tokens: list[str]) -> _Section:
    condition = next((found for found in map(_CONDITION.fullmatch, tokens) if found and found[1] in _RELATIONS), None)
    pattern = "".join(token for token in tokens if re.fullmatch(r"[0-9#?.,/]|[eE][-+]", token))
    mantissa, *exponent = re.split("[eE]", pattern)
    whole, _, decimals = mantissa.partition(".")
    denominator = re.search(r"[0#?]/(?:([1-9][0-9]{0,8})|([0#?]{1,9}))", pattern)
    return _Section(
        applies=lambda value: not condition or _RELATIONS[condition[1]](value, float(condition[2])),
        is_percent="%" in tokens,
        shows_percent=any("%" in token and token.startswith(('"', "\\", "[$")) for token in tokens),
        thousands=sum(map(len, re.findall(r"(?<=[0#?]),++(?![0#?])", mantissa))),
        decimals=decimals.replace(",", "").rfind("0") + 1,
        exponent_step=max(len(whole), 1) if exponent else 0,
        denominator=int(denominator[1] or "9" * len(denominator[2])) if denominator else 0,
    )
