"""Which curves an answer calls for, and the further questions that give them.

A posterior is shown with its prior and its likelihood, so those are solved here. After `p ~ Beta(2, 5)` and 14 heads in
20, `find hdi(p, 95%)` gives Beta(2, 5), the likelihood and Beta(16, 11), with the interval shaded.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.cutoffs import MOST_PLOTTED_VARIABLES
from exactbayes.derivation.dependency_graph import DependencyGraph
from exactbayes.errors import ExactBayesError, Unsupported, located
from exactbayes.inference.bayes.likelihoods import likelihood
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions import answering
from exactbayes.model.answers import Answer, Distribution, Marginal, Value, Values
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.matrices import holds_matrices
from exactbayes.model.model import Observation, ObservedSample
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import Aggregate, Element, Slice, declared_symbol
from exactbayes.plotting.sampling import Shape, as_float


@dataclass
class Curve:
    distribution: Distribution
    shape: Shape


@dataclass
class UpdateCurves:
    """What led to a posterior. A prior or a likelihood that cannot be drawn is None."""

    is_predictive: bool
    prior: Curve | None = None
    likelihood: Shape | None = None
    coincide: bool = False
    """Whether the scaled likelihood is left out because it would lie on the posterior."""


@dataclass
class Shading:
    """The values under a curve that an answer is about."""

    holds: Callable[[sp.Expr], bool]
    edges: list[float]


def is_pictured(answer: Answer) -> bool:
    """Whether it is a distribution or a likelihood, or an interval or a probability under one."""
    return bool(_subjects(answer))


def _subjects(answer: Answer) -> tuple[sp.Expr, ...]:
    question = answer.find.question
    if not (isinstance(question, Query) and isinstance(answer, Distribution | Value | Values)):
        return ()
    record = question.ask.record
    if any(subject.is_Matrix or isinstance(subject, Slice) for subject in question.subjects):
        return ()
    if record.states_law or record.of_data:
        return question.subjects
    if record.gives is Gives.INTERVAL:
        return question.subjects[:1]
    if record.gives is Gives.CHANCE and question.subjects:
        sides = {side for relation in question.subjects[0].atoms(sp.Rel) for side in relation.args}
        unknowns = tuple(side for side in sides if side.free_symbols)
        symbols = tuple(question.subjects[0].free_symbols)
        if len(unknowns) > 1 and len(symbols) == 1 and not question.has(Element, Aggregate):
            return symbols
        return unknowns if len(unknowns) == 1 else ()
    return ()


def drawable(answer: Answer) -> tuple[sp.Expr, ...]:
    """The variables that the answer is about, each of which gets a panel."""
    subjects, place = _subjects(answer), answer.find.place
    if not subjects:
        raise Unsupported("this answer has no picture", "Ask for a distribution, as in `find theta`.", place)
    if len(subjects) > MOST_PLOTTED_VARIABLES:
        cause = f"at most {MOST_PLOTTED_VARIABLES} variables are drawn for one question"
        raise Unsupported(cause, "Ask for fewer.", place)
    return subjects


def _solved(find: Find, subject: sp.Expr, observations: tuple[Observation, ...]) -> Curve:
    question = Query(Ask.DISTRIBUTION, [subject], find.question.given, find.question.held)
    found = answering.answer(replace(find, question=question, observations=observations))
    assert isinstance(found, Distribution)
    return _curve(found)


def posterior_of(answer: Answer, subject: sp.Expr) -> Curve:
    """The distribution of one of the answer's variables."""
    is_asked = answer.find.question.ask is Ask.DISTRIBUTION and len(_subjects(answer)) == 1
    if isinstance(answer, Distribution) and is_asked:
        return _curve(answer)
    return _solved(answer.find, subject, answer.find.observations)


def _curve(distribution: Distribution) -> Curve:
    with located(distribution.find.place):
        return Curve(distribution, _shape_in(distribution.marginal, distribution.find))


