"""The factors of an event, a formula or a weight, once it is known which variables are finite.

Each is tabulated over the finite variables that it holds, and the others stay in the entries. For two dice, the event
a + b = 4 gives a table with the entry 1 at (1, 3), (2, 2) and (3, 1). An equation in a continuous variable gives a
delta.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.solving.regions import cells
from exactbayes.inference.elimination.deferral import has_many_values
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.narrowing import Narrower
from exactbayes.inference.elimination.observed import settings
from exactbayes.inference.elimination.table_cache import table_cache_of
from exactbayes.inference.elimination.tables import Factor, FiniteDomains, finite_among, rows_of
from exactbayes.inference.elimination.tabulation import (
    Scope,
    tabulated_at,
)
from exactbayes.inference.elimination.vectorized import Columns
from exactbayes.inference.elimination.weights import EVERYWHERE, Region, Weight
from exactbayes.model.evaluation import Row, compiled, is_native


class FormulaFactors:
    """The `domains` and the `integrator` may go on learning of variables, as a network's nodes are added."""

    def __init__(self, domains: FiniteDomains, integrator: Integrator, narrower: Narrower) -> None:
        self.domains = domains
        self.integrator = integrator
        self.narrower = narrower

    def of_event(self, event: Boolean) -> Sequence[Factor]:
        return self._recalled(event, self._of_event)

    def of_formula(self, formula: sp.Expr) -> Sequence[Factor]:
        return self._recalled(formula, self._of_formula)

    def may_defer(self, symbols: Collection[sp.Symbol]) -> bool:
        """Whether a weight that holds these is better tabulated after its integrals."""
        return not self.integrator.variables.isdisjoint(symbols) and has_many_values(
            finite_among(symbols, self.domains), self.domains
        )

    def of_weights(self, switches: Scope, weights: dict[Row, Weight]) -> list[Factor]:
        """The factors of a weight that is given for each setting of the switches."""
        if not switches:
            return self.of_weight(weights[()])
        scope = finite_among((symbol for weight in weights.values() for symbol in weight.free_symbols), self.domains)
        limits.check("cells", len(weights) * prod(len(self.domains[symbol]) for symbol in scope), "a table")
        rows = Columns.over(scope, self.domains)
        parts = [(setting, tabulated_at(weight, rows)) for setting, weight in weights.items()]
        return [Factor.stacked(switches + scope, parts)]

    def of_weight(self, weight: Weight) -> list[Factor]:
        """What no finite variable touches is a factor of its own, which keeps the table numeric."""
        scope = finite_among(weight.free_symbols, self.domains)
        is_simple = len(weight.terms) == 1 and not (weight.terms[0][0].pins or weight.terms[0][0].deltas)
        if not scope or (is_simple and self.may_defer(weight.free_symbols)):
            return [Factor.of((), {(): weight})]
        apart = []
        if len(weight.terms) == 1 and not (region := weight.terms[0][0]).pins:
            constant, value = weight.terms[0][1].as_independent(*scope, as_Add=False)
            own = Region(
                frozenset(part for part in region.conditions if not part.free_symbols.isdisjoint(scope)), region.deltas
            )
            rest = region._replace(conditions=region.conditions - own.conditions, deltas=frozenset())
            if constant != 1 or rest != EVERYWHERE:
                apart = [Factor.of((), {(): Weight.of(constant, region=rest)})]
            weight = Weight.of(value, region=own)
        return [*apart, tabulated_at(weight, Columns.over(scope, self.domains))]

    def _recalled(self, expression: sp.Basic, factors_of: Callable[[sp.Basic], list[Factor]]) -> Sequence[Factor]:
        """The factors of an event or a formula, which the last question may have made."""
        expression = self.narrower.narrowed(expression)
        kinds = ((s, self.domains.get(s), s in self.integrator.continuous) for s in expression.free_symbols)
        return table_cache_of(self.integrator.ranges).recall(
            (expression, frozenset(kinds)), partial(factors_of, expression)
        )

    def _of_formula(self, formula: sp.Expr) -> list[Factor]:
        return self.of_weight(Weight.of(formula))

    def _of_event(self, event: Boolean) -> list[Factor]:
        continuous = self.integrator.continuous
        if not any(equation.free_symbols & continuous for equation in event.atoms(sp.Eq, sp.Ne)):
            return self._solved(event) or self.of_weight(Weight.of(1, event))
        scope = finite_among(event.free_symbols, self.domains)
        entries = {}
        for row, setting in settings(scope, self.domains):
            known = event.xreplace(setting)
            parts = []
            for cell in (
                [frozenset({known})] if isinstance(known, sp.Eq) else cells(known, self.integrator.ranges.facts)
            ):
                equations = {part for part in cell if isinstance(part, sp.Eq) and part.free_symbols & continuous}
                deltas = frozenset(equation.lhs - equation.rhs for equation in equations)
                parts.append(Weight.of(1, *(cell - equations), region=Region(deltas=deltas)))
            entries[row] = Weight.sum(parts)
        return [Factor.of(scope, entries)]

    def _solved(self, event: Boolean) -> list[Factor]:
        """A linear equation between finite variables lists its solutions, without trying every combination."""
        scope = finite_among(event.free_symbols, self.domains)
        if not (isinstance(event, sp.Eq) and len(scope) > 1 and is_native(event, scope)):
            return []
        *others, last = sorted(scope, key=lambda symbol: len(self.domains[symbol]))
        rest, term = (event.lhs - event.rhs).as_independent(last, as_Add=True)
        values = set(self.domains[last])
        if not (term / last).is_Rational or term == 0 or not all(hasattr(value, "denominator") for value in values):
            return []
        solution = compiled(-rest * last / term, others)
        rows = ((*row, solution(row)) for row in rows_of(tuple(others), self.domains))
        return [Factor((*others, last), {row: 1 for row in rows if row[-1] in values})]
