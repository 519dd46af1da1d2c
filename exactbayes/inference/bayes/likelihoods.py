"""The likelihood function: the joint weight of the data and a parameter, over the parameter's prior weight.

Other unknowns are integrated out under their priors. With p ~ Beta(2, 1) and one success, it is 2p · p over 2p.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.exact import long_product, long_quotient
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.diagnosis import impossible
from exactbayes.inference.bayes.marginal_reader import MarginalReader, names_for
from exactbayes.inference.bayes.posterior import Posterior, read_as
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.trace import LikelihoodFound
from exactbayes.model.answers import Key, Marginal, Piece

_LONG_FORMULA = 150  # a shorter one in one variable is quick to integrate, and a worked solution may show its integral
_UNREADABLE = 400  # a longer formula is not worth tidying


def likelihood(posterior: Posterior, subjects: tuple[sp.Expr, ...], to_maximize: bool = False) -> Result[Marginal]:
    """On the prior's support. If it is `to_maximize`, values that the data single out outweigh all others."""
    ledger = Ledger(posterior.facts)
    plain = _plain_weight(posterior, subjects)
    joint, prior = ledger.use(plain or _weight(posterior, subjects)), ledger.use(_weight(posterior.prior, subjects))
    if not plain:
        ledger.require(*posterior.order_provisos)
        ledger.record(*posterior.unchecked_weight.trace)
    fixed = _fixed_by_data(posterior, subjects, joint, prior, ledger.facts) if to_maximize else None
    function = fixed or quotient(joint, prior, ledger.facts)
    ledger.record(LikelihoodFound(subjects, function, fixed is not None))
    return ledger.result(function)


def up_to_a_constant(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Marginal] | None:
    """The subjects' weight, found without a normalizer. None unless its parts are finite and of one kind."""
    posterior.check_sides()
    weighed = posterior.unnormalized(subjects)
    reader = MarginalReader(weighed.value, None)
    marginal = reader.marginal(names_for(posterior.model, subjects))
    kinds = {(region.order, region.improper) for region in reader.regions}
    if len(kinds) != 1 or any(region.infinite for region in reader.regions) or not marginal.pieces:
        return None
    choices = (choice for formula in marginal.formulas for choice in formula.atoms(Choice))
    if any(not choice.args[0].has(*marginal.variables) for choice in choices):
        return None  # whether the data are possible depends on the symbols
    return read_as(weighed, marginal, *marginal.formulas)


def without_constant(piece: Piece, variables: tuple[sp.Symbol, ...], facts: Facts) -> Piece:
    """The piece without the positive factors that hold no variable."""
    factors = sp.Mul.make_args(piece.formula)
    kept = [factor for factor in factors if factor.has(*variables) or not facts.nonnegative(factor)]
    signs = (sp.sign(factor) if factor.is_Rational else factor for factor in kept)
    return replace(piece, formula=sp.Mul(*signs))


def quotient(joint: Marginal, prior: Marginal, facts: Facts) -> Marginal:
    atoms, scale = {}, long_quotient(prior.total, joint.total)
    scaled = (replace(piece, formula=piece.formula * scale) for piece in joint.pieces)
    pieces = tuple(replace(piece, formula=_over_prior(piece, prior, facts)) for piece in scaled)
    for key, mass in joint.atoms.items():
        if any(_covers(piece, key, joint, facts) for piece in pieces):
            continue  # a point mass within a piece has the likelihood that the piece gives it
        before = _mass_at(prior, key, facts)
        if before != 0:
            atoms[key] = long_quotient(long_product(mass, scale), before)
    return Marginal(joint.variables, atoms, pieces)


def _over_prior(piece: Piece, prior: Marginal, facts: Facts) -> sp.Expr:
    below = _formula_on(prior, piece, facts)
    if below.is_number and size(piece.formula) > _UNREADABLE:  # nothing cancels, and each draw keeps its own term
        return piece.formula / below
    return tidy(piece.formula / below, _within(piece, prior, facts))


