"""A model with some observations: what the engine says there, and how its questions are written."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, count

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.graph import Graph, Parts
from exactbayes.derivation.work import Result
from exactbayes.derivation.written import Observed
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Answer, Distribution, Key, Marginal, Value
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Jeffreys
from exactbayes.model.model import Model, Observation, Sample, Seen
from exactbayes.model.questions import Find, Query

Observations = tuple[Observation, ...]
_MOST_BATCHES = 4
_LONGEST_SPELT = 23  # characters of an observation that is clearer as itself than as a letter


@dataclass
class Memory:
    """What the reader has been shown so far in one problem."""

    names: dict[Observations, tuple[sp.Basic, ...]] = field(default_factory=dict)
    updates: dict[Parts, list[Observations]] = field(default_factory=dict)
    """For some unknowns, the observations after which their posterior has been worked out."""
    shown: set[tuple[Hashable, ...]] = field(default_factory=set)
    values: dict[sp.Basic, sp.Expr] = field(default_factory=dict)

    def copy(self) -> Memory:
        updates = {parts: list(stages) for parts, stages in self.updates.items()}
        return Memory(dict(self.names), updates, set(self.shown), dict(self.values))

    def carried(self, old: Model, new: Model) -> Memory:
        """What still holds after the problem's later statements have made one model of the other."""
        has_jeffreys = any(isinstance(case.law, Jeffreys) for variable in old.variables for case in variable.cases)
        kept = new.variables if has_jeffreys else new.variables[: len(old.variables)]
        if old.requirements != new.requirements or old.variables != kept:
            return Memory(self.names)
        if old.statements == new.statements:
            return self
        # More statements leave a settled probability as it was, but not one that was in terms of free regions.
        known = {*new.symbols, *new.owners}
        values = {asked: value for asked, value in self.values.items() if value.free_symbols <= known}
        return Memory(self.names, self.updates, {key for key in self.shown if key[0] != "regions"}, values)

    def is_new(self, *key: Hashable) -> bool:
        """True only the first time."""
        is_new = key not in self.shown
        self.shown.add(key)
        return is_new


