"""The most likely values of many finite variables, by eliminating with a maximum in place of a sum.

As each variable goes, its best values are noted for each row of its neighbours. Read backwards, these notes give every
best path, with every tie. On a chain of hidden states this is Viterbi's algorithm.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import gcd, prod
from typing import Any, NamedTuple

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.numerics.balls import sign
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.elimination.constants import PLAIN, Constant
from exactbayes.inference.elimination.eliminator import FactorGraph
from exactbayes.inference.elimination.tables import Entry, Factor, FiniteDomains, picker, product
from exactbayes.inference.results import Result
from exactbayes.inference.trace import Maximized
from exactbayes.model.evaluation import NativeLabel, Row, symbolic

_ONE = Constant({PLAIN: 1})
_MOST_BITS_REDUCED = 4000  # a common factor of longer numbers costs more to find than it saves


class _Stage(NamedTuple):
    """The `best` values of a variable, for each row of the `others` that were still there when it went."""

    variable: sp.Symbol
    others: tuple[sp.Symbol, ...]
    best: dict[Row, list[object]]


def most_likely(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[tuple[sp.Tuple, ...]] | None:
    """Every joint mode, in lexicographic order; None unless the variables are finite and the weights numbers."""
    limits.check("terms", len(subjects), "a path of so many values")
    ledger = posterior.ledger()
    weighed = ledger.use(posterior.weigh(keep=subjects))
    domains = weighed.domains
    tables = [factor if factor.numeric else factor.with_constants() for factor in weighed.factors if factor.scope]
    if weighed.exhaustible or not set(weighed.kept) <= domains.keys() or not all(table.numeric for table in tables):
        return None

    def compare(first: Entry, second: Entry) -> int:
        if not (isinstance(first, Constant) or isinstance(second, Constant)):
            return int(first > second) - int(first < second)
        left, right = _ONE * first, _ONE * second
        if left.order != right.order:
            return 1 if left.order < right.order else -1
        if first is second:
            return 0
        gap = left + right * -1
        ball = gap.ball(64)
        if ball > 0 or ball < 0:
            return 1 if ball > 0 else -1
        found = sign(tidy(gap.expression(), ledger.facts))
        if found is None:
            raise Unsupported("two paths could be proven neither equal nor different", "Ask for their probabilities.")
        return found

    def best_of(options: list[tuple[object, Entry]]) -> tuple[list[object], Entry]:
        """The values that tie for the largest entry, and that entry."""
        (first, top), *others = options
        values = [first]
        for value, entry in others:
            verdict = compare(entry, top)
            if verdict > 0:
                values, top = [value], entry
            elif verdict == 0:
                values.append(value)
        return values, top

    stages = list(_stages(FactorGraph(tables), weighed.kept, domains, best_of))
    places = {x: place for place, x in enumerate(weighed.kept)}
    paths: list[list[Any]] = [[None] * len(places)]
    for x, others, best in reversed(stages):
        place, chosen = places[x], [places[other] for other in others]
        for path in list(paths):
            path[place], *tied = best[tuple(path[position] for position in chosen)]
            paths += ([*path[:place], value, *path[place + 1 :]] for value in tied)
        limits.check("terms", len(paths), "the number of paths that tie")
        limits.check("cells", len(paths) * len(places), "the table of the paths that tie")

    def rank(path: list[Any]) -> list[Any]:
        pairs = zip(weighed.kept, path, strict=True)
        return [domains[x].index(value) if isinstance(value, NativeLabel) else value for x, value in pairs]

    ledger.record(Maximized(tuple(stage.variable for stage in stages)))
    return ledger.result(tuple(sp.Tuple(*map(symbolic, path)) for path in sorted(paths, key=rank)))


def _stages(
    graph: FactorGraph,
    variables: Sequence[sp.Symbol],
    domains: FiniteDomains,
    best_of: Callable[[list[tuple[object, Entry]]], tuple[list[object], Entry]],
) -> Iterator[_Stage]:
    """The removal of each variable, the cheapest first."""
    places = {x: place for place, x in enumerate(variables)}
    costs = {x: _size(graph, x, domains) for x in variables}
    heap = sorted((cost, places[x]) for x, cost in costs.items())
    while costs:
        cost, place = heapq.heappop(heap)
        x = variables[place]
        if costs.get(x) != cost:
            continue
        del costs[x]
        joint = product(list(graph.holding[x]))
        others = tuple(symbol for symbol in joint.scope if symbol != x)
        own, rest = picker(joint.scope, (x,)), picker(joint.scope, others)
        options: defaultdict[Row, list[tuple[object, Entry]]] = defaultdict(list)
        for row, entry in joint.entries.items():
            options[rest(row)].append((*own(row), entry))
        found = {row: best_of(listed) for row, listed in options.items()}
        yield _Stage(x, others, {row: values for row, (values, _) in found.items()})
        tops = _in_proportion(Factor(others, {row: top for row, (_, top) in found.items()}))
        for neighbour in graph.replace((x,), [tops]) & costs.keys():
            costs[neighbour] = _size(graph, neighbour, domains)
            heapq.heappush(heap, (costs[neighbour], places[neighbour]))


def _in_proportion(table: Factor) -> Factor:
    """Without the factor that its entries share. The best paths to each state soon merge, so what is left is short."""
    if not table.is_whole or any(entry.bit_length() > _MOST_BITS_REDUCED for entry in table.entries.values()):
        return table
    shared = gcd(*map(int, table.entries.values()))
    return Factor(table.scope, {row: entry // shared for row, entry in table.entries.items()})


def _size(graph: FactorGraph, x: sp.Symbol, domains: FiniteDomains) -> int:
    return prod(len(domains[symbol]) for symbol in set().union(*(factor.symbols for factor in graph.holding[x])))
