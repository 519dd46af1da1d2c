"""What else would have to be said to settle an open question.

Likely omissions are tried in turn, and the first that leaves one value is named: a partition, an independence, the
missing row of a table, or one more probability. After P(A) and P(B) alone, it is `independent A, B`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, permutations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.cutoffs import MOST_EVENTS_FOR_HINT, MOST_HINTS_TRIED
from exactbayes.errors import Limit, Unsupported, Wording
from exactbayes.inference.events.chance_systems import ChanceSystem, Constraint, Sense, constraints_of
from exactbayes.inference.events.convex_pieces import ConvexPiece
from exactbayes.inference.events.event_statements import GivenProbability, mentioned
from exactbayes.inference.events.open_problems import OpenProblem
from exactbayes.inference.events.splitting import split
from exactbayes.inference.events.worlds import literal
from exactbayes.model.model import EventTie, Structure


def settling_hint(problem: OpenProblem, piece: ConvexPiece, system: ChanceSystem, formula: sp.Expr) -> str:
    """A sentence that names a statement only after trying that it settles the question."""
    opening = "The statements leave this open. " + _namesakes(problem.worlds.symbols)
    most = MOST_HINTS_TRIED if len(problem.worlds.symbols) <= MOST_EVENTS_FOR_HINT else 0
    for advice, constraints in islice(_candidates(problem, piece, formula), most):
        try:
            values = {part.reduced(formula) for part in split(system.given(*constraints))}
        except (Limit, Unsupported):
            continue
        if len(values) == 1 and not problem.worlds.unknowns(values.pop()):
            return opening + advice + " would settle it."
    is_tied = any(isinstance(item, Structure) for item in problem.statements.items)
    if is_tied or len(problem.worlds.symbols) == 1:
        return opening + "Give more probabilities, or values in place of bounds."
    return opening + "Give more probabilities of these events together, or say which of them are independent."


def _namesakes(events: Iterable[sp.Symbol]) -> str:
    """Two events whose names look like those of one."""
    for a, b in permutations(map(str, events), 2):
        if a.casefold() == b.casefold():
            return f"`{a}` and `{b}` are different events, since capitals count; if they are one, spell them alike. "
        if b.casefold().replace("_", "") == f"not{a.casefold().replace('_', '')}":
            return f"`{b}` is an event of its own; the opposite of `{a}` is " + Wording(f"`not {a}`. ", f"`~{a}`. ")
    return ""


def _partitions(givens: list[GivenProbability]) -> Iterator[tuple[Boolean, ...]]:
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


def _candidates(problem: OpenProblem, piece: ConvexPiece, formula: sp.Expr) -> Iterator[tuple[str, list[Constraint]]]:
    worlds, statements = problem.worlds, problem.statements
    givens = [item for item in statements.items if isinstance(item, GivenProbability)]
    for parts in _partitions(givens):
        names = ", ".join(str(part.lhs) for part in parts)
        line = Wording(f"`partition {names}`", f"`partition({names})`")
        yield "If exactly one of them happens, " + line, constraints_of(Structure(EventTie.PARTITION, parts), worlds)

    together = {event: {event} for event in worlds.symbols}
    for stated in map(mentioned, statements.items):
        for event in stated & together.keys():
            together[event] |= stated
    apart = [(a, b) for a, b in combinations(worlds.symbols, 2) if b not in together[a]]
    if members := [event for event in worlds.symbols if any(event in pair for pair in apart)]:
        given = [event for event in worlds.symbols if event not in members]
        tie = Structure(EventTie.INDEPENDENT, tuple(sp.Eq(e, 1) for e in members), tuple(sp.Eq(e, 1) for e in given))
        yield "If it is true, " + _independence(members, given), constraints_of(tie, worlds)

    # A value that no coincidence is likely to favour stands for any value.
    probe = sp.Rational(1009, 2003)
    for row in givens:
        event, cell = literal(row.event), literal(row.cell)
        if event and cell:
            siblings = [sp.Eq(symbol, 1) for symbol in statements.blocks[cell[0]].symbols]
            others = siblings if len(siblings) > 1 else [~row.cell]
            for other in others:
                if not any(one.event.has(event[0]) and one.cell == other for one in givens):
                    bar = Wording(" | ", ", given=") if isinstance(other, sp.Eq) else Wording(" | not ", ", given=~")
                    missing = f"P({event[0]}" + bar + f"{other.lhs})"
                    yield "A value for " + missing, constraints_of(GivenProbability(row.event, other, probe), worlds)

    conditions = sp.Tuple(*(row.cell for row in givens)).free_symbols
    causes_first = sorted(worlds.symbols, key=lambda event: event not in conditions)
    for size in (1, 2, 3):
        for events in combinations(causes_first, size):
            mask = worlds.mask(sp.And(*(sp.Eq(event, 1) for event in events)))
            low, high = piece.polytope.span(mask)
            if low < high and worlds.chance(mask) != formula and (size == 1 or not worlds.independent):
                fixed = Constraint(worlds.chance(mask) - low - probe * (high - low), Sense.ZERO)
                joint = Wording(" and ".join(map(str, events)), " & ".join(map(str, events)))
                yield "A value for P(" + joint + ")", [fixed]
