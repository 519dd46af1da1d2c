"""The total of a function over cells, with a proven error.

Every cell in the queue has a ball that holds its total. The one with the widest ball is taken first, which finds every
peak, however narrow. It gets a Gauss rule, or is cut in two if that would need too many nodes. This goes on until the
balls add up to a narrow one. Cells that hold next to nothing, and in the end the tails, keep their first rough balls.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from flint import arb

from exactbayes import limits, progress
from exactbayes.calculus.algebra.precision import GUARD, ZERO, working
from exactbayes.calculus.numerics.allowances import Allowance
from exactbayes.calculus.numerics.cell_totals import (
    CellTotal,
    RulePlan,
    by_bound,
    by_rule,
    by_tail,
    degrees_per_node,
    reweighted,
    volume,
)
from exactbayes.calculus.numerics.cells import BOUND_COST, Cell, CompiledIntegrand, Scale, is_endless
from exactbayes.calculus.numerics.subdivision import cut, endless_axes, no_proof, wild_axes

_REACHES = (1.5, 3, 8)  # the long axes of the ellipses that are tried, in sides
_SHORT_SUM = 48  # terms that are added up sooner than bounded
_TOO_BENT = 6  # an error in the exponent on real points, with which a rule is hardly ever found
_ROUNDING = 24  # bits that are carried beyond those aimed at, until the formula is found to lose more
Changes = Mapping[CompiledIntegrand, tuple[CompiledIntegrand, CompiledIntegrand]]  # a factor, and the product with it


class Mesh(NamedTuple):
    """A total with an error of about 2^-bits times that of the function's size, and the cells that add up to it."""

    total: arb
    bits: int
    cells: list[CellTotal]
    extra: int
    """The bits that the formula was found to lose."""


def refined(parts: Iterable[tuple[CompiledIntegrand, Cell]], bits: int, floor: arb = ZERO) -> Mesh:
    """The total over the cells. It aims at an error of 2^-bits times that of |function|, or times the floor if more."""
    refinement = _Refinement(bits, floor, extra=0)
    return refinement.finished(refinement.bounded(integrand, cell) for integrand, cell in parts)


def continued(mesh: Mesh, bits: int) -> Mesh:
    """The same total to more bits."""
    return _Refinement(bits, ZERO, mesh.extra).finished(mesh.cells)


def with_factor(mesh: Mesh, changes: Changes, bits: int) -> Mesh:
    """The total after each integrand is multiplied by a short factor."""

    def changed(old: CellTotal) -> CellTotal:
        with working(precision(old.cell, bits + mesh.extra)):
            return reweighted(old, *changes[old.integrand])

    return _Refinement(bits, ZERO, mesh.extra).finished(map(changed, mesh.cells))


def precision(cell: Cell, bits: int) -> int:
    """The bits to work with: more far out, where the parts of a formula are huge and cancel."""
    far = max(int(side.low) * 2 if side.direction else abs(side.low).floor().bit_length() for side in cell)
    return (bits + _ROUNDING + min(far, 640) + 65) // 64 * 64 - 2


