"""Variable elimination: the smallest table first, and among integrals an order in which closed rules apply."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import progress
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.boxes import over_box
from exactbayes.inference.elimination.deferral import caught_up, is_deferred, is_elementary
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.table_cache import memory_of
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.model.evaluation import Row
from exactbayes.steps import Step

SEARCHED = 3
"""Among at most this many linked integrals, other orders are tried if one ends without a closed form."""
ATTEMPTS = 40
DENSE = 1000
FORMULA_COST = 100
"""Of an entry that is a formula, in entries that are numbers."""


@dataclass(frozen=True)
class Trail:
    """What an elimination gathers on its way."""

    provisos: tuple[Boolean, ...] = ()
    steps: tuple[Step, ...] = ()
    left_open: int = 0
    signed: frozenset[sp.Symbol] = frozenset()
    """The variables of a factor that may be negative."""
    averaged: frozenset[sp.Symbol] = frozenset()
    """Those of a factor in which its signs may have cancelled."""
    may_hide_divergence: bool = False


class Graph:
    """Factors, indexed by the variables that they hold."""

    def __init__(self, factors: Iterable[Factor]) -> None:
        self.factors: dict[Factor, None] = {}
        self.holding: defaultdict[sp.Symbol, dict[Factor, None]] = defaultdict(dict)
        for factor in factors:
            self.add(factor)

    def add(self, factor: Factor) -> None:
        if factor in self.factors:  # equal draws share one table, and each counts
            factor = factor.renamed(factor.scope)
        self.factors[factor] = None
        for symbol in (*factor.scope, *factor.free_symbols):
            self.holding[symbol][factor] = None

    def replace(self, x: sp.Symbol, factor: Factor) -> set[sp.Symbol]:
        """Put one factor for all that hold `x`, and give the variables that they held."""
        touched = set()
        for old in list(self.holding[x]):
            del self.factors[old]
            for symbol in old.free_symbols.union(old.scope):
                del self.holding[symbol][old]
                touched.add(symbol)
        self.add(factor)
        return touched


class Eliminator:
    def __init__(
        self, domains: Mapping[sp.Symbol, Row], analytic: list[sp.Symbol], defined: set[sp.Symbol], rules: Integrator
    ) -> None:
        self.domains = domains
        self.sizes = {symbol: len(values) for symbol, values in domains.items()}
        self.positions = {symbol: position for position, symbol in enumerate((*domains, *analytic))}
        self.defined = defined
        self.rules = rules
        self.attempts = ATTEMPTS
        self.unsearched: set[sp.Symbol] = set()

    def run(self, factors: Iterable[Factor], variables: set[sp.Symbol], trail: Trail) -> tuple[list[Factor], Trail]:
        graph = Graph(factors)
        remaining = set(variables)
        analytic = remaining - self.sizes.keys()
        costs = {x: self._cost(graph, x, trail) for x in remaining}
        heap = [(cost, x) for x, cost in costs.items()]
        heapq.heapify(heap)
        while remaining:
            cost, x = heapq.heappop(heap)
            if costs.get(x) != cost:
                continue
            if x in self.sizes:
                factor = self._summed(graph, x)
                trail = _followed(trail, x, graph, by_definition=False, analytic=False)
            else:
                group = self._component(graph, x, remaining)
                ranked = sorted(group & analytic, key=costs.__getitem__)
                if found := self._all_at_once(graph, group, ranked, trail):
                    return self.run(found[0], remaining - group, found[1])
                if x != ranked[0] or len(ranked) > 1:
                    heapq.heappush(heap, (cost, x))
                x, factor, trail = next(self._moves(graph, ranked, trail))
                analytic.remove(x)
                factor = _without_constant(factor, graph) if x in self.unsearched else factor
            remaining.remove(x)
            del costs[x]
            for neighbour in graph.replace(x, factor) & remaining:
                costs[neighbour] = self._cost(graph, neighbour, trail)
                heapq.heappush(heap, (costs[neighbour], neighbour))
        return list(graph.factors), trail

    def _all_at_once(
        self, graph: Graph, group: set[sp.Symbol], ranked: list[sp.Symbol], trail: Trail
    ) -> tuple[list[Factor], Trail] | None:
        """All the factors once a small group of linked variables has gone."""
        # In a hierarchy, children first is the only order that has a chance.
        if len(ranked) - len(self.defined.intersection(ranked)) > SEARCHED or len(group) > 3 * SEARCHED:
            self.unsearched |= group
        if len(group) > 3 * SEARCHED:
            return None
        held = dict.fromkeys(old for x in sorted(group, key=self.positions.__getitem__) for old in graph.holding[x])
        others = [old for old in graph.factors if old not in held]
        if len(ranked) == len(group) and (whole := over_box(list(held), ranked, self.rules.ranges)):
            return [*others, whole], trail
        if len(ranked) == 1 or not self.unsearched.isdisjoint(group) or self.attempts <= 0:
            return None
        done, trail = self._best(list(held), ranked, group, trail)
        return [*others, *done], trail

    def _cost(self, graph: Graph, x: sp.Symbol, trail: Trail) -> tuple[int, ...]:
        holding = graph.holding[x]
        scope = {symbol for factor in holding for symbol in factor.scope}
        if x in self.sizes:
            scope.update(symbol for factor in holding for symbol in factor.free_symbols if symbol in self.sizes)
        size = prod(self.sizes[symbol] for symbol in scope)
        if size > DENSE:  # then allow for the rows that each table leaves out
            full = prod(self.sizes[symbol] for factor in holding for symbol in factor.scope)
            size = max(DENSE, size * prod(len(factor.entries) for factor in holding) // full)
        if not all(factor.numeric for factor in holding):
            size *= FORMULA_COST
        if x in self.sizes:
            return size, 1, 0, 0, self.positions[x]
        neighbours = {symbol for factor in holding for symbol in factor.free_symbols if symbol in self.positions}
        span = self.rules.ranges.span(x)
        kind = 0 if x in self.defined else 1 if (span.low, span.high) == (-sp.oo, sp.oo) else 2
        # What is averaged goes last, so that its convergence is judged on its own marginal.
        return size, 0, 3 if kind and x in trail.signed else kind, len(neighbours), -self.positions[x]

    def _component(self, graph: Graph, x: sp.Symbol, remaining: set[sp.Symbol]) -> set[sp.Symbol]:
        group, frontier = {x}, [x]
        while frontier:
            for factor in graph.holding[frontier.pop()]:
                found = remaining.intersection((*factor.scope, *factor.free_symbols)) - group
                group |= found
                frontier += found
        return group

    def _summed(self, graph: Graph, x: sp.Symbol) -> Factor:
        def summed() -> list[Factor]:
            factor = product([caught_up(old, self.domains) for old in graph.holding[x]]).without(x)
            return [factor if factor.numeric or not factor.scope else factor.mapped(Weight.distributed)]

        return memory_of(self.rules.ranges).recall((x, frozenset(graph.holding[x])), summed)[0]

    def _moves(self, graph: Graph, ranked: list[sp.Symbol], trail: Trail) -> Iterator[tuple[sp.Symbol, Factor, Trail]]:
        """Each way to remove one variable: in closed form if any can be, else as an integral left standing."""
        obstacle = None
        # Changing a parent into such a definition would lose the values at which it has none.
        ranked = [x for x in ranked if x in self.rules.partial][:1] or ranked
        for closed_only in (True, False):
            found = False
            for x in ranked:
                progress.report(f"integrating over {x.name}")
                try:
                    factor, rules = self._integrated(product(list(graph.holding[x])), x, closed_only)
                except Unsupported as error:
                    obstacle = error
                    continue
                found = True
                longer = replace(
                    trail,
                    provisos=(*trail.provisos, *rules.provisos),
                    steps=(*trail.steps, *rules.steps),
                    left_open=trail.left_open + rules.left_open,
                )
                yield x, factor, _followed(longer, x, graph, x in self.rules.functions, analytic=True)
            if found:
                return
        assert obstacle
        raise Unsupported(obstacle.cause, obstacle.advice)

    def _integrated(self, joint: Factor, x: sp.Symbol, closed_only: bool) -> tuple[Factor, Integrator]:
        if closed_only and is_deferred(joint, self.domains):
            finite = {symbol for symbol in joint.free_symbols if self.rules.ranges.is_random(symbol)}
            rules = replace(
                self.rules, variables=self.rules.variables | finite, closed_only=True, provisos=[], steps=[]
            )
            with suppress(Unsupported):
                if is_elementary(factor := joint.mapped(partial(rules.without, x=x))):
                    return factor, rules
        rules = replace(self.rules, closed_only=closed_only, provisos=[], steps=[])
        return caught_up(joint, self.domains).mapped(partial(rules.without, x=x)), rules

    def _best(
        self, factors: list[Factor], ranked: list[sp.Symbol], group: set[sp.Symbol], trail: Trail
    ) -> tuple[list[Factor], Trail]:
        """The first order that closes every integral, or else the one that leaves the fewest."""
        best: tuple[list[Factor], Trail] | None = None
        obstacle = None
        for x, factor, longer in self._moves(Graph(factors), ranked, trail):
            graph = Graph(factors)
            graph.replace(x, factor)
            try:
                result = self.run(graph.factors, group - {x}, longer)
            except Unsupported as error:
                obstacle = error
            else:
                best = result if best is None else min(best, result, key=_hardness)
            self.attempts -= 1
            if best and (best[1].left_open == trail.left_open or self.attempts <= 0):
                break
        if best is None:
            assert obstacle
            raise obstacle
        return best


def _hardness(result: tuple[list[Factor], Trail]) -> tuple[int, int]:
    """Digits are easier to prove where the integrals left standing hold no special function."""
    entries = (entry for factor in result[0] if not factor.numeric for entry in factor.entries.values())
    standing = {part for entry in entries for _, value in Weight.of(entry).terms for part in value.atoms(sp.Integral)}
    functions = {type(function) for part in standing for function in part.atoms(sp.Function)}
    return result[1].left_open, len(functions - {sp.exp, sp.log, GammaFn})


def _without_constant(factor: Factor, graph: Graph) -> Factor:
    """Along a chain, the constant would grow into the root of a long number, which sympy tries to factor."""
    terms = () if factor.scope or not factor.entries else Weight.of(factor.entries[()]).terms
    if len(terms) != 1:
        return factor.with_constants()
    [(region, value)] = terms
    constant, rest = value.as_independent(*value.free_symbols, as_Add=False) if value.free_symbols else (value, 1)
    if not (number := Weight.of(constant).as_constant()):
        return factor
    graph.add(Factor((), {(): number}, factor.denominator))
    return Factor.of((), {(): Weight.of(rest, region=region)})


def _followed(trail: Trail, x: sp.Symbol, graph: Graph, by_definition: bool, analytic: bool) -> Trail:
    """The trail once `x` is removed. It goes by the factors that are joined: the result may be 0, and hold nothing."""
    if x not in trail.signed and x not in trail.averaged:
        return trail
    held = frozenset().union(*(old.free_symbols.union(old.scope) for old in graph.holding[x])) - {x}
    signed = trail.signed - {x}
    if by_definition and x not in trail.averaged:
        return replace(trail, signed=signed | held)
    # An integral that diverges is lost if a sign cancels before it, or in what is multiplied by it afterwards.
    hides = analytic and not by_definition and (x in trail.averaged or bool(signed))
    hides = hides or trail.may_hide_divergence
    return replace(trail, signed=signed, averaged=trail.averaged | signed | held, may_hide_divergence=hides)
