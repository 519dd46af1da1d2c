"""What a model may state apart from its laws: restrictions, assumptions, and what is known of plain events."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.elaborate.faults import Fault, Site
from exactbayes.model.asks import Ask, Gives, Takes
from exactbayes.model.model import EventTie
from exactbayes.model.questions import Query


def requirement(holds: Boolean, at: Site) -> Boolean:
    """The event, once it is seen to restrict some variable."""
    if holds.free_symbols and not at.scope.is_random(holds):
        raise at.refusal(Fault.NOTHING_TO_RESTRICT)
    return holds


def assumption(holds: Boolean, at: Site) -> Boolean:
    """The condition, once it is seen to be about symbols alone, and not plainly false."""
    if at.scope.is_random(holds):
        raise at.refusal(Fault.RANDOM_ASSUMPTION)
    if at.scope.is_fixed(holds):
        raise at.refusal(Fault.TIED_COVARIATES)
    if holds is sp.false:
        raise at.refusal(Fault.FALSE_ASSUMPTION)
    return holds


def check_tie(tie: EventTie, count: int, at: Site) -> None:
    if count < 2:
        raise at.refusal(Fault.TOO_FEW_EVENTS, tie=tie)


def about_events(holds: Boolean, at: Site) -> Boolean:
    """An event in a tie, or a relation between probabilities, once it is seen to be of plain events alone."""
    check_givable((query.ask for query in holds.atoms(Query)), at)
    scope = at.scope
    names = [own.name for own in scope.variables_in(holds) if own not in scope.events]
    if names:
        raise at.refusal(Fault.NOT_A_PLAIN_EVENT, name=min(names))
    return holds


def is_givable(ask: Ask) -> bool:
    """Whether its value can be stated, as the probability or the odds of an event can."""
    return ask.record.takes == (Takes.EVENTS,) and ask.gives in (Gives.CHANCE, Gives.ODDS)


def check_givable(asks: Iterable[Ask], at: Site) -> None:
    others = [ask for ask in asks if not is_givable(ask)]
    if others:
        raise at.refusal(Fault.CANNOT_BE_GIVEN, ask=min(others))
