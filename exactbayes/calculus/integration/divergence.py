"""Whether an integral or a sum converges absolutely, from the leading terms at its ends and its poles.

Every point at which the integrand may be unbounded is found, and the leading term on each side of it decides. So
1/sqrt(x) converges on (0, 1) and 1/(2x - 1) does not. If a pole or a leading term cannot be found, it stays unknown.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import degree, depends_on, line, reduced, split
from exactbayes.calculus.algebra.real_zeros import vanishing_factors
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.integration.asymptotics import Asymptotics, T, Undecided, on_path
from exactbayes.calculus.integration.kernel import sign, square
from exactbayes.calculus.integration.task import within
from exactbayes.calculus.proving.facts import Facts

_BOUNDED = (
    *(sp.Add, sp.Mul, sp.exp, sp.Abs, sp.Min, sp.Max, sp.erf, sp.erfc, LowerGamma, BetaRatio),
    *(sp.sin, sp.cos, sp.asin, sp.acos, sp.atan, sp.tanh),
)


def converges(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> bool | None:
    """Whether the integral of the absolute value is finite wherever the facts hold, or nowhere; None if unknown."""
    verdicts = {finite for _, finite in _examined(integrand, x, low, high, facts)}
    if False in verdicts:
        return False
    return None if None in verdicts else True


def cause(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> str | None:
    """Why the integral diverges, if it is proven to."""
    for point, finite in _examined(integrand, x, low, high, facts):
        if finite is False:
            trouble = "does not fall fast enough" if point.is_infinite else "grows too fast"
            return f"the integrand {trouble} as {x.name} approaches {point}"
    return None


def summable(term: sp.Expr, k: sp.Symbol, end: sp.Expr, facts: Facts) -> bool | None:
    """Whether the tail of a series towards this infinite end converges absolutely."""
    factors = sp.Mul.make_args(split(term, k)[1])
    sizes = (abs(each.base) ** each.exp if each.is_Pow and each.base.is_negative else each for each in factors)
    return _finite_near(sp.Mul(*sizes), k, end, -1 if end == sp.oo else 1, facts)


def _examined(
    integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts
) -> Iterator[tuple[sp.Expr, bool | None]]:
    """Each point where the integral might be infinite, and whether it is finite there."""
    body, inside = split(integrand, x)[1], within(facts, x, low, high)
    yield low, _finite_near(body, x, low, 1, inside)
    yield high, _finite_near(body, x, high, -1, inside)
    for pole in dict.fromkeys(_poles(body, x, inside)):
        if pole is None:
            yield x, None
            continue
        gaps = [gap for gap, end in ((pole - low, low), (high - pole, high)) if not end.is_infinite]
        if any(inside.nonnegative(-gap) for gap in gaps):
            continue
        for side in (1, -1):
            finite = _finite_near(body, x, pole, side, inside)
            yield pole, finite if finite or all(map(inside.positive, gaps)) else None


def _finite_near(body: sp.Expr, x: sp.Symbol, point: sp.Expr, side: int, facts: Facts) -> bool | None:
    for moved in on_path(body, x, point, side):
        with suppress(Undecided):
            return Asymptotics(facts).integrable(moved / (1 if point.is_infinite else T**2))
    return None


def _poles(value: sp.Expr, x: sp.Symbol, facts: Facts) -> Iterator[sp.Expr | None]:
    """Every point at which it may be unbounded; None stands for any that cannot be found."""
    if value == x or not depends_on(value, x):
        return
    if value.is_Pow:
        if not facts.nonnegative(value.exp):
            yield from _zeros(value.base, x, facts)
    elif isinstance(value, sp.log | sp.Ei | UpperGamma) and not any(depends_on(a, x) for a in value.args[:-1]):
        yield from _zeros(value.args[-1], x, facts)
    elif not (
        isinstance(value, _BOUNDED) or (isinstance(value, GammaFn | BetaFn) and all(map(facts.positive, value.args)))
    ):
        yield None
        return
    for part in value.args:
        yield from _poles(part, x, facts)


def _zeros(value: sp.Expr, x: sp.Symbol, facts: Facts) -> Iterator[sp.Expr | None]:
    """Every point at which it may be 0; None stands for any that no linear or quadratic factor gives."""
    if not depends_on(value, x) or facts.nonzero(value):
        return
    straight = line(value, x)
    if straight and facts.nonzero(straight[0]):
        yield reduced(-straight[1] / straight[0])
        return
    factors = vanishing_factors(value, x)
    if factors == [value] and (reduced(value).is_Mul or reduced(value).is_Pow):
        factors = vanishing_factors(reduced(value), x)
    if factors != [value]:
        for factor in factors:
            yield from _zeros(factor, x, facts)
        return
    if degree(value, x) == 2:
        leading, centre, least = square(value, x, facts)
        if sign(-least / leading, facts) == 1:
            yield from (centre + side * sp.sqrt(-least / leading) for side in (-1, 1))
            return
    yield None
