"""Whether two formulas in probabilities agree under every assignment that the statements allow.

They do if their difference is 0 on every piece of the solved statements. They do not if an assignment is found at which
they differ, as P(A | B) and P(B | A) do wherever P(A) and P(B) differ and P(A and B) is not 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.cutoffs import MOST_COUNTEREXAMPLE_WORLDS
from exactbayes.errors import Unsupported
from exactbayes.inference.events.chance_systems import Sense, compared
from exactbayes.inference.events.consistency import check
from exactbayes.inference.events.convex_pieces import ConvexPiece
from exactbayes.inference.events.examples import example
from exactbayes.inference.events.open_problems import OpenProblem
from exactbayes.inference.events.probability_polynomials import public, sign
from exactbayes.inference.events.splitting import split
from exactbayes.inference.events.worlds import happening
from exactbayes.model.model import Model, Observation


@dataclass(frozen=True)
class Counterexample:
    """An assignment that the statements allow, and the value that each side has there."""

    atoms: tuple[tuple[Boolean, sp.Expr], ...]
    """Each combination of the events that has positive probability, before any observation."""
    symbols: tuple[tuple[sp.Symbol, sp.Expr], ...]
    left: sp.Expr
    right: sp.Expr


@dataclass(frozen=True)
class Identity:
    """`holds` is None if it was neither proven nor refuted."""

    holds: bool | None
    counterexample: Counterexample | None = None


def identity(
    model: Model, observations: tuple[Observation, ...], left: sp.Expr, right: sp.Expr, failing: Sense = Sense.NONZERO
) -> Identity:
    """Whether left less right is never `failing` where both are defined. Raises Undefined if they never are."""
    check(model)
    try:
        record = OpenProblem(model, observations, sp.Tuple(left, right)).solve([left, right])
        system, first, second = record.solved.system, record.formulas[left], record.formulas[right]
        difference = first - second
        safe = {Sense.NONZERO: (0,), Sense.POSITIVE: (0, -1), Sense.NONNEGATIVE: (-1,)}[failing]
        found = [piece for piece in record.solved.pieces if sign(piece.reduced(difference), piece.facts) not in safe]
        if found and difference.is_rational_function(*system.worlds.unknowns(difference)):
            found = split(system.given(compared(difference, failing)))
        if not found:
            return Identity(True)
        for point in filter(None, map(example, found)):
            sides = [public(point.reduced(side)) for side in (first, second)]
            if point.facts.holds(failing.value(*sides)):
                symbols = tuple((symbol, public(value)) for symbol, value in point.system.pins)
                return Identity(False, Counterexample(_atoms(point), symbols, *sides))
    except Unsupported:
        pass
    return Identity(None)


def _atoms(point: ConvexPiece) -> tuple[tuple[Boolean, sp.Expr], ...]:
    """A probability for each world. Where there are many, each atom of a vertex gives all its mass to one of them."""
    worlds = point.system.worlds
    cells = worlds.cells(worlds.symbols)
    masses: dict[int, sp.Expr] = {}
    if point.rational and not worlds.independent:
        masses = {atom & -atom: mass for atom, mass in point.polytope.vertex().items()}
    elif len(cells) <= MOST_COUNTEREXAMPLE_WORLDS:
        chances = {mask: worlds.chance(mask) for mask in cells.values()}
        for full in filter(None, map(example, split(point.system.asking(*chances.values())))):
            masses = {mask: public(full.reduced(chance)) for mask, chance in chances.items()}
    states = sorted((state for state, mask in cells.items() if masses.get(mask, 0) != 0), reverse=True)
    return tuple((happening(worlds.symbols, state), masses[cells[state]]) for state in states)
