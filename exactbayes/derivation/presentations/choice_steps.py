"""The presentations for questions that compare others: independence, decisions, `solve` and `least`."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Label
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.presentations import averages, equation_steps, event_steps
from exactbayes.derivation.presentations.number_steps import by_rule, each_question, value_steps
from exactbayes.derivation.presentations.summary_steps import ANSWER
from exactbayes.derivation.presentations.updating import beliefs
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Tabulation, Word, listed
from exactbayes.derivation.written import Called, Message, Minus, Over, Plus, Rate, Slot, Times, Typed, agrees, meaning
from exactbayes.inference.events.event_records import OpenEvents
from exactbayes.inference.trace import LinearLoss, Posed, QuadraticLoss, Scanned, Shortlisted
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import assumed
from exactbayes.model.questions import Query, ask_of, questions_in

_MOST_ACTIONS = 12
_MOST_OUTCOMES = 4


def tie(stage: Stage, answer: Answer, first: sp.Basic, second: sp.Basic) -> Steps:
    ask = answer.find.question.ask
    if isinstance(first, sp.Expr):
        yield Note("Two variables are independent exactly when their joint distribution is the product of their own.")
        if isinstance(answer, Value) and any(ask_of(side) is Ask.DENSITY for side, _ in answer.sides):
            yield Note("Where the joint one is above 0,")
        return
    both, *each = (Query(Ask.PROBABILITY, [event]) for event in (first & second, first, second))
    test = sp.Eq(both, Times(*each) if ask is Ask.INDEPENDENT else sp.S.Zero, evaluate=False)
    yield Note(f"The events are {ask} exactly when ", stage.in_full(test), ".")
    if stage.records(OpenEvents):
        yield from event_steps.open_questions(stage)
        return
    for query in questions_in(test):
        yield from optional(stage.memory, each_question(stage, query, {}))
    asked = [stage.in_full(query) for query in (both, *each)]
    needed = asked if ask is Ask.INDEPENDENT else asked[:1]
    if (
        not isinstance(answer, Value)
        or answer.exact not in (Label("true"), Label("false"))
        or answer.provisos
        or answer.remarks
    ):
        return
    if all(one in stage.memory.values for one in needed):
        if ask is Ask.INDEPENDENT:
            numbers = Times(*(Typed(stage.memory.values[one]) for one in asked[1:]))
            yield Calculation(Times(*asked[1:]), [Line(numbers), Line(stage.tidy(meaning(numbers)))])
        verdict = f" are {ask}" if answer.exact == Label("true") else f" are not {ask}"
        given = [*stage.held, *stage.names(stage.observations)]
        yield Note(
            "So ", first, " and ", second, verdict, *([" given ", *listed(given)] if given else []), ".", title=ANSWER
        )


def decision(stage: Stage, answer: Answer, objective: sp.Expr, action: sp.Symbol, allowed: sp.Basic) -> Steps:
    goal = "least" if answer.find.question.ask is Ask.ARGMIN else "greatest"
    for linear in stage.records(LinearLoss):
        yield from _by_quantile(stage, linear, action)
        return
    parts = stage.graph.parts(*(subject for query in questions_in(objective) for subject in query.subjects))
    if 0 < len(parts) <= 2 and (stage.known_events(sp.true) is None or stage.graph.is_network):
        yield from optional(stage.memory, beliefs(stage, parts))
    for quadratic in stage.records(QuadraticLoss):
        yield from _by_moments(stage, quadratic, action)
        return
    if not isinstance(allowed, sp.Tuple):
        yield from _by_derivative(stage, answer, objective, action, goal)
        return
    what = "expected loss" if goal == "least" and ask_of(objective) is Ask.MEAN else "value"
    plan = f"Work out the {what} for each action, and take the {goal}."
    for shortlist in stage.records(Shortlisted):
        allowed = sp.Tuple(*shortlist.actions)
        plan = (
            f"Work out the objective as a formula in the action, and find where its digits are {goal}. "
            "Then work it out exactly for each action that they do not rule out."
        )
    yield Note(plan, title="Decision")
    yield from event_steps.open_questions(stage)
    rows: list[list[Word]] = []
    for one in allowed[: _MOST_ACTIONS + 1]:
        asked = objective.xreplace({action: one})
        if score := stage.recorded.inner(asked, stage.observations):
            rows.append([one, _working(stage, asked, score.exact), Typed(score.exact)])
    if 0 < len(rows) <= _MOST_ACTIONS:
        yield Tabulation(
            [("Action", ""), ("Expected loss" if what == "expected loss" else "Objective", ""), ("Value", "")], rows
        )


def _working(stage: Stage, asked: sp.Expr, value: sp.Expr) -> sp.Expr:
    """A mean over a few outcomes, as each one's value times its probability; anything else as it is asked."""
    if ask_of(asked) is Ask.MEAN and not asked.held and not asked.subjects[0].has(Query):
        inner, plain = stage.within(asked), stage.graph.opened(asked.subjects[0])
        parts = stage.graph.parts(plain)
        with suppress(NotRecorded):
            if parts and 0 < (inner.size(parts) or 0) <= _MOST_OUTCOMES:
                total = averages.weighted(inner, plain, parts)
                if agrees(total, value, stage.facts):
                    return total
    return stage.in_full(asked)


