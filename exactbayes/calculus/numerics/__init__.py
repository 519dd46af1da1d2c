"""Proven digits, signs and roots, by ball arithmetic.

An expression may hold an integral, and an integrand is an expression. The two halves are joined here: `programs`
compiles expressions, and is given `quadrature` for their integrals. Most problems have none, so it is imported late.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from flint import arb

from exactbayes.calculus.numerics.programs import Totals


def _total(number: sp.Expr, bits: int) -> arb:
    from exactbayes.calculus.numerics.quadrature import total

    return total(number, bits)


def _varying_total(node: sp.Expr, variables: list[sp.Symbol]) -> Callable[..., arb]:
    from exactbayes.calculus.numerics.quadrature import varying_total

    return varying_total(node, variables)


Totals.constant, Totals.varying = _total, _varying_total
