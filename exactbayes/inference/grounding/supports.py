"""The range of each variable whatever its parents are: the facts that integration may lean on.

A range is the hull of the supports of the variable's laws, with each end widened by the ranges of the parents in it.
It may be too wide, never too narrow. With n on 1..10, k ~ Binomial(n, p) has the whole numbers from 0 to 10.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Label, Lookup, Whole, fresh
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.calculus.proving import relations
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_LISTED_SUPPORT_VALUES, MOST_TRIED_HULL_ENDS
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.evaluation import is_plain
from exactbayes.model.guarded_laws import explicit
from exactbayes.model.laws import (
    Fixed,
    Formula,
    Jeffreys,
    Law,
    Mixture,
    Named,
    Point,
    Table,
    Truncated,
    UniformGrid,
    Urn,
)
from exactbayes.model.model import Model
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, GroupElement, Statistic, Summary
from exactbayes.model.shares import share_count


@lru_cache(maxsize=64)
def ranges_of(model: Model, facts: Facts) -> VariableRanges:
    return VariableRanges(model, facts)


def spans_of(law: Named | Formula, own: tuple[sp.Symbol, ...]) -> tuple[Span, ...]:
    if isinstance(law, Formula):
        return law.spans
    return law.family.support(own if law.family.size else own[0], *law.arguments)


class VariableRanges:
    """The range of each variable of a model. A continuous one's is open, since its ends have probability 0."""

    def __init__(self, model: Model, facts: Facts) -> None:
        self.model = model
        self.facts = facts
        self.origins: dict[sp.Symbol, sp.Symbol] = {}
        self.sizes: dict[sp.Symbol, sp.Expr] = {}
        """For a symbolic datum, the covariate that it cannot exceed."""
        self._extra: dict[sp.Symbol, tuple[tuple[sp.Symbol, ...], list[Law]]] = {}
        self._spans: dict[sp.Symbol, Span] = {}
        self._indices = {index for variable in model.variables for index in (variable.index, variable.group)}
        laws = (law for variable in model.variables for law in kinds_of_law(variable.cases))
        self.has_shares = any(share_count(law) is not None for law in laws)
        """Whether the model has a Dirichlet vector of unknown size."""
        self._covariates = {variable.symbols[0] for variable in model.variables if variable.is_fixed}

    def declare(self, own: tuple[sp.Symbol, ...], laws: list[Law]) -> None:
        """Add variables that the model does not name."""
        self._extra.update(dict.fromkeys(own, (own, laws)))

    def is_random(self, symbol: sp.Symbol) -> bool:
        if self.is_covariate(symbol):
            return False
        return symbol in self.model.owners or symbol in self.origins or symbol in self._extra

    def is_covariate(self, symbol: sp.Symbol) -> bool:
        """Whether it is a sequence of covariates, or one of their items."""
        return bool(self._covariates) and self.origins.get(symbol, symbol) in self._covariates

    def holds_random(self, expression: sp.Basic) -> bool:
        return any(map(self.is_random, expression.free_symbols))

    def around(self, symbols: Iterable[sp.Symbol]) -> Facts:
        """The assumptions, with the range of each of these symbols."""
        return self.facts.given(
            *(condition for symbol in in_fixed_order(symbols) for condition in self.conditions(symbol))
        )

    def about(self, *expressions: sp.Basic) -> tuple[dict[sp.Basic, sp.Basic], Facts]:
        """Plain symbols for draws and items, and the range of everything in the expressions."""
        parts = {part: fresh() for expression in expressions for part in draws_and_items(expression)}
        symbols = set().union(*(expression.xreplace(parts).free_symbols for expression in expressions))
        known = [c for part, symbol in parts.items() for c in self.of_expression(part).conditions(symbol)]
        for index in self._indices_among(symbols):
            known += [Whole(index), index >= 1]
        for event in in_fixed_order(symbols.intersection(self.model.events)):
            known += [Whole(event), event >= 0, event <= 1]
        return parts, self.around(symbols).given(*known)

    def proves(self, condition: Boolean) -> bool:
        """Whether it holds wherever each variable is in its range."""
        parts, facts = self.about(condition)
        return bool(facts.holds(condition.xreplace(parts)))

    def conditions(self, symbol: sp.Symbol) -> tuple[Boolean, ...]:
        if isinstance(symbol, Statistic):
            whole, size = symbol.definition, self.size_of(symbol.definition.body)
            if size is not None and whole.summary is Summary.SUM:
                total = Statistic(Aggregate(Summary.SUM, size, whole.index, whole.low, whole.high))
                return (*self.span(symbol).conditions(symbol), symbol <= total)
        if symbol in self.sizes:
            return (*self.span(symbol).conditions(symbol), symbol <= self.sizes[symbol])
        if isinstance(symbol, Statistic) or self.is_random(symbol) or self.is_covariate(symbol):
            return self.span(symbol).conditions(symbol)
        return ()

    def size_of(self, draw: sp.Expr) -> sp.Expr | None:
        """The covariate that a draw cannot exceed, as k[i] is for Binomial(k[i], p)."""
        variable = self.model.owners.get(draw.sequence) if isinstance(draw, Element) else None
        if not variable or len(variable.all_cases) != 1 or len(variable.symbols) != 1:
            return None
        law = variable.all_cases[0].law
        size = spans_of(law, variable.symbols)[0].high if isinstance(law, Named | Formula) else None
        if isinstance(size, Element) and self.is_covariate(size.sequence):
            return size.xreplace({variable.index: draw.index})
        return None

    def span(self, symbol: sp.Symbol) -> Span:
        symbol = self.origins.get(symbol, symbol)
        if symbol not in self._spans:
            self._spans[symbol] = REALS  # what a chain sees of its own earlier draws
            self._spans[symbol] = self._of(symbol)
        return self._spans[symbol]

    def listed(self, symbol: sp.Symbol) -> list[sp.Expr] | None:
        """A few plain values among which are all that a variable of the model can take."""
        variable = self.model.owners.get(symbol)
        if not variable:
            return None
        laws, position = [case.law for case in variable.all_cases], variable.symbols.index(symbol)
        values = [key[position] for law in laws if isinstance(law, Table) for key, _ in law.rows]
        values += [law.value for law in laws if isinstance(law, Point)]
        if all(isinstance(law, Table | Point) for law in laws) and all(map(is_plain, values)):
            return list(dict.fromkeys(values))
        span = self.span(symbol)
        if (
            span.integer
            and span.low.is_Integer
            and span.high.is_Integer
            and span.high - span.low < MOST_LISTED_SUPPORT_VALUES
        ):
            return list(map(sp.Integer, range(span.low, span.high + 1)))
        return None

    def _of(self, symbol: sp.Symbol) -> Span:
        if isinstance(symbol, Statistic):
            return self._of_aggregate(symbol.definition, symbolic_ends=True)
        if variable := self.model.owners.get(symbol):
            own, laws = variable.symbols, [law for _, law in explicit(variable.all_cases)]
        else:
            own, laws = self._extra.get(symbol, ((symbol,), []))
        # The parts of a vector with a fixed total all range as the first does.
        if symbol != own[0] and laws and all(isinstance(law, Named) and law.family.total for law in laws):
            return self.span(own[0])
        return self._hull([self._of_law(law, own, own.index(symbol)) for law in laws])

    def _of_law(self, law: Law, own: tuple[sp.Symbol, ...], position: int) -> Span:
        match law:
            case Point(value):
                return self.of_expression(value)
            case Table(rows):
                return self._hull([self.of_expression(key[position]) for key, _ in rows])
            case UniformGrid(first, last):
                whole = law.step.is_Integer and self.of_expression(first).integer
                return self._hull([replace(self.of_expression(end), integer=whole) for end in (first, last)])
            case Urn(contents):
                return self._of_law(contents, own, position)
            case Mixture(parts):
                return self._hull([self._of_law(part, own, position) for _, part in parts])
            case Fixed(span):
                return self._widened(span, interior=False)
            case Jeffreys(spans):
                return self._widened(spans[position])
            case Truncated(inner, cut):
                span, cut = self._of_law(inner, own, position), self._widened(cut, interior=False)
                if self.facts.holds(cut.low > span.low):
                    span = replace(span, low=cut.low, low_open=cut.low_open)
                if self.facts.holds(cut.high < span.high):
                    span = replace(span, high=cut.high, high_open=cut.high_open)
                return span
        if isinstance(law, Named) and law.family.total:  # its last part has no span, and the others' are long
            own, position = own[:2], 0
        return self._widened(spans_of(law, own)[position])

    def _widened(self, span: Span, interior: bool = True) -> Span:
        """The span with each end at the farthest that it can be."""
        low, high = self.of_expression(span.low), self.of_expression(span.high)
        without_ends = interior and not span.integer
        low_open = without_ends or span.low_open or low.low_open
        high_open = without_ends or span.high_open or high.high_open
        return Span(low.low, high.high, span.integer, low_open, high_open)

    def of_expression(self, value: sp.Expr) -> Span:
        """A span that holds the value, and whose ends hold no variable."""
        if isinstance(value, Label):
            return REALS
        if isinstance(value, Choice | Lookup):
            results = value.args[1:] if isinstance(value, Choice) else value.args[2]
            return self._hull([self.of_expression(result) for result in results])
        stand_ins: dict[sp.Basic, sp.Symbol] = {}
        conditions: list[Boolean] = []
        for part in draws_and_items(value):
            stand_ins[part] = fresh()
            conditions += self._of_part(part).conditions(stand_ins[part])
        value = value.xreplace(stand_ins)
        if value.free_symbols.issubset(self.model.symbols):
            return Span(value, value, bool(value.is_Integer or (not value.is_Number and self.facts.whole(value))))
        if value.is_Symbol and self.is_random(value):
            return self.span(value)
        for index in self._indices_among(value.free_symbols):
            conditions += [Whole(index), index >= 0]
        facts = self.around(value.free_symbols).given(*conditions)
        return replace(facts.bounds(value), integer=facts.whole(value))

    def _indices_among(self, symbols: set[sp.Symbol]) -> tuple[sp.Symbol, ...]:
        return in_fixed_order(symbols & self._indices)

    def _of_part(self, part: sp.Basic) -> Span:
        if isinstance(part, Element | GroupElement):
            return self.span(part.sequence)
        if isinstance(part, Aggregate):
            return self._of_aggregate(part, symbolic_ends=False)
        items = part.args[0]
        if not isinstance(items, Data | sp.Tuple):
            return REALS
        values = dict.fromkeys(items.values if isinstance(items, Data) else items.args)
        return self._hull([self.of_expression(value) for value in values if isinstance(value, sp.Expr)])

    def _of_aggregate(self, aggregate: Aggregate, symbolic_ends: bool) -> Span:
        each = self._of_body(aggregate.body)
        match aggregate.summary:
            case Summary.MIN | Summary.MAX | Summary.SORTED:
                return each
            case Summary.MEAN:
                return replace(each, integer=False)
            case Summary.VAR | Summary.SD:
                return Span(sp.S.Zero, sp.oo)
            case Summary.PRODUCT:
                return Span(sp.S.Zero, sp.oo, low_open=True) if self._above_zero(each) else REALS
        count = aggregate.high - aggregate.low + 1
        if symbolic_ends:
            strict = self.around(count.free_symbols).positive(count)
            low, high = (end if end.is_infinite else end * count for end in (each.low, each.high))
            return Span(low, high, each.integer, each.low_open and strict, each.high_open and strict)
        return Span(sp.S.Zero if self.facts.holds(each.low >= 0) else -sp.oo, sp.oo, each.integer)

    def _of_body(self, body: sp.Expr) -> Span:
        if isinstance(body, Element):
            return self.span(body.sequence)
        for draw in body.atoms(Element):
            if self.size_of(draw) == body + draw:
                return Span(sp.S.Zero, sp.oo, self.of_expression(body).integer)
        if isinstance(body, sp.log):
            inner = self._of_body(body.args[0])
            if self._above_zero(inner):
                low = -sp.oo if inner.low == 0 else sp.log(inner.low)
                return replace(inner, low=low, high=sp.log(inner.high), integer=False)
        return self.of_expression(body.xreplace({SLICE_INDEX: fresh()}))

    def _above_zero(self, span: Span) -> bool:
        return bool(self.facts.holds(span.low >= 0 if span.low_open else span.low > 0))

    def _hull(self, spans: list[Span]) -> Span:
        spans = list(dict.fromkeys(spans))
        if len(spans) <= 1:
            return spans[0] if spans else REALS
        low, high = self._extreme([span.low for span in spans], -1), self._extreme([span.high for span in spans], 1)
        low_open, high_open = all(span.low_open for span in spans), all(span.high_open for span in spans)
        return Span(low, high, all(span.integer for span in spans), low_open, high_open)

    def _extreme(self, ends: list[sp.Expr], direction: int) -> sp.Expr:
        """A bound on all the ends: above them for direction 1, below for -1."""
        if not all(end.is_Number for end in ends):
            for end in ends[:MOST_TRIED_HULL_ENDS]:
                if all(self.facts.holds(direction * end >= direction * other) for other in ends):
                    return end
            ends = [self.facts.bounds(end).high if direction > 0 else self.facts.bounds(end).low for end in ends]
        if not all(end.is_Number for end in ends):
            return direction * sp.oo
        return max(ends) if direction > 0 else min(ends)


def draws_and_items(value: sp.Basic) -> list[sp.Basic]:
    """The draws, summaries and items of lists that lie in no other."""
    return list(relations.outermost(value, (Element, GroupElement, Aggregate, Item)))
