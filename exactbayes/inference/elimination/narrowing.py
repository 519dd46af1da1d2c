"""Narrowing: a wide expression as a chain of small definitions, so that cost follows a model's width, not its size.

A table for the sum a + b + c + d + e of five dice would have 6^5 rows. With the new variables s = a + b + c and
t = s + d, the sum is t + e, and no table has more than 216 rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import indicator
from exactbayes.inference.elimination.tables import Factor, FiniteDomains, rows_of
from exactbayes.model.evaluation import is_native
from exactbayes.model.guarded_laws import combined

_MOST_NARROW_ROWS = 256
_MOST_ROWS_KEPT_WHOLE = 4096  # a table of this size is quicker to fill than many small ones
_MOST_TERMS_ADDED_IN_STEPS = 40
_ASSOCIATIVE = (sp.Add, sp.Mul, sp.Min, sp.Max, sp.And, sp.Or)


class Narrower:
    """`define` makes a finite variable equal to an expression, and gives its symbol."""

    def __init__(self, domains: FiniteDomains, define: Callable[[sp.Expr], sp.Expr]) -> None:
        self.domains = domains
        self.define = define
        self._named: dict[sp.Basic, sp.Basic] = {}
        self._positions: dict[sp.Symbol, int] = {}

    def finite(self, expression: sp.Basic) -> list[sp.Symbol]:
        return [symbol for symbol in expression.free_symbols if symbol in self.domains]

    def is_wide(self, symbols: list[sp.Symbol]) -> bool:
        return len(symbols) > 2 and prod(len(self.domains[symbol]) for symbol in symbols) > _MOST_NARROW_ROWS

    def is_dense(self, symbols: list[sp.Symbol], expressions: Iterable[sp.Basic]) -> bool:
        """Whether they join these variables in so many ways that one table is narrower than a variable for each way."""
        rows = prod(len(self.domains[symbol]) for symbol in symbols)
        if rows > limits.current().cells:
            return False
        pairs = len(symbols) * (len(symbols) - 1) // 2
        joins: set[sp.Basic] = set()
        waiting = list(expressions)
        while waiting and len(joins) < max(pairs, rows.bit_length()):
            part = waiting.pop()
            if part not in joins and len(self.finite(part)) > 1:
                joins.add(part)
                waiting += part.args
        return len(joins) >= rows.bit_length() and (len(joins) >= pairs or rows <= _MOST_ROWS_KEPT_WHOLE)

    def narrowed(self, expression: sp.Basic) -> sp.Basic:
        symbols = self.finite(expression)
        if self.is_wide(symbols) and not self.is_dense(symbols, [expression]):
            return self._in_steps(expression)
        return expression

    def _in_steps(self, expression: sp.Basic) -> sp.Basic:
        if not self.is_wide(self.finite(expression)):
            return expression
        parts = [self._in_steps(part) for part in expression.args]
        if not isinstance(expression, _ASSOCIATIVE):
            return expression.func(*map(self.named, parts))
        finite: list[sp.Basic] = []
        others: list[sp.Basic] = []
        for part in parts:
            (finite if is_native(part, self.finite(part)) else others).append(part)
        finite = self._in_model_order(finite)
        so_far, join = finite[:1], partial(combined, expression.func, most_compared=1)
        for part in finite[1:]:
            joined = join(*so_far, part)
            if self.is_wide(self.finite(joined)):
                joined = join(*map(self.named, (*so_far, part)))
            so_far = [joined]
        return expression.func(*map(self.named, so_far), *others) if others else so_far[0]

    def _in_model_order(self, parts: Iterable[sp.Basic]) -> list[sp.Basic]:
        """So that a sum along a chain stays as narrow as the chain."""
        if len(self._positions) != len(self.domains):
            self._positions = {symbol: position for position, symbol in enumerate(self.domains)}
        return sorted(parts, key=lambda part: max(map(self._positions.__getitem__, self.finite(part)), default=-1))

    def terms_of(self, value: sp.Expr) -> list[sp.Expr] | None:
        """Those of a long sum, if each is rational and narrow."""
        if not value.is_Add or len(value.args) <= _MOST_TERMS_ADDED_IN_STEPS:
            return None
        if any(self.is_wide(self.finite(term)) or not is_native(term, self.finite(term)) for term in value.args):
            return None
        return self._in_model_order(value.args)

    def named(self, expression: sp.Basic) -> sp.Basic:
        """The expression through one variable, if it is rational and holds several."""
        symbols = self.finite(expression)
        if isinstance(expression, sp.Tuple):
            return sp.Tuple(*map(self.named, expression))
        if len(symbols) < 2 or not is_native(expression, symbols):
            return expression
        if expression not in self._named:
            is_event = isinstance(expression, Boolean)
            variable = self.define(indicator(expression) if is_event else expression)
            self._named[expression] = sp.Eq(variable, 1) if is_event else variable
        return self._named[expression]


def one_at_a_time(terms: Sequence[Factor], taken: Sequence[sp.Symbol], domains: FiniteDomains) -> Iterator[Factor]:
    """Tables whose product, added over the values of `taken`, is the sum of the terms.

    Each of those variables stands between two terms, and is 1 if the term that counts has come already. So the mean of
    a sum needs two rows where its running total would need one for each value.
    """
    ends: list[tuple[sp.Symbol, ...]] = [(), *zip(taken), ()]
    for term, (before, after) in zip(terms, pairwise(ends), strict=True):
        entries = {(0,) * len(before) + (1,) * len(after) + row: entry for row, entry in term.entries.items()}
        for state in [0] * len(after) + [1] * len(before):
            same = (state,) * len(before + after)
            entries.update((same + row, term.denominator) for row in rows_of(term.scope, domains))
        yield Factor(before + after + term.scope, entries, term.denominator)
