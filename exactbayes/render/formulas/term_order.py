"""A book's order for terms and factors, and what goes over the line.

sympy keeps both in an order of its own and multiplies numbers into sums, so no expression can hold these choices.
Terms are sorted by sign and degree, and factors by kind: `2 - 2*x` becomes the factors 2 and 1 - x, in that order.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from math import gcd, lcm

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.model.sequences import Aggregate, Statistic

Factor = tuple[sp.Expr, sp.Expr]
"""A base and its exponent."""
Varies = Callable[[sp.Basic], bool]


def is_written(value: sp.Basic) -> bool:
    """Whether this is a sum or product that was left unevaluated, so that its order is somebody's choice."""
    if value.is_Pow:
        return bool(value.base.is_Rational and value.exp.is_Integer) or isinstance(value.base, sp.UnevaluatedExpr)
    if value.is_Matrix or not (value.is_Add or value.is_Mul):
        return False
    parts = value.args
    if parts[0] is value.identity or any(isinstance(part, (type(value), sp.UnevaluatedExpr)) for part in parts):
        return True
    rest = parts[1:] if parts[0].is_Number else parts
    if any(part.is_Number or (part.is_Pow and is_written(part)) for part in rest):
        return True
    return any(first.compare(second) >= 0 for first, second in pairwise(rest))


def is_negative(value: sp.Expr) -> bool:
    """Whether every term starts with a minus sign."""
    return all(_coefficient(term).is_extended_negative for term in sp.Add.make_args(value))


def _coefficient(term: sp.Expr) -> sp.Expr:
    first = term.args[0] if term.is_Mul else term
    return first if first.is_Number else sp.S.One


def content(total: sp.Expr) -> sp.Rational:
    """The number to take out of a sum, as from 2 - 2x or x/2 + 1/2, but not from a + n/2."""
    numbers = [_coefficient(term) for term in total.args]
    if not all(number.is_Rational for number in numbers) or is_written(total):
        return sp.S.One
    bottoms = [number.q for number in numbers]
    if gcd(*bottoms) == 1 and max(bottoms) > 1:
        return sp.S.One
    found = sp.Rational(gcd(*(number.p for number in numbers)), lcm(*bottoms))
    return found if found.q == max(bottoms) or found.q < 1000 else sp.S.One


def divided(total: sp.Expr, number: sp.Rational) -> sp.Expr:
    def share(term: sp.Expr) -> sp.Expr:
        coefficient, rest = term.as_coeff_Mul()
        if rest.is_Add:  # sympy would multiply it out
            return sp.Mul(coefficient / number, rest, evaluate=False) if coefficient != number else rest
        return coefficient / number * rest

    return sp.Add(*map(share, total.args))


def over_common_divisor(total: sp.Expr) -> sp.Expr:
    """a/v + b/v as (a + b)/v. Anything else is left as it is."""
    if not total.is_Add or any(map(is_written, (total, *total.args))):
        return total
    divisors = [
        {x for x in sp.Mul.make_args(term) if x.is_Pow and x.base.is_Symbol and x.exp.is_Integer and x.exp < 0}
        for term in total.args
    ]
    common = sp.Mul(*set.intersection(*divisors))
    return total if common == 1 else common * sp.Add(*(term / common for term in total.args))


def ordered_terms(total: sp.Expr, varies: Varies) -> list[sp.Expr]:
    terms = list(total.args)
    if len(terms) > 2 and (degrees := _degrees(terms)):
        terms.sort(key=degrees.__getitem__, reverse=True)
        return terms[::-1] if is_negative(terms[0]) or _rises(terms, varies) else terms
    terms.sort(key=lambda term: (is_negative(term), not term.free_symbols, *_place(term, varies)))
    constant = next((term for term in terms if term.is_Rational), None)
    if constant is None:
        return terms
    terms.remove(constant)
    # 1 - x, 1 + x^2 and 1 + sqrt(5), but n - k + 1 and x + 1.
    is_linear = all(term.as_coeff_Mul()[1].is_Symbol for term in terms)
    opens = constant == 1 and len(terms) == 1 and not is_linear
    leads = constant > 0 and (is_negative(terms[0]) or opens or not total.free_symbols)
    return [constant, *terms] if leads else [*terms, constant]


def _rises(terms: list[sp.Expr], varies: Varies) -> bool:
    """A polynomial in a variable is written from its lowest power, unless that would start with a minus."""
    return varies(terms[0]) and not is_negative(terms[-1])


def _degrees(terms: list[sp.Expr]) -> dict[sp.Expr, int] | None:
    """The degree of each term, if they make a polynomial in one symbol."""
    powers = {term: term.as_coeff_Mul()[1].as_base_exp() for term in terms if not term.is_Rational}
    bases = {base for base, _ in powers.values()}
    if len(bases) == 1 and bases.pop().is_Symbol and all(exponent.is_Integer for _, exponent in powers.values()):
        return {term: int(powers[term][1]) if term in powers else 0 for term in terms}
    return None


