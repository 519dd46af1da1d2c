"""The signs that an expression can take under some conditions, and through them the truth of relations.

The answer is a set of signs that is sure to hold the true ones. It starts from the expression's range, and is narrowed
by one argument after another until one sign is left: the signs of factors and terms, polynomial bounds, completed
squares, monotone functions, cases, and balls for plain numbers. Given a > 0 and b > 0, log(a + b) - log(a) has the sign
of (a + b) - a, so it is positive.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, reduce
from operator import or_

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.calculus.algebra.intervals import (
    ANY,
    LINE,
    NEGATIVE,
    POSITIVE,
    ZERO,
    Interval,
    mirrored,
    product_signs,
    sign_of,
    sum_signs,
)
from exactbayes.calculus.algebra.linear_forms import is_linear, linear
from exactbayes.calculus.algebra.nodes import Choice, Label, Whole
from exactbayes.calculus.algebra.polynomials import factors_of, shifted_quadratic
from exactbayes.calculus.algebra.rational_functions import line, reduced
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.expression_ranges import ExpressionRanges, alternatives
from exactbayes.calculus.proving.monotone import excesses, unwrapped
from exactbayes.calculus.proving.positivity import polynomial_signs
from exactbayes.calculus.proving.samples import SamplePoint, allowed_points
from exactbayes.cutoffs import (
    DEEPEST_SIGN_PROOF,
    MOST_HOLE_PASSES,
    MOST_SIGN_CASES,
    MOST_SQUARED_SYMBOLS,
    MOST_TANGENT_ATOMS,
)

SIGNS = {"==": ZERO, "!=": ANY & ~ZERO, ">": POSITIVE, ">=": ANY & ~NEGATIVE, "<": NEGATIVE, "<=": ANY & ~POSITIVE}
"""The signs of left minus right at which each relation holds."""

_NONZERO = NEGATIVE | POSITIVE
_ODD = (sp.erf, sp.asin, sp.atan, sp.tanh, sp.sinh, sp.erfinv, sp.sign)
_LOG = sp.Dummy("log", real=True)
_INFINITIES = {sp.oo: POSITIVE, -sp.oo: NEGATIVE}


def conjuncts(conditions: Iterable[Boolean]) -> Iterator[Boolean]:
    for condition in conditions:
        if isinstance(condition, sp.And):
            yield from conjuncts(condition.args)
        elif isinstance(condition, sp.Not) and isinstance(condition.args[0], sp.Or):
            yield from conjuncts(map(sp.Not, condition.args[0].args))
        elif condition is not sp.true and condition is not True:
            yield condition


def opened(condition: Boolean) -> Boolean:
    """With And or Or outermost, if it is a connective. sympy's `to_nnf` fails on the negation of a `Whole`."""
    denied = isinstance(condition, sp.Not)
    inner = condition.args[0] if denied else condition
    if isinstance(inner, sp.Implies):
        inner = ~inner.args[0] | inner.args[1]
    elif isinstance(inner, sp.ITE):
        inner = inner.args[0] & inner.args[1] | ~inner.args[0] & inner.args[2]
    elif isinstance(inner, sp.Xor):
        first, rest = inner.args[0], sp.Xor(*inner.args[1:])
        inner = first & ~rest | ~first & rest
    elif isinstance(inner, sp.Equivalent):
        inner = sp.And(*inner.args) | sp.And(*map(sp.Not, inner.args))
    elif not (denied and isinstance(inner, sp.And | sp.Or)):
        return sp.false if condition is False else condition
    if denied and isinstance(inner, sp.And | sp.Or):
        return (sp.Or if isinstance(inner, sp.And) else sp.And)(*map(sp.Not, inner.args))
    return opened(~inner if denied else inner)


@lru_cache(maxsize=16384)
def gap(relation: Relational) -> sp.Expr:
    """Left minus right."""
    return relation.lhs if relation.rhs is sp.S.Zero else relation.lhs - relation.rhs


def is_numeric(condition: Boolean) -> bool:
    """Whether it relates two numbers, rather than words or truth values."""
    return isinstance(condition, Relational) and all(
        isinstance(side, sp.Expr) and not isinstance(side, Label) for side in condition.args
    )


@lru_cache(maxsize=2048)
def prover(conditions: tuple[Boolean, ...]) -> Prover:
    return Prover(conditions)


