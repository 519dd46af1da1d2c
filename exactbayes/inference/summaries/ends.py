"""The limit of a formula at a point where it is not defined, from its leading term."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.nodes import fresh
from exactbayes.calculus.rules.field import at, holds, reduced
from exactbayes.errors import Unsupported
from exactbayes.inference.summaries.judge import Judge, infinite


@dataclass(frozen=True)
class Lead:
    """coefficient × exp(exponent) × t^power × (log t)^logs as t grows; `exponent` is 0 or has no bound."""

    coefficient: sp.Expr
    exponent: sp.Expr = sp.S.Zero
    power: sp.Expr = sp.S.Zero
    logs: sp.Expr = sp.S.Zero

    def __mul__(self, other: Lead) -> Lead:
        sums = (self.exponent + other.exponent, self.power + other.power, self.logs + other.logs)
        return Lead(self.coefficient * other.coefficient, *sums)

    def __pow__(self, n: sp.Expr) -> Lead:
        return Lead(self.coefficient**n, self.exponent * n, self.power * n, self.logs * n)


def limit(formula: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, judge: Judge) -> sp.Expr:
    """As `x` comes to the end from above (`side` 1) or from below (-1)."""
    t = fresh()
    return _Growth(t, judge).limit(at(formula, x, -side * t if infinite(end) else end + side / t))


@dataclass(frozen=True)
class _Growth:
    t: sp.Symbol
    judge: Judge

    def limit(self, value: sp.Expr) -> sp.Expr:
        lead = self.lead(value)
        growth = self.growth(lead) if lead.coefficient != 0 else -1
        if growth:
            return sp.oo * self.judge.sign(lead.coefficient) if growth > 0 else sp.S.Zero
        return lead.coefficient * sp.exp(self.limit(lead.exponent)) if lead.exponent != 0 else lead.coefficient

    def growth(self, lead: Lead) -> int:
        """1 if it has no bound, -1 if it dies away, 0 if it settles."""
        if lead.exponent != 0:
            rate = self.limit(lead.exponent / sp.log(self.t)) + lead.power
            if rate != 0:
                return self.judge.sign(rate)
            raise _unknown()
        return self.judge.sign(lead.power) or self.judge.sign(lead.logs)

    def lead(self, value: sp.Expr) -> Lead:
        t = self.t
        if not holds(value, t):
            return Lead(value)
        if value == t:
            return Lead(sp.S.One, power=sp.S.One)
        if value.is_Mul:
            first, rest = value.as_two_terms()
            return self.lead(first) * self.lead(rest)
        if value.is_Add:
            return self._sum(value)
        base, exponent = value.as_base_exp()
        if holds(exponent, t):
            exponent = exponent * sp.log(base)
            settled = self.limit(exponent)
            return Lead(sp.S.One, exponent) if infinite(settled) else Lead(sp.exp(settled))
        if exponent != 1:
            return self.lead(base) ** exponent
        if isinstance(value, sp.log):
            inner = self.lead(value.args[0])
            if self.growth(inner):
                return self.lead(inner.exponent) if inner.exponent != 0 else Lead(inner.power, logs=sp.S.One)
        if not isinstance(value, sp.Function):
            raise _unknown()
        settled = value.func(*map(self.limit, value.args))
        if settled.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.AccumBounds):
            raise _unknown()
        return Lead(settled) if settled != 0 else self._vanishing(value)

    def _sum(self, value: sp.Expr) -> Lead:
        best, *others = (lead for lead in map(self.lead, value.args))
        total = best.coefficient
        for lead in others:
            relative = lead * Lead(sp.S.One, -best.exponent, -best.power, -best.logs)
            settled = relative.exponent == 0 or not infinite(self.limit(relative.exponent))
            if settled and relative.exponent != 0:
                relative = Lead(
                    lead.coefficient * sp.exp(self.limit(relative.exponent)), 0, relative.power, relative.logs
                )
            growth = self.growth(relative)
            if growth > 0:
                best, total = lead, lead.coefficient
            elif growth == 0:
                total += relative.coefficient
        if reduced(total) != 0:
            return Lead(total, best.exponent, best.power, best.logs)
        if value.is_rational_function(self.t) and (single := reduced(value)) != value:
            return self.lead(single)
        if self.growth(best):
            raise _unknown()
        return self._vanishing(value)

    def _vanishing(self, value: sp.Expr) -> Lead:
        """What tends to 0 is the integral of its derivative from infinity."""
        slope = self.lead(value.diff(self.t))
        if slope.exponent != 0:
            return slope * self.lead(slope.exponent.diff(self.t)) ** sp.S.NegativeOne
        if slope.power == -1:
            raise _unknown()
        return slope * Lead(1 / (slope.power + 1), power=sp.S.One)


def _unknown() -> Unsupported:
    return Unsupported("the limit of the formula at an end of its range cannot be found", "Give it a narrower range.")
