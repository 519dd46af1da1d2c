"""What else would have to be said to settle an open question."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, permutations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.events.constraints import Given, mentioned
from exactbayes.inference.events.convex_region import Region
from exactbayes.inference.events.setting import Setting
from exactbayes.inference.events.splitting import regions
from exactbayes.inference.events.system import Constraint, Is, System, constraints_of
from exactbayes.inference.events.worlds import literal
from exactbayes.model.model import Structure, Tie

_EVENTS = 6
_TRIED = 10


def hint(setting: Setting, region: Region, system: System, formula: sp.Expr) -> str:
    """A sentence that names a statement only after trying that it settles the question."""
    opening = f"The statements leave this open. {_namesakes(setting.worlds.symbols)}".strip()
    candidates = _candidates(setting, region, formula) if len(setting.worlds.symbols) <= _EVENTS else iter(())
    for advice, constraints in islice(candidates, _TRIED):
        try:
            values = {region.reduced(formula) for region in regions(system.given(*constraints))}
        except (Limit, Unsupported):
            continue
        if len(values) == 1 and not setting.worlds.unknowns(values.pop()):
            return f"{opening} {advice} would settle it."
    return f"{opening} Give more probabilities of these events together, or say which of them are independent."


def _namesakes(events: Iterable[sp.Symbol]) -> str:
    """Two events whose names look like those of one."""
    for a, b in permutations(map(str, events), 2):
        if a.casefold() == b.casefold():
            return f"`{a}` and `{b}` are different events, since capitals count; if they are one, spell them alike."
        if b.casefold().replace("_", "") == f"not{a.casefold().replace('_', '')}":
            return f"`{b}` is an event of its own; the opposite of `{a}` is `not {a}`."
    return ""


def _partitions(givens: list[Given]) -> Iterator[tuple[Boolean, ...]]:
    """Events whose probabilities total 1. Two must be conditions as well, or it may be a coincidence."""
    chances = {row.event: row.value for row in givens if row.cell is sp.true and isinstance(row.event, sp.Eq)}
    cells = {row.cell for row in givens}
    for size in range(len(chances), 1, -1):
        for events in combinations(chances, size):
            if sum(chances[event] for event in events) == 1 and (size > 2 or cells.issuperset(events)):
                yield events


def _candidates(setting: Setting, region: Region, formula: sp.Expr) -> Iterator[tuple[str, list[Constraint]]]:
    worlds, statements = setting.worlds, setting.statements
    givens = [item for item in statements.items if isinstance(item, Given)]
    for parts in _partitions(givens):
        line = f"partition {', '.join(str(part.lhs) for part in parts)}"
        yield f"If exactly one of them happens, `{line}`", constraints_of(Structure(Tie.PARTITION, parts), worlds)

    together = {event: {event} for event in worlds.symbols}
    for names in map(mentioned, statements.items):
        for event in names & together.keys():
            together[event] |= names
    apart = [(a, b) for a, b in combinations(worlds.symbols, 2) if b not in together[a]]
    if members := [event for event in worlds.symbols if any(event in pair for pair in apart)]:
        given = [event for event in worlds.symbols if event not in members]
        tie = Structure(Tie.INDEPENDENT, tuple(sp.Eq(e, 1) for e in members), tuple(sp.Eq(e, 1) for e in given))
        line = f"independent {', '.join(map(str, members))}" + (f" given {', '.join(map(str, given))}" if given else "")
        yield f"If it is true, `{line}`", constraints_of(tie, worlds)

    # A value that no coincidence is likely to favour stands for any value.
    probe = sp.Rational(1009, 2003)
    for row in givens:
        event, cell = literal(row.event), literal(row.cell)
        if event and cell:
            siblings = [sp.Eq(symbol, 1) for symbol in statements.blocks[cell[0]].symbols]
            for other in siblings if len(siblings) > 1 else [~row.cell]:
                if not any(one.event.has(event[0]) and one.cell == other for one in givens):
                    missing = f"P({event[0]} | {'' if isinstance(other, sp.Eq) else 'not '}{other.lhs})"
                    yield f"A value for {missing}", constraints_of(Given(row.event, other, probe), worlds)

    conditions = sp.Tuple(*(row.cell for row in givens)).free_symbols
    causes_first = sorted(worlds.symbols, key=lambda event: event not in conditions)
    for size in (1, 2, 3):
        for events in combinations(causes_first, size):
            mask = worlds.mask(sp.And(*(sp.Eq(event, 1) for event in events)))
            low, high = region.polytope.span(mask)
            if low < high and worlds.chance(mask) != formula and (size == 1 or not worlds.independent):
                fixed = Constraint(worlds.chance(mask) - low - probe * (high - low), Is.ZERO)
                yield f"A value for P({' and '.join(map(str, events))})", [fixed]
