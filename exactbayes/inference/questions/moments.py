"""Means, and the variances and correlations that are made of them.

A mean is the weight of the observations times the value, over the normalizer. It exists only if that integral converges
absolutely, and signs that cancel can hide that it does not, as for a Cauchy variable. Where they might, the positive
and the negative part are weighed apart.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.exact import long_product, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import TOO_LONG, Choice, Implicit
from exactbayes.calculus.algebra.precision import GUARD, working
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import HIGHEST_DEGREE_BY_TRANSFORM, LONGEST_ROOTED_FRACTION
from exactbayes.errors import ImproperPosterior, Limit, Undefined, Unsupported
from exactbayes.inference.bayes.definitions import inlined
from exactbayes.inference.bayes.posterior import Posterior, converges
from exactbayes.inference.bayes.symmetric_sums import SymmetricSums, term_by_term
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.bayes.weigh import needs
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.questions.formulas import with_answers, within_question
from exactbayes.inference.results import Result
from exactbayes.inference.trace import Restated
from exactbayes.model.asks import Ask
from exactbayes.model.model import Model
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Statistic, Summary

if TYPE_CHECKING:
    from exactbayes.inference.bayes.sum_transforms import SumTerm

_OTHER_SUMMARIES = "Ask for a median or a probability."


def mean(posterior: Posterior, value: sp.Expr) -> Result[sp.Expr]:
    model = posterior.model
    if all(variable.index is None for variable in model.variables):
        return _mean_of_term(posterior, value)
    if _holds_power_of_spread(value, model):
        with suppress(Unsupported):  # only a normal sample's has a law
            return _mean_of_term(posterior, value)
    ledger, restated = posterior.ledger(), value
    if sums := SymmetricSums.of(value, model, posterior.observations):
        restated = sums.in_few_draws()
        if restated is None and (found := _from_one_draw(posterior, value, sums)):
            return found
    terms = term_by_term(value if restated is None else restated, model)
    if terms != [value]:
        ledger.record(Restated(value, tuple(terms)))
    return ledger.result(sp.Add(*(ledger.use(_mean_of_term(posterior, term)) for term in terms)))


def covariance(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> Result[sp.Expr]:
    ledger = posterior.ledger()
    means = {
        value: ledger.use(with_answers(Query(Ask.MEAN, [value]), posterior)) for value in dict.fromkeys((first, second))
    }
    if any(one.is_infinite for one in means.values()):
        raise Undefined("the mean is infinite, so there is no spread around it", "Ask for an interval instead.")
    of_product = ledger.use(with_answers(Query(Ask.MEAN, [first * second]), posterior))
    return ledger.result(of_product if of_product.is_infinite else of_product - means[first] * means[second])


def variance(posterior: Posterior, value: sp.Expr) -> Result[sp.Expr]:
    return covariance(posterior, value, value)


def deviation(posterior: Posterior, value: sp.Expr) -> Result[sp.Expr]:
    spread = with_answers(Query(Ask.VARIANCE, [value]), posterior)
    return spread.having(_root(spread.value))


def correlation(posterior: Posterior, first: sp.Expr, second: sp.Expr) -> Result[sp.Expr]:
    ledger = posterior.ledger()
    variances = [ledger.use(with_answers(Query(Ask.VARIANCE, [value]), posterior)) for value in (first, second)]
    if any(one in (0, sp.oo) for one in variances):
        raise Undefined("a correlation needs two variances that are finite and above 0", "Ask for Cov instead.")
    ledger.divide_by(*variances)
    # sympy fails on the root of a squared sum.
    spread = sp.Mul(*map(_root, variances)) if sp.Tuple(*variances).has(sp.Sum) else _root(long_product(*variances))
    return ledger.result(ledger.use(with_answers(Query(Ask.COVARIANCE, [first, second]), posterior)) / spread)


def _root(value: sp.Expr) -> sp.Expr:
    """Its square root. That of a very long fraction has only digits, since sympy would try to factor it."""
    if not value.is_Rational or max(value.p, value.q).bit_length() <= LONGEST_ROOTED_FRACTION:
        return sp.sqrt(value)
    number = to_fmpq(value)
    if number.p.is_square() and number.q.is_square():
        return to_rational(number.p.isqrt()) / to_rational(number.q.isqrt())

    def ball(bits: int) -> arb:
        with working(bits + GUARD):
            return arb(number).sqrt()

    return Implicit(TOO_LONG, ball)


def _from_one_draw(posterior: Posterior, value: sp.Expr, sums: SymmetricSums) -> Result[sp.Expr] | None:
    """The mean by the transform of one draw. None where the law of the sums is the better way, or the only one."""
    is_compound = ranges_of(posterior.model, posterior.facts).holds_random(sums.count)
    if (sums.has_named_law and not is_compound) or sums.degree > HIGHEST_DEGREE_BY_TRANSFORM:
        return None
    with suppress(Undefined, Unsupported, ImproperPosterior):
        found = _by_transform(posterior, value, sums)
        return None if sums.has_named_law and found.value.has(sp.Integral) else found
    with suppress(Unsupported, ImproperPosterior):
        return _infinite_product(posterior, value, sums, is_compound)
    return None


def _infinite_product(
    posterior: Posterior, value: sp.Expr, sums: SymmetricSums, is_compound: bool
) -> Result[sp.Expr] | None:
    """The infinite mean of products of positive factors, if one factor alone has such a mean.

    With M the mean of a factor given its parents, M^n is at least M - 1 wherever n is at least 1.
    """
    ranges = ranges_of(posterior.model, posterior.facts)
    products = [term for term in sums.terms if term.each != 1]
    for term in sums.terms:
        if term.powers or term.phase != 0 or ranges.holds_random(term.coefficient):
            return None
    for side in (1, -1):
        if all(ranges.proves((term.each > 0) & (side * term.coefficient > 0)) for term in products):
            ledger, factor = posterior.ledger(), sums.in_draw(0, sp.Add(*(term.each for term in products)))
            if is_compound:
                factor = Choice(sums.count >= 1, factor, sp.S.Zero)
            elif not ranges.proves(sums.count >= 1):
                ledger.require(sp.Ne(sums.count, 0))
            if ledger.use(_mean_of_term(posterior, factor)) == sp.oo:
                ledger.require(*needs(posterior.model, posterior.observations, ledger.facts, (value,)))
                return ledger.result(side * sp.oo)
    return None


def _by_transform(posterior: Posterior, value: sp.Expr, sums: SymmetricSums) -> Result[sp.Expr]:
    """The mean given the draws' parents, from means of one draw, and then the mean of that."""
    ledger, ranges = posterior.ledger(), ranges_of(posterior.model, posterior.facts)
    facts = ranges.around({*sums.parents, *sums.count.free_symbols})

    def is_positive(term: SumTerm) -> bool:
        signed = [term.each, *(body for body, exponent in term.powers if exponent % 2)]
        return all(ranges.proves(part >= 0) for part in (term.coefficient, *signed))

    @cache
    def of_draw(formula: sp.Expr) -> sp.Expr:
        if not formula.has(Element):
            return formula
        query = Query(Ask.MEAN, [sums.in_draw(0, formula)], held=sums.parents)
        found = ledger.use(within_question(query, posterior.prior, known=posterior))
        standing = found.atoms(sp.Integral, sp.Sum)
        is_infinite = found.xreplace(dict.fromkeys(standing, sp.Dummy())).has(sp.oo, -sp.oo, sp.nan)
        if is_infinite or ranges.holds_random(sp.Tuple(*standing)):
            raise Unsupported("the mean of one draw gives no formula for that of their sum")
        return found

    def given_parents(terms: list[SumTerm]) -> sp.Expr:
        return sp.Add(*(term.mean(sums.count, of_draw, facts) for term in terms))

    restated = given_parents(sums.terms)
    outer = sp.Tuple(sums.count, *sums.parents, *(term.coefficient for term in sums.terms))
    has_signs = not all(is_positive(term) and term.phase == 0 for term in sums.terms)
    if has_signs and ranges.holds_random(outer):
        # Signs that cancel given the parents can hide that there is no mean. So each term's size must have one.
        sizes = [replace(term, phase=sp.S.Zero) if is_positive(term) else term.squared() for term in sums.terms]
        bound = ledger.use(_mean_of_term(posterior, given_parents(sizes)))
        if bound.is_infinite or not _is_finite(bound):
            raise _undecided()
    ledger.record(Restated(value, (restated,)))
    return ledger.result(ledger.use(_mean_of_term(posterior, restated)))


