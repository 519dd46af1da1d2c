"""How a function behaves at an end of its range: its leading term, and from that its limit and its integrability.

The end is approached along a path in T → ∞. Leading terms are multiplied, raised and compared through the formula, and
where those of a sum cancel, L'Hôpital's rule takes over. So 1 - exp(-x) at x = 1/T has the leading term 1/T. What the
facts do not settle raises `Undecided`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import InertNode
from exactbayes.calculus.algebra.rational_functions import at, depends_on, line, natural, reduced, split, vanishes
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.kernel import gamma_factors, positive_power, sign
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_LEADING_TERM_CANCELLATIONS, MOST_LEADING_TERM_STEPS

T = sp.Dummy("t", positive=True)
_SMOOTH = (
    *(sp.erf, sp.erfc, sp.Ei, LowerGamma, UpperGamma, BetaRatio, GammaFn),
    *(sp.sin, sp.cos, sp.tan, sp.asin, sp.acos, sp.atan, sp.tanh, sp.log),
)


class Undecided(Exception):
    """The facts, or these methods, do not settle it."""


@dataclass(frozen=True)
class LeadingTerm:
    """(coefficient + o(1)) × exp(rate) × T^power × log(T)^logs as T → ∞.

    The rate is 0 or outgrows log T. A function that oscillates has no coefficient, and only stays below a multiple.
    """

    coefficient: sp.Expr | None
    power: sp.Expr = sp.S.Zero
    logs: sp.Expr = sp.S.Zero
    rate: sp.Expr = sp.S.Zero


STEADY = LeadingTerm(sp.S.One)
_LOGARITHM = LeadingTerm(sp.S.One, logs=sp.S.One)


class _NearOne(InertNode):
    """A function of T of which it is known only that it tends to 1. The first argument tells it from others."""

    is_positive = True


def approach(end: sp.Expr, side: int) -> sp.Expr:
    """A path to the end as T → ∞, from above it (side 1) or from below."""
    return -side * T if end.is_infinite else end + side / T


def on_path(value: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int) -> Iterator[sp.Expr]:
    """The value along the path to an end: first with each polynomial cut down to its leading term, then in full.

    The first form decides unless those terms cancel. It spares sympy's search for the signs of long polynomials.
    """
    path, short = approach(end, side), {}
    if end == 0 or end.is_infinite:
        for total in value.atoms(sp.Add):
            if (lead := _leading_monomial(total, x, end)) is not None:
                short[total] = lead
    if short:
        ordered = enumerate(sorted(short, key=sp.default_sort_key))
        yield at(value.xreplace({total: short[total] * _NearOne(sp.Integer(k), T) for k, total in ordered}), x, path)
    yield at(value, x, path)


def _leading_monomial(total: sp.Add, x: sp.Symbol, end: sp.Expr) -> sp.Expr | None:
    """The term that leads at 0 or at infinity, if the sum is a polynomial with rational coefficients and no line."""
    terms = {}
    for term in total.args:
        monomial = term.as_coeff_Mul(rational=True)[1]
        base, n = (x, sp.S.Zero) if monomial == 1 else monomial.as_base_exp()
        if base != x or not natural(n):
            return None
        terms[n] = term
    if max(terms) < 2 or len(terms) < len(total.args):
        return None
    return terms[min(terms) if end == 0 else max(terms)]


def limit(value: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, facts: Facts) -> sp.Expr | None:
    """The limit at the end, from above it (side 1) or from below; None if it is undecided."""
    for moved in on_path(value, x, end, side):
        with suppress(Undecided):
            return Asymptotics(facts).limit(moved)
    return None


class Asymptotics:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._cancellations = self._work = 0

    def integrable(self, value: sp.Expr) -> bool:
        """Whether the integral of its absolute value, up to T = ∞, is finite."""
        lead = self.of(value)
        excess = self.compare(lead, LeadingTerm(sp.S.One, sp.S.NegativeOne, sp.S.NegativeOne), weakly=True)
        if excess >= 0:
            self._sharp(lead)
        return excess < 0

    def limit(self, value: sp.Expr) -> sp.Expr:
        lead = self.of(value)
        trend = -1 if lead.coefficient == 0 else self.compare(lead, STEADY)
        if trend < 0:
            return sp.S.Zero
        if lead.coefficient is None:
            raise Undecided
        return lead.coefficient if trend == 0 else self._sign(lead.coefficient) * sp.oo

    def compare(self, one: LeadingTerm, other: LeadingTerm, weakly: bool = False) -> int:
        """Which scale is the larger. Compared `weakly`, a power known only to be no lower counts as higher."""
        gap = self._normal(LeadingTerm(sp.S.One, one.power - other.power, one.logs - other.logs, one.rate - other.rate))
        if gap.rate != 0:
            return self._sign(self._sharp(self.of(gap.rate)))
        if weakly and gap.power != 0 and self.facts.nonnegative(gap.power) and self.facts.nonnegative(gap.logs):
            return 1
        return self._sign(gap.power) or self._sign(gap.logs)

    def of(self, value: sp.Expr) -> LeadingTerm:
        self._work += 1
        if self._work > MOST_LEADING_TERM_STEPS:
            raise Undecided
        if not depends_on(value, T):
            return LeadingTerm(value)
        if value == T:
            return LeadingTerm(sp.S.One, sp.S.One)
        if isinstance(value, _NearOne):
            return STEADY
        if value.is_Add:
            return self._sum(value)
        if value.is_Mul:
            return self._product([self.of(factor) for factor in value.args])
        if isinstance(value, sp.exp) or (value.is_Pow and depends_on(value.exp, T)):
            if value.is_Pow and not self.facts.positive(value.base):
                raise Undecided
            return self._normal(LeadingTerm(sp.S.One, rate=value.exp * sp.log(value.base)))
        if value.is_Pow:
            return self._power(self.of(value.base), value.exp)
        return self._function(value)

    def _sign(self, value: sp.Expr) -> int:
        found = sign(value, self.facts)
        if found is None:
            found = sign(reduced(value), self.facts)
        if found is None:
            raise Undecided
        return found

    def _sharp(self, lead: LeadingTerm) -> sp.Expr:
        """The coefficient, which must be known and not 0: otherwise the term is only a bound."""
        if lead.coefficient is None or not self.facts.nonzero(lead.coefficient):
            raise Undecided
        return lead.coefficient

    def _product(self, parts: list[LeadingTerm]) -> LeadingTerm:
        coefficients = [part.coefficient for part in parts]
        scale = (sp.Add(*(getattr(part, name) for part in parts)) for name in ("power", "logs", "rate"))
        return self._normal(LeadingTerm(None if None in coefficients else sp.Mul(*coefficients), *scale))

    def _power(self, base: LeadingTerm, n: sp.Expr) -> LeadingTerm:
        if sign(n, self.facts) != 1:
            self._sharp(base)
        coefficient = None if base.coefficient is None else positive_power(base.coefficient, n, self.facts)
        return self._normal(LeadingTerm(coefficient, base.power * n, base.logs * n, base.rate * n))

    def _normal(self, lead: LeadingTerm) -> LeadingTerm:
        """With whatever in the rate is bounded, or a multiple of log T, moved to where it belongs."""
        if lead.rate == 0:
            return lead
        gathered: dict[sp.Expr, sp.Expr] = {}
        pending = [(sp.S.One, lead.rate)]
        for weight, total in pending:
            for constant, term in (split(each, T) for each in sp.Add.make_args(total)):
                if term.is_Add:
                    pending.append((weight * constant, term))
                else:
                    gathered[term] = gathered.get(term, 0) + weight * constant
        power = lead.power + gathered.pop(sp.log(T), 0)
        rate = sp.Add(*(weight * term for term, weight in gathered.items() if not vanishes(sp.expand_log(weight))))
        size = self.of(rate)
        if size.coefficient != 0 and self.compare(size, _LOGARITHM) > 0:
            return replace(lead, power=power, rate=rate)
        if size.coefficient is None and self.compare(size, STEADY) <= 0:
            return LeadingTerm(None, power, lead.logs)
        if (bound := self.limit(rate)).is_infinite:
            raise Undecided
        coefficient = None if lead.coefficient is None else lead.coefficient * sp.exp(bound)
        return LeadingTerm(coefficient, power, lead.logs)

    def _sum(self, total: sp.Add) -> LeadingTerm:
        top, *others = (self.of(term) for term in total.args)
        for part in others:
            if (order := self.compare(part, top)) > 0:
                top = part
            elif order == 0:
                ratio = self._product([part, LeadingTerm(sp.S.One, -top.power, -top.logs, -top.rate)]).coefficient
                total_weight = None if ratio is None or top.coefficient is None else top.coefficient + ratio
                top = replace(top, coefficient=total_weight)
        if top.coefficient is None or not vanishes(top.coefficient):
            return top
        self._cancel(total)
        simpler = reduced(total) if total.is_rational_function(T) else sp.factor_terms(total, clear=False)
        if not simpler.as_independent(T, as_Add=False)[1].is_Add:
            return self.of(simpler)
        return self._from_slope(total, tends_to_zero=self.compare(top, STEADY) <= 0)

    def _cancel(self, value: sp.Expr) -> None:
        self._cancellations += 1
        if self._cancellations > MOST_LEADING_TERM_CANCELLATIONS or value.has(_NearOne):
            raise Undecided

    def _from_slope(self, value: sp.Expr, tends_to_zero: bool) -> LeadingTerm:
        """L'Hôpital: what tends to zero or to infinity behaves as the integral of its derivative's leading term."""
        from exactbayes.calculus.numerics.bounding import derivative  # slow to import, and seldom needed

        slope = self.of(derivative(value, T))
        if slope.rate != 0:
            found = self._product([slope, self._power(self.of(slope.rate.diff(T)), sp.S.NegativeOne)])
        elif self._sign(slope.power + 1):
            found = self._product([slope, LeadingTerm(1 / (slope.power + 1), sp.S.One)])
        elif self._sign(slope.logs + 1):
            found = self._product([slope, LeadingTerm(1 / (slope.logs + 1), sp.S.One, sp.S.One)])
        else:
            raise Undecided
        if not tends_to_zero and self.compare(found, STEADY) <= 0:
            raise Undecided
        return found

    def _function(self, value: sp.Expr) -> LeadingTerm:
        if isinstance(value, BetaFn | Choose):
            return self.of(sp.Mul(*(GammaFn(argument) ** n for argument, n in gamma_factors(value))))
        if not value.args or any(depends_on(parameter, T) for parameter in value.args[:-1]):
            raise Undecided
        inner = value.args[-1]
        if isinstance(value, sp.Abs):
            lead = self.of(inner)
            return lead if lead.coefficient is None else replace(lead, coefficient=abs(lead.coefficient))
        if isinstance(value, sp.sign):
            return LeadingTerm(sp.Integer(self._sign(self._sharp(self.of(inner)))))
        straight = line(inner, T) if isinstance(value, GammaFn) else None
        if straight and self._sign(straight[0]) == 1:
            slope, power = straight[0], straight[1] - sp.S.Half  # Stirling's formula
            rate = slope * T * sp.log(T) + slope * (sp.log(slope) - 1) * T
            return LeadingTerm(sp.sqrt(2 * sp.pi) * slope**power, power, rate=rate)
        if isinstance(value, sp.log) and self.compare(lead := self.of(inner), STEADY):
            self._sharp(lead)
            if lead.rate == 0 and not self._sign(lead.power):
                raise Undecided
            return self.of(lead.rate) if lead.rate != 0 else LeadingTerm(lead.power, logs=sp.S.One)
        if not isinstance(value, _SMOOTH):
            raise Undecided
        point = self.limit(inner)
        if point.is_infinite and isinstance(value, sp.sin | sp.cos):
            return LeadingTerm(None)
        return self._near(value, point)

    def _near(self, value: sp.Expr, point: sp.Expr) -> LeadingTerm:
        """A function whose argument tends to the point."""
        if isinstance(value, GammaFn | UpperGamma) and not self.facts.positive(point):
            a = point if isinstance(value, GammaFn) else value.args[0]
            if point == 0 and isinstance(value, GammaFn):
                return self.of(1 / value.args[0])
            if self._sign(a) == 1 and point == 0:
                return LeadingTerm(GammaFn(a))
            if point not in (0, sp.oo) or isinstance(value, GammaFn):
                raise Undecided
            height = sp.oo if point == 0 else sp.S.Zero
        else:
            height = value.func(*value.args[:-1], point)
        if height.has(sp.nan, sp.AccumBounds) or (isinstance(value, sp.log) and not self.facts.positive(point)):
            raise Undecided
        if height != 0 and not height.has(sp.oo, -sp.oo, sp.zoo):
            return LeadingTerm(height)
        self._cancel(value)
        return self._from_slope(value, tends_to_zero=height == 0)
