"""Vectors and matrices as forms: in text as the language types them, and in LaTeX as a book sets them.

So sympy's `Inverse(X.T*X + V0**-1)` is `inverse(transpose(X) @ X + inverse(V0))`. A product's numbers go in front, and
the trace of a 1 by 1 product, which is how sympy holds a quadratic form, is that product.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity, as_expression
from exactbayes.inference.restating.shorthands import Shorthand
from exactbayes.model.matrices import MatrixDraw, MatrixQuestion, MatrixSummary
from exactbayes.model.shares import Repeated, Shares
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.question_forms import PartLayout, column_form
from exactbayes.render.formulas.symbol_names import name_form
from exactbayes.render.formulas.term_order import is_negative

OF_MATRICES = (sp.MatrixExpr, sp.Trace, sp.Determinant, MatrixElement, ScaledIdentity, Repeated, Shares)
"""The kinds of value that `matrix_form` takes."""


def matrix_form(value: sp.Expr, layout: PartLayout) -> Form:
    parts = layout.forms
    match value:
        case sp.MatrixSymbol():
            return name_form(value.name)
        case MatrixDraw() | MatrixSummary() | MatrixQuestion():
            return parts(value.args)[0]
        case ScaledIdentity():
            return matrix_form(as_expression(value), layout)
        case Repeated():
            item, count = parts(value.args)
            return f.Factors((f.Group("[", (item,), "]"), count), dotted=True)
        case Shares():
            return parts(value.args)[0]
        case sp.MatrixBase() if value.rows == 1 < value.cols:
            return f.Call("transpose", (column_form(parts(value)),))
        case sp.MatrixBase():
            rows = [array_form(parts(row)) for row in value.tolist()]
            return column_form(parts(value)) if value.cols == 1 else array_form(rows)
        case sp.Trace() if value.arg.shape == (1, 1):
            return parts([value.arg])[0]
        case sp.Trace() | sp.Transpose():
            return f.Call(type(value).__name__.lower(), parts([value.arg]))
        case sp.Determinant():
            return f.Call("det", parts([value.arg]))
        case MatrixElement():
            places = [value.i + 1] if value.parent.cols == 1 else [value.i + 1, value.j + 1]
            parent = parts([value.parent])[0]
            if isinstance(value.parent, Shorthand) and "_" in value.parent.name:  # or its subscripts would run on
                parent = f.Spelt(parent, f.Group("(", (parent,), ")"))
            return f.Indexed(parent, (f.joined(",", *parts(places)),))
        case sp.MatPow():
            return _power(parts([value.base])[0], value.exp, layout)
        case sp.MatAdd():
            terms = [f.unsigned(term) for term in parts(value.args)]
            return f.Sum(tuple(sorted(terms, key=lambda term: term[0] == "-")))
        case sp.MatMul():
            return _product(value, layout)
        case sp.Identity():
            return f.Call("identity", parts([value.rows]))
        case sp.ZeroMatrix() | sp.OneMatrix():
            word = "zeros" if isinstance(value, sp.ZeroMatrix) else "ones"
            column, other = (f.Call(word, parts([size])) for size in value.shape)
            return column if value.cols == 1 else f.joined("@", column, f.Call("transpose", (other,)))
    return f.Call(type(value).__name__, parts(value.args))


def array_form(items: Sequence[Form]) -> Form:
    """A list. One of two or more rows of one length is typeset as a matrix."""
    listed = f.Group("[", tuple(items), "]")
    lengths = {len(row.items) if isinstance(row, f.Group) else 0 for row in items}
    is_matrix = len(items) > 1 and len(lengths) == 1 and 1 < lengths.pop() <= 10  # amsmath sets ten columns
    return f.Spelt(listed, f.Call("rows", listed.items)) if is_matrix else listed


def of_full_rank(condition: sp.Basic) -> sp.MatrixSymbol | None:
    """The X of det(XᵀX) > 0."""
    if not (isinstance(condition, sp.Gt | sp.Ne) and isinstance(condition.lhs, sp.Determinant) and condition.rhs == 0):
        return None
    factors = condition.lhs.arg.args
    is_gram = isinstance(condition.lhs.arg, sp.MatMul) and isinstance(factors[-1], sp.MatrixSymbol)
    return factors[-1] if is_gram and factors == (sp.Transpose(factors[-1]), factors[-1]) else None


def _power(base: Form, exponent: sp.Expr, layout: PartLayout) -> Form:
    if exponent.is_Integer and exponent < 0:
        return _power(f.Call("inverse", (base,)), -exponent, layout)
    if exponent.is_Integer and 0 < exponent <= 4:  # the language has no power of a matrix
        return f.joined("@", *[base] * exponent)
    return f.Power(base, *layout.forms([exponent]))


def _product(value: sp.MatMul, layout: PartLayout) -> Form:
    number = sp.Mul(*(factor for factor in value.args if not factor.is_Matrix))
    matrices = f.multiplied(*layout.forms(factor for factor in value.args if factor.is_Matrix))
    if is_negative(number):
        return f.negated(_scaled(-number, matrices, layout))
    return _scaled(number, matrices, layout)


def _scaled(number: sp.Expr, matrices: Form, layout: PartLayout) -> Form:
    if number == 1:
        return matrices
    (scale,) = layout.forms([number])
    return f.Spelt(f.Factors((scale, matrices), dotted=True), f.Factors((scale, matrices)))
