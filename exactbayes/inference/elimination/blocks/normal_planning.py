"""Choosing which normal variables to solve as a block.

A block pays where it leaves few linear forms. But it must not remove a parent on which many draws hang, if the rest of
the model needs those draws one by one. Six rounded readings of one mean would become six correlated variables, where
the mean alone is a single integral. So such draws are peeled off, and stay outside.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational

from exactbayes.calculus.algebra.rational_functions import vanishes
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.cutoffs import MOST_BLOCK_PARAMETERS, MOST_NORMAL_FORMS
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.blocks.gaussian import JointMoments, NormalBlock
from exactbayes.inference.elimination.blocks.interface import Interface, law_of, with_laws
from exactbayes.inference.elimination.blocks.normal_residuals import NormalPart, normal_parts
from exactbayes.inference.elimination.blocks.normal_vectors import with_hidden_scales, with_plates
from exactbayes.inference.elimination.records import SolvedBlock
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, SymbolicRows, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.evaluation import is_native
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Named, Point
from exactbayes.model.matrices import KnownEntry

_MOST_LINKED_BY_RULE, _MOST_BY_RULE = 3, 10  # so few variables are as quick one at a time, as a course works them
_MOST_FACES = 3  # of an orthant that has a closed form
_MOST_PEELINGS = 3


def without_normal_blocks(
    network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> tuple[GroundNetwork, list[SolvedBlock]]:
    """The network with each part that is worth it replaced by the laws that it leaves."""
    blocks: list[SolvedBlock] = []
    tried: set[frozenset[sp.Symbol]] = set()
    whole = network
    network, scales = with_hidden_scales(_with_logarithms(whole, ranges), ranges)
    network = with_plates(network)
    has_known_entries = any(isinstance(x, KnownEntry) for x in ranges.model.symbols)
    parts = normal_parts(network)
    while parts:
        part = parts.pop()
        # One variable at a time, a hidden scale would be of no use, and symbolic residuals would be multiplied out.
        is_needed = part.parameters & scales or (
            has_known_entries and 0 < len(part.parameters) <= MOST_BLOCK_PARAMETERS
        )
        if part.parameters in tried or not (is_needed or _is_worth_it(part, network)):
            continue
        tried.add(part.parameters)
        with suppress(Unsupported):
            interface, block = _solved(part, network, ranges, kept)
            interface.declare()
            network = with_laws(interface.rest, block.laws)
            blocks.append(block)
            if parts:  # their nodes may have been rewritten
                parts = normal_parts(network)
    return network if blocks else with_plates(whole), blocks


def part_of(
    network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> tuple[NormalPart, GroundNetwork] | None:
    """The part that holds all these variables, and the network as that part sees it."""
    network = with_plates(with_hidden_scales(network, ranges)[0])
    for part in normal_parts(network):
        if set(kept) <= set(part.variables) and len(part.parameters) <= MOST_BLOCK_PARAMETERS:
            return part, network
    return None


def joint_moments(
    part: NormalPart, network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> JointMoments | None:
    """Those of some of its variables, given its parameters. None if anything outside it bears on its variables."""
    interface = _interface(part, network, ranges, kept)
    rest = interface.rest
    mentioned = {x for node in rest.nodes for x in node.mentions}
    mentioned.update(*(value.free_symbols for value, _ in (*rest.events, *rest.factors)))
    if list(interface.forms) != list(kept) or not mentioned.isdisjoint(kept):
        return None
    try:
        return NormalBlock(part, ranges).moments(interface)
    except Unsupported:
        return None


def _solved(
    whole: NormalPart, network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> tuple[Interface, SolvedBlock]:
    """The part as a block, less any draws that are better left outside. Raises `Unsupported` if that gains nothing."""
    part, interface = whole, _interface(whole, network, ranges, kept)
    if len(interface.forms) == _MOST_FACES:
        with suppress(Unsupported):
            block = NormalBlock(whole, ranges).solved(interface)
            if _is_centred(interface, block):
                return interface, block
    integrals = len(interface.forms) - 1  # the last of the forms has a closed rule
    for smaller in _peeled(whole, kept):
        if integrals <= 1:
            break
        other = _interface(smaller, network, ranges, kept)
        if len(other.forms) < integrals:
            part, interface, integrals = smaller, other, len(other.forms)
    definitions = sum(bool(residuals) and residuals[0].scale is None for residuals in part.nodes.values())
    free = len(part.variables) - definitions - len(part.equations)
    if len(interface.forms) > MOST_NORMAL_FORMS or (len(interface.forms) >= free and not _plates(part)):
        raise Unsupported("the rest of the model needs too much of it")
    return interface, NormalBlock(part, ranges).solved(interface)


def _interface(
    part: NormalPart, network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> Interface:
    variables = dict.fromkeys(part.variables)
    nodes = [node for node in network.nodes if node not in part.nodes]
    for node, law in part.flat.items():  # it is still the law of its other variables, as 1/v is of v
        spans = {x: span for x, span in zip(node.own, law.spans, strict=True) if x not in variables}
        if spans:
            nodes.insert(0, node_of(tuple(spans), Formula(law.density, tuple(spans.values())), node.template.place))
    events = [
        (sp.And(*(one for one in clauses(event) if one not in part.equations)), at) for event, at in network.events
    ]
    return Interface(replace(network, nodes=nodes, events=events), variables, kept, ranges)


def _peeled(part: NormalPart, kept: Sequence[sp.Symbol]) -> Iterator[NormalPart]:
    """The part without the draws on which nothing in it hangs, again and again."""
    for _ in range(_MOST_PEELINGS):
        needed = {*kept, *(x for node in part.nodes for x in node.mentions)}
        needed.update(*part.equations.values())
        drawn = (node for node, residuals in part.nodes.items() if residuals and node.unknowns == node.own)
        leaves = {node for node in drawn if needed.isdisjoint(node.own) and node.mentions}
        gone = {x for node in leaves for x in node.own}
        if not 0 < len(gone) < len(part.variables):
            return
        nodes = {node: residuals for node, residuals in part.nodes.items() if node not in leaves}
        part = replace(part, variables=[x for x in part.variables if x not in gone], nodes=nodes)
        yield part


def _is_centred(interface: Interface, block: SolvedBlock) -> bool:
    """Whether the forms are only compared with their means, as for an orthant."""
    means: dict[sp.Basic, sp.Basic] = {}
    for node in block.laws:
        law = node.cases[0][1]
        means[node.own[0]] = (law.value if isinstance(law, Point) else law_of(node).arguments[0]).xreplace(means)
    if any(x in means for node in interface.rest.nodes for x in node.mentions):
        return False
    bounds = [bound for event, _ in interface.rest.events for bound in event.atoms(Relational) if bound.has(*means)]
    return all(vanishes((bound.lhs - bound.rhs).xreplace(means)) for bound in bounds)


def _with_logarithms(network: GroundNetwork, ranges: VariableRanges) -> GroundNetwork:
    """With each unobserved log-normal draw as the exponential of a normal variable."""
    nodes, meanings = [], dict(network.meanings)
    for node in network.nodes:
        match node.template.cases:
            case [(sp.true, Named(family))] if node.unknowns and family is FAMILIES["LogNormal"]:
                [x], logarithm = node.own, stand_in(("logarithm", node.own))
                law = Named(FAMILIES["Normal"], law_of(node).arguments)
                ranges.declare((logarithm,), [law])
                meanings[logarithm] = sp.log(meanings.get(x, x))
                nodes += [node_of((logarithm,), law), node_of((x,), Point(sp.exp(logarithm)))]
            case _:
                nodes.append(node)
    return replace(network, nodes=nodes, meanings=meanings)


def _is_worth_it(part: NormalPart, network: GroundNetwork) -> bool:
    if len(part.parameters) > MOST_BLOCK_PARAMETERS:
        return False
    variables = set(part.variables)
    together = (len(variables & value.free_symbols) for value, _ in (*network.events, *network.factors))
    linked = min(part.drawn.total(), max(*part.drawn.values(), *together, 0))
    return linked > _MOST_LINKED_BY_RULE or part.drawn.total() > _MOST_BY_RULE or _hides_signs(part)


def _plates(part: NormalPart) -> list[DrawNode]:
    return [node for node in part.nodes if not node.is_single]


def _hides_signs(part: NormalPart) -> bool:
    """Whether it is a regression on symbolic data, or has irrational data and an unknown variance.

    One variable at a time, the sum of the squared residuals would be multiplied out, which hides that it is above 0.
    """
    variables = set(part.variables)
    for node in _plates(part):
        if isinstance(node.rows, SymbolicRows):
            has_covariates = any(one.spread != 1 or len(set(one.columns) - {1}) > 1 for one in part.nodes[node])
            if len(variables.intersection(node.mentions)) > 1 or (part.parameters and has_covariates):
                return True
        elif part.parameters:
            columns = (column for residual in part.nodes[node] for column in residual.columns)
            if not all(is_native(column, node.data) for column in columns):
                return True
    return False
