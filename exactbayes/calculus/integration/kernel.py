"""A product, as a function of one variable, in the normal form that integration and naming both read.

`Kernel.of` factors each base, gives each factor the sign that makes it nonnegative where the facts hold, and gathers
equal bases and equal terms of the exponent. On 0 < x < 1, (x - x²)^a 2^x is x^a (1 - x)^a exp(x log 2).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from exactbayes.calculus.algebra.exact import long_product, power
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.polynomials import TooBig, collect
from exactbayes.calculus.algebra.rational_functions import (
    Field,
    RationalFunction,
    at,
    degree,
    depends_on,
    line,
    natural,
    reduced,
    split,
)
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import HIGHEST_FACTORED_BASE


@dataclass(frozen=True)
class Kernel:
    """constant × Π base^exponent × exp(Σ coefficient × statistic) × polynomial × rest.

    A base is not negative where the facts hold. A polynomial base is irreducible, with coprime whole coefficients
    (`x`, `1 - x`, `2*x + 3`), except that a quadratic with symbols in it stays as it was written. Statistics are such
    as `x`, `x**2`, `1/x` and `log(x)**2`. `polynomial` is a product, not expanded, of those whose sign is unknown.
    The constant is `scale × exp(offset)`, where `offset` is what came of multiplying out the exponent.
    """

    x: sp.Symbol
    scale: sp.Expr
    offset: sp.Expr
    powers: dict[sp.Expr, sp.Expr]
    exponentials: dict[sp.Expr, sp.Expr]
    polynomial: sp.Expr
    rest: sp.Expr

    @staticmethod
    def of(expression: sp.Expr, x: sp.Symbol, facts: Facts, ends: tuple[sp.Expr, sp.Expr] = (-sp.oo, sp.oo)) -> Kernel:
        """The facts should hold the range of `x`. Giving its `ends` too makes the signs of lines quicker to find."""
        return _KernelReader(x, facts, ends).read(expression)

    @property
    def constant(self) -> sp.Expr:
        return self.scale * sp.exp(self.offset)

    @property
    def exponent(self) -> sp.Expr:
        return sp.Add(*(coefficient * statistic for statistic, coefficient in self.exponentials.items()))

    def product(self, *without: sp.Expr) -> sp.Expr:
        """The polynomial times the powers, but for those of some bases."""
        return sp.Mul(self.polynomial, *(base**n for base, n in self.powers.items() if base not in without))

    @property
    def is_algebraic(self) -> bool:
        """Whether it has only powers and a polynomial."""
        return not self.exponentials and self.rest == 1

    @property
    def shape(self) -> sp.Expr:
        """All but the constant."""
        return sp.Mul(self.product(), sp.exp(self.exponent), self.rest)


def sign(value: sp.Expr, facts: Facts) -> int | None:
    """1, 0 or -1, if it is proven."""
    if value.is_Rational:
        return int((value.p > 0) - (value.p < 0))
    return {POSITIVE: 1, ZERO: 0, NEGATIVE: -1}.get(facts.signs(value))


def _weak_sign(value: sp.Expr, facts: Facts) -> int | None:
    """1 if it is proven never to be negative, -1 if never positive."""
    if facts.nonnegative(value):
        return 1
    return -1 if facts.nonnegative(-value) else None


def gamma_factors(function: sp.Expr) -> list[tuple[sp.Expr, int]]:
    """A gamma function, a beta function or a binomial coefficient as Π Γ(argument)^n, by (argument, n)."""
    if isinstance(function, GammaFn):
        return [(function.args[0], 1)]
    a, b = function.args
    return [(a, 1), (b, 1), (a + b, -1)] if isinstance(function, BetaFn) else [(a + 1, 1), (b + 1, -1), (a - b + 1, -1)]


def positive_power(base: sp.Expr, n: sp.Expr, facts: Facts) -> sp.Expr:
    """A power of a positive product, factor by factor where their signs are known, so that no `Abs` comes of it."""
    if n.is_Integer or base.is_Rational:
        return power(base, n)
    known, left = [], []
    for factor in sp.Mul.make_args(base):
        root, times = factor.as_base_exp() if factor.is_Pow else (factor, sp.S.One)
        if side := _weak_sign(root, facts):
            known.append(power(side * root, times * n))
            left.append(side**times)
        else:
            left.append(factor)
    return sp.Mul(*known, sp.Mul(*left) ** n)


@lru_cache(maxsize=4096)
def _factors(base: sp.Expr, x: sp.Symbol) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
    """A product as (factor, multiplicity), with small sums factored."""
    if base.is_Mul:
        return tuple(pair for part in base.args for pair in _factors(part, x))
    if base.is_Pow and base.exp.is_Integer and depends_on(base, x):
        return tuple((factor, times * base.exp) for factor, times in _factors(base.base, x))
    if not base.is_Add or not depends_on(base, x) or _rough_degree(base, x) > HIGHEST_FACTORED_BASE:
        return ((base, sp.S.One),)
    try:
        field = Field(base)
        number, factors = field.factors(field.of(base))
    except TooBig:
        return ((base, sp.S.One),)
    varying = [(degree(factor, x), times) for factor, times in factors if depends_on(factor, x)]
    if varying == [(2, 1)] and degree(base, x) == 2 and len(field.atoms) > 1:
        return ((base, sp.S.One),)  # written as a sum of squares, its sign is plain
    return ((number, sp.S.One), *((factor, sp.Integer(times)) for factor, times in factors))


def _complement(total: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """One tail written as the whole less the other, such as 1 + erf(x), as a constant times a single function."""
    whole, varying = total.as_independent(x, as_Add=True)
    weight, function = split(varying, x)
    if isinstance(function, sp.erf) and whole in (weight, -weight):
        return whole, sp.erfc(-weight / whole * function.args[0], evaluate=False)
    if isinstance(function, sp.erfc) and whole == -2 * weight:
        return -weight, sp.erfc(-function.args[0], evaluate=False)
    if isinstance(function, BetaRatio) and whole == -weight:
        return whole, BetaRatio(function.args[1], function.args[0], 1 - function.args[2])
    if isinstance(function, LowerGamma | UpperGamma) and whole == -weight * GammaFn(function.args[0]):
        return -weight, (UpperGamma if isinstance(function, LowerGamma) else LowerGamma)(*function.args)
    return sp.S.One, total


def _has_fraction(total: sp.Expr, x: sp.Symbol) -> bool:
    """Whether the sum is better put over one denominator."""
    below = (each.base for each in total.atoms(sp.Pow) if each.exp.is_Integer and each.exp < 0 and depends_on(each, x))
    return bool(total.is_rational_function(x)) or any(base.is_Add for base in below)


def _rough_degree(value: sp.Expr, x: sp.Symbol) -> int:
    """Roughly the degree, counting any other function of `x` as one."""
    if value.is_Add or value.is_Mul:
        weights = [_rough_degree(part, x) for part in value.args]
        return max(weights) if value.is_Add else sum(weights)
    if value.is_Pow and value.exp.is_Rational:
        return _rough_degree(value.base, x) * abs(int(value.exp.p))
    return int(depends_on(value, x))


class _KernelReader:
    def __init__(self, x: sp.Symbol, facts: Facts, ends: tuple[sp.Expr, sp.Expr]) -> None:
        self.x, self.facts, self.ends = x, facts, ends
        self.scale: list[sp.Expr] = []
        self.powers: dict[sp.Expr, sp.Expr] = {}
        self.exponents: list[sp.Expr] = []
        self.others: dict[sp.Expr, sp.Expr] = {}

    def read(self, expression: sp.Expr) -> Kernel:
        for factor in sp.Mul.make_args(expression):
            self._absorb(factor, sp.S.One)
        free, offset, exponentials = self.statistics(sp.Add(*self.exponents))
        for statistic in [each for each in exponentials if isinstance(each, sp.log)]:
            _multiply(self.powers, statistic.args[0], exponentials.pop(statistic))
        polynomial: list[sp.Expr] = []
        rest: list[sp.Expr] = []
        for base, n in self.others.items():
            (polynomial if natural(n) and degree(base, self.x) is not None else rest).append(base**n)
        scale = long_product(*self.scale, sp.exp(free))
        return Kernel(self.x, scale, offset, self.powers, exponentials, sp.Mul(*polynomial), sp.Mul(*rest))

    def _absorb(self, base: sp.Expr, n: sp.Expr) -> None:
        """Take in base^n, where n is whole or the base is not negative."""
        x = self.x
        if not depends_on(base, x):
            self.scale.append(power(base, n))
        elif isinstance(base, sp.exp):
            self.exponents.append(n * base.exp)
        elif base.is_Pow and depends_on(base.exp, x):
            self.exponents.append(n * base.exp * sp.log(base.base))
        elif base.is_Pow and (n.is_Integer or not self._whole(base.exp) or self.facts.nonnegative(base.base)):
            self._absorb(base.base, base.exp * n)
        elif isinstance(base, sp.Abs) and (side := self._side(base.args[0], sp.S.Half)):
            self._absorb(side * base.args[0], n)
        elif base.is_Add and natural(n) and degree(base, x) is None and not _has_fraction(base, x):
            scale, function = _complement(base, x)
            self.scale.append(power(scale, n))
            _multiply(self.others, function, n)
        else:
            self._absorb_factors(_factors(base, x), n)

    def _absorb_factors(self, factors: tuple[tuple[sp.Expr, sp.Expr], ...], n: sp.Expr) -> None:
        doubtful = []
        for factor, times in factors:
            varies = depends_on(factor, self.x)
            side = self._side(factor, n) if varies or not n.is_Integer else 1
            if side is None:
                doubtful.append((factor, times))
                continue
            if side < 0:
                doubtful.append((sp.S.NegativeOne, times))
            if factor.is_Pow or isinstance(factor, sp.exp) or not varies:
                self._absorb(side * factor, times * n)
            else:
                _multiply(self.powers, self._known_multiple(side * factor, times * n), times * n)
        if n.is_Integer:
            for factor, times in doubtful:
                if depends_on(factor, self.x):
                    _multiply(self.others, factor, times * n)
                else:
                    self.scale.append(power(factor, times * n))
            return
        left = sp.Mul(*(factor**times for factor, times in doubtful))
        if not depends_on(left, self.x):
            self.scale.append(positive_power(left, n, self.facts))
        elif self._whole(n):
            _multiply(self.others, left, n)
        elif left.is_Pow and left.exp == -1:
            _multiply(self.powers, 1 / left, -n)
        else:  # the power is real, so what is left of its base is not negative
            _multiply(self.powers, left, n)

    def _known_multiple(self, base: sp.Expr, n: sp.Expr) -> sp.Expr:
        """The base, or an earlier quadratic of which it is a multiple; the multiple then goes to the scale."""
        if degree(base, self.x) != 2 or base in self.powers:
            return base
        for other in (each for each in self.powers if degree(each, self.x) == 2):
            ratio = reduced(base / other)
            if not depends_on(ratio, self.x):
                self.scale.append(positive_power(ratio, n, self.facts))
                return other
        return base

    def _whole(self, value: sp.Expr) -> bool:
        return bool(value.is_Integer) if value.is_Rational else self.facts.whole(value)

    def _side(self, factor: sp.Expr, n: sp.Expr) -> int | None:
        """1 if the factor is never negative, -1 if it is never positive."""
        x = self.x
        if not depends_on(factor, x):
            return 1 if factor == 0 else sign(factor, self.facts)
        if isinstance(factor, sp.exp) or (factor.is_Pow and not self._whole(factor.exp)):
            return 1
        if factor.is_Pow or (natural(n) and (degree(factor, x) is None or len(factor.args) > HIGHEST_FACTORED_BASE)):
            return None
        if straight := line(factor, x):
            slopes = {sp.oo: straight[0], -sp.oo: -straight[0]}  # which give its sign at an infinite end
            values = [slopes[end] if end in slopes else at(factor, x, end) for end in self.ends]
            for side in (1, -1):
                if all(side * v.p >= 0 if v.is_Rational else self.facts.nonnegative(side * v) for v in values):
                    return side
        return _weak_sign(factor, self.facts)

    def statistics(self, total: sp.Expr) -> tuple[sp.Expr, sp.Expr, dict[sp.Expr, sp.Expr]]:
        """A sum as its terms without `x`, the constant from multiplying the others out, and its statistics."""
        parts: dict[sp.Expr, list[sp.Expr]] = {}
        tangled = []
        for weight, term in _terms(self._opened(total), self.x, sp.S.One):
            if any(factor.as_base_exp()[0].is_Add for factor in sp.Mul.make_args(term)):
                tangled.append((weight, term))
            else:
                parts.setdefault(term, []).append(weight)
        free = sp.Add(*parts.pop(sp.S.One, []))
        try:
            multiplied = _multiplied_out(tangled, self.x)
        except TooBig:
            multiplied = tangled
        for weight, term in multiplied:
            parts.setdefault(term, []).append(weight)
        offset = sp.Add(*parts.pop(sp.S.One, []))
        sums = {term: sp.Add(*weights) for term, weights in parts.items()}
        return free, offset, {term: c for term, c in sums.items() if len(parts[term]) == 1 or reduced(c) != 0}

    def _opened(self, value: sp.Expr) -> sp.Expr:
        """With logarithms and fractional powers of products taken apart, so that equal statistics look alike."""
        if value.is_Atom or not depends_on(value, self.x):
            return value
        if value.is_Add or value.is_Mul or (value.is_Pow and value.exp.is_Integer):
            arguments = tuple(self._opened(part) for part in value.args)
            return value if arguments == value.args else value.func(*arguments)
        if isinstance(value, sp.log):
            return open_logarithm(value, self.x, self.facts, self.ends)
        if value.is_Pow and not depends_on(value.exp, self.x):
            inner = Kernel.of(value, self.x, self.facts, self.ends)
            return inner.constant * inner.shape
        return value


def open_logarithm(value: sp.log, x: sp.Symbol, facts: Facts, ends: tuple[sp.Expr, sp.Expr]) -> sp.Expr:
    """The logarithm of a product as a sum."""
    inner = Kernel.of(value.args[0], x, facts, ends)
    unsigned = inner.polynomial * inner.rest
    if unsigned != 1 and sign(inner.scale, facts) != 1:
        return value
    logarithms = (n * sp.log(base) for base, n in inner.powers.items())
    return sp.Add(sp.log(inner.scale), inner.offset, inner.exponent, *logarithms, sp.log(unsigned))


def square(quadratic: sp.Expr, x: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """(a, centre, least) such that a polynomial of degree two is a (x - centre)² + least."""
    free, offset, terms = _KernelReader(x, facts, (-sp.oo, sp.oo)).statistics(quadratic)
    a, b = terms.get(x**2, sp.S.Zero), terms.get(x, sp.S.Zero)
    return reduced(a), reduced(-b / (2 * a)), free + reduced(offset - b**2 / (4 * a))


def _multiply(powers: dict[sp.Expr, sp.Expr], base: sp.Expr, n: sp.Expr) -> None:
    """Multiply a product, kept as {base: exponent}, by base^n."""
    total = powers.pop(base, sp.S.Zero) + n
    if total.is_Add and any(factor.is_Add for term in total.args for factor in sp.Mul.make_args(term)):
        total = reduced(total)
    if total != 0:
        powers[base] = total


def _terms(total: sp.Expr, x: sp.Symbol, weight: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """(coefficient, function of x), distributing over lone sums but leaving the coefficients as they are written."""
    for term in sp.Add.make_args(total):
        constant, varying = split(term, x)
        sums = [factor for factor in sp.Mul.make_args(varying) if factor.is_Add]
        if len(sums) == 1:
            beside = varying / sums[0]
            yield from _terms(sp.Add(*(part * beside for part in sums[0].args)), x, weight * constant)
        else:
            yield weight * constant, varying


def _multiplied_out(terms: list[tuple[sp.Expr, sp.Expr]], x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """As monomials in the functions of `x`, but for terms with a sum that holds `x` in the denominator."""
    if not terms:
        return []
    field = Field(*(part for pair in terms for part in pair))
    places = [place for place, atom in enumerate(field.atoms) if depends_on(atom, x)]
    kept = []
    totals: dict[tuple[int, ...], RationalFunction] = {}
    for weight, term in terms:
        ratio = field.ratio(term) * field.of(weight)
        below = collect(ratio.bottom, places)
        if len(below) > 1 or term in field.atoms:
            kept.append((weight, term))
            continue
        [(lowered, bottom)] = below.items()
        for raised, top in collect(ratio.top, places).items():
            degrees = tuple(up - down for up, down in zip(raised, lowered, strict=True))
            totals[degrees] = RationalFunction(top, bottom) + totals.get(degrees, 0)
    atoms = [field.atoms[place] for place in places]
    return kept + [(field.expression(c), sp.Mul(*map(pow, atoms, degrees))) for degrees, c in totals.items() if c]
