"""Weights as a distribution that a book would state: of total 1, and named if it has a name."""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.naming.atoms import with_distinct_atoms
from exactbayes.inference.naming.recognize import normalized, recognize
from exactbayes.model.answers import Marginal
from exactbayes.model.laws import Law, Named, transformed
from exactbayes.model.model import Model
from exactbayes.model.sequences import declared_symbol


@dataclass(frozen=True)
class Described:
    """The fields of a `Distribution` answer."""

    marginal: Marginal
    law: Named | None
    compound: Law | None
    remarks: tuple[str, ...]
    is_proportional: bool = False
    """Whether it is improper, so that `marginal` is known only up to a constant."""

    def renamed(self, names: dict[sp.Basic, sp.Basic]) -> Described:
        if not names:
            return self
        law, compound = (one and transformed(one, lambda x: x.xreplace(names)) for one in (self.law, self.compound))
        named = law if isinstance(law, Named) else None
        return replace(self, marginal=self.marginal.substituted(names), law=named, compound=compound)


def described(masses: Marginal, facts: Facts, prior: Named | None) -> Described:
    """Weights as a distribution of total 1, with its name if it has one. Of two names, the prior's is preferred."""
    weights, may_coincide = with_distinct_atoms(masses, facts)
    marginal = normalized(weights, facts)
    law, mixed = recognize(marginal, facts, prior), None
    if marginal.pieces and not law:
        from exactbayes.inference.naming.compounds import compound  # most distributions have a name

        mixed = compound(weights, facts, prior)
    remarks = ("Where two values are equal, their probabilities add up.",) if may_coincide else ()
    return Described(marginal, law, mixed, remarks)


def prior_law(model: Model, subjects: tuple[sp.Basic, ...]) -> Named | None:
    first = declared_symbol(subjects[0])
    variable = model.owners.get(first)
    law = variable.all_cases[-1].law if variable else None
    return law if isinstance(law, Named) else None