class _Refinement:
    def __init__(self, bits: int, floor: arb, extra: int) -> None:
        self.bits, self.extra = bits, extra
        self.size = floor  # about the least that the total of the function's size can be
        self.sizes = ZERO  # of the present cells
        self.queue: list[tuple[arb, int, CellTotal]] = []
        self.done: list[CellTotal] = []  # those that no larger rule would improve
        self.serial = count()

    def finished(self, starts: Iterable[CellTotal]) -> Mesh:
        with working(self.bits + GUARD), Allowance() as effort:
            for start in starts:
                self._enqueue(start)
            while steps := self._steps_left():
                for _ in range(steps):
                    self._improve_worst()
                    limits.check("evaluations", effort.spent, "proving the digits of an integral or a sum")
        cells = [*self.done, *(entry[-1] for entry in self.queue)]
        with working(self.bits + GUARD):
            return Mesh(sum((cell.value for cell in cells), ZERO), self.bits, cells, self.extra)

    def _steps_left(self) -> int:
        """How many cells, at least, have yet to be improved."""
        if not self.queue:
            return 0
        goal, worst = (self.size / 2**self.bits).mid(), -self.queue[0][0]
        if worst > goal:
            return 1
        excess = (-sum((key for key, _, _ in self.queue), ZERO) - goal).mid()
        return min(math.ceil(float(excess / worst)), len(self.queue)) if excess > 0 else 0

    def _tolerance(self, cell: Cell) -> arb:
        return (self.size / (max(16 ** len(cell), len(self.queue)) << self.bits)).mid()

    def bounded(self, integrand: CompiledIntegrand, cell: Cell) -> CellTotal:
        with working(precision(cell, self.bits + self.extra)):
            return by_bound(integrand, cell)

    def _enqueue(self, total: CellTotal) -> None:
        self.sizes = (self.sizes + total.size).mid()
        self.size = max(self.size, self.sizes)
        # Among cells with no bound the newest goes first, which soon comes upon a point that has none.
        serial = next(self.serial)
        heappush(self.queue, (-total.error(), -serial, total))
        if serial % 500 == 499:
            progress.report(f"proving the digits of an integral or a sum, in {len(self.queue):,} pieces so far")

    def _improve_worst(self) -> None:
        _, _, worst = heappop(self.queue)
        integrand, cell = worst.integrand, worst.cell
        self.sizes -= worst.size
        with working(precision(cell, self.bits + self.extra)):
            if _is_far_corner(cell) and worst.most.is_finite() and integrand.sharpen(cell):
                self._enqueue(by_bound(integrand, cell))
                return
            if is_endless(cell):
                axes = endless_axes(cell, worst.most, integrand.beyond)
            elif plans := self._plans(worst):
                self._apply(worst, plans)
                return
            elif len(cell) > 1 and (better := by_tail(worst)):
                self._enqueue(better)
                return
            else:
                axes = wild_axes(integrand, cell)
        for part in cut(cell, axes, self.bits):
            self._enqueue(self.bounded(integrand, part))

    def _plans(self, total: CellTotal) -> list[RulePlan] | None:
        """A rule for each side, or None if it is cheaper to cut the cell."""
        cell = total.cell
        if all(side.scale is Scale.WHOLE for side in cell) and volume(cell) <= _SHORT_SUM:
            return [RulePlan(_SHORT_SUM)] * len(cell)
        if not (total.most.is_finite() and self.size > 0):
            return None
        if total.near and not total.plans and total.near.exponent.error > _TOO_BENT:
            return None
        firsts = []
        for axis in range(len(cell)):
            if (plan := self._first_plan(total, axis)) is None:
                return None
            firsts.append(plan)
        return [self._improved(total, axis, firsts) for axis in range(len(cell))]

    def _plan(self, cell: Cell, axis: int, reach: float, top: arb) -> RulePlan | None:
        if not top.is_finite():
            return None
        degree = _log(8 * top * volume(cell) / self._tolerance(cell)) / math.acosh(reach)
        return RulePlan(max(1, math.ceil((degree + 1) / degrees_per_node(cell[axis]))), reach, top)

    def _first_plan(self, total: CellTotal, axis: int) -> RulePlan | None:
        cell, side = total.cell, total.cell[axis]
        most = 1.4 * min(_log(total.most / self._tolerance(cell)) + 10, 0.7 * self.bits + 20) / degrees_per_node(side)
        if side.scale is Scale.WHOLE and side.length() <= most:
            return RulePlan(int(side.high - side.low) + 1)
        if total.plans and total.plans[axis].reach:
            _, reach, top = total.plans[axis]
        else:
            reach, top = _REACHES[0], total.integrand.around(cell, axis, _REACHES[0])
        plan = self._plan(cell, axis, reach, top)
        return plan if plan and plan.size <= most else None

    def _improved(self, total: CellTotal, axis: int, plans: list[RulePlan]) -> RulePlan:
        """The best plan for one side. Wider ellipses are tried while they may save more evaluations than they cost."""
        best, cell = plans[axis], total.cell
        if not best.reach:  # all its terms are added up
            return best
        others = math.prod(plan.size for plan in plans) // best.size
        for reach in [wider for wider in _REACHES if wider > best.reach]:
            saving = best.size * (1 - math.acosh(best.reach) / math.acosh(reach))
            if saving * others <= BOUND_COST:
                break
            plan = self._plan(cell, axis, reach, total.integrand.around(cell, axis, reach))
            if plan is None or plan.size >= best.size:
                break
            best = plan
        return best

    def _apply(self, earlier: CellTotal, plans: list[RulePlan]) -> None:
        """Put the cell back with its total by these rules, at a precision at which rounding does not matter."""
        while True:
            with working(precision(earlier.cell, self.bits + self.extra)):
                total, rounding = by_rule(earlier, plans)
            allowed = self._tolerance(total.cell).max(total.size / 2 ** (self.bits + 4))
            if (total.value.is_finite() and rounding <= allowed) or self.extra > 2 * self.bits:
                break
            self.extra += 64
        if not total.value.is_finite():
            raise no_proof("it is infinite, or not real, somewhere in its range")
        if earlier.plans and not 2 * total.error() < earlier.error():
            self.sizes += total.size
            self.done.append(total)
        else:
            self._enqueue(total)


def _is_far_corner(cell: Cell) -> bool:
    """Whether both sides are endless, and start so far out that its bound was expected to be small."""
    return len(cell) > 1 and all(side.high is None and side.start() > 100 for side in cell)


def _log(ratio: arb) -> float:
    return min(float(ratio.upper().log()), 1e9) if ratio.upper() > 1 else 0.0
