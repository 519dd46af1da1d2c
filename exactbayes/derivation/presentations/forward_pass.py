"""The forward pass along a short hidden chain: predict each state from the last, and update it on its signal.

It applies only where the trace is that pass. Each state's factor holds no unknown but the state before, each signal's
holds only its own state, and the engine removed the states in order.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.reading.recorded import are_same
from exactbayes.derivation.reading.replay import replayed
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Note, Steps, Tabulation, Word
from exactbayes.derivation.written import Typed, posterior, prior
from exactbayes.inference.bayes.marginal_reader import MarginalReader
from exactbayes.inference.elimination.records import FactorSource
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.grounding.network import DrawNode
from exactbayes.model.evaluation import symbolic
from exactbayes.model.model import ObservedSample
from exactbayes.model.sequences import Element

_LONGEST_CHAIN = 8
_MOST_STATES = 3


@dataclass(frozen=True)
class _Link:
    """One step of the chain. Only the states before the first signal have none."""

    symbol: sp.Symbol
    state: Element
    law: FactorSource
    signal: FactorSource | None


@dataclass(frozen=True)
class HiddenChain:
    weighing: Weighing
    links: list[_Link]

    @property
    def last_state(self) -> Element:
        return self.links[-1].state

    @staticmethod
    def of(stage: Stage) -> HiddenChain | None:
        """If the weighing of the data was a forward pass."""
        if not all(isinstance(seen, ObservedSample) for seen in stage.observations):
            return None
        for record in stage.recorded.weighings:
            if not record.keep and record.times == 1 and are_same(record.observations, stage.observations):
                links = _links(record.weighing)
                return HiddenChain(record.weighing, links) if links else None
        return None


def _links(weighing: Weighing) -> list[_Link]:
    """Empty unless the factors form a chain."""
    variables = weighing.rules.variables.union(weighing.domains)
    order = [x for removal in weighing.removals for x in removal.variables]
    if not 0 < len(order) <= _LONGEST_CHAIN + 1 or not set(order) <= weighing.domains.keys():
        return []
    laws: dict[sp.Symbol, FactorSource] = {}
    signals: dict[sp.Symbol, FactorSource] = {}
    for source in weighing.sources:
        node = source.origin
        if not isinstance(node, DrawNode) or len(node.draws) != 1 or not isinstance(node.draws[0], Element):
            return []
        parents = variables.intersection(node.mentions)
        if source.is_law:
            laws[node.own[0]] = source
            place = order.index(node.own[0])
            if parents != set(order[:place][-1:]):
                return []
        elif len(parents) == 1 and node.is_single and not parents <= signals.keys():
            signals[parents.pop()] = source
        else:
            return []
    links = [_Link(x, weighing.meanings[x], laws[x], signals.get(x)) for x in order]
    chain, first = links[0].state.sequence, links[0].state.index
    is_in_order = all(link.state == Element(chain, first + place) for place, link in enumerate(links))
    signalled = [link for link in links if link.signal]
    is_whole = bool(signalled) and links[-len(signalled) :] == signalled and len(signalled) <= _LONGEST_CHAIN
    sequences = {_signal(link)[0].sequence for link in signalled}
    is_aligned = all(_signal(link)[0].index == link.state.index for link in signalled)
    has_few_states = all(2 <= len(weighing.domains[link.symbol]) <= _MOST_STATES for link in signalled)
    is_chain = bool(weighing.rules.ranges.model.owners[chain].starts)
    return (
        links if is_in_order and is_whole and len(sequences) == 1 and is_aligned and has_few_states and is_chain else []
    )


def _signal(link: _Link) -> tuple[Element, sp.Expr]:
    """The draw that was observed, and its value."""
    node = link.signal.origin if link.signal else None
    assert isinstance(node, DrawNode)
    return node.draws[0], node.with_data()[1][node.own[0]]


def last_state(stage: Stage) -> Element | None:
    """Where the data end, if they are signals from such a chain."""
    chain = HiddenChain.of(stage)
    return chain.last_state if chain else None


def is_filtered(stage: Stage, parts: Parts) -> bool:
    """Whether the forward pass ends in their posterior."""
    return len(parts) == 1 and isinstance(parts[0], Element) and parts[0] == last_state(stage)


def forward_pass(stage: Stage) -> Steps:
    chain = HiddenChain.of(stage)
    if chain is None or not stage.memory.is_new("filter", stage.observations):
        return
    signalled = [link for link in chain.links if link.signal]
    values = dict.fromkeys(value for link in signalled for value in chain.weighing.domains[link.symbol])
    states = [symbolic(value) for value in values]
    shown = sorted(states) if all(state.is_Rational for state in states) else states
    rows: list[list[Word]] = []
    sources: list[FactorSource] = []

    def chances(link: _Link) -> list[sp.Expr]:
        reader = MarginalReader(replayed(chain.weighing, sources, (link.symbol,)), None)
        weights = reader.marginal((link.symbol,)).atoms
        return [Typed(stage.divided(weights.get((x,), sp.S.Zero), sp.Add(*weights.values()))) for x in shown]

    for link in chain.links:
        sources.append(link.law)
        if link.signal:
            predicted = chances(link)
            sources.append(link.signal)
            rows.append([link.state.index, _signal(link)[1], *map(prior, predicted), *map(posterior, chances(link))])
    sequence = chain.last_state.sequence
    index = stage.model.owners[sequence].index
    events = [sp.Eq(Element(sequence, index), state) for state in shown]
    columns: list[tuple[str, Word]] = [("", index), ("", Element(_signal(signalled[0])[0].sequence, index))]
    columns += [(title, event) for title in ("Predicted", "Filtered") for event in events]
    yield Note(
        "At each step, predict the state from the last by the law of total probability, "
        "and then update it on the new observation by Bayes' rule.",
        title="Forward pass",
    )
    yield Tabulation(columns, rows)
