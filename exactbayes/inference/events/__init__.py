"""Problems stated as probabilities of events.

Statements that spell out a network become tables at once. The rest need linear programs and polynomial algebra, which
are imported only then.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.inference.events.consistency import allowed, check
from exactbayes.inference.events.event_tables import laws
from exactbayes.model.model import Model, Observation

__all__ = ["Counterexample", "Identity", "allowed", "check", "identity", "laws"]


@dataclass(frozen=True)
class Counterexample:
    """An assignment that the statements allow, and the value that each side has there."""

    atoms: tuple[tuple[Boolean, sp.Expr], ...]
    """Each combination of the events that has positive probability, before any observation."""
    symbols: tuple[tuple[sp.Symbol, sp.Expr], ...]
    left: sp.Expr
    right: sp.Expr


@dataclass(frozen=True)
class Identity:
    """`holds` is None if it was neither proven nor refuted."""

    holds: bool | None
    counterexample: Counterexample | None = None


def identity(model: Model, observations: tuple[Observation, ...], left: sp.Expr, right: sp.Expr) -> Identity:
    """Whether the sides are equal for every assignment that the statements allow and that defines both."""
    from exactbayes.inference.events import identities

    check(model)
    return identities.identity(model, observations, left, right)
