"""Probabilities, densities at a point, odds, the evidence and Bayes factors."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Label, chosen, indicator
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.regions import branches
from exactbayes.errors import ImpossibleEvidence, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.bayes.diagnosis import has_improper_prior
from exactbayes.inference.bayes.marginal_reader import no_joint_density
from exactbayes.inference.bayes.posterior import Posterior, converges
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.questions.formulas import with_answers
from exactbayes.inference.results import Ledger, Result
from exactbayes.inference.trace import Predicted
from exactbayes.model.asks import Ask
from exactbayes.model.model import Model, Observation, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import declared_symbol


def probability(posterior: Posterior, event: Boolean) -> Result[sp.Expr]:
    weighed = posterior.weigh(event)
    if weighed.value.exhaustible and posterior.drawn(indicator(event)).order is None:
        raise Undefined("the urn is empty before this draw", "Ask about an earlier draw.")
    if isinstance(event, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        offset, difference = (event.lhs - event.rhs).as_coeff_Add()
        weighed = posterior.through(difference, weighed, lambda x: Weight.of(1, event.func(x, -offset)))
    return posterior.share(posterior.total(weighed), posterior.order)


def odds(posterior: Posterior, event: Boolean) -> Result[sp.Expr]:
    ledger = posterior.ledger()
    chance, against = (ledger.use(with_answers(Query(Ask.PROBABILITY, [side]), posterior)) for side in (event, ~event))
    ledger.divide_by(against)
    return ledger.result(_ratio(chance, against, ledger.facts))


def density_at(posterior: Posterior, event: Boolean) -> Result[sp.Expr]:
    """Of equations such as x = 1/3: their probability if they have any, else their density."""
    ledger, total = posterior.ledger(), posterior.total(posterior.weigh(event))
    posterior.given(event).check_sides()
    _check_untied(posterior, clauses(event))
    *lower, highest = sorted({part.region.order for part in total.value.parts}) or [posterior.order]
    value = ledger.use(posterior.share(total, highest))
    for order in reversed(lower):  # a point mass counts for the values of the symbols at which it is there
        value = Choice(total.value.is_there(order, ledger.facts), ledger.use(posterior.share(total, order)), value)
    if isinstance(event, sp.Eq) and (value == 0 or value.has(Choice)) and not event.rhs.has(Label):
        from exactbayes.inference.summaries.peaks import unless_pole  # summaries are slow to import

        with suppress(Unsupported):  # there is no formula in which to look for a pole
            masses = ledger.use(posterior.masses(event.lhs))
            value = ledger.use(unless_pole(value, masses, event.rhs, ledger.facts))
    return ledger.result(value)


def evidence(hypothesis: Posterior, data: tuple[Observation, ...]) -> Result[sp.Expr]:
    """The probability or density of the data under a prior, which may be given a hypothesis."""
    model = hypothesis.model
    posterior = Posterior(model, (*hypothesis.observations, *data))
    if hypothesis.observations:
        return _under_hypothesis(hypothesis, posterior)
    if posterior.is_improper or has_improper_prior(model, posterior.facts):
        raise _no_evidence()
    _check_joint_density(posterior)
    if not model.requirements:
        return posterior.normalizer
    ledger = posterior.ledger()
    return ledger.result(posterior.normalizer.value / ledger.use(posterior.prior.normalizer))


def _under_hypothesis(before: Posterior, after: Posterior) -> Result[sp.Expr]:
    """The weight of a hypothesis with the data, over its own. A prior's arbitrary constant must cancel."""
    ledger = Ledger(before.facts)
    try:
        prior_weight = ledger.use(before.normalizer)
        if not after.is_possible:
            return ledger.result(sp.S.Zero)
        weight = ledger.use(after.normalizer)
    except ImproperPosterior:
        raise _no_evidence() from None
    if _constants(after) != _constants(before) or (before.is_improper and not converges(prior_weight)):
        raise _no_evidence()
    _check_joint_density(after)
    return ledger.result(weight / prior_weight)


def _no_evidence() -> Undefined:
    return Undefined(
        "there is no evidence under an improper prior, whose constant is arbitrary",
        "Use a proper prior; posteriors and predictives need none.",
    )