def _holds_power_of_spread(value: sp.Expr, model: Model) -> bool:
    """Whether a sample variance of unknown length is multiplied by itself or by another summary.

    In single draws that is many signed products, each of whose means must be shown to exist.
    """
    factors = (factor.as_base_exp() for factor in sp.Mul.make_args(inlined(value, model)))
    summaries = {base: power for base, power in factors if isinstance(base, Aggregate)}
    is_spread = (one.summary is Summary.VAR and not (one.high - one.low).is_Integer for one in summaries)
    return any(is_spread) and list(summaries.values()) != [1]


def _mean_of_term(posterior: Posterior, value: sp.Expr) -> Result[sp.Expr]:
    weighed = posterior.through(value, posterior.weigh(times=value), Weight.of)
    posterior.check_drawn(weighed.value, value)
    total = posterior.total(weighed)
    posterior.check_updated(total.value, posterior.order)
    is_in_doubt = weighed.value.may_hide_divergence or _may_hide_pole(weighed.value, total.value, value)
    diverges = total.value.infinite(posterior.order, total.facts) == sp.true
    weight = sp.S.Zero if diverges or weighed.value.is_closed else total.value.value(posterior.order, total.facts)
    if not weight.free_symbols and weight.has(sp.Integral, sp.Sum):
        is_nested = any(part.limits[1:] or part.function.has(sp.Sum) for part in weight.atoms(sp.Sum))
        if is_nested and not _is_finite(weight):
            from exactbayes.inference.questions.count_images import mean_by_chances  # summaries are slow to import

            if found := mean_by_chances(posterior, value):
                return found
        if _unbounded_side(posterior, value) is None:
            from exactbayes.inference.questions.waves import swings_without_end, without_half_turns  # seldom needed

            if (plainer := without_half_turns(value, weighed.value.rules.ranges)) != value:
                return _mean_of_term(posterior, plainer)
            if swings_without_end(weight):
                raise _diverges_both_ways()
            is_in_doubt = is_in_doubt or not (_falls_fast(weight) or _is_finite(weight))
    if diverges:
        return _by_sign(posterior, value, total)
    if is_in_doubt and not _is_tame(posterior, value, total):
        return _with_finite_squares(posterior, value, total) or _by_sign(posterior, value, total)
    return posterior.share(total, posterior.order)


