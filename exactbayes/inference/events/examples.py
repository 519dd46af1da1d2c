"""Looking for one assignment, in small numbers, that a system allows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from random import Random

import sympy as sp

from exactbayes.errors import Unsupported
from exactbayes.inference.events.convex_region import Region
from exactbayes.inference.events.splitting import regions
from exactbayes.inference.events.system import Constraint, Is, System

_ATTEMPTS = 4


def possible(system: System) -> bool | None:
    """Whether the system has a solution, for some values of its symbols; None if that was not settled."""
    try:
        found = regions(system)
    except Unsupported:
        return None
    if not found:
        return False
    return any((region.certain and not region.provisos) or example(region) for region in found) or None


def example(region: Region) -> Region | None:
    """A part of the region that is proven not to be empty, and in which no symbol or chance is free."""
    budget = 4 + 2 * len(region.system.worlds.masks)
    for attempt in range(_ATTEMPTS):
        for part in islice(_narrowed(region, Random(attempt)), budget):
            if part is not None:
                return part
    return None


def _narrowed(region: Region, random: Random) -> Iterator[Region | None]:
    """Depth first, with None for each step that is taken."""
    system = region.system
    worlds = system.worlds
    everything = sp.Tuple(*system.asked, *(constraint.polynomial for constraint in system.constraints))
    free = [x for x in worlds.unknowns(everything) if x not in region.values]
    if symbols := sorted(everything.free_symbols - worlds.masks.keys(), key=str):
        point = region.facts.witness()
        choices = [] if point is None else [system.pinned(symbols[0], point.get(symbols[0], _between(random)))]
        guess = _between(random)
        if region.facts.witness(sp.Eq(symbols[0], guess)) is not None:
            choices.insert(0, system.pinned(symbols[0], guess))
    elif free:
        bent = sp.Tuple(*(constraint.polynomial for constraint in region.curved)).free_symbols
        x = max(free, key=lambda x: (x in bent, worlds.width(x), random.random()))
        low, high = region.polytope.span(worlds.masks[x])
        tried = [_between(random, low, high), _between(random, low, high), low, high]
        choices = [system.given(Constraint(x - value, Is.ZERO)) for value in dict.fromkeys(tried)]
    else:
        yield region if region.certain and not region.provisos else None
        return
    for choice in choices:
        yield None
        try:
            parts = regions(choice)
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
