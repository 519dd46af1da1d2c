"""The way out: the engine's expressions as plain sympy, in the user's own symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import sympy as sp

from exactbayes.api.values.proven import guarded
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Implicit, Label
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Distribution, Piece, Range, Value, Values
from exactbayes.model.questions import Find
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary

_ITEM = re.compile(r"([^\[]+)((?:\[\d+\])+)")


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
        return value if value.is_Rational else self.value(value)

    def value(self, value: sp.Basic) -> sp.Basic:
        with long_integers():
            for number in value.atoms(Implicit):
                if self.find and not number.origin:
                    number.origin = partial(_implicit_numbers, self.find)
            value = guarded(value, self.facts)
            parts = value.atoms(sp.Symbol, Aggregate, Element)
            return value.xreplace({part: self._part(part) for part in parts})

    def _part(self, part: sp.Basic) -> sp.Basic:
        match part:
            case Statistic():
                return self._part(part.definition)
            case Aggregate():
                return self._summary(part)
            case Element():
                stem, _, component = part.sequence.name.partition("[]")
                return sp.Indexed(stem, self.value(part.index), *_indices(component))
            case sp.Dummy():
                return self._index if part == SLICE_INDEX else part
        if part.name in self.symbols:
            return self.symbols[part.name]
        item = _ITEM.fullmatch(part.name)
        return sp.Indexed(item[1], *_indices(item[2])) if item else sp.Symbol(part.name)

    @property
    def _index(self) -> sp.Symbol:
        return SLICE_INDEX if "i" in self.symbols else sp.Symbol("i")

    def _summary(self, aggregate: Aggregate) -> sp.Expr:
        body, low, high = map(self.value, (aggregate.body, aggregate.low, aggregate.high))
        bounds, size = (self._index, low, high), high - low + 1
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
