"""A kernel times an incomplete function of the same kind, which is how P(a > b) arrives.

The integral is the kernel's mass times the chance that one variable exceeds another. That chance is a finite sum for
two beta variables, an incomplete beta function for two gamma variables, and an error function for two Gaussian ones.
"""

from __future__ import annotations

from itertools import combinations
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_poly

from exactbayes.calculus.algebra.exact import power, to_rational
from exactbayes.calculus.algebra.polynomials import univariate
from exactbayes.calculus.algebra.rational_functions import (
    Field,
    at,
    degree,
    depends_on,
    line,
    natural,
    reduced,
    vanishes,
)
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.kernel import Kernel, positive_power
from exactbayes.calculus.integration.outcome import Closed, Outcome
from exactbayes.calculus.integration.rules.classical import beta_bases, gaussian_weight
from exactbayes.calculus.integration.rules.kernel_masses import erfc, hypergeometric, student_tail
from exactbayes.calculus.integration.rules.pearson import Coefficients, evaluated, field_for
from exactbayes.calculus.integration.task import IntegralTask, all_closed
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import HIGHEST_INCOMPLETE_BETA, LONGEST_BETA_COMPARISON, SMALL_DEGREE


def beta_with_ratio(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A beta kernel times an incomplete beta function that runs from 0 to 1, or back, over the same range."""
    x, ratio = kernel.x, kernel.rest
    bases = beta_bases(kernel) if isinstance(ratio, BetaRatio) and not kernel.exponentials else None
    if bases is None:
        return None
    (rising, falling, size), (c, d, u) = bases, ratio.args
    if kernel.product(rising, falling) != 1 or depends_on(c + d, x) or not line(u, x):
        return None
    ends = tuple(reduced(at(u, x, end)) for end in kernel.ends)
    if ends not in ((0, 1), (1, 0)):
        return None
    a, b = kernel.power_of(rising) + 1, kernel.power_of(falling) + 1
    if ends == (1, 0):
        a, b = b, a
    value = size * BetaFn(a, b) * _chance_above(a, b, c, d)
    return kernel.closed("comparing two beta variables", value, facts, (a, b))


def _chance_above(a: sp.Expr, b: sp.Expr, c: sp.Expr, d: sp.Expr) -> sp.Expr:
    """The chance that a Beta(a, b) variable is above an independent Beta(c, d) one.

    Adding 1 to c or to d changes it by a single term, so it is a finite sum from a case that is known: d = 0, or
    equal shapes. By symmetry any of the four shapes can play the part of d.
    """
    longest = LONGEST_BETA_COMPARISON if all(shape.is_Rational for shape in (a, b, c, d)) else 2 * SMALL_DEGREE
    turns = [(a, b, c, d, 1), (b, a, d, c, -1), (c, d, a, b, -1), (d, c, b, a, 1)]
    whole = [turn for turn in turns if natural(turn[3]) and turn[3] <= longest]
    if whole:
        a, b, c, d, side = min(whole, key=lambda turn: turn[3])
        return (1 - side) // 2 + side * _gain(a, b, c, sp.S.Zero, int(d))
    if (c - a).is_Integer and (d - b).is_Integer and abs(c - a) + abs(d - b) <= longest:
        return sp.S.Half + _gain(a, b, a, b, int(d - b)) - _gain(b, a, d, a, int(c - a))
    series = hypergeometric([c + d, sp.S.One, a + c], [c + 1, a + b + c + d], sp.S.One)
    return BetaFn(a + c, b + d) / (c * BetaFn(a, b) * BetaFn(c, d)) * series


def _gain(a: sp.Expr, b: sp.Expr, c: sp.Expr, d: sp.Expr, steps: int) -> sp.Expr:
    """What that chance gains as d goes to d + steps."""
    if steps <= 0:
        return -_gain(a, b, c, d + steps, -steps) if steps else sp.S.Zero
    first = BetaFn(a + c, b + d) / BetaFn(a, b) / (1 if d == 0 else d * BetaFn(c, d))
    field = Field(a, b, c, d)
    up, also_up, down, also_down = (field.of(each) for each in (b + d, c + d, a + b + c + d, d + 1))
    ratios = [(up + j) * (also_up + j) / ((down + j) * (also_down + j)) for j in range(steps)]
    return first * field.expression(_running_products(ratios)[0])


def _running_products(ratios: Coefficients) -> tuple[Any, Any]:
    """1 + r₀ + r₀r₁ + ..., one term for each ratio, and the product of them all. Halving keeps the numbers short."""
    if len(ratios) == 1:
        return fmpq(1), ratios[0]
    middle = len(ratios) // 2
    (left, scale), (right, more) = _running_products(ratios[:middle]), _running_products(ratios[middle:])
    return left + scale * right, scale * more


def gamma_with_incomplete(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    x, function = kernel.x, kernel.rest
    if not isinstance(function, LowerGamma | UpperGamma) or list(kernel.exponentials) not in ([x], []):
        return None
    c, rate = function.args[0], reduced(function.args[1] / x)
    if (
        (kernel.low, kernel.high, kernel.product(x)) != (0, sp.oo, 1)
        or depends_on(c + rate, x)
        or not facts.positive(c)
    ):
        return None
    a, b = kernel.power_of(x) + 1, -kernel.exponentials.get(x, sp.S.Zero)
    lower = isinstance(function, LowerGamma)
    if b == 0:
        if lower:
            return None
        value = GammaFn(a + c) * positive_power(rate, -a, facts) / a
        return kernel.closed("the gamma integral, after integrating by parts", value, facts, (a, rate))
    share = BetaRatio(c, a, reduced(rate / (rate + b))) if lower else BetaRatio(a, c, reduced(b / (rate + b)))
    value = GammaFn(a) * GammaFn(c) * positive_power(b, -a, facts) * share
    return kernel.closed("comparing two gamma variables", value, facts, (a, b, rate))


def gamma_with_erf(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """x^p exp(-b x^c) erfc(k x^(c/2)): a normal tail averaged over its precision is Student's."""
    x, function = kernel.x, kernel.rest
    if not isinstance(function, sp.erf | sp.erfc) or len(kernel.exponentials) != 1:
        return None
    [(statistic, rate)], p = kernel.exponentials.items(), kernel.power_of(x)
    base, c = statistic.as_base_exp()
    if (kernel.low, kernel.high, kernel.product(x), base) != (0, sp.oo, 1, x) or not c.is_Rational:
        return None
    argument = Kernel.of(function.args[0], x, facts)
    if argument.shape != x ** (c / 2) or (c == 2 and p in (0, 1, 2)):  # the Gaussian rule makes those elementary
        return None
    a, b = reduced((p + 1) / c), -rate
    share = 2 * student_tail(a, argument.constant * positive_power(b, -sp.S.Half, facts), facts)
    value = GammaFn(a) * positive_power(b, -a, facts) / abs(c) * (share if isinstance(function, sp.erfc) else 1 - share)
    return kernel.closed("the tail of a Student distribution", value, facts, (a, b))


def whole_shapes(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """With a whole shape, an incomplete beta or gamma function is elementary."""
    x = kernel.x
    functions = [each for each in kernel.rest.atoms(BetaRatio, LowerGamma, UpperGamma) if depends_on(each.args[-1], x)]
    images = {each: image for each in functions if (image := _elementary(each, x)) is not None}
    if not images:
        return None
    shape = kernel.beside(kernel.rest.xreplace(images))
    return kernel.rewritten("writing the incomplete function as a finite sum", shape, facts)


def _elementary(function: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    a, u = function.args[0], function.args[-1]
    if not isinstance(function, BetaRatio):
        if not natural(a) or not 0 < a <= 10 * SMALL_DEGREE:
            return None
        tail = sp.exp(-u) * sp.Add(*(u**j / sp.factorial(j) for j in range(a)))
        return sp.factorial(a - 1) * (tail if isinstance(function, UpperGamma) else 1 - tail)
    b = function.args[1]
    if natural(a) and natural(b) and a + b <= HIGHEST_INCOMPLETE_BETA:
        primitive = (fmpq_poly([1, -1]) ** int(b - 1)).left_shift(int(a - 1)).integral()
        quotient, variable = (primitive / primitive(1)).right_shift(int(a)), u
        straight = line(u, x)
        if straight and (inner := univariate(list(straight[::-1]))):
            quotient, variable = quotient(inner), x  # flint composes at once what would take long power by power
        return power(u, a) * sp.Add(*(to_rational(c) * variable**j for j, c in enumerate(quotient.coeffs())))
    if natural(b) and b <= SMALL_DEGREE:
        return u**a * sp.Add(*(sp.rf(a, j) / sp.factorial(j) * (1 - u) ** j for j in range(b)))
    mirrored = _elementary(BetaRatio(b, a, 1 - u), x) if natural(a) and a <= SMALL_DEGREE else None
    return None if mirrored is None else 1 - mirrored


def gaussian_with_erf(kernel: IntegralTask, facts: Facts) -> Outcome | None:
    """A Gaussian kernel times a polynomial and error functions of lines."""
    x, polynomial = kernel.x, kernel.product()
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(kernel.rest)]
    if not all(isinstance(f, sp.erf | sp.erfc) and line(f.args[0], x) and n in (1, 2, 3) for f, n in powers):
        return None
    if degree(polynomial, x) is None or (found := gaussian_weight(kernel)) is None:
        return None
    weight, a, centre = found
    field = field_for(polynomial, x, (weight.tau,), (x,))
    if (reduction := weight.reduce(polynomial, field)) is None:
        return None
    multiple, quotient, _ = reduction
    mean = _mean_of_erfs([f for f, n in powers for _ in range(n)], kernel, a, centre, facts) if multiple else 0
    if mean is None:
        return None
    value = multiple * sp.sqrt(sp.pi) * positive_power(a, -sp.S.Half, facts) * mean
    parts: list[Closed] | None = []
    if quotient:  # by parts, which turns each error function in turn into one more Gaussian factor
        primitive = evaluated(quotient, field, x) * sp.exp(weight.exponent)
        edges = [0 if end.is_infinite else at(primitive * kernel.rest, x, end) for end in kernel.ends]
        parts = all_closed(kernel.again(primitive * term, facts) for term in sp.Add.make_args(kernel.rest.diff(x)))
        if parts is None:
            return None
        value += edges[1] - edges[0] - sp.Add(*(part.value for part in parts))
    value *= kernel.scale * weight.offset(kernel)
    reason = "comparing Gaussian variables" if multiple else "integrating by parts"
    return kernel.answer(reason, value, facts, (a,), parts=parts or ())


def _mean_of_erfs(
    functions: list[sp.Expr], kernel: IntegralTask, a: sp.Expr, centre: sp.Expr, facts: Facts
) -> sp.Expr | None:
    """Their product's integral over the range, against the Gaussian of total 1."""
    x, ends = kernel.x, [end for end in kernel.ends if not end.is_infinite]
    slopes = [f.args[0].diff(x) for f in functions]
    shrunk = [positive_power(reduced(a + slope**2), -sp.S.Half, facts) for slope in slopes]
    if len(functions) == 1 and not ends:
        argument = reduced(at(functions[0].args[0], x, centre)) * positive_power(a, sp.S.Half, facts) * shrunk[0]
        return erfc(argument) if isinstance(functions[0], sp.erfc) else sp.erf(argument)
    centred = [at(f.args[0], x, centre) for f in functions] + [end - centre for end in ends]
    if len(centred) > 3 or not all(map(vanishes, centred)):
        return None
    # The orthant formula. Each factor is even + odd × erf, and a half-line is (1 ± a sign)/2, an erf infinitely steep.
    factors = [
        (1, -slope * each) if isinstance(f, sp.erfc) else (0, slope * each)
        for f, slope, each in zip(functions, slopes, shrunk, strict=True)
    ]
    factors += [(1, sp.S.One if kernel.high == sp.oo else sp.S.NegativeOne) for _ in ends]
    total = sp.Mul(*(even for even, _ in factors))
    for i, j in combinations(range(len(factors)), 2):
        others = sp.Mul(*(even for place, (even, _) in enumerate(factors) if place not in (i, j)))
        total += others * 2 / sp.pi * sp.asin(factors[i][1] * factors[j][1])
    return total / 2 ** len(ends)
