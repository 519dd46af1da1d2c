"""From Python's objects to the engine's observations and questions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from exactbayes.api.modelling.draws import Drawn, DrawSlice, Upcoming
from exactbayes.api.modelling.posing import QuestionReader
from exactbayes.api.modelling.stating import Statement, Tied, assume
from exactbayes.api.modelling.terms import Event, Term
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Input
from exactbayes.api.values.python_advice import in_pythons_words
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.elaborate import comparisons, declarations, observations, queries, statements
from exactbayes.elaborate.cancelling import replaced
from exactbayes.elaborate.coercions import as_number
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.remarks import remarked
from exactbayes.elaborate.scope import distinct, labels_in
from exactbayes.errors import BadSyntax, in_python
from exactbayes.inference.updating.updater import Updater
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.indices import ObservedIndices
from exactbayes.model.model import Condition, Likelihood, Model, Observation, Seen, SymbolicSample
from exactbayes.model.questions import Find, Query, ask_of

COMPARE = "Compare the variable that `rv` gave you with its value: `given(x == 1)`."


@dataclass(frozen=True)
class Knowledge:
    """All that has been stated and observed."""

    context: Context = field(default_factory=Context)
    observations: tuple[Observation, ...] = ()
    progress: ObservedIndices = field(default_factory=ObservedIndices)
    updater: Updater = field(default_factory=Updater, compare=False)
    """Shared with all that go on from this."""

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
        if isinstance(fact, DrawSlice):
            first, last = map(self.resolved, fact.ends)
            return self._observing(fact._context, SymbolicSample(fact.sequence._draws.symbols, first, last, place))
        if isinstance(fact, Drawn):
            if not fact.sample.columns[0]:
                return self._observing(fact._context)
            columns = tuple(map(self._resolved_data, fact.sample.columns))
            sample = replace(fact.sample, first=self.resolved(fact.sample.first), columns=columns, place=place)
            return self._observing(fact._context, observations.observed(sample, fact._context.scope))
        if isinstance(fact, Mapping | str):
            raise BadSyntax(f"a {type(fact).__name__} is not an event", COMPARE)
        reader = ValueReader()
        if isinstance(fact, Term) and ask_of(fact._body) is Ask.LIKELIHOOD:
            reader.absorb(fact._context)
            formula = sp.Mul(*(as_number(factor, reader) for factor in fact._body.subjects))
            return self._observing(fact._context, Likelihood(self.resolved(formula), place))
        holds = self.resolved(reader.event(fact))
        if holds.has(Query):
            relations = clauses(statements.about_events(holds, reader))
            given = Model(statements=tuple(Condition(relation, place) for relation in relations))
            return replace(self, context=Context(self.context, Declaration(given, reader)))
        if holds.free_symbols and not Context(self.context, reader).whole().scope.is_random(holds):
            return self._told(assume(fact))
        return self._observing(reader, Seen(holds, place))

    def _observing(self, mentioned: Context, *seen: Observation) -> Knowledge:
        context, progress = (
            Context(self.context, mentioned),
            ObservedIndices(self.progress.highest, self.progress.events),
        )
        owners = {own: variable for known in context.ancestry() for own, variable in known.part.owners.items()}
        for observation in seen:
            progress.add(owners, observation)
        return Knowledge(context, (*self.observations, *seen), progress, self.updater)

    def resolved(self, value: sp.Basic) -> sp.Basic:
        """With each `.next` as the draw that it now is, and each question as it stands by itself."""
        indices = {index: self.progress.next(index.sequence) for index in value.atoms(Upcoming)}
        return queries.settled(replaced(value, indices))

    def _resolved_data(self, column: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
        return tuple(map(self.resolved, column)) if any(value.args for value in distinct(column)) else column

    def asked(self, question: Input, given: Input = None) -> tuple[Find, Knowledge]:
        """The question for the engine, and this knowledge with what the question mentions."""
        if isinstance(question, Tied):
            question = question._asked()
        reader = QuestionReader(Ask.DISTRIBUTION, given)
        subjects = reader.subjects(tuple(map(_checked, question if isinstance(question, tuple) else [question])))
        if not subjects:
            raise reader.refusal(Fault.NO_SUBJECT, ask=Ask.DISTRIBUTION)
        conditions = reader.conditions()
        context = Context(self.context, reader)
        model, whole = context.model(), ValueReader(context.whole())
        whole.symbols.clear()  # it is now known what each stands for
        asked = self.resolved(queries.question(subjects, conditions, whole, whole))
        if whole.labels or any(map(labels_in, whole.scope.random.values())):
            comparisons.check_labels(sp.Tuple(asked, *self._in_symbols(whole)), whole)
        return Find(asked, model, self.observations), replace(self, context=context)

    def _in_symbols(self, whole: Context) -> Iterator[sp.Basic]:
        """What was stated while the values of its symbols were still open."""
        yield from (observation.event for observation in self.observations if isinstance(observation, Seen))
        for known in whole.declarations:
            if known.needs.symbols:
                yield from (requirement.holds for requirement in known.part.requirements)
                for variable in known.part.variables:
                    yield from declarations.expressions(variable.all_cases)

    def answered(self, find: Find) -> Answer:
        """The engine's answer or refusal, for someone who wrote no problem file."""
        with in_pythons_words():
            found = self.updater.answer(remarked(find, self.progress))
        return replace(found, remarks=tuple(map(in_python, found.remarks))) if found.remarks else found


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
