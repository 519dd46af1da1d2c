"""Arithmetic on rational functions, and what can be read off an expression's shape without multiplying it out.

A `Field` keeps the fractions of a `Ring` in lowest terms, and also sees x^(3/2) as a power of sqrt(x) and
exp(-x) as one of exp(x). So `reduced` makes exp(x)/(exp(x) + 1) of 1/(1 + exp(-x)).
"""

from __future__ import annotations

from functools import lru_cache
from math import prod

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_poly

from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.polynomials import (
    Ring,
    TooBig,
    atoms_of,
    dense_fraction,
    factored_fraction,
    layers,
    limited_power,
    limited_product,
)
from exactbayes.cutoffs import HIGHEST_OPENED_CONSTANT_POWER, MOST_EXPANDED_TERMS


class RationalFunction:
    """A quotient of two `fmpq_mpoly`, in lowest terms. It mixes with int and fmpq."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        if not bottom.is_one():
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.top, self.bottom = top, bottom

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __add__(self, other: RationalFunction | fmpq | int) -> RationalFunction:
        if not isinstance(other, RationalFunction):
            return RationalFunction(self.top + self.bottom * other, self.bottom)
        common = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom / common, other.bottom / common
        top = limited_product(self.top, theirs) + limited_product(other.top, mine)
        return RationalFunction(top, limited_product(self.bottom, theirs))

    def __mul__(self, other: RationalFunction | fmpq | int) -> RationalFunction:
        if not isinstance(other, RationalFunction):
            return RationalFunction(self.top * other, self.bottom)
        return RationalFunction(limited_product(self.top, other.top), limited_product(self.bottom, other.bottom))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> RationalFunction:
        return self * -1

    def __sub__(self, other: RationalFunction | fmpq | int) -> RationalFunction:
        return self.__add__(-other)

    def __rsub__(self, other: RationalFunction | fmpq | int) -> RationalFunction:
        return -self + other

    def __truediv__(self, other: RationalFunction | fmpq | int) -> RationalFunction:
        return self * (other**-1 if isinstance(other, RationalFunction) else 1 / fmpq(other))

    def __rtruediv__(self, other: RationalFunction | fmpq | int) -> RationalFunction:
        return self**-1 * other

    def __pow__(self, exponent: int) -> RationalFunction:
        if exponent < 0:
            return RationalFunction(self.bottom, self.top) ** -exponent
        return RationalFunction(limited_power(self.top, exponent), limited_power(self.bottom, exponent))


class Field:
    """The rational functions of all that these expressions hold. An element is a `RationalFunction` or an `fmpq`."""

    def __init__(self, *expressions: sp.Expr, x: sp.Symbol | None = None) -> None:
        self.x = x
        found = dict.fromkeys(atom for value in expressions for atom in atoms_of(value, self._as_power) if atom != x)
        others = sorted(found, key=sp.default_sort_key)
        self.atoms = others if x is None else [x, *others]
        self.numeric = not others
        self._ring = Ring(self.atoms, self._as_power)

    def _as_power(self, value: sp.Expr) -> tuple[sp.Expr, int]:
        is_power = value.is_Pow and value.exp.is_Rational
        if is_power and (abs(value.exp.p) <= HIGHEST_OPENED_CONSTANT_POWER or depends_on(value, self.x)):
            return value.base ** sp.Rational(1, value.exp.q), value.exp.p
        if isinstance(value, sp.exp) and value.exp.could_extract_minus_sign():
            return sp.exp(-value.exp), -1
        return value, 1

    def of(self, value: sp.Expr) -> RationalFunction | fmpq:
        return to_fmpq(value) if value.is_Rational else self.ratio(value)

    def ratio(self, value: sp.Expr) -> RationalFunction:
        top, bottom = self._ring.fraction(value)
        if len(top) > MOST_EXPANDED_TERMS:
            raise TooBig
        return RationalFunction(top, bottom)

    def dense(self, polynomial: sp.Expr) -> fmpq_poly:
        """A polynomial in `x` with rational coefficients."""
        fraction = dense_fraction(polynomial, self.x)
        assert fraction is not None and fraction[1].is_one()
        return fraction[0]

    def coefficients(self, polynomial: sp.Expr) -> list[RationalFunction | fmpq]:
        """Those of a polynomial in `x`, from the constant term up."""
        if self.numeric:
            return list(self.dense(polynomial).coeffs())
        ratio = self.ratio(polynomial)
        return [RationalFunction(layer, ratio.bottom) if layer else fmpq() for layer in layers(ratio.top, 0)]

    def factors(self, element: RationalFunction | fmpq) -> tuple[sp.Rational, list[tuple[sp.Expr, int]]]:
        """A number, and irreducible factors (if the polynomials are small) with their multiplicities."""
        if isinstance(element, RationalFunction):
            return factored_fraction(element.top, element.bottom, self.atoms)
        return to_rational(element), []

    def expression(self, element: RationalFunction | fmpq) -> sp.Expr:
        number, factors = self.factors(element)
        return sp.Mul(number, *(factor**times for factor, times in factors))


@lru_cache(maxsize=4096)
def reduced(value: sp.Expr) -> sp.Expr:
    """One fraction in lowest terms, factored; or the value as it stands if that is too large."""
    if value.is_Atom:
        return value
    try:
        field = Field(value)
        return field.expression(field.of(value))
    except TooBig:
        return value


def vanishes(value: sp.Expr) -> bool:
    """Whether it is 0 as a rational function of its atoms."""
    # Squares of roots come undone on the way back to sympy, so the second pass can cancel more.
    return bool(reduced(reduced(value)) == 0)


def depends_on(value: sp.Basic, x: sp.Symbol | None) -> bool:
    """Whether `x` occurs in it, free or bound."""
    return value == x or any(depends_on(part, x) for part in value.args)


def split(value: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The factors without `x`, and those with it."""
    factors = sp.Mul.make_args(value)
    varying = [factor for factor in factors if depends_on(factor, x)]
    return sp.Mul(*(factor for factor in factors if factor not in varying)), sp.Mul(*varying)


