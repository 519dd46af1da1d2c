"""Whether two formulas in probabilities agree under every assignment that the statements allow."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import Unsupported
from exactbayes.inference.events import Counterexample, Identity
from exactbayes.inference.events.convex_region import Region
from exactbayes.inference.events.examples import example
from exactbayes.inference.events.probability_polynomials import public, sign
from exactbayes.inference.events.setting import Setting
from exactbayes.inference.events.splitting import regions
from exactbayes.inference.events.system import Is, compared
from exactbayes.inference.events.worlds import happening
from exactbayes.model.model import Model, Observation

_ATOMS_CHOSEN = 16


def identity(model: Model, observations: tuple[Observation, ...], left: sp.Expr, right: sp.Expr) -> Identity:
    """Raises Undefined if no assignment defines both sides."""
    try:
        setting = Setting(model, observations, sp.Tuple(left, right))
        system, (first, second) = setting.read(left, right)
        difference = first - second
        found = [region for region in setting.regions(system) if sign(region.reduced(difference), region.facts) != 0]
        if found and difference.is_rational_function(*setting.worlds.unknowns(difference)):
            system = system.given(compared(difference, Is.NONZERO))
            found = regions(system)
        if not found:
            return Identity(True)
        for point in filter(None, map(example, found)):
            sides = [public(point.reduced(side)) for side in (first, second)]
            if point.facts.holds(sp.Ne(*sides)):
                return Identity(False, Counterexample(_atoms(point), _symbols(point), *sides))
    except Unsupported:
        pass
    return Identity(None)


def _symbols(point: Region) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
    return tuple((symbol, public(value)) for symbol, value in point.system.pins)


def _atoms(point: Region) -> tuple[tuple[Boolean, sp.Expr], ...]:
    """A probability for each world. Where there are many, each atom of a vertex gives all its mass to one of them."""
    worlds = point.system.worlds
    cells = worlds.cells(worlds.symbols)
    masses: dict[int, sp.Expr] = {}
    if point.rational and not worlds.independent:
        masses = {atom & -atom: mass for atom, mass in point.polytope.vertex().items()}
    elif len(cells) <= _ATOMS_CHOSEN:
        chances = {mask: worlds.chance(mask) for mask in cells.values()}
        for full in filter(None, map(example, regions(point.system.asking(*chances.values())))):
            masses = {mask: public(full.reduced(chance)) for mask, chance in chances.items()}
    states = sorted((state for state, mask in cells.items() if masses.get(mask, 0) != 0), reverse=True)
    return tuple((happening(worlds.symbols, state), masses[cells[state]]) for state in states)
