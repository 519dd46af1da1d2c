"""Solving for the joint distribution of a few events."""

from __future__ import annotations

import sympy as sp

from exactbayes.inference.events.chance_systems import ChanceSystem, Translator, above_zero
from exactbayes.inference.events.probability_polynomials import public
from exactbayes.inference.events.splitting import SolvedSystem, solve_system, split
from exactbayes.inference.events.worlds import State


def joint_table(
    system: ChanceSystem, symbols: tuple[sp.Symbol, ...], seen: int
) -> tuple[dict[State, sp.Expr], SolvedSystem] | None:
    """The chance of each possible state given the mask `seen`, if the system fixes them whatever its symbols are."""
    worlds = system.worlds
    system = system.given(above_zero(worlds.chance(seen), worlds))
    found = split(system)
    if not found or any(piece.provisos or piece.system.pins or not piece.certain for piece in found):
        return None
    cells = {
        state: mask & seen
        for state, mask in worlds.cells(symbols).items()
        if any(mask & seen & piece.polytope.live for piece in found)
    }
    if worlds.independent:
        own = [worlds.chance(worlds.mask(sp.Eq(symbol, 1))) for symbol in symbols]
        loose = any(worlds.unknowns(piece.reduced(x)) for piece in split(system.asking(*own)) for x in own)
        if loose and seen == worlds.everything:
            return None
    elif any(len(cells) > len(piece.system.constraints) + 1 for piece in found):
        return None  # Too few equations.
    translator = Translator(worlds, seen)
    formulas = {state: translator.probability(mask, seen) for state, mask in cells.items()}
    solved = solve_system(system.asking(*formulas.values()))
    tables = [{state: piece.reduced(formula) for state, formula in formulas.items()} for piece in solved.pieces]
    if any(table != tables[0] for table in tables) or any(map(worlds.unknowns, tables[0].values())):
        return None
    return {state: public(chance) for state, chance in tables[0].items() if chance != 0}, solved
