"""Quantiles: the least value at which the distribution function reaches a level.

Point masses and pieces are put in ascending order, and their masses added until the level is reached. If that is in
a piece, its `Cumulative` finds the point. With mass 1/4 at 0 and the rest uniform on (0, 3), the median is 1.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.intervals import POSITIVE, ZERO
from exactbayes.calculus.algebra.nodes import Choice, Label
from exactbayes.calculus.algebra.rational_functions import split
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import PIECEWISE, floor_of, nonvanishing
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Limit, Undefined, Unsupported, Wording
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import CaseSplit, by_cases, provided
from exactbayes.inference.summaries.cumulative import Cumulative, first_reaching, mass, total_of
from exactbayes.inference.summaries.curves import centre, runs, smooth
from exactbayes.model.answers import Marginal, Piece

Atom = tuple[sp.Expr, sp.Expr]
"""A value and its weight."""


def quantile(marginal: Marginal, level: sp.Expr, facts: Facts) -> Result[sp.Expr]:
    """The quantile; at level 0, the low end of the support."""
    ledger = Ledger(facts)
    ledger.use(check_level(level, facts))
    if level in (0, 1):
        ledger.use(keep_support(marginal, ledger.facts))
    return ledger.result(ledger.use(by_cases(ledger.facts, lambda case: at_level(marginal, level, case))))


def keep_support(marginal: Marginal, facts: Facts) -> Result[None]:
    """The provisos that no mass is 0, as most of a binomial's are at p = 1: the ends of the support would then move."""
    ledger = Ledger(facts)
    for weight in marginal.formulas:
        needed = nonvanishing(tidy(weight, facts), ledger.facts, marginal.variables)
        ledger.require(*(condition for condition in needed if not condition.has(Choice)))  # cases are split later
    return ledger.result(None)


def check_level(level: sp.Expr, facts: Facts) -> Result[None]:
    def check(case: CaseSplit) -> None:
        wanted = POSITIVE if level.free_symbols else POSITIVE | ZERO
        if not (case.has_sign(level, wanted) and case.has_sign(1 - level, wanted)):
            raise Undefined(
                "a level is a probability, between 0 and 1",
                Wording("Write it as 0.95 or 95%.", 'Write it as 0.95 or "95%".'),
            )

    return provided(facts, check)


def ascending_atoms(marginal: Marginal, case: CaseSplit) -> list[Atom]:
    atoms = [(key[0], weight) for key, weight in marginal.atoms.items() if weight is not sp.S.Zero]
    if all(value.is_Rational for value, _ in atoms):
        return sorted(atoms, key=lambda atom: to_fmpq(atom[0]))
    if any(isinstance(value, Label) for value, _ in atoms):
        raise Undefined("labels have no order", "Give each a number with a look-up, such as {low: 1, high: 2}[x].")
    return case.ascending(atoms, lambda atom: atom[0])


def without_constant(marginal: Marginal, case: CaseSplit) -> Marginal:
    """The marginal without a lone piece's constant factor, which may be long or hold other symbols."""
    if marginal.atoms or len(marginal.pieces) != 1:
        return marginal
    (x,), (piece,) = marginal.variables, marginal.pieces
    constant, shape = split(piece.formula, x)
    if not case.facts.positive(constant) or shape.has(*PIECEWISE):
        return marginal
    total = mass(shape, x, piece.spans[0], case)
    return replace(marginal, pieces=(Piece(shape, piece.spans),), total=total)


def at_level(marginal: Marginal, level: sp.Expr, case: CaseSplit) -> sp.Expr:
    x = marginal.variables[0]
    marginal = without_constant(marginal, case)
    atoms = ascending_atoms(marginal, case)
    pieces = smooth((piece for piece in marginal.pieces if piece.formula != 0), x, case)
    pieces = [piece for piece in pieces if piece.formula != 0]
    if not (atoms or pieces):
        raise Undefined("the data are impossible for these values of the symbols")
    middle = _centre_of_symmetry(pieces, x, case) if level == sp.S.Half and not atoms else None
    if middle is not None:
        return middle
    parts = _interleaved(atoms, pieces, x, case)
    if level in (0, 1):
        end = parts[-1 if level else 0]
        if not isinstance(end, Cumulative):
            return end[0]
        return end.span.high if level else end.span.low
    weights = [part.whole if isinstance(part, Cumulative) else part[1] for part in parts[:-1]]
    target = level * marginal.total
    place = first_reaching([*weights, marginal.total], target, case)
    part = parts[place]
    if not isinstance(part, Cumulative):
        return part[0]
    amount = target - total_of(weights[:place])
    if place < len(weights) and not amount.free_symbols and case.sign(weights[place] - amount) == 0:
        return part.span.high
    return part.reaching(amount, description_of(x, level))


def description_of(x: sp.Symbol, level: sp.Expr) -> str:
    """What a quantile without a formula is called."""
    return f"the quantile of {x.name} at {level}"


def _centre_of_symmetry(pieces: list[Piece], x: sp.Symbol, case: CaseSplit) -> sp.Expr | None:
    """The centre of a symmetric density that has no gap."""
    spans = [piece.spans[0] for piece in pieces]
    if any(span.integer for span in spans) or any(one.high != other.low for one, other in pairwise(spans)):
        return None
    turns = [span.low for span in spans[1:]]
    if infinite(spans[0].low) and infinite(spans[-1].high) and not turns and not pieces[0].formula.has(sp.Integral):
        trial = CaseSplit(case.facts)
        with suppress(Limit, Unsupported):
            turns = [run.low for run in runs(pieces[0], x, trial, positive=True)[1:]]
    return centre(pieces, x, case, turns)


def _interleaved(atoms: list[Atom], pieces: list[Piece], x: sp.Symbol, case: CaseSplit) -> list[Atom | Cumulative]:
    """The atoms and the pieces in ascending order, with each piece cut at the atoms inside it."""
    if any(case.order(one.spans[0].high, other.spans[0].low) > 0 for one, other in pairwise(pieces)):
        raise Unsupported("the distribution has a density between its infinitely many point masses")
    parts: list[Atom | Cumulative] = []
    waiting = atoms[::-1]
    for piece in pieces:
        span = piece.spans[0]
        while waiting and case.order(waiting[-1][0], span.high) < 0:
            value = waiting[-1][0]
            if case.order(value, span.low) > 0:
                below = floor_of(value, case.facts) if span.integer else value
                parts.append(Cumulative(piece.formula, x, replace(span, high=below), case))
                span = replace(span, low=below + int(span.integer))
            parts.append(waiting.pop())
        parts.append(Cumulative(piece.formula, x, span, case))
    return parts + waiting[::-1]
