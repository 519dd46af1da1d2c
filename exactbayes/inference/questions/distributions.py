"""Distributions, and densities and likelihoods as formulas."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.algebra.nodes import Lookup, chosen
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes import likelihoods
from exactbayes.inference.bayes.atoms import with_distinct_atoms
from exactbayes.inference.bayes.conditioning import Names
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.recognize import normalized, recognize
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Marginal
from exactbayes.model.laws import Law, Named, transformed
from exactbayes.model.model import Model
from exactbayes.model.sequences import Element


@dataclass(frozen=True)
class Described:
    """The fields of a `Distribution` answer."""

    marginal: Marginal
    law: Named | None
    compound: Law | None
    remarks: tuple[str, ...]

    def renamed(self, names: Names) -> Described:
        if not names:
            return self
        law, compound = (one and transformed(one, lambda x: x.xreplace(names)) for one in (self.law, self.compound))
        return Described(
            self.marginal.substituted(names), law if isinstance(law, Named) else None, compound, self.remarks
        )


def distribution(posterior: Posterior, *subjects: sp.Expr) -> Result[Described]:
    masses = posterior.masses(*subjects)
    return masses.having(described(masses.value, masses.facts, prior_law(posterior.model, subjects)))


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


def density(posterior: Posterior, *subjects: sp.Expr) -> Result[sp.Expr]:
    ledger = Ledger(posterior.facts)
    marginal = normalized(ledger.use(posterior.marginal(*subjects)), ledger.facts)
    law = recognize(marginal, ledger.facts, prior_law(posterior.model, subjects)) if marginal.atoms else None
    if law:
        value = marginal.variables if law.family.size else marginal.variables[0]
        return ledger.result(law.family.density(value, *law.arguments))
    return _as_formula(ledger.result(marginal))


def likelihood(posterior: Posterior, *subjects: sp.Expr) -> Result[sp.Expr]:
    return _as_formula(likelihoods.likelihood(posterior, subjects))


def prior_law(model: Model, subjects: tuple[sp.Basic, ...]) -> Named | None:
    first = subjects[0].sequence if isinstance(subjects[0], Element) else subjects[0]
    variable = model.owners.get(first)
    law = variable.all_cases[-1].law if variable else None
    return law if isinstance(law, Named) else None


def _as_formula(found: Result[Marginal]) -> Result[sp.Expr]:
    """One expression that holds on the support. If that is one piece, it is among the facts."""
    ledger = Ledger(found.facts)
    marginal = ledger.use(found)
    variables, atoms = marginal.variables, marginal.atoms
    if atoms and not all(span.integer for piece in marginal.pieces for span in piece.spans):
        raise Unsupported("this has point masses beside a density, so no one formula", "Ask for the distribution.")
    if len(variables) == 1 and not marginal.pieces:
        return found.having(Lookup(variables[0], sp.Tuple(*(key[0] for key in atoms)), sp.Tuple(*atoms.values())))
    if len(marginal.pieces) == 1 and not atoms:
        pairs = zip(variables, marginal.pieces[0].spans, strict=False)
        ledger.learn(c for x, span in pairs for c in span.inner_conditions(x))
    cases = [(sp.And(*map(sp.Eq, variables, key)), mass) for key, mass in atoms.items()]
    for piece in marginal.pieces:
        bounds = (bound for x, span in zip(variables, piece.spans, strict=False) for bound in span.conditions(x))
        cases.append((sp.And(*bounds), piece.formula))
    return ledger.result(chosen(cases))
