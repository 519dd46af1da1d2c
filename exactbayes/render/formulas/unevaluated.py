"""Laying out the lines of a derivation, whose arithmetic is still to be done."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

import sympy as sp

from exactbayes.derivation import written as w
from exactbayes.model.asks import Ask
from exactbayes.model.questions import REST, Query
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.book_questions import book_question
from exactbayes.render.formulas.decimals import rounded
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.layout import Layout
from exactbayes.render.formulas.long_numbers import is_long_fraction, is_rounded
from exactbayes.render.formulas.normal_cdf import InversePhi
from exactbayes.render.formulas.notation import Notation, renamed
from exactbayes.render.formulas.question_forms import DOTS

_LONGEST_FRACTION = 7  # digits above or below the line
_NEAR_DIGITS = 5


class UnevaluatedLayout(Layout):
    def __init__(self, notation: Notation, numerals: dict[sp.Rational, str], colour: bool = False) -> None:
        notation = replace(notation, is_prose=True)
        super().__init__(notation)
        self.colour = colour
        self._typed = replace(notation, numerals=numerals)
        # Nobody multiplies percentages.
        plain = {number: _without_percent(text) for number, text in numerals.items()}
        self._chances = Layout(replace(notation, numerals=plain, decimals=bool(numerals)))
        self._values = replace(notation, numerals=plain, decimals=any("%" not in text for text in numerals.values()))

    def _under(self, notation: Notation, write: Callable[[], Form]) -> Form:
        plain, self.notation = self.notation, notation
        form = write()
        self.notation = plain
        return form

    def form(self, value: sp.Basic) -> Form:
        match value:
            case w.Plus():
                return f.Sum(tuple(f.unsigned(term) for term in self.forms(value.args)))
            case w.Minus():
                return f.negated(self.form(value.args[0]))
            case w.Times():
                factors = (part.args[0] if isinstance(part, w.Tinted) else part for part in value.args)
                return f.Factors(self.forms(value.args), dotted=not all(isinstance(x, Query) for x in factors))
            case w.Odds():
                return f.Spelt(*(colon.join(map(str, value.args)) for colon in (":", "{:}")))
            case w.Over():
                return f.Quotient(*self.forms(value.args))
            case w.Raised():
                return f.Power(*self.forms(value.args))
            case w.Running():
                body, variable = self.forms(value.args[:2])
                has_ends = not (value.args[2] is sp.nan or value.args[1].is_Matrix)
                bounds = (variable, *map(self._value, value.args[2:])) if has_ends else (variable,)
                return f.BigOperator(value.sympy_kind.__name__.lower(), body, bounds)
            case w.Between():
                return f.Call("between", (self.form(value.args[0]), *map(self._value, value.args[2:])))
            case w.Slope():
                return f.Call("slope", self.forms(value.args))
            case w.Standard():
                return f.Call("Phi", self.forms(value.args))
            case w.Score():
                return self.form(InversePhi(*value.args))
            case w.Near():
                return f.number(re.sub(r"(?<=\.\d\d)0+$", "", rounded(w.meaning(value), _NEAR_DIGITS)))  # 1.96
            case w.Rate():
                return self._derivative(value)
            case w.Typed():
                return self._chance(value.args[0])
            case w.Slot():
                return self._value(value.value)
            case w.Elided():
                return DOTS
            case w.Called():
                return self.form(value.args[1])
            case w.Message() if str(value.args[0]) == "1":
                event = self.forms(value.args[1:])
                return f.Spelt(f.Call("1", event), f.Call("indicator", event))
            case w.Message():
                name, *arguments = self.forms(value.args)
                return f.Applied(name, tuple(arguments)) if arguments else name
            case w.DataLetter():
                return f.Name(value.name)
            case w.Tinted():
                inner = self.form(value.args[0])
                return f.Marked(f"textcolor{{{value.role}}}", inner) if self.colour else inner
            case Query():
                return self._question(value)
        return super().form(value)

    def _derivative(self, value: sp.Expr) -> Form:
        """A derivative of a derivative is one of a higher order. That of a named log density is partial."""
        variables: list[sp.Expr] = []
        while isinstance(value, w.Rate):
            value, variables = value.args[0], [value.args[1], *variables]
        is_partial = isinstance(value, w.Called) and str(value.args[1]) in ("ell", "h", "H")
        return f.Call("partial" if is_partial or len(set(variables)) > 1 else "rate", self.forms((value, *variables)))

    def _value(self, value: sp.Expr) -> Form:
        """In decimals if the problem's numbers are, but for a fraction too long to read."""
        if self._is_long(value):
            return f.number(rounded(value, self.notation.digits))
        named = renamed(value, self.notation.statistics) if self.notation.statistics else value
        return self._under(self._values, lambda: self.form(named))

    def _is_long(self, value: sp.Expr) -> bool:
        if not value.is_Rational or value.is_Integer or self.notation.longest is None:
            return False
        is_long = max(abs(value.p), value.q) >= 10**_LONGEST_FRACTION or is_long_fraction(value, 11)
        is_decimal = self._chances.notation.decimals and value.q <= 10**8 and 10**8 % value.q == 0
        return is_long and not is_decimal and value not in self._typed.numerals

    def _chance(self, value: sp.Expr) -> Form:
        if not (value.is_Rational or (value.free_symbols and value.is_polynomial())):
            return self.form(value)
        if not value.is_Rational or self._is_long(value):
            return self._value(value)
        return self._chances.form(value)

    def _question(self, query: Query) -> Form:
        """Its numbers are as typed, and in a derivation a density has its letter in plain text too."""
        if REST in query.held:  # which takes in the data
            held = (x for x in query.held if not isinstance(x, w.DataLetter))
            query = Query(query.ask, query.subjects, query.given, held)
        form = self._under(self._typed, lambda: book_question(query, self))
        is_density = query.ask in (Ask.DENSITY, Ask.DENSITY_AT) or (query.ask is Ask.EVIDENCE and query.subjects)
        return form.latex if is_density and isinstance(form, f.Spelt) and not isinstance(form.latex, str) else form

    def _varies(self, value: sp.Basic) -> bool:
        return super()._varies(value.xreplace({slot: slot.value for slot in value.atoms(w.Slot)}))

    def _is_factorial(self, argument: sp.Expr) -> bool:
        return bool(argument.as_coeff_Add()[0] > 0) and super()._is_factorial(w.meaning(argument))

    def is_rounded(self, value: sp.Basic) -> bool:
        """Whether any number that is shown of it is only near its value."""
        if isinstance(value, w.Called | w.Near):
            return isinstance(value, w.Near)
        if isinstance(value, w.Slot | w.Typed):
            inner = value.value if isinstance(value, w.Slot) else value.args[0]
            return self._is_long(inner) or self.is_rounded(inner)
        return any(map(self.is_rounded, value.args)) if value.args else is_rounded(value, self.notation)


def _without_percent(numeral: str) -> str:
    digits = numeral.removesuffix("%")
    if digits == numeral:
        return numeral
    sign, figures, exponent = Decimal(digits).as_tuple()
    written = f"{Decimal((sign, figures, int(exponent) - 2)):f}"
    return written.rstrip("0").rstrip(".") if "." in written else written
