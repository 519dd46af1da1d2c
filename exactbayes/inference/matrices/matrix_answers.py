"""From any question about a model with whole vectors or matrices to its answer.

One that holds no other goes to `single_questions.py`, and one about other answers to `outer_questions.py`. A formula
in questions is filled in with their answers, and brought to the normal form. Where the model turns on a variable with
a few values, as in a choice between two regressions, that variable's likelihood is the evidence under each value.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import chosen
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.calculus.matrices import word_sums as words
from exactbayes.calculus.matrices.letters import Matrix, Sign
from exactbayes.calculus.matrices.matrix_notation import is_matrix
from exactbayes.calculus.proving.domains import NOT_REAL, domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_HELD_VALUES
from exactbayes.errors import ImpossibleEvidence, ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.matrices.inner_answers import InnerAnswers, value_of
from exactbayes.inference.matrices.matrix_finishing import valued
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.matrices.outer_questions import of_answers
from exactbayes.inference.matrices.scalar_problem import Solver
from exactbayes.inference.matrices.single_questions import (
    OF_THE_POSTERIOR,
    of_numbers,
    posed,
    single_answer,
    situation_of,
)
from exactbayes.inference.results import no_value
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import parents_of
from exactbayes.model.matrices import MOMENTS, Known, MatrixQuestion, SameMatrix, is_whole
from exactbayes.model.model import Likelihood, Model, Observation, Seen, Variable
from exactbayes.model.questions import Find, Query, questions_in


def matrix_answer(find: Find, solver: Solver) -> Answer:
    """`solver` answers any question. It is given those inside this one, and small problems without matrices."""
    question = find.question.query if isinstance(find.question, MatrixQuestion) else find.question
    own = replace(find, question=question)
    if not isinstance(question, Query):
        return _formula(find, solver)
    if question.ask.is_about_a_symbol or question.ask.record.of_answers or sp.Tuple(*question.args[1:]).has(Query):
        return replace(of_answers(own, solver), find=find)
    try:
        return replace(single_answer(own, solver), find=find)
    except Unsupported:
        if found := _by_hypotheses(own, solver) or _averaged(own, solver):
            return replace(found, find=find)
        raise


def check_matrices(model: Model, observations: tuple[Observation, ...], solver: Solver) -> None:
    """Refuse a faulty model or impossible data that no question has met."""
    with suppress(Unsupported, ImproperPosterior):
        posed(situation_of(Find(Query(Ask.MEAN, [sp.S.One]), model, observations)), solver).check()


def _formula(find: Find, solver: Solver) -> Answer:
    formula, inner = find.question, InnerAnswers(find, solver)
    if not formula.has(Query):
        check_matrices(find.model, find.observations, solver)
    powers = in_fixed_order(power for power in formula.atoms(sp.Pow) if power.exp.is_negative and power.has(Query))
    divisors = (power.base for power in powers if not any(query.held for query in questions_in(power)))
    filled, *divisors_filled = inner.filled(sp.Tuple(formula, *divisors))
    terms = Terms(inner.closed_model)
    for divisor in divisors_filled:
        terms.require(sp.Ne(terms.read_scalar(divisor), 0), no_value())
    if is_matrix(filled):
        return inner.behind(valued(find, terms, words.shorter(terms.read(filled))), find)
    value = terms.read_scalar(filled)
    if value.has(*NOT_REAL) or terms.known.about(value).holds(domain(value)) is False:
        raise no_value()
    return inner.behind(valued(find, terms, value), find)


def _by_hypotheses(find: Find, solver: Solver) -> Answer | None:
    """The evidence, or a question about one variable with a few values, from the evidence under each value."""
    query: Query = find.question
    is_evidence = query.ask is Ask.EVIDENCE
    wholes = [Known(part) for part in query.held if is_matrix(part)]
    wholes += [part for part in clauses(query.given) if isinstance(part, SameMatrix)]
    if wholes and query.ask in OF_THE_POSTERIOR:  # to the posterior they are data
        given = sp.And(*(part for part in clauses(query.given) if part not in wholes))
        query = Query(query.ask, query.subjects, given, [part for part in query.held if not is_matrix(part)])
        find = replace(find, question=query, observations=(*find.observations, Seen(sp.And(*wholes))))
    if not (is_evidence or query.ask in (*OF_THE_POSTERIOR, Ask.BAYES_FACTOR)) or query.held:
        return None
    few = ((variable, _few_values(variable, find.model)) for variable in find.model.variables)
    asked = query.free_symbols.intersection(find.model.owners)
    found = next(((one, values) for one, values in few if values and asked <= set(one.symbols)), None)
    if found is None or find.model.requirements or (is_evidence and asked):
        return None
    (variable, values), inner = found, InnerAnswers(find, solver)
    hypotheses = [sp.Eq(variable.symbols[0], value) for value in values]
    try:
        weights = [value_of(inner.answer(Query(Ask.EVIDENCE, (), hypothesis))) for hypothesis in hypotheses]
    except (Undefined, ImpossibleEvidence):
        return None
    if 0 in weights or situation_of(replace(find, question=Query(Ask.EVIDENCE, (), hypotheses[0]))).scalar_observations:
        return None
    closed = inner.closed_model
    others = tuple(symbol for symbol in closed.symbols if symbol not in variable.symbols)
    assumptions = tuple(one for one in closed.assumptions if not one.holds.has(*variable.symbols))
    situation = situation_of(
        Find(query, replace(closed, variables=(variable,), symbols=others, assumptions=assumptions))
    )
    terms = situation.terms
    unit = sp.S.One if is_evidence else weights[-1]  # what the hypotheses share then cancels
    shares = (terms.short(terms.tidied(terms.reader.scalar(weight / unit)), "B", Sign.DEFINITE) for weight in weights)
    situation.scalar_observations.append(Likelihood(chosen(list(zip(hypotheses, shares, strict=True)))))
    return inner.behind(of_numbers(find, posed(situation, solver)), find)


def _averaged(find: Find, solver: Solver) -> Answer | None:
    """A mean or a covariance, from those under each value of a variable with a few: the laws of total moments."""
    query: Query = find.question
    if query.ask not in MOMENTS or query.held or query.given is not sp.true:
        return None
    few = ((variable.symbols[0], _few_values(variable, find.model)) for variable in find.model.variables)
    hypotheses = next(([sp.Eq(own, value) for value in values] for own, values in few if values), None)
    if hypotheses is None or any(isinstance(subject, sp.Tuple) for subject in query.subjects):
        return None
    inner = InnerAnswers(find, solver)
    try:
        chances = [value_of(inner.answer(Query(Ask.PROBABILITY, [one]))) for one in hypotheses]
        asked = [Query(Ask.MEAN, [query.subjects[k]]) for k in (0, -1)] + [query]
        rows = [[value_of(inner.answer(Query(one.ask, one.subjects, h))) for one in asked] for h in hypotheses]
    except (Undefined, ImpossibleEvidence):
        return None
    terms = Terms(inner.closed_model)
    shares = [terms.short(terms.reader.scalar(chance), "P") for chance in chances]

    def mean(parts: Iterable[Matrix]) -> Matrix:
        return words.total(
            *(words.times(share, words.bracketed(part)) for share, part in zip(shares, parts, strict=True))
        )

    firsts, lasts, owns = (list(map(terms.reader.matrix, column)) for column in zip(*rows, strict=True))
    value = mean(owns)
    if query.ask is not Ask.MEAN:
        away = ([words.bracketed(words.difference(one, mean(side))) for one in side] for side in (firsts, lasts))
        value = words.total(value, mean(words.product(left, right.mirror) for left, right in zip(*away, strict=True)))
    is_number = not any(map(is_matrix, query.subjects))
    return inner.behind(valued(find, terms, words.trace(value) if is_number else value), find)


def _few_values(variable: Variable, model: Model) -> list[sp.Expr] | None:
    """Those of a scalar without parents, if they are few."""
    is_single = variable.index is None and len(variable.symbols) == 1 and not is_whole(variable)
    if not (is_single and parents_of(variable).isdisjoint(model.owners)):
        return None
    values = ranges_of(Model((variable,), model.symbols), Facts()).listed(variable.symbols[0])
    return values if values and len(values) <= MOST_HELD_VALUES else None
