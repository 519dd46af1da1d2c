"""Reading a weight in which no variable is left: a number at its lowest order, where the symbols allow."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import nonvanishing
from exactbayes.inference.elimination.tables import product
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.elimination.weights import Region, Weight
from exactbayes.inference.results import decided


class TotalTerm(NamedTuple):
    """A term of the weight, with the condition on the symbols under which it `holds`."""

    region: Region
    holds: Boolean
    value: sp.Expr


@dataclass(frozen=True)
class Total:
    parts: tuple[TotalTerm, ...]
    facts: Facts

    @staticmethod
    def of(weighing: Weighing) -> Total:
        scalars = [factor for factor in weighing.factors if factor.numeric]
        number = product(scalars)
        weight = Weight.of(number.exact(number.entries.get((), 0)))
        others = [factor for factor in weighing.factors if not factor.numeric]
        # Draws of one template share their entries, so each is raised to a power.
        counts = Counter((id(factor.entries), factor.denominator) for factor in others)
        for factor in others:
            count = counts.pop((id(factor.entries), factor.denominator), 0)
            if count:
                entry = factor.exact(factor.entries.get((), 0))
                weight *= entry if count == 1 else Weight.of(entry) ** count
        facts = weighing.rules.ranges.around(weight.free_symbols)
        parts = (TotalTerm(region, left_to_symbols(region, facts), value) for region, value in weight.terms)
        return Total(tuple(part for part in parts if part.holds != sp.false), facts)

    @property
    def order(self) -> int | None:
        """The lowest, leaving out what needs a symbol to hit one point exactly. None for the weight 0."""
        usual = [part for part in self.parts if not self._is_accident(part)]
        return min((part.region.order for part in usual or self.parts), default=None)

    def _is_accident(self, part: TotalTerm) -> bool:
        """Whether it needs a continuous symbol to hit one point."""
        equations = (condition for condition in clauses(part.holds) if isinstance(condition, sp.Eq))
        return any(not all(map(self.facts.whole, equation.free_symbols)) for equation in equations)

    def at(self, order: int | None) -> list[TotalTerm]:
        return [part for part in self.parts if part.region.order == order]

    def value(self, order: int | None, facts: Facts) -> sp.Expr:
        """The sum of the finite parts of this order."""
        finite = (part for part in self.at(order) if not part.region.infinite)
        return sp.Add(*(Choice(decided(part.holds, facts), part.value, sp.S.Zero) for part in finite))

    def is_there(self, order: int, facts: Facts) -> Boolean:
        """The condition on the symbols under which the weight of this order is not 0, so that it outweighs the next."""
        cases = (sp.And(part.holds, *nonvanishing(part.value, facts)) for part in self.at(order))
        return decided(sp.Or(*cases), facts)

    def outweighed(self, order: int) -> Boolean:
        """The condition on the symbols under which there is a weight of lower order, as at a point mass."""
        return sp.Or(*(part.holds for part in self.parts if part.region.order < order))

    def leads(self, order: int, facts: Facts) -> Boolean:
        """The condition on the symbols under which no weight of higher order takes the place of this one."""
        return self.is_there(order, facts) if any(part.region.order > order for part in self.parts) else sp.true

    def infinite(self, order: int | None, facts: Facts) -> Boolean:
        """The condition on the symbols under which it diverges."""
        return decided(sp.Or(*(part.holds for part in self.at(order) if part.region.infinite)), facts)


def left_to_symbols(region: Region, facts: Facts) -> Boolean:
    """What the region still asks of the symbols."""
    conditions = (*region.conditions, *(_as_equation(delta) for delta in region.deltas))
    holds = sp.And(*(decided(condition, facts) for condition in conditions))
    return decided(holds, facts) if isinstance(holds, sp.And) else holds


def _as_equation(delta: sp.Expr) -> Boolean:
    constant, rest = delta.as_coeff_Add()
    return sp.Eq(-rest, constant) if rest.could_extract_minus_sign() else sp.Eq(rest, -constant)
