"""Exact numbers: the boundary between sympy and flint, and powers that are sized before they are computed."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import sympy as sp
from flint import fmpq, fmpz

from exactbayes import limits

Exact: TypeAlias = int | fmpz | fmpq | sp.Rational

_SHORT_POWER = 1000
_LOCK = threading.Lock()
_saved_digit_limits: list[int] = []


@contextmanager
def long_integers() -> Iterator[None]:
    """Lift Python's process-wide cap on printing integers until the last thread that needs it is done."""
    with _LOCK:
        _saved_digit_limits.append(sys.get_int_max_str_digits())
        sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        with _LOCK:
            sys.set_int_max_str_digits(_saved_digit_limits.pop())


def to_fmpq(number: sp.Rational) -> fmpq:
    return fmpq(number.p, number.q)


def to_rational(number: int | fmpz | fmpq) -> sp.Rational:
    """An int, fmpz or fmpq as sympy's Rational, without reducing it again."""
    numerator, denominator = int(number.numerator), int(number.denominator)
    return sp.Integer(numerator) if denominator == 1 else sp.Rational.from_coprime_ints(numerator, denominator)


def long_product(*factors: sp.Expr) -> sp.Expr:
    """A product whose fractions meet in flint: sympy takes quadratic time to reduce long ones."""
    split = [factor.as_coeff_Mul(rational=True) for factor in factors]
    total = _times((coefficient.p, coefficient.q) for coefficient, _ in split)
    return sp.Mul(total, *(rest for _, rest in split if rest is not sp.S.One))


def long_quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """`top / bottom` for a bottom other than 0, with the rational factors divided in flint."""
    (numerator, above), (denominator, below) = (part.as_coeff_Mul(rational=True) for part in (top, bottom))
    ratio = _times([(numerator.p, numerator.q), (denominator.q, denominator.p)])
    return ratio if above is below is sp.S.One else ratio * (above / below)


def _times(fractions: Iterable[tuple[int, int]]) -> sp.Rational:
    """The product of fractions in lowest terms. An `fmpq` would reduce each again, which is slow once they are long."""
    top, bottom = fmpz(1), fmpz(1)
    for above, below in (map(fmpz, fraction) for fraction in fractions):
        if not below:
            raise ZeroDivisionError
        first, second = top.gcd(below), above.gcd(bottom)
        top, bottom = (top // first) * (above // second), (bottom // second) * (below // first)
    if bottom < 0:
        top, bottom = -top, -bottom
    return sp.Integer(int(top)) if bottom == 1 else sp.Rational.from_coprime_ints(int(top), int(bottom))


def check_power(base: Exact, exponent: Exact) -> None:
    """Refuse a power of one rational to another whose digits would pass the limit."""
    bits = max(int(base.numerator).bit_length(), int(base.denominator).bit_length()) - 1
    limits.check("digits", bits * abs(int(exponent.numerator)) // int(exponent.denominator) * 3 // 10, "a power")


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """`base**exponent`, worked out in flint for rationals. Raises `Limit` if it would have too many digits."""
    if exponent.is_Rational:
        for factor in sp.Mul.make_args(base):
            root, share = factor.as_base_exp()
            if root.is_Rational and share.is_Rational:
                check_power(root, share * exponent)
        if base.is_Rational and exponent.is_Integer and base != 0 and abs(base) != 1:
            return to_rational(to_fmpq(base) ** exponent.p)
        if base.is_Rational and base.p > 0 and abs(exponent) > _SHORT_POWER and not exponent.is_Integer:
            whole, part = divmod(exponent, 1)
            return long_product(power(base, whole), base**part)
    return base**exponent
