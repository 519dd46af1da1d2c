"""Definite integrals, by an ordered tuple of rules."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.facts import Facts
from exactbayes.calculus.outcome import Outcome


def integrate(
    integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts, patient: bool = False
) -> Outcome:
    """The caller vouches that low < high, and that no Choice, Abs, Min or Max holds `x`.

    Other symbols are constants, of which `facts` tells. Only a `patient` call may ask sympy.
    """
    raise NotImplementedError
