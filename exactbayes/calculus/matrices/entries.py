"""Arithmetic on matrices whose entries are written out. Rational ones go to flint; others stay rational functions."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from flint import fmpq_mat

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.errors import Undefined

Rows = tuple[tuple[sp.Expr, ...], ...]


def singular() -> Undefined:
    return Undefined("this matrix has no inverse", "Check that its columns are linearly independent.")


def as_flint(rows: Rows) -> fmpq_mat | None:
    if all(entry.is_Rational for row in rows for entry in row):
        return fmpq_mat([[to_fmpq(entry) for entry in row] for row in rows])
    return None


def _from_flint(matrix: fmpq_mat) -> Rows:
    return tuple(tuple(map(to_rational, row)) for row in matrix.tolist())


def each_entry(rows: Rows, change: Callable[[sp.Expr], sp.Expr]) -> Rows:
    return tuple(tuple(map(change, row)) for row in rows)


def scaled(rows: Rows, factor: sp.Expr) -> Rows:
    return rows if factor == 1 else each_entry(rows, lambda entry: reduced(entry * factor))


def diagonal(size: int, value: sp.Expr) -> Rows:
    return tuple(tuple(value if i == j else sp.S.Zero for j in range(size)) for i in range(size))


def transposed(rows: Rows) -> Rows:
    return tuple(zip(*rows, strict=True))


def added(left: Rows, right: Rows) -> Rows:
    pairs = zip(left, right, strict=True)
    return tuple(tuple(reduced(a + b) for a, b in zip(*pair, strict=True)) for pair in pairs)


def multiplied(left: Rows, right: Rows) -> Rows:
    first, second = as_flint(left), as_flint(right)
    if first is not None and second is not None:
        return _from_flint(first * second)
    columns = transposed(right)
    return tuple(tuple(_dot(row, column) for column in columns) for row in left)


def _dot(row: tuple[sp.Expr, ...], column: tuple[sp.Expr, ...]) -> sp.Expr:
    return reduced(sp.Add(*(a * b for a, b in zip(row, column, strict=True))))


def diagonal_sum(rows: Rows) -> sp.Expr:
    return reduced(sp.Add(*(row[i] for i, row in enumerate(rows))))


def _by_leverrier(rows: Rows) -> tuple[sp.Expr, Rows]:
    """The determinant and the adjugate. No entry is divided by, so none has to be told from 0."""
    size = len(rows)
    adjugate, value = diagonal(size, sp.S.One), diagonal_sum(rows)
    for step in range(2, size + 1):
        adjugate = added(diagonal(size, value), scaled(multiplied(rows, adjugate), sp.S.NegativeOne))
        value = reduced(diagonal_sum(multiplied(rows, adjugate)) / step)
    return value, adjugate


def determinant_of(rows: Rows) -> sp.Expr:
    numbers = as_flint(rows)
    return _by_leverrier(rows)[0] if numbers is None else to_rational(numbers.det())


def inverted(rows: Rows) -> Rows:
    numbers = as_flint(rows)
    if numbers is not None:
        if numbers.det() == 0:
            raise singular()
        return _from_flint(numbers.inv())
    value, adjugate = _by_leverrier(rows)
    if value == 0:
        raise singular()
    return scaled(adjugate, 1 / value)


def leading_minors(rows: Rows) -> list[sp.Expr]:
    """A symmetric matrix is positive definite just if all are above 0."""
    return [determinant_of(tuple(row[:size] for row in rows[:size])) for size in range(1, len(rows) + 1)]
