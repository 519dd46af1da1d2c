"""From a result to an answer, and to the record of an inner question."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import NO_VALUE
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.bayes.conditioning import SmallModel
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.validation import validated
from exactbayes.inference.results import Result, no_value
from exactbayes.model.answers import Answer, Listed, Marginal, Record, Trace, Value
from exactbayes.model.laws import Mixture, Named, Truncated, transformed
from exactbayes.model.model import assumed
from exactbayes.model.questions import Find

Kind = TypeVar("Kind", bound=Answer)
Solver = Callable[[Find], Answer]
"""Answers a question by formulas alone. It is handed to the methods that ask other questions."""


@dataclass(frozen=True)
class Remarked(Record):
    """A convention that a value rests on. The answer says it."""

    text: str


def posterior_for(find: Find) -> Result[Posterior]:
    """The posterior that a question is put to, with what its model needs of the symbols to be a distribution."""
    if isinstance(find.model, SmallModel):
        return Result(Posterior(find.model, find.observations), assumed(find.model))
    model, provisos = validated(find.model, find.observations, find.question)
    return Result(Posterior(model, find.observations), assumed(model), tuple(provisos))


def finished(kind: Callable[..., Kind], find: Find, result: Result[object], *remarks: str, **fields: Any) -> Kind:
    """An answer with these fields, which rests on all that the result does."""
    provisos = tuple(assumed(find.model).irredundant(result.provisos))
    said = tuple(dict.fromkeys((*find.model.remarks, *remarks, *_remarked(result.trace))))
    facts = Facts(_in_full(result.facts.conditions))
    fields = {name: _in_full(value) for name, value in (fields | {"provisos": provisos}).items()}
    return kind(find=find, facts=facts, remarks=said, trace=result.trace, **fields)


def _remarked(trace: Trace) -> Iterator[str]:
    for record in trace:
        if isinstance(record, Remarked):
            yield record.text
        elif isinstance(record, Value):
            yield from _remarked(record.trace)


def _in_full(field: Any) -> Any:
    """A field of an answer, with its abbreviations spelt out."""
    match field:
        case sp.Basic():
            return spelt_out(field)
        case tuple():
            return tuple(_in_full(part) for part in field)
        case Span():
            return each_of(field, spelt_out)
        case Marginal():
            spans = (span for piece in field.pieces for span in piece.spans)
            parts = [*field.formulas, *(end for span in spans for end in (span.low, span.high)), *chain(*field.atoms)]
            changed = {part: full for part in parts if not part.is_Rational and (full := spelt_out(part)) is not part}
            return field.substituted(changed) if changed else field
        case Named() | Mixture() | Truncated():
            return transformed(field, spelt_out)
    return field


def recorded(question: sp.Basic, posterior: Posterior, result: Result[sp.Expr]) -> Result[sp.Expr]:
    """The value of an inner question, with its trace gathered under one record that says what was asked."""
    find = Find(question, posterior.model, posterior.observations)
    inner = Value(result.value, find=find, facts=result.facts, provisos=result.provisos, trace=result.trace)
    return replace(result, trace=(inner,))


def tidied(value: sp.Basic, facts: Facts) -> sp.Basic:
    """As an answer shows it. One that is no real number is refused."""
    if isinstance(value, sp.Tuple):
        return sp.Tuple(*(tidied(part, facts) for part in value))
    if value.has(sp.nan, sp.zoo, sp.I) or value is NO_VALUE:
        raise no_value()
    return tidy(value, facts)


def each_of(found: Listed, change: Callable[[sp.Basic], sp.Basic]) -> Listed:
    if isinstance(found, Span):
        return replace(found, low=change(found.low), high=change(found.high))
    return tuple(map(change, found))
