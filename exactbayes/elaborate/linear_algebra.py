"""Sums, products and functions of vectors and matrices, each checked for its shapes.

An operand is a list, a matrix expression, or a number, which counts as 1 by 1. Lists give lists, and anything else a
matrix expression. A result of one column is a vector, and one of a single entry a number: so for y = [1, 2],
`transpose(y)` is [[1, 2]] and `transpose(y) @ y` is 5.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import sympy as sp
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes import limits
from exactbayes.calculus.algebra import matrix_entries
from exactbayes.calculus.algebra.matrix_entries import (
    Rows,
    ScaledIdentity,
    Shape,
    as_expression,
    is_same_size,
    rows_of,
    scale_of_identity,
    scaled_identity,
    shape_of,
)
from exactbayes.calculus.algebra.nodes import Data
from exactbayes.calculus.proving.domains import partial_parts
from exactbayes.elaborate import arithmetic, lists, slices
from exactbayes.elaborate.cancelling import uncancelled
from exactbayes.elaborate.coercions import as_item, as_number, numeric
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.scope import distinct, is_list, items_of
from exactbayes.model.asks import Ask
from exactbayes.model.matrices import MatrixQuestion, MatrixSummary, SameMatrix, by_entries
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Summary


def is_matrix(value: sp.Basic) -> bool:
    """Whether it is meant for a vector or a matrix, and not for one value."""
    return is_list(value) or isinstance(value, sp.MatrixExpr)


def operand(value: sp.Basic, at: Site) -> sp.Basic:
    """The value as a vector or matrix, once it is seen to be one."""
    if isinstance(value, sp.MatrixExpr | ScaledIdentity):
        return value
    value = numeric(as_item(value), at)
    if not is_list(value):
        value = sp.Tuple(value)
    rows = rows_of(value)
    entries = distinct(chain.from_iterable(rows))
    is_even = len(set(map(len, rows))) == 1 and len(set(map(is_list, items_of(value)))) == 1
    if not (entries and is_even) or any(is_matrix(entry) or entry in (sp.oo, -sp.oo) for entry in entries):
        raise at.refusal(Fault.NOT_A_MATRIX, value)
    return value


def described(shape: Shape) -> str:
    return f"{shape[0]} by {shape[1]}"


def _result(rows: Rows, like: sp.Basic | None = None) -> sp.Basic:
    """The number, vector or matrix that has these rows. A single entry stays a list if it has one to be `like`."""
    if isinstance(rows, ScaledIdentity):
        return rows
    numbers = (entry for row in rows for entry in row if entry.is_Rational)
    longest = max((max(abs(number.p), number.q).bit_length() for number in numbers), default=0)
    limits.check("digits", longest * len(rows) * len(rows[0]) * 3 // 10, "this matrix")
    if len(rows[0]) > 1 or (like is not None and len(rows) == 1 and is_list(items_of(like)[0])):
        return matrix_entries.nested(rows)
    return rows[0][0] if len(rows) == 1 and like is None else lists.list_of([row[0] for row in rows])


def _whole_result(matrix: sp.MatrixExpr) -> sp.Basic:
    if isinstance(matrix, sp.MatrixBase):
        return _result(matrix.tolist())
    return _number(sp.Trace(matrix)) if matrix.shape == (1, 1) else matrix


def _number(value: sp.Expr) -> sp.Expr:
    """A trace or a determinant, worked out if it holds only zeros, ones and identities."""
    return value if value.has(sp.MatrixSymbol, MatrixQuestion) else value.doit()


def _are_written(*operands: sp.Basic) -> bool:
    return not any(isinstance(one, sp.MatrixExpr) for one in operands)


def product(left: sp.Basic, right: sp.Basic, at: Site) -> sp.Basic:
    """`left @ right`."""
    left, right = operand(left, at), operand(right, at)
    ours, theirs = shape_of(left), shape_of(right)
    if not is_same_size(ours[1], theirs[0]):
        fault = Fault.PRODUCT_OF_VECTORS if ours[1] == 1 and is_same_size(ours[0], theirs[0]) else Fault.PRODUCT_SHAPES
        raise at.refusal(fault, left=described(ours), right=described(theirs))
    if not _are_written(left, right):
        return _whole_result(as_expression(left) * as_expression(right))
    if isinstance(left, ScaledIdentity) or isinstance(right, ScaledIdentity) or not _may_lack_value(at, left, right):
        return _result(matrix_entries.product(rows_of(left), rows_of(right)))
    limits.check("terms", int(ours[0] * ours[1] * theirs[1]), "this product of matrices")
    columns, times = list(zip(*rows_of(right), strict=True)), partial(_times, at)
    return _result([[_sum(list(map(times, row, column)), at) for column in columns] for row in rows_of(left)])


def _may_lack_value(at: Site, *operands: sp.Basic) -> bool:
    """Whether they hold a question, or a formula in variables such as 1/n. Neither may cancel without a trace."""
    parts = (part for value in operands for part in partial_parts(value))
    return any(value.has(Query) for value in operands) or any(map(at.scope.is_random, parts))


def _times(at: Site, one: sp.Expr, other: sp.Expr) -> sp.Expr:
    if sp.S.Zero in (one, other) and not sp.Tuple(one, other).has(Query):
        return sp.S.Zero
    return uncancelled(one * other, (one, other), at.scope.random.__contains__, sp.Mul)


def scaled(number: sp.Expr, matrix: sp.Basic, at: Site) -> sp.Basic:
    matrix = operand(matrix, at)
    if number in (sp.oo, -sp.oo):
        raise at.refusal(Fault.NOT_A_MATRIX, matrix)
    if isinstance(matrix, sp.MatrixExpr):
        return number * matrix
    if isinstance(matrix, ScaledIdentity) or not _may_lack_value(at, number, matrix):
        return _result(matrix_entries.times(number, rows_of(matrix)), like=matrix)
    return _result([[_times(at, number, entry) for entry in row] for row in rows_of(matrix)], like=matrix)


def total(terms: Sequence[sp.Basic], at: Site) -> sp.Basic:
    """The sum of vectors or matrices of one shape."""
    terms = [operand(term, at) for term in terms]
    for term in terms[1:]:
        _check_same_shape(terms[0], term, Fault.SUM_SHAPES, at)
    if not _are_written(*terms):
        return _whole_result(sp.MatAdd(*map(as_expression, terms)).doit(deep=False))
    if all(isinstance(term, ScaledIdentity) for term in terms):
        return scaled_identity(arithmetic.add([term.scale for term in terms]), len(terms[0]))
    lines = zip(*map(rows_of, terms), strict=True)
    return _result([[_sum(entries, at) for entries in zip(*rows, strict=True)] for rows in lines], like=terms[0])


def _sum(entries: Sequence[sp.Expr], at: Site) -> sp.Expr:
    entries = [entry for entry in entries if entry is not sp.S.Zero]
    if len(entries) < 2:
        return sp.Add(*entries)
    return uncancelled(sp.Add(*entries), entries, at.scope.random.__contains__, sp.Add)


def _check_same_shape(left: sp.Basic, right: sp.Basic, fault: Fault, at: Site) -> None:
    ours, theirs = shape_of(left), shape_of(right)
    if not all(map(is_same_size, ours, theirs)):
        raise at.refusal(fault, left=described(ours), right=described(theirs))


def equation(left: sp.Basic, right: sp.Basic, left_at: Site, right_at: Site) -> SameMatrix:
    """The event that two vectors or matrices are equal, of which one at least is not written out."""
    left, right = operand(left, left_at), operand(right, right_at)
    _check_same_shape(left, right, Fault.UNEQUAL_SHAPES, right_at)
    sides = (side if isinstance(side, sp.MatrixExpr) else sp.ImmutableMatrix(rows_of(side)) for side in (left, right))
    return SameMatrix(*sides)


def entry(matrix: sp.MatrixExpr, indices: Sequence[sp.Expr], at: Site) -> sp.Expr:
    """`w[2]` or `A[1, 2]` of a matrix expression."""
    rows, columns = shape_of(matrix)
    if len(indices) == 1 and columns == 1:
        indices = [*indices, sp.S.One]
    if len(indices) != 2:
        raise at.refusal(Fault.ENTRY_INDICES, shape=described((rows, columns)))
    for index, length in zip(indices, (rows, columns), strict=True):
        is_whole = index.is_Integer or not index.is_number
        if not is_whole or (index - 1).is_negative or (length - index).is_negative:
            raise at.refusal(Fault.NO_SUCH_ITEM, count=length, index=index)
    return _number(MatrixElement(matrix, indices[0] - 1, indices[1] - 1))


def transposed(value: sp.Basic, at: Site) -> sp.Basic:
    matrix = operand(value, at)
    if isinstance(matrix, ScaledIdentity):
        return matrix
    if isinstance(matrix, sp.MatrixExpr):
        return matrix.T
    return _result(list(zip(*rows_of(matrix), strict=True)))


def _square(name: str, value: sp.Basic, at: Site) -> sp.Basic:
    matrix = operand(value, at)
    if not is_same_size(*shape_of(matrix)):
        raise at.refusal(Fault.NOT_SQUARE, value, name=name, shape=described(shape_of(matrix)))
    return matrix


def inverse(value: sp.Basic, at: Site) -> sp.Basic:
    matrix = _square("inverse", value, at)
    if not isinstance(matrix, sp.MatrixExpr):
        if matrix_entries.determinant(rows_of(matrix)) == 0:
            raise at.refusal(Fault.SINGULAR, value)
        return _result(matrix_entries.inverse(rows_of(matrix)))
    try:
        return matrix.inverse()
    except NonInvertibleMatrixError:
        raise at.refusal(Fault.SINGULAR, value) from None


def determinant(value: sp.Basic, at: Site) -> sp.Expr:
    matrix = _square("det", value, at)
    if isinstance(matrix, sp.MatrixExpr):
        return _number(sp.Determinant(matrix))
    return matrix_entries.determinant(rows_of(matrix))


def trace(value: sp.Basic, at: Site) -> sp.Expr:
    matrix = _square("trace", value, at)
    if isinstance(matrix, sp.MatrixExpr):
        return _number(sp.Trace(matrix))
    rows = rows_of(matrix)
    if (scale := scale_of_identity(rows)) is not None:
        return len(rows) * scale
    return _sum([row[position] for position, row in enumerate(rows)], at)


def size(value: sp.Basic, at: Site) -> sp.Expr:
    """The value, once it is seen that it can be a number of rows or columns."""
    count = as_number(value, at)
    is_known = not (at.scope.is_random(count) or count.has(Query, sp.MatrixExpr))
    if not is_known or (not count.free_symbols and not (count.is_Integer and count.p >= 1)):
        raise at.refusal(Fault.NOT_A_SIZE, value)
    if count.is_Integer:
        limits.check("items", count.p, "this vector")
    return count


def identity(value: sp.Basic, at: Site) -> sp.Basic:
    count = size(value, at)
    return scaled_identity(sp.S.One, count.p) if count.is_Integer else sp.Identity(count)


def zeros(value: sp.Basic, at: Site) -> sp.Basic:
    count = size(value, at)
    return Data([sp.S.Zero] * count.p) if count.is_Integer else sp.ZeroMatrix(count, 1)


def ones(value: sp.Basic, at: Site) -> sp.Basic:
    count = size(value, at)
    return Data([sp.S.One] * count.p) if count.is_Integer else sp.OneMatrix(count, 1)


FUNCTIONS: dict[str, Callable[[sp.Basic, Site], sp.Basic]] = {
    "transpose": transposed,
    "inverse": inverse,
    "det": determinant,
    "trace": trace,
    "identity": identity,
    "zeros": zeros,
    "ones": ones,
}


def summary(name: str, value: sp.Basic, sweep: slices.Sweep, at: Site) -> sp.Basic | None:
    """The sum or mean of a slice of vectors or matrices; None for any other summary."""
    if name not in ("sum", "mean") or not sweep.ends or not is_matrix(value) or not value.has(Element):
        return None
    if is_list(value):
        return lists.by_component(lambda part: slices.summary(name, part, sweep, at, at), [value])
    low, high = sweep.ends
    if not (high - low).is_Integer or high < low:
        return MatrixSummary(Aggregate(Summary(name), value, sweep.position, low, high))
    limits.check("terms", int(high - low), "this summary")
    terms = [arithmetic.substituted(value, sweep.position, low + step) for step in range(high - low + 1)]
    return total(terms, at) / (len(terms) if name == "mean" else 1)


def moment_subjects(ask: Ask, written: Sequence[tuple[sp.Basic, Site]]) -> list[sp.Basic]:
    """Those of `E` of a vector or matrix, or of `Var` or `Cov` of vectors."""
    subjects = []
    for value, at in written:
        matrix = operand(value, at)
        if ask is not Ask.MEAN and shape_of(matrix)[1] != 1:
            raise at.refusal(Fault.SPREAD_OF_MATRIX, value, ask=ask)
        if not isinstance(matrix, sp.MatrixExpr):
            rows = rows_of(matrix)
            limits.check(
                "terms", len(rows) * (len(rows[0]) if ask is Ask.MEAN else len(rows)), "this matrix of answers"
            )
            matrix = matrix_entries.nested(rows) if len(rows[0]) > 1 else sp.Tuple(*(row[0] for row in rows))
        subjects.append(matrix)
    return subjects if _are_written(*subjects) else list(map(as_expression, subjects))


def moment(query: Query) -> sp.Basic:
    """The vector or matrix of answers to a question with such subjects."""
    return by_entries(query) if _are_written(*query.subjects) else MatrixQuestion(query)
