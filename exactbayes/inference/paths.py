"""The most likely values of many finite variables, by eliminating with a maximum in place of a sum."""

from __future__ import annotations

from functools import reduce
from math import prod

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.balls import sign
from exactbayes.calculus.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.evaluate import Word, symbolic
from exactbayes.inference.posterior import Posterior
from exactbayes.inference.weighing.elimination import Graph
from exactbayes.inference.weighing.tables import Entry, Factor, product
from exactbayes.inference.weighing.weights import Weight


def most_likely(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> tuple[sp.Tuple, ...] | None:
    """Every joint mode, in lexicographic order; None unless the variables are finite and the weights numbers."""
    _ = posterior.normalizer
    weighed = posterior.weigh(keep=subjects)
    domains = weighed.domains
    tables = [factor for factor in weighed.factors if factor.scope]
    if weighed.exhaustible or not set(weighed.kept) <= domains.keys() or not all(map(_is_constant, tables)):
        return None

    def compare(first: Entry, second: Entry) -> int:
        if not (isinstance(first, Weight) or isinstance(second, Weight)):
            return int(first > second) - int(first < second)
        [(_, left)], [(_, right)] = Weight.of(first).terms, Weight.of(second).terms
        if (found := sign(tidy(left / right, posterior.facts) - 1)) is None:
            raise Unsupported("two paths could be proven neither equal nor different", "Ask for their probabilities.")
        return found

    def largest(entries: list[Entry]) -> Entry:
        return reduce(lambda best, entry: entry if compare(entry, best) > 0 else best, entries)

    graph, stages = Graph(tables), []
    costs = {x: _size(graph, x, domains) for x in weighed.kept}
    while costs:
        x = min(costs, key=costs.__getitem__)
        joint = product(list(graph.holding[x]))
        stages.append((x, joint))
        del costs[x]
        touched = graph.replace(x, joint.without(x, largest))
        costs |= {neighbour: _size(graph, neighbour, domains) for neighbour in touched if neighbour in costs}
    paths: list[dict[sp.Symbol, object]] = [{}]
    for x, joint in reversed(stages):
        longer = []
        for path in paths:
            rows = {
                value: tuple(value if symbol == x else path[symbol] for symbol in joint.scope) for value in domains[x]
            }
            options = {value: joint.entries[row] for value, row in rows.items() if row in joint.entries}
            top = largest(list(options.values()))
            longer += [path | {x: value} for value, entry in options.items() if compare(entry, top) == 0]
        limits.check("terms", len(longer), "the number of paths that tie")
        paths = longer

    def rank(path: dict[sp.Symbol, object]) -> list[object]:
        return [domains[x].index(path[x]) if isinstance(path[x], Word) else path[x] for x in weighed.kept]

    return tuple(sp.Tuple(*(symbolic(path[x]) for x in weighed.kept)) for path in sorted(paths, key=rank))


def _size(graph: Graph, x: sp.Symbol, domains: dict[sp.Symbol, tuple[object, ...]]) -> int:
    return prod(len(domains[symbol]) for symbol in {symbol for factor in graph.holding[x] for symbol in factor.scope})


def _is_constant(factor: Factor) -> bool:
    """Whether every entry is a number, all of one order."""
    if factor.numeric:
        return True
    weights = [Weight.of(entry) for entry in factor.entries.values()]
    regions = {region for weight in weights for region, _ in weight.terms}
    return len(regions) == 1 and not factor.free_symbols and not any(r.conditions or r.deltas for r in regions)
