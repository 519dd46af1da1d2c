"""What the ways of removing a variable share: what is known of the variables, and what has been found so far."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.weights import Region
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.steps import Step


class Stuck(Unsupported):
    """This variable cannot go now; it may once another has."""


@dataclass
class IntegrationState:
    ranges: VariableRanges
    continuous: set[sp.Symbol] = field(default_factory=set)
    """The variables that may have a density."""
    variables: set[sp.Symbol] = field(default_factory=set)
    """All that are random and unobserved."""
    functions: set[sp.Symbol] = field(default_factory=set)
    """The variables that their parents determine."""
    partial: set[sp.Symbol] = field(default_factory=set)
    """The definitions that may have no value for some values of their parents."""
    closed_only: bool = False
    """Whether to raise `Stuck` in place of leaving an integral or a sum standing."""
    left_open: int = 0
    """1 once one has been left standing."""
    provisos: list[Boolean] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def facts(self, region: Region, value: sp.Expr, without: sp.Symbol | None = None) -> Facts:
        """What is known in the region; with `without`, nothing about that variable."""
        symbols = value.free_symbols.union(*(part.free_symbols for part in region.expressions)) - {without}
        usable = (condition for condition in region.relations if without not in condition.free_symbols)
        return self.ranges.around(symbols).given(*usable)


def described(value: sp.Basic) -> str:
    """The value as a message shows it, which is never in this package's own symbols."""
    return "an intermediate quantity" if value.has(sp.Dummy) else str(value).replace("**", "^")
