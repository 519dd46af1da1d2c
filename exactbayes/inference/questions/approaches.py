"""`limit`: what a number, an interval or a distribution tends to. `nearing.py` finds the limit of each formula.

A named distribution has the limits of its parameters. Where those leave the family, a density whose limit has the total
1 has that limit for its own, as Student's has the normal's; and one whose variance tends to 0 becomes a point.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.proving.relations import negated
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.describing import Described, described
from exactbayes.inference.naming.family_laws import of_law
from exactbayes.inference.naming.recognize import spelled_as_prior
from exactbayes.inference.questions.finishing import Remarked
from exactbayes.inference.questions.formulas import inner_answer, with_answers
from exactbayes.inference.questions.nearing import Nearing, ProvisoFails, no_limit_found
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Distribution, Key, Marginal, Piece
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.laws import Named
from exactbayes.model.model import Model
from exactbayes.model.questions import REST, Query
from exactbayes.model.sequences import declared_symbol
from exactbayes.model.squares import square_under

Limits = Callable[[Nearing, Any], Any]
_MOST_ROWS_SHOWN = 6
AS_A_POINT = "the variance and the mean"


@dataclass(frozen=True)
class Approached(Reasoned):
    """The limit of each formula that moves, one to a line."""


def limit(posterior: Posterior, formula: sp.Expr, variable: sp.Expr, point: sp.Expr) -> Result[sp.Expr]:
    return _taken(posterior, formula, variable, point, _of_formula)


def limit_of_interval(posterior: Posterior, query: Query, variable: sp.Expr, point: sp.Expr) -> Result[tuple[sp.Expr]]:
    return _taken(posterior, query, variable, point, lambda near, ends: _of_formula(near, sp.Tuple(*ends.exact)).args)


def limit_of_law(posterior: Posterior, query: Query, variable: sp.Expr, point: sp.Expr) -> Result[Described]:
    return _taken(posterior, query, variable, point, _of_distribution)


def _taken(posterior: Posterior, subject: sp.Expr, variable: sp.Expr, point: sp.Expr, limits: Limits) -> Result[Any]:
    ledger = Ledger(posterior.facts)
    point = ledger.use(with_answers(point, posterior))
    if (square := square_under(variable)) is not None and ledger.facts.nonnegative(point):
        variable, point = square, point**2
    _check_variable(posterior.model, subject, variable, point)
    is_whole = isinstance(subject, Query) and subject.ask.gives.stands_alone
    found = ledger.use(inner_answer(subject, posterior) if is_whole else with_answers(subject, posterior))
    near = Nearing(posterior, variable, point, ledger.result(found))
    try:
        value = limits(near, found)
    except ProvisoFails as refusal:
        # The question may have another answer there, as a mean may be infinite.
        model, opposite = posterior.model, negated(refusal.proviso)
        if not opposite.free_symbols <= set(model.symbols) or opposite in posterior.facts.conditions:
            raise
        return _taken(replace(posterior, model=model.assuming(opposite)), subject, variable, point, limits)
    return near.ledger.result(value)


def _check_variable(model: Model, subject: sp.Expr, variable: sp.Expr, point: sp.Expr) -> None:
    kept = [part for query in subject.atoms(Query) for part in query.held]
    kept += [part for query in subject.atoms(Query) if query.ask.gives is Gives.FUNCTION for part in query.subjects]
    is_variable = declared_symbol(variable) in model.owners and (variable in kept or REST in kept)
    if variable not in model.symbols and not is_variable:
        raise Unsupported(
            "a limit is taken in an assumed symbol, or in a variable that the answer is a function of",
            "Leave it open with `assume`, or give it after `|`, and name it by itself.",
        )
    if point.has(variable) or not point.free_symbols <= set(model.symbols):
        raise Undefined("the point that is neared must be a number, or a formula in other assumed symbols")


def _record(near: Nearing, pairs: Iterable[tuple[sp.Basic, sp.Basic]], reason: str = "") -> None:
    reason = reason or "the leading terms"
    if near.holds_means:
        near.ledger.record(Remarked("The means of the data are held fixed as their number grows."))
    lines = (Reason(Query(Ask.LIMIT, [old, near.variable, near.point]), "=", new, reason) for old, new in pairs)
    near.ledger.record(Approached("Take the limit", tuple(lines)))


def _of_formula(near: Nearing, value: sp.Basic) -> sp.Basic:
    found = near.of(value)
    _record(near, zip(sp.flatten([value]), sp.flatten([found]), strict=True))
    return found


def _of_distribution(near: Nearing, found: Distribution) -> Described:
    if found.is_proportional:
        raise Undefined("an improper prior has an arbitrary constant, and so no limit", "Use a proper prior.")
    remarks = tuple(remark for remark in found.remarks if remark not in found.find.model.remarks)
    for method in (_named, _as_a_point, _pointwise):
        trial = near.branch()
        with suppress(Unsupported):
            if limit := method(trial, found):
                near.ledger = trial.ledger
                return replace(limit, remarks=tuple(dict.fromkeys((*remarks, *limit.remarks))))
    if found.law is None or not found.marginal.pieces:
        raise no_limit_found()
    family, limits = found.law.family, near.of(sp.Tuple(*found.law.arguments))
    moving = zip(family.parameters, found.law.arguments, limits, strict=True)
    tending = " and ".join(f"{name} tends to {new}" for name, old, new in moving if old != new)
    raise Undefined(
        f"{tending}, which is no {family.name} distribution", "Ask for the limit of a mean or of a probability."
    )


def _named(near: Nearing, found: Distribution) -> Described | None:
    """The family at the limits of its arguments, if they are in its range."""
    law = found.law
    if law is None or not found.marginal.pieces:
        return None
    arguments = near.of(sp.Tuple(*law.arguments))
    if arguments.has(sp.oo, -sp.oo):
        return None
    needed = [part for need in law.family.requirements(*arguments) for part in clauses(need.condition)]
    if near.ledger.facts.given(*needed).impossible() or any(near.ledger.facts.holds(one) is False for one in needed):
        return None
    near.ledger.require(*needed)
    pairs = zip(sp.flatten(law.arguments), sp.flatten(arguments), strict=True)
    _record(near, (pair for pair in pairs if pair[0] != pair[1]))
    limit = spelled_as_prior(Named(law.family, arguments.args), law, near.ledger.facts)
    return of_law(limit, found.marginal.variables, near.ledger.facts)


def _as_a_point(near: Nearing, found: Distribution) -> Described | None:
    """The limit of the mean, if the variance tends to 0."""
    if len(found.marginal.variables) > 1 or not found.marginal.pieces:
        return None
    mean, square = (_moment(near, found, power) for power in (1, 2))
    variance = tidy(square - mean**2, found.facts)
    if near.of(variance) != 0 or (point := near.of(mean)).has(sp.oo, -sp.oo):
        return None
    _record(near, [(variance, sp.S.Zero), (mean, point)], AS_A_POINT)
    return Described(Marginal(found.marginal.variables, {(point,): sp.S.One}), None, None, ())


def _moment(near: Nearing, found: Distribution, power: int) -> sp.Expr:
    [x], marginal = found.marginal.variables, found.marginal
    terms = [value**power * mass for (value,), mass in marginal.atoms.items()]
    for piece in marginal.pieces:
        outcome = over_span(x**power * piece.formula, x, piece.spans[0], found.facts)
        if not isinstance(outcome, Closed) or not near.is_near(*outcome.provisos):
            raise no_limit_found()
        terms.append(outcome.value)
    return tidy(sp.Add(*terms), found.facts)


def _pointwise(near: Nearing, found: Distribution) -> Described | None:
    """The limit of the masses and the density, if it has the total 1. Scheffé's lemma makes that the limit."""
    marginal = found.marginal
    if marginal.pieces and len(marginal.variables) > 1:
        return None
    atoms: dict[Key, sp.Expr] = {}
    x, pairs, pieces, is_whole = marginal.variables[0], [], [], not marginal.pieces
    for key, mass in marginal.atoms.items():
        place, share = near.of(sp.Tuple(*key)), near.of(mass)
        pairs.append((mass, share))
        if place.has(sp.oo, -sp.oo):
            is_whole = False
        elif share != 0:
            atoms[place.args] = atoms.get(place.args, sp.S.Zero) + share
    total = sp.Add(*atoms.values())
    for piece in marginal.pieces:
        span, formula = _of_piece(near, piece, x)
        if formula != 0:
            outcome = over_span(formula, x, span, near.ledger.facts)
            if not isinstance(outcome, Closed) or outcome.provisos:
                return None
            pieces.append(Piece(formula, (span,)))
            pairs.append((piece.formula, formula))
            total += outcome.value
    if not is_whole and not same(total, sp.S.One, near.ledger.facts):
        return None
    _record(near, pairs[:_MOST_ROWS_SHOWN], "the limits have the total 1")
    return described(Marginal(marginal.variables, atoms, tuple(pieces)), near.ledger.facts, found.law)


def _of_piece(near: Nearing, piece: Piece, x: sp.Symbol) -> tuple[Span, sp.Expr]:
    """The limit of its span, and that of its formula inside."""
    [span] = piece.spans
    low, high = near.of(sp.Tuple(span.low, span.high))
    span = replace(span, low=low, high=high)
    if low == high and (infinite(low) or not span.integer):
        return span, sp.S.Zero
    found = near.within(piece.formula, *span.inner_conditions(x))
    on_x = [proviso for proviso in found.provisos if proviso.has(x)]
    are_null = not span.integer and all(isinstance(proviso, sp.Ne) for proviso in on_x)
    if sp.Tuple(low, high).has(Choice) or found.value.has(sp.oo, -sp.oo) or (on_x and not are_null):
        raise no_limit_found()
    near.ledger.require(*(proviso for proviso in found.provisos if proviso not in on_x))
    return span, found.value
