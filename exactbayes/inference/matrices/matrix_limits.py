"""Limits of vectors and matrices in an assumed symbol. The scalar engine finds that of each coefficient.

A sum inside an inverse or a bracket is first divided by a coefficient that no other outgrows, and an inverse is
continuous where it exists. So (XᵀX/σ² + I/τ²)⁻¹ tends to σ²(XᵀX)⁻¹ as τ grows, provided that XᵀX has an inverse.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.entries import each_entry
from exactbayes.calculus.matrices.letters import Bracket, Inverted, Matrix
from exactbayes.errors import Unsupported
from exactbayes.inference.matrices.matrix_terms import Terms

Limit = Callable[[sp.Expr], sp.Expr]


def limit_of(matrix: Matrix, symbol: sp.Symbol, of_scalar: Limit, terms: Terms) -> Matrix:
    rows = words.rows_of(matrix)
    if rows is not None:
        return words.of_rows(each_entry(rows, lambda entry: _finite(of_scalar(entry))))
    parts = _leading_terms(matrix, symbol, of_scalar, terms)
    return words.total(Matrix(matrix.shape), *(words.times(_finite(of_scalar(size)), part) for size, part in parts))


def _leading_terms(matrix: Matrix, symbol: sp.Symbol, of_scalar: Limit, terms: Terms) -> list[tuple[sp.Expr, Matrix]]:
    """Each term as a scalar, and the limit of the term over that scalar."""
    found = []
    for word, size in matrix.terms:
        factors = [words.identity(matrix.shape[0])]
        for letter in word:
            if symbol not in letter.mentions:
                factors.append(words.alone(letter))
            elif isinstance(letter, Bracket | Inverted):
                own, limit = _leading(letter.inner, symbol, of_scalar, terms)
                if isinstance(letter, Inverted):
                    terms.require_inverse(limit, _no_limit())
                    own, limit = 1 / own, words.inverse(limit)
                size *= own
                factors.append(words.bracketed(limit))
            else:
                raise _no_limit()
        found.append((reduced(size), words.product(*factors)))
    return found


def _leading(matrix: Matrix, symbol: sp.Symbol, of_scalar: Limit, terms: Terms) -> tuple[sp.Expr, Matrix]:
    parts = _leading_terms(matrix, symbol, of_scalar, terms)
    for lead, _ in parts:
        shares = [of_scalar(reduced(size / lead)) for size, _ in parts]
        if not sp.Tuple(*shares).has(sp.oo, -sp.oo):
            return lead, words.total(
                *(words.times(share, part) for share, (_, part) in zip(shares, parts, strict=True))
            )
    raise _no_limit()


def _finite(value: sp.Expr) -> sp.Expr:
    if value.has(sp.oo, -sp.oo):
        raise _no_limit()
    return value


def _no_limit() -> Unsupported:
    return Unsupported("no finite limit was found for this vector or matrix", "Ask for that of one entry.")
