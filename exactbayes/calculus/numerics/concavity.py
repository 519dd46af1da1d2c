"""A proof from its shape that a function's logarithm is concave, so that a point where its slope is 0 is its highest.

Such are the likelihoods of logistic, probit and Poisson regression, with normal or flat priors: a sum of exponentials
of linear forms is log-convex, so 1/(1 + exp(a + 2b))⁵ is log-concave.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from flint import fmpq_mat

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.bounding import derivative, steadied


def is_log_concave(function: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    """Whether that is proven where each variable that is a factor is positive. The function has no other symbol."""
    quadratic = sp.S.Zero
    for factor in sp.Mul.make_args(function):
        base, exponent = factor.as_base_exp()
        if isinstance(factor, sp.exp):
            terms = sp.Add.make_args(sp.expand_mul(exponent))
            quadratic += sp.Add(*(term for term in terms if not _is_concave(term, variables)))
        elif factor.free_symbols and not _is_power(base, exponent, variables):
            return False
    return _is_concave_quadratic(quadratic, variables)


def _is_linear(value: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    return bool(value.is_polynomial(*variables)) and not any(derivative(value, x).free_symbols for x in variables)


def _is_concave(term: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    constant, varying = term.as_independent(*variables, as_Add=False)
    return _is_linear(term, variables) or (_is_log_convex(varying, variables) and balls.sign(constant) == -1)


def _is_log_convex(value: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    """It is then positive too."""
    if not value.free_symbols:
        return balls.sign(value) == 1
    if value.is_Add or value.is_Mul:
        return all(_is_log_convex(part, variables) for part in value.args)
    return isinstance(value, sp.exp) and _is_linear(value.exp, variables)


def _is_power(base: sp.Expr, exponent: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    """Whether base^exponent is log-concave."""
    if exponent.free_symbols:
        return not base.free_symbols and _is_linear(exponent, variables)
    sign = balls.sign(exponent)
    if sign == -1:
        return _is_log_convex(base, variables)
    factors = [factor for factor in sp.Mul.make_args(steadied(base)) if factor.free_symbols]
    if sign != 1 or not factors:
        return False
    if len(factors) == 1 and isinstance(factors[0], sp.erfc):
        return _is_linear(factors[0].args[0], variables)
    if factors != [base]:
        return not set(variables) & {factor.as_base_exp()[0] for factor in factors} and is_log_concave(
            sp.Mul(*factors), variables
        )
    return base in variables


def _is_concave_quadratic(value: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    bends = [[-derivative(derivative(value, x), y) for y in variables] for x in variables]
    if not all(entry.is_Rational for row in bends for entry in row):
        return False
    # A symmetric matrix has no negative eigenvalue just if the signs of its characteristic polynomial alternate.
    coefficients = fmpq_mat([[to_fmpq(entry) for entry in row] for row in bends]).charpoly().coeffs()
    return all((-1) ** (len(variables) - power) * each >= 0 for power, each in enumerate(coefficients))
