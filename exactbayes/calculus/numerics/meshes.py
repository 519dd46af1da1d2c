"""The mesh of a total over standard ranges, with as much as can be taken from the work on earlier ones.

A total that is wanted to more bits goes on from its own mesh. A mean's numerator differs from its denominator by a
short factor, and takes over the denominator's cells with their values.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.precision import ZERO
from exactbayes.calculus.numerics.adaptive import Mesh, continued, refined, with_factor
from exactbayes.calculus.numerics.cells import CompiledIntegrand
from exactbayes.calculus.numerics.charts import Chart, VariableRange, charts, singular_ends
from exactbayes.errors import Limit


class ChartedMesh(NamedTuple):
    function: sp.Expr
    ranges: tuple[VariableRange, ...]
    singular: tuple[int, ...]
    parts: dict[CompiledIntegrand, Chart]
    mesh: Mesh
    is_original: bool
    """Whether its cells were cut for this function, so that they may serve others."""


_EARLIER: dict[int, deque[ChartedMesh]] = {size: deque(maxlen=4) for size in (1, 2)}  # by the number of variables


def meshed(
    function: sp.Expr, ranges: tuple[VariableRange, ...], bits: int, floor: arb = ZERO, upright: sp.Symbol | None = None
) -> ChartedMesh:
    """A mesh of at least these bits, in which the `upright` variable depends on its own coordinate alone."""
    kept = _EARLIER[len(ranges)]
    fitting = [old for old in list(kept) if old.ranges == ranges]
    if upright is not None:
        fitting = [old for old in fitting if _is_upright(old.parts, upright)]
    same = next((old for old in fitting if old.function == function), None)
    if same and same.mesh.bits >= bits:
        found = same
    elif same and same.is_original:
        found = same._replace(mesh=continued(same.mesh, bits))
    else:
        singular = singular_ends(function, ranges)
        taken = _taken_over(function, singular, fitting, bits) if len(ranges) > 1 else None
        found = taken or _afresh(function, ranges, singular, bits, floor, [] if upright is None else [upright])
    if floor.is_zero():
        others = [old for old in list(kept) if old is not same]
        kept.clear()
        kept.extend([*others, found])
    return found


def _afresh(
    function: sp.Expr,
    ranges: tuple[VariableRange, ...],
    singular: tuple[int, ...],
    bits: int,
    floor: arb,
    upright: list[sp.Symbol],
) -> ChartedMesh:
    parts = {chart.density(function): chart for chart in charts(function, ranges, singular, upright)}
    try:
        mesh = refined([(integrand, chart.cell) for integrand, chart in parts.items()], bits, floor)
    except Limit as refusal:
        if refusal.budget or all(_is_upright(parts, own.x) for own in ranges):
            raise
        # What suits the bulk can hide the terms that cancel in a tail.
        return _afresh(function, ranges, singular, bits, floor, [own.x for own in ranges])
    return ChartedMesh(function, ranges, singular, parts, mesh, is_original=True)


def _is_upright(parts: dict[CompiledIntegrand, Chart], x: sp.Symbol) -> bool:
    return all(chart.places[x].free_symbols == {x} for chart in parts.values())


def _taken_over(
    function: sp.Expr, singular: tuple[int, ...], earlier: list[ChartedMesh], bits: int
) -> ChartedMesh | None:
    """The mesh from that of a function which differs by a short factor, if there is one."""
    for old in earlier:
        if not (old.is_original and old.singular == singular and old.mesh.bits >= bits):
            continue
        factor = function / old.function
        if 2 * _length(factor) < _length(function):
            changes = {part: (chart.seen(factor), chart.density(function)) for part, chart in old.parts.items()}
            parts = {changes[part][1]: chart for part, chart in old.parts.items()}
            mesh = with_factor(old.mesh, changes, bits)
            return old._replace(function=function, parts=parts, mesh=mesh, is_original=False)
    return None


def _length(formula: sp.Basic) -> int:
    return sum(map(_length, formula.args)) + bool(formula.args)
