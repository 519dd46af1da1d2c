"""The law of summaries of n independent draws with one law, without writing the draws out.

A sum of draws from a closed family has the law that the family declares: n Poisson(m) draws add up to Poisson(n m).
Otherwise the law of a single term is solved for. A table gives a power of a polynomial, or multinomial counts of its
values; a density gives a spline; and either gives the `order_statistics`. Each method declines with None.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import comb, lcm
from typing import NamedTuple

import sympy as sp
from flint import fmpq_poly
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import chosen, fresh
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import (
    FEW_COUNTED_CLASSES,
    MOST_COUNT_COMPOSITIONS,
    MOST_COUNTED_CLASSES,
    WIDEST_MEAN_VALUE_GAP,
)
from exactbayes.inference.grounding import splines
from exactbayes.inference.grounding.network import Argument
from exactbayes.inference.grounding.order_statistics import OrderStatistics
from exactbayes.inference.grounding.statistics import expanded, repeated
from exactbayes.inference.naming.recognize import normalized, recognize
from exactbayes.model.answers import Marginal, Record
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Law, Named, Point, Table
from exactbayes.model.sequences import Element, Summary


class Want(NamedTuple):
    """A summary, with its body in the elements of one draw."""

    kind: Summary
    body: sp.Expr
    rank: sp.Expr | None
    """Of an order statistic, the least and the greatest among them."""
    meaning: sp.Expr


Wanted = Sequence[Want]


@dataclass(frozen=True)
class SummaryLaws:
    """New variables with their laws, and each wanted summary in terms of them."""

    parts: tuple[tuple[tuple[sp.Symbol, ...], Law], ...]
    values: tuple[sp.Expr, ...]
    argument: Argument | None = None
    provisos: tuple[Boolean, ...] = ()
    record: Record | None = None
    """What a textbook's layout of the argument needs."""


def _named(name: str, arguments: tuple[sp.Basic, ...]) -> Named:
    return Named(FAMILIES[name], arguments)


