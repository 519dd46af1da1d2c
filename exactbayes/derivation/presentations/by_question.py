"""The presentation for each kind of question. One that has none, or whose own declines, gets its trace."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import sympy as sp

from exactbayes.derivation.attempts import optional
from exactbayes.derivation.presentations import (
    averages,
    conditional_steps,
    estimator_steps,
    event_steps,
    matrix_steps,
    summary_steps,
    theory_steps,
    transformations,
)
from exactbayes.derivation.presentations.choice_steps import decision, equation, tie
from exactbayes.derivation.presentations.number_steps import by_rule, holds_question, or_trace, value_steps
from exactbayes.derivation.presentations.summary_steps import ANSWER
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Note, Steps, Tabulation, Work
from exactbayes.inference.events.event_records import OpenEvents
from exactbayes.inference.questions.special_cases import SpecialCase
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.matrices import gives_entries, holds_matrices
from exactbayes.model.questions import NamedQuestion, Query, ask_of

_LONGEST_SHARE = 10_000  # a denominator that a table shows in full
_SHOWING_OPEN_EVENTS = (Ask.PROBABILITY, Ask.INDEPENDENT, Ask.DISJOINT, Ask.ARGMIN, Ask.ARGMAX, Ask.SOLVE, Ask.LEAST)
"""Those whose own presentation draws the regions, where statements about events leave probabilities open."""


def steps_to(stage: Stage, answer: Answer) -> list[Work]:
    """All that comes before the answer."""
    question = answer.find.question
    inner = stage.within(question) if isinstance(question, Query) else stage
    # A probability has its own choice between the rules and the regions. Anything else starts from the regions.
    is_chance = any(query.ask.gives in (Gives.CHANCE, Gives.ODDS, Gives.TRUTH) for query in question.atoms(Query))
    steps = [] if is_chance else optional(stage.memory, event_steps.solved_roots(stage))
    steps += or_trace(inner, _presented(stage, answer), answer.trace)
    for case in answer.trace:
        if isinstance(case, SpecialCase) and isinstance(answer, Value) and ask_of(question) is not Ask.LEAST:
            steps.insert(0, Note("The case ", sp.And(*case.conditions), " is worked out by itself, in the same way."))
    return steps


def _has_no_presentation(stage: Stage) -> bool:
    """Whether a method has told its own story, or the question is one that every presentation would mistell."""
    find = stage.recorded.answer.find
    if (
        stage.records(Reasoned)
        or holds_matrices(find)
        or gives_entries(find.question)
        or find.question.has(NamedQuestion)
    ):
        return True
    return any(map(_is_unlike_them, find.question.atoms(Query)))


def _is_unlike_them(query: Query) -> bool:
    is_given = bool(query.held) or query.given is not sp.true
    return query.ask.record.of_answers or query.ask.record.ignores_data or (query.ask is Ask.EVIDENCE and is_given)


def _presented(stage: Stage, answer: Answer) -> Steps:
    question = answer.find.question
    theory, estimator = (partial(kind.steps, solution=steps_to) for kind in (theory_steps, estimator_steps))
    for way in (theory, matrix_steps.steps, conditional_steps.steps, estimator):
        if steps := optional(stage.memory, _lazily(way, stage, answer)):
            yield from steps
            return
    if _has_no_presentation(stage):
        raise NotRecorded
    if stage.records(OpenEvents) and ask_of(question) not in _SHOWING_OPEN_EVENTS:
        yield from event_steps.open_questions(stage)
        return
    if not isinstance(question, Query):
        if isinstance(answer, Value) and question.has(Query):
            yield from by_rule(stage, stage.in_full(question), question, answer.exact, "")
        return
    inner = stage.within(question)
    if question.ask in _WHOLE and holds_question(question) and not question.ask.is_about_a_symbol:
        raise NotRecorded  # their presentations would put values into the inner question
    if question.ask in _WHOLE:
        yield from _WHOLE[question.ask](inner, answer, *question.subjects)
    elif isinstance(answer, Value):
        yield from value_steps(inner, question, answer.exact)
    elif question.ask is Ask.PROBABILITY:
        yield from event_steps.probability(inner, None, *question.subjects)
    else:
        raise NotRecorded


def _lazily(presentation: Callable[[Stage, Answer], Steps], stage: Stage, answer: Answer) -> Steps:
    yield from presentation(stage, answer)


def afterthoughts(stage: Stage, answer: Answer) -> Steps:
    """What a lecturer adds once the answer stands."""
    question = answer.find.question
    if _has_no_presentation(stage):
        return
    if isinstance(answer, Value) and ask_of(question) is Ask.MEAN and not (question.held or holds_question(question)):
        yield from averages.compromise(stage.within(question), answer, *question.subjects)


def _distribution(stage: Stage, answer: Answer, *subjects: sp.Expr) -> Steps:
    assert isinstance(answer, Distribution)
    steps = optional(stage.memory, transformations.rescaled(stage, answer))
    steps = steps or list(summary_steps.leading_to(stage, answer))
    yield from steps
    table, atoms = steps[-1] if steps else None, answer.marginal.atoms
    if not isinstance(table, Tabulation) or table.columns[-1][0] != "Posterior" or answer.provisos or answer.remarks:
        return
    is_whole = None not in table.rows and len(table.columns) == len(subjects) + 4 and not answer.law
    is_exact = all(mass.is_Rational and mass.q < _LONGEST_SHARE for mass in atoms.values())
    if is_whole and is_exact and table.columns[0][1] == subjects[0]:
        yield Note("The last column is the posterior distribution.", title=ANSWER)


def _interval(stage: Stage, answer: Answer, subject: sp.Expr, level: sp.Expr) -> Steps:
    assert isinstance(answer, Values)
    levels = dict(zip(((1 - level) / 2, (1 + level) / 2), answer.exact, strict=True))
    return summary_steps.quantiles(stage, subject, levels, "Interval")


_WHOLE: dict[Ask, Callable[..., Steps]] = {
    Ask.DISTRIBUTION: _distribution,
    Ask.MODE: summary_steps.mode,
    Ask.MLE: summary_steps.mle,
    Ask.INTERVAL: _interval,
    Ask.HDI: summary_steps.hdi,
    Ask.INDEPENDENT: tie,
    Ask.DISJOINT: tie,
    Ask.ARGMIN: decision,
    Ask.ARGMAX: decision,
    Ask.SOLVE: equation,
    Ask.LEAST: equation,
}
"""Each takes the answer to its question, and its subjects."""
