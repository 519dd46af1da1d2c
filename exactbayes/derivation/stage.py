"""A model with some observations: what the trace says there, and how its questions are written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import long_quotient
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts
from exactbayes.derivation.memory import ReaderMemory
from exactbayes.derivation.reading.recorded import Kind, Observations, Recorded
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import rule_names
from exactbayes.derivation.work import Conclusion
from exactbayes.derivation.written import DataLetter, carried_out, meaning
from exactbayes.errors import ImproperPosterior
from exactbayes.inference.bayes.conditioning import seen_as_symbols
from exactbayes.inference.bayes.likelihoods import quotient
from exactbayes.inference.naming.describing import described, prior_law
from exactbayes.inference.naming.recognize import recognize
from exactbayes.inference.restating.letter_search import length
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.model.answers import Answer, Distribution, Key, Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.free_names import first_unused, own_names
from exactbayes.model.laws import Law, Named
from exactbayes.model.model import Model, Observation, ObservedSample, Seen, SymbolicGroups, SymbolicSample
from exactbayes.model.questions import Find, NamedQuestion, Query
from exactbayes.model.sequences import Element, GroupSymbol, Run, element_symbol

_MOST_BATCHES = 4
_MOST_NAMES = 99  # that are tried of an endless list, all of which may look like draws of a sequence
_LONGEST_SPELT = 23  # characters of an observation that is clearer as itself than as a letter


@dataclass(frozen=True, eq=False)
class Stage:
    recorded: Recorded
    observations: Observations
    memory: ReaderMemory
    held: Parts = ()
    """Variables that every question is given, as a function of them."""

    @property
    def graph(self) -> DependencyGraph:
        return self.recorded.graph

    @property
    def model(self) -> Model:
        return self.graph.model

    @property
    def facts(self) -> Facts:
        return self.recorded.facts

    def after(self, observations: Observations) -> Stage:
        return self if observations == self.observations else replace(self, observations=observations)

    def given(self, event: Boolean) -> Stage:
        return self if event is sp.true else self.after((*self.observations, Seen(event)))

    def within(self, query: Query) -> Stage:
        """With all that the question is given."""
        inner = self.given(query.given)
        return replace(inner, held=query.held) if query.held else inner

    def tidy(self, value: sp.Expr) -> sp.Expr:
        return tidy(value, self.facts)

    def divided(self, top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
        return self.recorded.ratio(top, bottom)

    # What the trace says.

    def records(self, kind: type[Kind]) -> list[Kind]:
        return self.recorded.records(kind)

    @property
    def weighed(self) -> Observations:
        """The observations as the engine had them: a held variable is seen to equal a symbol."""
        return (*self.observations, *seen_as_symbols(self.held)[0])

    @property
    def order(self) -> int:
        """How many continuous values were observed."""
        if self.known_events(sp.true) is not None or not self.observations:
            return 0
        try:
            return self.recorded.total(self.observations).order or 0
        except NotRecorded:
            return self.recorded.order_of_part(self.observations)

    @property
    def is_improper(self) -> bool:
        return self.recorded.total(self.observations).is_improper

    @property
    def total(self) -> sp.Expr:
        """The weight of the observations: the evidence, up to any constant that the prior leaves out."""
        if not (self.observations or self.model.requirements):
            return sp.S.One
        try:
            value = self.recorded.total(self.observations).value
        except NotRecorded:
            required = self.graph.parts(*(one.holds for one in self.model.requirements))
            return self._total_by_name(self.graph.explaining(self.observations) or required)
        if value is None:
            raise ImproperPosterior("prior times likelihood has no finite total")
        return value

    def _total_by_name(self, parts: Parts) -> sp.Expr:
        """A kernel that has a name needs no integral."""
        weights = self.recorded.weights(self.observations, parts).marginal
        law = recognize(weights, self.facts) if len(weights.pieces) == len(parts) == 1 and not weights.atoms else None
        if law is None:
            raise NotRecorded
        [x], [piece] = weights.variables, weights.pieces
        total = tidy(piece.formula / law.family.density(x, *law.arguments), self.facts.within(x, piece.spans[0]))
        if total.has(x):
            raise NotRecorded
        return total

    def size(self, parts: Parts) -> int | None:
        """At most how many values they take together; None unless the engine kept a table for each."""
        sizes = [self.recorded.size(self.observations, part) for part in parts]
        return None if None in sizes else prod(size or 0 for size in sizes)

    def is_finite(self, parts: Parts) -> bool:
        return self.size(parts) is not None

    def weights(self, parts: Parts) -> Marginal:
        """Their distribution before it is divided by its total."""
        if found := self.recorded.marginalized(self.weighed, parts):
            return found
        if self.held:
            raise NotRecorded
        read = self.recorded.weights(self.observations, parts)
        if read.is_improper and not self.observations:
            raise ImproperPosterior("the prior is improper")
        return replace(read.marginal, total=long_quotient(self.total, 1 / read.marginal.total))

    def keys(self, parts: Parts) -> list[Key]:
        """The possible values of finite unknowns; an event comes before its opposite."""
        keys = list(self.weights(parts).atoms)
        return sorted(keys, key=tuple, reverse=True) if set(parts) <= set(self.model.events) else keys

    def share(self, parts: Parts, key: Key) -> sp.Expr:
        weights = self.weights(parts)
        return self.divided(weights.atoms.get(key, sp.S.Zero), weights.total)

    def distribution(self, *subjects: sp.Expr) -> Distribution:
        find = Find(Query(Ask.DISTRIBUTION, subjects, held=self.held), self.model, self.observations)
        if self.recorded.is_asked(find) and isinstance(self.recorded.answer, Distribution):
            return self.recorded.answer
        if find not in self.recorded.distributions:
            found = described(self.weights(subjects), self.facts, prior_law(self.model, subjects))
            found = found.renamed({name: as_symbol(part) for name, part in seen_as_symbols(self.held)[1].items()})
            self.recorded.distributions[find] = Distribution(
                found.marginal, found.law, found.compound, find=find, facts=self.facts, remarks=found.remarks
            )
        return self.recorded.distributions[find]

    def value(self, ask: Ask, *subjects: sp.Basic) -> sp.Expr:
        """One that the engine worked out; or the evidence, a probability or a mean, as a ratio of recorded weights."""
        if found := self.recorded.inner(Query(ask, subjects, held=self.held), self.observations):
            return found.exact
        if self.held:
            raise NotRecorded
        if ask is Ask.EVIDENCE:
            return self.divided(self.total, self.after(()).total)
        if ask is Ask.PROBABILITY:
            both = self.recorded.total(self.given(*subjects).observations)
            if both.value is None:
                raise NotRecorded
            return self.divided(both.value, self.total) if both.order == self.order else sp.S.Zero
        if ask is Ask.MEAN:
            return self._mean(*subjects)
        raise NotRecorded

    def _mean(self, subject: sp.Expr) -> sp.Expr:
        with suppress(NotRecorded):
            weight = self.recorded.total(self.observations, subject)
            if weight.value is not None and weight.order == self.order and not weight.weighing.may_hide_divergence:
                return self.divided(weight.value, self.total)
        plain = self.graph.opened(subject)
        parts = self.graph.parts(plain)
        if self.is_finite(parts):
            weights = self.weights(parts)
            terms = (plain.xreplace(dict(zip(parts, key, strict=True))) * mass for key, mass in weights.atoms.items())
            return self.divided(sp.Add(*terms), weights.total)
        law = self.distribution(subject).law if parts == (subject,) else None
        return self.tidy(quoted_mean(law, self.facts))

    def function(self, ask: Ask, subject: sp.Basic, unknowns: Parts) -> sp.Expr:
        """A probability or a mean as one formula in the unknowns that it is given."""
        if ask is Ask.PROBABILITY:
            above = self.recorded.weights(self.given(subject).observations, unknowns)
        else:
            above = self.recorded.weights(self.observations, unknowns, subject)
        below = self.recorded.weights(self.observations, unknowns).marginal
        ratio = quotient(above.marginal, below, self.facts)
        formulas = {piece.formula for piece in ratio.pieces}
        above_on, below_on = ([[span.closure for span in x.spans] for x in one.pieces] for one in (ratio, below))
        if len(formulas) != 1 or above_on != below_on:
            raise NotRecorded
        return formulas.pop()

    def rules(self, parts: Parts, value: sp.Expr, times: sp.Expr = sp.S.One) -> str:
        """The rules by which the engine integrated or summed over these parts, on its way to the value."""
        if value.has(sp.Integral, sp.Sum):
            return "no closed form" if value.has(sp.Integral, sp.oo) else "simplify"
        with suppress(NotRecorded):
            weighing = self.recorded.total(self.observations, times).weighing
            if weighing.blocks:  # the rules saw only what those left
                return f"solving the {weighing.blocks[0].kind} variables together"
            return rule_names(weighing.steps_over(map(as_symbol, parts))) or "simplify"
        return ""

    # How questions are written.

    def known_events(self, event: Boolean) -> Boolean | None:
        """All that is observed, if that and the event are about named events alone."""
        seen = [one.event for one in self.observations if isinstance(one, Seen)]
        symbols = sp.Tuple(event, *seen).free_symbols
        is_on_events = len(seen) == len(self.observations) and set() < symbols <= set(self.model.events)
        return sp.And(*seen) if is_on_events else None

    def result(self, found: Answer) -> Conclusion:
        return Conclusion(self.ask(found.find.question.ask, *found.find.question.subjects), found)

    def ask(self, ask: Ask, *subjects: sp.Basic, given: tuple[sp.Basic, ...] = ()) -> Query:
        """The question with all that it is given in plain sight, among its `held`."""
        return Query(ask, subjects, held=(*given, *self.held, *self.names(self.observations)))

    def in_full(self, question: sp.Basic) -> sp.Basic:
        """A formula in questions, with the observations among what each of them is given."""
        if not question.has(Query) or isinstance(question, NamedQuestion):
            return question
        if not isinstance(question, Query):
            parts = map(self.in_full, question.args)
            return question.func(*parts, evaluate=False) if question.is_Relational else question.func(*parts)
        inner = self.within(question)
        if question.ask.record.ignores_data:
            return question
        if question.ask is Ask.EVIDENCE and (question.held or question.given is not sp.true):
            givens = question.held if question.given is sp.true else (question.given, *question.held)
            return Query(Ask.EVIDENCE, self.names(self.observations), held=givens)
        if question.ask is Ask.EVIDENCE:
            with suppress(NotRecorded):  # whether the data have a probability or a density
                return self.after(()).of_data(inner) if inner.observations else question
            return Query(Ask.EVIDENCE, self.names(self.observations))
        if question.ask.is_about_a_symbol:
            return Query(question.ask, map(self.in_full, question.subjects))
        if question.ask.record.of_answers:
            return Query(question.ask, map(inner.in_full, question.subjects))
        return inner.ask(question.ask, *question.subjects)

    def chance(self, event: sp.Basic, *given: sp.Basic) -> Query:
        return self.ask(Ask.PROBABILITY, event, given=given)

    def of_data(self, later: Stage, *given: sp.Basic) -> Query:
        """The probability or density of what `later` has observed besides."""
        ask = Ask.DENSITY_AT if later.order > self.order else Ask.PROBABILITY
        return self.ask(ask, *self.names(self.news(later)), given=given)

    def news(self, later: Stage) -> Observations:
        return later.observations[len(self.observations) :]

    def names(self, observations: Observations) -> tuple[sp.Basic, ...]:
        """Letters for these observations, reusing those that the reader knows; short ones stand for themselves."""
        if not observations:
            return ()
        known, events = self.memory.names, self.after(observations).known_events(sp.true)
        if events is not None and len(events.atoms(sp.Rel)) <= 3:
            return (events,)
        for end in range(len(observations), 0, -1):
            if names := known.get(observations[:end]):
                return (*names, *self.names(observations[end:]))
        taken = [name.name for names in known.values() for name in names if isinstance(name, DataLetter)]
        everything = self.recorded.answer.find.observations
        are_apart = len(everything) > 1 and len({_sequence_name(seen, True) for seen in everything} - {""}) == len(
            everything
        )
        sequences = [_sequence_name(seen, are_apart) for seen in observations]
        if all(sequences) and len({*sequences, *taken}) == len(sequences) + len(set(taken)):
            pairs = zip(sequences, observations, strict=True)
            known[observations] = tuple(DataLetter(name, (seen,)) for name, seen in pairs)
            known |= {letter.observations: (letter,) for letter in known[observations]}
            return known[observations]
        letter = self.unused(chain("D", (f"D{number}" for number in count(2))), *taken)
        known[observations] = _spelt(observations) or (DataLetter(letter.name, observations),)
        return known[observations]

    @property
    def batches(self) -> list[Observations]:
        """The data so far after each of a few lists of draws from one sequence, which are best taken in turn."""
        sequences = {
            (seen.symbols, seen.group) if isinstance(seen, ObservedSample) else None for seen in self.observations
        }
        if len(sequences) != 1 or None in sequences or len(self.observations) > _MOST_BATCHES:
            return []
        return [self.observations[:count] for count in range(1, len(self.observations))]

    def unused(self, candidates: Iterator[str] | str, *taken: str) -> sp.Symbol:
        """The first of these names that the problem does not use."""
        used = self.own_names.union(taken, self.memory.letters.names)
        spare = (f"{letter}{number}" for number in count(1) for letter in "tuv")
        return symbol(str(first_unused(chain(islice(candidates, _MOST_NAMES), spare), used, self.model)))

    @property
    def own_names(self) -> set[str]:
        return own_names(self.model)

    def letter(self, name: str, value: sp.Expr) -> sp.Expr:
        """A symbol that stands for a compound value, under this name if it is free. A simple value is itself."""
        plain = meaning(value)
        if not plain.free_symbols or (length(plain) <= 1 and not plain.has(Run)) or isinstance(value, Shorthand):
            return value
        if length(plain) == 2 and not plain.has(sp.Add, Run, sp.MatrixExpr):
            return value
        return self.memory.letters.letter(name, carried_out(value))

    def reserve(self, letter: sp.Expr) -> None:
        """Keep the name of a shorthand that is not to be put in for every value that happens to equal it."""
        self.memory.letters.reserved |= {letter.name}

    def restate(self, value: sp.Basic, written: sp.Basic) -> None:
        """From now on, an answer that holds this value as a whole shows the equal formula instead."""
        self.memory.restated[value] = written


def as_symbol(part: sp.Expr) -> sp.Expr:
    """A variable or a draw, as it stands in a formula."""
    return element_symbol(*part.args) if isinstance(part, Element) else part


def quoted_mean(law: Law | None, facts: Facts) -> sp.Expr:
    """A family's mean, if it exists. Where it does not, its formula leaves the support, or gives no variance."""
    if not isinstance(law, Named) or law.family.mean is None:
        raise NotRecorded
    mean, variance = law.family.mean(*law.arguments), law.family.variance
    [span] = law.family.support(mean, *law.arguments)
    if span.low.is_infinite:
        exists = variance is not None and facts.positive(variance(*law.arguments))
    else:
        exists = facts.nonnegative(mean - span.low)
    if mean.has(sp.zoo, sp.nan) or not exists:
        raise NotRecorded
    return mean


def _sequence_name(seen: Observation, of_numbers: bool) -> str:
    """The name of the sequence that is observed from its start and left symbolic; or, if `of_numbers`, listed."""
    if not isinstance(seen, SymbolicSample | SymbolicGroups | ObservedSample) or seen.first != 1:
        return ""
    if not isinstance(seen, SymbolicGroups) and seen.group is not None:
        return ""
    if isinstance(seen, ObservedSample) and not (of_numbers and seen.last > 1):
        return ""
    name, *others = {x.name.partition("[")[0] for x in seen.symbols}
    return "" if others or isinstance(seen.symbols[0], GroupSymbol) else str(name)


def _spelt(observations: Observations) -> tuple[sp.Basic, ...]:
    events = tuple(seen.event for seen in observations if isinstance(seen, Seen))
    sides = [side for event in events for relation in event.atoms(sp.Rel) for side in relation.args]
    is_short = sum(len(str(side)) for side in sides) + 3 * len(sides) <= _LONGEST_SPELT
    return events if is_short and len(events) == len(observations) else ()
