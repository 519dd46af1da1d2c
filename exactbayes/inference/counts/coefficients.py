"""The two kinds of number in which generating functions are worked out: exact ones, and balls.

An exact number is a fraction, or a polynomial over the fractions whose variables stand for whatever is no fraction: a
symbol, 1 - p or exp(-1/2). A factor that a whole term shares, such as exp(-5), is kept apart as its `scale`.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import sympy as sp
from flint import arb_poly, fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from exactbayes import limits
from exactbayes.calculus.algebra.exact import check_power, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit
from exactbayes.calculus.numerics.programs import constant
from exactbayes.cutoffs import LONGEST_COUNT_POINT, MOST_COUNT_POINT_BITS

_FEW_PARTS, _FEW_BITS = 12, 600
Number = Any
"""An fmpq, an fmpq_mpoly or an arb."""


class TooMuchWork(Exception):
    """The exact numbers have grown past what was allowed."""


class TooManyAtoms(TooMuchWork):
    """The polynomials need more variables than they have."""


class ExactNumbers:
    """Polynomials have `size` variables. If there is a `budget`, it bounds the work."""

    def __init__(self, size: int, budget: int | None = None) -> None:
        self.ring = fmpq_mpoly_ctx.get(("t", size), "lex")
        self.places: dict[sp.Expr, int] = {}
        """Which variable stands for each atom."""
        self.budget = budget

    def place(self, atom: sp.Expr) -> int:
        if self.places.setdefault(atom, len(self.places)) >= self.ring.nvars():
            raise TooManyAtoms
        return self.places[atom]

    def of(self, value: sp.Expr) -> Number:
        if value.is_Rational:
            return to_fmpq(value)
        if value.is_Mul:
            return prod(map(self.of, value.args))
        if value.is_Pow and value.exp.is_Integer and value.exp != -1:
            return self.of(value.base if value.exp > 0 else 1 / value.base) ** abs(value.exp.p)
        return self.ring.gen(self.place(value))

    def point(self, value: sp.Expr) -> sp.Expr:
        """The value, as a point at which a generating function is expanded."""
        if self.budget is not None and _is_long(value, LONGEST_COUNT_POINT, MOST_COUNT_POINT_BITS):
            raise TooMuchWork
        return value

    def power(self, base: sp.Expr, exponent: sp.Expr) -> tuple[Number, sp.Expr]:
        """A number and a scale whose product is the power."""
        if base.is_Rational and exponent.is_Integer:
            check_power(base, exponent)
            return to_fmpq(base) ** exponent.p, sp.S.One
        return fmpq(1), base**exponent

    def product(self, first: Sequence[Number], second: Sequence[Number]) -> list[Number]:
        """Of two polynomials, each a list of coefficients. Zeros at the end may be left out."""
        if all(type(number) is not fmpq_mpoly for number in (*first, *second)):
            self.spend(2 * (len(first) + len(second)), first[0], first[-1], second[0], second[-1])
            return list((fmpq_poly(list(first)) * fmpq_poly(list(second))).coeffs())
        self.spend(len(first) * len(second), first[-1], second[-1])
        result = [fmpq(0)] * (len(first) + len(second) - 1)
        for i, left in enumerate(first):
            for j, right in enumerate(second):
                result[i + j] += left * right
        return result

    def spend(self, count: int, *samples: Number) -> None:
        """Count the work of this many products, whose factors are about as long as the samples."""
        if self.budget is None:
            return
        terms, words = 1, 0
        for sample in samples:
            if type(sample) is fmpq_mpoly:
                terms *= 2 * len(sample)
            else:
                words += fmpq(sample).height_bits() // 64
        self.budget -= count * terms * (1 + words // 8 + words**2 // 3000)
        if self.budget < 0:
            raise TooMuchWork

    def expression(self, number: Number) -> sp.Expr:
        if type(number) is not fmpq_mpoly:
            return to_rational(number)
        return self.collected(number, ()).get((), sp.S.Zero)

    def collected(self, polynomial: fmpq_mpoly, variables: Sequence[sp.Symbol]) -> dict[tuple[int, ...], sp.Expr]:
        """The coefficient of each monomial in these variables."""
        limits.check("terms", len(polynomial), "a generating function")
        places = [self.place(variable) for variable in variables]
        others = [(atom, place) for atom, place in self.places.items() if place not in places]
        terms: dict[tuple[int, ...], list[sp.Expr]] = {}
        for powers, coefficient in polynomial.terms():
            term = sp.Mul(
                to_rational(coefficient), *(atom ** int(powers[place]) for atom, place in others if powers[place])
            )
            terms.setdefault(tuple(int(powers[place]) for place in places), []).append(term)
        return {powers: sp.Add(*terms[powers]) for powers in sorted(terms)}


class Balls:
    """At flint's working precision. No scale is kept apart, so terms that differ only in it are added."""

    def __init__(self) -> None:
        self._names: dict[sp.Expr, Implicit] = {}

    def of(self, value: sp.Expr) -> Number:
        return constant(value)

    def point(self, value: sp.Expr) -> sp.Expr:
        """A long one is known only by its ball: in a branching process each is a formula in the last."""
        if not _is_long(value, _FEW_PARTS, _FEW_BITS):
            return value
        if value not in self._names:
            ball = constant(value)
            self._names[value] = Implicit(TOO_LONG, lambda _: ball)
        return self._names[value]

    def power(self, base: sp.Expr, exponent: sp.Expr) -> tuple[Number, sp.Expr]:
        if base is sp.E:
            return constant(exponent).exp(), sp.S.One
        return constant(base) ** (exponent.p if exponent.is_Integer else constant(exponent)), sp.S.One

    def product(self, first: Sequence[Number], second: Sequence[Number]) -> list[Number]:
        return list((arb_poly(list(first)) * arb_poly(list(second))).coeffs())

    def spend(self, count: int, *samples: Number) -> None:
        """Balls do not grow."""


Numbers = ExactNumbers | Balls


def _is_long(value: sp.Expr, most_parts: int, most_bits: int) -> bool:
    for count, part in enumerate(sp.preorder_traversal(value)):
        if count > most_parts or (part.is_Rational and part.q.bit_length() > most_bits):
            return True
    return False
