"""Expressions about sequences: one draw, a summary of a slice, and a statistic of data left symbolic."""

from __future__ import annotations

from enum import StrEnum

import sympy as sp
from sympy.core.symbol import Str

from exactbayes.calculus.algebra.nodes import InertNode, symbol


class Element(InertNode):
    """`x[index]`: one draw of the sequence whose symbol is the first argument."""

    @property
    def sequence(self) -> sp.Symbol:
        return self.args[0]

    @property
    def index(self) -> sp.Expr:
        return self.args[1]

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return sp.S.Zero

    def _sympystr(self, printer: object) -> str:
        return str(element_symbol(self.sequence, self.index))


def component_symbol(name: str, position: int, in_sequence: bool = False) -> sp.Symbol:
    """`p[2]` of a vector; in a sequence of vectors, `y[][2]`, where each draw fills the gap."""
    return symbol(f"{name}{'[]' if in_sequence else ''}[{position}]")


def element_symbol(sequence: sp.Symbol, index: sp.Expr | int) -> sp.Symbol:
    """The symbol that stands for one draw in an answer: `x[3]`, `x[n + 1]`, `y[3][2]`."""
    stem, _, component = sequence.name.partition("[]")
    return symbol(f"{stem}[{index.p if isinstance(index, sp.Integer) else index}]{component}")


def declared_symbol(value: sp.Basic) -> sp.Basic:
    """The sequence of a draw, as x is of x[3]. Anything else is left as it is."""
    return value.sequence if isinstance(value, Element) else value


class Summary(StrEnum):
    SUM = "sum"
    PRODUCT = "product"
    MEAN = "mean"
    VAR = "var"
    SD = "sd"
    MIN = "min"
    MAX = "max"


class Aggregate(InertNode):
    """A summary of `body` as `index` runs from `low` to `high`.

    `count` is the sum of an indicator; `all` says that the count of the opposite is 0, `any` that the count is not.
    """

    def __new__(cls, summary: Summary | Str, body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        # One index for all, so that equal slices are equal expressions.
        return super().__new__(cls, Str(str(summary)), body.xreplace({index: SLICE_INDEX}), SLICE_INDEX, low, high)

    @property
    def summary(self) -> Summary:
        return Summary(self.args[0].name)

    @property
    def body(self) -> sp.Expr:
        return self.args[1]

    @property
    def low(self) -> sp.Expr:
        return self.args[3]

    @property
    def high(self) -> sp.Expr:
        return self.args[4]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self.body.free_symbols - {SLICE_INDEX} | self.low.free_symbols | self.high.free_symbols)

    def at(self, index: sp.Expr) -> sp.Expr:
        inner = {aggregate: aggregate for aggregate in self.body.atoms(Aggregate)}
        return self.body.xreplace({**inner, SLICE_INDEX: index})


SLICE_INDEX = sp.Dummy("i", real=True)


class Statistic(sp.Symbol):  # type: ignore[misc]
    """A plain symbol to the algebra, which stands for `definition`: an `Aggregate` of symbolic data, such as Σx.

    A definition's body may hold another statistic, as Σ(x - x̄)² does.
    """

    definition: Aggregate

    def __new__(cls, definition: Aggregate) -> Statistic:
        statistic: Statistic = sp.Symbol.__xnew__(cls, str(definition), real=True)
        statistic.definition = definition
        return statistic

    def __getnewargs_ex__(self) -> tuple[tuple[Aggregate], dict[str, object]]:
        return (self.definition,), {}


def draws_in(expression: sp.Basic) -> list[Element]:
    """In the order in which they stand."""
    return list(dict.fromkeys(part for part in sp.preorder_traversal(expression) if isinstance(part, Element)))
