"""Irrational entries of tables, such as normal likelihoods on a grid, added and multiplied without sympy."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache
from math import gcd
from typing import Any

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.model.evaluation import native, reduced

Shape = tuple[Any, int, sp.Expr]
"""A rational x, a whole r and an expression c, for the number exp(x) √r c."""
PLAIN: Shape = (0, 1, sp.S.One)
MOST_TERMS = 300
TOO_LONG = "a sum of too many terms to write out"


class Constant:
    """A rational multiple of each of some shapes, as a density of this `order`.

    Past `MOST_TERMS` nobody could read it, so it keeps only the operation that made it, and gives proven digits.
    """

    __slots__ = ("_ball", "_bits", "operands", "operation", "order", "terms")

    def __init__(
        self,
        terms: dict[Shape, Any],
        order: int = 0,
        operation: Callable[[Any, Any], Any] | None = None,
        operands: tuple[Constant, ...] = (),
    ) -> None:
        self.terms = terms
        self.order = order
        self.operation = operation
        self.operands = operands
        self._bits = 0
        self._ball: Any = None

    @staticmethod
    def of(value: sp.Expr, order: int = 0) -> Constant:
        total = Constant({}, order)
        for term in sp.Add.make_args(value):
            coefficient, exponent, radicand, rest = fmpq(1), 0, 1, []
            for factor in sp.Mul.make_args(term):
                base, power = factor.as_base_exp()
                if factor.is_Rational:
                    coefficient *= native(factor)
                elif base is sp.E and power.is_Rational:
                    exponent = reduced(exponent + native(power))
                elif base.is_Integer and base.p > 0 and power is sp.S.Half:
                    radicand *= base.p
                else:
                    rest.append(factor)
            total += Constant({(exponent, radicand, sp.Mul(*rest)): coefficient} if coefficient else {}, order)
        return total

    def __bool__(self) -> bool:
        return bool(self.terms or self.operands)

    def __add__(self, other: Any) -> Constant:
        if (other := _lifted(other)) is None:
            return NotImplemented
        if not (self and other):
            return self or other
        if self.order != other.order:
            return min(self, other, key=operator.attrgetter("order"))
        if not (self.operands or other.operands):
            terms = _with(dict(self.terms), other.terms)
            if len(terms) <= MOST_TERMS:
                return Constant(terms, self.order)
        return Constant({}, self.order, operator.add, (self, other))

    def __mul__(self, other: Any) -> Constant:
        if (other := _lifted(other)) is None:
            return NotImplemented
        order = self.order + other.order
        if self and other and (self.operands or other.operands or len(self.terms) * len(other.terms) > 4 * MOST_TERMS):
            return Constant({}, order, operator.mul, (self, other))
        terms: dict[Shape, Any] = {}
        for theirs, factor in other.terms.items():
            for mine, coefficient in self.terms.items():
                shape, whole = _times(mine, theirs)
                _with(terms, {shape: coefficient * factor * whole})
        return Constant(terms, order)

    __radd__ = __add__
    __rmul__ = __mul__

    def expression(self) -> sp.Expr:
        if self.operands:
            return Implicit(TOO_LONG, self.ball)
        terms = self.terms.items()
        return sp.Add(*(sp.Mul(to_rational(n), sp.exp(to_rational(x)), sp.sqrt(r), c) for (x, r, c), n in terms))

    def ball(self, bits: int) -> arb:
        """Without recursion: a chain's weight is as deep as the chain is long."""
        from exactbayes.calculus.numerics.programs import constant  # only long sums need it

        waiting = [self]
        with working(bits + GUARD):
            while waiting:
                node = waiting[-1]
                if unknown := [operand for operand in node.operands if operand._bits < bits]:
                    waiting += unknown
                    continue
                if node._bits < bits and node.operation:
                    node._ball, node._bits = node.operation(*(operand._ball for operand in node.operands)), bits
                elif node._bits < bits:
                    parts = (arb(n) * arb(x).exp() * arb(r).sqrt() * constant(c) for (x, r, c), n in node.terms.items())
                    node._ball, node._bits = sum(parts, arb(0)), bits
                waiting.pop()
        return self._ball


def _lifted(value: Any) -> Any:
    if isinstance(value, Constant):
        return value
    return Constant({PLAIN: value} if value else {}) if hasattr(value, "denominator") else None


def _with(terms: dict[Shape, Any], more: dict[Shape, Any]) -> dict[Shape, Any]:
    for shape, coefficient in more.items():
        if total := terms.pop(shape, 0) + coefficient:
            terms[shape] = total
    return terms


def _times(first: Shape, second: Shape) -> tuple[Shape, Any]:
    """The shape of a product, and the rational that comes out of it."""
    if second is PLAIN or first is PLAIN:
        return first if second is PLAIN else second, 1
    shared = gcd(first[1], second[1])
    coefficient, rest = _product(first[2], second[2])
    return (reduced(first[0] + second[0]), first[1] * second[1] // shared**2, rest), coefficient * shared


@lru_cache(maxsize=4096)
def _product(first: sp.Expr, second: sp.Expr) -> tuple[Any, sp.Expr]:
    coefficient, rest = (first * second).as_coeff_Mul(rational=True)
    return native(coefficient), rest
