"""Weights that can be read from the trace: those of some unknowns, given some of the observations.

The engine weighed all the observations at once. A worked solution also shows the prior, the posterior after the first
batch, or the chance of the data under one hypothesis. Each of these is a product of some of the recorded factors. So a
reading leaves out the factors of the observations that are not wanted, picks the rows of a hypothesis, and replays.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, conjuncts, is_known, pinned
from exactbayes.derivation.reading.replay import NotRecorded, replayed, with_ancestors
from exactbayes.inference.elimination.factors import Builder
from exactbayes.inference.elimination.records import FactorSource
from exactbayes.inference.elimination.tables import Factor, finite_among, rows_of
from exactbayes.inference.elimination.tabulation import tabulated
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, Stretch
from exactbayes.inference.trace import Weighed
from exactbayes.model.dependencies import ancestry, symbols_of
from exactbayes.model.model import Likelihood, Observation, Seen
from exactbayes.model.sequences import Aggregate, Element, element_symbol

_MOST_CHECKED = 200  # sources whose parents are looked up
_MOST_RESTORED = 4  # laws


def pieces(observations: Sequence[Observation]) -> list[Observation]:
    """With each `and` taken apart."""
    return [piece for seen in observations for piece in conjuncts(seen)]


def network_symbol(record: Weighed, part: sp.Expr) -> sp.Symbol | None:
    """The unknown of the weighing that stands for a variable, a draw or an expression that it kept."""
    weighing = record.weighing
    if part in record.keep and weighing.kept:
        return weighing.kept[record.keep.index(part)]
    symbol = element_symbol(*part.args) if isinstance(part, Element) else part
    if isinstance(part, Aggregate):
        symbol = next((x for x in weighing.variables if weighing.meanings.get(x) == part), part)
    return symbol if symbol in weighing.domains or symbol in weighing.rules.variables else None


def readings(
    records: Sequence[Weighed],
    graph: DependencyGraph,
    observations: Sequence[Observation],
    parts: Parts,
    times: sp.Expr,
) -> Iterator[Weighing]:
    """The weight of the observations, multiplied by `times`, as a function of the parts, from each record in turn."""
    required = pieces([Seen(one.holds) for one in graph.model.requirements])
    candidates = [_Reading(record, graph, pieces(observations), required) for record in records]
    for reading in sorted(candidates, key=lambda one: len(one.dropped) + len(one.added)):
        if times in (1, reading.record.times):
            with suppress(NotRecorded):
                yield reading.of(parts, is_averaged=times != 1)


class _Reading:
    """Of one record. The `dropped` observations are in it but not wanted, and the `added` ones the other way round."""

    def __init__(
        self, record: Weighed, graph: DependencyGraph, wanted: list[Observation], required: list[Observation]
    ) -> None:
        self.record, self.weighing, self.graph = record, record.weighing, graph
        recorded = pieces(record.observations)
        self.dropped = tuple(one for one in recorded if one not in wanted and one not in required)
        self.added = [one for one in wanted if one not in recorded]
        self.shared = [*required, *(one for one in recorded if one in wanted)]

    def of(self, parts: Parts, is_averaged: bool) -> Weighing:
        if self.weighing.blocks:  # their priors and data are no factors of their own
            if self.dropped or self.added or parts != self.record.keep or is_averaged != (self.record.times != 1):
                raise NotRecorded
            return self.weighing
        if self.graph.model.events:
            self._check_events(parts)
        if self.dropped and any(isinstance(source.origin, Stretch) for source in self.weighing.sources):
            raise NotRecorded  # its laws and its data are one table
        chosen = {source for source in self.weighing.sources if self._is_wanted(source, is_averaged)}
        if self.dropped and not chosen:
            self._restore_laws([*parts, *self.graph.parts(*(one.event for one in self.added if isinstance(one, Seen)))])
        kept = tuple(map(self._symbol, parts))
        extra = list(map(self._selection, self.added))
        mentioned = (symbol for factor in extra for symbol in factor.free_symbols.union(factor.scope))
        sources = with_ancestors(self.weighing, chosen, (*kept, *mentioned))
        if self.dropped:
            self._check_untouched(sources)
        return replayed(self.weighing, sources, kept, extra)

    def _check_events(self, parts: Parts) -> None:
        """The engine's tables may hold more events than it needed, whose joint distribution may be open."""
        from exactbayes.inference.events.event_tables import are_in_network  # most models have no events

        model, record = self.graph.model, self.record

        def events_behind(observations: Sequence[Observation], *others: sp.Basic) -> set[sp.Symbol]:
            mentioned = sp.Tuple(*others).free_symbols.union(*map(symbols_of, observations))
            return set(model.events).intersection(ancestry(model, mentioned))

        wanted = events_behind([*self.shared, *self.added], *parts)
        needed = events_behind(record.observations, record.times, *record.keep)
        if not (wanted <= needed or are_in_network(model, wanted)):
            raise NotRecorded

    def _restore_laws(self, parts: list[sp.Expr]) -> None:
        """Tabulate the laws of these parts whole, where the engine left out the rows that the data rule out."""
        weighing = self.weighing
        symbols = [network_symbol(self.record, part) or part for part in parts]
        seen = [source for source in weighing.sources if _own_variables(source).intersection(symbols)]
        sources = with_ancestors(weighing, seen, symbols)
        if len(sources) > _MOST_RESTORED or (all(one.is_law for one in sources) and not self._is_cut(sources)):
            return
        nodes = [one.origin for one in sources if isinstance(one.origin, DrawNode)]
        nodes = [node if node.own == node.unknowns else DrawNode(node.template, draws=node.draws) for node in nodes]
        built = Builder(GroundNetwork(nodes), weighing.rules.ranges)
        laws = tuple(built.sources)
        self.weighing = replace(weighing, domains=built.domains, rules=built.integrator, sources=laws, removals=())
        self.record = replace(self.record, weighing=self.weighing)

    def _is_cut(self, sources: list[FactorSource]) -> bool:
        """Whether an event that is not among the sources has ruled out rows of their tables."""
        finite = {x for source in sources for x in source.unknowns if x in self.weighing.domains}
        others = (source.origin for source in self.weighing.sources if source not in sources)
        events = (one for one in others if isinstance(one, Boolean) and not one.is_Symbol)
        return any(len(event.free_symbols) == 1 and event.free_symbols <= finite for event in events)

    def _symbol(self, part: sp.Expr) -> sp.Symbol:
        symbol = network_symbol(self.record, part)
        if symbol is None:
            raise NotRecorded
        return symbol

    def _is_wanted(self, source: FactorSource, is_averaged: bool) -> bool:
        """Whether it is a factor of data, or the factor to be averaged, that belongs to this reading."""
        if source is self.weighing.averaged:
            return is_averaged
        if source.is_law or not self.dropped:
            return not source.is_law
        if not self.shared:
            return False
        are_dropped = {one in self.dropped for one in source.observations}
        if len(are_dropped) != 1 or not all(one in self.dropped or one in self.shared for one in source.observations):
            raise NotRecorded
        return not are_dropped.pop()

    def _selection(self, seen: Observation) -> Factor:
        """The factor that is 1 where an added event holds."""
        if not isinstance(seen, Seen):
            raise NotRecorded
        event = self.graph.opened(seen.event).xreplace(pinned(self.shared))
        event = event.xreplace({part: self._symbol(part) for part in event.atoms(Aggregate)})
        event = event.xreplace({part: self._symbol(part) for part in self.graph.parts(event)})
        scope = finite_among(event.free_symbols, self.weighing.domains)
        if not event.free_symbols.isdisjoint(self.weighing.rules.variables) and event.has(sp.Eq):
            raise NotRecorded  # it may be a density
        return tabulated(Weight.of(1, event), scope, list(rows_of(scope, self.weighing.domains)))

    def _check_untouched(self, sources: list[FactorSource]) -> None:
        """Decline where a dropped observation has left its mark on these sources.

        The engine puts an observed value into every formula that uses it, and leaves out of a table the rows that an
        event rules out.
        """
        if len(sources) > _MOST_CHECKED or self._is_cut(sources):
            raise NotRecorded
        mentioned = {
            x for seen in self.dropped for part in self.graph.parts(*symbols_of(seen)) for x in part.free_symbols
        }
        for source in sources:
            for part in self._inputs(source):
                is_summary = isinstance(part, Aggregate) and not mentioned.isdisjoint(part.free_symbols)
                is_any_draw = isinstance(part, Element) and not part.index.is_number and part.sequence in mentioned
                if is_summary or is_any_draw or is_known(part, self.dropped):
                    raise NotRecorded

    def _inputs(self, source: FactorSource) -> Parts:
        """The variables and draws of the model on which a source depends."""
        if source is self.weighing.averaged:
            return self.graph.parts(self.record.times)
        if not isinstance(source.origin, DrawNode):
            events = [one.event for one in source.observations if isinstance(one, Seen)]
            return self.graph.parts(
                *events, *(one.formula for one in source.observations if isinstance(one, Likelihood))
            )
        node = source.origin
        if any(one in self.dropped for one in source.observations):
            raise NotRecorded
        if node.draws:
            return self.completed.parents(node.draws[0])
        summaries = [self.weighing.meanings.get(x) for x in node.own]
        if not all(isinstance(summary, Aggregate) for summary in summaries):
            raise NotRecorded  # it was made up on the way, perhaps from the data
        return (*self.graph.parents(summaries[0]), *(summaries if node.unknowns and self._has_draws_seen() else ()))

    def _has_draws_seen(self) -> bool:
        """Whether the values of draws are among the dropped observations."""
        return bool(pinned(self.dropped)) or not all(isinstance(one, Seen) for one in self.dropped)

    @property
    def completed(self) -> DependencyGraph:
        """Events depend on one another as the tables that the engine made of them do."""
        return DependencyGraph(self.weighing.rules.ranges.model) if self.graph.model.events else self.graph


def _own_variables(source: FactorSource) -> set[sp.Symbol]:
    """Those of a node that is no draw of a sequence, observed or not."""
    node = source.origin
    return set(node.own) if isinstance(node, DrawNode) and node.draws == node.own else set()
