"""The law of order statistics of n independent draws with one law. The least has rank 1, and the greatest rank n.

For a density, the draws that have no wanted rank fall into the gaps between those that have, so the joint density is a
multinomial coefficient, times each gap's probability to a power, times the density at each wanted value. For masses,
the k-th is at most z if at least k draws are. The middle of five uniform draws thus has the density 30 z² (1 - z)².
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations_with_replacement, pairwise
from math import comb, factorial, prod

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import chosen
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import BetaRatio, GammaFn
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.grounding.network import Argument
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.model.answers import Marginal, Record
from exactbayes.model.indices import local_symbol
from exactbayes.model.laws import Formula, Table

Point = tuple[sp.Expr, int]
"""A value, and the number of the piece of the law in which it lies."""
_MOST_FACTORS_WRITTEN_OUT = 30


@dataclass(frozen=True, eq=False)
class Ranked(Record):
    """That `value` has this rank among `count` draws, whose law is `one` and distribution function `below`."""

    value: sp.Expr
    rank: sp.Expr
    count: sp.Expr
    one: Marginal
    below: sp.Expr


class OrderStatistics:
    """Of `count` draws that each have the law `one`. Each method declines with None."""

    def __init__(self, one: Marginal, count: sp.Expr, facts: Facts) -> None:
        self.one = one
        self.count = count
        self.facts = facts
        self._below: sp.Expr | None = None

    def in_order(self, ranks: Sequence[sp.Expr]) -> list[sp.Expr] | None:
        """The different ranks, if each is proven to be above the one before."""
        ordered = sorted(dict.fromkeys(ranks), key=lambda k: sum(bool(self.facts.holds(other < k)) for other in ranks))
        return ordered if all(self.facts.holds(low < high) for low, high in pairwise(ordered)) else None

    def law(self, ranks: Sequence[sp.Expr], own: Sequence[sp.Symbol]) -> Formula | Table | None:
        """The joint law of those with these rising ranks. For masses there must be just one."""
        atoms, pieces = self.one.atoms, self.one.pieces
        if not atoms and not any(piece.spans[0].integer for piece in pieces):
            return self._density(ranks, own)
        if len(ranks) > 1 or (atoms and pieces) or len(pieces) > 1:
            return None
        return self._table(ranks[0]) if atoms else self._mass(ranks[0], own[0])

    def _density(self, ranks: Sequence[sp.Expr], own: Sequence[sp.Symbol]) -> Formula | None:
        pieces, [x] = self.one.pieces, self.one.variables
        if not all(self.facts.holds(sp.Eq(low.spans[0].high, high.spans[0].low)) for low, high in pairwise(pieces)):
            return None
        whole = replace(pieces[0].spans[0], high=pieces[-1].spans[0].high, high_open=pieces[-1].spans[0].high_open)
        spans = (whole, *(replace(whole, low=z) for z in own[:-1]))
        gaps = [high - low - 1 for low, high in pairwise((sp.S.Zero, *ranks, self.count + 1))]
        limits.check("terms", comb(len(pieces) + len(own) - 1, len(own)), "the density of these order statistics")
        cases = []
        for places in combinations_with_replacement(range(len(pieces)), len(own)):  # the piece that each lies in
            lying = [(z, pieces[place]) for z, place in zip(own, places, strict=True)]
            facts = self.facts.within_all([*zip(own, spans, strict=True), *((z, one.spans[0]) for z, one in lying)])
            points = [(whole.low, 0), *zip(own, places, strict=True), (whole.high, len(pieces) - 1)]
            factors = [piece.formula.xreplace({x: z}) for z, piece in lying]
            for (low, high), gap in zip(pairwise(points), gaps, strict=True):
                between = self._between(low, high, facts) if gap != 0 else sp.S.One
                if between is None:
                    return None
                factors.append(between**gap)
                if gap != 0 and len(own) == len(pieces) == 1 and self._below is None:
                    self._below = (between if low is points[0] else 1 - between).xreplace({own[0]: x})
            cases.append((sp.And(*(z < piece.spans[0].high for z, piece in lying)), sp.Mul(*factors)))
        return Formula(_arrangements(self.count, gaps) * chosen(cases), spans)

    def _mass(self, rank: sp.Expr, z: sp.Symbol) -> Formula | None:
        [x], [piece] = self.one.variables, self.one.pieces
        [span] = piece.spans
        facts = self.facts.within(z, span)
        # The least is counted from the top, where it is the last.
        low, high, rank = (z, span.high, self.count) if rank == 1 else (span.low, z, rank)
        within = self._between((low, 0), (high, 0), facts)
        if within is None:
            return None
        before = tidy(within - piece.formula.xreplace({x: z}), facts)
        mass = self._at_least(rank, within) - self._at_least(rank, before)
        return Formula(mass if rank == self.count else expanded(mass), (span,))

    def _table(self, rank: sp.Expr) -> Table | None:
        masses = [(value, mass) for (value,), mass in self.one.atoms.items()]
        if not all(value.is_Rational for value, _ in masses):
            return None
        masses.sort(reverse=rank == 1)
        totals = (tidy(total, self.facts) for total in accumulate(mass for _, mass in masses))
        within = [sp.S.Zero, *(self._at_least(self.count if rank == 1 else rank, total) for total in totals)]
        return Table(tuple(((value,), within[k + 1] - within[k]) for k, (value, _) in enumerate(masses)))

    def _at_least(self, rank: sp.Expr, chance: sp.Expr) -> sp.Expr:
        """The probability that so many of the draws do what each does with this chance."""
        n = self.count
        if rank == n:
            return power(chance, n)
        if n.is_Integer and rank.is_Integer and n <= _MOST_FACTORS_WRITTEN_OUT:
            return sp.Add(*(comb(n.p, k) * chance**k * (1 - chance) ** (n - k) for k in range(rank.p, n.p + 1)))
        return tidy(BetaRatio(rank, n - rank + 1, chance), self.facts)

    def _between(self, low: Point, high: Point, facts: Facts) -> sp.Expr | None:
        """The probability that one draw lies from `low` to `high`, if it has a closed form that needs no proviso."""
        (start, first), (end, last), masses = low, high, []
        for place in range(first, last + 1):
            piece = self.one.pieces[place]
            [span] = piece.spans
            part = Span(start if place == first else span.low, end if place == last else span.high, span.integer)
            outcome = over_span(piece.formula, self.one.variables[0], part, facts)
            if not isinstance(outcome, Closed) or outcome.provisos:
                return None
            masses.append(outcome.value)
        return tidy(sp.Add(*masses), facts)

    def record(self, ranks: Sequence[sp.Expr], value: sp.Expr) -> Ranked | None:
        """After `law`, if that was of one order statistic of draws whose density is one formula."""
        return None if self._below is None else Ranked(value, ranks[0], self.count, self.one, self._below)

    def argument(
        self, law: Formula | Table, own: Sequence[sp.Symbol], meanings: Sequence[sp.Expr], spare: Callable[..., str]
    ) -> Argument:
        """How the law was found, where the own symbols stand for these order statistics. `spare` picks a free name."""
        tails = [""] if len(own) == 1 else range(1, len(own) + 1)
        names = {x: local_symbol(spare(*(f"{stem}{k}" for stem in "tuws"))) for x, k in zip(own, tails, strict=True)}
        g = spare("g", "h", "q")
        if isinstance(law, Table):
            reason = "it is at most a value if at least as many draws as its rank are"
            rows = ((sp.Function(g)(value), "=", mass, reason) for (value,), mass in law.rows)
            return f"The mass function {g} of an order statistic, given the law of one draw", tuple(rows)
        reason = "count the ways for the other draws to fall below, between and above"
        if law.spans[0].integer:
            reason = "it is at most a value if at least as many draws as its rank are"
        lines = [(names[x], "=", meaning, "") for x, meaning in zip(own, meanings, strict=True)]
        lines.append((sp.Function(g)(*names.values()), "=", law.density.xreplace(names), reason))
        return f"The law {g} of the order statistics, given the law of one draw", tuple(lines)


def _arrangements(count: sp.Expr, gaps: Sequence[sp.Expr]) -> sp.Expr:
    """The number of ways to put so many of the draws into each gap, and one at each place between two gaps."""
    *others, widest = sorted(gaps, key=lambda gap: gap if gap.is_Integer else sp.oo)
    if all(gap.is_Integer for gap in others) and count - widest <= _MOST_FACTORS_WRITTEN_OUT:
        return sp.Mul(*(count - k for k in range(count - widest))) / prod(factorial(gap.p) for gap in others)
    return GammaFn(count + 1) / sp.Mul(*(GammaFn(gap + 1) for gap in gaps if gap != 0))
