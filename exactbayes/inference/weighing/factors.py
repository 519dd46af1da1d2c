"""The factors of a network. A variable is finite if its values can be listed; the others stay in the weights."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from math import prod
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.nodes import Choice, Item, Lookup, fresh
from exactbayes.calculus.regions import cells
from exactbayes.errors import located
from exactbayes.inference.evaluate import UNDEFINED, Row, compiled, is_native, is_plain, symbolic
from exactbayes.inference.grounding.network import (
    Cases,
    Network,
    Node,
    SymbolicRows,
    Template,
    changed,
    expressions,
    filled,
    node_of,
    symbols_in,
)
from exactbayes.inference.ranges import Ranges
from exactbayes.inference.weighing import plates
from exactbayes.inference.weighing.densities import Densities, observed
from exactbayes.inference.weighing.integration import Integrator
from exactbayes.inference.weighing.narrowing import Narrower
from exactbayes.inference.weighing.tables import Entry, Factor
from exactbayes.inference.weighing.tabulation import NotFinite, Scope, candidates, evaluator
from exactbayes.inference.weighing.weights import EVERYWHERE, Region, Weight
from exactbayes.model.laws import Formula, Point, Truncated, nested

MOST_NUMBERS = 20_000
MOST_FORMULAS = 200
"""A named law with more values than these, as numbers or as formulas in other unknowns, is summed by rule."""


@dataclass(frozen=True)
class Built:
    """What one node adds. It is reused for every node of the same shape, so scopes are positions."""

    factors: tuple[tuple[tuple[int, ...], Factor], ...]
    domains: tuple[Row, ...]
    provisos: tuple[Boolean, ...]


@lru_cache(maxsize=16)
def _built(ranges: Ranges) -> dict[object, Built]:
    return {}


@cache
def _symbol_for(value: sp.Expr) -> sp.Symbol:
    return fresh("part")


class Builder:
    def __init__(self, network: Network, ranges: Ranges) -> None:
        self.ranges = ranges
        self.integrator = Integrator(ranges)
        self.domains: dict[sp.Symbol, Row] = {}
        self.analytic: list[sp.Symbol] = []
        self.definitions: set[sp.Symbol] = set()
        self.factors: list[Factor] = []
        self.narrower = Narrower(self.domains, self._define)
        events = [(part, place) for event, place in network.events for part in sp.And.make_args(event)]
        self.filters: defaultdict[sp.Symbol, list[Boolean]] = defaultdict(list)
        for event, _ in events:
            if len(symbols := list(event.free_symbols)) == 1 and is_native(event, symbols):
                self.filters[symbols[0]].append(event)
        for node in network.nodes:
            with located(node.template.place):
                self.add_node(node)
        for event, place in events:
            with located(place):
                self._add_event(self.narrower.narrowed(event))
        for value, place in network.factors:
            with located(place):
                self.factors += self._tabulated(Weight.of(self.narrower.narrowed(value)))

    def finite(self, symbols: Iterable[sp.Symbol]) -> Scope:
        return tuple(sorted({symbol for symbol in symbols if symbol in self.domains}, key=lambda symbol: symbol.name))

    def parts_of(self, value: sp.Expr) -> set[sp.Symbol]:
        """The variables that a factor holds once it is narrowed."""
        return set(self.narrower.narrowed(value).free_symbols) if self.analytic else set()

    def rows(self, scope: Scope) -> Iterator[Row]:
        limits.check("cells", prod(len(self.domains[symbol]) for symbol in scope), "a table")
        return itertools.product(*(self.domains[symbol] for symbol in scope))

    def _define(self, value: sp.Expr) -> sp.Symbol:
        own = (_symbol_for(value),)
        self.ranges.declare(own, [Point(value)])
        self.add_node(node_of(own, Point(value)))
        return own[0]

    def add_node(self, node: Node) -> None:
        symbols = (*node.mentions, *node.unknowns)
        if self.narrower.is_wide([symbol for symbol in node.mentions if symbol in self.domains]):
            node = self._narrowed(node)
            symbols = (*node.mentions, *node.unknowns)
        shape = (
            node.template,
            node.data,
            node.rows,
            tuple(self.domains.get(symbol, symbol) for symbol in node.mentions),
            tuple(map(symbols.index, symbols)),
            tuple(event for symbol in node.unknowns for event in self.filters.get(symbol, ())),
        )
        store = _built(self.ranges)
        if (built := store.get(shape)) is None:
            known = len(self.integrator.provisos)
            try:
                factors, domains = self._finite(node) if node.unknowns else (self._likelihood(node), ())
            except NotFinite:
                return self._add_analytic(node)
            placed = tuple((tuple(map(symbols.index, factor.scope)), factor) for factor in factors)
            built = store[shape] = Built(placed, domains, tuple(self.integrator.provisos[known:]))
        self.integrator.provisos += built.provisos
        self.domains.update(zip(node.unknowns, built.domains, strict=True))
        self.factors += [factor.renamed([symbols[place] for place in places]) for places, factor in built.factors]
        return None

    def _narrowed(self, node: Node) -> Node:
        narrower = self.narrower
        is_definition = len(node.cases) == 1 and isinstance(node.cases[0][1], Point)

        def narrow(expression: sp.Basic) -> sp.Basic:
            expression = narrower.narrowed(expression)
            return expression if is_definition or isinstance(expression, Boolean) else narrower.named(expression)

        return Node(Template(node.own, changed(node.cases, narrow), node.template.place), {}, node.data, node.rows)

    def _with_data(self, node: Node) -> tuple[Cases, dict[sp.Symbol, sp.Expr]]:
        """For a single draw: its cases with the constants put in, and the values seen of its own variables."""
        assert not isinstance(node.rows, SymbolicRows)
        values = dict(zip(node.data, node.rows[0][0], strict=True))
        seen = {symbol: values.pop(symbol) for symbol in node.own if symbol in values}
        return filled(node.cases, values), seen

    def _settings(self, symbols: Scope) -> Iterator[tuple[Row, dict[sp.Basic, sp.Basic]]]:
        for row in self.rows(symbols):
            if UNDEFINED not in row:
                yield row, dict(zip(symbols, map(symbolic, row), strict=True))

    def _normalizing(self, cases: Cases) -> Scope:
        """The finite parents on which a normalizer depends: it is found for one value of them at a time."""
        needs = (
            case
            for case in cases
            if any(
                isinstance(law, Truncated) or (isinstance(law, Formula) and law.proportional) for law in nested(case[1])
            )
        )
        return self.finite(symbols_in(tuple(needs)))

    def _finite(self, node: Node) -> tuple[list[Factor], tuple[Row, ...]]:
        cases, seen = self._with_data(node)
        if not all(map(is_plain, seen.values())):
            raise NotFinite
        switches = self._normalizing(cases)
        parents = tuple(symbol for symbol in self.finite(node.mentions) if symbol not in switches)
        most = MOST_NUMBERS if all(symbol in self.domains for symbol in node.mentions) else MOST_FORMULAS
        wanted = [sp.Eq(symbol, value) for symbol, value in seen.items()]
        wanted += [event for symbol in node.unknowns for event in self.filters.get(symbol, ())]
        passes = compiled(sp.And(*wanted), node.own)
        entries: dict[Row, Entry] = {}
        values: dict[Row, bool] = {}
        for setting, substitution in self._settings(switches):
            for row, own, entry in self._cells(filled(cases, substitution), node.own, parents, most, passes):
                values[own] = values.get(own, False) or bool(entry)
                key = setting + row + own
                entries[key] = Weight.sum([entries[key], entry]) if key in entries else entry
            limits.check("cells", len(entries), "a table")
        factor = Factor.of(switches + parents + node.own, entries)
        for symbol in seen:
            factor = factor.without(symbol)
        possible = [own for own, has_weight in values.items() if has_weight]
        domains = (tuple(dict.fromkeys(own[node.own.index(symbol)] for own in possible)) for symbol in node.unknowns)
        return [factor], tuple(domains)

    def _cells(
        self, cases: Cases, own: Scope, parents: Scope, most: int, passes: Any
    ) -> Iterator[tuple[Row, Row, Entry]]:
        listed = [candidates(law, own, parents, most) for _, law in cases]
        densities = Densities(own, self.integrator.total, tabular=True)
        budget = limits.current().cells
        for (condition, law), values in zip(cases, listed, strict=True):
            decided = is_native(condition, parents)
            applies = compiled(condition if decided else sp.true, parents)
            if decided and isinstance(law, Point):
                weight = Weight.of(1)
            else:
                weight = observed(densities.of_cases(((sp.true if decided else condition, law),)), own)
            evaluate = evaluator(weight, parents + own)
            for row in self.rows(parents):
                if applies(row) is True:
                    found = dict.fromkeys(values(row))
                    if (budget := budget - len(found)) < 0:
                        raise limits.exceeded("cells", "a table")
                    yield from ((row, value, evaluate(row + value)) for value in found if passes(value))

    def _add_analytic(self, node: Node) -> None:
        cases, seen = self._with_data(node)
        densities = Densities(node.own, self.integrator.total)
        switches = self._normalizing(cases)
        weights = {
            row: observed(densities.of_cases(filled(cases, substitution)), tuple(seen)).substituted(seen)
            for row, substitution in self._settings(switches)
        }
        self.factors += self._tabulated_by(switches, weights)
        self.analytic += node.unknowns
        self.integrator.variables.update(node.unknowns)
        regions = [region for weight in weights.values() for region, _ in weight.terms]
        for symbol in node.unknowns:
            pins = [dict(region.pins).get(symbol) for region in regions if symbol not in region.counted]
            if len(pins) == len(regions) and None not in pins:
                self.definitions.add(symbol)
            if any(pin is None or pin.free_symbols & self.integrator.continuous for pin in pins):
                self.integrator.continuous.add(symbol)

    def _likelihood(self, node: Node) -> list[Factor]:
        rows = node.rows
        numbers = None if isinstance(rows, SymbolicRows) else plates.native_rows(rows)
        single = not isinstance(rows, SymbolicRows) and len(rows) == 1 and rows[0][1] == 1
        cases = self._with_data(node)[0] if single else node.cases
        selectors = [] if single else self._selectors(cases, node.data)
        switches = self.finite({*self._normalizing(cases), *(s for part in selectors for s in part.free_symbols)})
        unknowns = frozenset(symbol for symbol in node.mentions if self.ranges.is_random(symbol))
        densities = Densities(node.own, self.integrator.total, tabular=numbers is not None)
        facts = self.ranges.around((*node.mentions, *node.data)) if not single else self.ranges.facts

        @cache
        def weight_of(substitution: tuple[tuple[sp.Basic, sp.Basic], ...]) -> Weight:
            return observed(densities.of_cases(filled(cases, dict(substitution))), node.own)

        weights = {}
        for row, setting in self._settings(switches):
            if isinstance(rows, SymbolicRows):
                weight = weight_of(tuple(setting.items()))
                weights[row] = plates.of_symbols(weight, node.data, rows, unknowns, self.ranges, facts)
            elif numbers is None or single:
                weights[row] = plates.row_by_row(weight_of(tuple(setting.items())), node.data, rows)
            else:
                weights[row] = Weight.of(1)
                for choices, group in _grouped(selectors, switches, row, node.data, numbers).items():
                    chosen = dict(zip(selectors, map(symbolic, choices), strict=True))
                    left = _symbols_left(cases, tuple(chosen.items()))
                    weight = weight_of((*chosen.items(), *((s, v) for s, v in setting.items() if s in left)))
                    weights[row] *= plates.of_numbers(weight, plates.Column(node.data, group), unknowns, facts)
        return self._tabulated_by(switches, weights)

    def _selectors(self, cases: Cases, data: Scope) -> list[sp.Basic]:
        """What picks the formula for a row, where the data and the finite variables decide it."""
        found = [condition for condition, _ in cases]
        for expression in expressions(cases):
            found += [part.args[0] for part in expression.atoms(Choice, Lookup)]
            found += [part.args[1] for part in expression.atoms(Item)]
        return [
            part
            for part in dict.fromkeys(found)
            if part.free_symbols and is_native(part, (*self.finite(part.free_symbols), *data))
        ]

    def _tabulated_by(self, switches: Scope, weights: dict[Row, Weight]) -> list[Factor]:
        if not switches:
            return self._tabulated(weights[()])
        scope = self.finite(symbol for weight in weights.values() for symbol in weight.free_symbols)
        limits.check("cells", len(weights) * prod(len(self.domains[symbol]) for symbol in scope), "a table")
        entries = {}
        for setting, weight in weights.items():
            evaluate = evaluator(weight, scope)
            entries.update({setting + row: evaluate(row) for row in self.rows(scope)})
        return [Factor.of(switches + scope, entries)]

    def _tabulated(self, weight: Weight) -> list[Factor]:
        """What no finite variable touches is a factor of its own, which keeps the table numeric."""
        scope = self.finite(weight.free_symbols)
        if not scope:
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
        evaluate = evaluator(weight, scope)
        return [*apart, Factor.of(scope, {row: evaluate(row) for row in self.rows(scope)})]

    def _add_event(self, event: Boolean) -> None:
        continuous = self.integrator.continuous
        if not any(equation.free_symbols & continuous for equation in event.atoms(sp.Eq, sp.Ne)):
            self.factors += self._solved(event) or self._tabulated(Weight.of(1, event))
            return
        scope = self.finite(event.free_symbols)
        entries = {}
        for row, setting in self._settings(scope):
            known = event.xreplace(setting)
            parts = []
            for cell in [frozenset({known})] if isinstance(known, sp.Eq) else cells(known, self.ranges.facts):
                equations = {part for part in cell if isinstance(part, sp.Eq) and part.free_symbols & continuous}
                deltas = frozenset(equation.lhs - equation.rhs for equation in equations)
                parts.append(Weight.of(1, *(cell - equations), region=Region(deltas=deltas)))
            entries[row] = Weight.sum(parts)
        self.factors.append(Factor.of(scope, entries))

    def _solved(self, event: Boolean) -> list[Factor]:
        """A linear equation between finite variables lists its solutions, without trying every combination."""
        scope = self.finite(event.free_symbols)
        if not (isinstance(event, sp.Eq) and len(scope) > 1 and is_native(event, scope)):
            return []
        *others, last = sorted(scope, key=lambda symbol: len(self.domains[symbol]))
        rest, term = (event.lhs - event.rhs).as_independent(last, as_Add=True)
        values = set(self.domains[last])
        if not (term / last).is_Rational or term == 0 or not all(hasattr(value, "denominator") for value in values):
            return []
        solution = compiled(-rest * last / term, others)
        rows = ((*row, solution(row)) for row in self.rows(tuple(others)))
        return [Factor((*others, last), {row: 1 for row in rows if row[-1] in values})]


def _grouped(
    selectors: list[sp.Basic], switches: Scope, setting: Row, data: Scope, rows: list[tuple[Row, int]]
) -> dict[Row, list[tuple[Row, int]]]:
    if not selectors:
        return {(): rows}
    choose = compiled(sp.Tuple(*selectors), switches + data)
    groups: defaultdict[Row, list[tuple[Row, int]]] = defaultdict(list)
    for row in rows:
        groups[choose(setting + row[0])].append(row)
    return groups


@lru_cache(maxsize=256)
def _symbols_left(cases: Cases, chosen: tuple[tuple[sp.Basic, sp.Basic], ...]) -> frozenset[sp.Symbol]:
    return symbols_in(filled(cases, dict(chosen)))
