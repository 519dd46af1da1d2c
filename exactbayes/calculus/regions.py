"""Events as disjoint cells, and a cell as bounds on one variable."""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.facts import Facts
from exactbayes.calculus.spans import Span

Cell = frozenset[Boolean]
"""Relations (= != < <= > >=) and `Whole` conditions (or their negations) that all hold."""


def cells(event: Boolean, facts: Facts) -> list[Cell]:
    """Disjoint cells whose union is the event, free of Choice, Lookup, Abs, Min and Max.

    What the facts prove is left out, and cells that they refute are dropped. An equation that is kept stays as it
    was written, left side and right: a density depends on that.
    """
    raise NotImplementedError


def branches(value: sp.Expr, variables: set[sp.Symbol], facts: Facts) -> list[tuple[Cell, sp.Expr]]:
    """Disjoint cells that cover everything, on each of which no Choice, Lookup, Abs, Min, Max or sign (nor a floor,
    ceiling or Mod with few steps under the facts) holds one of the variables."""
    raise NotImplementedError


def slices(cell: Cell, x: sp.Symbol, facts: Facts, integer: bool = False) -> list[tuple[Cell, Span]]:
    """The cell as disjoint parts, each a cell free of `x` on which `x` runs over a span that is not empty.

    For a real `x`, the ends are as open or closed as the cell says, but single points may be lost or gained and
    `!=` on `x` is dropped. For an integer `x` the parts are exact, and the ends whole and closed. The cell holds no
    equation in `x`. Raises `Unsupported` where a relation cannot be solved for `x`.
    """
    raise NotImplementedError
