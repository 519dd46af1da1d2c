"""Error functions as the normal distribution function Φ, where that is no longer to write."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.special import Special
from exactbayes.render.arrangement import is_written


class Phi(Special):
    nargs = 1


def with_phi(value: sp.Basic) -> sp.Basic:
    found = value.atoms(sp.erf, sp.erfc)
    if not found or any(map(is_written, sp.preorder_traversal(value))):
        return value
    scores = {function: _score(function.args[0]) for function in found}
    if any(_roots(score) > _roots(function.args[0]) for function, score in scores.items()):
        return value
    ways = [value.xreplace({x: _in_phi(x, score, side) for x, score in scores.items()}) for side in (1, -1)]
    return min(ways, key=_size)


def _score(argument: sp.Expr) -> sp.Expr:
    return sp.Add(*(term * sp.sqrt(2) for term in sp.Add.make_args(argument)))


def _in_phi(function: sp.Expr, score: sp.Expr, side: int) -> sp.Expr:
    erf = side * (2 * Phi(side * score) - 1)
    return erf if isinstance(function, sp.erf) else 1 - erf


def _roots(value: sp.Expr) -> int:
    return sum(1 for part in sp.preorder_traversal(value) if part.is_Pow and part.base.is_Rational)


def _size(value: sp.Basic) -> int:
    return sum(1 for part in sp.preorder_traversal(value) if part is not sp.S.NegativeOne and not part.is_Mul)
