"""A density up to its constant, held as a book writes it: powers, times the exponential of a sum of terms.

To multiply kernels is to add their powers and to join their terms. No square is multiplied out, so each term can still
be told from the law that gave it. The kernel of Gamma(a, b) in x has the power {x: a - 1} and the one term b x.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.derivation.written import Plus, Raised, Slot, Written, carried_out, meaning
from exactbayes.inference.grounding.statistics import raw


class Term(NamedTuple):
    """`weight * scale * deviation**2`, of which the exponent holds the negative.

    The weight is free of the variables. The deviation is linear in them, or 1. The scale is what else holds them.
    """

    weight: sp.Expr
    scale: sp.Expr = sp.S.One
    deviation: sp.Expr = sp.S.One

    @property
    def value(self) -> sp.Expr:
        return self.weight * self.scale * self.deviation**2


@dataclass(frozen=True)
class Kernel:
    variables: tuple[sp.Expr, ...]
    powers: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """Each base, with its exponent."""
    terms: tuple[Term, ...] = ()

    @staticmethod
    def of(formula: sp.Expr, variables: Sequence[sp.Expr]) -> Kernel:
        """Of a formula, in which numbers may stand in slots."""
        found = Kernel(tuple(variables))
        for base, exponent in _factors(opened(formula), sp.S.One, found.variables):
            if not holds(exponent, *variables) and not isinstance(base, sp.exp):
                found *= Kernel(found.variables, ((base, meaning(exponent)),))
            elif isinstance(base, sp.exp):
                found *= Kernel(found.variables, terms=tuple(terms_of(-base.exp * exponent, found.variables)))
            else:
                found *= Kernel(found.variables, ((base, exponent),))
        return found

    @staticmethod
    def product(factors: Iterable[sp.Expr | Kernel], variables: Sequence[sp.Expr]) -> Kernel:
        kernels = (factor if isinstance(factor, Kernel) else Kernel.of(factor, variables) for factor in factors)
        return reduce(Kernel.__mul__, kernels, Kernel(tuple(variables)))

    def __mul__(self, other: Kernel) -> Kernel:
        powers = dict(self.powers)
        for base, exponent in other.powers:
            powers[base] = powers.get(base, sp.S.Zero) + exponent
        return Kernel(self.variables, tuple(x for x in powers.items() if x[1] != 0), self.terms + other.terms)

    def split(self, *parts: sp.Expr) -> tuple[Kernel, Kernel]:
        """The factors that hold one of these variables, and the others."""
        powers = tuple(power for power in self.powers if holds(sp.Tuple(*power), *parts))
        terms = tuple(term for term in self.terms if holds(term.value, *parts))
        others = tuple(x for x in self.powers if x not in powers), tuple(x for x in self.terms if x not in terms)
        return replace(self, powers=powers, terms=terms), Kernel(self.variables, *others)

    def power(self, base: sp.Expr) -> sp.Expr:
        return dict(self.powers).get(base, sp.S.Zero)

    @property
    def groups(self) -> list[list[Term]]:
        """The terms, by their scale. One that is linear in a variable goes with that variable's squares."""
        squared = [x for x in self.variables if any(holds(term.deviation, x) for term in self.terms)]
        groups: dict[sp.Expr, list[Term]] = {}
        for term in self.terms:
            groups.setdefault(sp.Mul(*(x for x in sp.Mul.make_args(term.scale) if x not in squared)), []).append(term)
        return list(groups.values())

    @property
    def written(self) -> sp.Expr:
        """The terms of one scale stand in one bracket, with what they share in front."""
        if not self.terms and all(exponent.is_Integer for _, exponent in self.powers):
            return sp.Mul(*(base**exponent for base, exponent in self.powers))
        exponent = sp.Add(*(-sp.Mul(*bracketed(group)) for group in self.groups))
        return sp.Mul(*(Raised(*power) for power in self.powers), sp.exp(exponent))

    @property
    def in_one_bracket(self) -> sp.Expr:
        """A square that has been multiplied out keeps its half in front: exp(-(n x² - 2 s x)/2v)."""
        terms = sorted(self.terms, key=lambda term: term.deviation == 1)
        if self.powers or [term.deviation for term in terms] != [*self.variables, 1]:
            return self.written
        front = shared([term.weight for term in terms]).as_coeff_Mul()[1] / 2
        return sp.exp(-front * Plus(*(term.value / front for term in terms)))

    def is_like(self, formula: sp.Expr, facts: Facts) -> bool:
        """Whether it is proven to be that formula's kernel: their logarithms have the same slopes."""
        if formula.has(Choice, sp.Integral, sp.Sum):
            return False
        other = Kernel.of(formula, self.variables)
        return all(same(self._slope(x), other._slope(x), facts) for x in self.variables)

    def _slope(self, x: sp.Expr) -> sp.Expr:
        logarithms = (meaning(exponent) * sp.log(meaning(base)) for base, exponent in self.powers)
        return raw(sp.Add(*logarithms, *(-meaning(term.value) for term in self.terms)).diff(x))


