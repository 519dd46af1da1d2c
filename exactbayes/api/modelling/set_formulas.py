"""`Vectors(p)` and `PositiveDefinite(p)`, the ranges of a formula in one vector or matrix."""

from __future__ import annotations

import inspect

import sympy as sp

from exactbayes.api.modelling.calling import called
from exactbayes.api.modelling.draws import check_in_model
from exactbayes.api.modelling.terms import Term
from exactbayes.api.values.context import Context, caller
from exactbayes.api.values.operands import Input, Number
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.elaborate.matrix_sets import matrix_set
from exactbayes.model.model import Case, Variable


class MatrixRange:
    """The set that the language knows by the name of the subclass."""

    def __init__(self, size: Number) -> None:
        reader = self._context = ValueReader()
        self._set = matrix_set(type(self).__name__, [(reader.read(size), reader)], reader)

    def variable(self, formula: Input, proportional: bool, name: str) -> tuple[Variable, Context]:
        """The variable of this name whose density is the formula, and what that mentions."""
        reader = ValueReader(self._context)
        symbols = self._set.symbols(name, reader)
        if inspect.isroutine(formula):
            formula = called(formula, Term(symbols[0] if symbols[0].is_Matrix else sp.Tuple(*symbols), Context()))
        density = reader.number(formula)
        check_in_model(density)
        return Variable(
            name, symbols, (Case(self._set.formula(density, symbols, proportional), place=caller()),)
        ), reader

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._set.rows})"


class Vectors(MatrixRange):
    """All vectors of one size. A flat prior is `Density(1, Vectors(p), proportional=True)`."""


class PositiveDefinite(MatrixRange):
    """The positive definite matrices of one size: `Density(lambda S: 1/S.det(), PositiveDefinite(2), ...)`."""
