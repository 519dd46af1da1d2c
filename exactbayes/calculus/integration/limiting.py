"""The limit of a formula as one symbol nears a point from one side, proven by leading terms.

This is `asymptotics` for formulas that hold other symbols. A sign that the facts leave open is put to the caller, who
may split cases on it, and terms that cancel are expanded as `series`. So m·t/(1 + t) tends to m as t → ∞, and m·t to ∞
or -∞ as m is above or below 0. Where a term that must lead may be 0 for some values, `MayVanish` says so.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Protocol

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.nodes import Choice, InertNode
from exactbayes.calculus.algebra.rational_functions import at, depends_on
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.calculus.algebra.special_functions import BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.asymptotics import STEADY, Asymptotics, LeadingTerm, T, Undecided, approach
from exactbayes.calculus.integration.series import Expander
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import LEADING_TERM_STEPS_PER_NODE, MOST_LEADING_TERM_STEPS, SERIES_DEPTHS


class Suppositions(Protocol):
    """What settles the signs and conditions that the facts leave open, and adds them to its facts."""

    facts: Facts

    def sign(self, value: sp.Expr) -> int: ...
    def holds(self, condition: Boolean) -> bool: ...


class MayVanish(Exception):
    """The limit can be found only where `value` is not 0."""

    def __init__(self, value: sp.Expr) -> None:
        super().__init__(value)
        self.value = value


class Like(InertNode):
    """`Like(coefficient, scale, name, x)`: a function of x, known only by what it tends to over the scale."""


class Approach:
    """`x` on its way to a point, from above it (side 1) or from below."""

    def __init__(self, x: sp.Symbol, point: sp.Expr, side: int, cases: Suppositions) -> None:
        self.x, self.point, self.side, self.cases = x, point, side, cases

    def limit(self, value: sp.Expr) -> sp.Expr:
        """It may be infinite. Raises `Undecided` if none is proven, which does not say that there is none."""
        value = self._smooth(value)
        return _LeadingTerms(self.cases).limit(self._moved(value)) if depends_on(value, self.x) else value

    def leading(self, value: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """A coefficient, and the power of the symbol or of its distance over which the value tends to that."""
        lead = _LeadingTerms(self.cases).of(self._moved(self._smooth(value)))
        if lead.coefficient is None or lead.logs != 0 or lead.rate != 0:
            raise Undecided
        large = -self.side * self.x if infinite(self.point) else self.side / (self.x - self.point)
        return lead.coefficient, large**lead.power

    def holds(self, condition: Boolean) -> bool:
        """Whether it holds, or else fails, at all values that are near enough."""
        if not condition.has(self.x):
            return self.cases.holds(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self.holds, condition.args))
        if isinstance(condition, sp.Not):
            return not self.holds(condition.args[0])
        if not condition.is_Relational:
            # A whole number that grows without end stays whole.
            if infinite(self.point) and self.cases.facts.holds(condition):
                return True
            raise Undecided
        beside = self.cases.facts.apart_from(self.x)
        if not infinite(self.point) and beside.given(self.side * (self.x - self.point) > 0).holds(condition):
            return True
        sign = self._sign(condition.lhs - condition.rhs)
        return bool(SIGNS[condition.rel_op] & (NEGATIVE, ZERO, POSITIVE)[sign + 1])

    def _moved(self, value: sp.Expr) -> sp.Expr:
        if any(node.has(self.x) for node in value.atoms(sp.Integral, sp.Sum, sp.Product)):
            raise Undecided
        return at(value, self.x, approach(self.point, self.side))

    def _sign(self, value: sp.Expr) -> int:
        moved = self._moved(self._smooth(value))
        return _LeadingTerms(self.cases).sign(moved) if depends_on(moved, T) else self.cases.sign(moved)

    def _smooth(self, value: sp.Expr) -> sp.Expr:
        """With each choice, absolute value, least and greatest as what it is near the point."""
        if not depends_on(value, self.x) or not value.has(Choice, sp.Abs, sp.sign, sp.Min, sp.Max):
            return value
        if isinstance(value, Choice):
            condition, then, otherwise = value.args
            return self._smooth(then if self.holds(condition) else otherwise)
        parts = [self._smooth(part) for part in value.args]
        if isinstance(value, sp.Abs):
            return self._sign(parts[0]) * parts[0]
        if isinstance(value, sp.sign):
            return sp.Integer(self._sign(parts[0]))
        if not isinstance(value, sp.Min | sp.Max):
            return value.func(*parts)
        best, way = parts[0], 1 if isinstance(value, sp.Max) else -1
        for part in parts[1:]:
            if self._sign(part - best) == way:
                best = part
        return best


class _LeadingTerms(Asymptotics):
    def __init__(self, cases: Suppositions) -> None:
        super().__init__(cases.facts)
        self.cases = cases
        self._found: dict[sp.Expr, LeadingTerm] = {}
        self._expanded: set[sp.Expr] = set()

    def sign(self, value: sp.Expr) -> int:
        """Its sign for all large T, which is proven not to be 0."""
        return self._sign(self._sharp(self.of(value)))

    def limit(self, value: sp.Expr) -> sp.Expr:
        lead = self.of(value)
        trend = -1 if lead.coefficient == 0 else self.compare(lead, STEADY)
        if trend < 0:
            return sp.S.Zero
        if trend == 0 and lead.coefficient is not None:
            return lead.coefficient
        return self._sign(self._sharp(lead)) * sp.oo

    def of(self, value: sp.Expr) -> LeadingTerm:
        if value not in self._found:
            self._found[value] = self._leading(value)
        return self._found[value]

    def _leading(self, value: sp.Expr) -> LeadingTerm:
        if isinstance(value, Like):
            return self._product([LeadingTerm(value.args[0]), self.of(value.args[1])])
        if not (value.is_Pow and depends_on(value.exp, T)) or self.facts.positive(value.base):
            return super().of(value)
        base, exponent = value.args
        is_small = not depends_on(base, T) and self.facts.holds((base > -1) & (base < 1))
        if is_small and self.limit(exponent) == sp.oo:
            # Whatever its sign, it falls geometrically, and so faster than this.
            return self._normal(LeadingTerm(None, rate=-sp.sqrt(exponent)))
        if self.sign(base) < 0:
            raise Undecided
        return self._normal(LeadingTerm(sp.S.One, rate=exponent * sp.log(base)))

    def _sign(self, value: sp.Expr) -> int:
        with suppress(Undecided):
            return super()._sign(value)
        if value.has(T):
            raise Undecided
        found = self.cases.sign(value)
        self.facts = self.cases.facts
        return found

    def _sharp(self, lead: LeadingTerm) -> sp.Expr:
        if lead.coefficient is None or self.facts.nonzero(lead.coefficient):
            return super()._sharp(lead)
        coefficient = tidy(lead.coefficient, self.facts)
        if self.facts.nonzero(coefficient):
            return coefficient
        if not coefficient.free_symbols or coefficient.has(T) or self.facts.signs(coefficient) == ZERO:
            raise Undecided
        raise MayVanish(coefficient)

    def _normal(self, lead: LeadingTerm) -> LeadingTerm:
        # The rate may be a multiple of log T in disguise, as T log(T + 1) - (T - 1) log T is.
        size = self.of(lead.rate)
        if size.coefficient is None or (size.power, size.logs, size.rate) != (0, 1, 0):
            return super()._normal(lead)
        rest = self.limit(lead.rate - size.coefficient * sp.log(T))
        if infinite(rest):
            raise Undecided
        coefficient = None if lead.coefficient is None else lead.coefficient * sp.exp(rest)
        return LeadingTerm(coefficient, lead.power + size.coefficient, lead.logs)

    def _cancel(self, value: sp.Expr) -> None:
        """Only a use of L'Hôpital's rule is counted, since a series always ends."""

    def _from_slope(self, value: sp.Expr, tends_to_zero: bool) -> LeadingTerm:
        if found := self._by_series(value):
            return found
        super()._cancel(value)
        self._work += LEADING_TERM_STEPS_PER_NODE * sum(1 for _ in sp.preorder_traversal(value))
        if self._work > MOST_LEADING_TERM_STEPS:
            raise Undecided
        return super()._from_slope(value, tends_to_zero)

    def _by_series(self, value: sp.Expr) -> LeadingTerm | None:
        if value in self._expanded:  # it is its own series, as log(log T) is, or has none
            return None
        self._expanded.add(value)
        for depth in SERIES_DEPTHS:
            with suppress(Undecided):
                series = Expander(depth, self.facts, self.sign).of(value)
                if series.terms:
                    lead = self.of(series.terms[series.first] * T**-series.first)
                    return None if lead.coefficient == 0 else lead
        return None

    def _function(self, value: sp.Expr) -> LeadingTerm:
        if isinstance(value, GammaFn | sp.log):
            [inner] = value.args
            point = self.limit(inner)
            if isinstance(value, GammaFn) and point == sp.oo and not inner.is_polynomial(T):
                return self.of(sp.sqrt(2 * sp.pi) * sp.exp((inner - sp.S.Half) * sp.log(inner) - inner))
            if point != 0 and not infinite(point):
                self.sign(point)
        with suppress(Undecided):
            return super()._function(value)
        found = self._by_series(value) or self._by_continuity(value)
        if found is None:
            raise Undecided
        return found

    def _by_continuity(self, value: sp.Expr) -> LeadingTerm | None:
        """For an incomplete gamma or beta function whose shapes move too, if all its arguments stay inside."""
        if not isinstance(value, LowerGamma | UpperGamma | BetaRatio):
            return None
        points = [self.limit(argument) for argument in value.args]
        if any(point == 0 or infinite(point) or self.sign(point) < 0 for point in points):
            return None
        if isinstance(value, BetaRatio) and not self.facts.positive(1 - points[-1]):
            return None
        return LeadingTerm(value.func(*points))
