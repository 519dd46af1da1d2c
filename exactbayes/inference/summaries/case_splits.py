"""Running an algorithm that compares values, where symbols leave some comparisons open.

The algorithm asks a `CaseSplit` for each comparison. One between numbers is proven. One that the facts leave open is
supposed, and the work is done again for each other way in which the suppositions can go. The greater of a and 1 thus
comes out as a where a > 1, and as 1 elsewhere. `by_cases` joins the results in one formula, and `provided` gives the
first, with its suppositions as provisos.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cmp_to_key
from itertools import pairwise
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.nodes import Choice, Label, Whole
from exactbayes.calculus.algebra.precision import working
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.proving.relations import negated, relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.cutoffs import MOST_BRANCHES_IN_SUMMARY, MOST_CASES_OF_SUMMARY, MOST_SUPPOSITIONS
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.results import Result

T = TypeVar("T")
_TOO_MANY_WAYS = (
    "the answer depends on the symbols in too many ways",
    "Give the symbols values, or narrow their ranges with `assume`.",
)
_TIED = "two numbers that the answer must compare agree to every digit tried, but are not proven equal"
_NO_DIGITS = "no digits could be proven for a number that the answer must compare"


def _has_digits(number: sp.Expr) -> bool:
    try:
        return bool(balls.enclose(number, 4).is_finite())
    except Limit:
        return False


class UnprovenTie(Limit):
    """Two numbers agree to every digit tried, but are not proven equal."""


class CaseSplit:
    """One case of a split. `script` says which way the first open conditions go; later ones are supposed to hold."""

    def __init__(self, facts: Facts, script: tuple[bool, ...] = ()) -> None:
        self.facts = facts
        self.script = script
        self.supposed: list[Boolean] = []

    def holds(self, condition: Boolean) -> bool:
        verdict = self.facts.holds(condition)
        if verdict is None:
            if not condition.free_symbols:
                raise UnprovenTie(_TIED)
            if len(self.supposed) == MOST_SUPPOSITIONS:
                raise Unsupported(*_TOO_MANY_WAYS)
            verdict = self.script[len(self.supposed)] if len(self.supposed) < len(self.script) else True
            self.supposed.append(condition if verdict else negated(condition))
            self.facts = self.facts.given(self.supposed[-1])
        return verdict

    def has_sign(self, value: sp.Expr, wanted: int) -> bool:
        """Whether the sign is among the wanted bits."""
        if not value.free_symbols:
            return bool(wanted & (NEGATIVE, ZERO, POSITIVE)[self.sign(value) + 1])
        possible = self.facts.signs(value)
        if possible & wanted and possible & ~wanted:
            factors = sp.Mul.make_args(reduced(tidy(value, self.facts)))
            return self.holds(relation(sp.Mul(*map(self._plainer, factors)), wanted))
        return bool(possible & wanted)

    def _plainer(self, factor: sp.Expr) -> sp.Expr:
        """Something of the same sign."""
        signs = self.facts.signs(factor)
        if signs in (POSITIVE, NEGATIVE):
            return sp.S.One if signs == POSITIVE else sp.S.NegativeOne
        base, exponent = factor.as_base_exp()
        if exponent != 1 and self.facts.nonnegative(base) and self.facts.positive(exponent):
            return sp.Mul(*map(self._plainer, sp.Mul.make_args(base)))
        return factor

    def meets(self, conditions: Iterable[Boolean]) -> bool:
        """Whether they all hold; unlike `holds`, it puts each in its plainest form and settles exact ties."""
        return all(map(self._meets, sorted(conditions, key=sp.default_sort_key)))

    def _meets(self, condition: Boolean) -> bool:
        if condition.is_Relational and not condition.has(Label):
            gap = condition.lhs - condition.rhs
            return not gap.has(sp.zoo, sp.nan) and self.has_sign(gap, SIGNS[condition.rel_op])
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self._meets, condition.args))
        if isinstance(condition, sp.Not):
            return not self._meets(condition.args[0])
        if isinstance(condition, Whole) and not condition.free_symbols:
            return self.order(condition.args[0], self.floor(condition.args[0])) == 0
        return self.holds(condition)

    def floor(self, number: sp.Expr) -> sp.Expr:
        if number.is_Rational:
            return sp.Integer(number.p // number.q)
        ball = balls.enclose(number, 160)
        with working(200):
            nearest = sp.Integer(int((ball.mid() + 0.5).floor().unique_fmpz()))
        return nearest if self.order(number, nearest) >= 0 else nearest - 1

    def sign(self, value: sp.Expr) -> int:
        """1, 0 or -1. Where that is open, the value is supposed to have the sign that it is written with."""
        if value.is_Rational or value in (sp.oo, -sp.oo):
            return int(sp.sign(value))
        if not value.free_symbols:
            found = balls.sign(value)
            if found is None and not compare(value, sp.S.Zero, self.facts).equal:
                raise UnprovenTie(_TIED if _has_digits(value) else _NO_DIGITS)
            return found or 0
        likely = -1 if value.could_extract_minus_sign() else 1
        return next((side for side in (likely, -likely) if self.has_sign(side * value, POSITIVE)), 0)

    def order(self, left: sp.Expr, right: sp.Expr) -> int:
        """The sign of left - right; either may be infinite."""
        if left == right:
            return 0
        if infinite(left) or infinite(right):
            return self.sign(left) if infinite(left) else -self.sign(right)
        return self.sign(left - right)

    def ascending(self, items: Iterable[T], key: Callable[[T], sp.Expr] = lambda item: item) -> list[T]:
        def order(one: T, other: T) -> int:
            return self.order(key(one), key(other))

        return sorted(items, key=cmp_to_key(order))

    def distinct(self, values: Iterable[sp.Expr]) -> tuple[sp.Expr, ...]:
        """In ascending order, with one of any that are equal."""
        ordered = self.ascending(values)
        return (*ordered[:1], *(value for before, value in pairwise(ordered) if self.order(before, value)))

    def union(self, spans: Iterable[Span]) -> list[Span]:
        """In ascending order, with those that overlap or touch made one."""
        found: list[Span] = []
        for span in self.ascending(sorted(spans, key=lambda span: span.low_open), lambda span: span.low):
            distance = self.order(span.low, found[-1].high + int(span.integer)) if found else 1
            if distance > 0 or (distance == 0 and found[-1].high_open and span.low_open):
                found.append(span)
                continue
            further = self.order(span.high, found[-1].high)
            if further > 0 or (further == 0 and not span.high_open):
                found[-1] = replace(found[-1], high=span.high, high_open=span.high_open)
        return found

    def greatest(self, items: Iterable[T], key: Callable[[T], sp.Expr]) -> list[T]:
        """Every item at which the key is greatest."""
        best: list[T] = []
        pairs = [(item, key(item)) for item in items]
        if not any(value.free_symbols or infinite(value) for _, value in pairs):
            # Ties between lesser values then need no proof.
            enclosed = [balls.enclose(value, 60) for _, value in pairs]
            floor = max((ball.lower() for ball in enclosed if ball.is_finite()), default=None)
            pairs = [pair for pair, ball in zip(pairs, enclosed, strict=True) if floor is None or not ball < floor]
        top = -sp.oo
        for item, value in pairs:
            side = -self.order(top, value)
            if side >= 0:
                best = [item] if side > 0 else [*best, item]
                top = value
        return best


def every_case(
    facts: Facts, work: Callable[[CaseSplit], T]
) -> Iterator[tuple[list[Boolean], T | Undefined | Unsupported]]:
    """The work done once for each way its open conditions can go, with what was supposed."""
    scripts: list[tuple[bool, ...]] = [()]
    for _ in range(MOST_CASES_OF_SUMMARY):
        case = CaseSplit(facts, scripts.pop())
        result: T | Undefined | Unsupported
        try:
            result = work(case)
        except (Undefined, Unsupported) as refusal:
            result = refusal
        if not (case.supposed and case.facts.impossible()):
            yield case.supposed, result
        # Each supposition that was not scripted may also fail, after those before it have held.
        scripts += [(*case.script, *[True] * n, False) for n in range(len(case.supposed) - len(case.script))]
        if not scripts:
            return
    raise Unsupported(*_TOO_MANY_WAYS)


def provided(facts: Facts, work: Callable[[CaseSplit], T]) -> Result[T]:
    """The result in the first case that has one, with what that case supposes as its provisos."""
    refusals = []
    for supposed, result in every_case(facts, work):
        if isinstance(result, Unsupported):
            raise result
        if not isinstance(result, Undefined):
            provisos = tuple(facts.irredundant(supposed))
            return Result(result, facts.given(*provisos), provisos)
        refusals.append(result)
    raise refusals[0] if refusals else Undefined("no value of the symbols gives this an answer")


def by_cases(facts: Facts, work: Callable[[CaseSplit], sp.Expr]) -> Result[sp.Expr]:
    """One formula for all the cases, if they are few and each has one; else that of the first."""
    found: list[tuple[list[Boolean], sp.Expr]] = []
    for supposed, result in every_case(facts, work):
        if isinstance(result, Unsupported) and not found:
            raise result
        if isinstance(result, Undefined | Unsupported) or len(found) == MOST_BRANCHES_IN_SUMMARY:
            return provided(facts, work)
        found.append((supposed, result))
    value = joined(found, facts)
    return provided(facts, work) if value is None else Result(value, facts)


def joined(cases: list[tuple[list[Boolean], sp.Expr]], facts: Facts) -> sp.Expr | None:
    """One formula for cases that cover everything, unless it would have too many branches to read."""
    if not 0 < len(cases) <= MOST_BRANCHES_IN_SUMMARY:
        return None
    value = cases[-1][1]
    for supposed, result in reversed(cases[:-1]):
        value = Choice(sp.And(*facts.irredundant(supposed)), result, value)
    return value