def _falls_fast(weight: sp.Expr) -> bool:
    """Whether just one single integral stands in it, which its leading terms prove finite. That spares a quadrature."""
    from exactbayes.calculus.integration import divergence  # as late as the rules load it

    standing, *others = weight.atoms(sp.Integral, sp.Sum)
    if others or isinstance(standing, sp.Sum) or len(standing.limits) > 1:
        return False
    [(x, low, high)] = standing.limits
    return bool(divergence.converges(standing.function, x, low, high, Facts()))


def _is_finite(weight: sp.Expr) -> bool:
    """Whether all that is left standing in it is proven finite within the limits."""
    try:
        return converges(weight)
    except Limit:
        return False


def _undecided() -> Unsupported:
    return Unsupported("whether this mean exists could not be decided", _OTHER_SUMMARIES)


def _diverges_both_ways() -> Undefined:
    return Undefined("this mean does not exist: its integral diverges in both directions", _OTHER_SUMMARIES)


def _may_hide_pole(weighing: Weighing, total: Total, value: sp.Expr) -> bool:
    """Whether the value may divide by 0 inside an integral that is left with symbols, which no digits will examine."""
    if weighing.is_closed or not any(part.value.free_symbols for part in total.parts):
        return False
    reciprocals = (power for power in value.atoms(sp.Pow) if power.exp.is_negative)
    return not all(weighing.rules.ranges.proves(domain(power)) for power in reciprocals)


