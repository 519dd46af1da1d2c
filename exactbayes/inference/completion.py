"""Giving a law to what has none yet: the events that a question needs, and Jeffreys priors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from exactbayes.errors import Unsupported
from exactbayes.inference.grounding.network import explicit, expressions, symbols_in
from exactbayes.model.laws import Jeffreys
from exactbayes.model.model import Likelihood, Model, Observation, Seen, Variable


class Undetermined(Unsupported):
    """The statements leave open the joint probabilities of events that the question needs."""


@lru_cache(maxsize=4096)
def parents_of(variable: Variable) -> frozenset[sp.Symbol]:
    return symbols_in(explicit(variable.all_cases))


def atoms_of(variable: Variable, kind: type) -> set[sp.Expr]:
    return set().union(*(part.atoms(kind) for part in expressions(explicit(variable.all_cases))))


def ancestry(model: Model, symbols: Iterable[sp.Symbol]) -> set[sp.Symbol]:
    found = set(symbols)
    for variable in reversed(model.variables):
        if not found.isdisjoint(variable.symbols):
            found |= parents_of(variable)
    return found


def symbols_of(observation: Observation) -> Iterable[sp.Symbol]:
    if isinstance(observation, Seen | Likelihood):
        return set((observation.event if isinstance(observation, Seen) else observation.formula).free_symbols)
    return observation.symbols


def completed(model: Model, observations: Sequence[Observation], asked: Sequence[sp.Basic]) -> Model:
    pending = any(isinstance(case.law, Jeffreys) for variable in model.variables for case in variable.cases)
    if not (model.events or pending):
        return model
    mentioned = set().union(*map(symbols_of, observations), *(expression.free_symbols for expression in asked))
    return _completed(model, frozenset(ancestry(model, mentioned)))


@lru_cache(maxsize=256)
def _completed(model: Model, needed: frozenset[sp.Symbol]) -> Model:
    variables = list(model.variables)
    for position, variable in enumerate(variables):
        if variable.symbols[0] in needed and any(isinstance(case.law, Jeffreys) for case in variable.cases):
            from exactbayes.inference.jeffreys import with_jeffreys  # it solves models of its own

            variables[position] = with_jeffreys(model, variable)
    if events := needed.intersection(model.events):
        from exactbayes.inference.events import laws  # most models have no events

        if (tables := laws(model, events)) is None:
            names = ", ".join(event.name for event in model.events if event in events)
            raise Undetermined(
                f"the statements do not fix the joint probabilities of {names}",
                "Give more probabilities, or say which events are independent.",
            )
        variables[:0] = tables
    return replace(model, variables=tuple(variables), events=(), statements=())
