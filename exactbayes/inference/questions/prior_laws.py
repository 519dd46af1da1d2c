"""`prior`: a distribution before any data. An improper one is its formula, without a constant."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import ImproperPosterior, Undefined
from exactbayes.inference.bayes.likelihoods import up_to_a_constant, without_constant
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.describing import Described
from exactbayes.inference.naming.pieces import joined, without_poles
from exactbayes.inference.questions.distributions import distribution
from exactbayes.inference.results import Result
from exactbayes.model.answers import Marginal, Piece


def prior(before: Posterior, *subjects: sp.Expr) -> Result[Described]:
    """`before` has seen nothing but the question's conditions."""
    with suppress(ImproperPosterior):
        return distribution(before, *subjects)
    found = up_to_a_constant(before, subjects) or _as_a_factor(before, subjects)
    if found is None:
        raise Undefined(
            "this has no prior of its own, even up to a constant, since another improper one cannot be integrated out",
            "Ask for their joint prior.",
        )
    marginal = joined(found.value, found.facts)
    pieces = [_tidied(piece, marginal.variables, found.facts) for piece in marginal.pieces]
    if len(pieces) == 1 and not marginal.atoms:
        pieces = [without_constant(pieces[0], marginal.variables, found.facts)]
    shape = Marginal(marginal.variables, marginal.atoms, tuple(pieces))
    return found.having(Described(shape, None, None, (), is_proportional=True))


def _tidied(piece: Piece, variables: tuple[sp.Symbol, ...], facts: Facts) -> Piece:
    inside = facts.within_all(zip(variables, piece.spans, strict=False))
    return without_poles(replace(piece, formula=tidy(piece.formula, inside)), variables)


def _as_a_factor(before: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Marginal] | None:
    """The subjects' factor of a joint prior that separates, as 1/s² on the half plane does into 1 and 1/s²."""
    owners = before.model.owners
    variables = (owners[symbol] for symbol in owners if sp.Tuple(*subjects).has(symbol))
    others = dict.fromkeys(own for variable in variables if variable.index is None for own in variable.symbols)
    others = {own: None for own in others if not sp.Tuple(*subjects).has(own)}
    joint = up_to_a_constant(before, (*subjects, *others)) if others else None
    if joint is None or joint.value.atoms or len(joint.value.pieces) != 1:
        return None
    [piece], own = joint.value.pieces, joint.value.variables[: len(subjects)]
    formula = piece.formula.as_independent(*own, as_Add=False)[1]
    ends = [sp.Tuple(span.low, span.high) for span in piece.spans]
    if formula.has(*others) or sp.Tuple(*ends[len(own) :]).has(*own):
        return None
    return joint.having(Marginal(own, pieces=(Piece(formula, piece.spans[: len(own)]),)))
