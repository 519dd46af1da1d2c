"""A claimed formula against a result, where either holds sums over symbolic data, or matrix symbols.

Two sums may be tied, as Σ(x - m)² is to Σx² and Σx, so a difference between them as symbols proves nothing. They are
equal if their normal forms are, and differ if they do in a small instance with numbers for the data.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.checking.data_sums import PlainSums
from exactbayes.checking.instances import Instance, definite_matrices, has_matrices, instances
from exactbayes.checking.rounding import order
from exactbayes.checking.targets import Cell
from exactbayes.checking.verdict import CORRECT, UNDECIDED, Fit, Grade, Witness
from exactbayes.model.matrices import entries_of_vector, is_whole
from exactbayes.model.model import Model
from exactbayes.model.sequences import Run, Statistic

_POINTS = 4  # of each instance


def structured_fit(value: sp.Basic, cell: Cell, model: Model, as_symbols: Callable[[sp.Expr, Cell], Fit]) -> Fit:
    """`as_symbols` compares two formulas in which each statistic is a free symbol."""
    # A result may hold as one symbol a vector that a claim holds by its components.
    whole = {matrix.name for matrix in cell.formula.atoms(sp.MatrixSymbol)}
    for variable in model.variables:
        if variable.name in whole and not is_whole(variable):
            value = value.xreplace(entries_of_vector(variable))
    sides, plainly = sp.Tuple(value, cell.formula), UNDECIDED
    if not (sides.has(Run) or has_matrices(sides)):
        plainly = as_symbols(value, cell)
    if plainly.grade.passes or are_equal(sides, cell.facts, model):
        return CORRECT
    small = list(instances(sides, cell.facts, model))
    witness = _difference(small)
    # A witness in the answer's own statistics is shorter than a list of data, and may be the only one to be had.
    is_in_its_terms = plainly.grade is Grade.WRONG and value.atoms(Statistic) <= cell.formula.atoms(Statistic)
    if is_in_its_terms and (witness or not small):
        return plainly
    if not witness:
        return UNDECIDED
    return Fit(Grade.WRONG, replace(witness, point=(*cell.at, *witness.point)))


def are_equal(sides: sp.Tuple, facts: Facts, model: Model) -> bool:
    """Whether the two sides are proven equal."""
    left, right, *conditions = PlainSums(model).of(sp.Tuple(*sides, *facts.conditions))
    if not has_matrices(sides):
        return compare(left, right, Facts(tuple(conditions))).equal is True
    from exactbayes.calculus.matrices.matrix_equality import compare_matrices  # few models have matrix symbols

    signs = definite_matrices(model, sp.Tuple(sides, *facts.conditions))
    return compare_matrices(left, right, Facts(tuple(conditions)), signs).equal is True


def _difference(small: list[Instance]) -> Witness | None:
    for instance in small:
        for point, (claimed, expected) in islice(instance.numbers(), _POINTS):
            ours, theirs = sp.flatten([claimed]), sp.flatten([expected])
            if len(ours) != len(theirs) or any(order(one, other) for one, other in zip(ours, theirs, strict=True)):
                return Witness(claimed, expected, point=point)
    return None
