"""Chains of Poisson counts that are thinned and added.

A thinned Poisson count splits into two independent ones, and the part that an observation sees is finite. So every
count is a finite variable plus independent Poisson shares, and the infinite sums never arise.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.inference.grounding.grounder import stand_in
from exactbayes.inference.grounding.network import Network, Node, node_of
from exactbayes.inference.grounding.supports import Ranges
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Law, Named, Point

Counts = frozenset[sp.Symbol]


@dataclass(frozen=True)
class Link:
    """A Poisson count (no sources), a thinning of its sources' sum with this chance, or that sum itself."""

    node: Node
    sources: Counts
    argument: sp.Expr
    seen: sp.Integer | None


def without_thinning(network: Network, ranges: Ranges, asked: Iterable[sp.Basic]) -> bool:
    """Rewrite the network, whose nodes are in order, if a count is thinned after being thinned or added."""
    links: list[Link] = []
    roots: dict[sp.Symbol, Counts] = {}
    for node in network.nodes:
        if link := _link(node, roots):
            links.append(link)
            behind = [roots[source] for source in link.sources]
            roots |= {symbol: frozenset({symbol}).union(*behind) for symbol in node.unknowns}
    derived = {link.node.own[0] for link in links if link.sources}
    if not any(link.argument != 1 and (len(link.sources) > 1 or link.sources & derived) for link in links):
        return False
    rewritten = {link.node for link in links}
    network.nodes = [node for node in network.nodes if node not in rewritten]
    elsewhere = {symbol for node in network.nodes for symbol in node.mentions}
    elsewhere = elsewhere.union(
        *(part.free_symbols for part in (*asked, *dict(network.events), *dict(network.factors)))
    )
    splitter = Splitter(network, ranges, Counter([*(s for link in links for s in link.sources), *elsewhere]))
    # An observation right after its sources keeps the shares few.
    born = {symbol: position for position, link in enumerate(links) for symbol in link.node.unknowns}
    for link in sorted(
        links, key=lambda link: (max(born[s] for s in link.node.unknowns or link.sources), link.seen is not None)
    ):
        splitter.add(link)
    splitter.finish([symbol for symbol in roots if symbol in elsewhere])
    return True


def _link(node: Node, roots: dict[sp.Symbol, Counts]) -> Link | None:
    if len(node.template.cases) != 1 or not node.is_single:
        return None
    holds, law = node.template.cases[0]
    name = law.family.name if isinstance(law, Named) else "Point" if isinstance(law, Point) else ""
    if holds != sp.true or name not in ("Poisson", "Binomial", "Point") or not (roots or name == "Poisson"):
        return None
    [(_, law)], values = node.with_data()
    seen = values.get(node.own[0])
    assert isinstance(law, Named | Point)
    total, argument = (law.value, sp.S.One) if isinstance(law, Point) else (sp.S.Zero, *law.arguments)[-2:]
    sources = sp.Add.make_args(total) if name != "Poisson" else ()
    if not argument.free_symbols.isdisjoint(roots) or not all(source in roots for source in sources):
        return None
    is_disjoint = sum(len(roots[source]) for source in sources) == len(set().union(*(roots[s] for s in sources)))
    is_usable = seen is None or (name == "Binomial" and seen.is_Integer and seen >= 0)
    return Link(node, frozenset(sources), argument, seen) if is_disjoint and is_usable else None


class Splitter:
    """`shares` gives the Poisson mean of the individuals that belong to exactly these counts."""

    def __init__(self, network: Network, ranges: Ranges, uses: Counter[sp.Symbol]) -> None:
        self.network = network
        self.ranges = ranges
        self.uses = uses
        self._serial = itertools.count().__next__
        self.shares: dict[Counts, sp.Expr] = {}
        self.finite: dict[sp.Symbol, sp.Expr] = {}

    def variable(self, law: Law) -> sp.Symbol:
        symbol = stand_in((law, self._serial()))
        self.ranges.declare((symbol,), [law])
        self.network.nodes.append(node_of((symbol,), law))
        return symbol

    def add(self, link: Link) -> None:
        if not link.sources:
            self.shares[frozenset(link.node.own)] = link.argument
            self.finite[link.node.own[0]] = sp.S.Zero
            return
        chance = link.argument
        kept = sp.Add(*(self.finite[source] for source in link.sources))
        if kept != 0 and chance != 1:
            kept = self.variable(Named(FAMILIES["Binomial"], (self.variable(Point(kept)), chance)))
        self.uses.subtract(link.sources)
        shares, self.shares = self.shares, {}
        hits: dict[Counts, sp.Expr] = {}
        for counts, mean in shares.items():
            alive = frozenset(count for count in counts if self.uses[count] > 0)
            taken = mean * chance if counts & link.sources else sp.S.Zero
            _add_to(self.shares, alive, mean - taken)
            _add_to(*((self.shares, alive.union(link.node.own)) if link.seen is None else (hits, alive)), taken)
        self.shares.pop(frozenset(), None)
        if link.seen is None:
            self.finite[link.node.own[0]] = kept
            return
        for counts, mean in hits.items():
            hit, span = stand_in((mean, link.seen, self._serial())), Span(sp.S.Zero, link.seen, integer=True)
            law = Formula(mean**hit / GammaFn(hit + 1), (span,))
            self.ranges.declare((hit,), [law])
            self.network.nodes.append(node_of((hit,), law))
            self.network.factors.append((sp.exp(-mean), None))
            self.finite |= {count: self.finite[count] + hit for count in counts}
            kept += hit
        self.network.events.append((sp.Eq(kept, link.seen), link.node.template.place))

    def finish(self, needed: list[sp.Symbol]) -> None:
        shares = {counts: self.variable(Named(FAMILIES["Poisson"], (mean,))) for counts, mean in self.shares.items()}
        for symbol in needed:
            infinite = sp.Add(*(share for counts, share in shares.items() if symbol in counts))
            self.network.nodes.append(node_of((symbol,), Point(self.variable(Point(self.finite[symbol])) + infinite)))


def _add_to(means: dict[Counts, sp.Expr], counts: Counts, mean: sp.Expr) -> None:
    if mean != 0:
        means[counts] = means.get(counts, sp.S.Zero) + mean
