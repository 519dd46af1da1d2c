"""Adding products: take out what they share, multiply out the rest with flint, and factor it.

Each term of each exponent is a variable of its own, so symbolic powers add as polynomials do: p^(k + 1) - p^(k + 3) is
p^(k + 1) times 1 - p², which is then factored.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from functools import reduce

import sympy as sp
from flint import fmpq, fmpq_mpoly

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.linear_forms import linear
from exactbayes.calculus.algebra.polynomials import Ring, TooBig, factored, limited_power, limited_product
from exactbayes.calculus.algebra.products import (
    MINUS,
    NOUGHT,
    ONE,
    Monomial,
    collected,
    constant,
    single,
    summed,
    whole_part,
)
from exactbayes.calculus.proving.facts import Facts

Coordinates = dict[tuple[sp.Expr, sp.Expr], fmpq]
"""For a base and a term of its exponent (1 for the constant term), the coefficient of that term."""

_LOW_DEGREE = 12


class Adder:
    """Sums that it makes are bases, whose terms it remembers."""

    def __init__(self, facts: Facts, flattened: Callable[[sp.Expr], sp.Expr], most_terms: int) -> None:
        self.facts = facts
        self.flattened = flattened
        self.most_terms = most_terms
        self.terms: dict[sp.Expr, list[Monomial]] = {}
        self.met: set[sp.Expr] = set()  # what the input holds, whose way of writing is kept where all else is equal

    def shared(self, terms: list[Monomial]) -> tuple[Monomial, list[Monomial]]:
        """The greatest common factor, with the lowest common denominator, and what is left of each term."""
        factorials = Monomial(fmpq(1), terms[0].factorials if all(term.factorials for term in terms) else {})
        terms = [term.over(factorials).evaluated() for term in terms]
        points = self._coordinates(terms)
        axes = dict.fromkeys(axis for point in points for axis in point)
        lowest = {axis: min(point.get(axis, fmpq(0)) for point in points) for axis in axes}
        least = {axis: low for axis, low in lowest.items() if low}
        content = reduce(fmpq.gcd, (term.number for term in terms))
        rests = [
            _monomial(term.number / content, {axis: point.get(axis, 0) - least.get(axis, 0) for axis in point | least})
            for term, point in zip(terms, points, strict=True)
        ]
        return _monomial(content, least).times(factorials), rests

    def _coordinates(self, terms: list[Monomial]) -> list[Coordinates]:
        """Those of each term. The power of a base that may be 0 splits only into parts that occur, so none divides."""
        flat = [{base: self.flattened(exponent) for base, exponent in term.powers.items()} for term in terms]
        lowest: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
        for powers in flat:
            for base, exponent in powers.items():
                if not exponent.is_Rational and not self.facts.positive(base):
                    offset, rest = exponent.as_coeff_Add(rational=True)
                    lowest[base, rest] = min(offset, lowest.get((base, rest), offset))
        points = []
        for powers in flat:
            point: Coordinates = {}
            for base, exponent in powers.items():
                offset, rest = exponent.as_coeff_Add(rational=True)
                if (base, rest) in lowest:
                    offset -= lowest[base, rest]
                    point[base, rest + lowest[base, rest]] = fmpq(1)
                else:
                    point |= {(base, term): c for term, c in linear(rest).terms.items()}
                point[base, sp.S.One] = to_fmpq(offset)
            points.append({axis: c for axis, c in point.items() if c})
        return points

    def add(self, terms: Iterable[Monomial]) -> Monomial:
        """Their sum, factored. Raises `TooBig`."""
        terms = collected(terms)
        if len(terms) <= 1:
            return terms[0] if terms else NOUGHT
        if len({frozenset(term.without(term.factorials).powers.items()) for term in terms}) > self.most_terms:
            raise TooBig
        common, rests = self.shared(terms)
        if not any(rest.powers for rest in rests):
            return common.times(constant(sum(rest.number for rest in rests)))
        polynomial, axes = self._polynomial(rests)
        if polynomial.is_zero():
            return NOUGHT
        number, factors = factored(polynomial)
        parts = (self._base(_terms(factor, axes)).raised(count) for factor, count in factors)
        return common.times(constant(number), *parts)

    def expanded(self, value: Monomial) -> list[Monomial]:
        """Its terms, with whole positive powers of sums multiplied out."""
        opened = {base: n for base, n in value.powers.items() if base in self.terms and n.is_Integer and n.p > 0}
        if not opened:
            return [value] if value.number else []
        rest = value.without(opened)
        if list(opened.values()) == [1]:
            return [term.times(rest) for term in self.terms[next(iter(opened))]]
        return [term.times(rest) for term in _terms(*self._polynomial([Monomial(fmpq(1), opened)]))]

    def _base(self, terms: list[Monomial]) -> Monomial:
        """A sum as a base, turned so that it is positive where the facts tell."""
        if len(terms) == 1:
            return terms[0]
        key = summed(terms)
        if not key.is_Add:
            return constant(to_fmpq(key)) if key.is_Rational else single(key)
        turned = key not in self.terms and (-key in self.terms or faces_down(key, self.facts, self.met))
        self.terms.setdefault(-key if turned else key, [term.times(MINUS) for term in terms] if turned else terms)
        return single(-key).times(MINUS) if turned else single(key)

    def _polynomial(self, terms: list[Monomial]) -> tuple[fmpq_mpoly, list[tuple[sp.Expr, sp.Expr, fmpq]]]:
        """Their sum, and for each variable of it the base, the term of the exponent, and the coefficient."""
        splits = [self._split(term) for term in terms]
        sums = list(dict.fromkeys(base for _, opened in splits for base in opened))
        leaves = [rest for rest, _ in splits] + [term for base in sums for term in self.terms[base]]
        points = [
            {(base, term if c > 0 else -term): abs(c) for (base, term), c in point.items()}
            for point in self._coordinates(leaves)
        ]
        uses: dict[tuple[sp.Expr, sp.Expr], list[fmpq]] = {}
        for point in points:
            for axis, c in point.items():
                uses.setdefault(axis, []).append(c)
        units = {axis: _unit(axis, used) for axis, used in uses.items()}
        context = Ring(units).context
        monomials = iter(
            context.term(leaf.number, [int(point.get(axis, 0) / unit) for axis, unit in units.items()] or [0])
            for leaf, point in zip(leaves, points, strict=True)
        )
        outer = [next(monomials) for _ in splits]
        inner = {base: sum(next(monomials) for _ in self.terms[base]) for base in sums}
        total: fmpq_mpoly = sum(
            reduce(limited_product, (limited_power(inner[base], count) for base, count in opened.items()), monomial)
            for monomial, (_, opened) in zip(outer, splits, strict=True)
        )
        if len(total) > self.most_terms:
            raise TooBig
        axes = [(*axis, unit) for axis, unit in units.items()]
        for (base, term, unit), degree in zip(axes, total.degrees(), strict=False):
            if term == 1 and (base.is_Integer or base in self.terms) and degree * unit >= 1:
                terms = _terms(total, axes)  # a root has been raised to its own degree
                if base.is_Integer or any(self._split(each)[1] for each in terms):
                    return self._polynomial(terms)
        return total, axes

    def _split(self, term: Monomial) -> tuple[Monomial, dict[sp.Expr, int]]:
        """The term without its whole powers of sums, and those powers."""
        opened = {}
        for base, exponent in term.powers.items():
            if base in self.terms and (exponent.is_Rational or self.facts.positive(base)):
                count = whole_part(exponent)
                if count > 0:
                    opened[base] = count
        return term.times(*(single(base, sp.Integer(-count)) for base, count in opened.items())), opened


def faces_down(value: sp.Expr, facts: Facts, met: Container[sp.Expr] = ()) -> bool:
    """Whether its negative reads better: that is above 0, or else was met, or else has fewer minus signs."""
    signs = facts.signs(value) & (NEGATIVE | POSITIVE)
    if signs in (NEGATIVE, POSITIVE):
        return signs == NEGATIVE
    return -value in met if (value in met) != (-value in met) else bool(value.could_extract_minus_sign())


def _unit(axis: tuple[sp.Expr, sp.Expr], used: list[fmpq]) -> fmpq:
    """The step of an exponent: fine enough for exp(2) - 1 to factor, unless the degree would be high."""
    step = reduce(fmpq.gcd, used)
    fine = fmpq(1, step.q)
    return fine if max(used) <= _LOW_DEGREE * fine or (axis[0].is_Symbol and axis[1] == 1) else step


def _monomial(number: fmpq, point: Coordinates) -> Monomial:
    return ONE.times(constant(number), *(single(base, to_rational(c) * term) for (base, term), c in point.items() if c))


def _terms(polynomial: fmpq_mpoly, axes: list[tuple[sp.Expr, sp.Expr, fmpq]]) -> list[Monomial]:
    return [
        _monomial(c, {(base, term): unit * n for (base, term, unit), n in zip(axes, powers, strict=False)})
        for powers, c in polynomial.terms()
    ]
