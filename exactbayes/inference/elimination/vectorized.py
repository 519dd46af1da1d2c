"""A rational formula at many rows at once: loops run inside `map`, and no fraction is reduced."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import chain, compress, repeat
from math import prod
from typing import Any, NamedTuple

import sympy as sp
from flint import fmpq, fmpz

from exactbayes import limits
from exactbayes.calculus.algebra.exact import check_power
from exactbayes.inference.elimination.dense import DenseFactor
from exactbayes.inference.elimination.tables import MOST_BITS_IN_PYTHON, Factor, FiniteDomains, over_one_denominator
from exactbayes.model.evaluation import OPERATIONS, PAIRWISE, Inexact, Row, compiled

_HIGH_POWER = 30
_MOST_BITS_RAISED_IN_PYTHON = 120
_BITS_FOR_EACH_CELL = 2000  # so that the default limit on cells allows 500 MB of digits


class Columns(NamedTuple):
    """Rows of a table, kept as one sequence of values for each variable."""

    scope: tuple[sp.Symbol, ...]
    columns: list[Sequence[Any]]
    length: int
    axes: tuple[Row, ...] | None = None
    """The values of each variable, if the rows are all their combinations."""

    @staticmethod
    def of(scope: tuple[sp.Symbol, ...], rows: Sequence[Row]) -> Columns:
        return Columns(scope, [list(map(operator.itemgetter(place), rows)) for place in range(len(scope))], len(rows))

    @staticmethod
    def over(scope: tuple[sp.Symbol, ...], domains: FiniteDomains) -> Columns:
        axes = tuple(domains[symbol] for symbol in scope)
        length = prod(map(len, axes))
        limits.check("cells", length, "a table")
        columns: list[Sequence[Any]] = []
        for place, values in enumerate(axes):
            before, after = prod(map(len, axes[:place])), prod(map(len, axes[place + 1 :]))
            repeated = values if after == 1 else chain.from_iterable(zip(*repeat(values, after), strict=True))
            columns.append(list(repeated) * before)
        return Columns(scope, columns, length, axes)

    def rows(self) -> Iterable[Row]:
        return zip(*self.columns, strict=True) if self.columns else repeat((), self.length)

    def where(self, verdicts: list[bool]) -> Columns:
        if all(verdicts):
            return self
        return Columns(self.scope, [list(compress(column, verdicts)) for column in self.columns], sum(verdicts))


def numeric_table(tests: Iterable[sp.Basic], value: sp.Expr, rows: Columns) -> Factor | None:
    """The value at the rows that pass the tests; None unless it is a rational number at each."""
    try:
        for test in tests:
            verdicts = list(_column(test, rows))
            if not set(map(type, verdicts)) <= {bool}:
                return None
            rows = rows.where(verdicts)
        column, scale = _scaled(value, rows)
        cells = list(_times(column, scale.p))
    except (Inexact, TypeError, ZeroDivisionError, LookupError, AttributeError):
        return None
    if rows.axes and set(map(type, cells)) <= {int, fmpz}:
        return DenseFactor(rows.scope, rows.axes, cells, _quickest(scale.q))
    return Factor(rows.scope, dict(compress(zip(rows.rows(), cells, strict=True), cells)), _quickest(scale.q))


def _column(node: sp.Basic, rows: Columns) -> Iterable[Any]:
    if node.is_Symbol:
        return rows.columns[rows.scope.index(node)]
    if not node.free_symbols:
        return repeat(compiled(node, ())(()), rows.length)
    if type(node) not in OPERATIONS:
        return map(compiled(node, rows.scope), rows.rows())
    parts = [_column(part, rows) for part in node.args]
    if pairwise := PAIRWISE.get(type(node)):
        return reduce(partial(map, pairwise), parts)
    return map(OPERATIONS[type(node)], *parts)


def _scaled(node: sp.Expr, rows: Columns) -> tuple[Iterable[Any], fmpq]:
    """The node at each row, as multiples of one fraction. They are whole if it is a polynomial."""
    if not node.free_symbols:
        return repeat(1, rows.length), fmpq(compiled(node, ())(()))
    if node.is_Mul:
        factors = _under_one_power(node.args)
        parts = [_scaled(part, rows) for part in factors]
        varying = (column for (column, _), part in zip(parts, factors, strict=True) if part.free_symbols)
        return reduce(partial(map, operator.mul), varying), prod(scale for _, scale in parts)
    if node.is_Add:
        parts = [_scaled(part, rows) for part in node.args]
        common = reduce(fmpz.lcm, (scale.q for _, scale in parts))
        terms = (_times(column, (scale * common).p) for column, scale in parts)
        return reduce(partial(map, operator.add), terms), fmpq(1, common)
    if node.is_Pow and node.exp.is_Integer and node.exp.p > 0:
        return _raised(*_scaled(node.base, rows), node.exp.p)
    if not (node.is_Pow and node.base.is_Rational):
        numerators, denominator = over_one_denominator(list(_column(node, rows)))
        return numerators, fmpq(1, denominator)
    exponents = list(_column(node.exp, rows))
    distinct = list(set(exponents))  # a power of a constant takes few values, so each is computed once
    base = compiled(node.base, ())(())
    powers, denominator = over_one_denominator([OPERATIONS[sp.Pow](base, exponent) for exponent in distinct])
    return map(dict(zip(distinct, powers, strict=True)).__getitem__, exponents), fmpq(1, denominator)


def _under_one_power(factors: Sequence[sp.Expr]) -> Sequence[sp.Expr]:
    """With p^13 q^12 as p (p q)^12, which spares a product of two long numbers."""
    powers = [part for part in factors if part.is_Pow and part.exp.is_Integer and part.exp.p >= _HIGH_POWER]
    if len(powers) < 2:
        return factors
    least = min(part.exp for part in powers)
    shared = sp.Pow(sp.Mul(*(part.base for part in powers), evaluate=False), least, evaluate=False)
    rests = [sp.Pow(part.base, part.exp - least, evaluate=False) for part in powers if part.exp != least]
    return [*(part for part in factors if part not in powers), *rests, shared]


def _raised(column: Iterable[Any], scale: fmpq, exponent: int) -> tuple[Iterable[Any], fmpq]:
    bases = list(column)
    if not set(map(type, bases)) <= {int, fmpz}:
        return [OPERATIONS[sp.Pow](base * scale, exponent) for base in bases], fmpq(1)
    largest = max(map(abs, bases), default=0)
    bits = largest.bit_length() * exponent
    check_power(largest, exponent)
    check_power(scale, exponent)
    limits.check("cells", len(bases) * bits // _BITS_FOR_EACH_CELL, "a table, with its long numbers,")
    is_long = bits > _MOST_BITS_RAISED_IN_PYTHON
    return map(pow, map(fmpz, bases) if is_long else bases, repeat(exponent)), scale**exponent


def _times(column: Iterable[Any], multiple: fmpz) -> Iterable[Any]:
    return column if multiple == 1 else map(operator.mul, column, repeat(_quickest(multiple)))


def _quickest(number: fmpz) -> int | fmpz:
    return number if number.bit_length() > MOST_BITS_IN_PYTHON else int(number)
