"""What can stand after `~`. Arguments may hold earlier variables and, in a sequence, its index."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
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
class UniformGrid:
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
    """With one span for each symbol."""

    spans: tuple[Span, ...]
    of_first_child: bool = False
    """Whether it is fixed by the first variable that depends on it, as a prior that is updated step by step is."""


@dataclass(frozen=True)
class Fixed:
    """What covariates have for a law: the items 1 to `last` are known, lie in the span, and stay symbols."""

    span: Span
    last: sp.Expr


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

    contents: Table | UniformGrid


Law = Named | Point | Table | UniformGrid | Formula | Jeffreys | Fixed | Mixture | Truncated | Urn


def transformed(law: Law, change: Callable[[sp.Basic], sp.Basic]) -> Law:
    """The law with each of its expressions changed."""

    def span(old: Span) -> Span:
        return replace(old, low=change(old.low), high=change(old.high))

    match law:
        case Named(family, arguments, written):
            return Named(family, tuple(map(change, arguments)), tuple((key, change(value)) for key, value in written))
        case Point(value):
            return Point(change(value))
        case Table(rows, proportional):
            return Table(tuple((tuple(map(change, key)), change(weight)) for key, weight in rows), proportional)
        case UniformGrid(first, last, step):
            return UniformGrid(change(first), change(last), change(step))
        case Formula(density, spans, proportional):
            return Formula(change(density), tuple(map(span, spans)), proportional)
        case Jeffreys(spans):
            return replace(law, spans=tuple(map(span, spans)))
        case Fixed():
            return Fixed(span(law.span), change(law.last))
        case Mixture(parts):
            return Mixture(tuple((change(weight), transformed(part, change)) for weight, part in parts))
        case Truncated():
            return Truncated(transformed(law.law, change), span(law.span))
        case Urn(contents):
            changed = transformed(contents, change)
            assert isinstance(changed, Table | UniformGrid)
            return Urn(changed)


def expressions(law: Law) -> list[sp.Basic]:
    found: list[sp.Basic] = []

    def note(expression: sp.Basic) -> sp.Basic:
        found.append(expression)
        return expression

    transformed(law, note)
    return found


def nested(law: Law) -> Iterator[Law]:
    """The law, and those that it mixes or truncates."""
    yield law
    if isinstance(law, Truncated):
        yield from nested(law.law)
    elif isinstance(law, Mixture):
        for _, part in law.parts:
            yield from nested(part)
