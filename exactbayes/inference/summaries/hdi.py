"""The highest-density region: all the values whose density is at least some height, with just enough mass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, INFINITY, ZERO, working
from exactbayes.calculus.algebra.rational_functions import line
from exactbayes.calculus.algebra.spans import between, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.crossings import crossing
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import Judge, provided
from exactbayes.inference.summaries.cumulative import Cumulative, first_reaching, total_of
from exactbayes.inference.summaries.curves import Run, centre, height, runs, smooth, trimmed
from exactbayes.inference.summaries.heaviest import Stretch, heaviest, heaviest_terms
from exactbayes.inference.summaries.quantiles import (
    ascending_atoms,
    at_level,
    check_level,
    keep_support,
    without_constant,
)
from exactbayes.model.answers import Marginal


def hdi(marginal: Marginal, level: sp.Expr, facts: Facts) -> Result[tuple[sp.Expr, ...]]:
    """Two ends for each stretch. Point masses come before any density, and those of equal mass come together."""
    ledger = Ledger(facts)
    ledger.use(check_level(level, facts))
    if level == 0:
        raise Undefined("a region of probability 0 is empty", "Ask for the mode, or give a level such as 95%.")
    if level == 1:
        ledger.use(keep_support(marginal, ledger.facts))
    stretches = ledger.use(provided(ledger.facts, lambda judge: _region(marginal, level, judge)))
    return ledger.result(tuple(end for stretch in stretches for end in stretch))


def _region(marginal: Marginal, level: sp.Expr, judge: Judge) -> list[Stretch]:
    x = marginal.variables[0]
    marginal = without_constant(marginal, judge)
    atoms = ascending_atoms(marginal, judge)
    pieces = [piece for piece in smooth(marginal.pieces, x, judge) if piece.formula != 0]
    target = level * marginal.total
    if level == 1 and pieces:
        spans = [(piece.spans[0].low, piece.spans[0].high) for piece in pieces]
        return _joined([*spans, *((value, value) for value, _ in atoms)], judge)
    if any(piece.spans[0].integer for piece in pieces):
        if not all(piece.spans[0].integer for piece in pieces):
            raise Unsupported("the distribution has a density between its infinitely many point masses")
        return heaviest_terms(replace(marginal, pieces=tuple(pieces)), target, judge)
    spikes = total_of([weight for _, weight in atoms])
    if not pieces or (atoms and judge.order(spikes, target) >= 0):
        return heaviest(atoms, target, judge, apart=bool(pieces))
    slab = Marginal((x,), pieces=tuple(pieces), total=marginal.total - spikes)
    share = (target - spikes) / slab.total if atoms else level
    return _joined([*_densest(slab, share, judge), *((value, value) for value, _ in atoms)], judge)


def _joined(stretches: Sequence[Stretch], judge: Judge) -> list[Stretch]:
    found: list[Stretch] = []
    for low, high in judge.ascending(stretches, lambda stretch: stretch[0]):
        if found and judge.order(low, found[-1][1]) <= 0:
            found[-1] = (found[-1][0], high if judge.order(high, found[-1][1]) > 0 else found[-1][1])
        else:
            found.append((low, high))
    return found


def _densest(slab: Marginal, level: sp.Expr, judge: Judge) -> list[Stretch]:
    x = slab.variables[0]
    try:
        every = [(run, piece) for piece in slab.pieces for run in runs(piece, x, judge, positive=True)]
    except Limit as refusal:
        if len(slab.pieces) > 1 or level.free_symbols:
            raise
        (piece,) = slab.pieces
        bulk, beyond = trimmed(piece, x, refusal)
        cumulative = Cumulative(piece.formula, x, piece.spans[0], judge)
        slopes = [Slope(run, cumulative) for run in runs(bulk, x, judge, positive=True)]
        return _by_height(slopes, level * slab.total, judge, beyond)
    shape = _shape([run for run, _ in every], x, judge)
    low, high = every[0][0].low, every[-1][0].high

    def point(share: sp.Expr) -> sp.Expr:
        return at_level(slab, share, judge)

    if shape in ([-1], [1]):
        return [(low, point(level))] if shape == [-1] else [(point(1 - level), high)]
    turns = [run.low for run, _ in every[1:]]
    if shape in ([1, -1], [-1, 1]) and (middle := centre(slab.pieces, x, judge, turns)) is not None:
        inner = point((1 + level) / 2 if shape[0] > 0 else 1 - level / 2)
        return [(2 * middle - inner, inner)] if shape[0] > 0 else [(low, 2 * middle - inner), (inner, high)]
    if all(run.direction == 0 for run, _ in every):
        return _steps([run for run, _ in every], level * slab.total, judge)
    if sp.Tuple(level, low, high, *(run.formula for run, _ in every)).free_symbols - {x}:
        raise Unsupported("the highest-density region has no formula in these symbols", "Give them values.")
    cumulatives = {piece: Cumulative(piece.formula, x, piece.spans[0], judge) for piece in slab.pieces}
    return _by_height([Slope(run, cumulatives[piece]) for run, piece in every], level * slab.total, judge)


def _shape(every: Sequence[Run], x: sp.Symbol, judge: Judge) -> list[int]:
    """The directions of the density in turn, counting its jumps and the gaps in its support."""
    directions = [every[0].direction]
    for before, run in pairwise(every):
        if before.high != run.low:
            directions += [-1, 0, 1]
        elif before.formula != run.formula:
            left, right = height(before, x, run.low, judge), height(run, x, run.low, judge)
            directions += [] if same(left, right, judge.facts) else [judge.order(right, left)]
        directions.append(run.direction)
    return [direction for direction, _ in groupby(directions)]


def _steps(every: Sequence[Run], target: sp.Expr, judge: Judge) -> list[Stretch]:
    """The highest steps of a histogram, if their mass is just what is asked for."""
    ranked = judge.ascending(every, lambda run: -run.formula)
    masses = [run.formula * (run.high - run.low) for run in ranked]
    taken = first_reaching(masses, target, judge) + 1
    tied = taken < len(ranked) and judge.order(ranked[taken].formula, ranked[taken - 1].formula) == 0
    if tied or not same(total_of(masses[:taken]), target, judge.facts):
        raise _flat()
    return [(run.low, run.high) for run in ranked[:taken]]


def _flat() -> Undefined:
    return Undefined(
        "the density is flat where the region would end, so many regions are equally good",
        "Ask for `interval`, which has equal tails.",
    )


@dataclass
class Slope:
    """A run, as seen from a height: the part of it that lies above, and that part's mass."""

    run: Run
    cumulative: Cumulative

    def _end(self, end: sp.Expr) -> sp.Expr:
        return sp.S.Zero if infinite(end) else height(self.run, self.cumulative.x, end, self.cumulative.judge)

    @cached_property
    def heights(self) -> tuple[sp.Expr, sp.Expr]:
        return self._end(self.run.bottom), self._end(self.run.top)

    @cached_property
    def density(self) -> Callable[..., arb]:
        return balls.compiled(self.run.formula, self.cumulative.x)

    @cached_property
    def masses(self) -> tuple[sp.Expr, sp.Expr]:
        """Of the piece, up to the run's low end and up to its high end."""
        return self.cumulative.up_to(self.run.low), self.cumulative.up_to(self.run.high)

    def covers(self, height: arb) -> bool | None:
        """True if it is all above the height, False if it is all below, else None."""
        bottom, top = (INFINITY if infinite(end) else constant(end) for end in self.heights)
        return True if height < bottom else False if height > top else None

    def crosses(self, height: arb) -> bool:
        bottom, top = (INFINITY if infinite(end) else constant(end) for end in self.heights)
        return bool(bottom < height < top)

    def meeting(self, height: arb) -> Implicit:
        """Where it crosses an exact height."""
        side = self.run.direction

        def excess(point: arb, bits: int) -> arb:
            ratio = self.density(point, bits=bits) / height
            return side * (ratio.log() if ratio > 0 else ratio - 1)

        return crossing(excess, self.run.low, self.run.high, "an end of the highest-density region")

    def above(self, height: arb, bits: int) -> arb:
        before, after = map(constant, self.masses)
        if not self.crosses(height):
            return {True: after - before, False: ZERO, None: ZERO.union(after - before)}[self.covers(height)]
        reached = self.cumulative.enclosed(self.meeting(height).ball(bits), bits=bits)
        return after - reached if self.run.direction > 0 else reached - before


