"""Variable elimination: removing variables from a product of factors, one at a time.

To remove x, the factors that hold it are multiplied, and x is summed or integrated out of that product. For the chain
p(a) p(b | a) p(c | b), removing a leaves f(b) p(c | b), and removing b leaves g(c). The variable whose product is the
smallest table goes first, until the tables are large enough for `ordering` to plan the rest. Among a few linked
integrals, other orders are tried until one closes them all. Each removal is recorded.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import isqrt, prod
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.cutoffs import MOST_ORDERS_TRIED, MOST_REORDERED_INTEGRALS
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.deferral import caught_up, is_deferred, is_elementary
from exactbayes.inference.elimination.dense import summed_densely
from exactbayes.inference.elimination.integrator import Integrator
from exactbayes.inference.elimination.joint_rules import jointly
from exactbayes.inference.elimination.ordering import forward_turns, planned
from exactbayes.inference.elimination.records import Removal
from exactbayes.inference.elimination.table_cache import table_cache_of
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.model.evaluation import Row
from exactbayes.progress import report
from exactbayes.steps import Step

DENSE = 1000
"""Past this many rows, a table's cost allows for those that are 0."""
FORMULA_COST = 100
"""Of an entry that is a formula, in entries that are numbers."""
MOST_RECORDED_CELLS = 50_000
"""Past these, a removal is recorded without its tables, which would fill the memory."""
_MANY_FACTORS = 8
_MOST_CELLS_UNPLANNED = 1000
_PLANNED_VARIABLES = range(4, 1000)


@dataclass(frozen=True)
class EliminationState:
    """What an elimination has gathered so far."""

    provisos: tuple[Boolean, ...] = ()
    removals: tuple[Removal, ...] = ()
    left_open: int = 0
    signed: frozenset[sp.Symbol] = frozenset()
    """The variables of a factor that may be negative."""
    averaged: frozenset[sp.Symbol] = frozenset()
    """Those of a factor in which its signs may have cancelled."""
    may_hide_divergence: bool = False

    def after(self, removals: Iterable[Removal]) -> EliminationState:
        return replace(self, removals=(*self.removals, *removals))


class Move(NamedTuple):
    """One way to remove a variable that is not finite."""

    variable: sp.Symbol
    result: Factor
    steps: tuple[Step, ...]
    progress: EliminationState


class FactorGraph:
    """Factors, indexed by the variables that they hold."""

    def __init__(self, factors: Iterable[Factor]) -> None:
        self.factors: dict[Factor, None] = {}
        self.holding: defaultdict[sp.Symbol, dict[Factor, None]] = defaultdict(dict)
        for factor in factors:
            self.add(factor)

    def add(self, factor: Factor) -> None:
        self.factors[factor] = None
        for symbol in factor.symbols:
            self.holding[symbol][factor] = None

    def replace(self, variables: Sequence[sp.Symbol], results: Sequence[Factor]) -> set[sp.Symbol]:
        """Put the results for all the factors that hold these variables. Gives the other symbols that those held."""
        touched: set[sp.Symbol] = set()
        for x in variables:
            for old in list(self.holding[x]):
                del self.factors[old]
                touched |= old.symbols
                for symbol in old.symbols:
                    del self.holding[symbol][old]
        for factor in results:
            self.add(factor)
        return touched.difference(variables)


