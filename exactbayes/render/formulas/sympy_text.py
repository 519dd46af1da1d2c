"""Text that `sympy.sympify` reads back to the same value, written without building any sympy object.

sympy's `StrPrinter` would not do: it orders terms by their numerical value, and fails on numbers of over 4,300 digits.
"""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterable

import sympy as sp
from flint import fmpz
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Label, Lookup, Whole
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.model.matrices import KnownEntry, MatrixDraw, MatrixSummary
from exactbayes.model.sequences import Aggregate, Element, GroupElement, GroupSymbol, OrderStatistic, Statistic, Summary
from exactbayes.render.formulas.printing import as_text
from exactbayes.render.formulas.structure import choice_rows, dummy_names
from exactbayes.render.formulas.symbol_names import split_name

_RENAMED = {GammaFn: "gamma", BetaFn: "beta", Choose: "binomial", LowerGamma: "lowergamma", UpperGamma: "uppergamma"}
_RENAMED |= {sp.Eq: "Eq", sp.Ne: "Ne"}
_NAME_IN_INDEX = re.compile(r"\b(?!oo\b)[^\W\d]\w*\b(?!\()(\[[^\]]*\])?")


def sympy_text(value: sp.Basic) -> str:
    """The value in sympy's syntax; for a label by itself, its name."""
    if isinstance(value, Label):
        return value.name
    return _rational(value) if value.is_Rational else _Writer(dummy_names(value, {})).write(value)


def _rational(number: sp.Rational) -> str:
    return f"{fmpz(number.p)}" if number.q == 1 else f"{fmpz(number.p)}/{fmpz(number.q)}"


def _name(name: str, drawn: Iterable[str] = ()) -> str:
    """A symbol, or with the indices `drawn` one of its draws."""
    stem, brackets, is_square = split_name(name)
    own = (_NAME_IN_INDEX.sub(lambda found: _name(found[0]), index) for bracket in brackets for index in bracket)
    if indices := ", ".join([*drawn, *own]):
        return f"(Indexed({stem!r}, {indices})**2)" if is_square else f"Indexed({stem!r}, {indices})"
    is_taken = keyword.iskeyword(name) or name in vars(sp) or name in vars(builtins)
    return name if name.isidentifier() and name.isascii() and not is_taken else f"Symbol({name!r})"


