"""Draws without replacement.

They are exchangeable, so only those that are mentioned count, in any order. The known draws are taken out first, and
give a likelihood. The others get a law one by one, or as hands of which only summaries are wanted. From 3 red and
2 blue balls, with the fifth draw seen to be red, the first is red with chance 2/4.
"""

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
from exactbayes.cutoffs import MOST_URN_KINDS
from exactbayes.errors import Unsupported, Wording
from exactbayes.inference.grounding.statistics import COMBINE, repeated
from exactbayes.model.evaluation import compiled, is_plain
from exactbayes.model.laws import Formula, Law, Table, UniformGrid
from exactbayes.model.sequences import Summary

Hand = tuple[int, Sequence[tuple[Summary, Callable[[sp.Expr], sp.Expr]]]]
"""A number of draws, and the summaries wanted of them, each with its body as a function of one ball."""
Deal = tuple[tuple[int, tuple[sp.Expr, ...]], ...]
"""For each hand, how many balls it holds so far, and their summaries."""
_COMBINE = COMBINE | {Summary.MIN: min, Summary.MAX: max}  # on numbers, far quicker than sympy's


def _digit(number: sp.Expr, place: sp.Integer, base: int) -> sp.Expr:
    return sp.floor(number / place) - base * sp.floor(number / (place * base))


def _choose(n: sp.Expr, k: int) -> sp.Expr:
    if n.is_Integer:
        return to_rational(compiled(Choose(n, sp.Integer(k)), ())(())) if n >= 0 else sp.S.Zero
    return sp.Mul(*(n - j for j in range(k))) / factorial(k) if k <= 2 else Choose(n, sp.Integer(k))


