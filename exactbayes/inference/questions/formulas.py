"""Formulas in questions, such as `E(x | A) / P(B)`: each question is given to its solver, innermost first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.bayes.conditioning import HeldPosterior, Merger, at_each, listed_values
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions.finishing import recorded
from exactbayes.inference.results import Ledger, Result
from exactbayes.model.answers import Listed
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.evaluation import TableMass
from exactbayes.model.questions import Query

_SINGLE = (Gives.NUMBER, Gives.CHANCE, Gives.ODDS, Gives.FUNCTION, Gives.OPTIMA)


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
    return ledger.result(ledger.use(posterior.constant(value)))


def with_answers(question: sp.Basic, posterior: Posterior) -> Result[sp.Basic]:
    """The expression with each question in it answered. Its variables stay variables."""
    if not question.has(Query):
        return Result(question, posterior.facts)
    ledger = Ledger(posterior.facts)
    if isinstance(question, Query):
        subjects = [ledger.use(_as_subject(subject, posterior)) for subject in question.subjects]
        given = ledger.use(with_answers(question.given, posterior))
        value = ledger.use(_answered(Query(question.ask, subjects, given, question.held), posterior))
        return recorded(question, posterior, ledger.result(value))
    parts = [ledger.use(with_answers(part, posterior)) for part in question.args]
    if is_reciprocal(question):
        ledger.divide_by(parts[0])
    return ledger.result(rebuilt(question, parts))


def is_reciprocal(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_negative)


def _as_subject(subject: sp.Basic, posterior: Posterior) -> Result[sp.Basic]:
    """An inner question may be a function of variables that the outer one averages over, whose ranges are then void."""
    result = with_answers(subject, posterior)
    held = [posterior.constant(part).value for inner in subject.atoms(Query) for part in inner.held]
    if not held:
        return result
    lasting = result.forgetting(lambda fact: fact.has(*held) and fact not in posterior.facts.conditions)
    return replace(result, facts=lasting.facts)


def _answered(query: Query, outer: Posterior) -> Result[sp.Expr]:
    """The value of a question that holds no other."""
    if query.ask.gives not in _SINGLE or query.ask.is_about_a_symbol:
        raise Unsupported(f"{query.ask} gives no single number, so it cannot be part of a formula", "Ask for it alone.")
    posterior = outer.given(query.given)
    if listed := listed_values(posterior, query.held):
        return _merged(query, outer, *listed)
    holding = HeldPosterior.of(posterior, query.held)
    found = solver_of(query.ask)(holding.inner, *query.subjects)
    value = tidy(_only(found.value) if query.ask.gives is Gives.OPTIMA else found.value, found.facts)
    is_tangled = bool(query.held) and value.has(Choice, TableMass)
    if is_tangled and (listed := listed_values(posterior, query.held, is_tangled)):
        return _merged(query, outer, *listed)
    return holding.outside(found.having(value.xreplace(holding.names)))


def _merged(query: Query, outer: Posterior, held: sp.Expr, values: Result[list[sp.Expr]]) -> Result[sp.Expr]:
    """The value at each value of a held variable, as one formula in it."""
    ledger = Ledger(outer.facts)
    queries = at_each(query, held, ledger.use(values))
    each = [ledger.use(recorded(part, outer, _answered(part, outer))) for part in queries]
    return ledger.result(Merger(held, values.value).value(each))


def _only(found: Listed) -> sp.Expr:
    if not (isinstance(found, tuple) and len(found) == 1 and isinstance(found[0], sp.Expr)):
        raise Undefined("there is no single maximizer to put into this formula", "Ask for it alone.")
    return found[0]
