"""The one primitive: the product of a model's factors, with all that is not kept summed and integrated out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.bayes.completion import completed
from exactbayes.inference.elimination.deferral import caught_up
from exactbayes.inference.elimination.eliminator import Eliminator, Trail
from exactbayes.inference.elimination.factors import Builder
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.ground import ground, named
from exactbayes.inference.grounding.network import Network
from exactbayes.inference.grounding.supports import Ranges, ranges_of
from exactbayes.model.answers import Marginal
from exactbayes.model.evaluation import Row
from exactbayes.model.model import Model, Observation, Seen
from exactbayes.steps import Step

SHORT_RANGE = 60
FEW_SUMS = 6
FEW_REGIONS = 200


@dataclass(frozen=True, eq=False)
class Weighed:
    """The factors that are left, which hold only the kept variables and assumed symbols."""

    factors: list[Factor]
    kept: tuple[sp.Symbol, ...]
    domains: dict[sp.Symbol, Row]
    rules: Integrator
    provisos: tuple[Boolean, ...]
    steps: tuple[Step, ...]
    """Each integral and sum that a rule closed, in order."""
    may_hide_divergence: bool
    exhaustible: bool
    is_closed: bool
    """No integral or sum was left standing."""


@lru_cache(maxsize=256)
def weigh(
    model: Model,
    observations: tuple[Observation, ...],
    facts: Facts,
    keep: tuple[sp.Expr, ...] = (),
    times: sp.Expr = sp.S.One,
    mention: tuple[sp.Expr, ...] = (),
) -> Weighed:
    """The weight of the observations, multiplied by `times`, as a function of the expressions in `keep`.

    The variables in `mention` take part even if nothing else needs them.
    """
    arguments = (model, observations, facts, keep, times, mention)
    try:
        return _weighed(*arguments, most_values=None)
    except Limit as too_large:
        if too_large.budget != "cells":
            raise
        # Rules may sum over long ranges whose table is too large, as for three birthdays.
        try:
            with limits.raised(terms=FEW_REGIONS):
                weighed = _weighed(*arguments, most_values=SHORT_RANGE)
        except (Limit, Unsupported):
            raise too_large from None
        if not weighed.is_closed:
            raise
        return weighed


def _weighed(
    model: Model,
    observations: tuple[Observation, ...],
    facts: Facts,
    keep: tuple[sp.Expr, ...],
    times: sp.Expr,
    mention: tuple[sp.Expr, ...],
    most_values: int | None,
) -> Weighed:
    network, ranges, [factor, *subjects] = grounded(model, observations, facts, (times, *keep, *mention))
    kept: list[sp.Symbol] = []
    for subject in subjects[: len(keep)]:
        kept.append(named(network, ranges, subject, kept))
    if factor != 1:
        network.factors.append((factor, None))
    return eliminated(network, ranges, kept, factor, most_values)


def eliminated(
    network: Network,
    ranges: Ranges,
    kept: Sequence[sp.Symbol] = (),
    factor: sp.Expr = sp.S.One,
    most_values: int | None = None,
) -> Weighed:
    """The network with all but the kept variables removed. Of its factors, only `factor` may be negative."""
    built = Builder(network, ranges, most_values)
    if most_values and not 0 < len(built.analytic) <= FEW_SUMS:
        raise Unsupported("there are no sums for rules to do, or too many")
    eliminator = Eliminator(built.domains, built.analytic, built.definitions, built.integrator)
    start = Trail(tuple(built.integrator.provisos), signed=frozenset(built.parts_of(factor)))
    factors, trail = eliminator.run(built.factors, {*built.domains, *built.analytic} - set(kept), start)
    return Weighed(
        [caught_up(factor, built.domains) for factor in factors],
        tuple(kept),
        built.domains,
        built.integrator,
        trail.provisos,
        trail.steps,
        trail.may_hide_divergence,
        network.exhaustible,
        not trail.left_open,
    )


def closed_over(weighed: Weighed, of: Callable[[sp.Symbol], Weight]) -> Weighed:
    """Multiplied by a function of its one kept variable, which a rule then integrates out."""
    [x] = weighed.kept
    if x in weighed.domains or not weighed.is_closed:
        raise Unsupported("there is no closed form to integrate")
    rules = replace(weighed.rules, closed_only=True, provisos=[*weighed.provisos], steps=[*weighed.steps])
    factor = product(weighed.factors).mapped(lambda weight: rules.without(weight * of(x), x))
    return replace(weighed, factors=[factor], kept=(), provisos=tuple(rules.provisos), steps=tuple(rules.steps))


def grounded(
    model: Model,
    observations: tuple[Observation, ...],
    facts: Facts,
    asked: Sequence[sp.Basic],
    with_domains: bool = False,
) -> tuple[Network, Ranges, list[sp.Basic]]:
    observations = (*(Seen(required.holds, required.place) for required in model.requirements), *observations)
    ranges = ranges_of(completed(model, observations, asked), facts)
    network, expressions = ground(ranges, observations, asked, _marginal, with_domains)
    return network, ranges, expressions


def _marginal(model: Model, *subjects: sp.Expr) -> Marginal:
    from exactbayes.inference.bayes.posterior import Posterior  # the law of many draws needs Bayes' rule for one

    draw = Posterior(model)
    if not all(isinstance(needed, sp.Ne) and not draw.facts.whole(needed.lhs) for needed in draw.domain(*subjects)):
        raise Unsupported("a draw is defined for only some values of its parents")
    return draw.masses(*subjects)
