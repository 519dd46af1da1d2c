"""An equation in one unknown as a reader solves it, such as the one that a derivative of 0 gives."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.work import Note
from exactbayes.derivation.written import Slot, Times, meaning

_HIGHEST_DEGREE = 3


def cleared(difference: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Eq | None:
    """What `difference = 0` becomes without its fractions, with the powers of x collected: a/x - 3 gives 3x = a."""
    if not is_short(difference) or not difference.is_rational_function(x):
        return None
    top = sp.cancel(sp.together(difference)).as_numer_denom()[0]
    if not top.is_polynomial(x) or not 0 < sp.degree(top, x) <= _HIGHEST_DEGREE:
        return None
    polynomial = sp.Poly(top, x).primitive()[1]
    if polynomial.LC().could_extract_minus_sign():
        polynomial = -polynomial
    terms = [tidy(coefficient, facts) * x**power for (power,), coefficient in polynomial.terms()]
    sides = (sp.Add(*terms), sp.S.Zero) if polynomial.degree() > 1 else (terms[0], tidy(-sp.Add(*terms[1:]), facts))
    return sp.Eq(*(Slot("side", side) for side in sides), evaluate=False) if is_short(sp.Tuple(*sides)) else None


def crossed(left: sp.Expr, right: sp.Expr) -> sp.Eq | None:
    """The equation of two fractions, with each side multiplied by the other's denominator. None if neither has one."""
    (top, bottom), (other_top, other_bottom) = (sp.together(side).as_numer_denom() for side in (left, right))
    if bottom == other_bottom == 1 or not is_short(sp.Tuple(left, right)):
        return None
    pairs = ((other_bottom, top), (other_top, bottom))
    sides = (Times(*[Slot("factor", x) for x in pair if x != 1] or [sp.S.One]) for pair in pairs)
    return sp.Eq(*sides, evaluate=False)


def is_solved(equation: sp.Eq, x: sp.Symbol) -> bool:
    return bool(meaning(equation.lhs) == x)


def vanishing(slope: sp.Expr, x: sp.Symbol, facts: Facts) -> Note:
    """Leads up to the point at which a derivative is 0."""
    equation = cleared(slope, x, facts)
    if equation is None or is_solved(equation, x):
        return Note("Set this to 0, and solve for ", x, ":")
    return Note("Setting this to 0 gives ", equation, ", so")