def holds(value: sp.Basic, *variables: sp.Expr) -> bool:
    """Whether it depends on one of them, in sight or through a letter."""
    return bool(meaning(value).has(*variables))


def number(value: sp.Expr) -> sp.Expr:
    """A number as one that is neither merged with its neighbours nor turned from a decimal into a fraction."""
    if not value.is_Rational or value in (0, 1):
        return value
    return Slot("number", value) if value > 0 else -number(-value)


def bracketed(terms: Sequence[Term]) -> tuple[sp.Expr, sp.Expr]:
    """Their sum, as the factor that they share and the sum of what is left. Constants come first, and a minus last."""
    if len(terms) == 1:
        return sp.S.One, terms[0].value
    front = shared([term.weight * term.scale for term in terms])
    constants = [term.value / front for term in terms if term.deviation == 1]
    squares = [term.value / front for term in terms if term.deviation != 1]
    constants = [one if carried_out(one).free_symbols else number(meaning(one)) for one in constants]
    if not squares and not carried_out(sp.Add(*constants)).free_symbols:
        return front, number(meaning(sp.Add(*constants)))
    return front, Plus(*sorted((*constants, *squares), key=lambda one: one.could_extract_minus_sign()))


def shared(weights: Sequence[sp.Expr]) -> sp.Expr:
    """The factors that all of them have, with a half if two of them have one."""
    factors = (set(sp.Mul.make_args(weight.as_coeff_Mul()[1])) for weight in weights)
    common = [x for x in reduce(set.__and__, factors) if not isinstance(x, Slot)]
    halves = sum(weight.as_coeff_Mul()[0].q == 2 for weight in weights)
    return sp.Mul(*common) / (2 if halves >= min(2, len(weights)) else 1)


def terms_of(value: sp.Expr, variables: Sequence[sp.Expr], weight: sp.Expr = sp.S.One) -> Iterator[Term]:
    """Those that hold a variable. Brackets are multiplied out where they hold one, but for squares."""
    for term in sp.Add.make_args(value):
        factors = [factor for factor in sp.Mul.make_args(term) if holds(factor, *variables)]
        constant = weight * sp.Mul(*(factor for factor in sp.Mul.make_args(term) if factor not in factors))
        if bracket := next((factor for factor in factors if factor.is_Add), None):
            rest = sp.Mul(*factors) / bracket
            yield from (one for x in bracket.args for one in terms_of(x * rest, variables, constant))
        elif square := next((x for x in factors if x.is_Pow and x.exp == 2 and _is_linear(x.base, variables)), None):
            yield Term(constant, sp.Mul(*factors) / square, square.base)
        elif factors:
            yield Term(constant, sp.Mul(*factors))


def _is_linear(value: sp.Expr, variables: Sequence[sp.Expr]) -> bool:
    return not any(meaning(value).diff(x).has(*variables) for x in variables)


def opened(formula: sp.Expr) -> sp.Expr:
    """With the arithmetic around its numbers done. Only numbers stay in their slots."""
    if isinstance(formula, Slot):
        return formula.value if formula.value.free_symbols else number(formula.value)
    if not formula.has(Written, Slot):
        return formula
    return (formula.of if isinstance(formula, Written) else formula.func)(*map(opened, formula.args))


def _factors(value: sp.Expr, exponent: sp.Expr, variables: Sequence[sp.Expr]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The bases and exponents of those factors of a power that hold a variable."""
    for factor in sp.Mul.make_args(value):
        if not holds(sp.Tuple(factor, exponent), *variables):
            continue
        # A root of x^2 is no power of x, but 1/x has the sign of x.
        if factor.is_Pow and (exponent.is_Integer or factor.exp == -1):
            yield from _factors(factor.base, factor.exp * exponent, variables)
        else:
            yield factor, exponent
