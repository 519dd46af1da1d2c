"""The matrices that are written out inside a normal form: tuples of rows, each entry in lowest terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import sympy as sp

from exactbayes.calculus.algebra import matrix_entries
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.errors import Undefined

Rows = tuple[tuple[sp.Expr, ...], ...]


def singular() -> Undefined:
    return Undefined("this matrix has no inverse", "Check that its columns are linearly independent.")


def each_entry(rows: Iterable[Iterable[sp.Expr]], change: Callable[[sp.Expr], sp.Expr]) -> Rows:
    return tuple(tuple(map(change, row)) for row in rows)


def in_lowest_terms(rows: Iterable[Iterable[sp.Expr]]) -> Rows:
    return each_entry(rows, lambda entry: entry if entry.is_Rational else reduced(entry))


def scaled(rows: Rows, factor: sp.Expr) -> Rows:
    return rows if factor == 1 else in_lowest_terms(matrix_entries.times(factor, rows))


def diagonal(size: int, value: sp.Expr) -> Rows:
    return tuple(tuple(value if i == j else sp.S.Zero for j in range(size)) for i in range(size))


def transposed(rows: Rows) -> Rows:
    return tuple(zip(*rows, strict=True))


def added(left: Rows, right: Rows) -> Rows:
    return in_lowest_terms(map(sp.Add, *pair) for pair in zip(left, right, strict=True))


def multiplied(left: Rows, right: Rows) -> Rows:
    return in_lowest_terms(matrix_entries.product(left, right))


def inverted(rows: Rows) -> Rows:
    if matrix_entries.determinant(rows) == 0:
        raise singular()
    return in_lowest_terms(matrix_entries.inverse(rows))
