"""Questions whose answer is one number or formula, so that they combine by arithmetic."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Label, Lookup, chosen
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.regions import branches
from exactbayes.errors import ImpossibleEvidence, Undefined, Unsupported
from exactbayes.inference.bayes.conditioning import Merger, adopt, at_each, holding, listed_values
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.model.answers import Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.evaluation import Mass
from exactbayes.model.laws import Named
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element


def scalar(question: sp.Basic, posterior: Posterior) -> sp.Basic:
    """The expression with each question in it answered."""
    if isinstance(question, Query):
        known = set(posterior.facts.conditions)
        subjects = [scalar(subject, posterior) for subject in question.subjects]
        # An inner question may be a function of variables that this one averages over: their ranges say nothing after.
        held = [posterior.constant(x) for part in question.subjects for inner in part.atoms(Query) for x in inner.held]
        lasting = (fact for fact in posterior.facts.conditions if fact in known or not fact.has(*held))
        posterior.facts = Facts(tuple(lasting))
        return _answered(Query(question.ask, subjects, scalar(question.given, posterior), question.held), posterior)
    if not question.has(Query):
        return question
    parts = [scalar(part, posterior) for part in question.args]
    if is_reciprocal(question):
        posterior.divisors.append(parts[0])
    return rebuilt(question, parts)


def is_reciprocal(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_negative)


def _answered(query: Query, outer: Posterior) -> sp.Expr:
    if query.ask not in RULES:
        raise Unsupported(f"{query.ask} gives no single number, so it cannot be part of a formula", "Ask for it alone.")
    posterior = outer.given(query.given)
    if listed := listed_values(posterior, query.held):
        return Merger(*listed).value([_answered(part, outer) for part in at_each(query, *listed)])
    inner, names = holding(posterior, query.held)
    value = tidy(RULES[query.ask](inner, *query.subjects), inner.facts)
    if names and value.has(Choice, Mass) and (listed := listed_values(posterior, query.held, is_tangled=True)):
        return Merger(*listed).value([_answered(part, outer) for part in at_each(query, *listed)])
    adopt(outer, inner, names)
    return value.xreplace(names)


def _ratio(top: sp.Expr, bottom: sp.Expr, facts: Facts) -> sp.Expr:
    if bottom.has(Choice):
        both = sp.Tuple(top, bottom)
        cases = branches(both, both.free_symbols, facts)
        if any(tidy(below, facts.given(*cell)) == 0 for cell, (_, below) in cases):
            ratios = []
            for cell, (above, below) in cases:
                known = facts.given(*cell)
                ratios.append((sp.And(*cell), tidy(_ratio(above, below, known), known)))
            return chosen(ratios)
    if tidy(bottom, facts) != 0:
        return top / bottom
    if tidy(top, facts) == 0:
        raise Undefined("this ratio is 0/0", "One of its two events must be possible.")
    return sp.oo


def _odds(posterior: Posterior, event: Boolean) -> sp.Expr:
    chance, against = posterior.probability(event), posterior.probability(~event)
    posterior.divisors.append(against)
    return _ratio(chance, against, posterior.facts)


def _finite_mean(posterior: Posterior, value: sp.Expr) -> sp.Expr:
    mean = posterior.expectation(value)
    if mean.is_infinite:
        raise Undefined("the mean is infinite, so there is no spread around it", "Ask for an interval instead.")
    return tidy(mean, posterior.facts)


def _covariance(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> sp.Expr:
    means = _finite_mean(posterior, first) * _finite_mean(posterior, second)
    return tidy(posterior.expectation(first * second), posterior.facts) - means


def _deviation(posterior: Posterior, value: sp.Expr) -> sp.Expr:
    return root(tidy(_covariance(posterior, value, value), posterior.facts))


def _correlation(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> sp.Expr:
    variances = [tidy(_covariance(posterior, value, value), posterior.facts) for value in (first, second)]
    if any(variance in (0, sp.oo) for variance in variances):
        raise Undefined("a correlation needs two variances that are finite and above 0", "Ask for Cov instead.")
    posterior.divisors += variances
    # sympy fails on the root of a squared sum.
    spread = root(variances[0]) * root(variances[1]) if sp.Tuple(*variances).has(sp.Sum) else root(sp.Mul(*variances))
    return _covariance(posterior, first, second) / spread


def _bayes_factor(posterior: Posterior, first: Boolean, second: Boolean) -> sp.Expr:
    """The evidence under one hypothesis over that under the other, which a point hypothesis has too."""
    evidences, orders = [], []
    for hypothesis in (first, second):
        before, after = posterior.prior.given(hypothesis), posterior.given(hypothesis)
        if after.is_improper:
            raise Undefined("an improper prior has no odds, so there is no Bayes factor", "Use a proper prior.")
        try:
            _ = before.normalizer
        except ImpossibleEvidence:
            raise Undefined("a hypothesis of prior probability 0 has no Bayes factor", "Give it some mass.") from None
        evidences.append(after.normalizer / before.normalizer if after.is_possible else sp.S.Zero)
        orders.append(after.order - before.order if after.is_possible else sp.oo)
        adopt(posterior, after, {})
    if not any(evidences):
        _ = posterior.normalizer
    lowest = [
        evidence if order == min(orders) else sp.S.Zero for evidence, order in zip(evidences, orders, strict=True)
    ]
    return _ratio(lowest[0], lowest[1], posterior.facts)


def _quantile(posterior: Posterior, value: sp.Expr, level: sp.Expr = sp.S.Half) -> sp.Expr:
    from exactbayes.inference.summaries.quantiles import quantile  # summaries are slow to import

    return quantile(posterior.masses(value), level, posterior.facts, posterior.provisos)


def _entropy(posterior: Posterior, *values: sp.Expr) -> sp.Expr:
    from exactbayes.inference.summaries.entropy import entropy

    return entropy(posterior.marginal(*values), posterior.facts, posterior.provisos)


def _mode(posterior: Posterior, *values: sp.Expr) -> sp.Expr:
    from exactbayes.inference.summaries.modes import modes

    return _only(modes(posterior.marginal(*values), posterior.facts, posterior.provisos))


def _mle(posterior: Posterior, *values: sp.Expr) -> sp.Expr:
    from exactbayes.inference.questions.mle import mle

    return _only(mle(posterior, values))


def _only(found: tuple[sp.Basic, ...] | Span) -> sp.Expr:
    if not (isinstance(found, tuple) and len(found) == 1 and isinstance(found[0], sp.Expr)):
        raise Undefined("there is no single maximizer to put into this formula", "Ask for it alone.")
    return found[0]


def _density(posterior: Posterior, *values: sp.Expr) -> sp.Expr:
    from exactbayes.inference.naming.recognize import normalized, recognize

    marginal = normalized(posterior.marginal(*values), posterior.facts)
    if marginal.atoms and (law := recognize(marginal, posterior.facts, prior_law(posterior, values))):
        _know_support(posterior, marginal)
        return law.family.density(marginal.variables if law.family.size else marginal.variables[0], *law.arguments)
    return formula_of(marginal, posterior)


def _density_at(posterior: Posterior, event: Boolean) -> sp.Expr:
    found = posterior.density(event)
    if not isinstance(event, sp.Eq) or not (found == 0 or found.has(Choice)) or event.rhs.has(Label):
        return found
    from exactbayes.inference.summaries.peaks import unless_pole

    try:
        return unless_pole(found, posterior.masses(event.lhs), event.rhs, posterior.facts, posterior.provisos)
    except Unsupported:  # no formula, in which to look for one
        return found


def prior_law(posterior: Posterior, subjects: tuple[sp.Basic, ...]) -> Named | None:
    first = subjects[0].sequence if isinstance(subjects[0], Element) else subjects[0]
    variable = posterior.model.owners.get(first)
    law = variable.all_cases[-1].law if variable else None
    return law if isinstance(law, Named) else None


def formula_of(marginal: Marginal, posterior: Posterior) -> sp.Expr:
    """One expression that holds on the support."""
    variables = marginal.variables
    if marginal.atoms and not all(span.integer for piece in marginal.pieces for span in piece.spans):
        raise Unsupported("this has point masses beside a density, so no one formula", "Ask for the distribution.")
    _know_support(posterior, marginal)
    if len(variables) == 1 and not marginal.pieces:
        return Lookup(variables[0], sp.Tuple(*(key[0] for key in marginal.atoms)), sp.Tuple(*marginal.atoms.values()))
    cases = [(sp.And(*map(sp.Eq, variables, key)), mass) for key, mass in marginal.atoms.items()]
    for piece in marginal.pieces:
        bounds = (span.conditions(x) for x, span in zip(variables, piece.spans, strict=False))
        cases.append((sp.And(*itertools.chain(*bounds)), piece.formula))
    return chosen(cases)


def _know_support(posterior: Posterior, marginal: Marginal) -> None:
    if len(marginal.pieces) == 1 and not marginal.atoms:
        pairs = zip(marginal.variables, marginal.pieces[0].spans, strict=False)
        spans = ((x, span if span.integer else span.interior) for x, span in pairs)
        posterior.facts = posterior.facts.given(*(c for x, span in spans for c in span.conditions(x)))


def root(value: sp.Expr) -> sp.Expr:
    return sp.sqrt(value)


RULES: dict[Ask, Callable[..., sp.Expr]] = {
    Ask.PROBABILITY: Posterior.probability,
    Ask.ODDS: _odds,
    Ask.MEAN: Posterior.expectation,
    Ask.VARIANCE: lambda posterior, value: _covariance(posterior, value, value),
    Ask.SD: _deviation,
    Ask.COVARIANCE: _covariance,
    Ask.CORRELATION: _correlation,
    Ask.ENTROPY: _entropy,
    Ask.DENSITY: _density,
    Ask.DENSITY_AT: _density_at,
    Ask.MEDIAN: _quantile,
    Ask.QUANTILE: _quantile,
    Ask.EVIDENCE: Posterior.evidence,
    Ask.LIKELIHOOD: lambda posterior, *values: formula_of(posterior.likelihood(*values), posterior),
    Ask.BAYES_FACTOR: _bayes_factor,
    Ask.MODE: _mode,
    Ask.MLE: _mle,
}
