"""Laying out the lines of a derivation, whose arithmetic is still to be done."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.derivation import written as w
from exactbayes.model.questions import Ask, Query
from exactbayes.render import forms as f
from exactbayes.render.forms import Form
from exactbayes.render.layout import Layout
from exactbayes.render.notation import Notation, renamed
from exactbayes.render.numbers import is_rounded
from exactbayes.render.questions import DOTS


class Handwriting(Layout):
    def __init__(self, notation: Notation, spellings: dict[sp.Rational, str], colour: bool = False) -> None:
        super().__init__(notation)
        self.colour = colour
        self._spellings = spellings
        decimals = {number: text for number, text in spellings.items() if "%" not in text}
        self._chances = Layout(replace(notation, spellings=spellings, decimals=bool(spellings)))
        self._values = Layout(replace(notation, spellings=decimals, decimals=bool(decimals)))
        self._in_percent = bool(spellings) and not decimals

    def form(self, value: sp.Basic) -> Form:
        match value:
            case w.Plus():
                return f.Sum(tuple(f.unsigned(term) for term in self.forms(value.args)))
            case w.Minus():
                return f.negated(self.form(value.args[0]))
            case w.Times():
                return f.Product(self.forms(value.args), dotted=True)
            case w.Over():
                return f.Ratio(*self.forms(value.args))
            case w.Raised():
                return f.Power(*self.forms(value.args))
            case w.Running():
                body, variable, low, high = self.forms(value.args)
                return f.Over(value.sympy_kind.__name__.lower(), body, (variable, low, high))
            case w.Between():
                body, _, low, high = self.forms(value.args)
                return f.Call("between", (body, low, high))
            case w.Slope():
                return f.Call("slope", self.forms(value.args))
            case w.Typed():
                return self._chance(value.args[0])
            case w.Slot():
                return (self._values if value.value.is_Rational else self).form(self._named(value.value))
            case w.Elided():
                return DOTS
            case w.Called():
                return self.form(value.args[1])
            case w.Observed():
                return f.Name(value.name)
            case w.Tinted():
                inner = self.form(value.args[0])
                return f.Marked(f"textcolor{{{value.role}}}", inner) if self.colour else inner
            case Query():
                return self._question(value)
        return super().form(value)

    def _named(self, value: sp.Expr) -> sp.Expr:
        return renamed(value, self.notation.statistics) if self.notation.statistics else value

    def _chance(self, value: sp.Expr) -> Form:
        if not value.is_Rational:
            return self.form(value)
        if self._in_percent and 0 < value < 1 and value not in self._spellings and 10**6 % value.q == 0:
            percent = self._chances.form(100 * value)
            return f.Number(f"{percent.digits}%") if isinstance(percent, f.Number) else self._chances.form(value)
        return self._chances.form(value)

    def _question(self, query: Query) -> Form:
        """Its numbers are as typed, and in a derivation a density is p in plain text too."""
        plain, self.notation = self.notation, self._chances.notation
        form = super().form(query)
        self.notation = plain
        return form.latex if query.ask in (Ask.DENSITY, Ask.DENSITY_AT) and isinstance(form, f.Spelt) else form  # type: ignore[return-value]

    def _varies(self, value: sp.Basic) -> bool:
        return super()._varies(value.xreplace({slot: slot.value for slot in value.atoms(w.Slot)}))

    def _is_factorial(self, argument: sp.Expr) -> bool:
        return bool(argument.as_coeff_Add()[0] > 0) and super()._is_factorial(w.meaning(argument))

    def is_rounded(self, value: sp.Basic) -> bool:
        """Whether any number that is shown of it is only near its value."""
        if isinstance(value, w.Elided | w.Called):
            return False
        if isinstance(value, w.Slot):
            return self.is_rounded(value.value)
        return any(map(self.is_rounded, value.args)) if value.args else is_rounded(value, self.notation)
