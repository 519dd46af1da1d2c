"""Information, approximations, limits and the other questions about a model or its answers.

Each kind has a presentation in `theory/`. One that is about another answer first works that out, by `solution`.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from exactbayes.derivation.attempts import optional
from exactbayes.derivation.presentations import conditional_steps
from exactbayes.derivation.presentations.theory import slope_steps
from exactbayes.derivation.presentations.theory.approximation_steps import approximation
from exactbayes.derivation.presentations.theory.chain_steps import chain
from exactbayes.derivation.presentations.theory.divergence_steps import divergence
from exactbayes.derivation.presentations.theory.information_steps import information, jeffreys_prior
from exactbayes.derivation.presentations.theory.inner_solutions import Solution, answer_to, worked
from exactbayes.derivation.presentations.theory.limit_steps import limit
from exactbayes.derivation.presentations.theory.model_evidence import model_evidence, point_null
from exactbayes.derivation.presentations.theory.order_steps import order_statistic
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Slot
from exactbayes.inference.bayes.jeffreys import JeffreysPrior
from exactbayes.inference.grounding.leaps import Leapt
from exactbayes.inference.grounding.order_statistics import Ranked
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.matrices import holds_matrices
from exactbayes.model.questions import NamedQuestion, Query, questions_in

_OF_ANSWERS: dict[Ask, Callable[[Stage, Answer, Solution], Steps]] = {
    Ask.LIMIT: limit,
    Ask.LIMIT_OF_LAW: limit,
    Ask.LIMIT_OF_INTERVAL: limit,
    Ask.KL: divergence,
    Ask.DERIVATIVE: slope_steps.derivative,
    Ask.ARGMAX: slope_steps.best_evidence,
}


def steps(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    question = answer.find.question
    if question.has(NamedQuestion) or holds_matrices(answer.find):
        raise NotRecorded
    if not isinstance(question, Query):
        return _formula(stage, answer, solution)
    inner = stage.within(question)
    if question.ask in _OF_ANSWERS:
        if own := optional(stage.memory, _of_hierarchy(stage, answer)):
            return iter(own)
        return _OF_ANSWERS[question.ask](stage, answer, solution)
    if question.ask is Ask.INFORMATION:
        return information(stage, answer, *question.subjects)
    if question.ask is Ask.PRIOR:
        return _prior(inner, answer, *question.subjects)
    if question.ask is Ask.NORMAL_APPROXIMATION:
        return approximation(inner, answer, *question.subjects)
    if question.ask is Ask.EVIDENCE and isinstance(answer, Value):
        return model_evidence(stage, answer)
    if stage.records(Leapt):
        return chain(inner, answer)
    if stage.records(Ranked):
        return order_statistic(inner, answer)
    if question.ask is Ask.PROBABILITY and isinstance(answer, Value):
        return point_null(inner, answer, *question.subjects)
    raise NotRecorded


def _of_hierarchy(stage: Stage, answer: Answer) -> Steps:
    """A hierarchy's limits are told in terms of its shrinkage."""
    yield from conditional_steps.steps(stage, answer)


def _prior(stage: Stage, answer: Answer, *subjects: sp.Expr) -> Steps:
    graph = stage.graph
    if not isinstance(answer, Distribution) or graph.parts(*subjects) != subjects or stage.model.requirements:
        raise NotRecorded
    is_whole = set(graph.siblings(subjects)) == set(subjects)
    if working := optional(stage.memory, jeffreys_prior(stage, subjects, is_asked=is_whole)):
        yield from working
        if answer.is_proportional and is_whole:
            yield Note("Its integral diverges, so the prior is improper:")
        elif is_whole and answer.law:
            yield Note(f"This is the kernel of {answer.law.family.in_prose}, so the prior is proper:")
        elif is_whole:
            yield Note("Its integral is finite, so the prior is proper. Divide by it:")
    elif stage.records(JeffreysPrior):
        yield Note("It was found above:")
    elif not any(map(graph.parents, subjects)) and not stage.held and not stage.observations:
        yield Note("The model gives it:")


def _formula(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    """A formula in some of these questions, such as the bound 1/information(y, theta)."""
    question = answer.find.question
    queries = questions_in(question)
    if not isinstance(answer, Value) or not isinstance(question, sp.Expr):
        raise NotRecorded
    if not any(query.ask in (*_OF_ANSWERS, Ask.INFORMATION) and query.ask is not Ask.ARGMAX for query in queries):
        raise NotRecorded
    slots = {}
    for place, query in enumerate(queries):
        if not isinstance(found := answer_to(stage, query), Value) or not isinstance(found.exact, sp.Expr):
            raise NotRecorded
        yield from worked(stage, found, solution)
        slots[query] = Slot(f"q{place}", found.exact)
    lines = [Line(question.xreplace(slots), "substitute"), Line(answer.exact, "simplify")]
    yield Calculation(stage.in_full(question), lines)
