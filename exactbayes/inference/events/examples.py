"""Looking for one assignment, in small numbers, that a system allows.

Each symbol, and then each free chance, is given a value in its range, and the system is solved again; a dead end is
backed out of. The values are drawn from fixed seeds. Finding none proves nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from random import Random

import sympy as sp

from exactbayes.cutoffs import MOST_EXAMPLE_SEARCHES
from exactbayes.errors import Unsupported
from exactbayes.inference.events.chance_systems import ChanceSystem, Constraint, Sense
from exactbayes.inference.events.convex_pieces import ConvexPiece
from exactbayes.inference.events.splitting import split


def possible(system: ChanceSystem) -> bool | None:
    """Whether the system has a solution, for some values of its symbols; None if that was not settled."""
    try:
        found = split(system)
    except Unsupported:
        return None
    if not found:
        return False
    if any((piece.certain and not piece.provisos) or example(piece) for piece in found):
        return True
    return None


def example(piece: ConvexPiece) -> ConvexPiece | None:
    """A part of the piece that is proven not to be empty, and in which no symbol or chance is free."""
    budget = 4 + 2 * len(piece.system.worlds.masks)
    for attempt in range(MOST_EXAMPLE_SEARCHES):
        for part in islice(_narrowed(piece, Random(attempt)), budget):
            if part is not None:
                return part
    return None


def _narrowed(piece: ConvexPiece, random: Random) -> Iterator[ConvexPiece | None]:
    """Depth first, with None for each step that is taken."""
    system = piece.system
    worlds = system.worlds
    everything = sp.Tuple(*system.asked, *(constraint.polynomial for constraint in system.constraints))
    free = [x for x in system.unknowns if x not in piece.values]
    if symbols := sorted(everything.free_symbols - worlds.masks.keys(), key=str):
        point, choices = piece.facts.witness(), []
        if point is not None:
            choices.append(system.pinned(symbols[0], point.get(symbols[0], _between(random))))
        guess = _between(random)
        if piece.facts.witness(sp.Eq(symbols[0], guess)) is not None:
            choices.insert(0, system.pinned(symbols[0], guess))
    elif free:
        bent = sp.Tuple(*(constraint.polynomial for constraint in piece.curved)).free_symbols
        x = max(free, key=lambda x: (x in bent, worlds.width(x), random.random()))
        low, high = piece.polytope.span(worlds.masks[x])
        tried = [_between(random, low, high), _between(random, low, high), low, high]
        choices = [system.given(Constraint(x - value, Sense.ZERO)) for value in dict.fromkeys(tried)]
    else:
        yield piece if piece.certain and not piece.provisos else None
        return
    for choice in choices:
        yield None
        try:
            parts = split(choice)
        except Unsupported:
            continue
        for part in parts:
            yield from _narrowed(part, random)


def _between(random: Random, low: sp.Rational = sp.S.Zero, high: sp.Rational = sp.S.One) -> sp.Rational:
    """A short decimal strictly between the ends, if they differ."""
    scale = 10
    while low < high and sp.floor(low * scale) + 1 >= high * scale:
        scale *= 10
    first, last = int(sp.floor(low * scale)) + 1, int(sp.ceiling(high * scale)) - 1
    return sp.Rational(random.randint(first, last), scale) if low < high else low
