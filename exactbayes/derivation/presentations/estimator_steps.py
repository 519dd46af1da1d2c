"""The bias or the risk of an estimator such as δ = E(θ | y): its formula first, and then its moments."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.derivation.presentations import moment_steps
from exactbayes.derivation.reading.recorded import Recorded
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Work
from exactbayes.inference.bayes.conditioning import in_variables
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import NamedQuestion, Query

Solution = Callable[[Stage, Answer], list[Work]]


def steps(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    query = answer.find.question
    if not (isinstance(answer, Value) and isinstance(query, Query) and query.ask in (Ask.MEAN, Ask.VARIANCE)):
        raise NotRecorded
    [subject] = query.subjects
    estimators = list(dict.fromkeys(_estimators(subject)))
    if not estimators or query.given is not sp.true or stage.observations:
        raise NotRecorded
    known = {}
    for estimator in estimators:
        asked = estimator.question if isinstance(estimator, NamedQuestion) else estimator
        found = stage.recorded.inner(asked, ())
        if found is None or not (isinstance(asked, Query) and asked.held):
            raise NotRecorded
        known[estimator] = in_variables(found.exact, found.trace)
        if stage.memory.is_new("estimator", asked):
            yield from _derived(stage, estimator, found, known[estimator], solution)
    inner = stage.within(query)
    if query.ask is Ask.MEAN:
        yield from moment_steps.mean(inner, answer.exact, subject, known)
    else:
        yield from moment_steps.covariance(inner, answer.exact, subject, subject, known)


def _estimators(value: sp.Basic) -> Iterator[sp.Expr]:
    if isinstance(value, NamedQuestion | Query):
        yield value
        return
    for part in value.args:
        yield from _estimators(part)


def _derived(stage: Stage, estimator: sp.Expr, found: Value, formula: sp.Expr, solution: Solution) -> Steps:
    asked, own = found.find.question, replace(stage, recorded=Recorded(found, (), stage.graph, stage.facts))
    is_known = asked in stage.memory.values
    steps = [] if is_known else solution(own, found)
    last = steps[-1] if steps else None
    if steps and not (isinstance(steps[0], Note) and steps[0].title):
        yield Note(title="Estimator")
    if isinstance(last, Calculation) and last.left == asked:
        last.lines = [*last.lines[:-1], Line(formula, *last.lines[-1].reason)]
        yield from steps
        if estimator != asked:
            yield Note("This is ", estimator, ".")
    else:
        yield from steps
        yield Calculation(estimator, [Line(x) for x in (asked, formula) if x != estimator])