class Eliminator:
    def __init__(
        self, domains: Mapping[sp.Symbol, Row], analytic: list[sp.Symbol], defined: set[sp.Symbol], rules: Integrator
    ) -> None:
        self.domains = domains
        self.sizes = {symbol: len(values) for symbol, values in domains.items()}
        self.positions = {symbol: position for position, symbol in enumerate((*domains, *analytic))}
        self.defined = defined
        self.rules = rules
        self.tables = table_cache_of(rules.ranges)
        self.attempts = MOST_ORDERS_TRIED
        self.unsearched: set[sp.Symbol] = set()
        self.recorded_cells = 0

    def run(
        self, factors: Iterable[Factor], variables: set[sp.Symbol], progress: EliminationState
    ) -> tuple[list[Factor], EliminationState]:
        factors = list(factors)
        graph = FactorGraph(factors)
        remaining = set(variables)
        analytic = remaining - self.sizes.keys()
        costs = {x: self._cost(graph, x, progress) for x in remaining}
        heap = [(cost, x) for x, cost in costs.items()]
        heapq.heapify(heap)
        changes: Counter[sp.Symbol] = Counter()
        removals: list[Removal] = []
        while remaining:
            cost, x = heapq.heappop(heap)
            if costs.get(x) != cost:
                continue
            if cost[0] > _MOST_CELLS_UNPLANNED and not analytic and self._is_worth_planning(graph, remaining):
                turns = forward_turns(factors, self.positions)
                forward = sorted(remaining, key=lambda x: (turns.get(x, 0), self.positions[x]))
                for x in planned(graph.factors, self.sizes, forward):
                    progress = _followed(progress, x, graph, by_definition=False, analytic=False)
                    removals.append(self._removed(graph, x, [self._summed(graph, x)], ()))
                break
            steps: tuple[Step, ...] = ()
            if x in self.sizes:
                results = [self._summed(graph, x)]
                progress = _followed(progress, x, graph, by_definition=False, analytic=False)
            else:
                progress, removals = progress.after(removals), []
                group = self._component(graph, x, remaining)
                ranked = sorted(group & analytic, key=costs.__getitem__)
                if found := self._all_at_once(graph, group, ranked, progress):
                    gone = {x for removal in found[1].removals[len(progress.removals) :] for x in removal.variables}
                    return self.run(found[0], remaining - gone, found[1])
                if x != ranked[0] or len(ranked) > 1:
                    heapq.heappush(heap, (cost, x))
                x, result, steps, progress = next(self._moves(graph, ranked, progress))
                analytic.remove(x)
                results = _constant_apart(result) if x in self.unsearched else [result]
            remaining.remove(x)
            del costs[x]
            removals.append(self._removed(graph, x, results, steps))
            for neighbour in removals[-1].neighbours & remaining:
                # The cost of a variable in thousands of factors is found again only once many of them have changed.
                holding = graph.holding[neighbour]
                if len(holding) >= 2 * _MANY_FACTORS and neighbour in self.sizes:
                    changes[neighbour] += 1
                    if changes[neighbour] < len(holding) // _MANY_FACTORS:
                        continue
                    changes[neighbour] = 0
                cost = costs[neighbour] = self._cost(graph, neighbour, progress)
                heapq.heappush(heap, (cost, neighbour))
        return list(graph.factors), progress.after(removals)

    def _is_worth_planning(self, graph: FactorGraph, remaining: set[sp.Symbol]) -> bool:
        """A plan counts rows, which says little where a formula holds the variables."""
        if len(remaining) not in _PLANNED_VARIABLES:
            return False
        return all(factor.numeric or factor.symbols.isdisjoint(remaining) for factor in graph.factors)

    def _removed(self, graph: FactorGraph, x: sp.Symbol, results: list[Factor], steps: tuple[Step, ...]) -> Removal:
        """Take `x` out of the graph, and give the record of that."""
        joined = tuple(graph.holding[x])
        neighbours = frozenset(graph.replace((x,), results))
        self.recorded_cells += results[-1].room
        if self.recorded_cells > MOST_RECORDED_CELLS:
            return Removal((x,), neighbours, (), (), steps)
        return Removal((x,), neighbours, joined, tuple(results), steps)

    def _all_at_once(
        self, graph: FactorGraph, group: set[sp.Symbol], ranked: list[sp.Symbol], progress: EliminationState
    ) -> tuple[list[Factor], EliminationState] | None:
        """All the factors once a small group of linked variables has gone, or those of it that a joint rule takes."""
        # In a hierarchy, children first is the only order that has a chance.
        if (
            len(ranked) - len(self.defined.intersection(ranked)) > MOST_REORDERED_INTEGRALS
            or len(group) > 3 * MOST_REORDERED_INTEGRALS
        ):
            self.unsearched |= group
        if len(group) > 3 * MOST_REORDERED_INTEGRALS:
            return None
        held = dict.fromkeys(old for x in sorted(group, key=self.positions.__getitem__) for old in graph.holding[x])
        others = [old for old in graph.factors if old not in held]
        if removal := jointly(list(held), ranked, self.rules.ranges):
            others += [old for old in held if old not in removal.joined]
            if len(removal.variables) < len(ranked):  # a sign may cancel ahead of the integrals that are left
                for x in removal.variables:
                    progress = _followed(progress, x, graph, by_definition=False, analytic=False)
            return [*others, *removal.results], progress.after([removal])
        if len(ranked) == 1 or not self.unsearched.isdisjoint(group) or self.attempts <= 0:
            return None
        done, progress = self._best(list(held), ranked, group, progress)
        return [*others, *done], progress

    def _cost(self, graph: FactorGraph, x: sp.Symbol, progress: EliminationState) -> tuple[int, ...]:
        """Of removing `x` now: the size of the product first, and then what breaks ties."""
        holding = graph.holding[x]
        scope: set[sp.Symbol] = set()
        is_numeric = True
        for factor in holding:
            if factor.numeric:
                scope |= factor.symbols
            else:
                is_numeric = False
                scope.update(filter(self.sizes.__contains__, factor.symbols) if x in self.sizes else factor.scope)
        size = prod(map(self.sizes.__getitem__, scope))
        if size > DENSE:  # then allow for the rows that each table leaves out
            sparse = [factor for factor in holding if not factor.is_full]
            full = prod(self.sizes[symbol] for factor in sparse for symbol in factor.scope)
            # Their zeros tend to fall together, so many tables do not leave out as much as each does alone.
            size = max(DENSE, isqrt(size), size * prod(factor.size for factor in sparse) // full)
        if not is_numeric:
            size *= FORMULA_COST
        if x in self.sizes:
            return size, 1, 0, 0, self.positions[x]
        neighbours = {symbol for factor in holding for symbol in factor.free_symbols if symbol in self.positions}
        span = self.rules.ranges.span(x)
        if x in self.defined:
            kind = 0
        elif x in progress.signed:  # what is averaged goes last, so that its convergence is judged on its own marginal
            kind = 3
        else:
            kind = 1 if (span.low, span.high) == (-sp.oo, sp.oo) else 2
        return size, 0, kind, len(neighbours), -self.positions[x]

    def _component(self, graph: FactorGraph, x: sp.Symbol, remaining: set[sp.Symbol]) -> set[sp.Symbol]:
        group, frontier = {x}, [x]
        while frontier:
            for factor in graph.holding[frontier.pop()]:
                found = remaining.intersection((*factor.scope, *factor.free_symbols)) - group
                group |= found
                frontier += found
        return group

    def _summed(self, graph: FactorGraph, x: sp.Symbol) -> Factor:
        holding = graph.holding[x]

        def summed() -> list[Factor]:
            joined = [old if old.numeric else caught_up(old, self.domains) for old in holding]
            factor = summed_densely(joined, x, self.domains) or product(joined).without(x)
            return [factor if factor.numeric or not factor.scope else factor.mapped(Weight.distributed)]

        return self.tables.recall((x, frozenset(holding)), summed)[0]

    def _moves(self, graph: FactorGraph, ranked: list[sp.Symbol], progress: EliminationState) -> Iterator[Move]:
        """Each way to remove one variable: in closed form if any can be, else as an integral left standing."""
        obstacle = None
        # Changing a parent into such a definition would lose the values at which it has none.
        ranked = [x for x in ranked if x in self.rules.partial][:1] or ranked
        for closed_only in (True, False):
            found = False
            for x in ranked:
                report(f"integrating over {x.name}")
                try:
                    factor, rules = self._integrated(product(list(graph.holding[x])), x, closed_only)
                except Unsupported as error:
                    obstacle = error
                    continue
                found = True
                provisos, left_open = (*progress.provisos, *rules.provisos), progress.left_open + rules.left_open
                further = replace(progress, provisos=provisos, left_open=left_open)
                further = _followed(further, x, graph, x in self.rules.functions, analytic=True)
                yield Move(x, factor, tuple(rules.steps), further)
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
        self, factors: list[Factor], ranked: list[sp.Symbol], group: set[sp.Symbol], progress: EliminationState
    ) -> tuple[list[Factor], EliminationState]:
        """The first order that closes every integral, or else the one that leaves the fewest."""
        best: tuple[list[Factor], EliminationState] | None = None
        obstacle = None
        for x, factor, steps, further in self._moves(FactorGraph(factors), ranked, progress):
            graph = FactorGraph(factors)
            removal = self._removed(graph, x, [factor], steps)
            try:
                result = self.run(graph.factors, group - {x}, further.after([removal]))
            except Unsupported as error:
                obstacle = error
            else:
                best = result if best is None else min(best, result, key=_hardness)
            self.attempts -= 1
            if best and (best[1].left_open == progress.left_open or self.attempts <= 0):
                break
        if best is None:
            assert obstacle
            raise obstacle
        return best


