"""Exact linear algebra on matrices whose entries are written out.

A vector is a flat list, and counts as one column; a matrix is a list of rows. Rational entries go to flint, and others
are eliminated as rational functions, so the inverse of [[a, 1], [1, a]] has the entries a/((a - 1)(a + 1)) and so on.
A large multiple of the identity is never written out: sympy would walk its zeros at every turn.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mat
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Data
from exactbayes.calculus.algebra.rational_functions import Field, reduced

Rows = Sequence[Sequence[sp.Expr]]
Shape = tuple[sp.Expr, sp.Expr]

_LARGEST_WRITTEN_IDENTITY = 12


class ScaledIdentity(sp.Basic):  # type: ignore[misc]
    """`scale` times the identity of a numeric `size`. Like a matrix that is written out, it is a sequence of rows."""

    @property
    def scale(self) -> sp.Expr:
        return self.args[0]

    @property
    def size(self) -> int:
        return int(self.args[1])

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, position: int) -> sp.Tuple:
        return _row_of_identity(self.scale, range(self.size)[position], self.size)

    def __iter__(self) -> Iterator[sp.Tuple]:
        limits.check("cells", self.size**2, "this matrix, written out,")
        return (self[position] for position in range(self.size))

    def _sympystr(self, printer: object) -> str:
        return f"({self.scale})*identity({self.size})"


def _row_of_identity(scale: sp.Expr, position: int, size: int) -> sp.Tuple:
    zero = (sp.S.Zero,)
    return sp.Tuple(*zero * position, scale, *zero * (size - position - 1), sympify=False)


def scaled_identity(scale: sp.Expr, size: int) -> sp.Basic:
    if size > _LARGEST_WRITTEN_IDENTITY:
        return ScaledIdentity(scale, sp.Integer(size))
    return sp.Tuple(*(_row_of_identity(scale, position, size) for position in range(size)))


def scale_of_identity(rows: Rows) -> sp.Expr | None:
    """The c of a matrix that is c times the identity."""
    if isinstance(rows, ScaledIdentity):
        return rows.scale
    size, scale = len(rows), rows[0][0]
    if all(tuple(row) == _row_of_identity(scale, position, size).args for position, row in enumerate(rows)):
        return scale
    return None


def rows_of(value: sp.Basic) -> Rows:
    """Those of a matrix, or of a vector as one column."""
    if isinstance(value, ScaledIdentity):
        return value
    items = value.values if isinstance(value, Data) else value.args
    return [item.args if isinstance(item, sp.Tuple) else (item,) for item in items]


def nested(rows: Rows) -> sp.Tuple:
    return sp.Tuple(*(sp.Tuple(*row, sympify=False) for row in rows), sympify=False)


def shape_of(value: sp.Basic) -> Shape:
    """The numbers of rows and columns of a vector or matrix, written out or not."""
    if isinstance(value, sp.MatrixExpr):
        return sp.S(value.rows), sp.S(value.cols)
    rows = rows_of(value)
    return sp.Integer(len(rows)), sp.Integer(len(rows[0]))


def is_same_size(one: sp.Expr, other: sp.Expr) -> bool:
    return bool(one == other or reduced(one - other) == 0)


def as_expression(value: sp.Basic) -> sp.MatrixExpr:
    """A vector or matrix as one of sympy's matrix expressions."""
    if isinstance(value, sp.MatrixExpr):
        return value
    rows = rows_of(value)
    if (scale := scale_of_identity(rows)) is not None:
        return scale * sp.Identity(len(rows))
    if all(entry == 0 for row in rows for entry in row):
        return sp.ZeroMatrix(*shape_of(value))
    return sp.ImmutableMatrix(rows)


def as_entries(matrix: sp.ImmutableMatrix) -> sp.Tuple:
    """One column as a flat list, and any other matrix by rows."""
    return sp.Tuple(*matrix) if matrix.cols == 1 else nested(matrix.tolist())


def _from_numeric(matrix: fmpq_mat) -> list[list[sp.Expr]]:
    return [[to_rational(entry) for entry in row] for row in matrix.tolist()]


def times(scale: sp.Expr, rows: Rows) -> Rows:
    if isinstance(rows, ScaledIdentity):
        return ScaledIdentity(scale * rows.scale, rows.args[1])
    products = {entry: scale * entry for entry in {entry for row in rows for entry in row}}
    return [[products[entry] for entry in row] for row in rows]


def common_factor(rows: Rows) -> tuple[sp.Expr, fmpq_mat] | None:
    """The matrix as one formula times rational numbers, if it is such."""
    factor, numbers = None, []
    for row in rows:
        line = []
        for entry in row:
            number, rest = _apart(entry)
            if number and factor is None:
                factor = rest
            elif number and rest != factor:
                return None
            line.append(number)
        numbers.append(line)
    return sp.S.One if factor is None else factor, fmpq_mat(numbers)