class IidSummaries:
    """`count` draws. `name(k)` is the k-th new variable; `law_of` and `marginal` tell of a single draw.

    `spare` picks the first of some names that the problem leaves free.
    """

    def __init__(
        self,
        count: sp.Expr,
        facts: Facts,
        name: Callable[[int], sp.Symbol],
        law_of: Callable[[Element], Law | None],
        marginal: Callable[..., Marginal],
        spare: Callable[..., str],
    ) -> None:
        self.spare = spare
        self.count = count
        self.facts = facts
        self.name = name
        self.law_of = law_of
        self.marginal = marginal

    def laws(self, wanted: Wanted) -> SummaryLaws | None:
        if found := self.polynomial(wanted):
            return found
        bodies, ranks = list(dict.fromkeys(one.body for one in wanted)), [one.rank for one in wanted]
        if any(one.kind is Summary.PRODUCT for one in wanted):
            return None
        one = normalized(self.marginal(*bodies), self.facts)
        if not one.pieces and len(one.atoms) == 1 and len(wanted) == 1:
            [(value,)] = one.atoms
            return self._single(Point(repeated(wanted[0].kind, value, self.count)))
        if len(bodies) == 1 and None not in ranks and (found := self._in_order(one, wanted)):
            return found
        if one.pieces:
            return self._sum_of_density(one) if ranks == [None] else None
        classes = [(tuple(key[bodies.index(each.body)] for each in wanted), mass) for key, mass in one.atoms.items()]
        if ranks == [None] and (found := self._sum_of_values([(value, mass) for (value,), mass in classes])):
            return found
        return self._by_counts(ranks, classes)

    def _in_order(self, one: Marginal, wanted: Wanted) -> SummaryLaws | None:
        statistics = OrderStatistics(one, self.count, self.facts)
        ranks = statistics.in_order([each.rank for each in wanted])
        own = tuple(map(self.name, range(len(ranks or ()))))
        law = statistics.law(ranks, own) if ranks else None
        if not (ranks and law):
            return None
        values = tuple(own[ranks.index(each.rank)] for each in wanted)
        meanings = dict(zip(values, (each.meaning for each in wanted), strict=True))
        is_extreme = all(each.kind is not Summary.SORTED for each in wanted)
        argument = None if is_extreme else statistics.argument(law, own, [meanings[x] for x in own], self.spare)
        return SummaryLaws(((own, law),), values, argument, record=statistics.record(ranks, meanings[own[0]]))

    def _single(self, total: Law, value: Callable[[sp.Symbol], sp.Expr] = lambda total: total) -> SummaryLaws:
        return SummaryLaws((((self.name(0),), total),), (value(self.name(0)),))

    def polynomial(self, wanted: Wanted) -> SummaryLaws | None:
        """The laws for sums that are linear in a draw from a closed family; for normal draws, quadratic."""
        draws = set().union(*(one.body.atoms(Element) for one in wanted))
        if len(draws) != 1 or any(one.kind is not Summary.SUM for one in wanted):
            return None
        [draw] = draws
        each, x = self.law_of(draw), fresh()
        if not isinstance(each, Named) or not each.family.sum_of:
            return None
        n, total, spread = self.count, self.name(0), self.name(1)
        powers = {sp.S.One: n, x: total}
        parts: list[tuple[tuple[sp.Symbol, ...], Law]] = [((total,), _named(*each.family.sum_of(n, *each.arguments)))]
        bodies = [sp.Add.make_args(expanded(one.body.xreplace({draw: x}))) for one in wanted]
        terms = [[term.as_independent(x, as_Add=False) for term in body] for body in bodies]
        monomials = {monomial for body in terms for _, monomial in body}
        if monomials - {1} == {x**2} and len(wanted) == 1:
            return None  # a lone sum of squares has a law of its own
        if x**2 in monomials and each.family.squared_deviations_of and self.facts.holds(n >= 2):
            powers[x**2] = spread + total**2 / n
            parts.append(((spread,), _named(*each.family.squared_deviations_of(n, *each.arguments))))
        if not monomials <= powers.keys():
            return None
        values = (sp.Add(*(constant * powers[monomial] for constant, monomial in body)) for body in terms)
        return SummaryLaws(tuple(parts), tuple(values))

    def _sum_of_values(self, masses: list[tuple[sp.Expr, sp.Expr]]) -> SummaryLaws | None:
        """The law of the sum of terms that have these values, each with its mass."""
        n = self.count
        if len(masses) == 2:
            (low, _), (high, chance) = masses
            return self._single(_named("Binomial", (n, chance)), lambda hits: low * n + (high - low) * hits)
        if not all(value.is_Rational for value, _ in masses):
            return None
        if not (n.is_Integer and all(mass.is_Rational for _, mass in masses)):
            return None
        low, scale = min(value for value, _ in masses), lcm(*(value.q for value, _ in masses))
        steps = {int((value - low) * scale): to_fmpq(mass) for value, mass in masses}
        if max(steps) > WIDEST_MEAN_VALUE_GAP * len(steps):
            return None
        limits.check("cells", max(steps) * n.p * max(1, n.p // 1000), "the table of a sum")
        totals = fmpq_poly([steps.get(k, 0) for k in range(max(steps) + 1)]) ** n.p
        rows = (
            ((low * n + sp.Rational(k, scale),), to_rational(mass)) for k, mass in enumerate(totals.coeffs()) if mass
        )
        return self._single(Table(tuple(rows)))

    def _by_counts(
        self, ranks: list[sp.Expr | None], classes: list[tuple[tuple[sp.Expr, ...], sp.Expr]]
    ) -> SummaryLaws | None:
        """The multinomial law of how many draws fall in each class, from which any summaries follow."""
        n, size = self.count, len(classes)
        if not 1 < size <= MOST_COUNTED_CLASSES:
            return None
        if n.is_Integer and size > FEW_COUNTED_CLASSES and comb(n.p + size - 1, size - 1) > MOST_COUNT_COMPOSITIONS:
            return None
        counts = tuple(map(self.name, range(size)))
        values = []
        for position, rank in enumerate(ranks):
            pairs = [(key[position], count) for (key, _), count in zip(classes, counts, strict=True)]
            if rank is None:
                values.append(sp.Add(*(value * count for value, count in pairs)))
                continue
            if not all(value.is_Rational for value, _ in pairs):
                return None
            # The greatest is the first from the top.
            pairs.sort(key=lambda pair: pair[0], reverse=rank == n)
            reached = [count > 0 for _, count in pairs]
            if rank not in (1, n):
                reached = [total >= rank for total in accumulate(count for _, count in pairs)]
            values.append(chosen([(holds, value) for holds, (value, _) in zip(reached, pairs, strict=True)]))
        return SummaryLaws(
            ((counts, _named("Multinomial", (n, sp.Tuple(*(mass for _, mass in classes))))),), tuple(values)
        )

    def _sum_of_density(self, one: Marginal) -> SummaryLaws | None:
        """The law of the sum of terms whose law `one` is a formula."""
        each = recognize(one, self.facts, None)
        if each and each.family.sum_of:
            return self._single(_named(*each.family.sum_of(self.count, *each.arguments)))
        pieces = splines.sum_of(one, self.count.p, self.name(0)) if self.count.is_Integer else None
        return self._single(pieces) if pieces else None
