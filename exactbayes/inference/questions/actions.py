"""Bayes actions: those at which an objective, such as an expected loss, is least or greatest.

The general way is to work out the objective for each of a few actions, or as a formula in a real one. For some losses
the shape gives the answer, whether or not their mean has a closed form (`losses.py`).
"""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.finishing import Solver, each_of, finished, posterior_for, recorded, tidied
from exactbayes.inference.questions.formulas import evaluated
from exactbayes.inference.questions.losses import by_moments, by_quantile
from exactbayes.inference.questions.valuations import valuation
from exactbayes.inference.results import Ledger
from exactbayes.inference.summaries.decisions import optimizers
from exactbayes.model.answers import Answer, Values, listing
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Find, ask_of


def argmin(find: Find, solver: Solver) -> Answer:
    return _best(find, -1, solver)


def argmax(find: Find, solver: Solver) -> Answer:
    return _best(find, 1, solver)


def _best(find: Find, way: int, solver: Solver) -> Answer:
    """`way` is 1 for the greatest, and -1 for the least."""
    objective, action, allowed = find.question.subjects
    in_general = _among_listed if isinstance(allowed, sp.Tuple) else _among_reals
    if ask_of(objective) is not Ask.MEAN or objective.held or objective.given.has(action):
        return in_general(find, way)
    loss = -way * objective.subjects[0]
    with suppress(Limit, Undefined, Unsupported):  # the general way has its own say
        if found := by_quantile(find, loss, solver):
            return found
    try:
        return in_general(find, way)
    except (Limit, Unsupported):
        if found := by_moments(find, loss, solver):
            return found
        raise


def _among_listed(find: Find, way: int) -> Answer:
    objective, action, actions = find.question.subjects
    valued = valuation(find, [objective.xreplace({action: one}) for one in actions])
    (places, is_settled), values, remarks = valued.best(way), valued.values, valued.remarks
    best = [tidied(actions[place], values.facts) for place in places]
    if all(one.is_Rational for one in best):
        best.sort()
    if not is_settled:
        remarks += ("The statements leave the choice open: each of these is best in some case.",)
    return finished(Values, find, values, *remarks, exact=tuple(best))


def _among_reals(find: Find, way: int) -> Answer:
    objective, action, allowed = find.question.subjects
    start = posterior_for(find)
    ledger = Ledger(start.facts)
    posterior = Posterior(ledger.use(start).model.assuming(allowed, symbols=[action]), find.observations)
    found = recorded(objective, posterior, evaluated(objective, posterior))
    if any(action in proviso.free_symbols for proviso in found.provisos):
        raise Unsupported("the objective exists for only some actions", f"Restrict them: `{action} in [0, 1]`.")
    score = ledger.use(found.forgetting(lambda fact: fact.has(action)))
    best = ledger.use(optimizers(score, action, allowed, ledger.facts, least=way < 0))
    return finished(listing, find, ledger.result(best), found=each_of(best, lambda x: tidied(x, ledger.facts)))
