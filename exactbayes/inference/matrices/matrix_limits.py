"""Limits of vectors and matrices in an assumed symbol. The scalar engine finds that of each coefficient.

A sum inside an inverse or a bracket is first divided by a coefficient that no other outgrows, and an inverse is
continuous where it exists. So (XᵀX/σ² + I/τ²)⁻¹ tends to σ²(XᵀX)⁻¹ as τ grows, provided that XᵀX has an inverse.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.affine import Nonlinear, monomials
from exactbayes.calculus.matrices.entries import each_entry
from exactbayes.calculus.matrices.letters import Bracket, Inverted, Matrix, Word
from exactbayes.errors import Unsupported
from exactbayes.inference.matrices.matrix_terms import Terms

Leading = tuple[sp.Expr, Matrix]
"""A scalar, and the limit of some matrix over that scalar."""


@dataclass(frozen=True)
class MatrixLimits:
    """`of_scalar` gives the limit of a scalar whose traces and determinants do not hold the symbol."""

    symbol: sp.Symbol
    of_scalar: Callable[[sp.Expr], sp.Expr]
    terms: Terms

    def of(self, matrix: Matrix) -> Matrix:
        rows = words.rows_of(matrix)
        if rows is not None and matrix.shape != (1, 1):
            limits = each_entry(rows, lambda entry: words.trace(self.of(words.identity(words.ONE, entry))))
            return words.of_rows(limits)
        parts = [(self.of_scalar(size), part) for size, part in self._terms_of(matrix)]
        if any(size.has(sp.oo, -sp.oo) for size, _ in parts):
            raise _no_limit()
        return words.total(Matrix(matrix.shape), *(words.times(size, part) for size, part in parts))

    def _terms_of(self, matrix: Matrix) -> list[Leading]:
        found = []
        for word, scalar in matrix.terms:
            size, limit = self._of_word(word, matrix.shape[0])
            try:
                parts = monomials(scalar, {self.symbol})
            except Nonlinear:
                raise _no_limit() from None
            for coefficient, numbers in parts:
                own = [self._of_word(number.of.terms[0][0], number.of.shape[0]) for number in numbers]
                traces = sp.Mul(*(words.trace(each) for _, each in own))
                found.append(
                    (reduced(sp.Mul(size, coefficient, *(each for each, _ in own))), words.times(traces, limit))
                )
        return found

    def _of_word(self, word: Word, rows: sp.Expr) -> Leading:
        size, factors = sp.S.One, [words.identity(rows)]
        for letter in word:
            if self.symbol not in letter.mentions:
                factors.append(words.alone(letter))
                continue
            if not isinstance(letter, Bracket | Inverted):
                raise _no_limit()
            own, limit = self._of_sum(letter.inner)
            if isinstance(letter, Inverted):
                self.terms.require_inverse(limit, _no_limit())
                own, limit = 1 / own, words.inverse(limit)
            size *= own
            factors.append(words.bracketed(limit))
        return size, words.product(*factors)

    def _of_sum(self, matrix: Matrix) -> Leading:
        parts = self._terms_of(matrix)
        for lead, _ in parts:
            shares = [(self.of_scalar(reduced(size / lead)), part) for size, part in parts]
            if not any(share.has(sp.oo, -sp.oo) for share, _ in shares):
                return lead, words.total(*(words.times(share, part) for share, part in shares))
        raise _no_limit()


def _no_limit() -> Unsupported:
    return Unsupported("no finite limit was found for this answer in matrices", "Ask for the answer itself.")
