"""From a normal form back to an expression, choosing the shortest way to write each part.

A normal form is fully factored, which is not always how a book would put it. So each habit of a book offers another
way to write it, such as a sum, a completed square or a complement, and `sizes` chooses: (1 - p)(1 + p) becomes 1 - p².
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import combinations, permutations

import sympy as sp
from flint import fmpq

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.factorials import valuation
from exactbayes.calculus.algebra.intervals import ANY, ZERO
from exactbayes.calculus.algebra.polynomials import TooBig, coefficients, shifted_quadratic
from exactbayes.calculus.algebra.products import (
    MINUS,
    ONE,
    Monomial,
    collected,
    constant,
    multiplied,
    raised,
    share_and_unit,
    single,
    summed,
)
from exactbayes.calculus.algebra.sizes import shortest, size
from exactbayes.calculus.algebra.special_functions import BetaRatio, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.simplify import gammas
from exactbayes.calculus.simplify.addition import faces_down
from exactbayes.calculus.simplify.normal_form import NormalForm

_MOST_SEARCHED = 40  # terms of a sum for which other arrangements are tried
_FEW_TERMS = 6
_MOST_SUMS_TRIED = 6  # among more, as in a regression's likelihood, no one sum is the place for an exponential


class Arranger:
    """`tidied` is asked for exponents and other parts that stand on their own."""

    def __init__(self, normal: NormalForm, tidied: Callable[[sp.Expr], sp.Expr]) -> None:
        self.normal = normal
        self.facts = normal.facts
        self.terms = normal.adder.terms
        self.tidied = tidied
        self._sums: dict[sp.Expr, sp.Expr] = {}
        self._exponents: dict[sp.Expr, sp.Expr] = {}

    def ways(self, value: Monomial) -> Iterator[sp.Expr]:
        """As a product, and as a sum if its numerator holds just one."""
        value = self._decaying(self._merged(self._complemented(value)))
        yield self.written(value)
        sums = [base for base, n in value.powers.items() if base in self.terms and n == 1]
        if len(sums) == 1 and len(self.terms[sums[0]]) <= _MOST_SEARCHED and value != single(sums[0]):
            yield from self._spread(self.terms[sums[0]], value.without(sums))
        for base, n in value.powers.items():
            bell = _bell(base) if n.is_Rational and n < -1 else None
            if bell is not None:
                yield self.written(value.without([base]).times(self.normal.power(bell, n)))
        yield from self._with_exponential_inside(value)
        yield from self._with_divisor_inside(value)
        rational = self._rationalized(value)
        if rational is not None:
            yield rational

    def _with_exponential_inside(self, value: Monomial) -> Iterator[sp.Expr]:
        """(exp(at) - exp(bt)) exp(-(a + b)t) as a difference, and exp(u)/(exp(u) + exp(v)) as 1/(1 + exp(v - u))."""
        sums = [base for base in value.powers if base in self.terms]
        if sp.E not in value.powers or len(sums) > _MOST_SUMS_TRIED:
            return
        for base, n in value.powers.items():
            terms = self.terms.get(base, [])
            own = n == 1 or (n == -1 and base.free_symbols and value.powers[sp.E].free_symbols <= base.free_symbols)
            if own and len(terms) <= _FEW_TERMS and any(sp.E in term.powers for term in terms):
                others = [other for other in value.powers if other != base]
                movable = [[sp.E]] if n == 1 else [[sp.E], others]
                for moved in movable:
                    factor = Monomial(fmpq(1), {other: value.powers[other] * n for other in moved})
                    total = shortest(self._spread(terms, factor, openly=True))
                    yield self.written(value.without([base, *moved]).times(single(total, n)))

    def _with_divisor_inside(self, value: Monomial) -> Iterator[sp.Expr]:
        """(S(k + n) + kn(x - m)²)/((k + n)v) as (S + kn(x - m)²/(k + n))/v, where a divisor cancels in most terms."""
        sums = [base for base, n in value.powers.items() if base in self.terms and n.is_Rational]
        for base, divisor in permutations(sums[:4], 2):
            n, terms = value.powers[base], self.terms[base]
            long = _FEW_TERMS <= len(terms) <= _MOST_SEARCHED and len(self.terms[divisor]) == 2
            if long and value.powers[divisor] / n <= -1 and self.facts.positive(divisor):
                total = min(self._spread(terms, single(divisor).raised(-1)), key=size, default=None)
                if total is not None and total.is_Add:
                    yield self.written(value.without([base]).times(single(total, n), single(divisor, n)))

    def written(self, value: Monomial) -> sp.Expr:
        if not value.powers:
            return to_rational(value.number)
        value = gammas.arranged(self._unpacked(self._complemented(value)), self.normal)
        powers = {base: self._exponent(n, base is sp.E) for base, n in value.powers.items()}
        number, powers = ONE.times(Monomial(value.number, powers))
        if number < 0:
            for base, n in powers.items():
                if base.is_Add and n.is_Integer and n.p % 2 and self.facts.signs(base) | ZERO == ANY:
                    self._sums.setdefault(-base, shortest([-base, -self._sum(base)]))
                    number, powers = Monomial(-number, powers).without([base]).times(single(-base, n))
                    break
        primes = {base: n for base, n in powers.items() if base.is_Integer and base.p > 1}
        number, pairs = _number_powers(number, primes)
        for base, n in powers.items():
            if base not in primes:
                even = isinstance(base, sp.Abs) and n.is_Integer and n.p % 2 == 0
                pairs.append((self._sum(base.args[0] if even else base), n))
        return multiplied(number, self._joined_powers(self._alternating(pairs)))

    def _alternating(self, pairs: list[tuple[sp.Expr, sp.Expr]]) -> list[tuple[sp.Expr, sp.Expr]]:
        """With (-1)^n/4^n as (-1/4)^n."""
        for sign in (pair for pair in pairs if pair[0] == -1 and self.facts.whole(pair[1])):
            for base, n in pairs:
                for side in (1, -1):
                    if base.is_Rational and base.p > 0 and (shift := n - side * sign[1]).is_Integer:
                        others = [pair for pair in pairs if pair not in (sign, (base, n))]
                        return [*others, (-(base**side), sign[1]), (base, shift)]
        return pairs

    def _joined_powers(self, pairs: list[tuple[sp.Expr, sp.Expr]]) -> list[sp.Expr]:
        """With b^a/(b + n)^a as (b/(b + n))^a, and the like."""
        factors, groups = [], dict[sp.Expr, list[tuple[sp.Expr, fmpq]]]()
        for base, n in pairs:
            is_number = n.is_Rational and not base.free_symbols
            if n.is_Integer or base is sp.E or is_number or not self.facts.nonnegative(base):
                factors.append(raised(base, n))
            else:
                share, unit = (sp.sign(n), abs(n)) if n.is_Rational else share_and_unit(n)
                groups.setdefault(unit, []).append((base, to_fmpq(share)))
        for unit, group in groups.items():
            ways = [sp.Mul(*(base ** (to_rational(share) * unit) for base, share in group))]
            step = _common_step([share for _, share in group])
            safe = all(share / step > 0 or self.facts.positive(base) for base, share in group)
            if len(group) > 1 and safe and all(abs(share / step) <= 4 for _, share in group):
                ways.append(sp.Mul(*(base ** int(share / step) for base, share in group)) ** (to_rational(step) * unit))
            factors.append(shortest(ways))
        return factors

    def _exponent(self, value: sp.Expr, gaussian: bool) -> sp.Expr:
        if value.is_Atom:
            return value
        plain = self.tidied(value)
        if not gaussian:
            return plain
        if plain not in self._exponents:
            self._exponents[plain] = plain
            self._exponents[plain] = self._with_squares(plain)
        return self._exponents[plain]

    def _with_squares(self, value: sp.Expr) -> sp.Expr:
        """With a square completed, which is worth some extra length."""
        if size(value) > 10 * _MOST_SEARCHED or len(value.free_symbols) > 8:
            return value
        squares = []
        for x in sorted(value.free_symbols, key=sp.default_sort_key):
            if quadratic := shifted_quadratic(value, x):
                a, b, c = quadratic
                if self.facts.nonzero(a):
                    squares.append((self.tidied(-b / (2 * a)), x, a, c - b**2 / (4 * a)))
        if not squares:
            return value
        # The variable is the symbol whose centre is an average of the others, with no subtraction.
        centre, x, a, rest = min(squares, key=lambda square: (_minus_signs(square[0]), size(square[0])))
        if centre.is_Symbol and x - centre not in self.normal.adder.met:
            x, centre = centre, x
        square = (x - centre) ** 2
        weighted = shortest([self.written(self.normal.form(a).times(single(square))), self.tidied(a) * square])
        found = weighted + self.tidied(rest)
        return found if size(found) <= 1.25 * size(value) + 3 else value

    def _unpacked(self, value: Monomial) -> Monomial:
        """With each regularized incomplete Γ as its two factors."""
        for base, n in value.powers.items():
            part = _incomplete(base)
            if part is not None and n.is_Integer:
                whole = single(part).over(self.normal.gamma(part.args[0]))
                value = value.without([base]).times(whole.raised(n.p))
        return value

    def _complemented(self, value: Monomial) -> Monomial:
        """With 1 - erf(t) as erfc(t), and the like."""
        for base, n in value.powers.items():
            if base in self.terms and len(self.terms[base]) == 2 and n.is_Integer:
                terms = self._fewest(self.terms[base])
                if len(terms) == 1:
                    value = value.without([base]).times(terms[0].raised(n.p))
        return value

    def _fewest(self, terms: list[Monomial]) -> list[Monomial]:
        """With each function in terms of a complement, where that saves a term."""
        for base in dict.fromkeys(base for term in terms for base in term.powers):
            if all(term.powers.get(base, 1) == 1 for term in terms):
                holding = [term.without([base]) for term in terms if base in term.powers]
                others = [term for term in terms if base not in term.powers]
                ways = ([term.times(part) for term in holding for part in way] for way in self._complements(base))
                terms = min([terms, *(collected(others + way) for way in ways)], key=len)
        return terms

    def _complements(self, base: sp.Expr) -> Iterator[tuple[Monomial, ...]]:
        """Ways to write a function as a constant plus another."""

        def less(whole: int, other: sp.Expr) -> tuple[Monomial, Monomial]:
            return constant(whole), single(other).times(MINUS)

        if isinstance(base, sp.erf):
            yield less(1, sp.erfc(base.args[0], evaluate=False))
        elif isinstance(base, sp.erfc):
            turned = self.tidied(-base.args[0])
            yield less(2, sp.erfc(turned, evaluate=False))
            if faces_down(base.args[0], self.facts):
                yield ONE, single(sp.erf(turned, evaluate=False))
            else:
                yield less(1, sp.erf(base.args[0], evaluate=False))
        elif isinstance(base, BetaRatio):
            yield less(1, BetaRatio(base.args[1], base.args[0], self.tidied(1 - base.args[2])))
        elif isinstance(base, sp.polygamma) and base.args[0] == 0 and self.facts.whole(base.args[1]):
            n, euler = base.args[1], single(sp.EulerGamma).times(MINUS)
            yield euler, single(sp.harmonic(n - 1, evaluate=False))
            yield euler, single(sp.harmonic(n, evaluate=False)), MINUS.over(self.normal.form(n))
        part = _incomplete(base)
        if isinstance(part, LowerGamma):
            yield less(1, UpperGamma(*part.args) / GammaFn(part.args[0]))

    def _merged(self, value: Monomial) -> Monomial:
        """With (x - 1)(x + 1) multiplied out, and the like."""
        sums = [base for base in value.powers if base in self.terms and value.powers[base].is_Rational]
        for pair in combinations(sums[:6], 2):
            n = value.powers[pair[0]]
            alike = n == value.powers[pair[1]] and pair[0].free_symbols == pair[1].free_symbols
            negative = any(term.number < 0 for base in pair for term in self.terms[base])
            if alike and negative and (n.is_Integer or all(map(self.facts.nonnegative, pair))):
                with suppress(TooBig):
                    terms = self.normal.adder.expanded(single(pair[0]).times(single(pair[1])))
                    key = summed(terms)
                    if len(terms) <= 2 and key.is_Add:
                        self.terms.setdefault(key, terms)
                        return self._merged(value.without(pair).times(single(key, n)))
        return value

    def _decaying(self, value: Monomial) -> Monomial:
        """With (exp(x) - 1) exp(-3x) as (1 - exp(-x)) exp(-2x)."""
        if sp.E not in value.powers:
            return value
        for base, n in value.powers.items():
            terms = self.terms.get(base, [])
            rates = [term.powers[sp.E] for term in terms if sp.E in term.powers]
            if len(terms) != 2 or len(rates) != 1 or not rates[0].free_symbols or not n.is_Integer:
                continue
            if self.facts.nonnegative(rates[0]) and self.facts.nonnegative(-value.powers[sp.E] - n * rates[0]):
                terms = [term.over(single(sp.E, rates[0])) for term in terms]
                key = summed(terms)
                self.terms.setdefault(key, terms)
                return value.without([base]).times(single(key, n), single(sp.E, n * rates[0]))
        return value

    def _rationalized(self, value: Monomial) -> sp.Expr | None:
        """A number made of square roots, as a sum of them."""
        sums = [base for base in value.powers if base in self.terms]
        roots = {(b, n) for base in sums for term in self.terms[base] for b, n in term.powers.items()}
        if not 0 < len(roots) <= 3 or not all(b.is_Integer and n is sp.S.Half for b, n in roots):
            return None
        if not all(value.powers[base].is_Integer and abs(value.powers[base]) <= _MOST_SEARCHED for base in sums):
            return None
        outer = value.without(sums)
        above = Monomial(fmpq(1), {base: value.powers[base] for base in sums if value.powers[base] > 0})
        below = Monomial(fmpq(1), {base: -value.powers[base] for base in sums if value.powers[base] < 0})
        top, bottom = self.normal.adder.expanded(above), self.normal.adder.expanded(below)
        for root, _ in sorted(roots):
            conjugate = [term.times(MINUS) if root in term.powers else term for term in bottom]
            top, bottom = (collected([a.times(b) for a in side for b in conjugate]) for side in (top, bottom))
        return sp.Add(*(self.written(term.times(outer).over(bottom[0])) for term in top)) if bottom else None

    def _sum(self, base: sp.Expr) -> sp.Expr:
        if base in self.terms and base not in self._sums:
            self._sums[base] = base
            terms = self.terms[base]
            if not all(map(_is_polynomial, terms)) or (len(terms) > 2 and any(len(t.powers) > 1 for t in terms)):
                self._sums[base] = min(self._spread(terms, ONE), key=self._size_of_sum)
        return self._sums.get(base, base)

    def _size_of_sum(self, value: sp.Expr) -> float:
        is_plainly_positive = len(value.args) <= 4 and all(map(self.facts.nonnegative, sp.Add.make_args(value)))
        return size(value) - 2 if is_plainly_positive else size(value)

    def _spread(self, terms: list[Monomial], factor: Monomial, openly: bool = False) -> Iterator[sp.Expr]:
        """Ways to write a factor times a sum as a sum. Term by term is always among them if asked for `openly`."""
        terms = self._joined_logs(self._fewest(terms))
        if openly or factor == ONE or (len(terms) <= _FEW_TERMS and not any(base.is_Add for base in factor.powers)):
            yield sp.Add(*(self.written(term.times(factor)) for term in terms))
        if len(terms) > _MOST_SEARCHED:
            return
        bases = [base for term in terms for base, n in term.powers.items() if base.is_Symbol and n.is_Integer]
        groupings: list[Callable[[sp.Expr, sp.Expr], bool]] = [lambda base, n: not (base.is_Symbol and n.is_Integer)]
        foreign = set(bases).difference(*(base.free_symbols for base in factor.powers))
        lone = {x for x in foreign if all(term.powers.get(x, 1) == 1 for term in terms)}
        chosen = [lone, foreign]
        if factor == ONE:
            chosen += [{x} for x in sorted(dict.fromkeys(bases), key=bases.count)[-3 if len(terms) < 9 else -2 :]]
        groupings += [lambda base, n, symbols=symbols: base in symbols for symbols in chosen if symbols]
        keys: list[Callable[[Monomial], Hashable]] = [partial(_powers_where, outside) for outside in groupings]
        divisors = (term for base, n in factor.powers.items() if n == -1 for term in self.terms.get(base, ()))
        below = {base for term in divisors for base in term.powers if base.is_Function}
        if below:
            keys.append(lambda term: below.isdisjoint(term.powers))  # those that may cancel the denominator
        for key in keys:
            groups: dict[Hashable, list[Monomial]] = {}
            for term in terms:
                groups.setdefault(key(term), []).append(term)
            if len(groups) > 1 and (len(groups) < len(terms) or factor != ONE):
                with suppress(TooBig):
                    parts = (self._merged(self.normal.adder.add(group).times(factor)) for group in groups.values())
                    yield sp.Add(*map(self.written, parts))

    def _joined_logs(self, terms: list[Monomial]) -> list[Monomial]:
        """With 3 log(2) - log(5) as log(8/5), where that is shorter."""
        groups: dict[frozenset[tuple[sp.Expr, sp.Expr]], list[tuple[Monomial, sp.Expr]]] = {}
        found = []
        for term in terms:
            logs = [base for base in term.powers if isinstance(base, sp.log)]
            if len(logs) == 1 and term.powers[logs[0]] == 1 and self.facts.positive(logs[0].args[0]):
                groups.setdefault(frozenset(term.without(logs).powers.items()), []).append((term, logs[0]))
            else:
                found.append(term)
        for group in groups.values():
            apart = [term for term, _ in group]
            step = _common_step([term.number for term in apart])
            ways = [apart]
            for outside in (step, step / abs(step.p)):
                if all(abs(term.number / outside) <= 64 for term in apart) and (len(group) > 1 or outside != step):
                    insides = (self.normal.form(log.args[0]).raised(int(t.number / outside)) for t, log in group)
                    joined = single(sp.log(self.written(ONE.times(*insides))))
                    ways.append([Monomial(outside, apart[0].without([group[0][1]]).powers).times(joined)])
            found += min(ways, key=lambda way: size(summed(way)))
        return found


def _common_step(numbers: Sequence[fmpq]) -> fmpq:
    """Their greatest common divisor, negated if none of them is positive."""
    step = reduce(fmpq.gcd, numbers)
    return step if any(number > 0 for number in numbers) else -step


def _bell(base: sp.Expr) -> Monomial | None:
    """A positive quadratic as a number times 1 + (x - m)^2/s, the shape in Student's density."""
    if not base.is_Add or len(base.free_symbols) != 1:
        return None
    (x,) = base.free_symbols
    numbers = coefficients(base, x) or []
    if len(numbers) != 3 or not all(c.is_Rational for c in numbers):
        return None
    c, b, a = numbers
    least = c - b**2 / (4 * a)
    if least <= 0 or a <= 0:
        return None
    return Monomial(to_fmpq(least), {1 + a / least * (x + b / (2 * a)) ** 2: sp.S.One})


