"""Where a function of one variable is greatest."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import sympy as sp
from flint import arb

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.algebra.rational_functions import at, holds, reduced
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.naming.signatures import term_ratio
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import Judge, Tie, by_cases
from exactbayes.inference.summaries.cumulative import mass
from exactbayes.inference.summaries.curves import Run, centre, height, runs, signs
from exactbayes.model.answers import Marginal, Piece

_FEW = 64  # whole values that are quicker to try than to reason about


def peaks(pieces: Sequence[Piece], x: sp.Symbol, judge: Judge, positive: bool) -> list[Run]:
    """The runs of smooth, ascending pieces whose tops are highest. A top may be a limit that is not reached."""
    every = [run for piece in pieces for run in _runs(piece, x, judge, positive)]
    sloping = [run for run in every if run.direction]
    tops = [run for run in every if not any(_surpasses(other, run, x, judge) for other in sloping)]
    if len(tops) == 1:
        return tops

    def highest(places: range) -> list[int]:
        return judge.greatest(places, lambda place: summit(tops[place], x, judge))

    try:
        return [tops[place] for place in highest(range(len(tops)))]
    except Tie:
        # Mirror images are equally high, though their heights have no formula.
        if centre(pieces, x, judge, [run.top for run in tops]) is None or not all(run.direction for run in tops):
            raise
        best = highest(range((len(tops) + 1) // 2))
        return [run for place, run in enumerate(tops) if place in best or len(tops) - 1 - place in best]


def summit(run: Run, x: sp.Symbol, judge: Judge) -> sp.Expr:
    return height(run, x, run.top, judge)


def unless_pole(value: sp.Expr, marginal: Marginal, point: sp.Expr, facts: Facts) -> Result[sp.Expr]:
    """The density at a point, or infinity if it has no bound there. Such an end is no part of the support."""
    [x] = marginal.variables
    spans = ((piece.formula, piece.spans[0]) for piece in marginal.pieces)
    beside = [
        Run(f, span.low, span.high, 0) for f, span in spans if not span.integer and point in (span.low, span.high)
    ]
    if not beside or (point,) in marginal.atoms:
        return Result(value, facts)

    def work(judge: Judge) -> sp.Expr:
        heights = (height(run, x, point, judge) for run in beside)
        return sp.oo if any(each.has(sp.oo) for each in heights) else tidy(value, judge.facts)

    return by_cases(facts, work)


def _surpasses(other: Run, run: Run, x: sp.Symbol, judge: Judge) -> bool:
    """Whether the other goes on upwards from the run's top, or is its twin on the far side of one peak."""
    ends = (run.top,) if run.direction else (run.low, run.high)
    if other is run:
        return False
    if run.direction < 0 < other.direction and other.top == run.top:
        return other.formula == run.formula or same(summit(other, x, judge), summit(run, x, judge), judge.facts)
    if other.bottom not in ends or infinite(other.bottom):
        return False
    return same(height(other, x, other.bottom, judge), summit(run, x, judge), judge.facts)


def _runs(piece: Piece, x: sp.Symbol, judge: Judge, positive: bool) -> list[Run]:
    span = piece.spans[0]
    if span.low == span.high:
        return [Run(piece.formula, span.low, span.low, 0)]
    if not span.integer:
        return runs(piece, x, judge, positive)
    if not holds(piece.formula, x):
        return [Run(piece.formula, span.low, span.high, 0)]
    size = span.high - span.low
    if not (size.is_Integer and size < _FEW):
        try:
            return _whole_tops(piece, x, judge, positive)
        except (Limit, Unsupported):
            if piece.formula.free_symbols - {x} or not span.low.is_Integer:
                raise
            if not size.is_Integer:
                if not positive or span.high != sp.oo:
                    raise
                return _points(piece, _scanned(piece, x, judge))
    limits.check("terms", int(size), "the number of values to compare")
    return _points(piece, [span.low + step for step in range(size + 1)])


def _points(piece: Piece, points: Sequence[sp.Expr]) -> list[Run]:
    return [Run(piece.formula, point, point, 0) for point in dict.fromkeys(points)]


