"""An order in which to sum out finite variables, for when the tables are large enough to be worth a search.

Removing a variable links all its neighbours. The order is built greedily, by the weight of the links that a removal
adds (weighted min-fill), and built again with the scores shaken, as long as that costs less than the tables would.
On a grid of variables it sweeps across, where taking the smallest table first leaves a wide ring for the end.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from math import prod
from random import Random

import sympy as sp

_MOST_TRIES = 100
_CELLS_FOR_EACH_VARIABLE = 2000  # these take several times as long to add up as one variable takes to place


def planned(
    scopes: Iterable[Iterable[sp.Symbol]], sizes: Mapping[sp.Symbol, int], variables: Sequence[sp.Symbol]
) -> list[sp.Symbol]:
    """These variables, in the order with the fewest cells in all among those that were tried."""
    numbers = {symbol: number for number, symbol in enumerate(variables)}
    cliques = [{numbers.setdefault(symbol, len(numbers)) for symbol in scope} for scope in scopes]
    links: list[set[int]] = [set() for _ in numbers]
    for clique in cliques:
        for number in clique:
            links[number] |= clique - {number}
    lengths = [sizes[symbol] for symbol in numbers]
    shaker = Random(0)
    best = _greedy(links, lengths, [1] * len(variables))
    for tries in range(1, _MOST_TRIES):
        if tries * len(variables) * _CELLS_FOR_EACH_VARIABLE > best[0]:
            break
        best = min(best, _greedy(links, lengths, [shaker.randint(4, 16) for _ in variables]))
    return [variables[number] for number in best[1]]


def _greedy(links: list[set[int]], lengths: list[int], handicaps: list[int]) -> tuple[int, list[int]]:
    """The cells of all the products, and the order. The variables to remove are the first, each with a handicap."""
    links = [set(neighbours) for neighbours in links]

    def score(x: int) -> tuple[int, int]:
        fill = sum(lengths[a] * lengths[b] for a, b in combinations(links[x], 2) if b not in links[a])
        return fill * handicaps[x], lengths[x] * prod(map(lengths.__getitem__, links[x]))

    scores = {x: score(x) for x in range(len(handicaps))}
    cells, order = 0, []
    while scores:
        x = min(scores, key=scores.__getitem__)
        fill, size = scores.pop(x)
        cells += size
        order.append(x)
        for neighbour in links[x]:
            links[neighbour] |= links[x]
            links[neighbour] -= {neighbour, x}
        affected = links[x].union(*(links[neighbour] for neighbour in links[x])) if fill else links[x]
        scores.update((other, score(other)) for other in affected if other in scores)
    return cells, order
