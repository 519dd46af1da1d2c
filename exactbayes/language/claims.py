"""What someone's answer claims, with the digits that were typed, since those say how far it may be rounded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.nodes import fresh
from exactbayes.language import arithmetic
from exactbayes.language.syntax import Tree
from exactbayes.model.laws import Law


class Wanted(Enum):
    """What the question asks for, which settles what `3:1` or `N(0, 1)` means."""

    CHANCE = auto()
    ODDS = auto()
    NUMBER = auto()
    TRUTH = auto()
    VALUES = auto()
    INTERVAL = auto()
    LAW = auto()

    @property
    def is_listed(self) -> bool:
        return self in (Wanted.VALUES, Wanted.INTERVAL)


@dataclass(frozen=True)
class Figure:
    """A number as it was typed. `symbol` stands for it in a template, and `unit` is that of its last digit."""

    symbol: sp.Symbol
    value: sp.Rational
    unit: sp.Rational
    digits: int
    dotted: bool
    """Followed by dots, which say that more digits were cut off."""

    @classmethod
    def of(cls, text: str) -> Figure:
        number = text.removesuffix("...")
        digits, scale = arithmetic.digits_and_scale(number)
        count = len(str(abs(digits))) if digits else 0
        return cls(fresh("figure"), arithmetic.number(number), arithmetic.number(f"1e{scale}"), count, number != text)


@dataclass(frozen=True)
class Amount:
    """A number, a formula or a label. It is `template` with each figure's symbol at its value."""

    value: sp.Expr
    template: sp.Expr
    figures: tuple[Figure, ...] = ()
    lone: bool = False
    """One number and no arithmetic, such as `94%` or `1 in 13`."""

    @classmethod
    def exactly(cls, value: sp.Expr) -> Amount:
        return cls(value, value)


@dataclass(frozen=True)
class Several:
    """An interval, a vector, or a set, whose order is free."""

    items: tuple[Claim, ...]
    ordered: bool = True
    centred: tuple[Claim, ...] = ()
    """The centre and the margin of an interval that was typed as `a ± b`."""


@dataclass(frozen=True)
class Spread:
    """A distribution. `entries` has a family's arguments by keyword, or each row of a table by its key."""

    law: Law
    template: Law
    figures: tuple[Figure, ...] = ()
    entries: Mapping[str | tuple[sp.Expr, ...], Claim] = field(default_factory=dict)
    rereadings: tuple[str, ...] = ()
    """If its arguments took their names from the prior, the text with each way to name them."""


Claim: TypeAlias = Amount | Several | Spread


@dataclass(frozen=True)
class Term:
    """One step of an answer, with the sign before it: `=`, `≈`, `~` or `propto`."""

    relation: str
    claim: Claim
    tree: Tree | None = None
    """None for a value that was not typed."""
    restates: bool = False
    """Whether it is the question itself."""
    is_pending: bool = False
    """Whether it was typed with a question in it, such as `P(A)`, and so is not yet worked out."""
    where: Boolean = sp.true
    """The support that the answer states, as in `for 0 < x < 1`."""
