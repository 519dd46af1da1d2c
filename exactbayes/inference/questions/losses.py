"""Bayes actions for the losses whose shape gives the answer, whether or not their mean has a closed form.

A loss A a² + B a + C is least at a = -E(B)/(2 E(A)). One that costs 1 for each unit too high and 3 for each unit too
low is least at the quantile at 3/4. Both methods give None for a loss of another shape.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, fresh
from exactbayes.calculus.algebra.rational_functions import line
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.regions import branches
from exactbayes.errors import Unsupported
from exactbayes.inference.questions.finishing import Solver
from exactbayes.inference.questions.searching import is_continuous
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.equations import is_met
from exactbayes.inference.trace import LinearLoss, QuadraticLoss
from exactbayes.model.answers import Answer, Record, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Model, assumed
from exactbayes.model.questions import Find, Query


def by_moments(find: Find, loss: sp.Expr, solver: Solver) -> Answer | None:
    """The best action under a loss that is quadratic in it, such as a weighted squared error."""
    objective, action, _ = find.question.subjects
    if not loss.is_polynomial(action) or sp.degree(loss, action) != 2:
        return None
    parts = sp.Poly(loss, action).all_coeffs()
    means = [_value(find, Query(Ask.MEAN, [part], objective.given), solver) for part in parts]
    bend, slope, _ = means
    if any(infinite(mean.exact) for mean in means) or not bend.facts.positive(bend.exact):
        return None
    return _if_allowed(-slope.exact / (2 * bend.exact), find, means, QuadraticLoss(bend, slope))


def by_quantile(find: Find, loss: sp.Expr, solver: Solver) -> Answer | None:
    """The best action under a loss that grows at one rate for each unit too high, and at another for each too low."""
    action, given = find.question.subjects[1], find.question.subjects[0].given
    target = _corner(loss, action)
    if target is None:
        return None
    over, under = (_rate(loss, action, target, side, find.model) for side in (1, -1))
    if over is None or under is None:
        return None
    level = under / (over + under)
    least = loss.xreplace({action: target})
    finite = [_value(find, Query(Ask.MEAN, [part], given), solver) for part in (target, least)]
    if any(infinite(mean.exact) for mean in finite):
        return None
    best = _value(find, Query(Ask.QUANTILE, [target, level], given), solver)
    if not is_continuous(find, target, given, solver):
        reached = _value(find, Query(Ask.PROBABILITY, [target <= best.exact], given), solver).exact
        if (reached - level).free_symbols or CaseSplit(Facts()).order(
            reached, level
        ) == 0:  # a whole stretch may be best
            return None
    return _if_allowed(best.exact, find, [best, *finite], LinearLoss(target, over, under, best))


def _corner(loss: sp.Expr, action: sp.Symbol) -> sp.Expr | None:
    """The one action at which the loss changes its formula."""
    gaps = [node.args[0] for node in loss.atoms(sp.Abs)]
    gaps += [node.args[0] - other for node in loss.atoms(sp.Min, sp.Max) for other in node.args[1:]]
    gaps += [test.lhs - test.rhs for node in loss.atoms(Choice) for test in node.args[0].atoms(sp.Rel)]
    lines = [line(gap, action) for gap in gaps if gap.has(action)]
    corners = {sp.expand(-own[1] / own[0]) if own and own[0].is_Rational else None for own in lines}
    return corners.pop() if len(corners) == 1 else None


def _rate(loss: sp.Expr, action: sp.Symbol, target: sp.Expr, side: int, model: Model) -> sp.Expr | None:
    """How much each unit of error on one side adds to the loss, if that is a positive constant."""
    error = fresh()
    moved = loss.xreplace({action: target + side * error})
    cases = list(branches(moved, {error}, Facts((error > 0,))))
    if len(cases) != 1:
        return None
    rate = sp.expand((cases[0][1] - loss.xreplace({action: target})) / error)
    return rate if rate.free_symbols <= set(model.symbols) and assumed(model).positive(rate) else None


def _value(find: Find, question: Query, solver: Solver) -> Value:
    found = solver(replace(find, question=question))
    if not isinstance(found, Value):
        raise Unsupported("the statements leave the expected loss open", "Give more of the probabilities.")
    return found


def _if_allowed(best: sp.Expr, find: Find, used: list[Value], method: Record) -> Answer | None:
    """The answer, if that action is among those allowed."""
    _, action, allowed = find.question.subjects
    provisos = tuple(dict.fromkeys(proviso for part in used for proviso in part.provisos))
    case = CaseSplit(used[0].facts.given(*provisos))
    inside = best in allowed if isinstance(allowed, sp.Tuple) else is_met(allowed, action, best, case)
    if not inside or case.supposed:
        return None
    trace = (*used, method)
    return Values((best,), find=find, facts=case.facts, provisos=provisos, remarks=used[0].remarks, trace=trace)
