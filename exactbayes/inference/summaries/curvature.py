"""The one mode of a density, and the inverse of the curvature of its logarithm there.

The mode is proven to be the highest point (`modes.py`), exactly or by its digits. For x⁴ exp(-x) it is 4, where minus
the second derivative of 4 log(x) - x is 1/4, so the normal that fits there has the mean 4 and the variance 4.
"""

from __future__ import annotations

from functools import lru_cache, partial
from typing import NamedTuple

import sympy as sp
from flint import arb, arb_mat

from exactbayes.calculus.algebra.intervals import POSITIVE
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.numerics.bounding import derivative, score
from exactbayes.calculus.numerics.hill_climbing import is_positive
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.curves import smooth
from exactbayes.inference.summaries.modes import modes_in_case
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.families import determinant, inverse

Point = dict[sp.Symbol, sp.Expr]
_BITS = 100


class NormalFit(NamedTuple):
    """The matrices are Tuples of rows. `slopes` and `bends` are the log density's derivatives, as formulas."""

    mode: sp.Tuple
    covariance: sp.Tuple
    density: sp.Expr
    slopes: sp.Tuple
    bends: sp.Tuple


def fitted(marginal: Marginal, case: CaseSplit) -> NormalFit:
    """For a density with a span for each variable. It needs no total."""
    variables, found = marginal.variables, modes_in_case(marginal, case)
    if not isinstance(found, tuple) or len(found) != 1:
        raise _no_approximation("there is no single mode", "Ask for the `mode`, and condition on a range around one.")
    point = dict(zip(variables, found[0] if len(variables) > 1 else found, strict=True))
    fits = []
    for piece in _around(marginal, point, case):
        slopes = sp.Tuple(*(score(piece.formula, x) for x in variables))
        bends = sp.Tuple(*(sp.Tuple(*(derivative(slope, x) for x in variables)) for slope in slopes))
        if bends.has(sp.Derivative, sp.Subs, sp.DiracDelta):
            raise Unsupported("the density has no formula to differentiate", "Ask about all its unknowns together.")
        covariance = _covariance(substituted(bends, point), case)
        fits.append(NormalFit(sp.Tuple(*point.values()), covariance, piece.formula, slopes, bends))
    if len(fits) > 1:  # two formulas meet at the mode
        gaps = (fits[0].covariance[0][0] - fits[1].covariance[0][0], *(fit.slopes[0] for fit in fits))
        if any(case.sign(tidy(substituted(gap, point), case.facts)) for gap in gaps):
            raise _no_curvature()
    return fits[0]


def _no_approximation(cause: str, advice: str) -> Undefined:
    return Undefined(f"{cause}, so there is no normal approximation", advice)


def _no_curvature() -> Undefined:
    return _no_approximation("the log density has no finite curvature at its mode", "Ask for the distribution itself.")


def _on_boundary() -> Undefined:
    return _no_approximation(
        "the mode is on the boundary", "Ask for that of a function that moves it inside, such as a `log` or a `logit`."
    )


def _around(marginal: Marginal, point: Point, case: CaseSplit) -> list[Piece]:
    """The smooth piece that has the point inside it; or in one variable, the two that meet there."""
    variables, pieces = marginal.variables, list(marginal.pieces)
    if len(variables) == 1:
        pieces = smooth(pieces, variables[0], case)
    touching = []
    for piece in pieces:
        spans = [span.substituted(point) for span in piece.spans]
        pairs = zip(point.values(), spans, strict=True)
        margins = [side for x, span in pairs for side in (case.order(x, span.low), case.order(span.high, x))]
        if min(margins) > 0:
            return [piece]
        if min(margins) == 0:
            touching.append(piece)
    if len(touching) < 2:
        raise _on_boundary()
    if len(variables) > 1:
        raise Unsupported("the mode lies where the density changes its formula", "Ask about each variable alone.")
    return touching


def _covariance(bends: sp.Basic, case: CaseSplit) -> sp.Tuple:
    """The inverse of minus this matrix, which must be positive definite."""
    if bends.has(*NOT_REAL, sp.oo, -sp.oo):
        raise _no_curvature()
    size = len(bends)
    if bends.has(Implicit) and not bends.free_symbols:
        with working(_BITS):
            if not is_positive(_enclosed(bends, _BITS)):
                raise Limit("the curvature at the mode could not be proven to be above 0", "Ask for the distribution.")
        entries = {
            (i, j): Implicit("an entry of the inverse curvature", partial(_entry, bends, i, j))
            for i in range(size)
            for j in range(i + 1)
        }
        return sp.Tuple(*(sp.Tuple(*(entries[max(i, j), min(i, j)] for j in range(size))) for i in range(size)))
    rows = [[tidy(-entry, case.facts) for entry in row] for row in bends]
    if sp.Tuple(*sp.flatten(rows)).has(*NOT_REAL):
        raise _no_curvature()
    for count in range(1, size + 1):
        if not case.has_sign(determinant([row[:count] for row in rows[:count]]), POSITIVE):
            raise _no_approximation("the log density has no curvature at its mode", "Ask for the distribution itself.")
    return sp.Tuple(*(sp.Tuple(*(tidy(entry, case.facts) for entry in row)) for row in inverse(rows)))


@lru_cache(maxsize=16)
def _enclosed(bends: sp.Tuple, bits: int) -> arb_mat:
    with working(bits + 2 * GUARD):
        return arb_mat([[-constant(entry) for entry in row] for row in bends])


def _entry(bends: sp.Tuple, row: int, column: int, bits: int) -> arb:
    with working(bits + 2 * GUARD):
        return _enclosed(bends, bits).inv(nonstop=True)[row, column]
