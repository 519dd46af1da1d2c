"""The ways in which some events can turn out.

Each way is a world, and an event is a mask: an integer with one bit for each world. With two events A and B there are
four worlds, A is 0b1010, B is 0b1100, and `A and B` is 0b1000. The probability of a mask is an unknown, its chance.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from operator import and_, or_

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.errors import Unsupported
from exactbayes.model.evaluation import compiled

State = tuple[int, ...]


@dataclass(frozen=True)
class EventBlock:
    """A lone event, or events that exclude one another; with `exhaustive`, one of them happens."""

    symbols: tuple[sp.Symbol, ...]
    exhaustive: bool = False

    @property
    def states(self) -> list[State]:
        size = len(self.symbols)
        one_happens = [tuple(int(i == on) for i in range(size)) for on in range(size)]
        return one_happens if self.exhaustive else [(0,) * size, *one_happens]


def literal(event: Boolean) -> tuple[sp.Symbol, bool] | None:
    """`A` as (A, True), and `not A` as (A, False)."""
    if isinstance(event, sp.Eq | sp.Ne) and event.lhs.is_Symbol and event.rhs in (sp.S.One, sp.S.Zero):
        return event.lhs, isinstance(event, sp.Eq) == (event.rhs == 1)
    return None


def happening(symbols: Iterable[sp.Symbol], state: Iterable[int]) -> Boolean:
    """The event that each of the symbols is as the state says."""
    return sp.And(*((sp.Eq if on else sp.Ne)(symbol, 1) for symbol, on in zip(symbols, state, strict=True)))


class Worlds:
    """Every combination of the blocks' states, and an unknown for the probability of each mask that is asked for."""

    def __init__(self, blocks: Sequence[EventBlock], independent: bool = False) -> None:
        self.independent = independent
        """The blocks are lone events that are mutually independent, so only their own chances are unknowns."""
        self.symbols = tuple(symbol for block in blocks for symbol in block.symbols)
        if (prod(len(block.states) for block in blocks) - 1).bit_length() > limits.current().events:
            raise limits.exceeded("events", f"a group of {len(self.symbols)} events that are tied together")
        self._events: dict[sp.Symbol, int] = {}
        size = 1
        for block in blocks:
            states = block.states
            repeat = sum(1 << size * copy for copy in range(len(states)))
            self._events = {symbol: mask * repeat for symbol, mask in self._events.items()}
            for position, symbol in enumerate(block.symbols):
                self._events[symbol] = (1 << size) - 1 << size * (position + (not block.exhaustive))
            size *= len(states)
        self.everything = (1 << size) - 1
        self.masks: dict[sp.Expr, int] = {sp.S.One: self.everything}
        self._chances: dict[int, sp.Expr] = {0: sp.S.Zero, self.everything: sp.S.One}

    def mask(self, event: Boolean) -> int:
        if isinstance(event, sp.And):
            return reduce(and_, map(self.mask, event.args))
        if isinstance(event, sp.Or):
            return reduce(or_, map(self.mask, event.args))
        if isinstance(event, sp.Not):
            return self.everything ^ self.mask(event.args[0])
        if event is sp.true or event is sp.false:
            return self.everything if event else 0
        plain = literal(event)
        if plain and plain[0] in self._events:
            return self._events[plain[0]] ^ (0 if plain[1] else self.everything)
        if others := event.free_symbols - self._events.keys():
            raise Unsupported(
                f"an event here depends on {min(map(str, others))}, which is not an event",
                "Write the event with `and`, `or`, `not` and numbers only.",
            )
        symbols = self.among(event)
        happens = compiled(event, symbols)
        return sum(mask for state, mask in self.cells(symbols).items() if happens(state))

    def among(self, expression: sp.Basic) -> tuple[sp.Symbol, ...]:
        """The events that an expression holds, in order."""
        mentioned = expression.free_symbols
        return tuple(symbol for symbol in self.symbols if symbol in mentioned)

    def cells(self, symbols: Iterable[sp.Symbol]) -> dict[State, int]:
        """The states that these events can be in together."""
        return cut(self.everything, (self._events[symbol] for symbol in symbols))

    def outcomes(self, value: sp.Basic) -> dict[sp.Basic, int]:
        """Each value that an expression in the events takes."""
        symbols = self.among(value)
        found: dict[sp.Basic, int] = {}
        for state, mask in self.cells(symbols).items():
            outcome = value.xreplace(dict(zip(symbols, map(sp.Integer, state), strict=True)))
            found[outcome] = found.get(outcome, 0) | mask
        return found

    def chance(self, mask: int) -> sp.Expr:
        """Its probability: an unknown, or for independent events a polynomial in their own."""
        if mask not in self._chances:
            if self.independent and mask not in self._events.values():
                self._chances[mask] = self._multiplied_out(mask)
            else:
                self._chances[mask] = fresh("chance")
                self.masks[self._chances[mask]] = mask
        return self._chances[mask]

    def _multiplied_out(self, mask: int) -> sp.Expr:
        """The law of total probability, on the first event that matters to the mask."""
        for position, event in enumerate(self._events.values()):
            step = 1 << position  # from a world without the event to the same world with it
            without, within = mask & ~event, (mask & event) >> step
            if without != within:
                own = self.chance(event)
                return own * self.chance(within | within << step) + (1 - own) * self.chance(without | without << step)
        raise AssertionError("only the empty and the full mask depend on no event")

    def width(self, chance: sp.Expr) -> int:
        """How many worlds its mask holds."""
        return self.masks[chance].bit_count()

    def unknowns(self, value: sp.Basic) -> list[sp.Symbol]:
        """The chances that an expression holds, in the order in which they were made."""
        return sorted(value.free_symbols & self.masks.keys(), key=lambda chance: chance.dummy_index)


def cut(whole: int, masks: Iterable[int]) -> dict[State, int]:
    """The nonempty pieces into which the masks cut `whole`, by which of the masks hold them."""
    pieces: dict[State, int] = {(): whole} if whole else {}
    for mask in masks:
        pieces = {
            (*state, on): part
            for state, piece in pieces.items()
            for on, part in ((0, piece & ~mask), (1, piece & mask))
            if part
        }
    return pieces
