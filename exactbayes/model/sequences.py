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


class GroupElement(InertNode):
    """`y[group, index]`: one draw of a sequence with two indices."""

    @property
    def sequence(self) -> sp.Symbol:
        return self.args[0]

    @property
    def group(self) -> sp.Expr:
        return self.args[1]

    @property
    def index(self) -> sp.Expr:
        return self.args[2]

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return sp.S.Zero

    def _sympystr(self, printer: object) -> str:
        return f"{self.sequence.name}[{self.group}, {self.index}]"


class GroupSymbol(sp.Symbol):  # type: ignore[misc]
    """One `group` of a `sequence` with two indices, as a sequence with one. Its third draw is `y[2, 3]`."""

    sequence: sp.Symbol
    group: sp.Expr

    def __new__(cls, sequence: sp.Symbol, group: sp.Expr) -> GroupSymbol:
        stem, gap, component = sequence.name.partition("[]")
        own: GroupSymbol = sp.Symbol.__xnew__(cls, f"{stem}[{group}, :]{gap}{component}", real=True)
        own.sequence, own.group = sequence, group
        return own

    def __getnewargs_ex__(self) -> tuple[tuple[sp.Symbol, sp.Expr], dict[str, object]]:
        return (self.sequence, self.group), {}


def component_symbol(name: str, position: int, in_sequence: bool = False) -> sp.Symbol:
    """`p[2]` of a vector; in a sequence of vectors, `y[][2]`, where each draw fills the gap."""
    return symbol(f"{name}{'[]' if in_sequence else ''}[{position}]")


def element_symbol(sequence: sp.Symbol, index: sp.Expr | int | str) -> sp.Symbol:
    """The symbol that stands for one draw in an answer: `x[3]`, `x[n + 1]`, `y[3][2]`."""
    if isinstance(sequence, GroupSymbol):
        return element_symbol(sequence.sequence, f"{sequence.group}, {index}")
    stem, _, component = sequence.name.partition("[]")
    return symbol(f"{stem}[{index.p if isinstance(index, sp.Integer) else index}]{component}")


def symbol_of(draw: sp.Expr) -> sp.Expr:
    """The symbol that stands for a single draw in an answer. Anything else is left as it is."""
    if isinstance(draw, GroupElement):
        return element_symbol(GroupSymbol(draw.sequence, draw.group), draw.index)
    return element_symbol(*draw.args) if isinstance(draw, Element) else draw


def declared_symbol(value: sp.Basic) -> sp.Basic:
    """The sequence of a draw, as x is of x[3]. Anything else is left as it is."""
    return value.sequence if isinstance(value, Element | GroupElement) else value


class Summary(StrEnum):
    SUM = "sum"
    PRODUCT = "product"
    MEAN = "mean"
    VAR = "var"
    SD = "sd"
    MIN = "min"
    MAX = "max"
    SORTED = "sorted"
    """That of an `OrderStatistic`."""


SLICE_INDEX = sp.Dummy("i", real=True)
GROUP_INDEX = sp.Dummy("j", real=True)


class Run(InertNode):
    """Something about `body` as `index` runs from `low` to `high`.

    The index is `GROUP_INDEX` if it runs over the groups of a sequence with two indices, or if the body of a run
    inside depends on it. Otherwise it is `SLICE_INDEX`. So equal slices are equal expressions.
    """

    _BODY = 0
    """Where those four arguments start."""

    @staticmethod
    def bound(body: sp.Expr, index: sp.Symbol) -> tuple[sp.Expr, sp.Symbol]:
        """The body in the index that a run uses, and that index."""
        if index in (SLICE_INDEX, GROUP_INDEX):
            return body, index
        outer = [draw.group for draw in body.atoms(GroupElement)] + [run.body for run in body.atoms(Run)]
        own = GROUP_INDEX if any(index in part.free_symbols for part in outer) else SLICE_INDEX
        return body.xreplace({index: own}), own

    @property
    def body(self) -> sp.Expr:
        return self.args[self._BODY]

    @property
    def index(self) -> sp.Symbol:
        return self.args[self._BODY + 1]

    @property
    def low(self) -> sp.Expr:
        return self.args[self._BODY + 2]

    @property
    def high(self) -> sp.Expr:
        return self.args[self._BODY + 3]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        outside = (part.free_symbols for part in self.args[self._BODY + 2 :])
        return set(self.body.free_symbols - {self.index}).union(*outside)

    def at(self, index: sp.Expr) -> sp.Expr:
        inner = {run: run for run in self.body.atoms(Run) if run.index == self.index}
        return self.body.xreplace({**inner, self.index: index})


class Slice(Run):
    """`x[1..n]` as a whole, where its length is not known: after the bar of a question, or as an argument of one."""

    def __new__(cls, body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        return super().__new__(cls, *cls.bound(body, index), low, high)


class Aggregate(Run):
    """A summary of a slice.

    `count` is the sum of an indicator; `all` says that the count of the opposite is 0, `any` that the count is not.
    """

    _BODY = 1

    def __new__(
        cls, summary: Summary | Str, body: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr, *more: sp.Expr
    ) -> sp.Expr:
        return super().__new__(cls, Str(str(summary)), *cls.bound(body, index), low, high, *more)

    @property
    def summary(self) -> Summary:
        return Summary(self.args[0].name)


class OrderStatistic(Aggregate):
    """`sorted(x[1..n])[rank]`. Its summary is `SORTED`, and its last argument the rank, which is 1 for the least."""

    @property
    def rank(self) -> sp.Expr:
        return self.args[5]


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
