"""Trying a presentation. One that the trace does not bear out declines, and leaves no mark on what the reader knows."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp

from exactbayes.derivation.memory import ReaderMemory
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.work import Calculation, Work
from exactbayes.derivation.written import Tinted, meaning
from exactbayes.errors import ExactBayesError
from exactbayes.model.questions import Query


def attempt(memory: ReaderMemory, steps: Iterable[Work]) -> list[Work] | None:
    """The steps of a generator that has not started, or None if it declines. Each value that they reach is remembered.

    It declines where the trace lacks a quantity, or where the algebra that would set one out gives up.
    """
    before, found = memory.copy(), []
    try:
        for step in steps:
            if isinstance(step, Calculation):
                if not step.lines:
                    continue
                if not step.value.has(Query) and not any(line.proportional for line in step.lines):
                    memory.values[untinted(step.left)] = meaning(step.value)
            found.append(step)
    except (NotRecorded, ExactBayesError):
        memory.restore(before)
        return None
    return found


def optional(memory: ReaderMemory, steps: Iterable[Work]) -> list[Work]:
    """Steps that a solution is complete without."""
    return attempt(memory, steps) or []


def untinted(value: sp.Expr) -> sp.Expr:
    return value.args[0] if isinstance(value, Tinted) else value
