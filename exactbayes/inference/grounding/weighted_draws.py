"""The law of sums of any number of independent draws whose laws differ only by covariates.

Parameters that add up in a closed family are added: Poisson(λ t[i]) draws total Poisson(λ Σt). For normal draws, the
weights in the sums are made orthogonal, which gives independent normal sums; what these leave of the sum of squares is
a gamma variable. In a regression on x, the two sums are Σy and Σ(x - x̄)y, and the residuals have n - 2 degrees of
freedom.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.inference.grounding.repeats import SummaryLaws
from exactbayes.inference.grounding.statistics import Statistics, expanded
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Law, Named
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary

Term = tuple[sp.Expr, sp.Expr, sp.Expr]
"""A constant, a weight that is a function of the covariates, and a function of the draw."""


class WeightedDraws:
    """`draw` has the `law`. Both are in the slice index, and `name(k)` is the k-th new variable."""

    def __init__(self, draw: Element, law: Named, statistics: Statistics, name: Callable[[int], sp.Symbol]) -> None:
        self.draw, self.law, self.statistics, self.name = draw, law, statistics, name
        self.totals: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
        """The sum of each weight times a function of the draw, in the new variables."""
        self.parts: list[tuple[tuple[sp.Symbol, ...], Law]] = []
        self.provisos: list[Boolean] = []
        self.lines: list[tuple[sp.Basic | None, str, sp.Basic | Named, str]] = []

    def laws(self, bodies: list[sp.Expr]) -> SummaryLaws | None:
        """Those of the sums of these bodies; None if they have no such form."""
        sums = [self._terms(body) for body in bodies]
        wanted = dict.fromkeys((weight, power) for terms in sums for _, weight, power in terms)
        if not all(self._is_known(weight) for weight, _ in wanted):
            return None
        self.totals = {(weight, power): self.statistics.sum(weight) for weight, power in wanted if power == 1}
        drawn = [pair for pair in wanted if pair not in self.totals]
        if self.law.family is FAMILIES["Normal"]:
            self._project(drawn)
        elif drawn == [(1, self.draw)]:
            self._add_up()
        if not self.totals.keys() >= wanted.keys():
            return None
        values = (sp.Add(*(factor * self.totals[weight, power] for factor, weight, power in terms)) for terms in sums)
        argument = "Sums of independent draws, given their parents", tuple(self.lines)
        return SummaryLaws(tuple(self.parts), tuple(values), argument, tuple(self.provisos))

    def _terms(self, body: sp.Expr) -> list[Term]:
        x, found = fresh(), []
        for term in filter(None, sp.Add.make_args(expanded(body.xreplace({self.draw: x})))):
            rest, power = term.as_independent(x, as_Add=False)
            constant, weight = rest.as_independent(SLICE_INDEX, as_Add=False)
            found.append((constant, weight, power.xreplace({x: self.draw})))
        return found

    def _is_known(self, value: sp.Expr) -> bool:
        """Whether its sum is a formula in statistics of the covariates."""
        weights = [weight for _, weight, _ in self._terms(value) if weight != 1]
        return all(weight.has(Element) and not self.statistics.ranges.holds_random(weight) for weight in weights)

    def _add(self, body: sp.Expr, law: Named, reason: str) -> sp.Symbol:
        own = self.name(len(self.parts))
        self.parts.append(((own,), law))
        self.lines.append((body, "~", law, reason))
        return own

    def _sum_of(self, body: sp.Expr) -> sp.Expr:
        return Aggregate(Summary.SUM, body, SLICE_INDEX, self.statistics.first, self.statistics.last)

    def _add_up(self) -> None:
        if not self.law.family.sum_of:
            return
        count = fresh()
        family, arguments = self.law.family.sum_of(count, *self.law.arguments)
        found = []
        for argument in arguments:
            if not argument.has(count, SLICE_INDEX):
                found.append(argument)
            elif argument.has(count) and not (argument / count).has(count) and self._is_known(argument / count):
                found.append(self.statistics.sum(argument / count))
            else:
                return
        total = Named(FAMILIES[family], tuple(found))
        self.totals[sp.S.One, self.draw] = self._add(self._sum_of(self.draw), total, "their parameters add up")

    def _project(self, wanted: list[tuple[sp.Expr, sp.Expr]]) -> None:
        mean, variance = self.law.arguments
        scale, spread = variance.as_independent(SLICE_INDEX, as_Add=False)
        squares = (1 / spread, self.draw**2)
        weights = [weight for weight, power in wanted if power == self.draw]
        if squares in wanted:  # what is left has no mean only if the weights span the mean
            weights += [weight for _, weight, _ in self._terms(mean / spread)]
        if not (self._is_known(mean) and self._is_known(spread) and self.statistics.ranges.proves(scale > 0)):
            return

        def inner(left: sp.Expr, right: sp.Expr) -> sp.Expr:
            return reduced(self.statistics.sum(left * right * spread))

        axes: list[tuple[sp.Expr, sp.Expr, sp.Symbol]] = []
        for weight in sorted(set(weights), key=sp.default_sort_key):
            shares = [(reduced(inner(weight, axis) / size), axis, own) for axis, size, own in axes]
            axis = weight - sp.Add(*(share * axis for share, axis, _ in shares))
            total, size = sp.Add(*(share * own for share, _, own in shares)), inner(axis, axis)
            if size != 0:
                law = Named(self.law.family, (reduced(self.statistics.sum(axis * mean)), scale * size))
                own = self._add(self._sum_of(axis * self.draw), law, "orthogonal weights give independent normal sums")
                axes.append((axis, size, own))
                total += own
                self._require(size > 0)
            self.totals[weight, self.draw] = total
        if squares in wanted:
            left = self.statistics.count - len(axes)
            fitted = sp.Add(*(self._sum_of(axis * self.draw) ** 2 / size for axis, size, _ in axes))
            law = Named(FAMILIES["Gamma"], (left / 2, 1 / (2 * scale)))
            own = self._add(self._sum_of(sp.Mul(*squares)) - fitted, law, "it is independent of those sums")
            self.totals[squares] = own + sp.Add(*(total**2 / size for _, size, total in axes))
            self._require(left > 0)

    def _require(self, condition: Boolean) -> None:
        if not self.statistics.ranges.proves(condition):
            self.provisos.append(condition)
