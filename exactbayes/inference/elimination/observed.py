"""The weight of a node whose draws were all observed, for each setting of the finite variables that pick its law.

A selector is a condition or a key that picks a row's formula, and a switch is a finite variable in one. With
`y[i] ~ Poisson(a if i <= k else b)`, the selector is i <= k and the switch is k. For each k, the rows fall into two
groups, and each group is one plate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Item, Lookup
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.inference.elimination import plates
from exactbayes.inference.elimination.deferral import has_many_values, tabled
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher, needs_normalizer, observed
from exactbayes.inference.elimination.tables import FiniteDomains, finite_among, rows_of
from exactbayes.inference.elimination.tabulation import Scope
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode, SymbolicRows
from exactbayes.model.evaluation import UNDEFINED, Row, compiled, is_native, symbolic
from exactbayes.model.guarded_laws import GuardedLaws, expressions, filled, symbols_in

_MOST_DEFERRED_GROUPS = 8


def settings(symbols: Scope, domains: FiniteDomains) -> Iterator[tuple[Row, dict[sp.Basic, sp.Basic]]]:
    for row in rows_of(symbols, domains):
        if UNDEFINED not in row:
            yield row, dict(zip(symbols, map(symbolic, row), strict=True))


class ObservedNode:
    def __init__(self, node: DrawNode, domains: FiniteDomains, rules: Integrator) -> None:
        self.node = node
        self.domains = domains
        self.ranges = rules.ranges
        self.numbers = None if isinstance(node.rows, SymbolicRows) else plates.native_rows(node.rows)
        self.cases = node.with_data()[0] if node.is_single else node.cases
        self.selectors = [] if node.is_single else self._selectors()
        choosing = set(symbols_in(needs_normalizer(self.cases))).union(*(part.free_symbols for part in self.selectors))
        self.switches = finite_among(choosing, domains)
        self.unknowns = frozenset(filter(self.ranges.is_random, node.mentions))
        self.facts = self.ranges.facts if node.is_single else self.ranges.around((*node.mentions, *node.data))
        self.densities = LawWeigher(node.own, rules.total, tabular=self.numbers is not None, pointwise=True)
        self._weights: dict[GuardedLaws, Weight] = {}
        self._chosen: dict[Row, GuardedLaws] = {}

    def weights(self) -> tuple[Scope, dict[Row, Weight]]:
        """The switches, and the weight for each row of their values."""
        weight = self._for_all_settings()
        if weight is not None:
            return (), {(): weight}
        return self.switches, {row: self._weight(row, values) for row, values in settings(self.switches, self.domains)}

    def _weight(self, row: Row, setting: dict[sp.Basic, sp.Basic]) -> Weight:
        data, rows = self.node.data, self.node.rows
        if isinstance(rows, SymbolicRows):
            each = self._of_one_draw(filled(self.cases, setting))
            return plates.of_symbols(each, data, rows, self.unknowns, self.ranges, self.facts)
        if self.numbers is None or self.node.is_single:
            return plates.row_by_row(self._of_one_draw(filled(self.cases, setting)), data, rows)
        weight = Weight.of(1)
        for choices, column in self._groups(row).items():
            each = self._of_one_draw(filled(self._cases_for(choices), setting))
            weight *= plates.of_numbers(each, column, self.unknowns, self.facts)
        return weight

    def _for_all_settings(self) -> Weight | None:
        """One weight for all values of a switch that has many, which enters through statistics; or None."""
        if len(self.switches) != 1 or not self.numbers or not has_many_values(self.switches, self.domains):
            return None
        if needs_normalizer(self.cases) or self.unknowns <= self.domains.keys():
            return None
        [x] = self.switches
        groups = [self._groups((value,)) for value in self.domains[x]]
        choices = list(dict.fromkeys(choice for group in groups for choice in group))
        if len(choices) > _MOST_DEFERRED_GROUPS:
            return None
        define = partial(tabled, x, self.domains, ranges=self.ranges)
        empty = plates.RowStatistics(self.node.data, [])
        parts = [
            (self._of_one_draw(self._cases_for(choice)), [group.get(choice, empty) for group in groups])
            for choice in choices
        ]
        return plates.of_settings(
            parts, plates.RowStatistics(self.node.data, self.numbers), define, self.unknowns, self.facts
        )

    def _of_one_draw(self, cases: GuardedLaws) -> Weight:
        if cases not in self._weights:
            self._weights[cases] = observed(self.densities.of_cases(cases), self.node.own)
        return self._weights[cases]

    def _cases_for(self, choices: Row) -> GuardedLaws:
        if choices not in self._chosen:
            self._chosen[choices] = filled(self.cases, dict(zip(self.selectors, map(symbolic, choices), strict=True)))
        return self._chosen[choices]

    def _selectors(self) -> list[sp.Basic]:
        """What picks the formula for a row, where the data and the finite variables decide it."""
        found = [condition for condition, _ in self.cases]
        for expression in expressions(self.cases):
            found += [part.args[0] for part in in_fixed_order(expression.atoms(Choice, Lookup))]
            found += [part.args[1] for part in in_fixed_order(expression.atoms(Item))]
        return [
            part
            for part in dict.fromkeys(found)
            if part.free_symbols and is_native(part, (*finite_among(part.free_symbols, self.domains), *self.node.data))
        ]

    def _groups(self, setting: Row) -> dict[Row, plates.RowStatistics]:
        assert self.numbers is not None
        if not self.selectors:
            return {(): plates.RowStatistics(self.node.data, self.numbers)}
        choose = compiled(sp.Tuple(*self.selectors), self.switches + self.node.data)
        groups: defaultdict[Row, list[tuple[Row, int]]] = defaultdict(list)
        for row in self.numbers:
            groups[choose(setting + row[0])].append(row)
        return {choices: plates.RowStatistics(self.node.data, rows) for choices, rows in groups.items()}
