"""The bias or the risk of an estimator such as δ = E(θ | y): its formula first, and then its moments."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.derivation import law_formulas
from exactbayes.derivation.presentations import moment_steps
from exactbayes.derivation.reading.recorded import Recorded
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Conclusion, Line, Note, Steps, Work
from exactbayes.derivation.written import agrees
from exactbayes.inference.bayes.conditioning import in_variables
from exactbayes.inference.restating.shorthands import shorthand
from exactbayes.inference.trace import Reasoned
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.questions import NamedQuestion, Query
from exactbayes.model.sequences import Aggregate, Summary

Solution = Callable[[Stage, Answer], list[Work]]


def steps(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    query = answer.find.question
    if isinstance(answer, Value) and isinstance(query, NamedQuestion) and not stage.observations:
        yield from _by_itself(stage, query, solution)
        return
    if not (isinstance(answer, Value) and isinstance(query, Query) and query.ask in (Ask.MEAN, Ask.VARIANCE)):
        raise NotRecorded
    [subject] = query.subjects
    estimators = list(dict.fromkeys(_estimators(subject)))
    if not estimators or query.given is not sp.true or stage.observations:
        raise NotRecorded
    known, names = {}, {}
    for estimator in estimators:
        asked = estimator.question if isinstance(estimator, NamedQuestion) else estimator
        found = stage.recorded.inner(asked, ())
        if found is None or not (isinstance(asked, Query) and asked.held):
            raise NotRecorded
        is_unnamed = estimators == [asked] and subject != asked
        name = names[estimator] = (
            NamedQuestion(stage.unused(iter(["delta", "d"])).name, asked, 0) if is_unnamed else estimator
        )
        formula = in_variables(found.exact, found.trace)
        known[name] = _as_average(stage, formula)
        working = list(_derived(stage, found, formula, solution)) if stage.memory.is_new("estimator", asked) else []
        yield from working
        if working and name != asked:
            yield Note("Call this " if is_unnamed else "This is ", name, ".")
        if lines := _as_posterior_variance(stage, answer, subject.xreplace(names), name, asked, working):
            yield Calculation(stage.in_full(query), lines)
            return
        if known[name] != formula and stage.memory.is_new("weighted estimator", asked):
            yield Calculation(name, [Line(known[name], "a weighted average")])
    inner, subject = stage.within(query), subject.xreplace(names)
    if query.ask is Ask.MEAN:
        *working, last = moment_steps.mean(inner, answer.exact, subject, known)
    else:
        *working, last = moment_steps.covariance(inner, answer.exact, subject, subject, known)
    assert isinstance(last, Calculation)
    stage.memory.values[last.left] = answer.exact
    yield from (*working, replace(last, left=stage.in_full(query)))


def _by_itself(stage: Stage, name: NamedQuestion, solution: Solution) -> Steps:
    """The estimator's own formula is what is asked."""
    asked = name.question
    found = stage.recorded.inner(asked, ()) if isinstance(asked, Query) and asked.held else None
    if found is None:
        raise NotRecorded
    stage.memory.is_new("estimator", asked)
    yield from _derived(stage, found, in_variables(found.exact, found.trace), solution)


def _as_posterior_variance(
    stage: Stage, risk: Value, loss: sp.Expr, name: sp.Expr, asked: Query, working: list[Work]
) -> list[Line]:
    """The Bayes risk of a posterior mean, if the `working` gave a posterior whose variance is free of the data."""
    query, target = risk.find.question, asked.subjects[0]
    is_risk = query.ask is Ask.MEAN and not query.held and loss in ((name - target) ** 2, (target - name) ** 2)
    if not is_risk or asked.ask is not Ask.MEAN or asked.given is not sp.true:
        return []
    laws = [
        step.answer.law for step in working if isinstance(step, Conclusion) and isinstance(step.answer, Distribution)
    ]
    laws += [one.right for step in working if isinstance(step, Reasoned) for one in step.lines if one.relation == "~"]
    variance = law_formulas.moment(Ask.VARIANCE, laws[0]) if len(laws) == 1 and isinstance(laws[0], Named) else None
    if variance is None or not agrees(variance, risk.exact, stage.facts):
        return []
    squared, spread = stage.ask(Ask.MEAN, loss, given=asked.held), stage.ask(Ask.VARIANCE, target, given=asked.held)
    return [
        Line(stage.ask(Ask.MEAN, squared), "iterated expectation"),
        Line(stage.ask(Ask.MEAN, spread), name, " is the posterior mean"),
        Line(risk.exact, "this variance is free of the data"),
    ]


def _as_average(stage: Stage, formula: sp.Expr) -> sp.Expr:
    """As w x̄ + (1 - w) μ, with a letter for the weight, if it lies between a sample mean and a simple constant."""
    plain = stage.graph.opened(formula)
    summaries = list(plain.atoms(Aggregate))
    if len(summaries) != 1 or summaries[0].summary not in (Summary.SUM, Summary.MEAN):
        return formula
    summary, x = summaries[0], sp.Dummy(real=True)
    count = summary.high - summary.low + 1 if summary.summary is Summary.SUM else 1
    line = plain.xreplace({summary: count * x})
    weight = stage.tidy(line.diff(x))
    if weight.has(x) or weight == 1 or not (centre := stage.tidy(line.xreplace({x: 0}) / (1 - weight))).is_Atom:
        return formula
    letter = shorthand(
        stage.unused("wcr").name, weight
    )  # for this argument alone, so no other formula is put in its terms
    return letter * summary.func(Summary.MEAN, *summary.args[1:]) + (1 - letter) * centre


def _estimators(value: sp.Basic) -> Iterator[sp.Expr]:
    if isinstance(value, NamedQuestion | Query):
        yield value
        return
    for part in value.args:
        yield from _estimators(part)


def _derived(stage: Stage, found: Value, formula: sp.Expr, solution: Solution) -> Steps:
    asked, own = found.find.question, replace(stage, recorded=Recorded(found, (), stage.graph, stage.facts))
    if asked in stage.memory.values:
        yield Calculation(asked, [Line(formula, "found above")])
        return
    steps = solution(own, found)
    last = steps[-1] if steps else None
    if isinstance(last, Calculation) and last.left == asked:
        last.lines = [*last.lines[:-1], Line(formula, *last.lines[-1].reason)]
    else:
        steps.append(Calculation(asked, [Line(formula)]))
    yield from steps
