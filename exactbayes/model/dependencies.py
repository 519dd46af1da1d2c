"""Which variables a variable or an observation depends on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import sympy as sp

from exactbayes.model.guarded_laws import explicit, expressions, symbols_in
from exactbayes.model.model import Likelihood, Model, Observation, Seen, Variable


@lru_cache(maxsize=4096)
def parents_of(variable: Variable) -> frozenset[sp.Symbol]:
    return symbols_in(explicit(variable.all_cases))


def atoms_of(variable: Variable, kind: type) -> set[sp.Expr]:
    return set().union(*(part.atoms(kind) for part in expressions(explicit(variable.all_cases))))


def ancestry(model: Model, symbols: Iterable[sp.Symbol]) -> set[sp.Symbol]:
    """The symbols, and all that they descend from. Sequences may hold earlier draws of each other."""
    found = set(symbols)
    waiting = list(found)
    while waiting:
        variable = model.owners.get(waiting.pop())
        if variable:
            waiting += parents_of(variable) - found
            found |= parents_of(variable)
    return found


def symbols_of(observation: Observation) -> Iterable[sp.Symbol]:
    if isinstance(observation, Seen | Likelihood):
        return set((observation.event if isinstance(observation, Seen) else observation.formula).free_symbols)
    return observation.symbols
