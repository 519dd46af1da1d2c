"""Numbers put into a formula that is already arranged, without a new search for its form.

sympy asks many questions of each power and product that it builds. Here the numbers of each product are multiplied as
a `Monomial`, and the other factors keep their shape. So exp(-(x - m)²/(2v))/sqrt(v) at m = 3/7 and v = 8/9 is
3 sqrt(2) exp(-9(x - 3/7)²/16)/4, in a tenth of the time of `xreplace` and `tidy`.
"""

from __future__ import annotations

from collections.abc import Mapping

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.linear_forms import is_linear
from exactbayes.calculus.algebra.products import ONE, multiplied
from exactbayes.calculus.algebra.sizes import shortest
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.normal_form import NormalForm
from exactbayes.calculus.simplify.shortest_form import Arranger


def filled(formula: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The formula at these values of its symbols, where it must be defined. Raises `ZeroDivisionError` at a pole."""
    return _Filler(values).value(formula)


def is_monomial(value: sp.Expr) -> bool:
    """Whether it is a product of rational powers of rationals, of pi, and of Γ and B at rationals."""
    if value.is_Mul:
        return all(map(is_monomial, value.args))
    if value.is_Pow:
        return bool(value.exp.is_Rational) and is_monomial(value.base)
    if isinstance(value, GammaFn | BetaFn):
        return all(argument.is_Rational for argument in value.args)
    return bool(value.is_Rational) or value is sp.pi


class _Filler:
    def __init__(self, values: Mapping[sp.Symbol, sp.Expr]) -> None:
        self.values = values
        self.normal = NormalForm(Facts(), lambda node: node, most_terms=0)
        self.arranger = Arranger(self.normal, lambda part: part)

    def value(self, node: sp.Expr) -> sp.Expr:
        if not node.args:
            return self.values.get(node, node)
        if node.is_Mul or node.is_Pow:
            return self._product(node)
        parts = [self.value(part) for part in node.args]
        if node.is_Add and all(part.is_Rational for part in parts):
            return to_rational(sum(map(to_fmpq, parts), fmpq(0)))
        if isinstance(node, sp.exp) and parts[0].free_symbols and not parts[0].has(sp.log):
            return sp.exp(parts[0], evaluate=False)
        if isinstance(node, sp.erfc) and parts[0] is not sp.S.Zero:
            return sp.erfc(parts[0], evaluate=False)
        return node if tuple(parts) == node.args else node.func(*parts)

    def _product(self, node: sp.Expr) -> sp.Expr:
        numbers, gammas, others = [], [], []
        for factor in sp.Mul.make_args(node):
            base, exponent = map(self.value, factor.args) if factor.is_Pow else (self.value(factor), sp.S.One)
            if exponent.is_Rational and exponent.p < 0 and base.is_Add and is_linear(base):
                content, base = base.primitive()  # as in 7/(1 + 7x)
                numbers.append(self.normal.power(self.normal.form(content), exponent))
            if isinstance(base, GammaFn | BetaFn) and is_monomial(base) and exponent.is_Integer:
                gammas.append(base if exponent is sp.S.One else sp.Pow(base, exponent, evaluate=False))
            elif is_monomial(base):
                numbers.append(self.normal.power(self.normal.form(base), exponent))
            elif exponent is sp.S.One:
                others.append(base)
            elif exponent.is_Rational and exponent.p and (base.is_Symbol or (base.is_Add and base.free_symbols)):
                others.append(sp.Pow(base, exponent, evaluate=False))
            else:
                others.append(base**exponent)
        number = ONE.times(*numbers)
        written = self.arranger.written(number)
        if gammas:
            worked = self.arranger.written(number.times(*map(self.normal.form, gammas)))
            written = shortest([worked, _times(written, gammas)])
        return _times(written, others)


def _times(number: sp.Expr, others: list[sp.Expr]) -> sp.Expr:
    if not others:
        return number
    coefficient, rest = number.as_coeff_Mul(rational=True)
    factors = () if rest is sp.S.One else sp.Mul.make_args(rest)
    return multiplied(to_fmpq(coefficient), [*factors, *others])
