"""Linear equations and inequalities whose coefficients may hold symbols and irrational numbers.

Equations are solved by Gauss-Jordan elimination, dividing where possible only by what the facts prove is not 0.
Inequalities are then projected by Fourier-Motzkin elimination: x + y = a with x, y >= 0 leaves 0 <= x <= a.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.linear_forms import LinearForm
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.fourier_motzkin import eliminate
from exactbayes.cutoffs import MOST_PROJECTED_INEQUALITIES
from exactbayes.errors import Unsupported
from exactbayes.inference.events.probability_polynomials import field_of, sign

Terms = Mapping[sp.Expr, sp.Expr]
"""The coefficient of each unknown, and of 1."""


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
    """What the constraints say of the unknowns that are not dropped.

    Each inequality is an expression that is at least 0, and whether it is strictly so. The equations are taken to be
    solvable for dropped unknowns.
    """
    echelon = _Echelon(equations, [terms for terms, _ in inequalities], drop, facts)
    rows = [
        echelon.reduced(row)._replace(strict=strict, origins=1 << origin)
        for origin, (row, (_, strict)) in enumerate(zip(echelon.others, inequalities, strict=True))
    ]
    steps = 0
    while present := [unknown for unknown in drop if any(unknown in row.terms for row in rows)]:
        sides = {x: [echelon.sign(row.terms[x]) if x in row.terms else 0 for row in rows] for x in present}
        usable = [x for x in present if None not in sides[x]]
        x = min(usable, key=lambda x: sides[x].count(1) * sides[x].count(-1), default=None)
        if x is None or len(rows) > MOST_PROJECTED_INEQUALITIES:
            raise Unsupported(
                "the bounds that these statements set cannot be written as formulas",
                "Put numbers in place of the symbols, or narrow their ranges with `assume`.",
            )
        steps += 1
        # Chernikov: a sum of more of the first inequalities than this is implied by the others.
        rows = eliminate(rows, x, [side or 0 for side in sides[x]], most_origins=steps + 1)
    return list(dict.fromkeys((echelon.expression(row), row.strict) for row in rows))


class _Echelon:
    """Equations in reduced echelon form, in the smallest field that holds the coefficients. 1 counts as an atom."""

    def __init__(self, equations: Sequence[Terms], others: Sequence[Terms], order: Sequence[sp.Expr], facts: Facts):
        coefficients = list({coefficient: None for terms in (*equations, *others) for coefficient in terms.values()})
        self._field, elements = field_of(coefficients or [sp.S.One])
        converted = dict(zip(coefficients, elements, strict=False))

        def rows(sources: Iterable[Terms]) -> list[LinearForm]:
            found = ({x: converted[c] for x, c in terms.items() if converted[c]} for terms in sources)
            return [LinearForm(terms, self._field.zero) for terms in found]

        self._facts = facts
        self._rank = {unknown: position for position, unknown in enumerate(order)}
        self._signs: dict[Any, int | None] = {}
        self.others = rows(others)
        self.pivots: dict[sp.Expr, LinearForm] = {}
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

    def expression(self, row: LinearForm, but: sp.Expr | None = None) -> sp.Expr:
        return sp.Add(*(self._field.to_sympy(coefficient) * x for x, coefficient in row.terms.items() if x != but))

    def reduced(self, row: LinearForm) -> LinearForm:
        """Without the unknowns that have been solved for."""
        for unknown in [x for x in row.terms if x in self.pivots]:
            row = row.plus(-row.terms[unknown], self.pivots[unknown])
        return row

    def _absorbed(self, row: LinearForm, trusting: bool) -> bool:
        """Take in an equation, unless that divides by what may be 0 and it is not `trusting`."""
        terms = {x: coefficient for x, coefficient in self.reduced(row).terms.items() if self.sign(coefficient) != 0}
        row = row._replace(terms=terms)
        unknowns = sorted(terms.keys() & self._rank.keys(), key=self._rank.__getitem__)
        if not unknowns:
            if terms:
                self.leftover.append(self.expression(row))
            return True
        pivot = next((x for x in unknowns if self.sign(terms[x])), None)
        if pivot is None:
            if not trusting:
                return False
            pivot = unknowns[0]
            self.divisors.append(self._field.to_sympy(terms[pivot]))
        row = row.scaled(self._field.one / terms[pivot])
        for x, other in self.pivots.items():
            if pivot in other.terms:
                self.pivots[x] = other.plus(-other.terms[pivot], row)
        self.pivots[pivot] = row
        return True
