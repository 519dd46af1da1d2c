"""The way out: the engine's expressions as plain sympy, in the user's own symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.core.expr import AtomicExpr

from exactbayes.calculus import balls
from exactbayes.calculus.exact import long_integers
from exactbayes.calculus.facts import Facts
from exactbayes.calculus.nodes import Implicit, Label
from exactbayes.calculus.plain import plain
from exactbayes.calculus.spans import Span
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary

_ITEM = re.compile(r"([^\[]+)((?:\[\d+\])+)")


class Proven(AtomicExpr):  # type: ignore[misc]
    """A real number with no formula, such as a root. `evalf` gives as many proven digits as are asked for."""

    is_commutative = is_number = is_real = True
    implicit: Implicit

    def __new__(cls, implicit: Implicit) -> Proven:
        number: Proven = super().__new__(cls)
        number.implicit = implicit
        return number

    def __getnewargs__(self) -> tuple[Implicit]:
        return (self.implicit,)

    def _hashable_content(self) -> tuple[Implicit]:
        return (self.implicit,)

    def _eval_evalf(self, bits: int) -> sp.Float:
        with long_integers():
            return sp.Float(balls.decimal(self.implicit, bits * 31 // 100 + 2), precision=bits)

    def _sympystr(self, printer: object) -> str:
        return f"{balls.decimal(self.implicit)}..."

    def _latex(self, printer: object) -> str:
        digits, _, exponent = balls.decimal(self.implicit).partition("e")
        return digits + r"\ldots" + (rf" \times 10^{{{exponent}}}" if exponent else "")


class Outlet:
    def __init__(self, symbols: Mapping[str, sp.Symbol], facts: Facts) -> None:
        self.symbols, self.facts = symbols, facts

    def __call__(self, value: sp.Basic) -> Any:
        """A label by itself is a string, and a list of values a tuple."""
        if isinstance(value, Label):
            return value.name
        if isinstance(value, sp.Tuple):
            return tuple(map(self, value))
        return value if value.is_Rational else self.value(value)

    def value(self, value: sp.Basic) -> sp.Basic:
        with long_integers():
            value = plain(value, self.facts)
            parts = value.atoms(sp.Symbol, Aggregate, Element, Implicit)
            return value.xreplace({part: self._part(part) for part in parts})

    def _part(self, part: sp.Basic) -> sp.Basic:
        match part:
            case Implicit():
                return Proven(part)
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

    def span(self, span: Span) -> sp.Set:
        low, high = self(span.low), self(span.high)
        if span.integer:
            return sp.Range(low + int(span.low_open), high + 1 - int(span.high_open))
        return sp.Interval(low, high, span.low_open, span.high_open)


def _indices(brackets: str) -> list[int]:
    return [int(index) for index in re.findall(r"\d+", brackets)]
