"""Judging an answer where a proviso of the right one fails.

`mode(x) = 1` holds for a Bernoulli(p) provided that p > 1/2. The engine chose that case and the problem did not, so a
claim must hold in the other cases too. Where the question has no finite answer, as a Pareto mean has none for a shape
of 1 or less, nothing is asked of the claim.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.calculus.proving.relations import negated
from exactbayes.calculus.solving.regions import branches
from exactbayes.checking.matching import Matcher
from exactbayes.checking.targets import Quantity, Target, ValueList, target_of, wanted_by
from exactbayes.checking.verdict import Grade
from exactbayes.inference.questions.answering import answer
from exactbayes.inference.questions.special_cases import SpecialCase, holds_at_points, uncovered_cases
from exactbayes.language.answers.claims import Amount, AnswerStep
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.asks import Gives
from exactbayes.model.model import assumed
from exactbayes.model.questions import Query


def other_cases(right: Answer | None) -> list[SpecialCase]:
    """The finite answers in the cases that the right one leaves out."""
    if right is None or not right.provisos:
        return []
    by_cases = any(query.ask.record.has_cases for query in right.find.question.atoms(Query))
    cases = uncovered_cases(right.find, right.provisos, answer, lambda proviso: by_cases or isinstance(proviso, sp.Ne))
    return [case for case in cases if not (isinstance(case.answer, Value) and case.answer.exact.is_infinite)]


def every_other_case(right: Answer | None) -> list[SpecialCase]:
    """The other cases with the infinite ones too, for a claim that gives cases of its own."""
    return list(uncovered_cases(right.find, right.provisos, answer, lambda proviso: True)) if right else []


def has_cases(term: AnswerStep) -> bool:
    return isinstance(term.claim, Amount) and term.claim.value.has(Choice)


def covers_a_case(where: Boolean, right: Answer) -> bool:
    """Whether a stated condition takes in a whole case of the answer, but for single points."""
    facts = assumed(right.find.model)
    cases: list[Collection[Boolean]] = [right.provisos, *([negated(proviso)] for proviso in right.provisos)]
    formulas = right.exact if isinstance(right, Values) else ()
    if isinstance(right, Value):
        formulas = (right.exact,)
    for formula in formulas:
        cases += [(*right.provisos, *cell) for cell, _ in branches(formula, formula.free_symbols, right.facts)]
    stated = [_closed(part) for part in conjuncts([where]) if not holds_at_points(negated(part))]
    stretches = (facts.given(*case) for case in cases if not any(map(holds_at_points, case)))
    return any(all(map(known.holds, stated)) and not known.impossible() for known in stretches)


def _closed(condition: Boolean) -> Boolean:
    return condition.weak if isinstance(condition, sp.Lt | sp.Gt) else condition


def holds_in(case: SpecialCase, term: AnswerStep, matcher: Matcher, like: Target) -> bool:
    """Whether the claim stands in this case. At single points it is enough that nothing speaks against it."""
    known: tuple[Boolean, ...] = (*case.conditions, *(sp.Eq(*pair) for pair in case.values.items()))
    facts = assumed(matcher.find.model).given(*known)
    if facts.holds(term.where) is False:
        return True  # the claim says where it holds
    if case.answer is None:
        return case.is_point
    target = target_of(replace(case.answer, facts=case.answer.facts.given(*facts.conditions)))
    if isinstance(target, Quantity) and isinstance(like, Quantity) and not target.marginal:
        target = replace(target, variables=like.variables)
    is_optimum = wanted_by(matcher.find.question) is Gives.OPTIMA
    if is_optimum and case.is_point and isinstance(target, ValueList) and len(target.items) > 1:
        return True  # a tie
    grade = matcher.fit(term.claim, target, term.relation == "propto").grade
    return grade.passes or (case.is_point and grade is Grade.UNDECIDED)
