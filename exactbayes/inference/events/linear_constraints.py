"""Linear equations and inequalities whose coefficients may hold symbols and irrational numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.events.probability_polynomials import field_of, sign

Terms = Mapping[sp.Expr, sp.Expr]
"""The coefficient of each unknown, and of 1."""
_Row = dict[sp.Expr, Any]
_INEQUALITIES_BUDGET = 1500


@dataclass(frozen=True)
class Solved:
    values: dict[sp.Expr, sp.Expr]
    """Some unknowns in terms of the others."""
    leftover: list[sp.Expr]
    """What must be 0, though it holds no unknown."""
    divisors: list[sp.Expr]
    """What was taken not to be 0, without proof."""


def solved(equations: Sequence[Terms], order: Sequence[sp.Expr], facts: Facts) -> Solved:
    """Solve for the earliest unknowns that have a coefficient proven not to be 0."""
    echelon = _Echelon(equations, (), order, facts)
    values = {unknown: -echelon.expression(row, but=unknown) for unknown, row in echelon.pivots.items()}
    return Solved(values, echelon.leftover, echelon.divisors)


def projected(
    equations: Sequence[Terms], inequalities: Sequence[tuple[Terms, bool]], drop: Sequence[sp.Expr], facts: Facts
) -> list[tuple[sp.Expr, bool]]:
    """What the constraints say of the unknowns that are not dropped, by Fourier and Motzkin's elimination.

    Each inequality is an expression that is at least 0, and whether it is strictly so. The equations are taken to be
    solvable for dropped unknowns.
    """
    echelon = _Echelon(equations, [terms for terms, _ in inequalities], drop, facts)
    rows = [
        _Inequality(echelon.reduced(row), strict, frozenset([origin]))
        for origin, (row, (_, strict)) in enumerate(zip(echelon.others, inequalities, strict=True))
    ]
    steps = 0
    while present := [unknown for unknown in drop if any(unknown in row.terms for row in rows)]:
        sides = {x: [echelon.sign(row.terms[x]) if x in row.terms else 0 for row in rows] for x in present}
        usable = [x for x in present if None not in sides[x]]
        x = min(usable, key=lambda x: sides[x].count(1) * sides[x].count(-1), default=None)
        if x is None or len(rows) > _INEQUALITIES_BUDGET:
            raise Unsupported(
                "the bounds that these statements set cannot be written as formulas",
                "Put numbers in place of the symbols, or narrow their ranges with `assume`.",
            )
        steps += 1
        above, level, below = ([r for r, s in zip(rows, sides[x], strict=True) if s == side] for side in (1, 0, -1))
        # Chernikov: a sum of more of the first inequalities than this is implied by the others.
        sums = [
            _Inequality(_less(a.terms, a.terms[x] / b.terms[x], b.terms), a.strict or b.strict, a.origins | b.origins)
            for a in above
            for b in below
            if len(a.origins | b.origins) <= steps + 1
        ]
        rows = [_Inequality({y: c for y, c in r.terms.items() if y != x}, r.strict, r.origins) for r in level] + sums
    return list(dict.fromkeys((echelon.expression(row.terms), row.strict) for row in rows))


@dataclass(frozen=True)
class _Inequality:
    terms: _Row
    strict: bool
    origins: frozenset[int]


class _Echelon:
    """Gauss and Jordan's elimination on sparse rows, in the smallest field that holds the coefficients."""

    def __init__(self, equations: Sequence[Terms], others: Sequence[Terms], order: Sequence[sp.Expr], facts: Facts):
        coefficients = list({coefficient: None for terms in (*equations, *others) for coefficient in terms.values()})
        self._field, elements = field_of(coefficients or [sp.S.One])
        converted = dict(zip(coefficients, elements, strict=False))

        def rows(sources: Iterable[Terms]) -> list[_Row]:
            return [{x: converted[c] for x, c in terms.items() if converted[c]} for terms in sources]

        self._facts = facts
        self._rank = {unknown: position for position, unknown in enumerate(order)}
        self._signs: dict[Any, int | None] = {}
        self.others = rows(others)
        self.pivots: dict[sp.Expr, _Row] = {}
        self.leftover: list[sp.Expr] = []
        self.divisors: list[sp.Expr] = []
        waiting = rows(sorted(equations, key=lambda terms: not all(c.is_Rational for x, c in terms.items() if x != 1)))
        while waiting:
            doubtful = [row for row in waiting if not self._absorbed(row, trusting=False)]
            if len(doubtful) == len(waiting):
                self._absorbed(doubtful.pop(0), trusting=True)
            waiting = doubtful

    def sign(self, element: Any) -> int | None:
        if element not in self._signs:
            self._signs[element] = sign(self._field.to_sympy(element), self._facts)
        return self._signs[element]

    def expression(self, row: _Row, but: sp.Expr | None = None) -> sp.Expr:
        return sp.Add(*(self._field.to_sympy(coefficient) * x for x, coefficient in row.items() if x != but))

    def reduced(self, row: _Row) -> _Row:
        for unknown in [x for x in row if x in self.pivots]:
            row = _less(row, row[unknown], self.pivots[unknown])
        return row

    def _absorbed(self, row: _Row, trusting: bool) -> bool:
        row = {x: coefficient for x, coefficient in self.reduced(row).items() if self.sign(coefficient) != 0}
        unknowns = sorted(row.keys() & self._rank.keys(), key=self._rank.__getitem__)
        if not unknowns:
            self.leftover += [self.expression(row)] if row else []
            return True
        pivot = next((x for x in unknowns if self.sign(row[x])), None)
        if pivot is None:
            if not trusting:
                return False
            pivot = unknowns[0]
            self.divisors.append(self._field.to_sympy(row[pivot]))
        row = {x: coefficient / row[pivot] for x, coefficient in row.items()}
        for x, other in self.pivots.items():
            if pivot in other:
                self.pivots[x] = _less(other, other[pivot], row)
        self.pivots[pivot] = row
        return True


def _less(row: _Row, times: Any, other: _Row) -> _Row:
    difference = dict(row)
    for x, coefficient in other.items():
        difference[x] = row[x] - times * coefficient if x in row else -times * coefficient
    return {x: coefficient for x, coefficient in difference.items() if coefficient}