def _by_derivative(stage: Stage, answer: Answer, objective: sp.Expr, action: sp.Symbol, goal: str) -> Steps:
    """The objective as a formula in the action, and the equation that a turning point solves."""
    score, asked = stage.recorded.inner(objective, stage.observations), stage.in_full(objective)
    what = "expected loss" if goal == "least" and ask_of(objective) is Ask.MEAN else "objective"
    yield Note(f"Write the {what} as a function of ", action, f", and find where it is {goal}.", title="Decision")
    if not score or not is_short(formula := stage.tidy(score.exact)) or formula.has(Choice, sp.Integral, sp.Sum):
        return
    if isinstance(objective, Query):
        yield from optional(stage.memory, value_steps(stage.within(objective), objective, formula))
    elif objective.has(Query):
        yield from optional(stage.memory, by_rule(stage, asked, objective, formula, ""))
    if asked not in stage.memory.values:
        yield Calculation(asked, [Line(formula)])
    slope = formula.diff(action)
    if not isinstance(answer, Values) or slope.has(sp.Derivative, sp.Subs, sp.sign, sp.Heaviside):
        return
    slope = stage.tidy(slope)
    name = Message(stage.unused("RLG" if goal == "least" else "UGR"), action)
    yield Note("Call it ", name, ". Then")
    yield Calculation(Rate(Called(formula, name), action), [Line(slope, "differentiate")])
    if not all(agrees(slope.xreplace({action: best}), sp.S.Zero, answer.facts) for best in answer.exact):
        yield Note("Compare the points where this is 0 with the ends of the range:")
    elif slope.is_polynomial(action) and sp.degree(slope, action) == 1:
        yield equation_steps.vanishing(slope, action, stage.facts)
    else:
        yield Note("Set this to 0, and take the solution at which ", name, f" is {goal}:")


def _by_quantile(stage: Stage, loss: LinearLoss, action: sp.Symbol) -> Steps:
    query = loss.quantile.find.question
    level = sp.Eq(Over(loss.under, Plus(loss.over, loss.under)), query.subjects[1], evaluate=False)
    below = stage.within(query).chance(sp.Le(loss.target, action, evaluate=False))
    above = stage.within(query).chance(sp.Gt(loss.target, action, evaluate=False))
    rising, falling = (x if rate == 1 else Times(rate, x) for rate, x in ((loss.over, below), (loss.under, above)))
    yield Note(
        *("The loss grows by ", loss.over, " for each unit that ", action, " is above ", loss.target),
        *(", and by ", loss.under, " for each unit below. So as ", action, " rises, its mean changes at the rate "),
        *(Plus(rising, Minus(falling)), ". "),
        *("That turns from negative to positive where ", below, " reaches ", level, ", at the quantile of that level."),
        title="Decision",
    )
    yield from value_steps(stage.within(query), query, loss.quantile.exact)


