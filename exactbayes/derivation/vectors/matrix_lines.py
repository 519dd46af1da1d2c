"""Matrix algebra as a person writes it down: in the order given, and without identities or zeros.

So `form(less(y, mul(X, w)), I)` is (y - Xw)ᵀ(y - Xw). Arithmetic on matrices of numbers is done by `stepwise`, one
layer at a time, so that each intermediate matrix can be shown.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.matrices.matrix_notation import Reader, written, written_scalar
from exactbayes.derivation.written import Near, Plus, Slot, Written, carried_out, meaning

ONE = sp.S.One
LARGEST_SHOWN = 6  # rows or columns of a matrix that is written out
_LONGEST_DENOMINATOR = 999


def split(matrix: sp.MatrixExpr) -> tuple[sp.Expr, list[sp.MatrixExpr]]:
    """The number in front of a product, and its matrices."""
    factors = matrix.args if isinstance(matrix, sp.MatMul) else (matrix,)
    return sp.Mul(*(x for x in factors if not x.is_Matrix)), [x for x in factors if x.is_Matrix]


def mul(*factors: sp.Expr) -> sp.MatrixExpr:
    parts = [split(x) if x.is_Matrix else (x, []) for x in factors]
    number, matrices = sp.Mul(*(x for x, _ in parts)), [x for _, each in parts for x in each]
    if any(x.is_ZeroMatrix for x in matrices):
        return sp.ZeroMatrix(matrices[0].rows, matrices[-1].cols)
    kept = [x for x in matrices if not x.is_Identity] or matrices[:1]
    kept = kept if number == 1 else [number, *kept]
    return sp.MatMul(*kept) if len(kept) > 1 else kept[0]


def terms_of(matrix: sp.MatrixExpr) -> tuple[sp.MatrixExpr, ...]:
    return tuple(matrix.args) if isinstance(matrix, sp.MatAdd) else (matrix,)


def add(*matrices: sp.MatrixExpr) -> sp.MatrixExpr:
    kept = [term for matrix in matrices for term in terms_of(matrix) if not term.is_ZeroMatrix] or matrices[:1]
    return sp.MatAdd(*kept) if len(kept) > 1 else kept[0]


def less(left: sp.MatrixExpr, right: sp.MatrixExpr) -> sp.MatrixExpr:
    return add(left, *(mul(-ONE, term) for term in terms_of(right)))


def transposed(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    if matrix.is_Identity or matrix.is_ZeroMatrix or isinstance(matrix, sp.Transpose):
        return matrix.args[0] if isinstance(matrix, sp.Transpose) else matrix.T
    return sp.Transpose(matrix)


def inverted(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    number, (first, *others) = split(matrix)
    if others:
        return mul(1 / number, sp.Inverse(mul(first, *others)))
    return mul(1 / number, first if first.is_Identity else first.arg if first.is_Inverse else sp.Inverse(first))


def trace(*factors: sp.Expr) -> sp.Expr:
    product = mul(*factors)
    return sp.S.Zero if product.is_ZeroMatrix else sp.Trace(product)


def form(vector: sp.MatrixExpr, weight: sp.MatrixExpr, front: sp.Expr = ONE) -> sp.Expr:
    return trace(front, transposed(vector), weight, vector)


def outer(vector: sp.MatrixExpr) -> sp.MatrixExpr:
    return mul(vector, transposed(vector))


def entry(matrix: sp.MatrixExpr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """They count from 0."""
    number, matrices = split(matrix)
    inner = mul(*matrices)
    return number * (
        inner[row, column] if inner.is_Identity or inner.is_ZeroMatrix else MatrixElement(inner, row, column)
    )


def number_in(matrix: sp.MatrixExpr) -> sp.Expr:
    """The value of a 1 by 1 matrix."""
    number, matrices = split(matrix)
    if isinstance(matrices[0], sp.MatAdd) and len(matrices) == 1:
        return number * total(*map(number_in, matrices[0].args))
    if isinstance(matrices[0], sp.MatrixBase) and len(matrices) == 1:
        return number * matrices[0][0, 0]
    return number if matrices[0].is_Identity else number * trace(*matrices)


def total(*numbers: sp.Expr) -> sp.Expr:
    return Plus(*(x for number in numbers for x in (number.args if isinstance(number, Plus) else [number]) if x != 0))


def spelt(value: sp.Basic) -> sp.Basic:
    """Without letters, and with the arithmetic done that their values leave open."""
    return carried_out(meaning(value))


def computed(value: sp.Expr) -> sp.Expr:
    """In the normal form, which works out all that is written out."""
    plain = carried_out(value)
    return written(Reader().matrix(plain)) if plain.is_Matrix else written_scalar(Reader().scalar(plain))


def stepwise(value: sp.Expr) -> Iterator[sp.Expr]:
    """The value, and then with its innermost operations done, until none is left."""
    yield value
    while not _is_done(value):
        value = _innermost(value)
        yield value


def _is_done(value: sp.Basic) -> bool:
    if isinstance(value, sp.MatrixExpr):
        return isinstance(value, sp.MatrixBase | sp.Identity | sp.ZeroMatrix)
    return not value.has(sp.MatrixExpr, Written)


def _innermost(value: sp.Expr) -> sp.Expr:
    if not value.has(sp.MatrixExpr) or all(map(_is_done, value.args)):
        return computed(value)
    if isinstance(value, sp.Trace) and value.arg.shape == (1, 1) and all(map(_is_done, value.arg.args)):
        return computed(value)
    if isinstance(value, sp.MatAdd) and all(
        _is_done(mul(*split(term)[1])) and split(term)[0] ** 2 == 1 for term in value.args
    ):
        return computed(value)
    return value.func(*(part if _is_done(part) else _innermost(part) for part in value.args))


def readable(value: sp.Expr) -> sp.Expr:
    """With decimals for long fractions. If one entry of a matrix needs them, all have them."""
    if isinstance(value, sp.MatrixBase):
        is_long = any(map(_is_long, value))
        return value.applyfunc(lambda x: _shown(x, is_long))
    if value.is_Rational:
        return _shown(value, True) if _is_long(value) else value
    return (
        value.func(*map(readable, value.args)) if value.has(sp.ImmutableMatrix) or isinstance(value, Written) else value
    )


def _is_long(value: sp.Expr) -> bool:
    return bool(value.is_Rational and value.q > _LONGEST_DENOMINATOR and 10**4 % value.q)


def _shown(value: sp.Expr, is_rounded: bool) -> sp.Expr:
    if not value.is_Rational or value.is_Integer:
        return value
    return Near(value) if is_rounded else Slot("entry", value)
