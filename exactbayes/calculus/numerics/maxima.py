"""Where a positive function is high, proven by bounding it everywhere else.

`maximizer` climbs to a guess, and finds a box about it on which the logarithm is concave. A step of Newton's method on
balls that lands inside its own box proves that the slope has a zero there, and further steps give its digits. If the
logarithm is concave throughout, as a logistic regression's is, that is the only peak. Otherwise the rest of the range
is cut into cells until each is bounded below the peak; a higher point restarts the climb. A mode that runs off to
infinity is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import count

import sympy as sp
from flint import arb, arb_mat, fmpq

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Choice, Implicit
from exactbayes.calculus.algebra.precision import GUARD, INFINITY, good_bits, midpoint, within, working
from exactbayes.calculus.numerics.allowances import Allowance
from exactbayes.calculus.numerics.bounding import derivative, score, steadied
from exactbayes.calculus.numerics.cells import Cell, CompiledIntegrand, is_endless
from exactbayes.calculus.numerics.charts import VariableRange, charts, placed, unexpanded
from exactbayes.calculus.numerics.concavity import is_log_concave
from exactbayes.calculus.numerics.hill_climbing import climb, is_positive
from exactbayes.calculus.numerics.programs import BallProgram
from exactbayes.calculus.numerics.ridges import unbounded
from exactbayes.calculus.numerics.subdivision import cut, endless_axes, wild_axes
from exactbayes.cutoffs import MOST_PEAK_RESTARTS
from exactbayes.errors import Limit

_BITS = 190
_ROUGH = (Choice, sp.Piecewise, sp.Abs, sp.Min, sp.Max, sp.sign, sp.floor, sp.ceiling, sp.Mod, sp.Integral, sp.Sum)


def bulk(function: sp.Expr, own: VariableRange) -> tuple[sp.Expr, sp.Expr, arb]:
    """Two ends, and a bound for the function beyond them that is far below its peak. An end may stay as it is."""
    places, _, ranges = placed([own])
    moved, u = unexpanded(function).xreplace(places), ranges[0].x
    with working(_BITS):
        level = BallProgram(moved, [u])(*_summit(moved, ranges)[0]).lower() / 2**64
        ends = [own.low, own.high]
        for chart in charts(moved, ranges, singular=(0, 1)):
            integrand, (side,) = chart.seen(moved), chart.cell
            while side.high is None and side.low < 100:
                if integrand.highest((side,)) < level:
                    place = places[own.x].xreplace(chart.places)
                    edge = place.xreplace({u: midpoint(side.at(arb(side.low) + 0.125))})
                    is_upper = (place.diff(u) * side.direction * side.sign).is_positive
                    ends[1 if is_upper else 0] = edge
                    break
                side = side._replace(low=side.low * 9 / 8 + fmpq(1, 2))
        return ends[0], ends[1], level


def maximizer(function: sp.Expr, given: Sequence[VariableRange]) -> tuple[Implicit, ...]:
    """The one point, inside constant ranges, at which a smooth function is greatest.

    In more than two variables it must be log-concave.
    """
    places, _, ranges = placed(given)
    moved, variables = unexpanded(function).xreplace(places), [own.x for own in ranges]
    start, is_concave = None, has_one_peak(function, given)
    if len(given) > 2 and not is_concave:
        raise _unproven()
    with working(_BITS):
        for _ in range(MOST_PEAK_RESTARTS):
            peak = _ProvenPeak(moved, ranges, start)
            with Allowance() as effort:
                start = None if is_concave else _higher(moved, ranges, peak, effort)
            if start is None:
                return tuple(peak.coordinate(BallProgram(places[own.x], variables)) for own in given)
    raise _unproven()


def has_one_peak(function: sp.Expr, ranges: Sequence[VariableRange]) -> bool:
    """Whether it is proven log-concave on these ranges."""
    bases = {factor.as_base_exp()[0] for factor in sp.Mul.make_args(function)}
    are_positive = all(own.low.is_Rational and own.low >= 0 for own in ranges if own.x in bases)
    return are_positive and is_log_concave(function, [own.x for own in ranges])


def _unproven() -> Limit:
    return Limit(
        "no single highest point could be proven: there may be several, or it may lie at an end of the range",
        "Narrow the ranges, or ask for a mean or a median.",
    )


def _summit(
    function: sp.Expr, ranges: Sequence[VariableRange], start: list[arb] | None = None
) -> tuple[list[arb], list[arb]]:
    """A guess at a peak, and at its width along each axis."""
    if any(part.free_symbols for part in function.atoms(*_ROUGH)):
        raise _unproven()
    variables, (places, slopes) = [own.x for own in ranges], zip(*map(unbounded, ranges), strict=True)
    if start:
        start = list(map(_on_whole_line, ranges, start))
    if (summit := climb(function.xreplace(dict(zip(variables, places, strict=True))), variables, start)) is None:
        raise _unproven()
    point, rates = ([BallProgram(part, variables)(*summit.point).mid() for part in parts] for parts in (places, slopes))
    return point, [(rate * summit.spread[i, i].sqrt()).mid() for i, rate in enumerate(rates)]


def _on_whole_line(own: VariableRange, x: arb) -> arb:
    """The inverse of `unbounded`."""
    if own.low.is_infinite:
        return x
    return (x if own.high.is_infinite else x / (1 - x)).log()


class _ProvenPeak:
    """A box on which the logarithm is concave, and the one point in it at which the slope is 0."""

    def __init__(self, function: sp.Expr, ranges: Sequence[VariableRange], start: list[arb] | None) -> None:
        variables = [own.x for own in ranges]
        point, widths = _summit(function, ranges, start)
        slopes = [score(steadied(function), x) for x in variables]
        self.slopes = [BallProgram(slope, variables) for slope in slopes]
        self.bends = [[BallProgram(-derivative(slope, x), variables) for x in variables] for slope in slopes]

        def around(halvings: int) -> list[arb]:
            return [x + within(width / 2**halvings) for x, width in zip(point, widths, strict=True)]

        def is_inside(box: list[arb]) -> bool:
            pairs = zip(ranges, box, strict=True)
            return all((own.low.is_infinite or x > 0) and (own.high.is_infinite or x < 1) for own, x in pairs)

        boxes = map(around, range(24))
        self.box = next((box for box in boxes if is_inside(box) and is_positive(self._bend(box))), [])
        small = around(24)
        self.point = self._narrowed(small)
        if not self.box or not all(map(arb.contains_interior, small, self.point)):
            raise _unproven()
        self.level = BallProgram(steadied(function), variables)(*point).lower()

    def _bend(self, box: list[arb]) -> arb_mat:
        return arb_mat([[entry(*box) for entry in row] for row in self.bends])

    def _narrowed(self, box: list[arb]) -> list[arb]:
        """A step of Newton's method on balls: it keeps any zero, and proves one if it lands inside the box."""
        centre = [x.mid() for x in box]
        step = self._bend(box).solve(arb_mat([[slope(*centre)] for slope in self.slopes]), nonstop=True)
        return [x + move for x, move in zip(centre, step.entries(), strict=True)]

    def coordinate(self, place: BallProgram) -> Implicit:
        def ball(bits: int) -> arb:
            with working(max(bits + 2 * GUARD, _BITS)):
                for _ in range(bits.bit_length()):
                    if good_bits(place(*self.point)) < bits:
                        self.point = self._narrowed(self.point)
                return place(*self.point)

        return Implicit("a coordinate of the highest point", ball)


