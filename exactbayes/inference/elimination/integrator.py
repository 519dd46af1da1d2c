"""Removing one variable that is not finite from a weight.

`without(weight, x)` is the sum or the integral of the weight over x. Each term goes the first of these ways that fits:

1. If x is pinned to a value, that value is put in.
2. Formulas are split at their kinks in x, a whole x by its remainders, and a floor by its values (`kinks`).
3. If x is in an observed equation or in another variable's pin, that is solved for x (`change_of_variables`).
4. The conditions become spans for x, and the rules of calculus take each (`rule_integration`).
5. If that fails and x has few whole values, they are put in one by one.

So the weight |x| on -1 < x < 2 is split at 0, and the rules give 1/2 + 2. Each sum and integral leaves a `Step`.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.integration.task import unevaluated
from exactbayes.cutoffs import MOST_NESTED_FLOORS, MOST_NESTED_REMAINDERS, MOST_TERMS_ADDED_AT_ONCE
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination import kinks
from exactbayes.inference.elimination.change_of_variables import by_equation, equation_in
from exactbayes.inference.elimination.integration_state import IntegrationState, Stuck, described
from exactbayes.inference.elimination.law_weights import as_normalizer
from exactbayes.inference.elimination.rule_integration import ADDING_THE_TERMS, bound_twin, by_rule, spans_in
from exactbayes.inference.elimination.weights import Region, Weight, WeightTerm, substituted_term
from exactbayes.steps import Step


class Integrator(IntegrationState):
    smooth = kinks.smooth_terms
    slices = spans_in

    def without(self, weight: Weight, x: sp.Symbol, depth: int = 0) -> Weight:
        """The weight with `x` summed or integrated out. `depth` counts the splits that led here."""
        parts: list[WeightTerm | None] = []
        for region, value in weight.terms:
            pinned = dict(region.pins).get(x)
            if pinned is not None:
                if pinned.args:
                    limits.check("terms", _size(value) * _size(pinned) // 100, "a formula")
                parts.append(substituted_term(region._replace(pins=region.pins - {(x, pinned)}), value, {x: pinned}))
                continue
            # Its range may have been dropped from the conditions while it was a fact.
            span = self.ranges.span(x).closure
            for term in self.smooth(region.where(span.conditions(x)), value, x):
                parts += self._remove(*term, x, depth)
        return Weight(filter(None, parts))

    def total(self, weight: Weight, own: tuple[sp.Symbol, ...]) -> sp.Expr | None:
        """The normalizer of a law as a function of its parents, or None if it is infinite."""
        # The variable's range may be narrower than this weight, so twins that have no range take its place.
        twins = {symbol: bound_twin(symbol) for symbol in own}
        weight = weight.renamed(twins)
        inner = replace(self, variables=self.variables | set(twins.values()), closed_only=False, steps=[])
        for symbol in reversed(twins.values()):
            weight = inner.without(weight, symbol)
        return as_normalizer(weight, self.ranges.around(weight.free_symbols))

    def _remove(self, region: Region, value: sp.Expr, x: sp.Symbol, depth: int) -> list[WeightTerm | None]:
        steps_before = len(self.steps)
        try:
            return self._by_algebra(region, value, x, depth)
        except Unsupported:
            values = self._few_values(region, value, x)
            if values is None:
                raise
            del self.steps[steps_before:]
            return self._term_by_term(region, value, x, values)

    def _by_algebra(self, region: Region, value: sp.Expr, x: sp.Symbol, depth: int) -> list[WeightTerm | None]:
        if x in region.counted and depth < MOST_NESTED_REMAINDERS and kinks.has_period(region, value, x):
            parts = []
            for image, term in kinks.by_remainders(region, value, x, self.facts(region, value, x)):
                self.steps.append(Step("taking one remainder at a time", x, image))
                parts += self._remove(*term, x, depth + 1)
            return parts
        stair = kinks.simplest_stair(region, value, x)
        if stair is not None:
            if depth >= MOST_NESTED_FLOORS:
                raise Stuck(f"{described(stair)} is nested too deeply")
            weight, k = kinks.with_stair_as_variable(region, value, stair)
            self.variables.add(k)
            return list(self.without(self.without(weight, x, depth + 1), k, depth + 1).terms)
        equation = equation_in(region, x)
        if equation is None:
            return by_rule(self, region, value, x)
        solved, unsolved = by_equation(self, region, value, x, *equation)
        return [*solved, *self._remove(*unsolved, x, 0)] if unsolved else solved

    def _few_values(self, region: Region, value: sp.Expr, x: sp.Symbol) -> range | None:
        if x not in region.counted:
            return None
        bounds = self.facts(region, value).bounds(x)
        if bounds.low.is_Rational and bounds.high.is_Rational and bounds.high - bounds.low <= MOST_TERMS_ADDED_AT_ONCE:
            return range(sp.ceiling(bounds.low), sp.floor(bounds.high) + 1)
        return None

    def _term_by_term(self, region: Region, value: sp.Expr, x: sp.Symbol, values: range) -> list[WeightTerm | None]:
        region = region._replace(counted=region.counted - {x})
        parts = [substituted_term(region, value, {x: sp.Integer(k)}) for k in values]
        shared = {condition for condition in _stated(region) if x not in condition.free_symbols}

        def summand(where: Region, formula: sp.Expr) -> sp.Expr:
            for condition in in_fixed_order(_stated(where) - shared):
                formula = Choice(condition, formula, sp.S.Zero)
            return formula

        before = unevaluated(sp.Sum, summand(region, value), x, sp.Integer(values.start), sp.Integer(values.stop - 1))
        self.steps.append(Step(ADDING_THE_TERMS, before, sp.Add(*(summand(*part) for part in parts if part))))
        return parts


def _stated(region: Region) -> frozenset[sp.Basic]:
    """Its conditions, with its deltas and pins as equations."""
    sides = (*region.pins, *((delta, sp.S.Zero) for delta in region.deltas))
    return region.conditions.union(sp.Eq(*pair, evaluate=False) for pair in sides)


@lru_cache(maxsize=4096)
def _size(value: sp.Basic) -> int:
    """The nodes in the formula written out, although its repeated parts are stored once."""
    return 1 + sum(map(_size, value.args))
