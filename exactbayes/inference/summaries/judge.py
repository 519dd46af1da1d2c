"""Comparisons. Those of numbers are proven; one that symbols leave open is supposed, and becomes a proviso."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cmp_to_key
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus import balls
from exactbayes.calculus.cases import negated, relation
from exactbayes.calculus.equality import compare
from exactbayes.calculus.facts import Facts
from exactbayes.calculus.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.nodes import Choice
from exactbayes.calculus.rules.field import reduced
from exactbayes.calculus.tidy import tidy
from exactbayes.errors import Limit, Undefined, Unsupported

T = TypeVar("T")
_MOST_CASES = 24
_MOST_SUPPOSITIONS = 6
_NUMBERS_PLEASE = "Give the symbols values, or narrow their ranges with `assume`."


class Tie(Limit):
    """Two numbers agree to every digit tried, but are not proven equal."""


class Judge:
    """`script` says which way the first open conditions go; later ones are supposed to hold."""

    def __init__(self, facts: Facts, script: tuple[bool, ...] = ()) -> None:
        self.facts = facts
        self.script = script
        self.supposed: list[Boolean] = []

    def holds(self, condition: Boolean) -> bool:
        verdict = self.facts.holds(condition)
        if verdict is None:
            if not condition.free_symbols:
                raise _tie()
            if len(self.supposed) == _MOST_SUPPOSITIONS:
                raise Unsupported("the answer depends on the symbols in too many ways", _NUMBERS_PLEASE)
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
            value = reduced(tidy(value, self.facts))
            kept = []
            for factor in sp.Mul.make_args(value):
                signs = self.facts.signs(factor)
                kept.append(1 if signs == POSITIVE else -1 if signs == NEGATIVE else factor)
            return self.holds(relation(sp.Mul(*kept), wanted))
        return bool(possible & wanted)

    def sign(self, value: sp.Expr) -> int:
        """1, 0 or -1. Where that is open, the value is supposed to have the sign that it is written with."""
        if value.is_Rational or value in (sp.oo, -sp.oo):
            return int(sp.sign(value))
        if not value.free_symbols:
            found = balls.sign(value)
            if found is None and not compare(value, sp.S.Zero, self.facts).equal:
                raise _tie()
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
        return sorted(items, key=cmp_to_key(lambda one, other: self.order(key(one), key(other))))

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
                best, top = [item] if side else [*best, item], value
        return best


def infinite(value: sp.Expr) -> bool:
    return value is sp.oo or value is sp.S.NegativeInfinity


def _tie() -> Tie:
    return Tie("two numbers that the answer must compare agree to every digit tried, but are not proven equal")


def every_case(facts: Facts, work: Callable[[Judge], T]) -> Iterator[tuple[list[Boolean], T | Undefined | Unsupported]]:
    """The work done once for each way its open conditions can go, with what was supposed."""
    scripts: list[tuple[bool, ...]] = [()]
    for _ in range(_MOST_CASES):
        judge = Judge(facts, scripts.pop())
        result: T | Undefined | Unsupported
        try:
            result = work(judge)
        except (Undefined, Unsupported) as refusal:
            result = refusal
        if not (judge.supposed and judge.facts.impossible()):
            yield judge.supposed, result
        scripts += [(*judge.script, *[True] * n, False) for n in range(len(judge.supposed) - len(judge.script))]
        if not scripts:
            return
    raise Unsupported("the answer depends on the symbols in too many ways", _NUMBERS_PLEASE)


def provided(facts: Facts, provisos: list[Boolean], work: Callable[[Judge], T]) -> T:
    """The result in the first case that has one; what that case supposes is added to the provisos."""
    refusals = []
    for supposed, result in every_case(facts.given(*provisos), work):
        if not isinstance(result, Undefined | Unsupported):
            provisos.extend(_needed(supposed, facts))
            return result
        refusals.append(result)
    unsure = (refusal for refusal in refusals if isinstance(refusal, Unsupported))
    raise next(unsure, refusals[0] if refusals else Undefined("no value of the symbols gives this an answer"))


def by_cases(facts: Facts, provisos: list[Boolean], work: Callable[[Judge], sp.Expr]) -> sp.Expr:
    """One formula for all the cases, if they are few and each has one; else that of the first."""
    found = []
    for supposed, result in every_case(facts.given(*provisos), work):
        if isinstance(result, Undefined | Unsupported) or len(found) == 4:
            return provided(facts, provisos, work)
        found.append((sp.And(*_needed(supposed, facts)), result))
    value = found.pop()[1]
    for condition, result in reversed(found):
        value = Choice(condition, result, value)
    return value


def _needed(conditions: list[Boolean], facts: Facts) -> list[Boolean]:
    """Without those that the others imply."""
    kept = list(conditions)
    for condition in conditions:
        others = [other for other in kept if other != condition]
        if facts.given(*others).holds(condition):
            kept = others
    return kept
