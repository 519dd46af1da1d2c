"""Parts of a formula that the algebra treats as one letter, as a book does with Sxx, until the answer is stated.

A long part makes each later step slow, and multiplying it out hides its sign: a sum of squared residuals is plainly
not negative only while it stays whole. `spelt_out` puts the formulas back.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit, InertNode
from exactbayes.calculus.algebra.products import multiplied, raised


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


def spelt_out(value: sp.Basic) -> sp.Basic:
    """With the formula of each abbreviation in its place, where it has one."""
    if not value.has(Abbreviation, AbbreviatedNumber):
        return value
    if isinstance(value, Abbreviation):
        return spelt_out(value.args[0])
    if isinstance(value, AbbreviatedNumber):
        return spelt_out(value.formula()) if value.formula else value
    parts = [spelt_out(part) for part in value.args]
    # sympy would search a long number for factors, on taking its root and in each product that holds the root.
    if value.is_Pow and parts[1].is_Rational and not parts[1].is_Integer:
        number, rest = parts[0].as_coeff_Mul(rational=True)
        whole, share = divmod(parts[1], 1)
        if number > 0 and share is sp.S.Half:
            root = raised(sp.Integer(number.p * number.q), share)
            return _product([power(number, whole) / number.q, root, rest ** parts[1]])
    if value.is_Mul:
        return _product(parts)
    return value.func(*parts, evaluate=False) if isinstance(value, sp.erf | sp.erfc) else value.func(*parts)


def _product(parts: list[sp.Expr]) -> sp.Expr:
    return multiplied(fmpq(1), [factor for part in parts for factor in sp.Mul.make_args(part)])
