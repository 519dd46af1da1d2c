"""A guess at where a function is greatest, and at how fast it falls from there. Nothing here is a proof."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import sympy as sp
from flint import arb, arb_mat

from exactbayes.calculus.algebra.precision import ONE, ZERO, working
from exactbayes.calculus.numerics.bounding import boundable
from exactbayes.cutoffs import MOST_CLIMBING_STEPS

_BITS = 256
_NUDGE = arb(2.0**-50)
START = arb(0.28125)  # off the points at which factors like to vanish


class Summit(NamedTuple):
    point: list[arb]
    spread: arb_mat
    """The covariance of the normal density that fits there."""


def climb(function: sp.Expr, variables: Sequence[sp.Symbol], start: list[arb] | None = None) -> Summit | None:
    return ascend(boundable(function, variables), start or [START] * len(variables))


def ascend(function: Callable[..., arb], start: list[arb]) -> Summit | None:
    """A summit, by Newton's method on log |function|, damped until each step goes up. None if none is reached."""
    size = len(start)

    def height(point: arb_mat) -> arb:
        return abs(function(*point.entries())).log()

    with working(_BITS):
        axes = [arb_mat(size, 1, [int(i == j) for j in range(size)]) for i in range(size)]
        identity = arb_mat([axis.entries() for axis in axes])
        point, damping = arb_mat(size, 1, start), ONE
        for _ in range(MOST_CLIMBING_STEPS):
            here = height(point)
            up, down = ([height(point + axis * side) - here for axis in axes] for side in (_NUDGE, -_NUDGE))
            slope = (arb_mat(size, 1, up) - arb_mat(size, 1, down)) / (2 * _NUDGE)
            bend = arb_mat(size, size)
            for i in range(size):
                bend[i, i] = -(up[i] + down[i]) / _NUDGE**2
            for i, j in combinations(range(size), 2):
                both = height(point + (axes[i] + axes[j]) * _NUDGE) - here
                bend[i, j] = bend[j, i] = (up[i] + up[j] - both) / _NUDGE**2
            if is_positive(bend) and (slope.transpose() * bend.solve(slope, nonstop=True))[0, 0] < 2.0**-60:
                return Summit(point.entries(), bend.inv())
            for _ in range(100):
                if is_positive(damped := bend + identity * damping):
                    ahead = (point + damped.solve(slope, nonstop=True)).mid()
                    if height(ahead) > here:
                        point, damping = ahead, damping / 8
                        break
                damping *= 4
            else:
                break
    return None


def is_positive(matrix: arb_mat) -> bool:
    """Whether every symmetric matrix in the ball is proven positive definite."""
    rows = matrix.tolist()
    return all(arb_mat([row[:k] for row in rows[:k]]).det() > ZERO for k in range(1, len(rows) + 1))
