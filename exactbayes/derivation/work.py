"""What a worked solution is made of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.derivation.written import DataLetter
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Answer

Item = TypeVar("Item")
Word: TypeAlias = str | sp.Basic
"""Prose, or something to be set as mathematics."""
Ranges: TypeAlias = Sequence[tuple[sp.Expr, Span]]


class Note:
    """A paragraph, with a title in bold at its start if it opens a part of the solution."""

    def __init__(self, *words: Word, title: str = "") -> None:
        self.words = words
        self.title = title


class Line:
    """A value that equals the one before it, or is `proportional` to it, and the reason why."""

    def __init__(self, value: sp.Expr, *reason: Word, proportional: bool = False) -> None:
        self.value = value
        self.reason = reason
        self.proportional = proportional


@dataclass(eq=False)
class Calculation:
    """`left` and its lines, which hold `where` each variable is in its span. A `final` one ends in that answer."""

    left: sp.Expr
    lines: Sequence[Line]
    where: Ranges = ()
    final: Answer | None = None

    @property
    def value(self) -> sp.Expr:
        return self.lines[-1].value


@dataclass(eq=False)
class Tabulation:
    """Each column has a title and a formula under it; either may be empty. A row of None stands for those left out."""

    columns: Sequence[tuple[str, Word]]
    rows: Sequence[Sequence[Word] | None]
    totals: Sequence[Word] = ()


@dataclass(frozen=True)
class Branch:
    """One hypothesis of a tree, with its probability and that of the observed event under it."""

    event: sp.Basic
    prior: sp.Rational
    likelihood: sp.Rational


@dataclass(eq=False)
class ProbabilityTree:
    """Each branch forks into the event that was seen and its opposite. Counts are out of a `population`."""

    branches: Sequence[Branch]
    outcomes: tuple[sp.Basic, sp.Basic]
    population: int | None


@dataclass(eq=False)
class Conclusion:
    """One of the engine's answers, with its question written in full as `asked`."""

    asked: sp.Expr
    answer: Answer
    final: bool = False


@dataclass(eq=False)
class Letter:
    """Says what a letter stands for."""

    letter: DataLetter


@dataclass(eq=False)
class Definitions:
    """Says what value each of these shorthands stands for."""

    letters: Sequence[sp.Expr]
    title: str = ""
    values: Sequence[sp.Expr] = ()
    """As they are shown. The explainer fills them in."""


Work: TypeAlias = Letter | Definitions | Note | Calculation | Tabulation | ProbabilityTree | Conclusion | Reasoned
Steps: TypeAlias = Iterator[Work]


def listed(items: Iterable[Item]) -> list[Item | str]:
    """With commas between them, and "and" before the last."""
    *first, last = items
    words: list[Item | str] = [word for item in first for word in (", ", item)]
    return [*words[1:], " and ", last] if first else [last]


def together(parts: Sequence[sp.Expr]) -> sp.Basic:
    return sp.Tuple(*parts) if len(parts) > 1 else parts[0]
