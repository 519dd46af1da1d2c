"""Whether a network holds a chain of counts, for which generating functions do better than one sum after another.

The test (`count_structure`) is quick, and the rest of this folder is imported only if it passes.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.inference.counts.count_structure import CountStructure
from exactbayes.inference.elimination.weighing import Weighing, eliminated
from exactbayes.inference.grounding.network import GroundNetwork
from exactbayes.inference.grounding.supports import VariableRanges


def weighed(
    network: GroundNetwork,
    ranges: VariableRanges,
    kept: Sequence[sp.Symbol] = (),
    factor: sp.Expr = sp.S.One,
    most_values: int | None = None,
) -> Weighing:
    """As `eliminated`, but any chain of counts goes first, all at once."""
    if most_values is None and CountStructure(network.nodes).needs_generating_functions:
        from exactbayes.inference.counts.count_chains import without_chain  # most models have none

        weighing = without_chain(network, ranges, kept, factor)
        if weighing is not None:
            return weighing
    return eliminated(network, ranges, kept, factor, most_values)
