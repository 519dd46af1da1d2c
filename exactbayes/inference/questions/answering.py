"""From a question to its answer.

The model is validated, and the question goes to the solver that its record in `model/asks.py` names. Where statements
about events leave probabilities open, there is no one posterior, and `open_events.py` answers instead. Last, a formula
gets a case for each point at which it fails. Many observations are first joined into a few.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import fields, replace
from functools import partial

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_OBSERVATIONS_APART
from exactbayes.errors import ExactBayesError, Limit, Undefined, Unsupported, located
from exactbayes.inference.bayes.completion import Undetermined
from exactbayes.inference.bayes.conditioning import Merger, at_each, listed_values
from exactbayes.inference.bayes.joining import joined
from exactbayes.inference.bayes.weigh import with_single_indices
from exactbayes.inference.questions import reductions
from exactbayes.inference.questions.finishing import finished, posterior_for, tidied
from exactbayes.inference.questions.formulas import evaluated, solver_of, whole_answer, within_question
from exactbayes.inference.questions.special_cases import holes, with_special_cases, zeros
from exactbayes.inference.restating.book_forms import restated
from exactbayes.inference.results import Ledger
from exactbayes.inference.trace import Shortcut
from exactbayes.model.answers import Answer, Distribution, Value, listing
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.matrices import gives_entries, holds_matrices
from exactbayes.model.model import Condition, Model, Observation
from exactbayes.model.questions import Find, NamedQuestion, Query, ask_of


def answer(find: Find) -> Answer:
    if find.question.has(NamedQuestion):
        from exactbayes.inference.questions.estimators import with_formulas  # few files name a question

        return with_formulas(find, answer)
    if holds_matrices(find):
        from exactbayes.inference.matrices.matrix_answers import matrix_answer  # few models have whole vectors

        with located(find.place), long_integers(), limits.within_depth():
            return matrix_answer(find, answer)
    if gives_entries(find.question):
        from exactbayes.inference.questions.entrywise import entry_by_entry  # few questions are vectors

        return entry_by_entry(find, answer)
    if len(find.observations) <= MOST_OBSERVATIONS_APART:
        return _as_stated(find)
    return answer_joined(find, joined(find.model, (), find.observations))


def answer_joined(find: Find, observations: tuple[Observation, ...]) -> Answer:
    """The answer, from observations that say the same as the question's own and may be fewer."""
    if len(observations) < len(find.observations):
        try:
            return by_shortcut(_as_stated(replace(find, observations=observations)), find)
        except Limit:
            raise
        except ExactBayesError:
            pass  # the line at fault is among the observations as they were stated
    return _as_stated(find)


def by_shortcut(found: Answer, find: Find) -> Answer:
    """An answer that was found for another problem, as that to this one."""
    return replace(found, find=find, trace=(Shortcut(partial(_as_stated, find)),))


def _as_stated(find: Find) -> Answer:
    ask = ask_of(find.question)
    if ask and ask.record.ignores_data:
        find = replace(find, observations=())
    with located(find.place), long_integers(), limits.within_depth():
        lowered = find if reductions.needs_groups(find) else with_single_indices(find)
        found = _by_formulas(lowered)
        if not (ask and ask.is_about_a_symbol):
            found = with_special_cases(found, _by_formulas)
        found = restated(found)
        return found if lowered is find else replace(found, find=find, trace=(found,))


def check_observations(model: Model, observations: tuple[Observation, ...]) -> None:
    """Refuse a faulty model or impossible data that no question has met."""
    if holds_matrices(Find(sp.S.One, model)):
        from exactbayes.inference.matrices.matrix_answers import check_matrices

        with long_integers(), limits.within_depth():
            check_matrices(model, observations, answer)
        return
    if len(observations) > MOST_OBSERVATIONS_APART:
        with suppress(ExactBayesError):
            _check_possible(model, joined(model, (), observations))
            return
    _check_possible(model, observations)


def _check_possible(model: Model, observations: tuple[Observation, ...]) -> None:
    with long_integers(), limits.within_depth():
        posterior = posterior_for(with_single_indices(Find(sp.S.One, model, observations))).value
        with suppress(Unsupported):  # nothing was asked of it
            posterior.check_possible()