def _place(value: sp.Expr, varies: Varies) -> tuple[object, ...]:
    """Constants, then the data's statistics, then variables; simple before involved; then by the alphabet."""
    value = value.as_coeff_Mul()[1]
    names = sorted(symbol.name for symbol in value.free_symbols)
    size = sum(1 for _ in sp.preorder_traversal(value))
    has_score = any(type(x).__name__ in ("erfinv", "InversePhi") for x in value.atoms(sp.Function))  # m + z s
    return varies(value), has_score, value.has(Statistic, Aggregate), size > 1, names, size


@dataclass
class SplitProduct:
    """A product: a rational number, and the other factors above and below the line."""

    number: sp.Rational = sp.S.One
    above: list[Factor] = field(default_factory=list)
    below: list[Factor] = field(default_factory=list)


def as_fraction(value: sp.Expr, varies: Varies, pull: bool = True) -> SplitProduct:
    """A product, sorted above and below the line. With `pull`, each sum's content joins the number in front."""
    fraction = SplitProduct()
    factors = sp.Mul.make_args(value)
    has_exp = any(isinstance(factor, sp.exp) for factor in factors)
    for factor in factors:
        if factor.is_Rational:
            fraction.number *= factor
            continue
        base, exponent = factor.args if factor.is_Pow and not is_written(factor) else (factor, sp.S.One)
        if exponent.is_Rational and exponent.q == 2 and base.is_Pow and base.exp is sp.S.NegativeOne:
            base, exponent = base.base, -exponent
        common = content(base) if pull and base.is_Add and exponent.is_Integer and abs(exponent) <= 4 else 1
        if common != 1:
            fraction.number *= common**exponent
            base = divided(base, common)
        # A kernel such as x^(-a - 1) exp(-b/x) stays on one line.
        stays = has_exp and base.is_Symbol and varies(base) and not exponent.is_Rational
        if is_negative(exponent) and not stays:
            fraction.below.append((base, -exponent))
        else:
            fraction.above.append((base, exponent))
    _face_forward(fraction, varies)
    _free_top_of_roots(fraction)
    for side in (fraction.above, fraction.below):
        side.sort(key=lambda factor: _rank(factor, varies))
    return fraction


def _face_forward(fraction: SplitProduct, varies: Varies) -> None:
    """Spend a minus sign on turning x - 1 into 1 - x or -(a - b) into b - a, and take one out of -a - b."""
    for side in (fraction.above, fraction.below):
        for position, (base, exponent) in enumerate(side):
            if base.is_Add and exponent.is_Integer and not is_written(base):
                is_backward = base.args[0].is_Rational and base.args[0] < 0 and len(base.args) == 2 and varies(base)
                is_alone = fraction.above == [(base, 1)] and any(map(is_negative, base.args))
                is_alone = is_alone and not any(map(_is_fraction, base.args))  # -(Syy - Sxy^2/Sxx)/v keeps its sign
                if is_negative(base) or ((is_backward or is_alone) and fraction.number < 0 and exponent.is_odd):
                    side[position] = divided(base, sp.S.NegativeOne), exponent
                    fraction.number *= -1 if exponent.is_odd else 1


def _is_fraction(term: sp.Expr) -> bool:
    return any(factor.is_Pow and factor.free_symbols and factor.exp == -1 for factor in sp.Mul.make_args(term))


def _free_top_of_roots(fraction: SplitProduct) -> None:
    """Move roots below the line: sympy writes 1/sqrt(2 pi) as sqrt(2)/(2 sqrt(pi)), and x/sqrt(2) as sqrt(2) x/2."""
    if len(fraction.above) > 1 or any(exponent is sp.S.Half for _, exponent in fraction.below):
        for base, exponent in list(fraction.above):
            shared = gcd(base.p, fraction.number.q) if base.is_Integer and exponent is sp.S.Half else 1
            if shared > 1:
                fraction.above.remove((base, exponent))
                if base != shared:
                    fraction.above.append((base / shared, exponent))
                fraction.below.append((sp.Integer(shared), exponent))
                fraction.number *= shared


def _rank(factor: Factor, varies: Varies) -> tuple[object, ...]:
    base, exponent = factor
    if isinstance(base, sp.Integral | sp.Sum | sp.Product | Choice):
        return (3,)
    comes_late = bool(base.free_symbols or exponent.free_symbols) or isinstance(base, sp.exp)
    return 2 if varies(base) or varies(exponent) else 1, comes_late, _kind(base), *_place(base, varies)


def _kind(base: sp.Expr) -> int:
    """Where a factor with this base stands among others that vary alike."""
    if isinstance(base, Choose):
        return 0
    if isinstance(base, Statistic | Aggregate):
        return 7
    if base.is_Rational:
        return 1
    if base.is_Atom:
        return 2 if base.is_number else 3
    if base.is_Add or base.is_Mul:
        return 4
    if isinstance(base, GammaFn | BetaFn):
        return 5
    return 8 if isinstance(base, sp.exp) else 6
