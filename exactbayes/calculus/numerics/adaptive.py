"""The total of a function over cells, with a proven error.

Every cell in the queue has a proven bound on what it holds. The one that may hold the most is taken first, which finds
every peak, however narrow. If the function is analytic and at most M on a disc of r half sides about the cell, a
polynomial of degree n is within 2M/(ρ^n (ρ - 1)) of it, for ρ = r + √(r² - 1). That says how many nodes a Gauss rule
needs; if they are too many, the cell is cut in two. With r = 3 each node gains five bits. Cells that hold next to
nothing, and in the end the tails, only add their bounds to the error.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from flint import arb

from exactbayes import limits, progress
from exactbayes.calculus.algebra.precision import GUARD, INFINITY, ONE, ZERO, within, working
from exactbayes.calculus.numerics.allowances import spend
from exactbayes.calculus.numerics.cells import BOUND_COST, Cell, CompiledIntegrand, Scale, Side, is_endless
from exactbayes.calculus.numerics.gauss import NodeValues, QuadratureRule, gauss, summation, tabulated
from exactbayes.calculus.numerics.subdivision import cut, endless_axes, no_proof, wild_axes

_SLACK = 16  # how much more error a cell may have when it is reused for another function
_REACHES = (1.5, 3, 8)  # the radii of the discs that are tried, in half sides
_SHORT_SUM = 48  # terms that are added up sooner than bounded
Changes = Mapping[CompiledIntegrand, tuple[CompiledIntegrand, CompiledIntegrand]]  # a factor, and the product with it


class _RulePlan(NamedTuple):
    """A rule for one side: its size, and the function's bound on the disc of this many half sides."""

    size: int
    reach: float = 0
    bound: arb = ZERO


class _SettledCell(NamedTuple):
    integrand: CompiledIntegrand
    cell: Cell
    plans: list[_RulePlan]
    grid: NodeValues


@dataclass(frozen=True)
class Mesh:
    """A total, with the cells that were added up for it and the bounds of those that were not."""

    total: arb
    settled: list[_SettledCell]
    left: list[tuple[arb, CompiledIntegrand, Cell]]


def refined(parts: Iterable[tuple[CompiledIntegrand, Cell]], bits: int, floor: arb = ZERO) -> Mesh:
    """The total over the cells. It aims at an error of 2^-bits times that of |function|, or times the floor if more."""
    with working(bits + GUARD):
        refinement = _Refinement(bits, floor)
        for integrand, cell in parts:
            refinement.enqueue(integrand, cell)
        return refinement.finished()


def reweighted(mesh: Mesh, changes: Changes, bits: int) -> arb:
    """The total after each integrand is multiplied by a short factor."""
    with working(bits + GUARD):
        refinement = _Refinement(bits, ZERO)
        refinement.reuse(mesh, changes)
        return refinement.finished().total


