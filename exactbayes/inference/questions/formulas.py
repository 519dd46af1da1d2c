"""Formulas in questions, such as `E(x | A) / P(B)`: each question is given to its solver, innermost first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, fresh
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.conditioning import HeldPosterior, Merger, at_each, listed_values
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions import reductions
from exactbayes.inference.questions.finishing import each_of, finished, posterior_for, recorded, tidied
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Answer, Distribution, Listed, listing
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.evaluation import TableMass
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import Aggregate

_SINGLE = (Gives.NUMBER, Gives.CHANCE, Gives.ODDS, Gives.FUNCTION, Gives.OPTIMA)
_WHOLE = (Gives.DISTRIBUTION, Gives.INTERVAL)


@cache
def solver_of(ask: Ask) -> Callable[..., Any]:
    """The function that the question's record names.

    Most take a posterior and the subjects, and return a `Result`. One that compares other questions, to give a truth or
    to find a symbol or an action, takes the `Find` and a `Solver`, and returns the answer.
    """
    module, name = ask.record.solver.split(".")
    function: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), name)
    return function


def evaluated(question: sp.Basic, posterior: Posterior) -> Result[sp.Basic]:
    """The value of a formula in questions, in the terms that answers use."""
    ledger = Ledger(posterior.facts)
    value = ledger.use(with_answers(question, posterior))
    if not any(query.ask.gives is Gives.FUNCTION for query in question.atoms(Query)):
        return ledger.result(ledger.use(posterior.constant(value)))
    # A function of a parameter may hold it inside a sum, which then stays as it is.
    parameters = [own for own, variable in posterior.model.owners.items() if variable.index is None]
    letters = {summary: fresh() for summary in value.atoms(Aggregate) if summary.body.has(*parameters)}
    value = ledger.use(posterior.constant(value.xreplace(letters)))
    return ledger.result(value.xreplace({letter: summary for summary, letter in letters.items()}))


def with_answers(question: sp.Basic, posterior: Posterior) -> Result[sp.Basic]:
    """The expression with each question in it answered. Its variables stay variables."""
    if not question.has(Query):
        return Result(question, posterior.facts)
    ledger = Ledger(posterior.facts)
    if isinstance(question, Query):
        if question.ask.gives in _WHOLE:  # the subject of a question about it, whose solver calls `inner_answer`
            return Result(question, posterior.facts)
        if question.ask.record.ignores_data:
            posterior = posterior.prior
        given = ledger.use(within_question(question.given, posterior, question.held))
        subjects = ledger.use(_subjects(question, posterior, posterior.given(given), question.held))
        value = ledger.use(reductions.number(Query(question.ask, subjects, given, question.held), posterior, _answered))
        return recorded(question, posterior, ledger.result(value))
    parts = [ledger.use(with_answers(part, posterior)) for part in question.args]
    if is_reciprocal(question):
        ledger.divide_by(parts[0])
    return ledger.result(rebuilt(question, parts))


def _subjects(
    query: Query, posterior: Posterior, known: Posterior, held: tuple[sp.Expr, ...]
) -> Result[list[sp.Basic]]:
    """Its subjects, as its solver takes them."""
    ledger = Ledger(posterior.facts)
    if query.ask.record.of_answers:
        return ledger.result(list(query.subjects))
    return ledger.result([ledger.use(within_question(part, posterior, held, known)) for part in query.subjects])


def inner_answer(query: Query, posterior: Posterior) -> Result[Any]:
    """The `Answer` to a question for a distribution or an interval, which is the subject of another."""
    observations = () if query.ask.record.ignores_data else posterior.observations
    found = reductions.whole(Find(query, posterior.model, observations), whole_answer, within_question)
    return Result(found, found.facts, found.provisos, (found,))


def whole_answer(find: Find) -> Answer:
    """An answer that cannot be part of a formula: a distribution, or some values."""
    query: Query = find.question
    start = conditioned(find)
    ledger = Ledger(start.facts)
    holding = ledger.use(start)
    inner = Ledger(holding.inner.facts)
    subjects = inner.use(_subjects(query, holding.inner, holding.inner, ()))
    found = inner.use(solver_of(query.ask)(holding.inner, *subjects))
    result, names = ledger.result(ledger.use(holding.outside(inner.result(found)))), holding.shown.value
    if query.ask.gives is Gives.DISTRIBUTION:
        found = found.renamed(names)
        parts = {"marginal": found.marginal, "law": found.law, "compound": found.compound}
        return finished(Distribution, find, result, *found.remarks, **parts, is_proportional=found.is_proportional)
    return finished(listing, find, result, found=each_of(found, lambda x: tidied(x, inner.facts).xreplace(names)))


def conditioned(find: Find) -> Result[HeldPosterior]:
    """The posterior under the conditions of the question."""
    query: Query = find.question
    start = posterior_for(find)
    ledger = Ledger(start.facts)
    posterior = ledger.use(start)
    given = ledger.use(within_question(query.given, posterior, query.held))
    return ledger.result(HeldPosterior.of(posterior.given(given), query.held))


def is_reciprocal(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_negative)


def within_question(
    part: sp.Basic, posterior: Posterior, held: tuple[sp.Expr, ...] = (), known: Posterior | None = None
) -> Result[sp.Basic]:
    """As `with_answers`, for a part of a question that holds `held` fixed and averages over the rest under `known`.

    An inner answer may be a function of variables that are averaged over. Their ranges are then void, and a proviso on
    them must hold with probability 1.
    """
    result = reductions.to_be_averaged(with_answers(part, posterior), posterior)
    inner = {posterior.constant(one).value: one for query in part.atoms(Query) for one in query.held}
    if not inner:
        return result
    known = known or posterior
    averaged = [name for name, one in inner.items() if one not in held and name.free_symbols]
    on_averaged = [proviso for proviso in result.provisos if proviso.has(*averaged)]
    lasting = result.forgetting(lambda fact: fact.has(*inner) and fact not in posterior.facts.conditions)
    ledger = Ledger(lasting.facts)
    presumed = [one for one in result.presumptions if one.has(*(inner[name] for name in averaged))]
    provisos = tuple(one for one in result.provisos if one not in on_averaged)
    presumptions = tuple(one for one in result.presumptions if one not in presumed)
    ledger.use(replace(lasting, provisos=provisos, presumptions=presumptions))
    for condition in presumed:
        if (holds := _almost_sure(condition, known)) == sp.false:
            raise Undefined(
                "the condition of an inner question is impossible for some values that have positive probability",
                "Give the outer question that condition too.",
            )
        ledger.require(holds)
    for proviso in on_averaged:
        if (holds := _almost_sure(proviso.xreplace(inner), known)) == sp.false:
            raise Unsupported(
                "an inner answer has a proviso, which fails with positive probability",
                "Ask for that answer alone to see its proviso, and give that to the outer question as a condition.",
            )
        ledger.require(holds)
    return ledger.result(result.value)


def _almost_sure(event: Boolean, posterior: Posterior) -> Boolean:
    """The condition on the symbols under which it has probability 1."""
    failing = posterior.total(posterior.weigh(~event)).value
    return ~sp.Or(*(part.holds for part in failing.at(posterior.order)))


def _answered(query: Query, outer: Posterior) -> Result[sp.Expr]:
    """The value of a question that holds no other."""
    if query.ask.gives not in _SINGLE or query.ask.is_about_a_symbol:
        raise Unsupported(f"{query.ask} gives no single number, so it cannot be part of a formula", "Ask for it alone.")
    posterior, subjects = outer.given(query.given), list(query.subjects)
    if query.ask is Ask.EVIDENCE:  # its conditions are a hypothesis, under which it weighs the data
        posterior, subjects = outer.prior.given(query.given), [outer.observations]
    if listed := listed_values(posterior, query.held):
        return _merged(query, outer, *listed)
    holding = HeldPosterior.of(posterior, query.held)
    found = solver_of(query.ask)(holding.inner, *subjects)
    value = _only(found.value) if query.ask.gives is Gives.OPTIMA else found.value
    value = value if query.ask.record.is_arranged else tidy(value, found.facts)
    is_tangled = bool(query.held) and value.has(Choice, TableMass)
    if is_tangled and (listed := listed_values(posterior, query.held, is_tangled)):
        return _merged(query, outer, *listed)
    usual = found.having(value.xreplace(holding.names))
    if query.held and query.given is not sp.true:
        usual = replace(usual, presumptions=(*usual.presumptions, holding.support()))
    masses = holding.point_masses() if query.ask.gives is not Gives.FUNCTION else {}
    if not masses:
        return holding.outside(usual)
    # The formula is for the density of the held variable. At each point mass the question is asked by itself.
    facts = usual.facts
    for name, point in masses.values():
        facts = facts.widened(name, point)
    usual = holding.outside(replace(usual.forgetting(masses.__contains__), facts=facts))
    cases, value = [usual], usual.value
    for name, point in masses.values():
        part = holding.names[name]
        cases.append(_at(query, part, point, outer))
        value = Choice(sp.Eq(part, point), cases[-1].value, value)
    return _by_cases(value, cases, usual.facts if len(query.held) == 1 else outer.facts)


def _at(query: Query, held: sp.Expr, value: sp.Expr, outer: Posterior) -> Result[sp.Expr]:
    """The question at one value of a held variable. What it presumes of the others, it presumes only there."""
    [there] = at_each(query, held, [value])
    found = recorded(there, outer, _answered(there, outer))
    presumed = found.presumptions if query.given is not sp.true else ()
    return replace(found, presumptions=tuple(sp.Ne(held, value) | one for one in presumed))


def _by_cases(value: sp.Expr, cases: Sequence[Result[object]], facts: Facts) -> Result[sp.Expr]:
    """A value that rests on each case. What only some of them know, such as another variable's range, is no fact."""
    shared = [fact for fact in cases[0].facts.conditions if all(fact in case.facts.conditions for case in cases)]
    ledger = Ledger(facts)
    for case in cases:
        ledger.use(replace(case, facts=Facts((*shared, *case.provisos))))
    return ledger.result(value)


def _merged(query: Query, outer: Posterior, held: sp.Expr, values: Result[list[sp.Expr]]) -> Result[sp.Expr]:
    """The value at each value of a held variable, as one formula in it."""
    ledger = Ledger(outer.facts)
    cases = [_at(query, held, value, outer) for value in ledger.use(values)]
    if query.given is not sp.true:
        ledger.use(Result(None, outer.facts, presumptions=(sp.Or(*(sp.Eq(held, value) for value in values.value)),)))
    value = Merger(held, values.value).value([case.value for case in cases])
    return ledger.result(ledger.use(_by_cases(value, cases, outer.facts)))


def _only(found: Listed) -> sp.Expr:
    if not (isinstance(found, tuple) and len(found) == 1 and isinstance(found[0], sp.Expr)):
        raise Undefined("there is no single maximizer to put into this formula", "Ask for it alone.")
    return found[0]
