"""The exact numbers behind the rounded decimals in a formula.

A few points give equations in the decimals, which are solved one at a time. What that finds is then proven. So
0.33 exp(-0.33x) can be exp(-x/3)/3: both decimals come out as 1/3, which rounds to them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import compare
from exactbayes.checking.rounding import Box, centre, order, over, reaches
from exactbayes.cutoffs import LARGEST_UNROUNDING_EQUATION, MOST_UNROUNDING_POINTS


class Pair(NamedTuple):
    """A template, and what it should equal wherever the facts hold."""

    template: sp.Expr
    exact: sp.Expr
    facts: Facts


def is_within_reach(pairs: Sequence[Pair], box: Box) -> bool | None:
    """Whether the decimals in the box can make the sides equal at each of a few points, taken one at a time.

    That settles one pair of numbers. Otherwise it can only refute, and `can_be_exact` has to follow.
    """
    moving = {symbol for symbol, _, _ in box}
    found: bool | None = None
    for pair in pairs:
        for point in points(pair, moving):
            sides = pair.template.xreplace(point), pair.exact.xreplace(point)
            if not any(side.has(sp.nan, sp.zoo) for side in sides):
                found = reaches(*sides, box)
                if found is False:
                    return False
    return found if are_numbers(pairs, box) else None


def are_numbers(pairs: Sequence[Pair], box: Box) -> bool:
    """Whether there is one pair, with no variable."""
    return len(pairs) == 1 and pairs[0].template.free_symbols | pairs[0].exact.free_symbols <= {x for x, _, _ in box}


def can_be_exact(pairs: Sequence[Pair], box: Box) -> bool | None:
    """Whether one choice of the decimals in the box makes every pair equal."""
    moving = {symbol for symbol, _, _ in box}
    samples = [(pair, point) for pair in pairs for point in points(pair, moving)]
    slopes = [equation for pair, point in samples for equation in _slopes(pair, point, moving)]
    gaps = [(template - exact).xreplace(point) for (template, exact, _), point in samples]
    equations = [equation for equation in (*slopes, *gaps) if not equation.has(sp.nan, sp.zoo)]
    outcome: bool | None = False
    for known in _solutions(equations, {}, box):
        free = tuple(side for side in box if side[0] not in known)
        guesses = [_likeliest(free, pairs[0].exact)]
        if free:
            guesses += [{x: low for x, low, _ in free}, {x: high for x, _, high in free}]
        for rest in guesses:
            values = rest | {symbol: value.xreplace(rest) for symbol, value in known.items()}
            if all(_is_between(low, values[x], high) for x, low, high in box):
                equal = [compare(template.xreplace(values), exact, facts).equal for template, exact, facts in pairs]
                if all(equal):
                    return True
                if False not in equal:
                    outcome = None
        if free:
            outcome = None
    return outcome


def _likeliest(box: Box, exact: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
    """For each decimal, a number of the exact formula that rounds to it; failing that, its own value."""
    sizes = {sign * number for number in exact.atoms(sp.Rational, Implicit) for sign in (1, -1)}
    numbers = sorted(sizes, key=sp.default_sort_key)
    return centre(box) | {x: number for x, low, high in box for number in numbers if _is_between(low, number, high)}


def _is_between(low: sp.Expr, number: sp.Expr, high: sp.Expr) -> bool:
    return order(low, number) in (-1, 0) and order(number, high) in (-1, 0)


def points(pair: Pair, moving: set[sp.Symbol]) -> list[dict[sp.Symbol, sp.Rational]]:
    symbols = (pair.template.free_symbols | pair.exact.free_symbols) - moving
    return _witnesses(pair.facts, frozenset(symbols)) if symbols else [{}]


@lru_cache(maxsize=256)
def _witnesses(facts: Facts, symbols: frozenset[sp.Symbol]) -> list[dict[sp.Symbol, sp.Rational]]:
    return list(islice(facts.witnesses(set(symbols)), MOST_UNROUNDING_POINTS))


def _slopes(pair: Pair, point: dict[sp.Symbol, sp.Rational], moving: set[sp.Symbol]) -> Iterator[sp.Expr]:
    """Gaps between the slopes of the sides' logarithms, which bring a decimal out of an exponential or a power."""
    inner = [part for part in pair.template.atoms(sp.exp, sp.Pow) if part.free_symbols & moving]
    for x in point:
        if any(part.has(x) for part in inner):
            slope = (_log_slope(pair.template, x) - _log_slope(pair.exact, x)).xreplace(point)
            if not slope.has(sp.Derivative, sp.Subs):
                yield slope


def _log_slope(value: sp.Expr, x: sp.Symbol) -> sp.Expr:
    return sp.Add(*(factor.diff(x) / factor for factor in sp.Mul.make_args(value) if factor.has(x)))


def _solutions(
    equations: list[sp.Expr], known: dict[sp.Symbol, sp.Expr], box: Box
) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Each way to satisfy those equations that can be solved."""
    for position, equation in enumerate(equations):
        remaining = equation.xreplace(known)
        roots = _roots(remaining, box) if remaining.free_symbols else None
        if roots is not None:
            others = equations[:position] + equations[position + 1 :]
            for symbol, root in roots:
                updated = {x: value.xreplace({symbol: root}) for x, value in known.items()}
                yield from _solutions(others, updated | {symbol: root}, box)
            return
    yield known


def _roots(equation: sp.Expr, box: Box) -> list[tuple[sp.Symbol, sp.Expr]] | None:
    """A decimal in terms of the others, for each factor that may vanish; None if one cannot be solved or all is 0."""
    facts = Facts(tuple(bound for x, low, high in box for bound in (x >= low, x <= high)))
    if sp.count_ops(equation) > LARGEST_UNROUNDING_EQUATION or compare(equation, sp.S.Zero, facts).equal is not False:
        return None
    # The decimal with most room goes first, since it can make up for the others.
    ordered = [x for x, low, high in sorted(box, key=lambda side: (side[1] - side[2]) / (abs(side[1]) + side[2]))]
    roots = []
    for factor in sp.Mul.make_args(sp.factor_terms(sp.together(equation).as_numer_denom()[0])):
        if factor.free_symbols and over(factor, box).contains(0):
            found = next(filter(None, (_solved(factor, x) for x in ordered)), None)
            if found is None:
                return None
            roots.append(found)
    return roots


def _solved(factor: sp.Expr, x: sp.Symbol) -> tuple[sp.Symbol, sp.Expr] | None:
    """`x` and its value at which the factor is 0, if that is linear in some power of `x`."""
    powers = {power.exp for power in factor.atoms(sp.Pow) if power.base == x and power.exp.is_Rational}
    for exponent in [sp.S.One, *sorted(powers)]:
        unknown = sp.Dummy(positive=True)
        try:
            coefficients = sp.Poly(factor.xreplace({x: unknown ** (1 / exponent)}), unknown).all_coeffs()
        except BasePolynomialError:
            continue
        while len(coefficients) > 2 and coefficients[-1] == 0:
            coefficients.pop()
        if len(coefficients) == 2:
            return x, sp.factor_terms(-coefficients[1] / coefficients[0]) ** (1 / exponent)
    return None
