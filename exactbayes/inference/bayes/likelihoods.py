"""The likelihood function: the joint weight of the data and a parameter, over the parameter's prior weight."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.diagnosis import impossible
from exactbayes.inference.bayes.marginals import Reader
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.tables import Entry, product
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.model.answers import Key, Marginal, Piece

if TYPE_CHECKING:
    from exactbayes.inference.bayes.posterior import Posterior


def likelihood(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Marginal:
    joint, prior = weights(posterior, subjects)
    return quotient(joint, prior, posterior.facts)


def weights(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> tuple[Marginal, Marginal]:
    """Of the subjects, with the data and without."""
    return _weight(posterior, subjects), _weight(posterior.prior, subjects)


def quotient(joint: Marginal, prior: Marginal, facts: Facts) -> Marginal:
    pieces = tuple(
        Piece(tidy(piece.formula / _formula_on(prior, piece, facts), _within(piece, prior, facts)), piece.spans)
        for piece in joint.pieces
    )
    # A point mass within a piece has the likelihood that the piece gives it.
    atoms = {
        key: mass / joint.total * prior.total / _mass_at(prior, key, facts)
        for key, mass in joint.atoms.items()
        if not any(_holds(piece, key, joint, facts) for piece in pieces)
    }
    return Marginal(joint.variables, atoms, pieces)


def fixed_by_data(
    posterior: Posterior, subjects: tuple[sp.Expr, ...], joint: Marginal, prior: Marginal
) -> Marginal | None:
    """Where the data single out values of continuous parameters, the likelihood of those that explain them best.

    The data then have a probability at those values, which outweighs a density at any other.
    """
    if not joint.atoms or prior.atoms or all(span.integer for piece in prior.pieces for span in piece.spans):
        return None
    heights: dict[Key, tuple[int, sp.Expr]] = {}
    for key in joint.atoms:
        there = sp.And(*map(sp.Eq, subjects, key))
        after, before = (Total.of(known.weigh(there)) for known in (posterior, posterior.prior))
        if after.order is not None and before.order is not None:
            ratio = after.value(after.order, posterior.facts) / before.value(before.order, posterior.facts)
            heights[key] = after.order - before.order, tidy(ratio, posterior.facts)
    if len(heights) < len(joint.atoms):
        raise Unsupported("the prior's density is 0 at a value that the observations allow", "Use a flat prior.")
    lowest = min(order for order, _ in heights.values())
    return Marginal(prior.variables, {key: height for key, (order, height) in heights.items() if order == lowest})


def _weight(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Marginal:
    """It needs no normalizer, so it exists under an improper prior too."""
    weighed = posterior.weigh(keep=subjects)
    entries = product(weighed.factors).entries.values()
    regions = [region for entry in entries for region in _regions(entry)]
    if not regions or not posterior.is_possible:
        raise impossible(posterior.model, posterior.observations, posterior.facts)
    if any(region.infinite for region in regions):
        raise Unsupported("the other unknowns have improper priors that cannot be integrated out", "Use proper priors.")
    marginal = Reader(weighed, Total.of(posterior.weigh()).order).marginal(posterior.names(subjects))
    posterior.learn(weighed, *(piece.formula for piece in marginal.pieces), *marginal.atoms.values())
    return marginal


def _regions(entry: Entry) -> list[Region]:
    if isinstance(entry, Weight):
        return [region for region, _ in entry.terms]
    return [Region()]


def _within(piece: Piece, marginal: Marginal, facts: Facts) -> Facts:
    spans = zip(marginal.variables, piece.spans, strict=False)
    return facts.given(*(c for x, span in spans for c in (span if span.integer else span.interior).conditions(x)))


def _formula_on(prior: Marginal, piece: Piece, facts: Facts) -> sp.Expr:
    inside = _within(piece, prior, facts)
    for whole in prior.pieces:
        spans = zip(prior.variables, whole.spans, strict=False)
        if len(prior.pieces) == 1 or all(inside.holds(c) for x, span in spans for c in span.conditions(x)):
            return whole.formula
    raise Unsupported("the prior has no one formula where the likelihood is positive", "Use a flat prior.")


def _mass_at(prior: Marginal, key: Key, facts: Facts) -> sp.Expr:
    if key in prior.atoms:
        return prior.atoms[key]
    for piece in prior.pieces:
        if all(span.integer for span in piece.spans) and _holds(piece, key, prior, facts):
            return piece.formula.xreplace(dict(zip(prior.variables, key, strict=True)))
    raise Unsupported("the observations fix this variable, so it has no likelihood function", "Ask for a parameter's.")


def _holds(piece: Piece, key: Key, marginal: Marginal, facts: Facts) -> bool:
    point = dict(zip(marginal.variables, key, strict=True))
    spans = zip(key, piece.spans, strict=False)
    return all(facts.holds(c) for value, span in spans for c in span.substituted(point).closure.conditions(value))
