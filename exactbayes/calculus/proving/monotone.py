"""What the shapes of functions imply: comparisons that they preserve, and lines that bound them.

log(a + b) - log(a) has the sign of b, and exp(x) - 1 - x is never negative. The prover tries each such hint in turn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import sympy as sp

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.linear_forms import linear
from exactbayes.calculus.algebra.special_functions import BetaRatio, LowerGamma, UpperGamma
from exactbayes.cutoffs import HIGHEST_JOINED_LOG_POWER, MOST_JOINED_LOGS

_RISING = (sp.exp, sp.log, sp.erf, sp.asin, sp.atan, sp.tanh, sp.sinh, sp.erfinv, LowerGamma, BetaRatio)
_FALLING = (sp.erfc, UpperGamma)


def unwrapped(value: sp.Expr, signs: Callable[[sp.Expr], int]) -> Iterator[sp.Expr]:
    """Expressions of the same sign, from undoing a monotone function on both sides of a difference."""

    def positive(*parts: sp.Expr) -> bool:
        return all(signs(part) == POSITIVE for part in parts)

    terms = sp.Add.make_args(value)
    left = sp.Add(*(term for term in terms if not term.as_coeff_Mul()[0].is_negative))
    right = left - value
    (c, f), (d, g) = left.as_coeff_Mul(), right.as_coeff_Mul()
    if c == d and f.func is g.func:
        if isinstance(f, _RISING + _FALLING) and f.args[:-1] == g.args[:-1] and positive(*f.args[:-1]):
            yield (f.args[-1] - g.args[-1]) * (1 if isinstance(f, _RISING) else -1)
        if f.is_Pow and f.exp == g.exp and positive(f.base, g.base):
            yield (f.base - g.base) * f.exp
    if len(terms) <= MOST_JOINED_LOGS and all(isinstance(atom, sp.log) for atom in linear(value).terms):
        row = linear(value).scaled(1 / linear(value).content)
        if all(abs(n) <= HIGHEST_JOINED_LOG_POWER and positive(atom.args[0]) for atom, n in row.terms.items()):
            inside = sp.Mul(*(atom.args[0] ** to_rational(n) for atom, n in row.terms.items()))
            yield inside - sp.exp(-to_rational(row.constant))
    sides = [[factor.as_base_exp() for factor in sp.Mul.make_args(side)] for side in (left, right)]
    powers = sides[0] + sides[1]
    if any(n.is_Rational and n.q == 2 for _, n in powers):
        if not (signs(left) | signs(right)) & NEGATIVE:
            yield left**2 - right**2
    elif len(terms) == 2 and any(not n.is_Integer for _, n in powers) and positive(*(base for base, _ in powers)):
        above, below = (sp.Add(*(n * sp.log(base) for base, n in side)) for side in sides)
        yield above - below


def excesses(atom: sp.Expr) -> list[tuple[sp.Expr, bool]]:
    """Sums that hold the atom and are at least 0, each with whether it is above 0."""
    inner: sp.Expr = atom.args[0] if atom.args else atom
    if isinstance(atom, sp.floor):
        return [(inner - atom, False), (atom + 1 - inner, True)]
    if isinstance(atom, sp.ceiling):
        return [(atom - inner, False), (inner + 1 - atom, True)]
    if isinstance(atom, sp.Abs):
        return [(atom - inner, False), (atom + inner, False)]
    if isinstance(atom, sp.asin | sp.atan):
        return [(sp.pi / 2 + side * atom, isinstance(atom, sp.atan)) for side in (1, -1)]
    if isinstance(atom, sp.Min | sp.Max):
        return [(atom - part if isinstance(atom, sp.Max) else part - atom, False) for part in atom.args]
    if isinstance(atom, sp.exp) and atom.free_symbols:
        return [(atom - 1 - inner, False)]
    if isinstance(atom, sp.log) and atom.free_symbols:
        return [(inner - 1 - atom, False), (atom - 1 + 1 / inner, False)]
    return []
