"""Proofs that a matrix is positive definite, and the signs of the numbers that are made of matrices.

A word that reads the same when transposed, RᵀPR with P positive definite, is positive semidefinite, and is definite if
R has full column rank. A sum of such words with positive coefficients is definite if one of them is. So XᵀX + S₀⁻¹ is
definite, and XᵀX is so just if its determinant is above 0.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra import matrix_entries
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.matrices import entries
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.entries import Rows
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
    UnitVector,
    Word,
    mirrored,
)
from exactbayes.calculus.proving.facts import Facts


@dataclass(frozen=True)
class Definiteness:
    """Whoever makes it vouches that the `definite` matrices are so. Each inverse is taken to exist."""

    facts: Facts
    definite: frozenset[Matrix] = frozenset()

    def vouching(self, matrix: Matrix) -> Definiteness:
        """With one more matrix that is known to be positive definite."""
        common, rest = words.factored(matrix)
        known = rest if self.about(common).positive(common) else matrix
        return Definiteness(self.facts, self.definite | {known})

    def given(self, *conditions: Boolean) -> Definiteness:
        return Definiteness(self.facts.given(*conditions), self.definite)

    def about(self, *scalars: sp.Basic) -> Facts:
        """The facts, with the signs of the traces and determinants in these."""
        return self.facts.given(*self.conditions(scalars))

    def conditions(self, scalars: Iterable[sp.Basic]) -> list[Boolean]:
        """The signs of the traces and determinants in these."""
        symbols = {symbol for scalar in scalars for symbol in scalar.free_symbols if isinstance(symbol, MatrixScalar)}
        signs = ((symbol, self._of_number(symbol)) for symbol in in_fixed_order(symbols))
        return [symbol > 0 if sign is Sign.DEFINITE else symbol >= 0 for symbol, sign in signs if sign]

    def _of_number(self, symbol: MatrixScalar) -> Sign:
        if isinstance(symbol, DeterminantOf):
            return self.sign(symbol.of)
        [(word, _)] = symbol.of.terms
        if symbol.of.shape[0] == 1:
            return self._of_word(word)
        # The trace of a product of two semidefinite matrices is not negative.
        halves = ((turned[:cut], turned[cut:]) for turned in words.rotations(word) for cut in range(len(word)))
        return max(min(self._of_word(first), self._of_word(second)) for first, second in halves)

    def sign(self, matrix: Matrix) -> Sign:
        if matrix in self.definite:
            return Sign.DEFINITE
        signs = [self._of_term(word, scalar) for word, scalar in matrix.terms] or [Sign.SEMIDEFINITE]
        if not all(signs):
            return Sign.UNKNOWN
        if Sign.DEFINITE in signs or self.facts.nonzero(words.determinant(matrix)):
            return Sign.DEFINITE
        return Sign.SEMIDEFINITE

    def _of_term(self, word: Word, scalar: sp.Expr) -> Sign:
        if len(word) == 1 and isinstance(word[0], Entries):
            return self._of_rows(entries.scaled(word[0].rows, scalar))
        facts = self.about(scalar)
        if facts.positive(scalar):
            return self._of_word(word)
        return min(self._of_word(word), Sign.SEMIDEFINITE) if facts.nonnegative(scalar) else Sign.UNKNOWN

    def _of_word(self, word: Word) -> Sign:
        if word != mirrored(word):
            return Sign.UNKNOWN
        half = len(word) // 2
        core = self._of_letter(word[half]) if len(word) % 2 else Sign.DEFINITE
        if core is Sign.DEFINITE and not self._has_full_rank(word[len(word) - half :]):
            return Sign.SEMIDEFINITE
        return core

    def _of_letter(self, letter: Letter) -> Sign:
        match letter:
            case Given():
                return letter.sign
            case Entries():
                return self._of_rows(letter.rows)
            case Inverted():
                return Sign.DEFINITE if self.sign(letter.inner) else Sign.UNKNOWN
            case Bracket():
                return self.sign(letter.inner)

    def _of_rows(self, rows: Rows) -> Sign:
        if rows != entries.transposed(rows):
            return Sign.UNKNOWN
        needed = matrix_entries.definiteness(matrix_entries.nested(rows))
        if all(map(self.about(*needed).holds, needed)):
            return Sign.DEFINITE
        found = matrix_entries.common_factor(rows)
        # The roots of the characteristic polynomial of -A are real, so none is above 0 if no coefficient is negative.
        if found and self.about(found[0]).nonnegative(found[0]) and min((-found[1]).charpoly().coeffs()) >= 0:
            return Sign.SEMIDEFINITE
        return Sign.UNKNOWN

    def _has_full_rank(self, word: Word) -> bool:
        """Whether its columns are proven independent."""
        for letter in word:
            if isinstance(letter, Given) and (letter.sign is Sign.DEFINITE or _is_nonzero_column(letter)):
                continue
            if not isinstance(letter, Inverted) and not self.facts.nonzero(_gram_determinant((letter,))):
                return False
        return True

    def needed(self, matrix: Matrix) -> Boolean:
        """What it takes for a positive semidefinite matrix to be definite."""
        if self.sign(matrix) is Sign.DEFINITE:
            return sp.true
        rows = words.rows_of(matrix)
        if rows is not None:
            return matrix_entries.determinant(rows) > 0
        size = matrix.shape[0]
        rank = sp.Add(*(self._highest_rank(word, size) for word, _ in matrix.terms))
        if len(matrix.terms) == 2 and (projection := words.as_projection(matrix)):
            rank = projection[1]
        if self.facts.positive(size - rank):
            return sp.false
        if len(matrix.terms) == 1:
            [(word, scalar)] = matrix.terms
            half = len(word) // 2
            has_definite_core = len(word) % 2 == 0 or self._of_letter(word[half]) is Sign.DEFINITE
            if half and word == mirrored(word) and has_definite_core:
                gram = _gram_determinant(word[-half:])
                return (scalar > 0) & (gram > 0 if not gram.is_Pow else sp.Ne(gram.base, 0))
        common, rest = words.factored(matrix)
        return words.determinant(rest if self.about(common).positive(common) else matrix) > 0

    def _highest_rank(self, word: Word, size: sp.Expr) -> sp.Expr:
        for letter in word:
            if self.facts.positive(size - letter.shape[1]):
                size = letter.shape[1]
        return size


def _is_nonzero_column(letter: Given) -> bool:
    return isinstance(letter.symbol, UnitVector | sp.OneMatrix) and not letter.is_transposed


def _gram_determinant(word: Word) -> sp.Expr:
    """The determinant of RᵀR, which is above 0 just if R has full column rank."""
    return words.determinant(words.of_word(mirrored(word) + word))
