"""The bridge from sympy's expressions to flint's polynomials, and back.

Sums, products and whole powers are opened. Whatever else an expression holds is an atom, which becomes a variable that
is related to no other. So (exp(x) + 1)²/y has the atoms exp(x) and y, and becomes the fraction (u² + 2u + 1, v). What
would be too large to multiply out raises `TooBig`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from math import comb, prod

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz_mpoly

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.cutoffs import (
    HIGHEST_FACTORED_DEGREE,
    HIGHEST_OPENED_POWER,
    HIGHEST_SQUARE_FREE_DEGREE,
    MOST_EXPANDED_TERMS,
    MOST_FACTORED_TERMS,
    MOST_RING_ATOMS,
)
from exactbayes.errors import Place, Unsupported

Degrees = tuple[int, ...]
AsPower = Callable[[sp.Expr], tuple[sp.Expr, int]]
"""Reads an expression as a base and an exponent, which is 1 for what is not to be opened."""


class TooBig(Unsupported):
    """Multiplying out would cost more than it is worth. A refusal, if the caller has no other way."""

    def __init__(
        self,
        cause: str = "a formula on the way to this is too large to multiply out",
        advice: str = "Make the problem smaller, or put numbers in place of some symbols.",
        place: Place | None = None,
    ) -> None:
        super().__init__(cause, advice, place)


def _as_whole_power(value: sp.Expr) -> tuple[sp.Expr, int]:
    return (value.base, value.exp.p) if value.is_Pow and value.exp.is_Integer else (value, 1)


def _as_low_power(value: sp.Expr) -> tuple[sp.Expr, int]:
    base, exponent = _as_whole_power(value)
    return (base, exponent) if abs(exponent) <= HIGHEST_OPENED_POWER else (value, 1)


def atoms_of(value: sp.Expr, as_power: AsPower = _as_low_power) -> Iterator[sp.Expr]:
    """Its atoms, with repeats."""
    if value.is_Add or value.is_Mul:
        for part in value.args:
            yield from atoms_of(part, as_power)
    elif not value.is_Rational:
        base, exponent = as_power(value)
        if exponent == 1:
            yield value
        else:
            yield from atoms_of(base, as_power)


def limited_product(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
    if len(left) * len(right) > 100 * MOST_EXPANDED_TERMS:
        raise TooBig
    found = left * right
    if len(found) > MOST_EXPANDED_TERMS:
        raise TooBig
    return found


def limited_power(base: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
    if len(base) > 1 and exponent > 1:
        dense = prod(int(degree) * exponent + 1 for degree in base.degrees())
        if min(dense, comb(len(base) + exponent - 1, exponent)) > MOST_EXPANDED_TERMS:
            raise TooBig
    return base**exponent


class Ring:
    """The polynomials in these atoms, with rational coefficients."""

    def __init__(self, atoms: Iterable[sp.Expr], as_power: AsPower = _as_whole_power) -> None:
        self.atoms, self._as_power = list(dict.fromkeys(atoms)), as_power
        if len(self.atoms) > MOST_RING_ATOMS:
            raise TooBig
        self.context = fmpq_mpoly_ctx.get(("x", max(1, len(self.atoms))), "lex")
        self.generators = dict(zip(self.atoms, self.context.gens(), strict=False))
        self.one = self.context.constant(1)

    def _product(self, left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
        return limited_product(left, right)

    def _power(self, base: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
        return limited_power(base, exponent)

    def fraction(self, value: sp.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Numerator and denominator, which may share a factor. Raises `KeyError` for an atom of another ring."""
        if value.is_Rational:
            return self.one * to_fmpq(value), self.one
        if not (value.is_Add or value.is_Mul):
            return (self.generators[value], self.one) if value in self.generators else self._fraction_of_power(value)
        top, bottom = self.fraction(value.args[0])
        for above, below in map(self.fraction, value.args[1:]):
            if value.is_Mul:
                top, bottom = self._product(top, above), self._product(bottom, below)
            elif below == bottom:
                top = top + above
            else:
                shared = bottom.gcd(below)
                top = self._product(top, below / shared) + self._product(above, bottom / shared)
                bottom = self._product(bottom, below / shared)
        return top, bottom

    def _fraction_of_power(self, value: sp.Expr) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        base, exponent = self._as_power(value)
        if exponent == 1:
            raise KeyError(value)
        top, bottom = self.fraction(base)
        if exponent < 0:
            top, bottom = bottom, top
        if bottom.is_zero():
            raise TooBig
        return self._power(top, abs(exponent)), self._power(bottom, abs(exponent))

    def expression(self, polynomial: fmpq_mpoly) -> sp.Expr:
        return expression_of(polynomial, self.atoms)


