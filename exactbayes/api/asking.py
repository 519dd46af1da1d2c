"""From Python's objects to the engine's observations and questions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from exactbayes.api import statements
from exactbayes.api.context import Context, Declaration, caller
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input
from exactbayes.api.questions import Wording
from exactbayes.api.sequences import Drawn, Run, Upcoming
from exactbayes.api.statements import Statement, Tied
from exactbayes.api.terms import Event, Term
from exactbayes.errors import BadSyntax
from exactbayes.language.expressions import Resolver
from exactbayes.language.grammar.source import Source
from exactbayes.language.question_trees import is_uncertain
from exactbayes.model.asks import Ask
from exactbayes.model.indices import Progress
from exactbayes.model.model import Likelihood, Observation, Sample, Seen, SymbolicSample
from exactbayes.model.questions import Find, Query

COMPARE = "Compare the variable that `rv` gave you with its value: `given(x == 1)`."


@dataclass(frozen=True)
class Knowledge:
    """All that has been stated and observed."""

    context: Context = field(default_factory=Context)
    observations: tuple[Observation, ...] = ()
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def of(cls, find: Find, symbols: Iterable[sp.Symbol] = ()) -> Knowledge:
        """What a question in a text sees."""
        spelt = {own.name: own for own in symbols}
        knowledge = cls(Context(Declaration(find.model, Context(), spelt)))
        return knowledge._observing(Context(), *find.observations)

    def told(self, *facts: Input) -> Knowledge:
        knowledge = self
        for fact in _each(facts):
            knowledge = knowledge._told(fact)
        return knowledge

    def _told(self, fact: Input) -> Knowledge:
        place = fact._place if isinstance(fact, Event) else caller()
        if isinstance(fact, Statement):
            return replace(self, context=Context(self.context, fact._stated()))
        if isinstance(fact, Run):
            first, last = map(self.resolved, fact.ends)
            return self._observing(fact._context, SymbolicSample(fact.sequence._symbols, first, last, place))
        if isinstance(fact, Drawn) and fact.is_sample:
            sample = Sample(fact.symbols, self.resolved(fact.first), fact.columns, place)
            return self._observing(fact._context, *[sample] * bool(fact.columns[0]))
        if isinstance(fact, Mapping | str):
            raise BadSyntax(f"a {type(fact).__name__} is not an event", COMPARE)
        intake = Intake()
        if isinstance(fact, Term) and isinstance(query := fact._body, Query) and query.ask is Ask.LIKELIHOOD:
            formula = sp.Mul(*map(Intake(fact._context).numeric, query.subjects))
            return self._observing(fact._context, Likelihood(self.resolved(formula), place))
        holds = self.resolved(intake.event(fact))
        if holds.has(Query):
            return replace(self, context=Context(self.context, statements.probabilities(intake, holds, place)))
        if holds.free_symbols and not Context(self.context, intake).whole().scope().is_random(holds):
            return self._told(statements.assume(fact))
        return self._observing(intake, Seen(holds, place))

    def _observing(self, mentioned: Context, *observations: Observation) -> Knowledge:
        context, progress = Context(self.context, mentioned), Progress(self.progress.highest)
        owners = {own: variable for known in context.ancestry() for own, variable in known.part.owners.items()}
        for observation in observations:
            progress.add(owners, observation)
        return Knowledge(context, (*self.observations, *observations), progress)

    def resolved(self, value: sp.Basic) -> sp.Basic:
        """With each `.next` as the draw that it now is."""
        return value.xreplace({index: self.progress.next(index.sequence) for index in value.atoms(Upcoming)})

    def asked(self, question: Input) -> tuple[Find, Knowledge]:
        """The question for the engine, and this knowledge with what the question mentions."""
        if isinstance(question, Tied):
            question = question._asked()
        wording = Wording(Ask.DISTRIBUTION)
        subjects = wording.spread(*map(_checked, question if isinstance(question, tuple) else [question]))
        resolver = Resolver(Source(""), Context(self.context, wording).whole().scope())
        if any(is_uncertain(resolver.scope, subject) for subject in subjects):
            subjects = [wording.query(*subjects)._body]
        elif wording.conditions:
            raise BadSyntax("this condition is outside the question", "Put it inside: `E(x, given=A)`.")
        elif len(subjects) > 1:
            raise BadSyntax("a question has one answer", "Ask for each item by itself.")
        context = Context(self.context, wording)
        return Find(self.resolved(subjects[0]), context.model(), self.observations), replace(self, context=context)


def _checked(question: Input) -> Input:
    if isinstance(question, str | Statement):
        advice = "Pass the variable that `rv` gave you, or a question such as `P(A)`. For a text use `solve`."
        raise BadSyntax(f"{question!r} is not a question", advice)
    return question


def _each(facts: Iterable[Input]) -> Iterator[Input]:
    for fact in facts:
        if isinstance(fact, list | tuple | Iterator):
            yield from _each(fact)
        else:
            yield fact
