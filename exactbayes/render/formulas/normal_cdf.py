"""Error functions as a statistics book writes them: by the normal distribution function Φ and its inverse."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.special_functions import Special
from exactbayes.render.formulas.term_order import is_written


class Phi(Special):
    nargs = 1


class InversePhi(Special):
    nargs = 1


def with_inverse_phi(value: sp.Basic) -> sp.Basic:
    if any(map(is_written, sp.preorder_traversal(value))):
        return value
    return value.replace(sp.erfinv, lambda y: InversePhi((1 + y) / 2) / sp.sqrt(2))


def with_phi(value: sp.Basic) -> sp.Basic:
    """The value with erf and erfc in terms of Φ(z) or of Φ(-z), whichever is shorter."""
    found = value.atoms(sp.erf, sp.erfc)
    if not found or any(map(is_written, sp.preorder_traversal(value))):
        return value
    scores = {function: _score(function.args[0]) for function in found}
    ways = [value.xreplace({x: _in_phi(x, score, side) for x, score in scores.items()}) for side in (1, -1)]
    best = min(ways, key=_size)
    # erf(1) stays, where it would become 2 Φ(sqrt(2)) - 1.
    has_more_roots = any(_roots(score) > _roots(function.args[0]) for function, score in scores.items())
    return value if has_more_roots and not value.has(sp.erfc) and _sums(best) >= _sums(value) else best


def _score(argument: sp.Expr) -> sp.Expr:
    return sp.Add(*(term * sp.sqrt(2) for term in sp.Add.make_args(argument)))


def _in_phi(function: sp.Expr, score: sp.Expr, side: int) -> sp.Expr:
    erf = side * (2 * Phi(side * score) - 1)
    return erf if isinstance(function, sp.erf) else 1 - erf


def _roots(value: sp.Expr) -> int:
    return sum(1 for part in sp.preorder_traversal(value) if part.is_Pow and part.base.is_Rational)


def _sums(value: sp.Basic) -> int:
    return sum(part.is_Add for part in sp.preorder_traversal(value))


def _size(value: sp.Basic) -> int:
    return sum(1 for part in sp.preorder_traversal(value) if part is not sp.S.NegativeOne and not part.is_Mul)