def _hardness(result: tuple[list[Factor], EliminationState]) -> tuple[int, int]:
    """Digits are easier to prove where the integrals left standing hold no special function."""
    entries = (entry for factor in result[0] if not factor.numeric for entry in factor.entries.values())
    standing = {part for entry in entries for _, value in Weight.of(entry).terms for part in value.atoms(sp.Integral)}
    functions = {type(function) for part in standing for function in part.atoms(sp.Function)}
    return result[1].left_open, len(functions - {sp.exp, sp.log, GammaFn})


def _constant_apart(factor: Factor) -> list[Factor]:
    """Along a chain, the constant would grow into the root of a long number, which sympy tries to factor."""
    terms = () if factor.scope or not factor.entries else Weight.of(factor.entries[()]).terms
    if len(terms) != 1:
        return [factor.with_constants()]
    [(region, value)] = terms
    constant, rest = value.as_independent(*value.free_symbols, as_Add=False) if value.free_symbols else (value, 1)
    number = Weight.of(constant).as_constant()
    if not number:
        return [factor]
    return [Factor((), {(): number}, factor.denominator), Factor.of((), {(): Weight.of(rest, region=region)})]


def _followed(
    progress: EliminationState, x: sp.Symbol, graph: FactorGraph, by_definition: bool, analytic: bool
) -> EliminationState:
    """The progress once `x` is removed, by the factors that are joined: the result may be 0, and hold nothing."""
    if x not in progress.signed and x not in progress.averaged:
        return progress
    held = frozenset().union(*(old.symbols for old in graph.holding[x])) - {x}
    signed = progress.signed - {x}
    if by_definition and x not in progress.averaged:
        return replace(progress, signed=signed | held)
    # An integral that diverges is lost if a sign cancels before it, or in what is multiplied by it afterwards.
    hides = analytic and not by_definition and (x in progress.averaged or bool(signed))
    hides = hides or progress.may_hide_divergence
    return replace(progress, signed=signed, averaged=progress.averaged | signed | held, may_hide_divergence=hides)
