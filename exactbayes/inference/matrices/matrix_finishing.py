"""From what was found in the normal form, or by the scalar engine in letters, to an answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy as sp

from exactbayes.calculus.matrices.letters import Matrix
from exactbayes.calculus.proving.domains import NOT_REAL
from exactbayes.calculus.proving.facts import Facts
from exactbayes.inference.matrices.matrix_terms import Terms
from exactbayes.inference.results import no_value
from exactbayes.model.answers import Answer, Distribution, Range, Value, Values
from exactbayes.model.laws import transformed
from exactbayes.model.questions import Find


def concluded(
    kind: Callable[..., Answer], find: Find, terms: Terms, *values: Any, facts: Facts | None = None
) -> Answer:
    provisos = terms.stated_all(terms.needed_provisos())
    known = terms.stated_all((*terms.known.facts.conditions, *(facts.conditions if facts else ())))
    known = tuple(fact for fact in known if not fact.has(sp.Product))  # the prover would take its index for a symbol
    context = {"facts": Facts(known), "provisos": provisos, "remarks": find.model.remarks, "trace": tuple(terms.trace)}
    return kind(*values, find=find, **context)


def valued(find: Find, terms: Terms, value: Matrix | sp.Expr) -> Answer:
    stated = terms.stated(value if isinstance(value, Matrix) else terms.tidied(value))
    if stated.has(*NOT_REAL):
        raise no_value()
    if isinstance(stated, sp.Tuple):
        return concluded(Values, find, terms, tuple(stated))
    return concluded(Value, find, terms, stated)


def with_matrices(find: Find, terms: Terms, found: Answer) -> Answer:
    """An answer of the scalar engine, with matrices for its letters."""
    meanings = {letter: terms.stated(letter) for letter in terms.letters}

    def full(value: sp.Basic) -> sp.Basic:
        return value.xreplace(meanings)

    match found:
        case Value():
            found = replace(found, exact=full(found.exact), sides=())
        case Values():
            found = replace(found, exact=tuple(map(full, found.exact)))
        case Range():
            found = replace(found, low=full(found.low), high=full(found.high))
        case Distribution():
            laws: list[Any] = [law and transformed(law, full) for law in (found.law, found.compound)]
            found = replace(found, marginal=found.marginal.substituted(meanings), law=laws[0], compound=laws[1])
    context = concluded(Answer, find, terms, facts=found.facts)
    remarks = (*context.remarks, *found.remarks)
    return replace(
        found, find=find, facts=context.facts, provisos=context.provisos, remarks=remarks, trace=context.trace
    )
