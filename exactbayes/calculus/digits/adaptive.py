"""The total of a function over cells, with a proven error.

The cell that may hold the most is taken first, which finds every peak, however narrow. It gets a Gauss rule if the
function is analytic and moderate on discs about it, and is cut in two if not. Cells that hold next to nothing, and in
the end the tails, only add their bounds to the error.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import count, product
from typing import NamedTuple

from flint import arb

from exactbayes import limits, progress
from exactbayes.calculus.digits.cells import Cell, Integrand, Scale, Side
from exactbayes.calculus.digits.gauss import Rule, gauss, summation, weighted_sum
from exactbayes.calculus.precision import GUARD, INFINITY, ONE, ZERO, within, working
from exactbayes.errors import Limit

_SHORT = 48  # terms that are added up sooner than bounded
_FARTHEST = {1: 10**7, 2: 10**5}  # how far t is followed, by the number of variables; x^-0.999 at 0 needs 10^5


class _Plan(NamedTuple):
    """A rule for one side: its size, and the function's bound on the disc of this many half sides."""

    size: int
    reach: float = 0
    bound: arb = ZERO


def adaptive_total(parts: Iterable[tuple[Integrand, Cell]], bits: int, floor: arb = ZERO) -> arb:
    """Aims at an error of 2^-bits times the total of the function's size, or times the floor if that is more."""
    with working(bits + GUARD):
        return _Refinement(bits, floor).total(parts)


class _Refinement:
    def __init__(self, bits: int, floor: arb) -> None:
        self.bits = bits
        self.size = floor  # about the least that the total of the function's size can be
        self.done = self.done_size = ZERO
        self.queue: list[tuple[arb, int, Integrand, Cell]] = []
        self.serial = count()
        self.cells = self.effort = 0
        self.extra = 0  # the bits that the formula is found to lose

    def total(self, parts: Iterable[tuple[Integrand, Cell]]) -> arb:
        for integrand, cell in parts:
            self._enqueue(integrand, cell)
        while self.queue and -self.queue[0][0] > self._tolerance(self.queue[0][3]):
            key, _, integrand, cell = heappop(self.queue)
            before = integrand.effort
            with working(self._precision(cell)):
                pieces = self._settle(integrand, cell, -key)
            for piece in pieces:
                self._enqueue(integrand, piece)
            self.effort += integrand.effort - before
            self.cells += 1
            limits.check("evaluations", self.effort, "proving the digits of an integral or a sum")
            if self.cells % 200 == 0:
                progress.report(f"proving the digits of an integral or a sum, in {self.cells:,} pieces so far")
        return self.done + within(sum((key for key, *_ in self.queue), ZERO))

    def _tolerance(self, cell: Cell) -> arb:
        return (self.size / (max(16 ** len(cell), self.cells) << self.bits)).mid()

    def _precision(self, cell: Cell) -> int:
        """Far out, the parts of a formula are huge and cancel."""
        far = max(int(side.low) * 2 if side.direction else abs(side.low).floor().bit_length() for side in cell)
        return (self.bits + GUARD + self.extra + min(far, 640) + 63) // 64 * 64 - 2

    def _enqueue(self, integrand: Integrand, cell: Cell) -> None:
        with working(self._precision(cell)):
            if any(side.high is None for side in cell):
                bound = integrand.beyond(cell)
            elif value := integrand.near(cell, (1,) * len(cell), real=True):
                bound = value.largest() * _volume(cell)
                self.size = max(self.size, (value.least_mean() * _volume(cell)).mid())
            else:
                bound = INFINITY
            # Among cells with no bound the newest goes first, which soon comes upon a point that has none.
            heappush(self.queue, (-bound.upper(), -next(self.serial), integrand, cell))

    def _settle(self, integrand: Integrand, cell: Cell, bound: arb) -> list[Cell]:
        """Add the cell to the total, or give the cells into which it is cut."""
        if any(side.high is None for side in cell):
            return self._cut(cell, self._endless_axes(integrand, cell, bound))
        if all(side.scale is Scale.WHOLE for side in cell) and _volume(cell) <= _SHORT:
            self._add(integrand, cell, [_Plan(_SHORT)] * len(cell))
            return []
        if not (bound.is_finite() and self.size > 0):
            return self._cut(cell, _wild_axes(integrand, cell))
        plans = []
        for axis in range(len(cell)):
            if (plan := self._plan(integrand, cell, axis, bound)) is None:
                return self._cut(cell, _wild_axes(integrand, cell))
            plans.append(plan)
        self._add(integrand, cell, plans)
        return []

    def _cut(self, cell: Cell, axes: list[int]) -> list[Cell]:
        for side in (cell[axis] for axis in axes):
            if (
                side.high is None
                and (side.low if side.direction else side.low.floor().bit_length() * 500) > _FARTHEST[len(cell)]
            ):
                raise Limit(_NO_PROOF.format("no bound was found near an end of its range, where it may diverge"))
            if side.high is not None and (side.high - side.low) * 2 ** (2 * self.bits + 60) < 1:
                raise Limit(_NO_PROOF.format("it is infinite, or not real, or not smooth, somewhere in its range"))
        return list(product(*(side.halves() if axis in axes else (side,) for axis, side in enumerate(cell))))

    def _endless_axes(self, integrand: Integrand, cell: Cell, bound: arb) -> list[int]:
        """Push the tail further out, unless it is the width of the other side that leaves it with no bound."""
        endless = [axis for axis, side in enumerate(cell) if side.high is None]
        if len(endless) == len(cell):
            return [axis for axis in endless if cell[axis].start() < 2 * min(side.start() for side in cell) + 3]
        axis = 1 - endless[0]
        side = cell[axis]
        if side.low == side.high or bound.is_finite():
            return endless
        middle = side.halves()[0].high
        line = side._replace(low=middle, high=middle)
        return [axis] if integrand.beyond((cell[0], line) if axis else (line, cell[1])).is_finite() else endless

    def _plan(self, integrand: Integrand, cell: Cell, axis: int, bound: arb) -> _Plan | None:
        """The smallest rule that was found for one side, or None if it is cheaper to cut the cell."""
        side, tolerance = cell[axis], self._tolerance(cell)
        per_node = 1 if side.scale is Scale.WHOLE else 2  # the degrees that a node makes exact
        most = 1.2 * min(_log(bound / tolerance) + 10, 0.7 * self.bits + 20) / per_node

        def attempt(reach: float) -> _Plan | None:
            value = integrand.near(cell, [reach if other == axis else 1 for other in range(len(cell))], real=False)
            if value is None:
                return None
            degree = _log(8 * value.largest() * _volume(cell) / tolerance) / math.acosh(reach)
            return _Plan(max(1, math.ceil((degree + 1) / per_node)), reach, value.largest())

        best = attempt(3)
        for reach in (6, 12, 48) if best and best.size <= most else (2, 1.5):
            plan = attempt(reach)
            if plan and (not best or plan.size < best.size):
                best = plan
            elif best:
                break
            if best and (best.size < 5 or (reach < 3 and best.size <= most)):
                break
        if side.scale is Scale.WHOLE and side.length() <= min(most, best.size if best else most):
            return _Plan(int(side.high - side.low) + 1)
        return best if best and best.size <= most else None

    def _add(self, integrand: Integrand, cell: Cell, plans: list[_Plan]) -> None:
        while True:
            with working(self._precision(cell)):
                rules = [_rule(side, plan.size) for side, plan in zip(cell, plans, strict=True)]
                value = weighted_sum(integrand.bounds if any(plan.reach for plan in plans) else integrand.values, rules)
            integrand.effort += math.prod(len(rule.nodes) for rule in rules)
            allowed = self._tolerance(cell).max(abs(value.mid()) / 2 ** (self.bits + 4))
            if (value.is_finite() and value.rad() <= allowed) or self.extra > 2 * self.bits:
                break
            self.extra += 64
        if not value.is_finite():
            raise Limit(_NO_PROOF.format("it is infinite, or not real, somewhere in its range"))
        mass = math.prod(side.length().max(sum(map(abs, rule.weights))) for side, rule in zip(cell, rules, strict=True))
        self.done += value + within(mass * sum(map(_error, cell, plans), ZERO))
        self.done_size += abs(value.mid())
        self.size = max(self.size, self.done_size.mid())


