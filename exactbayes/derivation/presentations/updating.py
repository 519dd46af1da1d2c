"""Choosing how to show the posterior of some unknowns: by a table, a kernel, a forward pass, or the trace itself."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.dependency_graph import Parts, conjuncts, is_known, joined
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.presentations import (
    declared_priors,
    kernel_steps,
    marginal_likelihoods,
    normal_samples,
    normal_update,
)
from exactbayes.derivation.presentations.bayes_table import MOST_ROWS, BayesTable
from exactbayes.derivation.presentations.density_update import DensityUpdate
from exactbayes.derivation.presentations.forward_pass import forward_pass, is_filtered
from exactbayes.derivation.presentations.joint_posterior import JointPosterior
from exactbayes.derivation.presentations.weighed_distributions import distribution_steps
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.shapes import is_numerical, is_regular, is_short, kernel, over, rule_names, single
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.trace_view import factors_holding
from exactbayes.derivation.work import Calculation, Line, Note, Ranges, Steps, listed, together
from exactbayes.derivation.written import Times, posterior
from exactbayes.model.answers import Distribution
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.laws import Named
from exactbayes.model.model import Seen, SymbolicSample
from exactbayes.model.sequences import Aggregate, Element, declared_symbol

_MOST_JOINT = 3
_MOST_NAMED = 8
_MOST_FACTORS = 4


def stages(stage: Stage, unknowns: Parts) -> tuple[Stage, Stage] | None:
    """Before and after the observations that update these unknowns; None if there are none."""
    graph, observations = stage.graph, stage.observations
    is_mentioned = not graph.behind(observations).isdisjoint(unknowns)
    if any(isinstance(x, Aggregate) for x in unknowns) or not (is_mentioned or graph.informs(observations, unknowns)):
        return None
    if any(is_known(part, observations) for part in unknowns):
        return None
    # What is observed of their causes belongs to the prior.
    symbols = {declared_symbol(part) for part in unknowns}
    causes = {x for x in graph.ancestors(symbols) - set(graph.siblings(symbols)) if not graph.is_sequence(x)}
    upstream = [piece for piece in pieces(observations) if causes.issuperset(symbols_of(piece))]
    rest = [[piece for piece in conjuncts(seen) if piece not in upstream] for seen in observations]
    if not any(rest):
        return None
    if upstream:
        return stage.after(tuple(upstream)), stage.after((*upstream, *(joined(x) for x in rest if x)))
    done = stage.memory.updates.get(unknowns, ())
    earlier = [seen for seen in done if len(seen) < len(observations) and observations[: len(seen)] == seen]
    return stage.after(max(earlier, key=len, default=())), stage


def table_of(stage: Stage, unknowns: Parts) -> BayesTable | None:
    pair = stages(stage, unknowns)
    return BayesTable(*pair, unknowns) if pair and pair[0].is_finite(unknowns) else None


def company(stage: Stage, unknowns: Parts) -> Parts:
    """These unknowns and the others that the data depend on directly, if they are few enough to treat together."""
    graph = stage.graph
    joint = graph.siblings((*unknowns, *graph.explaining(stage.observations)))
    joint = tuple(part for part in joint if not is_known(part, stage.observations))
    if not all(part.is_Symbol for part in joint) or len(joint) > max(_MOST_JOINT, len(graph.siblings(unknowns))):
        return unknowns
    if not any(stage.is_finite((part,)) for part in joint):
        return joint
    return joint if (stage.size(joint) or sp.oo) <= MOST_ROWS else unknowns


def summed_out(stage: Stage, kept: Parts) -> Steps:
    """Say which variables the weights of these unknowns no longer hold, if there are any."""
    hidden = stage.recorded.hidden(stage.observations, kept)
    if hidden[1:] and stage.memory.is_new("outline", tuple(hidden)):
        named = listed(hidden) if len(hidden) <= _MOST_NAMED else [f"the {len(hidden):,} hidden variables"]
        yield Note("The quantities below are found by summing or integrating out ", *named, ", one at a time.")


def beliefs(stage: Stage, parts: Parts) -> Steps:
    """The posterior of some unknowns: one by one if they are independent, else together."""
    if not parts:
        raise NotRecorded
    graph, observations = stage.graph, stage.observations
    reach = [graph.behind(graph.relevant(observations, (x,))) | graph.ancestors(x.free_symbols) for x in parts]
    is_apart = sum(map(len, reach)) == len(set().union(*reach)) and graph.siblings(parts[:1]) == parts[:1]
    if len(parts) == 1 or not is_apart or stage.model.requirements or stage.model.events:
        yield from posterior_of(stage, parts)
        return
    for part in parts:
        yield from posterior_of(stage, (part,))
    if observations and stage.memory.is_new("independent", parts):
        yield Note("Given the data, ", *listed(parts), " are independent, so their joint distribution is the product.")


def posterior_of(stage: Stage, unknowns: Parts, goal: Distribution | None = None) -> Steps:
    """The distribution of some unknowns, as a step to something else, or up to the line before it is the `goal`."""
    steps = attempt(stage.memory, _presented(stage, unknowns, goal))
    if steps is not None:
        yield from steps
    elif goal and _is_tied(stage, unknowns):
        raise NotRecorded  # the caller has a presentation for a short table
    elif stage.memory.is_new("posterior", stage.graph.ordered(unknowns), stage.observations, stage.held):
        yield from distribution_steps(stage, unknowns)
        if goal is None:
            yield stage.result(stage.distribution(*unknowns))


def _presented(whole: Stage, unknowns: Parts, goal: Distribution | None) -> Steps:
    memory, graph = whole.memory, whole.graph
    stage = whole.after(graph.relevant(whole.observations, (*unknowns, *whole.held)))
    ordered = graph.ordered(unknowns)
    is_alone = len(ordered) == 1 and ordered[0].is_Symbol and not stage.held and stage is whole
    is_done = stage.observations in memory.updates.get(ordered, ())
    if stage.batches and is_alone and not is_done and company(stage, ordered) == ordered:
        yield from optional(memory, _presented(stage.after(stage.batches[-1]), unknowns, None))
    pair = stages(stage, ordered)
    if not (pair or stage.held) and _is_tied(whole, ordered):
        raise NotRecorded
    if not (pair or stage.held):
        yield from optional(memory, declared_priors.steps(stage, ordered))
        return
    if not memory.is_new("posterior", ordered, stage.observations, stage.held):
        return
    if stage is not whole and memory.is_new("apart", ordered, whole.observations):
        seen = [x for x in graph.model.owners if any(x in symbols_of(one) for one in stage.observations)]
        words = ["Only the data on ", *listed(seen)] if seen else ["None of the data"]
        yield Note(*words, " bear on ", together(unknowns), ".")
    if not stage.held and is_filtered(stage, ordered):
        yield from forward_pass(stage)
        return
    if not stage.held and (table := table_of(stage, ordered)):
        yield from summed_out(stage, ordered)
        yield from table.shown()
        return
    by_kernel = optional(memory, _of_normal_data(whole, stage, unknowns, goal))
    if by_kernel := by_kernel or optional(memory, _screened_off(stage, unknowns, goal)):
        yield from by_kernel
        return
    found = goal or (whole if whole.held else stage).distribution(*unknowns)
    if stage.held:
        yield from _conditional(whole, unknowns, found)
    elif not pair or not is_regular(found.marginal, graph):
        raise NotRecorded
    elif len(joint := company(stage, ordered)) > 1:
        yield from _marginal(stage, joint, found)
    else:
        by_parts = optional(memory, marginal_likelihoods.of_mixture(*pair, ordered[0], found))
        if not by_parts:
            yield from summed_out(stage, ordered)
        yield from by_parts or DensityUpdate(*pair, ordered).rule(found)
        memory.updates.setdefault(ordered, []).append(stage.observations)
    if goal is None and not is_numerical(found):
        yield stage.result(found)


def _of_normal_data(whole: Stage, stage: Stage, unknowns: Parts, goal: Distribution | None) -> Steps:
    free = replace(stage, held=())
    joint = company(free, stage.graph.ordered((*unknowns, *stage.held)))
    pair = stages(free, joint)
    if not pair or not normal_samples.are_normal(stage.graph, pair[0].news(pair[1])):
        raise NotRecorded
    found = goal or whole.distribution(*unknowns)
    yield from normal_update.steps(*pair, replace(whole, held=()), joint, found, unknowns, stage.held, None)
    if goal is None and not is_numerical(found):
        yield whole.result(found)


def normal_prediction(whole: Stage, subject: sp.Expr, unknowns: Parts, found: Distribution) -> Steps:
    """A new normal draw, where both the mean and the variance are unknown."""
    graph = whole.graph
    law = law_formulas.law_of(graph, subject, {})
    pair = stages(whole.after(graph.relevant(whole.observations, unknowns)), unknowns)
    if not (pair and len(unknowns) == 2 and isinstance(law, Named) and law.family.name == "Normal"):
        raise NotRecorded
    draw = Named(law.family, tuple(map(graph.opened, law.arguments)))
    yield from normal_update.steps(*pair, whole, graph.ordered(unknowns), found, found.marginal.variables, (), draw)


def _screened_off(stage: Stage, unknowns: Parts, goal: Distribution | None) -> Steps:
    """Where all that an unknown bears on directly is observed, the samples that lie beyond tell nothing more of it."""
    graph, x = stage.graph, unknowns[0]
    samples = [seen for seen in stage.observations if isinstance(seen, SymbolicSample)]
    is_complete = len(samples) == len(stage.observations) and len({(seen.first, seen.last) for seen in samples}) == 1
    if not is_complete or unknowns[1:] or stage.held or stage.model.requirements or x not in stage.model.owners:
        raise NotRecorded
    children = {y for y in graph.behind(samples) if x in graph.parents(y)}
    own = [seen for seen in samples if children.issuperset(seen.symbols) and graph.parents(seen.symbols[0]) == (x,)]
    if len(own) in (0, len(samples)) or children != {y for seen in own for y in seen.symbols}:
        raise NotRecorded
    for y in filter(graph.is_sequence, graph.behind(samples)):  # a draw beyond the sample would tell more
        if any(not part.is_Symbol and part.args[1:] != (stage.model.owners[y].index,) for part in graph.parents(y)):
            raise NotRecorded
    found = goal or stage.distribution(x)
    data, beliefs = law_formulas.likelihood(graph, own, {}), law_formulas.prior(graph, (x,))
    if data is None or beliefs is None or not found.law or not (piece := single(found.marginal)):
        raise NotRecorded
    lines = [Line(Times(data, *beliefs), "likelihood times prior", proportional=True)]
    lines.append(Line(kernel(piece.formula, (x,)), "collect powers", proportional=True))
    observed = listed(graph.ordered(children))
    yield Note("Given ", *observed, ", the other data do not depend on ", x, ".", title="Posterior")
    yield Calculation(posterior(stage.ask(Ask.DENSITY, x)), lines)
    yield kernel_steps.named(found.law)
    if goal is None:
        yield stage.result(found)


def _is_tied(stage: Stage, unknowns: Parts) -> bool:
    """Whether a `require`, or a part of their vector that was seen, gives them another law than the declared one."""
    graph = stage.graph
    others = (part for part in graph.siblings(unknowns) if part not in unknowns)
    required = tuple(Seen(one.holds) for one in stage.model.requirements)
    return any(is_known(part, stage.observations) for part in others) or bool(graph.relevant(required, unknowns))


def _marginal(stage: Stage, joint: Parts, found: Distribution) -> Steps:
    """The kernel of the joint posterior, and the integral that leaves some of its unknowns."""
    update = DensityUpdate(*(stages(stage, joint) or (stage.after(()), stage)), joint)
    shape = kernel(tidy(update.piece.formula, update.facts), update.variables) if update.piece else None
    is_new = stage.memory.is_new("joint", joint, stage.observations)
    if is_new:
        yield from summed_out(stage, joint)
        yield from update.ingredients()
        yield Note("Multiply, and leave out the factors that hold no unknown.", title="Joint posterior")
        yield update.proportional(shape)
    kept, subjects = found.marginal.variables, found.find.question.subjects
    ends = sp.Tuple(*(end for _, span in update.where for end in (span.low, span.high)))
    is_box = len(update.where) == len(joint) and not ends.has(*update.variables)
    is_wanted = shape is not None and is_box and len(kept) < len(joint)
    if is_wanted and (steps := optional(stage.memory, _integrated(stage, shape, update.where, found))):
        yield from steps
        return
    if len(kept) < len(joint):
        yield Note("Integrate the other unknowns out of the joint posterior.", title="Marginal posterior")
        others = [(x, span) for x, span in update.where if x not in kept]
        lines = []
        if shape is not None and is_box:
            lines.append(Line(over(update.of_posterior, others), "marginalize"))
        piece = single(found.marginal)
        if piece and not (result := kernel(piece.formula, kept)).has(sp.Integral):
            reason = rules_leaving(stage, subjects, joint)
            lines.append(Line(result, reason or "simplify", proportional=True))
        yield Calculation(posterior(stage.ask(update.ask, *subjects)), lines)
    if is_new or len(kept) < len(joint):
        yield kernel_steps.closing(found)


def _integrated(stage: Stage, shape: sp.Expr, where: Ranges, found: Distribution) -> Steps:
    joint = Kernel.of(shape, [x for x, _ in where])
    yield from JointPosterior(stage, joint, dict(where), found, found.marginal.variables, ()).steps()


def rules_leaving(stage: Stage, kept: Parts, removed: Parts) -> str:
    """The rules by which the engine removed some unknowns, where it kept others."""
    steps = stage.recorded.weights(stage.observations, kept).weighing.steps_over(map(as_symbol, removed))
    return rule_names(step for step in steps if not step.after.has(sp.Integral, sp.Sum))


def _conditional(stage: Stage, unknowns: Parts, found: Distribution) -> Steps:
    """A full conditional is the product of the factors that hold these unknowns, if those hold no other."""
    piece, factors = single(found.marginal), factors_holding(stage, unknowns)
    if not piece or any(not isinstance(x, sp.Symbol | Element) for x in unknowns):
        raise NotRecorded
    variables = found.marginal.variables
    facts = found.facts.within_all(zip(variables, piece.spans, strict=False))
    lines, shapes = [], [kernel(tidy(formula, facts), variables) for _, formula in factors if formula is not None]
    if len(factors) <= _MOST_FACTORS:
        lines.append(Line(Times(*(label for label, _ in factors)), "the rest is held fixed", proportional=True))
        if len(shapes) == len(factors) > 1 and is_short(sp.Tuple(*shapes)):
            lines.append(Line(Times(*(_holding(x, variables) for x in shapes)), "substitute", proportional=True))
    left = posterior(stage.ask(Ask.DENSITY, *unknowns))
    yield Note("Keep the factors of the joint density that hold ", together(unknowns), ".", title="Conditional")
    if found.law and len(variables) == 1 and len(shapes) == len(factors):
        by_kernel = kernel_steps.derived(stage, left, lines, shapes, variables[0], found.law, facts)
        if steps := optional(stage.memory, by_kernel):
            yield from steps
            return
    yield Calculation(left, [*lines, Line(kernel(piece.formula, variables), "collect", proportional=True)])
    yield kernel_steps.closing(found)


def _holding(shape: sp.Expr, variables: Parts) -> sp.Expr:
    """Without the terms of its exponent that are free of the variables."""
    own = Kernel.of(shape, variables)
    return shape if len(own.terms) < 2 else own.in_one_bracket
