"""The values of a symbol that give a result, and the least whole one that meets a condition.

A real symbol's range is cut at the roots of each relation, and one point decides each stretch: p² > 1/4 on (0, 1) is
cut at 1/2. A whole symbol is searched upwards, in strides over which ball arithmetic proves the condition false.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

import sympy as sp
from flint import arb
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.intervals import ZERO
from exactbayes.calculus.algebra.nodes import Label, Whole, indicator
from exactbayes.calculus.algebra.precision import working
from exactbayes.calculus.algebra.rational_functions import at
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span, between, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import NOT_REAL, domain, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS, conjuncts, gap
from exactbayes.calculus.proving.relations import STEPPED, relation
from exactbayes.calculus.solving.equality import same
from exactbayes.calculus.solving.regions import cells
from exactbayes.cutoffs import EVALUATIONS_PER_SEARCH_STEP, FARTHEST_WHOLE_SOLUTION
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit, by_cases, provided
from exactbayes.inference.summaries.curves import roots
from exactbayes.inference.summaries.decisions import allowed_spans


def solve(condition: Boolean, symbol: sp.Symbol, facts: Facts) -> Result[tuple[sp.Expr, ...] | Span]:
    """The values that the facts allow and at which it holds: single ones in ascending order, or one whole range."""
    if condition is sp.false:
        return Result((), facts.apart_from(symbol))
    if isinstance(condition, sp.Eq) and same(condition.lhs, condition.rhs, facts):
        raise Undefined(f"every value of {symbol} gives this result", "Solve for a symbol that the result depends on.")
    compound = [part for part in conjuncts(facts.conditions) if part.has(symbol) and isinstance(part, sp.Or)]
    own_facts = [part for part in conjuncts(facts.conditions) if part.has(symbol) and part not in compound]
    allowed = [part for part in own_facts if part != Whole(symbol)]
    bounds, others = facts.bounds(symbol), facts.apart_from(symbol)

    def work(case: CaseSplit) -> tuple[sp.Expr, ...] | Span:
        spans: list[Span] = []
        for part in in_fixed_order(sp.Or.make_args(condition)):
            for cell in cells(sp.And(part, *compound), case.facts.given(*own_facts)):
                if case.meets(each for each in cell if not each.has(symbol)):
                    own = sorted((each for each in cell if each.has(symbol)), key=sp.default_sort_key)
                    spans += _solutions([*own, *allowed], symbol, bounds, case)
        if condition.has(sp.Eq) and all(span.low == span.high for span in spans):
            return case.distinct(span.low for span in spans)
        return one_range(spans, symbol, case)

    return provided(others, work)


def _solutions(conditions: list[Boolean], x: sp.Symbol, bounds: Span, case: CaseSplit) -> list[Span]:
    """The single values and the stretches at which conditions that have no cases all hold."""
    for equation in (condition for condition in conditions if isinstance(condition, sp.Eq)):
        others = sp.And(*(condition for condition in conditions if condition != equation))
        found = _zeros(gap(equation), x, bounds, case)
        return [Span(root, root, bounds.integer) for root in found if is_met(others, x, root, case)]
    if bounds.integer:
        return allowed_spans(sp.And(*conditions, Whole(x)), x, case)[0]
    if any(condition.has(*STEPPED, Whole) for condition in conditions):
        raise Unsupported(f"the condition changes in steps as {x} does", f"Solve for a whole {x}, or with `least`.")
    # A relation can change from true to false only where its sides meet, or where one starts to have a value.
    defined = [
        part for condition in conditions for part in in_fixed_order(domain(condition).atoms(sp.Rel)) if part.has(x)
    ]
    zeros = {part: _zeros(gap(part), x, bounds.closure, case) for part in (*conditions, *defined)}
    cuts = case.ascending(dict.fromkeys(root for found in zeros.values() for root in found))

    def holds(condition: Boolean, point: sp.Expr) -> bool:
        if point in zeros.get(condition, ()):  # which balls could not prove of a root that has no formula
            return bool(SIGNS[condition.rel_op] & ZERO)
        return is_met(condition, x, point, case)

    def all_hold(point: sp.Expr) -> bool:
        return all(holds(domain(condition), point) and holds(condition, point) for condition in reversed(conditions))

    def all_hold_on(span: Span) -> bool:
        verdicts = [case.facts.within(x, span).holds(domain(each) & each) for each in conditions]
        return False not in verdicts and (all(verdicts) or all_hold(between(span.low, span.high)))

    ends = pairwise(dict.fromkeys([bounds.low, *cuts, bounds.high]))
    stretches = [Span(low, high).interior for low, high in ends if case.order(low, high) < 0]
    return [*(Span(cut, cut) for cut in cuts if all_hold(cut)), *filter(all_hold_on, stretches)]


def _zeros(value: sp.Expr, x: sp.Symbol, bounds: Span, case: CaseSplit) -> list[sp.Expr]:
    if bounds.integer and value.free_symbols == {x} and not value.is_rational_function(x):
        return _whole_roots(value, x, bounds, case)
    return [root for root in roots(value, x, bounds, case) if not bounds.integer or case.meets([Whole(root)])]


def one_range(spans: list[Span], symbol: sp.Symbol, case: CaseSplit) -> tuple[sp.Expr, ...] | Span:
    """Their union, which must have no gap. One value or none comes as a list."""
    if not spans:
        return ()
    union, *others = case.union(spans)
    if others:
        raise SeveralRanges(
            f"the values of {symbol} that meet this are not one range",
            f"Solve it with `=` to find where they start and stop, and narrow {symbol} with `assume` to get one range.",
        )
    return (union.low,) if union.low == union.high else union


class SeveralRanges(Unsupported):
    """The solutions are known, and are no one range."""


def _whole_roots(value: sp.Expr, n: sp.Symbol, span: Span, case: CaseSplit) -> list[sp.Expr]:
    if not infinite(span.low) and not infinite(span.high):
        found: list[int] = []
        search = _WholeSearch(sp.Eq(value, 0, evaluate=False), n, case)
        while (root := search.first(found[-1] + 1 if found else int(span.low), span.high)) is not None:
            found.append(root)
        return list(map(sp.Integer, found))
    nearest = (case.floor(root + sp.S.Half) for root in roots(value, n, span, case))
    return [root for root in dict.fromkeys(nearest) if case.sign(at(value, n, root)) == 0]


def with_results(condition: Boolean, results: Mapping[sp.Basic, sp.Basic]) -> Boolean:
    """The condition with its questions answered. sympy is not left to decide a relation, which it does in floats."""
    if isinstance(condition, sp.And | sp.Or | sp.Not):
        return condition.func(*(with_results(part, results) for part in condition.args))
    if not condition.is_Relational:
        return substituted(condition, results)
    left, right = (substituted(side, results) for side in condition.args)
    if left.has(*NOT_REAL) or right.has(*NOT_REAL):
        return sp.false
    if infinite(left) or infinite(right):
        return relation(sp.Integer(CaseSplit(Facts()).order(left, right)), SIGNS[condition.rel_op])
    return condition.func(left, right, evaluate=isinstance(left, Label) and isinstance(right, Label))


def is_met(condition: Boolean, x: sp.Symbol, value: sp.Expr, case: CaseSplit) -> bool:
    """Whether the condition holds at one value. A relation that has no meaning there is not met."""
    if isinstance(condition, sp.And | sp.Or | sp.Not):
        truths = (is_met(part, x, value, case) for part in condition.args)
        if isinstance(condition, sp.Not):
            return not next(truths)
        return any(truths) if isinstance(condition, sp.Or) else all(truths)
    if not condition.is_Relational:
        return case.meets([condition.xreplace({x: value})])
    difference = at(gap(condition), x, value)
    return not difference.has(*NOT_REAL) and case.has_sign(difference, SIGNS[condition.rel_op])


def never_met(symbol: sp.Symbol) -> Undefined:
    cause = f"no whole value of {symbol} meets the condition"
    return Undefined(cause, f"Check the condition and the range of {symbol}.")


def least(condition: Boolean, symbol: sp.Symbol, facts: Facts) -> Result[sp.Expr]:
    """The least whole value that the facts allow and at which the condition holds."""
    whole = facts.given(Whole(symbol))
    allowed = [c for c in conjuncts(facts.conditions) if c.has(symbol) and c != Whole(symbol)]
    never = never_met(symbol)
    if whole.holds(condition) is False:
        raise never
    span, others = whole.bounds(symbol), facts.apart_from(symbol)
    wanted = sp.And(condition, *allowed)
    if wanted.free_symbols <= {symbol} and not infinite(span.low):
        found = _WholeSearch(wanted, symbol, CaseSplit(others)).first(int(span.low), span.high)
        if found is None:
            raise never
        return Result(sp.Integer(found), others)

    def work(case: CaseSplit) -> sp.Expr:
        spans, singles = allowed_spans(sp.And(wanted, Whole(symbol)), symbol, case)
        lows = [span.low for span in spans]
        lows += [point for point in singles if is_met(sp.And(wanted, Whole(symbol)), symbol, point, case)]
        if not lows:
            raise never
        first = case.ascending(lows)[0]
        if infinite(first):
            raise Undefined(f"ever lower values of {symbol} meet it", f"Give {symbol} a least value with `assume`.")
        return first

    return by_cases(others, work)


class _WholeSearch:
    """Goes up through the whole numbers, passing over each stretch on which balls prove the condition false."""

    def __init__(self, condition: Boolean, n: sp.Symbol, case: CaseSplit) -> None:
        self.condition, self.n, self.case = condition, n, case
        self.truth = balls.compiled(indicator(condition), n)
        self.leaps = not condition.has(sp.Sum, sp.Product, sp.Integral)

    def first(self, start: int, high: sp.Expr) -> int | None:
        """The least value from `start` to `high` that meets the condition, if there is one."""
        stride, steps = 1, 0
        last = FARTHEST_WHOLE_SOLUTION if infinite(high) else int(high)
        while start <= last:
            steps += 1 if self.leaps else start
            limits.check("evaluations", steps * EVALUATIONS_PER_SEARCH_STEP, f"the search for {self.n}")
            stop = min(start + stride - 1, last)
            bits = 53 + 2 * stop.bit_length()
            with working(bits):
                stretch = arb(start).union(arb(stop))
            if self.truth(stretch, bits=bits).is_zero():
                start = stop + 1
                if self.leaps:
                    stride += stride // 2 + 1
            elif stride > 1:
                stride = max(1, stride // 3)
            elif is_met(self.condition, self.n, sp.Integer(start), self.case):
                return start
            else:
                start += 1
        if infinite(high):
            raise Limit(f"no value of {self.n} up to 10^60 meets the condition", "Check the condition.")
        return None
