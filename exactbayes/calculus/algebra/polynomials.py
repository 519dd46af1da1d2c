"""Expressions as flint's rational functions of their other parts, the atoms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from math import comb
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.errors import Place, Unsupported

MOST_TERMS = 3000
_MOST_ATOMS = 200
_HIGHEST_POWER = 200
_HIGHEST_DEGREE = 2000


class TooBig(Unsupported):
    """Multiplying out would cost more than it is worth. A refusal, if the caller has no other way."""

    def __init__(
        self,
        cause: str = "a formula on the way to this is too large to multiply out",
        advice: str = "Make the problem smaller, or put numbers in place of some symbols.",
        place: Place | None = None,
    ) -> None:
        super().__init__(cause, advice, place)


def _opens(value: sp.Expr) -> bool:
    return bool(value.is_Pow and value.exp.is_Integer and abs(value.exp.p) <= _HIGHEST_POWER)


def atoms_of(value: sp.Expr) -> Iterator[sp.Expr]:
    if value.is_Add or value.is_Mul:
        for part in value.args:
            yield from atoms_of(part)
    elif _opens(value):
        yield from atoms_of(value.base)
    elif not value.is_Rational:
        yield value


def product(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
    if len(left) * len(right) > 100 * MOST_TERMS or len(found := left * right) > MOST_TERMS:
        raise TooBig
    return found


def raised(base: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
    if len(base) > 1 and exponent > 1:
        dense = 1
        for degree in base.degrees():
            dense *= int(degree) * exponent + 1
        if min(dense, comb(len(base) + exponent - 1, exponent)) > MOST_TERMS:
            raise TooBig
    return base**exponent


class Ring:
    def __init__(self, atoms: Iterable[sp.Expr]) -> None:
        self.atoms = list(dict.fromkeys(atoms))
        if len(self.atoms) > _MOST_ATOMS:
            raise TooBig
        self.context = fmpq_mpoly_ctx.get(("x", max(1, len(self.atoms))), "lex")
        self.generators = dict(zip(self.atoms, self.context.gens(), strict=False))
        self.one = self.context.constant(1)

    def fraction(self, value: sp.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Numerator and denominator, which may share a factor."""
        if value.is_Rational:
            return self.context.constant(to_fmpq(value)), self.one
        if value in self.generators:
            return self.generators[value], self.one
        if value.is_Pow:
            top, bottom = self.fraction(value.base)[:: 1 if value.exp.p > 0 else -1]
            if bottom.is_zero():
                raise TooBig
            return raised(top, abs(value.exp.p)), raised(bottom, abs(value.exp.p))
        top, bottom = self.fraction(value.args[0])
        for above, below in map(self.fraction, value.args[1:]):
            if value.is_Mul:
                top, bottom = product(top, above), product(bottom, below)
            elif below == bottom:
                top = top + above
            else:
                shared = bottom.gcd(below)
                top = product(top, below / shared) + product(above, bottom / shared)
                bottom = product(bottom, below / shared)
        return top, bottom

    def expression(self, polynomial: fmpq_mpoly) -> sp.Expr:
        return sp.Add(
            *(
                sp.Mul(to_rational(c), *(atom ** int(n) for atom, n in zip(self.atoms, powers, strict=False) if n))
                for powers, c in polynomial.terms()
            )
        )


def factored(polynomial: fmpq_mpoly) -> tuple[Any, list[tuple[fmpq_mpoly, int]]]:
    """A constant and primitive factors; irreducible unless finding those would be slow."""
    if polynomial.total_degree() > _HIGHEST_DEGREE:
        content = reduce(fmpq.gcd, polynomial.coeffs())
        return content, [(polynomial / content, 1)]
    small = polynomial.total_degree() <= 60 and len(polynomial) <= 600
    constant, factors = polynomial.factor() if small else polynomial.factor_squarefree()
    return constant, [(factor, int(count)) for factor, count in factors]


@lru_cache(maxsize=4096)
def factors_of(value: sp.Expr) -> tuple[sp.Rational, tuple[tuple[sp.Expr, int], ...]]:
    """A constant, and expanded polynomials in the atoms with their powers: negative in the denominator."""
    try:
        ring = Ring(atoms_of(value))
        top, bottom = ring.fraction(value)
    except TooBig:
        return sp.S.One, ((value, 1),)
    if top.is_zero():
        return sp.S.Zero, ()
    shared = top.gcd(bottom)
    (above, ups), (below, downs) = factored(top / shared), factored(bottom / shared)
    powers = ups + [(factor, -count) for factor, count in downs]
    return to_rational(above / below), tuple((ring.expression(factor), count) for factor, count in powers)


def coefficients(value: sp.Expr, x: sp.Expr) -> list[sp.Expr] | None:
    """Those of a polynomial in the atom `x`, from the constant up. Other atoms count as constants."""
    try:
        ring = Ring([x, *atoms_of(value)])
        top, bottom = ring.fraction(value)
    except TooBig:
        return None
    if bottom.degrees()[0] > 0:
        return None
    parts: list[dict[Any, Any]] = [{} for _ in range(max(0, int(top.degrees()[0])) + 1)]
    for powers, c in top.terms():
        parts[int(powers[0])][(0, *powers[1:])] = c
    divisor = ring.expression(bottom)
    return [ring.expression(ring.context.from_dict(part)) / divisor for part in parts]


def univariate(numbers: list[sp.Expr]) -> fmpq_poly | None:
    return fmpq_poly([to_fmpq(c) for c in numbers]) if all(c.is_Rational for c in numbers) else None
