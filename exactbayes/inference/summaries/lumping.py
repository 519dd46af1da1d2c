"""A function of a count that may take one value at many places: its likely values, with bounds on their probabilities.

The counts between two far quantiles are lumped by the function's value. The mass beyond them is `spare`, and could
belong to any value. For x ~ Poisson(3), |x - 2|/2 is 1/2 at both 1 and 3, and no other value can catch up with that.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cmp_to_key
from itertools import accumulate

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.errors import Unsupported
from exactbayes.inference.summaries.case_splits import CaseSplit
from exactbayes.inference.summaries.heaviest import likely_terms
from exactbayes.model.answers import Marginal

_BITS = 80


@dataclass(frozen=True)
class Lumps:
    values: list[sp.Expr]
    """Distinct, in ascending order."""
    masses: list[arb]
    """Each value's probability is at least this, and exceeds it by at most `spare`."""
    spare: arb

    def modes(self) -> tuple[list[sp.Expr], bool]:
        """The values that may be modes, and whether that is proven: there is just one. Empty if any value may be."""
        with working(_BITS + GUARD):
            best = max(mass.lower() for mass in self.masses)
            if not self.spare < best:
                return [], False
            rivals = [x for x, mass in zip(self.values, self.masses, strict=True) if not mass + self.spare < best]
        return rivals, len(rivals) == 1

    def quantiles(self, level: sp.Expr) -> tuple[list[sp.Expr], bool]:
        """The values among these that may be the quantile, and whether the one of them is proven to be."""
        with working(_BITS + GUARD):
            target = balls.enclose(level, _BITS)
            reached = list(accumulate(self.masses, initial=arb(0)))
            rivals = []
            for value, below, up_to in zip(self.values, reached, reached[1:], strict=False):
                if below + self.spare < target and up_to >= target:
                    return [value], True
                if not (below >= target or up_to + self.spare < target):
                    rivals.append(value)
        return rivals, False


def lumps(marginal: Marginal, formula: sp.Expr, tail: sp.Expr, case: CaseSplit) -> Lumps:
    """Of a formula in the marginal's variable, leaving out about `tail` at each end."""
    [count] = marginal.variables
    masses: dict[sp.Expr, arb] = {}
    with working(_BITS + GUARD):
        total = balls.enclose(marginal.total, _BITS)
        for point, weight in likely_terms(marginal, tail, case, exactly=False):
            mass = balls.enclose(weight, _BITS) / total
            if mass.is_zero():
                continue
            value = substituted(formula, {count: point})
            if value.has(*NOT_REAL) or not mass.is_finite():
                raise Unsupported(f"this has no finite value where its count is {point}", "Give it a condition.")
            masses[value] = masses.get(value, arb(0)) + mass
        places = {value: balls.enclose(value, _BITS) for value in masses}

        def order(one: sp.Expr, other: sp.Expr) -> int:
            if places[one] < places[other]:
                return -1
            return 1 if places[one] > places[other] else case.order(one, other)

        values: list[sp.Expr] = []
        for value in sorted(masses, key=cmp_to_key(order)):
            if values and order(values[-1], value) == 0:
                masses[values[-1]] += masses.pop(value)
            else:
                values.append(value)
        return Lumps(values, [masses[value] for value in values], (1 - sum(masses.values(), arb(0))).upper())
