"""Where a function of one variable is greatest.

The candidates are the tops of its monotone runs, and only those that no neighbour surpasses are compared. Over whole
numbers the ratio of consecutive terms takes the derivative's place: for Poisson(m) it is m/(k + 1), so the peak is at
floor(m), with a tie if m is whole.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import sympy as sp
from flint import arb

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.algebra.rational_functions import at, depends_on, reduced
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import same
from exactbayes.cutoffs import MOST_WHOLE_VALUES_COMPARED
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.naming.signatures import term_ratio
from exactbayes.inference.results import Result
from exactbayes.inference.summaries.case_splits import CaseSplit, UnprovenTie, by_cases
from exactbayes.inference.summaries.cumulative import mass
from exactbayes.inference.summaries.curves import Run, centre, height, runs, signs
from exactbayes.model.answers import Marginal, Piece


def peaks(pieces: Sequence[Piece], x: sp.Symbol, case: CaseSplit, positive: bool) -> list[Run]:
    """The runs of smooth, ascending pieces whose tops are highest. A top may be a limit that is not reached."""
    every = [run for piece in pieces for run in _runs(piece, x, case, positive)]
    sloping = [run for run in every if run.direction]
    tops = [run for run in every if not any(_surpasses(other, run, x, case) for other in sloping)]
    if len(tops) == 1:
        return tops

    def highest(positions: range) -> list[int]:
        return case.greatest(positions, lambda place: summit(tops[place], x, case))

    try:
        return [tops[place] for place in highest(range(len(tops)))]
    except UnprovenTie:
        # Mirror images are equally high, though their heights have no formula.
        if centre(pieces, x, case, [run.top for run in tops]) is None or not all(run.direction for run in tops):
            raise
        best = highest(range((len(tops) + 1) // 2))
        return [run for place, run in enumerate(tops) if place in best or len(tops) - 1 - place in best]


def summit(run: Run, x: sp.Symbol, case: CaseSplit) -> sp.Expr:
    return height(run, x, run.top, case)


def unless_pole(value: sp.Expr, marginal: Marginal, point: sp.Expr, facts: Facts) -> Result[sp.Expr]:
    """The density at a point, or infinity if it has no bound there. Such an end is no part of the support."""
    [x] = marginal.variables
    dense = (piece for piece in marginal.pieces if not piece.spans[0].integer)
    flat = (Run(piece.formula, piece.spans[0].low, piece.spans[0].high, 0) for piece in dense)
    beside = [run for run in flat if point in (run.low, run.high)]
    if not beside or (point,) in marginal.atoms:
        return Result(value, facts)

    def work(case: CaseSplit) -> sp.Expr:
        heights = (height(run, x, point, case) for run in beside)
        return sp.oo if any(each.has(sp.oo) for each in heights) else tidy(value, case.facts)

    return by_cases(facts, work)


def _surpasses(other: Run, run: Run, x: sp.Symbol, case: CaseSplit) -> bool:
    """Whether the other goes on upwards from the run's top, or is its twin on the far side of one peak."""
    ends = (run.top,) if run.direction else (run.low, run.high)
    if other is run:
        return False
    if run.direction < 0 < other.direction and other.top == run.top:
        return other.formula == run.formula or same(summit(other, x, case), summit(run, x, case), case.facts)
    if other.bottom not in ends or infinite(other.bottom):
        return False
    return same(height(other, x, other.bottom, case), summit(run, x, case), case.facts)


def _runs(piece: Piece, x: sp.Symbol, case: CaseSplit, positive: bool) -> list[Run]:
    span = piece.spans[0]
    if span.low == span.high:
        return [Run(piece.formula, span.low, span.low, 0)]
    if not span.integer:
        return runs(piece, x, case, positive)
    if not depends_on(piece.formula, x):
        return [Run(piece.formula, span.low, span.high, 0)]
    size = span.high - span.low
    if not (size.is_Integer and size < MOST_WHOLE_VALUES_COMPARED):
        try:
            return _whole_tops(piece, x, case, positive)
        except (Limit, Unsupported):
            if piece.formula.free_symbols - {x} or not span.low.is_Integer:
                raise
            if not size.is_Integer:
                if not positive or span.high != sp.oo:
                    raise
                return _points(piece, _scanned(piece, x, case))
    limits.check("terms", int(size), "the number of values to compare")
    return _points(piece, [span.low + step for step in range(size + 1)])


