"""The parts of a problem that mistakes change, and the changed problem's result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.checking.exercise import Exercise
from exactbayes.checking.targets import Quantity, Target
from exactbayes.checking.verdict import Words
from exactbayes.elaborate.scope import labels_in
from exactbayes.errors import ExactBayesError, ImpossibleEvidence, Unsupported
from exactbayes.inference.questions.answering import answer
from exactbayes.model.answers import Value
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import ancestry, parents_of, symbols_of
from exactbayes.model.laws import Law
from exactbayes.model.matrices import gives_entries, holds_matrices
from exactbayes.model.model import Case, Model, Observation, ObservedSample, Seen, Variable
from exactbayes.model.questions import Find, NamedQuestion, Query, Rest
from exactbayes.model.sequences import Slice
from exactbayes.model.shares import share_count


@dataclass(frozen=True)
class Guess:
    """What a mistake leads to, if anything. `words` go on from the student's term: "0.11 is ..."."""

    target: Target | None
    words: Words
    proportional: bool = False


Guesses = Iterator[Guess]


def chance(event: Boolean | Label, given: Boolean | Label = sp.true) -> Query:
    return Query(Ask.PROBABILITY, [event], given)


class Variation:
    def __init__(self, exercise: Exercise) -> None:
        self.exercise, self.ask = exercise, exercise.ask
        self.question, self.model = exercise.find.question, exercise.find.model
        self.observations = exercise.find.observations
        self.given: Boolean = self.question.given if self.ask else sp.true
        self._results: dict[Find, Target | None] = {}

    @cached_property
    def can_be_changed(self) -> bool:
        """Whether it is of the kind whose laws and data the mistakes change: in scalars, and asked of its posterior."""
        if holds_matrices(self.exercise.find) or gives_entries(self.question):
            return False
        records = [query.ask.record for query in self.question.atoms(Query)]
        if self.question.has(Rest, Slice, NamedQuestion) or any(one.yields or one.of_answers for one in records):
            return False
        return all(one.group is None and share_count(one.all_cases[0].law) is None for one in self.model.variables)

    @property
    def right(self) -> sp.Expr | None:
        """The answer, if it is one number or formula; the question, if it is open."""
        return self.exercise.target.value if isinstance(self.exercise.target, Quantity) else None

    @property
    def evidence(self) -> tuple[Observation, ...]:
        """All that was observed, with the event after `|`."""
        return self.observations if self.given is sp.true else (*self.observations, Seen(self.given))

    @property
    def is_of_data(self) -> bool:
        return self.ask is not None and self.ask.record.of_data

    @property
    def asks_law(self) -> bool:
        return self.ask is not None and self.ask.record.states_law

    @property
    def hypothesis(self) -> Boolean | None:
        """The event asked about, if there is evidence on it."""
        return self.question.subjects[0] if self.ask in (Ask.PROBABILITY, Ask.ODDS) and self.evidence else None

    @property
    def data(self) -> Boolean | Label:
        """The evidence, as it is named in feedback."""
        events = [seen.event for seen in self.evidence if isinstance(seen, Seen)]
        return sp.And(*events) if len(events) == len(self.evidence) <= 3 else Label("data")

    def is_numeric(self, value: sp.Expr) -> bool:
        return not labels_in(self.exercise.reader.scope.takes(value))

    def asking(self, ask: Ask | None = None, given: Boolean | None = None) -> Query:
        question = self.question
        return Query(ask or question.ask, question.subjects, self.given if given is None else given, question.held)

    def solved(self, *words: str | sp.Basic, **changes: Any) -> Guess:
        """The result once the `question`, the `model` or the `observations` are changed."""
        find = replace(self.exercise.find, **changes)
        if find not in self._results:
            self._results[find] = None
            with suppress(ExactBayesError):
                self._results[find] = self.exercise.result(find)
        target = self._results[find]
        is_open = isinstance(target, Quantity) and any(cell.formula.has(Query) for cell in target.cells)
        return Guess(None if is_open and find.observations != self.observations else target, words)

    def worth(self, value: sp.Expr, *words: str | sp.Basic, is_chance: bool = True) -> Guess:
        return Guess(Quantity.of(self.exercise.evaluator.by_parts(value), self.exercise.facts, is_chance), words)

    def value(self, question: sp.Expr, observations: tuple[Observation, ...] = ()) -> sp.Expr:
        """Its value after these observations. An open question stands for itself, where it means the same."""
        try:
            found = answer(Find(question, self.model, observations))
        except Unsupported:
            found = None
        if isinstance(found, Value):
            return found.exact
        if observations != self.observations:
            raise Unsupported("the problem leaves this open")
        return question

    def likelihood(self, hypothesis: Boolean = sp.true) -> sp.Expr:
        """The probability, or density, of the evidence under this hypothesis."""
        h, right = self.hypothesis, self.right
        is_solved = self.ask is Ask.PROBABILITY and bool(self.model.variables)
        if is_solved and right is not None and h is not None and hypothesis in (h, ~h):
            # Bayes' rule read backwards, which needs no new integral.
            before = self.value(chance(h))
            return self.likelihood() * (right / before if hypothesis == h else (1 - right) / (1 - before))
        events = [seen.event for seen in self.evidence if isinstance(seen, Seen)]
        if len(events) == len(self.evidence):
            found = self.value(chance(sp.And(*events), hypothesis))
            if found != 0 or not self.model.variables:
                return found
        try:
            both = self.value(Query(Ask.EVIDENCE), (*self.evidence, Seen(hypothesis)))
        except ImpossibleEvidence:
            return sp.S.Zero
        return both / self.value(chance(hypothesis))

    @cached_property
    def observed(self) -> set[sp.Symbol]:
        return {symbol for seen in self.evidence for symbol in symbols_of(seen)}

    @cached_property
    def relevant(self) -> list[Variable]:
        """The variables that the question or the evidence descends from."""
        needed = ancestry(self.model, self.question.free_symbols | self.observed)
        return [variable for variable in self.model.variables if needed.intersection(variable.symbols)]

    @cached_property
    def unknowns(self) -> list[Variable]:
        """The parameters: single variables that are not observed and have no random parent."""
        random = {*self.model.owners, *self.model.events}
        return [
            variable
            for variable in self.relevant
            if variable.index is None
            and self.observed.isdisjoint(variable.symbols)
            and not parents_of(variable) & random
        ]

    @cached_property
    def hidden(self) -> int:
        """About how many unobserved values the engine sums or integrates over."""
        longest = max((len(one.columns[0]) for one in self.evidence if isinstance(one, ObservedSample)), default=1)
        unseen = (variable for variable in self.relevant if self.observed.isdisjoint(variable.symbols))
        return sum(1 if variable.index is None else longest for variable in unseen if not variable.defined)

    @cached_property
    def size(self) -> int:
        """A rough measure of what one solution costs, in distinct observed values. A hidden one counts as five."""
        samples = (one for one in self.evidence if isinstance(one, ObservedSample))
        distinct = sum(len(set(zip(*sample.columns, strict=True))) for sample in samples)
        return len(self.evidence) + distinct + 5 * self.hidden

    def with_law(self, variable: Variable, law: Law, model: Model | None = None) -> Model:
        return self.with_variable(replace(variable, cases=(Case(law),)), model)

    def with_variable(self, changed: Variable, model: Model | None = None) -> Model:
        model = model or self.model
        return replace(model, variables=tuple(changed if v.name == changed.name else v for v in model.variables))

    def with_case_law(self, variable: Variable, place: int, law: Law) -> Model:
        cases = list(variable.cases)
        cases[place] = replace(cases[place], law=law)
        return self.with_variable(replace(variable, cases=tuple(cases)))

    def cases(self) -> Iterator[tuple[Variable, int, Case]]:
        return ((variable, place, case) for variable in self.relevant for place, case in enumerate(variable.cases))