def _by_formulas(find: Find) -> Answer:
    with located(find.place):
        if _asks_for_a_stated_symbol(find):
            posterior_for(find)  # for its refusals
        else:
            with suppress(Undetermined):
                return _of_posterior(find)
        from exactbayes.inference.questions.open_events import open_answer  # most models have no events

        return open_answer(find, _as_stated)


def _asks_for_a_stated_symbol(find: Find) -> bool:
    """As `find x` does after `P(A) = x`: the given probabilities may fix it."""
    stated = (statement.holds for statement in find.model.statements if isinstance(statement, Condition))
    symbols = find.question.free_symbols.intersection(find.model.symbols)
    return not find.question.has(Query) and any(holds.free_symbols & symbols for holds in stated)


def _of_posterior(find: Find) -> Answer:
    ask = ask_of(find.question)
    if ask is None:
        return _value(find)
    if ask.gives in (Gives.DISTRIBUTION, Gives.OPTIMA, Gives.INTERVAL, Gives.TRUTH):
        return reductions.whole(find, partial(_by_kind, ask), within_question)
    return _by_kind(ask, find)


def _by_kind(ask: Ask, find: Find) -> Answer:
    if ask.is_about_a_symbol or ask.gives is Gives.TRUTH:
        compared: Answer = solver_of(ask)(find, _by_formulas)
        return compared
    if ask.gives is Gives.DISTRIBUTION:
        return _merged(find) or whole_answer(find)
    if ask.gives is Gives.OPTIMA and (single := _looked_up(find)):
        return single
    if ask.gives in (Gives.OPTIMA, Gives.INTERVAL):
        return whole_answer(find)
    found = _value(find)
    return _as_values(found, found.exact.args) if isinstance(found.exact, sp.Tuple) else found


def _as_values(found: Value, values: tuple[sp.Basic, ...]) -> Answer:
    return listing(values, **{field.name: getattr(found, field.name) for field in fields(Answer)})


def _value(find: Find) -> Value:
    """One number or formula. Provisos leave out a case that has no value, and the zeros of a divisor that cancelled."""
    start = posterior_for(find)
    ledger = Ledger(start.facts)
    found = evaluated(find.question, ledger.use(start))
    exact = ledger.use(found)
    while isinstance(exact, Choice) and sp.nan in exact.args[1:]:
        condition, then, otherwise = exact.args
        ledger.require(~condition if then is sp.nan else condition)
        exact = otherwise if then is sp.nan else then
    if not (isinstance(find.question, Query) and find.question.ask.record.is_arranged):
        exact = tidied(exact, ledger.facts)
    if vanishing := zeros(found.divisors, ledger.facts, find.model.symbols):
        plain = list(holes(exact, ledger.facts, find.model.symbols))
        ledger.require(*(~equation for equation in vanishing if equation not in plain))
    return finished(Value, find, ledger.result(exact), exact=exact)


def _looked_up(find: Find) -> Answer | None:
    """A maximizer given a variable with a few values, if there is just one at each of them."""
    query: Query = find.question
    if query.held and listed_values(posterior_for(find).value.given(query.given), query.held):
        with suppress(Undefined):
            found = _value(find)
            return _as_values(found, (found.exact,))
    return None


def _merged(find: Find) -> Answer | None:
    """A distribution given a variable with a few values, from that at each of them."""
    query: Query = find.question
    if not query.held:
        return None
    posterior = posterior_for(find).value
    listed = listed_values(posterior.given(query.given), query.held)
    if listed is None:
        return None
    held, values = listed[0], listed[1].value
    answers = (_as_stated(replace(find, question=part)) for part in at_each(query, held, values))
    each = [found for found in answers if isinstance(found, Distribution)]
    merger = Merger(posterior.constant(held).value, values)
    marginal = merger.marginal([found.marginal for found in each])
    if marginal is None or any(found.is_proportional for found in each):
        return None
    shared = (fact for fact in each[0].facts.conditions if all(fact in found.facts.conditions for found in each))
    return Distribution(
        marginal,
        merger.law([found.law for found in each]),
        find=find,
        facts=Facts(tuple(shared)),
        provisos=tuple(dict.fromkeys(proviso for found in each for proviso in found.provisos)),
        remarks=each[0].remarks,
        trace=tuple(each),
    )
