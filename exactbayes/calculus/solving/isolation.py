"""A condition on the sign of an expression, rewritten as bounds on one variable.

Rules are tried in order: undo a function that holds the variable's every occurrence, factor, solve a polynomial, name
a common power, take logarithms, square. Each splits into cases on the signs of coefficients, and hands on simpler
conditions. So a·exp(x) > 1 becomes a > 0 and x > log(1/a). Proven roots are the last resort, and then `Unsolved`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import gcd

import sympy as sp

from exactbayes.calculus.algebra.intervals import ANY, NEGATIVE, POSITIVE, ZERO, mirrored
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.calculus.algebra.polynomials import atoms_of, coefficients, factors_of
from exactbayes.calculus.algebra.products import share_and_unit
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS, gap
from exactbayes.calculus.proving.relations import Case, ceiling_of, floor_of, related, relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.sign_intervals import cases_by_roots
from exactbayes.cutoffs import DEEPEST_ISOLATION, MOST_HALF_TURNS

Claim = tuple[sp.Expr, int]
"""An expression, and the signs that it is to have."""

_NONZERO, _AT_LEAST, _AT_MOST = SIGNS["!="], SIGNS[">="], SIGNS["<="]
_INVERSES: dict[type, tuple[Span, Callable[[sp.Expr], sp.Expr]]] = {
    sp.exp: (Span(sp.S.Zero, sp.oo), sp.log),
    sp.log: (Span(-sp.oo, sp.oo), sp.exp),
    sp.erf: (Span(sp.S.NegativeOne, sp.S.One), sp.erfinv),
    sp.atan: (Span(-sp.pi / 2, sp.pi / 2), sp.tan),
    sp.asin: (Span(-sp.pi / 2, sp.pi / 2), sp.sin),
    sp.erfinv: (Span(-sp.oo, sp.oo), sp.erf),
    sp.tanh: (Span(sp.S.NegativeOne, sp.S.One), lambda y: sp.log((1 + y) / (1 - y)) / 2),
}
"""Rising functions, each with its open range and its inverse."""


class Unsolved(Exception):
    """No rule frees the variable."""


def is_bound(condition: sp.Basic, x: sp.Symbol) -> bool:
    return bool(condition.is_Relational and condition.lhs == x and not condition.rhs.has(x))


@dataclass(frozen=True)
class Isolator:
    """Yields disjoint cases, made of bounds `x < e`, `x = e`... and relations free of `x`.

    They add up to the claim wherever the facts hold and the expression is defined. A `!=` may still hold `x`,
    unless `x` is an integer.
    """

    x: sp.Symbol
    facts: Facts
    integer: bool = False
    depth: int = 0

    def all(self, *claims: Claim) -> Iterator[Case]:
        if not claims:
            yield ()
            return
        for case in self.cases(*claims[0]):
            for more in self._given(case).all(*claims[1:]):
                yield case + more

    def any(self, *alternatives: Iterable[Claim]) -> Iterator[Case]:
        """For alternatives that exclude each other."""
        for claims in alternatives:
            yield from self.all(*claims)

    def _given(self, case: Case) -> Isolator:
        return replace(self, facts=self.facts.given(*case))

    def _under(self, *claims: Claim) -> Iterator[tuple[Case, Isolator]]:
        """Each case of the claims, with the isolator that knows it."""
        return ((case, self._given(case)) for case in self.all(*claims))

    def cases(self, value: sp.Expr, wanted: int) -> Iterator[Case]:
        possible = self.facts.signs(value)
        if not possible & wanted:
            return
        if not possible & ~wanted:
            yield ()
        elif not value.has(self.x) or (wanted == _NONZERO and not self.integer):
            yield (relation(value, wanted),)
        elif wanted == _NONZERO:
            yield from self.any([(value, NEGATIVE)], [(value, POSITIVE)])
        elif self.depth > DEEPEST_ISOLATION:
            raise Unsolved
        else:
            yield from replace(self, depth=self.depth + 1)._solved(value, wanted)

    def _solved(self, value: sp.Expr, wanted: int) -> Iterable[Case]:
        x = self.x
        rest, moving = value.as_independent(x, as_Add=True)
        slope, kernel = moving.as_independent(x, as_Add=False)
        if kernel == x:
            return self._linear(rest, slope, wanted)
        for rule in (self._wrapped, self._factored, self._polynomial, self._exponents, self._logs, self._squared):
            with suppress(Unsolved):
                cases = rule(value, wanted)
                if cases is not None:
                    return list(cases)
        found = cases_by_roots(value, x, wanted, self.facts)
        if found is None:
            raise Unsolved
        return found

    def _linear(self, rest: sp.Expr, slope: sp.Expr, wanted: int) -> Iterator[Case]:
        signs = (_NONZERO,) if wanted == ZERO else (POSITIVE, NEGATIVE)
        for sign in signs:
            for case, inner in self._under((slope, sign)):
                end = tidy(-rest / slope, inner.facts)
                yield (*case, related(self.x, mirrored(wanted) if sign == NEGATIVE else wanted, end))
        yield from self.all((slope, ZERO), (rest, wanted))

    def _factored(self, value: sp.Expr, wanted: int) -> Iterator[Case] | None:
        if value.is_Mul:
            parts = [f.args if f.is_Pow and f.exp.is_Integer else (f, 1) for f in value.args]
            return self._product([(base, int(count)) for base, count in parts], wanted)
        constant, factors = factors_of(value)
        moving = [count for factor, count in factors if factor.has(self.x)]
        return None if moving == [1] and len(factors) == 1 else self._product([(constant, 1), *factors], wanted)

    def _product(self, factors: list[tuple[sp.Expr, int]], wanted: int) -> Iterator[Case]:
        # Denominators first, then what is of known sign, so that the last factor seldom needs splitting.
        (first, count), *rest = sorted(
            factors, key=lambda f: (f[1] > 0, self.facts.signs(f[0]).bit_count(), f[0].has(self.x))
        )
        if not rest and count % 2 and count > 0:
            yield from self.cases(first, wanted)
            return
        signs = (_NONZERO,) if count % 2 == 0 or wanted == ZERO else (POSITIVE, NEGATIVE)
        for sign in signs:
            left = mirrored(wanted) if sign == NEGATIVE else wanted
            for case, inner in self._under((first, sign)):
                yield from (case + more for more in inner._product(rest or [(sp.S.One, 1)], left))
        if count > 0 and wanted & ZERO:
            yield from self.cases(first, ZERO)

    def _polynomial(self, value: sp.Expr, wanted: int) -> Iterable[Case] | None:
        x = self.x
        if any(atom != x and atom.has(x) for atom in atoms_of(value)):
            return None
        numbers = coefficients(value, x)
        if not numbers:
            return None
        if len(numbers) <= 2:
            return self._linear(numbers[0], sp.Add(*numbers[1:]), wanted)
        if len(numbers) == 3:
            return self._quadratic(numbers, wanted)
        step = gcd(*(n for n, c in enumerate(numbers) if c != 0))
        if step == 1:
            return None
        t = fresh()
        return self._through(sp.Add(*(c * t**n for n, c in enumerate(numbers[::step]))), t, x**step, wanted)

    def _quadratic(self, numbers: list[sp.Expr], wanted: int) -> Iterator[Case]:
        c, b, a = numbers
        for sign in (POSITIVE, NEGATIVE):
            for case, inner in self._under((a, sign)):
                centre, square = (tidy(part, inner.facts) for part in (-b / (2 * a), (b**2 - 4 * a * c) / (4 * a**2)))
                signs = wanted if sign == POSITIVE else mirrored(wanted)
                yield from (case + more for more in inner._even(self.x - centre, 2, square, signs))
        for case, inner in self._under((a, ZERO)):
            yield from (case + more for more in inner._linear(c, b, wanted))

    def _even(self, base: sp.Expr, exponent: int, level: sp.Expr, wanted: int) -> Iterator[Case]:
        """Where an even power of the base stands to the level as wanted."""
        crossing = POSITIVE if wanted in (NEGATIVE, _AT_LEAST) else _AT_LEAST
        for case, inner in self._under((level, crossing)):
            root = tidy(level ** sp.Rational(1, exponent), inner.facts)
            above, below = (base - root, wanted), (base + root, mirrored(wanted))
            if wanted == ZERO:
                found = inner.any([(level, POSITIVE), below], [above])
            else:
                found = inner.all(below, above) if wanted & NEGATIVE else inner.any([below], [above])
            yield from (case + more for more in found)
        if wanted & POSITIVE:
            yield from self.cases(level, ANY & ~crossing)

    def _wrapped(self, value: sp.Expr, wanted: int) -> Iterator[Case] | None:
        """Where `x` occurs only through one subexpression."""
        x, t, node = self.x, fresh(), value
        if not (value.is_Add or value.is_Mul or _is_reciprocal(value)):
            return self._inverted(value, sp.S.Zero, wanted)
        while True:
            node = next(part for part in node.args if part.has(x))
            if node == x or not isinstance(node, sp.Expr):
                return None
            kernel, image = (1 / node, 1 / t) if _is_reciprocal(node) else (node, t)
            if kernel != x and not node.is_Mul:
                outer = value.xreplace({node: image})
                if not outer.has(x):
                    return self._through(outer, t, kernel, wanted)

    def _through(self, outer: sp.Expr, t: sp.Symbol, kernel: sp.Expr, wanted: int) -> Iterator[Case]:
        """Solve for `t`, which stands for the kernel, then turn each bound on `t` into bounds on `x`."""
        span = replace(self.facts.bounds(kernel), integer=False)
        for case in replace(self, x=t, facts=self.facts.given(*span.conditions(t))).cases(outer, wanted):
            found = [tuple(c.xreplace({t: kernel}) for c in case if not is_bound(c, t) or isinstance(c, sp.Ne))]
            for bound in (c for c in case if is_bound(c, t) and not isinstance(c, sp.Ne)):
                signs = SIGNS[bound.rel_op]
                found = [a + b for a in found for b in self._given(a)._inverted(kernel, bound.rhs, signs)]
            yield from found

    def _inverted(self, kernel: sp.Expr, level: sp.Expr, wanted: int) -> Iterator[Case]:
        """Where the kernel stands to a level free of `x` as wanted."""
        inner = kernel.args[0]
        if kernel.is_Add:
            return self.cases(kernel - level, wanted)
        if kernel.is_Pow:
            return self._power(kernel.base, kernel.exp, level, wanted)
        if isinstance(kernel, sp.erfc):
            return self._rising(inner, *_INVERSES[sp.erf], 1 - level, mirrored(wanted))
        if isinstance(kernel, sp.sin | sp.cos | sp.tan):
            return self._periodic(kernel, level, wanted)
        if isinstance(kernel, sp.ceiling):
            return self._floor(-inner, -level, mirrored(wanted))
        if isinstance(kernel, sp.floor):
            return self._floor(inner, level, wanted)
        if kernel.func not in _INVERSES:
            raise Unsolved
        domain = [(inner, POSITIVE)] if isinstance(kernel, sp.log) else []
        return self._rising(inner, *_INVERSES[kernel.func], level, wanted, domain)

    def _rising(
        self,
        inner: sp.Expr,
        reach: Span,
        inverse: Callable[[sp.Expr], sp.Expr],
        level: sp.Expr,
        wanted: int,
        domain: Sequence[Claim] = (),
    ) -> Iterator[Case]:
        """Where a rising function stands to the level as wanted. It attains `reach.low` if its domain holds 0."""
        inside = _AT_LEAST if domain and domain[0][1] & ZERO else POSITIVE
        above_low = level - reach.low if reach.low != -sp.oo else sp.S.One
        below_high = reach.high - level if reach.high != sp.oo else sp.S.One
        for case, solver in self._under((above_low, inside), (below_high, POSITIVE)):
            crossing = (inner - tidy(inverse(level), solver.facts), wanted)
            claims = [*domain, crossing] if wanted & NEGATIVE else [crossing]
            yield from (case + more for more in solver.all(*claims))
        if wanted & POSITIVE:
            yield from self.all((above_low, ANY & ~inside), *domain)
        if wanted & NEGATIVE:
            yield from self.all((below_high, _AT_MOST), *domain)

    def _power(self, base: sp.Expr, exponent: sp.Expr, level: sp.Expr, wanted: int) -> Iterator[Case]:
        above_zero = Span(sp.S.Zero, sp.oo)
        if exponent.is_Integer and exponent.p % 2 == 0:
            yield from self._even(base, exponent.p, level, wanted)
        elif exponent.is_Integer:
            for sign, side in ((1, _AT_LEAST), (-1, NEGATIVE)):
                for case, inner in self._under((level, side)):
                    root = sign * tidy((sign * level) ** (1 / exponent), inner.facts)
                    yield from (case + more for more in inner.cases(base - root, wanted))
        elif exponent.has(self.x) and self.facts.positive(base):
            yield from self._rising(exponent * sp.log(base), above_zero, sp.log, level, wanted)
        elif exponent.has(self.x) or not (exponent.is_Rational or self.facts.nonnegative(base)):
            raise Unsolved
        else:
            for case, inner in self._under((exponent, POSITIVE)):
                domain = [(base, _AT_LEAST)]
                found = inner._rising(base, above_zero, lambda y: y ** (1 / exponent), level, wanted, domain)
                yield from (case + more for more in found)
            for case, inner in self._under((exponent, NEGATIVE), (base, POSITIVE)):
                found = inner._rising(-base, above_zero, lambda y: -(y ** (1 / exponent)), level, wanted)
                yield from (case + more for more in found)
            yield from self.all((exponent, ZERO), (1 - level, wanted))

    def _periodic(self, wave: sp.Expr, level: sp.Expr, wanted: int) -> Iterator[Case]:
        """Half-turn by half-turn, in each of which it is monotone."""
        turns = sp.expand_mul(wave.args[0] / sp.pi) + (sp.S.Half if isinstance(wave, sp.cos) else 0)
        span = self.facts.bounds(turns)
        if not (span.low.is_Rational and span.high.is_Rational) or span.high - span.low > MOST_HALF_TURNS:
            raise Unsolved
        for k in range(round(span.low - sp.S.Half), round(span.high + sp.S.Half) + 1):
            angle, side = turns - k, 1 if isinstance(wave, sp.tan) or k % 2 == 0 else -1
            height, signs = side * level, wanted if side > 0 else mirrored(wanted)
            for case, inner in self._under((angle + sp.S.Half, _AT_LEAST), (angle - sp.S.Half, NEGATIVE)):
                if isinstance(wave, sp.tan):
                    found = inner.cases(angle - sp.atan(height) / sp.pi, signs)
                else:
                    reach, domain = Span(sp.S.NegativeOne, sp.S.One), [(angle + sp.S.Half, _AT_LEAST)]
                    found = inner._rising(angle, reach, lambda y: sp.asin(y) / sp.pi, height, signs, domain)
                yield from (case + more for more in found)

    def _floor(self, inner: sp.Expr, level: sp.Expr, wanted: int) -> Iterator[Case]:
        reached, passed = inner - ceiling_of(level, self.facts), inner - floor_of(level, self.facts) - 1
        lower = [] if wanted & NEGATIVE else [(reached if wanted & ZERO else passed, _AT_LEAST)]
        upper = [] if wanted & POSITIVE else [(passed if wanted & ZERO else reached, NEGATIVE)]
        return self.all(*lower, *upper)

    def _exponents(self, value: sp.Expr, wanted: int) -> Iterator[Case] | None:
        """Where the parts that hold `x` are powers of one: exp(x) and exp(1 - 2x), or x and sqrt(x)."""
        x, t = self.x, fresh()
        shares = {}
        for atom in (atom for atom in atoms_of(value) if atom.has(x)):
            base, exponent = atom.as_base_exp()
            fixed, moving = sp.S.Zero, exponent
            if not base.has(x):
                fixed, moving = sp.expand_mul(exponent).as_independent(x, as_Add=True)
            share, unit = share_and_unit(moving)
            shares[atom] = (base, unit, share, base**fixed)
        if len(shares) < 2 or len({entry[:2] for entry in shares.values()}) != 1:
            return None
        base, unit = next(iter(shares.values()))[:2]
        step = sp.gcd([entry[2] for entry in shares.values()])
        if not ((unit == 1 and step.q > 1) or self.facts.positive(base)):
            return None
        outer = value.xreplace({atom: rest * t ** (share / step) for atom, (_, _, share, rest) in shares.items()})
        return self._through(outer, t, base ** (step * unit), wanted)

    def _logs(self, value: sp.Expr, wanted: int) -> Iterator[Case] | None:
        """Join a sum of logarithms into one, or compare two products of powers by their logarithms."""
        x = self.x
        rest, moving = value.as_independent(x, as_Add=True)
        terms = [term.as_independent(x, as_Add=False) for term in sp.Add.make_args(moving)]
        if len(terms) > 1 and all(isinstance(kernel, sp.log) for _, kernel in terms):
            ratios = [tidy(c / terms[0][0], self.facts) for c, _ in terms]
            if not all(ratio.is_Rational for ratio in ratios):
                return None
            step, insides = sp.gcd(ratios), [kernel.args[0] for _, kernel in terms]
            joined = sp.Mul(*(inside ** (ratio / step) for inside, ratio in zip(insides, ratios, strict=True)))
            domain = [(inside, POSITIVE) for inside in insides]
            return self.all(*domain, (terms[0][0] * step * sp.log(joined) + rest, wanted))
        sides = [*terms, (rest, sp.S.One)] if rest != 0 else terms
        powers = [[factor.as_base_exp() for factor in sp.Mul.make_args(kernel)] for _, kernel in sides]
        if len(sides) != 2 or all(exponent.is_Integer for side in powers for _, exponent in side):
            return None
        if not all(self.facts.nonnegative(base) for side in powers for base, _ in side):
            return None
        first, second = (sp.Add(*(exponent * sp.log(base) for base, exponent in side)) for side in powers)
        moving = sp.expand_mul(first - second)
        bases = [(base, POSITIVE) for side in powers for base, _ in side]
        if (self.integer or wanted == ZERO) and not all(self.facts.positive(base) for base, _ in bases):
            return None
        others = {atom for atom in atoms_of(moving) if atom.has(x) and not isinstance(atom, sp.log)}
        if others - {x} or (others and moving.has(sp.log(x))):
            return None
        t = fresh()
        outer, kernel = sides[0][0] * t + sides[1][0], sp.exp(moving, evaluate=False)
        return (case + more for case, inner in self._under(*bases) for more in inner._through(outer, t, kernel, wanted))

    def _squared(self, value: sp.Expr, wanted: int) -> Iterator[Case] | None:
        """Free `a + b*sqrt(u)` of its root."""
        roots = [a for a in atoms_of(value) if a.has(self.x) and a.is_Pow and a.exp is sp.S.Half]
        numbers = coefficients(value, roots[0]) if roots else None
        if not numbers:
            return None
        inside = roots[0].base
        a, b = (sp.Add(*(c * inside**n for n, c in enumerate(numbers[odd::2]))) for odd in (0, 1))
        alternatives: list[list[Claim]] = [[(b, ZERO), (a, wanted)]]
        for side, signs in ((1, wanted), (-1, mirrored(wanted))):
            alternatives.append([(side * b, POSITIVE), (side * a, _AT_MOST), (b**2 * inside - a**2, signs)])
            if signs & POSITIVE:
                alternatives.append([(side * b, POSITIVE), (side * a, POSITIVE)])
        return self.any(*([(inside, _AT_LEAST), *claims] for claims in alternatives))


def _is_reciprocal(value: sp.Expr) -> bool:
    return bool(value.is_Pow and value.exp.is_Integer and value.exp < 0)


def claim_of(condition: sp.Basic) -> Claim:
    return gap(condition), SIGNS[condition.rel_op]
