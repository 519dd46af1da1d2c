"""What a variable elimination records: where each factor came from, and how each variable was removed."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.inference.elimination.tables import Factor
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.network import DrawNode
from exactbayes.model.model import Observation
from exactbayes.steps import Step


@dataclass(frozen=True, eq=False)
class FactorSource:
    """The factors that one part of a network gave: a node's law, an event that was observed, or a formula."""

    origin: DrawNode | sp.Basic
    factors: tuple[Factor, ...]
    observations: tuple[Observation, ...]
    """Those that it came from, where that is known."""

    @property
    def is_law(self) -> bool:
        """Whether it is the law of variables that were not observed, and so has total 1."""
        return isinstance(self.origin, DrawNode) and self.origin.unknowns == self.origin.own and not self.observations

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        """The variables to which it gives a law."""
        return self.origin.unknowns if isinstance(self.origin, DrawNode) else ()

    @property
    def symbols(self) -> set[sp.Symbol]:
        return set().union(*(factor.symbols for factor in self.factors))


@dataclass(frozen=True, eq=False)
class Removal:
    """The `joined` factors were multiplied, and the `variables` summed or integrated out, which left the `results`."""

    variables: tuple[sp.Symbol, ...]
    neighbours: frozenset[sp.Symbol]
    """The other symbols that the joined factors held."""
    joined: tuple[Factor, ...]
    results: tuple[Factor, ...]
    """Both are empty once the tables of an elimination have grown too large to keep."""
    steps: tuple[Step, ...] = ()
    """Each integral or sum that it took, with its rule. There are none where a table was added up."""


@dataclass(frozen=True, eq=False)
class SolvedBlock:
    """Variables of one `kind`, normal, Dirichlet or count, that were solved whole with the data that they explain.

    Their factors equal the product of the `weights` and of the `laws`, which are those of all that is still needed.
    """

    kind: str
    variables: tuple[sp.Symbol, ...]
    weights: tuple[Weight, ...]
    laws: tuple[DrawNode, ...]
    provisos: tuple[Boolean, ...] = ()
    parameters: tuple[sp.Symbol, ...] = ()
    """The other unknowns that its normal laws depend on."""
    averaged: tuple[sp.Expr, sp.Expr] | None = None
    """A polynomial and its mean, if the last law served only to find that."""
    pivots: tuple[sp.Expr, ...] = ()
    """The short sums that a normal block divided by, such as each group's τ² + σ²."""
