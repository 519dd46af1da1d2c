"""Questions that were given a name, such as the estimator `delta = E(theta | y)`.

Each is answered by itself, from the observations that it sees. Its formula, in the variables that it holds, then takes
its place: after `theta ~ Uniform(0, 1)` and `y ~ Binomial(n, theta)`, the risk `E((delta - theta)^2 | theta)` is
`E(((y + 1)/(n + 2) - theta)^2 | theta)`.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.errors import Undefined
from exactbayes.inference.bayes.conditioning import in_variables
from exactbayes.inference.questions.finishing import Solver
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.model import Seen, assumed
from exactbayes.model.questions import Find, NamedQuestion, Query
from exactbayes.model.sequences import Element, element_symbol


def with_formulas(find: Find, solver: Solver) -> Answer:
    """The answer to a question that holds named ones."""
    if isinstance(find.question, NamedQuestion) and find.question.seen == len(find.observations):
        found = solver(replace(find, question=find.question.question))
        return replace(found, find=find, trace=(found,))
    formulas, inner, provisos = {}, [], []
    for named in _outermost(find.question):
        found = solver(Find(named.question, find.model, find.observations[: named.seen], named.name, find.place))
        terms = sp.Tuple(_single(found, named.name), *found.provisos)
        value, *needed = _in_variables(in_variables(terms, found.trace), named)
        on_variables = [one for one in needed if not one.free_symbols <= set(find.model.symbols)]
        formulas[named] = Choice(sp.And(*on_variables), value, NO_VALUE)
        provisos += [one for one in needed if one not in on_variables]
        inner.append(found)
    question = find.question.xreplace(formulas)
    if not question.has(Query):
        question = question.xreplace(_observed_values(find))
    found = solver(replace(find, question=question, model=find.model.assuming(*provisos)))
    provisos = assumed(find.model).irredundant((*provisos, *found.provisos))
    return replace(found, find=find, provisos=tuple(provisos), trace=(*inner, found))


def _outermost(question: sp.Basic) -> list[NamedQuestion]:
    if isinstance(question, NamedQuestion):
        return [question]
    return list(dict.fromkeys(named for part in question.args for named in _outermost(part)))


def _single(found: Answer, name: str) -> sp.Expr:
    if isinstance(found, Value):
        return found.exact
    if isinstance(found, Values) and len(found.exact) == 1 and isinstance(found.exact[0], sp.Expr):
        return found.exact[0]
    raise Undefined(f"`{name}` is not one number, so it cannot be part of a formula", "Ask for it alone.")


def _in_variables(value: sp.Basic, named: NamedQuestion) -> sp.Basic:
    """With the draws and summaries that the symbols of an answer stand for."""
    return value.xreplace({element_symbol(*draw.args): draw for draw in named.atoms(Element)})


def _observed_values(find: Find) -> dict[sp.Basic, sp.Basic]:
    events = (part for seen in find.observations if isinstance(seen, Seen) for part in clauses(seen.event))
    equations = (event for event in events if isinstance(event, sp.Eq) and event.lhs in find.model.owners)
    return {one.lhs: one.rhs for one in equations if one.rhs.free_symbols.isdisjoint(find.model.owners)}
