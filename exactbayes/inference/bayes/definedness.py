"""Refusing what has no value with positive probability, such as `sqrt(x)` of a normal x or `k/n` of a Poisson n.

The engine would integrate over the values at which a formula is defined, and drop the others without a word. So each
formula's domain is tested first. Most follow from the variables' ranges. For any other, the event that it fails is
weighed, with the observations that do not themselves rest on a formula still in doubt.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import NO_VALUE, Item, Lookup
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.domains import Domains, all_of, fails_only_at_points, substituted
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Limit, Place, Unsupported, Wording
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.counts.planning import weighed
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, SymbolicRows
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.results import no_value
from exactbayes.model import laws
from exactbayes.model.conditional_tables import ConditionalTable, TableCases
from exactbayes.model.dependencies import ancestry, symbols_of
from exactbayes.model.guarded_laws import GuardedLaws, explicit
from exactbayes.model.model import Likelihood, Observation, Seen, Variable
from exactbayes.model.ranks import is_rank
from exactbayes.model.sequences import Aggregate, Element, OrderStatistic, Statistic, Summary

_FEWEST_DRAWS = {Summary.MEAN: 1, Summary.MIN: 1, Summary.MAX: 1, Summary.VAR: 2, Summary.SD: 2}


class _InRanges(Domains):
    """Domains without the conditions that the variables' ranges prove."""

    def __init__(self, ranges: VariableRanges) -> None:
        super().__init__()
        self.ranges = ranges

    def own(self, node: sp.Basic) -> Boolean:
        if isinstance(node, Item) and not self.ranges.holds_random(node.args[1]):
            return sp.true  # a list that is too short is refused where it is read
        if isinstance(node, Lookup):
            key = node.args[0]
            values = self.ranges.listed(key.sequence if isinstance(key, Element) else self.ranges.origins.get(key, key))
            if values and set(values) <= set(node.args[1]):
                return sp.true
        needed = super().own(node)
        if isinstance(node, Aggregate) and node.summary in _FEWEST_DRAWS:
            needed = node.high - node.low + 1 >= _FEWEST_DRAWS[node.summary]
        if isinstance(node, OrderStatistic):
            needed = is_rank(node.rank, node.high - node.low + 1)
        return all_of(part for part in conjuncts([needed]) if not self.ranges.proves(part))

    def of_cases(self, cases: GuardedLaws, own: Sequence[sp.Symbol]) -> Boolean:
        """The domain of a law, without what a formula needs of its own variable: validation sees to that."""
        if isinstance(cases, ConditionalTable):
            return self.of_all(cases.symbols)
        found = []
        for holds, law in cases:
            needed = conjuncts([self.of_all(laws.expressions(law))])
            arguments = all_of(part for part in needed if not (isinstance(law, laws.Formula) and part.has(*own)))
            found += [self.of(holds), sp.true if arguments is sp.true else ~holds | arguments]
        return all_of(found)


@lru_cache(maxsize=64)
def _domains(ranges: VariableRanges) -> _InRanges:
    return _InRanges(ranges)


@lru_cache(maxsize=64)
def _doubtful(ranges: VariableRanges) -> frozenset[sp.Symbol]:
    def is_doubtful(variable: Variable) -> bool:
        if isinstance(variable.cases, TableCases):
            return False
        own = variable.symbols if variable.index is None else ()
        return _domains(ranges).of_cases(explicit(variable.all_cases), own) is not sp.true

    return frozenset(symbol for variable in filter(is_doubtful, ranges.model.variables) for symbol in variable.symbols)


def is_in_doubt(ranges: VariableRanges, observations: Sequence[Observation], asked: Sequence[sp.Basic]) -> bool:
    """Whether any formula may lack a value, by a quick test with no draw written out."""
    formulas = [*asked, *(required.holds for required in ranges.model.requirements)]
    formulas += [seen.event for seen in observations if isinstance(seen, Seen)]
    formulas += [seen.formula for seen in observations if isinstance(seen, Likelihood)]
    if _domains(ranges).of_all(formulas) is not sp.true:
        return True
    doubtful = _doubtful(ranges)
    if not doubtful:
        return False
    mentioned = set().union(*map(symbols_of, observations), *(formula.free_symbols for formula in formulas))
    return not doubtful.isdisjoint(ancestry(ranges.model, mentioned))


