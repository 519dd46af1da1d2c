"""The Γ functions of a product, cancelled and regrouped as a book would write them.

Short ratios within a family are written out, so Γ(a + 2)/Γ(a) is a(a + 1). Of the rest, each three that fit become a
binomial coefficient or a beta function, and factorials are worked out where the number is short.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product

import sympy as sp

from exactbayes.calculus.algebra.products import Monomial, single
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.calculus.simplify.normal_form import NormalForm, gamma_families

_SHORT_BITS = 36
_MOST_WRITTEN_FACTORS = 4
_MOST_REGROUPED = 24


def arranged(value: Monomial, normal: NormalForm) -> Monomial:
    if not any(isinstance(base, GammaFn) for base in value.powers):
        return value
    found = _grouped(_absorbed(cancelled(value, normal, _MOST_WRITTEN_FACTORS), normal), normal)
    if _functions(found) and any(len(family) > 1 for family in gamma_families(value.powers)):
        # Where some Γ stay, writing others out may only spoil a ratio such as B(a + 7, b + 1)/B(a, b).
        return min(found, _grouped(value, normal), key=lambda way: size(way.expression()))
    return found


def _grouped(value: Monomial, normal: NormalForm) -> Monomial:
    inert = _regrouped(value, normal)
    small = {base: n for base, n in inert.factorials.items() if base.args[0] <= 12}
    inert = inert.without(small).times(Monomial(value.number**0, small).evaluated())
    worked = value.evaluated(_bits(inert) + 200)
    if value.factorials and not worked.factorials and _bits(worked) <= max(_SHORT_BITS, _bits(inert) + 12):
        # Choose(20, k) is worth more than a short number beside two factorials.
        worked = _regrouped(worked, normal)
        if _functions(worked) <= _functions(inert):
            return worked
    return inert


def _bits(value: Monomial) -> int:
    return int(value.number.height_bits())


def _functions(value: Monomial) -> int:
    return sum(isinstance(base, GammaFn | BetaFn | Choose) for base in value.powers)


def cancelled(value: Monomial, normal: NormalForm, most: int) -> Monomial:
    """With ratios of Γ of one family written out, the nearest first, if they have at most `most` factors."""
    for family in gamma_families(value.powers):
        for low, high in sorted(combinations(family, 2), key=lambda pair: pair[1].args[0] - pair[0].args[0]):
            below, above = (value.powers.get(base, sp.S.Zero) for base in (low, high))
            is_whole = below.is_Integer and above.is_Integer and below * above < 0
            if not (is_whole or (below == -above != 0 and normal.facts.positive(low.args[0]))):
                continue
            steps = normal.steps(low, high, most)
            if steps and is_whole:
                count = min(abs(below.p), abs(above.p)) * (1 if above > 0 else -1)
                value = value.times(steps.times(single(low)).over(single(high)).raised(count))
            elif steps:
                value = value.without([low, high]).times(normal.power(steps, above))
    return value


def _absorbed(value: Monomial, normal: NormalForm) -> Monomial:
    """With a Γ(a) as Γ(a + 1), and Γ(a + 1)/a as Γ(a)."""
    for base, n in value.powers.items():
        if isinstance(base, GammaFn) and n.is_Integer and base.free_symbols:
            (a,) = base.args
            for neighbour, factor, direction in ((a + 1, a, 1), (a - 1, a - 1, -1)):
                step = normal.form(factor).raised(direction * n.p)
                shares = [value.powers.get(b, 0) / m for b, m in step.powers.items()]
                held = shares and all(share.is_Integer and share > 0 for share in shares)
                if held and (direction > 0 or normal.facts.positive(neighbour)):
                    moved = value.without([base]).over(step).times(normal.gamma(neighbour).raised(n.p))
                    return _absorbed(moved, normal)
    return value


def _regrouped(value: Monomial, normal: NormalForm) -> Monomial:
    """With each Γ(u)Γ(v)/Γ(u + v - 1) as a binomial coefficient, and each Γ(u)Γ(v)/Γ(u + v) as B(u, v)."""
    gammas = {base.args[0]: n.p for base, n in value.powers.items() if isinstance(base, GammaFn) and n.is_Integer}
    if not 2 <= len(gammas) <= _MOST_REGROUPED:
        return value
    groups = list(_groups(gammas, normal))
    if not groups:
        return value
    group, (u, v, total), side = min(groups, key=lambda found: _rank(found[0], normal))
    used = single(GammaFn(u)).times(single(GammaFn(v))).over(single(GammaFn(total))).raised(side)
    return _regrouped(
        value.over(used).times(single(group, sp.Integer(side if isinstance(group, BetaFn) else -side))), normal
    )


def _groups(gammas: dict[sp.Expr, int], normal: NormalForm) -> Iterator[tuple[sp.Expr, tuple[sp.Expr, ...], int]]:
    """Each function that three of these make; their arguments; and 1 if the first two are above the line, else -1."""
    order = sorted(gammas, key=lambda a: (a.is_Rational, -a if a.is_Rational else 0, a.sort_key()))
    pairs = [(u, v) for u, v in product(order, order) if gammas[u] * gammas[v] > 0 and (u != v or abs(gammas[u]) > 1)]
    for binomial in (True, False):
        for u, v in pairs:
            total, side = u + v - int(binomial), 1 if gammas[u] > 0 else -1
            if gammas.get(total, 0) * side >= 0 or (binomial and not normal.facts.whole(u)):
                continue
            if binomial and normal.facts.whole(v) and _is_second_choice(u - 1, v - 1, normal):
                continue
            if u.is_Rational and v.is_Rational and u > v:
                continue
            if (u.is_Integer or v.is_Integer) and not normal.facts.whole(total):
                continue  # a factorial beside Γ(a + 5)/Γ(a) is only a number
            if binomial:
                yield Choose(total - 1, u - 1), (u, v, total), side
            else:
                yield BetaFn(v, u) if BetaFn(v, u) in normal.adder.met else BetaFn(u, v), (u, v, total), side


def _is_second_choice(chosen: sp.Expr, left: sp.Expr, normal: NormalForm) -> bool:
    """Whether a binomial coefficient is better written by what is left than by what is chosen."""
    written = [Choose(chosen + left, part) in normal.adder.met for part in (chosen, left)]
    if written[0] != written[1] and not (chosen.is_Rational or left.is_Rational):
        return written[1]
    return bool(left.count_ops() < chosen.count_ops())


def _rank(group: sp.Expr, normal: NormalForm) -> int:
    """First the coefficients that count something, then beta functions, and last a coefficient of a real number.

    Otherwise choose(n, k) B(a + k, b + n - k)/B(a, b) would be three coefficients.
    """
    if group in normal.adder.met and group.free_symbols:
        return 0
    if isinstance(group, BetaFn):
        return 2
    return 1 if normal.facts.whole(group.args[0]) else 3
