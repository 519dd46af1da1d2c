"""How a function behaves at an end of its range: its leading term, and from that its limit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import at, holds, line, reduced, split, vanishes
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.kernel import positive_power, sign
from exactbayes.calculus.proving.facts import Facts

T = sp.Dummy("t", positive=True)
_MOST_CANCELLATIONS = 8
_MOST_WORK = 4000
_SMOOTH = (
    *(sp.erf, sp.erfc, sp.Ei, LowerGamma, UpperGamma, BetaRatio, GammaFn),
    *(sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan, sp.tanh, sp.log),
)


class Undecided(Exception):
    """The facts, or these methods, do not settle it."""


@dataclass(frozen=True)
class Growth:
    """(coefficient + o(1)) × exp(rate) × T^power × log(T)^logs as T → ∞.

    The rate is 0 or outgrows log T. A function that oscillates has no coefficient, and only stays below a multiple.
    """

    coefficient: sp.Expr | None
    power: sp.Expr = sp.S.Zero
    logs: sp.Expr = sp.S.Zero
    rate: sp.Expr = sp.S.Zero


STEADY = Growth(sp.S.One)
_LOGARITHM = Growth(sp.S.One, logs=sp.S.One)


def approach(end: sp.Expr, side: int) -> sp.Expr:
    """A path to the end as T → ∞, from above it (side 1) or from below."""
    return -side * T if end.is_infinite else end + side / T


def limit(value: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, facts: Facts) -> sp.Expr | None:
    try:
        return Asymptotics(facts).limit(at(value, x, approach(end, side)))
    except Undecided:
        return None


class Asymptotics:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._cancellations = self._work = 0

    def integrable(self, value: sp.Expr) -> bool:
        """Whether the integral of its absolute value, up to T = ∞, is finite."""
        growth = self.of(value)
        excess = self.compare(growth, Growth(sp.S.One, sp.S.NegativeOne, sp.S.NegativeOne), weakly=True)
        if excess >= 0:
            self._sharp(growth)
        return excess < 0

    def limit(self, value: sp.Expr) -> sp.Expr:
        growth = self.of(value)
        if growth.coefficient == 0 or (trend := self.compare(growth, STEADY)) < 0:
            return sp.S.Zero
        if growth.coefficient is None:
            raise Undecided
        return growth.coefficient if trend == 0 else self._sign(growth.coefficient) * sp.oo

    def compare(self, one: Growth, other: Growth, weakly: bool = False) -> int:
        """Which scale is the larger. Compared `weakly`, a power known only to be no lower counts as higher."""
        gap = self._normal(Growth(sp.S.One, one.power - other.power, one.logs - other.logs, one.rate - other.rate))
        if gap.rate != 0:
            return self._sign(self._sharp(self.of(gap.rate)))
        if weakly and gap.power != 0 and self.facts.nonnegative(gap.power) and self.facts.nonnegative(gap.logs):
            return 1
        return self._sign(gap.power) or self._sign(gap.logs)

    def of(self, value: sp.Expr) -> Growth:
        self._work += 1
        if self._work > _MOST_WORK:
            raise Undecided
        if not holds(value, T):
            return Growth(value)
        if value == T:
            return Growth(sp.S.One, sp.S.One)
        if value.is_Add:
            return self._sum(value)
        if value.is_Mul:
            return self._product([self.of(factor) for factor in value.args])
        if isinstance(value, sp.exp) or (value.is_Pow and holds(value.exp, T)):
            if value.is_Pow and not self.facts.positive(value.base):
                raise Undecided
            return self._normal(Growth(sp.S.One, rate=value.exp * sp.log(value.base)))
        if value.is_Pow:
            return self._power(self.of(value.base), value.exp)
        return self._function(value)

    def _sign(self, value: sp.Expr) -> int:
        if (found := sign(value, self.facts)) is None and (found := sign(reduced(value), self.facts)) is None:
            raise Undecided
        return found

    def _sharp(self, growth: Growth) -> sp.Expr:
        if growth.coefficient is None or not self.facts.nonzero(growth.coefficient):
            raise Undecided
        return growth.coefficient

    def _product(self, parts: list[Growth]) -> Growth:
        coefficients = [part.coefficient for part in parts]
        scale = (sp.Add(*(getattr(part, name) for part in parts)) for name in ("power", "logs", "rate"))
        return self._normal(Growth(None if None in coefficients else sp.Mul(*coefficients), *scale))

    def _power(self, base: Growth, n: sp.Expr) -> Growth:
        if sign(n, self.facts) != 1:
            self._sharp(base)
        coefficient = None if base.coefficient is None else positive_power(base.coefficient, n, self.facts)
        return self._normal(Growth(coefficient, base.power * n, base.logs * n, base.rate * n))

    def _normal(self, growth: Growth) -> Growth:
        """With whatever in the rate is bounded, or a multiple of log T, moved to where it belongs."""
        if growth.rate == 0:
            return growth
        gathered: dict[sp.Expr, sp.Expr] = {}
        pending = [(sp.S.One, growth.rate)]
        for weight, total in pending:
            for constant, term in (split(each, T) for each in sp.Add.make_args(total)):
                if term.is_Add:
                    pending.append((weight * constant, term))
                else:
                    gathered[term] = gathered.get(term, 0) + weight * constant
        power = growth.power + gathered.pop(sp.log(T), 0)
        rate = sp.Add(*(weight * term for term, weight in gathered.items() if not vanishes(sp.expand_log(weight))))
        size = self.of(rate)
        if size.coefficient != 0 and self.compare(size, _LOGARITHM) > 0:
            return replace(growth, power=power, rate=rate)
        if size.coefficient is None and self.compare(size, STEADY) <= 0:
            return Growth(None, power, growth.logs)
        if (bound := self.limit(rate)).is_infinite:
            raise Undecided
        return Growth(None if growth.coefficient is None else growth.coefficient * sp.exp(bound), power, growth.logs)

    def _sum(self, total: sp.Add) -> Growth:
        top, *others = (self.of(term) for term in total.args)
        for part in others:
            if (order := self.compare(part, top)) > 0:
                top = part
            elif order == 0:
                ratio = self._product([part, Growth(sp.S.One, -top.power, -top.logs, -top.rate)]).coefficient
                top = replace(
                    top, coefficient=None if ratio is None or top.coefficient is None else top.coefficient + ratio
                )
        if top.coefficient is None or not vanishes(top.coefficient):
            return top
        self._cancel()
        simpler = reduced(total) if total.is_rational_function(T) else sp.factor_terms(total, clear=False)
        if not simpler.as_independent(T, as_Add=False)[1].is_Add:
            return self.of(simpler)
        return self._from_slope(total, tends_to_zero=self.compare(top, STEADY) <= 0)

    def _cancel(self) -> None:
        self._cancellations += 1
        if self._cancellations > _MOST_CANCELLATIONS:
            raise Undecided

    def _from_slope(self, value: sp.Expr, tends_to_zero: bool) -> Growth:
        """L'Hôpital: what tends to zero or to infinity behaves as the integral of its derivative's leading term."""
        slope = self.of(value.diff(T))
        if slope.rate != 0:
            found = self._product([slope, self._power(self.of(slope.rate.diff(T)), sp.S.NegativeOne)])
        elif self._sign(slope.power + 1):
            found = self._product([slope, Growth(1 / (slope.power + 1), sp.S.One)])
        elif self._sign(slope.logs + 1):
            found = self._product([slope, Growth(1 / (slope.logs + 1), sp.S.One, sp.S.One)])
        else:
            raise Undecided
        if not tends_to_zero and self.compare(found, STEADY) <= 0:
            raise Undecided
        return found

    def _function(self, value: sp.Expr) -> Growth:
        if isinstance(value, BetaFn):
            a, b = value.args
            return self.of(GammaFn(a) * GammaFn(b) / GammaFn(a + b))
        if isinstance(value, Choose):
            n, k = value.args
            return self.of(GammaFn(n + 1) / GammaFn(k + 1) / GammaFn(n - k + 1))
        if not value.args or any(holds(parameter, T) for parameter in value.args[:-1]):
            raise Undecided
        inner = value.args[-1]
        if isinstance(value, sp.Abs):
            growth = self.of(inner)
            return growth if growth.coefficient is None else replace(growth, coefficient=abs(growth.coefficient))
        if isinstance(value, sp.sign):
            return Growth(sp.Integer(self._sign(self._sharp(self.of(inner)))))
        if isinstance(value, GammaFn) and (straight := line(inner, T)) and self._sign(straight[0]) == 1:
            slope, power = straight[0], straight[1] - sp.S.Half  # Stirling's formula
            rate = slope * T * sp.log(T) + slope * (sp.log(slope) - 1) * T
            return Growth(sp.sqrt(2 * sp.pi) * slope**power, power, rate=rate)
        if isinstance(value, sp.log) and self.compare(growth := self.of(inner), STEADY):
            self._sharp(growth)
            if growth.rate == 0 and not self._sign(growth.power):
                raise Undecided
            return self.of(growth.rate) if growth.rate != 0 else Growth(growth.power, logs=sp.S.One)
        if not isinstance(value, _SMOOTH):
            raise Undecided
        point = self.limit(inner)
        if point.is_infinite and isinstance(value, sp.sin | sp.cos):
            return Growth(None)
        return self._near(value, point)

    def _near(self, value: sp.Expr, point: sp.Expr) -> Growth:
        """A function whose argument tends to the point."""
        if isinstance(value, GammaFn | UpperGamma) and not self.facts.positive(point):
            a = point if isinstance(value, GammaFn) else value.args[0]
            if point == 0 and isinstance(value, GammaFn):
                return self.of(1 / value.args[0])
            if self._sign(a) == 1 and point == 0:
                return Growth(GammaFn(a))
            if point not in (0, sp.oo) or isinstance(value, GammaFn):
                raise Undecided
            height = sp.oo if point == 0 else sp.S.Zero
        else:
            height = value.func(*value.args[:-1], point)
        if height.has(sp.nan, sp.AccumBounds) or (isinstance(value, sp.log) and not self.facts.positive(point)):
            raise Undecided
        if height != 0 and not height.has(sp.oo, -sp.oo, sp.zoo):
            return Growth(height)
        self._cancel()
        return self._from_slope(value, tends_to_zero=height == 0)
