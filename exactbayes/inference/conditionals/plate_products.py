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
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import negated
from exactbayes.cutoffs import HIGHEST_EXPANDED_BODY_POWER
from exactbayes.errors import Unsupported
from exactbayes.inference.conditionals.index_boxes import INNER, OUTER, Loop
from exactbayes.inference.conditionals.known_values import KnownValues
from exactbayes.inference.elimination.plates import as_bound, no_statistics
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.model.sequences import Aggregate, Summary

_MOST_TERMS_TAKEN_OFF = 3
Terms = list[tuple[sp.Expr, sp.Expr]]
"""A sum of products, each of a coefficient that is the same at all turns and of a body that holds no unknown."""


def over_loop(
    weight: Weight, loop: Loop, values: KnownValues, whole: Loop | None = None
) -> tuple[sp.Expr, list[Boolean]]:
    """The product, up to a constant unless the blanket is whole, and the conditions under which it is not 0.

    Where the loop is most of a `whole` one, its sums are stated over that if they can be.
    """
    weight = Weight(_without_deltas(region, value, values) for region, value in weight.terms)
    ends = [values.symbolized(end) for end in (loop.low, loop.high)]
    if any(map(values.holds_target, ends)):
        raise Unsupported("the number of draws is itself unknown here", "Give it a value after the bar.")
    facts = values.facts(weight.free_symbols.union(*(end.free_symbols for end in ends)))
    if loop.symbol in weight.free_symbols:
        facts = facts.given(Whole(loop.symbol), loop.symbol >= ends[0], loop.symbol <= ends[1])
    branches = list(_Branch(values, loop, weight, facts, whole).split())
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
    whole: Loop | None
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
        """The turns at which a condition holds too. It makes some parts of the weight `known`."""
        if self.facts.holds(condition) is False:
            return replace(self, weight=Weight())
        facts, chosen = self.facts.given(condition), self.chosen
        weight = self.weight.substituted(known)
        condition = self._solved(condition)
        if isinstance(condition, sp.Ne) and condition.lhs.is_Symbol and condition.rhs in (0, 1):
            span = self.facts.bounds(condition.lhs)
            if span.integer and (span.low, span.high) == (0, 1):
                condition = sp.Eq(condition.lhs, 1 - condition.rhs)
        is_value = isinstance(condition, sp.Eq) and self.values.situation.order.is_fixed(condition.rhs)
        if is_value and condition.lhs.is_Symbol:
            there = self.values.where(condition.lhs, condition.rhs, weight.free_symbols)
            weight, chosen = weight.substituted(there), chosen.xreplace({condition.lhs: condition.rhs})
            facts = facts.given(*self.values.facts(sp.Tuple(*there.values()).free_symbols).conditions)
        return replace(self, weight=Weight() if chosen is sp.false else weight, facts=facts, chosen=chosen & condition)

    def _solved(self, condition: Boolean) -> Boolean:
        """y = c for y - c = 0."""
        varying = self.values.varying(condition, self.loop)
        if not isinstance(condition, sp.Eq | sp.Ne) or condition.lhs.is_Symbol or len(varying) != 1:
            return condition
        found = line(condition.lhs - condition.rhs, varying[0])
        return condition.func(varying[0], -found[1] / found[0]) if found and found[0] in (1, -1) else condition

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
                loops = (self.loop._replace(high=end), self.loop._replace(low=end + 1))
                weights = [self.weight.substituted(_settled(relation, holds)) for holds in (is_early, not is_early)]
                if moves and not self.moves:
                    weights = _without_constants(weights, self.values)
                pairs = zip(loops, weights, strict=True)
                return [replace(self, loop=loop, weight=weight, whole=None, moves=moves) for loop, weight in pairs]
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
        relations = _relations(picking)
        sides = [relation.lhs for relation in relations if isinstance(relation, sp.Eq | sp.Ne)]
        for relation in sorted(relations, key=lambda one: -sides.count(one.lhs)):  # a label before what it explains
            if self._varies(relation) and not self.values.holds_target(relation):
                ways = ((relation, True), (negated(relation), False))
                return [self._where(way, _settled(relation, holds)) for way, holds in ways]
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
        known = tuple(x for x in in_fixed_order(condition.free_symbols) if not self.values.holds_target(x))
        bound = as_bound(condition, known, self.facts) if set(varying) <= set(known) and not self.moves else None
        if not bound:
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
        terms = sp.Add.make_args(exponent) if self.values.holds_unknown(exponent) else (exponent,)
        sums = [self._of_term(base, term) for term in terms]
        if None in sums:
            return None
        return sp.exp(sp.Add(*sums)) if base is sp.E else power(base, sp.Add(*sums))

    def _of_term(self, base: sp.Expr, term: sp.Expr) -> sp.Expr | None:
        """The sum of one term of an exponent."""
        if (centred := self._centred(term)) is not None:
            return centred
        if (terms := self._terms(term)) is None:
            return None
        return sp.Add(*(one * self._widened_sum(body) for one, body in terms if self._matters(base, one, body)))

    def _sum(self, body: sp.Expr) -> sp.Expr:
        return self.values.sum(body, self.loop, self.chosen, self.facts)

    def _widened_sum(self, body: sp.Expr) -> sp.Expr:
        """Σ over 2..m as Σ over 1..m less the first term, which the first group's own factor then cancels."""
        values, total = self.values, self._sum(body)
        if self.whole is None or self.chosen is not sp.true or not self._varies(body):
            return total
        index, term, whole = self.loop.symbol, values.in_draws(body), self.whole
        before, after = Loop(index, whole.low, self.loop.low - 1), Loop(index, self.loop.high + 1, whole.high)
        is_known = all(values.blanket.is_known(*one) for one in values.situation.mentions(term, (whole,)))
        if not (is_known and after.length.is_Integer and values.facts(body.free_symbols).holds(domain(body))):
            return total
        singles = [after.low + step for step in range(after.length)]
        singles += before.values if before.values is not None else [before.high]
        if len(singles) > _MOST_TERMS_TAKEN_OFF:
            return total
        facts = values.facts(body.free_symbols)
        widened = values.sum(body, whole, sp.true, facts)
        if before.values is None:
            widened -= values.sum(body, before._replace(high=before.high - 1), sp.true, facts)
        for single in singles:
            there = values.situation.written(term, {index: single})
            means = (one for one in there.atoms(Aggregate) if one.summary is Summary.MEAN)
            sums = {one: Aggregate(Summary.SUM, *one.args[1:]) / (one.high - one.low + 1) for one in means}
            widened -= values.symbolized(there.xreplace(sums))
        return widened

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
        """Σ w (r + x u)² as a square in u and a sum of squared residuals, in which other unknowns may be left.

        Multiplied out, it would hide that it is not negative. None where that does no harm, or Σ w x² may be 0.
        """
        values = self.values
        squares = [one for one in sp.Mul.make_args(term) if one.is_Pow and one.exp == 2 and self._varies(one)]
        squares = [one for one in squares if one.base.is_Add and values.holds_unknown(one)]
        if len(squares) != 1 or not (terms := self._terms(squares[0].base)):
            return None
        scale, w = (term / squares[0]).as_independent(*values.varying(term, self.loop), as_Add=False)
        moving: dict[sp.Expr, sp.Expr] = {}
        for u, x in (one for one in terms if values.holds_unknown(one[0])):
            moving[x] = moving.get(x, sp.S.Zero) + u
        known = sp.Add(*(u * x for u, x in terms if not values.holds_unknown(u)))
        is_in_group = values.in_draws(sp.Tuple(*moving.values())).has(OUTER, INNER)
        if values.holds_unknown(w) or not (len(moving) > 1 or is_in_group or self._matters(scale, w, known, *moving)):
            return None
        x = sp.S.One if sp.S.One in moving else next(iter(moving))
        u, size = moving.pop(x), self._sum(w * x**2)
        if not (self.facts.nonnegative(w) and values.facts(size.free_symbols).positive(size)):
            return None
        others = [(sp.S.One, known), *((factor, body) for body, factor in moving.items())]
        fits = [self._fitted(body, x, w) for _, body in others]
        residual = sp.Add(*(factor * (body - x * fit) for (factor, body), fit in zip(others, fits, strict=True)))
        spread = replace(self, whole=None)._of_term(sp.E, scale * w * residual**2)
        distance = u + sp.Add(*(factor * fit for (factor, _), fit in zip(others, fits, strict=True)))
        return None if spread is None else spread + scale * size * distance**2

    def _fitted(self, body: sp.Expr, x: sp.Expr, w: sp.Expr) -> sp.Expr:
        """The multiple of x that is nearest to the body, by least squares with these weights."""
        if body.could_extract_minus_sign():
            return -self._fitted(-body, x, w)
        if not self._varies(body / x):
            return body / x
        if w == x == 1 and self.chosen is sp.true:
            return self.values.summary(Summary.MEAN, body, self.loop)
        return self.values.named(self.values.in_draws(self._sum(w * x * body) / self._sum(w * x**2)))


def _without_constants(weights: list[Weight], values: KnownValues) -> list[Weight]:
    """Without the factors that every term has and that hold no target, whose product is the same however they part."""
    factors = [set(sp.Mul.make_args(value)) for weight in weights for _, value in weight.terms]
    shared = sp.Mul(*(one for one in set.intersection(*factors or [set()]) if not values.holds_target(one)))
    return [weight * (1 / shared) for weight in weights]


def _relations(parts: list[sp.Basic]) -> list[Boolean]:
    return [relation for part in parts for relation in in_fixed_order(part.atoms(Relational))]


def _settled(relation: Boolean, holds: bool) -> dict[sp.Basic, sp.Basic]:
    """The truth of the relation, and of its opposite."""
    return {relation: sp.S(holds), negated(relation): sp.S(not holds), relation.negated: sp.S(not holds)}
