"""Maximum-likelihood estimates: the modes of the likelihood function.

The estimate of a function of parameters is the function of theirs, so that of p/(1 - p) after 3 successes in 4 trials
is 3. A function through which alone the data depend on its parameters has a likelihood of its own, which is used.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.bayes.likelihoods import likelihood
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.symmetric_sums import written_out
from exactbayes.inference.bayes.weigh import grounded
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.summaries.case_splits import CaseSplit, provided
from exactbayes.inference.summaries.equations import one_range
from exactbayes.inference.summaries.modes import modes
from exactbayes.inference.summaries.quantiles import keep_support
from exactbayes.inference.trace import Reparametrized
from exactbayes.model.answers import Listed
from exactbayes.model.dependencies import ancestry, symbols_of
from exactbayes.model.guarded_laws import explicit, expressions
from exactbayes.model.laws import Point
from exactbayes.model.model import Model
from exactbayes.model.sequences import Aggregate, Element, declared_symbol


def _parametrized(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> tuple[tuple[sp.Expr, ...], sp.Tuple]:
    """The parameters whose likelihood is to be maximized, and the subjects in terms of them."""
    formulas = sp.Tuple(*(_in_parameters(subject, posterior) for subject in subjects))
    parameters = tuple(sorted(_parameters(formulas, posterior.model), key=sp.default_sort_key))
    if len(formulas) == len(parameters) and set(formulas) == set(parameters):
        return formulas.args, formulas
    if not parameters or (len(subjects) <= len(parameters) and _are_sufficient(subjects, formulas, posterior)):
        return subjects, sp.Tuple(*subjects)
    return parameters, formulas


def mle(posterior: Posterior, *subjects: sp.Expr) -> Result[Listed]:
    parameters, formulas = _parametrized(posterior, subjects)
    ledger = Ledger(posterior.facts)
    best = ledger.use(_maximizers(posterior, parameters))
    if parameters == formulas.args:
        return ledger.result(best)
    ledger.record(Reparametrized(parameters, formulas, best))
    formula = formulas if len(formulas) > 1 else formulas[0]
    if isinstance(best, Span):
        return ledger.result(ledger.use(_over_plateau(posterior.model, formula, parameters[0], best, ledger.facts)))
    points = (dict(zip(parameters, point if len(parameters) > 1 else [point], strict=True)) for point in best)
    values = [substituted(formula, point) for point in points]
    if any(value.has(*NOT_REAL) for value in values):
        raise Undefined(
            "this has no value at the maximum-likelihood estimate", "Ask for the estimate of its parameters."
        )
    return ledger.result(ledger.use(provided(ledger.facts, lambda case: _distinct(values, case))))


def _maximizers(posterior: Posterior, subjects: tuple[sp.Expr, ...]) -> Result[Listed]:
    ledger = Ledger(posterior.facts)
    function = ledger.use(likelihood(posterior, subjects, to_maximize=True))
    if function.atoms and not all(span.integer for piece in function.pieces for span in piece.spans):
        raise Unsupported("the prior has point masses apart from its density", "Use a flat prior for an mle.")
    if function.atoms and posterior.model.symbols:
        with suppress(ImproperPosterior, Unsupported):
            ledger.use(keep_support(ledger.use(posterior.prior.masses(*subjects)), ledger.facts))
    return ledger.result(ledger.use(modes(function, ledger.facts)))


def _in_parameters(value: sp.Basic, posterior: Posterior) -> sp.Basic:
    """The value with definitions and summaries written out, and observed values put in."""
    if isinstance(value, Aggregate):
        if not (value.high - value.low).is_Integer:
            raise Unsupported("an mle needs a known number of parameters", "Write numbers for the ends of the slice.")
        return _in_parameters(written_out(value), posterior)
    variable = posterior.model.owners.get(declared_symbol(value))
    if not variable:
        return substituted(value, {part: _in_parameters(part, posterior) for part in value.args})
    cases = dict(variable.starts).get(value.index, variable.cases) if isinstance(value, Element) else variable.cases
    if variable.defined and isinstance(cases[0].law, Point):
        law = cases[0].law
        formula = law.value.xreplace({variable.index: value.index}) if isinstance(value, Element) else law.value
        formula = _in_parameters(formula, posterior)
        if _parameters(formula, posterior.model) and _are_sufficient((value,), sp.Tuple(formula), posterior):
            return value
        return formula
    _, ranges, [seen] = grounded(posterior.model, posterior.observations, posterior.facts, [value])
    return value if ranges.holds_random(seen) else seen


def _parameters(value: sp.Basic, model: Model) -> set[sp.Basic]:
    if isinstance(value, Element) or value in model.owners or value in model.events:
        return {value}
    return set().union(*(_parameters(part, model) for part in value.args))


def _are_sufficient(subjects: tuple[sp.Expr, ...], formulas: sp.Tuple, posterior: Posterior) -> bool:
    """Whether the data depend on the parameters only through the subjects, which then have their own likelihood."""
    model, hidden = posterior.model, dict.fromkeys((*subjects, *formulas), sp.Dummy())
    reached = set().union(*map(symbols_of, posterior.observations))
    if not reached.isdisjoint(hidden):
        return False
    for variable in reversed(model.variables):
        if not reached.isdisjoint(variable.symbols):
            for part in expressions(explicit(variable.all_cases)):
                reached |= part.xreplace(hidden).free_symbols
    return bool(reached) and reached.isdisjoint(ancestry(model, formulas.free_symbols) - set(model.symbols))


def _over_plateau(model: Model, formula: sp.Basic, parameter: sp.Expr, plateau: Span, facts: Facts) -> Result[Listed]:
    """All that the formula can be where the likelihood is highest."""
    if isinstance(formula, sp.Tuple):
        raise Unsupported("the joint estimates fill a whole line or region", "Ask for that of one parameter.")
    image = Posterior(model).given(sp.And(*plateau.conditions(parameter))).marginal(formula).value
    points = [value for (value,) in image.atoms]

    def work(case: CaseSplit) -> Listed:
        if not image.pieces:
            return _distinct(points, case)
        spans = [piece.spans[0].closure for piece in image.pieces]
        alike = [replace(spans[0], low=point, high=point) for point in points]
        return one_range([*spans, *alike], image.variables[0], case)

    return provided(facts, work)


def _distinct(values: list[sp.Basic], case: CaseSplit) -> tuple[sp.Basic, ...]:
    values = list(dict.fromkeys(tidy(value, case.facts) for value in values))
    if any(isinstance(value, Label | sp.Tuple) for value in values):
        return tuple(values)
    return case.distinct(values)
