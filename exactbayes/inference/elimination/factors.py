"""The factors of a network. A variable is finite if its values can be listed; the others stay in the weights."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import zip_longest
from operator import itemgetter

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.domains import domain, fails_only_at_points
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.errors import ExactBayesError, located
from exactbayes.inference.elimination.dense import DenseFactor
from exactbayes.inference.elimination.eliminator import EliminationState, Eliminator
from exactbayes.inference.elimination.formula_factors import FormulaFactors
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.law_weights import LawWeigher, needs_normalizer, observed
from exactbayes.inference.elimination.narrowing import Narrower, one_at_a_time
from exactbayes.inference.elimination.observed import ObservedNode, settings
from exactbayes.inference.elimination.records import FactorSource
from exactbayes.inference.elimination.tables import Entry, Factor, FiniteDomains, finite_among, product, rows_of
from exactbayes.inference.elimination.tabulation import (
    NotFinite,
    Scope,
    candidates,
    evaluator,
    is_constant_table,
    masses_of,
    of_grid,
    of_table,
    tabulated,
    tabulated_at,
)
from exactbayes.inference.elimination.vectorized import Columns
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, LawTemplate, Stretch, SymbolicRows, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.conditional_tables import ConditionalTable
from exactbayes.model.evaluation import Function, Row, compiled, fixed_values, is_native, is_plain, native
from exactbayes.model.guarded_laws import GuardedLaws, changed, expressions, filled, symbols_in
from exactbayes.model.laws import Point, Table
from exactbayes.model.model import Observation

MOST_NUMBERS = 20_000
MOST_FORMULAS = 200
"""A named law with more values than these, as numbers or as formulas in other unknowns, is summed by rule."""
_EITHER = LawTemplate((fresh(),), ((sp.true, Table((((sp.S.Zero,), sp.S.One), ((sp.S.One,), sp.S.One)))),))
"""The weight 1 for each of 0 and 1."""
_MOST_TABULATED_APART = 8  # observed draws of one template


@dataclass(frozen=True)
class Built:
    """What one node adds. It is reused for every node of the same shape, so scopes are positions."""

    factors: tuple[tuple[tuple[int, ...], Factor], ...]
    domains: tuple[Row, ...]
    provisos: tuple[Boolean, ...]
    _placed: dict[Scope, list[Factor]] = field(default_factory=dict)

    def over(self, symbols: Scope) -> list[Factor]:
        if symbols not in self._placed:
            self._placed[symbols] = [factor.renamed([symbols[k] for k in places]) for places, factor in self.factors]
        return self._placed[symbols]


@lru_cache(maxsize=16)
def _built(ranges: VariableRanges) -> dict[object, Built]:
    return {}


@lru_cache(maxsize=64)
def _compiled_density(template: LawTemplate, data: Scope) -> Callable[[Row], Entry] | None:
    """The likelihood of one draw, as a function of its parents and then its data; None if it needs a normalizer."""
    if needs_normalizer(template.cases):
        return None
    densities = LawWeigher(template.own, lambda weight, own: None, tabular=True, pointwise=True)
    return evaluator(observed(densities.of_cases(template.cases), template.own), template.without(data)[1] + data)


@cache
def _symbol_for(value: sp.Expr) -> sp.Symbol:
    return fresh("part")


class Builder:
    """With `most_values`, no law that has more values than that is listed."""

    def __init__(self, network: GroundNetwork, ranges: VariableRanges, most_values: int | None = None) -> None:
        self.most_values = most_values
        self.ranges = ranges
        self.integrator = Integrator(ranges)
        self.domains: dict[sp.Symbol, Row] = {}
        self.analytic: list[sp.Symbol] = []
        self.definitions: set[sp.Symbol] = set()
        self.sources: list[FactorSource] = []
        self._tabulations: Counter[tuple[LawTemplate, Scope]] = Counter()
        self._added: set[Factor] = set()
        self.narrower = Narrower(self.domains, self._define)
        self.formulas = FormulaFactors(self.domains, self.integrator, self.narrower)
        observed_events = zip_longest(network.events, network.observed_events)
        events = [(part, place, seen) for (event, place), seen in observed_events for part in clauses(event)]
        self.has_equations = any(isinstance(event, sp.Eq) for event, _, _ in events)
        self.filters: defaultdict[sp.Symbol, list[Boolean]] = defaultdict(list)
        for event, _, _ in events:
            if len(symbols := list(event.free_symbols)) == 1 and is_native(event, symbols):
                self.filters[symbols[0]].append(event)
        for node in network.nodes:
            with located(node.template.place):
                self.add_node(node)
        for event, place, seen in events:
            with located(place):
                self._add(event, self.formulas.of_event(event), seen)
        for (value, place), seen in zip_longest(network.factors, network.observed_factors):
            with located(place):
                self._add(value, self._of_long_sum(value) or self.formulas.of_formula(value), seen)

    def _add(self, origin: DrawNode | sp.Basic, factors: Iterable[Factor], seen: Observation | None = None) -> None:
        # Equal draws share one table, and each counts. Factors are told apart by identity, so a repeat is a copy.
        distinct = tuple(factors)
        if not self._added.isdisjoint(distinct):
            distinct = tuple(factor.renamed(factor.scope) if factor in self._added else factor for factor in distinct)
        self._added.update(distinct)
        if isinstance(origin, DrawNode):
            self.sources.append(FactorSource(origin, distinct, origin.observations))
        else:
            self.sources.append(FactorSource(origin, distinct, (seen,) if seen else ()))

    def add_weights(self, weights: Sequence[Weight]) -> None:
        """Add factors that no node gave, ahead of the others."""
        parts = (FactorSource(weight.terms[0][1], tuple(self.formulas.of_weight(weight)), ()) for weight in weights)
        self.sources[:0] = parts

    def parts_of(self, value: sp.Expr) -> set[sp.Symbol]:
        """The variables that a factor holds once it is narrowed."""
        return set(self.narrower.narrowed(value).free_symbols) if self.analytic else set()

    def _define(self, value: sp.Expr) -> sp.Symbol:
        own = (_symbol_for(value),)
        self.ranges.declare(own, [Point(value)])
        self.add_node(node_of(own, Point(value)))
        return own[0]

    def add_node(self, node: DrawNode) -> None:
        if isinstance(node, Stretch):
            return self._add_stretch(node)
        if len(node.mentions) > 2 and not isinstance(node.template.cases, ConditionalTable):
            parents = [symbol for symbol in node.mentions if symbol in self.domains]
            if self.narrower.is_wide(parents) and not self.narrower.is_dense(parents, expressions(node.cases)):
                node = self._narrowed(node)
        symbols = (*node.mentions, *node.unknowns)
        places = {symbol: place for place, symbol in enumerate(symbols)}
        shape = (
            self.most_values,
            node.template,
            node.data,
            node.rows,
            tuple(map(self.domains.get, node.mentions, node.mentions)),
            node.mentions if self.formulas.may_defer(node.mentions) else (),
            tuple(map(places.__getitem__, symbols)),
            tuple(event for symbol in node.unknowns for event in self.filters.get(symbol, ())) if self.filters else (),
        )
        store = _built(self.ranges)
        if (built := store.get(shape)) is None:
            known = len(self.integrator.provisos)
            try:
                factors, domains = self._factors(node)
            except NotFinite:
                return self._add_analytic(node)
            placed = tuple((tuple(map(places.__getitem__, factor.scope)), factor) for factor in factors)
            built = store[shape] = Built(placed, domains, tuple(self.integrator.provisos[known:]), {symbols: factors})
        self.integrator.provisos += built.provisos
        self.domains.update(zip(node.unknowns, built.domains, strict=True))
        self._add(node, built.over(symbols))
        return None

    def _add_stretch(self, stretch: Stretch) -> None:
        from exactbayes.inference.elimination.transfer import transferred  # most models have no long chain

        found = transferred(stretch, self.domains, self._table_of)
        if found is None:
            for node in stretch.written_out(self.ranges.origins):
                with located(node.template.place):
                    self.add_node(node)
        else:
            self.domains.update(zip(stretch.own, found[1], strict=True))
            self._add(stretch, [found[0]])

    def _table_of(self, nodes: Sequence[DrawNode], given: FiniteDomains, kept: Sequence[sp.Symbol]) -> Factor | None:
        """The product of these nodes alone, over the `given` variables and the `kept` ones; None if it is no table."""
        built = Builder(GroundNetwork(), self.ranges, self.most_values)
        built.domains.update(given)
        try:
            for node in nodes:
                built.add_node(node)
            factors = [factor for source in built.sources for factor in source.factors]
            if built.analytic or built.integrator.provisos or not all(factor.numeric for factor in factors):
                return None
            eliminator = Eliminator(built.domains, [], set(), built.integrator)
            factors, _ = eliminator.run(factors, built.domains.keys() - {*given, *kept}, EliminationState())
            absent = tuple(x for x in given if not any(x in factor.symbols for factor in factors))
            return product([*factors, Factor(absent, dict.fromkeys(rows_of(absent, given), 1))])
        except ExactBayesError:  # perhaps only for a state that is never reached before this kind of step
            return None

    def _factors(self, node: DrawNode) -> tuple[list[Factor], tuple[Row, ...]]:
        table = self._at_once(node) if node.is_single else None
        if table:
            return [table], table.axes[-1:] if node.unknowns else ()
        by_formula = self._by_formula(node) if node.is_single and node.names and not node.unknowns else None
        if by_formula:
            return [by_formula], ()
        is_listed = node.is_single and all(is_constant_table(law) for _, law in node.template.cases)
        if node.unknowns or (is_listed and all(map(is_plain, node.with_data()[1].values()))):
            return self._finite(node)
        return self.formulas.of_weights(*ObservedNode(node, self.domains, self.integrator).weights()), ()

    def _at_once(self, node: DrawNode) -> DenseFactor | None:
        """The table of a law that needs no work for each row: one from a network's file, or a fixed uniform grid."""
        own, cases = node.own[0], node.template.cases
        is_table = isinstance(cases, ConditionalTable)
        if not is_table and (node.mentions or node.data or len(cases) != 1 or cases[0][0] is not sp.true):
            return None
        tests = [compiled(event, (own,)) for event in self.filters.get(own, ())]
        if is_table:
            table, seen = node.with_data()
            return of_table(table, own, seen.get(own), tests, self.domains)
        grid = of_grid(cases[0][1], own, tests)
        if grid and self.most_values and grid.size > self.most_values:
            raise NotFinite
        return grid

    def _by_formula(self, node: DrawNode) -> Factor | None:
        """The table of an observed draw, once so many of its template have differed that its density is compiled."""
        key = node.template, node.data
        self._tabulations[key] += 1
        if self._tabulations[key] <= _MOST_TABULATED_APART or len(set(node.mentions)) < len(node.mentions):
            return None
        assert not isinstance(node.rows, SymbolicRows)
        [(data, _)] = node.rows
        if not all(map(self.domains.__contains__, node.mentions)) or not all(map(is_plain, data)):
            return None
        entry_at, known = _compiled_density(*key), tuple(map(native, data))
        if entry_at is None:
            return None
        table = Factor.of(node.mentions, {row: entry_at(row + known) for row in rows_of(node.mentions, self.domains)})
        return table if table.numeric else None

    def _narrowed(self, node: DrawNode) -> DrawNode:
        narrower = self.narrower
        is_definition = len(node.cases) == 1 and isinstance(node.cases[0][1], Point)

        def narrow(expression: sp.Basic) -> sp.Basic:
            expression = narrower.narrowed(expression)
            return expression if is_definition or isinstance(expression, Boolean) else narrower.named(expression)

        return replace(node, template=LawTemplate(node.own, changed(node.cases, narrow), node.template.place), names={})

    def _finite(self, node: DrawNode) -> tuple[list[Factor], tuple[Row, ...]]:
        cases, seen = node.with_data()
        if not all(map(is_plain, seen.values())):
            raise NotFinite
        switches = finite_among(symbols_in(needs_normalizer(cases)), self.domains)
        parents = tuple(symbol for symbol in finite_among(node.mentions, self.domains) if symbol not in switches)
        most = MOST_NUMBERS if all(symbol in self.domains for symbol in node.mentions) else MOST_FORMULAS
        wanted = [sp.Eq(symbol, value) for symbol, value in seen.items()]
        wanted += [event for symbol in node.unknowns for event in self.filters.get(symbol, ())]
        passes = compiled(sp.And(*wanted), node.own) if wanted else None
        parts, listed = [], []
        for setting, substitution in settings(switches, self.domains):
            for table, rows in self._cells(filled(cases, substitution), node.own, parents, most, passes):
                parts.append((setting, table))
                listed += rows
                limits.check("cells", len(listed), "a table")
        factor = Factor.stacked(switches + parents + node.own, parts)
        domains = []
        for symbol in node.unknowns:
            # Labels keep the order of their first mention, even one with no weight.
            value = itemgetter(node.own.index(symbol) - len(node.own))
            possible = set(map(value, factor.entries))
            domains.append(tuple(filter(possible.__contains__, dict.fromkeys(map(value, listed)))))
        if self.most_values and any(len(values) > self.most_values for values in domains):
            raise NotFinite
        for symbol in seen:
            factor = factor.without(symbol)
        return [factor.reduced() if node.names else factor], tuple(domains)

    def _cells(
        self, cases: GuardedLaws, own: Scope, parents: Scope, most: int, passes: Function | None
    ) -> Iterator[tuple[Factor, list[Row]]]:
        """For each case, its table, and the rows of parents and values that were tried."""
        listed = [None if is_constant_table(law) else candidates(law, own, parents, most) for _, law in cases]
        densities = LawWeigher(own, self.integrator.total, tabular=True)
        budget = limits.current().cells
        for (condition, law), values in zip(cases, listed, strict=True):
            decided = is_native(condition, parents)
            if decided and values is None:
                masses = {key: mass for key, mass in masses_of(law).items() if not passes or passes(key)}
                allowed = self._rows_where(condition, parents)
                entries = {row + key: mass for row in allowed for key, mass in masses.items()}
                yield Factor.of(parents + own, entries), list(entries)
                continue
            values = values or candidates(law, own, parents, most)
            if decided and isinstance(law, Point):
                weight = Weight.of(1)
            else:
                weight = observed(densities.of_cases(((sp.true if decided else condition, law),)), own)
            rows: list[Row] = []
            for row in self._rows_where(condition if decided else sp.true, parents):
                found = dict.fromkeys(values(row))
                if (budget := budget - len(found)) < 0:
                    raise limits.exceeded("cells", "a table")
                rows += map(row.__add__, filter(passes, found))
            yield tabulated(weight, parents + own, rows), rows

    def _rows_where(self, condition: Boolean, scope: Scope) -> Iterator[Row]:
        """A condition that fixes a variable, as in a network's table, is not tried at its other values."""
        if isinstance(condition, sp.Not) and isinstance(condition.args[0], sp.Or):  # as `otherwise` is
            others = condition.args[0].args
            if all(fixed_values(other) is not None for other in others):
                taken = {row for other in others for row in self._rows_where(other, scope)}
                return (row for row in rows_of(scope, self.domains) if row not in taken)
        if (fixed := fixed_values(condition)) is None:
            applies = compiled(condition, scope)
            return (row for row in rows_of(scope, self.domains) if applies(row) is True)
        domains = {symbol: self.domains[symbol] for symbol in scope}
        return rows_of(scope, domains | {x: (value,) if value in domains[x] else () for x, value in fixed.items()})

    def _add_analytic(self, node: DrawNode) -> None:
        cases, seen = node.with_data()
        densities = LawWeigher(node.own, self.integrator.total, pointwise=bool(seen) or self.has_equations)
        switches = finite_among(symbols_in(needs_normalizer(cases)), self.domains)
        weights = {
            row: observed(densities.of_cases(filled(cases, substitution)), tuple(seen)).substituted(seen)
            for row, substitution in settings(switches, self.domains)
        }
        self._add(node, self.formulas.of_weights(switches, weights))
        self.analytic += node.unknowns
        self.integrator.variables.update(node.unknowns)
        regions = [region for weight in weights.values() for region, _ in weight.terms]
        for symbol in node.unknowns:
            pins = [dict(region.pins).get(symbol) for region in regions if symbol not in region.counted]
            if len(pins) == len(regions) and None not in pins:
                self.definitions.add(symbol)
                if len(set(pins)) == 1 or all(isinstance(law, Point) for _, law in cases):
                    self.integrator.functions.add(symbol)
                if not all(map(self._is_total, pins)):
                    self.integrator.partial.add(symbol)
            if any(pin is None or pin.free_symbols & self.integrator.continuous for pin in pins):
                self.integrator.continuous.add(symbol)

    def _is_total(self, formula: sp.Expr) -> bool:
        """Whether it is proven to have a value, but for single points of continuous variables."""
        return all(
            fails_only_at_points(needed, self.integrator.continuous) or self.ranges.proves(needed)
            for needed in conjuncts([domain(formula)])
        )

    def _of_long_sum(self, value: sp.Expr) -> list[Factor]:
        """Small tables whose product is this sum, once a new variable after each term is summed out; or none."""
        terms = None if self.analytic else self.narrower.terms_of(value)
        if terms is None:
            return []
        tables = [
            tabulated_at(Weight.of(term), Columns.over(finite_among(term.free_symbols, self.domains), self.domains))
            for term in terms
        ]
        if not all(table.numeric for table in tables):
            return []
        taken = [fresh("part") for _ in terms[1:]]
        for symbol in taken:
            self.ranges.declare((symbol,), [_EITHER.cases[0][1]])
            self.add_node(DrawNode(_EITHER, {_EITHER.own[0]: symbol}))
        return list(one_at_a_time(tables, taken, self.domains))
