"""The arguments that methods give in their own words, with what each is given made plain.

A method writes `mode(x)` or `x ~ ...` of the posterior that it was handed. A reader must see `mode(x | D)`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.derivation.stage import Stage
from exactbayes.inference.bayes.conditioning import Reduced
from exactbayes.inference.trace import Reason, Reasoned
from exactbayes.model.answers import Answer, Record, Trace
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.laws import Named
from exactbayes.model.questions import Find, Query


def records_in_full(stage: Stage, trace: Trace, find: Find) -> Iterator[Record]:
    """Each record of this question's trace and of the inner ones, as `flattened` gives them."""
    # A named question sees only the first observations. Any beyond the problem's own are the engine's.
    seen = stage.recorded.answer.find.observations[: len(find.observations)]
    outer = replace(stage, observations=seen, held=())
    inner = outer.within(find.question) if isinstance(find.question, Query) else outer
    for record in trace:
        if isinstance(record, Answer):
            yield from records_in_full(stage, record.trace, record.find)
        elif isinstance(record, Reasoned):
            given = outer if isinstance(record, Reduced) else inner  # a reduction names the question's conditions
            record = replace(record, lines=tuple(_in_full(given, line) for line in record.lines))
        yield record


def _in_full(stage: Stage, line: Reason) -> Reason:
    left = line.left
    if left is None:
        return line
    if line.relation == "~" and not left.has(Query):
        subjects = left if isinstance(left, sp.Tuple) else [left]
        arguments = line.right.arguments if isinstance(line.right, Named) else ()
        unknowns = [x for x in stage.graph.parts(*arguments) if x not in subjects]
        seen = {x for observation in stage.observations for x in symbols_of(observation)}
        left = Query(Ask.DISTRIBUTION, subjects, held=[x for x in unknowns if seen.isdisjoint(x.free_symbols)])
    if isinstance(left, Query) and not left.ask.record.of_answers:
        stage = replace(stage, held=tuple(x for x in stage.held if x not in (*left.held, *left.subjects)))
    return line._replace(left=stage.in_full(left))