def _points(piece: Piece, points: Sequence[sp.Expr]) -> list[Run]:
    return [Run(piece.formula, point, point, 0) for point in dict.fromkeys(points)]


def _whole_tops(piece: Piece, x: sp.Symbol, case: CaseSplit, positive: bool) -> list[Run]:
    """The local maxima over whole numbers, which lie where the step from one term to the next changes sign."""
    formula, span = piece.formula, piece.spans[0]
    step = term_ratio(formula, x) - 1 if positive else at(formula, x, x + 1) - formula
    stretches = signs([step], x, Span(span.low, span.high - 1), case, reach=Span(span.low - 1, span.high))
    if stretches[0][2] == 0:
        return [Run(formula, span.low, span.high, 0)]
    if sp.Tuple(formula, span.low, span.high).free_symbols - {x}:
        points = [span.low] if stretches[0][2] < 0 else []
        for turn in (turn for _, turn, direction in stretches[:-1] if direction > 0):
            after = reduced(turn + 1)
            if case.holds(sp.Not(Whole(after))):
                points.append(sp.floor(after))
                continue
            # It is a tie, unless one of the two lies just outside.
            if case.meets([turn >= span.low]):
                points.append(turn)
            if case.meets([after <= span.high]):
                points.append(after)
        if stretches[-1][2] > 0:
            points.append(span.high)
        tops = _points(piece, [point for point in points if not infinite(point)])
    else:
        near = [case.floor(turn) + shift for _, turn, _ in stretches[:-1] for shift in (0, 1)]
        near = [point for point in (span.low, *near, span.high - 1, span.high) if not infinite(point)]
        tops = []
        for point in sorted(set(near)):
            rise = 1 if point == span.low else case.sign(at(step, x, point - 1))
            fall = -1 if point == span.high else case.sign(at(step, x, point))
            if rise > 0 >= fall:
                last = point
                while last != span.high and case.sign(at(step, x, last)) == 0:
                    last += 1
                tops.append(Run(formula, point, last, 0))
    outward = ((span.low, stretches[0][2], -1), (span.high, stretches[-1][2], 1))
    endless = [way for end, sign, way in outward if infinite(end) and sign == way]
    return tops + [Run(formula, span.low, span.high, way) for way in endless]


def _scanned(piece: Piece, x: sp.Symbol, case: CaseSplit) -> list[sp.Expr]:
    """The values whose terms may be highest, going up until the mass that is left is less than one of the terms."""
    left = balls.enclose(mass(piece.formula, x, piece.spans[0], case), 60)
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


def places(best: Sequence[Run], case: CaseSplit, integer: bool = False) -> tuple[sp.Expr, ...] | Span:
    """The points at which the tops are, or the one stretch that they fill."""
    spots = [(run.top, run.top) if run.direction else (run.low, run.high) for run in best]
    spots = case.ascending(dict.fromkeys(s for s in spots if s[0] != s[1] or not infinite(s[0])), lambda s: s[0])
    if not spots:
        raise Undefined("no value is best: further and further ones are better still", "Give it a bounded range.")
    if integer and all((high - low).is_Integer and high - low < MOST_WHOLE_VALUES_COMPARED for low, high in spots):
        return tuple(low + step for low, high in spots for step in range(high - low + 1))
    if all(low == high for low, high in spots):
        return tuple(low for low, _ in spots)
    stretch, *others = case.union(Span(low, high, integer) for low, high in spots)
    if others:
        raise Unsupported("the best values fill more than one separate stretch", "Narrow the range to one of them.")
    return stretch
