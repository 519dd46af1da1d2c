"""`limit`: what a number, an interval or a distribution tends to. `nearing.py` finds the limit of each formula.

A named distribution has the limits of its parameters. Where those leave the family, a density whose limit has the total
1 has that limit for its own, as Student's has the normal's; and one whose variance tends to 0 becomes a point.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Label, fresh
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.proving.relations import negated
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.describing import Described, described
from exactbayes.inference.naming.family_laws import of_law
from exactbayes.inference.naming.recognize import spelled_as_prior
from exactbayes.inference.questions.formulas import inner_answer, with_answers
from exactbayes.inference.questions.nearing import Nearing, ProvisoFails, no_limit_found
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Distribution, Key, Marginal, Piece
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.laws import Named
from exactbayes.model.model import Case, Model, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import declared_symbol
from exactbayes.model.squares import square_under

Limits = Callable[[Nearing, Any], Any]
_MOST_ROWS_SHOWN = 6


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
    is_variable = declared_symbol(variable) in model.owners and variable in kept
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
        reason += ", with the means of the data held fixed"
    lines = (Reason(Query(Ask.LIMIT, [old, near.variable, near.point]), "=", new, reason) for old, new in pairs)
    near.ledger.record(Reasoned("Take the limit", tuple(lines)))


def _of_formula(near: Nearing, value: sp.Basic) -> sp.Basic:
    found = near.of(value)
    _record(near, zip(sp.flatten([value]), sp.flatten([found]), strict=True))
    return found


def _of_distribution(near: Nearing, found: Distribution) -> Described:
    if found.is_proportional:
        raise Undefined("an improper prior has an arbitrary constant, and so no limit", "Use a proper prior.")
    law, marginal = found.law, found.marginal
    arguments = near.of(sp.Tuple(*law.arguments)) if law and marginal.pieces else None
    limit = None
    if law and arguments is not None:
        limit = _named(near, law, arguments, marginal.variables)
        limit = limit or _as_a_point(near, law, marginal.variables)
    limit = limit or _pointwise(near, marginal, law)
    if limit:
        own = (remark for remark in found.remarks if remark not in found.find.model.remarks)
        return replace(limit, remarks=tuple(dict.fromkeys((*own, *limit.remarks))))
    if law is None or arguments is None:
        raise no_limit_found()
    tending = ", ".join(f"{name} to {value}" for name, value in zip(law.family.parameters, arguments, strict=True))
    raise Undefined(
        f"the parameters tend to those of no {law.family.name} distribution: {tending}",
        "Ask for the limit of a mean or of a probability.",
    )


def _named(near: Nearing, law: Named, arguments: sp.Tuple, variables: tuple[sp.Symbol, ...]) -> Described | None:
    """The family at the limits of its arguments, if they are in its range."""
    if arguments.has(sp.oo, -sp.oo):
        return None
    needed = [part for need in law.family.requirements(*arguments) for part in clauses(need.condition)]
    if near.ledger.facts.given(*needed).impossible() or any(near.ledger.facts.holds(one) is False for one in needed):
        return None
    near.ledger.require(*needed)
    pairs = zip(sp.flatten(law.arguments), sp.flatten(arguments), strict=True)
    _record(near, (pair for pair in pairs if pair[0] != pair[1]))
    limit = spelled_as_prior(Named(law.family, arguments.args), law, near.ledger.facts)
    return of_law(limit, variables, near.ledger.facts)


def _as_a_point(near: Nearing, law: Named, variables: tuple[sp.Symbol, ...]) -> Described | None:
    """The limit of the mean, if the variance tends to 0."""
    if law.family.size:
        return None
    with suppress(Undefined, Unsupported):
        moments = _moments(law)
        near.require(*moments.provisos)
        mean, variance = moments.value
        if near.of(variance) == 0 and not (point := near.of(mean)).has(sp.oo, -sp.oo):
            _record(near, [(variance, sp.S.Zero), (mean, point)], "the variance and the mean")
            return Described(Marginal(variables, {(point,): sp.S.One}), None, None, ())
    return None


def _moments(law: Named) -> Result[sp.Tuple]:
    """The mean and the variance, from those of the family at any arguments."""
    x, letters = fresh("x"), {value: fresh("a") for value in law.arguments if not isinstance(value, Label)}
    general = Named(law.family, tuple(letters.get(value, value) for value in law.arguments))
    needed = (need.condition for need in law.family.requirements(*general.arguments))
    model = Model((Variable("x", (x,), (Case(general),)),)).assuming(*needed, symbols=letters.values())
    found = with_answers(sp.Tuple(Query(Ask.MEAN, [x]), Query(Ask.VARIANCE, [x])), Posterior(model))
    back = {letter: value for value, letter in letters.items()}
    return found.having(found.value.xreplace(back)).renamed(back)


def _pointwise(near: Nearing, marginal: Marginal, law: Named | None) -> Described | None:
    """The limit of the masses and the density, if it has the total 1. Scheffé's lemma makes that the limit."""
    if marginal.pieces and len(marginal.variables) > 1:
        return None
    atoms: dict[Key, sp.Expr] = {}
    x, pairs = marginal.variables[0], []
    for key, mass in marginal.atoms.items():
        place, share = near.of(sp.Tuple(*key)), near.of(mass)
        pairs.append((mass, share))
        if share != 0 and not place.has(sp.oo, -sp.oo):
            atoms[place.args] = atoms.get(place.args, sp.S.Zero) + share
    pieces, total = [], sp.Add(*atoms.values())
    for piece in marginal.pieces:
        with suppress(Unsupported):
            span, formula = _of_piece(near, piece, x)
            outcome = over_span(formula, x, span, near.ledger.facts) if formula != 0 else None
            if isinstance(outcome, Closed) and not outcome.provisos:
                pieces.append(Piece(formula, (span,)))
                pairs.append((piece.formula, formula))
                total += outcome.value
    if not same(total, sp.S.One, near.ledger.facts):
        return None
    _record(near, pairs[:_MOST_ROWS_SHOWN], "the limits have the total 1")
    return described(Marginal(marginal.variables, atoms, tuple(pieces)), near.ledger.facts, law)


def _of_piece(near: Nearing, piece: Piece, x: sp.Symbol) -> tuple[Span, sp.Expr]:
    [span] = piece.spans
    low, high = near.of(sp.Tuple(span.low, span.high))
    if sp.Tuple(low, high).has(Choice) or low == sp.oo or high == -sp.oo or (low == high and not span.integer):
        raise no_limit_found()
    span = replace(span, low=low, high=high)
    found = near.within(piece.formula, *span.inner_conditions(x))
    on_x = [proviso for proviso in found.provisos if proviso.has(x)]
    if found.value.has(sp.oo, -sp.oo) or any(span.integer or not isinstance(one, sp.Ne) for one in on_x):
        raise no_limit_found()
    near.ledger.require(*(proviso for proviso in found.provisos if proviso not in on_x))
    return span, found.value