def _higher(
    function: sp.Expr, ranges: Sequence[VariableRange], peak: _ProvenPeak, effort: Allowance
) -> list[arb] | None:
    """A point above the peak, or None if there is proven to be none."""
    queue: list[tuple[arb, int, CompiledIntegrand, Cell, list[BallProgram]]] = []
    serial, variables = count(), [own.x for own in ranges]

    def enqueue(integrand: CompiledIntegrand, cell: Cell, places: list[BallProgram]) -> None:
        if is_endless(cell):
            bound = integrand.highest(cell)
        else:
            ends = [side.at(arb(side.low)).union(side.at(arb(side.high))) for side in cell]
            if all(own.contains(place(*ends)) for own, place in zip(peak.box, places, strict=True)):
                return
            near = integrand.near(cell, (1, 1), real=True)
            bound = near.largest() if near else INFINITY
        if not bound < peak.level:
            heappush(queue, (-bound.upper(), -next(serial), integrand, cell, places))

    parts = [(chart, chart.seen(function)) for chart in charts(function, ranges, singular=(0, 1))]
    for chart, integrand in parts:
        enqueue(integrand, chart.cell, [BallProgram(place, variables) for place in chart.places.values()])
    while queue:
        key, _, integrand, cell, places = heappop(queue)
        limits.check("evaluations", 4 * effort.spent, "the search for the highest point")
        if is_endless(cell):
            axes = endless_axes(cell, -key, integrand.highest)
        else:
            centre = [side.at(side.centre()) for side in cell]
            if integrand.values(*centre) > peak.level * (1 + 2.0**-40):
                return [place(*centre).mid() for place in places]
            axes = wild_axes(integrand, cell)
        try:
            pieces = cut(cell, axes, bits=0)
        except Limit:
            raise _unproven() from None
        for piece in pieces:
            enqueue(integrand, piece, places)
    return None
