"""Peeling the leaves off a network.

An event is a leaf if all that is said of it can be met by drawing it last, from a table, whatever the other events do.
Taking it away then leaves exactly the same assignments open to the others, so most problems shrink to nothing. With
P(B | A) = 0.9 and nothing else on B, B is a leaf, and all that remains is P(A) > 0.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import Limit, Place, located
from exactbayes.inference.events.event_statements import (
    GivenProbability,
    Possible,
    Statement,
    Statements,
    below_zero,
    block_of,
    mentioned,
)
from exactbayes.inference.events.worlds import EventBlock, State, Worlds, happening, literal
from exactbayes.model.model import EventTie, Structure


@dataclass(frozen=True)
class TableLine:
    """The chances of a block's states within one cell, as far as they are given or follow from their total."""

    cell: Boolean
    chances: dict[State, sp.Expr]
    place: Place | None


@dataclass(frozen=True)
class LeafTable:
    block: EventBlock
    parents: frozenset[sp.Symbol]
    rows: tuple[TableLine, ...]
    complete: bool
    """There is a full row for each state of the parents."""


def peeled(statements: Statements, keep: Collection[sp.Symbol] = ()) -> tuple[list[LeafTable], Statements]:
    """The leaves, parents first, and the statements that remain."""
    peeler = _Peeler(statements)
    waiting = [block for block in dict.fromkeys(statements.blocks.values()) if set(block.symbols).isdisjoint(keep)]
    leaves: dict[EventBlock, LeafTable] = {}
    while found := {block: leaf for block in reversed(waiting) if (leaf := peeler.peel(block))}:
        leaves |= found
        waiting = [block for block in waiting if block not in found]
    events = tuple(event for event, block in statements.blocks.items() if block not in leaves)
    return list(leaves.values())[::-1], Statements(events, tuple(peeler.items.values()), statements.facts)


def settled_by(symbols: Iterable[sp.Symbol], statements: Statements) -> set[sp.Symbol]:
    """These events, with the last of any partition of which they hold all the others."""
    found = set(symbols)
    for block in {statements.blocks[symbol] for symbol in found}:
        if block.exhaustive and len(set(block.symbols) - found) == 1:
            found.update(block.symbols)
    return found


def plain_symbols(events: Iterable[Boolean]) -> set[sp.Symbol]:
    return {plain[0] for event in events if (plain := literal(event))}


