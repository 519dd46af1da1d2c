"""The presentation for each question whose answer is one number or formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.numerics import balls
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.dependency_graph import Parts, pinned
from exactbayes.derivation.presentations import (
    averages,
    event_steps,
    marginal_likelihoods,
    moment_steps,
    numerical_averages,
    probabilities,
    summary_steps,
)
from exactbayes.derivation.presentations.numerical_averages import is_known_by_digits
from exactbayes.derivation.presentations.updating import posterior_of
from exactbayes.derivation.reading.recorded import Recorded
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.trace_view import share_steps, trace_steps, weight_steps
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Work
from exactbayes.derivation.written import Minus, Near, Over, Plus, Raised, Repeated, Slot, Times, Typed, agrees
from exactbayes.inference.trace import Marginalized, Predicted, Weighed
from exactbayes.model.answers import Trace, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Seen
from exactbayes.model.questions import Query, questions_in

_MOST_CANCELLED = 50


def or_trace(stage: Stage, presentation: Steps, trace: Trace) -> list[Work]:
    """The presentation, or if it declines the trace itself."""
    steps = attempt(stage.memory, presentation)
    if steps is None:
        steps = attempt(stage.memory, trace_steps(stage, trace))
    return [Note("The working is too large to set out.")] if steps is None else steps


def value_steps(stage: Stage, query: Query, value: sp.Expr) -> Steps:
    """The steps to one number or formula, in a stage that already holds what the query is given."""
    ask, subjects = query.ask, query.subjects
    asked = stage.in_full(Query(ask, subjects))
    if _is_found(stage, asked, value):
        yield Calculation(asked, [Line(value, "found above")])
        return
    solved = stage.recorded.inner(Query(ask, subjects, held=stage.held), stage.observations)
    presentation = _presented_scalar(stage, query, value)
    if solved:
        yield from or_trace(stage, presentation, solved.trace)
    else:
        yield from presentation


def _presented_scalar(stage: Stage, query: Query, value: sp.Expr) -> Steps:
    if holds_question(query):
        yield from _inner_first(stage, query, value)
    elif steps := _by_moments(stage, query.ask, value, *query.subjects):
        yield from steps
    elif stage.held:
        yield from _held_moment(stage, query, value)
    elif steps := optional(stage.memory, numerical_averages.steps(stage, query.ask, query.subjects, value)):
        yield from steps
    elif query.ask in _SCALARS:
        yield from _SCALARS[query.ask](stage, value, *query.subjects)
    else:
        raise NotRecorded


def holds_question(query: Query) -> bool:
    return bool(sp.Tuple(*query.subjects, query.given).has(Query))


def _inner_first(stage: Stage, query: Query, value: sp.Expr) -> Steps:
    """A question that holds others, each of which is one number: those, and then the same with their values put in."""
    subjects = sp.Tuple(*query.subjects)
    if query.given is not sp.true or any(one.held for one in (query, *subjects.atoms(Query))):
        raise NotRecorded
    numbers: dict[sp.Basic, sp.Expr] = {}
    yield from each_question(stage, subjects, numbers)
    answered = subjects.xreplace(numbers)
    if not stage.graph.parts(*answered):
        raise NotRecorded
    yield from _presented_scalar(stage, Query(query.ask, answered), value)


def _held_moment(stage: Stage, query: Query, value: sp.Expr) -> Steps:
    """A mean or a variance as a function of other variables, from the conditional distribution."""
    subjects = query.subjects
    if query.ask not in (Ask.MEAN, Ask.VARIANCE) or stage.graph.parts(*subjects) != subjects:
        raise NotRecorded
    stage = _with_distribution(stage, subjects)
    found = stage.distribution(*subjects)
    lines = averages.by_family(query.ask, found, value)
    if not lines:
        raise NotRecorded
    yield from posterior_of(stage, subjects)
    yield Calculation(stage.ask(query.ask, *subjects), lines)


def _with_distribution(stage: Stage, subjects: Parts) -> Stage:
    """With the weights of the subjects among its records, read from those of a moment before they were integrated."""
    recorded, seen = stage.recorded, stage.weighed
    if recorded.marginalized(seen, subjects):
        return stage
    read, total = recorded.weights(seen, subjects), recorded.total(seen).value
    if total is None:
        raise NotRecorded
    weights = replace(read.marginal, total=total * read.marginal.total)
    records = (Weighed(seen, subjects, sp.S.One, read.weighing), Marginalized(seen, subjects, weights))
    answer = replace(recorded.answer, trace=(*recorded.answer.trace, *records))
    return replace(stage, recorded=Recorded(answer, (), stage.graph, stage.facts))


def _by_moments(stage: Stage, ask: Ask, value: sp.Expr, *subjects: sp.Expr) -> list[Work]:
    """From the moments that the families quote, if they give it."""
    if ask is Ask.MEAN:
        return optional(stage.memory, moment_steps.mean(stage, value, *subjects))
    if ask in (Ask.VARIANCE, Ask.COVARIANCE):
        return optional(stage.memory, moment_steps.covariance(stage, value, subjects[0], subjects[-1]))
    return []


def _is_found(stage: Stage, asked: sp.Basic, value: sp.Expr) -> bool:
    return asked in stage.memory.values and agrees(stage.memory.values[asked], value, stage.facts)


def each_question(stage: Stage, formula: sp.Basic, numbers: dict[sp.Basic, sp.Expr]) -> Steps:
    """The steps to each question in a formula that has not been worked out yet. `numbers` gets their values."""
    for query in questions_in(formula):
        inner, asked = stage.within(query), stage.in_full(query)
        numbers[query] = inner.value(query.ask, *query.subjects)
        if not _is_found(stage, asked, numbers[query]):
            yield from optional(stage.memory, value_steps(inner, query, numbers[query]))
        if not _is_found(stage, asked, numbers[query]):
            yield Calculation(asked, [Line(numbers[query])])


def by_rule(stage: Stage, left: sp.Expr, rule: sp.Expr, value: sp.Expr, reason: str = "definition") -> Steps:
    """Each question in a formula worked out, and then the formula."""
    numbers: dict[sp.Basic, sp.Expr] = {}
    yield from each_question(stage, rule, numbers)
    lines = [Line(stage.in_full(rule), reason)] if reason else []
    near = {query: Near(x) for query, x in numbers.items() if is_known_by_digits(x)}
    slots = {query: Slot(f"q{place}", x) for place, (query, x) in enumerate(numbers.items())} | near
    is_plain = not any(x.is_infinite or (x.has(sp.Integral) and x.free_symbols) for x in (value, *numbers.values()))
    if is_plain and not (near and rule.has(Minus) and _cancels(value, numbers.values())):
        lines.append(Line(rule.xreplace(slots), "substitute"))
    yield Calculation(left, [*lines, Line(value, "" if near else "simplify")])


def _cancels(difference: sp.Expr, terms: Iterable[sp.Expr]) -> bool:
    """Whether it may be so much smaller than its terms that their few digits would not give it."""
    return any(x.free_symbols or balls.sign(_MOST_CANCELLED * abs(difference) - abs(x)) != 1 for x in terms)


def _mean(value: sp.Expr) -> Query:
    return Query(Ask.MEAN, [value])


def _variance(stage: Stage, value: sp.Expr, subject: sp.Expr) -> Steps:
    left = stage.ask(Ask.VARIANCE, subject)
    steps = optional(stage.memory, _quoted_variance(stage, value, subject))
    yield from steps or by_rule(stage, left, Plus(_mean(subject**2), Minus(Raised(_mean(subject), 2))), value)


def _quoted_variance(stage: Stage, value: sp.Expr, subject: sp.Expr) -> Steps:
    parts = stage.graph.parts(subject)
    if parts != (subject,) or (stage.observations and stage.size(parts)):
        return
    if lines := averages.by_family(Ask.VARIANCE, stage.distribution(subject), value):
        yield from summary_steps.shown(stage, parts)
        yield Calculation(stage.ask(Ask.VARIANCE, subject), lines)


def _deviation(stage: Stage, value: sp.Expr, subject: sp.Expr) -> Steps:
    return by_rule(stage, stage.ask(Ask.SD, subject), sp.sqrt(Query(Ask.VARIANCE, [subject])), value)


def _covariance(stage: Stage, value: sp.Expr, first: sp.Expr, second: sp.Expr) -> Steps:
    rule = Plus(_mean(first * second), Minus(Times(_mean(first), _mean(second))))
    return by_rule(stage, stage.ask(Ask.COVARIANCE, first, second), rule, value)


def _correlation(stage: Stage, value: sp.Expr, *pair: sp.Expr) -> Steps:
    rule = Over(Query(Ask.COVARIANCE, pair), sp.sqrt(Times(*(Query(Ask.VARIANCE, [x]) for x in pair))))
    return by_rule(stage, stage.ask(Ask.CORRELATION, *pair), rule, value)


def _odds(stage: Stage, value: sp.Expr, event: Boolean) -> Steps:
    asked = Query(Ask.PROBABILITY, [event])
    return by_rule(stage, stage.ask(Ask.ODDS, event), Over(asked, Plus(sp.S.One, Minus(asked))), value)


def _evidence(stage: Stage, value: sp.Expr) -> Steps:
    if not stage.observations:
        return
    seen = stage.known_events(sp.true)
    if seen is None or (stage.graph.is_network and stage.graph.explaining(stage.observations)):
        yield from probabilities.evidence(stage, value)
    else:
        yield from event_steps.probability(stage.after(()), value, seen)


def _bayes_factor(stage: Stage, value: sp.Expr, *hypotheses: Boolean) -> Steps:
    if not stage.observations:
        return
    sides = [next((one for one in stage.records(Predicted) if one.hypothesis == x), None) for x in hypotheses]
    unknowns = stage.graph.siblings(stage.graph.parts(*hypotheses))
    is_listed = stage.is_finite(unknowns)
    is_improper = any(_holds_improper_prior(stage.given(hypothesis)) for hypothesis in hypotheses)
    data, known = stage.names(stage.observations), stage.memory.values
    asks = (Ask.PROBABILITY, Ask.DENSITY_AT)
    are_found = all(any(stage.after(()).ask(ask, *data, given=(x,)) in known for ask in asks) for x in hypotheses)
    is_direct = is_listed or is_improper or (are_found and None not in sides)
    by_odds = None if is_direct else attempt(stage.memory, _by_odds(stage, value, hypotheses))
    if by_odds is not None:
        yield from by_odds
        return
    start, chances, numbers = stage.after(()), [], []
    yield Note("Compare how well the two hypotheses predict the data.", title="Bayes factor")
    if is_improper:
        yield Note("The arbitrary constant of an improper prior cancels here, so it is left out.")
    for hypothesis, side in zip(hypotheses, sides, strict=True):
        if side is None:
            raise NotRecorded
        ask = Ask.DENSITY_AT if side.is_density else Ask.PROBABILITY
        chances.append(start.ask(ask, *stage.names(stage.observations), given=(hypothesis,)))
        numbers.append(stage.divided(side.after, side.before))
        yield from _predicted(stage, side, chances[-1], numbers[-1])
        if _is_found(stage, chances[-1], numbers[-1]):
            numbers[-1] = stage.memory.values[chances[-1]]  # in the form that the reader has seen
    lines, ratio = [Line(Over(*chances), "definition")], Over(*map(Typed, numbers))
    if not value.is_infinite and agrees(ratio, value, stage.facts):
        lines.append(Line(ratio, "substitute"))
    yield Calculation(stage.ask(Ask.BAYES_FACTOR, *hypotheses), [*lines, Line(value, "simplify")])


def _holds_improper_prior(stage: Stage) -> bool:
    try:
        return stage.is_improper
    except NotRecorded:  # events that stay open are not weighed
        return False


def _predicted(stage: Stage, side: Predicted, asked: sp.Expr, number: sp.Expr) -> Steps:
    """The chance of the data under one hypothesis."""
    if number == 0 or _is_found(stage, asked, number):
        return
    if worked := optional(stage.memory, marginal_likelihoods.under(stage, side.hypothesis, asked, number)):
        yield from worked
        return
    product = law_formulas.likelihood(stage.graph, stage.observations, pinned([Seen(side.hypothesis)]))
    if product is not None and not product.has(Repeated) and agrees(product, number, stage.facts):
        yield Calculation(asked, [Line(product, "the law of the data"), Line(Typed(number))])
        return
    both = stage.given(side.hypothesis)
    steps = attempt(stage.memory, share_steps(both, stage.after(()).given(side.hypothesis), asked))
    yield from optional(stage.memory, weight_steps(both)) if steps is None else steps
    if not _is_found(stage, asked, number) and not number.has(sp.Integral, sp.Sum):
        yield Calculation(asked, [Line(Typed(number))])


def _by_odds(stage: Stage, value: sp.Expr, hypotheses: tuple[Boolean, ...]) -> Steps:
    """A Bayes factor, as the posterior odds over the prior odds."""
    odds, symbols, slots = Over(*(Query(Ask.PROBABILITY, [x]) for x in hypotheses)), [], []
    for known in (stage, stage.after(())):
        numbers: dict[sp.Basic, sp.Expr] = {}
        first, second = odds.args
        yield from each_question(known, first, numbers)
        rest = Plus(sp.S.One, Minus(Typed(numbers[first])))
        other = known.value(Ask.PROBABILITY, hypotheses[1])
        if hypotheses[1] == ~hypotheses[0] and known.in_full(second) not in stage.memory.values:
            lines = [Line(Plus(sp.S.One, Minus(known.in_full(first))), "the complement")]
            lines += [Line(rest, "substitute")] if is_short(numbers[first]) else []
            yield Calculation(known.in_full(second), [*lines, Line(other)])
        yield from each_question(known, second, numbers)
        if 0 in numbers.values():
            raise NotRecorded
        symbols.append(known.in_full(odds))
        slots.append(odds.xreplace({query: Typed(number) for query, number in numbers.items()}))
    ratio = Times(slots[0], Over(*slots[1].args[::-1]))
    lines = [Line(Times(symbols[0], Over(*symbols[1].args[::-1])), "posterior odds over prior odds")]
    if not ratio.has(sp.Integral) and agrees(ratio, value, stage.facts):
        lines.append(Line(ratio, "substitute"))
    yield Note("It is the factor by which the data change the odds.", title="Bayes factor")
    yield Calculation(stage.ask(Ask.BAYES_FACTOR, *hypotheses), [*lines, Line(value, "simplify")])


def _density_at(stage: Stage, value: sp.Expr, event: Boolean) -> Steps:
    if not isinstance(event, sp.Eq) or event.rhs.free_symbols:
        raise NotRecorded
    yield from summary_steps.shown(stage, (event.lhs,))
    yield Note("Put ", event, " into the distribution:")


def _density(stage: Stage, value: sp.Expr, *subjects: sp.Expr) -> Steps:
    yield from summary_steps.leading_to(stage, stage.distribution(*subjects))


def _quantile(stage: Stage, value: sp.Expr, subject: sp.Expr, level: sp.Expr = sp.S.Half) -> Steps:
    return summary_steps.quantiles(stage, subject, {level: value}, "Median" if level is sp.S.Half else "Quantile")


def _as_one(way: Callable[..., Steps]) -> Callable[..., Steps]:
    """For a maximizer that is part of a formula."""

    def steps(stage: Stage, value: sp.Expr, *subjects: sp.Expr) -> Steps:
        return way(stage, Values((value,), find=stage.recorded.answer.find), *subjects)

    return steps


_SCALARS: dict[Ask, Callable[..., Steps]] = {
    Ask.PROBABILITY: event_steps.probability,
    Ask.ODDS: _odds,
    Ask.MEAN: averages.mean,
    Ask.VARIANCE: _variance,
    Ask.SD: _deviation,
    Ask.COVARIANCE: _covariance,
    Ask.CORRELATION: _correlation,
    Ask.ENTROPY: lambda stage, value, *subjects: summary_steps.entropy(stage, subjects, value),
    Ask.DENSITY: _density,
    Ask.DENSITY_AT: _density_at,
    Ask.MEDIAN: _quantile,
    Ask.QUANTILE: _quantile,
    Ask.EVIDENCE: _evidence,
    Ask.LIKELIHOOD: lambda stage, _, *subjects: summary_steps.likelihood(stage, subjects),
    Ask.BAYES_FACTOR: _bayes_factor,
    Ask.MODE: _as_one(summary_steps.mode),
    Ask.MLE: _as_one(summary_steps.mle),
}
"""Each takes the value of its question, and its subjects."""
