"""The mean of a function of sums of n independent draws, from the generating function of one draw.

If M(θ) is the mean of g(x) exp(θ f(x)), then that of Π g(x) exp(θ Σ f(x)) is M(θ)^n. So an exponential of a sum, or a
product, has a power for its mean; a power of the sum has a Taylor coefficient of M^n; and a cosine has a real part.
Thus E(exp(Σx)) = E(exp(x))^n, and E((Σx)²) = n E(x²) + n(n - 1) E(x)². Draws that share parents are independent given
those, and the result is then a function of the parents.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import factorial, prod

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.nodes import Whole, fresh
from exactbayes.calculus.integration.complex_parts import Complex, RealParts, times_wave
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.grounding.statistics import expanded

Bodies = Mapping[sp.Symbol, sp.Expr]
"""For the symbol of each sum or product, its term in one draw."""
_I = fresh("i")


@dataclass(frozen=True)
class SumTerm:
    """coefficient × Π each × Π (Σ body)^power × cos(shift + Σ phase), where Σ and the first Π run over the draws.

    The parts `each` and `phase`, and each body in `powers`, are formulas in one draw.
    """

    coefficient: sp.Expr
    powers: tuple[tuple[sp.Expr, int], ...]
    each: sp.Expr = sp.S.One
    phase: sp.Expr = sp.S.Zero
    shift: sp.Expr = sp.S.Zero

    @property
    def degree(self) -> int:
        return sum(exponent for _, exponent in self.powers)

    @property
    def is_monomial(self) -> bool:
        return bool(self.each == 1 and self.phase == 0)

    def squared(self) -> SumTerm:
        """Without its cosine."""
        return SumTerm(self.coefficient**2, tuple((body, 2 * exponent) for body, exponent in self.powers), self.each**2)

    def coincidences(self, count: sp.Expr, moment: Callable[[int, sp.Expr], sp.Expr]) -> Iterator[tuple[int, sp.Expr]]:
        """The part of the product of powers in which b distinct draws occur, for each b: a coefficient of (M - M(0))^b.

        `moment(b, formula)` is what the b-th of those draws gives for this formula of it, counting from 0.
        """
        wanted = tuple(exponent for _, exponent in self.powers)
        nothing, *orders = product(*(range(exponent + 1) for exponent in wanted))
        series = {nothing: sp.Integer(prod(map(factorial, wanted)))}
        choices = sp.S.One
        for used in range(self.degree + 1):
            if choices == 0:
                return
            if wanted in series:
                yield used, choices * series.pop(wanted)
            choices *= (count - used) / (used + 1)
            following: dict[tuple[int, ...], list[sp.Expr]] = {}
            for (old, coefficient), order in product(series.items(), orders):
                new = tuple(map(sum, zip(old, order, strict=True)))
                if all(k <= most for k, most in zip(new, wanted, strict=True)):
                    formula = sp.Mul(*(body**k for (body, _), k in zip(self.powers, order, strict=True)))
                    following.setdefault(new, []).append(
                        coefficient * moment(used, formula) / prod(map(factorial, order))
                    )
            series = {order: expanded(sp.Add(*parts)) for order, parts in following.items()}

    def mean(self, count: sp.Expr, mean_of: Callable[[sp.Expr], sp.Expr], facts: Facts) -> sp.Expr:
        """Given the parents and the count. `mean_of` gives that of a formula in one draw."""

        def transform(formula: sp.Expr) -> sp.Expr:
            if self.phase == 0:
                return mean_of(formula * self.each)
            real, imaginary = (mean_of(formula * self.each * wave(self.phase)) for wave in (sp.cos, sp.sin))
            return real + _I * imaginary

        parts = self.coincidences(count, lambda _, formula: transform(formula))
        total = sp.Add(*(part * power(transform(sp.S.One), count - used) for used, part in parts))
        if self.phase != 0:
            total = RealParts(_I, Complex(sp.S.Zero, sp.S.One), facts).of(total, self.shift)
        return self.coefficient * total


def terms_of(
    value: sp.Expr, sums: Bodies, products: Bodies, proves: Callable[[sp.Basic], bool]
) -> list[SumTerm] | None:
    """The value as a sum of such terms; None if it is none. `proves` judges a condition on one draw and its parents."""
    terms = []
    for term in sp.Add.make_args(expanded(value)):
        coefficient, rest = term.as_independent(*sums, *products, as_Add=False)
        powers, each, cosines = [], sp.S.One, {sp.S.Zero: sp.S.One}
        for factor in sp.Mul.make_args(rest):
            base, exponent = factor.as_base_exp()
            is_natural = exponent.is_Integer and exponent > 0
            if base in sums and is_natural:
                powers.append((sums[base], exponent.p))
            elif base in products and not exponent.has(*sums, *products):
                if not (is_natural or proves(products[base] > 0)):
                    return None
                each *= products[base] ** exponent
            elif isinstance(base, sp.sin | sp.cos) and is_natural:
                cosines = times_wave(cosines, base, exponent.p)
            else:
                found = _linear(exponent, sums, products)
                if found is None or base.has(*sums, *products) or not _splits(base, found, proves):
                    return None
                coefficient, each = coefficient * base ** found[0], each * base ** found[1]
        for angle, weight in cosines.items():
            found = _linear(angle, sums, products)
            if found is None:
                return None
            shift, phase = found
            scale = weight * sp.cos(shift) if phase == 0 else weight
            terms.append(SumTerm(coefficient * scale, tuple(powers), each, phase, shift))
    return terms


def _linear(value: sp.Expr, sums: Bodies, products: Bodies) -> tuple[sp.Expr, sp.Expr] | None:
    """A value that is linear in the sums, as a constant and the term of a single sum."""
    constant, body = sp.S.Zero, sp.S.Zero
    for term in sp.Add.make_args(expanded(value)):
        multiple, total = term.as_independent(*sums, *products, as_Add=False)
        if total in sums:
            body += multiple * sums[total]
        elif total == 1 or term == 0:
            constant += term
        else:
            return None
    return constant, body


def _splits(base: sp.Expr, exponents: tuple[sp.Expr, sp.Expr], proves: Callable[[sp.Basic], bool]) -> bool:
    """Whether the base to a sum of such exponents is the product of its powers."""
    return proves(base > 0) or all(proves(Whole(exponent) & (exponent >= 0)) for exponent in exponents)
