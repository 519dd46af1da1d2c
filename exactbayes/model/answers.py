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


@dataclass(frozen=True, kw_only=True)
class Answer:
    find: Find
    facts: Facts = field(default_factory=Facts)
    """What is known of the symbols in the answer."""
    provisos: tuple[Boolean, ...] = ()
    remarks: tuple[str, ...] = ()
    """Sentences for the reader, such as what would settle an open range."""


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
