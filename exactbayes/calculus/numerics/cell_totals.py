"""A ball that holds the total of a function over one cell, from a bound or from a rule.

A bound is a linear exponent with a remainder, which has an integral in closed form. A rule is sharper: if the function
is analytic and at most M on the ellipse whose foci are a side's ends and whose long axis is r times that side, a
polynomial of degree n is within 2M/(ρ^n (ρ - 1)) of it, for ρ = r + √(r² - 1). With r = 3 a node gains five bits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from flint import arb

from exactbayes.calculus.algebra.precision import INFINITY, ONE, UNKNOWN, ZERO, within
from exactbayes.calculus.numerics.affine_forms import Scaled
from exactbayes.calculus.numerics.cells import Cell, CompiledIntegrand, Scale, Side, is_endless
from exactbayes.calculus.numerics.discs import Discs
from exactbayes.calculus.numerics.gauss import NodeValues, QuadratureRule, gauss, summation, tabulated
from exactbayes.calculus.numerics.programs import BallProgram

_HOPELESS = 1000  # an error in an exponent, with which a cell would have to be cut many times
_FLAT = arb(2.0**-20)  # a slope below which an exponential is not worth integrating


class RulePlan(NamedTuple):
    """A rule for one side: its size, and the function's bound on the ellipse of this reach. With no reach, the side's
    terms are all added up."""

    size: int
    reach: float = 0
    bound: arb = ZERO


class CellTotal(NamedTuple):
    integrand: CompiledIntegrand
    cell: Cell
    value: arb
    """Holds the total. It is not finite if there is no bound."""
    most: arb
    """At least the volume times the function's size; or, on an endless cell, the total of that size."""
    size: arb = ZERO
    """About the least that the total of the function's size can be."""
    near: Scaled | None = None
    plans: Sequence[RulePlan] = ()
    grid: NodeValues | None = None

    def error(self) -> arb:
        return self.value.rad() if self.value.is_finite() else INFINITY


def volume(cell: Cell) -> arb:
    return math.prod((side.length() for side in cell), start=ONE)


def degrees_per_node(side: Side) -> int:
    return 1 if side.scale is Scale.WHOLE else 2


def by_bound(integrand: CompiledIntegrand, cell: Cell) -> CellTotal:
    if is_endless(cell):
        most = integrand.beyond(cell)
        return CellTotal(integrand, cell, within(most), most)
    return _under(integrand, cell, integrand.near(cell, (1,) * len(cell), real=True))


def by_tail(loose: CellTotal) -> CellTotal | None:
    """A far better ball for a bounded cell from the tail that starts with it, if there is one.

    Far out, the huge parts of a formula may cancel exactly in an expansion, and only to first order on a disc.
    """
    if loose.plans or (loose.near and loose.near.exponent.error < _HOPELESS):
        return None
    cell = loose.cell
    for axis, side in enumerate(cell):
        if side.direction and side.low >= 2:
            tail = (*cell[:axis], side._replace(high=None), *cell[axis + 1 :])
            most = (loose.integrand.highest(tail) * volume(cell)).upper()
            if most * _HOPELESS < loose.most:
                return CellTotal(loose.integrand, cell, within(most), most)
    return None


def _under(integrand: CompiledIntegrand, cell: Cell, near: Scaled | None) -> CellTotal:
    """The total of a function that has this form on the cell."""
    if near is None:
        return CellTotal(integrand, cell, UNKNOWN, INFINITY)
    factor, exponent = near
    room, least, greatest, rise = volume(cell), ONE, ONE, ZERO
    for side, slope in zip(cell, (abs(exponent.first), abs(exponent.second)), strict=False):
        if slope > _FLAT and side.scale is not Scale.WHOLE:
            share = -(-2 * slope).expm1() / (2 * slope)  # the mean of exp(slope*u), over its greatest value
            least, greatest, rise = least * share, greatest * share, rise + slope
    most = (near.largest() * room).upper()
    high = (most * greatest).upper()
    low = (abs(factor.centre) - factor.radius).lower()
    if not low > 0:
        return CellTotal(integrand, cell, within(high), most, near=near)
    # Along the other sides, the mean of an exponential is at least its value at the centre.
    low = (low * least * room * (exponent.centre + rise - exponent.error).lower().exp()).lower().max(ZERO)
    return CellTotal(integrand, cell, factor.centre.sgn() * low.union(high), most, low.mid(), near)


