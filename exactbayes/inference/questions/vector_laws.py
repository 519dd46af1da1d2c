"""The joint law of variables that are normal given the model's other unknowns, read from the block that solves them.

Often those unknowns leave the means alone, and enter the covariances as one common factor, as σ² does in a regression.
The vector is then elliptical, and the law of one component settles that of all: if w[1] is a Student's t, then w is a
multivariate t with the same degrees of freedom, and each covariance is a fixed multiple of Var(w[1]).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.matrix_entries import nested
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.weigh import grounded, needs
from exactbayes.inference.elimination.blocks.normal_planning import joint_moments, part_of
from exactbayes.inference.grounding.ground import named
from exactbayes.inference.naming.describing import Described
from exactbayes.inference.results import Result
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named, transformed


class Ellipse(NamedTuple):
    means: sp.Tuple
    ratios: sp.Tuple
    """Of each covariance to the first variance."""
    variance: sp.Expr | None
    """That first variance, if it is free of the other unknowns."""


def ellipse(posterior: Posterior, subjects: tuple[sp.Expr, ...], is_small: bool = False) -> Result[Ellipse] | None:
    """None unless the subjects are elliptical. A small vector with no unknown scale is left to the rules, too."""
    ledger = posterior.ledger()
    ledger.require(*needs(posterior.model, posterior.observations, ledger.facts, subjects))
    network, ranges, values = grounded(posterior.model, posterior.observations, ledger.facts, subjects)
    kept: list[sp.Symbol] = []
    for value in values:
        kept.append(named(network, ranges, value, kept))
    found = part_of(network, ranges, kept)
    if found is None or (is_small and not found[0].parameters):
        return None
    limits.check("terms", len(subjects) ** 2 // 2, "the covariances of this vector")
    moments = joint_moments(*found, ranges, kept)
    if moments is None or ranges.holds_random(sp.Tuple(moments.means, moments.ratios)):
        return None
    ledger.learn(ranges.around(sp.Tuple(moments.means, moments.ratios).free_symbols).conditions)
    ledger.require(*moments.provisos)
    variance = None if ranges.holds_random(moments.variance) else moments.variance
    means = sp.Tuple(*(tidy(mean, ledger.facts) for mean in moments.means))
    given = Named(FAMILIES["MultivariateNormal"], (means, scaled(moments.variance, moments.ratios, ledger.facts)))
    reason = "complete the squares" if variance is not None else "complete the squares, given the other unknowns"
    line = Reason(sp.Tuple(*subjects), "~", transformed(given, lambda part: part.xreplace(network.meanings)), reason)
    ledger.record(Reasoned("The normal law of the vector", (line,)))
    return ledger.result(Ellipse(means, moments.ratios, variance))


def scaled(factor: sp.Expr, ratios: sp.Tuple, facts: Facts) -> sp.Tuple:
    entries = {ratio: tidy(factor * ratio, facts) for ratio in dict.fromkeys(sp.flatten(ratios))}
    return nested([[entries[ratio] for ratio in row] for row in ratios])


def elliptical_law(
    posterior: Posterior,
    subjects: tuple[sp.Expr, ...],
    is_small: bool,
    distribution: Callable[[Posterior, sp.Expr], Result[Described]],
) -> Result[Named] | None:
    """The multivariate normal or t that the subjects follow, if this way finds one."""
    found = ellipse(posterior, subjects, is_small)
    if found is None:
        return None
    means, ratios, variance = found.value
    if variance is not None:
        return found.having(Named(FAMILIES["MultivariateNormal"], (means, scaled(variance, ratios, found.facts))))
    ledger = posterior.ledger()
    ledger.use(found)
    first = ledger.use(distribution(posterior, subjects[0])).law
    if first is None or first.family.name not in ("StudentT", "Cauchy"):
        return None
    df = first.arguments[0] if first.family.name == "StudentT" else sp.S.One
    law = Named(FAMILIES["MultivariateT"], (df, means, scaled(first.arguments[-1] ** 2, ratios, ledger.facts)))
    lines = (
        Reason(subjects[0], "~", first, "integrate out the other unknowns"),
        Reason(sp.Tuple(*subjects), "~", law, "they enter only as a factor that all the covariances share"),
    )
    ledger.record(Reasoned("One component settles the rest", lines))
    return ledger.result(law)
