"""Sums over a range of whole numbers, by an ordered tuple of rules."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.facts import Facts
from exactbayes.calculus.outcome import Outcome


def summate(term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts, patient: bool = False) -> Outcome:
    """As `integrate`; the ends are whole or infinite, may be symbolic, and low <= high."""
    raise NotImplementedError
