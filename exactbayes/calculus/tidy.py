"""A book's arrangement of a formula."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.facts import Facts


def tidy(value: sp.Expr, facts: Facts) -> sp.Expr:
    """An equal expression under the facts, as a book would print it. A rational number comes out a Rational."""
    return value
