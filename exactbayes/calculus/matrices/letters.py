"""The parts of the normal form for matrices, as data. `word_sums.py` does the arithmetic.

A `Matrix` is a sum of scalars times words, and a word is a product of letters. Each part has a `key`, which is equal
for equal parts and orders them in the same way in every run.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import sympy as sp

from exactbayes.calculus.algebra.sorting import structural_key
from exactbayes.calculus.matrices.entries import Rows, transposed

Shape = tuple[sp.Expr, sp.Expr]


class Sign(IntEnum):
    """What is known of a matrix. The last two are symmetric."""

    UNKNOWN = 0
    SEMIDEFINITE = 1
    DEFINITE = 2


class UnitVector(sp.MatrixExpr):  # type: ignore[misc]
    """`UnitVector(place, size)`, with places from 0. It picks an entry of a matrix of symbolic size."""

    @property
    def shape(self) -> Shape:
        return self.args[1], sp.S.One


class _Keyed:
    @cached_property
    def key(self) -> str:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True, eq=False)
class Given(_Keyed):
    """A matrix symbol, or any other matrix that is not looked into."""

    symbol: sp.MatrixExpr
    sign: Sign = Sign.UNKNOWN
    is_transposed: bool = False

    @cached_property
    def key(self) -> str:
        return f"G{structural_key(self.symbol)}{self.sign.value}{self.is_transposed:d}"

    @cached_property
    def shape(self) -> Shape:
        rows, columns = self.symbol.shape
        return (columns, rows) if self.is_transposed else (rows, columns)

    @cached_property
    def mirror(self) -> Given:
        return self if self.sign else Given(self.symbol, self.sign, not self.is_transposed)

    @cached_property
    def mentions(self) -> frozenset[sp.Basic]:
        return frozenset({self.symbol, *self.symbol.free_symbols})


@dataclass(frozen=True, eq=False)
class Entries(_Keyed):
    """A matrix that is written out, and is no multiple of the identity."""

    rows: Rows

    @cached_property
    def key(self) -> str:
        return f"E{[[structural_key(entry) for entry in row] for row in self.rows]}"

    @property
    def shape(self) -> Shape:
        return sp.Integer(len(self.rows)), sp.Integer(len(self.rows[0]))

    @cached_property
    def mirror(self) -> Entries:
        return Entries(transposed(self.rows))

    @cached_property
    def mentions(self) -> frozenset[sp.Basic]:
        return mentioned(entry for row in self.rows for entry in row if not entry.is_Rational)


@dataclass(frozen=True, eq=False)
class _Around(_Keyed):
    inner: Matrix

    @cached_property
    def key(self) -> str:
        return f"{type(self).__name__}({self.inner.key})"

    @property
    def shape(self) -> Shape:
        return self.inner.shape

    @property
    def mentions(self) -> frozenset[sp.Basic]:
        return self.inner.mentions


class Inverted(_Around):
    """The inverse of a sum without a common factor, or of a word that is no product of square ones."""

    @cached_property
    def mirror(self) -> Inverted:
        return Inverted(self.inner.mirror)


class Bracket(_Around):
    """A sum that is kept whole, as a book keeps y - Xw."""

    @cached_property
    def mirror(self) -> Bracket:
        return Bracket(self.inner.mirror)


Letter = Given | Entries | Inverted | Bracket
Word = tuple[Letter, ...]
"""The empty one is the identity."""
Term = tuple[Word, sp.Expr]


def mirrored(word: Word) -> Word:
    """Its transpose."""
    return tuple(letter.mirror for letter in reversed(word))


def order_of(word: Word) -> tuple[int, list[str]]:
    """Shorter words first."""
    return len(word), [letter.key for letter in word]


@dataclass(frozen=True, eq=False)
class Matrix(_Keyed):
    """Each word once, in order, with a coefficient that is not 0."""

    shape: Shape
    terms: tuple[Term, ...] = ()

    @cached_property
    def key(self) -> str:
        terms = (f"{structural_key(scalar)}{'*'.join(letter.key for letter in word)}" for word, scalar in self.terms)
        return "+".join(terms) + str([structural_key(size) for size in self.shape])

    @cached_property
    def mirror(self) -> Matrix:
        """Its transpose."""
        terms = ((mirrored(word), scalar) for word, scalar in self.terms)
        return Matrix(self.shape[::-1], tuple(sorted(terms, key=lambda term: order_of(term[0]))))

    @cached_property
    def mentions(self) -> frozenset[sp.Basic]:
        """Its matrix symbols and scalar symbols, however deep they lie."""
        letters = (letter.mentions for word, _ in self.terms for letter in word)
        return mentioned(scalar for _, scalar in self.terms).union(*letters)


class MatrixScalar(sp.Symbol):  # type: ignore[misc]
    """A plain symbol to the scalar algebra, which stands for a number that is made of the matrix `of`."""

    of: Matrix

    def __new__(cls, of: Matrix) -> MatrixScalar:
        scalar: MatrixScalar = sp.Symbol.__xnew__(cls, cls.__name__ + of.key, real=True)
        scalar.of = of
        return scalar


class TraceOf(MatrixScalar):
    """Of one word. That of a 1 by 1 word, such as xᵀAy, is its value."""


class DeterminantOf(MatrixScalar):
    """Of a sum without a common factor, or of a word that is no product of square ones."""


def mentioned(scalars: Iterable[sp.Basic]) -> frozenset[sp.Basic]:
    """The symbols in them, with those inside their traces and determinants."""
    found: set[sp.Basic] = set()
    for scalar in scalars:
        for symbol in scalar.free_symbols:
            found |= symbol.of.mentions if isinstance(symbol, MatrixScalar) else {symbol}
    return frozenset(found)