_NO_PROOF = "no digits could be proven for an integral or a sum: {}"


def _error(side: Side, plan: _Plan) -> arb:
    """Twice the distance from the function to a polynomial that the rule gets right (Bernstein's bound)."""
    if not plan.reach:
        return ZERO
    rho = plan.reach + (arb(plan.reach) ** 2 - 1).sqrt()
    degree = plan.size - 1 if side.scale is Scale.WHOLE else 2 * plan.size - 1
    return 4 * plan.bound / rho**degree / (rho - 1)


def _rule(side: Side, size: int) -> Rule:
    if side.scale is Scale.WHOLE:
        return summation(size, int(side.low), int(side.high or 0))
    nodes, weights = gauss(size, side.centre(), side.half())
    return Rule(list(map(side.at, nodes)), weights)


def _wild_axes(integrand: Integrand, cell: Cell) -> list[int]:
    """The sides along which the function is furthest from an exponential."""
    axes = [axis for axis, side in enumerate(cell) if side.low != side.high]
    if len(axes) < 2:
        return axes
    wildness = []
    for reaches in ((2, 0), (0, 2)):
        if value := integrand.near(cell, reaches, real=False):
            factor, exponent = value
            relative = factor.radius / (abs(factor.centre) + factor.radius) if factor.radius > 0 else ZERO
            wildness.append((exponent.error + exponent.radius / 8 + relative).mid())
        else:
            wildness.append(INFINITY)
    return [axis for axis in axes if 2 * wildness[axis] >= wildness[1 - axis]]


def _volume(cell: Cell) -> arb:
    return math.prod((side.length() for side in cell), start=ONE)


def _log(ratio: arb) -> float:
    return min(float(ratio.upper().log()), 1e9) if ratio.upper() > 1 else 0.0
