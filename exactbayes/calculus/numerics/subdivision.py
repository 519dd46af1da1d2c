"""Which way to cut a cell, and when to give up."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

from flint import arb

from exactbayes.calculus.algebra.precision import INFINITY, ZERO
from exactbayes.calculus.numerics.cells import Cell, CompiledIntegrand
from exactbayes.cutoffs import FARTHEST_TAIL
from exactbayes.errors import Limit


def no_proof(reason: str) -> Limit:
    return Limit(f"no digits could be proven for an integral or a sum: {reason}")


def cut(cell: Cell, axes: list[int], bits: int) -> list[Cell]:
    """The cell halved along these axes. Raises `Limit` if a side is too far out or too short for that to help."""
    for side in (cell[axis] for axis in axes):
        if side.high is None:
            if (side.low if side.direction else side.low.floor().bit_length() * 500) > FARTHEST_TAIL[len(cell)]:
                raise no_proof("no bound was found near an end of its range, where it may diverge")
        elif (side.high - side.low) * 2 ** (2 * bits + 60) < 1:
            raise no_proof("it is infinite, or not real, or not smooth, somewhere in its range")
    return list(product(*(side.halves() if axis in axes else (side,) for axis, side in enumerate(cell))))


def endless_axes(cell: Cell, bound: arb, bounded: Callable[[Cell], arb]) -> list[int]:
    """The axes to cut: the tail, unless it is the width of the other side that leaves it with no bound."""
    endless = [axis for axis, side in enumerate(cell) if side.high is None]
    if len(endless) == len(cell):
        return [axis for axis in endless if cell[axis].start() < 2 * min(side.start() for side in cell) + 3]
    axis = 1 - endless[0]
    side = cell[axis]
    if side.low == side.high or bound.is_finite():
        return endless
    for end in (side.high, side.low):
        line = side._replace(low=end, high=end)
        if not bounded((cell[0], line) if axis else (line, cell[1])).is_finite():
            return endless
    return [axis]


def wild_axes(integrand: CompiledIntegrand, cell: Cell) -> list[int]:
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
