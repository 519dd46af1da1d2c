"""Distributions, and densities and likelihoods as formulas."""

from __future__ import annotations

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Lookup, chosen
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.weigh import law_left
from exactbayes.inference.naming.describing import Described, described, prior_law
from exactbayes.inference.naming.fitting import FamilyInstance
from exactbayes.inference.naming.recognize import normalized, recognize, spelled_as_prior, stated_density
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named
from exactbayes.model.model import Model

_MOST_FITTED_VARIABLES = 4


def distribution(posterior: Posterior, *subjects: sp.Expr) -> Result[Described]:
    if known := _known_vector(posterior, subjects):
        return known
    masses = posterior.masses(*subjects)
    return masses.having(described(masses.value, masses.facts, prior_law(posterior.model, subjects)))


def _known_vector(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Described] | None:
    """The distribution under the name that a block gave it, which then needs no fitting."""
    if len(subjects) < 2:
        return None
    is_small = len(subjects) <= _MOST_FITTED_VARIABLES
    found = None if is_small else _left_by_block(posterior, subjects)
    if found is None and has_normals(posterior.model):
        from exactbayes.inference.questions.vector_laws import elliptical_law  # as late as the blocks are loaded

        found = elliptical_law(posterior, subjects, is_small, distribution)
    if found is None:
        return None
    law, names, prior = found.value, names_for(posterior.model, subjects), prior_law(posterior.model, subjects)
    built = FamilyInstance(law.family, law.arguments, names)
    if law.family is FAMILIES["MultivariateT"]:
        constant, kernel = built.density.as_independent(*names, as_Add=False)
        formula = tidy(constant, found.facts) * kernel
    else:
        formula = stated_density(built, names, found.facts)
    if prior and is_small:
        law = spelled_as_prior(law, prior, found.facts)
    return found.having(Described(Marginal(names, pieces=(Piece(formula, built.spans),)), law, None, ()))


def has_normals(model: Model) -> bool:
    laws = (law for variable in model.variables for law in kinds_of_law(variable.all_cases))
    return any(isinstance(law, Named) and bool(law.family.to_normal or law.family.shape) for law in laws)


def _left_by_block(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Named] | None:
    ledger = posterior.ledger()
    found = law_left(posterior.model, posterior.observations, ledger.facts, subjects)
    law = found.block.laws[-1].cases[0][1] if found else None
    if not (found and isinstance(law, Named)):
        return None
    limits.check("terms", len(subjects) ** 2 // 2, "the density and the support of this vector")
    ledger.record(found)
    return ledger.result(law)


def density(posterior: Posterior, *subjects: sp.Expr) -> Result[sp.Expr]:
    if len(subjects) > _MOST_FITTED_VARIABLES and (known := _known_vector(posterior, subjects)):
        return _as_formula(known.having(known.value.marginal))
    ledger = Ledger(posterior.facts)
    marginal = normalized(ledger.use(posterior.marginal(*subjects)), ledger.facts)
    law = recognize(marginal, ledger.facts, prior_law(posterior.model, subjects)) if marginal.atoms else None
    if law:
        value = marginal.variables if law.family.size else marginal.variables[0]
        return ledger.result(law.family.density(value, *law.arguments))
    return _as_formula(ledger.result(marginal))


def likelihood(posterior: Posterior, *subjects: sp.Expr) -> Result[sp.Expr]:
    from exactbayes.inference.bayes import likelihoods  # few files ask for one

    return _as_formula(likelihoods.likelihood(posterior, subjects))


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
    rows = [(sp.And(*map(sp.Eq, variables, key)), mass) for key, mass in atoms.items()]
    pieces = [(piece.region(variables), piece.formula_in_case) for piece in marginal.pieces]
    if all(piece.case == sp.true for piece in marginal.pieces):
        return ledger.result(chosen([*rows, *pieces]))
    # In a piece's case, a row of another case may lie within it, with mass 0.
    return ledger.result(chosen([*pieces, *rows, (sp.true, sp.S.Zero)]))
