"""Parts of a model that only the question ties together.

With two samples, each with an unknown mean and variance, a question about the difference of the means links all four
unknowns. But each variance belongs to one sample alone, and the question needs only the law of each mean. So what is
private to a part goes first, and what is left is as small as the question.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

import sympy as sp

from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.inference.elimination.records import FactorSource
from exactbayes.inference.grounding.network import DrawNode


def private_variables(
    sources: Sequence[FactorSource],
    unknowns: Collection[sp.Symbol],
    kept: Collection[sp.Symbol],
    defined: set[sp.Symbol],
) -> list[set[sp.Symbol]]:
    """For each part that is tied to another only by events, factors and definitions: the variables that none holds."""
    symbols = {source: {x for x in source.symbols if x in unknowns} for source in sources}
    ties = {source: None for source in sources if not isinstance(source.origin, DrawNode)}
    while True:
        inner = [source for source in sources if source not in ties]
        part_of = _components([symbols[source] for source in inner])
        tied = [tie for tie in ties if len({id(part_of.get(x, x)) for x in symbols[tie]}) > 1]
        shared = set(kept).union(*(symbols[tie] for tie in tied))
        parts = {id(part_of[x]): part_of[x] for x in in_fixed_order(shared) if x in part_of}
        if tied and len(parts) > 1:
            return [part - shared for part in parts.values() if part - shared]
        outer = set(kept).union(*(symbols[tie] for tie in ties))
        # A definition that only the question uses is part of the question.
        used = set().union(*(symbols[source].difference(source.unknowns) for source in inner))
        peeled = [source for source in inner if source.unknowns and set(source.unknowns) <= (outer & defined) - used]
        if not peeled:
            return []
        ties |= dict.fromkeys(peeled)


def _components(groups: Sequence[set[sp.Symbol]]) -> dict[sp.Symbol, set[sp.Symbol]]:
    """Each symbol with all those to which the groups connect it."""
    found: dict[sp.Symbol, set[sp.Symbol]] = {}
    for group in groups:
        touched = {id(part): part for part in (found.setdefault(x, {x}) for x in group)}
        largest = max(touched.values(), key=len, default=set())
        for part in touched.values():
            if part is not largest:
                largest |= part
                found |= dict.fromkeys(part, largest)
    return found
