"""Floats. One is read as the decimal that it prints as, unless arithmetic has already rounded it."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from exactbayes.cutoffs import MOST_TYPED_FLOAT_DIGITS
from exactbayes.errors import BadData

Reading: TypeAlias = Callable[[Any], str]
"""Gives the decimal that a float stands for."""

_TYPED_DIGITS = {2: 3, 4: 6}
"""The most significant digits that pass as typed, by a numpy float's size in bytes."""


def measured(number: Any) -> str:
    return repr(number) if type(number) is float else str(number)


def parameter(number: Any) -> str:
    """Refuse a float with more digits than people type, such as 1/3 or 1 - 0.9."""
    if _is_long(number):
        raise _damaged(number, _meant(number))
    return measured(number)


def threshold(number: Any) -> str:
    """A long float may have been measured. Refuse it only if it is a simple fraction that was rounded."""
    meant = _meant(number) if _is_long(number) else None
    if meant:
        raise _damaged(number, meant)
    return measured(number)


def claimed(number: Any) -> str:
    """In an answer to be judged. The judge knows a double's noise by its length; a shorter float loses its own here."""
    if _most_digits(number) not in _TYPED_DIGITS.values() or not _is_long(number):
        return measured(number)
    short = f"{float(number):#.{max(_most_digits(number) - 2, 2)}g}".rstrip(".")
    return measured(number) if Fraction(short) == 1 else short  # 1 would claim certainty


def _is_long(number: Any) -> bool:
    if not math.isfinite(number):
        return False
    text = measured(number)
    digits = text.partition("e")[0].replace(".", "").strip("-0")
    return len(digits) > _most_digits(number) and Fraction(text) != Fraction(float(number))


def _most_digits(number: Any) -> int:
    return _TYPED_DIGITS.get(getattr(number, "itemsize", 8), MOST_TYPED_FLOAT_DIGITS)


def _meant(number: Any) -> str | None:
    """The short decimal or the simple fraction that lies within rounding error of it."""
    value, most = Fraction(float(number)), _most_digits(number)
    short, simple = f"{float(number):.{most // 2 + 2}g}", value.limit_denominator(10 ** (most // 3))
    for text in (short, str(simple)):
        if abs(Fraction(text) - value) * 10 ** (most + 1) <= abs(value):
            return text
    return None


def _damaged(number: Any, meant: str | None) -> BadData:
    exact = 'Write it exactly, as in "1/3", Fraction(1, 3) or sympy.sqrt(2)'
    if meant:
        exact = f'Write "{meant}" in quotes, or use a Fraction' if "/" in meant else f"Write {meant}"
    return BadData(
        f"the float {measured(number)} has been rounded, so an answer from it would not be exact",
        f'{exact}. If you mean just these digits, write "{measured(number)}" in quotes.',
    )
