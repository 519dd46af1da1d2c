"""The integral of a marginal density up to any point, from one mesh of the joint density.

The mesh keeps the marginal's variable upright. So the total up to a point is that of the cells before it, and of a part
of each cell that it cuts, which needs new values but no new bounds. A median in two dimensions thus costs little more
than the normalizing constant.
"""

from __future__ import annotations

from functools import cached_property

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.precision import GUARD, INFINITY, UNKNOWN, ZERO, magnitude, working
from exactbayes.calculus.numerics.adaptive import precision
from exactbayes.calculus.numerics.cell_totals import part_of
from exactbayes.calculus.numerics.cells import Side
from exactbayes.calculus.numerics.charts import VariableRange, placed, standard
from exactbayes.calculus.numerics.meshes import ChartedMesh, meshed
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.numerics.quadrature import flattened
from exactbayes.calculus.numerics.subdivision import no_proof

_ROUGH_BITS = 2


class MarginalTotal:
    """The integral over a real variable's range of a formula that holds integrals or sums in that variable."""

    def __init__(self, formula: sp.Expr, own: VariableRange) -> None:
        self.formula, self.own = formula, own

    def share(self, point: arb, bits: int) -> arb:
        """The share of the whole that lies below the point."""
        part = whole = ZERO
        with working(bits + GUARD):
            for term, weight in self._terms:
                charted, outside = term.meshed(max(bits - weight, _ROUGH_BITS)), constant(term.outside)
                part += outside * term.up_to(point, charted, bits)
                whole += outside * charted.mesh.total
            return part / whole

    @cached_property
    def _terms(self) -> list[tuple[_Term, int]]:
        """Each with the bits by which it is smaller than the whole, and so need not be known."""
        terms = [_Term(*flat, self.own.x) for flat in flattened(self.formula, [self.own])]
        if len(terms) == 1:
            return [(terms[0], 0)]
        sizes = [constant(term.outside) * term.meshed(_ROUGH_BITS).mesh.total for term in terms]
        whole = sum(sizes, ZERO)
        if not whole.is_finite():
            raise no_proof("it is infinite, or not real, somewhere in its range")
        return [(term, max(magnitude(whole) - magnitude(size) - 2, 0)) for term, size in zip(terms, sizes, strict=True)]


class _Term:
    """A constant times a plain function of x and at most one other variable."""

    def __init__(self, outside: sp.Expr, function: sp.Expr, ranges: list[VariableRange], x: sp.Symbol) -> None:
        self.outside = outside
        self.function, self.ranges = standard(function, ranges)
        self.axis = [own.x for own in ranges].index(x)
        self.place = placed(ranges)[0][x]
        self._charted: ChartedMesh | None = None

    def meshed(self, bits: int) -> ChartedMesh:
        if self._charted is None or self._charted.mesh.bits < bits:
            self._charted = meshed(self.function, self.ranges, bits, upright=self.ranges[self.axis].x)
        return self._charted

    def up_to(self, point: arb, charted: ChartedMesh, bits: int) -> arb:
        u, cuts = self.ranges[self.axis].x, {}
        with working(2 * bits + GUARD):
            for integrand, chart in charted.parts.items():
                line, side = self.place.xreplace(chart.places), chart.cell[self.axis]
                start, end = (line.xreplace({u: at}) for at in (sp.S.Zero, sp.S.One))
                step = constant(end - start)
                rate = step * side.sign * (side.direction or 1)  # its sign is that of the slope of x in the coordinate
                if rate.contains(0):
                    return UNKNOWN
                cuts[integrand] = _coordinate(side, (point - constant(start)) / step), rate > 0
        total = ZERO
        for cell in charted.mesh.cells:
            with working(precision(cell.cell, bits + charted.mesh.extra)):
                total += part_of(cell, self.axis, *cuts[cell.integrand])
        return total


def _coordinate(side: Side, value: arb) -> arb:
    """The t at which the side's variable has this value; infinite if the value lies across 0."""
    if not side.direction:
        return value
    size = value * side.sign
    return -side.direction * INFINITY if size <= 0 else side.direction * size.log()
