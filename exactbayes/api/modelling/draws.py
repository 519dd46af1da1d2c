"""Sequences of draws: one draw, a slice, the next draw, and a list of values seen."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

import sympy as sp

from exactbayes import limits
from exactbayes.api.modelling.extents import POSITION, Extent, first_few
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Input, Number
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.elaborate import observations, slices
from exactbayes.elaborate.scope import Draws, is_list
from exactbayes.errors import BadSyntax
from exactbayes.model.model import ObservedSample
from exactbayes.model.questions import Query


class Upcoming(sp.Symbol):  # type: ignore[misc]
    """The index of a sequence's next draw, which the observations decide when a question is asked."""

    sequence: sp.Symbol
    group: sp.Expr | None

    def __new__(cls, sequence: sp.Symbol, group: sp.Expr | None = None) -> Upcoming:
        index: Upcoming = sp.Symbol.__xnew__(cls, "next", real=True)
        index.sequence, index.group = sequence, group
        return index

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.sequence, sp.S.Zero if self.group is None else self.group)


def check_in_model(value: sp.Basic) -> None:
    """Refuse what has a meaning only once the data are known."""
    if value.args and value.has(Query, Upcoming):
        advice = "Use its answer, or name it with `estimator`; in place of `.next`, name the draw by its number."
        raise BadSyntax("a question, or a next draw, cannot be part of the model", advice)


class Sequence(Term):
    """What `iid` and `chain` give. Draws count from 1: `y[1]`, `y[:5]`, `y.draws(4, 20)`, `y.next`."""

    def __init__(self, declaration: Declaration, part: sp.Symbol | None = None) -> None:
        """With `part`, it is one side of a sequence of pairs or vectors."""
        (variable,), self._declaration = declaration.part.variables, declaration
        self._name: str = variable.name if part is None else part.name
        symbols = variable.symbols if part is None else (part,)
        is_vector = symbols[0].name != self._name
        self._draws = Draws(symbols, is_vector, variable.first_index, has_groups=variable.group is not None)
        self._context, self._ends = Context(declaration), None

    @property
    def _body(self) -> NoReturn:
        name = self._name
        advice = f"Take one draw, `{name}[1]` or `{name}.next`, or a slice, `{name}[:5]`; or observe `{name} == [...]`."
        raise NotAValue(f"`{name}` is a whole sequence", advice)

    @property
    def _upcoming(self) -> Upcoming:
        return Upcoming(self._draws.symbols[0], self._draws.group)

    def __getitem__(self, index: Number | slice | tuple[Number | slice, ...]) -> Term:
        reader = ValueReader(self._context)
        if isinstance(index, tuple):
            advice = "For two indices make it with `lambda j, i: ...`; for a component write `y[1][2]`."
            raise BadSyntax(f"`{self._name}` takes one index here", advice)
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
        part, kind = self._draws.symbols[position - 1], type(self) if self._draws.has_groups else Sequence
        sequence = self._as(kind, replace(self._draws, symbols=(part,), vector=False), self._context)
        sequence._name = part.name
        return sequence

    def _as(self, kind: type[Sequence], draws: Draws, context: Context) -> Sequence:
        """Some of its draws, or a part of each."""
        sequence = object.__new__(kind)
        vars(sequence).update(vars(self), _draws=draws, _context=context)
        return sequence

    def _compared(self, sign: str, other: Input) -> Event:
        if sign != "=":
            return super()._compared(sign, other)
        return self._listed(self._context, self._upcoming, None, other)

    def _listed(self, context: Context, first: sp.Expr, last: sp.Expr | None, data: Input) -> Drawn:
        reader, cells = ValueReader(context), data._cells if isinstance(data, FileColumn) else None
        return Drawn(reader, [self._sample(reader, first, last, reader.read(data, floats.measured), cells)])

    def _sample(
        self,
        reader: ValueReader,
        first: sp.Expr,
        last: sp.Expr | None,
        values: sp.Basic,
        cells: observations.Cells | None = None,
    ) -> ObservedSample:
        observations.check_observable(self._draws, reader)
        return observations.sample(self._draws, first, last, values, reader, reader, cells)

    @property
    def _holds_question(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"{self._draw_name(self._draws.first)}, {self._draw_name(self._draws.first + 1)}, ..."

    def _draw_name(self, index: int) -> str:
        return f"{self._name}[{index}]" if self._draws.group is None else f"{self._name}[{self._draws.group}, {index}]"

    def _repr_latex_(self) -> str:
        return self[self._draws.first]._repr_latex_()[:-1] + r", \dots$"


class DrawSlice(Term):
    """A slice of nothing but draws. By itself it can be observed, as data that stay symbolic."""

    def __init__(self, sequence: Sequence, reader: ValueReader, first: sp.Expr, last: sp.Expr) -> None:
        self.sequence, self.ends = sequence, slices.slice_ends(sequence._draws, first, last, reader, reader)
        super().__init__(slices.item_at(sequence._draws, POSITION, reader), reader, Extent(*self.ends))

    def _compared(self, sign: str, other: Input) -> Event:
        if sign != "=" or not is_data(other):
            return super()._compared(sign, other)
        return self.sequence._listed(self._context, *self.ends, other)


class FileColumn(Term):
    """A vector that was read from a file, and knows the cell of each item."""

    def __init__(self, body: sp.Basic, context: Context, cells: observations.Cells) -> None:
        super().__init__(body, context)
        self._cells = cells


class Drawn(Event):
    """`y == [...]`, with one sample for each group. It becomes equations only when it is asked about."""

    def __init__(self, context: Context, samples: list[ObservedSample]) -> None:
        self._context, self._ends, self._place, self._is_joined = context, None, caller(), False
        self.samples = samples

    @cached_property
    def _body(self) -> sp.Basic:
        limits.check("terms", sum(len(sample.columns[0]) for sample in self.samples), "this comparison")
        return sp.And(*map(observations.equations, self.samples))


def is_data(given: Input) -> bool:
    """Whether it is a list of values, and no slice."""
    if isinstance(given, Term):
        return given._ends is None and is_list(given._body)
    return isinstance(given, Iterable) and not isinstance(given, str)
