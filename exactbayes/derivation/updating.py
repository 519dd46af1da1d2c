"""Choosing how to get the posterior of some unknowns, and showing it once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import sympy as sp

from exactbayes.calculus.tidy import tidy
from exactbayes.derivation.densities import Update, closing, kernel, over
from exactbayes.derivation.finite import MOST_ROWS, BayesTable
from exactbayes.derivation.graph import Parts, conjuncts, is_known, joined
from exactbayes.derivation.outline import outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Work
from exactbayes.derivation.written import posterior
from exactbayes.errors import ExactBayesError
from exactbayes.inference.completion import symbols_of
from exactbayes.model.answers import Distribution
from exactbayes.model.questions import Ask
from exactbayes.model.sequences import Aggregate

_MOST_JOINT = 3


def is_finite(situation: Situation, unknowns: Parts) -> bool:
    """Whether the engine keeps a table for each of them."""
    weighed = situation.posterior.weigh(keep=unknowns)
    return all(kept in weighed.domains for kept in weighed.kept) and not situation.posterior.is_improper


def size(situation: Situation, unknowns: Parts) -> int | None:
    """At most how many values they take together, judged one by one; None if there is no table."""
    if not all(is_finite(situation, (part,)) for part in unknowns):
        return None
    weighed = [situation.posterior.weigh(keep=(part,)) for part in unknowns]
    return prod(len(one.domains[one.kept[0]]) for one in weighed)


def stages(situation: Situation, unknowns: Parts) -> tuple[Situation, Situation] | None:
    """Before and after the observations that update these unknowns; None if no observation descends from them."""
    graph, observations = situation.graph, situation.observations
    symbols = {graph.symbol(part) for part in unknowns}
    if any(isinstance(part, Aggregate) for part in unknowns) or symbols.isdisjoint(graph.behind(observations)):
        return None
    done = [seen for seen in situation.memory.updates.get(unknowns, ()) if len(seen) < len(observations)]
    if earlier := [seen for seen in done if observations[: len(seen)] == seen]:
        return situation.after(max(earlier, key=len)), situation
    # What is observed of their causes belongs to the prior.
    causes = graph.ancestors(symbols) - symbols
    pieces = [piece for seen in observations for piece in conjuncts(seen)]
    upstream = [piece for piece in pieces if causes.issuperset(symbols_of(piece))]
    if not upstream or any(graph.is_sequence(symbol) for symbol in causes):
        return situation.after(()), situation
    rest = ([piece for piece in conjuncts(seen) if piece not in upstream] for seen in observations)
    return situation.after(tuple(upstream)), situation.after((*upstream, *(joined(left) for left in rest if left)))


def table_of(situation: Situation, unknowns: Parts) -> BayesTable | None:
    pair = stages(situation, unknowns)
    return BayesTable(*pair, unknowns) if pair and is_finite(pair[0], unknowns) and pair[0].is_proper else None


def company(situation: Situation, unknowns: Parts) -> Parts:
    """These unknowns and the others that the data depend on directly, if they are few enough to treat together."""
    graph = situation.graph
    joint = graph.siblings((*unknowns, *graph.explaining(situation.observations)))
    if any(graph.symbol(part) is not part or isinstance(part, Aggregate) for part in joint):
        return unknowns
    joint = tuple(part for part in joint if not is_known(part, situation.observations))
    if joint == unknowns or len(joint) > max(_MOST_JOINT, len(graph.siblings(unknowns))):
        return unknowns
    finite = {is_finite(situation, (part,)) for part in joint}
    return joint if finite == {False} or (finite == {True} and (size(situation, joint) or 0) <= MOST_ROWS) else unknowns


def posterior_of(situation: Situation, unknowns: Parts, found: Distribution | None = None) -> Iterator[Work]:
    """The distribution of some unknowns, as a step to something else or, if it is `found` already, as the goal."""
    memory, whole = situation.memory, situation
    situation = situation.after(situation.graph.relevant(situation.observations, (*unknowns, *situation.held)))
    is_goal = found is not None
    if not memory.is_new("posterior", unknowns, situation.observations, situation.held):
        return
    if situation is not whole and situation.observations and memory.is_new("apart", unknowns, whole.observations):
        yield Note("Only some of the data bear on ", sp.Tuple(*unknowns) if unknowns[1:] else unknowns[0], ".")
    if situation.held:
        yield from _conditional(situation, unknowns, found or situation.distribution(*unknowns))
    elif (pair := stages(situation, unknowns)) is None:
        return
    elif table := table_of(situation, unknowns):
        yield from outline(situation, unknowns)
        yield from table.shown()
        return
    else:
        found = found or situation.distribution(*unknowns)
        if (joint := company(situation, unknowns)) != unknowns:
            yield from _marginal(situation, joint, found)
        else:
            yield from outline(situation, unknowns)
            yield from Update(*pair, unknowns).rule(found)
            memory.updates.setdefault(unknowns, []).append(situation.observations)
    if not is_goal:
        yield situation.result(found or situation.distribution(*unknowns))


def _joint(situation: Situation, joint: Parts) -> tuple[list[Work], Update, sp.Expr | None]:
    """The kernel of the joint posterior, with the steps to it if the reader has not seen them."""
    update = Update(*(stages(situation, joint) or (situation.after(()), situation)), joint)
    shape = kernel(tidy(update.weights.pieces[0].formula, update.facts), update.variables) if update.is_plain else None
    if not situation.memory.is_new("joint", joint, situation.observations):
        return [], update, shape
    steps = [
        *outline(situation, joint),
        *update.ingredients(),
        Note(title="Joint posterior"),
        update.proportional(shape),
    ]
    return steps, update, shape


def _marginal(situation: Situation, joint: Parts, found: Distribution) -> Iterator[Work]:
    steps, update, shape = _joint(situation, joint)
    yield from steps
    kept = found.marginal.variables
    others = [(x, span) for x, span in update.where if x not in kept]
    is_box = all(
        not (span.low.free_symbols | span.high.free_symbols) & set(update.variables) for _, span in update.where
    )
    yield Note("Integrate the other unknowns out of the joint posterior.", title="Marginal posterior")
    lines = []
    if is_box and others and shape is not None and len(update.where) == len(joint):
        lines = [
            Line(over(update.of_posterior, others), "marginalize"),
            Line(over(shape, others), "substitute", proportional=True),
        ]
    if len(found.marginal.pieces) == 1 and not found.marginal.atoms:
        closed = situation.posterior.weigh(keep=found.find.question.subjects).steps
        result = kernel(found.marginal.pieces[0].formula, kept)
        lines += [Line(result, closed[-1].reason if closed else "simplify", proportional=True)] * (
            not result.has(sp.Integral)
        )
    if lines:
        yield Chain(posterior(situation.ask(update.ask, *found.find.question.subjects)), lines)
        yield closing(found)


def _conditional(situation: Situation, unknowns: Parts, found: Distribution) -> Iterator[Work]:
    """A full conditional is the joint posterior as a function of these unknowns alone."""
    plain, joint = replace(situation, held=()), situation.graph.ordered((*unknowns, *situation.held))
    if len(found.marginal.pieces) != 1 or found.marginal.atoms or any(is_finite(plain, (x,)) for x in joint):
        return
    if plain.observations:
        try:
            yield from _joint(plain, joint)[0]
        except ExactBayesError:  # the joint posterior may be out of reach where its conditionals are not
            pass
    shape = kernel(found.marginal.pieces[0].formula, found.marginal.variables)
    lines = [Line(plain.ask(Ask.DENSITY, *joint), "the rest is held fixed", proportional=True)]
    yield Note("Keep only the factors of the joint density that hold the unknown.", title="Conditional")
    yield Chain(posterior(situation.ask(Ask.DENSITY, *unknowns)), [*lines, Line(shape, "collect", proportional=True)])
    yield closing(found)
