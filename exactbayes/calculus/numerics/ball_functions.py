"""What each kind of expression does to real balls. Where the value is not a real number, the ball is not finite.

A condition is a ball too: 1 if it holds, 0 if it fails, and the ball of both if that is not known.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce

import sympy as sp
from flint import acb, arb, ctx

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.precision import GUARD, ONE, UNKNOWN, ZERO, good_bits, within, working
from exactbayes.calculus.algebra.special_functions import (
    BetaFn,
    BetaRatio,
    Choose,
    GammaFn,
    LowerGamma,
    Special,
    UpperGamma,
)
from exactbayes.calculus.numerics.risings import Risings, rising_product
from exactbayes.errors import Limit

Function = Callable[..., arb]
MAYBE = arb(0.5, 0.5)
_LONGEST_SERIES = 5000


class Rising(Special):
    """Γ(z + d)/Γ(z), for a constant d between 0 and 1."""

    nargs = 2


class Square(Special):
    """z², in a sum of terms that are never negative, where its logarithm is the better form."""

    nargs = 1


class ErfWindow(Special):
    """erf(c + h) - erf(c - h), whose terms cancel both where h is small and where c is large."""

    nargs = 2


class Sharper(Special):
    """(gap, sharp, plain): the plain formula, which where the gap is positive equals one that does not cancel."""

    nargs = 3


class StudentShare(Special):
    """The share of the integral of (1 + t²)^-(a + 1/2) that lies below w."""

    nargs = 2

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        a, w = self.args
        return (1 + w**2) ** (-a - sp.S.Half) / BetaFn(a, sp.S.Half)


def operation(node: sp.Basic) -> tuple[Function, tuple[sp.Basic, ...]]:
    """The function of balls that gives this node, and the expressions that it takes."""
    if node.is_Pow and node.exp.is_Integer:
        return partial(_whole_power, node.exp.p), (node.base,)
    if node.is_Pow and node.exp is sp.S.Half:
        return arb.sqrt, (node.base,)
    if isinstance(node, sp.Piecewise):
        (value, condition), *others = node.args
        return choose, (condition, value, sp.Piecewise(*others, evaluate=False) if others else sp.nan)
    if isinstance(node, sp.hyper):
        return partial(_hypergeometric, len(node.ap)), (node.argument, *node.ap, *node.bq)
    if isinstance(node, Risings):
        return rising_product(node.args[1]), node.args[:1]
    if node.is_Relational:
        return _RELATIONS[node.rel_op], (node.lhs - node.rhs,)
    if type(node) in _FUNCTIONS:
        return _FUNCTIONS[type(node)], node.args
    if type(node).__name__ in _METHODS:
        return getattr(arb, _METHODS[type(node).__name__]), node.args
    what = f"the symbol {node}" if node.is_Symbol else type(node).__name__
    raise Limit(f"no digits can be proven for a formula that holds {what}")


def _whole_power(n: int, x: arb) -> arb:
    if n == -1:
        return 1 / x
    if good_bits(x) > 10 or not x.is_finite():
        return x**n
    # flint's powers of a wide ball stray across zero, so go by its ends.
    ends = (x.lower() ** n).union(x.upper() ** n)
    if not x.contains(0):
        return ends
    if n < 0:
        return UNKNOWN
    return ends if n % 2 else ends.union(ZERO).nonnegative_part()


def _power(base: arb, exponent: arb) -> arb:
    if exponent > 0 and base.contains(0) and base >= 0:
        return (base.upper() ** exponent).union(ZERO)
    return base**exponent


def choose(condition: arb, then: arb, otherwise: arb) -> arb:
    if condition == 1:
        return then
    return otherwise if condition == 0 else then.union(otherwise)


def _truth(holds: bool, fails: bool) -> arb:
    if holds:
        return ONE
    return ZERO if fails else MAYBE


def _binomial(n: arb, k: arb) -> arb:
    if k.is_integer() and (k < 0 or (n.is_integer() and 0 <= n < k)):
        return ZERO
    if k.is_integer() and n < 0:
        return (n - k + 1).rising(k) * (k + 1).rgamma()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _sharpened(function: Function, x: arb, slope: arb) -> arb:
    """A function that cancels within: take it at the ball's centre, with the bits that it needs, and add the slope."""
    bits = ctx.prec
    for factor in (1, 2, 4, 8):
        with working(bits * factor):
            value = function(x.mid())
        if good_bits(value) >= bits - GUARD:
            break
    return value if x.is_exact() else value + within(slope * x.rad())


