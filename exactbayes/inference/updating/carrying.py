"""A posterior that is carried from one observation to the next, and the questions that it can answer by itself."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_CARRIED_CELLS, MOST_DRAWS_STEPPED
from exactbayes.inference.bayes.marginal_reader import names_for
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.questions.answering import answer
from exactbayes.inference.updating.carried_laws import CarriedLaws
from exactbayes.inference.updating.carried_table import CarriedTable
from exactbayes.inference.updating.frontier import Frontier, LocalQuestion, NotCarried, extended
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.laws import Named
from exactbayes.model.model import Model, Observation, ObservedSample
from exactbayes.model.questions import Find, Query, ask_of

_OF_THE_POSTERIOR = (Gives.NUMBER, Gives.CHANCE, Gives.ODDS, Gives.DISTRIBUTION, Gives.OPTIMA, Gives.INTERVAL)
_QUANTILES = (Ask.MEDIAN, Ask.QUANTILE, Ask.INTERVAL)
_VALUES_OF_AN_UNLISTED = 100  # a guess, for a long grid or a walk on the whole numbers


@dataclass(frozen=True)
class CarriedPosterior:
    """Each method raises `NotCarried`, or some other refusal, where the problem must be solved from its prior."""

    frontier: Frontier
    state: CarriedTable | CarriedLaws

    @staticmethod
    def of(model: Model, observations: tuple[Observation, ...]) -> CarriedPosterior:
        frontier = Frontier.of(model, observations).valid_to(1)
        carried = frontier.carried
        subjects = carried.at(frontier.reached)
        if _fits_a_table(frontier):
            masses = Posterior(model, observations).masses(*subjects).value
            if not masses.pieces:
                return CarriedPosterior(frontier, CarriedTable.of(carried.symbols, masses))
        return CarriedPosterior(frontier, CarriedLaws.of(carried, subjects, model, observations))

    def observing(self, model: Model, observations: Sequence[Observation]) -> CarriedPosterior:
        """After these observations too, in a model that may have grown."""
        frontier, state = self.frontier.within(model), self.state
        draws = sum(len(one.columns[0]) if isinstance(one, ObservedSample) else 1 for one in observations)
        if draws > MOST_DRAWS_STEPPED and not frontier.carried.chains:
            raise NotCarried
        for observation in observations:
            updates, frontier = frontier.updates(observation)
            for update in updates:
                state = state.updated(update)
        return CarriedPosterior(frontier, state)

    def localized(self, model: Model, question: sp.Expr) -> tuple[LocalQuestion, CarriedPosterior]:
        """The question as a small problem, if it is about the posterior alone: not the prior, nor the evidence."""
        for query in question.atoms(Query):
            ask = query.ask
            if ask.gives not in _OF_THE_POSTERIOR or ask.record.of_data or ask.is_about_a_symbol:
                raise NotCarried
            if ask.record.ignores_data or ask.record.of_answers or ask is Ask.NORMAL_APPROXIMATION:
                raise NotCarried
            if ask is Ask.BAYES_FACTOR or query.held or query.given.has(Query):
                raise NotCarried
        if not question.has(Query) or (not isinstance(question, Query) and _outside(question)):
            raise NotCarried
        local, frontier = self.frontier.within(model).localized(question)
        return local, replace(self, frontier=frontier)

    def answer(self, local: LocalQuestion, find: Find, exemplar: Answer) -> Answer:
        """The answer to `find`, which is the `local` question. The `exemplar` is its answer after fewer data."""
        with suppress(NotCarried):
            return self.state.answer(local, find, exemplar)
        if isinstance(self.state, CarriedLaws) and ask_of(local.question) in _QUANTILES:
            with suppress(NotCarried):
                return _quantiles(self.state, local, find)
        # With no chain, the problem with its observations joined is as small, and it also knows the prior's name.
        if not self.frontier.carried.chains or ask_of(local.question) is Ask.DISTRIBUTION:
            raise NotCarried
        return answer(Find(local.question, extended(self.state.prior, local.variables)))

    def law(self, local: LocalQuestion, find: Find) -> Named:
        """The law in the answer to a question for a distribution."""
        if not isinstance(self.state, CarriedLaws):
            raise NotCarried
        return self.state.law(local, find)


def _quantiles(state: CarriedLaws, local: LocalQuestion, find: Find) -> Answer:
    """The answer to a question for quantiles of a named law, where they have no formula."""
    from exactbayes.inference.summaries.family_quantiles import family_quantiles  # most runs ask for none

    query = local.question
    subject, level = query.subjects if len(query.subjects) > 1 else (*query.subjects, sp.S.Half)
    levels = [(1 - level) / 2, (1 + level) / 2] if query.ask is Ask.INTERVAL else [level]
    if not level.is_Rational or level.p <= 0:
        raise NotCarried
    law = state.named(replace(local, question=Query(Ask.DISTRIBUTION, [subject], given=query.given)))
    (name,) = names_for(find.model, find.question.subjects[:1])
    found = family_quantiles(law, name, levels)
    if found is None:
        raise NotCarried
    return Values(tuple(found), find=find) if query.ask is Ask.INTERVAL else Value(found[0], find=find)


def _outside(formula: sp.Expr) -> set[sp.Symbol]:
    """The symbols of a formula that stand in none of its questions."""
    return set(formula.xreplace(dict.fromkeys(formula.atoms(Query), sp.Dummy())).free_symbols & formula.free_symbols)


def _fits_a_table(frontier: Frontier) -> bool:
    ranges, scalars, chains = ranges_of(frontier.model, Facts()), frontier.carried.scalars, frontier.carried.chains
    cells = 1
    # A chain counts twice, since a step goes from each of its values to each.
    for variable in (*scalars, *chains, *chains):
        for own in variable.symbols:
            values = ranges.listed(own)
            if not (values or variable.is_counted or ranges.of_expression(own).integer):
                return False
            cells *= len(values) if values else _VALUES_OF_AN_UNLISTED
    return cells <= MOST_CARRIED_CELLS
