"""The shape of a density, in a form in which two that differ only by a constant factor look alike.

A signature lists the terms of the density's logarithm: that of x² exp(-3x) is 2 log|x - 0| and -3 x^1. A mass function
is first divided into its next value, which turns its gamma functions into lines.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import at, degree, depends_on, line, reduced
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.calculus.integration.kernel import Kernel, gamma_factors, square
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.cutoffs import LONGEST_GAMMA_STRIDE, MOST_TERMS_IN_NAMED_DENSITY


@dataclass(frozen=True)
class LogTerm:
    """`weight` times one of these functions of x, with `constants` c and d:

    line: log|x - c|; square: log((x - c)² + d); power: x^c; distance: |x - c|; log: (log x)^c; one: 1;
    softplus: log(1 + exp(c (x - d))).
    """

    kind: str
    constants: tuple[sp.Expr, ...]
    weight: sp.Expr


@lru_cache(maxsize=512)
def signature(formula: sp.Expr, x: sp.Symbol, integer: bool, facts: Facts) -> tuple[LogTerm, ...] | None:
    """The terms of a density's logarithm, without the constant; None if some term is of no known kind.

    For a mass function they are those of its `term_ratio`, whose constant factor is the weight of a term `one`.
    """
    varying = sp.Mul(*(factor for factor in sp.Mul.make_args(formula) if depends_on(factor, x)))
    long_sums = (total for total in varying.atoms(sp.Add) if len(total.args) > MOST_TERMS_IN_NAMED_DENSITY)
    if any(degree(total, x) is None for total in long_sums):
        return None
    kernel = Kernel.of(term_ratio(varying, x) if integer else varying, x, facts)
    others = (factor.as_base_exp() for factor in sp.Mul.make_args(kernel.polynomial * kernel.rest) if factor != 1)
    terms, leading = [], [kernel.constant]
    for base, exponent in (*kernel.powers.items(), *others):
        if straight := line(base, x):
            terms.append(LogTerm("line", (reduced(-straight[1] / straight[0]),), exponent))
            leading.append(straight[0] ** exponent if integer else sp.S.One)
        elif degree(base, x) == 2 and not integer:
            steepness, centre, least = square(base, x, facts)
            terms.append(LogTerm("square", (centre, least / steepness), exponent))
        elif not integer and (bent := _softplus(base, exponent, x, facts)):
            terms += bent
        else:
            return None
    for statistic, weight in kernel.exponentials.items():
        base, exponent = statistic.as_base_exp()
        if base == x and not depends_on(exponent, x):
            terms.append(LogTerm("power", (exponent,), weight))
        elif base == sp.log(x):
            terms.append(LogTerm("log", (exponent,), weight))
        elif isinstance(statistic, sp.Abs) and (straight := line(statistic.args[0], x)):
            terms.append(LogTerm("distance", (reduced(-straight[1] / straight[0]),), weight * abs(straight[0])))
        else:
            return None
    return (*terms, LogTerm("one", (), sp.Mul(*leading))) if integer else tuple(terms)


def _softplus(base: sp.Expr, exponent: sp.Expr, x: sp.Symbol, facts: Facts) -> list[LogTerm] | None:
    """The terms of a power of A exp(ax) + B exp(bx), for A and B of one sign; None for any other base."""
    sides = [Kernel.of(side, x, facts) for side in base.args] if base.is_Add else []
    heights: dict[sp.Expr, list[Kernel]] = {}
    for side in sides:
        if side.product() * side.rest != 1 or side.exponentials.keys() - {x}:
            return None
        heights.setdefault(side.exponentials.get(x, sp.S.Zero), []).append(side)
    if len(heights) != 2:
        return None
    slow, fast = heights
    # Either order is true. The greater rate goes last, so that equal functions get equal terms.
    if facts.positive(slow - fast) or (not facts.positive(fast - slow) and (fast - slow).could_extract_minus_sign()):
        slow, fast = fast, slow
    first, second = (sp.Add(*(side.constant for side in heights[rate])) for rate in (slow, fast))
    if not facts.positive(first / second):
        return None
    centre = reduced(tidy(sp.log(first / second), facts) / (fast - slow))
    bend = LogTerm("softplus", (fast - slow, centre), exponent)
    return [bend, LogTerm("power", (sp.S.One,), slow * exponent)]


def term_ratio(term: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """term(x + 1)/term(x), with the gamma functions cancelled where their arguments take whole strides."""
    if not depends_on(term, x):
        return sp.S.One
    if term.is_Mul:
        return sp.Mul(*(term_ratio(factor, x) for factor in term.args))
    if isinstance(term, BetaFn | Choose):
        return term_ratio(sp.Mul(*(GammaFn(argument) ** n for argument, n in gamma_factors(term))), x)
    if isinstance(term, GammaFn):
        start = term.args[0]
        stride = reduced(at(start, x, x + 1) - start)
        if stride.is_Integer and abs(stride) <= LONGEST_GAMMA_STRIDE:
            rising = sp.Mul(*(start + step for step in range(min(stride, 0), max(stride, 0))))
            return rising if stride > 0 else 1 / rising
    base, exponent = term.as_base_exp()
    if not depends_on(base, x):
        return power(base, reduced(at(exponent, x, x + 1) - exponent))
    if exponent != 1 and not depends_on(exponent, x):
        return term_ratio(base, x) ** exponent
    return at(term, x, x + 1) / term
