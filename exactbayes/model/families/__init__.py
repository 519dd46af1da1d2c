"""The catalogue of named distributions.

To add one, declare a `Family` in `discrete`, `continuous` or `vectors`. The text language, the Python classes and the
naming of results all read `FAMILIES`. Where two families fit one density, the more specific must come first.
"""

from __future__ import annotations

import copyreg

from exactbayes.calculus.algebra.matrix_entries import determinant, inverse
from exactbayes.model.families.continuous import CONTINUOUS
from exactbayes.model.families.discrete import DISCRETE
from exactbayes.model.families.vectors import VECTORS
from exactbayes.model.family import FAILURES, TRIALS, Family

__all__ = ["FAILURES", "FAMILIES", "TRIALS", "determinant", "inverse"]

FAMILIES: dict[str, Family] = {family.name: family for family in (*DISCRETE, *CONTINUOUS, *VECTORS)}


def _catalogued(name: str) -> Family:
    return FAMILIES[name]


# A family is pickled by its name: its functions cannot be pickled, and it is compared by identity.
copyreg.pickle(Family, lambda family: (_catalogued, (family.name,)))
