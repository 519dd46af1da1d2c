"""An exact revised simplex method over the integers.

The inverse of the basis is kept free of fractions, as a matrix over one scale. Every result is checked against its
certificate: an optimum against the dual, and an unbounded cost against a ray. With the columns (1) and (2) and the
target (4), the costs 1 and 1 have their least total, 2, at x = (0, 2).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from flint import fmpq, fmpz, fmpz_mat

Integer: TypeAlias = int | fmpz
Column = Sequence[Integer]
_PRICED_TOGETHER = 512


class NoOptimum(Enum):
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"


@dataclass(frozen=True)
class Optimum:
    value: fmpq
    point: dict[int, fmpq]
    """The columns that are above 0."""
    idle: frozenset[int]
    """Columns that the dual proves to be 0 at every optimum."""


class LinearProgram:
    """The points x >= 0 at which the integer columns, weighted by x, add up to the target."""

    def __init__(self, columns: Sequence[Column], target: Column) -> None:
        self._size = size = len(target)
        self._columns = columns
        self._target = fmpz_mat(size, 1, list(target))
        # The basis starts as one artificial column for each row, numbered from -size.
        self._basis = list(range(-size, 0))
        signs = [-1 if entry < 0 else 1 for entry in target]
        self._inverse = fmpz_mat([[sign if i == j else 0 for j in range(size)] for i, sign in enumerate(signs)])
        self._signs = signs
        self._scale: Integer = 1  # the basis's inverse is _inverse / _scale

        everything = list(range(len(columns)))
        self._descend(dict.fromkeys(self._basis, 1), everything)
        shortfall, reduced = self._certified(dict.fromkeys(range(-size, 0), 1), everything)
        self.feasible = bool(shortfall == 0)
        # Only these keep the artificial columns at 0; the others are 0 at every feasible point.
        self._usable = [j for j in everything if reduced[j] == 0]

    def minimize(self, costs: Column) -> Optimum | NoOptimum:
        if not self.feasible:
            return NoOptimum.INFEASIBLE
        prices = dict(enumerate(costs))
        if not self._descend(prices, self._usable):
            return NoOptimum.UNBOUNDED
        value, reduced = self._certified(prices, self._usable)
        point = self._combination((self._inverse * self._target).entries(), self._target)
        assert all(weight > 0 for weight in point.values())
        assert sum((prices[j] * weight for j, weight in point.items()), fmpq()) == value
        return Optimum(value, point, frozenset(j for j in prices if reduced.get(j, 1) > 0))

    def _descend(self, costs: Mapping[int, Integer], usable: list[int]) -> bool:
        """Pivot until no usable column lowers the cost. False if one lowers it for ever."""
        batches = [usable[start : start + _PRICED_TOGETHER] for start in range(0, len(usable), _PRICED_TOGETHER)]
        matrices = [self._matrix(batch, costs) for batch in batches]
        turn = fruitless = 0
        while fruitless < len(batches):
            turn = (turn + 1) % len(batches)
            reduced = (matrices[turn] * self._prices(costs)).entries()
            best = min(reduced)
            if best >= 0:
                fruitless += 1
                continue
            fruitless = 0
            entering = batches[turn][reduced.index(best)]
            column = fmpz_mat(self._size, 1, list(self._columns[entering]))
            direction = (self._inverse * column).entries()
            if max(direction) <= 0:
                ray = self._combination(direction, column)
                assert costs[entering] < sum((costs[j] * weight for j, weight in ray.items()), fmpq())
                return False
            self._pivot(self._leaving(direction), entering, direction)
        return True

    def _matrix(self, batch: list[int], costs: Mapping[int, Integer]) -> fmpz_mat:
        return fmpz_mat([[*self._columns[j], costs.get(j, 0)] for j in batch])

    def _prices(self, costs: Mapping[int, Integer]) -> fmpz_mat:
        """Minus the dual solution, and then 1, all scaled: times a column and its cost, it gives the reduced cost."""
        dual = fmpz_mat([[-costs.get(j, 0) for j in self._basis]]) * self._inverse
        return fmpz_mat(self._size + 1, 1, [*dual.entries(), self._scale])

    def _leaving(self, direction: list[fmpz]) -> int:
        """The ratio test. Ties are broken lexicographically, which rules out cycling."""
        levels = (self._inverse * self._target).entries()
        rows = [i for i, step in enumerate(direction) if step > 0]
        for j in range(-1, self._size):
            ratios = [fmpq(levels[i] if j < 0 else self._inverse[i, j] * self._signs[j], direction[i]) for i in rows]
            least = min(ratios)
            rows = [i for i, ratio in zip(rows, ratios, strict=True) if ratio == least]
            if len(rows) == 1:
                break
        return rows[0]

    def _pivot(self, row: int, entering: int, direction: list[fmpz]) -> None:
        pivot = direction[row]
        change = fmpz_mat(self._size, 1, [*direction[:row], pivot - self._scale, *direction[row + 1 :]])
        leaving = fmpz_mat([[self._inverse[row, j] for j in range(self._size)]])
        self._inverse = (self._inverse * pivot - change * leaving) / self._scale
        self._scale, self._basis[row] = pivot, entering

    def _certified(self, costs: Mapping[int, Integer], usable: list[int]) -> tuple[fmpq, dict[int, fmpz]]:
        """The dual's value, checked to be a lower bound over these columns, and their reduced costs."""
        prices = self._prices(costs)
        reduced = (self._matrix(usable, costs) * prices).entries() if usable else []
        assert self._scale > 0 and all(cost >= 0 for cost in reduced)
        bound = fmpz_mat([[*self._target.entries(), 0]]) * prices
        return fmpq(-bound[0, 0], self._scale), dict(zip(usable, reduced, strict=True))

    def _combination(self, levels: list[fmpz], total: fmpz_mat) -> dict[int, fmpq]:
        """Weights of the basic columns, checked to give this total with no artificial column."""
        used = {j: level for j, level in zip(self._basis, levels, strict=True) if level}
        assert all(j >= 0 for j in used)
        sums = [sum(self._columns[j][i] * level for j, level in used.items()) for i in range(self._size)]
        assert sums == (total * self._scale).entries()
        return {j: fmpq(level, self._scale) for j, level in used.items()}
