"""Solving for the joint distribution of a few events."""

from __future__ import annotations

import sympy as sp

from exactbayes.inference.events.constraints import Statements
from exactbayes.inference.events.probability_polynomials import public
from exactbayes.inference.events.splitting import regions
from exactbayes.inference.events.system import Reader, System, above_zero
from exactbayes.inference.events.worlds import State


def joint(statements: Statements, symbols: tuple[sp.Symbol, ...]) -> dict[State, sp.Expr] | None:
    """The chance of each possible state, if the statements fix them all for every value of their symbols."""
    system = System.of(statements)
    return conditional(system, symbols, system.worlds.everything)


def conditional(system: System, symbols: tuple[sp.Symbol, ...], seen: int) -> dict[State, sp.Expr] | None:
    """The same within the mask `seen`."""
    worlds = system.worlds
    system = system.given(above_zero(worlds.chance(seen), worlds))
    found = regions(system)
    if not found or any(region.provisos or region.system.pins or not region.certain for region in found):
        return None
    cells = {
        state: mask & seen
        for state, mask in worlds.cells(symbols).items()
        if any(mask & seen & region.polytope.live for region in found)
    }
    if worlds.independent:
        own = [worlds.chance(worlds.mask(sp.Eq(symbol, 1))) for symbol in symbols]
        loose = any(worlds.unknowns(r.reduced(x)) for r in regions(system.asking(*own)) for x in own)
        if loose and seen == worlds.everything:
            return None
    elif any(len(cells) > len(region.system.constraints) + 1 for region in found):
        return None  # Too few equations.
    reader = Reader(worlds, seen)
    formulas = {state: reader.probability(mask, seen) for state, mask in cells.items()}
    tables = [
        {state: region.reduced(formula) for state, formula in formulas.items()}
        for region in regions(system.asking(*formulas.values()))
    ]
    if any(table != tables[0] for table in tables) or any(map(worlds.unknowns, tables[0].values())):
        return None
    return {state: public(chance) for state, chance in tables[0].items() if chance != 0}
