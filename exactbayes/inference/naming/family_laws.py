"""A family at some arguments, as the distribution that an answer states."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.naming.describing import Described
from exactbayes.inference.naming.fitting import FamilyInstance
from exactbayes.inference.naming.recognize import stated_density
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.laws import Named


def of_law(law: Named, variables: tuple[sp.Symbol, ...], facts: Facts) -> Described:
    """With its density as one piece, never as a table."""
    built = FamilyInstance(law.family, law.arguments, variables)
    formula = built.density if sp.Tuple(*law.arguments).has(Implicit) else stated_density(built, variables, facts)
    return Described(Marginal(variables, pieces=(Piece(formula, built.spans),)), law, None, ())
