"""Proven digits and signs, from arb balls."""

from __future__ import annotations

import sympy as sp
from flint import arb


def enclose(number: sp.Expr, bits: int) -> arb:
    """A ball that holds the number, aiming at this many good bits; it may be wider, or not finite."""
    raise NotImplementedError


def decimal(number: sp.Expr, digits: int = 20) -> str:
    """Correctly rounded significant digits, fewer if the number ends sooner. Raises `Limit` if it cannot prove them."""
    raise NotImplementedError


def sign(number: sp.Expr) -> int | None:
    """1 or -1 if proven, 0 if exactly zero, None if balls cannot tell."""
    raise NotImplementedError
