"""Answers. Their expressions are tidy, and may hold this package's inert nodes; `plain` makes them sympy's."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.facts import Facts
from exactbayes.calculus.spans import Span
from exactbayes.model.laws import Law, Named
from exactbayes.model.questions import Find

Key = tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Piece:
    """A density or mass on one span for each variable. A span's ends may hold the variables before it."""

    formula: sp.Expr
    spans: tuple[Span, ...]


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
    low: sp.Expr
    high: sp.Expr


@dataclass(frozen=True)
class Distribution(Answer):
    """`marginal` has total 1. A finite distribution is all atoms, named or not."""

    marginal: Marginal
    law: Named | None = None
    compound: Law | None = None
    """Where no one family fits: a mixture or truncation of families."""
