"""Sequences of draws: one draw, a slice, the next draw, and a list of values seen."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NoReturn

import sympy as sp

from exactbayes.api import floats
from exactbayes.api.context import Context, Declaration, caller
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input, NotAValue
from exactbayes.api.terms import POSITION, Ends, Event, Term, equation, first_few
from exactbayes.elaborate.scope import is_list, items_of
from exactbayes.errors import BadSyntax, UndefinedName
from exactbayes.model.sequences import Element


class Upcoming(sp.Symbol):  # type: ignore[misc]
    """The index of a sequence's next draw, which the observations decide when a question is asked."""

    sequence: sp.Symbol

    def __new__(cls, sequence: sp.Symbol) -> Upcoming:
        index: Upcoming = sp.Symbol.__xnew__(cls, "next", real=True)
        index.sequence = sequence
        return index

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.sequence)


class Sequence(Term):
    """What `iid` and `chain` give. Draws count from 1: `y[1]`, `y[:5]`, `y.draws(4, 20)`, `y.next`."""

    def __init__(self, declaration: Declaration, part: sp.Symbol | None = None) -> None:
        """With `part`, it is one side of a sequence of pairs or vectors."""
        (variable,), self._declaration = declaration.part.variables, declaration
        self._name: str = variable.name if part is None else part.name
        self._symbols: tuple[sp.Symbol, ...] = variable.symbols if part is None else (part,)
        self._context, self._first, self._ends = Context(declaration), variable.first_index, None

    @property
    def _body(self) -> NoReturn:
        name = self._name
        advice = f"Take one draw, `{name}[1]` or `{name}.next`, or a slice, `{name}[:5]`; or observe `{name} == [...]`."
        raise NotAValue(f"`{name}` is a whole sequence", advice)

    @property
    def _is_vector(self) -> bool:
        return len(self._symbols) > 1 or self._symbols[0].name == f"{self._name}[][1]"

    def _at(self, index: sp.Expr) -> sp.Basic:
        if index.is_Number and not (index.is_Integer and index >= self._first):
            advice = f"Draws count as in a book: the first is `{self._name}[{self._first}]`."
            raise UndefinedName(f"`{self._name}[{index}]` is not defined", advice)
        draws = [Element(symbol, index) for symbol in self._symbols]
        return sp.Tuple(*draws) if self._is_vector else draws[0]

    def __getitem__(self, index: Input) -> Term:
        intake = Intake(self._context)
        if isinstance(index, slice):
            first = sp.Integer(self._first)
            return Run(self, intake, (first, first + first_few(intake, index) - 1))
        return Term(self._at(intake.number(index)), intake)

    def draws(self, first: Input, last: Input) -> Term:
        """The slice from one draw to another, both included. The ends may be symbols or variables."""
        intake = Intake(self._context)
        low, high = intake.number(first), intake.number(last)
        if (length := high - low + 1).is_Number and not (length.is_Integer and length >= 0):
            raise BadSyntax("this slice never reaches its end", "A slice counts up in whole numbers: `x.draws(1, 5)`.")
        self._at(low)
        return Run(self, intake, (low, high))

    @property
    def next(self) -> Term:
        """The draw after the last one observed, whatever has been observed when the question is asked."""
        return Term(self._at(Upcoming(self._symbols[0])), self._context)

    def ahead(self, count: Input) -> Term:
        """The slice of the next `count` draws."""
        intake, first = Intake(self._context), Upcoming(self._symbols[0])
        return Run(self, intake, (first, first + first_few(intake, slice(count)) - 1))

    def component(self, position: int) -> Sequence:
        """Of a sequence of vectors, the sequence of one component, counted from 1."""
        if not (self._is_vector and 1 <= position <= len(self._symbols)):
            raise BadSyntax(f"`{self._name}` has no component {position}", "A vector's components count from 1.")
        return Sequence(self._declaration, self._symbols[position - 1])

    def _compared(self, sign: str, other: Input) -> Event:
        if sign != "=":
            return super()._compared(sign, other)
        return Drawn(self, Intake(self._context), Upcoming(self._symbols[0]), other)

    @property
    def _holds_question(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"{self._name}[{self._first}], {self._name}[{self._first + 1}], ..."

    def _repr_latex_(self) -> str:
        return self[self._first]._repr_latex_()[:-1] + r", \dots$"


class Run(Term):
    """A slice of nothing but draws. By itself it can be observed, as data that stay symbolic."""

    def __init__(self, sequence: Sequence, context: Context, ends: Ends) -> None:
        super().__init__(sequence._at(POSITION), context, ends)
        self.sequence, self.ends = sequence, ends

    def _compared(self, sign: str, other: Input) -> Event:
        is_data = other._ends is None and is_list(other._body) if isinstance(other, Term) else _is_many(other)
        if sign != "=" or not is_data:
            return super()._compared(sign, other)
        drawn = Drawn(self.sequence, Intake(self._context), self.ends[0], other)
        if len(drawn.columns[0]) != self.ends[1] - self.ends[0] + 1:
            cause = f"this list of {len(drawn.columns[0])} items does not fit {self._quoted}"
            raise BadSyntax(cause, "Give the slice the list's length.")
        return drawn


class Drawn(Event):
    """`y == [...]`. It stays a list when it is observed, and becomes equations only when it is asked about."""

    def __init__(self, sequence: Sequence, intake: Intake, first: sp.Expr, data: Input) -> None:
        self._context, self._ends, self._place, self._is_joined = intake, None, caller(), False
        self.symbols, self.first = sequence._symbols, first
        if not is_list(values := intake.read(data, floats.measured)):
            advice = f"Write `{sequence._name} == [...]`, or name one draw: `{sequence._name}[1] == ...`."
            raise BadSyntax(f"`{sequence._name}` is a sequence, so it is observed as a list", advice)
        rows, owners = items_of(values), sequence._declaration.part.owners
        self.is_sample = owners[self.symbols[0]].symbols == self.symbols and not intake.scope().is_random(values)
        if sequence._is_vector:
            if not all(is_list(row) and len(row) == len(self.symbols) for row in rows):
                advice = "Give a list of such lists, as in `[[1, 2], [3, 4]]`."
                raise BadSyntax(f"each draw of `{sequence._name}` is {len(self.symbols)} value(s)", advice)
            self.columns = tuple(tuple(row[k] for row in rows) for k in range(len(self.symbols)))
        elif isinstance(values, sp.Tuple) and any(map(is_list, rows)):
            raise BadSyntax(f"each draw of `{sequence._name}` is one value", "Give a plain list, or one column.")
        else:
            self.columns = (rows,)
        for symbol, column in zip(self.symbols, self.columns, strict=True):
            intake.check_possible(symbol, column)

    @cached_property
    def _body(self) -> sp.Basic:
        draws = (sp.Tuple(*(Element(own, self.first + k) for k in range(len(self.columns[0])))) for own in self.symbols)
        return equation(Intake(self._context), sp.Tuple(*draws), sp.Tuple(*(sp.Tuple(*each) for each in self.columns)))


def _is_many(given: Input) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)
