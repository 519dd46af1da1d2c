"""The standard kernels between two points, in the special functions. A tail is written so that nothing cancels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.kernel import sign
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import LONGEST_ANTIDERIVATIVE_RECURRENCE

Parameters = Sequence[sp.Expr]


def without_common(above: Parameters, below: Parameters) -> tuple[Parameters, Parameters]:
    """The two rows of a hypergeometric series, without the parameters that cancel."""
    up, down = Counter(above), Counter(below)
    return tuple((up - down).elements()), tuple((down - up).elements())


def hypergeometric(above: Parameters, below: Parameters, z: sp.Expr) -> sp.Expr:
    """pFq, or the elementary function that it is once equal parameters cancel."""
    above, below = without_common(above, below)
    if z == 0 or 0 in above:
        return sp.S.One
    if not below and len(above) <= 1:
        return power(reduced(1 - z), -above[0]) if above else sp.exp(z)
    return sp.hyper(above, below, z)


def no_pole(a: sp.Expr, facts: Facts) -> bool:
    """Whether it is proven to be none of 0, -1, -2, ..., where the gamma function has its poles."""
    return bool(a.is_Rational and not a.is_Integer) or sign(a, facts) == 1


def beta_mass(a: sp.Expr, b: sp.Expr, start: sp.Expr, stop: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The integral of u^(a-1) (1 - u)^(b-1). The caller sees to a > 0 from 0, and to b > 0 up to 1."""
    if (start, stop) == (0, 1):
        return BetaFn(a, b)
    if stop == 1:
        return beta_mass(b, a, sp.S.Zero, reduced(1 - start), facts)
    if sign(b, facts) == 1 and (start == 0 or sign(a, facts) == 1):
        return BetaFn(a, b) * (BetaRatio(a, b, stop) - BetaRatio(a, b, start))
    if start == 0 or no_pole(a, facts):
        before, after = (0 if u == 0 else power(u, a) * hypergeometric([a, 1 - b], [a + 1], u) for u in (start, stop))
        return (after - before) / a
    return beta_mass(b, a, 1 - stop, 1 - start, facts) if no_pole(b, facts) else None


def gamma_mass(a: sp.Expr, start: sp.Expr, stop: sp.Expr, facts: Facts) -> sp.Expr:
    """The integral of u^(a-1) exp(-u)."""
    if start == 0:
        return GammaFn(a) if stop == sp.oo else LowerGamma(a, stop)
    if stop != sp.oo and sign(a, facts) == 1:
        return LowerGamma(a, stop) - LowerGamma(a, start)
    return _gamma_tail(a, start) - (0 if stop == sp.oo else _gamma_tail(a, stop))


def _gamma_tail(a: sp.Expr, u: sp.Expr) -> sp.Expr:
    if a.is_Integer and -LONGEST_ANTIDERIVATIVE_RECURRENCE <= a <= 0:
        return -_exponential_integral(a, sp.S.NegativeOne, u)
    return UpperGamma(a, u)


def _exponential_integral(a: sp.Integer, k: sp.Expr, u: sp.Expr) -> sp.Expr:
    """An antiderivative of u^(a-1) exp(ku), for a = 0, -1, -2, ..."""
    if a == 0:
        return sp.Ei(k * u)
    return u**a * sp.exp(k * u) / a - k / a * _exponential_integral(a + 1, k, u)


def growing_mass(a: sp.Expr, k: sp.Expr, start: sp.Expr, stop: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The integral of u^(a-1) exp(ku) on a finite range, where k need not be negative."""
    if start == 0 or no_pole(a, facts):
        before, after = (0 if u == 0 else power(u, a) * hypergeometric([a], [a + 1], k * u) for u in (start, stop))
        return (after - before) / a
    if a.is_Integer and a >= -LONGEST_ANTIDERIVATIVE_RECURRENCE and sign(k, facts):
        return _exponential_integral(a, k, stop) - _exponential_integral(a, k, start)
    return None


def gaussian_mass(start: sp.Expr, stop: sp.Expr, facts: Facts) -> sp.Expr:
    """The integral of exp(-u²)."""
    if start == -sp.oo:
        share = 2 if stop == sp.oo else erfc(-stop)
    elif stop == sp.oo:
        share = erfc(start)
    elif sign(start, facts) == 1:
        share = erfc(start) - erfc(stop)
    elif sign(stop, facts) == -1:
        share = erfc(-stop) - erfc(-start)
    else:
        share = sp.erf(stop) - sp.erf(start)
    return sp.Mul(sp.sqrt(sp.pi) / 2, share)


def erfc(u: sp.Expr) -> sp.Expr:
    """erfc(u), which sympy would turn into 2 - erfc(-u)."""
    return sp.S.One if u == 0 else sp.erfc(u, evaluate=False)


def student_mass(p: sp.Expr, start: sp.Expr, stop: sp.Expr, facts: Facts) -> sp.Expr:
    """The integral of (1 + u²)^(-p)."""
    half = sp.S.Half
    infinite = start.is_infinite or stop.is_infinite
    if (start, stop) == (-sp.oo, sp.oo):
        return BetaFn(half, p - half)
    if (2 * p).is_Integer and -LONGEST_ANTIDERIVATIVE_RECURRENCE <= p <= 2:
        return student_primitive(p, stop) - student_primitive(p, start)
    if not infinite and sign(p - half, facts) != 1:
        before, after = (u * hypergeometric([half, p], [3 * half], -(u**2)) for u in (start, stop))
        return after - before
    if start == -sp.oo or (stop != sp.oo and sign(stop, facts) == -1):
        start, stop = -stop, -start
    return BetaFn(half, p - half) * (student_tail(p - half, start, facts) - student_tail(p - half, stop, facts))


def student_tail(a: sp.Expr, u: sp.Expr, facts: Facts) -> sp.Expr:
    """The share of (1 + u²)^(-a - 1/2) that lies above u."""
    if u in (0, sp.oo):
        return sp.S.Half if u == 0 else sp.S.Zero
    if side := sign(u, facts):
        return (1 - side) // 2 + side * BetaRatio(a, sp.S.Half, reduced(1 / (1 + u**2))) / 2
    return BetaRatio(a, a, (1 - u / sp.sqrt(1 + u**2)) / 2)


def student_primitive(p: sp.Rational, u: sp.Expr) -> sp.Expr:
    """An antiderivative of (1 + u²)^(-p), where 2p is whole."""
    if p == 1:
        return sp.atan(u)
    if p == sp.S.Half:
        return sp.nan if u.is_infinite else sp.log(u + sp.sqrt(1 + u**2))
    if p < 1:
        return sp.nan if u.is_infinite else (u * (1 + u**2) ** -p - 2 * p * student_primitive(p + 1, u)) / (1 - 2 * p)
    if 2 * p == 3:
        return sp.sign(u) if u.is_infinite else u / sp.sqrt(1 + u**2)
    edge = 0 if u.is_infinite else u * (1 + u**2) ** (1 - p)
    return (edge + (2 * p - 3) * student_primitive(p - 1, u)) / (2 * p - 2)
