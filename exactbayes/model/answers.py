"""Answers. Their expressions are tidy, and may hold this package's inert nodes; `plain` makes them sympy's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.model.laws import Law, Named
from exactbayes.model.questions import Find

Key = tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Piece:
    """A density or mass on one span for each variable. A span's ends may hold the variables before it.

    The last part of a simplex has no span: it is what the others leave of the total.
    """

    formula: sp.Expr
    spans: tuple[Span, ...]
    case: Boolean = sp.true
    """The values of the symbols for which it is there. For others its formula is 0, and it may overlap other pieces."""

    @property
    def formula_in_case(self) -> sp.Expr:
        """For use beside its `region`, which states the case."""
        return (
            self.formula.xreplace({self.case: sp.true, ~self.case: sp.false}) if self.case != sp.true else self.formula
        )

    def region(self, variables: Sequence[sp.Expr]) -> Boolean:
        """What it takes for the formula to be the density or mass at these values."""
        bounds = (bound for x, span in zip(variables, self.spans, strict=False) for bound in span.conditions(x))
        return sp.And(*bounds, self.case)

    def substituted(self, values: dict[sp.Basic, sp.Basic]) -> Piece:
        spans = tuple(span.substituted(values) for span in self.spans)
        return Piece(self.formula.xreplace(values), spans, self.case.xreplace(values))

    def remainder(self, variables: Sequence[sp.Symbol]) -> dict[sp.Basic, sp.Expr]:
        """The value of a last variable that has no span. Shares total 1, and counts the most that the first can be."""
        total = self.spans[0].high if self.spans[0].integer else sp.S.One
        return dict.fromkeys(variables[len(self.spans) :], total - sp.Add(*variables[: len(self.spans)]))


@dataclass(frozen=True)
class Marginal:
    """Point masses, in ascending or declared order, and disjoint pieces. Divided by `total` they have mass 1."""

    variables: tuple[sp.Symbol, ...]
    atoms: dict[Key, sp.Expr] = field(default_factory=dict)
    pieces: tuple[Piece, ...] = ()
    total: sp.Expr = sp.S.One

    @property
    def formulas(self) -> list[sp.Expr]:
        return [*(piece.formula for piece in self.pieces), *self.atoms.values()]

    def substituted(self, values: dict[sp.Basic, sp.Basic]) -> Marginal:
        atoms = {tuple(x.xreplace(values) for x in key): mass.xreplace(values) for key, mass in self.atoms.items()}
        pieces = tuple(piece.substituted(values) for piece in self.pieces)
        return Marginal(self.variables, atoms, pieces, self.total.xreplace(values))


Listed = tuple[sp.Basic, ...] | Span
"""Some values, or a stretch of them."""


class Record:
    """One thing that the engine did: a weighing, an inner question that it answered, or a method that it chose."""


Trace = tuple[Record, ...]
"""In the order in which they were done. A worked solution is a view of it."""


@dataclass(frozen=True, kw_only=True)
class Answer(Record):
    find: Find
    facts: Facts = field(default_factory=Facts)
    """What is known of the symbols in the answer."""
    provisos: tuple[Boolean, ...] = ()
    remarks: tuple[str, ...] = ()
    """Sentences for the reader, such as what would settle an open range."""
    trace: Trace = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Withheld(Answer):
    """Stands in for an answer that is kept back, so that a student can try again."""


@dataclass(frozen=True)
class Value(Answer):
    """A number or a formula; or the label `true`, `false` or `open`, with the two `sides` that were compared."""

    exact: sp.Expr
    sides: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """Each a question and its value."""


@dataclass(frozen=True)
class Values(Answer):
    """In ascending order; a joint mode is a `Tuple`."""

    exact: tuple[sp.Basic, ...]


@dataclass(frozen=True)
class Range(Answer):
    """All values between two ends, or all the `whole` ones. An open end is not among them."""

    low: sp.Expr
    high: sp.Expr
    low_open: bool = False
    high_open: bool = False
    whole: bool = False


def listing(found: tuple[sp.Basic, ...] | Span, **context: Any) -> Values | Range:
    """The answer for some values, or for a stretch of them."""
    if isinstance(found, Span):
        return Range(found.low, found.high, found.low_open, found.high_open, found.integer, **context)
    return Values(found, **context)


@dataclass(frozen=True)
class Distribution(Answer):
    """`marginal` has total 1. A finite distribution is all atoms, named or not."""

    marginal: Marginal
    law: Named | None = None
    compound: Law | None = None
    """Where no one family fits: a mixture or truncation of families."""
    is_proportional: bool = False
    """Whether it is improper, so that `marginal` is known only up to a constant."""
