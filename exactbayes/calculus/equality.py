"""Equal, different (with a witness) or undecided."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.facts import Facts


@dataclass(frozen=True)
class Comparison:
    equal: bool | None
    witness: dict[sp.Symbol, sp.Rational] | None = None


def compare(left: sp.Expr, right: sp.Expr, facts: Facts) -> Comparison:
    """Equal wherever the facts hold, by a normal form; or different at a point that they allow, by disjoint balls."""
    raise NotImplementedError
