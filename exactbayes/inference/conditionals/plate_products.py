"""The product of one weight over the turns of a loop, as a formula in the unknowns and in sums of what is known.

Known conditions sort the turns into branches, as a mixture's labels do. In each, the weight is split into factors, and
only what holds an unknown is multiplied out. So Π exp(-lam[i] (y[i] - mu)²/2v) is exp(-Σ lam[i] (y[i] - mu)²/2v) for
an unknown v, and exp(mu Σ lam[i] y[i]/v - mu² Σ lam[i]/2v) for an unknown mu. Factors that cancel are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Lookup, Whole
from exactbayes.calculus.algebra.rational_functions import line
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import negated
from exactbayes.cutoffs import HIGHEST_EXPANDED_BODY_POWER
from exactbayes.inference.conditionals.index_boxes import Loop
from exactbayes.inference.conditionals.known_values import KnownValues
from exactbayes.inference.elimination.plates import as_bound, no_statistics
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.model.evaluation import is_plain
from exactbayes.model.sequences import Summary

Terms = list[tuple[sp.Expr, sp.Expr]]
"""A sum of products, each of a coefficient that is the same at all turns and of a body that holds no unknown."""


def over_loop(weight: Weight, loop: Loop, values: KnownValues) -> tuple[sp.Expr, list[Boolean]]:
    """The product, up to a constant unless the blanket is whole, and the conditions under which it is not 0."""
    weight = Weight(_without_deltas(region, value, values) for region, value in weight.terms)
    ends = [values.symbolized(end) for end in (loop.low, loop.high)]
    facts = values.facts(weight.free_symbols.union(*(end.free_symbols for end in ends)))
    if loop.symbol in weight.free_symbols:
        facts = facts.given(Whole(loop.symbol), loop.symbol >= ends[0], loop.symbol <= ends[1])
    branches = list(_Branch(values, loop, weight, facts).split())
    if not branches:
        return sp.S.Zero, []
    if len(branches) == 1:
        branches = [replace(branches[0], chosen=sp.true)]
    if len({region.order for branch in branches if branch.moves for region, _ in branch.weight.terms}) > 1:
        raise no_statistics()
    products = [branch.product() for branch in branches]
    return sp.Mul(*(formula for formula, _ in products)), [part for _, conditions in products for part in conditions]


def _without_deltas(region: Region, value: sp.Expr, values: KnownValues) -> tuple[Region, sp.Expr]:
    """The term with a condition for each observed equation. That is right only where it has no density."""

    def vanishes(delta: sp.Expr) -> Boolean:
        for choice in in_fixed_order(delta.atoms(Choice)):
            holds, then, otherwise = choice.args
            ways = ((holds, then), (negated(holds), otherwise))
            return sp.Or(*(way & vanishes(delta.xreplace({choice: branch})) for way, branch in ways))
        if values.holds_target(delta):
            raise no_statistics()
        constant, rest = delta.as_coeff_Add()
        return sp.Eq(-rest, constant) if rest.could_extract_minus_sign() else sp.Eq(rest, -constant)

    return region.where(map(vanishes, region.deltas))._replace(deltas=frozenset()), value


@dataclass(frozen=True)
class _Branch:
    """The turns of a loop at which `chosen` holds, with their weight."""

    values: KnownValues
    loop: Loop
    weight: Weight
    facts: Facts
    chosen: Boolean = sp.true
    moves: bool = False
    """Whether the ends of the loop change with the targets. Then nothing is a constant, and nothing is sure."""

    def _varies(self, value: sp.Basic) -> bool:
        return bool(self.values.varying(value, self.loop))

    def _matters(self, *parts: sp.Basic) -> bool:
        return self.moves or self.values.blanket.is_whole or any(map(self.values.holds_target, parts))

    # Sorting the turns.

    def split(self) -> Iterator[_Branch]:
        """The branches that have nothing left to choose. One with no weight is left out, as the data are possible."""
        parts = [part for region, value in self.weight.terms for part in (*in_fixed_order(region.conditions), value)]
        branches = self._by_index(parts) or self._by_look_up(parts) or self._by_condition(parts)
        if branches:
            yield from (leaf for branch in branches for leaf in branch.split())
        elif self.weight or self.moves:
            yield self

    def _where(self, condition: Boolean, known: Mapping[sp.Basic, sp.Basic]) -> _Branch:
        facts, chosen = self.facts.given(condition), self.chosen & condition
        if isinstance(condition, sp.Eq) and condition.lhs.is_Symbol and is_plain(condition.rhs):
            known = {**known, condition.lhs: condition.rhs}
            chosen = self.chosen.xreplace({condition.lhs: condition.rhs}) & condition
        if chosen is sp.false or self.facts.holds(condition) is False:
            return replace(self, weight=Weight())
        weight = self.weight.substituted(known).substituted(known)
        return replace(self, weight=weight, facts=facts, chosen=chosen)

    def _by_index(self, parts: list[sp.Basic]) -> list[_Branch] | None:
        """Two shorter loops, where a relation such as i <= k holds in just one of them."""
        index, order = self.loop.symbol, self.values.situation.order
        for relation in _relations(parts):
            if isinstance(relation, sp.Eq | sp.Ne) or self.values.varying(relation, self.loop) != (index,):
                continue
            found = line(relation.gts - relation.lts, index)
            if not found or found[0] not in (1, -1) or self.values.holds_unknown(relation):
                continue
            is_early, is_strict = found[0] == -1, relation.rel_op in ("<", ">")
            last = -found[1] / found[0] - int(is_early == is_strict)
            end = self.values.in_draws(last)
            if self.facts.whole(last) and order.at_most(self.loop.low - 1, end) and order.at_most(end, self.loop.high):
                moves = self.moves or self.values.holds_target(last)
                halves = ((self.loop._replace(high=end), is_early), (self.loop._replace(low=end + 1), not is_early))
                return [
                    replace(self, loop=loop, weight=self.weight.substituted(_settled(relation, holds)), moves=moves)
                    for loop, holds in halves
                ]
        return None

    def _by_look_up(self, parts: list[sp.Basic]) -> list[_Branch] | None:
        for node in (node for part in parts for node in in_fixed_order(part.atoms(Lookup, Item))):
            if isinstance(node, Lookup):
                key, rows = node.args[0], list(zip(*node.args[1:], strict=True))
            elif isinstance(items := node.args[0], Data | sp.Tuple):
                listed = items.values if isinstance(items, Data) else items.args
                key, rows = node.args[1], [(sp.Integer(place), item) for place, item in enumerate(listed, 1)]
            else:
                continue
            if self._varies(key) and not self.moves and not self.values.holds_target(key):
                limits.check("terms", len(rows), "the cases of a look-up")
                return [self._where(sp.Eq(key, value), {node: item}) for value, item in rows]
        return None

    def _by_condition(self, parts: list[sp.Basic]) -> list[_Branch] | None:
        """By a relation that some terms need and others do not, or that picks part of a formula."""
        if self.moves or not self.weight:
            return None
        shared = frozenset.intersection(*(region.conditions for region, _ in self.weight.terms))
        picking = [part for part in parts if part not in shared or not isinstance(part, Relational | Whole)]
        for relation in _relations(picking):
            if self._varies(relation) and not self.values.holds_target(relation):
                sides = ((relation, True), (negated(relation), False))
                return [self._where(side, _settled(relation, holds)) for side, holds in sides]
        return None

    # Multiplying.

    def product(self) -> tuple[sp.Expr, list[Boolean]]:
        if not self.weight:
            return sp.S.One, [sp.Eq(self.values.length(self.loop), 0)]
        conditions, formula = self._one_term()
        sure = [] if self.moves else [part for part in conditions if not self.values.holds_target(part)]
        inside = replace(self, facts=self.facts.given(*sure))
        needed = []
        for condition in conditions:
            if condition in sure or inside.facts.holds(condition):
                continue
            if (everywhere := inside._at_all_turns(condition)) is not None:
                needed.append(everywhere)
            else:
                formula = Choice(condition, formula, sp.S.Zero)
        factors, others = [], []
        for base, exponent in inside._powers(formula, sp.S.One):
            factor = inside._of_power(base, exponent)
            if factor is None:
                others.append(base**exponent)
            else:
                factors.append(factor)
        if self.values.holds_unknown(sp.Mul(*others)):
            raise no_statistics()
        if others:
            factors.append(self.values.product(sp.Mul(*others), self.loop, self.chosen, inside.facts))
        return sp.Mul(*factors), needed

    def _one_term(self) -> tuple[list[Boolean], sp.Expr]:
        """The conditions that all terms share, and the sum of those terms that nothing outweighs."""
        terms = self.weight.terms
        shared = frozenset.intersection(*(region.conditions for region, _ in terms))
        lowest = [term for term in terms if term[0].order == min(region.order for region, _ in terms)]
        is_sure = any(region.conditions == shared and self.facts.positive(value) for region, value in lowest)
        if len(lowest) < len(terms) and not is_sure and self._matters(*self.weight.free_symbols):
            raise no_statistics()
        parts = (Choice(sp.And(*(region.conditions - shared)), value, sp.S.Zero) for region, value in lowest)
        return list(in_fixed_order(shared)), sp.Add(*parts)

    def _at_all_turns(self, condition: Boolean) -> Boolean | None:
        varying = self.values.varying(condition, self.loop)
        count = self.values.count(self.loop, self.chosen)
        if count == 0:
            return sp.true
        if not varying:
            return condition if self.values.facts(count.free_symbols).positive(count) else condition | sp.Eq(count, 0)
        bound = None if self.moves else as_bound(condition, varying)
        if not bound or self.values.holds_target(bound[0]):
            return None
        statistic, stated = bound
        return stated(self.values.least(statistic, self.loop, self.chosen, self.facts))

    def _powers(self, value: sp.Expr, outer: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """The value to a power, as bases that are no products and their exponents."""
        for factor in sp.Mul.make_args(value):
            base, exponent = factor.as_base_exp()
            if self._is_product(base) and self._varies(factor):
                yield from self._powers(base, exponent * outer)
            else:
                yield base, exponent * outer

    def _is_product(self, base: sp.Expr) -> bool:
        """Whether it is one of parts that are not negative, so that a power of it can be taken part by part."""
        if not (base.is_Mul or base.is_Pow or isinstance(base, sp.exp)):
            return False
        return all(self.facts.nonnegative(part.as_base_exp()[0]) for part in sp.Mul.make_args(base))

    def _of_power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr | None:
        """Its product over the turns; None if no sum gives it."""
        if not self._matters(base, exponent):
            return sp.S.One
        if self._varies(base):
            is_weighty = self.values.holds_target(exponent) and not self.values.holds_target(base)
            if not (is_weighty and self.facts.positive(base)):
                return None
            base, exponent = sp.E, exponent * sp.log(base)
        total = sp.S.Zero
        for term in sp.Add.make_args(exponent) if self.values.holds_unknown(exponent) else (exponent,):
            if (centred := self._centred(term)) is not None:
                total += centred
            elif (terms := self._terms(term)) is not None:
                total += sp.Add(*(one * self._sum(body) for one, body in terms if self._matters(base, one, body)))
            else:
                return None
        return sp.exp(total) if base is sp.E else power(base, total)

    def _sum(self, body: sp.Expr) -> sp.Expr:
        return self.values.sum(body, self.loop, self.chosen, self.facts)

    def _terms(self, value: sp.Expr) -> Terms | None:
        """None if an unknown cannot be parted from what varies."""
        if not self._varies(value):
            return [(value, sp.S.One)]
        if not self.values.holds_unknown(value):
            return [(sp.S.One, value)]
        if value.is_Add:
            known, others = value.as_independent(*self.values.unknowns, as_Add=True)
            each = [self._terms(part) for part in (known, *sp.Add.make_args(others)) if part != 0]
            return None if None in each else [term for terms in each if terms for term in terms]
        product: Terms = [(sp.S.One, sp.S.One)]
        factors = self._factors(value)
        for terms in map(self._terms, factors):
            if terms is None:
                return None
            product = [(left * right, first * second) for left, first in product for right, second in terms]
            limits.check("terms", len(product), "a likelihood, multiplied out,")
        return product if factors else None

    def _factors(self, value: sp.Expr) -> list[sp.Expr]:
        """Smaller parts whose product it is, if there are any."""
        if value.is_Mul:
            return list(value.args)
        base, exponent = value.as_base_exp()
        if exponent.is_Integer and 1 < exponent <= HIGHEST_EXPANDED_BODY_POWER:
            return [base] * exponent.p
        if exponent.is_Add and self.facts.positive(base):
            return [base**term for term in exponent.args]
        if base.is_Mul and self._is_product(base):
            return [part**exponent for part in base.args]
        return []

    def _centred(self, term: sp.Expr) -> sp.Expr | None:
        """Σ w (r + x u)² as a sum of squared residuals and one square in u, where the first does not cancel.

        Multiplied out, it would hide that it is not negative.
        """
        values, factors = self.values, sp.Mul.make_args(term)
        squares = [one for one in factors if one.is_Pow and one.exp == 2 and one.base.is_Add and self._varies(one)]
        squares = [one for one in squares if values.holds_unknown(one)]
        if len(squares) != 1:
            return None
        scale, w = (term / squares[0]).as_independent(*values.varying(term, self.loop), as_Add=False)
        moving = sp.Add(*filter(values.holds_unknown, squares[0].base.args))
        u, x = moving.as_independent(*values.varying(term, self.loop), as_Add=False)
        r = squares[0].base - moving
        is_in_group = any(values.varying(u, loop) for cell in values.blanket.cells for loop in cell.loops)
        if values.holds_unknown(w * x) or not (self._matters(scale, w, r) or is_in_group):
            return None
        size = self._sum(w * x**2)
        if not (self.facts.nonnegative(w) and values.facts(size.free_symbols).positive(size)):
            return None
        sign = -1 if r.could_extract_minus_sign() else 1
        if w == x == 1 and self.chosen is sp.true:
            fitted = values.summary(Summary.MEAN, sign * r, self.loop)
        else:
            fitted = values.named(values.in_draws(self._sum(sign * w * x * r) / size))
        residuals = w * (sign * r - x * fitted) ** 2
        spread = self._sum(residuals) if self._matters(scale, residuals) else sp.S.Zero
        return scale * (spread + size * (fitted + sign * u) ** 2)


def _relations(parts: list[sp.Basic]) -> list[Boolean]:
    return [relation for part in parts for relation in in_fixed_order(part.atoms(Relational))]


def _settled(relation: Boolean, holds: bool) -> dict[sp.Basic, sp.Basic]:
    """The truth of the relation, and of its opposite."""
    return {relation: sp.S(holds), negated(relation): sp.S(not holds), relation.negated: sp.S(not holds)}
