"""Values whose sign alternates for ever, where it is in doubt whether their mean exists.

No list of stretches tells where such a value is positive. But at whole numbers the sign of (-2)^n or cos(πn) goes by
parity. And a wave times a smooth size that has no finite total is infinite on both sides, as cos(x) is on (0, ∞).
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.rational_functions import line
from exactbayes.calculus.algebra.special_functions import GammaFn
from exactbayes.calculus.integration.divergence import summable
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.grounding.supports import VariableRanges

_SMOOTH = (sp.exp, sp.log, sp.gamma, sp.factorial, GammaFn)
"""A formula in these and powers only rises or only falls from some point on."""


def without_half_turns(value: sp.Expr, ranges: VariableRanges) -> sp.Expr:
    """The value with each whole multiple of π taken out of its sines and cosines, as a power of -1."""

    def plainer(wave: sp.Expr) -> sp.Expr:
        terms = sp.Add.make_args(sp.expand_mul(wave.args[0]))
        turns = sp.Add(*(term for term in terms if term.has(sp.pi) and ranges.proves(Whole(term / sp.pi))))
        if turns == 0:
            return wave
        halves = sp.expand_mul(turns / sp.pi)
        sign = 1 if ranges.proves(Whole(halves / 2)) else (-1) ** halves
        return sign * wave.func(sp.Add(*terms) - turns)

    return value.xreplace({wave: plainer(wave) for wave in value.atoms(sp.sin, sp.cos)})


def by_parity(value: sp.Expr, ranges: VariableRanges) -> sp.Expr:
    """The value with the sign of each whole power of a negative number as a choice."""
    powers = (power for power in value.atoms(sp.Pow) if not power.exp.is_number)
    signed = {
        power: Choice(sp.Eq(sp.Mod(power.exp, 2), 0), sp.S.One, sp.S.NegativeOne) * (-power.base) ** power.exp
        for power in powers
        if ranges.proves((power.base < 0) & Whole(power.exp))
    }
    return value.xreplace(signed)


def swings_without_end(weight: sp.Expr) -> bool:
    """Whether the one integral or sum in this number is proven to diverge both upwards and downwards."""
    standing, *others = weight.atoms(sp.Integral, sp.Sum)
    if others or len(standing.limits) > 1:
        return False
    [(x, *ends)] = standing.limits
    factors = sp.Mul.make_args(standing.function)
    waves, rest = sp.sift(factors, lambda factor: isinstance(factor, sp.sin | sp.cos) and factor.has(x), binary=True)
    size = sp.Mul(*rest)
    angle = line(waves[0].args[0], x) if len(waves) == 1 else None
    if not angle or not all(isinstance(part, _SMOOTH) for part in size.atoms(sp.Function) if part.has(x)):
        return False
    if any(power.exp.has(x) and not Facts().positive(power.base) for power in size.atoms(sp.Pow)):
        return False
    # At whole numbers, a frequency that is a multiple of π may leave only one sign, or none.
    steps = angle[0] if isinstance(standing, sp.Integral) else sp.sin(angle[0])
    if not Facts().nonzero(steps):
        return False
    return any(end.is_infinite and summable(size, x, end, Facts()) is False for end in ends)
