"""What the engine's trace says: the only source of the numbers and formulas in a worked solution.

Each method looks a quantity up, or reads it from recorded factors. None of them asks the engine anything, and each
raises `NotRecorded` if the trace does not hold what is wanted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import sympy as sp

from exactbayes.calculus.algebra.exact import long_quotient
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, pinned
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import network_symbol, pieces, readings
from exactbayes.inference.bayes.marginal_reader import MarginalReader, names_for
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode
from exactbayes.inference.trace import Marginalized, Weighed
from exactbayes.model.answers import Answer, Distribution, Marginal, Record, Trace, Value
from exactbayes.model.evaluation import is_plain
from exactbayes.model.model import Observation, Seen
from exactbayes.model.questions import Find, Query

Kind = TypeVar("Kind", bound=Record)
Observations = tuple[Observation, ...]


def flattened(trace: Trace) -> Iterator[Record]:
    """Each record, and those of each inner question."""
    for record in trace:
        if isinstance(record, Answer):
            yield from flattened(record.trace)
        yield record


def are_same(one: Sequence[Observation], other: Sequence[Observation]) -> bool:
    """Whether they say the same, in whatever order."""
    ones, others = pieces(one), pieces(other)
    return all(piece in others for piece in ones) and all(piece in ones for piece in others)


@dataclass(frozen=True)
class TotalWeight:
    """The weight of some observations."""

    value: sp.Expr | None
    """None if it is infinite."""
    order: int | None
    is_improper: bool
    weighing: Weighing


@dataclass(frozen=True)
class Weights:
    """Those of some unknowns and some observations, as a `Marginal` whose total only undoes a common denominator."""

    marginal: Marginal
    is_improper: bool
    weighing: Weighing

    def given_by(self, observations: Observations) -> tuple[sp.Expr, Span] | None:
        """The factor that these observations gave, if it is one formula in the one unknown, on one range of it."""
        if self.weighing.blocks:
            return None
        [x], wanted, rules = self.weighing.kept, pieces(observations), self.weighing.rules
        sources = [one for one in self.weighing.sources if any(seen in wanted for seen in one.observations)]
        joint = product([factor for source in sources for factor in source.factors])
        terms = () if joint.scope else Weight.of(joint.exact(joint.entries.get((), 0))).terms
        if len(terms) != 1 or joint.free_symbols & rules.variables != {x}:
            return None
        [(region, formula)] = terms
        bounds = frozenset(condition for condition in region.conditions if condition.is_Relational and condition.has(x))
        symbols = joint.free_symbols - {x}
        spans = rules.slices(bounds, x, rules.ranges.around(symbols), self.marginal.pieces[0].spans[0].integer)
        if len(spans) != 1 or spans[0][0] or not bounds:
            return None
        name = {x: self.marginal.variables[0]}
        return formula.xreplace(name), spans[0][1]


class Recorded:
    """The trace of one answer. `earlier` are weighings that the answers before it made, of the same model."""

    def __init__(self, answer: Answer, earlier: Sequence[Weighed], graph: DependencyGraph, facts: Facts) -> None:
        self.answer, self.graph, self.facts = answer, graph, facts
        self._records = list(flattened(answer.trace))
        distinct = {id(one.weighing): one for one in (*self.records(Weighed), *earlier)}
        self.weighings = list(distinct.values())
        self.distributions: dict[Find, Distribution] = {}
        """Those that have been named."""
        self._totals: dict[tuple[Observations, sp.Expr], TotalWeight] = {}
        self._weights: dict[tuple[Observations, Parts, sp.Expr], Weights] = {}

    def records(self, kind: type[Kind]) -> list[Kind]:
        return [record for record in self._records if isinstance(record, kind)]

    def is_asked(self, find: Find) -> bool:
        """Whether it is the question that was answered."""
        own, seen = _unconditioned(self.answer.find.question, self.answer.find.observations)
        return bool(own == find.question) and are_same(seen, find.observations)

    def inner(self, question: sp.Basic, observations: Observations) -> Value | None:
        """The answer to a question that the engine worked out on its way."""
        wanted, seen = _unconditioned(question, observations)
        for found in reversed(self.records(Value)):
            asked, given = _unconditioned(found.find.question, found.find.observations)
            if asked == wanted and are_same(given, seen):
                return found
        return None

    def marginalized(self, observations: Observations, subjects: Parts) -> Marginal | None:
        """A distribution that the engine itself read, before it is divided by its total."""
        for record in self.records(Marginalized):
            if record.subjects == subjects and are_same(record.observations, observations):
                return record.marginal
        return None

    def size(self, observations: Observations, part: sp.Expr) -> int | None:
        """At most how many values it takes; None unless the engine kept a table for it."""
        for record in sorted(self.weighings, key=lambda one: not are_same(one.observations, observations)):
            symbol = network_symbol(record, part)
            if symbol is not None:
                return len(record.weighing.domains[symbol]) if symbol in record.weighing.domains else None
        values = (pinned(record.observations).get(part) for record in self.weighings)
        is_listed = self.graph.is_discrete(part) and any(value is not None and is_plain(value) for value in values)
        return 1 if is_listed else None

    def total(self, observations: Observations, times: sp.Expr = sp.S.One) -> TotalWeight:
        if (observations, times) not in self._totals:
            weighing = self._reading(observations, (), times)
            total = Total.of(weighing)
            is_infinite = total.infinite(total.order, self.facts) == sp.true
            value = None if is_infinite else total.value(total.order, self.facts)
            is_improper = any(part.region.improper for part in total.parts)
            self._totals[observations, times] = TotalWeight(value, total.order, is_improper, weighing)
        return self._totals[observations, times]

    def order_of_part(self, observations: Observations) -> int:
        """Of observations that were weighed only with others, from the factors that they gave."""
        wanted = pieces(observations)
        for record in self.weighings:
            sources = [one for one in record.weighing.sources if any(seen in wanted for seen in one.observations)]
            if not record.weighing.blocks and all(any(seen in one.observations for one in sources) for seen in wanted):
                return sum(map(_order, (factor for one in sources for factor in one.factors)))
        raise NotRecorded

    def weights(self, observations: Observations, parts: Parts, times: sp.Expr = sp.S.One) -> Weights:
        if (observations, parts, times) not in self._weights:
            self._weights[observations, parts, times] = self._read(observations, parts, times)
        return self._weights[observations, parts, times]

    def _read(self, observations: Observations, parts: Parts, times: sp.Expr) -> Weights:
        values = pinned(observations)
        try:
            free, weighing = parts, self._reading(observations, parts, times)
        except NotRecorded:  # a part that was observed is no variable of the weighing
            free = tuple(part for part in parts if part not in values)
            if free == parts:
                raise
            weighing = self._reading(observations, free, times)
        order = None
        with suppress(NotRecorded):
            order = self.total(observations).order
        reader = MarginalReader(weighing, order)
        marginal = reader.marginal(names_for(self.graph.model, free))
        if len({region.order for region in reader.regions}) > 1 or (free != parts and marginal.pieces):
            raise NotRecorded
        if free != parts:
            rows = ((values | dict(zip(free, key, strict=True)), mass) for key, mass in marginal.atoms.items())
            atoms = {tuple(row[part] for part in parts): mass for row, mass in rows}
            marginal = replace(marginal, variables=names_for(self.graph.model, parts), atoms=atoms)
        return Weights(marginal, any(region.improper for region in reader.regions), weighing)

    def _reading(self, observations: Observations, parts: Parts, times: sp.Expr) -> Weighing:
        for weighing in readings(self.weighings, self.graph, observations, parts, times):
            return weighing
        raise NotRecorded

    def hidden(self, observations: Observations, kept: Parts) -> Parts:
        """The unknowns that stand between these parts and the observations, and have been summed or integrated out."""
        weighing = self.weights(observations, kept).weighing
        if weighing.blocks:
            raise NotRecorded
        removed = {x for removal in weighing.removals for x in removal.variables}
        nodes = (source.origin for source in weighing.sources if isinstance(source.origin, DrawNode))
        draws = [draw for node in nodes for x, draw in zip(node.own, node.draws, strict=False) if x in removed]
        events = [one.event for one in observations if isinstance(one, Seen)]
        spoken_of = self.graph.parts(*events)
        hidden = (draw for draw in draws if draw not in spoken_of and self.graph.parts(draw) == (draw,))
        return self.graph.ordered(hidden)

    def ratio(self, top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
        """Tidied, and quick for fractions of very many digits."""
        if bottom == 0:
            raise NotRecorded
        return long_quotient(top, bottom) if top.is_Rational and bottom.is_Rational else tidy(top / bottom, self.facts)


def _order(factor: Factor) -> int:
    """How many continuous values it observes."""
    terms = (term for entry in factor.entries.values() for term in Weight.of(entry).terms)
    return min((region.order + len(region.deltas) for region, _ in terms), default=0)


def _unconditioned(question: sp.Basic, observations: Observations) -> tuple[sp.Basic, Observations]:
    """The question with its condition among the observations."""
    if not isinstance(question, Query) or question.given is sp.true:
        return question, observations
    return Query(question.ask, question.subjects, held=question.held), (*observations, Seen(question.given))
