"""Parts of a formula that the algebra treats as one letter, as a book does with Sxx, until the answer is stated.

A long part makes each later step slow, and multiplying it out hides its sign: a sum of squared residuals is plainly
not negative only while it stays whole. `spelt_out` puts the formulas back.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit, InertNode


class Abbreviation(InertNode):
    """`Abbreviation(formula, signs)`. Whoever makes it vouches that the formula has only these signs, given as bits."""

    def __new__(cls, formula: sp.Expr, signs: sp.Integer) -> sp.Expr:
        return super().__new__(cls, formula, signs) if formula.free_symbols else formula

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return self.args[0].diff(x)


class AbbreviatedNumber(Implicit):
    """A number that is known by its ball. `formula` works it out in full; without one, it is too long for that."""

    formula: Callable[[], sp.Expr] | None

    def __new__(cls, ball: Callable[[int], arb], formula: Callable[[], sp.Expr] | None) -> AbbreviatedNumber:
        number = super().__new__(cls, TOO_LONG, ball)
        assert isinstance(number, AbbreviatedNumber)
        number.formula = formula
        return number


def abbreviations(*values: sp.Basic) -> dict[sp.Basic, sp.Basic]:
    """Those in the values that have a formula, each with that formula in full."""
    found: dict[sp.Basic, sp.Basic] = {}
    for part in set().union(*(value.atoms(Abbreviation, AbbreviatedNumber) for value in values)):
        if isinstance(part, Abbreviation):
            found[part] = spelt_out(part.args[0])
        elif part.formula:
            found[part] = spelt_out(part.formula())
    return found


def spelt_out(value: sp.Basic) -> sp.Basic:
    formulas = {} if value.is_Rational else abbreviations(value)
    return value.xreplace(formulas) if formulas else value
