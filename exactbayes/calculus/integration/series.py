"""Expansions in falling powers of T as T → ∞, each with the order of what it leaves out.

They find the leading term of a sum whose first terms cancel. Series are added, multiplied and put into Taylor's and
Stirling's series, and every step keeps a bound on its error. So sqrt(T² + T) - T is 1/2 - 1/(8T) + O(1/T²).
A coefficient may hold log T. What has no such series, as exp(T) has none, raises `Undecided`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.rational_functions import at, depends_on, line, reduced, vanishes
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.asymptotics import T, Undecided
from exactbayes.calculus.integration.kernel import gamma_factors, positive_power
from exactbayes.calculus.numerics.bounding import derivative
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import MOST_LEADING_TERM_STEPS

_ANALYTIC = (sp.erf, sp.erfc, sp.atan, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh)
_ANALYTIC_ABOVE_ZERO = (GammaFn, sp.polygamma, LowerGamma, UpperGamma)
_Z = fresh("z")


@dataclass(frozen=True)
class PowerSeries:
    """The sum of coefficient/T^power over the `terms`, plus at most 1/T^error times a power of log T."""

    terms: dict[sp.Rational, sp.Expr]
    error: sp.Expr = sp.oo

    @property
    def first(self) -> sp.Expr:
        """The lowest power that it may hold."""
        return min(self.terms, default=self.error)


def _term(coefficient: sp.Expr, power: sp.Expr = sp.S.Zero) -> PowerSeries:
    return PowerSeries({} if coefficient == 0 else {power: coefficient})


class Expander:
    """Keeps the terms within `depth` powers of the first. `sign` gives a formula's for large T, and never 0."""

    def __init__(self, depth: int, facts: Facts, sign: Callable[[sp.Expr], int]) -> None:
        self.depth, self.facts, self.sign = depth, facts, sign
        self._found: dict[sp.Expr, PowerSeries] = {}
        self._work = 0

    def of(self, value: sp.Expr) -> PowerSeries:
        if value not in self._found:
            self._found[value] = self._expanded(value)
        return self._found[value]

    def _expanded(self, value: sp.Expr) -> PowerSeries:
        if not depends_on(value, T):
            return _term(value)
        if value == T:
            return _term(sp.S.One, sp.S.NegativeOne)
        if value.is_Add:
            return self._sum(map(self.of, value.args))
        if isinstance(value, BetaFn | Choose):
            return self.of(_in_gammas(value))
        if value.is_Mul or self._is_exponential(value):
            return self._of_factors(sp.Mul.make_args(value))
        if value.is_Pow:
            return self._power(self.of(value.base), value.exp)
        if isinstance(value, sp.log):
            return self._logarithm(value.args[0])
        if isinstance(value, sp.harmonic) and len(value.args) == 1:
            return self.of(sp.polygamma(0, value.args[0] + 1, evaluate=False) + sp.EulerGamma)
        if not isinstance(value, _ANALYTIC + _ANALYTIC_ABOVE_ZERO) or any(part.has(T) for part in value.args[:-1]):
            raise Undecided
        return self._function(value)

    # Arithmetic

    def _gathered(self, pairs: Iterable[tuple[sp.Rational, sp.Expr]], error: sp.Expr) -> PowerSeries:
        totals: dict[sp.Rational, sp.Expr] = {}
        for power, coefficient in pairs:
            totals[power] = totals.get(power, sp.S.Zero) + coefficient
        terms: dict[sp.Rational, sp.Expr] = {}
        for power in sorted(totals):
            if terms and power >= min(terms) + self.depth:
                error = min(error, power)
            if power < error and not self._is_zero(totals[power]):
                terms[power] = reduced(totals[power])
        return PowerSeries(terms, error)

    def _is_zero(self, value: sp.Expr) -> bool:
        if value.is_Rational:
            return bool(value == 0)
        self._work += sum(1 for _ in sp.preorder_traversal(value))
        if self._work > MOST_LEADING_TERM_STEPS:
            raise Undecided
        if value.is_rational_function() and not value.atoms(sp.Function):
            return vanishes(value)
        return vanishes(value) or tidy(value, self.facts) == 0

    def _sum(self, parts: Iterable[PowerSeries]) -> PowerSeries:
        parts = list(parts)
        pairs = (pair for part in parts for pair in part.terms.items())
        return self._gathered(pairs, min(part.error for part in parts))

    def _product(self, one: PowerSeries, other: PowerSeries) -> PowerSeries:
        pairs = ((p + q, a * b) for p, a in one.terms.items() for q, b in other.terms.items())
        return self._gathered(pairs, min(one.error + other.first, other.error + one.first))

    def _composed(self, coefficients: Iterator[sp.Expr], small: PowerSeries) -> PowerSeries:
        """A power series with these coefficients, at what tends to 0."""
        if small.first <= 0:
            raise Undecided
        parts: list[PowerSeries] = []
        power = _term(sp.S.One)
        while len(parts) <= self.depth and power.first < sp.oo:
            parts.append(self._product(_term(next(coefficients)), power))
            power = self._product(power, small)
        return self._sum([*parts, PowerSeries({}, power.first)])

    def _factored(self, series: PowerSeries) -> tuple[sp.Expr, int, PowerSeries]:
        """The first coefficient, its sign, and what makes the series that term times (1 + this)."""
        if not series.terms:
            raise Undecided
        lead = series.terms[series.first]
        later = ((power - series.first, each / lead) for power, each in series.terms.items() if power != series.first)
        return lead, self.sign(lead), self._gathered(later, series.error - series.first)

    def _power(self, base: PowerSeries, n: sp.Rational) -> PowerSeries:
        if n.is_Integer and 0 < n <= self.depth + 2:  # which needs no sign
            return base if n == 1 else self._product(base, self._power(base, n - 1))
        lead, sign, small = self._factored(base)
        if sign < 0 and not n.is_Integer:
            raise Undecided
        binomial = self._composed((sp.binomial(n, k) for k in count()), small)
        return self._product(_term(positive_power(lead, n, self.facts), base.first * n), binomial)

    # Exponentials and logarithms

    def _is_exponential(self, factor: sp.Expr) -> bool:
        """Whether it is best taken as the exponential of its logarithm, as it may have no series by itself."""
        base, exponent = factor.as_base_exp()
        if not depends_on(factor, T):
            return False
        return not exponent.is_Rational or self._is_far_out(base)

    def _is_far_out(self, value: sp.Expr) -> bool:
        """Whether it is Γ or erfc of what grows as a power of T."""
        is_large = isinstance(value, GammaFn | sp.erfc) and self.of(value.args[0]).first < 0
        return is_large and self.sign(value.args[0]) > 0

    def _of_factors(self, factors: Iterable[sp.Expr]) -> PowerSeries:
        found, logarithms = _term(sp.S.One), []
        for factor in (part for whole in factors for part in sp.Mul.make_args(_in_gammas(whole))):
            if not self._is_exponential(factor):
                found = self._product(found, self.of(factor))
            elif factor.is_Pow and not self._is_far_out(factor.base) and self.sign(factor.base) < 0:
                raise Undecided
            else:
                logarithms.append(self._logarithm(factor))
        return self._product(found, self._exponential(self._sum(logarithms))) if logarithms else found

    def _exponential(self, exponent: PowerSeries) -> PowerSeries:
        if exponent.first < 0:
            if exponent.terms and self.sign(exponent.terms[exponent.first]) < 0:
                return PowerSeries({}, sp.Integer(2 * self.depth))  # it is below every power
            raise Undecided
        constant = exponent.terms.get(sp.S.Zero, sp.S.Zero).xreplace({sp.log(T): _Z})
        slope, rest = line(constant, _Z) or (sp.S.Zero, constant)
        if not slope.is_Rational or rest.has(_Z, T):
            raise Undecided
        small = PowerSeries({power: each for power, each in exponent.terms.items() if power}, exponent.error)
        rising = self._composed((1 / sp.factorial(k) for k in count()), small)
        return self._product(_term(tidy(sp.exp(rest), self.facts), -slope), rising)

    def _logarithm(self, value: sp.Expr) -> PowerSeries:
        """That of its absolute value."""
        if not depends_on(value, T):
            return _term(sp.log(self.sign(value) * value))
        value = _in_gammas(value)
        base, exponent = value.as_base_exp()
        if value.is_Mul:
            return self._sum(map(self._logarithm, value.args))
        if exponent != 1:
            return self._product(self.of(exponent), self._logarithm(base))
        if self._is_far_out(value):
            return self._stirling(value.args[0], 0) if isinstance(value, GammaFn) else self._tail(value.args[0])
        series = self.of(value)
        lead, sign, small = self._factored(series)
        return self._sum([_term(sp.log(sign * lead) - series.first * sp.log(T)), self._composed(_logarithmic(), small)])

    # Other functions

    def _stirling(self, argument: sp.Expr, times: int) -> PowerSeries:
        """log Γ, differentiated so many times, at an argument that grows as a power of T."""
        if self.sign(argument) < 0:
            raise Undecided
        steps = range(2, self.depth + 3, 2)
        formula = (_Z - sp.S.Half) * sp.log(_Z) - _Z + sp.log(2 * sp.pi) / 2
        formula += sp.Add(*(sp.bernoulli(k) / (k * (k - 1) * _Z ** (k - 1)) for k in steps))
        for _ in range(times):
            formula = derivative(formula, _Z)
        left_out = PowerSeries({}, -self.of(argument).first * (steps[-1] + 1 + times))
        return self._sum([self.of(formula.xreplace({_Z: argument})), left_out])

    def _tail(self, z: sp.Expr) -> PowerSeries:
        """log erfc, at an argument that grows as a power of T. It is -z² + log((1 - 1/(2z²) + ...)/(z sqrt(pi)))."""
        ratios = (sp.factorial2(2 * k - 1) * sp.Rational(-1, 2) ** k if k else sp.S.Zero for k in count())
        correction = self._composed(_logarithmic(), self._composed(ratios, self.of(z**-2)))
        return self._sum([self.of(-(z**2)), self._logarithm(1 / (z * sp.sqrt(sp.pi))), correction])

    def _function(self, value: sp.Expr) -> PowerSeries:
        *parameters, argument = value.args
        inner = self.of(argument)
        order = parameters[0] if isinstance(value, sp.polygamma) and parameters[0].is_Integer else None
        if inner.first < 0:
            if order is not None and inner.terms:
                return self._stirling(argument, int(order) + 1)
            if isinstance(value, sp.atan) and inner.terms:
                return self.of(self.sign(argument) * sp.pi / 2 - sp.atan(1 / argument, evaluate=False))
            raise Undecided
        if inner.first > 0 and isinstance(value, GammaFn):
            return self.of(GammaFn(argument + 1) / argument)
        if inner.first > 0 and order is not None:
            pole = (-1) ** order * sp.factorial(order) / argument ** (order + 1)
            return self.of(sp.polygamma(order, argument + 1, evaluate=False) - pole)
        point = inner.terms.get(sp.S.Zero, sp.S.Zero)
        if point.has(T) or (isinstance(value, _ANALYTIC_ABOVE_ZERO) and (point == 0 or self.sign(point) < 0)):
            raise Undecided
        small = PowerSeries({power: each for power, each in inner.terms.items() if power}, inner.error)
        return self._composed(self._taylor(value.func(*parameters, _Z, evaluate=False), point), small)

    def _taylor(self, function: sp.Expr, point: sp.Expr) -> Iterator[sp.Expr]:
        for k in count():
            yield tidy(at(function, _Z, point), self.facts) / sp.factorial(k)
            function = derivative(function, _Z)


def _logarithmic() -> Iterator[sp.Expr]:
    """The coefficients of log(1 + u)."""
    return (sp.Rational((-1) ** (k + 1), k) if k else sp.S.Zero for k in count())


def _in_gammas(factor: sp.Expr) -> sp.Expr:
    """A power of a beta function or a binomial coefficient as gamma functions; anything else as it is."""
    base, exponent = factor.as_base_exp()
    if not (isinstance(base, BetaFn | Choose) and depends_on(base, T) and exponent.is_Integer):
        return factor
    return sp.Mul(*(GammaFn(argument) ** (n * exponent) for argument, n in gamma_factors(base)))