def _by_height(slopes: Sequence[Slope], target: sp.Expr, judge: Judge, beyond: arb = ZERO) -> list[Stretch]:
    """Find the height that leaves the target's mass above it. Off the slopes, the density is at most `beyond`."""
    with working(60 + GUARD):
        middles = (constant(between(slope.run.low, slope.run.high)) for slope in slopes)
        known = [slope.density(middle) for slope, middle in zip(slopes, middles, strict=True)]
        known += [constant(slope.heights[1]) for slope in slopes if not infinite(slope.heights[1])]
        unit = (max(ball.mid() for ball in known) * _UNEVEN).mid()

    def lack(share: arb, bits: int) -> arb:
        return 1 - sum(slope.above((share * unit).mid(), bits) for slope in slopes) / constant(target)

    share = crossing(lack, sp.S.Zero, sp.oo, "the height of the highest-density region")

    def heights(bits: int) -> arb:
        with working(bits + 2 * GUARD):
            return share.ball(bits + 8) * unit

    with working(30 + 2 * GUARD):
        found = heights(30)
        crossed = [slope for slope in slopes if slope.crosses(found)]
        verdicts = [slope.covers(found) for slope in slopes if slope not in crossed]
        covered = [slope for slope in slopes if slope.covers(found)]
        if any(slope.covers(found) is None for slope in slopes if not slope.run.direction):
            raise _flat()
    if None in verdicts or not found > beyond:
        raise Limit("the region ends too near a turning point or a jump of the density to tell on which side")
    rest = target - sp.Add(*(slope.masses[1] - slope.masses[0] for slope in covered))
    ends = _exact_ends(crossed, rest, judge) or [_end_at(slope, heights) for slope in crossed]
    parts = [
        (end, s.run.high) if s.run.direction > 0 else (s.run.low, end) for s, end in zip(crossed, ends, strict=True)
    ]
    return parts + [(slope.run.low, slope.run.high) for slope in covered]


