"""Completing the squares of a sparse quadratic form, exactly: the LDLᵀ factorization of its matrix.

The form must be a sum of squares. Each variable in turn is gathered into one square, so 2x² - 2xy + y² + 2y becomes
2(x - y/2)² + (y + 2)²/2 - 2. Under the weight exp(-form/2) those squares are independent normal variables, which gives
the means and covariances of any linear forms. The numbers are `fmpq`, or rational functions.

The variable with the fewest neighbours goes first. Along a chain, short stretches are joined before long ones, so that
fractions grow long only at the end.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from exactbayes import limits
from exactbayes.calculus.algebra.linear_forms import LinearForm

Number = Any
"""An `fmpq` or a `RationalFunction`."""
_ZERO, _ONE = fmpq(0), fmpq(1)


class Square(NamedTuple):
    """pivot × (variable + Σ multiplier × later variable + offset)²."""

    variable: Hashable
    pivot: Number
    multipliers: dict[Hashable, Number]
    offset: Number


class CompletedSquares(NamedTuple):
    """The form is the sum of the squares and of its `least` value."""

    squares: list[Square]
    least: Number
    determinant: Number

    def moments(self, forms: Sequence[LinearForm]) -> tuple[list[Number], list[list[Number]]]:
        """The means of the forms and their covariances, under the weight exp(-form/2)."""
        means, noises = [], []
        for form in forms:
            terms, mean, noise = dict(form.terms), form.constant, {}
            for place, square in enumerate(self.squares):
                if share := terms.pop(square.variable, None):
                    noise[place] = share
                    mean -= share * square.offset
                    for later, multiplier in square.multipliers.items():
                        terms[later] = terms.get(later, _ZERO) - share * multiplier
            means.append(mean)
            noises.append(noise)

        def covariance(one: dict[int, Number], other: dict[int, Number]) -> Number:
            shared = (place for place in one if place in other)
            return sum((one[place] * other[place] / self.squares[place].pivot for place in shared), _ZERO)

        return means, [[covariance(one, other) for other in noises] for one in noises]


class _Row:
    """One variable's row of the matrix, and its share of the constant and the determinant."""

    __slots__ = ("absorbed", "constant", "determinant", "diagonal", "linear", "neighbours", "position")

    def __init__(self, position: int) -> None:
        self.position = position
        self.neighbours: dict[Hashable, Number] = {}
        self.diagonal = self.linear = self.constant = _ZERO
        self.determinant = _ONE
        self.absorbed = 0

    @property
    def cost(self) -> tuple[int, int, int]:
        return max(len(self.neighbours), 2), self.absorbed, self.position


class QuadraticForm:
    """xᵀAx + 2bᵀx + c in these variables. It starts as 0."""

    def __init__(self, variables: Iterable[Hashable]) -> None:
        self._rows = {x: _Row(position) for position, x in enumerate(variables)}
        self._outside = _Row(-1)

    def add(self, forms: Sequence[LinearForm], weights: Sequence[Sequence[Number]]) -> None:
        """Add Σ weights[k][l] × forms[k] × forms[l]. The weights are symmetric."""
        rows = self._rows
        home = next((rows[x] for form in forms for x in form.terms), self._outside)
        for form, line in zip(forms, weights, strict=True):
            for other, weight in zip(forms, line, strict=True):
                if form.constant and other.constant:
                    home.constant += weight * form.constant * other.constant
                for x, coefficient in form.terms.items():
                    row, scaled = rows[x], weight * coefficient
                    row.linear += scaled * other.constant
                    for y, theirs in other.terms.items():
                        if rows[y] is row:
                            row.diagonal += scaled * theirs
                        else:
                            row.neighbours[y] = row.neighbours.get(y, _ZERO) + scaled * theirs

    def completed(self) -> CompletedSquares | None:
        """None if the matrix is singular. The form is used up."""
        rows, squares, work = self._rows, [], 0
        variables = list(rows)
        heap = [row.cost for row in rows.values()]
        heapq.heapify(heap)
        while heap:
            cost = heapq.heappop(heap)
            x = variables[cost[-1]]
            if x not in rows or rows[x].cost != cost:
                continue
            if not rows[x].diagonal:
                return None
            work += len(rows[x].neighbours) ** 2
            limits.check("cells", work, "the linear algebra of these normal variables")
            squares.append(self._gathered(x))
            for neighbour in squares[-1].multipliers:
                heapq.heappush(heap, rows[neighbour].cost)
        return CompletedSquares(squares, self._outside.constant, self._outside.determinant)

    def _gathered(self, x: Hashable) -> Square:
        """The square that holds all of `x`, which is taken out of the form."""
        row = self._rows.pop(x)
        pivot, offset = row.diagonal, row.linear / row.diagonal
        multipliers = {y: entry / pivot for y, entry in row.neighbours.items()}
        heir = self._outside
        for y, entry in row.neighbours.items():
            heir = self._rows[y]
            del heir.neighbours[x]
            heir.linear -= entry * offset
            heir.absorbed += row.absorbed + 1
            for z, multiplier in multipliers.items():
                if z is y:
                    heir.diagonal -= entry * multiplier
                else:
                    heir.neighbours[z] = heir.neighbours.get(z, _ZERO) - entry * multiplier
        # Kept near, these stay in lowest terms: in one running total, denominators would pile up and cancel last.
        heir.constant += row.constant - row.linear * offset
        heir.determinant *= row.determinant * pivot
        return Square(x, pivot, multipliers, offset)


def regressions(
    covariances: Sequence[Sequence[Number]], reduced: Callable[[Number], Number] = lambda number: number
) -> list[tuple[list[Number], Number]]:
    """For each of some normal variables: its slopes on those before it, and the variance that these leave."""
    found: list[tuple[list[Number], Number]] = []
    for row in covariances:
        slopes: list[Number] = []
        for place, (theirs, variance) in enumerate(found):
            shared = row[place] - sum(slope * entry for slope, entry in zip(theirs, row, strict=False))
            share = reduced(shared / variance) if variance else variance
            slopes = [*(reduced(mine - share * slope) for mine, slope in zip(slopes, theirs, strict=True)), share]
        left = row[len(found)] - sum(slope * entry for slope, entry in zip(slopes, row, strict=False))
        found.append((slopes, reduced(left)))
    return found
