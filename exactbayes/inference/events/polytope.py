"""Linear constraints with rational coefficients, as linear programs.

Worlds that no constraint tells apart are merged into one atom, whose probability is a column. P(A) = 3/4 has two
atoms, however many other events there are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import lcm

import sympy as sp
from flint import fmpq, fmpz_mat

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_rational
from exactbayes.inference.events.simplex import LinearProgram, NoOptimum, Optimum
from exactbayes.inference.events.worlds import cut

MaskSum = tuple[tuple[int, sp.Rational], ...]
"""A weighted sum of the probabilities of masks. A constant is a multiple of the probability of everything."""


@dataclass(frozen=True)
class Polytope:
    """The distributions on the `live` worlds at which each equation is 0 and each inequality is at least 0."""

    live: int
    equations: tuple[MaskSum, ...]
    inequalities: tuple[MaskSum, ...]

    def tightened(self) -> Polytope | None:
        """The same set without the worlds and inequalities that are 0 throughout; None if it is empty.

        What is left can all be above 0 at once, so the equations alone say which probabilities are determined.
        """
        return _tightened(self, limits.current())

    def extremes(self, numerator: MaskSum, denominator: MaskSum) -> tuple[sp.Expr, sp.Expr] | None:
        """The least and greatest bounds of a ratio, where its denominator is positive; None if that is nowhere."""
        program = _Layout(self, denominator, numerator)
        solver = LinearProgram(program.columns, program.target)
        ends = []
        for sign in (1, -1):
            best = solver.minimize([sign * cost for cost in program.costs])
            if best is NoOptimum.INFEASIBLE:
                return None
            ends.append(sign * (to_rational(best.value * program.unit) if isinstance(best, Optimum) else -sp.oo))
        return ends[0], ends[1]

    def span(self, mask: int) -> tuple[sp.Expr, sp.Expr]:
        """The least and greatest probability of a mask."""
        ends = self.extremes(((mask, sp.S.One),), ((self.live, sp.S.One),))
        assert ends is not None
        return ends

    def vertex(self) -> dict[int, sp.Rational]:
        """The atoms of positive probability at one point."""
        program = _Layout(self)
        best = LinearProgram(program.columns, program.target).minimize(program.costs)
        assert isinstance(best, Optimum)
        masses = {program.atoms[j]: mass for j, mass in best.point.items() if j < len(program.atoms)}
        return {atom: to_rational(mass / sum(masses.values())) for atom, mass in masses.items()}


@lru_cache(maxsize=256)
def _tightened(polytope: Polytope, _: limits.Limits) -> Polytope | None:
    while polytope.live:
        program = _Layout(polytope)
        # One more column raises all the others together.
        margin = [sum(row) for row in zip(*program.columns, strict=True)]
        best = LinearProgram([*program.columns, margin], program.target).minimize([*program.costs, -1])
        if not isinstance(best, Optimum):
            return None
        if best.value < 0:
            return polytope
        slacks = list(enumerate(polytope.inequalities, len(program.atoms)))
        polytope = Polytope(
            sum(atom for j, atom in enumerate(program.atoms) if j not in best.idle),
            polytope.equations + tuple(form for j, form in slacks if j in best.idle),
            tuple(form for j, form in slacks if j not in best.idle),
        )
    return None


class _Layout:
    """Integer columns for the atoms and then the slacks, with the point scaled so that `denominator` is constant.

    That scaling (Charnes and Cooper's) makes the ratio `numerator / denominator` equal to `unit` times the cost.
    """

    def __init__(self, polytope: Polytope, denominator: MaskSum | None = None, numerator: MaskSum = ()) -> None:
        live = polytope.live
        total: MaskSum = ((live, sp.S.One),)
        forms = [*polytope.equations, *polytope.inequalities, total if denominator is None else denominator, numerator]
        rows = [_merged(form, live) for form in forms]
        level = [sp.S.Zero] * (len(rows) - 2) + [sp.S.One]
        if rows[-2].keys() == {live}:
            # With the total mass fixed, constants move to the right, which keeps the columns small and sparse.
            level[:-1] = [-row.pop(live, 0) / rows[-2][live] for row in rows[:-2]]
        masks = list({mask: None for row in rows for mask in row})
        pieces = cut(live, masks)
        scales = [_common_denominator(row.values()) for row in rows]
        # The inverse of a basis is square, and its entries grow to about the product of the rows' scales.
        inverse = len(rows) ** 2 * (1 + sum(scale.bit_length() - 1 for scale in scales) // 16)
        limits.check("cells", max(len(rows) * len(pieces), inverse), "the linear program for these statements")
        weights = fmpz_mat(
            [[int(row.get(mask, 0) * scale) for mask in masks] for row, scale in zip(rows, scales, strict=True)]
        )
        table = (fmpz_mat(list(map(list, pieces))) * weights.transpose()).tolist() if masks else [[0] * len(rows)]
        slack_rows = range(len(polytope.equations), len(level) - 1)
        table += [[-int(i == row) for i in range(len(rows))] for row in slack_rows]
        level = [entry * scale for entry, scale in zip(level, scales, strict=False)]
        stretch = _common_denominator(level)

        self.atoms = list(pieces.values())
        self.columns = [column[:-1] for column in table]
        self.costs = [column[-1] for column in table]
        self.target = [int(entry * stretch) for entry in level]
        self.unit = fmpq(1, stretch * scales[-1])


def _merged(form: MaskSum, live: int) -> dict[int, sp.Rational]:
    row: dict[int, sp.Rational] = {}
    for mask, weight in form:
        row[mask & live] = row.get(mask & live, 0) + weight
    return {mask: weight for mask, weight in row.items() if mask and weight}


def _common_denominator(numbers: Iterable[sp.Rational]) -> int:
    return lcm(*(number.q for number in numbers))


def dependencies(masks: Sequence[int]) -> list[dict[int, sp.Rational]]:
    """Weights, by position, that span the combinations of the masks which are 0 in every world."""
    limits.check("cells", len(masks) ** 2, "the system of equations for these statements")
    # The matrix of overlaps has the same null space as the masks, and is far smaller.
    reduced, scale, rank = fmpz_mat([[(a & b).bit_count() for b in masks] for a in masks]).rref()
    rows = reduced.tolist()[:rank]
    leads = {next(j for j, entry in enumerate(row) if entry): row for row in rows}
    return [
        {j: sp.S.NegativeOne} | {lead: to_rational(fmpq(row[j], scale)) for lead, row in leads.items() if row[j]}
        for j in range(len(masks))
        if j not in leads
    ]