_UNEVEN = arb(0.9512294245)  # keeps the heights that are tried off those of the turning points


def _end_at(slope: Slope, heights: Callable[[int], arb]) -> Implicit:
    def ball(bits: int) -> arb:
        with working(bits + 3 * GUARD):
            height = heights(bits + 8)
            return slope.meeting(height.lower()).ball(bits + 2).union(slope.meeting(height.upper()).ball(bits + 2))

    return Implicit("an end of the highest-density region", ball)


def _exact_ends(crossed: Sequence[Slope], amount: sp.Expr, judge: Judge) -> list[sp.Expr] | None:
    """A lone free end is a quantile; the ends on straight sides come from a quadratic in the height."""
    if len(crossed) == 1:
        slope = crossed[0]
        reach = slope.masses[1] - amount if slope.run.direction > 0 else slope.masses[0] + amount
        return [slope.cumulative.reaching(reach, "an end of the highest-density region")]
    x = crossed[0].cumulative.x
    lines = [line(slope.run.formula, x) for slope in crossed]
    if None in lines:
        return None
    steepness = [straight[0] * slope.run.direction for straight, slope in zip(lines, crossed, strict=True) if straight]
    # Above a height h, a straight side has the mass (top² - h²)/(2 steepness).
    most = sp.Add(*(slope.heights[1] ** 2 / steep for slope, steep in zip(crossed, steepness, strict=True)))
    level = sp.sqrt((most - 2 * amount) / sp.Add(*(1 / steep for steep in steepness)))
    return [(level - straight[1]) / straight[0] for straight in lines if straight]
