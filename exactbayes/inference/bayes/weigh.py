"""The one primitive: the product of a model's factors, with all that is not kept summed and integrated out.

`weigh` completes the model, writes out the draws that matter, and eliminates them. With x ~ Uniform(0, 1) and one tail
observed, it gives the weight 1/2; keeping x, it gives 1 - x; and times x, it gives 1/6. Every question is a ratio of
such weights.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.proving.domains import fails_only_at_points
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_REGIONS_IN_SUMS, MOST_VALUES_IN_LARGE_TABLE
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.bayes.completion import completed
from exactbayes.inference.bayes.definedness import DefinednessCheck, is_in_doubt
from exactbayes.inference.bayes.marginal_reader import MarginalReader, names_for
from exactbayes.inference.counts.planning import weighed
from exactbayes.inference.elimination.factors import Builder
from exactbayes.inference.elimination.weighing import Weighing, without_blocks
from exactbayes.inference.grounding.ground import ground, named
from exactbayes.inference.grounding.network import Argument, GroundNetwork
from exactbayes.inference.grounding.supports import VariableRanges, ranges_of
from exactbayes.inference.trace import LawLeft, Reason, Reasoned
from exactbayes.model.answers import Marginal, Trace
from exactbayes.model.evaluation import UNDEFINED, is_plain, symbolic
from exactbayes.model.model import Model, Observation, Seen, SymbolicGroups, assumed
from exactbayes.model.questions import Find
from exactbayes.model.sequences import GroupElement


@lru_cache(maxsize=256)
def weigh(
    model: Model,
    observations: tuple[Observation, ...],
    facts: Facts,
    keep: tuple[sp.Expr, ...] = (),
    times: sp.Expr = sp.S.One,
    mention: tuple[sp.Expr, ...] = (),
) -> Weighing:
    """The weight of the observations, multiplied by `times`, as a function of the expressions in `keep`.

    The variables in `mention` take part even if nothing else needs them.
    """

    def attempt(most_values: int | None) -> Weighing:
        network, ranges, [factor, *subjects] = grounded(model, observations, facts, (times, *keep, *mention))
        if network.in_phase:
            from exactbayes.inference.bayes.convergence import check_convergence  # few chains are periodic

            check_convergence(network, ranges, [factor, *subjects])
        kept: list[sp.Symbol] = []
        untaken = {x for node in network.nodes for x in node.unknowns} if keep else set()
        for subject in subjects[: len(keep)]:
            kept.append(subject if subject in untaken else named(network, ranges, subject, kept))
            untaken.discard(subject)
        if factor != 1:
            network.factors.append((factor, None))
        weighing = weighed(network, ranges, kept, factor, most_values)
        provisos = (*network.provisos, *weighing.provisos)
        return replace(weighing, provisos=provisos, reasons=(*map(_reasoned, network.arguments), *network.records))

    try:
        return attempt(most_values=None)
    except Limit as too_large:
        if too_large.budget != "cells":
            raise
        # Rules may sum over long ranges whose table is too large, as for three birthdays.
        try:
            with limits.raised(terms=MOST_REGIONS_IN_SUMS):
                weighing = attempt(MOST_VALUES_IN_LARGE_TABLE)
        except (Limit, Unsupported):
            raise too_large from None
        if not weighing.is_closed:
            raise
        return weighing


@lru_cache(maxsize=256)
def _reasoned(argument: Argument) -> Reasoned:
    """One record for each argument, so that a trace holds it once."""
    title, lines = argument
    return Reasoned(title, tuple(Reason(*line) for line in lines))


def with_single_indices(find: Find) -> Find:
    """The problem with a sequence for each group that it mentions, unless their number is unknown."""
    if not _has_groups(find.model) or any(isinstance(seen, SymbolicGroups) for seen in find.observations):
        return find
    from exactbayes.inference.grounding.groups import single_indexed  # most models have no groups

    model, observations, [question] = single_indexed(find.model, find.observations, (find.question,))
    return replace(find, question=question, model=model, observations=observations)


def _has_groups(model: Model) -> bool:
    return any(variable.group is not None for variable in model.variables)


def law_left(
    model: Model, observations: tuple[Observation, ...], facts: Facts, subjects: tuple[sp.Expr, ...]
) -> LawLeft | None:
    """The block that leaves the posterior of just these variables, as one law, if there is one."""
    network, ranges, kept = grounded(model, observations, facts, subjects)
    network, blocks = without_blocks(network, ranges, kept)
    for block in (block for block in blocks if block.laws and list(block.laws[-1].own) == kept):
        mentioned = {x for node in network.nodes for x in node.mentions}
        mentioned.update(*(value.free_symbols for value, _ in (*network.events, *network.factors)))
        if mentioned.isdisjoint(kept) and not any(map(ranges.is_random, block.laws[-1].mentions)):
            return LawLeft(subjects, block, network.meanings)
    return None


@lru_cache(maxsize=256)
def needs(
    model: Model, observations: tuple[Observation, ...], facts: Facts, asked: tuple[sp.Basic, ...]
) -> tuple[Boolean, ...]:
    """What the symbols must meet for the observations and these expressions to be defined. Raises if nothing helps."""
    if not is_in_doubt(ranges_of(model, facts), observations, asked):
        return ()
    network, ranges, expressions = grounded(model, observations, facts, asked, with_domains=True)
    if unproven := tuple(dict.fromkeys(one for one in network.provisos if one not in facts.conditions)):
        return (*unproven, *needs(model, observations, facts.given(*unproven), asked))
    return tuple(DefinednessCheck(network, ranges).needs(expressions))


def grounded(
    model: Model,
    observations: tuple[Observation, ...],
    facts: Facts,
    asked: Sequence[sp.Basic],
    with_domains: bool = False,
) -> tuple[GroundNetwork, VariableRanges, list[sp.Basic]]:
    """The network for these observations and expressions, its variables' ranges, and the expressions in its terms."""
    if _has_groups(model) or any(part.has(GroupElement) for part in asked):
        from exactbayes.inference.grounding.groups import single_indexed  # most models have no groups

        model, observations, asked = single_indexed(model, observations, tuple(asked))
    observations = _with_requirements(model, observations)
    ranges = ranges_of(complete(model, observations, asked), facts)
    network, expressions = ground(ranges, observations, asked, _law_of_draw, partial(_values_of, ranges), with_domains)
    return network, ranges, expressions


