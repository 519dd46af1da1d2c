"""The mesh of a total over standard ranges, with as much as can be taken from the work on earlier ones.

A total that is wanted to more bits goes on from its own mesh. A mean's numerator differs from its denominator by a
short factor, and takes over the denominator's cells with their values.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.precision import ZERO
from exactbayes.calculus.numerics.adaptive import Mesh, continued, refined, with_factor
from exactbayes.calculus.numerics.allowances import spend
from exactbayes.calculus.numerics.cells import CompiledIntegrand
from exactbayes.calculus.numerics.charts import Chart, VariableRange, charts, singular_ends
from exactbayes.errors import Limit

_MOST_KEPT = 4
_COMPILING = 4000  # evaluations that take as long as setting up the charts


class StandardTotal(NamedTuple):
    """A function over standard ranges."""

    function: sp.Expr
    ranges: tuple[VariableRange, ...]


Upright = Sequence[Collection[sp.Symbol]]
"""The variables of each term that must depend on their own coordinate alone."""
Parts = dict[CompiledIntegrand, tuple[int, Chart]]
"""The integrand on each chart, with the place of its term."""


class ChartedMesh(NamedTuple):
    terms: tuple[StandardTotal, ...]
    parts: Parts
    mesh: Mesh
    is_original: bool
    """Whether its cells were cut for these terms, so that they may serve others."""


_EARLIER: dict[int, tuple[ChartedMesh, ...]] = {1: (), 2: ()}  # by the number of variables


def meshed(terms: tuple[StandardTotal, ...], bits: int, floor: arb = ZERO, upright: Upright = ()) -> ChartedMesh:
    """One mesh of at least these bits for the sum of the terms, so that a small term gets little work."""
    upright = upright or [()] * len(terms)
    same = next((old for old in _kept(terms) if old.terms == terms and _is_upright(old.parts, upright)), None)
    if same and (same.mesh.bits >= bits or same.is_original):
        return _sharpened(same, bits)
    taken = _taken_over(terms[0], upright, bits) if len(terms) == 1 else None
    found = taken or _afresh(terms, bits, floor, upright)
    if floor.is_zero():
        _keep(found, instead_of=same)
    return found


def _kept(terms: tuple[StandardTotal, ...]) -> tuple[ChartedMesh, ...]:
    return _EARLIER[max(len(term.ranges) for term in terms)]


def _keep(found: ChartedMesh, instead_of: ChartedMesh | None) -> None:
    others = [old for old in _kept(found.terms) if old is not instead_of]
    _EARLIER[max(len(term.ranges) for term in found.terms)] = (*others, found)[-_MOST_KEPT:]


def _sharpened(old: ChartedMesh, bits: int) -> ChartedMesh:
    found = old if old.mesh.bits >= bits else old._replace(mesh=continued(old.mesh, bits))
    _keep(found, instead_of=old)
    return found


def _afresh(terms: tuple[StandardTotal, ...], bits: int, floor: arb, upright: Upright) -> ChartedMesh:
    spend(_COMPILING)
    parts = {
        chart.density(term.function): (index, chart)
        for index, term in enumerate(terms)
        for chart in charts(*term, singular_ends(*term), upright[index])
    }
    try:
        mesh = refined([(integrand, chart.cell) for integrand, (_, chart) in parts.items()], bits, floor)
    except Limit as refusal:
        every = [[own.x for own in term.ranges] for term in terms]
        if refusal.budget or _is_upright(parts, every):
            raise
        return _afresh(terms, bits, floor, every)  # what suits the bulk can hide the terms that cancel in a tail
    return ChartedMesh(terms, parts, mesh, is_original=True)


def _is_upright(parts: Parts, upright: Upright) -> bool:
    return all(chart.places[x].free_symbols == {x} for index, chart in parts.values() for x in upright[index])


def _taken_over(term: StandardTotal, upright: Upright, bits: int) -> ChartedMesh | None:
    """The mesh from that of a function of two variables which differs by a short factor, if there is one."""
    for old in _EARLIER[2]:
        (first, *others), function = old.terms, term.function
        if others or first.ranges != term.ranges or not old.is_original:
            continue
        factor = _ratio(function, first.function)
        is_near = 2 * _length(factor) < _length(function) and singular_ends(*first) == singular_ends(*term)
        if is_near and _is_upright(old.parts, upright):
            changes = {part: (chart.seen(factor), chart.density(function)) for part, (_, chart) in old.parts.items()}
            parts = {changes[part][1]: (0, chart) for part, (_, chart) in old.parts.items()}
            return ChartedMesh(
                (term,), parts, with_factor(_sharpened(old, bits).mesh, changes, bits), is_original=False
            )
    return None


def _ratio(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """With the factors that they share struck out first: sympy does not cancel c^(a - 1) against itself."""
    above, below = sp.Mul.make_args(top), sp.Mul.make_args(bottom)
    shared = set(above).intersection(below)
    return sp.Mul(*(part for part in above if part not in shared), *(1 / part for part in below if part not in shared))


def _length(formula: sp.Basic) -> int:
    return sum(map(_length, formula.args)) + bool(formula.args)
