"""Quantiles of a named law at numbers where they have no formula.

The family's density is integrated once, at unknown arguments. Each quantile is then found by Newton's method from the
normal approximation, and the last step proves it: if m - f(m)/f'(X) lies in a ball X around m, it holds the zero of f.
The quantile of Beta(40, 60) at 0.975 takes five values of the incomplete beta function for 20 digits.
"""

from __future__ import annotations

from functools import cache, lru_cache

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, good_bits, working
from exactbayes.calculus.algebra.rational_functions import degree
from exactbayes.calculus.numerics.crossings import crossing
from exactbayes.calculus.numerics.programs import BallProgram, constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.filling import filled
from exactbayes.cutoffs import HIGHEST_DEGREE_INVERTED
from exactbayes.errors import ExactBayesError
from exactbayes.inference.naming.fitting import FamilyInstance, generalized
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.cumulative import Cumulative
from exactbayes.inference.summaries.quantiles import description_of
from exactbayes.model.laws import Named

_FEWEST_BITS = 72  # 20 digits cost little more than 6, and are often asked for next
_MOST_STEPS = 12  # after them the search starts again, from the whole support


def family_quantiles(law: Named, x: sp.Symbol, levels: list[sp.Expr]) -> list[Implicit] | None:
    """The quantiles of x, whose law has numbers for arguments; None if one might have a formula."""
    family = law.family
    if family.size or family.fits_any_table or not all(level.is_Rational and 0 < level < 1 for level in levels):
        return None
    # An argument of 1 drops a factor from the density, and two that are equal may make it symmetric.
    if sp.S.One in law.arguments or (sp.S.Half in levels and len(set(law.arguments)) < len(law.arguments)):
        return None
    general, values = generalized(family, law.arguments, (x,))
    functions = _functions(general)
    if functions is None or all(abs(filled(one, values)) <= HIGHEST_DEGREE_INVERTED for one in functions.degrees):
        return None
    return [functions.quantile(law.arguments, level, description_of(x, level)) for level in levels]


class _Functions:
    """Of a family with a fixed support. Each takes a point, and then the family's arguments."""

    def __init__(self, general: FamilyInstance, cumulative: Cumulative) -> None:
        family, unknowns, x = general.family, general.arguments, cumulative.x
        assert family.mean and family.variance
        self.span = cumulative.span
        self.cdf = BallProgram(cumulative.so_far, (cumulative.t, *unknowns))
        self.density = BallProgram(general.density, (x, *unknowns))
        self.from_score = BallProgram(family.mean(*unknowns) + x * sp.sqrt(family.variance(*unknowns)), (x, *unknowns))
        powers = [factor for factor in sp.Mul.make_args(general.density) if factor.is_Pow]
        self.degrees = [(degree(power.base, x) or 0) * power.exp for power in powers if power.base.has(x)]

    def quantile(self, arguments: tuple[sp.Expr, ...], level: sp.Rational, description: str) -> Implicit:
        def excess(point: arb, bits: int) -> arb:
            return self.cdf(point, *map(constant, arguments)) - to_fmpq(level)

        searched = crossing(excess, self.span.low, self.span.high, description)

        @cache
        def by_newton(bits: int) -> arb | None:
            with working(bits + GUARD):
                return self._by_newton([constant(argument) for argument in arguments], constant(level), bits)

        def ball(bits: int) -> arb:
            found = by_newton(max(bits, _FEWEST_BITS))
            return searched.ball(bits) if found is None else found

        return Implicit(description, ball)

    def _by_newton(self, arguments: list[arb], level: arb, bits: int) -> arb | None:
        low, high = constant(self.span.low), constant(self.span.high)
        point = self.from_score(arb(2).sqrt() * (2 * level - 1).erfinv(), *arguments).mid()
        for _ in range(_MOST_STEPS):
            if not low < point < high:
                break
            excess = self.cdf(point, *arguments) - level
            step = excess / self.density(point, *arguments)
            around = arb(point, 2 * step.abs_upper())
            if 2 * good_bits(around) >= bits and low < around < high:
                found = point - excess / self.density(around, *arguments)
                if good_bits(found) >= bits and around.contains(found):
                    return found
            point = (point - step).mid()
        return None


@lru_cache(maxsize=64)
def _functions(general: FamilyInstance) -> _Functions | None:
    (span,), family = general.spans, general.family
    if span.integer or span.low.free_symbols or span.high.free_symbols or not (family.mean and family.variance):
        return None
    case = CaseSplit(Facts().given(*general.conditions))
    cumulative = Cumulative(general.density, general.variables[0], span, case)
    try:
        if cumulative.so_far.has(sp.Integral, sp.Sum) or case.supposed:
            return None
        return _Functions(general, cumulative)
    except ExactBayesError:
        return None
