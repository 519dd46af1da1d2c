"""Special functions at arguments where they are something simpler.

Each has one rule, which declines with None. Most write out a series that ends: Γ(3, x) is 2 exp(-x) (1 + x + x²/2).
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod

import sympy as sp
from flint import arb, fmpq, fmpz

from exactbayes.calculus.algebra.exact import power, to_fmpq, to_rational
from exactbayes.calculus.algebra.factorials import prime_powers, reciprocal_powers, rising, series
from exactbayes.calculus.algebra.products import whole_part
from exactbayes.calculus.algebra.special_functions import BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import (
    MOST_NUMERIC_SPECIAL_TERMS,
    MOST_SPECIAL_TERMS,
    MOST_SPECIAL_VALUE_BITS,
    MOST_SYMBOLIC_SPECIAL_TERMS,
)


def rewritten(value: sp.Expr, facts: Facts) -> sp.Expr | None:
    """An equal expression of simpler functions, if there is one of moderate size."""
    rule = _RULES.get(value.func)
    return rule(*value.args, facts=facts) if rule else None


def _series(uppers: list[sp.Expr], lowers: list[sp.Expr], z: sp.Expr, count: int) -> sp.Expr | None:
    """The first terms of the sum over j of z^j times rising factorials of the uppers over those of the lowers."""
    if all(part.is_Rational for part in (*uppers, *lowers, z)):
        above, below, step = list(map(to_fmpq, uppers)), list(map(to_fmpq, lowers)), to_fmpq(z)
        if count > MOST_NUMERIC_SPECIAL_TERMS or count * step.height_bits() > MOST_SPECIAL_VALUE_BITS:
            return None
        return to_rational(series(lambda j: step * prod(a + j for a in above) / prod(b + j for b in below), count))
    if count > (
        MOST_SPECIAL_TERMS if all(part.is_Rational for part in (*uppers, *lowers)) else MOST_SYMBOLIC_SPECIAL_TERMS
    ):
        return None
    terms = [sp.S.One]
    for j in range(count - 1):
        terms.append(sp.Mul(terms[-1], z, *(a + j for a in uppers), *(1 / (b + j) for b in lowers)))
    return sp.Add(*terms[:count])


def _gamma(a: sp.Expr, facts: Facts) -> sp.Expr | None:
    if a.is_Rational and -MOST_NUMERIC_SPECIAL_TERMS < a < 0 and not a.is_Integer:
        count = -(a.p // a.q)
        return GammaFn(a + count) / to_rational(rising(to_fmpq(a), count))
    return None


def _choose(n: sp.Expr, k: sp.Expr, facts: Facts) -> sp.Expr | None:
    if facts.whole(k) and (facts.positive(-k) or (facts.whole(n) and facts.nonnegative(n) and facts.positive(k - n))):
        return sp.S.Zero
    if k.is_Integer and n.is_Rational and n < k - 1 and k.p <= MOST_NUMERIC_SPECIAL_TERMS:
        return to_rational(rising(to_fmpq(n - k + 1), k.p)) / GammaFn(k + 1)
    if k.is_Integer and k.p <= 6 and not n.is_Rational:
        return sp.Mul(*(n - j for j in range(k.p)), 1 / GammaFn(k + 1))
    return None


def _lower_gamma(a: sp.Expr, x: sp.Expr, facts: Facts) -> sp.Expr | None:
    upper = _upper_gamma(a, x, facts) if facts.positive(a) else None
    return None if upper is None else GammaFn(a) - upper


def _upper_gamma(a: sp.Expr, x: sp.Expr, facts: Facts) -> sp.Expr | None:
    if x is sp.oo:
        return sp.S.Zero
    if x == 0:
        return GammaFn(a) if facts.positive(a) else None
    if a.is_Integer and a.p > 0:
        total = _series([], [sp.S.One], x, a.p)
        return None if total is None else sp.Mul(GammaFn(a), sp.exp(-x), total)
    if a.is_Rational and a.q == 2 and -MOST_SYMBOLIC_SPECIAL_TERMS < a < 0:
        return (UpperGamma(a + 1, x) - x**a * sp.exp(-x)) / a
    if a.is_Rational and a.q == 2 and 0 < a < MOST_SPECIAL_TERMS:
        total = _series([], [sp.Rational(3, 2)], x, a.p // 2)
        return GammaFn(a) * (sp.erfc(sp.sqrt(x)) + 2 * sp.sqrt(x) * sp.exp(-x) * total / sp.sqrt(sp.pi))
    return None


def _beta_ratio(a: sp.Expr, b: sp.Expr, x: sp.Expr, facts: Facts) -> sp.Expr | None:
    if x in (0, 1) or (a == b and x is sp.S.Half):
        return x
    if a == b == sp.S.Half:
        return a + sp.asin(2 * x - 1) / sp.pi
    sides = [(a, b, x, False), (b, a, 1 - x, True)]
    for first, count, point, mirrored in sorted((s for s in sides if s[1].is_Integer), key=lambda side: side[1]):
        if (
            point.is_Rational
            and first.is_Rational
            and first * to_fmpq(point).height_bits() > MOST_SPECIAL_VALUE_BITS // 4
        ):
            return None
        total = _series([first], [sp.S.One], 1 - point, count.p) if count > 0 else None
        if total is not None:
            if point.is_Rational and first.is_Integer:
                share = to_fmpq(point) ** first.p * to_fmpq(total)
                return to_rational(1 - share if mirrored else share)
            return 1 - power(point, first) * total if mirrored else power(point, first) * total
    return None


def _hyper(uppers: sp.Tuple, lowers: sp.Tuple, z: sp.Expr, facts: Facts) -> sp.Expr | None:
    if z == 0:
        return sp.S.One
    ends = [-a.p for a in uppers if a.is_Integer and a.p <= 0]
    if ends:
        if any(b.is_Integer and -min(ends) < b.p <= 0 for b in lowers):
            return None
        return _series(list(uppers), [*lowers, sp.S.One], z, min(ends) + 1)
    shape = len(uppers), len(lowers)
    if shape == (0, 0):
        return sp.exp(z)
    if shape == (1, 0):
        return (1 - z) ** -uppers[0]
    if shape == (1, 1) and (uppers[0] - lowers[0]).is_Integer and uppers[0] - lowers[0] > 0:
        total = _hyper(sp.Tuple(lowers[0] - uppers[0]), lowers, -z, facts)  # Kummer's transformation
        return None if total is None else sp.exp(z) * total
    if shape == (2, 1):
        (a, b), (c,) = uppers, lowers
        if z == 1 and all(facts.positive(part) for part in (c - a - b, c - a, c - b, c)):
            return GammaFn(c) * GammaFn(c - a - b) / (GammaFn(c - a) * GammaFn(c - b))
        if any(part.is_Integer and part <= 0 for part in (c - a, c - b)) and facts.positive(1 - z):
            total = _hyper(sp.Tuple(c - a, c - b), lowers, z, facts)  # Euler's transformation
            return None if total is None else (1 - z) ** (c - a - b) * total
    return None


def _polygamma(order: sp.Expr, a: sp.Expr, facts: Facts) -> sp.Expr | None:
    if not order.is_Integer or not 0 <= order <= MOST_SPECIAL_TERMS:
        return None
    count = whole_part(a)
    if count > 0 and not facts.positive(a - count):
        count -= 1
    start = a - count
    if start in (1, sp.S.Half):
        known = sp.polygamma(order, start)
        if count == 0:
            return None if known.has(sp.polygamma) else known
    elif count <= 0 or not facts.positive(start):
        return None
    total = _reciprocals(start, count, order + 1)
    factor = (-1) ** order * GammaFn(order + 1)
    return None if total is None else sp.polygamma(order, start, evaluate=False) + factor * total


def _reciprocals(start: sp.Expr, count: int, exponent: sp.Expr) -> sp.Expr | None:
    if start.is_Rational and exponent.is_Integer and 0 <= count * abs(exponent) <= MOST_NUMERIC_SPECIAL_TERMS:
        return to_rational(reciprocal_powers(to_fmpq(start), count, exponent.p) if count else fmpq(0))
    return sp.Add(*((start + j) ** -exponent for j in range(count))) if 0 <= count <= MOST_SPECIAL_TERMS else None


def _harmonic(n: sp.Expr, exponent: sp.Expr = sp.S.One, *, facts: Facts) -> sp.Expr | None:
    if n.is_Integer:
        return _reciprocals(sp.S.One, n.p, exponent)
    return sp.polygamma(0, n + 1, evaluate=False) + sp.EulerGamma if exponent == 1 else None


def _zeta(s: sp.Expr, start: sp.Expr | None = None, *, facts: Facts) -> sp.Expr | None:
    if start is None:
        return sp.zeta(s) if s.is_Integer and 0 < s <= MOST_SPECIAL_TERMS and s.p % 2 == 0 else None
    head = _reciprocals(sp.S.One, start.p - 1, s) if start.is_Integer else None
    return None if head is None else sp.zeta(s, evaluate=False) - head


def _bessel_k(order: sp.Expr, z: sp.Expr, facts: Facts) -> sp.Expr | None:
    if not order.is_Rational or order.q != 2 or not facts.positive(z):
        return sp.besselk(-order, z) if order.could_extract_minus_sign() else None
    n = sp.Integer(abs(order.p) // 2)
    total = _series([-n, n + 1], [sp.S.One], -1 / (2 * z), n.p + 1)
    return None if total is None else sp.sqrt(sp.pi / (2 * z)) * sp.exp(-z) * total


def _bessel_i(order: sp.Expr, z: sp.Expr, facts: Facts) -> sp.Expr | None:
    if facts.whole(order) and order.could_extract_minus_sign():
        return sp.besseli(-order, z, evaluate=False)
    if not order.is_Rational or order.q != 2 or not -1 < order < MOST_SYMBOLIC_SPECIAL_TERMS or not facts.positive(z):
        return None
    if order < 1:
        return (sp.exp(z) - 2 * order * sp.exp(-z)) / sp.sqrt(2 * sp.pi * z)
    return sp.besseli(order - 2, z, evaluate=False) - 2 * (order - 1) / z * sp.besseli(order - 1, z, evaluate=False)


def _inverse_erf(y: sp.Expr, facts: Facts) -> sp.Expr | None:
    return -sp.erfinv(-y) if facts.positive(-y) else None


def _atan(x: sp.Expr, facts: Facts) -> sp.Expr | None:
    """atan(p/q) as the sum of the angles of the Gaussian primes in q + ip, which have no relation among them."""
    if not x.is_Rational or x.p.bit_length() + x.q.bit_length() > 40:
        return None
    angles, rest = [], arb(to_fmpq(x)).atan()
    for prime, count in prime_powers(fmpq(x.p**2 + x.q**2)):
        if prime > 2:
            a, b = prime, int(fmpz(prime - 1).sqrtmod(prime))
            while a * a > prime:  # Cornacchia's algorithm, for a^2 + b^2 = prime
                a, b = b, a % b
            count *= 1 if (x.q * b - x.p * a) % prime == 0 else -1
            angles.append(count * sp.atan(sp.Rational(b, a)))
            rest -= count * arb(fmpq(b, a)).atan()
    eighths = (4 * rest / arb.pi()).unique_fmpz()
    found = None if eighths is None else sp.Add(*angles, int(eighths) * sp.pi / 4)
    return None if found == sp.atan(x) else found


_RULES: dict[type, Callable[..., sp.Expr | None]] = {
    GammaFn: _gamma,
    Choose: _choose,
    LowerGamma: _lower_gamma,
    UpperGamma: _upper_gamma,
    BetaRatio: _beta_ratio,
    sp.atan: _atan,
    sp.hyper: _hyper,
    sp.polygamma: _polygamma,
    sp.harmonic: _harmonic,
    sp.zeta: _zeta,
    sp.erfinv: _inverse_erf,
    sp.besseli: _bessel_i,
    sp.besselk: _bessel_k,
}
