"""The most likely values of many finite variables, by eliminating with a maximum in place of a sum.

Each variable's joint table is kept as it goes. Read backwards, the tables give the best values of each variable for
those already chosen, with every tie. On a chain of hidden states this is Viterbi's algorithm.
"""

from __future__ import annotations

from functools import reduce
from math import prod

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.numerics.balls import sign
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.elimination.constants import PLAIN, Constant
from exactbayes.inference.elimination.eliminator import FactorGraph
from exactbayes.inference.elimination.tables import Entry, product
from exactbayes.inference.results import Result
from exactbayes.inference.trace import Maximized
from exactbayes.model.evaluation import NativeLabel, symbolic

_ONE = Constant({PLAIN: 1})


def most_likely(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[tuple[sp.Tuple, ...]] | None:
    """Every joint mode, in lexicographic order; None unless the variables are finite and the weights numbers."""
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

    def largest(entries: list[Entry]) -> Entry:
        return reduce(lambda best, entry: entry if compare(entry, best) > 0 else best, entries)

    graph, stages = FactorGraph(tables), []
    costs = {x: _size(graph, x, domains) for x in weighed.kept}
    while costs:
        x = min(costs, key=costs.__getitem__)
        joint = product(list(graph.holding[x]))
        stages.append((x, joint))
        del costs[x]
        touched = graph.replace((x,), [joint.without(x, largest)])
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
        return [domains[x].index(path[x]) if isinstance(path[x], NativeLabel) else path[x] for x in weighed.kept]

    ledger.record(Maximized(tuple(x for x, _ in stages)))
    ordered = sorted(paths, key=rank)
    return ledger.result(tuple(sp.Tuple(*(symbolic(path[x]) for x in weighed.kept)) for path in ordered))


def _size(graph: FactorGraph, x: sp.Symbol, domains: dict[sp.Symbol, tuple[object, ...]]) -> int:
    return prod(len(domains[symbol]) for symbol in {symbol for factor in graph.holding[x] for symbol in factor.scope})
