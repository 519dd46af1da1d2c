"""Sets of draws whose indices run over ranges with symbolic ends, and how such sets lie to one another.

A box has a range for each index. A comparison is true only if it is proven, and a cut that cannot be placed is refused.
So with 1 <= j <= m, the box 1..m is cut into 1..j - 1, j..j and j + 1..m, of which two may be empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.errors import Unsupported
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.sequences import Element, GroupElement

OUTER, INNER = fresh("j"), fresh("i")
"""What stands for the first and for the second index of a generic draw."""
DRAWS = (Element, GroupElement)
Ends = tuple[sp.Expr, sp.Expr]
Box = tuple[Ends, ...]
"""The ends of a second index may hold `OUTER`. A variable that is no sequence has the empty box."""


class Loop(NamedTuple):
    """An index that runs from `low` to `high`."""

    symbol: sp.Symbol
    low: sp.Expr
    high: sp.Expr

    @property
    def length(self) -> sp.Expr:
        return self.high - self.low + 1

    @property
    def values(self) -> list[sp.Integer] | None:
        """None unless both ends are numbers."""
        if not (self.low.is_Integer and self.high.is_Integer):
            return None
        return list(map(sp.Integer, range(self.low.p, self.high.p + 1)))


Loops = tuple[Loop, ...]


def indices_of(draw: sp.Expr) -> tuple[sp.Expr, ...]:
    return tuple(draw.args[1:]) if isinstance(draw, DRAWS) else ()


def draw_at(symbol: sp.Symbol, indices: Sequence[sp.Expr]) -> sp.Expr:
    if not indices:
        return symbol
    return Element(symbol, *indices) if len(indices) == 1 else GroupElement(symbol, *indices)


def undecided(what: str) -> Unsupported:
    return Unsupported(f"{what} depends on a symbol", "Narrow the `assume` of the sizes and the indices.")


class IndexOrder:
    """Comparisons of indices, under what is assumed of the symbols and of the covariates."""

    def __init__(self, ranges: VariableRanges) -> None:
        self.ranges = ranges
        covariates = (variable.symbols[0] for variable in ranges.model.variables if variable.is_fixed)
        self._constants = {*ranges.model.symbols, *covariates}
        self._proven: dict[sp.Expr, bool] = {}

    def at_most(self, left: sp.Expr, right: sp.Expr) -> bool:
        if left.is_infinite or right.is_infinite:
            return bool(left == -sp.oo or right == sp.oo)
        gap = right - left
        if gap.is_Rational:
            return bool(gap.p >= 0)
        if gap not in self._proven:
            parts, facts = self.ranges.about(gap)
            self._proven[gap] = facts.given(OUTER >= 1).nonnegative(gap.xreplace(parts))
        return self._proven[gap]

    def is_fixed(self, index: sp.Expr) -> bool:
        """Whether it is a number, or a formula in assumed symbols and single covariates."""
        return bool(index.free_symbols <= self._constants)

    def loop_of(self, index: sp.Expr, loops: Loops) -> Loop | None:
        """The loop from whose index this one is a fixed number of steps away."""
        return next((loop for loop in loops if self.is_fixed(index - loop.symbol)), None)

    def is_regular(self, draw: sp.Expr, loops: Loops) -> bool:
        """Whether each index is fixed or follows a loop. That of `mu[z[i]]` does neither."""
        return all(self.is_fixed(index) or self.loop_of(index, loops) for index in indices_of(draw))

    def box_of(self, draw: sp.Expr, loops: Loops) -> Box:
        """One that holds the draw at each turn of the loops."""
        indices = indices_of(draw)
        box = [self._ends(index, loops) for index in indices]
        shifts = {}
        if len(box) == 2 and self.is_fixed(indices[0] - OUTER):
            shifts = {1: {OUTER: 2 * OUTER - indices[0]}}
        for place, (low, high) in enumerate(box):
            if place in shifts:
                box[place] = low.xreplace(shifts[place]), high.xreplace(shifts[place])
            elif any(end.has(loop.symbol) for end in (low, high) for loop in loops):
                box[place] = self._ends(low, loops, is_rough=True)[0], self._ends(high, loops, is_rough=True)[1]
        return tuple(box)

    def _ends(self, index: sp.Expr, loops: Loops, is_rough: bool = False) -> Ends:
        if self.is_fixed(index):
            return index, index
        if not is_rough and (loop := self.loop_of(index, loops)):
            return index - loop.symbol + loop.low, index - loop.symbol + loop.high
        span = self.ranges.of_expression(index)
        return span.low, span.high

    def is_within(self, box: Box, other: Box) -> bool:
        pairs = _side_by_side(box, other)
        return all(self.at_most(first, low) and self.at_most(high, last) for (low, high), (first, last) in pairs)

    def are_apart(self, box: Box, other: Box) -> bool:
        pairs = _side_by_side(box, other)
        return any(self.at_most(high + 1, first) or self.at_most(last + 1, low) for (low, high), (first, last) in pairs)

    def cut(self, box: Box, place: int, starts: Iterable[sp.Expr], name: str) -> list[Box]:
        """The box in pieces, so that a new one begins at each of these values of one index."""
        pieces = [box[place]]
        for start in dict.fromkeys(starts):
            pieces = [part for piece in pieces for part in self._halves(piece, start, name)]
        return [_pinned((*box[:place], piece, *box[place + 1 :])) for piece in pieces]

    def _halves(self, ends: Ends, start: sp.Expr, name: str) -> list[Ends]:
        low, high = ends
        if self.at_most(start, low) or self.at_most(high + 1, start):
            return [ends]
        if self.at_most(low, start) and self.at_most(start, high + 1):
            return [(low, start - 1), (start, high)]
        raise undecided(f"whether the draws of {name} from {low} to {high} reach the index {start - 1}")

    def outside(self, box: Box, other: Box, name: str) -> list[Box]:
        """The parts of a box that are not in the other."""
        if self.is_within(box, other):
            return []
        pieces, found = [box], []
        for place in range(len(box)):
            found += [piece for piece in pieces if self.are_apart(piece, other)]
            met = [piece for piece in pieces if not self.are_apart(piece, other)]
            pieces = []
            for piece in met:
                low, high = _side_by_side(piece, other)[place][1]
                pieces += self.cut(piece, place, (low, high + 1), name)
        for piece in pieces:
            if self.are_apart(piece, other):
                found.append(piece)
            elif not self.is_within(piece, other):
                raise undecided(f"which draws of {name} take part")
        return found


def _pinned(box: Box, group: sp.Expr | None = None) -> Box:
    """With the one value of the first index, if it has only one, put into the ends of the second."""
    if len(box) < 2:
        return box
    if box[0][0] == box[0][1]:
        group = box[0][0]
    if group is None:
        return box
    return box[0], (box[1][0].xreplace({OUTER: group}), box[1][1].xreplace({OUTER: group}))


def _side_by_side(box: Box, other: Box) -> list[tuple[Ends, Ends]]:
    """The ranges of each index, in the one group that the boxes can share if either has only one."""
    groups = [ends[0] for ends in (*box[:1], *other[:1]) if ends[0] == ends[1]]
    group = groups[0] if groups else None
    return list(zip(_pinned(box, group), _pinned(other, group), strict=True))
