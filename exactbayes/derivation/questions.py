"""The presentation for each kind of question. One that has none, or whose own declines, gets its trace."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.derivation import averages, events, probabilities, summaries, textbook
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.elimination import trace_steps, weight_steps
from exactbayes.derivation.graph import pinned
from exactbayes.derivation.replay import NotRecorded
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import beliefs, posterior_of
from exactbayes.derivation.work import Chain, Line, Note, Steps, Tabulation, Word, Work
from exactbayes.derivation.written import Minus, Over, Plus, Raised, Repeated, Slot, Times, Typed, agrees
from exactbayes.inference.events.event_records import OpenEvents
from exactbayes.inference.questions.chances import Predicted
from exactbayes.inference.questions.losses import LinearLoss, QuadraticLoss
from exactbayes.inference.questions.searching import Scanned
from exactbayes.inference.questions.special_cases import SpecialCase
from exactbayes.inference.questions.unknown_symbols import Posed
from exactbayes.model.answers import Answer, Distribution, Trace, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Seen
from exactbayes.model.questions import Query, ask_of, questions_in

_MOST_ACTIONS = 12
_MOST_CASES = 4
_SHOWING_OPEN_EVENTS = (Ask.PROBABILITY, Ask.INDEPENDENT, Ask.DISJOINT, Ask.ARGMIN, Ask.ARGMAX, Ask.SOLVE, Ask.LEAST)
"""Those whose own presentation draws the regions, where statements about events leave probabilities open."""


def steps_to(situation: Situation, answer: Answer) -> list[Work]:
    """All that comes before the answer."""
    question = answer.find.question
    inner = _within(situation, question) if isinstance(question, Query) else situation
    steps = _or_trace(inner, _presented(situation, answer), answer.trace)
    for case in answer.trace:
        if isinstance(case, SpecialCase) and isinstance(answer, Value) and ask_of(question) is not Ask.LEAST:
            steps.insert(0, Note("The case ", sp.And(*case.conditions), " is worked out by itself, in the same way."))
    return steps


def _or_trace(situation: Situation, presentation: Steps, trace: Trace) -> list[Work]:
    steps = attempt(situation.memory, presentation)
    if steps is None:
        steps = attempt(situation.memory, trace_steps(situation, trace))
    return [Note("The working is too large to set out.")] if steps is None else steps


def _presented(situation: Situation, answer: Answer) -> Steps:
    question = answer.find.question
    if situation.records(OpenEvents) and ask_of(question) not in _SHOWING_OPEN_EVENTS:
        yield from events.open_questions(situation)
        return
    if not isinstance(question, Query):
        if isinstance(answer, Value) and question.has(Query):
            yield from _by_rule(situation, written(situation, question), question, answer.exact, "")
        return
    inner = _within(situation, question)
    if question.ask in _WHOLE:
        yield from _WHOLE[question.ask](inner, answer, *question.subjects)
    elif isinstance(answer, Value):
        yield from _scalar(inner, question, answer.exact)
    elif question.ask is Ask.PROBABILITY:
        yield from events.probability(inner, None, *question.subjects)


def afterthoughts(situation: Situation, answer: Answer) -> Steps:
    """What a lecturer adds once the answer stands."""
    question = answer.find.question
    if isinstance(answer, Value) and ask_of(question) is Ask.MEAN and not question.held:
        yield from averages.compromise(_within(situation, question), answer, *question.subjects)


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
    if question.ask.is_about_a_symbol:
        return Query(question.ask, (written(situation, part) for part in question.subjects))
    return inner.ask(question.ask, *question.subjects)


# Numbers and formulas.


def _scalar(situation: Situation, query: Query, value: sp.Expr) -> Steps:
    """The steps to one number or formula, in a situation that already holds what the query is given."""
    ask, subjects = query.ask, query.subjects
    asked = written(situation, Query(ask, subjects))
    if _is_found(situation, asked, value):
        yield Chain(asked, [Line(value, "found above")])
        return
    solved = situation.recorded.inner(Query(ask, subjects, held=situation.held), situation.observations)
    presentation = _presented_scalar(situation, query, value)
    if solved:
        yield from _or_trace(situation, presentation, solved.trace)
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


def _each(situation: Situation, formula: sp.Basic, numbers: dict[sp.Basic, sp.Expr]) -> Steps:
    """The steps to each question in a formula that has not been worked out yet. `numbers` gets their values."""
    for query in questions_in(formula):
        inner, asked = _within(situation, query), written(situation, query)
        numbers[query] = inner.value(query.ask, *query.subjects)
        if not _is_found(situation, asked, numbers[query]):
            yield from optional(situation.memory, _scalar(inner, query, numbers[query]))
        if not _is_found(situation, asked, numbers[query]):
            yield Chain(asked, [Line(numbers[query])])


def _by_rule(situation: Situation, left: sp.Expr, rule: sp.Expr, value: sp.Expr, reason: str = "definition") -> Steps:
    """Each question in a formula worked out, and then the formula."""
    numbers: dict[sp.Basic, sp.Expr] = {}
    yield from _each(situation, rule, numbers)
    lines = [Line(written(situation, rule), reason)] if reason else []
    if not any(number.is_infinite or number.has(sp.Integral) for number in (value, *numbers.values())):
        slots = {query: Slot(f"q{place}", number) for place, (query, number) in enumerate(numbers.items())}
        lines.append(Line(rule.xreplace(slots), "substitute"))
    yield Chain(left, [*lines, Line(value, "simplify")])


def _mean(value: sp.Expr) -> Query:
    return Query(Ask.MEAN, [value])


def _variance(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    left = situation.ask(Ask.VARIANCE, subject)
    steps = optional(situation.memory, _quoted_variance(situation, value, subject))
    yield from steps or _by_rule(situation, left, Plus(_mean(subject**2), Minus(Raised(_mean(subject), 2))), value)


def _quoted_variance(situation: Situation, value: sp.Expr, subject: sp.Expr) -> Steps:
    parts = situation.graph.parts(subject)
    if parts != (subject,) or (situation.observations and situation.size(parts)):
        return
    if lines := averages.by_family(Ask.VARIANCE, situation.distribution(subject), value):
        yield from summaries.shown(situation, parts)
        yield Chain(situation.ask(Ask.VARIANCE, subject), lines)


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
    for stage in (situation, situation.after(())):
        numbers: dict[sp.Basic, sp.Expr] = {}
        yield from _each(stage, odds, numbers)
        if 0 in numbers.values():
            raise NotRecorded
        symbols.append(written(stage, odds))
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


# Other answers.


def _distribution(situation: Situation, answer: Answer, *subjects: sp.Expr) -> Steps:
    assert isinstance(answer, Distribution)
    return summaries.leading_to(situation, answer)


def _interval(situation: Situation, answer: Answer, subject: sp.Expr, level: sp.Expr) -> Steps:
    assert isinstance(answer, Values)
    levels = dict(zip(((1 - level) / 2, (1 + level) / 2), answer.exact, strict=True))
    return summaries.quantiles(situation, subject, levels, "Interval")


def _tie(situation: Situation, answer: Answer, first: sp.Basic, second: sp.Basic) -> Steps:
    ask = answer.find.question.ask
    if isinstance(first, sp.Expr):
        yield Note("Two variables are independent exactly when their joint distribution is the product of their own.")
        return
    both, *each = (Query(Ask.PROBABILITY, [event]) for event in (first & second, first, second))
    test = sp.Eq(both, Times(*each) if ask is Ask.INDEPENDENT else sp.S.Zero, evaluate=False)
    yield Note(f"The events are {ask} exactly when ", written(situation, test), ".")
    yield from events.open_questions(situation)
    for query in questions_in(test):
        yield from optional(situation.memory, _each(situation, query, {}))


def _decision(situation: Situation, answer: Answer, objective: sp.Expr, action: sp.Symbol, allowed: sp.Basic) -> Steps:
    goal = "least" if answer.find.question.ask is Ask.ARGMIN else "greatest"
    for linear in situation.records(LinearLoss):
        yield from _by_quantile(situation, linear, action)
        return
    parts = situation.graph.parts(*(subject for query in questions_in(objective) for subject in query.subjects))
    if 0 < len(parts) <= 2 and (situation.known_events(sp.true) is None or situation.graph.is_network):
        yield from optional(situation.memory, beliefs(situation, parts))
    for quadratic in situation.records(QuadraticLoss):
        yield from _by_moments(situation, quadratic, action)
        return
    if not isinstance(allowed, sp.Tuple):
        score = situation.recorded.inner(objective, situation.observations)
        yield Note(f"Find where the objective is {goal}, as a function of ", action, ".", title="Decision")
        if score and is_short(formula := situation.tidy(score.exact)) and not formula.has(Choice):
            yield Chain(written(situation, objective), [Line(formula)])
        return
    yield Note(f"Work out the objective for each action, and take the {goal}.", title="Decision")
    yield from events.open_questions(situation)
    rows: list[list[Word]] = []
    for one in allowed[: _MOST_ACTIONS + 1]:
        asked = objective.xreplace({action: one})
        if score := situation.recorded.inner(asked, situation.observations):
            rows.append([one, written(situation, asked), Typed(score.exact)])
    if 0 < len(rows) <= _MOST_ACTIONS:
        yield Tabulation([("Action", ""), ("Objective", ""), ("Value", "")], rows)


def _by_quantile(situation: Situation, loss: LinearLoss, action: sp.Symbol) -> Steps:
    query = loss.quantile.find.question
    level = sp.Eq(Over(loss.under, Plus(loss.over, loss.under)), query.subjects[1], evaluate=False)
    yield Note(
        *("The loss grows by ", loss.over, " for each unit that ", action, " is above ", loss.target),
        *(", and by ", loss.under, " for each unit below. So its mean is least at the quantile of level ", level, "."),
        title="Decision",
    )
    yield from _scalar(_within(situation, query), query, loss.quantile.exact)


def _by_moments(situation: Situation, loss: QuadraticLoss, action: sp.Symbol) -> Steps:
    bend, slope = (written(situation, part.find.question) for part in (loss.bend, loss.slope))
    yield Note(
        *("The mean loss is a parabola in ", action, ", in which ", action**2, " has the coefficient ", bend),
        *(" and ", action, " has ", slope, ". So it is least at ", Minus(Over(slope, Times(sp.Integer(2), bend))), "."),
        title="Decision",
    )
    yield Chain(bend, [Line(loss.bend.exact)])
    yield Chain(slope, [Line(loss.slope.exact)])


def _equation(situation: Situation, answer: Answer, condition: Boolean, symbol: sp.Symbol) -> Steps:
    for scan in situation.records(Scanned):
        words = (
            f" from {scan.first:,} to {scan.last:,} in turn, and test whether ",
            written(situation, condition),
            ".",
        )
        yield Note("Solve the problem for each whole ", symbol, *words, title="Search")
        return
    for posed in situation.records(Posed)[-1:]:
        if posed.condition != condition:
            condition = posed.condition
            why = "A quantile is above a value just where the probability up to that value is below its level"
            yield Note(why, ". So the condition is ", written(situation, condition), ".")
        values = {query: value for query, value in posed.values.items() if value is not None}
        yield from events.open_questions(situation)
        for query in values:
            yield from optional(situation.memory, _each(situation, query, {}))
        known = _with_values(situation, condition, values)
        inner = (situation.recorded.inner(query, situation.observations) for query in values)
        if needed := [proviso for found in inner if found for proviso in found.provisos if proviso.has(symbol)]:
            yield Note("That holds where ", sp.And(*needed), ". Any other ", symbol, " is worked out by itself.")
        if answer.find.question.ask is Ask.SOLVE:
            yield Note("Solve ", known, " for ", symbol, ":")
        else:
            yield Note("Take the least whole ", symbol, " for which ", known, ":")


def _with_values(situation: Situation, condition: Boolean, values: dict[sp.Basic, sp.Expr]) -> Boolean:
    """The condition with its questions answered, and nothing decided."""
    if isinstance(condition, sp.And | sp.Or | sp.Not):
        return condition.func(*(_with_values(situation, part, values) for part in condition.args), evaluate=False)
    if not condition.is_Relational:
        return condition.xreplace(values)
    sides = (situation.tidy(x.xreplace(values)) if x.has(Query) else Slot("side", x) for x in condition.args)
    return condition.func(*sides, evaluate=False)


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
_WHOLE: dict[Ask, Callable[..., Steps]] = {
    Ask.DISTRIBUTION: _distribution,
    Ask.MODE: summaries.mode,
    Ask.MLE: summaries.mle,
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