class Prover:
    """`claims` holds the signs that the stated relations leave their gaps, and `labels` the words that are stated."""

    def __init__(self, conditions: tuple[Boolean, ...]) -> None:
        self.conditions = conditions
        self.stated = dict.fromkeys(conjuncts(conditions))
        self.labels: dict[sp.Basic, Label] = {}
        self.claims: dict[sp.Expr, int] = {}
        self.broken = sp.false in self.stated
        self._signs: dict[tuple[sp.Expr, int], int] = {}
        for condition in self.stated:
            if is_numeric(condition):
                self._claim(gap(condition), SIGNS[condition.rel_op])
            elif isinstance(condition, sp.Eq):
                subject, label = sorted(condition.args, key=lambda side: isinstance(side, Label))
                self.broken |= isinstance(label, Label) and self.labels.setdefault(subject, label) != label
        self.ranges = self._ranges([])
        if curved := [value for value in self.claims if not is_linear(value)]:
            # A second pass, in which what the first proves of products and functions counts as a fact.
            atoms = dict.fromkeys(atom for value in curved for atom in linear(value).terms if not atom.is_Symbol)
            shapes = [(atom, self.ranges.shape(atom)) for atom in atoms]
            for claim in [claim for value in curved for claim in self._consequences(value, self.claims[value])]:
                self._claim(*claim)
            self.ranges = self._ranges(shapes)

    def _claim(self, value: sp.Expr, signs: int) -> None:
        if value in _INFINITIES:
            self.broken |= not signs & _INFINITIES[value]
        elif value is not sp.nan:
            self.claims[value] = self.claims.get(value, ANY) & signs

    def _ranges(self, shapes: list[tuple[sp.Expr, Interval]]) -> ExpressionRanges:
        ranges = ExpressionRanges(condition.args[0] for condition in self.stated if isinstance(condition, Whole))
        system = ranges.system
        for value, signs in self.claims.items():
            row = linear(value)._replace(strict=not signs & ZERO)
            if not signs & NEGATIVE:
                system.add(row)
            if not signs & POSITIVE:
                system.add(row.scaled(-1))
        for atom, interval in shapes:
            system.confine(atom, interval)
        for atom, _ in shapes:
            for excess, strict in excesses(atom):
                system.add(linear(excess)._replace(strict=strict))
        # A form that is not 0, and is bounded by 0 on one side, lies strictly on that side.
        holes = [linear(value) for value, signs in self.claims.items() if signs == _NONZERO]
        for row in holes * min(len(holes), MOST_HOLE_PASSES):
            signs = system.extent(row, lambda atom: LINE).signs
            if signs in (ZERO | POSITIVE, ZERO | NEGATIVE, ZERO):
                system.add(row._replace(strict=True).scaled(-1 if signs & NEGATIVE else 1))
        ranges.forget()
        return ranges

    def _consequences(self, value: sp.Expr, signs: int) -> Iterator[tuple[sp.Expr, int]]:
        """The claim, with its factors of known sign divided out."""
        if not value.free_symbols:
            return
        constant, factors = factors_of(value)
        rest = []
        signs = product_signs(sign_of(constant), signs)
        for factor, count in factors:
            known = self.ranges.of(factor).signs
            if count < 0 or not signs & ZERO:
                known &= ~ZERO
                yield factor, _NONZERO
            if known in (POSITIVE, NEGATIVE) or (count % 2 == 0 and not known & ZERO):
                signs = product_signs(known, signs) if count % 2 else signs
            else:
                rest.append(factor ** (2 - count % 2))
        if rest:
            yield sp.Mul(*rest), signs
        for simpler in unwrapped(value, self.ranges.signs):
            if simpler != value:
                yield simpler, self.claims[value]
                break

    def given(self, *conditions: Boolean) -> Prover:
        return prover(self.conditions + conditions)

    @cached_property
    def impossible(self) -> bool:
        if self.broken or self.ranges.system.contradictory():
            return True
        for value, signs in self.claims.items():
            if not is_linear(value) and not self._samples and not self._deduced(value, DEEPEST_SIGN_PROOF) & signs:
                return True
            if signs == _NONZERO and self.ranges.of(value).signs == ZERO:
                return True
        others = [condition for condition in self.stated if not is_numeric(condition)]
        return any(self._judged(condition) is False for condition in others)

    def holds(self, condition: Boolean) -> bool | None:
        return True if condition in self.stated else self._judged(condition)

    def _judged(self, condition: Boolean) -> bool | None:
        if isinstance(condition, bool | sp.logic.boolalg.BooleanAtom):
            return bool(condition)
        if is_numeric(condition):
            wanted, signs = SIGNS[condition.rel_op], self.signs(gap(condition))
            return None if signs & wanted and signs & ~wanted else bool(signs & wanted)
        if isinstance(condition, sp.Eq | sp.Ne):
            same = self._same(*condition.args)
            return None if same is None else same == isinstance(condition, sp.Eq)
        if isinstance(condition, sp.Not):
            inner = self.holds(condition.args[0])
            return None if inner is None else not inner
        if isinstance(condition, sp.And | sp.Or):
            return self._joined(condition.args, isinstance(condition, sp.Or))
        if isinstance(condition, Whole):
            value = condition.args[0]
            offset, rest = value.as_coeff_Add(rational=True)
            if self.ranges.whole(value):
                return True
            if self.ranges.of(value).whole().empty or (not offset.is_Integer and self.ranges.whole(rest)):
                return False
        if isinstance(condition, sp.Implies | sp.Xor | sp.Equivalent | sp.ITE):
            return self.holds(opened(condition))
        return False if sp.Not(condition) in self.stated else None

    def _same(self, left: sp.Basic, right: sp.Basic) -> bool | None:
        for pair in ((left, right), (right, left)):
            if sp.Ne(*pair, evaluate=False) in self.stated:
                return False
        left, right = self.labels.get(left, left), self.labels.get(right, right)
        return left == right if isinstance(left, Label) and isinstance(right, Label) else None

    def _joined(self, parts: tuple[Boolean, ...], decisive: bool) -> bool | None:
        """`decisive` is the truth value of which one part is enough."""
        answers = [self.holds(part) for part in parts]
        if decisive in answers:
            return decisive
        undecided = [sp.Not(p) if decisive else p for p, answer in zip(parts, answers, strict=True) if answer is None]
        if all(part in self.stated for part in conjuncts(undecided)):  # supposing them again would never end
            return not decisive
        return decisive if len(undecided) > 1 and self.given(*undecided).impossible else None

    def signs(self, value: sp.Expr, depth: int = DEEPEST_SIGN_PROOF) -> int:
        """The signs that it may have where it is defined."""
        if value.is_Rational:
            return sign_of(value.p)
        if value in _INFINITIES:
            return _INFINITIES[value]
        if (value, depth) not in self._signs:
            found = self.ranges.signs(value) & self.claims.get(value, ANY)
            if found.bit_count() > 1 and self.claims:
                found &= mirrored(self.claims.get(-value, ANY))
            if found.bit_count() > 1 and depth and not is_linear(value):
                found &= self._deduced(value, depth, found)
            self._signs[value, depth] = found or ANY
        return self._signs[value, depth]

    def _deduced(self, value: sp.Expr, depth: int, found: int = ANY) -> int:
        for signs in self._arguments(value, depth):
            found &= signs
            if found.bit_count() <= 1:
                break
        return found

    def _arguments(self, value: sp.Expr, depth: int) -> Iterator[int]:
        """Sets of signs that each hold the true ones, cheapest first."""
        if value.is_Mul:
            yield reduce(product_signs, (self.signs(part, depth) for part in value.args))
        elif value.is_Pow:
            yield self._power_signs(value.base, value.exp, depth)
        elif value.is_Add:
            yield from self._sum_arguments(value, depth)
        else:
            yield self._function_signs(value, depth)
        if not value.free_symbols and not value.is_Mul:
            from exactbayes.calculus.numerics import balls  # slow to import, and many problems need no digits

            sign = balls.sign(value)
            if sign is not None:
                yield sign_of(sign)

    def _power_signs(self, base: sp.Expr, exponent: sp.Expr, depth: int) -> int:
        signs = self.signs(base, depth)
        zero = signs & ZERO if self.signs(exponent, depth) & POSITIVE else 0
        if exponent.is_Integer and exponent.p % 2:
            return signs & ~ZERO | zero
        return POSITIVE | zero if exponent.is_Rational or not signs & NEGATIVE else ANY

    def _function_signs(self, value: sp.Expr, depth: int) -> int:
        if isinstance(value, sp.log):
            return self.signs(value.args[0] - 1, depth)
        if isinstance(value, _ODD):
            return self.signs(value.args[0], depth)
        if isinstance(value, sp.Abs):
            return POSITIVE | self.signs(value.args[0], depth) & ZERO
        if isinstance(value, sp.Integral | sp.Sum):
            return self._total_signs(value, depth)
        if isinstance(value, GammaFn | BetaFn | UpperGamma | LowerGamma):
            return POSITIVE if all(self.signs(part, depth) == POSITIVE for part in value.args) else ANY
        return self._case_signs(value, value, depth) if alternatives(value) else ANY

    def _total_signs(self, total: sp.Expr, depth: int) -> int:
        inside = self
        for x, *ends in reversed(total.limits):
            known = any(x in condition.free_symbols for condition in inside.stated)
            if known or len(ends) != 2 or inside.signs(ends[1] - ends[0], depth) & NEGATIVE:
                return ANY
            inside = inside.given(x >= ends[0], x <= ends[1])
            if isinstance(total, sp.Sum):
                inside = inside.given(Whole(x))
        signs = inside.signs(total.function, depth)
        return ANY if signs & POSITIVE and signs & NEGATIVE else signs | ZERO

    def _case_signs(self, value: sp.Expr, node: sp.Expr, depth: int) -> int:
        """The signs of the value, joined over the cases of a node inside it."""
        if isinstance(node, Choice):
            cases = [((node.args[0],), node.args[1]), ((sp.Not(node.args[0]),), node.args[2])]
        elif isinstance(node, sp.Abs):
            cases = [((part >= 0,), part) for part in (node.args[0], -node.args[0])]
        elif isinstance(node, sp.Min | sp.Max):
            order = sp.Ge if isinstance(node, sp.Max) else sp.Le
            cases = [(tuple(order(part, other) for other in node.args), part) for part in node.args]
        else:
            cases = [((), part) for part in alternatives(node)]
        if len(cases) > MOST_SIGN_CASES:
            return ANY
        provers = ((self.given(*conditions), part) for conditions, part in cases)
        found = (p.signs(value.xreplace({node: part}), depth - 1) for p, part in provers if not p.refuted)
        return reduce(or_, found, 0) or ANY

    @property
    def refuted(self) -> bool:
        """Impossible by linear reasoning alone."""
        return self.broken or self.ranges.system.contradictory()

    def _sum_arguments(self, value: sp.Expr, depth: int) -> Iterator[int]:
        yield reduce(sum_signs, (self.signs(part, depth) for part in value.args))
        constant, factors = factors_of(value)
        if len(factors) != 1 or factors[0][1] != 1 or constant * factors[0][0] != value:
            yield self._factored_signs(value, depth - 1)
        if not value.free_symbols or self._sampled(value) & _NONZERO == _NONZERO:
            return
        yield polynomial_signs(value, self.ranges)
        yield self._square_signs(value, depth)
        for simpler in unwrapped(value, lambda part: self.signs(part, depth - 1)):
            yield self.signs(simpler, depth - 1)
        terms = linear(value).terms
        if len(terms) <= MOST_TANGENT_ATOMS:
            for atom in terms:
                for excess, strict in excesses(atom):
                    times = to_rational(terms[atom] / linear(excess).terms[atom])
                    side = sign_of(times) | (0 if strict else ZERO)
                    yield sum_signs(self.signs(value - times * excess, depth - 1), side)
        nodes = (factor for atom in terms for factor in sp.Mul.make_args(atom))
        node = next((n for n in nodes if isinstance(n, sp.Abs) or alternatives(n)), None)
        if node is not None:
            yield self._case_signs(value, node, depth)
        yield self._signs_by_tangent(value, depth)

    def _signs_by_tangent(self, value: sp.Expr, depth: int) -> int:
        """With a tangent for a logarithm whose coefficient has one sign, as in the divergence l log(l/m) + m - l."""
        logs = [log for log in value.atoms(sp.log) if log.free_symbols]
        if len(logs) != 1 or not (straight := line(value.xreplace({logs[0]: _LOG}), _LOG)):
            return ANY
        (inner,), (slope, rest) = logs[0].args, straight
        side, found = self.signs(slope, depth - 1), ANY
        if side in (POSITIVE, NEGATIVE) and not slope.is_Rational:
            for bound, excess in ((1 - 1 / inner, side), (inner - 1, mirrored(side))):
                found &= sum_signs(self.signs(reduced(slope * bound + rest), depth - 1), excess | ZERO)
        return found

    def _square_signs(self, value: sp.Expr, depth: int) -> int:
        """The signs found by completing the square in one symbol after another, as for a sum of squares."""
        symbols = value.free_symbols
        if len(symbols) > MOST_SQUARED_SYMBOLS:
            return ANY
        for x in sorted(symbols, key=lambda x: (self.ranges.of(x).signs != ANY, x.sort_key())):
            if quadratic := shifted_quadratic(value, x):
                a, b, c = quadratic
                side = self.signs(a, depth)
                if side in (POSITIVE, NEGATIVE):
                    least = product_signs(side, self._factored_signs(4 * a * c - b**2, depth))
                    return sum_signs(side | ZERO, least)
        return ANY

    def _factored_signs(self, value: sp.Expr, depth: int) -> int:
        constant, factors = factors_of(value)
        parts = (self._power_signs(factor, sp.Integer(count), depth) for factor, count in factors)
        return reduce(product_signs, parts, sign_of(constant))

    @cached_property
    def _samples(self) -> list[SamplePoint]:
        return allowed_points(self.claims, self.ranges)

    def _sampled(self, value: sp.Expr) -> int:
        """The signs that it seems to take. If they are both, no proof is worth trying."""
        return reduce(or_, (sample.sign(value) for sample in self._samples), 0)
