"""`Vectors(p)`, `Matrices(n, p)` and `PositiveDefinite(p)`: what is assumed to lie in one, and formulas on one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.elaborate import linear_algebra
from exactbayes.elaborate.coercions import check_arity
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.model.laws import Formula
from exactbayes.model.matrices import DEFINITE
from exactbayes.model.model import AssumedMatrix
from exactbayes.model.sequences import component_symbol

SETS = {"Vectors": 1, "Matrices": 2, "PositiveDefinite": 1}
"""Each with the number of its sizes."""


@dataclass(frozen=True)
class MatrixSet:
    rows: sp.Expr
    columns: sp.Expr
    is_positive_definite: bool = False

    def assumed(self, name: str) -> AssumedMatrix:
        return AssumedMatrix(sp.MatrixSymbol(name, self.rows, self.columns), self.is_positive_definite)

    @property
    def conditions(self) -> list[Boolean]:
        """What its sizes must meet."""
        sizes = dict.fromkeys(size for size in (self.rows, self.columns) if not size.is_Integer)
        return [condition for size in sizes for condition in (Whole(size), size >= 1)]

    def symbols(self, name: str, at: Site) -> tuple[sp.Symbol, ...]:
        """Those of a variable that ranges over it. Only a vector of a numeric size has components."""
        if not self.is_positive_definite and self.columns != 1:
            raise at.refusal(Fault.FORMULA_ON_MATRICES)
        if self.is_positive_definite or not self.rows.is_Integer:
            return (self.assumed(name).symbol,)
        limits.check("variables", self.rows.p, "this vector")
        return tuple(component_symbol(name, position + 1) for position in range(self.rows.p))

    def formula(self, density: sp.Expr, symbols: Sequence[sp.Symbol], proportional: bool) -> Formula:
        return Formula(density, (DEFINITE if self.is_positive_definite else REALS,) * len(symbols), proportional)


def matrix_set(name: str, sizes: Sequence[tuple[sp.Basic, Site]], at: Site) -> MatrixSet:
    """The one of `SETS` that has this name and these sizes."""
    check_arity(name, (SETS[name],), len(sizes), at)
    counts = [linear_algebra.size(*each) for each in sizes]
    return MatrixSet(counts[0], sp.S.One if name == "Vectors" else counts[-1], name == "PositiveDefinite")
