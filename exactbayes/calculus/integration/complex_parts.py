"""The real part of a formula in one complex number, written in real functions.

The number is a symbol, and all else in the formula is real. Each part of the formula is carried as (a + ib) exp(iθ), so
that powers and exponentials only add to θ. At z = exp(it), the real part of exp(5z) is exp(5 cos t) cos(5 sin t).
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import depends_on, reduced
from exactbayes.calculus.proving.facts import Facts

_HIGHEST_MULTIPLIED_POWER = 4


class NoRealForm(Exception):
    """The complex number is inside a function other than a power, an exponential or a logarithm."""


class Complex(NamedTuple):
    """(real + i imaginary) exp(i angle)."""

    real: sp.Expr
    imaginary: sp.Expr = sp.S.Zero
    angle: sp.Expr = sp.S.Zero

    def times(self, other: Complex) -> Complex:
        real = self.real * other.real - self.imaginary * other.imaginary
        return Complex(real, self.real * other.imaginary + self.imaginary * other.real, self.angle + other.angle)

    def parts(self) -> tuple[sp.Expr, sp.Expr]:
        """The real and the imaginary part of the whole."""
        turned = self.times(Complex(sp.cos(self.angle), sp.sin(self.angle)))
        return turned.real, turned.imaginary


class RealParts:
    """Where the symbol `z` has this value. Powers and logarithms take their principal values."""

    def __init__(self, z: sp.Symbol, value: Complex, facts: Facts) -> None:
        self.z, self.value, self.facts = z, value, facts
        self.divisors: list[sp.Expr] = []
        """What must not be 0 for the parts so far to hold."""

    def of(self, formula: sp.Expr, angle: sp.Expr) -> sp.Expr:
        """The real part of the formula times exp(i angle)."""
        terms = (self._read(term).times(Complex(sp.S.One, angle=angle)) for term in sp.Add.make_args(formula))
        return sp.Add(*(_without_squared_sines(term.parts()[0]) for term in terms))

    def _read(self, formula: sp.Expr) -> Complex:
        if formula == self.z:
            return self.value
        if not depends_on(formula, self.z):
            return Complex(formula)
        if formula.is_Add:
            reals, imaginaries = zip(*(self._read(term).parts() for term in formula.args), strict=True)
            return Complex(sp.Add(*reals), sp.Add(*imaginaries))
        if formula.is_Mul:
            return reduce(Complex.times, map(self._read, formula.args))
        if isinstance(formula, sp.exp):
            real, imaginary = self._read(formula.exp).parts()
            return Complex(sp.exp(real), angle=imaginary)
        if isinstance(formula, sp.log):
            square, angle = self._polar(*self._read(formula.args[0]).parts())
            return Complex(sp.log(square) / 2, angle)
        if formula.is_Pow and not depends_on(formula.exp, self.z):
            return self._power(self._read(formula.base), formula.exp)
        raise NoRealForm

    def _power(self, base: Complex, exponent: sp.Expr) -> Complex:
        if base.imaginary == 0 and self.facts.whole(exponent):
            return Complex(base.real**exponent, angle=base.angle * exponent)
        if exponent.is_Integer and abs(exponent) <= _HIGHEST_MULTIPLIED_POWER:
            if exponent < 0:
                square = self._squared_size(base.real, base.imaginary)
                self.divisors.append(square)
                base = Complex(base.real / square, -base.imaginary / square, -base.angle)
            return reduce(Complex.times, [base] * abs(exponent.p))
        square, angle = self._polar(*base.parts())
        return Complex(square ** (exponent / 2), angle=angle * exponent)

    def _squared_size(self, real: sp.Expr, imaginary: sp.Expr) -> sp.Expr:
        return _without_squared_sines(real**2 + imaginary**2)

    def _polar(self, real: sp.Expr, imaginary: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The square of the size, and the angle between -π and π."""
        square = self._squared_size(real, imaginary)
        if self.facts.positive(real):
            return square, sp.atan(reduced(imaginary / real))
        for side in (1, -1):
            if self.facts.positive(side * imaginary):
                return square, side * sp.pi / 2 - sp.atan(reduced(real / imaginary))
        self.divisors.append(sp.sqrt(square) + real)
        return square, 2 * sp.atan(imaginary / (sp.sqrt(square) + real))


def times_wave(cosines: dict[sp.Expr, sp.Expr], wave: sp.Expr, power: int) -> dict[sp.Expr, sp.Expr]:
    """A sum of cosines, as the weight of each angle, times a power of a sine or a cosine."""
    angle = wave.args[0] - (sp.pi / 2 if isinstance(wave, sp.sin) else 0)
    for _ in range(power):
        before, cosines = cosines, {}
        for old, weight in before.items():
            for new in (old + angle, old - angle):
                new = -new if new.could_extract_minus_sign() else new
                cosines[new] = cosines.get(new, 0) + weight / 2
    return cosines


def _without_squared_sines(value: sp.Expr) -> sp.Expr:
    """The value with sin² as 1 - cos², if that makes it shorter."""
    top, bottom = sp.fraction(reduced(value))
    top = sp.expand_mul(sp.expand_multinomial(top, deep=False), deep=False)
    powers = (part for part in top.atoms(sp.Pow) if isinstance(part.base, sp.sin) and part.exp.is_Integer)
    cosines = {
        part: part.base ** (part.exp % 2) * (1 - sp.cos(part.base.args[0]) ** 2) ** (part.exp // 2)
        for part in powers
        if part.exp > 1
    }
    return min(value, reduced(top.xreplace(cosines) / bottom), key=sp.count_ops)