def _whole_tops(piece: Piece, x: sp.Symbol, judge: Judge, positive: bool) -> list[Run]:
    """A whole number is a top only next to where the step from one term to the next changes sign."""
    formula, span = piece.formula, piece.spans[0]
    step = term_ratio(formula, x) - 1 if positive else at(formula, x, x + 1) - formula
    stretches = signs([step], x, Span(span.low, span.high - 1), judge, reach=Span(span.low - 1, span.high))
    if stretches[0][2] == 0:
        return [Run(formula, span.low, span.high, 0)]
    if sp.Tuple(formula, span.low, span.high).free_symbols - {x}:
        points = [span.low] if stretches[0][2] < 0 else []
        for turn in (turn for _, turn, direction in stretches[:-1] if direction > 0):
            after = reduced(turn + 1)
            if judge.holds(sp.Not(Whole(after))):
                points.append(sp.floor(after))
            else:  # a tie, unless one of the two lies just outside
                points += [turn] if judge.meets([turn >= span.low]) else []
                points += [after] if judge.meets([after <= span.high]) else []
        points += [span.high] if stretches[-1][2] > 0 else []
        tops = _points(piece, [point for point in points if not infinite(point)])
    else:
        near = [judge.floor(turn) + shift for _, turn, _ in stretches[:-1] for shift in (0, 1)]
        near = [point for point in (span.low, *near, span.high - 1, span.high) if not infinite(point)]
        tops = []
        for point in sorted(set(near)):
            rise = 1 if point == span.low else judge.sign(at(step, x, point - 1))
            fall = -1 if point == span.high else judge.sign(at(step, x, point))
            if rise > 0 >= fall:
                last = point
                while last != span.high and judge.sign(at(step, x, last)) == 0:
                    last += 1
                tops.append(Run(formula, point, last, 0))
    outward = ((span.low, stretches[0][2], -1), (span.high, stretches[-1][2], 1))
    return tops + [
        Run(formula, span.low, span.high, way) for end, sign, way in outward if infinite(end) and sign == way
    ]


def _scanned(piece: Piece, x: sp.Symbol, judge: Judge) -> list[sp.Expr]:
    """Those that may be highest, going up until the mass that is left is less than one of the terms."""
    left = balls.enclose(mass(piece.formula, x, piece.spans[0], judge), 60)
    if not left.is_finite():
        raise Limit("no digits could be proven for the total mass, which bounds the search for the highest term")
    term = balls.compiled(piece.formula, x)
    first, terms, best = int(piece.spans[0].low), [], arb(0)
    with working(60 + GUARD):
        for step in count():
            limits.check("terms", step, "the search for the highest term")
            terms.append(term(first + step, bits=60))
            best, left = max(best, terms[-1].lower()), left - terms[-1]
            if left < best:
                break
    return [sp.Integer(first + step) for step, value in enumerate(terms) if not value < best]


def places(best: Sequence[Run], judge: Judge, integer: bool = False) -> tuple[sp.Expr, ...] | Span:
    """The points at which the tops are, or the one stretch that they fill."""
    spots = [(run.top, run.top) if run.direction else (run.low, run.high) for run in best]
    spots = judge.ascending(dict.fromkeys(s for s in spots if s[0] != s[1] or not infinite(s[0])), lambda s: s[0])
    if not spots:
        raise Undefined("no value is best: further and further ones are better still", "Give it a bounded range.")
    if integer and all((high - low).is_Integer and high - low < _FEW for low, high in spots):
        return tuple(low + step for low, high in spots for step in range(high - low + 1))
    if all(low == high for low, high in spots):
        return tuple(low for low, _ in spots)
    low, high = spots[0]
    for start, stop in spots[1:]:
        if judge.order(start, high + int(integer)) > 0:
            raise Unsupported("the best values fill more than one separate stretch", "Narrow the range to one of them.")
        high = stop if judge.order(stop, high) > 0 else high
    return Span(low, high, integer)