def _shape_in(marginal: Marginal, find: Find) -> Shape:
    (variable,) = marginal.variables
    if variable in find.model.events:
        outcomes = reversed(marginal.atoms.items())
        marginal = replace(marginal, atoms={(_outcome(variable, *key),): p for key, p in outcomes})
    return Shape(marginal)


def _outcome(event: sp.Symbol, value: sp.Expr) -> Label:
    return Label(event.name if value == 1 else f"not {event.name}")


def update_of(find: Find, subject: sp.Expr, posterior: Shape) -> UpdateCurves:
    graph, seen = DependencyGraph(find.model), find.observations
    owner = find.model.owners.get(declared_symbol(subject))
    is_drawn = bool(seen and owner and not owner.defined)
    is_cause = subject in find.model.events or (is_drawn and subject in graph.behind(seen))
    update = UpdateCurves(is_predictive=is_drawn and not is_cause and not graph.informs(seen, (subject,)))
    with suppress(ExactBayesError):
        update.prior = _solved(replace(find, question=Query(Ask.DISTRIBUTION, [subject])), subject, ())
    if is_cause:
        with suppress(ExactBayesError):
            shape = likelihood_of(find, subject)
            update.coincide = shape.is_multiple_of(posterior)
            update.likelihood = None if update.coincide else shape
    return update


def likelihood_of(find: Find, subject: sp.Expr) -> Shape:
    if holds_matrices(find):
        raise Unsupported("a likelihood in matrices is not drawn", "Ask for a distribution.")
    posterior = Posterior(find.model, find.observations)
    if find.question.given is not sp.true:
        posterior = posterior.given(find.question.given)
    return _shape_in(likelihood(posterior, (subject,)).value, find)


def shading_of(answer: Answer, subject: sp.Expr) -> Shading | None:
    """The interval that the answer is, or the event that it is the probability of."""
    question = answer.find.question
    if isinstance(answer, Values):
        ends = [as_float(end) for end in answer.exact]
        pairs = list(zip(ends[::2], ends[1::2], strict=True))
        return Shading(lambda x: any(low <= as_float(x) <= high for low, high in pairs), ends)
    if question.ask.gives is Gives.CHANCE and subject not in answer.find.model.events:
        event = question.subjects[0]
        sides = [side for relation in event.atoms(sp.Rel) for side in relation.args]
        edges = sorted(as_float(side) for side in sides if not (side.free_symbols or isinstance(side, Label)))
        return Shading(lambda x: event.xreplace({subject: x}) is sp.true, edges)
    return None


def value_count(observations: tuple[Observation, ...]) -> int:
    return sum(len(seen.columns[0]) if isinstance(seen, ObservedSample) else 1 for seen in observations)


def stages_of(find: Find, subject: sp.Expr) -> list[tuple[int, Curve | None]]:
    """Growing counts of observations, each with the distribution after them if that can be drawn."""
    *early, last = _stages(find.observations)
    curves: list[tuple[int, Curve | None]] = []
    for stage in early:
        curve = None
        with suppress(ExactBayesError):  # an early posterior may be improper
            curve = _solved(find, subject, stage)
        curves.append((value_count(stage), curve))
    return [*curves, (value_count(last), _solved(find, subject, last))]


def _stages(observations: tuple[Observation, ...]) -> list[tuple[Observation, ...]]:
    """From no observations to all of them: line by line, or draw by draw if that makes few enough."""
    total, lines = value_count(observations), len(observations)
    counts = [value_count(observations[:line]) for line in range(lines + 1)]
    if total <= 6 or lines == 1:
        counts = list(range(total + 1))
    steps = len(counts) - 1
    if steps > 6:
        counts = [counts[steps * quarter // 4] for quarter in range(5)]
    return [_first(observations, count) for count in counts]


def _first(observations: tuple[Observation, ...], count: int) -> tuple[Observation, ...]:
    kept: list[Observation] = []
    for seen in observations:
        if count > 0 and isinstance(seen, ObservedSample):
            kept.append(replace(seen, columns=tuple(column[:count] for column in seen.columns)))
        elif count > 0:
            kept.append(seen)
        count -= value_count((seen,))
    return tuple(kept)
