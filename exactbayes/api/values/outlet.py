"""The way out: the engine's expressions as plain sympy, in the user's own symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import sympy as sp

from exactbayes.api.values.proven import guarded
from exactbayes.api.values.sympy_matrices import IndexedMatrix, MatrixSum
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity, as_expression, rows_of
from exactbayes.calculus.algebra.nodes import Implicit, Label
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Distribution, Piece, Range, Value, Values
from exactbayes.model.matrices import MatrixDraw, MatrixSummary
from exactbayes.model.questions import Find
from exactbayes.model.sequences import (
    GROUP_INDEX,
    SLICE_INDEX,
    Aggregate,
    Element,
    GroupElement,
    GroupSymbol,
    OrderStatistic,
    Statistic,
    Summary,
)

_ITEM = re.compile(r"([^\[]+)((?:\[\d+(?:, \d+)?\])+)")


class Outlet:
    """`find` is the question that the values answer."""

    def __init__(self, symbols: Mapping[str, sp.Symbol], facts: Facts, find: Find | None = None) -> None:
        self.symbols, self.facts, self.find = symbols, facts, find

    def __call__(self, value: sp.Basic) -> Any:
        """A label by itself is a string, and a list of values a tuple."""
        if isinstance(value, Label):
            return value.name
        if isinstance(value, sp.Tuple):
            return tuple(map(self, value))
        if isinstance(value, ScaledIdentity):
            value = as_expression(value)
        return value if value.is_Rational else self.value(value)

    def matrix(self, entries: sp.Tuple) -> sp.ImmutableMatrix:
        """A vector or matrix that is written out."""
        return sp.ImmutableMatrix([list(map(self, row)) for row in rows_of(entries)])

    def value(self, value: sp.Basic) -> sp.Basic:
        with long_integers():
            for number in value.atoms(Implicit):
                if self.find and not number.origin:
                    number.origin = partial(_implicit_numbers, self.find)
            value = guarded(value, self.facts)
            parts = value.atoms(sp.Symbol, sp.MatrixSymbol, Aggregate, Element, GroupElement, MatrixDraw, MatrixSummary)
            return value.xreplace({part: self._part(part) for part in parts})

    def _part(self, part: sp.Basic) -> sp.Basic:
        match part:
            case Statistic():
                return self._part(part.definition)
            case Aggregate():
                return self._summary(part)
            case MatrixSummary():
                return self._summary(part.aggregate)
            case MatrixDraw():
                return self._part(part.args[0])
            case Element() if isinstance(part.sequence, GroupSymbol):
                return self._part(GroupElement(part.sequence.sequence, part.sequence.group, part.index))
            case Element() | GroupElement() if part.sequence.is_Matrix:
                return IndexedMatrix(*map(self.value, part.args))
            case Element() | GroupElement():
                stem, _, component = part.sequence.name.partition("[]")
                return sp.Indexed(stem, *map(self.value, part.args[1:]), *_indices(component))
            case sp.MatrixSymbol() if not isinstance(self.symbols.get(part.name), sp.MatrixSymbol):
                return sp.MatrixSymbol(part.name, *map(self, part.shape))
            case sp.Dummy():
                assumed = self.find.model.symbols if self.find else ()
                taken = {*self.symbols, *map(str, assumed)}
                is_plain = part in (SLICE_INDEX, GROUP_INDEX) and part.name not in taken
                return sp.Symbol(part.name) if is_plain else part
        if part.name in self.symbols:
            return self.symbols[part.name]
        item = _ITEM.fullmatch(part.name)
        return sp.Indexed(item[1], *_indices(item[2])) if item else sp.Symbol(part.name)

    def _summary(self, aggregate: Aggregate) -> sp.Expr:
        body, low, high = map(self.value, (aggregate.body, aggregate.low, aggregate.high))
        bounds, size = (self._part(aggregate.index), low, high), high - low + 1
        if isinstance(aggregate, OrderStatistic):
            return sp.Function("SortedOver")(body, sp.Tuple(*bounds), self.value(aggregate.rank))
        if body.is_Matrix:
            return MatrixSum(body, sp.Tuple(*bounds)) / (size if aggregate.summary == Summary.MEAN else 1)
        if aggregate.summary in (Summary.MIN, Summary.MAX):
            # sympy has no least or greatest of a symbolic number of terms.
            return sp.Function(f"{aggregate.summary.title()}Over")(body, sp.Tuple(*bounds))
        if aggregate.summary in (Summary.SUM, Summary.PRODUCT):
            return (sp.Sum if aggregate.summary == Summary.SUM else sp.Product)(body, bounds)
        mean = sp.Sum(body, bounds) / size
        variance = sp.Sum((body - mean) ** 2, bounds) / (size - 1)
        return {Summary.MEAN: mean, Summary.VAR: variance, Summary.SD: sp.sqrt(variance)}[aggregate.summary]

    def support(self, piece: Piece) -> sp.Set:
        values = self.span(piece.spans[0])
        return values if piece.case == sp.true else sp.ConditionSet(sp.Dummy("x"), self(piece.case), values)

    def span(self, span: Span) -> sp.Set:
        low, high = self(span.low), self(span.high)
        if span.integer:
            return sp.Range(low + int(span.low_open), high + 1 - int(span.high_open))
        return sp.Interval(low, high, span.low_open, span.high_open)


def _implicit_numbers(find: Find) -> set[Implicit]:
    parts: list[sp.Basic] = []
    match found := answer(find):
        case Value() | Values():
            parts = [sp.Tuple(found.exact)]
        case Range():
            parts = [found.low, found.high]
        case Distribution(marginal=marginal):
            parts = [part for key, mass in marginal.atoms.items() for part in (*key, mass)]
            parts += [piece.formula for piece in marginal.pieces]
            parts += [end for piece in marginal.pieces for span in piece.spans for end in (span.low, span.high)]
    return set(sp.Tuple(*parts).atoms(Implicit))


def _indices(brackets: str) -> list[int]:
    return [int(index) for index in re.findall(r"\d+", brackets)]
