"""The values of a symbol that give a result, and the least whole one that meets a condition."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp
from flint import arb
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus import balls
from exactbayes.calculus.equality import same
from exactbayes.calculus.facts import Facts
from exactbayes.calculus.field import at
from exactbayes.calculus.nodes import Whole, indicator
from exactbayes.calculus.precision import working
from exactbayes.calculus.prover import SIGNS, conjuncts
from exactbayes.calculus.spans import Span
from exactbayes.errors import Limit, Undefined
from exactbayes.inference.summaries.curves import roots
from exactbayes.inference.summaries.decisions import allowed_spans
from exactbayes.inference.summaries.judge import Judge, by_cases, infinite, provided

_FARTHEST = 10**60
_COST = 20  # of one step of the search, in evaluations


def solve(equation: Boolean, symbol: sp.Symbol, facts: Facts, provisos: list[Boolean]) -> tuple[sp.Expr, ...]:
    """In ascending order, and within what the facts allow."""
    if equation is sp.false:
        return ()
    if equation is sp.true or same(equation.lhs, equation.rhs, facts):
        raise Undefined(f"every value of {symbol} gives this result", "Solve for a symbol that the result depends on.")
    gap, span = equation.lhs - equation.rhs, facts.bounds(symbol)
    allowed = [condition for condition in conjuncts(facts.conditions) if condition.has(symbol)]

    def work(judge: Judge) -> tuple[sp.Expr, ...]:
        if span.integer and gap.free_symbols == {symbol} and not gap.is_rational_function(symbol):
            found = _whole_roots(gap, symbol, span, judge)
        else:
            found = roots(gap, symbol, span, judge)
        return tuple(root for root in found if all(is_met(c, symbol, root, judge) for c in allowed))

    return provided(facts.apart_from(symbol), provisos, work)


def _whole_roots(gap: sp.Expr, n: sp.Symbol, span: Span, judge: Judge) -> list[sp.Expr]:
    if not infinite(span.low) and not infinite(span.high):
        found: list[int] = []
        search = _Search(sp.Eq(gap, 0, evaluate=False), n, judge)
        while (root := search.first(found[-1] + 1 if found else int(span.low), span.high)) is not None:
            found.append(root)
        return list(map(sp.Integer, found))
    nearest = (judge.floor(root + sp.S.Half) for root in roots(gap, n, span, judge))
    return [root for root in dict.fromkeys(nearest) if judge.sign(at(gap, n, root)) == 0]


def is_met(
    condition: Boolean, x: sp.Symbol, value: sp.Expr, judge: Judge, known: Mapping[Any, sp.Expr] | None = None
) -> bool:
    """At one value, with the `known` parts put in. sympy is not left to decide a relation, which it does in floats."""
    if isinstance(condition, sp.And | sp.Or | sp.Not):
        truths = (is_met(part, x, value, judge, known) for part in condition.args)
        return any(truths) if isinstance(condition, sp.Or) else all(truths) == isinstance(condition, sp.And)
    if not condition.is_Relational:
        return judge.meets([condition.xreplace({x: value})])
    gap = at((condition.lhs - condition.rhs).xreplace(known or {}), x, value)
    return not gap.has(sp.zoo, sp.nan, sp.I) and judge.has_sign(gap, SIGNS[condition.rel_op])


def never_met(symbol: sp.Symbol) -> Undefined:
    cause = f"no whole value of {symbol} meets the condition"
    return Undefined(cause, f"Check the condition and the range of {symbol}.")


def least(condition: Boolean, symbol: sp.Symbol, facts: Facts, provisos: list[Boolean]) -> sp.Expr:
    """The least whole value that the facts allow and at which the condition holds."""
    whole = facts.given(Whole(symbol))
    allowed = [c for c in conjuncts(facts.conditions) if c.has(symbol) and c != Whole(symbol)]
    never = never_met(symbol)
    if whole.holds(condition) is False:
        raise never
    span, others = whole.bounds(symbol), facts.apart_from(symbol)
    wanted = sp.And(condition, *allowed)
    if wanted.free_symbols <= {symbol} and not infinite(span.low):
        found = _Search(wanted, symbol, Judge(others)).first(int(span.low), span.high)
        if found is None:
            raise never
        return sp.Integer(found)

    def work(judge: Judge) -> sp.Expr:
        spans, singles = allowed_spans(sp.And(wanted, Whole(symbol)), symbol, judge)
        lows = [span.low for span in spans]
        lows += [point for point in singles if is_met(sp.And(wanted, Whole(symbol)), symbol, point, judge)]
        if not lows:
            raise never
        if infinite(first := judge.ascending(lows)[0]):
            raise Undefined(f"ever lower values of {symbol} meet it", f"Give {symbol} a least value with `assume`.")
        return first

    return by_cases(others, provisos, work)


class _Search:
    """Goes up through the whole numbers, passing over each stretch on which balls prove the condition false."""

    def __init__(self, condition: Boolean, n: sp.Symbol, judge: Judge) -> None:
        self.condition, self.n, self.judge = condition, n, judge
        self.truth = balls.compiled(indicator(condition), n)
        self.leaps = not condition.has(sp.Sum, sp.Product, sp.Integral)

    def first(self, start: int, high: sp.Expr) -> int | None:
        stride, steps, last = 1, 0, _FARTHEST if infinite(high) else int(high)
        while start <= last:
            steps += 1 if self.leaps else start
            limits.check("evaluations", steps * _COST, f"the search for {self.n}")
            stop = min(start + stride - 1, last)
            bits = 53 + 2 * stop.bit_length()
            with working(bits):
                stretch = arb(start).union(arb(stop))
            if self.truth(stretch, bits=bits).is_zero():
                start, stride = stop + 1, stride + (stride // 2 + 1) * self.leaps
            elif stride > 1:
                stride = max(1, stride // 3)
            elif is_met(self.condition, self.n, sp.Integer(start), self.judge):
                return start
            else:
                start += 1
        if infinite(high):
            raise Limit(f"no value of {self.n} up to 10^60 meets the condition", "Check the condition.")
        return None
