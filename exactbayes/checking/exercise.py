"""One question, solved once, with all that is needed to judge any number of answers to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.checking.claim_evaluation import ClaimEvaluator
from exactbayes.checking.data_sums import defined
from exactbayes.checking.failed_provisos import every_other_case, has_cases, holds_in, other_cases
from exactbayes.checking.instances import has_structure
from exactbayes.checking.matching import Matcher
from exactbayes.checking.structured_matching import are_equal
from exactbayes.checking.targets import Quantity, Target, first_formulas, target_of, wanted_by
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.answering import answer
from exactbayes.inference.questions.special_cases import SpecialCase
from exactbayes.language.answers.answer_laws import spelt_priors
from exactbayes.language.answers.answer_reader import AnswerReader
from exactbayes.language.answers.claims import AnswerStep
from exactbayes.model import laws
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.matrices import MatrixDraw, holds_matrices
from exactbayes.model.model import Condition, Model, Seen, assumed
from exactbayes.model.questions import Find, Query, ask_of
from exactbayes.model.sequences import Element, Run, declared_symbol


class Exercise:
    """A solved question. Making one raises if the problem itself is at fault."""

    def __init__(self, find: Find, scope: Scope | None = None) -> None:
        self.find, self.ask = find, ask_of(find.question)
        self._posterior = Posterior(find.model, find.observations)
        self.right: Answer | None = None
        try:
            self.right = answer(find)
        except (Unsupported, Limit):
            # An identity may hold even where no range can be found.
            if not self._could_be_open(find):
                raise
        self.target = self._target(find, self.right)
        self.evaluator = ClaimEvaluator(find, self.target)
        self.matcher = Matcher(find, frozenset(_numbers(find.model)))
        self.reader = self._reader(scope.copy() if scope else Scope.of(find.model, find.observations))

    @property
    def facts(self) -> Facts:
        return self.target.facts

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return self.target.variables if isinstance(self.target, Quantity) else ()

    @property
    def is_open(self) -> bool:
        """Whether the problem leaves the answer open, so that a formula in other questions may be the best there is."""
        return isinstance(self.target, Quantity) and self.target.value is not None and self.target.value.has(Query)

    @cached_property
    def is_chance(self) -> bool:
        if self.ask is None or self.ask.gives is not Gives.CHANCE:
            return False
        if self.ask.record.of_data and holds_matrices(self.find):
            return False
        if self.ask.record.of_data:  # the data may have a density
            with suppress(Unsupported):
                return self._posterior.order == 0
        return True

    @cached_property
    def _other_cases(self) -> list[SpecialCase]:
        return other_cases(self.right)

    @cached_property
    def _every_other_case(self) -> list[SpecialCase]:
        return every_other_case(self.right)

    @property
    def needed_for_an_answer(self) -> tuple[Boolean, ...]:
        """The answer's provisos, if there is no other answer where they fail."""
        return self.right.provisos if self.right and not self._other_cases else ()

    def holds_without_provisos(self, term: AnswerStep) -> bool:
        """Whether a claim that fits the answer also holds where that answer's provisos do not."""
        cases = self._every_other_case if has_cases(term) and not self.variables else self._other_cases
        return all(holds_in(case, term, self.matcher, self.target) for case in cases)

    def result(self, find: Find) -> Target:
        """The result of a problem like this one."""
        try:
            return self._target(find, answer(find))
        except (Unsupported, Limit):
            if self._could_be_open(find):
                return self._target(find, None)
            raise

    def _could_be_open(self, find: Find) -> bool:
        on_events = find.question.free_symbols.isdisjoint(find.model.owners) and bool(find.model.events)
        return on_events and wanted_by(find.question) in (Gives.NUMBER, Gives.CHANCE, Gives.ODDS, Gives.FUNCTION)

    def _target(self, find: Find, found: Answer | None) -> Target:
        question = find.question
        if found is None:
            return Quantity.of(question, assumed(find.model), self.is_chance)
        if wanted_by(question) is Gives.DISTRIBUTION and question.ask.gives is not Gives.DISTRIBUTION:
            with suppress(Unsupported):
                found = answer(replace(find, question=Query(Ask.DISTRIBUTION, *question.args[1:])))
        target = target_of(found, self.is_chance)
        if isinstance(found, Value) and isinstance(target, Quantity) and isinstance(question, Query):
            varying = question.subjects if question.ask.gives is Gives.FUNCTION else ()
            varying = varying[1:] if question.ask in (Ask.INFORMATION, Ask.DERIVATIVE) else varying
            mentioned = self._posterior.constant(sp.Tuple(*varying, *question.held)).value.free_symbols
            mentioned = mentioned or question.free_symbols.intersection(find.model.symbols)
            return replace(target, variables=tuple(sorted(mentioned, key=str)))
        return target

    def _reader(self, scope: Scope) -> AnswerReader:
        question = self.find.question
        for label in sorted(question.atoms(Label), key=str):
            scope.label(label.name)
        for variable in self.variables:
            if not isinstance(variable, MatrixDraw):
                scope.names.setdefault(variable.name, variable)
        wanted = wanted_by(question)
        if wanted is Gives.CHANCE and not self.is_chance:
            wanted = Gives.NUMBER
        subject = question.subjects[0] if wanted is Gives.DISTRIBUTION else None
        owner = self.find.model.owners.get(declared_symbol(subject))
        priors = tuple(spelt_priors(owner)) if owner else ()
        observed = tuple(seen.event for seen in self.find.observations if isinstance(seen, Seen))
        return AnswerReader(question, wanted, scope, self._evaluated, self.variables, priors, observed, self._lengths())

    def _evaluated(self, value: sp.Basic) -> sp.Basic:
        """A part of an answer, worked out. A condition on data or matrices goes if the right answer has it too."""
        found = self.evaluator.evaluated(value)
        if not (isinstance(found, sp.And | sp.Rel) and has_structure(found)):
            return found
        return sp.And(*(part for part in clauses(found) if not self._is_proviso(part)))

    def _is_proviso(self, condition: Boolean) -> bool:
        provisos = [part for proviso in self.right.provisos for part in clauses(proviso)] if self.right else []
        gaps = [x.gts - x.lts for x in provisos if isinstance(x, sp.Gt | sp.Lt)]
        if not isinstance(condition, sp.Gt | sp.Lt):
            return condition in provisos
        own = condition.gts - condition.lts
        return self.facts.positive(own) or any(
            are_equal(sp.Tuple(own, gap), self.facts, self.find.model) for gap in gaps
        )

    def _lengths(self) -> dict[sp.Symbol, sp.Expr]:
        """How far each sequence runs that is known without being observed: covariates, and those that are given."""
        model = self.find.model
        fixed = {x: owner.cases[0].law for x, owner in model.owners.items() if owner.is_fixed}
        lengths = {x: law.last for x, law in fixed.items() if isinstance(law, laws.Fixed)}
        formulas = defined(sp.Tuple(self.find.question, *first_formulas(self.target)))
        for run in sorted(formulas.atoms(Run), key=str):
            if run.low == 1:
                lengths = {x.sequence: run.high for x in run.body.atoms(Element) if x.index == run.index} | lengths
        return lengths


def _numbers(model: Model) -> Iterator[sp.Rational]:
    """The numbers that the problem states."""
    yield from (number for number, _ in model.numerals)
    parts = [statement.holds for statement in model.statements if isinstance(statement, Condition)]
    for case in (case for variable in model.variables for case in variable.all_cases):
        written = case.law.written if isinstance(case.law, laws.Named) else ()
        parts += [value for _, value in written] or laws.expressions(case.law)
    yield from (number for part in parts for number in part.atoms(sp.Rational))
