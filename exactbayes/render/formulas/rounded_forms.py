"""Formulas and laws that hold numbers too long to read.

A formula keeps digits to spare, and a law's argument is one decimal: t(6391/85, 1528959/491300) is t(75.19, 3.112).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from exactbayes.model.laws import Law
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.decimals import decimal, is_exactly, is_numeric
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.long_numbers import is_long_fraction, is_rounded, shared_digits
from exactbayes.render.formulas.matrix_forms import array_form
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.question_forms import law_form

LayoutFor = Callable[[Notation], Layout]
FEW_DIGITS = 4
STEP_DIGITS = 10  # of a number that is rounded inside a formula, at least
_BESIDE_DECIMALS = 3  # digits of a fraction that stays one


def formula_form(value: sp.Basic, notation: Notation, layout_for: LayoutFor) -> Form:
    """Its form, with digits to spare in any number that is rounded, since the formula may lose several."""
    if is_rounded(value, notation):
        lost = shared_digits(value, notation.longest)
        notation = replace(notation, digits=max(notation.digits, STEP_DIGITS, lost + FEW_DIGITS + 1))
    return layout_for(notation).whole(value)


def rounded_law(law: Law, notation: Notation, layout_for: LayoutFor, longest_fraction: int | None) -> tuple[Form, bool]:
    """Its form, and whether it is rounded. If one fraction is too long, all but the simplest are decimals."""
    layout = _Arguments(notation, layout_for, longest_fraction)
    form = law_form(law, layout)
    if layout.has_rounded and longest_fraction:
        form = law_form(law, _Arguments(notation, layout_for, _BESIDE_DECIMALS))
    return form, layout.has_rounded


class _Arguments(Layout):
    """A distribution's arguments. One that would hold a rounded number is a single decimal, with nothing to cancel."""

    def __init__(self, notation: Notation, layout_for: LayoutFor, longest_fraction: int | None) -> None:
        super().__init__(notation)
        self.layout_for, self.longest_fraction, self.has_rounded = layout_for, longest_fraction, False

    def whole(self, value: sp.Basic) -> Form:
        is_long = any(is_long_fraction(x, self.longest_fraction) for x in value.atoms(sp.Rational))
        if is_rounded(value, self.notation) or (is_long and not value.free_symbols):
            if isinstance(value, sp.Tuple):
                return array_form(list(map(self.whole, value)))
            if is_numeric(value) and (digits := decimal(value, self.notation.digits)):
                self.has_rounded |= not (value.is_Rational and is_exactly(value, digits))
                return f.number(digits)
        return formula_form(value, self.notation, self.layout_for)
