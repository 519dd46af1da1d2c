"""A few values among which are all that a variable or any of its draws can take, found with no draw written out.

Those of a chain are the smallest set that holds its first draws and that one step does not leave. For z[0] = 0 and
z[i] = (z[i-1] + e[i]) mod 3 with e[i] 0 or 1, they are 0, 1 and 2.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from math import prod

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Data, Item, fresh
from exactbayes.inference.elimination.tabulation import NotFinite, candidates
from exactbayes.inference.grounding.supports import VariableRanges, draws_and_items
from exactbayes.model import laws
from exactbayes.model.evaluation import UNDEFINED, Row, compiled, is_plain, native
from exactbayes.model.guarded_laws import explicit
from exactbayes.model.model import Variable
from exactbayes.model.sequences import Element, declared_symbol

_MOST_COMBINATIONS_TRIED = 20_000
_MOST_VALUES_REACHED = 200


class PossibleValues:
    def __init__(self, ranges: VariableRanges) -> None:
        self.ranges = ranges
        self._found: dict[sp.Basic, Row | None] = {}

    def of(self, source: sp.Basic) -> Row | None:
        """Of a variable, a draw or an item of a list; None if they are not few."""
        if source in self.ranges.model.events:
            return 0, 1
        if isinstance(source, Item) and isinstance(source.args[0], Data):
            items = set(source.args[0].values)
            return tuple(map(native, items)) if all(map(is_plain, items)) else None
        symbol = declared_symbol(source)
        if symbol not in self._found:
            listed, variable = self.ranges.listed(symbol), self.ranges.model.owners.get(symbol)
            self._found[symbol] = None if listed is None else tuple(map(native, listed))
            if listed is None and variable and len(variable.symbols) == 1:
                self._found[symbol] = self._reached(variable)
        return self._found[symbol]

    def combinations(
        self, expressions: Sequence[sp.Basic]
    ) -> tuple[list[sp.Basic], list[sp.Symbol], Iterator[Row]] | None:
        """The expressions over plain symbols, and every combination of those symbols' values, if they are few."""
        parts, sources = _plain_symbols(expressions)
        rows = _rows(map(self.of, sources.values()))
        return None if rows is None else ([part.xreplace(parts) for part in expressions], list(sources), rows)

    def _reached(self, variable: Variable) -> Row | None:
        [own], reached = variable.symbols, dict[Row, None]()
        try:
            cases = [case for _, lines in (*variable.starts, (None, variable.cases)) for case in explicit(lines)]
            steps = [_Step(own, holds, law) for holds, law in cases]
            while len(reached) <= _MOST_VALUES_REACHED:
                so_far = tuple(value for (value,) in reached)
                for step in steps:
                    is_earlier = [isinstance(one, Element) and one.sequence == own for one in step.sources]
                    listed = (
                        so_far if earlier else self.of(one)
                        for one, earlier in zip(step.sources, is_earlier, strict=True)
                    )
                    reached.update(dict.fromkeys(step.values(_rows(listed))))
                if len(reached) == len(so_far):
                    return so_far if so_far and UNDEFINED not in so_far else None
        except NotFinite:
            pass
        return None


class _Step:
    """The values that one case can give, for values of the `sources` that it holds."""

    def __init__(self, own: sp.Symbol, holds: Boolean, law: laws.Law) -> None:
        parts, sources = _plain_symbols([holds, *laws.expressions(law)])
        sources.pop(own, None)
        self.sources = list(sources.values())
        plain = laws.transformed(law, lambda part: part.xreplace(parts))
        self._values = candidates(plain, (own,), tuple(sources), _MOST_VALUES_REACHED)
        self._holds = compiled(holds.xreplace(parts), tuple(sources))
        self._tried: set[Row] = set()

    def values(self, rows: Iterator[Row] | None) -> Iterator[Row]:
        """Those at the rows that are new to it."""
        if rows is None:
            raise NotFinite
        for row in itertools.filterfalse(self._tried.__contains__, rows):
            self._tried.add(row)
            if self._holds(row) is not False:
                yield from self._values(row)


def _rows(domains: Iterable[Row | None]) -> Iterator[Row] | None:
    """Each combination of their values, if they are all listed and the combinations are few."""
    listed = []
    for values in domains:
        if values is None:
            return None
        listed.append(values)
    return itertools.product(*listed) if prod(map(len, listed)) <= _MOST_COMBINATIONS_TRIED else None


def _plain_symbols(expressions: Sequence[sp.Basic]) -> tuple[dict[sp.Basic, sp.Symbol], dict[sp.Symbol, sp.Basic]]:
    """A symbol for each draw and item in the expressions; and what each symbol then in them stands for."""
    found = [part for expression in expressions for part in draws_and_items(expression)]
    parts = {part: fresh() for part in found}
    outside = (symbol for expression in expressions for symbol in expression.xreplace(parts).free_symbols)
    return parts, {symbol: symbol for symbol in outside} | {symbol: part for part, symbol in parts.items()}
