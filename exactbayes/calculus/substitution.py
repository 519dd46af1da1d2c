"""Solving an equation for one variable, branch by branch."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.facts import Facts
from exactbayes.calculus.regions import Cell


def solutions(left: sp.Expr, right: sp.Expr, x: sp.Symbol, facts: Facts) -> list[tuple[Cell, sp.Expr]] | None:
    """Every real `x` at which the sides are equal, each once, with the cell (free of `x`) on which it is a solution.

    Solutions that the facts refute may be left out. With no other symbol, a root with no tidy formula is `Implicit`.
    Values of other symbols at which a coefficient vanishes are excluded by the cell. None: it cannot be solved.
    """
    raise NotImplementedError