def _fixed_by_data(
    posterior: Posterior, subjects: tuple[sp.Expr, ...], joint: Marginal, prior: Marginal, facts: Facts
) -> Marginal | None:
    """Where the data single out values of continuous parameters, the likelihood of those that explain them best.

    The data then have a probability at those values, which outweighs a density at any other.
    """
    if not joint.atoms or prior.atoms or all(span.integer for piece in prior.pieces for span in piece.spans):
        return None
    heights: dict[Key, tuple[int, sp.Expr]] = {}
    for key in joint.atoms:
        there = sp.And(*map(sp.Eq, subjects, key))
        after, before = (known.supposing(there).unchecked_weight.value for known in (posterior, posterior.prior))
        if after.order is not None and before.order is not None:
            ratio = after.value(after.order, facts) / before.value(before.order, facts)
            heights[key] = after.order - before.order, tidy(ratio, facts)
    if len(heights) < len(joint.atoms):
        raise Unsupported("the prior's density is 0 at a value that the observations allow", "Use a flat prior.")
    lowest = min(order for order, _ in heights.values())
    return Marginal(prior.variables, {key: height for key, (order, height) in heights.items() if order == lowest})


def _plain_weight(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Marginal] | None:
    """As `_weight`, where that is one formula in the subjects alone, and its integral would be dear.

    The integral would only tell that the data are possible, and their order. Such a formula shows both.
    """
    weighed = posterior.unnormalized(subjects)
    if any(factor.scope for factor in weighed.value.factors) or not weighed.value.is_closed:
        return None
    whole = product(weighed.value.factors)
    weight = Weight.of(whole.exact(whole.entries.get((), 0)))
    if len(weight.terms) != 1 or not weight.free_symbols <= set(weighed.value.kept):
        return None
    [(region, formula)] = weight.terms
    if region.deltas or region.pins or region.infinite or (len(subjects) == 1 and size(formula) < _LONG_FORMULA):
        return None
    marginal = MarginalReader(weighed.value, region.order).marginal(names_for(posterior.model, subjects))
    if marginal.atoms or not any(all(span.low != span.high for span in piece.spans) for piece in marginal.pieces):
        return None
    return read_as(weighed, marginal, *marginal.formulas)


def _weight(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Marginal]:
    """The weight of the subjects and the data. It needs no normalizer, so it exists under an improper prior too."""
    weighed = posterior.unnormalized(subjects)
    if not all(any(factor.entries.values()) for factor in weighed.value.factors) or not posterior.is_possible:
        raise impossible(posterior.model, posterior.observations, posterior.facts)
    factors = weighed.value.factors
    if any(map(_diverges, factors)) and _diverges(product(factors)):
        raise Unsupported("the other unknowns have improper priors that cannot be integrated out", "Use proper priors.")
    reader = MarginalReader(weighed.value, posterior.unchecked_weight.value.order)
    marginal = reader.marginal(names_for(posterior.model, subjects))
    return read_as(weighed, marginal, *marginal.formulas)


def _diverges(factor: Factor) -> bool:
    weights = () if factor.numeric else (entry for entry in factor.entries.values() if isinstance(entry, Weight))
    return any(region.infinite for weight in weights for region, _ in weight.terms)


def _within(piece: Piece, marginal: Marginal, facts: Facts) -> Facts:
    return facts.within_all(zip(marginal.variables, piece.spans, strict=False))


def _formula_on(prior: Marginal, piece: Piece, facts: Facts) -> sp.Expr:
    inside = _within(piece, prior, facts).given(piece.case)
    for whole in prior.pieces:
        if len(prior.pieces) == 1 or inside.holds(whole.region(prior.variables)):
            return whole.formula
    raise Unsupported("the prior has no one formula where the likelihood is positive", "Use a flat prior.")


def _mass_at(prior: Marginal, key: Key, facts: Facts) -> sp.Expr:
    if key in prior.atoms:
        return prior.atoms[key]
    for piece in prior.pieces:
        if all(span.integer for span in piece.spans) and _covers(piece, key, prior, facts):
            return piece.formula.xreplace(dict(zip(prior.variables, key, strict=True)))
    raise Unsupported("the observations fix this variable, so it has no likelihood function", "Ask for a parameter's.")


def _covers(piece: Piece, key: Key, marginal: Marginal, facts: Facts) -> bool:
    point = dict(zip(marginal.variables, key, strict=True))
    spans = zip(key, piece.spans, strict=False)
    bounds = (c for value, span in spans for c in span.substituted(point).closure.conditions(value))
    return all(map(facts.holds, (*bounds, piece.case)))
