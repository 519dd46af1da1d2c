"""A named law of a vector or matrix in the normal form, and what follows from the name."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.spans import REALS
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.letters import Matrix, mentioned
from exactbayes.calculus.matrices.matrix_notation import Reader, is_matrix
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.matrices.whole_form import NORMAL, STUDENT
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.families import FAMILIES
from exactbayes.model.family import Family
from exactbayes.model.laws import Named

WISHART, INVERSE_WISHART = FAMILIES["Wishart"], FAMILIES["InverseWishart"]


@dataclass(frozen=True)
class MatrixLaw:
    """A family with its arguments in the normal form. The last is a positive definite matrix."""

    family: Family
    arguments: tuple[sp.Expr | Matrix, ...]

    @property
    def spread(self) -> Matrix:
        assert isinstance(self.arguments[-1], Matrix)
        return self.arguments[-1]

    def named(self, terms: Terms) -> Named:
        tidy = (one if isinstance(one, Matrix) else terms.tidied(one) for one in self.arguments)
        return Named(self.family, tuple(map(terms.stated, tidy)))

    def density(self, value: Matrix) -> sp.Expr:
        """The family's own formula is filled in only once sympy has built it."""
        values: dict[sp.Basic, sp.Basic | Matrix] = {}
        stand_ins = []
        for place, one in enumerate((value, *self.arguments)):
            stand_ins.append(sp.MatrixSymbol(f"argument {place}", *one.shape) if isinstance(one, Matrix) else one)
            values |= {stand_ins[-1]: one} if isinstance(one, Matrix) else {}
        return Reader(values=values).scalar(self.family.density(*stand_ins))

    def marginal(self, terms: Terms, variables: tuple[sp.Basic, ...]) -> Marginal:
        """In one matrix symbol, or in one symbol for each entry."""
        is_whole = is_matrix(variables[0])
        factors = sp.Mul.make_args(
            self.density(terms.reader.matrix(variables[0] if is_whole else sp.Tuple(*variables)))
        )
        kernel = [factor for factor in factors if not mentioned([factor]).isdisjoint(variables)]
        constant = terms.tidied(sp.Mul(*(factor for factor in factors if factor not in kernel)))
        spans = () if is_whole else (REALS,) * len(variables)
        return Marginal(variables, pieces=(Piece(terms.stated(sp.Mul(constant, *kernel)), spans),))

    def mode(self, terms: Terms) -> Matrix:
        size = self.spread.shape[0]
        if self.family is INVERSE_WISHART:
            return words.times(1 / (self.arguments[0] + size + 1), self.spread)
        if self.family is WISHART:
            refusal = Undefined("the density has no greatest value at a positive definite matrix", "Ask for the mean.")
            terms.require(self.arguments[0] > size + 1, refusal)
            return words.times(self.arguments[0] - size - 1, self.spread)
        assert isinstance(self.arguments[-2], Matrix)
        return self.arguments[-2]

    def approximated(self) -> MatrixLaw:
        """The normal law with its mode and its curvature there."""
        if self.family is NORMAL:
            return self
        if self.family is not STUDENT:
            raise Unsupported("a matrix has no normal approximation here", "Ask for that of one entry.")
        df, centre, _ = self.arguments
        return MatrixLaw(NORMAL, (centre, words.times(df / (df + self.spread.shape[0]), self.spread)))

    def divergence(self, other: MatrixLaw) -> sp.Expr:
        """The mean of log(p/q) under p, where this is p."""
        if not (self.family is NORMAL and other.family is NORMAL):
            raise Unsupported("of whole vectors, only normal ones have a known divergence", "Give the variance.")
        ours, theirs = (law.arguments[0] for law in (self, other))
        assert isinstance(ours, Matrix) and isinstance(theirs, Matrix)
        if ours.shape != theirs.shape:
            raise Undefined("the two vectors differ in size", "Match them.")
        precision = words.inverse(other.spread)
        distance = words.trace(words.sandwiched(words.difference(ours, theirs).mirror, precision))
        spreads = words.trace(words.product(words.bracketed(precision), words.bracketed(self.spread)))
        volumes = sp.log(words.determinant(other.spread) / words.determinant(self.spread))
        return (spreads + distance - ours.shape[0] + volumes) / 2

    def entropy(self) -> sp.Expr:
        if self.family is not NORMAL:
            raise Unsupported(f"the entropy of a {self.family.name} law is not known", "Ask for that of one entry.")
        return (self.spread.shape[0] * (1 + sp.log(2 * sp.pi)) + sp.log(words.determinant(self.spread))) / 2