class DefinednessCheck:
    """Tests the laws, then the observed events, then what is asked. `evidence` is what has been found sound so far."""

    def __init__(self, network: GroundNetwork, ranges: VariableRanges) -> None:
        self.network, self.ranges = network, ranges
        self.domains = _InRanges(ranges)
        self.evidence = GroundNetwork()

    def needs(self, asked: Sequence[sp.Basic]) -> Iterator[Boolean]:
        """What the symbols must meet for every formula to have a value."""
        doubts = self._of_laws()
        unsure = self._descendants([node for node, _ in doubts])
        events = [(part, place) for event, place in self.network.events for part in clauses(event)]
        seen = [node for node in self.network.nodes if len(node.unknowns) < len(node.own)]
        doubted = {node for node, _ in doubts}

        def is_sound(formula: sp.Basic) -> bool:
            return self.domains.of(formula) is sp.true and not formula.has(*unsure)

        self.evidence.nodes = [node for node in seen if unsure.isdisjoint(node.mentions) and node not in doubted]
        self.evidence.events = [(event, place) for event, place in events if is_sound(event)]
        self.evidence.factors = [(formula, place) for formula, place in self.network.factors if is_sound(formula)]
        for node, needed in doubts:
            yield from self._tested(needed, node.template.place)

        self.evidence.nodes = seen
        places = {event: place for event, place in events if (event, place) not in self.evidence.events}
        for event in self.domains.in_order(list(places)):
            yield from self._tested(self.domains.of(event), places[event])
            self.evidence.events.append((event, places[event]))
        for formula, place in self.network.factors:
            yield from self._tested(self.domains.of(formula), place)
        self.evidence.factors = self.network.factors
        yield from self._tested(self.domains.of_all(asked), None)

    def _of_laws(self) -> list[tuple[DrawNode, Boolean]]:
        """The laws in doubt. A definition matters only where it is used, so its domain goes with its name."""
        doubts = []
        for node in self.network.nodes:
            needed = self.domains.of_cases(node.cases, node.own)
            if needed is not sp.true and node.data:
                needed = _at_rows(needed, node)
            if needed is sp.true:
                continue
            if node.unknowns and len(node.cases) == 1 and isinstance(node.cases[0][1], laws.Point):
                self.domains.of_name[node.unknowns[0]] = needed
            else:
                doubts.append((node, needed))
        return doubts

    def _descendants(self, nodes: list[DrawNode]) -> set[sp.Symbol]:
        found = {symbol for node in nodes for symbol in node.unknowns}
        for node in self.network.nodes:
            if not found.isdisjoint(node.mentions):
                found.update(node.unknowns)
        return found

    def _tested(self, needed: Boolean, place: Place | None) -> Iterator[Boolean]:
        """What the symbols must meet for the condition to be certain."""
        for part in conjuncts([needed]):
            failing = self._failing(part)
            if failing is sp.true:
                raise no_value(place)
            # Symbolic data at which their own law is meaningless could not have been seen.
            if failing is not sp.false and not (place and failing.has(Statistic)):
                yield from conjuncts([~failing])

    def _failing(self, needed: Boolean) -> Boolean:
        """The condition on the symbols under which this one fails with positive probability."""
        if needed.has(NO_VALUE):
            return sp.true
        facts = self.ranges.around(needed.free_symbols)
        if facts.holds(needed):
            return sp.false
        try:
            prior = self._total(GroundNetwork(), ~needed)
            # Only an observed equation can make certain what has probability 0 beforehand.
            has_equation = any(event.has(sp.Eq) for event, _ in self.evidence.events)
            if prior.order is None or (prior.order > 0 and not has_equation):
                return sp.false
            order, total = self._total(self.evidence, sp.true).order, self._total(self.evidence, ~needed)
        except (Limit, Unsupported):
            continuous = {symbol for symbol in needed.free_symbols if not facts.whole(symbol)}
            if fails_only_at_points(needed, continuous) or facts.witness(~needed) is None:
                return sp.false
            raise Unsupported(
                "whether this is defined for all values that have positive probability could not be decided",
                "Guard each root, log or divisor, as in "
                + Wording("`sqrt(max(x, 0))` or `k/n if n > 0 else 0`.", "`where(n > 0, k/n, 0)`."),
            ) from None
        if order is None:  # the observations are impossible, which is refused in its own words
            return sp.false
        parts = [part for part in total.parts if part.region.order <= order and tidy(part.value, total.facts) != 0]
        failing = sp.Or(*(part.holds for part in parts))
        verdict = total.facts.holds(failing)
        return failing if verdict is None else sp.S(verdict)

    def _total(self, evidence: GroundNetwork, event: Boolean) -> Total:
        """The weight of the evidence and the event, with just the nodes that they descend from."""
        events = [*evidence.events, (event, None)]
        wanted = set().union(*(part.free_symbols for part, _ in (*events, *evidence.factors)))
        nodes, observed = [], set(evidence.nodes)
        for node in reversed(self.network.nodes):
            if node in observed or not wanted.isdisjoint(node.unknowns):
                nodes.append(node)
                wanted.update(node.mentions)
        return Total.of(weighed(replace(evidence, nodes=nodes[::-1], events=events), self.ranges))


def _at_rows(needed: Boolean, node: DrawNode) -> Boolean:
    """The condition for each row of a plate's data."""
    if isinstance(node.rows, SymbolicRows):
        return all_of(part for part in conjuncts([needed]) if not part.has(*node.data))
    used = [position for position, slot in enumerate(node.data) if slot in needed.free_symbols]
    rows = dict.fromkeys(tuple(row[position] for position in used) for row, _ in node.rows)
    slots = [node.data[position] for position in used]
    return all_of(substituted(needed, dict(zip(slots, row, strict=True))) for row in rows)
