"""What the trace holds of statements about events. These are the engine's own objects, so they cost nothing to keep."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.model.answers import Record
from exactbayes.model.model import Model, Seen

if TYPE_CHECKING:
    from exactbayes.inference.events.event_statements import Statements
    from exactbayes.inference.events.peeling import LeafTable
    from exactbayes.inference.events.splitting import SolvedSystem


@dataclass(frozen=True, eq=False)
class EventRecord(Record):
    model: Model
    statements: Statements
    """All of the model's."""
    events: frozenset[sp.Symbol]
    """Those that were asked about or observed."""
    solved: SolvedSystem | None
    """The statements that had to be solved. None if those that matter spell out a network."""


@dataclass(frozen=True, eq=False)
class FixedEvents(EventRecord):
    """The statements fixed the events' joint distribution: that of the `roots` as solved, times each leaf's table."""

    roots: tuple[sp.Symbol, ...]
    leaves: tuple[LeafTable, ...]


@dataclass(frozen=True, eq=False)
class OpenEvents(EventRecord):
    """The statements left that distribution open, so questions were written as formulas in the unknown chances."""

    solved: SolvedSystem
    observations: tuple[Seen, ...]
    formulas: dict[sp.Expr, sp.Expr]
    """For each question, given the observations."""
    methods: tuple[str, ...] = ()
    """How the bounds of a formula were found, each as the end of a sentence."""

    @property
    def seen(self) -> Boolean:
        return sp.And(*(one.event for one in self.observations))