class _Refinement:
    def __init__(self, bits: int, floor: arb) -> None:
        self.bits = bits
        self.size = floor  # about the least that the total of the function's size can be
        self.done = self.done_size = ZERO
        self.queue: list[tuple[arb, int, CompiledIntegrand, Cell]] = []
        self.serial = count()
        self.cells = self.effort = 0
        self.extra = 0  # the bits that the formula is found to lose
        self.settled: list[_SettledCell] = []

    def reuse(self, mesh: Mesh, changes: Changes) -> None:
        """Take over each cell on which the factor is analytic and moderate; the others start afresh."""
        offers = []
        for old, cell, plans, grid in mesh.settled:
            factor, integrand = changes[old]
            with working(self._precision(cell)):
                tops = [_largest(factor, cell, axis, plan.reach) for axis, plan in enumerate(plans)]
                plans = [plan._replace(bound=plan.bound * top) for plan, top in zip(plans, tops, strict=True)]
                value = grid.joined(tabulated(factor.values, grid.rules)).total() + _error(cell, plans, grid)
            offers.append((value, integrand, cell))
        for bound, old, cell in mesh.left:
            factor, integrand = changes[old]
            with working(self._precision(cell)):
                near = None if is_endless(cell) else factor.near(cell, (1,) * len(cell), real=True)
                offers.append((within(bound * near.largest() if near else INFINITY), integrand, cell))
        self.cells = len(offers)
        self.size = sum((value.abs_lower() for value, *_ in offers if value.is_finite()), ZERO).mid()
        for value, integrand, cell in offers:
            if value.is_finite() and value.rad() <= _SLACK * self._tolerance(cell):
                self.done += value
            else:
                self.enqueue(integrand, cell)

    def finished(self) -> Mesh:
        while self.queue and -self.queue[0][0] > self._tolerance(self.queue[0][3]):
            key, _, integrand, cell = heappop(self.queue)
            before = integrand.effort
            with working(self._precision(cell)):
                pieces = self._settle(integrand, cell, -key)
            for piece in pieces:
                self.enqueue(integrand, piece)
            self.effort += integrand.effort - before
            spend(integrand.effort - before)
            self.cells += 1
            limits.check("evaluations", self.effort, "proving the digits of an integral or a sum")
            if self.cells % 200 == 0:
                progress.report(f"proving the digits of an integral or a sum, in {self.cells:,} pieces so far")
        left = [(-key, integrand, cell) for key, _, integrand, cell in self.queue]
        return Mesh(self.done + within(sum((bound for bound, *_ in left), ZERO)), self.settled, left)

    def _tolerance(self, cell: Cell) -> arb:
        return (self.size / (max(16 ** len(cell), self.cells) << self.bits)).mid()

    def _precision(self, cell: Cell) -> int:
        """The bits to work with: more far out, where the parts of a formula are huge and cancel."""
        far = max(int(side.low) * 2 if side.direction else abs(side.low).floor().bit_length() for side in cell)
        return (self.bits + GUARD + self.extra + min(far, 640) + 63) // 64 * 64 - 2

    def enqueue(self, integrand: CompiledIntegrand, cell: Cell) -> None:
        with working(self._precision(cell)):
            if is_endless(cell):
                bound = integrand.beyond(cell)
            elif value := integrand.near(cell, (1,) * len(cell), real=True):
                bound = value.largest() * _volume(cell)
                self.size = max(self.size, (value.least_mean() * _volume(cell)).mid())
            else:
                bound = INFINITY
            # Among cells with no bound the newest goes first, which soon comes upon a point that has none.
            heappush(self.queue, (-bound.upper(), -next(self.serial), integrand, cell))

    def _settle(self, integrand: CompiledIntegrand, cell: Cell, bound: arb) -> list[Cell]:
        """Add the cell to the total, or give the cells into which it is cut."""
        if is_endless(cell):
            return cut(cell, endless_axes(cell, bound, integrand.beyond), self.bits)
        if all(side.scale is Scale.WHOLE for side in cell) and _volume(cell) <= _SHORT_SUM:
            self._add(integrand, cell, [_RulePlan(_SHORT_SUM)] * len(cell))
            return []
        if not (bound.is_finite() and self.size > 0):
            return cut(cell, wild_axes(integrand, cell), self.bits)
        firsts = []
        for axis in range(len(cell)):
            if (plan := self._first_plan(integrand, cell, axis, bound)) is None:
                return cut(cell, wild_axes(integrand, cell), self.bits)
            firsts.append(plan)
        self._add(integrand, cell, [self._improved(integrand, cell, axis, firsts) for axis in range(len(cell))])
        return []

    def _plan(self, integrand: CompiledIntegrand, cell: Cell, axis: int, reach: float) -> _RulePlan | None:
        if not (top := _largest(integrand, cell, axis, reach)).is_finite():
            return None
        degree = _log(8 * top * _volume(cell) / self._tolerance(cell)) / math.acosh(reach)
        return _RulePlan(max(1, math.ceil((degree + 1) / _degrees_per_node(cell[axis]))), reach, top)

    def _first_plan(self, integrand: CompiledIntegrand, cell: Cell, axis: int, bound: arb) -> _RulePlan | None:
        """A rule for one side, or None if it is cheaper to cut the cell."""
        side = cell[axis]
        most = 1.4 * min(_log(bound / self._tolerance(cell)) + 10, 0.7 * self.bits + 20) / _degrees_per_node(side)
        if side.scale is Scale.WHOLE and side.length() <= most:
            return _RulePlan(int(side.high - side.low) + 1)
        plan = self._plan(integrand, cell, axis, _REACHES[0])
        return plan if plan and plan.size <= most else None

    def _improved(self, integrand: CompiledIntegrand, cell: Cell, axis: int, plans: list[_RulePlan]) -> _RulePlan:
        """The best plan for one side. Wider discs are tried while they may save more evaluations than they cost."""
        best = plans[axis]
        if not best.reach:  # all its terms are added up
            return best
        others = math.prod(plan.size for plan in plans) // best.size
        for reach in _REACHES[1:]:
            saving = best.size * (1 - math.acosh(best.reach) / math.acosh(reach))
            plan = self._plan(integrand, cell, axis, reach) if saving * others > BOUND_COST else None
            if plan is None or plan.size >= best.size:
                break
            best = plan
        return best

    def _add(self, integrand: CompiledIntegrand, cell: Cell, plans: list[_RulePlan]) -> None:
        while True:
            with working(self._precision(cell)):
                rules = [_rule(side, plan.size) for side, plan in zip(cell, plans, strict=True)]
                grid = tabulated(integrand.interior if any(plan.reach for plan in plans) else integrand.values, rules)
                value = grid.total()
            integrand.spend(math.prod(len(rule.nodes) for rule in rules))
            allowed = self._tolerance(cell).max(abs(value.mid()) / 2 ** (self.bits + 4))
            if (value.is_finite() and value.rad() <= allowed) or self.extra > 2 * self.bits:
                break
            self.extra += 64
        if not value.is_finite():
            raise no_proof("it is infinite, or not real, somewhere in its range")
        self.settled.append(_SettledCell(integrand, cell, plans, grid))
        self.done += value + _error(cell, plans, grid)
        self.done_size += abs(value.mid())
        self.size = max(self.size, self.done_size.mid())