def _powers_where(wanted: Callable[[sp.Expr, sp.Expr], bool], term: Monomial) -> Hashable:
    return frozenset(item for item in term.powers.items() if wanted(*item))


def _minus_signs(value: sp.Expr) -> int:
    return sum(bool(node.is_Rational and node.p < 0) for part in value.atoms(sp.Mul) for node in part.args)


def _is_polynomial(term: Monomial) -> bool:
    return all(base.is_Symbol and n.is_Rational for base, n in term.powers.items())


def _incomplete(base: sp.Expr) -> sp.Expr | None:
    """Of a base that is an incomplete Γ over the complete one, the former; else None."""
    if base.is_Mul and len(base.args) == 2:
        for part, other in (base.args, base.args[::-1]):
            if isinstance(part, LowerGamma | UpperGamma) and other == 1 / GammaFn(part.args[0]):
                return part
    return None


def _number_powers(number: fmpq, powers: dict[sp.Expr, sp.Expr]) -> tuple[fmpq, list[tuple[sp.Expr, sp.Expr]]]:
    """Powers of primes joined again, as in (3/4)^n, each taking from the number what makes that shorter."""
    factors, groups = [], dict[sp.Expr, dict[int, fmpq]]()
    for prime, exponent in powers.items():
        offset, rest = exponent.as_coeff_Add(rational=True)
        if offset:
            factors.append((prime, offset))
        if rest != 0:
            share, unit = share_and_unit(rest)
            groups.setdefault(unit, {})[prime.p] = to_fmpq(share)
    for unit, shares in groups.items():
        step = reduce(fmpq.gcd, shares.values())
        step = fmpq(1, step.q) if abs(step.p) <= 4 else abs(step)
        step = step if any(share > 0 for share in shares.values()) else -step
        base = reduce(fmpq.__mul__, (fmpq(prime) ** int(share / step) for prime, share in shares.items()))
        shifts = [sign * valuation(part, base.p) for part, sign in ((number.p, 1), (number.q, -1))]
        shift = min(shifts, key=lambda count: (number / base**count).height_bits())
        if (number / base**shift).height_bits() > (1 if abs(shift) < 3 else number.height_bits() // 2 + 2):
            shift = 0
        number /= base**shift
        # A root of the same prime joins it, as in 2^((1 - n)/2).
        roots = [pair for pair in factors if pair[0] == to_rational(base) and pair[1].is_Rational]
        factors = [pair for pair in factors if pair not in roots]
        factors.append((to_rational(base), to_rational(step) * unit + shift + sum(root for _, root in roots)))
    return number, factors
