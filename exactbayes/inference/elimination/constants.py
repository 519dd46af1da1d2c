"""Irrational entries of tables, such as normal likelihoods on a grid, added and multiplied without sympy.

A `Constant` is a sum of rational multiples of monomials exp(x) √r c, kept as a dictionary, so like terms meet at
once: 3 e^(-1/2)/√(2π) is the multiple 3/2 of the monomial (-1/2, 2, 1/√π). A sum that grows too long to read keeps
only the operations that made it, and gives proven digits.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import gcd

import sympy as sp
from flint import arb, fmpq

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.cutoffs import MOST_TERMS_IN_CONSTANT
from exactbayes.model.evaluation import native, whole_as_int

Monomial = tuple[int | fmpq, int, sp.Expr]
"""A rational x, a whole r and an expression c, for the number exp(x) √r c."""
Multiples = dict[Monomial, int | fmpq]
PLAIN: Monomial = (0, 1, sp.S.One)


class Constant:
    """A density of this `order`: the sum of its `terms`, or else the `operation` on its `operands`."""

    __slots__ = ("_ball", "_bits", "operands", "operation", "order", "terms")

    def __init__(
        self,
        terms: Multiples,
        order: int = 0,
        operation: Callable[..., arb] | None = None,
        operands: tuple[Constant, ...] = (),
    ) -> None:
        self.terms = terms
        self.order = order
        self.operation = operation
        self.operands = operands
        self._bits = 0
        self._ball: arb = None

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
                    exponent = whole_as_int(exponent + native(power))
                elif base.is_Integer and base.p > 0 and power is sp.S.Half:
                    radicand *= base.p
                else:
                    rest.append(factor)
            total += Constant({(exponent, radicand, sp.Mul(*rest)): coefficient} if coefficient else {}, order)
        return total

    @staticmethod
    def sum(numbers: Sequence[object]) -> Constant:
        """In one pass, which ends as soon as the sum is too long to read."""
        parts = [part for part in map(_lifted, numbers) if part]
        order = min((part.order for part in parts), default=0)
        parts = [part for part in parts if part.order == order]
        terms: Multiples = {}
        for part in parts:
            if part.operands or len(_add_to(terms, part.terms)) > MOST_TERMS_IN_CONSTANT:
                return Constant({}, order, _added, tuple(parts))
        return Constant(terms, order)

    def __bool__(self) -> bool:
        return bool(self.terms or self.operands)

    def __add__(self, number: object) -> Constant:
        other = _lifted(number)
        if other is None:
            return NotImplemented
        if not (self and other):
            return self or other
        if self.order != other.order:
            return min(self, other, key=operator.attrgetter("order"))
        if not (self.operands or other.operands):
            terms = _add_to(dict(self.terms), other.terms)
            if len(terms) <= MOST_TERMS_IN_CONSTANT:
                return Constant(terms, self.order)
        return Constant({}, self.order, operator.add, (self, other))

    def __mul__(self, number: object) -> Constant:
        other = _lifted(number)
        if other is None:
            return NotImplemented
        order = self.order + other.order
        is_long = self.operands or other.operands or len(self.terms) * len(other.terms) > 4 * MOST_TERMS_IN_CONSTANT
        if self and other and is_long:
            return Constant({}, order, operator.mul, (self, other))
        few, many = sorted((other.terms, self.terms), key=len)
        terms: Multiples = {}
        for monomial, multiple in few.items():
            part = _scaled(many, monomial, multiple)
            terms = _add_to(terms, part) if terms else part
        return Constant(terms, order)

    __radd__ = __add__
    __rmul__ = __mul__

    def expression(self) -> sp.Expr:
        if self.operands:
            return Implicit(TOO_LONG, self.ball)
        terms = self.terms.items()
        return sp.Add(*(sp.Mul(to_rational(n), sp.exp(to_rational(x)), sp.sqrt(r), c) for (x, r, c), n in terms))

    def ball(self, bits: int) -> arb:
        """An enclosure, found without recursion: a chain's weight is as deep as the chain is long."""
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


def _added(*balls: arb) -> arb:
    return sum(balls, arb(0))


def _lifted(value: object) -> Constant | None:
    if isinstance(value, Constant):
        return value
    return Constant({PLAIN: value} if value else {}) if hasattr(value, "denominator") else None


def _add_to(terms: Multiples, more: Multiples) -> Multiples:
    for monomial, coefficient in more.items():
        if total := terms.pop(monomial, 0) + coefficient:
            terms[monomial] = total
    return terms


def _scaled(terms: Multiples, monomial: Monomial, multiple: int | fmpq) -> Multiples:
    """The terms times one term."""
    if monomial is PLAIN:
        return {mine: coefficient * multiple for mine, coefficient in terms.items()}
    scaled: Multiples = {}
    for mine, coefficient in terms.items():
        product, whole = _times(mine, monomial)
        scaled[product] = coefficient * multiple * whole
    if len(scaled) < len(terms):  # sympy wrote two products alike
        return reduce(_add_to, (_scaled({mine: n}, monomial, multiple) for mine, n in terms.items()))
    return scaled


def _times(first: Monomial, second: Monomial) -> tuple[Monomial, int | fmpq]:
    """The monomial of a product, and the rational that comes out of it."""
    if second is PLAIN:
        return first, 1
    if first is PLAIN:
        return second, 1
    if second[1] == 1 and second[2] is sp.S.One:
        return (whole_as_int(first[0] + second[0]), first[1], first[2]), 1
    shared = gcd(first[1], second[1])
    coefficient, rest = _product(first[2], second[2])
    return (whole_as_int(first[0] + second[0]), first[1] * second[1] // shared**2, rest), coefficient * shared


@lru_cache(maxsize=4096)
def _product(first: sp.Expr, second: sp.Expr) -> tuple[int | fmpq, sp.Expr]:
    coefficient, rest = (first * second).as_coeff_Mul(rational=True)
    return native(coefficient), rest