def natural(value: sp.Expr) -> bool:
    return bool(value.is_Integer and value.p >= 0)


def degree(value: sp.Expr, x: sp.Symbol) -> int | None:
    """A bound on the degree, without expanding. None if it is not written as a polynomial."""
    if value.is_Add or value.is_Mul:
        degrees = [degree(part, x) for part in value.args]
        known = [each for each in degrees if each is not None]
        if len(known) < len(degrees):
            return None
        return max(known) if value.is_Add else sum(known)
    if value.is_Pow and natural(value.exp):
        inner = degree(value.base, x)
        return None if inner is None else inner * int(value.exp)
    if value == x:
        return 1
    return None if depends_on(value, x) else 0


@lru_cache(maxsize=4096)
def line(value: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and the intercept, if it is of degree one."""
    if degree(value, x) != 1:
        return None
    intercept = at(value, x, sp.S.Zero)
    return reduced(at(value, x, sp.S.One) - intercept), intercept


def at(value: sp.Expr, x: sp.Expr, point: sp.Expr) -> sp.Expr:
    """The value at a point. Powers are sized first, and special functions are left unexpanded, so it cannot stall."""
    if value == x:
        return point
    arguments = [at(part, x, point) for part in value.args]
    if all(new is old for new, old in zip(arguments, value.args, strict=True)):
        return value
    if isinstance(value, sp.polygamma | sp.zeta | sp.harmonic | sp.erfc | sp.besseli | sp.besselk):
        return value.func(*arguments, evaluate=False)
    if (value.is_Add or value.is_Mul) and all(part.is_Rational for part in arguments):
        return to_rational((sum if value.is_Add else prod)(map(to_fmpq, arguments)))  # sympy reduces long ones slowly
    return power(*arguments) if value.is_Pow else value.func(*arguments)
