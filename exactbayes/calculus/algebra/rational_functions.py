"""Rational functions of symbols, and of whatever else an expression holds, in flint."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_poly

from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.polynomials import Ring, TooBig, factored, product, raised

_HIGHEST_POWER = 100  # above it, a power of constants stays as it is written


class Ratio:
    """A quotient of two `fmpq_mpoly`, in lowest terms. It mixes with int and fmpq."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: Any, bottom: Any) -> None:
        if not bottom.is_one():
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.top, self.bottom = top, bottom

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __add__(self, other: Any) -> Ratio:
        if not isinstance(other, Ratio):
            return Ratio(self.top + self.bottom * other, self.bottom)
        common = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom / common, other.bottom / common
        return Ratio(product(self.top, theirs) + product(other.top, mine), product(self.bottom, theirs))

    def __mul__(self, other: Any) -> Ratio:
        if not isinstance(other, Ratio):
            return Ratio(self.top * other, self.bottom)
        return Ratio(product(self.top, other.top), product(self.bottom, other.bottom))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Ratio:
        return self * -1

    def __sub__(self, other: Any) -> Ratio:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (other**-1 if isinstance(other, Ratio) else 1 / fmpq(other))

    def __rtruediv__(self, other: Any) -> Any:
        return self**-1 * other

    def __pow__(self, exponent: int) -> Ratio:
        if exponent < 0:
            return Ratio(self.bottom, self.top) ** -exponent
        return Ratio(raised(self.top, exponent), raised(self.bottom, exponent))


class Field:
    """The rational functions of all that these expressions hold. An element is a `Ratio` or an `fmpq`."""

    def __init__(self, *expressions: sp.Expr, x: sp.Symbol | None = None) -> None:
        self.x = x
        found = {atom for expression in expressions for atom in self._atoms(expression)}
        self.atoms = sorted(found - {x}, key=sp.default_sort_key)
        self.numeric = not self.atoms
        if x is not None:
            self.atoms.insert(0, x)
        self._ring = Ring(self.atoms)
        self._elements = {atom: Ratio(generator, self._ring.one) for atom, generator in self._ring.generators.items()}

    def _as_power(self, value: sp.Expr) -> tuple[sp.Expr, int]:
        if value.is_Pow and value.exp.is_Rational and (abs(value.exp.p) <= _HIGHEST_POWER or holds(value, self.x)):
            return value.base ** sp.Rational(1, value.exp.q), value.exp.p
        if isinstance(value, sp.exp) and value.exp.could_extract_minus_sign():
            return sp.exp(-value.exp), -1
        return value, 1

    def _atoms(self, value: sp.Expr) -> Iterator[sp.Expr]:
        if value.is_Add or value.is_Mul:
            for part in value.args:
                yield from self._atoms(part)
        elif not value.is_Rational:
            base, exponent = self._as_power(value)
            yield from (value,) if exponent == 1 else self._atoms(base)

    def of(self, value: sp.Expr, elements: dict[sp.Expr, Any] | None = None) -> Any:
        if value.is_Rational:
            return to_fmpq(value)
        if value.is_Add or value.is_Mul:
            return reduce(add if value.is_Add else mul, (self.of(part, elements) for part in value.args))
        base, exponent = self._as_power(value)
        return (elements or self._elements)[value] if exponent == 1 else self.of(base, elements) ** exponent

    def ratio(self, value: sp.Expr) -> Ratio:
        element = self.of(value)
        return element if isinstance(element, Ratio) else Ratio(self._ring.one * element, self._ring.one)

    def dense(self, polynomial: sp.Expr) -> fmpq_poly:
        """A polynomial in `x` with rational coefficients."""
        return fmpq_poly(self.of(polynomial, {self.x: fmpq_poly([0, 1])}))

    def coefficients(self, polynomial: sp.Expr) -> list[Any]:
        """Of a polynomial in `x`, from the constant term up."""
        if self.numeric:
            return list(self.dense(polynomial).coeffs())
        ratio = self.ratio(polynomial)
        parts = self.collect(ratio.top, [0])
        top = max((degrees[0] for degrees in parts), default=-1)
        return [Ratio(parts[(j,)], ratio.bottom) if (j,) in parts else fmpq() for j in range(top + 1)]

    def collect(self, polynomial: Any, places: list[int]) -> dict[tuple[int, ...], Any]:
        """The coefficient of each monomial in the atoms at these places."""
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
        for degrees, coefficient in polynomial.terms():
            others = tuple(0 if place in places else degree for place, degree in enumerate(degrees))
            groups.setdefault(tuple(int(degrees[place]) for place in places), {})[others] = coefficient
        return {key: self._ring.context.from_dict(terms) for key, terms in groups.items()}

    def factors(self, element: Any) -> tuple[sp.Rational, list[tuple[sp.Expr, int]]]:
        """A number, and irreducible factors (if the polynomials are small) with their multiplicities."""
        if not isinstance(element, Ratio):
            return to_rational(element), []
        number, found = fmpq(1), []
        for side, polynomial in ((1, element.top), (-1, element.bottom)):
            content, parts = factored(polynomial)
            number *= content**side
            found += [(self._ring.expression(part), side * times) for part, times in parts]
        return to_rational(number), found

    def expression(self, element: Any) -> sp.Expr:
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
    # Squares of roots come undone on the way back to sympy, so the second pass can cancel more.
    return bool(reduced(reduced(value)) == 0)


def holds(value: sp.Basic, x: sp.Symbol | None) -> bool:
    return value == x or any(holds(part, x) for part in value.args)


def split(value: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The factors without `x`, and those with it."""
    factors = sp.Mul.make_args(value)
    varying = [factor for factor in factors if holds(factor, x)]
    return sp.Mul(*(factor for factor in factors if factor not in varying)), sp.Mul(*varying)


def natural(value: sp.Expr) -> bool:
    return bool(value.is_Integer and value.p >= 0)


def degree(value: sp.Expr, x: sp.Symbol) -> int | None:
    """A bound on the degree, without expanding. None if it is not written as a polynomial."""
    if value.is_Add or value.is_Mul:
        degrees = [degree(part, x) for part in value.args]
        known = [each for each in degrees if each is not None]
        return None if len(known) < len(degrees) else max(known) if value.is_Add else sum(known)
    if value.is_Pow and natural(value.exp):
        inner = degree(value.base, x)
        return None if inner is None else inner * int(value.exp)
    return 1 if value == x else None if holds(value, x) else 0


@lru_cache(maxsize=4096)
def line(value: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and the intercept, if it is of degree one."""
    if degree(value, x) != 1:
        return None
    intercept = at(value, x, sp.S.Zero)
    return reduced(at(value, x, sp.S.One) - intercept), intercept


def at(value: sp.Expr, x: sp.Expr, point: sp.Expr) -> sp.Expr:
    """Substitution that sizes powers first, and that sympy's expansions of special values cannot stall."""
    if value == x:
        return point
    arguments = [at(part, x, point) for part in value.args]
    if all(new is old for new, old in zip(arguments, value.args, strict=True)):
        return value
    if isinstance(value, sp.polygamma | sp.zeta | sp.harmonic | sp.erfc | sp.besseli | sp.besselk):
        return value.func(*arguments, evaluate=False)
    return power(*arguments) if value.is_Pow else value.func(*arguments)
