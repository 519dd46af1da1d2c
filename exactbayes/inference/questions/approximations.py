"""`normal_approximation`: the normal at the mode of a posterior, with the curvature of its logarithm there.

The density is that of the subjects themselves, so a function of a variable brings its Jacobian.
A total is needed only to see that an improper prior leaves a posterior.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.numerics.bounding import derivative
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import PIECEWISE, STEPPED
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Limit, Undefined, Unsupported
from exactbayes.inference.bayes.definitions import inlined, unknowns_in
from exactbayes.inference.bayes.likelihoods import up_to_a_constant, without_constant
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.describing import Described
from exactbayes.inference.naming.family_laws import of_law
from exactbayes.inference.questions.finishing import tidied
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import provided
from exactbayes.inference.summaries.curvature import NormalFit, fitted
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Marginal, Record
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Jeffreys, Named
from exactbayes.model.questions import Query

_REMARK = "This is an approximation: the normal with the posterior's mode, and its curvature there."


@dataclass(frozen=True, eq=False)
class Fitted(Record):
    """The normal that fits a posterior of this shape."""

    shape: Marginal
    fit: NormalFit


def normal_approximation(posterior: Posterior, *subjects: sp.Expr) -> Result[Described]:
    try:
        return _directly(posterior, subjects)
    except (Limit, Unsupported):
        if found := _through_variables(posterior, subjects):
            return found
        raise


def _if_proper(posterior: Posterior) -> Ledger:
    """A ledger with what it takes for the posterior to exist. One that is proven improper is refused."""
    ledger = Ledger(posterior.facts)
    priors = (case.law for variable in posterior.model.variables for case in variable.all_cases)
    if any(isinstance(law, Jeffreys) or (isinstance(law, Formula) and law.proportional) for law in priors):
        with suppress(Limit, Unsupported):
            ledger.require(*posterior.normalizer.provisos)
    return ledger


def _directly(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Described]:
    ledger = _if_proper(posterior)
    shape = ledger.use(_density(posterior, subjects))
    fit = ledger.use(provided(ledger.facts, lambda case: fitted(shape, case)))
    mode = _tidied(fit.mode, ledger.facts)
    law = _normal(mode, fit.covariance)
    ledger.record(Fitted(shape, fit._replace(mode=mode)))
    return ledger.result(replace(of_law(law, shape.variables, ledger.facts), remarks=(_REMARK,)))


def _through_variables(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Described] | None:
    """For monotone functions of one variable each, which then need no inverse. None for other subjects.

    Their density is found as a function of those variables. At its mode, their slopes carry the curvature over.
    """
    model, ledger = posterior.model, _if_proper(posterior)
    formulas = [inlined(subject, model) for subject in subjects]
    roots = tuple(dict.fromkeys(root for formula in formulas for root in unknowns_in(formula, model)))
    if roots == subjects or [unknowns_in(formula, model) for formula in formulas] != [[root] for root in roots]:
        return None
    shape = ledger.use(_density(posterior, roots))
    variables, letters = shape.variables, dict(zip(roots, shape.variables, strict=True))
    formulas = [formula.xreplace(letters) for formula in formulas]
    if len(shape.pieces) > 1 or sp.Tuple(*formulas).has(*PIECEWISE, *STEPPED):
        return None
    [piece] = shape.pieces
    inside = ledger.facts.within_all(zip(variables, piece.spans, strict=True))
    slopes = [tidy(derivative(formula, x), inside) for formula, x in zip(formulas, variables, strict=True)]
    signs = [inside.signs(slope) for slope in slopes]
    if not set(signs) <= {POSITIVE, NEGATIVE} or not inside.holds(domain(sp.Tuple(*formulas, *slopes))):
        return None
    stretch = sp.Mul(*slopes) * (-1) ** signs.count(NEGATIVE)
    shape = replace(shape, pieces=(replace(piece, formula=tidy(piece.formula / stretch, inside)),))
    fit = ledger.use(provided(ledger.facts, lambda case: fitted(shape, case)))
    point = dict(zip(variables, fit.mode, strict=True))
    rows = (
        sp.Tuple(*(one * entry * other for entry, other in zip(row, slopes, strict=True)))
        for row, one in zip(fit.covariance, slopes, strict=True)
    )
    mode, covariance = _tidied(sp.Tuple(sp.Tuple(*formulas), sp.Tuple(*rows)).xreplace(point), ledger.facts)
    law = _normal(mode, covariance)
    why = "their density, over the Jacobian, is highest there; the slopes carry the curvature over"
    ledger.record(Reasoned("Change the variables", (Reason(Query(Ask.NORMAL_APPROXIMATION, subjects), "~", law, why),)))
    return ledger.result(replace(of_law(law, names_for(model, subjects), ledger.facts), remarks=(_REMARK,)))


def _tidied(value: sp.Tuple, facts: Facts) -> sp.Tuple:
    return value if value.has(Implicit) else tidied(value, facts)


def _normal(mode: sp.Tuple, covariance: sp.Tuple) -> Named:
    if len(mode) == 1:
        return Named(FAMILIES["Normal"], (mode[0], covariance[0][0]))
    return Named(FAMILIES["MultivariateNormal"], (mode, covariance))


def _density(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Marginal]:
    """Up to a constant."""
    found = up_to_a_constant(posterior, subjects)
    # A rule may need what the normalizer shows, such as that the data are not all equal.
    if found is None or found.value.atoms or _holds_open_symbols(found.value):
        found = posterior.marginal(*subjects)
    marginal = found.value
    if marginal.atoms or any(span.integer for piece in marginal.pieces for span in piece.spans):
        raise Undefined(
            "this has point masses, so there is no curvature for a normal approximation",
            "Ask for its mean and its variance, or condition on the part that has a density.",
        )
    if any(len(piece.spans) < len(subjects) for piece in marginal.pieces):
        raise Undefined("shares with a fixed total have no normal approximation together", "Leave the last one out.")
    pieces = tuple(replace(piece, formula=spelt_out(piece.formula)) for piece in marginal.pieces)
    if len(pieces) == 1:
        pieces = (without_constant(pieces[0], marginal.variables, found.facts),)
    return found.having(Marginal(marginal.variables, pieces=pieces))


def _holds_open_symbols(marginal: Marginal) -> bool:
    standing = sp.Tuple(*marginal.formulas).atoms(sp.Integral, sp.Sum)
    return any(total.free_symbols.difference(marginal.variables) for total in standing)
