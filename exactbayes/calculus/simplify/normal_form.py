"""The normal form of an expression: a product of powers of atoms and of irreducible sums.

It is built from the leaves up. Powers and logarithms are opened as far as the facts allow, special functions are
written in Γ, and each sum is put over one denominator and factored. So 1/x + 1/y is (x + y) x⁻¹ y⁻¹, and what cancels
does so by adding exponents. The form equals the expression wherever that is defined and the facts hold.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.factorials import prime_powers, rising
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.linear_forms import is_linear
from exactbayes.calculus.algebra.polynomials import TooBig
from exactbayes.calculus.algebra.products import (
    MINUS,
    NOUGHT,
    ONE,
    Monomial,
    constant,
    is_factorial,
    number_power,
    single,
    summed,
)
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.addition import Adder, faces_down
from exactbayes.calculus.simplify.special_values import rewritten
from exactbayes.cutoffs import LONGEST_GAMMA_SHIFT, LONGEST_NUMERIC_GAMMA_SHIFT

_SHORT_DIGITS = 40  # factorials in an exponent or an argument are worked out up to this length


class NormalForm:
    """`spell` gives a function with its arguments in their chosen spelling, the same for equal arguments."""

    def __init__(self, facts: Facts, spell: Callable[[sp.Expr], sp.Expr], most_terms: int) -> None:
        self.facts = facts
        self.spell = spell
        self.adder = Adder(facts, self.flattened, most_terms)
        self._forms: dict[sp.Expr, Monomial] = {}
        self._flat: dict[sp.Expr, sp.Expr] = {}
        self._error_functions: dict[sp.Expr, sp.Expr] = {}

    def form(self, value: sp.Expr) -> Monomial:
        if value.is_Rational:
            return constant(to_fmpq(value))
        if value.is_Symbol:
            return single(value)
        if value not in self._forms:
            self.adder.met.add(value)
            self._forms[value] = self._form(value)
        return self._forms[value]

    def _form(self, value: sp.Expr) -> Monomial:
        if value.is_Mul:
            return ONE.times(*map(self.form, value.args))
        if value.is_Add:
            return self._sum(map(self.form, value.args), value)
        if value.is_Pow:
            return self.power(self.form(value.base), value.exp)
        if isinstance(value, sp.exp):
            return self.exponential(value.args[0])
        if isinstance(value, sp.log):
            return self._logarithm(value)
        if isinstance(value, sp.Abs):
            return self._absolute(self.form(value.args[0]))
        if not value.args:
            return single(value)
        spelt = self.spell(value)
        if spelt.func is not value.func:
            return self.form(spelt)
        simpler = rewritten(spelt, self.facts)
        return self.special(spelt) if simpler is None else self.form(simpler)

    def special(self, value: sp.Expr) -> Monomial:
        """In terms of Γ, and of one of each pair of functions that add up to 1."""
        args, positive = value.args, self.facts.positive
        if isinstance(value, GammaFn):
            return ONE if args[0] in (1, 2) else single(value)
        if isinstance(value, BetaFn) and not any(part.is_Integer and part.p <= 0 for part in (*args, sp.Add(*args))):
            return self.gamma(args[0]).times(self.gamma(args[1])).over(self.gamma(args[0] + args[1]))
        if isinstance(value, Choose) and positive(args[0] + 1):
            return self.gamma(args[0] + 1).over(self.gamma(args[1] + 1).times(self.gamma(args[0] - args[1] + 1)))
        if isinstance(value, sp.erf | sp.erfc):
            return self._error_function(value)
        if isinstance(value, LowerGamma | UpperGamma) and positive(args[0]):
            share = single(LowerGamma(*args) / GammaFn(args[0]))
            share = share if isinstance(value, LowerGamma) else self.add([ONE, share.times(MINUS)])
            return share.times(self.gamma(args[0]))
        if isinstance(value, BetaRatio):
            mirror = self.spell(BetaRatio(args[1], args[0], 1 - args[2]))
            if mirror.sort_key() < value.sort_key():
                return self.add([ONE, single(mirror).times(MINUS)])
        return single(value)

    def _error_function(self, value: sp.Expr) -> Monomial:
        """In terms of the first of erf(u), erfc(u) and erfc(-u) that was met."""
        turned = faces_down(value.args[0], self.facts)
        odd = self.spell(sp.erf(-value.args[0] if turned else value.args[0], evaluate=False))
        first = self._error_functions.setdefault(odd, value if isinstance(value, sp.erfc) else odd)
        if first == value:
            return single(value)
        if isinstance(first, sp.erf):
            terms = [single(first)]
        else:
            terms = [ONE, single(first).times(MINUS)]
            turned ^= faces_down(first.args[0], self.facts)
        if turned != isinstance(value, sp.erfc):
            terms = [term.times(MINUS) for term in terms]
        return self.add([*terms, ONE] if isinstance(value, sp.erfc) else terms)

    def gamma(self, argument: sp.Expr) -> Monomial:
        return self.form(GammaFn(argument))

    def _sum(self, terms: Iterable[Monomial], whole: sp.Expr) -> Monomial:
        """The sum of the terms, or if that is too large the whole that they make, as an atom."""
        try:
            return self.add(terms)
        except TooBig:
            return single(whole)

    def add(self, terms: Iterable[Monomial]) -> Monomial:
        """Their sum, factored. Raises `TooBig`."""
        return self.adder.add(self._aligned(list(terms)))

    def _aligned(self, terms: list[Monomial]) -> list[Monomial]:
        """With each Γ shifted down to the lowest one nearby whose argument differs by a whole number."""
        shifts = {}
        for family in gamma_families(base for term in terms for base in term.powers):
            lowest = family[0]
            for base in family[1:]:
                steps = self.steps(lowest, base, LONGEST_GAMMA_SHIFT)
                if steps is None:
                    lowest = base
                else:
                    shifts[base] = steps.times(single(lowest))
        if not shifts:
            return terms
        moved = ([base for base, n in term.powers.items() if base in shifts and n.is_Integer] for term in terms)
        return [
            term.without(bases).times(*(shifts[base].raised(term.powers[base].p) for base in bases))
            for term, bases in zip(terms, moved, strict=True)
        ]

    def steps(self, low: sp.Expr, high: sp.Expr, most: int) -> Monomial | None:
        """The ratio of two Γ of one family, unless it has more factors that are not numbers than `most`."""
        start, count = low.args[0], (high.args[0] - low.args[0]).p
        if start.is_Rational:
            return constant(rising(to_fmpq(start), count)) if count <= LONGEST_NUMERIC_GAMMA_SHIFT else None
        return ONE.times(*(self.form(start + step) for step in range(count))) if count <= most else None

    def flattened(self, value: sp.Expr) -> sp.Expr:
        """As a sum of terms that hold no whole power of a sum, except as a denominator."""
        if value.is_Rational or is_linear(value):
            return value
        if value not in self._flat:
            try:
                self._flat[value] = summed(self.adder.expanded(self.form(value).evaluated(_SHORT_DIGITS)))
            except TooBig:
                self._flat[value] = value
        return self._flat[value]

    def power(self, base: Monomial, exponent: sp.Expr) -> Monomial:
        if not exponent.is_Rational:
            plain = self.form(exponent).evaluated(_SHORT_DIGITS)
            if not plain.powers:
                exponent = to_rational(plain.number)
        if exponent.is_Integer:
            return base.raised(exponent.p)
        if not base.number:
            return NOUGHT if self.facts.positive(exponent) else single(sp.Pow(0, exponent))
        base = base.evaluated() if exponent.is_Rational else base.evaluated(_SHORT_DIGITS)
        whole, sign = self.facts.whole(exponent), 1 if base.number > 0 else -1
        parts, unsigned = [number_power(abs(base.number), exponent)], {}
        for inner, own in base.powers.items():
            if whole or self.facts.nonnegative(inner) or (own.is_Rational and not own.is_Integer):
                parts.append(single(inner, own * exponent))
            elif own.is_Integer and self.facts.nonnegative(-inner):
                parts.append(single(-inner, own * exponent))
                sign *= (-1) ** (own.p % 2)
            elif own.is_Integer and own.p % 2 == 0:
                even = (own * exponent).is_Integer and (own * exponent).p % 2 == 0
                parts.append(single(inner if even else sp.Abs(inner, evaluate=False), own * exponent))
            else:
                unsigned[inner] = own
        if unsigned or (sign < 0 and not (whole and self.facts.whole(exponent / 2))):
            parts.append(single(Monomial(fmpq(sign), unsigned).expression(), exponent))
        return ONE.times(*parts)

    def exponential(self, exponent: sp.Expr) -> Monomial:
        """With exp(c log u) as u^c, if the exponent is linear in its logarithms."""
        if not exponent.has(sp.log):
            return single(sp.E, exponent)
        parts = []
        for term in sp.Add.make_args(self.flattened(exponent)):
            logs = [factor for factor in sp.Mul.make_args(term) if factor.has(sp.log)]
            if len(logs) > 1 or (logs and not isinstance(logs[0], sp.log)):
                return single(sp.E, exponent)
            parts.append(self.power(self.form(logs[0].args[0]), term / logs[0]) if logs else single(sp.E, term))
        return ONE.times(*parts)

    def _logarithm(self, value: sp.Expr) -> Monomial:
        inside = self.form(value.args[0]).evaluated(_SHORT_DIGITS)
        if not inside.number:
            return single(value)
        positive = {base: n for base, n in inside.powers.items() if self.facts.positive(base)}
        rest = Monomial(fmpq(1 if inside.number > 0 else -1), inside.without(positive).powers)
        logs = [*((sp.Integer(p), sp.Integer(n)) for p, n in prime_powers(abs(inside.number))), *positive.items()]
        if rest != ONE:
            logs.append((rest.expression(), sp.S.One))
        terms = (self.form(n).times(ONE if base is sp.E else single(sp.log(base, evaluate=False))) for base, n in logs)
        return self._sum(terms, value)

    def _absolute(self, inside: Monomial) -> Monomial:
        parts = [constant(abs(inside.number))]
        for base, exponent in inside.powers.items():
            signs = self.facts.signs(base)
            if not signs & NEGATIVE or (exponent.is_Rational and (exponent.q > 1 or exponent.p % 2 == 0)):
                parts.append(single(base, exponent))
            elif not signs & POSITIVE and exponent.is_Integer:
                parts += [single(base, exponent), MINUS]
            elif base != -1:
                parts.append(single(sp.Abs(base, evaluate=False), exponent))
        return ONE.times(*parts)


def gamma_families(bases: Iterable[sp.Expr]) -> list[list[sp.Expr]]:
    """The Γ, other than factorials, in groups whose arguments differ by whole numbers, each in rising order."""
    families: dict[sp.Expr, dict[sp.Expr, sp.Expr]] = {}
    for base in bases:
        if isinstance(base, GammaFn) and not is_factorial(base) and not base.args[0].is_Integer:
            offset, rest = base.args[0].as_coeff_Add(rational=True)
            families.setdefault(rest + offset % 1, {})[offset] = base
    return [[family[offset] for offset in sorted(family)] for family in families.values()]
