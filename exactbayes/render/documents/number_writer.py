"""How the values of one answer are shown: exactly, by proven digits, or both, as in `= 33/35 ≈ 0.9429`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit
from exactbayes.calculus.numerics.balls import USUAL_DIGITS
from exactbayes.model.asks import Gives
from exactbayes.model.questions import Find, Query
from exactbayes.render.documents.style import Style
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.decimals import (
    ALL_DIGITS,
    decimal,
    digit_count,
    is_exactly,
    is_numeric,
    is_open,
    is_too_coarse,
    proven_digits,
)
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.long_numbers import is_long, is_long_fraction, is_rounded
from exactbayes.render.formulas.matrix_forms import array_form
from exactbayes.render.formulas.notation import notation_of
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import (
    column_form,
)
from exactbayes.render.formulas.rounded_forms import FEW_DIGITS, STEP_DIGITS, LayoutFor, formula_form

LONGEST_NUMBER = 55
LONGEST_FRACTION = 11  # digits, above and below the line together, of a fraction that a handout shows
LONGEST_FORMULA = 1200
_LONGEST_OPEN = 300  # characters of an integral or sum whose digits are what the reader came for


class NumberWriter:
    """Writes values in the notation of one question, and gathers `notes` on what it left out or rounded."""

    def __init__(self, find: Find, style: Style, longest: int = LONGEST_NUMBER) -> None:
        self.find, self.style, self.longest = find, style, longest
        self.density_name, self.most_digits, self.longest_formula = "density", ALL_DIGITS, LONGEST_FORMULA
        self.layout_for: LayoutFor = Layout
        self.longest_fraction: int | None = None
        self.notes: list[str] = []
        self._gives = find.question.ask.gives if isinstance(find.question, Query) else Gives.NUMBER
        self.notation = replace(
            notation_of(find.model, observations=find.observations),
            longest=None if style.full else longest,
            digits=style.digits or STEP_DIGITS,
            observed=bool(find.observations),
        )
        self.layout = Layout(self.notation)
        typed = dict(find.model.numerals)
        self.as_typed = Layout(replace(self.notation, numerals=typed))
        self.as_measured = Layout(replace(self.notation, decimals=any("%" not in text for text in typed.values())))

    def _left_out(self, what: str, pronoun: str) -> None:
        self.notes.append(f"{what}; {self.style.asking_for_full} prints {pronoun}")

    def stated(self, value: sp.Basic) -> list[tuple[str, Form]]:
        """What follows a question: `= 33/35`, then `≈ 0.9429`."""
        return self._listed([value], "", "")

    def _listed(self, values: Sequence[sp.Basic], opening: str, closing: str) -> list[tuple[str, Form]]:
        def grouped(items: list[Form]) -> Form:
            return f.Group(opening, tuple(items), closing) if opening else f.joined(",", *items)

        scalars = _entries(values)
        exact = None if any(map(self._is_hidden, scalars)) else [self._each(value) for value in values]
        rights = []
        is_chance = self._gives is Gives.CHANCE
        if exact:
            rights.append(("≈" if any(is_rounded(x, self.notation) for x in scalars) else "=", grouped(exact)))
        near = {x: self._decimal(x, is_chance) for x in scalars if is_numeric(x) and (not exact or not x.is_Integer)}
        if any(map(is_open, scalars)):
            why = why_open(scalars)
            self.notes.append(f"{why}; the digits are proven" if near and all(near.values()) else why)
        if None in near.values():
            self.notes.append("no digits could be proven within the limits")
        digits = {x: found for x, found in near.items() if found and "oo" not in found}
        if digits or not exact:
            sign = "=" if all(x.is_Rational and is_exactly(x, found) for x, found in digits.items()) else "≈"
            rights.append((sign, grouped([self._each(value, digits) for value in values])))
        return rights

    def _each(self, value: sp.Basic, digits: dict[sp.Basic, str] | None = None, is_row: bool = False) -> Form:
        """A point among several is in round brackets, and a vector or a matrix in square ones."""
        if isinstance(value, sp.Tuple):
            parts = tuple(self._each(part, digits, is_row=True) for part in value)
            is_point = self._gives.is_listed and not (is_row or isinstance(value[0], sp.Tuple))
            if is_point:
                return f.Group("(", parts, ")")
            return array_form(parts) if is_row or isinstance(value[0], sp.Tuple) else column_form(parts)
        return (
            f.number(digits[value])
            if digits and value in digits
            else formula_form(value, self.notation, self.layout_for)
        )

    def _decimal(self, value: sp.Basic, is_chance: bool) -> str | None:
        """Few digits beside a formula, but enough to tell the number from 1 and to show all before the point."""
        if self.style.digits or is_open(value):
            return self._as_asked(value, is_chance)
        if value.is_Rational and is_long(value, self.longest):
            return decimal(value, min(10, self.most_digits))
        for digits in (FEW_DIGITS, FEW_DIGITS + 2, 10, ALL_DIGITS):
            found = decimal(value, digits, is_chance)
            if not found or not is_too_coarse(value, found, digits):
                break
        return found

    def _as_asked(self, value: sp.Basic, is_chance: bool = False, usual: int = USUAL_DIGITS) -> str | None:
        """The digits that the reader asked for, or else the usual ones; with a note if fewer could be proven."""
        asked = self.style.digits or usual
        found = proven_digits(value, asked, is_chance)
        if found and found.proven < asked:
            self.notes.append(f"only {found.proven} digits could be proven within the limit on evaluations")
        return found.text if found else None

    def _is_hidden(self, value: sp.Basic) -> bool:
        """Whether a decimal stands in for the exact number; a note then says what was left out."""
        if not is_numeric(value):
            self._note_rounding(value)
            return False
        if value.has(Implicit):
            return True
        if self.style.full:
            return False
        if not value.is_Integer and any(is_long_fraction(x, self.longest_fraction) for x in value.atoms(sp.Rational)):
            return True
        if value.is_Rational and is_long(value, self.longest):
            top, bottom = (f"{digit_count(part):,}" for part in (value.p, value.q))
            size = f"a whole number of {top} digits" if value.q == 1 else f"a fraction of {top} digits over {bottom}"
            self._left_out(f"exactly, {size}", "it")
            return True
        longest = _LONGEST_OPEN if is_open(value) else self.longest_formula
        if not value.is_Rational and not self._fits(value, longest):
            if not (self.longest_fraction and is_open(value)):  # a solution says that it was found numerically
                self._left_out("the exact formula is long", "it")
            return True
        return False

    def _note_rounding(self, value: sp.Basic) -> None:
        if not value.has(Implicit) and is_rounded(value, self.notation):
            self._left_out("long numbers are rounded", "them")

    def _fits(self, value: sp.Expr, longest: int) -> bool:
        """Whether it can be shown unrounded in so many characters."""
        return (
            not is_rounded(value, self.notation) and len(text(self.layout_for(self.notation).whole(value))) <= longest
        )


def _entries(values: Iterable[sp.Basic]) -> list[sp.Basic]:
    """The values, with each vector and matrix taken apart."""
    return [entry for value in values for entry in (_entries(value) if isinstance(value, sp.Tuple) else [value])]


def why_open(values: Sequence[sp.Basic]) -> str:
    """Why these values, of which some are `is_open`, are given by their digits."""
    numbers = [number for value in values for number in value.atoms(Implicit)]
    is_only_long = numbers and all(number.description == TOO_LONG for number in numbers)
    has_integral = any(value.has(sp.Integral) for value in values)
    return "too long to write out" if is_only_long and not has_integral else "no closed form"
