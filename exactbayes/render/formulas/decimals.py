"""The proven decimal that goes beside an exact number."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp
from flint import fmpz

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Implicit, Label
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.balls import Digits
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.errors import Limit
from exactbayes.model.asks import Gives
from exactbayes.model.questions import Query

ALL_DIGITS = 20


def is_numeric(value: sp.Basic) -> bool:
    if value.is_Rational:
        return True
    return isinstance(value, sp.Expr) and not value.free_symbols and not isinstance(value, Label | sp.MatrixExpr)


def is_short_decimal(number: sp.Rational) -> bool:
    """Whether it is a fraction that at most eight decimals give exactly."""
    return bool(number.q > 1 and 10**8 % number.q == 0)


def is_open(value: sp.Basic) -> bool:
    """Whether it has no closed form. A sum of finitely many terms counts as closed."""
    return not value.is_Rational and (
        value.has(Implicit, sp.Integral) or any(total.has(sp.oo, -sp.oo) for total in value.atoms(sp.Sum))
    )


def asks_chance(question: sp.Basic) -> bool:
    return isinstance(question, Query) and question.ask.gives is Gives.CHANCE


def decimal(value: sp.Basic, digits: int, is_chance: bool = False) -> str | None:
    """The text of `proven_digits`."""
    found = proven_digits(value, digits, is_chance)
    return found.text if found else None


def proven_digits(value: sp.Basic, digits: int, is_chance: bool = False, is_patient: bool = True) -> Digits | None:
    """These digits, or fewer if they cost too much.

    None if it holds symbols, or if no digits can be proven and a formula can stand for it.
    """
    if not is_numeric(value):
        return None
    try:
        if is_open(value):
            return _decided(value, digits, is_chance, is_patient, limits.current())
        return _rounded(value, digits, is_chance, is_patient)
    except Limit:
        if value.has(Implicit):
            raise
        return None


def rounded(number: sp.Expr, digits: int) -> str:
    """The digits of a number. Raises `Limit` if it has none."""
    return _rounded(number, digits, is_chance=False, is_patient=True).text


@lru_cache(maxsize=1024)
def _decided(number: sp.Expr, digits: int, is_chance: bool, is_patient: bool, allowed: limits.Limits) -> Digits:
    """Kept, since a second search would go on from the first, and print the same number with more digits."""
    return _rounded(number, digits, is_chance, is_patient)


def _rounded(number: sp.Expr, digits: int, is_chance: bool, is_patient: bool) -> Digits:
    """With more digits where a number below 1 would round to 1, which claims certainty."""
    found = balls.affordable(number, digits, is_patient)
    if _is_one(found.text) and number != 1 and _may_fall_short(number, is_chance):
        return _short_of_one(number, found.proven) or found
    return found


def _is_one(text: str) -> bool:
    return text.rstrip("0").removesuffix(".") == "1"


def _may_fall_short(value: sp.Expr, is_chance: bool) -> bool:
    """Whether it is below 1. A probability not seen to be 1 counts, since no ball can tell Φ(100) from 1."""
    if is_open(value):
        return is_chance
    if (side := balls.sign(value - 1)) is not None:
        return side < 0
    return is_chance and not compare(value, sp.S.One, Facts()).equal


def _short_of_one(value: sp.Expr, digits: int) -> Digits | None:
    """The fewest digits that tell it from 1, or None if it is above 1.

    At `ALL_DIGITS`, or where no more can be proven, the nines are cut off.
    """
    while digits < ALL_DIGITS:
        found = balls.affordable(value, digits + 1, is_patient=True)
        if found.proven <= digits:
            break
        if not _is_one(found.text):
            return found if found.text.startswith("0") else None
        digits += 1
    return Digits(f"0.{'9' * digits}", digits)


def digit_count(number: int) -> int:
    """How many digits it has, found without writing it out, which is slow for millions of digits."""
    count = max(abs(number).bit_length() - 1, 0) * 3_010_299_956 // 10**10 + 1
    return count + int(fmpz(abs(number)) >= fmpz(10) ** count)


def is_exactly(number: sp.Rational, digits: str) -> bool:
    mantissa, _, exponent = digits.partition("e")
    whole, _, fraction = mantissa.partition(".")
    shift = int(exponent or 0) - len(fraction)
    top, bottom = fmpz(10) ** max(shift, 0), fmpz(10) ** max(-shift, 0)
    return bool(fmpz(whole + fraction) * top * number.q == bottom * number.p)


def is_too_coarse(value: sp.Basic, digits: str, asked: int) -> bool:
    if "oo" in digits or (value.is_Rational and is_exactly(value, digits)):
        return False
    size = abs(float(digits))  # only to choose how many digits to prove
    if round(size, asked) == 1:
        return True
    return (100 <= size < 1e15 and len(digits.partition(".")[2]) < 2) or ("e" in digits and 1 < size < 1e15)