def by_rule(earlier: CellTotal, plans: Sequence[RulePlan]) -> tuple[CellTotal, arb]:
    """The total by these rules, and the part of its error that comes from rounding."""
    integrand = earlier.integrand
    rules = [_rule(side, plan.size) for side, plan in zip(earlier.cell, plans, strict=True)]
    integrand.spend(math.prod(len(rule.nodes) for rule in rules))
    grid = tabulated(_program(integrand, plans), rules)
    return _on_grid(earlier, plans, grid)


def _program(integrand: CompiledIntegrand, plans: Sequence[RulePlan]) -> BallProgram:
    return integrand.interior if any(plan.reach for plan in plans) else integrand.values


def _on_grid(earlier: CellTotal, plans: Sequence[RulePlan], grid: NodeValues) -> tuple[CellTotal, arb]:
    value, sides = grid.total(), zip(earlier.cell, grid.rules, strict=True)
    mass = math.prod(side.length().max(sum(map(abs, rule.weights))) for side, rule in sides)
    error = within(mass * sum(map(_misfit, earlier.cell, plans), ZERO))
    size = abs(value.mid()) if value.is_finite() else ZERO
    return earlier._replace(value=value + error, size=size, plans=plans, grid=grid), value.rad()


def _rule(side: Side, size: int) -> QuadratureRule:
    if side.scale is Scale.WHOLE:
        return summation(size, int(side.low), int(side.high or 0))
    nodes, weights = gauss(size, side.centre(), side.half())
    return QuadratureRule(list(map(side.at, nodes)), weights)


def _misfit(side: Side, plan: RulePlan) -> arb:
    """Twice the distance from the function to a polynomial that the rule gets right (Bernstein's bound)."""
    if not plan.reach:
        return ZERO
    rho = plan.reach + (arb(plan.reach) ** 2 - 1).sqrt()
    return 4 * plan.bound / rho ** (degrees_per_node(side) * plan.size - 1) / (rho - 1)


def reweighted(old: CellTotal, factor: CompiledIntegrand, product: CompiledIntegrand) -> CellTotal:
    """The total of a product, from that of its long part wherever the short factor has a bound."""
    cell = old.cell
    if is_endless(cell):
        most = old.most * factor.highest(cell)
        return CellTotal(product, cell, within(most), most) if most.is_finite() else by_bound(product, cell)
    near = factor.near(cell, (1,) * len(cell), real=True)
    if near is None or old.near is None:
        return by_bound(product, cell)
    bounded = _under(product, cell, Discs(real=True).multiply(old.near, near))
    if old.grid is None:
        return bounded
    plans = [
        plan._replace(bound=plan.bound * factor.around(cell, axis, plan.reach)) if plan.reach else plan
        for axis, plan in enumerate(old.plans)
    ]
    ruled, _ = _on_grid(bounded, plans, old.grid.joined(tabulated(_program(factor, plans), old.grid.rules)))
    return ruled if ruled.value.is_finite() else bounded


def part_of(whole: CellTotal, axis: int, cut: arb, is_below: bool) -> arb:
    """The total over the part of the cell in which a real coordinate is below the cut, or else above it.

    The bounds of the cell's rules hold for the part too, since its ellipses lie inside those of the whole.
    """
    side = whole.cell[axis]
    if cut <= side.low:
        return ZERO if is_below else whole.value
    if side.high is not None and cut >= side.high:
        return whole.value if is_below else ZERO
    if is_endless(whole.cell) or not side.low < cut < side.high:
        return within(whole.most)
    at = cut.mid().fmpq()
    side = side._replace(high=at) if is_below else side._replace(low=at)
    cell = (*whole.cell[:axis], side, *whole.cell[axis + 1 :])
    sliver = within(whole.most * cut.rad() / whole.cell[axis].length())
    if whole.plans:
        return by_rule(whole._replace(cell=cell), whole.plans)[0].value + sliver
    part, rough = by_bound(whole.integrand, cell).value + sliver, within(whole.value)
    return part if part.rad() < rough.rad() else rough
