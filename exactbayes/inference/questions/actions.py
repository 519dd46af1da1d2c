"""Bayes actions: those at which an objective, such as an expected loss, is least or greatest.

The general way is to work out the objective for each of a few actions, or as a formula in a real one. For some losses
the shape gives the answer, whether or not their mean has a closed form (`losses.py`).

An action at which the objective has no value is no candidate. So for a uniform x, E(x - 1/2 | x > d) P(x > d) is
greatest at 1/2, though x > 1 is impossible, and E(x | x > d) has no greatest value, since it only approaches 1.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Whole, chosen, fresh
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import domain
from exactbayes.errors import ExactBayesError, Limit, Undefined, Unsupported
from exactbayes.inference.bayes.definitions import inlined
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.finishing import Solver, each_of, finished, posterior_for, recorded, tidied
from exactbayes.inference.questions.formulas import evaluated
from exactbayes.inference.questions.losses import by_moments, by_quantile
from exactbayes.inference.questions.special_cases import MEANINGLESS, restricted, with_values
from exactbayes.inference.questions.valuations import Valuation, valuation, values_by_case
from exactbayes.inference.results import Ledger
from exactbayes.inference.summaries.decisions import optimizers
from exactbayes.inference.trace import Reason, Reasoned, Shortlisted
from exactbayes.model.answers import Answer, Value, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.model import Model, assumed
from exactbayes.model.questions import Find, Query, ask_of, given_too, questions_in
from exactbayes.model.sequences import Aggregate

_MOST_NAMED = 5
_FEW_ACTIONS = 24  # more are first compared by the digits of one formula
_BITS = 30


def argmin(find: Find, solver: Solver) -> Answer:
    return _best(find, -1, solver)


def argmax(find: Find, solver: Solver) -> Answer:
    return _best(find, 1, solver)


def _best(find: Find, way: int, solver: Solver) -> Answer:
    """`way` is 1 for the greatest, and -1 for the least."""
    objective, action, allowed = find.question.subjects
    if isinstance(allowed, sp.Tuple) and _is_in_model(find, action):
        return _among_values_of_symbol(find, way, solver)
    in_general = _among_listed if isinstance(allowed, sp.Tuple) else _among_reals
    if ask_of(objective) is not Ask.MEAN or objective.held or objective.given.has(action):
        return in_general(find, way, solver)
    loss = -way * objective.subjects[0]
    with suppress(Limit, Undefined, Unsupported):  # the general way has its own say
        if found := by_quantile(find, loss, solver):
            return found
    # A square that holds a summary of many draws is slow to integrate, and its moments are quick.
    if inlined(loss, find.model).has(Aggregate):
        with suppress(Limit, Unsupported):
            if found := by_moments(find, loss, solver):
                return found
    try:
        return in_general(find, way, solver)
    except (Limit, Unsupported):
        if found := by_moments(find, loss, solver):
            return found
        raise


def _is_in_model(find: Find, action: sp.Symbol) -> bool:
    """Whether it is an assumed symbol that the laws or the data hold."""
    stated = (find.model.variables, find.model.requirements, find.model.statements, find.observations)
    return action in find.model.symbols and with_values(stated, {action: fresh()}) != stated


def _among_values_of_symbol(find: Find, way: int, solver: Solver) -> Answer:
    """The problem is solved at each listed value that `assume` allows, and the results are compared."""
    objective, action, listed = find.question.subjects
    scores: dict[sp.Expr, Value] = {}
    for one in listed:
        if not assumed(find.model).given(sp.Eq(action, one)).impossible():
            with suppress(*MEANINGLESS):
                found = solver(restricted(replace(find, question=objective), [sp.Eq(action, one)])[0])
                if not isinstance(found, Value):
                    raise Unsupported("the statements leave the objective open", "Give more of the probabilities.")
                scores[one] = found
    if not scores:
        raise Undefined(f"the objective has no value at these values of {action.name}", "Check its `assume`.")
    provisos = tuple(dict.fromkeys(proviso for found in scores.values() for proviso in found.provisos))
    bare = replace(
        find, model=Model(symbols=find.model.symbols, assumptions=find.model.assumptions).assuming(*provisos)
    )
    valued = valuation(replace(bare, observations=()), [found.exact for found in scores.values()])
    best = _chosen(find, way, valued, list(scores))
    asked = {one: given_too(objective, Query(Ask.MEAN, given=sp.Eq(action, one))) for one in scores}
    lines = tuple(Reason(asked[one], "=", found.exact) for one, found in scores.items())
    return replace(best, provisos=(*provisos, *best.provisos), trace=(Reasoned("Solve at each value", lines),))


def _among_listed(find: Find, way: int, solver: Solver) -> Answer:
    objective, action, listed = find.question.subjects
    shortlist = _shortlist(find, way) if len(listed) > _FEW_ACTIONS else None
    if shortlist:
        with suppress(*MEANINGLESS):
            valued = valuation(find, [objective.xreplace({action: one}) for one in shortlist])
            found = _chosen(find, way, valued, shortlist)
            return replace(found, trace=(*found.trace, Shortlisted(tuple(shortlist))))
    scores = {one: objective.xreplace({action: one}) for one in listed}
    try:
        valued = valuation(find, list(scores.values()))
    except MEANINGLESS:
        scores = {one: score for one, score in scores.items() if _has_value(find, score)}
        if not scores:
            raise
        valued = valuation(find, list(scores.values()))
    remarks = []
    if left_out := [str(one) for one in listed if one not in scores]:
        where = ", ".join(left_out[:_MOST_NAMED]) + (", ..." if left_out[_MOST_NAMED:] else "")
        remarks.append(f"The objective has no value at {where}, so the other actions are compared.")
    return _chosen(find, way, valued, list(scores), *remarks)


def _chosen(find: Find, way: int, valued: Valuation, actions: list[sp.Expr], *further: str) -> Answer:
    (places, is_settled), values, remarks = valued.best(way), valued.values, valued.remarks
    best = [tidied(actions[place], values.facts) for place in places]
    if all(one.is_Rational for one in best):
        best.sort()
    if not is_settled:
        remarks += ("The statements leave the choice open: each of these is best in some case.",)
    return finished(Values, find, values, *remarks, *further, exact=tuple(best))


def _shortlist(find: Find, way: int) -> list[sp.Expr] | None:
    """The listed actions that one formula for the objective does not prove worse than another; None if there is none.

    An action at which the formula may not hold stays on the list.
    """
    objective, action, listed = find.question.subjects
    if not all(one.is_Rational for one in listed) or find.model.symbols or find.model.events:
        return None
    actions = list(dict.fromkeys(listed))
    whole = [Whole(action)] if all(one.is_Integer for one in actions) else []
    allowed = sp.And(action >= min(actions), action <= max(actions), *whole)
    try:
        start = posterior_for(find)
        found = evaluated(
            objective, Posterior(start.value.model.assuming(allowed, symbols=[action]), find.observations)
        )
        nonzero = (sp.Ne(part, 0, evaluate=False) for part in (*found.divisors, *found.normalizers))
        needed = sp.And(*found.provisos, *found.presumptions, *nonzero)
        if sp.Tuple(found.value, needed).free_symbols != {action} or found.value.has(sp.Sum):
            return None
        score, holds = balls.compiled(way * found.value, action), balls.compiled(needed, action)
        points = {one: to_fmpq(one) for one in actions}
        scores = {one: score(point, bits=_BITS) for one, point in points.items() if holds(point, bits=_BITS) == 1}
    except ExactBayesError:
        return None
    lows = [ball.lower() for ball in scores.values() if ball.is_finite()]
    if not lows:
        return None
    bar = max(lows)
    return [one for one in actions if not (one in scores and scores[one] < bar)]


def _has_value(find: Find, score: sp.Expr) -> bool:
    try:
        valuation(find, [score])
    except MEANINGLESS:
        return False
    return True


def _among_reals(find: Find, way: int, solver: Solver) -> Answer:
    objective, action, allowed = find.question.subjects
    if isinstance(objective, sp.log) and ask_of(objective.args[0]) is Ask.EVIDENCE and way > 0:
        objective = objective.args[0]  # which is greatest at the same place
    start = posterior_for(find)
    ledger = Ledger(start.facts)
    posterior = Posterior(ledger.use(start).model.assuming(allowed, symbols=[action]), find.observations)
    usual = recorded(objective, posterior, evaluated(objective, posterior))
    found = values_by_case(replace(find, question=objective, model=posterior.model), usual, action, (), solver)
    cases = ledger.use(found.forgetting(lambda fact: fact.has(action)))
    if any(way * score == sp.oo for _, score in cases):
        raise Undefined("the objective is infinite at some actions", f"Restrict them: `{action} in [0, 1]`.")
    cases = [(where, score) for where, score in cases if not infinite(score)] or cases
    valued = sp.And(allowed, *_needed_of(action, objective), sp.Or(*(where for where, _ in cases)))
    is_weight = way > 0 and ask_of(objective) is Ask.EVIDENCE
    best = ledger.use(optimizers(chosen(cases), action, valued, ledger.facts, least=way < 0, positive=is_weight))
    return finished(listing, find, ledger.result(best), found=each_of(best, lambda x: tidied(x, ledger.facts)))


def _needed_of(action: sp.Symbol, objective: sp.Expr) -> list[Boolean]:
    """What the arithmetic around the questions needs of the action to have a value, as sqrt(d) does."""
    around = objective.xreplace({query: fresh() for query in questions_in(objective)})
    return [needed for needed in clauses(domain(around)) if needed.free_symbols == {action}]
