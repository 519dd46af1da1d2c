"""The weight of each kind of law, and that weight as a likelihood once its variables are observed.

A density becomes a formula on conditions, a mass function also counts its variable, and a single value is a pin.
So Poisson(2) for k is e^(-2) 2^k/k! with k counted and k >= 0.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Choice, Label, Lookup, Whole, indicator
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import InvalidDistribution, Unsupported, Wording
from exactbayes.inference.elimination.weights import Region, Weight, settled_term
from exactbayes.inference.grounding.supports import spans_of
from exactbayes.model.evaluation import TableMass, is_plain
from exactbayes.model.guarded_laws import GuardedLaws
from exactbayes.model.laws import Formula, Law, Mixture, Named, Point, Table, Truncated, UniformGrid, nested

Own = tuple[sp.Symbol, ...]
Normalizer = Callable[[Weight, Own], sp.Expr | None]
"""The integral of a weight over some variables, or None if it is infinite."""


@dataclass
class LawWeigher:
    """With `tabular`, the variables are about to take plain values, so a table is one look-up instead of many pins.

    With `pointwise`, an observation may fix them, so the density at an end of its range matters.
    """

    own: Own
    total: Normalizer
    tabular: bool = False
    pointwise: bool = False

    def of_cases(self, cases: GuardedLaws) -> Weight:
        return Weight.sum(self.of(law) * (1 if holds is sp.true else Weight.of(1, holds)) for holds, law in cases)

    def of(self, law: Law) -> Weight:
        own = self.own
        match law:
            case Point(value):
                return self._pinned((value,), sp.S.One)
            case Table(rows, proportional):
                return self._table(rows, sp.Add(*(weight for _, weight in rows)) if proportional else sp.S.One)
            case UniformGrid():
                return self._grid(law)
            case Named(family, arguments):
                spans = spans_of(law, own)
                if self.pointwise and family.shape_at_zero and family.shape_at_zero(*arguments).free_symbols:
                    spans = (spans[0].closure,)  # at 0 the power says that the shape is 1, or the density 0
                weight = self._on(family.density(own if family.size else own[0], *arguments), spans)
                if not family.total:
                    return weight
                last = family.total(*arguments) - sp.Add(*own[:-1])
                pin = Region(pins=frozenset({(own[-1], last)}))
                if self.tabular:
                    return weight * Weight.of(1, own[-1] >= 0, region=pin)
                return weight.substituted({own[-1]: last}) * Weight.of(1, region=pin)
            case Formula(density, spans, proportional):
                weight = self._on(density, spans)
                return self._normalized(weight, law) if proportional else weight
            case Mixture(parts):
                return Weight.sum(self.of(part) * share for share, part in parts)
            case Truncated(inner, span):
                cut = Weight.of(1, *span.conditions(own[0]))
                if isinstance(inner, Formula):
                    inner = Formula(inner.density, inner.spans)
                return self._normalized(LawWeigher(own, self.total, pointwise=self.pointwise).of(inner) * cut, law)
        raise Unsupported(
            "an urn or a Jeffreys prior cannot be mixed or truncated",
            Wording("Give it a line of its own.", "Use it by itself."),
        )

    def _pinned(self, values: tuple[sp.Expr, ...], weight: sp.Expr) -> Weight:
        return Weight.of(weight, region=Region(pins=frozenset(zip(self.own, values, strict=True))))

    def _table(self, rows: tuple[tuple[tuple[sp.Expr, ...], sp.Expr], ...], total: sp.Expr) -> Weight:
        if not (self.tabular and all(is_plain(value) for key, _ in rows for value in key)):
            return Weight.sum(self._pinned(key, weight / total) for key, weight in rows)
        weights: dict[tuple[sp.Expr, ...], sp.Expr] = {}
        for key, weight in rows:
            weights[key] = weights[key] + weight if key in weights else weight
        keys = sp.Tuple(*(sp.Tuple(*key, sympify=False) for key in weights), sympify=False)
        mass = TableMass(sp.Tuple(*self.own), keys, sp.Tuple(*weights.values(), sympify=False))
        return Weight.of(mass if total is sp.S.One else mass / total, region=Region(counted=frozenset(self.own)))

    def _grid(self, grid: UniformGrid) -> Weight:
        [x] = self.own
        steps = (grid.last - grid.first) / grid.step
        if grid.step == 1 and not (grid.first.is_Rational and not grid.first.is_Integer):
            return self._on(1 / (steps + 1), (Span(grid.first, grid.last, integer=True),))
        taken = (x - grid.first) / grid.step
        if self.tabular or (grid.step.is_Integer and grid.first.is_Integer):
            whole = [] if self.tabular else [Whole(x)]
            on_grid = (Whole(taken), taken >= 0, taken <= steps, *whole)
            return Weight.of(1 / (sp.floor(steps) + 1), *on_grid, region=Region(counted=frozenset(self.own)))
        if not steps.is_Rational:
            raise Unsupported("a grid of fractions needs a known length", "Count steps: k ~ Uniform{0..n}; p = k/n.")
        count = int(steps) + 1
        limits.check("terms", count, "the number of values in this range")
        return Weight.sum(self._pinned((grid.first + k * grid.step,), sp.Rational(1, count)) for k in range(count))

    def _on(self, density: sp.Expr, spans: tuple[Span, ...]) -> Weight:
        pairs = list(zip(self.own, spans, strict=False))
        conditions = (condition for symbol, span in pairs for condition in span.conditions(symbol))
        counted = frozenset(symbol for symbol, span in pairs if span.integer)
        return Weight.of(density, *conditions, region=Region(counted=counted))

    def _normalized(self, weight: Weight, law: Law) -> Weight:
        total = self.total(weight, self.own)
        if total is None:
            return weight * Weight.of(1, region=Region(improper=frozenset({(law, self.own)})))
        if total == 0:
            raise InvalidDistribution("this law has no mass on its range", "Widen the range, or check the formula.")
        return weight * Weight.of(1 / total)


def as_normalizer(total: Weight, facts: Facts) -> sp.Expr | None:
    """The total weight of a law as one formula in its parents, or None if it is infinite."""
    terms = []
    is_infinite_somewhere = False
    for region, value in total.terms:
        condition = sp.And(*region.conditions)
        holds = facts.holds(condition)
        if holds and region.infinite:
            return None
        if holds is not False:
            is_infinite_somewhere |= region.infinite
            terms.append((sp.true if holds else condition, value))
    if is_infinite_somewhere:
        raise Unsupported("this formula can be normalized for only some values of its parents", "Restrict them.")
    if len(terms) == 1:  # elsewhere the law has no mass, which validation refuses
        return tidy(terms[0][1], facts)
    return tidy(sp.Add(*(value * indicator(condition) for condition, value in terms)), facts)


def needs_normalizer(cases: GuardedLaws) -> GuardedLaws:
    """The cases whose normalizer is found for one value of their finite parents at a time."""
    return tuple(
        (holds, law)
        for holds, law in cases
        if any(isinstance(part, Truncated) or (isinstance(part, Formula) and part.proportional) for part in nested(law))
    )


def observed(weight: Weight, symbols: Own) -> Weight:
    """The weight as a likelihood: these variables are about to take the values that were seen."""
    terms = []
    for region, value in weight.terms:
        pins = {symbol: pinned for symbol, pinned in region.pins if symbol in symbols}
        continuous = [symbol for symbol in symbols if symbol not in pins and symbol not in region.counted]
        words = {symbol for symbol, pinned in pins.items() if _is_word(pinned)}
        seen = region.where(sp.Eq(symbol, pins[symbol]) for symbol in words)._replace(
            deltas=region.deltas.union(pinned - symbol for symbol, pinned in pins.items() if symbol not in words),
            pins=region.pins.difference(pins.items()),
            counted=region.counted.difference(symbols),
            order=region.order + len(continuous),
        )
        terms.append(settled_term(seen, value))
    return Weight(filter(None, terms))


def _is_word(value: sp.Expr) -> bool:
    if isinstance(value, Choice):
        return any(map(_is_word, value.args[1:]))
    return any(map(_is_word, value.args[2])) if isinstance(value, Lookup) else isinstance(value, Label)