def _check_joint_density(posterior: Posterior) -> None:
    seen = [part for one in posterior.observations if isinstance(one, Seen) for part in clauses(one.event)]
    if posterior.order and any(_is_derived(posterior.model, part.lhs) for part in seen if isinstance(part, sp.Eq)):
        _check_untied(posterior.prior, seen)


def bayes_factor(posterior: Posterior, first: Boolean, second: Boolean) -> Result[sp.Expr]:
    """The evidence under one hypothesis over that under the other, which a point hypothesis has too.

    The arbitrary constant of an improper prior cancels within one side, if the hypothesis has a finite weight under it,
    or between the sides, if both hold it alike. Otherwise there is no Bayes factor.
    """
    ledger = Ledger(posterior.facts)
    evidences, orders, constants = [], [], []
    for hypothesis in (first, second):
        before, after = posterior.prior.given(hypothesis), posterior.supposing(hypothesis)
        prior_weight = ledger.use(_prior_weight(before))
        weight = ledger.use(after.normalizer) if after.is_possible else sp.S.Zero
        ledger.record(Predicted(hypothesis, prior_weight, weight, after.is_possible and after.order > before.order))
        evidences.append(weight / prior_weight)
        orders.append(after.order - before.order if after.is_possible else sp.oo)
        constants.append(_constants(after) - _constants(before) if after.is_possible else frozenset())
    if not any(evidences):
        ledger.use(posterior.normalizer)  # if the data are impossible, that is the cause to name
    if orders[0] == orders[1] and constants[0] != constants[1]:
        raise Undefined(
            "an improper prior holds under only one hypothesis, so its arbitrary constant stays in the Bayes factor",
            "Use a proper prior there.",
        )
    top, bottom = (value if order == min(orders) else sp.S.Zero for value, order in zip(evidences, orders, strict=True))
    return ledger.result(_ratio(top, bottom, ledger.facts))


def _prior_weight(hypothesis: Posterior) -> Result[sp.Expr]:
    try:
        weight = hypothesis.normalizer
    except ImpossibleEvidence:
        raise Undefined("a hypothesis of prior probability 0 has no Bayes factor", "Give it some mass.") from None
    except ImproperPosterior:
        raise Undefined(
            "an improper prior gives a hypothesis infinite weight, so it has no odds, and there is no Bayes factor",
            "Use a proper prior, or compare points or bounded ranges. Any other unknown needs a prior of its own.",
        ) from None
    if hypothesis.is_improper and not converges(weight.value):
        raise Unsupported("a hypothesis is not proven to have a finite weight under the prior", "Use a proper prior.")
    return weight


def _constants(posterior: Posterior) -> frozenset[object]:
    """The tokens of the improper priors in its normalizer."""
    return posterior.unchecked_weight.value.at(posterior.order)[0].region.improper


def _ratio(top: sp.Expr, bottom: sp.Expr, facts: Facts) -> sp.Expr:
    """Infinite where only the bottom is 0."""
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


def _is_derived(model: Model, value: sp.Expr) -> bool:
    """Whether it is a function of variables, and not one that was drawn."""
    variable = model.owners.get(declared_symbol(value))
    return variable.defined if variable else value not in model.events


def _check_untied(posterior: Posterior, events: Collection[Boolean]) -> None:
    """Refuse a joint density of equations that each have a density, where some imply another."""
    equations = list(dict.fromkeys(event for event in events if isinstance(event, sp.Eq)))
    if len(equations) < 2:
        return

    def densities(event: Boolean) -> int | None:
        """How many continuous values it adds."""
        order = Total.of(posterior.weigh(event).value).order
        return None if order is None else order - posterior.order

    together = densities(sp.And(*equations))
    if not together or together == len(equations):
        return
    continuous = [equation for equation in equations if densities(equation)]
    shares = sp.Add(*(equation.lhs for equation in continuous))
    if len(continuous) > together and (len(continuous) > together + 1 or densities(sp.Eq(shares, 1)) != 0):
        raise no_joint_density()
