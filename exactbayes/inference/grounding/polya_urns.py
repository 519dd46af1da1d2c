"""A symmetric Dirichlet vector of unknown size K, averaged out of a network.

Its categorical draws are then those of Pólya's urn: each falls in class k with probability (α + n_k)/(Kα + n), where
n_k of the n before it did. Given all the draws, the shares that anything mentions have a Dirichlet law, in which all
the other shares are merged into one. After the draws 1, 3 and 1, the first share is Beta(α + 2, (K - 1)α + 1).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Whole, indicator
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.errors import Unsupported, located
from exactbayes.inference.grounding.grounder import Grounder
from exactbayes.inference.grounding.network import DrawNode, SymbolicRows, node_of
from exactbayes.inference.grounding.statistics import Statistics
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.families import FAMILIES
from exactbayes.model.free_names import spare_name
from exactbayes.model.guarded_laws import expressions
from exactbayes.model.indices import local_symbol
from exactbayes.model.laws import Formula, Law, Named, Table
from exactbayes.model.sequences import GROUP_INDEX, Aggregate, Element, Statistic, Summary
from exactbayes.model.shares import CATEGORICAL_OF_SHARES, Shares, not_whole, share_count

_MOST_FACTORS_WRITTEN_OUT = 3


def without_shares(grounder: Grounder, asked: Sequence[sp.Basic]) -> None:
    """Replace each such vector in the grounder's network, and its draws, by the laws that are left."""
    for node in list(grounder.network.nodes):
        if node.template.cases and share_count(node.template.cases[0][1]) is not None:
            with located(node.template.place):
                _Urn(grounder, node, asked).solve()


