"""Giving a law to what has none yet: the events that a question needs, and Jeffreys priors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.model.answers import Trace
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.dependencies import ancestry, symbols_of
from exactbayes.model.laws import Jeffreys
from exactbayes.model.model import Model, Observation


class Undetermined(Unsupported):
    """The statements leave open the joint probabilities of events that the question needs."""


def completed(
    model: Model, observations: Sequence[Observation], asked: Sequence[sp.Basic], weigh: Callable[..., Weighing]
) -> tuple[Model, Trace]:
    """The model with those laws, and how the events got theirs.

    `weigh` is for the Fisher information, which is a mean in a small model of its own.
    """
    pending = any(isinstance(law, Jeffreys) for variable in model.variables for law in kinds_of_law(variable.cases))
    if not (model.events or pending):
        return model, ()
    mentioned = set().union(*map(symbols_of, observations), *(expression.free_symbols for expression in asked))
    return _completed(model, frozenset(ancestry(model, mentioned)), weigh)


@lru_cache(maxsize=256)
def _completed(model: Model, needed: frozenset[sp.Symbol], weigh: Callable[..., Weighing]) -> tuple[Model, Trace]:
    # The trace stays outside the completed model, which keys other caches: different statements may give equal tables.
    trace: Trace = ()
    variables = list(model.variables)
    for position, variable in enumerate(variables):
        if needed.isdisjoint(variable.symbols):
            continue
        if any(isinstance(law, Jeffreys) for law in kinds_of_law(variable.cases)):
            from exactbayes.inference.bayes.jeffreys import with_jeffreys  # few models have one

            variables[position], prior = with_jeffreys(model, variable, weigh)
            trace += (prior,)
    if events := needed.intersection(model.events):
        from exactbayes.inference.events.event_tables import as_variables  # most models have no events

        found = as_variables(model, events)
        if found is None:
            names = ", ".join(event.name for event in model.events if event in events)
            raise Undetermined(
                f"the statements do not fix the joint probabilities of {names}",
                "Give more probabilities, or say which events are independent.",
            )
        tables, record = found
        variables, trace = [*tables, *variables], (*trace, record)
    return replace(model, variables=tuple(variables), events=(), statements=()), trace
