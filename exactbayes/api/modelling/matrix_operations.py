"""What Python's operators mean beside a matrix, in terms of `elaborate.linear_algebra`."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import is_same_size, shape_of
from exactbayes.elaborate import linear_algebra
from exactbayes.elaborate.coercions import as_number
from exactbayes.elaborate.faults import Site
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.errors import BadSyntax


def plus(left: sp.Basic, right: sp.Basic, at: Site) -> sp.Basic:
    return linear_algebra.total([left, right], at)


def times(left: sp.Basic, right: sp.Basic, at: Site) -> sp.Basic:
    """`*` only scales. Between two matrices, sympy reads it as their product and numpy as that of their entries."""
    if is_matrix(left) and is_matrix(right):
        raise BadSyntax("`*` scales a vector or matrix by a number", "For the product of matrices write `@`.")
    number, matrix = (right, left) if is_matrix(left) else (left, right)
    return linear_algebra.scaled(as_number(number, at), matrix, at)


def product(left: sp.Basic, right: sp.Basic, at: Site) -> sp.Basic:
    """`@`. A vector on the left that does not fit as a column is a row, as in numpy: `w @ A @ w` is a number."""
    (rows, columns), (other_rows, _) = (shape_of(linear_algebra.operand(side, at)) for side in (left, right))
    if columns != 1 or other_rows == 1 or not is_same_size(rows, other_rows):
        return linear_algebra.product(left, right, at)
    return linear_algebra.product(linear_algebra.transposed(right, at), left, at)
