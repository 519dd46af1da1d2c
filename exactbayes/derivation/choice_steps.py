"""The presentations for questions that compare others: independence, decisions, `solve` and `least`."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.derivation import events
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.number_steps import each_question, value_steps
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import beliefs
from exactbayes.derivation.work import Chain, Line, Note, Steps, Tabulation, Word
from exactbayes.derivation.written import Minus, Over, Plus, Slot, Times, Typed
from exactbayes.inference.questions.losses import LinearLoss, QuadraticLoss
from exactbayes.inference.questions.searching import Scanned
from exactbayes.inference.questions.unknown_symbols import Posed
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query, questions_in

_MOST_ACTIONS = 12


def tie(situation: Situation, answer: Answer, first: sp.Basic, second: sp.Basic) -> Steps:
    ask = answer.find.question.ask
    if isinstance(first, sp.Expr):
        yield Note("Two variables are independent exactly when their joint distribution is the product of their own.")
        return
    both, *each = (Query(Ask.PROBABILITY, [event]) for event in (first & second, first, second))
    test = sp.Eq(both, Times(*each) if ask is Ask.INDEPENDENT else sp.S.Zero, evaluate=False)
    yield Note(f"The events are {ask} exactly when ", situation.in_full(test), ".")
    yield from events.open_questions(situation)
    for query in questions_in(test):
        yield from optional(situation.memory, each_question(situation, query, {}))


def decision(situation: Situation, answer: Answer, objective: sp.Expr, action: sp.Symbol, allowed: sp.Basic) -> Steps:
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
            yield Chain(situation.in_full(objective), [Line(formula)])
        return
    yield Note(f"Work out the objective for each action, and take the {goal}.", title="Decision")
    yield from events.open_questions(situation)
    rows: list[list[Word]] = []
    for one in allowed[: _MOST_ACTIONS + 1]:
        asked = objective.xreplace({action: one})
        if score := situation.recorded.inner(asked, situation.observations):
            rows.append([one, situation.in_full(asked), Typed(score.exact)])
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
    yield from value_steps(situation.within(query), query, loss.quantile.exact)


def _by_moments(situation: Situation, loss: QuadraticLoss, action: sp.Symbol) -> Steps:
    bend, slope = (situation.in_full(part.find.question) for part in (loss.bend, loss.slope))
    yield Note(
        *("The mean loss is a parabola in ", action, ", in which ", action**2, " has the coefficient ", bend),
        *(" and ", action, " has ", slope, ". So it is least at ", Minus(Over(slope, Times(sp.Integer(2), bend))), "."),
        title="Decision",
    )
    yield Chain(bend, [Line(loss.bend.exact)])
    yield Chain(slope, [Line(loss.slope.exact)])


def equation(situation: Situation, answer: Answer, condition: Boolean, symbol: sp.Symbol) -> Steps:
    for scan in situation.records(Scanned):
        words = (
            f" from {scan.first:,} to {scan.last:,} in turn, and test whether ",
            situation.in_full(condition),
            ".",
        )
        yield Note("Solve the problem for each whole ", symbol, *words, title="Search")
        return
    for posed in situation.records(Posed)[-1:]:
        if posed.condition != condition:
            condition = posed.condition
            why = "A quantile is above a value just where the probability up to that value is below its level"
            yield Note(why, ". So the condition is ", situation.in_full(condition), ".")
        values = {query: value for query, value in posed.values.items() if value is not None}
        yield from events.open_questions(situation)
        for query in values:
            yield from optional(situation.memory, each_question(situation, query, {}))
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
