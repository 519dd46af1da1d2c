"""Choosing how to get the posterior of some unknowns, and showing it once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod

import sympy as sp

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.densities import Update, closing, is_regular, kernel, over, single
from exactbayes.derivation.finite import MOST_ROWS, BayesTable
from exactbayes.derivation.graph import Parts, conjuncts, is_known, joined
from exactbayes.derivation.outline import forward_pass, is_filtered, outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Work, listed, together
from exactbayes.derivation.written import posterior
from exactbayes.errors import ExactBayesError, ImproperPosterior
from exactbayes.model.answers import Distribution
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.sequences import Aggregate

_MOST_JOINT = 3


def is_finite(situation: Situation, unknowns: Parts) -> bool:
    return size(situation, unknowns) is not None


def size(situation: Situation, unknowns: Parts) -> int | None:
    """At most how many values they take together; None unless the engine keeps a table for each."""
    weighed = [situation.posterior.unnormalized((part,)).value for part in unknowns]
    if not all(one.kept[0] in one.domains for one in weighed):
        return None
    return prod(len(one.domains[one.kept[0]]) for one in weighed)


def stages(situation: Situation, unknowns: Parts) -> tuple[Situation, Situation] | None:
    """Before and after the observations that update these unknowns; None if there are none."""
    graph, observations = situation.graph, situation.observations
    is_mentioned = not graph.behind(observations).isdisjoint(unknowns)
    if any(isinstance(x, Aggregate) for x in unknowns) or not (is_mentioned or graph.informs(observations, unknowns)):
        return None
    if any(is_known(part, observations) for part in unknowns):
        return None
    # What is observed of their causes belongs to the prior.
    symbols = {graph.symbol(part) for part in unknowns}
    causes = {x for x in graph.ancestors(symbols) - set(graph.siblings(symbols)) if not graph.is_sequence(x)}
    upstream = [x for seen in observations for x in conjuncts(seen) if causes.issuperset(symbols_of(x))]
    rest = [[piece for piece in conjuncts(seen) if piece not in upstream] for seen in observations]
    if not any(rest):
        return None
    if upstream:
        return situation.after(tuple(upstream)), situation.after((*upstream, *(joined(x) for x in rest if x)))
    done = situation.memory.updates.get(unknowns, ())
    earlier = [seen for seen in done if len(seen) < len(observations) and observations[: len(seen)] == seen]
    return situation.after(max(earlier, key=len, default=())), situation


def table_of(situation: Situation, unknowns: Parts) -> BayesTable | None:
    pair = stages(situation, unknowns)
    return BayesTable(*pair, unknowns) if pair and pair[0].is_proper and is_finite(pair[0], unknowns) else None


def company(situation: Situation, unknowns: Parts) -> Parts:
    """These unknowns and the others that the data depend on directly, if they are few enough to treat together."""
    graph = situation.graph
    joint = graph.siblings((*unknowns, *graph.explaining(situation.observations)))
    joint = tuple(part for part in joint if not is_known(part, situation.observations))
    if not all(part.is_Symbol for part in joint) or len(joint) > max(_MOST_JOINT, len(graph.siblings(unknowns))):
        return unknowns
    if not any(is_finite(situation, (part,)) for part in joint):
        return joint
    return joint if (size(situation, joint) or sp.oo) <= MOST_ROWS else unknowns


def beliefs(situation: Situation, parts: Parts) -> Iterator[Work]:
    """The posterior of some unknowns: one by one if they are independent, else together."""
    graph, observations = situation.graph, situation.observations
    reach = [graph.behind(graph.relevant(observations, (x,))) | graph.ancestors(x.free_symbols) for x in parts]
    is_apart = sum(map(len, reach)) == len(set().union(*reach)) and graph.siblings(parts[:1]) == parts[:1]
    if len(parts) == 1 or not is_apart or situation.model.requirements or situation.model.events:
        yield from posterior_of(situation, parts)
        return
    for part in parts:
        yield from posterior_of(situation, (part,))
    if observations and situation.memory.is_new("independent", parts):
        yield Note("Given the data, ", *listed(parts), " are independent, so their joint distribution is the product.")


def posterior_of(situation: Situation, unknowns: Parts, goal: Distribution | None = None) -> Iterator[Work]:
    """The distribution of some unknowns, as a step to something else, or up to the line before it is the `goal`."""
    memory, whole, graph = situation.memory, situation, situation.graph
    situation = situation.after(graph.relevant(situation.observations, (*unknowns, *situation.held)))
    ordered = graph.ordered(unknowns)
    is_alone = len(ordered) == 1 and ordered[0].is_Symbol and not situation.held and situation is whole
    if situation.batches and is_alone and company(situation, ordered) == ordered:
        earlier = situation.after(situation.batches[-1])
        if situation.observations not in memory.updates.get(ordered, ()):
            with suppress(ImproperPosterior):  # then it cannot serve as a prior
                yield from list(posterior_of(earlier, unknowns))
    pair = stages(situation, ordered)
    if not (pair or situation.held) or not memory.is_new("posterior", ordered, situation.observations, situation.held):
        return
    if situation is not whole and memory.is_new("apart", ordered, whole.observations):
        yield Note("Only some of the data bear on ", together(unknowns), ".")
    if not situation.held and is_filtered(situation, ordered):
        yield from forward_pass(situation)
        return
    if not situation.held and (table := table_of(situation, ordered)):
        yield from outline(situation, ordered)
        yield from table.shown()
        return
    found = goal or situation.distribution(*unknowns)
    if situation.held:
        yield from _conditional(situation, unknowns, found)
    elif not is_regular(found.marginal, graph):
        yield from outline(situation, ordered)
    elif len(joint := company(situation, ordered)) > 1:
        yield from _marginal(situation, joint, found)
    elif pair:
        yield from outline(situation, ordered)
        yield from Update(*pair, ordered).rule(found)
        memory.updates.setdefault(ordered, []).append(situation.observations)
    if goal is None:
        yield situation.result(found)


def _joint(situation: Situation, joint: Parts) -> tuple[list[Work], Update, sp.Expr | None]:
    """The kernel of the joint posterior, with the steps to it if the reader has not seen them."""
    update = Update(*(stages(situation, joint) or (situation.after(()), situation)), joint)
    shape = kernel(tidy(update.piece.formula, update.facts), update.variables) if update.piece else None
    if not situation.memory.is_new("joint", joint, situation.observations):
        return [], update, shape
    note = Note("Multiply, and leave out the factors that hold no unknown.", title="Joint posterior")
    return [*outline(situation, joint), *update.ingredients(), note, update.proportional(shape)], update, shape


def _marginal(situation: Situation, joint: Parts, found: Distribution) -> Iterator[Work]:
    steps, update, shape = _joint(situation, joint)
    yield from steps
    kept, subjects = found.marginal.variables, found.find.question.subjects
    if len(kept) < len(joint):
        yield Note("Integrate the other unknowns out of the joint posterior.", title="Marginal posterior")
        others = [(x, span) for x, span in update.where if x not in kept]
        ends = sp.Tuple(*(end for _, span in update.where for end in (span.low, span.high)))
        lines = []
        if shape is not None and len(update.where) == len(joint) and not ends.has(*update.variables):
            lines.append(Line(over(update.of_posterior, others), "marginalize"))
            lines.append(Line(over(shape, others), "substitute", proportional=True))
        if (piece := single(found.marginal)) and not (result := kernel(piece.formula, kept)).has(sp.Integral):
            closed = [step for one in situation.posterior.weigh(keep=subjects).value.removals for step in one.steps]
            lines.append(Line(result, closed[-1].reason if closed else "simplify", proportional=True))
        yield Chain(posterior(situation.ask(update.ask, *subjects)), lines)
    if steps or len(kept) < len(joint):
        yield closing(found)


def _conditional(situation: Situation, unknowns: Parts, found: Distribution) -> Iterator[Work]:
    """A full conditional is the joint posterior as a function of these unknowns alone."""
    plain, joint = replace(situation, held=()), situation.graph.ordered((*unknowns, *situation.held))
    if not (piece := single(found.marginal)) or any(not x.is_Symbol or is_finite(plain, (x,)) for x in joint):
        return
    if plain.observations:
        with suppress(ExactBayesError):  # the joint posterior may be out of reach where its conditionals are not
            yield from _joint(plain, joint)[0]
    lines = [Line(plain.ask(Ask.DENSITY, *joint), "the rest is held fixed", proportional=True)]
    lines.append(Line(kernel(piece.formula, found.marginal.variables), "collect", proportional=True))
    yield Note("Keep the factors of the joint density that hold ", together(unknowns), ".", title="Conditional")
    yield Chain(posterior(situation.ask(Ask.DENSITY, *unknowns)), lines)
    yield closing(found)