@dataclass(frozen=True, eq=False)
class Situation:
    graph: Graph
    observations: Observations
    memory: Memory
    held: Parts = ()
    """Variables that every question is given, as a function of them."""

    @property
    def model(self) -> Model:
        return self.graph.model

    def after(self, observations: Observations) -> Situation:
        return self if observations == self.observations else replace(self, observations=observations)

    def given(self, event: Boolean) -> Situation:
        return self if event is sp.true else self.after((*self.observations, Seen(event)))

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.model, self.observations)

    @property
    def facts(self) -> Facts:
        return self.posterior.facts

    @property
    def provided(self) -> Facts:
        """With the provisos under which the observations are possible, which working out the normalizer finds."""
        return self.posterior.normalizer.facts

    def tidy(self, value: sp.Expr) -> sp.Expr:
        return tidy(value, self.facts)

    def divided(self, top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
        """Quick for fractions of very many digits."""
        if top.is_Rational and bottom.is_Rational:
            return to_rational(to_fmpq(top) / to_fmpq(bottom))
        return self.tidy(top / bottom)

    def weights(self, parts: Parts) -> Marginal:
        """Their distribution before it is divided by its total."""
        return _weights(self.model, self.observations, parts)

    def keys(self, parts: Parts) -> list[Key]:
        """The possible values of finite unknowns; an event comes before its opposite."""
        keys = list(self.weights(parts).atoms)
        return sorted(keys, key=tuple, reverse=True) if set(parts) <= set(self.model.events) else keys

    def share(self, parts: Parts, key: Key) -> sp.Expr:
        weights = self.weights(parts)
        return self.divided(weights.atoms.get(key, sp.S.Zero), weights.total)

    def known_events(self, event: Boolean) -> Boolean | None:
        """All that is observed, if that and the event are about named events alone."""
        seen = [one.event for one in self.observations if isinstance(one, Seen)]
        symbols = sp.Tuple(event, *seen).free_symbols
        return (
            sp.And(*seen) if len(seen) == len(self.observations) and set() < symbols <= set(self.model.events) else None
        )

    def answer(self, ask: Ask, *subjects: sp.Basic, held: Parts = ()) -> Answer:
        return answer(Find(Query(ask, subjects, held=(*held, *self.held)), self.model, self.observations))

    def value(self, ask: Ask, *subjects: sp.Basic, held: Parts = ()) -> sp.Expr:
        if not isinstance(found := self.answer(ask, *subjects, held=held), Value):
            raise Unsupported("the statements leave this open")
        return found.exact

    def distribution(self, *subjects: sp.Expr) -> Distribution:
        found = self.answer(Ask.DISTRIBUTION, *subjects)
        assert isinstance(found, Distribution)
        return found

    def result(self, found: Answer) -> Result:
        return Result(self.ask(found.find.question.ask, *found.find.question.subjects), found)

    def ask(self, ask: Ask, *subjects: sp.Basic, given: tuple[sp.Basic, ...] = ()) -> Query:
        """The question with all that it is given in plain sight, among its `held`."""
        return Query(ask, subjects, held=(*given, *self.held, *self.names(self.observations)))

    def chance(self, event: sp.Basic, *given: sp.Basic) -> Query:
        return self.ask(Ask.PROBABILITY, event, given=given)

    def of_data(self, later: Situation, *given: sp.Basic) -> Query:
        """The probability or density of what `later` has observed besides."""
        is_density = later.posterior.order > (self.posterior.order if self.is_proper else 0)
        return self.ask(Ask.DENSITY_AT if is_density else Ask.PROBABILITY, *self.names(self.news(later)), given=given)

    def news(self, later: Situation) -> Observations:
        return later.observations[len(self.observations) :]

    @property
    def is_proper(self) -> bool:
        return bool(self.observations) or not self.posterior.is_improper

    def names(self, observations: Observations) -> tuple[sp.Basic, ...]:
        """Letters for these observations, reusing those that the reader knows; short ones stand for themselves."""
        known, events = self.memory.names, self.after(observations).known_events(sp.true)
        if not observations or (events is not None and len(events.atoms(sp.Rel)) <= 3):
            return (events,) * bool(observations)
        for length in range(len(observations), 0, -1):
            if names := known.get(observations[:length]):
                return (*names, *self.names(observations[length:]))
        taken = (name.name for names in known.values() for name in names if isinstance(name, Observed))
        letter = self.unused(chain("D", (f"D{number}" for number in count(2))), *taken)
        known[observations] = _spelt(observations) or (Observed(letter.name, observations),)
        return known[observations]

    @property
    def batches(self) -> list[Observations]:
        """The data so far after each of a few lists of draws from one sequence, which are best taken in turn."""
        sequences = {seen.symbols if isinstance(seen, Sample) else None for seen in self.observations}
        is_batched = len(sequences) == 1 and None not in sequences and len(self.observations) <= _MOST_BATCHES
        return [self.observations[:count] for count in range(1, len(self.observations))] * is_batched

    def unused(self, candidates: Iterator[str] | str, *taken: str) -> sp.Symbol:
        """The first of these names that the problem does not use."""
        model = self.model
        used = {known.name.partition("[")[0] for known in (*model.owners, *model.symbols, *model.events)}
        spare = (f"t{number}" for number in count(1))
        return symbol(next(name for name in chain(candidates, spare) if name not in used.union(taken)))


def _spelt(observations: Observations) -> tuple[sp.Basic, ...]:
    events = tuple(seen.event for seen in observations if isinstance(seen, Seen))
    sides = [side for event in events for relation in event.atoms(sp.Rel) for side in relation.args]
    is_short = sum(len(str(side)) for side in sides) + 3 * len(sides) <= _LONGEST_SPELT
    return events if is_short and len(events) == len(observations) else ()


@lru_cache(maxsize=32)
def _weights(model: Model, observations: Observations, parts: Parts) -> Marginal:
    return Posterior(model, observations).marginal(*parts).value
