"""Chains of Poisson counts that are thinned and added, rewritten so that no infinite sum arises.

A thinned Poisson count splits into two independent ones, and the part that an observation sees is finite. So every
count is a finite variable plus independent Poisson shares. With n ~ Poisson(m) and k ~ Binomial(n, p) seen to be 3,
n is 3 plus a Poisson(m (1 - p)).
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
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, node_of
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Law, Named, Point

Counts = frozenset[sp.Symbol]
POISSON, BINOMIAL = FAMILIES["Poisson"], FAMILIES["Binomial"]


@dataclass(frozen=True)
class CountStep:
    """A Poisson count (no sources), a thinning of its sources' sum with this chance, or that sum itself."""

    node: DrawNode
    sources: Counts
    argument: sp.Expr
    seen: sp.Integer | None


def without_thinning(network: GroundNetwork, ranges: VariableRanges, asked: Iterable[sp.Basic]) -> bool:
    """Whether the network, whose nodes are in order, was rewritten: it is if a thinning or a sum is thinned."""
    steps: list[CountStep] = []
    roots: dict[sp.Symbol, Counts] = {}
    for node in network.nodes:
        if step := _step(node, roots):
            steps.append(step)
            behind = [roots[source] for source in step.sources]
            roots |= {symbol: frozenset({symbol}).union(*behind) for symbol in node.unknowns}
    derived = {step.node.own[0] for step in steps if step.sources}
    if not any(step.argument != 1 and (len(step.sources) > 1 or step.sources & derived) for step in steps):
        return False
    rewritten = {step.node for step in steps}
    network.nodes = [node for node in network.nodes if node not in rewritten]
    elsewhere = {symbol for node in network.nodes for symbol in node.mentions}
    for part in (*asked, *dict(network.events), *dict(network.factors)):
        elsewhere |= part.free_symbols
    splitter = PoissonSplitter(network, ranges, Counter([*(s for step in steps for s in step.sources), *elsewhere]))
    # An observation right after its sources keeps the shares few.
    born = {symbol: position for position, step in enumerate(steps) for symbol in step.node.unknowns}
    steps.sort(key=lambda step: (max(born[s] for s in step.node.unknowns or step.sources), step.seen is not None))
    for step in steps:
        splitter.add(step)
    splitter.finish([symbol for symbol in roots if symbol in elsewhere])
    return True


def _step(node: DrawNode, roots: dict[sp.Symbol, Counts]) -> CountStep | None:
    """The node as a step, if it is one. `roots` gives each earlier count with all those that it comes from."""
    if len(node.template.cases) != 1 or not node.is_single:
        return None
    holds, law = node.template.cases[0]
    family = law.family if isinstance(law, Named) else None
    may_be_derived = roots and (family is BINOMIAL or isinstance(law, Point))
    if holds != sp.true or not (family is POISSON or may_be_derived):
        return None
    [(_, law)], values = node.with_data()
    seen = values.get(node.own[0])
    if seen is not None and not (family is BINOMIAL and seen.is_Integer and seen >= 0):
        return None
    match law:
        case Point(total):
            sources, argument = sp.Add.make_args(total), sp.S.One
        case Named(arguments=(total, chance)):
            sources, argument = sp.Add.make_args(total), chance
        case Named(arguments=(mean,)):
            sources, argument = (), mean
    if not argument.free_symbols.isdisjoint(roots) or not all(source in roots for source in sources):
        return None
    # Counts that share individuals are not independent, so their sum does not split.
    behind = [root for source in sources for root in roots[source]]
    return CountStep(node, frozenset(sources), argument, seen) if len(behind) == len(set(behind)) else None


class PoissonSplitter:
    """Each count is its `finite` part plus its shares. `shares` gives the Poisson mean of the individuals that belong
    to exactly these counts, and `uses` how often each count is still needed.
    """

    def __init__(self, network: GroundNetwork, ranges: VariableRanges, uses: Counter[sp.Symbol]) -> None:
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

    def add(self, step: CountStep) -> None:
        if not step.sources:
            self.shares[frozenset(step.node.own)] = step.argument
            self.finite[step.node.own[0]] = sp.S.Zero
            return
        chance = step.argument
        kept = sp.Add(*(self.finite[source] for source in step.sources))
        if kept != 0 and chance != 1:
            kept = self.variable(Named(BINOMIAL, (self.variable(Point(kept)), chance)))
        self.uses.subtract(step.sources)
        shares, self.shares = self.shares, {}
        hits: dict[Counts, sp.Expr] = {}
        for counts, mean in shares.items():
            alive = frozenset(count for count in counts if self.uses[count] > 0)
            taken = mean * chance if counts & step.sources else sp.S.Zero
            _add_to(self.shares, alive, mean - taken)
            if step.seen is None:
                _add_to(self.shares, alive.union(step.node.own), taken)
            else:
                _add_to(hits, alive, taken)
        self.shares.pop(frozenset(), None)
        if step.seen is None:
            self.finite[step.node.own[0]] = kept
            return
        for counts, mean in hits.items():
            # A Poisson that is cut off at what was seen, with its constant as a factor of its own.
            hit = stand_in((mean, step.seen, self._serial()))
            law = Formula(mean**hit / GammaFn(hit + 1), (Span(sp.S.Zero, step.seen, integer=True),))
            self.ranges.declare((hit,), [law])
            self.network.nodes.append(node_of((hit,), law))
            self.network.factors.append((sp.exp(-mean), None))
            self.finite |= {count: self.finite[count] + hit for count in counts}
            kept += hit
        self.network.events.append((sp.Eq(kept, step.seen), step.node.template.place))

    def finish(self, needed: list[sp.Symbol]) -> None:
        shares = {counts: self.variable(Named(POISSON, (mean,))) for counts, mean in self.shares.items()}
        for symbol in needed:
            infinite = sp.Add(*(share for counts, share in shares.items() if symbol in counts))
            self.network.nodes.append(node_of((symbol,), Point(self.variable(Point(self.finite[symbol])) + infinite)))


def _add_to(means: dict[Counts, sp.Expr], counts: Counts, mean: sp.Expr) -> None:
    if mean != 0:
        means[counts] = means.get(counts, sp.S.Zero) + mean
