"""The weighing of a network: its factors, with all but the kept variables summed and integrated out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.cutoffs import MOST_REORDERED_INTEGRALS, MOST_SUMS_BY_RULE
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.deferral import caught_up
from exactbayes.inference.elimination.eliminator import EliminationState, Eliminator
from exactbayes.inference.elimination.factors import Builder
from exactbayes.inference.elimination.independent_parts import private_variables
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.records import FactorSource, Removal, SolvedBlock
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import GroundNetwork
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.answers import Trace
from exactbayes.model.conditional_tables import ConditionalTable
from exactbayes.model.evaluation import Row
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named
from exactbayes.steps import Step


@dataclass(frozen=True, eq=False)
class Weighing:
    factors: list[Factor]
    """Those that are left, which hold only the kept variables and assumed symbols."""
    kept: tuple[sp.Symbol, ...]
    domains: dict[sp.Symbol, Row]
    rules: Integrator
    provisos: tuple[Boolean, ...]
    may_hide_divergence: bool
    exhaustible: bool
    """It holds a draw from an urn that may be empty by then."""
    is_closed: bool
    """No integral or sum was left standing."""
    sources: tuple[FactorSource, ...]
    averaged: FactorSource | None
    """That of the factor whose mean is wanted."""
    removals: tuple[Removal, ...]
    meanings: dict[sp.Symbol, sp.Expr]
    blocks: tuple[SolvedBlock, ...]
    """Those that were solved first. The sources hold what these left, and not their own laws and data."""
    reasons: Trace = ()
    """The arguments by which grounding gave some variables their laws."""

    @property
    def variables(self) -> list[sp.Symbol]:
        """Its unknowns, parents first."""
        return [x for source in self.sources for x in source.unknowns]

    def steps_over(self, variables: Iterable[sp.Symbol]) -> list[Step]:
        """The integrals and sums by which any of these was removed."""
        wanted = set(variables)
        return [step for removal in self.removals if wanted.intersection(removal.variables) for step in removal.steps]


def eliminated(
    network: GroundNetwork,
    ranges: VariableRanges,
    kept: Sequence[sp.Symbol] = (),
    factor: sp.Expr = sp.S.One,
    most_values: int | None = None,
) -> Weighing:
    """The network with all but the kept variables removed. Only its last factor, `factor`, may be negative."""
    network, blocks = without_blocks(network, ranges, kept)
    factor = factor if factor == 1 else network.factors[-1][0]
    built = Builder(network, ranges, most_values)
    built.add_weights([weight for block in blocks for weight in block.weights])
    built.integrator.provisos += [proviso for block in blocks for proviso in block.provisos]
    if most_values and not 0 < len(built.analytic) <= MOST_SUMS_BY_RULE:
        raise Unsupported("there are no sums for rules to do, or too many")
    eliminator = Eliminator(built.domains, built.analytic, built.definitions, built.integrator)
    start = EliminationState(tuple(built.integrator.provisos), signed=frozenset(built.parts_of(factor)))
    factors = [one for source in built.sources for one in source.factors]
    unknowns = {*built.domains, *built.analytic}
    remaining = unknowns.difference(kept)
    if len(built.analytic) - len(built.definitions) > MOST_REORDERED_INTEGRALS and not built.integrator.partial:
        for private in private_variables(built.sources, unknowns, kept, built.definitions):
            with suppress(Unsupported):
                fewer, further = eliminator.run(factors, private, start)
                if not further.left_open:  # otherwise another order may close more
                    factors, start, remaining = fewer, further, remaining - private
    factors, end = eliminator.run(factors, remaining, start)
    return Weighing(
        [caught_up(one, built.domains) for one in factors],
        tuple(kept),
        built.domains,
        built.integrator,
        end.provisos,
        end.may_hide_divergence,
        network.exhaustible,
        not end.left_open,
        tuple(built.sources),
        None if factor == 1 else built.sources[-1],
        end.removals,
        network.meanings,
        tuple(blocks),
    )


def without_blocks(
    network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]
) -> tuple[GroundNetwork, list[SolvedBlock]]:
    """The network with its normal and Dirichlet blocks solved. Most have none, and are spared the imports."""
    written = (node.template for node in network.nodes if not isinstance(node.template.cases, ConditionalTable))
    templates = {id(template): template for template in written}.values()
    families = {law.family for template in templates for _, law in template.cases if isinstance(law, Named)}
    blocks: list[SolvedBlock] = []
    if FAMILIES["Dirichlet"] in families:
        from exactbayes.inference.elimination.blocks.dirichlet import without_dirichlet_blocks

        network, blocks = without_dirichlet_blocks(network, ranges, kept)
    has_normals = any(family.to_normal for family in families) and sum(len(node.unknowns) for node in network.nodes) > 1
    if has_normals or any(family.shape for family in families):
        from exactbayes.inference.elimination.blocks.normal_planning import without_normal_blocks

        network, normal = without_normal_blocks(network, ranges, kept)
        blocks += normal
    return network, blocks


def closed_over(weighing: Weighing, of: Callable[[sp.Symbol], Weight]) -> Weighing:
    """The weighing times a function of its one kept variable, which a rule then integrates out."""
    [x] = weighing.kept
    if x in weighing.domains or not weighing.is_closed:
        raise Unsupported("there is no closed form to integrate")
    rules = replace(weighing.rules, closed_only=True, provisos=[*weighing.provisos], steps=[])
    factor = product(weighing.factors).mapped(lambda weight: rules.without(weight * of(x), x))
    removal = Removal((x,), frozenset(), (), (), tuple(rules.steps))
    removals = (*weighing.removals, removal)
    return replace(weighing, factors=[factor], kept=(), provisos=tuple(rules.provisos), removals=removals)
