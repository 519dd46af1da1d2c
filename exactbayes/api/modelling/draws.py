"""Sequences of draws: one draw, a slice, the next draw, and a list of values seen."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NoReturn

import sympy as sp

from exactbayes import limits
from exactbayes.api.modelling.terms import POSITION, Event, Term, first_few
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Input, Number
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate import observations, slices
from exactbayes.elaborate.scope import Draws, is_list
from exactbayes.errors import BadSyntax
from exactbayes.model.questions import Query


class Upcoming(sp.Symbol):  # type: ignore[misc]
    """The index of a sequence's next draw, which the observations decide when a question is asked."""

    sequence: sp.Symbol

    def __new__(cls, sequence: sp.Symbol) -> Upcoming:
        index: Upcoming = sp.Symbol.__xnew__(cls, "next", real=True)
        index.sequence = sequence
        return index

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.sequence)


def check_in_model(value: sp.Basic) -> None:
    """Refuse what has a meaning only once the data are known."""
    if value.args and value.has(Query, Upcoming):
        advice = "Ask the question first and use its answer; in place of `.next`, name the draw by its number."
        raise BadSyntax("a question, or a next draw, cannot be part of the model", advice)


class Sequence(Term):
    """What `iid` and `chain` give. Draws count from 1: `y[1]`, `y[:5]`, `y.draws(4, 20)`, `y.next`."""

    def __init__(self, declaration: Declaration, part: sp.Symbol | None = None) -> None:
        """With `part`, it is one side of a sequence of pairs or vectors."""
        (variable,), self._declaration = declaration.part.variables, declaration
        self._name: str = variable.name if part is None else part.name
        symbols = variable.symbols if part is None else (part,)
        self._draws = Draws(symbols, symbols != (symbol(self._name),), variable.first_index)
        self._context, self._ends = Context(declaration), None

    @property
    def _body(self) -> NoReturn:
        name = self._name
        advice = f"Take one draw, `{name}[1]` or `{name}.next`, or a slice, `{name}[:5]`; or observe `{name} == [...]`."
        raise NotAValue(f"`{name}` is a whole sequence", advice)

    @property
    def _upcoming(self) -> Upcoming:
        return Upcoming(self._draws.symbols[0])

    def __getitem__(self, index: Number | slice) -> Term:
        reader = ValueReader(self._context)
        if isinstance(index, slice):
            first = sp.Integer(self._draws.first)
            return DrawSlice(self, reader, first, first + first_few(reader, index) - 1)
        return Term(slices.item_at(self._draws, reader.number(index), reader), reader)

    def draws(self, first: Number, last: Number) -> Term:
        """The slice from one draw to another, both included. The ends may be symbols or variables."""
        reader = ValueReader(self._context)
        return DrawSlice(self, reader, reader.number(first), reader.number(last))

    @property
    def next(self) -> Term:
        """The draw after the last one observed, whatever has been observed when the question is asked."""
        return self[Term(self._upcoming, Context())]

    def ahead(self, count: Number) -> Term:
        """The slice of the next `count` draws."""
        reader = ValueReader(self._context)
        return DrawSlice(self, reader, self._upcoming, self._upcoming + reader.number(count) - 1)

    def component(self, position: int) -> Sequence:
        """Of a sequence of vectors, the sequence of one component, counted from 1."""
        if not (self._draws.vector and 1 <= position <= len(self._draws.symbols)):
            raise BadSyntax(f"`{self._name}` has no component {position}", "A vector's components count from 1.")
        return Sequence(self._declaration, self._draws.symbols[position - 1])

    def _compared(self, sign: str, other: Input) -> Event:
        if sign != "=":
            return super()._compared(sign, other)
        return Drawn(self, ValueReader(self._context), self._upcoming, None, other)

    @property
    def _holds_question(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"{self._name}[{self._draws.first}], {self._name}[{self._draws.first + 1}], ..."

    def _repr_latex_(self) -> str:
        return self[self._draws.first]._repr_latex_()[:-1] + r", \dots$"


class DrawSlice(Term):
    """A slice of nothing but draws. By itself it can be observed, as data that stay symbolic."""

    def __init__(self, sequence: Sequence, reader: ValueReader, first: sp.Expr, last: sp.Expr) -> None:
        self.sequence, self.ends = sequence, slices.slice_ends(sequence._draws, first, last, reader, reader)
        super().__init__(slices.item_at(sequence._draws, POSITION, reader), reader, self.ends)

    def _compared(self, sign: str, other: Input) -> Event:
        is_data = other._ends is None and is_list(other._body) if isinstance(other, Term) else _is_many(other)
        if sign != "=" or not is_data:
            return super()._compared(sign, other)
        return Drawn(self.sequence, ValueReader(self._context), *self.ends, other)


class FileColumn(Term):
    """A vector that was read from a file, and knows the cell of each item."""

    def __init__(self, body: sp.Basic, context: Context, cells: observations.Cells) -> None:
        super().__init__(body, context)
        self._cells = cells


class Drawn(Event):
    """`y == [...]`. It stays a list when it is observed, and becomes equations only when it is asked about."""

    def __init__(
        self, sequence: Sequence, reader: ValueReader, first: sp.Expr, last: sp.Expr | None, data: Input
    ) -> None:
        self._context, self._ends, self._place, self._is_joined = reader, None, caller(), False
        values, cells = reader.read(data, floats.measured), data._cells if isinstance(data, FileColumn) else None
        self.sample = observations.sample(sequence._draws, first, last, values, reader, reader, cells)

    @cached_property
    def _body(self) -> sp.Basic:
        limits.check("terms", len(self.sample.columns[0]), "this comparison")
        return observations.equations(self.sample)


def _is_many(given: Input) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
