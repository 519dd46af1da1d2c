"""The highest-density region: all the values whose density is at least some height, with just enough mass.

A density that only falls, only rises or is symmetric has quantiles for ends: the 95% region of e^(-x) is (0, log(20)).
For any other shape the height is found to proven digits, as that at which the mass above it is the level, and the
ends are where the density's flanks cross it.
"""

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
from exactbayes.calculus.algebra.spans import Span, between, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.crossings import crossing
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import CaseSplit, provided
from exactbayes.inference.summaries.cumulative import Cumulative, first_reaching, total_of
from exactbayes.inference.summaries.curves import Run, centre, height, runs, smooth, trimmed
from exactbayes.inference.summaries.heaviest import Ends, heaviest, heaviest_terms
from exactbayes.inference.summaries.quantiles import (
    ascending_atoms,
    at_level,
    check_level,
    keep_support,
    without_constant,
)
from exactbayes.model.answers import Marginal

_UNEVEN = arb(0.9512294245)  # keeps the heights that are tried off those of the turning points


def hdi(marginal: Marginal, level: sp.Expr, facts: Facts) -> Result[tuple[sp.Expr, ...]]:
    """Two ends for each stretch. Point masses come before any density, and those of equal mass come together."""
    ledger = Ledger(facts)
    ledger.use(check_level(level, facts))
    if level == 0:
        raise Undefined("a region of probability 0 is empty", "Ask for the mode, or give a level such as 95%.")
    if level == 1:
        ledger.use(keep_support(marginal, ledger.facts))
    stretches = ledger.use(provided(ledger.facts, lambda case: _region(marginal, level, case)))
    return ledger.result(tuple(end for stretch in stretches for end in stretch))


def _region(marginal: Marginal, level: sp.Expr, case: CaseSplit) -> list[Ends]:
    x = marginal.variables[0]
    marginal = without_constant(marginal, case)
    atoms = ascending_atoms(marginal, case)
    pieces = [piece for piece in smooth(marginal.pieces, x, case) if piece.formula != 0]
    target = level * marginal.total
    if level == 1 and pieces:
        spans = [(piece.spans[0].low, piece.spans[0].high) for piece in pieces]
        return _joined([*spans, *((value, value) for value, _ in atoms)], case)
    if any(piece.spans[0].integer for piece in pieces):
        if not all(piece.spans[0].integer for piece in pieces):
            raise Unsupported("the distribution has a density between its infinitely many point masses")
        return heaviest_terms(replace(marginal, pieces=tuple(pieces)), target, case)
    spikes = total_of([weight for _, weight in atoms])
    if not pieces or (atoms and case.order(spikes, target) >= 0):
        return heaviest(atoms, target, case, apart=bool(pieces))
    slab = Marginal((x,), pieces=tuple(pieces), total=marginal.total - spikes)
    share = (target - spikes) / slab.total if atoms else level
    return _joined([*_densest(slab, share, case), *((value, value) for value, _ in atoms)], case)


def _joined(stretches: Sequence[Ends], case: CaseSplit) -> list[Ends]:
    return [(span.low, span.high) for span in case.union(Span(*ends) for ends in stretches)]


def _densest(slab: Marginal, level: sp.Expr, case: CaseSplit) -> list[Ends]:
    x = slab.variables[0]
    try:
        every = [(run, piece) for piece in slab.pieces for run in runs(piece, x, case, positive=True)]
    except Limit as refusal:
        if len(slab.pieces) > 1 or level.free_symbols:
            raise
        (piece,) = slab.pieces
        bulk, beyond = trimmed(piece, x, refusal)
        cumulative = Cumulative(piece.formula, x, piece.spans[0], case)
        flanks = [_Flank(run, cumulative) for run in runs(bulk, x, case, positive=True)]
        return _by_height(flanks, level * slab.total, case, beyond)
    shape = _shape([run for run, _ in every], x, case)
    low, high = every[0][0].low, every[-1][0].high

    def point(share: sp.Expr) -> sp.Expr:
        return at_level(slab, share, case)

    if shape in ([-1], [1]):
        return [(low, point(level))] if shape == [-1] else [(point(1 - level), high)]
    turns = [run.low for run, _ in every[1:]]
    middle = centre(slab.pieces, x, case, turns) if shape in ([1, -1], [-1, 1]) else None
    if middle is not None:
        inner = point((1 + level) / 2 if shape[0] > 0 else 1 - level / 2)
        return [(2 * middle - inner, inner)] if shape[0] > 0 else [(low, 2 * middle - inner), (inner, high)]
    if all(run.direction == 0 for run, _ in every):
        return _steps([run for run, _ in every], level * slab.total, case)
    if sp.Tuple(level, low, high, *(run.formula for run, _ in every)).free_symbols - {x}:
        raise Unsupported("the highest-density region has no formula in these symbols", "Give them values.")
    cumulatives = {piece: Cumulative(piece.formula, x, piece.spans[0], case) for piece in slab.pieces}
    return _by_height([_Flank(run, cumulatives[piece]) for run, piece in every], level * slab.total, case)


def _shape(every: Sequence[Run], x: sp.Symbol, case: CaseSplit) -> list[int]:
    """The directions of the density in turn, counting its jumps and the gaps in its support."""
    directions = [every[0].direction]
    for before, run in pairwise(every):
        if before.high != run.low:
            directions += [-1, 0, 1]
        elif before.formula != run.formula:
            left, right = height(before, x, run.low, case), height(run, x, run.low, case)
            if not same(left, right, case.facts):
                directions.append(case.order(right, left))
        directions.append(run.direction)
    return [direction for direction, _ in groupby(directions)]