class _Peeler:
    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.items: dict[int, Statement] = {}
        self.mentions: dict[sp.Symbol, set[int]] = defaultdict(set)
        self.possible: set[Boolean] = {sp.true}
        self.count = 0
        self.free = _FreeSymbols()
        for item in statements.items:
            self.add(item)

    def add(self, item: Statement) -> None:
        if isinstance(item, Possible):
            if item.event in self.possible:
                return
            self.possible.add(item.event)
        self.count += 1
        self.items[self.count] = item
        for symbol in mentioned(item):
            self.mentions[symbol].add(self.count)

    def peel(self, block: EventBlock) -> LeafTable | None:
        """Take away the block's statements if it is a leaf, and add what its table needs of the other events."""
        own = set(block.symbols)
        keys = sorted({key for symbol in own for key in self.mentions[symbol] if key in self.items})
        items = [self.items[key] for key in keys]
        if not all(self.is_about(item, block) for item in items):
            return None
        try:
            leaf = self.tabulated(block, [item for item in items if isinstance(item, GivenProbability)])
            if leaf is None or not all(self.is_met(item, leaf) for item in items):
                return None
            needs = [Possible(self.reachable(item.event, leaf)) for item in items if isinstance(item, Possible)]
        except Limit:
            return None
        for key, item in zip(keys, items, strict=True):
            if isinstance(item, Structure) and item.tie is EventTie.INDEPENDENT and len(item.events) > 2:
                others = tuple(event for event in item.events if own.isdisjoint(self.free[event]))
                self.items[key] = replace(item, events=others)
            else:
                del self.items[key]
        for need in needs + [Possible(row.cell) for row in leaf.rows]:
            self.add(need)
        return leaf

    def is_about(self, item: Statement, block: EventBlock) -> bool:
        """Whether the statement has the block as its subject, and not as a condition."""
        own = set(block.symbols)
        if isinstance(item, GivenProbability):
            return self.free[item.event] <= own and own.isdisjoint(self.free[item.cell])
        if isinstance(item, Structure) and item.tie is EventTie.INDEPENDENT:
            members = [event for event in item.events if not own.isdisjoint(self.free[event])]
            outside = all(own.isdisjoint(self.free[event]) for event in item.given)
            return outside and len(members) == 1 and self.free[members[0]] <= own
        return block_of(item) == block if isinstance(item, Structure) else isinstance(item, Possible)

    def is_met(self, item: Statement, leaf: LeafTable) -> bool:
        """A leaf is independent of all else within cells that settle its parents."""
        if not (isinstance(item, Structure) and item.tie is EventTie.INDEPENDENT):
            return True
        return leaf.parents <= settled_by(plain_symbols(item.given), self.statements)

    def tabulated(self, block: EventBlock, givens: list[GivenProbability]) -> LeafTable | None:
        """The block's table, if the givens are for single states within cells that do not overlap."""
        parents = frozenset(symbol for given in givens for symbol in self.free[given.cell])
        outer, inner = self.statements.worlds(parents), Worlds([block])
        states = {mask: state for state, mask in inner.cells(block.symbols).items()}
        rows: dict[int, TableLine] = {}
        for given in givens:
            with located(given.place):
                cell, event, value = outer.mask(given.cell), inner.mask(given.event), given.value
            if event not in states:
                event, value = inner.everything ^ event, 1 - value
            row = rows.setdefault(cell, TableLine(given.cell, {}, given.place))
            if event not in states or row.chances.setdefault(states[event], value) != value:
                return None
        covered = 0
        for cell, row in rows.items():
            if cell & covered or not self.filled(row, block):
                return None
            covered |= cell
        full = all(len(row.chances) == len(states) for row in rows.values())
        return LeafTable(
            block, parents, tuple(rows.values()), full and rows.keys() == set(outer.cells(parents).values())
        )

    def filled(self, row: TableLine, block: EventBlock) -> bool:
        """Add the chances that the total settles; False if the row cannot be part of a table."""
        rest = 1 - sp.Add(*row.chances.values())
        missing = [state for state in block.states if state not in row.chances]
        if not missing:
            return bool(rest == 0 or self.statements.facts.holds(sp.Eq(sp.expand(rest), 0)))
        if len(missing) == 1 or rest == 0:
            row.chances.update(dict.fromkeys(missing, rest))
        return not below_zero(rest, self.statements.facts)

    def reachable(self, event: Boolean, leaf: LeafTable) -> Boolean:
        """The states of the other events from which the leaf's table can make this event happen."""
        ways, pruned = [], False
        for state in leaf.block.states:
            barred = [row.cell for row in leaf.rows if row.chances.get(state) == 0]
            rest = event.xreplace(dict(zip(leaf.block.symbols, map(sp.Integer, state), strict=True)))
            ways.append(sp.And(rest, *map(sp.Not, barred)))
            pruned |= bool(barred)
        either = sp.Or(*ways)
        if not pruned:
            return either
        # Written afresh from its truth table, or it would double at each link of a chain.
        worlds = self.statements.worlds(either.free_symbols)
        symbols, mask = worlds.among(either), worlds.mask(either)
        return sp.Or(*(happening(symbols, state) for state, cell in worlds.cells(symbols).items() if cell & mask))


class _FreeSymbols(dict[Boolean, set[sp.Symbol]]):
    """sympy walks an expression anew each time it is asked."""

    def __missing__(self, event: Boolean) -> set[sp.Symbol]:
        symbols: set[sp.Symbol] = event.free_symbols
        self[event] = symbols
        return symbols
