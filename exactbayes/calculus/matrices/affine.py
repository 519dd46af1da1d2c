"""How an expression depends on some matrix symbols: the slopes of a column in vectors, and of a trace in a matrix.

So y - Xw has the constant y and the slope -X in w, and xᵀA⁻¹x is tr(xxᵀ A⁻¹). Where an expression is not of such a
form, the functions here raise `Nonlinear`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.rational_functions import natural
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.letters import (
    Bracket,
    Entries,
    Given,
    Inverted,
    Letter,
    Matrix,
    MatrixScalar,
    TraceOf,
    Word,
    mentioned,
    mirrored,
)
from exactbayes.errors import Unsupported

Symbols = Set[sp.Basic]
Monomial = tuple[sp.Expr, tuple[MatrixScalar, ...]]
"""A coefficient, and the traces that it multiplies."""


class Nonlinear(Unsupported):
    def __init__(self) -> None:
        cause = "there is no closed form: an unknown stays inside an inverse, a determinant or another function"
        super().__init__(cause, "Put that unknown after the bar.")


@dataclass(frozen=True)
class Affine:
    """The column `constant`, plus each vector times its slope. No slope is 0."""

    constant: Matrix
    slopes: dict[sp.Basic, Matrix] = field(default_factory=dict)

    def __add__(self, other: Affine) -> Affine:
        slopes = dict(self.slopes)
        for vector, slope in other.slopes.items():
            slopes[vector] = words.total(slopes[vector], slope) if vector in slopes else slope
        constant = words.total(self.constant, other.constant)
        return Affine(constant, {vector: slope for vector, slope in slopes.items() if slope.terms})

    def __neg__(self) -> Affine:
        return self.after(words.identity(self.constant.shape[0], -words.ONE))

    def after(self, matrix: Matrix) -> Affine:
        """The matrix times it. A long factor stays in brackets, unless it is shorter without."""

        def multiplied(part: Matrix) -> Matrix:
            return words.shorter(words.product(words.bracketed(matrix), words.bracketed(part)))

        slopes = ((vector, multiplied(slope)) for vector, slope in self.slopes.items())
        return Affine(multiplied(self.constant), {vector: slope for vector, slope in slopes if slope.terms})

    def without(self, vector: sp.Basic) -> Affine:
        return Affine(self.constant, {other: slope for other, slope in self.slopes.items() if other != vector})

    @property
    def whole(self) -> Matrix:
        terms = (words.product(slope, column_of(vector)) for vector, slope in self.slopes.items())
        return words.total(self.constant, *terms)


def column_of(vector: sp.Basic) -> Matrix:
    return words.of_word((Given(vector),))


def numbers_in(value: sp.Basic, symbols: Symbols) -> list[MatrixScalar]:
    """Its traces and determinants that depend on any of the symbols, in a fixed order."""
    numbers = (one for one in value.free_symbols if isinstance(one, MatrixScalar) and one.of.mentions & symbols)
    return list(in_fixed_order(numbers))


def exposed(matrix: Matrix, symbols: Symbols) -> Matrix:
    """With the brackets that hold any of the symbols multiplied out."""

    def of_letter(letter: Letter) -> Matrix:
        if isinstance(letter, Bracket) and letter.mentions & symbols:
            return exposed(letter.inner, symbols)
        return words.alone(letter)

    return words.rebuilt(matrix, of_letter, lambda scalar: exposed_scalar(scalar, symbols))


def exposed_scalar(value: sp.Basic, symbols: Symbols) -> sp.Basic:
    traces = (one for one in numbers_in(value, symbols) if isinstance(one, TraceOf))
    return value.xreplace({one: words.trace(exposed(one.of, symbols)) for one in traces})


def affine(column: Matrix, vectors: Symbols) -> Affine:
    if not column.mentions & vectors:
        return Affine(column)
    found = Affine(Matrix(column.shape))
    for word, scalar in exposed(column, vectors).terms:
        if not any(letter.mentions & vectors for letter in word):
            found += _of_scalar(scalar, vectors).after(words.of_word(word, column.shape))
            continue
        *front, last = word
        before = words.times(scalar, words.of_word(tuple(front), (column.shape[0], last.shape[0])))
        if before.mentions & vectors:
            raise Nonlinear
        found += _of_letter(last, vectors).after(before)
    return found


def _of_letter(letter: Letter, vectors: Symbols) -> Affine:
    if isinstance(letter, Entries):
        return stacked([_of_scalar(entry, vectors) for (entry,) in letter.rows])
    if isinstance(letter, Given) and letter.symbol in vectors:
        return Affine(Matrix(letter.shape), {letter.symbol: words.identity(letter.shape[0])})
    raise Nonlinear


def _of_scalar(value: sp.Expr, vectors: Symbols) -> Affine:
    value = exposed_scalar(value, vectors)
    numbers = numbers_in(value, vectors)
    slopes = [value.diff(number) for number in numbers]
    if mentioned(slopes) & vectors:
        raise Nonlinear
    found = Affine(words.identity(words.ONE, value.xreplace(dict.fromkeys(numbers, sp.S.Zero))))
    for number, slope in zip(numbers, slopes, strict=True):
        ends = list(ends_of(number, vectors))
        if len(ends) != 1 or any(letter.mentions & vectors for letter in ends[0][1]):
            raise Nonlinear
        [(vector, front)] = ends
        row = words.times(slope, words.of_word(front, (words.ONE, vector.shape[0])))
        found += Affine(Matrix((words.ONE, words.ONE)), {vector: row})
    return found


def ends_of(number: MatrixScalar, vectors: Symbols) -> Iterator[tuple[sp.Basic, Word]]:
    """Each way to write the number as a row times one of the vectors: that vector, and the row."""
    if isinstance(number, TraceOf) and number.of.shape[0] == 1:
        [(word, _)] = number.of.terms
        for *front, last in (word, mirrored(word)):
            if isinstance(last, Given) and last.symbol in vectors and not last.is_transposed:
                yield last.symbol, tuple(front)


def stacked(scalars: Sequence[Affine]) -> Affine:
    """The column with these entries."""

    def one_above_another(rows: list[Matrix]) -> Matrix:
        entries = [words.rows_of(row) for row in rows]
        if all(entries):
            return words.of_rows(each[0] for each in entries if each)
        size = sp.Integer(len(rows))
        return words.total(*(words.product(words.unit_vector(sp.Integer(i), size), r) for i, r in enumerate(rows)))

    slopes = {}
    for vector in dict.fromkeys(vector for scalar in scalars for vector in scalar.slopes):
        nothing = Matrix((words.ONE, vector.shape[0]))
        slopes[vector] = one_above_another([scalar.slopes.get(vector, nothing) for scalar in scalars])
    return Affine(one_above_another([scalar.constant for scalar in scalars]), slopes)


def power_of(letter: Letter, symbol: sp.Basic) -> int | None:
    """1 if the letter is this matrix, and -1 if it is its inverse."""
    match letter:
        case Given() if letter.symbol == symbol:
            return 1
        case Inverted(Matrix(_, (((Given() as inner,), _),))) if inner.symbol == symbol:
            return -1
    return None


def against(number: MatrixScalar, symbol: sp.Basic) -> tuple[int, Matrix]:
    """The power k, 1 or -1, and the symmetric A, for which the number is tr(A Σ^k). Σ is the symmetric `symbol`."""
    word = number.of.terms[0][0]
    places = [place for place, letter in enumerate(word) if symbol in letter.mentions]
    power = power_of(word[places[0]], symbol) if isinstance(number, TraceOf) and len(places) == 1 else None
    if power is None:
        raise Nonlinear
    factor = words.of_word(word[places[0] + 1 :] + word[: places[0]], symbol.shape)
    return power, words.times(sp.S.Half, words.total(factor, factor.mirror))


def monomials(value: sp.Expr, symbols: Symbols) -> list[Monomial]:
    """It, multiplied out in its traces that hold any of the symbols."""
    if not numbers_in(value, symbols):
        return [(value, ())]
    if isinstance(value, TraceOf):
        return [(words.ONE, (value,))]
    if value.is_Add:
        return [monomial for term in value.args for monomial in monomials(term, symbols)]
    if value.is_Pow and natural(value.exp):
        limits.check("nesting", value.exp.p, "this power")
    elif not value.is_Mul:
        raise Nonlinear
    found: list[Monomial] = [(words.ONE, ())]
    for factor in value.args if value.is_Mul else [value.base] * value.exp.p:
        own = monomials(factor, symbols)
        limits.check("terms", len(found) * len(own), "this product, multiplied out,")
        found = [(a * b, first + second) for a, first in found for b, second in own]
    return found