def _steps(every: Sequence[Run], target: sp.Expr, case: CaseSplit) -> list[Ends]:
    """The highest steps of a histogram, if their mass is just what is asked for."""
    ranked = case.ascending(every, lambda run: -run.formula)
    masses = [run.formula * (run.high - run.low) for run in ranked]
    taken = first_reaching(masses, target, case) + 1
    tied = taken < len(ranked) and case.order(ranked[taken].formula, ranked[taken - 1].formula) == 0
    if tied or not same(total_of(masses[:taken]), target, case.facts):
        raise _flat()
    return [(run.low, run.high) for run in ranked[:taken]]


def _flat() -> Undefined:
    return Undefined(
        "the density is flat where the region would end, so many regions are equally good",
        "Ask for `interval`, which has equal tails.",
    )


@dataclass
class _Flank:
    """A run, as seen from a height: the part of it that lies above, and that part's mass."""

    run: Run
    cumulative: Cumulative

    def _end(self, end: sp.Expr) -> sp.Expr:
        return sp.S.Zero if infinite(end) else height(self.run, self.cumulative.x, end, self.cumulative.case)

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

    def _height_balls(self) -> list[arb]:
        return [INFINITY if infinite(end) else constant(end) for end in self.heights]

    def covers(self, height: arb) -> bool | None:
        """True if it is all above the height, False if it is all below, else None."""
        bottom, top = self._height_balls()
        if height < bottom:
            return True
        return False if height > top else None

    def crosses(self, height: arb) -> bool:
        bottom, top = self._height_balls()
        return bool(bottom < height < top)

    def meeting(self, height: arb) -> Implicit:
        """Where it crosses an exact height."""
        side = self.run.direction

        def excess(point: arb, bits: int) -> arb:
            ratio = self.density(point, bits=bits) / height
            return side * (ratio.log() if ratio > 0 else ratio - 1)

        return crossing(excess, self.run.low, self.run.high, "an end of the highest-density region")

    def above(self, height: arb, bits: int) -> arb:
        """The mass of the part that is above an exact height."""
        before, after = map(constant, self.masses)
        if not self.crosses(height):
            return {True: after - before, False: ZERO, None: ZERO.union(after - before)}[self.covers(height)]
        reached = self.cumulative.enclosed(self.meeting(height).ball(bits), bits=bits)
        return after - reached if self.run.direction > 0 else reached - before


def _by_height(flanks: Sequence[_Flank], target: sp.Expr, case: CaseSplit, beyond: arb = ZERO) -> list[Ends]:
    """The region above the height that leaves it the target's mass. Off the flanks, the density is at most `beyond`."""
    with working(60 + GUARD):
        middles = (constant(between(flank.run.low, flank.run.high)) for flank in flanks)
        known = [flank.density(middle) for flank, middle in zip(flanks, middles, strict=True)]
        known += [constant(flank.heights[1]) for flank in flanks if not infinite(flank.heights[1])]
        unit = (max(ball.mid() for ball in known) * _UNEVEN).mid()

    def lack(share: arb, bits: int) -> arb:
        return 1 - sum(flank.above((share * unit).mid(), bits) for flank in flanks) / constant(target)

    share = crossing(lack, sp.S.Zero, sp.oo, "the height of the highest-density region")

    def heights(bits: int) -> arb:
        with working(bits + 2 * GUARD):
            return share.ball(bits + 8) * unit

    with working(30 + 2 * GUARD):
        found = heights(30)
        crossed = [flank for flank in flanks if flank.crosses(found)]
        verdicts = [flank.covers(found) for flank in flanks if flank not in crossed]
        covered = [flank for flank in flanks if flank.covers(found)]
        if any(flank.covers(found) is None for flank in flanks if not flank.run.direction):
            raise _flat()
    if None in verdicts or not found > beyond:
        raise Limit("the region ends too near a turning point or a jump of the density to tell on which side")
    rest = target - sp.Add(*(flank.masses[1] - flank.masses[0] for flank in covered))
    ends = _exact_ends(crossed, rest, case) or [_end_at(flank, heights) for flank in crossed]
    parts = [
        (end, s.run.high) if s.run.direction > 0 else (s.run.low, end) for s, end in zip(crossed, ends, strict=True)
    ]
    return parts + [(flank.run.low, flank.run.high) for flank in covered]


def _end_at(flank: _Flank, heights: Callable[[int], arb]) -> Implicit:
    def ball(bits: int) -> arb:
        with working(bits + 3 * GUARD):
            height = heights(bits + 8)
            return flank.meeting(height.lower()).ball(bits + 2).union(flank.meeting(height.upper()).ball(bits + 2))

    return Implicit("an end of the highest-density region", ball)


def _exact_ends(crossed: Sequence[_Flank], amount: sp.Expr, case: CaseSplit) -> list[sp.Expr] | None:
    """Formulas for the ends: a quantile for a lone one, and from a quadratic for those on straight flanks."""
    if len(crossed) == 1:
        flank = crossed[0]
        reach = flank.masses[1] - amount if flank.run.direction > 0 else flank.masses[0] + amount
        return [flank.cumulative.reaching(reach, "an end of the highest-density region")]
    x = crossed[0].cumulative.x
    lines = [line(flank.run.formula, x) for flank in crossed]
    if None in lines:
        return None
    steepness = [straight[0] * flank.run.direction for straight, flank in zip(lines, crossed, strict=True) if straight]
    # Above a height h, a straight side has the mass (top² - h²)/(2 steepness).
    most = sp.Add(*(flank.heights[1] ** 2 / steep for flank, steep in zip(crossed, steepness, strict=True)))
    level = sp.sqrt((most - 2 * amount) / sp.Add(*(1 / steep for steep in steepness)))
    return [(level - straight[1]) / straight[0] for straight in lines if straight]