class _DenseRing(Ring):
    """Polynomials in one variable, of which flint can hold far longer ones."""

    def __init__(self, x: sp.Expr, highest: int | None) -> None:
        self.generators, self.one = {x: fmpq_poly([0, 1])}, fmpq_poly([1])
        self._as_power, self.highest = _as_whole_power, highest

    def _product(self, left: fmpq_poly, right: fmpq_poly) -> fmpq_poly:
        return self._power(left, 1) * right

    def _power(self, base: fmpq_poly, exponent: int) -> fmpq_poly:
        if self.highest is not None and base.degree() * exponent > self.highest:
            raise TooBig
        return base if exponent == 1 else base**exponent


def dense_fraction(value: sp.Expr, x: sp.Expr, highest: int | None = None) -> tuple[fmpq_poly, fmpq_poly] | None:
    """The `Ring.fraction` of a rational function of `x`. None if it holds another atom, or passes this degree."""
    try:
        return _DenseRing(x, highest).fraction(value)
    except (KeyError, TooBig):
        return None


def expression_of(polynomial: fmpq_mpoly | fmpz_mpoly, atoms: Sequence[sp.Expr]) -> sp.Expr:
    terms = (
        sp.Mul(to_rational(c), *(atom ** int(n) for atom, n in zip(atoms, powers, strict=False) if n))
        for powers, c in polynomial.terms()
    )
    return sp.Add(*terms)


def collect(polynomial: fmpq_mpoly, places: Sequence[int]) -> dict[Degrees, fmpq_mpoly]:
    """The coefficient of each monomial in the atoms at these places."""
    groups: dict[Degrees, dict[Degrees, fmpq]] = {}
    for degrees, coefficient in polynomial.terms():
        others = list(degrees)
        for place in places:
            others[place] = 0
        groups.setdefault(tuple(int(degrees[place]) for place in places), {})[tuple(others)] = coefficient
    return {key: polynomial.context().from_dict(terms) for key, terms in groups.items()}


def layers(polynomial: fmpq_mpoly, place: int) -> list[fmpq_mpoly]:
    """The coefficient of each power of the atom at this place, from the constant up."""
    parts, zero = collect(polynomial, [place]), polynomial * 0
    return [parts.get((n,), zero) for n in range(int(polynomial.degrees()[place]) + 1)]


def factored(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """A constant and primitive factors; irreducible unless finding those would be slow."""
    if polynomial.total_degree() > HIGHEST_SQUARE_FREE_DEGREE:
        content = reduce(fmpq.gcd, polynomial.coeffs())
        return content, [(polynomial / content, 1)]
    small = polynomial.total_degree() <= HIGHEST_FACTORED_DEGREE and len(polynomial) <= MOST_FACTORED_TERMS
    constant, factors = polynomial.factor() if small else polynomial.factor_squarefree()
    return constant, [(factor, int(count)) for factor, count in factors]


def factored_fraction(
    top: fmpq_mpoly, bottom: fmpq_mpoly, atoms: Sequence[sp.Expr]
) -> tuple[sp.Rational, list[tuple[sp.Expr, int]]]:
    """A constant, and expanded polynomials in the atoms with their powers: negative in the denominator."""
    (above, ups), (below, downs) = factored(top), factored(bottom)
    powers = ups + [(factor, -count) for factor, count in downs]
    return to_rational(above / below), [(expression_of(factor, atoms), count) for factor, count in powers]


@lru_cache(maxsize=4096)
def factors_of(value: sp.Expr) -> tuple[sp.Rational, Sequence[tuple[sp.Expr, int]]]:
    """The `factored_fraction` of a value in lowest terms; or the value as its one factor if that is too large."""
    try:
        ring = Ring(atoms_of(value))
        top, bottom = ring.fraction(value)
    except TooBig:
        return sp.S.One, [(value, 1)]
    if top.is_zero():
        return sp.S.Zero, []
    shared = top.gcd(bottom)
    return factored_fraction(top / shared, bottom / shared, ring.atoms)


def coefficients(value: sp.Expr, x: sp.Expr) -> list[sp.Expr] | None:
    """Those of a polynomial in the atom `x`, from the constant up. Other atoms count as constants."""
    try:
        ring = Ring([x, *atoms_of(value)])
        top, bottom = ring.fraction(value)
    except TooBig:
        return None
    if bottom.degrees()[0] > 0:
        return None
    divisor = ring.expression(bottom)
    return [ring.expression(layer) / divisor for layer in layers(top, 0) or [top]]


def shifted_quadratic(value: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(a, b, c), free of `x`, if the value is ax² + bx + c with a square to complete: neither a nor b is 0."""
    numbers = coefficients(value, x) or []
    if len(numbers) != 3 or numbers[1] == 0 or any(number.has(x) for number in numbers):
        return None
    return numbers[2], numbers[1], numbers[0]


def univariate(numbers: list[sp.Expr]) -> fmpq_poly | None:
    """The polynomial with these coefficients, from the constant up, if they are rational."""
    return fmpq_poly([to_fmpq(c) for c in numbers]) if all(c.is_Rational for c in numbers) else None
