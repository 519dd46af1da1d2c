"""The way to each kind of question."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.derivation import averages, events, probabilities, summaries
from exactbayes.derivation.densities import is_short
from exactbayes.derivation.outline import outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import beliefs, posterior_of, size
from exactbayes.derivation.work import Chain, Line, Note, Tabulation, Word, Work
from exactbayes.derivation.written import Minus, Over, Plus, Raised, Slot, Times, Typed, agrees
from exactbayes.errors import ExactBayesError
from exactbayes.inference.questions import answering
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Find, Query, questions_in

Steps = Iterator[Work]
_MOST_ACTIONS = 12


def steps_to(situation: Situation, answer: Answer) -> Steps:
    question = answer.find.question
    if not isinstance(question, Query):
        if isinstance(answer, Value) and question.has(Query):
            yield from _by_rule(situation, written(situation, question), question, answer.exact, "")
        return
    inner = _within(situation, question)
    if rule := _WHOLE.get(question.ask):
        yield from rule(inner, answer, *question.subjects)
    elif isinstance(answer, Value):
        yield from _scalar(inner, question, answer.exact)
    elif question.ask is Ask.PROBABILITY:
        yield from events.probability(inner, None, *question.subjects)


def afterthoughts(situation: Situation, answer: Answer) -> list[Work]:
    """What a lecturer adds once the answer stands."""
    question = answer.find.question
    if isinstance(answer, Value) and isinstance(question, Query) and question.ask is Ask.MEAN and not question.held:
        with suppress(ExactBayesError):  # an improper prior has no mean
            return list(averages.compromise(_within(situation, question), answer, *question.subjects))
    return []


def _within(situation: Situation, query: Query) -> Situation:
    inner = situation.given(query.given)
    return replace(inner, held=query.held) if query.held else inner


def written(situation: Situation, question: sp.Basic) -> sp.Basic:
    """The question with the observations among what each part of it is given."""
    if not isinstance(question, Query):
        if not question.has(Query):
            return question
        parts = (written(situation, part) for part in question.args)
        return question.func(*parts, evaluate=False) if question.is_Relational else question.func(*parts)
    inner = _within(situation, question)
    if question.ask is Ask.EVIDENCE:
        return situation.after(()).of_data(inner) if inner.observations else question
    if question.ask in (Ask.ARGMIN, Ask.ARGMAX, Ask.SOLVE, Ask.LEAST):
        return Query(question.ask, (written(situation, part) for part in question.subjects))
    return inner.ask(question.ask, *question.subjects)


def _scalar(situation: Situation, query: Query, value: sp.Expr) -> Steps:
    """The steps to one number or formula, in a situation that already holds what the query is given."""
    ask, subjects = query.ask, query.subjects
    is_moment = ask in (Ask.MEAN, Ask.VARIANCE) and situation.graph.parts(*subjects) == subjects
    if _is_found(situation, asked := written(situation, Query(ask, subjects)), value):
        yield Chain(asked, [Line(value, "found above")])
    elif not situation.held:
        yield from _SCALARS[ask](situation, value, *subjects)
    elif is_moment and not size(situation, situation.held):
        yield from posterior_of(situation, subjects)
        yield Chain(asked, averages.by_family(ask, situation.distribution(*subjects), value))


def _is_found(situation: Situation, asked: sp.Basic, value: sp.Expr) -> bool:
    return asked in situation.memory.values and agrees(situation.memory.values[asked], value, situation.facts)


def _each(situation: Situation, formula: sp.Basic, numbers: dict[sp.Basic, sp.Expr]) -> Steps:
    """The steps to each question in a formula that has not been worked out yet. `numbers` gets their values."""
    for query in questions_in(formula):
        inner, asked = _within(situation, query), written(situation, query)
        numbers[query] = inner.value(query.ask, *query.subjects)
        if not _is_found(situation, asked, numbers[query]):
            yield from _scalar(inner, query, numbers[query])
        if not _is_found(situation, asked, numbers[query]):
            yield Chain(asked, [Line(numbers[query])])


def _by_rule(situation: Situation, left: sp.Expr, rule: sp.Expr, value: sp.Expr, reason: str = "definition") -> Steps:
    """Each question in a formula worked out, and then the formula."""
    numbers: dict[sp.Basic, sp.Expr] = {}
    yield from _each(situation, rule, numbers)
    lines = [Line(written(situation, rule), reason)] * bool(reason)
    if not any(number.is_infinite or number.has(sp.Integral) for number in (value, *numbers.values())):
        slots = {query: Slot(f"q{place}", number) for place, (query, number) in enumerate(numbers.items())}
        lines.append(Line(rule.xreplace(slots), "substitute"))
    yield Chain(left, [*lines, Line(value, "simplify")])


def _mean(value: sp.Expr) -> Query:
    return Query(Ask.MEAN, [value])


def _variance(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    left, parts = situation.ask(Ask.VARIANCE, subject), situation.graph.parts(subject)
    if parts == (subject,) and not (situation.observations and size(situation, parts)):
        found = situation.distribution(subject)
        if lines := averages.by_family(Ask.VARIANCE, found, value):
            yield from summaries.shown(situation, parts)
            yield Chain(left, lines)
            return
    yield from _by_rule(situation, left, Plus(_mean(subject**2), Minus(Raised(_mean(subject), 2))), value)


def _deviation(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    return _by_rule(situation, situation.ask(Ask.SD, subject), sp.sqrt(Query(Ask.VARIANCE, [subject])), value)


def _covariance(situation: Situation, value: sp.Expr, first: sp.Expr, second: sp.Expr) -> Steps:
    rule = Plus(_mean(first * second), Minus(Times(_mean(first), _mean(second))))
    return _by_rule(situation, situation.ask(Ask.COVARIANCE, first, second), rule, value)


def _correlation(situation: Situation, value: sp.Expr, *pair: sp.Expr) -> Steps:
    rule = Over(Query(Ask.COVARIANCE, pair), sp.sqrt(Times(*(Query(Ask.VARIANCE, [x]) for x in pair))))
    return _by_rule(situation, situation.ask(Ask.CORRELATION, *pair), rule, value)


def _odds(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    asked = Query(Ask.PROBABILITY, [event])
    return _by_rule(situation, situation.ask(Ask.ODDS, event), Over(asked, Plus(sp.S.One, Minus(asked))), value)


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
    start, numbers = situation.after(()), []
    unknowns = situation.graph.siblings(situation.graph.parts(*hypotheses))
    if not (count := size(situation, unknowns)) and all(start.value(Ask.PROBABILITY, x) != 0 for x in hypotheses):
        yield from _by_odds(situation, value, hypotheses)
        return
    for before in map(start.given, hypotheses):
        after = before.after((*before.observations, *situation.observations)).posterior
        numbers.append(
            situation.divided(after.normalizer.value, before.posterior.normalizer.value) if after.is_possible else 0
        )
    if count and count <= 6:
        yield from posterior_of(situation, unknowns)
    lines = [Line(Over(*(start.of_data(situation, hypothesis) for hypothesis in hypotheses)), "definition")]
    ratio = Over(*(Typed(sp.S(number)) for number in numbers))
    lines += [Line(ratio, "substitute")] * (not value.is_infinite and agrees(ratio, value, situation.facts))
    yield Note("Compare how well the two hypotheses predict the data.", title="Bayes factor")
    yield Chain(situation.ask(Ask.BAYES_FACTOR, *hypotheses), [*lines, Line(value, "simplify")])


def _by_odds(situation: Situation, value: sp.Expr, hypotheses: tuple[Boolean, ...]) -> Steps:
    """A Bayes factor, as the posterior odds over the prior odds."""
    odds, symbols, slots = Over(*(Query(Ask.PROBABILITY, [x]) for x in hypotheses)), [], []
    for stage in (situation, situation.after(())):
        numbers: dict[sp.Basic, sp.Expr] = {}
        yield from _each(stage, odds, numbers)
        symbols.append(written(stage, odds))
        slots.append(odds.xreplace({query: Typed(number) for query, number in numbers.items()}))
    ratio = Over(*slots)
    lines = [Line(Over(*symbols), "posterior odds over prior odds")]
    lines += [Line(ratio, "substitute")] * (not ratio.has(sp.Integral) and agrees(ratio, value, situation.facts))
    yield Note("It is the factor by which the data change the odds.", title="Bayes factor")
    yield Chain(situation.ask(Ask.BAYES_FACTOR, *hypotheses), [*lines, Line(value, "simplify")])


def _density_at(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    if isinstance(event, sp.Eq) and not event.rhs.free_symbols:
        yield from summaries.shown(situation, (event.lhs,))
        yield Note("Put ", event, " into the distribution:")


def _density(situation: Situation, value: sp.Expr, *subjects: sp.Expr) -> Steps:
    return summaries.leading_to(situation, situation.distribution(*subjects))


def _distribution(situation: Situation, answer: Answer, *subjects: sp.Expr) -> Steps:
    assert isinstance(answer, Distribution)
    return summaries.leading_to(situation, answer)


def _quantile(situation: Situation, value: sp.Expr, subject: sp.Expr, level: sp.Expr = sp.S.Half) -> Steps:
    return summaries.quantiles(situation, subject, {level: value}, "Median" if level is sp.S.Half else "Quantile")


def _interval(situation: Situation, answer: Answer, subject: sp.Expr, level: sp.Expr) -> Steps:
    assert isinstance(answer, Values)
    levels = dict(zip(((1 - level) / 2, (1 + level) / 2), answer.exact, strict=True))
    return summaries.quantiles(situation, subject, levels, "Interval")


def _tie(situation: Situation, answer: Answer, first: Boolean, second: Boolean) -> Steps:
    ask = answer.find.question.ask
    both, *each = (Query(Ask.PROBABILITY, [event]) for event in (first & second, first, second))
    test = sp.Eq(both, Times(*each) if ask is Ask.INDEPENDENT else sp.S.Zero, evaluate=False)
    yield Note(f"The events are {ask} exactly when ", written(situation, test), ".")
    for query in questions_in(test):
        if isinstance(situation.answer(query.ask, *query.subjects), Value):
            yield from _each(situation, query, {})


def _decision(situation: Situation, answer: Answer, objective: sp.Expr, action: sp.Symbol, allowed: sp.Basic) -> Steps:
    goal, model = "least" if answer.find.question.ask is Ask.ARGMIN else "greatest", situation.model
    parts = situation.graph.parts(*(subject for query in questions_in(objective) for subject in query.subjects))
    if situation.known_events(sp.true) is None or situation.graph.is_network:
        yield from beliefs(situation, parts) if 0 < len(parts) <= 2 else outline(situation, parts)
    if not isinstance(allowed, sp.Tuple):
        wider = model.assuming(allowed, symbols=[action])
        score = answering.answer(Find(objective, wider, situation.observations))
        yield Note(f"Find where the objective is {goal}, as a function of ", action, ".", title="Decision")
        if isinstance(score, Value) and is_short(score.exact) and not score.exact.has(Choice):
            yield Chain(written(situation, objective), [Line(score.exact)])
        return
    yield Note(f"Work out the objective for each action, and take the {goal}.", title="Decision")
    rows: list[list[Word]] = []
    for one in allowed if len(allowed) <= _MOST_ACTIONS else ():
        asked = objective.xreplace({action: one})
        if isinstance(score := answering.answer(Find(asked, model, situation.observations)), Value):
            rows.append([one, written(situation, asked), Typed(score.exact)])
    if rows:
        yield Tabulation([("Action", ""), ("Objective", ""), ("Value", "")], rows)


def _equation(situation: Situation, answer: Answer, condition: Boolean, symbol: sp.Symbol) -> Steps:
    numbers: dict[sp.Basic, sp.Expr] = {}
    yield from _each(situation, condition, numbers)
    if condition.is_Relational:
        sides = (situation.tidy(x.xreplace(numbers)) if x.has(Query) else Slot("side", x) for x in condition.args)
        known = condition.func(*sides, evaluate=False)
        asked = (answering.answer(replace(answer.find, question=query)) for query in questions_in(condition))
        if needed := [proviso for found in asked for proviso in found.provisos if proviso.has(symbol)]:
            yield Note("That holds where ", sp.And(*needed), ". Any other ", symbol, " is worked out by itself.")
        if answer.find.question.ask is Ask.SOLVE:
            yield Note("Solve ", known, " for ", symbol, ":")
        else:
            yield Note("Take the least whole ", symbol, " for which ", known, ":")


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
    Ask.MLE: lambda situation, _, *subjects: summaries.mle(situation, subjects, situation.answer(Ask.MLE, *subjects)),
}
"""Each takes the value of its question, and its subjects."""
_WHOLE: dict[Ask, Callable[..., Steps]] = {
    Ask.DISTRIBUTION: _distribution,
    Ask.MODE: lambda situation, answer, *subjects: summaries.mode(situation, subjects, answer),
    Ask.MLE: lambda situation, answer, *subjects: summaries.mle(situation, subjects, answer),
    Ask.INTERVAL: _interval,
    Ask.HDI: summaries.hdi,
    Ask.INDEPENDENT: _tie,
    Ask.DISJOINT: _tie,
    Ask.ARGMIN: _decision,
    Ask.ARGMAX: _decision,
    Ask.SOLVE: _equation,
    Ask.LEAST: _equation,
}
"""Each takes the answer to its question, and its subjects."""