def _apart(entry: sp.Expr) -> tuple[fmpq, sp.Expr]:
    number, rest = entry.primitive() if entry.is_Add else entry.as_coeff_Mul(rational=True)
    return to_fmpq(number), rest


def product(left: Rows, right: Rows) -> Rows:
    if isinstance(left, ScaledIdentity):
        return times(left.scale, right)
    if isinstance(right, ScaledIdentity):
        return times(right.scale, left)
    limits.check("cells", len(left) * len(right[0]), "this product of matrices")
    ours, theirs = common_factor(left), common_factor(right)
    if ours and theirs:
        return times(ours[0] * theirs[0], _from_numeric(ours[1] * theirs[1]))
    limits.check("cells", len(left) * len(right) * len(right[0]), "this product of matrices")
    columns = list(zip(*right, strict=True))
    return [[_inner(row, column) for column in columns] for row in left]


def _inner(row: Sequence[sp.Expr], column: Sequence[sp.Expr]) -> sp.Expr:
    pairs = zip(row, column, strict=True)
    return sp.Add(*(one * other for one, other in pairs if one is not sp.S.Zero and other is not sp.S.Zero))


def determinant(rows: Rows) -> sp.Expr:
    if isinstance(rows, ScaledIdentity):
        return power(rows.scale, rows.args[1])
    if found := common_factor(rows):
        return _factored(power(found[0], sp.Integer(len(rows))) * to_rational(found[1].det()))
    field, lines = _in_field(rows)
    return field.expression(_eliminated(lines))


def inverse(rows: Rows) -> Rows:
    """That of a matrix whose determinant is not 0."""
    if isinstance(rows, ScaledIdentity):
        return ScaledIdentity(1 / rows.scale, rows.args[1])
    if found := common_factor(rows):
        return times(_factored(1 / found[0]), _from_numeric(found[1].inv()))
    field, lines = _in_field(rows)
    size = len(lines)
    beside = [[*line, *(fmpq(int(i == j)) for j in range(size))] for i, line in enumerate(lines)]
    _eliminated(beside)
    return [[field.expression(entry) for entry in line[size:]] for line in beside]


def _factored(value: sp.Expr) -> sp.Expr:
    return reduced(value) if value.has(sp.Add) else value


def _in_field(rows: Rows) -> tuple[Field, list[list[Any]]]:
    limits.check("terms", len(rows) ** 3, "the elimination in this matrix of formulas")
    field = Field(*dict.fromkeys(entry for row in rows for entry in row))
    return field, [[field.of(entry) for entry in row] for row in rows]


def _eliminated(lines: list[list[Any]]) -> Any:
    """The determinant of the leading square, which elimination turns into the identity if that is not 0."""
    found = fmpq(1)
    for place in range(len(lines)):
        chosen = next((i for i in range(place, len(lines)) if lines[i][place]), None)
        if chosen is None:
            return fmpq(0)
        if chosen != place:
            lines[place], lines[chosen], found = lines[chosen], lines[place], -found
        pivot = lines[place][place]
        found = found * pivot
        lines[place] = own = [entry / pivot for entry in lines[place]]
        for i, line in enumerate(lines):
            if i != place and (share := line[place]):
                lines[i] = [entry - share * mine if mine else entry for entry, mine in zip(line, own, strict=True)]
    return found


@lru_cache(maxsize=64)
def symmetry(matrix: sp.Basic) -> tuple[Boolean, ...]:
    """What it takes for a square matrix to be symmetric."""
    if isinstance(matrix, ScaledIdentity):
        return ()
    rows = rows_of(matrix)
    pairs = ((rows[i][j], rows[j][i]) for i in range(len(rows)) for j in range(i))
    return tuple(sp.Eq(one, other) for one, other in pairs if one != other and reduced(one - other) != 0)


@lru_cache(maxsize=64)
def definiteness(matrix: sp.Basic) -> tuple[Boolean, ...]:
    """What it takes for a symmetric matrix to be positive definite."""
    if isinstance(matrix, ScaledIdentity):
        return (matrix.scale > 0,)
    rows = rows_of(matrix)
    if all(entry == 0 for i, row in enumerate(rows) for entry in row[:i]):
        return tuple(entry > 0 for entry in dict.fromkeys(row[i] for i, row in enumerate(rows)))
    if found := common_factor(rows):
        limits.check("cells", len(rows) ** 3 // 6, "the linear algebra of this matrix")
        factor, numbers = found
        side = 1 if numbers[0, 0] > 0 else -1
        # The roots of its characteristic polynomial are real, so all are above 0 just if the signs alternate.
        coefficients = reversed((side * numbers).charpoly().coeffs())
        is_definite = all((-1) ** k * coefficient > 0 for k, coefficient in enumerate(coefficients))
        return (side * factor > 0 if is_definite else sp.false,)
    return tuple(determinant([row[:k] for row in rows[:k]]) > 0 for k in range(1, len(rows) + 1))
