"""Full conditionals, and models with groups: which of their presentations fits a question."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.derivation.attempts import attempt, optional
from exactbayes.derivation.presentations.number_steps import value_steps
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Steps
from exactbayes.inference.bayes.conditioning import Reduced
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.matrices import holds_matrices
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element, GroupElement, declared_symbol
from exactbayes.model.shares import share_count


def steps(stage: Stage, answer: Answer) -> Steps:
    query = answer.find.question
    if not isinstance(query, Query) or not _has_levels(stage) or holds_matrices(answer.find):
        raise NotRecorded
    for presentation in _presentations(stage.within(query), query, answer):
        if found := attempt(stage.memory, presentation):
            yield from found
            return
    raise NotRecorded


def _has_levels(stage: Stage) -> bool:
    """Whether draws depend on other draws, or are given; or the engine went by the factors that matter."""
    is_linked = any(map(stage.graph.is_linked, stage.model.owners))
    return is_linked or bool(stage.records(Reduced)) or _has_shares(stage)


def _has_shares(stage: Stage) -> bool:
    """Whether a Dirichlet vector has a size that is no number."""
    return any(share_count(case.law) is not None for one in stage.model.variables for case in one.all_cases[:1])


def _presentations(stage: Stage, query: Query, answer: Answer) -> Iterator[Steps]:
    from exactbayes.derivation.presentations import (  # most models have no levels
        class_counts,
        group_moments,
        hyperparameters,
    )

    if not sp.Tuple(*query.subjects).has(Query) and not query.ask.record.ignores_data:
        yield class_counts.steps(stage, query, answer)
        yield class_counts.given_labels(stage, query, answer)
        yield _full_conditional(stage, query, answer)
        yield group_moments.steps(stage, query, answer)
    yield _pooled(stage, query, answer)
    yield hyperparameters.steps(stage, query, answer)


def _full_conditional(stage: Stage, query: Query, answer: Answer) -> Steps:
    from exactbayes.derivation.presentations.full_conditionals import FullConditional

    parts = stage.graph.parts(*query.subjects)
    if len(parts) != 1 or query.ask.record.of_data or query.ask.record.of_answers:
        raise NotRecorded
    if declared_symbol(parts[0]) not in stage.model.owners or stage.model.events or _has_shares(stage):
        raise NotRecorded
    is_reduced = bool(stage.records(Reduced))
    has_draws = sp.Tuple(*parts, *stage.held).has(Element, GroupElement)
    if not (is_reduced or (has_draws and not stage.graph.is_discrete(*parts))):
        raise NotRecorded  # a few variables make an ordinary update, and a few values a table
    conditional = FullConditional(stage, *parts)
    if isinstance(answer, Distribution) and query.ask is Ask.DISTRIBUTION and query.subjects == parts:
        yield from conditional.steps(answer)
    elif is_reduced or (query.subjects == parts and query.ask in (Ask.MEAN, Ask.VARIANCE)):
        yield from conditional.summarized(query, answer)
    elif isinstance(answer, Value):
        yield from conditional.stated()
        yield from optional(stage.memory, value_steps(stage, query, answer.exact))
    else:
        raise NotRecorded


def _pooled(stage: Stage, query: Query, answer: Answer) -> Steps:
    from exactbayes.derivation.presentations.pooling_steps import Pooling

    if query.ask in (Ask.LIMIT, Ask.LIMIT_OF_LAW):
        subject, symbol, point = query.subjects
        yield from Pooling(stage).limit(subject, symbol, point, answer)
    elif not (query.ask.record.of_data or query.ask.record.of_answers or query.ask.record.ignores_data):
        yield from Pooling(stage).steps(query, answer)
