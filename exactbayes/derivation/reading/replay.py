"""Reading a recorded elimination part of the way.

A weighing records its factors and each removal of a variable. To replay it with some variables kept is to follow those
removals that do not need them. For a prior, only the laws of the variables and their ancestors are replayed. With
θ ~ Beta(2, 3) and some tosses, the weighing of the data has two factors and one removal: keeping θ gives prior times
likelihood, and the first factor alone gives the prior.

Nothing is integrated here. A few finite variables that the record has left are added up, as a reader would by hand.
Anything more is `NotRecorded`.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import sympy as sp

from exactbayes import limits
from exactbayes.errors import Limit
from exactbayes.inference.elimination.deferral import caught_up
from exactbayes.inference.elimination.eliminator import FactorGraph
from exactbayes.inference.elimination.records import FactorSource, Removal
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weighing import Weighing

_MOST_ADDED_UP = 4  # variables
_MOST_CELLS = 50_000


class NotRecorded(Exception):
    """The trace does not hold something that a presentation needs, so that presentation does not apply."""


def with_ancestors(
    weighing: Weighing, chosen: Collection[FactorSource], wanted: Collection[sp.Symbol]
) -> list[FactorSource]:
    """The chosen sources, with the laws of their variables and of those wanted, and of all that these descend from."""
    found, symbols = [], set(wanted)
    for source in reversed(weighing.sources):
        if source in chosen or not symbols.isdisjoint(source.unknowns):
            found.append(source)
            symbols |= source.symbols
    return found[::-1]


def replayed(
    weighing: Weighing, sources: Sequence[FactorSource], kept: tuple[sp.Symbol, ...], extra: Sequence[Factor] = ()
) -> Weighing:
    """The product of these sources and any `extra` factors, with only the `kept` variables left."""
    graph = FactorGraph([*(factor for source in sources for factor in source.factors), *extra])
    removals = []
    for removal in weighing.removals:
        holding = {factor for x in removal.variables for factor in graph.holding[x]}
        if holding and holding == set(removal.joined) and set(kept).isdisjoint(removal.variables):
            graph.replace(removal.variables, removal.results)
            removals.append(removal)
    left = [x for x in weighing.variables if graph.holding[x] and x not in kept]
    if len(left) > _MOST_ADDED_UP or not set(left) <= weighing.domains.keys():
        raise NotRecorded
    try:
        with limits.raised(cells=_MOST_CELLS):
            removals += [_added_up(graph, x, weighing) for x in left]
    except Limit:
        raise NotRecorded from None
    factors = [caught_up(factor, weighing.domains) for factor in graph.factors]
    return replace(weighing, factors=factors, kept=kept, sources=tuple(sources), removals=tuple(removals))


def _added_up(graph: FactorGraph, x: sp.Symbol, weighing: Weighing) -> Removal:
    joined = tuple(graph.holding[x])
    results = (product([caught_up(factor, weighing.domains) for factor in joined]).without(x),)
    return Removal((x,), frozenset(graph.replace((x,), results)), joined, results)
