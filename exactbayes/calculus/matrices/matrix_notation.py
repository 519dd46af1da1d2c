"""Between sympy's matrix expressions and the normal form.

sympy only holds the expressions: none of its simplification is used. A matrix that is written out is read from a
(nested) `Tuple` or an `ImmutableMatrix`. So `written(Reader().matrix(A * Inverse(A) * B))` is B.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes import limits
from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity, rows_of
from exactbayes.calculus.algebra.nodes import Data
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.entries import each_entry, scaled
from exactbayes.calculus.matrices.letters import (
    Bracket,
    DeterminantOf,
    Entries,
    Given,
    Inverted,
    Letter,
    Matrix,
    MatrixScalar,
    Sign,
    Term,
    UnitVector,
    Word,
)
from exactbayes.errors import Unsupported

NUMBERS_OF_MATRICES = (sp.Trace, sp.Determinant, MatrixElement)
Tidier = Callable[[sp.Expr], sp.Expr]


def is_matrix(value: sp.Basic) -> bool:
    """Whether it is a vector or a matrix, in any notation."""
    return isinstance(value, sp.MatrixExpr | sp.Tuple | Data | ScaledIdentity)


@dataclass(frozen=True)
class Reader:
    """Reads expressions in which the matrix symbols have these `signs`, and some symbols have `values`."""

    signs: Mapping[sp.Basic, Sign] = field(default_factory=dict)
    values: Mapping[sp.Basic, sp.Basic | Matrix] = field(default_factory=dict)

    def matrix(self, value: sp.Basic) -> Matrix:
        """A scalar is read as a 1 by 1 matrix."""
        if not is_matrix(value):
            return words.identity(sp.S.One, self.scalar(value))
        if isinstance(value, ScaledIdentity):
            return words.identity(sp.Integer(value.size), self.scalar(value.scale))
        if isinstance(value, sp.Tuple | Data):
            return words.of_rows(each_entry(rows_of(value), self.scalar))
        if isinstance(value, sp.MatrixBase):
            return words.of_rows(each_entry(value.tolist(), self.scalar))
        if value in self.values:
            found = self.values[value]
            return found if isinstance(found, Matrix) else self.matrix(found)
        if isinstance(value, sp.MatAdd):
            return words.total(*map(self.matrix, value.args))
        if isinstance(value, sp.MatMul):
            scalar = sp.Mul(*(self.scalar(part) for part in value.args if not is_matrix(part)))
            factors = (words.bracketed(self.matrix(part)) for part in value.args if is_matrix(part))
            return words.times(scalar, words.product(*factors))
        if isinstance(value, sp.Transpose):
            return self.matrix(value.arg).mirror
        if isinstance(value, sp.MatPow):  # an inverse is one
            return self._power(self.matrix(value.args[0]), value.exp)
        return self._leaf(value)

    def _power(self, base: Matrix, exponent: sp.Expr) -> Matrix:
        if not exponent.is_Integer:
            raise Unsupported("a matrix can be raised only to a whole number", "Write the product out.")
        limits.check("nesting", abs(exponent.p), "this power of a matrix")
        factor = words.bracketed(words.inverse(base) if exponent < 0 else base)
        return words.product(words.identity(base.shape[0]), *[factor] * abs(exponent.p))

    def _leaf(self, value: sp.MatrixExpr) -> Matrix:
        rows, columns = map(self.scalar, value.shape)
        if isinstance(value, sp.Identity):
            return words.identity(rows)
        if isinstance(value, sp.ZeroMatrix):
            return Matrix((rows, columns))
        if isinstance(value, sp.OneMatrix):
            return words.product(_ones(rows), _ones(columns).mirror)
        return words.of_word((Given(value, self.signs.get(value, Sign.UNKNOWN)),))

    def scalar(self, value: sp.Basic) -> sp.Basic:
        """A number or a condition, with a symbol for each trace, determinant and entry that does not work out."""
        if value.is_Rational:
            return value
        if value in self.values:
            return self.scalar(self.values[value])
        if isinstance(value, sp.Trace):
            return words.trace(self.matrix(value.arg))
        if isinstance(value, sp.Determinant):
            return words.determinant(self.matrix(value.arg))
        if isinstance(value, MatrixElement):
            return entry(self.matrix(value.parent), self.scalar(value.i), self.scalar(value.j))
        parts = [self.scalar(part) for part in value.args]
        return value if parts == list(value.args) else value.func(*parts)


def _ones(size: sp.Expr) -> Matrix:
    if size.is_Integer:
        return words.of_rows(((sp.S.One,),) * size.p)
    return words.of_word((Given(sp.OneMatrix(size, 1)),))


def entry(matrix: Matrix, row: sp.Expr, column: sp.Expr) -> sp.Expr:
    """Rows and columns count from 0."""
    rows, columns = matrix.shape
    left, right = words.unit_vector(row, rows).mirror, words.unit_vector(column, columns)
    return words.trace(words.product(left, matrix, right))


def _as_it_is(scalar: sp.Expr) -> sp.Expr:
    return scalar


def written(matrix: Matrix, tidier: Tidier = _as_it_is) -> sp.MatrixExpr:
    """As sympy holds it, with each scalar as the `tidier` leaves it."""
    rows = words.rows_of(matrix)
    if rows is not None:
        return sp.ImmutableMatrix(each_entry(rows, lambda scalar: written_scalar(tidier(scalar), tidier)))
    common, rest = words.factored(matrix)
    if len(matrix.terms) > 1 and not common.is_number:
        return sp.MatMul(written_scalar(tidier(common), tidier), _sum(rest, tidier))
    return _sum(matrix, tidier)


def _sum(matrix: Matrix, tidier: Tidier) -> sp.MatrixExpr:
    terms = []
    signed = [_signed(term) for term in matrix.terms] if len(matrix.terms) > 1 else matrix.terms
    for word, scalar in sorted(signed, key=lambda term: term[1].could_extract_minus_sign()):
        factors = [_letter(letter, tidier) for letter in word] or [sp.Identity(matrix.shape[0])]
        if scalar != 1:
            factors.insert(0, written_scalar(tidier(scalar), tidier))
        terms.append(sp.MatMul(*factors) if len(factors) > 1 else factors[0])
    if not terms:
        return sp.ZeroMatrix(*matrix.shape)
    return sp.MatAdd(*terms) if len(terms) > 1 else terms[0]


def _signed(term: Term) -> Term:
    """With the sign in front, if it is written out and no entry is above 0."""
    match term:
        case ((Entries(rows),), scalar) if all(entry.is_Rational and entry <= 0 for row in rows for entry in row):
            return (Entries(scaled(rows, -sp.S.One)),), -scalar
    return term


def _letter(letter: Letter, tidier: Tidier) -> sp.MatrixExpr:
    match letter:
        case Given(UnitVector()):
            raise Unsupported("this answer would need a column of a matrix of symbolic size", "Ask for one entry.")
        case Given():
            return sp.Transpose(letter.symbol) if letter.is_transposed else letter.symbol
        case Entries():
            return written(words.of_word((letter,)), tidier)
        case Inverted():
            return sp.Inverse(_sum(letter.inner, tidier))
        case Bracket() if _transposes(letter.mirror.inner) < _transposes(letter.inner):
            return sp.Transpose(_sum(letter.mirror.inner, tidier))
        case Bracket():
            return _sum(letter.inner, tidier)


def _transposes(matrix: Matrix) -> tuple[bool, int]:
    """What makes it read worse than its transpose: being a row, and holding transposed symbols."""
    letters = (letter for word, _ in matrix.terms for letter in word)
    return matrix.shape[0] == 1, sum(isinstance(letter, Given) and letter.is_transposed for letter in letters)


def written_scalar(value: sp.Basic, tidier: Tidier = _as_it_is) -> sp.Basic:
    """With its traces, determinants and entries as sympy holds them."""
    found = {symbol: _number(symbol, tidier) for symbol in value.free_symbols if isinstance(symbol, MatrixScalar)}
    return value.xreplace(found) if found else value


def _number(symbol: MatrixScalar, tidier: Tidier) -> sp.Expr:
    if isinstance(symbol, DeterminantOf):
        return sp.Determinant(_sum(symbol.of, tidier))
    [(word, _)] = symbol.of.terms
    if symbol.of.shape[0] != 1 or len(word) == 1:
        return sp.Trace(_sum(symbol.of, tidier))
    row, column = _place(word[0].mirror), _place(word[-1])
    if row is None and column is None:
        return sp.Trace(_sum(symbol.of.mirror if isinstance(word[0], Bracket) else symbol.of, tidier))
    middle: Word = word[row is not None : len(word) - (column is not None)]
    matrix = words.of_word(middle) if middle else words.identity(word[0].shape[1])
    if row is None:
        return MatrixElement(_sum(matrix.mirror, tidier), column, 0)
    return MatrixElement(_sum(matrix, tidier), row, column or 0)


def _place(column: Letter) -> sp.Expr | None:
    """Where it has its 1, if it is a unit vector."""
    if isinstance(column, Given) and isinstance(column.symbol, UnitVector):
        return column.symbol.args[0]
    if isinstance(column, Entries):
        values = [value for (value,) in column.rows]
        if values.count(0) == len(values) - 1 and 1 in values:
            return sp.Integer(values.index(1))
    return None