class UrnContents:
    """What is left in an urn after the draws whose values are known."""

    def __init__(self, contents: Table | UniformGrid, seen: Counter[sp.Expr]) -> None:
        self.contents = contents
        self.seen = seen
        if isinstance(contents, UniformGrid):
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
        if isinstance(self.contents, UniformGrid):
            values = sorted(self.seen)
            enough = [sp.Eq(count, 1) for count in self.seen.values()]
            enough += [Whole((value - self.contents.first) / self.contents.step) for value in values]
            if values:
                enough += [values[0] >= self.contents.first, values[-1] <= self.contents.last]
            ways = sp.S.One
        else:
            held = {value: self.held(value) for value in self.seen}
            enough = [held[value] >= count for value, count in self.seen.items()]
            ways = sp.Mul(*(_choose(held[value], count) * factorial(count) for value, count in self.seen.items()))
        return sp.And(*enough), ways / (_choose(self.size, drawn) * factorial(drawn))

    def balls(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        """Each value with how many such balls are left; None for a grid of symbolic size."""
        if isinstance(self.contents, Table):
            values = dict.fromkeys(key[0] for key, _ in self.contents.rows)
            return [(value, self.held(value) - self.seen[value]) for value in values]
        if not self.size.is_Integer:
            return None
        limits.check("cells", self.size.p, "an urn")
        grid = (self.contents.first + k * self.contents.step for k in range(self.size))
        return [(value, sp.S.One) for value in grid if value not in self.seen]

    def next_draw(self, own: sp.Symbol, earlier: Sequence[sp.Symbol]) -> Law:
        """The law of a draw, given the unknown draws before it."""
        left = self.left - len(earlier)
        if isinstance(self.contents, UniformGrid) and self.contents.step == 1:
            unused = sp.And(*(sp.Ne(own, other) for other in (*self.seen, *earlier)))
            return Formula(indicator(unused) / left, (Span(self.contents.first, self.contents.last, integer=True),))
        balls = self.balls()
        if balls is None:
            raise Unsupported(
                "an urn of symbolic size must hold consecutive numbers",
                Wording("Write `draw from {1..N}`.", "Write `Urn(1, N)`."),
            )
        gone = (sp.Add(*(indicator(sp.Eq(other, value)) for other in earlier)) for value, _ in balls)
        return Table(tuple(((value,), (count - out) / left) for (value, count), out in zip(balls, gone, strict=True)))

    def next_state(self, state: sp.Expr, drawn: int, draws: int) -> Law | None:
        """The law of the next ball and the state after it. A state's digits count the balls of each kind taken."""
        balls = self.balls()
        if balls is None or len(balls) > MOST_URN_KINDS:
            return None
        places = (sp.Integer(draws) ** position for position in range(len(balls)))
        return Table(
            tuple(
                ((value, state + place), (count - _digit(state, place, draws)) / (self.left - drawn))
                for (value, count), place in zip(balls, places, strict=True)
            )
        )

    def extreme(self, own: sp.Symbol, summary: Summary, draws: int) -> Law | None:
        """The law of the largest or least of some draws from untouched consecutive numbers; else None."""
        grid = self.contents
        if (
            self.seen
            or not isinstance(grid, UniformGrid)
            or grid.step != 1
            or summary not in (Summary.MIN, Summary.MAX)
        ):
            return None
        if summary is Summary.MAX:
            beyond, span = own - grid.first, Span(grid.first + draws - 1, grid.last, integer=True)
        else:
            beyond, span = grid.last - own, Span(grid.first, grid.last - draws + 1, integer=True)
        return Formula(_choose(beyond, draws - 1) / _choose(self.size, draws), (span,))

    def deal(self, hands: Sequence[Hand]) -> Table | None:
        """The joint table of the summaries of disjoint hands, by dealing out one class of balls at a time."""
        balls = self.balls()
        if balls is None:
            return None
        classes: defaultdict[tuple[tuple[sp.Expr, ...], ...], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for value, count in balls:
            classes[tuple(tuple(body(value) for _, body in wanted) for _, wanted in hands)] += count
        if not all(is_plain(value) for key in classes for values in key for value in values):
            return None
        limits.check("cells", 20 * sum(size for size, _ in hands), "the table of hands from an urn")
        ways: dict[Deal, sp.Expr] = {((0, ()),) * len(hands): sp.S.One}
        for values, count in classes.items():
            ways = _with_class(ways, hands, values, count)
        all_ways, left = sp.S.One, self.left
        for size, _ in hands:
            all_ways, left = all_ways * _choose(left, size), left - size
        full = (deal for deal in ways if [held for held, _ in deal] == [size for size, _ in hands])
        return Table(tuple((tuple(v for _, values in deal for v in values), ways[deal] / all_ways) for deal in full))


def _with_class(
    before: dict[Deal, sp.Expr], hands: Sequence[Hand], values: tuple[tuple[sp.Expr, ...], ...], count: sp.Expr
) -> dict[Deal, sp.Expr]:
    """The ways to reach each deal, once the hands may also take from `count` balls that have these values."""
    dealing = {(deal, 0): ways for deal, ways in before.items()}
    for position, (size, wanted) in enumerate(hands):
        following: defaultdict[tuple[Deal, int], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for (deal, used), ways in dealing.items():
            held, so_far = deal[position]
            for more in range(size - held + 1):
                choices = _choose(count - used, more)
                if choices == 0:
                    break
                hand = (held + more, _joined(wanted, so_far, values[position], more))
                following[(*deal[:position], hand, *deal[position + 1 :]), used + more] += ways * choices
        limits.check("cells", 20 * len(following), "the table of hands from an urn")
        dealing = following
    after: defaultdict[Deal, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for (deal, _), ways in dealing.items():
        after[deal] += ways
    return after


def _joined(
    wanted: Sequence[tuple[Summary, object]], so_far: tuple[sp.Expr, ...], values: tuple[sp.Expr, ...], more: int
) -> tuple[sp.Expr, ...]:
    """A hand's summaries once it has `more` balls with these values."""
    if not more:
        return so_far
    added = [repeated(summary, value, more) for (summary, _), value in zip(wanted, values, strict=True)]
    if not so_far:
        return tuple(added)
    return tuple(_COMBINE[summary](old, new) for (summary, _), old, new in zip(wanted, so_far, added, strict=True))
