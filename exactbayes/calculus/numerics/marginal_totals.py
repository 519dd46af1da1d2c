"""The integral of a marginal density up to any point, from one mesh of the joint density.

The mesh keeps the marginal's variable upright. So the total up to a point is that of the cells before it, and of a part
of each cell that it cuts, which needs new values but no new bounds. A median in two dimensions thus costs little more
than the normalizing constant.
"""

from __future__ import annotations

from functools import cached_property

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.precision import GUARD, INFINITY, UNKNOWN, ZERO, working
from exactbayes.calculus.numerics.adaptive import precision
from exactbayes.calculus.numerics.cell_totals import part_of
from exactbayes.calculus.numerics.cells import Side
from exactbayes.calculus.numerics.charts import VariableRange, placed, standard
from exactbayes.calculus.numerics.meshes import ChartedMesh, StandardTotal, meshed
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.numerics.quadrature import flattened


class MarginalTotal:
    """The integral over a real variable's range of a formula that holds integrals or sums in that variable."""

    def __init__(self, formula: sp.Expr, own: VariableRange) -> None:
        self.formula, self.own = formula, own
        self._charted: ChartedMesh | None = None

    @cached_property
    def _terms(self) -> list[tuple[StandardTotal, sp.Expr]]:
        """The terms of the integral, each with the variable as a line in one of its own."""
        flat = list(flattened(self.formula, [self.own]))
        # A lone term's constant cancels, and without it the mesh may be that of an earlier question.
        return [
            (
                StandardTotal(*standard(function * outside if flat[1:] else function, ranges)),
                placed(ranges)[0][self.own.x],
            )
            for outside, function, ranges in flat
        ]

    def share(self, point: arb, bits: int) -> arb:
        """The share of the whole that lies below the point, give or take about 2^-bits."""
        if self._charted is None or self._charted.mesh.bits < bits:
            terms, places = zip(*self._terms, strict=True)
            with working(bits + GUARD):
                self._charted = meshed(terms, bits, upright=[place.free_symbols for place in places])
        mesh, cuts = self._charted.mesh, {}
        with working(2 * bits + GUARD):
            for integrand, (index, chart) in self._charted.parts.items():
                line = self._terms[index][1].xreplace(chart.places)
                (u,) = line.free_symbols
                axis = list(chart.places).index(u)
                side, start = chart.cell[axis], line.xreplace({u: sp.S.Zero})
                step = constant(line.diff(u))
                rate = step  # has the sign of the slope of x in the coordinate
                if side.direction:
                    rate *= side.sign * side.direction
                if rate.contains(0):
                    return UNKNOWN
                cuts[integrand] = axis, _coordinate(side, (point - constant(start)) / step), rate > 0
        part = ZERO
        for cell in mesh.cells:
            with working(precision(cell.cell, bits + mesh.extra)):
                part += part_of(cell, *cuts[cell.integrand])
        with working(bits + GUARD):
            return part / mesh.total


def _coordinate(side: Side, value: arb) -> arb:
    """The t at which the side's variable has this value; infinite if the value lies across 0."""
    if not side.direction:
        return value
    size = value * side.sign
    return -side.direction * INFINITY if size <= 0 else side.direction * size.log()
