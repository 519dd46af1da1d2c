"""Draws without replacement. They are exchangeable, so only those that are mentioned count, in any order."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import factorial

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.nodes import Whole, indicator
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import Choose
from exactbayes.errors import Unsupported, Wording
from exactbayes.inference.grounding.statistics import COMBINE, repeated
from exactbayes.model.evaluation import compiled, is_plain
from exactbayes.model.laws import Formula, Grid, Law, Table
from exactbayes.model.sequences import Summary

Hand = tuple[int, Sequence[tuple[Summary, Callable[[sp.Expr], sp.Expr]]]]
"""A number of draws, and the summaries wanted of them, each with its body as a function of one ball."""
State = tuple[tuple[int, tuple[sp.Expr, ...]], ...]
"""For each hand, how many balls it holds so far, and their summaries."""


MOST_KINDS = 20


def _digit(number: sp.Expr, place: sp.Integer, base: int) -> sp.Expr:
    return sp.floor(number / place) - base * sp.floor(number / (place * base))


def choose(n: sp.Expr, k: int) -> sp.Expr:
    if n.is_Integer:
        return to_rational(compiled(Choose(n, sp.Integer(k)), ())(())) if n >= 0 else sp.S.Zero
    return sp.Mul(*(n - j for j in range(k))) / factorial(k) if k <= 2 else Choose(n, sp.Integer(k))


class Contents:
    """What is left in an urn after the draws whose values are known."""

    def __init__(self, contents: Table | Grid, seen: Counter[sp.Expr]) -> None:
        self.contents = contents
        self.seen = seen
        if isinstance(contents, Grid):
            self.size = (contents.last - contents.first) / contents.step + 1
        else:
            self.size = sp.Add(*(count for _, count in contents.rows))
        self.left = self.size - seen.total()

    def held(self, value: sp.Expr) -> sp.Expr:
        """How many such balls it held at first."""
        if isinstance(self.contents, Table):
            return sp.Add(*(count * indicator(sp.Eq(key[0], value)) for key, count in self.contents.rows))
        steps = (value - self.contents.first) / self.contents.step
        return indicator(Whole(steps) & (steps >= 0) & (value <= self.contents.last))

    def likelihood(self) -> tuple[Boolean, sp.Expr]:
        """Where the known draws are possible, and their probability there."""
        drawn = self.seen.total()
        held = {value: self.held(value) for value in self.seen}
        if isinstance(self.contents, Grid):
            values = sorted(self.seen)
            enough = [sp.Eq(count, 1) for count in self.seen.values()]
            enough += [Whole((value - self.contents.first) / self.contents.step) for value in values]
            enough += [values[0] >= self.contents.first, values[-1] <= self.contents.last] if values else []
            ways = sp.S.One
        else:
            enough = [held[value] >= count for value, count in self.seen.items()]
            ways = sp.Mul(*(choose(held[value], count) * factorial(count) for value, count in self.seen.items()))
        return sp.And(*enough), ways / (choose(self.size, drawn) * factorial(drawn))

    def balls(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        if isinstance(self.contents, Table):
            values = dict.fromkeys(key[0] for key, _ in self.contents.rows)
            return [(value, self.held(value) - self.seen[value]) for value in values]
        if not self.size.is_Integer:
            return None
        limits.check("cells", self.size.p, "an urn")
        grid = (self.contents.first + k * self.contents.step for k in range(self.size))
        return [(value, sp.S.One) for value in grid if value not in self.seen]

    def next_draw(self, own: sp.Symbol, earlier: Sequence[sp.Symbol]) -> Law:
        left = self.left - len(earlier)
        if isinstance(self.contents, Grid) and self.contents.step == 1:
            fresh = sp.And(*(sp.Ne(own, other) for other in (*self.seen, *earlier)))
            return Formula(indicator(fresh) / left, (Span(self.contents.first, self.contents.last, integer=True),))
        if (balls := self.balls()) is None:
            raise Unsupported(
                "an urn of symbolic size must hold consecutive numbers",
                Wording("Write `draw from {1..N}`.", "Write `Urn(1, N)`."),
            )
        gone = (sp.Add(*(indicator(sp.Eq(other, value)) for other in earlier)) for value, _ in balls)
        return Table(tuple(((value,), (count - out) / left) for (value, count), out in zip(balls, gone, strict=True)))

    def next_state(self, state: sp.Expr, drawn: int, draws: int) -> Law | None:
        """The law of the next ball and the state after it. A state's digits count the balls of each kind taken."""
        if (balls := self.balls()) is None or len(balls) > MOST_KINDS:
            return None
        places = (sp.Integer(draws) ** position for position in range(len(balls)))
        return Table(
            tuple(
                ((value, state + place), (count - _digit(state, place, draws)) / (self.left - drawn))
                for (value, count), place in zip(balls, places, strict=True)
            )
        )

    def extreme(self, own: sp.Symbol, summary: Summary, draws: int) -> Law | None:
        """The largest or least of some draws from untouched consecutive numbers."""
        grid = self.contents
        if self.seen or not isinstance(grid, Grid) or grid.step != 1 or summary not in (Summary.MIN, Summary.MAX):
            return None
        if summary is Summary.MAX:
            beyond, span = own - grid.first, Span(grid.first + draws - 1, grid.last, integer=True)
        else:
            beyond, span = grid.last - own, Span(grid.first, grid.last - draws + 1, integer=True)
        return Formula(choose(beyond, draws - 1) / choose(self.size, draws), (span,))

    def deal(self, hands: Sequence[Hand]) -> Table | None:
        """The joint table of the summaries of disjoint hands, by dealing out one class of balls at a time."""
        if (balls := self.balls()) is None:
            return None
        classes: defaultdict[tuple[tuple[sp.Expr, ...], ...], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for value, count in balls:
            classes[tuple(tuple(body(value) for _, body in wanted) for _, wanted in hands)] += count
        if not all(is_plain(value) for key in classes for values in key for value in values):
            return None
        limits.check("cells", 20 * sum(size for size, _ in hands), "the table of hands from an urn")
        states: dict[State, sp.Expr] = {((0, ()),) * len(hands): sp.S.One}
        for key, count in classes.items():
            dealing = {(state, 0): ways for state, ways in states.items()}
            for position, (size, wanted) in enumerate(hands):
                following: defaultdict[tuple[State, int], sp.Expr] = defaultdict(lambda: sp.S.Zero)
                for (state, used), ways in dealing.items():
                    held, so_far = state[position]
                    for more in range(size - held + 1):
                        if (choices := choose(count - used, more)) == 0:
                            break
                        hand = (held + more, _joined(wanted, so_far, key[position], more))
                        following[(*state[:position], hand, *state[position + 1 :]), used + more] += ways * choices
                limits.check("cells", 20 * len(following), "the table of hands from an urn")
                dealing = following
            states = defaultdict(lambda: sp.S.Zero)
            for (state, _), ways in dealing.items():
                states[state] += ways
        deals, left = sp.S.One, self.left
        for size, _ in hands:
            deals, left = deals * choose(left, size), left - size
        full = (state for state in states if all(hand[0] == size for hand, (size, _) in zip(state, hands, strict=True)))
        return Table(tuple((tuple(v for _, values in state for v in values), states[state] / deals) for state in full))


def _joined(
    wanted: Sequence[tuple[Summary, object]], so_far: tuple[sp.Expr, ...], values: tuple[sp.Expr, ...], more: int
) -> tuple[sp.Expr, ...]:
    if not more:
        return so_far
    summaries = [summary for summary, _ in wanted]
    added = (repeated(summary, value, more) for summary, value in zip(summaries, values, strict=True))
    if not so_far:
        return tuple(added)
    return tuple(_combined(summary, old, new) for summary, old, new in zip(summaries, so_far, added, strict=True))


def _combined(summary: Summary, old: sp.Expr, new: sp.Expr) -> sp.Expr:
    if summary in (Summary.MIN, Summary.MAX):
        return min(old, new) if summary is Summary.MIN else max(old, new)
    return COMBINE[summary](old, new)
