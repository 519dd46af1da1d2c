"""Finding the line that is at fault when observations cannot be conditioned on.

Bisection finds the shortest run of observations that has weight 0, and then the item of a list that makes it so.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import ExactBayesError, ImpossibleEvidence, InvalidDistribution, Wording
from exactbayes.inference.bayes.completion import Undetermined
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.bayes.weigh import weigh
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.laws import Formula, Jeffreys, nested
from exactbayes.model.model import Model, Observation, ObservedSample, Seen


def impossible(model: Model, observations: tuple[Observation, ...], facts: Facts) -> ExactBayesError:
    """The refusal for observations of weight 0, at the first of them that makes it so."""

    def fails(seen: tuple[Observation, ...]) -> bool:
        try:
            return Total.of(weigh(model, seen, facts)).order is None
        except Undetermined:
            return False

    count = bisect_left(range(len(observations)), True, key=lambda length: fails(observations[:length]))
    if count == 0 and model.requirements:
        return InvalidDistribution(
            "no value that the priors allow meets this requirement", "Loosen it.", model.requirements[-1].place
        )
    if count == 0:
        return InvalidDistribution("the model gives no value any probability", "Check the range of each law.")
    *earlier, culprit = observations[:count]
    what = "this condition has" if culprit.place is None else "this observation has"
    if isinstance(culprit, ObservedSample):

        def fails_by(length: int) -> bool:
            columns = tuple(column[: length + 1] for column in culprit.columns)
            return fails((*earlier, replace(culprit, columns=columns)))

        position = bisect_left(range(len(culprit.columns[0]) - 1), True, key=fails_by)
        item = ", ".join(str(column[position]) for column in culprit.columns)
        what = f"item {position + 1} of this list ({item}) has"
    context = ""
    if earlier and not fails((culprit,)):
        context = Wording(" after the observations above it", " after the observations before it")
    advice = "Check the values, or widen the model so that they can happen."
    if context and isinstance(culprit, Seen):
        again = seen_again(model, observations[:count])
        advice = next((again[symbol] for symbol in again if symbol in culprit.event.free_symbols), advice)
    return ImpossibleEvidence(f"{what} probability 0" + context, advice, culprit.place)


def seen_again(model: Model, observations: tuple[Observation, ...]) -> dict[sp.Symbol, str]:
    """What is observed twice as though each time were a new draw, with what to write instead."""
    found: dict[sp.Symbol, str] = {}
    before: set[object] = set()
    for part in (part for one in observations if isinstance(one, Seen) for part in clauses(one.event)):
        if not (isinstance(part, sp.Eq | sp.Ne) and part.lhs.is_Symbol) or part.rhs.free_symbols:
            continue
        # A variable counts as seen again if it is said to equal anything twice, or if a statement is repeated.
        name = part.lhs
        marks = {part.args, name} if isinstance(part, sp.Eq) else {part.args}
        if marks & before and name in model.events:
            found[name] = (
                f"`{name}` is one event, so seeing it again adds nothing. Give each trial an event of its own."
            )
        elif marks & before and name in model.owners and not model.owners[name].defined:
            stem = name.name.partition("[")[0]
            found[name] = (
                f"`{stem}` has one value, however often it is observed. For repeated draws write "
                + Wording(f"`{stem}[i] ~ ...`", f'`iid("{stem}", ...)`')
                + " and observe them as a list."
            )
        before |= marks
    return found


def two_sided(model: Model, observation: Observation) -> list[sp.Eq]:
    """The equations in an observation that have a variable on each side, and not only whole ones."""
    if not isinstance(observation, Seen):
        return []
    return [
        equation
        for equation in in_fixed_order(observation.event.atoms(sp.Eq))
        if all(map(ranges_of(model, Facts()).holds_random, equation.args))
        and not any(ranges_of(model, Facts()).of_expression(side).integer for side in equation.args)
    ]


def has_improper_prior(model: Model, facts: Facts) -> bool:
    """Whether any prior is improper, even one that no observation descends from."""
    doubtful = tuple(
        variable.symbols[0]
        for variable in model.variables
        if variable.index is None
        and any(
            isinstance(law, Jeffreys) or (isinstance(law, Formula) and law.proportional)
            for whole in kinds_of_law(variable.cases)
            for law in nested(whole)
        )
    )
    if not doubtful:
        return False
    return any(part.region.improper for part in Total.of(weigh(model, (), facts, mention=doubtful)).parts)
