"""What is concluded of someone's answer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.model.answers import Answer

if TYPE_CHECKING:
    from exactbayes.language.answers.claims import AnswerStep


MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""The sign of each inequality, with that which it has when its sides are swapped."""


class Grade(StrEnum):
    """From best to worst."""

    CORRECT = "correct"
    ROUNDED = "rounded"
    UNDECIDED = "undecided"
    WRONG = "wrong"
    UNREADABLE = "unreadable"

    @property
    def passes(self) -> bool:
        return self in (Grade.CORRECT, Grade.ROUNDED)

    @property
    def rank(self) -> int:
        return list(Grade).index(self)


@dataclass(frozen=True)
class Witness:
    """Where two sides differ: in which entry, at which values, or under which probabilities of the events."""

    claimed: sp.Expr
    expected: sp.Expr
    entry: str = ""
    point: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    chances: tuple[tuple[Boolean, sp.Expr], ...] = ()


@dataclass(frozen=True)
class Fit:
    """How one claim compares with one result."""

    grade: Grade
    witness: Witness | None = None
    reason: str = ""


CORRECT, ROUNDED, UNDECIDED, WRONG = (Fit(grade) for grade in list(Grade)[:4])


def worst(fits: Iterable[Fit]) -> Fit:
    """The first fit of the worst grade. None is looked at after one that is wrong."""
    found = CORRECT
    for fit in fits:
        if fit.grade.rank > found.grade.rank:
            found = fit
        if found.grade is Grade.WRONG:
            break
    return found


Words = tuple[str | sp.Basic, ...]
"""A sentence: prose, with mathematics in between."""


@dataclass(frozen=True, kw_only=True)
class Judgement(Answer):
    grade: Grade
    relation: str = "="
    typed: str = ""
    """The answer as it was given; empty if it was given as a value."""
    terms: tuple[AnswerStep, ...] = ()
    """The answer as it was read."""
    right: Answer | None = None
    link: int | None = None
    """The first bad link of a wrong answer, from 1."""
    mistake: str | None = None
    """The id of the likeliest mistake, such as `transposed-conditional`."""
    explanation: Words = ()
    is_guess: bool = False
    """Whether the explanation is only the likeliest one."""
    witness: Witness | None = None
    reason: str = ""
    """Why the answer is unreadable or undecided, or is wrong in its shape; or how far a rounded one is right."""

    @property
    def passed(self) -> bool:
        return self.grade.passes

    @property
    def is_inequality(self) -> bool:
        """Whether its terms are bounds on the answer, each under its own sign."""
        return self.relation in MIRRORED
