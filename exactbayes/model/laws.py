"""What can stand after `~`. Arguments may hold earlier variables and, in a sequence, its index."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp

from exactbayes.calculus.spans import Span
from exactbayes.model.family import Family


@dataclass(frozen=True)
class Named:
    """A family with one argument for each of its parameters; a vector or matrix is a (nested) `Tuple`."""

    family: Family
    arguments: tuple[sp.Basic, ...]
    written: tuple[tuple[str, sp.Basic], ...] = field(default=(), compare=False)
    """The arguments under the spelling that the user chose, such as (("mean", 0), ("sd", 2))."""


@dataclass(frozen=True)
class Point:
    """One value for certain. A definition is a variable with this law."""

    value: sp.Expr


@dataclass(frozen=True)
class Table:
    """Rows of (one value for each symbol, weight). The weights total 1 unless `proportional`."""

    rows: tuple[tuple[tuple[sp.Expr, ...], sp.Expr], ...]
    proportional: bool = False


@dataclass(frozen=True)
class Grid:
    """`first`, `first + step`, ... `last`, equally likely."""

    first: sp.Expr
    last: sp.Expr
    step: sp.Expr = sp.S.One


@dataclass(frozen=True)
class Formula:
    """A density or mass, with one span for each symbol. In a sequence, the bare symbol stands for the draw."""

    density: sp.Expr
    spans: tuple[Span, ...]
    proportional: bool = False


@dataclass(frozen=True)
class Jeffreys:
    span: Span


@dataclass(frozen=True)
class Mixture:
    parts: tuple[tuple[sp.Expr, Law], ...]


@dataclass(frozen=True)
class Truncated:
    law: Law
    span: Span


@dataclass(frozen=True)
class Urn:
    """Draws without replacement: a table's weights count its balls, and a grid has one ball of each value."""

    contents: Table | Grid


Law = Named | Point | Table | Grid | Formula | Jeffreys | Mixture | Truncated | Urn
