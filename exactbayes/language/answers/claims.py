"""What someone's answer claims, with the digits that were typed, since those say how far it may be rounded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.cutoffs import FLOAT_ANSWER_DIGITS
from exactbayes.elaborate import arithmetic
from exactbayes.language.grammar.syntax import Tree
from exactbayes.model.laws import Law, Named
from exactbayes.model.spellings import spelled_like


@dataclass(frozen=True)
class Numeral:
    """A number as it was typed. `symbol` stands for it in a template, and `unit` is that of its last digit."""

    symbol: sp.Symbol
    value: sp.Rational
    unit: sp.Rational
    digits: int
    dotted: bool
    """Followed by dots, which say that more digits were cut off."""
    is_float: bool = False
    """So long that floating point made it, and its last digits mean nothing."""
    is_score: bool = False
    """An argument of Φ to two decimals, which is all that a table of it takes."""

    @classmethod
    def of(cls, text: str) -> Numeral:
        number = text.removesuffix("...")
        digits, scale = arithmetic.digits_and_scale(number)
        count = len(str(abs(digits))) if digits else 0
        value, unit = arithmetic.number(number), arithmetic.number(f"1e{scale}")
        is_float = count >= FLOAT_ANSWER_DIGITS and not number.isdecimal()
        return cls(fresh("figure"), value, unit, count, number != text, is_float)


@dataclass(frozen=True)
class Amount:
    """A number, a formula or a label. It is `template` with each figure's symbol at its value."""

    value: sp.Expr
    template: sp.Expr
    figures: tuple[Numeral, ...] = ()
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
    brackets: str = ""
    """The two that it was typed between."""


@dataclass(frozen=True)
class ClaimedLaw:
    """A distribution. `entries` has a family's arguments by keyword, or each row of a table by its key."""

    law: Law
    template: Law
    figures: tuple[Numeral, ...] = ()
    entries: Mapping[str | tuple[sp.Expr, ...], Claim] = field(default_factory=dict)
    rereadings: tuple[str, ...] = ()
    """If its arguments took their names from the prior, the text with each way to name them."""


Claim: TypeAlias = Amount | Several | ClaimedLaw


def paired(first: Claim, second: Claim) -> list[tuple[Claim, Claim]]:
    """Each entry of one list or distribution with the same entry of another; no pairs if their shapes differ."""
    if isinstance(first, Several) and isinstance(second, Several):
        ones, others = (first.centred, second.centred) if second.centred else (first.items, second.items)
        return list(zip(ones, others, strict=True)) if len(ones) == len(others) else []
    if not (isinstance(first, ClaimedLaw) and isinstance(second, ClaimedLaw)):
        return []
    entries = dict(first.entries)
    if isinstance(first.law, Named) and isinstance(second.law, Named):
        if first.law.family is not second.law.family:
            return []
        # An argument under another keyword, such as a variance after an sd, is a formula in the typed ones.
        if respelt := spelled_like(first.law, second.law):
            entries = {key: entries.get(key) or Amount(value, value, first.figures) for key, value in respelt}
    if entries.keys() != second.entries.keys():
        return []
    return [(entry, second.entries[key]) for key, entry in entries.items()]


def value_of(claim: Claim) -> sp.Basic | None:
    """A number or formula, or a tuple for a list. None for a distribution."""
    if isinstance(claim, Several):
        values = [value_of(item) for item in claim.items]
        return None if None in values else sp.Tuple(*values)
    return None if isinstance(claim, ClaimedLaw) else claim.value


def entries_of(claim: Claim) -> tuple[Claim, ...]:
    """A list's items or a distribution's entries; none for a number."""
    if isinstance(claim, Amount):
        return ()
    return claim.items if isinstance(claim, Several) else tuple(claim.entries.values())


def figures_of(claim: Claim) -> Iterator[Numeral]:
    if not isinstance(claim, Several):
        yield from claim.figures
    for entry in entries_of(claim):
        yield from figures_of(entry)


@dataclass(frozen=True)
class AnswerStep:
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
