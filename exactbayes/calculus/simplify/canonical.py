"""A normal form that puts completeness before looks: it only has to tell whether an expression is 0.

Every special function is moved by its recurrence to the start of its family, so that related ones share their atoms.
Then γ(a + 1, x) - a·γ(a, x) + x^a exp(-x) cancels as a polynomial does.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.polynomials import TooBig
from exactbayes.calculus.algebra.products import Monomial
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.normal_form import NormalForm
from exactbayes.calculus.simplify.tidy import respelt
from exactbayes.cutoffs import LONGEST_RECURRENCE, MOST_EXPANDED_TERMS


def is_zero(value: sp.Expr, facts: Facts) -> bool:
    """Whether it is proven 0 wherever it is defined."""
    try:
        return not _Canonical(facts).form(value).number
    except (TooBig, ZeroDivisionError):
        return False


class _Canonical(NormalForm):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts, lambda node: respelt(node, self.flattened, facts), MOST_EXPANDED_TERMS)

    def special(self, value: sp.Expr) -> Monomial:
        reduced = self._reduced(value)
        return super().special(value) if reduced is None else self.form(reduced)

    def _reduced(self, value: sp.Expr) -> sp.Expr | None:
        a = value.args[0]
        if isinstance(value, GammaFn):
            return _gamma(a)
        count = self._steps(a) if isinstance(value, LowerGamma | UpperGamma) else 0
        if count:
            x, sign = value.args[1], -1 if isinstance(value, LowerGamma) else 1
            steps = sp.Add(*(x ** (a - j) / GammaFn(a - j + 1) for j in range(1, count + 1)))
            return GammaFn(a) * (value.func(a - count, x) / GammaFn(a - count) + sign * sp.exp(-x) * steps)
        if isinstance(value, BetaRatio):
            return self._beta_ratio(*value.args)
        if isinstance(value, sp.sinh | sp.cosh | sp.tanh):
            return value.rewrite(sp.exp)
        if isinstance(value, sp.asin | sp.acos) and self.facts.positive(1 - a**2):
            angle = sp.atan(a / sp.sqrt(1 - a**2))
            return angle if isinstance(value, sp.asin) else sp.pi / 2 - angle
        if isinstance(value, sp.Sum | sp.Product) and all(end.is_Integer for end in value.limits[-1][1:]):
            index, low, high = value.limits[-1]
            if 0 <= high - low <= LONGEST_RECURRENCE:
                term = value.func(value.function, *value.limits[:-1]) if value.limits[1:] else value.function
                terms = (term.xreplace({index: sp.Integer(j)}) for j in range(low, high + 1))
                return sp.Add(*terms) if isinstance(value, sp.Sum) else sp.Mul(*terms)
        return None

    def _steps(self, shape: sp.Expr) -> int:
        """How far it can be lowered and stay positive."""
        count = int(shape.as_coeff_Add(rational=True)[0])
        if count > 0 and not self.facts.positive(shape - count):
            count -= 1
        return count if 0 < count <= LONGEST_RECURRENCE and self.facts.positive(shape - count) else 0

    def _beta_ratio(self, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr | None:
        if count := self._steps(a):
            steps = (x ** (a - j) * (1 - x) ** b / ((a - j) * BetaFn(a - j, b)) for j in range(1, count + 1))
            return BetaRatio(a - count, b, x) - sp.Add(*steps)
        if self._steps(b):
            return 1 - BetaRatio(b, a, 1 - x)
        return None


def _gamma(a: sp.Expr) -> sp.Expr | None:
    """Γ(a) by its recurrence, or else the duplication or reflection formula. None if none applies."""
    offset, rest = a.as_coeff_Add(rational=True)
    if rest == 0 and offset.q <= 2:
        return None
    count = offset.p // offset.q
    if 0 < abs(count) <= LONGEST_RECURRENCE:
        steps = sp.Mul(*(a - count + j for j in range(min(count, 0), max(count, 0))))
        return GammaFn(a - count) * steps ** (1 if count > 0 else -1)
    if offset is sp.S.Half:
        return 2 ** (1 - 2 * rest) * sp.sqrt(sp.pi) * GammaFn(2 * rest) / GammaFn(rest)
    if rest == 0 and offset.q in (3, 4, 6) and sp.S.Half < offset < 1:
        return sp.pi / (sp.sin(sp.pi * offset) * GammaFn(1 - offset))
    return None
