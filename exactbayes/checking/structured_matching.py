"""A claimed formula against a result, where either holds sums over symbolic data, or matrices.

Two sums may be tied, as Σ(x - m)² is to Σx² and Σx, so a difference between them as symbols proves nothing. They are
equal if their normal forms are, and differ if they do in a small instance with numbers for the data.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp

from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.solving.equality import compare
from exactbayes.checking.data_sums import in_plain_sums
from exactbayes.checking.instances import Instance, instances
from exactbayes.checking.rounding import order
from exactbayes.checking.targets import Cell
from exactbayes.checking.verdict import CORRECT, UNDECIDED, Fit, Grade, Witness
from exactbayes.elaborate.scope import BINARY, Scope
from exactbayes.errors import ExactBayesError
from exactbayes.model.model import Model
from exactbayes.model.sequences import Run, Statistic

_POINTS = 4  # of each instance


def structured_fit(value: sp.Expr, cell: Cell, model: Model, as_symbols: Callable[[sp.Expr, Cell], Fit]) -> Fit:
    """`as_symbols` compares two formulas in which each statistic is a free symbol."""
    sides, plainly = sp.Tuple(value, cell.formula), UNDECIDED
    if sides.has(sp.MatrixExpr):
        return _difference(sides, cell, model) or UNDECIDED
    if not sides.has(Run):
        plainly = as_symbols(value, cell)
    if plainly.grade.passes or _are_equal_in_plain_sums(sides, cell, model):
        return CORRECT
    found = _difference(sides, cell, model)
    # A witness in the answer's own statistics is shorter than a list of data.
    is_in_its_terms = plainly.grade is Grade.WRONG and value.atoms(Statistic) <= cell.formula.atoms(Statistic)
    if found and is_in_its_terms:
        return plainly
    return found or UNDECIDED


def _are_equal_in_plain_sums(sides: sp.Tuple, cell: Cell, model: Model) -> bool:
    scope = Scope.of(model)
    both = sp.Tuple(*sides, *cell.facts.conditions)
    left, right, *conditions = in_plain_sums(both, lambda draw: scope.takes(draw) <= BINARY)
    return compare(left, right, replace(cell.facts, conditions=tuple(conditions))).equal is True


def _difference(sides: sp.Tuple, cell: Cell, model: Model) -> Fit | None:
    """That the sides differ, if an instance shows it."""
    for instance in instances(sides, cell.facts, model):
        if witness := _witness(instance):
            return Fit(Grade.WRONG, replace(witness, point=(*cell.at, *witness.point)))
    return None


def _witness(instance: Instance) -> Witness | None:
    symbols = instance.values.free_symbols
    for point in islice(instance.facts.witnesses(symbols), _POINTS):
        with suppress(ExactBayesError, TypeError):  # a side has no value there
            claimed, expected = (substituted(side, point) for side in instance.values)
            pairs = zip(sp.flatten([claimed]), sp.flatten([expected]), strict=True)
            if not sp.Tuple(claimed, expected).has(*NOT_REAL) and any(order(*pair) for pair in pairs):
                shown = ((x, at) for x, at in point.items() if x in symbols)
                return Witness(claimed, expected, point=(*instance.chosen, *shown))
    return None
