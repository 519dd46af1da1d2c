"""A named law of a vector or matrix in the normal form, and what follows from the name."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.letters import Matrix
from exactbayes.calculus.matrices.matrix_notation import Reader
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.matrices.whole_form import NORMAL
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

    def entropy(self) -> sp.Expr:
        if self.family is not NORMAL:
            raise Unsupported(f"the entropy of a {self.family.name} law is not known", "Ask for that of one entry.")
        return (self.spread.shape[0] * (1 + sp.log(2 * sp.pi)) + sp.log(words.determinant(self.spread))) / 2
