"""A rational number times powers of bases: the shape in which formulas are cancelled."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cmp_to_key
from math import gcd
from typing import NamedTuple

import sympy as sp
from flint import fmpq

from exactbayes import limits
from exactbayes.calculus.algebra.exact import check_power, to_fmpq, to_rational
from exactbayes.calculus.algebra.factorials import gamma_product, prime_powers
from exactbayes.calculus.algebra.special_functions import GammaFn, Special

_LONGEST_RADICAND = 600  # in bits; sympy tries to factor whatever it takes a root of


class Monomial(NamedTuple):
    """A number times powers. A base is a prime, -1, E, a sum or an atom.

    The exponent of a prime or of -1 has no whole part.
    """

    number: fmpq
    powers: dict[sp.Expr, sp.Expr]

    def times(self, *others: Monomial) -> Monomial:
        number, powers = self.number, dict(self.powers)
        for other in others:
            number *= other.number
            for base, exponent in other.powers.items():
                powers[base] = powers[base] + exponent if base in powers else exponent
        return _reduced(number, powers)

    def raised(self, exponent: int) -> Monomial:
        if exponent == 1:
            return self
        check_power(self.number, exponent)
        return _reduced(self.number**exponent, {base: own * exponent for base, own in self.powers.items()})

    def over(self, other: Monomial) -> Monomial:
        return self.times(other.raised(-1))

    def without(self, bases: Iterable[sp.Expr]) -> Monomial:
        dropped = set(bases)
        return Monomial(self.number, {base: n for base, n in self.powers.items() if base not in dropped})

    def expression(self) -> sp.Expr:
        return multiplied(self.number, [raised(base, exponent) for base, exponent in self.powers.items()])

    @property
    def factorials(self) -> dict[sp.Expr, sp.Expr]:
        """The powers of Γ at positive whole and half-whole numbers."""
        return {base: n for base, n in self.powers.items() if is_factorial(base) and n.is_Integer}

    def evaluated(self, most_digits: int | None = None) -> Monomial:
        """With its `factorials` worked out, unless that gives too many digits."""
        factorials = self.factorials
        if not factorials:
            return self
        powers = {to_fmpq(base.args[0]): n.p for base, n in factorials.items()}
        found = gamma_product(powers, most_digits or limits.current().digits)
        if found is None:
            return self
        return self.without(factorials).times(Monomial(found[0], {sp.pi: sp.Rational(found[1], 2)}))


def constant(number: fmpq | int) -> Monomial:
    return Monomial(fmpq(number), {})


def single(base: sp.Expr, exponent: sp.Expr = sp.S.One) -> Monomial:
    return Monomial(fmpq(1), {base: exponent})


ONE, NOUGHT, MINUS = constant(1), constant(0), constant(-1)


def collected(terms: Iterable[Monomial]) -> list[Monomial]:
    """With like terms added up."""
    found: dict[frozenset[tuple[sp.Expr, sp.Expr]], Monomial] = {}
    for term in terms:
        key = frozenset(term.powers.items())
        found[key] = Monomial(term.number + found[key].number, term.powers) if key in found else term
    return [term for term in found.values() if term.number]


def summed(terms: Iterable[Monomial]) -> sp.Expr:
    return sp.Add(*(term.expression() for term in terms))


def whole_part(value: sp.Expr) -> int:
    """The floor of its rational term: 2 for n + 5/2."""
    offset = value.as_coeff_Add(rational=True)[0]
    return int(offset.p // offset.q)


def is_factorial(base: sp.Expr) -> bool:
    return isinstance(base, GammaFn) and bool(base.args[0].is_Rational and base.args[0].q <= 2 and base.args[0].p > 0)


def share_and_unit(exponent: sp.Expr) -> tuple[sp.Rational, sp.Expr]:
    """Its two factors: exponents that are rational multiples of each other have the same unit."""
    share, unit = exponent.as_content_primitive()
    return (-share, -unit) if unit.could_extract_minus_sign() else (share, unit)


def number_power(number: fmpq, exponent: sp.Expr) -> Monomial:
    """A power of a positive number, prime by prime."""
    return _reduced(fmpq(1), {sp.Integer(prime): count * exponent for prime, count in prime_powers(number)})


def _reduced(number: fmpq, powers: dict[sp.Expr, sp.Expr]) -> Monomial:
    if not number:
        return Monomial(number, {})
    for base, exponent in powers.items():
        if base.is_Integer and base.p:
            whole = whole_part(exponent)
            if whole:
                check_power(base.p, whole)
                number *= fmpq(base.p) ** whole
                powers[base] = exponent - whole
    return Monomial(number, {base: exponent for base, exponent in powers.items() if exponent is not sp.S.Zero})


def _is_long_root(base: sp.Expr, exponent: sp.Expr) -> bool:
    return bool(base.is_Integer and exponent.is_Rational and base.p.bit_length() > _LONGEST_RADICAND)


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """A power of a monomial's base."""
    if exponent is sp.S.One:
        return base
    if _is_long_root(base, exponent) or (base.is_Integer and base.p > 1 and exponent is sp.S.Half):
        return sp.Pow(base, exponent, evaluate=False)  # sympy would try to factor a prime
    return base**exponent


def multiplied(number: fmpq, factors: list[sp.Expr]) -> sp.Expr:
    roots = [factor for factor in factors if factor.is_Pow and _is_long_root(*factor.args)]
    others = [factor for factor in factors if factor not in roots]
    rest = _side_by_side(number, others)
    if rest is None:
        rest = sp.Mul(to_rational(number), *others)
    if not roots:
        return rest
    return sp.Mul(*(factor for factor in sp.Mul.make_args(rest) if factor != 1), *roots, evaluate=False)


def _side_by_side(number: fmpq, factors: list[sp.Expr]) -> sp.Expr | None:
    """The product that sympy would build, without its search; None unless only square roots of primes combine."""
    radicand, others = 1, {}
    for factor in factors:
        base = factor.base if factor.is_Pow or isinstance(factor, sp.exp) else factor
        if base.is_Integer and factor.is_Pow and factor.exp is sp.S.Half and base.p > 1 and gcd(radicand, base.p) == 1:
            radicand *= base.p
        elif base in others or base.is_Number or not _stands_alone(factor):
            return None
        else:
            others[base] = factor
    parts = list(others.values())
    if radicand > 1:
        parts.append(sp.Pow(radicand, sp.S.Half, evaluate=False))
    if not number or (len(parts) == 1 and parts[0].is_Add):
        return None
    parts.sort(key=cmp_to_key(sp.Basic.compare))
    if number != 1:
        parts.insert(0, to_rational(number))
    return sp.Mul(*parts, evaluate=False)


def _stands_alone(factor: sp.Expr) -> bool:
    """Whether sympy joins it only to another power of the same base."""
    base = factor.base if factor.is_Pow else factor
    if isinstance(base, sp.exp):
        return base is factor
    return bool(base.is_Symbol or base.is_Add or base.is_Function or base is sp.pi or isinstance(base, Special))
