"""An order in which to sum out finite variables, for when the tables are large enough to be worth a search.

Removing a variable links all its neighbours. The order is built greedily, by the weight of the links that a removal
adds (weighted min-fill), and built again with the scores shaken, as long as that costs less than the tables would.
A forward pass is tried too. On a grid of variables the plan sweeps across,
 where taking the smallest table first leaves a wide ring for the end.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from math import prod
from random import Random

import sympy as sp

from exactbayes.inference.elimination.tables import Factor

_MOST_TRIES = 100
_ROWS_FOR_EACH_VARIABLE = 2000  # these take several times as long to add up as one variable takes to place
_Shape = tuple[frozenset[int], int]
"""The variables of a table, by number, and how many of its rows are not 0."""


def forward_turns(factors: Iterable[Factor], positions: Mapping[sp.Symbol, int]) -> dict[sp.Symbol, int]:
    """When each variable can go in a forward pass, which takes in the roots by their positions, parents first."""
    ready: dict[int, int] = {}
    turns: dict[sp.Symbol, int] = {}
    for factor in factors:
        if factor.scope:
            *parents, own = sorted(map(positions.__getitem__, factor.scope))
            turn = max((ready.get(x, x) for x in parents), default=own)
            turn = max(turn, ready.setdefault(own, turn))
            turns.update((x, max(turn, turns.get(x, 0))) for x in factor.scope)
    return turns


def planned(
    factors: Iterable[Factor], sizes: Mapping[sp.Symbol, int], variables: Sequence[sp.Symbol]
) -> list[sp.Symbol]:
    """These variables, in the order with the fewest rows among those that were tried. Their own is the first."""
    numbers = {symbol: number for number, symbol in enumerate(variables)}
    tables = [(frozenset(numbers.setdefault(x, len(numbers)) for x in one.scope), one.size) for one in factors]
    links: list[set[int]] = [set() for _ in numbers]
    for clique, _ in tables:
        for number in clique:
            links[number] |= clique - {number}
    lengths = [sizes[symbol] for symbol in numbers]
    shaker = Random(0)
    orders = list(range(len(variables))), _greedy(links, lengths, [1] * len(variables))
    best = min((_rows(tables, lengths, order), order) for order in orders)
    for tries in range(1, _MOST_TRIES):
        if tries * len(variables) * _ROWS_FOR_EACH_VARIABLE > best[0]:
            break
        order = _greedy(links, lengths, [shaker.randint(4, 16) for _ in variables])
        best = min(best, (_rows(tables, lengths, order), order))
    return [variables[number] for number in best[1]]


def _rows(tables: list[_Shape], lengths: list[int], order: list[int]) -> int:
    """About how many rows the products have in all, if the zeros of different tables fall independently."""
    turns = {x: turn for turn, x in enumerate(order)}
    buckets: list[list[_Shape]] = [[] for _ in range(len(order) + 1)]

    def cells(scope: Iterable[int]) -> int:
        return prod(map(lengths.__getitem__, scope))

    def put(scope: frozenset[int], size: int) -> None:
        buckets[min((turns.get(x, len(order)) for x in scope), default=len(order))].append((scope, size))

    for table in tables:
        put(*table)
    total = 0
    for x, bucket in zip(order, buckets, strict=False):
        joint = frozenset[int]().union(*(scope for scope, _ in bucket))
        full = prod(cells(scope) for scope, _ in bucket)
        rows = 1 + cells(joint) * prod(size for _, size in bucket) // max(1, full)
        total += rows
        put(joint - {x}, min(rows, cells(joint - {x})))
    return total


def _greedy(links: list[set[int]], lengths: list[int], handicaps: list[int]) -> list[int]:
    """An order by weighted min-fill. The variables to remove are the first, each with a handicap."""
    links = [set(neighbours) for neighbours in links]

    def score(x: int) -> tuple[int, int]:
        fill = sum(lengths[a] * lengths[b] for a, b in combinations(links[x], 2) if b not in links[a])
        return fill * handicaps[x], lengths[x] * prod(map(lengths.__getitem__, links[x]))

    scores = {x: score(x) for x in range(len(handicaps))}
    order = []
    while scores:
        x = min(scores, key=scores.__getitem__)
        fill, _ = scores.pop(x)
        order.append(x)
        for neighbour in links[x]:
            links[neighbour] |= links[x]
            links[neighbour] -= {neighbour, x}
        affected = links[x].union(*(links[neighbour] for neighbour in links[x])) if fill else links[x]
        scores.update((other, score(other)) for other in affected if other in scores)
    return order