def _upper_gamma(a: arb, x: arb) -> arb:
    if x == arb.pos_inf():
        return ZERO
    return _sharpened(lambda at: at.gamma_upper(a), x, ((a - 1) * x.log() - x).exp())


def _lower_gamma(a: arb, x: arb) -> arb:
    if not (a > 0 and abs(x) < a and (x < a / 2 or (a - x) ** 2 > 16 * a)):
        return a.gamma() - _upper_gamma(a, x)
    # Far below the mean that difference cancels, and flint's own series stalls. This one has positive terms.
    term = total = ONE
    small, steps = arb(2) ** -ctx.prec, min(100 * ctx.prec**2, 2_000_000)
    for k in range(1, steps):
        term *= x / (a + k)
        total += term
        if abs(term) < small:
            break
    return _power(x, a) * (-x).exp() / a * (total + within(term * x / (a - abs(x))))


def _beta_ratio(a: arb, b: arb, x: arb) -> arb:
    if x.is_zero() or x == 1:
        return x
    if a > 0 and b > 0 and min(good_bits(a), good_bits(b)) < GUARD // 2:
        # flint is slow and loose on wide shapes. It falls as the first grows, and rises with the second.
        return _beta_ratio(a.upper(), b.lower(), x).union(_beta_ratio(a.lower(), b.upper(), x))
    if x > 0 and x < 1:
        slope = ((a - 1) * x.log() + (b - 1) * (-x).log1p()).exp() / _beta(a, b)
        return _sharpened(lambda at: _beta_ratio_at(a, b, at), x, slope)
    return x.beta_lower(a, b, regularized=True)


def _beta_ratio_at(a: arb, b: arb, x: arb) -> arb:
    if a > 0 and b > 0 and (a.is_integer() or b.is_integer()) and 1 < 4 * x < 3:
        # flint's 2F1 takes a limit here, which is 50 times slower. Written as a 3F2, the series is just summed.
        value = x**a * (1 - x) ** b / (a * _beta(a, b)) * x.hypgeom([a + b, 1, 1], [a + 1, 1])
        if good_bits(value) >= ctx.prec - GUARD:
            return value
    return x.beta_lower(a, b, regularized=True)


def _student_share(a: arb, w: arb) -> arb:
    if not abs(w) > 1:
        return _beta_ratio(a, a, (1 + w / (1 + w * w).sqrt()) / 2)
    tail = _beta_ratio(a, ONE / 2, 1 / (1 + w * w)) / 2 if w.is_finite() else ZERO
    return tail if w < 0 else 1 - tail


def _bessel_k(order: arb, x: arb) -> arb:
    if not x > 0:
        return UNKNOWN
    steepness = 1 + (abs(order) + 1) / x  # of its logarithm, at most
    stray = steepness * (x.rad() + 2 * order.rad())  # twice that bounds its slope in the order
    return _sharpened(lambda at: at.bessel_k(order.mid()), x.mid(), ZERO) * within(stray).exp()


def _beta(a: arb, b: arb) -> arb:
    return a.gamma() * b.gamma() * (a + b).rgamma()


def _beta_between(a: arb, b: arb, low: arb, high: arb) -> arb:
    return _beta_ratio(a, b, high) - _beta_ratio(a, b, low)


def _polygamma(order: arb, x: arb) -> arb:
    return x.digamma() if order.is_zero() else acb(x).polygamma(order).real


def _harmonic(n: arb, order: arb = ONE) -> arb:
    return (n + 1).digamma() + arb.const_euler() if order == 1 else order.zeta() - order.zeta(n + 1)


def _hypergeometric(above: int, x: arb, *parameters: arb) -> arb:
    if (above, len(parameters)) == (2, 3):
        value = x.hypgeom_2f1(*parameters)
        if value.is_finite():
            return value
        # flint gives up on some long series that end.
        lengths = [1 - int(a.unique_fmpz()) for a in parameters[:2] if a.is_integer() and -_LONGEST_SERIES < a <= 0]
        if not lengths or not parameters[2] > 0:
            return value
        a, b, c = parameters
        total = term = ONE
        for k in range(min(lengths) - 1):
            term *= (a + k) * (b + k) * x / ((c + k) * (k + 1))
            total += term
        return total
    if (above, len(parameters)) == (1, 2):
        return x.hypgeom_1f1(*parameters)
    return x.hypgeom(parameters[:above], parameters[above:])


def _erf(x: arb) -> arb:
    return x.sgn() if abs(x) == arb.pos_inf() else x.erf()


