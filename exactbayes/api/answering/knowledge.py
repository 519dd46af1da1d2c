"""From Python's objects to the engine's observations and questions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from exactbayes.api.modelling.draws import Drawn, DrawSlice, Upcoming
from exactbayes.api.modelling.extents import GROUP
from exactbayes.api.modelling.grouped_draws import GroupSlice
from exactbayes.api.modelling.posing import QuestionReader
from exactbayes.api.modelling.stating import Statement, Tied, assume, is_of_definiteness
from exactbayes.api.modelling.terms import Event, Term, wrapped
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Input
from exactbayes.api.values.python_advice import in_pythons_words
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.elaborate import comparisons, declarations, lists, observations, queries, statements
from exactbayes.elaborate.cancelling import replaced
from exactbayes.elaborate.coercions import as_item, as_number
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.elaborate.remarks import remarked
from exactbayes.elaborate.scope import distinct, labels_in
from exactbayes.errors import BadSyntax, Place, in_python
from exactbayes.inference.updating.updater import Updater
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.indices import ObservedIndices
from exactbayes.model.model import Condition, Likelihood, Model, Observation, ObservedSample, Seen, SymbolicSample
from exactbayes.model.questions import Find, NamedQuestion, Query, ask_of
from exactbayes.model.sequences import GROUP_INDEX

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
        if isinstance(fact, sp.Basic) and any(map(is_of_definiteness, clauses(fact))):
            return self._told(assume(fact))
        if isinstance(fact, DrawSlice | GroupSlice):
            return self._observing(fact._context, *self._left_symbolic(fact, place))
        if isinstance(fact, Drawn):
            samples, scope = (self._resolved_sample(sample, place) for sample in fact.samples), fact._context.scope
            return self._observing(
                fact._context, *(observations.observed(one, scope) for one in samples if one.columns[0])
            )
        if isinstance(fact, Term) and not isinstance(fact, Event) and fact._ends is None and is_matrix(fact._body):
            reader = ValueReader(fact._context)
            event, symbols = observations.left_symbolic(fact._body, reader.model(), reader)
            return self._observing(Context(Declaration(Model(symbols=symbols), reader)), Seen(event, place))
        if isinstance(fact, Mapping | str):
            raise BadSyntax(f"a {type(fact).__name__} is not an event", COMPARE)
        reader = ValueReader()
        if isinstance(fact, Term) and ask_of(fact._body) is Ask.LIKELIHOOD:
            reader.absorb(fact._context)
            formula = sp.Mul(*(as_number(factor, reader) for factor in fact._body.subjects))
            return self._observing(fact._context, Likelihood(self.resolved(formula), place))
        holds = self.resolved(reader.event(fact))
        if estimators := holds.atoms(NamedQuestion):
            raise reader.refusal(Fault.NAMED_QUESTION_IN_MODEL, name=min(estimators, key=str))
        if holds.has(Query):
            relations = clauses(statements.about_events(holds, reader))
            given = Model(statements=tuple(Condition(relation, place) for relation in relations))
            return replace(self, context=Context(self.context, Declaration(given, reader)))
        if holds.free_symbols and not Context(self.context, reader).whole().scope.is_random(holds):
            return self._told(assume(fact))
        return self._observing(reader, Seen(holds, place))

    def _left_symbolic(self, run: DrawSlice | GroupSlice, place: Place | None) -> list[Observation]:
        draws = run.sequence._draws
        observations.check_observable(draws, ValueReader(run._context))
        first, last = (self.resolved(end).xreplace({GROUP: GROUP_INDEX}) for end in run.ends)
        if isinstance(run, GroupSlice):
            return observations.symbolic_groups(draws.symbols, run.groups, (first, last), place)
        return [SymbolicSample(draws.symbols, first, last, place, self._resolved_group(draws.group))]

    def _resolved_sample(self, sample: ObservedSample, place: Place | None) -> ObservedSample:
        columns, group = tuple(map(self._resolved_data, sample.columns)), self._resolved_group(sample.group)
        return replace(sample, first=self.resolved(sample.first), columns=columns, place=place, group=group)

    def _observing(self, mentioned: Context, *seen: Observation) -> Knowledge:
        context, progress = Context(self.context, mentioned), self.progress.copy()
        progress.events = self.progress.events
        owners = {own: variable for known in context.ancestry() for own, variable in known.part.owners.items()}
        for observation in seen:
            progress.add(owners, observation)
        return Knowledge(context, (*self.observations, *seen), progress, self.updater)

    def resolved(self, value: sp.Basic) -> sp.Basic:
        """With each `.next` as the draw that it now is, and each question as it stands by itself."""
        return queries.settled(self._numbered(value))

    def _numbered(self, value: sp.Basic) -> sp.Basic:
        upcoming = value.atoms(Upcoming)
        return replaced(
            value, {one: self.progress.next(one.sequence, self._resolved_group(one.group)) for one in upcoming}
        )

    def _resolved_group(self, group: sp.Expr | None) -> sp.Expr | None:
        return None if group is None else self._numbered(group)

    def _resolved_data(self, column: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
        return tuple(map(self.resolved, column)) if any(value.args for value in distinct(column)) else column

    def named(self, name: str, question: Input) -> Term:
        """The question under a name. It sees the observations so far, and no later ones."""
        reader = ValueReader(self.context)
        value = self._numbered(reader.read(question))
        if not value.has(Query):
            raise BadSyntax("an estimator is a question, such as `E(theta | y)`", "To name a formula use `rv`.")
        context = Context(reader, Declaration(Model(), reader, sees=self.observations))
        return wrapped(queries.named(name, value, len(self.observations), reader), context)

    def asked(self, question: Input, given: Input = None) -> tuple[Find, Knowledge]:
        """The question for the engine, and this knowledge with what the question mentions."""
        if isinstance(question, Tied):
            question = question._asked()
        reader = QuestionReader(Ask.DISTRIBUTION, given)
        written = reader.arguments(tuple(map(_checked, question if isinstance(question, tuple) else [question])))
        subjects = [part for value, _ in written for part in lists.flattened(as_item(value))]
        if not subjects:
            raise reader.refusal(Fault.NO_SUBJECT, ask=Ask.DISTRIBUTION)
        conditions = reader.conditions()
        context = Context(self.context, reader)
        model, whole = context.model(), ValueReader(context.whole())
        whole.symbols.clear()  # it is now known what each stands for
        if any(known.sees != self.observations[: len(known.sees)] for known in whole.declarations):
            advice = "Ask it of the `given(...)` that named the estimator, or of one that goes on from there."
            raise BadSyntax("this estimator was named after observations that are not given here", advice)
        is_one = not (isinstance(question, tuple) or conditions)
        asked = queries.matrix_question(written[0][0], whole) if is_one else None
        asked = self.resolved(queries.question(subjects, conditions, whole, whole) if asked is None else asked)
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
