"""`normal_approximation`: the normal at the mode of a posterior, with the curvature of its logarithm there.

The density is that of the subjects themselves, so a function of a variable brings its Jacobian. No total is needed.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.errors import Undefined
from exactbayes.inference.bayes.likelihoods import up_to_a_constant, without_constant
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.naming.describing import Described
from exactbayes.inference.naming.family_laws import of_law
from exactbayes.inference.questions.finishing import tidied
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import provided
from exactbayes.inference.summaries.curvature import Fit, fitted
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named
from exactbayes.model.questions import Query

_REMARK = "This is an approximation: the normal with the posterior's mode, and its curvature there."


def normal_approximation(posterior: Posterior, *subjects: sp.Expr) -> Result[Described]:
    ledger = Ledger(posterior.facts)
    shape = ledger.use(_density(posterior, subjects))
    fit = ledger.use(provided(ledger.facts, lambda case: fitted(shape, case)))
    mode = fit.mode if fit.mode.has(Implicit) else tidied(fit.mode, ledger.facts)
    if len(subjects) == 1:
        law = Named(FAMILIES["Normal"], (mode[0], fit.covariance[0][0]))
    else:
        law = Named(FAMILIES["MultivariateNormal"], (mode, fit.covariance))
    ledger.record(_steps(subjects, shape, fit._replace(mode=mode), law))
    return ledger.result(replace(of_law(law, shape.variables, ledger.facts), remarks=(_REMARK,)))


def _density(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Marginal]:
    """Up to a constant."""
    found = up_to_a_constant(posterior, subjects)
    if found is None or found.value.atoms:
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


def _steps(subjects: tuple[sp.Expr, ...], shape: Marginal, fit: Fit, law: Named) -> Reasoned:
    variables, logarithm = shape.variables, sp.log(fit.density)
    lines = []
    if len(shape.pieces) == 1:
        lines.append(Reason(Query(Ask.DENSITY, subjects), "∝", fit.density, "prior times likelihood"))
    for x, slope in zip(variables, fit.slopes, strict=True):
        lines.append(Reason(Query(Ask.DERIVATIVE, [logarithm, x]), "=", slope))
    mode = fit.mode if len(variables) > 1 else fit.mode[0]
    lines.append(Reason(Query(Ask.MODE, subjects), "=", mode, "the highest point, at which the slope is 0"))
    if len(variables) == 1:
        lines.append(Reason(Query(Ask.DERIVATIVE, [fit.slopes[0], variables[0]]), "=", fit.bends[0][0]))
    why = "minus the inverse of the second derivative at the mode"
    lines.append(Reason(Query(Ask.NORMAL_APPROXIMATION, subjects), "~", law, why))
    return Reasoned("Expand the log density about its mode", tuple(lines))
