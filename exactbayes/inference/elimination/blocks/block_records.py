"""What a solved block keeps besides its result, for a worked solution to show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from exactbayes.inference.elimination.records import SolvedBlock


@dataclass(frozen=True, eq=False, kw_only=True)
class SolvedNormals(SolvedBlock):
    free: tuple[sp.Symbol, ...]
    """The variables that no equation fixes."""
    exponent: Callable[[], list[sp.Expr]]
    """The terms of -2 log of their density. They are worked out only if they are shown."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SolvedShares(SolvedBlock):
    prior: tuple[sp.Expr, ...]
    counts: tuple[sp.Expr, ...]
