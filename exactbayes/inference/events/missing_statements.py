"""What else would have to be said to settle an open question."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, permutations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import Limit, Unsupported, Wording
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
    opening = "The statements leave this open. " + _namesakes(setting.worlds.symbols)
    candidates = _candidates(setting, region, formula) if len(setting.worlds.symbols) <= _EVENTS else iter(())
    for advice, constraints in islice(candidates, _TRIED):
        try:
            values = {region.reduced(formula) for region in regions(system.given(*constraints))}
        except (Limit, Unsupported):
            continue
        if len(values) == 1 and not setting.worlds.unknowns(values.pop()):
            return opening + advice + " would settle it."
    return opening + "Give more probabilities of these events together, or say which of them are independent."


def _namesakes(events: Iterable[sp.Symbol]) -> str:
    """Two events whose names look like those of one."""
    for a, b in permutations(map(str, events), 2):
        if a.casefold() == b.casefold():
            return f"`{a}` and `{b}` are different events, since capitals count; if they are one, spell them alike. "
        if b.casefold().replace("_", "") == f"not{a.casefold().replace('_', '')}":
            return f"`{b}` is an event of its own; the opposite of `{a}` is " + Wording(f"`not {a}`. ", f"`~{a}`. ")
    return ""


def _partitions(givens: list[Given]) -> Iterator[tuple[Boolean, ...]]:
    """Events whose probabilities total 1. Two must be conditions as well, or it may be a coincidence."""
    chances = {row.event: row.value for row in givens if row.cell is sp.true and isinstance(row.event, sp.Eq)}
    cells = {row.cell for row in givens}
    for size in range(len(chances), 1, -1):
        for events in combinations(chances, size):
            if sum(chances[event] for event in events) == 1 and (size > 2 or cells.issuperset(events)):
                yield events


def _independence(members: list[sp.Symbol], given: list[sp.Symbol]) -> Wording:
    names, conditions = ", ".join(map(str, members)), ", ".join(map(str, given))
    if not given:
        return Wording(f"`independent {names}`", f"`independent({names})`")
    argument = conditions if len(given) == 1 else f"({conditions})"
    return Wording(f"`independent {names} given {conditions}`", f"`independent({names}, given={argument})`")


def _candidates(setting: Setting, region: Region, formula: sp.Expr) -> Iterator[tuple[str, list[Constraint]]]:
    worlds, statements = setting.worlds, setting.statements
    givens = [item for item in statements.items if isinstance(item, Given)]
    for parts in _partitions(givens):
        names = ", ".join(str(part.lhs) for part in parts)
        line = Wording(f"`partition {names}`", f"`partition({names})`")
        yield "If exactly one of them happens, " + line, constraints_of(Structure(Tie.PARTITION, parts), worlds)

    together = {event: {event} for event in worlds.symbols}
    for stated in map(mentioned, statements.items):
        for event in stated & together.keys():
            together[event] |= stated
    apart = [(a, b) for a, b in combinations(worlds.symbols, 2) if b not in together[a]]
    if members := [event for event in worlds.symbols if any(event in pair for pair in apart)]:
        given = [event for event in worlds.symbols if event not in members]
        tie = Structure(Tie.INDEPENDENT, tuple(sp.Eq(e, 1) for e in members), tuple(sp.Eq(e, 1) for e in given))
        yield "If it is true, " + _independence(members, given), constraints_of(tie, worlds)

    # A value that no coincidence is likely to favour stands for any value.
    probe = sp.Rational(1009, 2003)
    for row in givens:
        event, cell = literal(row.event), literal(row.cell)
        if event and cell:
            siblings = [sp.Eq(symbol, 1) for symbol in statements.blocks[cell[0]].symbols]
            for other in siblings if len(siblings) > 1 else [~row.cell]:
                if not any(one.event.has(event[0]) and one.cell == other for one in givens):
                    bar = Wording(" | ", ", given=") if isinstance(other, sp.Eq) else Wording(" | not ", ", given=~")
                    missing = f"P({event[0]}" + bar + f"{other.lhs})"
                    yield "A value for " + missing, constraints_of(Given(row.event, other, probe), worlds)

    conditions = sp.Tuple(*(row.cell for row in givens)).free_symbols
    causes_first = sorted(worlds.symbols, key=lambda event: event not in conditions)
    for size in (1, 2, 3):
        for events in combinations(causes_first, size):
            mask = worlds.mask(sp.And(*(sp.Eq(event, 1) for event in events)))
            low, high = region.polytope.span(mask)
            if low < high and worlds.chance(mask) != formula and (size == 1 or not worlds.independent):
                fixed = Constraint(worlds.chance(mask) - low - probe * (high - low), Is.ZERO)
                joint = Wording(" and ".join(map(str, events)), " & ".join(map(str, events)))
                yield "A value for P(" + joint + ")", [fixed]
