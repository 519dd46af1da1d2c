"""The presentation for each question whose answer is one number or formula."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation import averages, events, probabilities, summaries, textbook
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.elimination import trace_steps, weight_steps
from exactbayes.derivation.graph import pinned
from exactbayes.derivation.replay import NotRecorded
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import posterior_of
from exactbayes.derivation.work import Chain, Line, Note, Steps, Work
from exactbayes.derivation.written import Minus, Over, Plus, Raised, Repeated, Slot, Times, Typed, agrees
from exactbayes.inference.questions.chances import Predicted
from exactbayes.model.answers import Trace, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Seen
from exactbayes.model.questions import Query, questions_in


def or_trace(situation: Situation, presentation: Steps, trace: Trace) -> list[Work]:
    """The presentation, or if it declines the trace itself."""
    steps = attempt(situation.memory, presentation)
    if steps is None:
        steps = attempt(situation.memory, trace_steps(situation, trace))
    return [Note("The working is too large to set out.")] if steps is None else steps


def value_steps(situation: Situation, query: Query, value: sp.Expr) -> Steps:
    """The steps to one number or formula, in a situation that already holds what the query is given."""
    ask, subjects = query.ask, query.subjects
    asked = situation.in_full(Query(ask, subjects))
    if _is_found(situation, asked, value):
        yield Chain(asked, [Line(value, "found above")])
        return
    solved = situation.recorded.inner(Query(ask, subjects, held=situation.held), situation.observations)
    presentation = _presented_scalar(situation, query, value)
    if solved:
        yield from or_trace(situation, presentation, solved.trace)
    else:
        yield from presentation


def _presented_scalar(situation: Situation, query: Query, value: sp.Expr) -> Steps:
    if situation.held:
        yield from _held_moment(situation, query, value)
    elif query.ask in _SCALARS:
        yield from _SCALARS[query.ask](situation, value, *query.subjects)
    else:
        raise NotRecorded


def _held_moment(situation: Situation, query: Query, value: sp.Expr) -> Steps:
    """A mean or a variance as a function of other variables, from the conditional distribution."""
    subjects = query.subjects
    if query.ask not in (Ask.MEAN, Ask.VARIANCE) or situation.graph.parts(*subjects) != subjects:
        raise NotRecorded
    found = situation.distribution(*subjects)
    lines = averages.by_family(query.ask, found, value)
    if not lines:
        raise NotRecorded
    yield from posterior_of(situation, subjects)
    yield Chain(situation.ask(query.ask, *subjects), lines)


def _is_found(situation: Situation, asked: sp.Basic, value: sp.Expr) -> bool:
    return asked in situation.memory.values and agrees(situation.memory.values[asked], value, situation.facts)


def each_question(situation: Situation, formula: sp.Basic, numbers: dict[sp.Basic, sp.Expr]) -> Steps:
    """The steps to each question in a formula that has not been worked out yet. `numbers` gets their values."""
    for query in questions_in(formula):
        inner, asked = situation.within(query), situation.in_full(query)
        numbers[query] = inner.value(query.ask, *query.subjects)
        if not _is_found(situation, asked, numbers[query]):
            yield from optional(situation.memory, value_steps(inner, query, numbers[query]))
        if not _is_found(situation, asked, numbers[query]):
            yield Chain(asked, [Line(numbers[query])])


def by_rule(situation: Situation, left: sp.Expr, rule: sp.Expr, value: sp.Expr, reason: str = "definition") -> Steps:
    """Each question in a formula worked out, and then the formula."""
    numbers: dict[sp.Basic, sp.Expr] = {}
    yield from each_question(situation, rule, numbers)
    lines = [Line(situation.in_full(rule), reason)] if reason else []
    if not any(number.is_infinite or number.has(sp.Integral) for number in (value, *numbers.values())):
        slots = {query: Slot(f"q{place}", number) for place, (query, number) in enumerate(numbers.items())}
        lines.append(Line(rule.xreplace(slots), "substitute"))
    yield Chain(left, [*lines, Line(value, "simplify")])


def _mean(value: sp.Expr) -> Query:
    return Query(Ask.MEAN, [value])


def _variance(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    left = situation.ask(Ask.VARIANCE, subject)
    steps = optional(situation.memory, _quoted_variance(situation, value, subject))
    yield from steps or by_rule(situation, left, Plus(_mean(subject**2), Minus(Raised(_mean(subject), 2))), value)


def _quoted_variance(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    parts = situation.graph.parts(subject)
    if parts != (subject,) or (situation.observations and situation.size(parts)):
        return
    if lines := averages.by_family(Ask.VARIANCE, situation.distribution(subject), value):
        yield from summaries.shown(situation, parts)
        yield Chain(situation.ask(Ask.VARIANCE, subject), lines)


def _deviation(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    return by_rule(situation, situation.ask(Ask.SD, subject), sp.sqrt(Query(Ask.VARIANCE, [subject])), value)


def _covariance(situation: Situation, value: sp.Expr, first: sp.Expr, second: sp.Expr) -> Steps:
    rule = Plus(_mean(first * second), Minus(Times(_mean(first), _mean(second))))
    return by_rule(situation, situation.ask(Ask.COVARIANCE, first, second), rule, value)


def _correlation(situation: Situation, value: sp.Expr, *pair: sp.Expr) -> Steps:
    rule = Over(Query(Ask.COVARIANCE, pair), sp.sqrt(Times(*(Query(Ask.VARIANCE, [x]) for x in pair))))
    return by_rule(situation, situation.ask(Ask.CORRELATION, *pair), rule, value)


def _odds(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    asked = Query(Ask.PROBABILITY, [event])
    return by_rule(situation, situation.ask(Ask.ODDS, event), Over(asked, Plus(sp.S.One, Minus(asked))), value)


def _evidence(situation: Situation, value: sp.Expr) -> Steps:
    if not situation.observations:
        return
    seen = situation.known_events(sp.true)
    if seen is None or (situation.graph.is_network and situation.graph.explaining(situation.observations)):
        yield from probabilities.evidence(situation, value)
    else:
        yield from events.probability(situation.after(()), value, seen)


def _bayes_factor(situation: Situation, value: sp.Expr, *hypotheses: Boolean) -> Steps:
    if not situation.observations:
        return
    sides = [next((one for one in situation.records(Predicted) if one.hypothesis == x), None) for x in hypotheses]
    unknowns = situation.graph.siblings(situation.graph.parts(*hypotheses))
    is_listed = situation.is_finite(unknowns)
    by_odds = None if is_listed else attempt(situation.memory, _by_odds(situation, value, hypotheses))
    if by_odds is not None:
        yield from by_odds
        return
    start, chances, numbers = situation.after(()), [], []
    yield Note("Compare how well the two hypotheses predict the data.", title="Bayes factor")
    for hypothesis, side in zip(hypotheses, sides, strict=True):
        if side is None:
            raise NotRecorded
        ask = Ask.DENSITY_AT if side.is_density else Ask.PROBABILITY
        chances.append(start.ask(ask, *situation.names(situation.observations), given=(hypothesis,)))
        numbers.append(situation.divided(side.after, side.before))
        yield from _predicted(situation, side, chances[-1], numbers[-1])
    lines, ratio = [Line(Over(*chances), "definition")], Over(*map(Typed, numbers))
    if not value.is_infinite and agrees(ratio, value, situation.facts):
        lines.append(Line(ratio, "substitute"))
    yield Chain(situation.ask(Ask.BAYES_FACTOR, *hypotheses), [*lines, Line(value, "simplify")])


def _predicted(situation: Situation, side: Predicted, asked: sp.Expr, number: sp.Expr) -> Steps:
    """The chance of the data under one hypothesis."""
    if number == 0 or _is_found(situation, asked, number):
        return
    product = textbook.likelihood(situation.graph, situation.observations, pinned([Seen(side.hypothesis)]))
    if product is not None and not product.has(Repeated) and agrees(product, number, situation.facts):
        yield Chain(asked, [Line(product, "the law of the data"), Line(Typed(number))])
        return
    both = situation.given(side.hypothesis)
    names = (*situation.names(situation.observations), side.hypothesis)
    is_point = side.is_density or both.order > 0
    joint = Query(Ask.DENSITY_AT if is_point else Ask.PROBABILITY, names)
    yield from optional(situation.memory, weight_steps(both, joint))
    if not (is_point or situation.model.requirements or side.after.has(sp.Integral, sp.Sum)):
        numbers = Over(Typed(situation.tidy(side.after)), Typed(situation.tidy(side.before)))
        lines = [Line(Over(joint, Query(Ask.PROBABILITY, [side.hypothesis])), "conditional probability")]
        yield Chain(asked, [*lines, Line(numbers, "substitute"), Line(Typed(number))])


def _by_odds(situation: Situation, value: sp.Expr, hypotheses: tuple[Boolean, ...]) -> Steps:
    """A Bayes factor, as the posterior odds over the prior odds."""
    odds, symbols, slots = Over(*(Query(Ask.PROBABILITY, [x]) for x in hypotheses)), [], []
    for known in (situation, situation.after(())):
        numbers: dict[sp.Basic, sp.Expr] = {}
        yield from each_question(known, odds, numbers)
        if 0 in numbers.values():
            raise NotRecorded
        symbols.append(known.in_full(odds))
        slots.append(odds.xreplace({query: Typed(number) for query, number in numbers.items()}))
    ratio, lines = Over(*slots), [Line(Over(*symbols), "posterior odds over prior odds")]
    if not ratio.has(sp.Integral) and agrees(ratio, value, situation.facts):
        lines.append(Line(ratio, "substitute"))
    yield Note("It is the factor by which the data change the odds.", title="Bayes factor")
    yield Chain(situation.ask(Ask.BAYES_FACTOR, *hypotheses), [*lines, Line(value, "simplify")])


def _density_at(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    if not isinstance(event, sp.Eq) or event.rhs.free_symbols:
        raise NotRecorded
    yield from summaries.shown(situation, (event.lhs,))
    yield Note("Put ", event, " into the distribution:")


def _density(situation: Situation, value: sp.Expr, *subjects: sp.Expr) -> Steps:
    yield from summaries.leading_to(situation, situation.distribution(*subjects))


def _quantile(situation: Situation, value: sp.Expr, subject: sp.Expr, level: sp.Expr = sp.S.Half) -> Steps:
    return summaries.quantiles(situation, subject, {level: value}, "Median" if level is sp.S.Half else "Quantile")


def _as_one(way: Callable[..., Steps]) -> Callable[..., Steps]:
    """For a maximizer that is part of a formula."""

    def steps(situation: Situation, value: sp.Expr, *subjects: sp.Expr) -> Steps:
        return way(situation, Values((value,), find=situation.recorded.answer.find), *subjects)

    return steps


_SCALARS: dict[Ask, Callable[..., Steps]] = {
    Ask.PROBABILITY: events.probability,
    Ask.ODDS: _odds,
    Ask.MEAN: averages.mean,
    Ask.VARIANCE: _variance,
    Ask.SD: _deviation,
    Ask.COVARIANCE: _covariance,
    Ask.CORRELATION: _correlation,
    Ask.ENTROPY: lambda situation, value, *subjects: summaries.entropy(situation, subjects, value),
    Ask.DENSITY: _density,
    Ask.DENSITY_AT: _density_at,
    Ask.MEDIAN: _quantile,
    Ask.QUANTILE: _quantile,
    Ask.EVIDENCE: _evidence,
    Ask.LIKELIHOOD: lambda situation, _, *subjects: summaries.likelihood(situation, subjects),
    Ask.BAYES_FACTOR: _bayes_factor,
    Ask.MODE: lambda situation, _, *subjects: summaries.shown(situation, subjects),
    Ask.MLE: _as_one(summaries.mle),
}
"""Each takes the value of its question, and its subjects."""
