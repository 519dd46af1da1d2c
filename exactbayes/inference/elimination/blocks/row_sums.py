"""What a residual needs of a node's data: the weighted sums of products of its columns, as in XᵀWX."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mat

from exactbayes.calculus.proving.domains import NOT_REAL, put_in
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.blocks.normal_residuals import Residual, Slots
from exactbayes.inference.elimination.plates import RowStatistics, native_rows
from exactbayes.inference.grounding.network import DrawNode, SymbolicRows
from exactbayes.inference.grounding.statistics import Statistics
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.evaluation import Function, Row, compiled

Value = Any
"""An int, an fmpq or a sympy expression."""
_RATIONAL = {int, fmpq}


class RowSums(NamedTuple):
    count: Value
    products: list[list[Value]]
    """For each pair of columns, the sum of their product over the spread."""
    spreads: Value
    """Their product."""
    jacobian: Value = 1


def row_sums(residual: Residual, node: DrawNode, ranges: VariableRanges) -> RowSums:
    """Raises `Unsupported` if some row has no value, which the general method then reports."""
    rows = node.rows
    if isinstance(rows, SymbolicRows):
        meanings, statistics = (
            dict(zip(node.data, rows.meanings, strict=True)),
            Statistics(ranges, rows.first, rows.last),
        )
        return _by_statistics(
            residual,
            statistics.count,
            lambda body: statistics.sum(body.xreplace(meanings)),
            lambda body: statistics.product(body.xreplace(meanings)),
        )
    numbers = native_rows(rows)
    if numbers is not None and (found := _by_matrices(residual, node.data, numbers)):
        return found
    if residual.logged is not None:
        place = node.data.index(residual.logged)
        if not all(row[place].is_Rational and row[place].p > 0 for row, _ in rows):
            raise Unsupported("a datum may have no logarithm")
    count = sum(times for _, times in rows)
    if numbers is not None:
        column = RowStatistics(node.data, numbers)
        return _by_statistics(residual, count, column.sum, column.product)
    settings = [(dict(zip(node.data, row, strict=True)), times) for row, times in rows]
    return _by_statistics(
        residual,
        count,
        lambda body: sp.Add(*(put_in(body, setting) * times for setting, times in settings)),
        lambda body: sp.Mul(*(put_in(body, setting) ** times for setting, times in settings)),
    )


def column_values(residual: Residual, node: DrawNode) -> list[sp.Expr]:
    """At the one row of a definition."""
    assert not isinstance(node.rows, SymbolicRows)
    setting = dict(zip(node.data, node.rows[0][0], strict=True))
    return [_real(put_in(column, setting)) for column in residual.columns]


@lru_cache(maxsize=256)
def _evaluators(residual: Residual, data: Slots) -> list[Function]:
    return [compiled(part, data) for part in (residual.spread, *residual.columns)]


def _by_matrices(residual: Residual, data: Slots, rows: list[tuple[Row, int]]) -> RowSums | None:
    """None unless every value is rational."""
    if residual.logged is not None:
        return None
    functions, plain, weighted, spreads = _evaluators(residual, data), [], [], []
    for row, times in rows:
        spread, *values = (function(row) for function in functions)
        if not _RATIONAL.issuperset(map(type, (spread, *values))) or spread <= 0:
            return None
        plain.append(values)
        weighted.append(values if times == spread else [value * fmpq(times) / spread for value in values])
        if spread != 1:
            spreads.append(spread**times)
    products = fmpq_mat(plain).transpose() * fmpq_mat(weighted)
    return RowSums(sum(times for _, times in rows), products.tolist(), prod(spreads))


def _by_statistics(
    residual: Residual, count: Value, sum_of: Callable[[sp.Expr], sp.Expr], product_of: Callable[[sp.Expr], sp.Expr]
) -> RowSums:
    sums: dict[sp.Expr, sp.Expr] = {}
    bodies = [[one * other / residual.spread for other in residual.columns] for one in residual.columns]
    for body in (body for line in bodies for body in line):
        if body not in sums:
            sums[body] = _real(sum_of(body))
    jacobian = 1 if residual.logged is None else 1 / product_of(residual.logged)
    return RowSums(count, [[sums[body] for body in line] for line in bodies], product_of(residual.spread), jacobian)


def _real(value: sp.Expr) -> sp.Expr:
    if value.has(*NOT_REAL):
        raise Unsupported("a row of the data has no value")
    return value
