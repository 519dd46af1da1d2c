"""Questions given `rest` or a slice, and those about data that the engine cannot write out.

Each is reduced to a small problem (`conditionals/`), which goes back to whoever asked. Its answer is then stated in the
model's own terms. Given `rest` that is the only way. With symbolic data it is tried once the engine has declined, as
it does where each draw has unknowns of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace
from typing import TypeVar

import sympy as sp

from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.conditioning import Reduced, holds_labels, holds_many, in_variables, reductions_in
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.elimination.plates import NoStatistics
from exactbayes.inference.questions.finishing import Solver, finished, posterior_for
from exactbayes.inference.questions.special_cases import each_expression
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Answer, Distribution, Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.model import SymbolicGroups, SymbolicSample
from exactbayes.model.questions import REST, Find, Query
from exactbayes.model.sequences import GROUP_INDEX, Element, Slice

T = TypeVar("T")
_REDUCED = {
    *(Ask.DISTRIBUTION, Ask.DENSITY, Ask.DENSITY_AT, Ask.PROBABILITY, Ask.ODDS, Ask.INDEPENDENT, Ask.DISJOINT),
    *(Ask.MEAN, Ask.VARIANCE, Ask.SD, Ask.COVARIANCE, Ask.CORRELATION, Ask.ENTROPY),
    *(Ask.MODE, Ask.MEDIAN, Ask.QUANTILE, Ask.INTERVAL, Ask.HDI, Ask.NORMAL_APPROXIMATION),
    *(Ask.EVIDENCE, Ask.LIKELIHOOD, Ask.MLE, Ask.BAYES_FACTOR),
}
"""The questions whose answers the small problem is known to share."""
_NO_REST = "Nothing is observed, so `rest` is empty. To leave data as symbols, observe a slice of them."
_AS_DATA = Reduced("Take the slice for data that stay symbolic")
Within = Callable[[sp.Basic, Posterior, tuple[sp.Expr, ...]], Result[sp.Basic]]


def number(query: Query, outer: Posterior, solver: Callable[[Query, Posterior], Result[sp.Expr]]) -> Result[sp.Expr]:
    """The value of a question that holds no other."""

    def by_reduction() -> Result[sp.Expr]:
        from exactbayes.inference.conditionals import reducing  # most problems are written out

        try:
            reduction = reducing.reduced(outer, query)
        except NoStatistics:
            if query.ask is Ask.LIKELIHOOD and query.given is sp.true and not query.held:
                from exactbayes.inference.bayes.long_products import draw_by_draw  # seldom needed

                if product := draw_by_draw(outer, query.subjects):
                    return product
            if query.ask is not Ask.DENSITY:
                raise
            marginal = reducing.unnormalized(outer, query)
            return marginal.having(marginal.value.pieces[0].formula)
        found = solver(reduction.query, reduction.posterior)
        return reduction.outside(found.having(reduction.shown(found.value)))

    def written_out() -> Result[sp.Expr]:
        samples, plain = _slices_as_data(query)
        if not samples:
            return solver(query, outer)
        found = solver(plain, Posterior(outer.model, (*outer.observations, *samples)))
        return replace(found, trace=(_AS_DATA,))

    return _either(query, outer, written_out, by_reduction)


def whole(find: Find, solver: Solver, within: Within) -> Answer:
    """An answer that is no number. `within` answers the questions inside a part of the question."""
    query: Query = find.question

    def by_reduction() -> Answer:
        from exactbayes.inference.conditionals import reducing  # most problems are written out

        start = posterior_for(find)
        ledger = Ledger(start.facts)
        outer = ledger.use(start)
        given, *subjects = (ledger.use(within(part, outer, query.held)) for part in (query.given, *query.subjects))
        plain = Query(query.ask, subjects, given, query.held)
        try:
            reduction = reducing.reduced(outer, plain)
        except NoStatistics:
            if query.ask is not Ask.DISTRIBUTION:
                raise
            marginal = ledger.use(reducing.unnormalized(outer, plain))
            return finished(Distribution, find, ledger.result(marginal), marginal=marginal)
        small = reduction.posterior
        found = solver(replace(find, question=reduction.query, model=small.model, observations=small.observations))
        ledger.use(reduction.outside(Result(None, found.facts, found.provisos)))
        common = {field.name for field in fields(Answer)}
        parts = {field.name: getattr(found, field.name) for field in fields(found) if field.name not in common}
        parts = {name: _changed(part, reduction.shown) for name, part in parts.items()}
        remarks = (_NO_REST,) if REST in query.held and not find.observations and given is sp.true else ()
        return finished(type(found), find, ledger.result(None), *found.remarks, *remarks, **parts)

    def written_out() -> Answer:
        samples, plain = _slices_as_data(query)
        if not samples:
            return solver(find)
        found = solver(replace(find, question=plain, observations=(*find.observations, *samples)))
        return replace(found, find=find, trace=(_AS_DATA,))

    return _either(query, Posterior(find.model, find.observations), written_out, by_reduction)


def _slices_as_data(query: Query) -> tuple[list[SymbolicSample], Query]:
    """An observation for each plain slice after the bar, and the question without those slices."""
    slices = [part for part in query.held if isinstance(part, Slice) and isinstance(part.body, Element)]
    slices = [part for part in slices if part.body.index == part.index]
    if not slices or query.ask not in _REDUCED or query.ask is Ask.EVIDENCE:
        return [], query
    samples = [SymbolicSample((part.body.sequence,), part.low, part.high) for part in slices]
    return samples, Query(query.ask, query.subjects, query.given, [part for part in query.held if part not in slices])


def needs_groups(find: Find) -> bool:
    """Whether its groups must stay together, since it may be given or ask about any number of them."""
    queries = find.question.atoms(Query)
    data = sp.Tuple(*(query.subjects[0] for query in queries if query.ask is Ask.INFORMATION))
    return data.has(GROUP_INDEX) or any(holds_many(query.held) for query in queries)


def to_be_averaged(result: Result[sp.Basic], posterior: Posterior) -> Result[sp.Basic]:
    """An inner answer in the variables themselves, if it came from a small problem."""
    if not any(reductions_in(result.trace)):
        return result
    symbols = set(posterior.model.symbols)
    if not all(proviso.free_symbols <= symbols for proviso in result.provisos):
        raise Unsupported("an inner answer has a proviso on variables or data", "Ask for that answer alone.")
    lasting = result.forgetting(lambda fact: not fact.free_symbols <= symbols)
    value = in_variables(result.value, result.trace)
    if not value.free_symbols <= symbols.union(
        posterior.model.owners, posterior.model.events, result.value.atoms(sp.Dummy)
    ):
        raise Unsupported("an inner answer holds single draws of a slice", "Ask for that answer alone.")
    return lasting.having(value)


def _changed(part: object, change: Callable[[sp.Basic], sp.Basic]) -> object:
    if not isinstance(part, Marginal):
        return each_expression(part, change)
    atoms = {each_expression(key, change): change(mass) for key, mass in part.atoms.items()}
    return replace(each_expression(part, change), atoms=atoms)


def _either(query: Query, outer: Posterior, written_out: Callable[[], T], by_reduction: Callable[[], T]) -> T:
    if query.ask not in _REDUCED:
        return written_out()
    if REST in query.held:
        return by_reduction()
    if holds_many(query.held) or (holds_labels(outer.model, query.held) and not query.ask.record.of_data):
        return _first_of(by_reduction, written_out)
    if any(isinstance(seen, SymbolicSample | SymbolicGroups) for seen in outer.observations):
        return _first_of(written_out, by_reduction)
    return written_out()


def _first_of(one: Callable[[], T], other: Callable[[], T]) -> T:
    """If both decline, the first refusal is raised, unless the second says that there are no statistics."""
    try:
        return one()
    except Unsupported as refusal:
        try:
            return other()
        except Unsupported as second:
            raise (second if isinstance(second, NoStatistics) else refusal) from None
