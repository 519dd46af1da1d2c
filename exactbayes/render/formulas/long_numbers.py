"""Long whole numbers: as powers where they are such, since sympy multiplies 20^237 out."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from math import gcd, prod

import sympy as sp
from flint import fmpz

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.decimals import digit_count, is_short_decimal
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.notation import Notation

_SHORT = 15  # digits that are easier to read than a power


def whole_factors(number: int, notation: Notation) -> list[Form]:
    """The factors to print for a whole number; none for 1."""
    if number == 1:
        return []
    powers = _powers(number) if notation.longest is not None else None
    return [
        f.Number(str(fmpz(base))) if exponent == 1 else f.Power(f.Number(str(base)), f.Number(str(exponent)))
        for base, exponent in powers or [(number, 1)]
    ]


def is_long(number: sp.Rational, longest: int | None) -> bool:
    """Whether it has more digits than this, and no short form."""
    parts = (abs(number.p), number.q)
    return longest is not None and any(_digits(part) > longest and not _powers(part) for part in parts)


def is_long_fraction(number: sp.Rational, longest: int | None) -> bool:
    """Whether it has more digits than this, above and below the line together, and no short form."""
    parts = (abs(number.p), number.q)
    if longest is None or 1 in parts or any(map(_powers, parts)):
        return False
    return sum(map(digit_count, parts)) > longest


def is_rounded(value: sp.Basic, notation: Notation) -> bool:
    """Whether its printed form is only near it."""
    return value.has(Implicit) or any(is_long(number, notation.longest) for number in value.atoms(sp.Rational))


def shared_digits(value: sp.Basic, longest: int | None) -> int:
    """The most leading digits that two of its long numbers have in common. Their difference loses that many."""
    sizes = sorted({abs(to_fmpq(number)) for number in value.atoms(sp.Rational) if is_long(number, longest)})
    return max((_digits(int((high / (high - low)).floor())) for low, high in pairwise(sizes)), default=0)


def _digits(number: int) -> int:
    return number.bit_length() * 3 // 10


@lru_cache(maxsize=64)
def _powers(number: int) -> list[tuple[int, int]] | None:
    """The number as a power times one other factor, if it is long and has such a form."""
    if _digits(number) <= _SHORT:
        return None
    rest, large = fmpz(number), {}
    if _digits(number) < 400 and len(figures := str(rest).rstrip("0")) <= _SHORT / 2:
        tens = (10, len(str(rest)) - len(figures))
        return [tens] if figures == "1" else [(int(figures), 1), tens]
    small_primes = rest.gcd(fmpz.primorial_ui(10_000))
    if small_primes.bit_length() > 100:
        return None
    from exactbayes.calculus.algebra.factorials import valuation

    for prime, _ in small_primes.factor():
        count = valuation(rest, prime)
        if _digits(int(prime**count)) > 4:
            large[int(prime)] = count
            rest //= prime**count
    if _digits(int(rest)) > _SHORT / 2 or not large:
        return None
    common = gcd(*large.values())
    if common > 1 and _digits(number) < _SHORT * common / 2:
        powers = [(prod(prime ** (count // common) for prime, count in large.items()), common)]
    else:
        powers = list(large.items())
    factors = powers if rest == 1 else [(int(rest), 1), *powers]
    return factors if len(factors) <= 2 else None


def decimal_square(value: sp.Expr) -> sp.Expr | None:
    """The short decimal that it is the root of: sympy writes sqrt(0.0041) as sqrt(41)/100."""
    scale, root = value.as_coeff_Mul()
    if not (root.is_Pow and root.base.is_Rational and root.exp is sp.S.Half and scale > 0):
        return None
    square = scale**2 * root.base
    return square if is_short_decimal(square) else None