def _unbounded_side(posterior: Posterior, value: sp.Expr) -> sp.Expr | None:
    """The only infinity that the mean can be, if the value is bounded on one side."""
    span = posterior.weigh(times=value).value.rules.ranges.of_expression(value)
    if span.low != -sp.oo:
        return sp.oo
    return -sp.oo if span.high != sp.oo else None


def _is_tame(posterior: Posterior, value: sp.Expr, total: Result[Total]) -> bool:
    """Whether the mean is safe from signs that cancel inside a divergent integral, where its provisos hold."""

    def has_finite_square(part: sp.Expr) -> bool:
        weighing = posterior.weigh(times=part**2).value
        square, order = Total.of(weighing), posterior.order
        if not all(map(total.facts.holds, weighing.provisos)) or square.infinite(order, total.facts) != sp.false:
            return False
        return _is_finite(square.value(order, total.facts))

    if _unbounded_side(posterior, value) is not None:
        return True
    factors = sp.Mul.make_args(value.as_coeff_Mul()[1])
    # |uv| is at most u² + v², which asks less of the tails than (uv)² does.
    return (len(factors) == 2 and all(map(has_finite_square, factors))) or has_finite_square(value)


def _with_finite_squares(posterior: Posterior, value: sp.Expr, total: Result[Total]) -> Result[sp.Expr] | None:
    """The mean of a product of two, provided that each has a finite square.

    That may ask more than is needed. It is for symbolic data, whose positive and negative parts the rules cannot close.
    """
    factors = sp.Mul.make_args(value.as_coeff_Mul()[1])
    is_of_two = len(factors) == 2 and all(map(ranges_of(posterior.model, posterior.facts).holds_random, factors))
    if not is_of_two or not any(part.value.has(Statistic) for part in total.value.parts):
        return None
    ledger = posterior.ledger()
    for factor in factors:
        square = ledger.use(replace(_mean_of_term(posterior, factor**2), trace=()))
        if square.has(sp.oo, sp.Integral, sp.Sum):
            return None
    return ledger.result(ledger.use(posterior.share(total, posterior.order)))


def _by_sign(posterior: Posterior, value: sp.Expr, total: Result[Total]) -> Result[sp.Expr]:
    """The mean, once its positive and negative parts have been examined."""
    ledger, order = posterior.ledger(), posterior.order
    ledger.use(total)
    infinity = _unbounded_side(posterior, value)
    if infinity is not None:
        return ledger.result(infinity)
    from exactbayes.inference.questions.waves import by_parity, without_half_turns  # seldom needed

    ranges = ranges_of(posterior.model, posterior.facts)
    signed = by_parity(without_half_turns(value, ranges), ranges)
    try:
        halves = [posterior.total(posterior.weigh(side, times=signed)) for side in (signed > 0, signed < 0)]
    except Unsupported as refusal:
        raise _undecided() from refusal
    above, below = map(ledger.use, halves)
    for side in (above, below):
        posterior.check_updated(side, order)
    up, down = (side.infinite(order, ledger.facts) == sp.true for side in (above, below))
    if up and down:
        raise _diverges_both_ways()
    if up or down:
        ledger.require(~(below if up else above).infinite(order, ledger.facts))
        return ledger.result(sp.oo if up else -sp.oo)
    both = sp.Add(*(ledger.use(posterior.finite(half, order)) for half in halves))
    if not _is_finite(both) or ledger.facts.holds(domain(both)) is False:
        raise _undecided()
    return ledger.result(ledger.use(posterior.share(posterior.total(posterior.weigh(times=value)), order)))
