"""The part of a network that generating functions can sum out, and the order in which its factors are taken.

The block holds the unbounded counts and rates whose laws can be read, the switches that they descend from, and what
was observed of them. A variable of the block that the rest of the network needs is kept. With k ~ Binomial(n, p) and
w ~ Normal(k, 1), the block holds n and k, it keeps k, and p is a parameter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest

import sympy as sp

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.inference.counts.count_laws import CountFactor, CountReader, Kind, LawBranch, Unreadable
from exactbayes.inference.counts.count_structure import CountStructure
from exactbayes.inference.counts.forward import is_polynomial
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork
from exactbayes.inference.grounding.supports import VariableRanges

_MOST_JOINED_BRANCHES = 64


class ChainBlock:
    """It leaves out the nodes, events and factors in `excluded`. `rest` is the network without it."""

    def __init__(
        self, network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol], excluded: Collection[object]
    ) -> None:
        self.reader = CountReader(ranges)
        self.excluded = excluded
        self.origins: list[tuple[CountFactor, object]] = []
        """Each factor, with the node, event or formula that it was read from."""
        self.nodes: list[DrawNode] = []
        self.rest = GroundNetwork(exhaustible=network.exhaustible, meanings=network.meanings)
        self._sums: set[sp.Symbol] = set()
        self._later: set[sp.Symbol] = set()
        self._add_nodes(network.nodes)
        self._add_events(network)
        self._add_factors(network)
        needed = {*kept, *(symbol for node in self.rest.nodes for symbol in node.mentions)}
        needed.update(*(part.free_symbols for part, _ in (*self.rest.events, *self.rest.factors)))
        self.switches = [x for x in self.reader.values if x in needed]
        self.counts = [x for x in self.reader.kinds if x in needed and x not in self.reader.values]
        """The kept variables that are no switches."""

    @staticmethod
    def of(network: GroundNetwork, ranges: VariableRanges, kept: Sequence[sp.Symbol]) -> ChainBlock:
        """The largest block that one of the two passes can take."""
        excluded: set[object] = set()
        while True:
            block = ChainBlock(network, ranges, kept, excluded)
            unfit = block._unfit()
            if not unfit:
                return block
            excluded.update(unfit)

    def _unfit(self) -> list[object]:
        """A kept variable that is only a rate is best left as a parameter. A kept count needs the forward pass."""
        links = [link for factor, _ in self.origins for branch in factor.every_branch for link in branch.links]
        sizes = {link.parent for link in links if link.power is not None}
        unfit = []
        for factor, origin in self.origins:
            if factor.own in self.counts:
                is_root = factor.parents == factor.switches
                if self.reader.kinds[factor.own] is Kind.RATE or (is_root and factor.own not in sizes):
                    unfit.append(origin)
        if unfit or not self.counts:
            return unfit
        return [origin for factor, origin in self.origins if not is_polynomial(factor, self.reader.kinds)]

    def _took(self, origin: object, symbols: Collection[sp.Symbol], read: Callable[[], list[CountFactor]]) -> bool:
        """Whether it could be read, and so is now part of the block."""
        if origin not in self.excluded and self._later.isdisjoint(symbols):
            with suppress(Unreadable):
                for factor in read():
                    self._add(factor, origin)
                return True
        return False

    def _add(self, factor: CountFactor, origin: object) -> None:
        """Add it after the laws of the sums that it is the first to use."""
        for parent in factor.parents:
            if parent in self.reader.sums and parent not in self._sums:
                self._sums.add(parent)
                self._add(self.reader.sums[parent], origin)
        self.origins.append((factor, origin))

    def _add_nodes(self, nodes: list[DrawNode]) -> None:
        wide = CountStructure(nodes).wide
        behind = set(wide)
        for node in reversed(nodes):
            if not (behind.isdisjoint(node.unknowns) and wide.isdisjoint(node.mentions)):
                behind.update(node.mentions)
        for node in nodes:
            is_child = any(symbol in self.reader.kinds for symbol in node.mentions)
            belongs = not behind.isdisjoint(node.unknowns) if node.unknowns else is_child
            if belongs and self._took(node, node.mentions, partial(self.reader.node, node)):
                self.nodes.append(node)
                continue
            self.rest.nodes.append(node)
            # What descends from the block by way of other nodes cannot be a parameter of it.
            if is_child or not self._later.isdisjoint(node.mentions):
                self._later.update(node.unknowns)

    def _is_own(self, part: sp.Basic) -> bool:
        """Whether it holds variables, all of them in the block."""
        variables = [x for x in part.free_symbols if self.reader.ranges.is_random(x)]
        return bool(variables) and all(x in self.reader.kinds for x in variables)

    def _add_events(self, network: GroundNetwork) -> None:
        for (event, place), seen in zip_longest(network.events, network.observed_events):
            for part in clauses(event):
                if not (self._is_own(part) and self._took(part, (), partial(self._event, part))):
                    self.rest.events.append((part, place))
                    self.rest.observed_events += [seen] if seen else []

    def _add_factors(self, network: GroundNetwork) -> None:
        for (value, place), seen in zip_longest(network.factors, network.observed_factors):
            if not (self._is_own(value) and self._took(value, (), partial(self._polynomial, value))):
                self.rest.factors.append((value, place))
                self.rest.observed_factors += [seen] if seen else []

    def _event(self, event: sp.Basic) -> list[CountFactor]:
        return [self.reader.event(event)]

    def _polynomial(self, value: sp.Expr) -> list[CountFactor]:
        factor = self.reader.polynomial(value)
        # Signs that cancel here could hide that the integral over a parameter diverges.
        has_parameters = any(node.unknowns for node in self.rest.nodes)
        if has_parameters and not all(
            branch.weight.is_Rational and branch.weight >= 0 for branch in factor.every_branch
        ):
            raise Unreadable
        return [factor]

    def ordered(self) -> list[CountFactor]:
        """The factors with children before parents, so that few variables are needed at one time."""
        waiting = self._joined()
        uses = Counter(parent for factor in waiting for parent in factor.parents)
        needed, order = set(self.counts), []
        ready = [factor for factor in waiting if not uses[factor.own]]
        laws = {factor.own: factor for factor in waiting}

        def growth(factor: CountFactor) -> int:
            return sum(parent not in needed for parent in factor.parents) - (factor.own in needed)

        while ready:
            factor = min(reversed(ready), key=growth)
            ready.remove(factor)
            order.append(factor)
            needed.update(factor.parents)
            uses.subtract(factor.parents)
            ready += [laws[parent] for parent in factor.parents if not uses[parent]]
        return order

    def _joined(self) -> list[CountFactor]:
        """The factors, with the law of each variable that has only one use put into that use."""
        uses = Counter([*self.counts, *(parent for factor, _ in self.origins for parent in factor.parents)])
        factors: dict[object, CountFactor] = {}
        for position, (factor, _) in enumerate(self.origins):
            for parent in factor.parents:
                if uses[parent] == 1 and parent not in self.reader.values:
                    with suppress(Unreadable):
                        factor = self._with_law(factor, factors[parent])
                        del factors[parent]
            factors[position if factor.own is None else factor.own] = factor
        return list(factors.values())

    def _with_law(self, factor: CountFactor, law: CountFactor) -> CountFactor:
        """The factor with a parent summed out: the link to it is a line, which is put into its generating function."""
        plain = 1 if self.reader.kinds[law.own] is Kind.COUNT else None
        switches = tuple(dict.fromkeys((*factor.switches, *law.switches)))
        if len(factor.every_branch) * len(law.every_branch) > _MOST_JOINED_BRANCHES:
            raise Unreadable

        def joined(branch: LawBranch, inner: tuple[LawBranch, ...]) -> list[LawBranch]:
            own = [link for link in branch.links if link.parent == law.own]
            if len(own) > 1 or law.own in dict(branch.monomial) or any(link.power != plain for link in own):
                raise Unreadable
            if not own:
                return [branch]
            others = tuple(link for link in branch.links if link.parent != law.own)
            results = []
            for one in inner:
                links = [
                    link._replace(start=link.line(own[0].start), slope=link.slope * own[0].slope) for link in one.links
                ]
                results.append(branch._replace(weight=branch.weight * one.weight, links=(*others, *links)))
            return results

        branches = {
            tuple(setting.values()): tuple(new for old in factor.at(setting) for new in joined(old, law.at(setting)))
            for setting in self.reader.settings(switches)
        }
        result = CountFactor(factor.own, switches, branches)
        if self.counts and not is_polynomial(result, self.reader.kinds):
            raise Unreadable
        return result
