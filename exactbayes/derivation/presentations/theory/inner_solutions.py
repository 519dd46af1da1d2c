"""The worked solution of a question inside another, such as the E(theta) of `limit(E(theta), tau, oo)`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from exactbayes.derivation.attempts import untinted
from exactbayes.derivation.reading.recorded import Recorded
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Conclusion, Line, Steps, Work
from exactbayes.derivation.written import agrees
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query

Solution = Callable[[Stage, Answer], list[Work]]
"""Gives all that comes before an answer, by whichever presentation fits it."""


def answer_to(stage: Stage, query: Query) -> Answer:
    """The engine's, on its way to the outer one."""
    for found in reversed(stage.records(Answer)):
        if found.find.question == query:
            return found
    raise NotRecorded


def stage_of(stage: Stage, found: Answer) -> Stage:
    found = replace(found, find=replace(found.find, model=stage.model))
    recorded = Recorded(found, stage.recorded.weighings, stage.graph, stage.facts)
    return replace(stage, recorded=recorded, observations=found.find.observations, held=())


def worked(stage: Stage, found: Answer, solution: Solution) -> Steps:
    """The steps to it and the answer itself, unless the reader has seen them."""
    inner = stage_of(stage, found)
    memory, question = inner.memory, found.find.question
    asked = inner.in_full(question)
    if isinstance(found, Value) and asked in memory.values and agrees(memory.values[asked], found.exact, stage.facts):
        return
    is_law = isinstance(found, Distribution) and question.ask is Ask.DISTRIBUTION
    if is_law and _is_known(inner, question):
        return
    if not memory.is_new("inner", asked):
        return
    steps = solution(inner, inner.recorded.answer)
    yield from steps
    if not isinstance(found, Value):
        yield Conclusion(asked, inner.recorded.answer)
    elif not any(isinstance(step, Calculation) and untinted(step.left) == asked for step in steps):
        yield Calculation(asked, [Line(stage.tidy(found.exact))])


def _is_known(stage: Stage, query: Query) -> bool:
    """Whether the model states this distribution, or an earlier solution has reached it."""
    graph, subjects = stage.graph, query.subjects
    if query.held or query.given is not sp.true or graph.parts(*subjects) != subjects:
        return False
    if not stage.observations and not stage.model.requirements and not any(map(graph.parents, subjects)):
        return True
    return ("posterior", graph.ordered(subjects), stage.observations, ()) in stage.memory.shown
