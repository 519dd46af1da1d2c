"""The weighing of a network: its factors, with all but the kept variables summed and integrated out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.cutoffs import MOST_SUMS_BY_RULE
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.deferral import caught_up
from exactbayes.inference.elimination.eliminator import EliminationState, Eliminator
from exactbayes.inference.elimination.factors import Builder
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.records import FactorSource, Removal
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import GroundNetwork
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.evaluation import Row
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
    """The network with all but the kept variables removed. Of its factors, only `factor` may be negative."""
    built = Builder(network, ranges, most_values)
    if most_values and not 0 < len(built.analytic) <= MOST_SUMS_BY_RULE:
        raise Unsupported("there are no sums for rules to do, or too many")
    eliminator = Eliminator(built.domains, built.analytic, built.definitions, built.integrator)
    start = EliminationState(tuple(built.integrator.provisos), signed=frozenset(built.parts_of(factor)))
    factors = [one for source in built.sources for one in source.factors]
    factors, end = eliminator.run(factors, {*built.domains, *built.analytic} - set(kept), start)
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
    )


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