class _Urn:
    def __init__(self, grounder: Grounder, prior: DrawNode, asked: Sequence[sp.Basic]) -> None:
        self.grounder, self.network, self.place = grounder, grounder.network, prior.template.place
        [self.vector], [(holds, law), *others] = prior.own, prior.cases
        if others or holds != sp.true or not isinstance(law, Named):
            not_whole()
        assert isinstance(law, Named)
        self.shape, self.size = law.arguments[0].args
        self.draws = [node for node in self.network.nodes if self._is_draw(node)]
        self.network.nodes = [node for node in self.network.nodes if node is not prior and node not in self.draws]
        self.uses = [*asked, *(part for part, _ in (*self.network.events, *self.network.factors))]
        self.uses += [part for node in self.network.nodes for part in expressions(node.cases)]
        if any(self.vector in part.free_symbols for part in self.uses):
            not_whole()
        self.symbolic: list[SymbolicRows] = []
        self.counts: Counter[sp.Expr] = Counter()
        """The draws so far: slices of symbolic data, and how often each other value or variable was drawn."""

    def _is_draw(self, node: DrawNode) -> bool:
        match node.template.cases:
            case [(sp.true, Named(family, (Shares() as shares,)))] if family is CATEGORICAL_OF_SHARES:
                return bool(shares.args[0] == self.vector)
        return False

    def _weight_of(self, value: sp.Expr) -> sp.Expr:
        """The shape of one class, after the draws so far."""
        hits = [times * indicator(self._decided(sp.Eq(drawn, value))) for drawn, times in self.counts.items()]
        for rows in self.symbolic:
            statistics = Statistics(self.grounder.ranges, rows.first, rows.last)
            hits.append(statistics.sum(indicator(sp.Eq(rows.meanings[0], value))))
        return sp.Add(self.shape, *hits)

    @property
    def _total(self) -> sp.Expr:
        sizes = (rows.last - rows.first + 1 for rows in self.symbolic)
        return sp.Add(self.size * self.shape, self.counts.total(), *sizes)

    def _decided(self, condition: Boolean) -> Boolean:
        verdict = self.grounder.holds(condition)
        return condition if verdict is None else sp.S(verdict)

    def solve(self) -> None:
        seen: Counter[sp.Expr] = Counter()
        for node in self.draws:
            if isinstance(node.rows, SymbolicRows):
                self.symbolic.append(node.rows)
            elif not node.unknowns:
                seen.update({value: times for (value,), times in node.rows})
        if self.symbolic:
            self.network.factors.append((self._of_symbolic_data(), self.place))
        for value, times in seen.items():
            self.network.events.append((Whole(value) & (value >= 1) & (value <= self.size), self.place))
            self.network.factors.append((_rising(self._weight_of(value), times), self.place))
            self.counts[value] += times
        if seen:
            self.network.factors.append((1 / _rising(self._total - seen.total(), seen.total()), self.place))
        unknown = [node for node in self.draws if node.unknowns]
        shares = {
            symbol: draw.index
            for symbol, draw in self.grounder.sources.items()
            if isinstance(draw, Element) and draw.sequence == self.vector
        }
        classes = self._classes([node.own[0] for node in unknown], list(shares.values()))
        self._explain()
        for node in unknown:
            law = self._next_draw(node.own[0], classes)
            self.network.nodes.append(replace(node_of(node.own, law, node.template.place), draws=node.draws))
            self.counts[node.own[0]] += 1
        if shares:
            self._add_shares(shares)

    def _explain(self) -> None:
        k, m, c, p = (spare_name(self.grounder.model, *names) for names in ("kjl", "mrt", "cdh", "pqg"))
        urn = (self.shape + sp.Function(c)(local_symbol(k))) / (self.size * self.shape + local_symbol(m))
        reason = f"the chance of class {k}, after {c}({k}) of {m} draws fell in it"
        line = (sp.Function(p)(local_symbol(k)), "=", urn, reason)
        self.network.arguments.append((f"Average over {self.vector}, which makes the draws Pólya's urn", (line,)))

    def _of_symbolic_data(self) -> sp.Expr:
        if self.grounder.is_random(sp.Tuple(self.shape, self.size)):
            raise Unsupported(
                "under a Dirichlet law with unknown arguments, the data cannot stay symbolic", "Observe numbers."
            )
        hits = [
            Aggregate(Summary.SUM, indicator(sp.Eq(draw, GROUP_INDEX)), draw.index, rows.first, rows.last)
            for rows in self.symbolic
            for draw in rows.meanings
        ]
        each = Aggregate(Summary.PRODUCT, GammaFn(sp.Add(self.shape, *hits)), GROUP_INDEX, sp.S.One, self.size)
        return (
            Statistic(each)
            * GammaFn(self.size * self.shape)
            / (GammaFn(self.shape) ** self.size * GammaFn(self._total))
        )

    def _classes(self, draws: list[sp.Symbol], indices: list[sp.Expr]) -> list[sp.Expr] | None:
        """Those that the rest of the network tells apart, if it only asks whether a draw is in one of a few."""
        tests = {test for part in self.uses for test in part.atoms(sp.Eq, sp.Ne) if test.lhs in draws}
        tests = {test for test in tests if not self.grounder.is_random(test.rhs)}
        classes = sorted({*indices, *(test.rhs for test in tests)}, key=sp.default_sort_key)
        if (
            draws
            and self._are_classes(classes)
            and not any(self._holds_outside(part, draws, tests) for part in self.uses)
        ):
            return classes
        if draws and self.symbolic:
            raise Unsupported(
                "after symbolic data, a draw among an unknown number of classes has a formula only class by class",
                "Ask for the probability that it equals a number, or an assumed symbol.",
            )
        return None

    def _holds_outside(self, part: sp.Basic, draws: list[sp.Symbol], tests: set[Boolean]) -> bool:
        if part in tests:
            return False
        return part in draws or any(self._holds_outside(inner, draws, tests) for inner in part.args)

    def _are_classes(self, values: Sequence[sp.Expr]) -> bool:
        """Whether they are proven to be different classes."""
        conditions = [Whole(k) & (k >= 1) & (k <= self.size) for k in values]
        conditions += [sp.Ne(*pair) for pair in combinations(values, 2)]
        return all(map(self.grounder.ranges.proves, conditions))

    def _next_draw(self, own: sp.Symbol, classes: list[sp.Expr] | None) -> Law:
        if classes is None:
            return Formula(self._weight_of(own) / self._total, (Span(sp.S.One, self.size, integer=True),))
        weights = {k: self._weight_of(k) for k in classes}
        weights[sp.S.Zero] = self._total - sp.Add(*weights.values())  # 0 stands for all the other classes
        return Table(tuple(((k,), weight / self._total) for k, weight in weights.items()))

    def _add_shares(self, shares: dict[sp.Symbol, sp.Expr]) -> None:
        ranges = self.grounder.ranges
        needed = [one for k in shares.values() for one in (Whole(k), k >= 1, k <= self.size)]
        needed += [sp.Ne(*pair) for pair in combinations(shares.values(), 2)]
        has_others = self.size != len(shares)
        if has_others:
            needed.append(sp.Ne(self.size, len(shares)))
        needed = [condition for condition in needed if not ranges.proves(condition)]
        if any(ranges.holds_random(one) or self._decided(one) == sp.false for one in needed):
            raise Unsupported(f"{self.vector} may not have all these shares", "Assume that it has more of them.")
        self.network.provisos += needed
        own, shapes = tuple(shares), [self._weight_of(k) for k in shares.values()]
        if has_others:
            shapes.append(self._total - sp.Add(*shapes))
        law = Named(FAMILIES["Beta"], tuple(shapes))
        if len(own) > 1:
            law = Named(FAMILIES["Dirichlet"], (sp.Tuple(*shapes),))
        if len(own) > 1 and has_others:
            others = stand_in(("other shares", own))
            ranges.origins[others] = self.vector
            self.network.meanings[others] = 1 - sp.Add(*map(self.grounder.sources.get, own))
            own = (*own, others)
        self.network.nodes.append(node_of(own, law, self.place))


def _rising(start: sp.Expr, times: int) -> sp.Expr:
    if times <= _MOST_FACTORS_WRITTEN_OUT:
        return sp.Mul(*(start + step for step in range(times)))
    return GammaFn(start + times) / GammaFn(start)
