"""sympy's matrix expressions, on the way in and on the way out.

One that a user wrote is built again by `elaborate.linear_algebra`, so it has the form that its text would have:
`y.T * y` becomes a trace, and `Identity(2)` is written out. sympy has no sequence of matrices and no sum over one that
is itself a matrix, so results use `IndexedMatrix` and `MatrixSum` for those.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes import limits
from exactbayes.calculus.algebra.matrix_entries import Shape, rows_of, shape_of
from exactbayes.elaborate import linear_algebra, slices
from exactbayes.elaborate.faults import Site
from exactbayes.elaborate.scope import Draws
from exactbayes.errors import Unsupported
from exactbayes.model.sequences import SLICE_INDEX

OF_MATRICES = (sp.Trace, sp.Determinant, MatrixElement)
"""The numbers that are made of matrices."""
_FUNCTIONS = {sp.Transpose: "transpose", sp.Inverse: "inverse", sp.Trace: "trace", sp.Determinant: "det"}
_FILLED = {sp.ZeroMatrix: linear_algebra.zeros, sp.OneMatrix: linear_algebra.ones}


class _OwnMatrix(sp.MatrixExpr):  # type: ignore[misc]
    """It has the shape of its first argument."""

    @property
    def shape(self) -> Shape:
        return shape_of(self.args[0])

    def _entry(self, i: sp.Expr, j: sp.Expr, **hints: object) -> sp.Expr:
        return MatrixElement(self, i, j)


class IndexedMatrix(_OwnMatrix):
    """One draw of a sequence of vectors or matrices. Its arguments are a `MatrixSymbol` and the draw's indices."""

    def _sympystr(self, printer: Any) -> str:
        return f"{self.args[0]}[{', '.join(map(printer._print, self.args[1:]))}]"

    def _latex(self, printer: Any) -> str:
        return f"{{{printer._print(self.args[0])}}}_{{{', '.join(map(printer._print, self.args[1:]))}}}"


class MatrixSum(_OwnMatrix):
    """As `sympy.Sum`, with one Tuple of an index and its ends. `doit` writes it out once those are numbers."""

    @property
    def free_symbols(self) -> set[sp.Basic]:
        body, (index, low, high) = self.args
        return {*(body.free_symbols - {index}), *low.free_symbols, *high.free_symbols}

    def doit(self, **hints: Any) -> sp.MatrixExpr:
        body, (index, low, high) = self.args
        if not (high - low).is_Integer:
            return self
        terms = (body.subs(index, low + step) for step in range(high - low + 1))
        return sum(terms, sp.ZeroMatrix(*self.shape)).doit(**hints)

    def _sympystr(self, printer: Any) -> str:
        return f"Sum({printer._print(self.args[0])}, {printer._print(self.args[1])})"

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(sp.Sum(*self.args))}\right)"


def rebuilt_matrix(given: sp.Basic, read: Callable[[sp.Basic], sp.Basic], at: Site) -> sp.Basic:
    """The engine's form of a compound matrix, or of a number made of one. `read` gives that of each part."""
    kind, parts = type(given), given.args
    if kind in _FUNCTIONS:
        return linear_algebra.FUNCTIONS[_FUNCTIONS[kind]](read(parts[0]), at)
    if kind in _FILLED:
        column, other = (_FILLED[kind](read(size), at) for size in parts)
        return linear_algebra.product(column, linear_algebra.transposed(other, at), at)
    match given:
        case sp.Identity():
            return linear_algebra.identity(read(given.rows), at)
        case sp.MatAdd():
            return linear_algebra.total(list(map(read, parts)), at)
        case sp.MatMul():
            return reduce(partial(_times, at), map(read, parts))
        case sp.MatPow() if given.exp.is_Integer and given.exp != 0:
            limits.check("terms", abs(given.exp.p), "this power of a matrix")
            base = read(given.base if given.exp > 0 else sp.Inverse(given.base))
            return reduce(partial(_times, at), [base] * abs(given.exp.p))
        case MatrixElement():
            parent = linear_algebra.operand(read(given.parent), at)
            whole = parent if isinstance(parent, sp.MatrixExpr) else sp.ImmutableMatrix(rows_of(parent))
            return linear_algebra.entry(whole, [read(index) + 1 for index in parts[1:]], at)
        case IndexedMatrix():
            sequence, *group, index = map(read, parts)
            return Draws((sequence,), group=group[0] if group else None).draw(sequence, index)
        case MatrixSum():
            body, (index, low, high) = parts
            term, sweep = read(body.xreplace({index: SLICE_INDEX})), slices.Sweep(SLICE_INDEX, (read(low), read(high)))
            if (total := linear_algebra.summary("sum", term, sweep, at)) is not None:
                return total
    advice = "Use sums, products, whole powers, transposes, inverses, traces and determinants."
    raise Unsupported(f"this sympy {kind.__name__} cannot be used here", advice)


def _times(at: Site, left: sp.Basic, right: sp.Basic) -> sp.Basic:
    """A part that is 1 by 1 has become a number, which scales the other."""
    if not linear_algebra.is_matrix(left):
        return linear_algebra.scaled(left, right, at) if linear_algebra.is_matrix(right) else left * right
    if not linear_algebra.is_matrix(right):
        return linear_algebra.scaled(right, left, at)
    return linear_algebra.product(left, right, at)
