"""What a variable elimination records: where each factor came from, and how each variable was removed."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.inference.elimination.tables import Factor
from exactbayes.inference.grounding.network import Node
from exactbayes.steps import Step


@dataclass(frozen=True, eq=False)
class Source:
    """The factors that one part of a network gave: a node's law, an event that was observed, or a formula."""

    origin: Node | sp.Basic
    factors: tuple[Factor, ...]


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