class _Writer:
    def __init__(self, dummies: dict[sp.Symbol, str]) -> None:
        self.dummies = dummies

    def write(self, value: sp.Basic) -> str:
        match value:
            case sp.Rational():
                return _rational(value)
            case Statistic():
                return self.write(value.definition)
            case KnownEntry():
                return self.write(value.entry)
            case Element() if isinstance(value.sequence, GroupSymbol):
                return self.write(GroupElement(value.sequence.sequence, value.sequence.group, value.index))
            case sp.Symbol() | Label():
                return _name(self.dummies.get(value, value.name))
            case Element() | GroupElement():
                return _name(value.sequence.name, map(self.write, value.args[1:]))
            case sp.MatrixExpr() | MatrixElement() if matrix := self.matrix(value):
                return matrix
            case sp.Add():
                terms = sorted(map(self.write, value.args), key=lambda term: term.startswith("-"))
                return terms[0] + "".join(f" - {t[1:]}" if t.startswith("-") else f" + {t}" for t in terms[1:])
            case sp.Mul() | sp.Pow():
                return self.product(sp.Mul.make_args(value))
            case Aggregate():
                return self.aggregate(value)
            case Choice():
                return f"Piecewise({', '.join(f'({self.listed(row)})' for row in choice_rows(value))})"
            case Lookup():
                key, keys, values = value.args
                return self.look_up(key, keys, values)
            case Item():
                items, index = value.args
                listed = items.values if isinstance(items, Data) else items.args
                return self.look_up(index, map(sp.Integer, range(1, len(listed) + 1)), listed)
            case Whole():
                return f"Eq(Mod({self.write(value.args[0])}, 1), 0)"
            case BetaRatio():
                return f"betainc_regularized({self.listed([*value.args[:2], sp.S.Zero, value.args[2]])})"
            case sp.Lt() | sp.Le() | sp.Gt() | sp.Ge():
                return f"{self.write(value.lhs)} {value.rel_op} {self.write(value.rhs)}"
            case sp.Tuple() | sp.functions.elementary.piecewise.ExprCondPair():
                return f"({self.listed(value.args)}{',' if len(value.args) == 1 else ''})"
            case _ if not value.args:
                return str(value)
        return f"{_RENAMED.get(type(value), type(value).__name__)}({self.listed(value.args)})"

    def matrix(self, value: sp.Expr) -> str | None:
        """None for one that is written like any sum or call."""
        match value:
            case sp.MatrixSymbol():
                return f"MatrixSymbol({value.name!r}, {self.listed(value.shape)})"
            case MatrixDraw() | MatrixSummary():  # sympy has no sequence of matrices
                return f"MatrixSymbol({as_text(value)!r}, {self.listed(value.shape)})"
            case sp.MatrixBase():
                return f"ImmutableMatrix([{', '.join(f'[{self.listed(row)}]' for row in value.tolist())}])"
            case sp.Inverse():
                return f"Inverse({self.write(value.arg)})"
            case sp.MatMul():
                number = sp.Mul(*(factor for factor in value.args if not factor.is_Matrix))
                matrices = "*".join(self.tight(factor) for factor in value.args if factor.is_Matrix)
                return matrices if number == 1 else f"{self.product(sp.Mul.make_args(number))}*{matrices}"
            case MatrixElement():
                return f"({self.write(value.parent)})[{self.listed([value.i, value.j])}]"
        return None

    def listed(self, values: Iterable[sp.Basic]) -> str:
        return ", ".join(map(self.write, values))

    def tight(self, value: sp.Basic) -> str:
        """Bracketed unless it can stand as a base or an exponent."""
        text = self.write(value)
        loose = isinstance(value, sp.Add | sp.Mul | sp.Pow) or (value.is_Rational and value.q != 1)
        return f"({text})" if loose or text.startswith("-") else text

    def product(self, factors: tuple[sp.Expr, ...]) -> str:
        above: list[str] = []
        below: list[str] = []
        sign = 1
        for factor in factors:
            if factor.is_Rational:
                sign *= -1 if factor.p < 0 else 1
                for side, whole in ((above, abs(factor.p)), (below, factor.q)):
                    if whole != 1:
                        side.append(str(fmpz(whole)))
            elif not factor.is_Pow:
                above.append(self.tight(factor))
            elif factor.exp.is_Rational and factor.exp.p < 0:
                below.append(self.power(factor.base, -factor.exp))
            else:
                above.append(self.power(factor.base, factor.exp))
        divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{text}" for text in below)
        return ("-" if sign < 0 else "") + ("*".join(above) or "1") + divisor

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if exponent is sp.S.Half:
            return f"sqrt({self.write(base)})"
        return self.tight(base) if exponent is sp.S.One else f"{self.tight(base)}**{self.tight(exponent)}"

    def look_up(self, key: sp.Expr, keys: Iterable[sp.Expr], values: Iterable[sp.Expr]) -> str:
        rows = (f"({self.write(v)}, Eq({self.listed([key, k])}))" for k, v in zip(keys, values, strict=True))
        return f"Piecewise({', '.join(rows)})"

    def aggregate(self, value: Aggregate) -> str:
        if value.has(MatrixDraw):
            return f"Symbol({as_text(value)!r})"
        body, bounds = self.write(value.body), f"({self.listed([value.index, value.low, value.high])})"
        if isinstance(value, OrderStatistic):  # to sympy an unknown function
            return f"SortedOver({body}, {bounds}, {self.write(value.rank)})"
        size = value.high - value.low + 1
        mean = f"(Sum({body}, {bounds})/{self.tight(size)})"
        variance = f"(Sum(({body} - {mean})**2, {bounds})/{self.tight(size - 1)})"
        return {
            Summary.SUM: f"Sum({body}, {bounds})",
            Summary.PRODUCT: f"Product({body}, {bounds})",
            Summary.MEAN: mean,
            Summary.VAR: variance,
            Summary.SD: f"sqrt{variance}",
            # sympy has no least or greatest of a symbolic number of terms, and reads these as unknown functions.
            Summary.MIN: f"MinOver({body}, {bounds})",
            Summary.MAX: f"MaxOver({body}, {bounds})",
        }[value.summary]