def _by_moments(stage: Stage, loss: QuadraticLoss, action: sp.Symbol) -> Steps:
    bend, slope = (stage.in_full(part.find.question) for part in (loss.bend, loss.slope))
    yield Note(
        *("The mean loss is a parabola in ", action, ", in which ", action**2, " has the coefficient ", bend),
        *(
            " and ",
            action,
            " has ",
            slope,
            ". Its derivative is 0 at ",
            Minus(Over(slope, Times(sp.Integer(2), bend))),
            ".",
        ),
        title="Decision",
    )
    for part, asked in ((loss.bend, bend), (loss.slope, slope)):
        yield from optional(stage.memory, each_question(stage, part.find.question, {}))
        if asked not in stage.memory.values:
            yield Calculation(asked, [Line(part.exact)])


def equation(stage: Stage, answer: Answer, condition: Boolean, symbol: sp.Symbol) -> Steps:
    for scan in stage.records(Scanned):
        words = (
            f" from {scan.first:,} to {scan.last:,} in turn, and test whether ",
            stage.in_full(condition),
            ".",
        )
        yield Note("Solve the problem for each whole ", symbol, *words, title="Search")
        return
    for posed in stage.records(Posed)[-1:]:
        if posed.condition != condition:
            condition = posed.condition
            why = "A quantile is above a value just where the probability up to that value is below its level"
            yield Note(why, ". So the condition is ", stage.in_full(condition), ".")
        values = {query: value for query, value in posed.values.items() if value is not None}
        yield from event_steps.open_questions(stage)
        for query in values:
            yield from optional(stage.memory, each_question(stage, query, {}))
        known = _with_values(stage, condition, values)
        inner = (stage.recorded.inner(query, stage.observations) for query in values)
        if needed := [proviso for found in inner if found for proviso in found.provisos if proviso.has(symbol)]:
            yield Note("That holds where ", sp.And(*needed), ". Any other ", symbol, " is worked out by itself.")
        if answer.find.question.ask is Ask.SOLVE:
            yield from _solving(stage, known, symbol)
        else:
            yield from _threshold(stage, known, symbol, answer)


def _threshold(stage: Stage, condition: Boolean, symbol: sp.Symbol, answer: Answer) -> Steps:
    """With the side that varies, just before the least value and at it."""
    sides = [x for x in map(meaning, condition.args) if x.has(symbol)] if condition.is_Relational else []
    least = answer.exact if isinstance(answer, Value) else sp.nan
    is_plain = (
        len(sides) == 1 and sides[0].free_symbols == {symbol} and not sides[0].has(Query, Choice, sp.Sum, sp.Integral)
    )
    is_plain = is_plain and least.is_Integer and is_short(sides[0])
    is_plain = is_plain and stage.facts.nonnegative(least - 1 - assumed(stage.model).bounds(symbol).low)
    values = {at: sides[0].xreplace({symbol: at}) for at in (least - 1, least)} if is_plain else {}
    if not values or any(value.has(sp.nan, sp.zoo, sp.I) for value in values.values()):
        yield Note("Take the least whole ", symbol, " for which ", condition, ":")
        return
    yield Note(
        "The condition is ",
        condition,
        ". It fails up to ",
        sp.Eq(symbol, least - 1),
        ", and holds at ",
        sp.Eq(symbol, least),
        ":",
    )
    for at, value in values.items():
        yield Calculation(sides[0].xreplace({symbol: Slot(symbol.name, at)}), [Line(stage.tidy(value))])
    yield Note("So")


def _solving(stage: Stage, condition: Boolean, symbol: sp.Symbol) -> Steps:
    equation = equation_steps.crossed(*map(meaning, condition.args)) if isinstance(condition, sp.Eq) else None
    if equation is None or not any(meaning(side).as_numer_denom()[1].has(symbol) for side in condition.args):
        yield Note("Solve ", condition, " for ", symbol, ":")
    else:
        yield Note("The condition is ", condition, ". Multiplied out, it is ", equation, ", so")


def _with_values(stage: Stage, condition: Boolean, values: dict[sp.Basic, sp.Expr]) -> Boolean:
    """The condition with its questions answered, and nothing decided."""
    if isinstance(condition, sp.And | sp.Or | sp.Not):
        return condition.func(*(_with_values(stage, part, values) for part in condition.args), evaluate=False)
    if not condition.is_Relational:
        return condition.xreplace(values)
    sides = (stage.tidy(x.xreplace(values)) if x.has(Query) else Slot("side", x) for x in condition.args)
    return condition.func(*sides, evaluate=False)