def _erf_window(middle: arb, half: arb) -> arb:
    middle = abs(middle)
    return (middle - half).erfc() - (middle + half).erfc()


def _folded(function: Function) -> Function:
    return lambda *values: reduce(function, values)


_RELATIONS: dict[str, Function] = {
    "<": lambda gap: _truth(gap < 0, gap >= 0),
    "<=": lambda gap: _truth(gap <= 0, gap > 0),
    ">": lambda gap: _truth(gap > 0, gap <= 0),
    ">=": lambda gap: _truth(gap >= 0, gap < 0),
    "==": lambda gap: _truth(gap == 0, gap != 0),
    "!=": lambda gap: _truth(gap != 0, gap == 0),
}

_SAME_NAME = "exp log sin cos tan cot sec csc asin acos atan atan2 sinh cosh tanh coth sech csch asinh acosh atanh"
_METHODS = {name: name for name in f"{_SAME_NAME} sinc floor erfi erfinv erfcinv gamma zeta".split()} | {
    "ceiling": "ceil",
    "sign": "sgn",
    "Ei": "ei",
    "Si": "si",
    "Ci": "ci",
    "loggamma": "lgamma",
    "RisingFactorial": "rising",
}

_FUNCTIONS: dict[type, Function] = {
    sp.Add: _folded(operator.add),
    sp.Mul: _folded(operator.mul),
    sp.Pow: _power,
    sp.Min: _folded(arb.min),
    sp.Max: _folded(arb.max),
    sp.Abs: lambda x: abs(x).nonnegative_part(),
    sp.Mod: lambda x, m: x - m * (x / m).floor(),
    sp.acot: lambda x: arb.pi() / 2 if x.is_zero() else (1 / x).atan(),
    sp.acoth: lambda x: (1 / x).atanh(),
    sp.asec: lambda x: (1 / x).acos(),
    sp.acsc: lambda x: (1 / x).asin(),
    sp.asech: lambda x: (1 / x).acosh(),
    sp.acsch: lambda x: (1 / x).asinh(),
    sp.erf: _erf,
    sp.erfc: lambda x: x.erfc() if x.is_finite() else 1 - _erf(x),
    sp.LambertW: lambda x, branch=ZERO: x.lambertw(int(branch.unique_fmpz())),
    sp.expint: lambda order, x: x.expint(order),
    sp.polygamma: _polygamma,
    sp.harmonic: _harmonic,
    sp.polylog: lambda order, x: order.zeta() if x == 1 else x.polylog(order),
    sp.besselk: _bessel_k,
    sp.besseli: lambda order, x: x.bessel_i(order),
    sp.besselj: lambda order, x: x.bessel_j(order),
    sp.factorial: lambda n: (n + 1).gamma(),
    sp.beta: _beta,
    sp.binomial: _binomial,
    sp.lowergamma: _lower_gamma,
    sp.uppergamma: _upper_gamma,
    sp.betainc_regularized: _beta_between,
    sp.betainc: lambda a, b, low, high: _beta(a, b) * _beta_between(a, b, low, high),
    GammaFn: arb.gamma,
    Rising: arb.rising,
    ErfWindow: _erf_window,
    Sharper: lambda gap, sharp, plain: sharp if gap > 0 else plain,
    StudentShare: _student_share,
    Square: partial(_whole_power, 2),
    BetaFn: _beta,
    Choose: _binomial,
    LowerGamma: _lower_gamma,
    UpperGamma: _upper_gamma,
    BetaRatio: _beta_ratio,
    Choice: choose,
    Whole: lambda x: _truth(x.is_integer(), x.is_finite() and not x.contains_integer()),
    sp.And: lambda *parts: _truth(all(part == 1 for part in parts), any(part == 0 for part in parts)),
    sp.Or: lambda *parts: _truth(any(part == 1 for part in parts), all(part == 0 for part in parts)),
    sp.Not: lambda part: _truth(part == 0, part == 1),
    type(sp.true): lambda: ONE,
    type(sp.false): lambda: ZERO,
    type(sp.nan): arb.nan,
    type(sp.zoo): arb.nan,
    type(sp.oo): arb.pos_inf,
    type(-sp.oo): arb.neg_inf,
    type(sp.pi): arb.pi,
    type(sp.E): arb.const_e,
    type(sp.EulerGamma): arb.const_euler,
    type(sp.Catalan): arb.const_catalan,
    type(sp.GoldenRatio): lambda: (1 + arb(5).sqrt()) / 2,
}
