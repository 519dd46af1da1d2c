"""Roughly the effort of reading an expression, by which one of several equal ones is chosen."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma

_HEAVY = {GammaFn: 4, BetaFn: 6, Choose: 4, LowerGamma: 20, UpperGamma: 20, BetaRatio: 24, sp.hyper: 24}
_HEAVY |= {sp.polygamma: 10, sp.harmonic: 8, sp.zeta: 6, sp.besselk: 12, sp.Abs: 5, sp.Min: 5, sp.Max: 5}
_LONG_NAME = 20  # as a statistic of the data has


@lru_cache(maxsize=16384)
def size(value: sp.Basic) -> float:
    if value.is_Rational:
        bits = value.p.bit_length() + value.q.bit_length()
        return float((0.5 if bits == 2 else 1) + (value.q > 1) + (value.p < 0) / 8 + bits / 8)
    if value.is_Symbol:
        return 1.0 if len(value.name) < _LONG_NAME else 3.0
    if value.is_Pow and value.exp.is_Rational and value.exp.p < 0:
        return size(value.base) + (0.25 if value.exp == -1 else size(value.exp) + 1) + 2 * _stacking(value.base)
    if value.is_Pow:
        return size(value.base) + size(value.exp) + 1 + (0 if value.exp == 2 else _stacking(value.base))
    if value.is_Mul:
        first = value.args[0]
        saved = 1 if first.is_Rational and abs(first.p) == 1 else 0
        return sum(factor_size(part) + 0.5 for part in value.args) - 0.5 - saved
    return sum(map(size, value.args)) + (len(value.args) - 1 if value.is_Add else 1 + _HEAVY.get(value.func, 0))


def factor_size(value: sp.Expr) -> float:
    """The size as one factor of a product."""
    return size(value) + _stacking(value)


def standalone_size(value: sp.Expr) -> float:
    """The size as a whole answer, where some short forms read badly and it is worth much to be rid of every Γ."""
    has_gamma = any(each.free_symbols for each in value.atoms(GammaFn, BetaFn))
    # One such coefficient is a negative binomial's; two hide a beta function.
    fractional = [each for each in value.atoms(Choose) if not each.args[0].as_coeff_Add()[0].is_Integer]
    return _reading(value) + (15 if has_gamma else 0) + (30 if len(fractional) > 1 else 0)


def _reading(value: sp.Expr) -> float:
    if value.is_Add and len(value.args) == 2 and not value.has(sp.log):  # 1 - 1/(n + 1) is n/(n + 1)
        subtracted = (term for term in value.args if term.as_coeff_Mul()[0] < 0)
        has_fraction = any(_divides(factor) for term in subtracted for factor in sp.Mul.make_args(term))
        return size(value) + (2.5 if has_fraction else 0)
    factors = sp.Mul.make_args(value)
    outer = [factor for factor in factors if isinstance(factor, sp.exp) and factor.free_symbols]
    inner = [each for factor in factors if factor.as_base_exp()[0].is_Add for each in factor.atoms(sp.exp)]
    if outer and any(len(factor.atoms(sp.exp)) > 1 for factor in factors if factor.is_Add):
        return size(value) * 1.5  # what the terms share hides the rate of each
    if outer and _falls(outer[0]) and any(each.free_symbols and not _falls(each) for each in inner):
        return size(value) + 4  # (exp(x) - 1) exp(-3x) is (1 - exp(-x)) exp(-2x)
    return size(value)


def _falls(function: sp.exp) -> bool:
    return bool(function.exp.could_extract_minus_sign())


def _divides(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Integer and factor.exp.p < 0 and factor.base.free_symbols)


def _stacking(value: sp.Expr) -> float:
    """The cost of the fractions in a sum that is itself to be multiplied or divided."""
    if not value.is_Add:
        return 0
    factors = [factor for term in value.args for factor in sp.Mul.make_args(term)]
    denominators = [factor.q for factor in factors if factor.is_Rational and factor.q > 1]
    return 2.5 * sum(map(_divides, factors)) + len(denominators) * (0.5 if len(set(denominators)) <= 2 else 3)


def shortest(candidates: Iterable[sp.Expr]) -> sp.Expr:
    return min(candidates, key=size)
