"""A polynomial times a weight w that solves Pearson's equation (σw)' = τw, with σ quadratic and τ linear.

The beta, gamma, Gaussian, beta prime and Student kernels all do. For each, ∫ P w = λ ∫ w + Q σ w with a number λ and
a polynomial Q; and σw is zero at the natural ends of the kernel. For w = exp(-x²), ∫ x² w = ½ ∫ w - x w/2.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.exact import long_product, power
from exactbayes.calculus.algebra.polynomials import TooBig
from exactbayes.calculus.algebra.rational_functions import Field, at, degree, reduced
from exactbayes.calculus.integration.outcome import Closed
from exactbayes.calculus.integration.task import IntegralTask
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import (
    HIGHEST_MOMENT,
    HIGHEST_MOMENT_WITH_SYMBOLIC_END,
    HIGHEST_MOMENT_WITH_SYMBOLS,
)

Coefficients = list[Any]  # of a polynomial, from the constant term up: elements of a `Field`, or plain integers


def field_for(polynomial: sp.Expr, x: sp.Symbol, parameters: Iterable[sp.Expr], ends: Iterable[sp.Expr]) -> Field:
    """The field in which to expand a polynomial, if that is affordable."""
    field = Field(polynomial, *parameters, x=x)
    highest = HIGHEST_MOMENT if all(end.is_Rational for end in ends) else HIGHEST_MOMENT_WITH_SYMBOLIC_END
    if (degree(polynomial, x) or 0) > (highest if field.numeric else HIGHEST_MOMENT_WITH_SYMBOLS):
        raise TooBig
    return field


def evaluated(coefficients: Coefficients, field: Field, point: sp.Expr) -> sp.Expr:
    """The polynomial at a point."""
    if point.is_Rational:
        total, step = 0, field.of(point)
        for coefficient in reversed(coefficients):
            total = total * step + coefficient
        return field.expression(total)
    return sp.Add(*(field.expression(c) * point**j for j, c in enumerate(coefficients) if c))


@dataclass(frozen=True)
class PearsonWeight:
    """w = Π base^n × exp(exponent), with (σw)' = τw."""

    name: str
    powers: dict[sp.Expr, sp.Expr]
    sigma: sp.Expr
    tau: sp.Expr
    exponent: sp.Expr = sp.S.Zero

    def reduce(self, polynomial: sp.Expr, field: Field) -> tuple[sp.Expr, Coefficients, list[sp.Expr]] | None:
        """λ, the coefficients of Q, and what was divided by."""
        left = field.coefficients(polynomial) or [0]
        s0, s1, s2 = [*field.coefficients(self.sigma), 0, 0][:3]
        t0, t1 = [*field.coefficients(self.tau), 0, 0][:2]
        quotient, divisors = [], []
        for j in reversed(range(len(left) - 1)):
            divisor = t1 + j * s2
            if not divisor:
                return None
            if not field.numeric:
                divisors.append(field.expression(divisor))
            term = left[j + 1] / divisor
            quotient.append(term)
            left[j] -= term * (t0 + j * s1)
            if j and s0:
                left[j - 1] -= term * (j * s0)
        return field.expression(left[0]), quotient[::-1], divisors

    def boundary(self, x: sp.Symbol, point: sp.Expr) -> sp.Expr:
        """σw, where σ is the product of the bases."""
        raised = (power(at(base, x, point), n + 1) for base, n in self.powers.items())
        return sp.Mul(*raised, sp.exp(reduced(at(self.exponent, x, point))))

    def integral(
        self, kernel: IntegralTask, mass: sp.Expr, natural_ends: list[bool], positive: Iterable[sp.Expr], facts: Facts
    ) -> Closed | None:
        """The kernel's integral, given `mass`, that of the weight alone."""
        x, polynomial = kernel.x, kernel.product(*self.powers)
        reason = f"the {self.name} integral" if all(natural_ends) else f"the incomplete {self.name} integral"
        if polynomial == 1:
            return kernel.answer(reason, kernel.scale * self.offset(kernel) * mass, facts, positive)
        if degree(polynomial, x) is None:
            return None
        cuts = [end for end, is_natural in zip(kernel.signed_ends, natural_ends, strict=True) if not is_natural]
        field = field_for(polynomial, x, (self.sigma, self.tau), (end for _, end in cuts))
        if (reduction := self.reduce(polynomial, field)) is None:
            return None
        multiple, quotient, divisors = reduction
        edges = (side * evaluated(quotient, field, end) * self.boundary(x, end) for side, end in cuts)
        value = long_product(kernel.scale, self.offset(kernel), sp.Add(long_product(multiple, mass), *edges))
        reason = f"{reason}, after integrating by parts" if cuts else f"moments of the {self.name} integral"
        return kernel.answer(reason, value, facts, positive, divisors if cuts else ())

    def offset(self, kernel: IntegralTask) -> sp.Expr:
        """What the kernel's exponent has beyond the weight's: a constant."""
        if self.exponent == kernel.exponent:
            return sp.exp(kernel.offset)
        return sp.exp(reduced(kernel.offset - at(self.exponent, kernel.x, sp.S.Zero)))
