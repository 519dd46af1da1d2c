"""Where a finite chain is after n steps, for a symbol n, and where it is in the long run.

From one state, the laws v, vM, vM², ... obey the linear recurrence of their minimal polynomial. So each probability is
a combination of powers of its roots, whose coefficients the first few steps fix. The root 1 alone gives the average
in the long run. A chain that stays in state 1 with chance 3/5, and comes to it with chance 1/5, is there n steps
later with probability 1/3 + (2/3)(2/5)^n.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import gcd, lcm
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.polys.constructor import construct_domain
from sympy.polys.matrices import DomainMatrix

from exactbayes.calculus.algebra.abbreviations import Abbreviation
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.nodes import fresh, indicator
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.proving.relations import relation
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported

Number = Any
"""An element of the field of the matrix's entries."""
Mode = tuple[list[Number], sp.Expr]
"""A solution of the recurrence: its first few values, and its formula."""
_X = fresh("lambda")
_ASK_AT_A_NUMBER = "Use a number of steps, or `oo` for the long run."


class Transitions:
    """A matrix of transition chances, by rows. `provisos` gathers what its results need of the symbols in it."""

    def __init__(self, rows: Sequence[Sequence[sp.Expr]], facts: Facts) -> None:
        self.rows, self.facts, self.size = rows, facts, len(rows)
        self.provisos: list[Boolean] = []
        self.eigenvalues: dict[sp.Expr, None] = {}
        """The factors of the minimal polynomials that were met."""
        self.field, entries = construct_domain([entry for row in rows for entry in row], field=True, composite=True)
        table = [entries[k * self.size : (k + 1) * self.size] for k in range(self.size)]
        for k, row in enumerate(table):  # the field may not know that the row totals 1
            row[k] += self.field.one - sum(row, self.field.zero)
        self.matrix = DomainMatrix(table, (self.size, self.size), self.field)

    def after(self, start: int, steps: sp.Expr) -> list[sp.Expr]:
        """The probability of each state, so many steps after this one. It holds from 0 steps on."""
        laws, polynomial = self._recurrence(self.matrix, start)
        degree = laws.shape[0]
        _, factors = polynomial.factor_list()
        modes = [mode for factor, times in factors for mode in self._modes(factor, times, degree, steps)]
        first_values = DomainMatrix([values for values, _ in modes], (degree, degree), self.field).transpose()
        coefficients = (first_values.inv() * laws).transpose().to_list()
        return [
            sp.Add(*(self._formula(share) * formula for share, (_, formula) in zip(row, modes, strict=True) if share))
            for row in coefficients
        ]

    def in_long_run(self, start: int, stride: int = 1) -> list[sp.Expr]:
        """The share of the time spent in each state, counting only every so many steps."""
        self._require_nonzero(*(entry for row in self.rows for entry in row if entry != 0))
        laws, polynomial = self._recurrence(self.matrix**stride, start)
        weights = self._coefficients(polynomial.exquo(sp.Poly(_X - 1, _X, domain=self.field)))
        total = sum(weights, self.field.zero)
        [shares] = (DomainMatrix([weights], (1, len(weights)), self.field) * laws).to_list()
        return [self._formula(share / total) for share in shares]

    @property
    def period(self) -> int:
        """The least number of steps whose multiples give a law that converges from every state."""
        distances = [self._distances(state) for state in range(self.size)]
        period = 1
        for state, reached in enumerate(distances):
            if state == min(reached) and all(state in distances[other] for other in reached):  # a closed class
                loops = (reached[one] + 1 - reached[other] for one in reached for other in self._successors(one))
                period = lcm(period, gcd(*loops))
        return period

    def _successors(self, state: int) -> list[int]:
        return [other for other, chance in enumerate(self.rows[state]) if chance != 0]

    def _distances(self, start: int) -> dict[int, int]:
        """The fewest steps to each state that can be reached."""
        found, waiting = {start: 0}, [start]
        for state in waiting:
            for other in self._successors(state):
                if other not in found:
                    found[other] = found[state] + 1
                    waiting.append(other)
        return found

    def _recurrence(self, matrix: DomainMatrix, start: int) -> tuple[DomainMatrix, sp.Poly]:
        """The laws after 0, 1, ... steps while they are independent, and the polynomial that gives the next."""
        laws = [DomainMatrix.eye(self.size, self.field).to_dense()[start, :]]
        for _ in self._distances(start):
            laws.append(laws[-1] * matrix)
        stacked = DomainMatrix.vstack(*laws)
        reduced, pivots = stacked.transpose().rref()
        degree = len(pivots)
        lower = [-row[degree] for row in reduced.to_list()[:degree]]
        return stacked[:degree, :], sp.Poly([self.field.one, *reversed(lower)], _X, domain=self.field)

    def _coefficients(self, polynomial: sp.Poly) -> list[Number]:
        """From the constant up, with 1 for the last."""
        return list(polynomial.monic().rep.to_list()[::-1])

    def _modes(self, factor: sp.Poly, multiplicity: int, count: int, steps: sp.Expr) -> Iterator[Mode]:
        """The solutions that this irreducible factor brings, each with `count` values."""
        one, zero = self.field.one, self.field.zero
        *lower, _ = self._coefficients(factor)
        self.eigenvalues[factor.monic().as_expr()] = None
        if lower == [zero]:  # the eigenvalue 0 shows only in the first steps
            for k in range(multiplicity):
                verdict = self.facts.holds(sp.Eq(steps, k))
                formula = indicator(sp.Eq(steps, k) if verdict is None else sp.S(verdict))
                yield [one if n == k else zero for n in range(count)], formula
            return
        for values, formula in self._simple_modes(lower, steps):
            while len(values) < count:
                values.append(-sum((c * value for c, value in zip(lower, values[-len(lower) :], strict=True)), zero))
            for k in range(multiplicity):
                yield [value * n**k for n, value in enumerate(values)], steps**k * formula

    def _simple_modes(self, lower: list[Number], steps: sp.Expr) -> list[Mode]:
        """For a factor with these coefficients, which is not repeated. A pair of complex roots gives two waves."""
        one, zero = self.field.one, self.field.zero
        if len(lower) == 1:
            return [([one], self._power(self._formula(-lower[0]), steps))]
        if len(lower) > 2:
            cause = f"some eigenvalues of this chain are the roots of an equation of degree {len(lower)}"
            raise Unsupported(cause, _ASK_AT_A_NUMBER)
        centre = -lower[1] / 2
        middle, product, square = map(self._formula, (centre, lower[0], centre**2 - lower[0]))
        if self.facts.nonnegative(square):
            gap = tidy(sp.sqrt(square), self.facts)
            upper, under = self._power(middle + gap, steps), self._power(middle - gap, steps)
            even, odd = (upper + under) / 2, (upper - under) / 2
        elif self.facts.nonnegative(-square):
            gap, radius = (tidy(sp.sqrt(value), self.facts) for value in (-square, product))
            angle = sp.acos(tidy(middle / radius, self.facts))
            even, odd = (radius**steps * wave(steps * angle) for wave in (sp.cos, sp.sin))
        else:
            raise Unsupported(
                "whether this chain's eigenvalues are real depends on the symbols",
                "Narrow their `assume`. " + _ASK_AT_A_NUMBER,
            )
        self._require_nonzero(square)
        return [([one, centre], even), ([zero, one], odd / gap)]

    def _power(self, eigenvalue: sp.Expr, steps: sp.Expr) -> sp.Expr:
        """That of a negative or irrational number stays whole, where the algebra would take it apart."""
        if eigenvalue.free_symbols or (eigenvalue.is_Rational and eigenvalue > 0) or eigenvalue == -1:
            return eigenvalue**steps
        signs = POSITIVE if self.facts.positive(eigenvalue) else POSITIVE | NEGATIVE
        return Abbreviation(eigenvalue**steps, sp.Integer(signs))

    def _formula(self, number: Number) -> sp.Expr:
        value = self.field.to_sympy(number)
        if value.is_Rational:
            return value
        self._require_nonzero(*(factor for factor, _ in sp.factor_list(self.field.denom(number).as_expr())[1]))
        return tidy(value, self.facts)

    def _require_nonzero(self, *values: sp.Expr) -> None:
        needed = (relation(value, SIGNS["!="]) for value in values if not self.facts.nonzero(value))
        self.provisos += [condition for condition in dict.fromkeys(needed) if condition not in self.provisos]
