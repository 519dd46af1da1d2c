"""The law of summaries of n independent draws with one law, without writing the draws out.

A sum of draws from a closed family has the law that the family declares: n Poisson(m) draws add up to Poisson(n m).
Otherwise the law of a single term is solved for. A table gives a power of a polynomial, or multinomial counts of its
values; a density gives a spline or an order statistic. Each method declines with None.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import comb, lcm

import sympy as sp
from flint import fmpq_poly

from exactbayes import limits
from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice, fresh
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.over_spans import over_span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import (
    FEW_COUNTED_CLASSES,
    MOST_COUNT_COMPOSITIONS,
    MOST_COUNTED_CLASSES,
    WIDEST_MEAN_VALUE_GAP,
)
from exactbayes.inference.grounding import splines
from exactbayes.inference.grounding.statistics import expanded, repeated
from exactbayes.inference.naming.recognize import normalized, recognize
from exactbayes.model.answers import Marginal
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Law, Named, Point, Table
from exactbayes.model.sequences import Element, Summary

Wanted = Sequence[tuple[Summary, sp.Expr]]
"""Each summary with its body, in the elements of one draw."""


@dataclass(frozen=True)
class SummaryLaws:
    """New variables with their laws, and each wanted summary in terms of them."""

    parts: tuple[tuple[tuple[sp.Symbol, ...], Law], ...]
    values: tuple[sp.Expr, ...]


def _named(name: str, arguments: tuple[sp.Basic, ...]) -> Named:
    return Named(FAMILIES[name], arguments)


class IidSummaries:
    """`count` draws. `name(k)` is the k-th new variable; `law_of` and `marginal` tell of a single draw."""

    def __init__(
        self,
        count: sp.Expr,
        facts: Facts,
        name: Callable[[int], sp.Symbol],
        law_of: Callable[[Element], Law | None],
        marginal: Callable[..., Marginal],
    ) -> None:
        self.count = count
        self.facts = facts
        self.name = name
        self.law_of = law_of
        self.marginal = marginal

    def laws(self, wanted: Wanted) -> SummaryLaws | None:
        if found := self.polynomial(wanted):
            return found
        summaries, bodies = [summary for summary, _ in wanted], list(dict.fromkeys(body for _, body in wanted))
        if Summary.PRODUCT in summaries:
            return None
        one = normalized(self.marginal(*bodies), self.facts)
        if one.pieces and len(bodies) == 1 and set(summaries) == {Summary.MIN, Summary.MAX}:
            return self._both_ends(one, summaries)
        if one.pieces:
            return self._of_density(one, summaries[0]) if len(wanted) == 1 else None
        classes = [(tuple(key[bodies.index(body)] for _, body in wanted), mass) for key, mass in one.atoms.items()]
        if len(wanted) > 1:
            return self._by_counts(summaries, classes)
        masses = [(value, mass) for (value,), mass in classes]
        return self._of_values(summaries[0], masses) or self._by_counts(summaries, classes)

    def _single(self, total: Law, value: Callable[[sp.Symbol], sp.Expr] = lambda total: total) -> SummaryLaws:
        return SummaryLaws((((self.name(0),), total),), (value(self.name(0)),))

    def polynomial(self, wanted: Wanted) -> SummaryLaws | None:
        """The laws for sums that are linear in a draw from a closed family; for normal draws, quadratic."""
        draws = set().union(*(body.atoms(Element) for _, body in wanted))
        if len(draws) != 1 or any(summary is not Summary.SUM for summary, _ in wanted):
            return None
        [draw] = draws
        each, x = self.law_of(draw), fresh()
        if not isinstance(each, Named) or not each.family.sum_of:
            return None
        n, total, spread = self.count, self.name(0), self.name(1)
        powers = {sp.S.One: n, x: total}
        parts: list[tuple[tuple[sp.Symbol, ...], Law]] = [((total,), _named(*each.family.sum_of(n, *each.arguments)))]
        bodies = [sp.Add.make_args(expanded(body.xreplace({draw: x}))) for _, body in wanted]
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

    def _of_values(self, summary: Summary, masses: list[tuple[sp.Expr, sp.Expr]]) -> SummaryLaws | None:
        """The law of one summary of a term that has these values, each with its mass."""
        n = self.count
        if len(masses) == 1:
            return self._single(Point(repeated(summary, masses[0][0], n)))
        if summary is Summary.SUM and len(masses) == 2:
            (low, _), (high, chance) = masses
            return self._single(_named("Binomial", (n, chance)), lambda hits: low * n + (high - low) * hits)
        if not all(value.is_Rational for value, _ in masses):
            return None
        if summary is not Summary.SUM:
            masses = sorted(masses, reverse=summary is Summary.MIN)
            within = [0, *(power(tidy(total, self.facts), n) for total in accumulate(mass for _, mass in masses))]
            return self._single(Table(tuple(((v,), within[k + 1] - within[k]) for k, (v, _) in enumerate(masses))))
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
        self, summaries: list[Summary], classes: list[tuple[tuple[sp.Expr, ...], sp.Expr]]
    ) -> SummaryLaws | None:
        """The multinomial law of how many draws fall in each class, from which any summaries follow."""
        n, size = self.count, len(classes)
        if not 1 < size <= MOST_COUNTED_CLASSES:
            return None
        if n.is_Integer and size > FEW_COUNTED_CLASSES and comb(n.p + size - 1, size - 1) > MOST_COUNT_COMPOSITIONS:
            return None
        counts = tuple(map(self.name, range(size)))
        values = []
        for position, summary in enumerate(summaries):
            pairs = [(key[position], count) for (key, _), count in zip(classes, counts, strict=True)]
            if summary is Summary.SUM:
                values.append(sp.Add(*(value * count for value, count in pairs)))
                continue
            if not all(value.is_Rational for value, _ in pairs):
                return None
            pairs.sort(key=lambda pair: pair[0], reverse=summary is Summary.MIN)
            extreme = pairs[0][0]
            for value, count in pairs[1:]:
                extreme = Choice(count > 0, value, extreme)
            values.append(extreme)
        return SummaryLaws(
            ((counts, _named("Multinomial", (n, sp.Tuple(*(mass for _, mass in classes))))),), tuple(values)
        )

    def _of_density(self, one: Marginal, summary: Summary) -> SummaryLaws | None:
        """The law of the sum, the least or the greatest of terms whose law `one` is a formula."""
        if summary is Summary.SUM:
            each = recognize(one, self.facts, None)
            if each and each.family.sum_of:
                return self._single(_named(*each.family.sum_of(self.count, *each.arguments)))
            pieces = splines.sum_of(one, self.count.p, self.name(0)) if self.count.is_Integer else None
            return self._single(pieces) if pieces else None
        [x], piece, z, n = one.variables, one.pieces[0], self.name(0), self.count
        [span] = piece.spans
        facts = self.facts.given(*span.conditions(z))
        low, high = (span.low, z) if summary is Summary.MAX else (z, span.high)
        within = _mass(one, low, high, facts)
        if within is None:
            return None
        here = piece.formula.xreplace({x: z})
        if span.integer:
            return self._single(Formula(within**n - tidy(within - here, facts) ** n, (span,)))
        return self._single(Formula(n * within ** (n - 1) * here, (span,)))

    def _both_ends(self, one: Marginal, summaries: list[Summary]) -> SummaryLaws | None:
        """The joint law of the least and the greatest of continuous draws."""
        [x], piece, low, high, n = one.variables, one.pieces[0], self.name(0), self.name(1), self.count
        spans = (piece.spans[0], replace(piece.spans[0], low=low))
        facts = self.facts.within(low, spans[0]).within(high, spans[1])
        if spans[0].integer or not facts.holds(n >= 2):
            return None
        between = _mass(one, low, high, facts)
        if between is None:
            return None
        ends = piece.formula.xreplace({x: low}) * piece.formula.xreplace({x: high})
        joint = Formula(n * (n - 1) * between ** (n - 2) * ends, spans)
        return SummaryLaws(
            (((low, high), joint),), tuple(low if summary is Summary.MIN else high for summary in summaries)
        )


def _mass(one: Marginal, low: sp.Expr, high: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The probability from `low` to `high`, if it has a closed form that needs no proviso."""
    if one.atoms or len(one.pieces) > 1:
        return None
    [x], [piece] = one.variables, one.pieces
    outcome = over_span(piece.formula, x, Span(low, high, piece.spans[0].integer), facts)
    return tidy(outcome.value, facts) if isinstance(outcome, Closed) and not outcome.provisos else None
