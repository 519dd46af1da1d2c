"""A long polynomial in several variables, integrated over a box in one go.

An imperfect test with unknown error rates gives one. Taken a variable at a time, it would pass through sympy at a
size that sympy cannot bear. Here flint multiplies out only the factors that hold the next variable, and integrates:
(p s + (1 - p)(1 - t))^20 over the unit cube takes three antiderivatives.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from math import prod

import sympy as sp
from flint import fmpq_mpoly

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.polynomials import Ring
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.elimination.tables import Factor, product
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.steps import Step

_LEAST_BOX_DEGREE = 8  # a lower power is as quick by the rules


def over_box(
    factors: list[Factor], variables: Sequence[sp.Symbol], ranges: VariableRanges
) -> tuple[Factor, Step] | None:
    """The product of the factors with the variables integrated out, and that step; None unless it is of this kind."""
    if any(factor.scope for factor in factors) or not any(map(_is_long, factors)):
        return None
    joint = product(factors)
    terms = Weight.of(joint.exact(joint.entries.get((), 0))).terms
    if len(terms) != 1:
        return None
    [(region, value)] = terms
    inside = in_fixed_order(condition for condition in region.conditions if condition.has(*variables))
    rest = region._replace(conditions=region.conditions.difference(inside))
    constant, varying = value.as_independent(*variables, as_Add=False)
    spans = {x: ranges.around(variables).given(*inside).bounds(x).interior for x in variables}
    box = Facts().given(*(c for x, span in spans.items() for c in span.conditions(x)))
    is_bounded = all(span.low.is_Rational and span.high.is_Rational and span.low < span.high for span in spans.values())
    if any(part.has(*variables) for part in rest.expressions) or not (is_bounded and all(map(box.holds, inside))):
        return None
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(varying)]
    ring = Ring([*variables, *in_fixed_order(varying.free_symbols)])
    if not all(_is_polynomial(base) and n.is_Integer and n > 0 for base, n in powers):
        return None
    pending = [(ring.fraction(base)[0], n.p) for base, n in powers]
    has_symbols = not varying.free_symbols.isdisjoint(ranges.model.symbols)
    if has_symbols or _size(pending) > limits.current().cells:
        return None
    for position, span in enumerate(spans.values()):
        holding = [base**n for base, n in pending if base.degrees()[position] > 0]
        pending = [(base, n) for base, n in pending if base.degrees()[position] <= 0]
        primitive = reduce(operator.mul, holding, ring.one).integral(position)
        low, high = (primitive.subs({position: to_fmpq(end)}) for end in (span.low, span.high))
        pending.append((high - low, 1))
    total = sp.Mul(*(ring.expression(base) ** n for base, n in pending))
    integral = sp.Integral(varying, *((x, span.low, span.high) for x, span in spans.items()))
    step = Step("the integral of a polynomial", integral, total)
    return Factor.of((), {(): Weight.of(constant * total, region=rest)}), step


def _is_long(factor: Factor) -> bool:
    if factor.numeric:
        return False
    powers = (part.as_base_exp() for _, value in factor.terms() for part in sp.Mul.make_args(value))
    return sum(n.p for base, n in powers if n.is_Integer and _is_mixed(base)) >= _LEAST_BOX_DEGREE


def _is_mixed(base: sp.Expr) -> bool:
    """Whether it is a sum that holds a product of variables; lines are left to the rules."""
    return bool(base.is_Add) and any(term.is_Mul and len(term.free_symbols) > 1 for term in base.args)


def _is_polynomial(value: sp.Expr) -> bool:
    if value.is_Pow:
        return bool(value.exp.is_Integer and 0 < value.exp < 20) and _is_polynomial(value.base)
    if value.is_Add or value.is_Mul:
        return all(map(_is_polynomial, value.args))
    return bool(value.is_Rational or value.is_Symbol)


def _size(powers: list[tuple[fmpq_mpoly, int]]) -> int:
    """A bound on the terms of the product of those that hold several variables."""
    joint = [[n * int(d) for d in base.degrees()] for base, n in powers if sum(d > 0 for d in base.degrees()) > 1]
    return prod(1 + sum(degrees) for degrees in zip(*joint, strict=True))