def complete(model: Model, observations: Sequence[Observation], asked: Sequence[sp.Basic]) -> Model:
    """The model with a law for each event and Jeffreys prior that these descend from."""
    return completed(model, observations, asked, weigh)[0]


def completion_trace(model: Model, observations: tuple[Observation, ...], asked: Sequence[sp.Basic]) -> Trace:
    """How the events and Jeffreys priors in a weighing of these got their laws."""
    return completed(model, _with_requirements(model, observations), asked, weigh)[1]


def _with_requirements(model: Model, observations: tuple[Observation, ...]) -> tuple[Observation, ...]:
    return (*(Seen(required.holds, required.place) for required in model.requirements), *observations)


def _law_of_draw(model: Model, *subjects: sp.Expr) -> Marginal:
    """The distribution of some functions of one draw, in a model of that draw alone."""
    facts = assumed(model)
    needed = needs(model, (), facts, subjects)
    continuous = [symbol for symbol in model.symbols if not facts.whole(symbol)]
    if not all(fails_only_at_points(condition, continuous) for condition in needed):
        raise Unsupported("a draw is defined for only some values of its parents")
    reader = MarginalReader(weigh(model, (), facts.given(*needed), subjects), 0)
    marginal = reader.marginal(names_for(model, subjects))
    if any(region.improper or (region.infinite and not region.conditions) for region in reader.regions):
        raise Unsupported("a draw has an improper law")
    return marginal


def _values_of(ranges: VariableRanges, expression: sp.Expr) -> list[sp.Expr] | None:
    """All that an expression can be before any data, if that is finitely many plain values."""
    if is_plain(expression):
        return [expression]
    network, [value] = ground(ranges, (), [expression], _law_of_draw, partial(_values_of, ranges))
    symbol = named(network, ranges, value)
    domain = Builder(network, ranges).domains.get(symbol)
    return [symbolic(value) for value in domain if value is not UNDEFINED] if domain else None
