"""The symbols of a small problem: what each stands for, and what is known of it.

A draw is a plain symbol with its variable's range. A sum over a loop is one symbol too, whatever its terms hold, and
its sign follows from theirs. So Σ(theta[j] - mu)² is a letter that is not negative, and nothing can multiply it out.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Lookup, indicator
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.proving.domains import domain, rebuilt
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.conditionals.blankets import Blanket
from exactbayes.inference.conditionals.index_boxes import DRAWS, INNER, OUTER, Loop, Loops, indices_of
from exactbayes.inference.elimination.plates import no_statistics
from exactbayes.inference.grounding.statistics import COMBINE, expanded
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.sequences import (
    GROUP_INDEX,
    SLICE_INDEX,
    Aggregate,
    Run,
    Statistic,
    Summary,
    declared_symbol,
    symbol_of,
)

_MOST_TERMS_APART = 4  # in a sum that is written out


class KnownValues:
    def __init__(self, blanket: Blanket) -> None:
        self.blanket, self.situation = blanket, blanket.situation
        self.meanings: dict[sp.Symbol, sp.Expr] = {}
        self.unknowns: set[sp.Symbol] = set()
        self.provisos: list[Boolean] = []
        self._live: set[sp.Symbol] = set()
        self._conditions: dict[sp.Symbol, dict[Boolean, None]] = {}
        for name, part in self.situation.held_formulas.items():
            self._declare(name, part, self.situation.ranges.of_expression(part))

    def symbolized(self, node: sp.Basic, loops: Loops = ()) -> sp.Basic:
        """With a symbol for each draw, for each summary, and for each item of a list that holds no unknown."""
        situation = self.situation
        if declared_symbol(node) in situation.model.owners:
            name = symbol_of(node) if all(map(situation.order.is_fixed, indices_of(node))) else stand_in(node)
            if self.blanket.is_unknown(node, loops):
                self.unknowns.add(name)
            return self._declare(name, node, situation.ranges.span(declared_symbol(node)))
        if isinstance(node, Run | Item):
            if not any(self.blanket.is_unknown(*mention) for mention in situation.mentions(node, loops)):
                return self._declare(stand_in(node), node, self._span_of(node))
            if isinstance(node, Run):
                raise no_statistics()
            return self._of_list(node, loops)
        parts = [self.symbolized(part, loops) for part in node.args]
        return node if parts == list(node.args) else rebuilt(node, parts)

    def _of_list(self, node: sp.Basic, loops: Loops) -> sp.Basic:
        """An item of an item is itself a list, and so has no symbol."""
        if isinstance(node, Item):
            return Item(self._of_list(node.args[0], loops), self.symbolized(node.args[1], loops))
        return self.symbolized(node, loops)

    def _span_of(self, node: sp.Expr) -> Span:
        items = node
        while isinstance(items, Item):
            items = items.args[0]
        if isinstance(items, sp.Tuple):
            leaves = (part.values if isinstance(part, Data) else (part,) for part in sp.flatten(items))
            node = Item(sp.Tuple(*(leaf for some in leaves for leaf in some)), OUTER)
        return self.situation.ranges.of_expression(node)

    def _declare(self, name: sp.Symbol, meaning: sp.Expr, span: Span) -> sp.Symbol:
        if name not in self.meanings:
            self.meanings[name] = meaning
            self._conditions[name] = dict.fromkeys(span.conditions(name))
            mentioned = (draw for draw, _ in self.situation.mentions(meaning))
            if self.blanket.is_pointwise and any(draw in self.blanket.targets for draw in mentioned):
                self._live.add(name)
        return name

    def where(self, name: sp.Symbol, value: sp.Expr, symbols: Iterable[sp.Symbol]) -> dict[sp.Basic, sp.Basic]:
        """What these symbols are where one has this value. At z[i] = 2, that for mu[z[i]] is the one for mu[2]."""
        found = {name: value}
        for other in in_fixed_order(symbols) if isinstance(self.meanings.get(name), DRAWS) else ():
            meaning = self.meanings.get(other)
            if other != name and isinstance(meaning, (*DRAWS, Item)) and meaning.has(self.meanings[name]):
                there = self.situation.written(meaning.xreplace({self.meanings[name]: value}))
                if not there.has(OUTER, INNER):
                    found[other] = self.symbolized(there)
        return found

    def learn(self, condition: Boolean) -> None:
        """Note what always holds of some symbols."""
        for name in condition.free_symbols.intersection(self._conditions):
            self._conditions[name][condition] = None

    def facts(self, symbols: Iterable[sp.Symbol]) -> Facts:
        """The assumptions, and what is known of these symbols."""
        found: dict[Boolean, None] = {}
        waiting, seen = list(in_fixed_order(symbols)), set()
        while waiting:
            name = waiting.pop(0)
            if name not in seen:
                seen.add(name)
                for condition in self._conditions.get(name, ()):
                    found[condition] = None
                    waiting += in_fixed_order(condition.free_symbols)
        return self.situation.ranges.facts.given(*found)

    def holds_unknown(self, value: sp.Basic) -> bool:
        return not self.unknowns.isdisjoint(value.free_symbols)

    def holds_target(self, value: sp.Basic) -> bool:
        """Whether it changes with the unknowns, or with the value at which the targets are taken."""
        return self.holds_unknown(value) or not self._live.isdisjoint(value.free_symbols)

    def varying(self, value: sp.Basic, loop: Loop) -> tuple[sp.Symbol, ...]:
        """Its symbols that change from turn to turn."""
        return in_fixed_order(x for x in value.free_symbols if self.meanings.get(x, x).has(loop.symbol))

    def in_draws(self, value: sp.Basic) -> sp.Basic:
        return value.xreplace(self.meanings)

    # Summaries over a loop. Each term is that of a known body, at the turns where `chosen` holds.

    def length(self, loop: Loop) -> sp.Expr:
        if loop.length.has(sp.oo):
            raise Unsupported("the data may descend from infinitely many draws", "Bound each index that is random.")
        outer = () if loop.symbol == OUTER else (Loop(OUTER, sp.S.One, sp.S.One),)
        length = self.symbolized(loop.length, outer)
        if self.holds_unknown(length):
            raise no_statistics()
        return length

    def count(self, loop: Loop, chosen: Boolean) -> sp.Expr:
        if chosen is sp.true:
            return self.length(loop)
        share = self._share(chosen)
        total = self.sum(share, loop, sp.true, self.facts(chosen.free_symbols))
        self._bound(total, Span(sp.S.Zero, sp.S.One, integer=True), self.length(loop))
        return total

    def sum(self, body: sp.Expr, loop: Loop, chosen: Boolean, facts: Facts) -> sp.Expr:
        """The `facts` need to hold only at the chosen turns."""
        varying = self.varying(body, loop)
        if not varying:
            return body * self.count(loop, chosen)
        constant, rest = body.as_independent(*varying, as_Add=False)
        if constant != 1:
            return constant * self.sum(rest, loop, chosen, facts)
        if body.is_Add:
            total = sp.Add(*(self.sum(term, loop, chosen, facts) for term in body.args))
        elif self.facts(body.free_symbols).holds(domain(body)):
            total = self.summary(Summary.SUM, self._share(chosen) * body, loop)
        else:
            total = self.summary(Summary.SUM, Choice(chosen, body, sp.S.Zero), loop)
        self._bound(total, facts.bounds(body), self.count(loop, chosen))
        return total

    def _share(self, chosen: Boolean) -> sp.Expr:
        """1 where it holds and else 0. A label that is 0 or 1 serves for that itself."""
        factors = []
        for part in clauses(chosen):
            span = self.facts(part.free_symbols).bounds(part.lhs) if isinstance(part, sp.Eq | sp.Ne) else REALS
            if span.integer and (span.low, span.high) == (0, 1) and part.rhs in (0, 1):
                factors.append(part.lhs if isinstance(part, sp.Eq) == (part.rhs == 1) else 1 - part.lhs)
            else:
                factors.append(indicator(part))
        return sp.Mul(*factors)

    def _bound(self, total: sp.Expr, each: Span, count: sp.Expr) -> None:
        """Note the range of a sum of so many terms."""
        is_strict = self.facts(count.free_symbols).positive(count)
        low, high = (end if end.is_infinite else end * count for end in (each.low, each.high))
        span = Span(
            low, high, each.integer and total.is_Symbol, each.low_open and is_strict, each.high_open and is_strict
        )
        for condition in span.conditions(total):
            self.learn(condition)

    def product(self, body: sp.Expr, loop: Loop, chosen: Boolean, facts: Facts) -> sp.Expr:
        total = self.summary(Summary.PRODUCT, Choice(chosen, body, sp.S.One), loop)
        self.learn(total > 0 if facts.positive(body) else total >= 0 if facts.nonnegative(body) else sp.true)
        return total

    def least(self, body: sp.Expr, loop: Loop, chosen: Boolean, facts: Facts) -> sp.Expr:
        """With the proviso that there is a chosen turn."""
        count = self.count(loop, chosen)
        if not self.facts(count.free_symbols).positive(count):
            if self.in_draws(count).has(OUTER) or self.holds_target(count):
                raise no_statistics()
            self.provisos.append(count >= 1)
        sign = -1 if body.could_extract_minus_sign() else 1
        kind = Summary.MIN if sign > 0 else Summary.MAX
        extreme = self.summary(kind, Choice(chosen, sign * body, sign * sp.oo), loop)
        span = facts.bounds(sign * body)
        for condition in replace(span, integer=span.integer and extreme.is_Symbol).conditions(extreme):
            self.learn(condition)
        return sign * extreme

    def summary(self, kind: Summary, body: sp.Expr, loop: Loop) -> sp.Expr:
        """A number, or a symbol of which nothing is known yet."""
        term = self.in_draws(body)
        written = self._with_data(kind, term, loop)
        return self.named(summarized(kind, term, loop) if written is None else written)

    def _with_data(self, kind: Summary, term: sp.Expr, loop: Loop) -> sp.Expr | None:
        """The summary written out, if observed values or the items of a list are among its terms."""
        situation = self.situation
        if not (term.has(Item) or any(situation.has_values(draw.sequence) for draw in term.atoms(*DRAWS))):
            return None
        if loop.values is None:
            ends = list(dict.fromkeys(draw for end in loop[1:] for draw, _ in situation.mentions(end)))
            span = situation.ranges.span(declared_symbol(ends[0])) if len(ends) == 1 else REALS
            values = Loop(OUTER, span.low, span.high).values
            if not (values and span.integer and kind in (Summary.SUM, Summary.PRODUCT)):
                return None
            loops = (Loop(*sp.Tuple(*loop).xreplace({ends[0]: value})) for value in values)
            each = [self._with_data(kind, term, one) for one in loops]
            return None if None in each else Lookup(ends[0], sp.Tuple(*values), sp.Tuple(*each))
        limits.check("variables", len(loop.values), "a sum, written out,")
        terms = [situation.written(term, {loop.symbol: value}) for value in loop.values]
        total = sp.Add(*terms) / len(terms) if kind is Summary.MEAN else COMBINE[kind](*terms)
        is_alike = len({frozenset(one.atoms(*DRAWS)) for one in terms if one.free_symbols}) == 1
        return gathered(total) if kind is Summary.SUM and is_alike and len(terms) > _MOST_TERMS_APART else total

    def named(self, meaning: sp.Expr) -> sp.Expr:
        if meaning.is_Rational or (not meaning.free_symbols and not meaning.has(Run)):
            return meaning
        return self._declare(stand_in(meaning), meaning, REALS)

    def abbreviated(self, weight: sp.Expr) -> sp.Expr:
        """One symbol for a weight, which is not negative."""
        facts = self.facts(weight.free_symbols)
        weight = tidy(weight, facts)
        name = self.named(self.in_draws(weight)) if weight.args else weight
        self.learn(name > 0 if facts.positive(weight) else name >= 0)
        return name

    # Answers.

    def shown(self, value: sp.Basic, variables: Iterable[sp.Symbol] = ()) -> sp.Basic:
        """In the terms that answers use. A summary that holds one of the `variables` does not hide it."""
        names = {self.meanings[name]: name for name in variables}
        return self._shown(self.in_draws(value).xreplace(names), set(names.values()))

    def _shown(self, node: sp.Basic, variables: set[sp.Symbol]) -> sp.Basic:
        if isinstance(node, Aggregate):
            return Statistic(node) if variables.isdisjoint(node.free_symbols) else node
        if isinstance(node, DRAWS) and all(map(self.situation.order.is_fixed, indices_of(node))):
            return symbol_of(node)
        parts = [self._shown(part, variables) for part in node.args]
        return node if parts == list(node.args) else rebuilt(node, parts)


def summarized(kind: Summary, term: sp.Expr, loop: Loop) -> sp.Expr:
    """The aggregate, with an index that none inside it would capture."""
    taken = {run.index for run in term.atoms(Run) if run.body.has(loop.symbol)}
    if GROUP_INDEX not in taken:
        return Aggregate(kind, term, *loop)
    if SLICE_INDEX in taken:
        raise Unsupported("these sums are nested too deeply", "Give one of the sizes a value.")
    return Aggregate(kind, term.xreplace({loop.symbol: SLICE_INDEX}), SLICE_INDEX, loop.low, loop.high)


def gathered(total: sp.Expr) -> sp.Expr:
    """A sum of terms that differ only in their numbers, as a few. A square in one value is completed."""
    whole = expanded(total)
    terms = whole.as_coefficients_dict()
    for x in terms:
        if x != 1 and terms.keys() <= {x, x**2, sp.S.One} and x**2 in terms:
            centre = -terms[x] / (2 * terms[x**2])
            return terms[x**2] * (x - centre) ** 2 + terms.get(sp.S.One, 0) - terms[x**2] * centre**2
    return min(total, whole, key=sp.count_ops)
