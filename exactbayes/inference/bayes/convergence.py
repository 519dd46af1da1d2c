"""Refusing the long run of a periodic chain, unless its law converges from where it starts.

Grounding gives z[oo] the share of the time that the chain spends in each state. That is its limit if, and only if, the
law along the multiples of the period is the same. A coin that is turned over at every step has a limit if it starts
at random, and none if it starts with heads.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.marginal_reader import MarginalReader
from exactbayes.inference.counts.planning import weighed
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.answers import Marginal

_ADVICE = "Ask about a step `n`, or let the chain stay where it is with some chance."


def check_convergence(network: GroundNetwork, ranges: VariableRanges, asked: Sequence[sp.Basic]) -> None:
    """The law that must converge is that of the long run, together with all earlier draws that are used with it."""
    late = {x for node in network.in_phase for x in node.own}
    used = set().union(*(part.free_symbols for part in asked))
    earlier = []
    for node in network.nodes:
        if node in network.in_phase or late.isdisjoint(node.mentions):
            earlier.append(node)
        else:
            late.update(node.unknowns)
            used.update(node.mentions)
    events = [(part, place) for event, place in network.events for part in clauses(event)]
    used.update(*(part.free_symbols for part, _ in (*events, *network.factors) if part.free_symbols & late))
    kept = [x for node in earlier for x in node.unknowns if x in used or node in network.in_phase]
    evidence = GroundNetwork(
        events=[(part, place) for part, place in events if late.isdisjoint(part.free_symbols)],
        factors=[(part, place) for part, place in network.factors if late.isdisjoint(part.free_symbols)],
    )

    def law(nodes: list[DrawNode]) -> Marginal:
        weighing = weighed(replace(evidence, nodes=nodes), ranges, in_fixed_order(kept))
        return MarginalReader(weighing, None).marginal(in_fixed_order(kept))

    usual, in_phase = law(earlier), law([network.in_phase.get(node, node) for node in earlier])
    pairs = [
        (usual.atoms.get(key, sp.S.Zero) / usual.total, in_phase.atoms.get(key, sp.S.Zero) / in_phase.total)
        for key in usual.atoms | in_phase.atoms
    ]
    differences = [left - right for left, right in pairs if not same(left, right, ranges.facts)]
    if not differences and (usual.pieces, usual.total if usual.pieces else 1) == (
        in_phase.pieces,
        in_phase.total if in_phase.pieces else 1,
    ):
        return
    place = next(iter(network.in_phase)).template.place
    if any(map(ranges.facts.nonzero, differences)):
        raise Undefined("this chain is periodic, and from its start its law does not converge", _ADVICE)
    raise Unsupported("this chain is periodic, and its law is not proven to converge from its start", _ADVICE, place)
