"""The network for one question."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.errors import Unsupported
from exactbayes.inference.grounding.aggregates import SliceSummaries
from exactbayes.inference.grounding.grounder import Grounder
from exactbayes.inference.grounding.index_checks import LONG_RUN, check_distinct
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, SymbolicRows, in_order, node_of
from exactbayes.inference.grounding.stretches import ChainGrounder, grounder_for
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.answers import Marginal
from exactbayes.model.guarded_laws import with_names
from exactbayes.model.laws import Point
from exactbayes.model.model import Observation

MarginalOf = Callable[..., Marginal]


def ground(
    ranges: VariableRanges,
    observations: Sequence[Observation],
    asked: Sequence[sp.Basic],
    marginal: MarginalOf,
    values_of: Callable[[sp.Expr], list[sp.Expr] | None],
    with_domains: bool = False,
) -> tuple[GroundNetwork, list[sp.Basic]]:
    """The nodes that the observations and the expressions descend from, and the expressions in terms of them.

    Grounding needs two small problems solved: `marginal` gives the law of one draw, to get that of a summary of many,
    and `values_of` gives the values of a random index.
    """
    grounder = grounder_for(ranges, values_of)
    summaries = SliceSummaries(grounder)
    grounder.summarize, grounder.with_domains = summaries.placeholder, with_domains
    grounder.observe(observations)
    grounded = [grounder.expression(expression) for expression in asked]
    grounder.drain()
    _plan(summaries, marginal)
    if grounder.has_long_run:
        _check_timeless(grounder, grounded)
    for variable in ranges.model.variables:
        if variable.index is not None:
            check_distinct(ranges, variable, grounder.indices.get(variable.name, ()))
    network = grounder.network
    named_runs = {x: run.xreplace(grounder.sources) for x, run in summaries.meanings.items()}
    network.meanings = named_runs | grounder.sources
    if values := summaries.values():
        network.meanings |= {total: grounder.sources[symbol] for symbol, total in values.items() if total.is_Dummy}
        mentioned = {symbol for node in network.nodes for symbol in node.mentions}
        network.nodes += [node_of((symbol,), Point(value)) for symbol, value in values.items() if symbol in mentioned]
        network.events = [(event.xreplace(values), place) for event, place in network.events]
        values |= _absorbed(network)
        network.events = [(event.xreplace(values), place) for event, place in network.events]
        network.factors = [(value.xreplace(values).xreplace(values), place) for value, place in network.factors]
        grounded = [expression.xreplace(values).xreplace(values) for expression in grounded]
    if ranges.has_shares:
        from exactbayes.inference.grounding.polya_urns import without_shares  # few vectors have an unknown size

        without_shares(grounder, grounded)
    network.nodes = in_order(network.nodes)
    return network, grounded


def _plan(summaries: SliceSummaries, marginal: MarginalOf) -> None:
    """Add the nodes that had to wait for all others: of a chain's far draws, of summaries, and of urns."""
    grounder = summaries.grounder
    far = grounder if isinstance(grounder, ChainGrounder) else None
    if not (summaries.pending or grounder.has_urn or (far and far.far_draws)):
        return
    from exactbayes.inference.grounding.summarized import SummaryPlanner  # most models need none of it

    planner = SummaryPlanner(summaries, marginal)
    if far and far.far_draws:
        from exactbayes.inference.grounding.leaps import Leaps  # few questions are about a symbolic step

        Leaps(far, planner).take()
    planner.plan()
    while far and far.far_draws:  # these belong to no chain, as a summary of one is written out at once
        far.write_out(list(far.far_draws))


def _check_timeless(grounder: Grounder, asked: Sequence[sp.Basic]) -> None:
    """Refuse the long run of what depends on the number of the step itself."""
    network = grounder.network
    parts = [*asked, *(part for part, _ in (*network.events, *network.factors))]
    for node in network.nodes:
        parts += node.mentions
        parts += () if isinstance(node.rows, SymbolicRows) else (value for row, _ in node.rows for value in row)
    if any(part.has(LONG_RUN) for part in parts):
        raise Unsupported("this has no long run that can be found, as its steps differ", "Use a number of steps.")


def _absorbed(network: GroundNetwork) -> dict[sp.Basic, sp.Basic]:
    """Make an observed total a datum, like any observed value, and give the values so learnt."""
    mentioned = {symbol for node in network.nodes for symbol in node.mentions}
    unknowns = {symbol for node in network.nodes for symbol in node.unknowns}
    totals = {
        node.own[0]: position
        for position, node in enumerate(network.nodes)
        if len(node.own) == 1 and node.own[0].is_Dummy and node.own[0] not in mentioned
    }
    known = {}
    for place, (event, _) in enumerate(network.events):
        for part in clauses(event):
            if isinstance(part, sp.Eq) and part.lhs in totals and part.rhs.free_symbols.isdisjoint(unknowns):
                position, seen = totals.pop(part.lhs), tuple(network.observed_events[place : place + 1])
                known[part.lhs] = part.rhs
                template = network.nodes[position].template
                network.nodes[position] = DrawNode(template, {}, (part.lhs,), (((part.rhs,), 1),), observations=seen)
    return known


def named(network: GroundNetwork, ranges: VariableRanges, value: sp.Expr, taken: Sequence[sp.Symbol] = ()) -> sp.Symbol:
    """A variable of the network that equals the expression."""
    if value not in taken and any(value in node.unknowns for node in network.nodes):
        return value
    symbol = stand_in((value, len(taken)))
    ranges.declare((symbol,), [Point(value)])
    network.nodes.append(node_of((symbol,), Point(value)))
    network.meanings[symbol] = with_names(value, network.meanings)
    return symbol
