"""A rational formula at many rows at once: loops run inside `map`, and no fraction is reduced."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import compress, repeat
from typing import Any

import sympy as sp

from exactbayes.inference.elimination.tables import Factor, over_one_denominator
from exactbayes.model.evaluation import OPERATIONS, PAIRWISE, Inexact, Row, compiled


def numeric_table(
    tests: Iterable[sp.Basic], value: sp.Expr, scope: tuple[sp.Symbol, ...], rows: list[Row]
) -> Factor | None:
    """The value at the rows that pass the tests; None unless it is a rational number at each."""
    try:
        for test in tests:
            verdicts = list(_column(test, scope, rows))
            if not set(map(type, verdicts)) <= {bool}:
                return None
            rows = list(compress(rows, verdicts))
        entries: Iterable[Any] = repeat(1, len(rows))
        denominator = 1
        for position, factor in enumerate(sp.Mul.make_args(value)):
            column, below = _scaled(factor, scope, rows)
            entries = map(operator.mul, entries, column) if position else column
            denominator *= below
        return Factor(scope, dict(filter(operator.itemgetter(1), zip(rows, entries, strict=True))), denominator)
    except (Inexact, TypeError, ZeroDivisionError, LookupError, AttributeError):
        return None


def _column(node: sp.Basic, scope: Sequence[sp.Symbol], rows: list[Row]) -> Iterable[Any]:
    if node.is_Symbol:
        return map(operator.itemgetter(scope.index(node)), rows)
    if not node.free_symbols:
        return repeat(compiled(node, ())(()), len(rows))
    if type(node) not in OPERATIONS:
        return map(compiled(node, scope), rows)
    parts = [_column(part, scope, rows) for part in node.args]
    if pairwise := PAIRWISE.get(type(node)):
        return reduce(partial(map, pairwise), parts)
    return map(OPERATIONS[type(node)], *parts)


def _scaled(factor: sp.Expr, scope: Sequence[sp.Symbol], rows: list[Row]) -> tuple[Iterable[Any], Any]:
    """The factor at each row, as numerators and one denominator."""
    if not factor.free_symbols:
        [numerator], denominator = over_one_denominator([compiled(factor, ())(())])
        return repeat(numerator, len(rows)), denominator
    if not (factor.is_Pow and factor.base.is_Rational):
        return over_one_denominator(list(_column(factor, scope, rows)))
    exponents = list(_column(factor.exp, scope, rows))
    distinct = list(set(exponents))  # a power of a constant takes few values, so each is computed once
    base = compiled(factor.base, ())(())
    powers, denominator = over_one_denominator([OPERATIONS[sp.Pow](base, exponent) for exponent in distinct])
    return map(dict(zip(distinct, powers, strict=True)).__getitem__, exponents), denominator