def _degrees_per_node(side: Side) -> int:
    return 1 if side.scale is Scale.WHOLE else 2


def _largest(integrand: CompiledIntegrand, cell: Cell, axis: int, reach: float) -> arb:
    """A bound where one side is widened to a disc; infinite unless the function is analytic there."""
    if not reach:
        return ZERO
    value = integrand.near(cell, [reach if other == axis else 1 for other in range(len(cell))], real=False)
    return value.largest() if value else INFINITY


def _error(cell: Cell, plans: list[_RulePlan], grid: NodeValues) -> arb:
    """A ball about 0 that holds the error of the cell's rules."""
    sides = zip(cell, grid.rules, strict=True)
    mass = math.prod(side.length().max(sum(map(abs, rule.weights))) for side, rule in sides)
    return within(mass * sum(map(_misfit, cell, plans), ZERO))


def _misfit(side: Side, plan: _RulePlan) -> arb:
    """Twice the distance from the function to a polynomial that the rule gets right (Bernstein's bound)."""
    if not plan.reach:
        return ZERO
    rho = plan.reach + (arb(plan.reach) ** 2 - 1).sqrt()
    return 4 * plan.bound / rho ** (_degrees_per_node(side) * plan.size - 1) / (rho - 1)


def _rule(side: Side, size: int) -> QuadratureRule:
    if side.scale is Scale.WHOLE:
        return summation(size, int(side.low), int(side.high or 0))
    nodes, weights = gauss(size, side.centre(), side.half())
    return QuadratureRule(list(map(side.at, nodes)), weights)


def _volume(cell: Cell) -> arb:
    return math.prod((side.length() for side in cell), start=ONE)


def _log(ratio: arb) -> float:
    return min(float(ratio.upper().log()), 1e9) if ratio.upper() > 1 else 0.0
