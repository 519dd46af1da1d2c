"""Which curves an answer calls for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.numerics import balls
from exactbayes.derivation.graph import Graph
from exactbayes.errors import ExactBayesError, Unsupported, located
from exactbayes.inference.bayes.likelihoods import likelihood
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.questions import answering
from exactbayes.model.answers import Answer, Distribution, Marginal, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.model import Observation, Sample
from exactbayes.model.questions import Find, Query
from exactbayes.model.sequences import Aggregate, Element
from exactbayes.render.documents.answer_blocks import Writer
from exactbayes.render.figures.axes import Layer, Region, panel
from exactbayes.render.figures.description import LIKELIHOOD, MOST_LOOKS, POSTERIOR, PRIOR, Caption, Panel, looks
from exactbayes.render.figures.shapes import Shape, as_float
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.decimals import decimal, is_numeric
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.printing import form_of
from exactbayes.render.formulas.question_forms import law_form
from exactbayes.render.style import Style

_MOST_PANELS = 12
_OF_LIKELIHOOD = (Ask.LIKELIHOOD, Ask.MLE)


def is_pictured(answer: Answer) -> bool:
    """Whether it is a distribution or a likelihood, or an interval or a probability under one."""
    return bool(_subjects(answer))


def panels_of(answer: Answer) -> list[Panel]:
    """One panel for each variable that the answer is about."""
    with located(answer.find.place):
        return [_panel(answer, subject) for subject in _drawable(answer)]


def panel_of(answer: Answer) -> Panel:
    if len(_subjects(answer)) > 1:
        raise Unsupported("one panel shows one variable", "Ask for each variable by itself.", answer.find.place)
    return panels_of(answer)[0]


def overlay(answers: Sequence[Answer]) -> Panel:
    """The distributions of all these answers on one axis."""
    asked = [(subject, answer) for answer in answers for subject in _drawable(answer)]
    if len(asked) > MOST_LOOKS:
        raise Unsupported(f"at most {MOST_LOOKS} distributions can be told apart on one axis", "Ask for fewer.")
    is_one = len({subject for subject, _ in asked}) == 1
    layers = []
    for (subject, answer), look in zip(asked, looks(len(asked)), strict=True):
        find = answer.find
        name = (_stage(find.observations),) if is_one else (form_of(subject),)
        if find.question.given is not sp.true:
            name = (Writer(find, Style()).as_typed.whole(Query(Ask.DISTRIBUTION, [subject], find.question.given)),)
        if find.question.ask in _OF_LIKELIHOOD:
            layers.append(Layer(_likelihood(find, subject), (*name, ": likelihood, scaled"), look, scaled=True))
        else:
            distribution = _marginal(answer, subject)
            layers.append(Layer(_shape(distribution), (*name, *_named(distribution)), look))
    return panel(layers, _x_caption(asked[0][1].find, asked[0][0]) if is_one else ("value",))


def updates(answer: Answer) -> list[Panel]:
    """For each variable, its distribution after each observation; of many, after some evenly spaced ones."""
    stages = _stages(answer.find.observations)
    panels = []
    for subject in _drawable(answer):
        layers = []
        for stage, look in zip(stages, looks(len(stages)), strict=True):
            is_last = look is POSTERIOR
            with suppress(*() if is_last else (ExactBayesError,)):  # an early posterior may be improper
                found = _distribution(answer.find, subject, stage)
                layers.append(Layer(_shape(found), (_stage(stage), *_named(found)), look, leads=is_last))
        panels.append(panel(layers, _x_caption(answer.find, subject)))
    return panels


def _subjects(answer: Answer) -> tuple[sp.Expr, ...]:
    question = answer.find.question
    if not (isinstance(question, Query) and isinstance(answer, Distribution | Value | Values)):
        return ()
    if question.ask in (Ask.DISTRIBUTION, Ask.DENSITY, *_OF_LIKELIHOOD):
        return question.subjects
    if question.ask in (Ask.INTERVAL, Ask.HDI):
        return question.subjects[:1]
    if question.ask == Ask.PROBABILITY:
        sides = {side for relation in question.subjects[0].atoms(sp.Rel) for side in relation.args}
        unknowns = tuple(side for side in sides if side.free_symbols)
        symbols = tuple(question.subjects[0].free_symbols)
        if len(unknowns) > 1 and len(symbols) == 1 and not question.has(Element, Aggregate):
            return symbols
        return unknowns if len(unknowns) == 1 else ()
    return ()


def _drawable(answer: Answer) -> tuple[sp.Expr, ...]:
    subjects, place = _subjects(answer), answer.find.place
    if not subjects:
        raise Unsupported("this answer has no picture", "Ask for a distribution, as in `find theta`.", place)
    if len(subjects) > _MOST_PANELS:
        raise Unsupported(f"at most {_MOST_PANELS} variables are drawn for one question", "Ask for fewer.", place)
    return subjects


def _distribution(find: Find, subject: sp.Expr, observations: tuple[Observation, ...]) -> Distribution:
    question = Query(Ask.DISTRIBUTION, [subject], find.question.given, find.question.held)
    found = answering.answer(replace(find, question=question, observations=observations))
    assert isinstance(found, Distribution)
    return found


def _marginal(answer: Answer, subject: sp.Expr) -> Distribution:
    if (
        isinstance(answer, Distribution)
        and answer.find.question.ask == Ask.DISTRIBUTION
        and len(_subjects(answer)) == 1
    ):
        return answer
    return _distribution(answer.find, subject, answer.find.observations)


def _shape(distribution: Distribution) -> Shape:
    with located(distribution.find.place):
        return _shape_in(distribution.marginal, distribution.find)


def _shape_in(marginal: Marginal, find: Find) -> Shape:
    (variable,) = marginal.variables
    if variable in find.model.events:
        outcomes = reversed(marginal.atoms.items())
        marginal = replace(marginal, atoms={(_outcome(variable, *key),): p for key, p in outcomes})
    return Shape(marginal)


def _outcome(event: sp.Symbol, value: sp.Expr) -> Label:
    return Label(event.name if value == 1 else f"not {event.name}")


def _named(distribution: Distribution, lead: str = ": ") -> Caption:
    """The family, if it is short enough for a legend."""
    if not distribution.law or distribution.marginal.variables[0] in distribution.find.model.events:
        return ()
    form = law_form(distribution.law, Writer(distribution.find, Style()).as_measured)
    return (lead, form) if len(text(form)) <= 44 else ()


def _x_caption(find: Find, subject: sp.Expr) -> Caption:
    return () if subject in find.model.events else (form_of(subject),)


def _panel(answer: Answer, subject: sp.Expr) -> Panel:
    find = answer.find
    if find.question.ask in _OF_LIKELIHOOD:
        shape = _likelihood(find, subject)
        is_tiny = not -9 < shape.peak < 9
        shape.unit = shape.peak * is_tiny
        y_caption = "likelihood" + " / its maximum" * is_tiny
        return panel([Layer(shape, (), POSTERIOR)], _x_caption(find, subject), None, y_caption)
    posterior = _marginal(answer, subject)
    layers = [Layer(_shape(posterior), _named(posterior, ""), POSTERIOR)]
    if find.observations or find.question.given is not sp.true:
        layers = list(_update(find, subject, layers[0].shape, _named(posterior)))
    return panel(layers, _x_caption(find, subject), _region(answer, subject))


def _update(find: Find, subject: sp.Expr, posterior: Shape, family: Caption) -> Iterator[Layer]:
    """The prior and the likelihood, where each can be drawn, and then the posterior."""
    graph, seen = Graph(find.model), find.observations
    owner = find.model.owners.get(graph.symbol(subject))
    is_drawn = bool(seen and owner and not owner.defined)
    is_cause = subject in find.model.events or (is_drawn and subject in graph.behind(seen))
    kind = " predictive" * (is_drawn and not is_cause and not graph.informs(seen, (subject,)))
    with suppress(ExactBayesError):
        prior = _distribution(replace(find, question=Query(Ask.DISTRIBUTION, [subject])), subject, ())
        yield Layer(_shape(prior), (f"prior{kind}", *_named(prior)), PRIOR, leads=False)
    name = f"posterior{kind}"
    if is_cause:
        with suppress(ExactBayesError):
            if (shape := _likelihood(find, subject)).is_multiple_of(posterior):
                name = "scaled likelihood and posterior"
            else:
                yield Layer(shape, ("likelihood, scaled",), LIKELIHOOD, leads=False, scaled=True)
    yield Layer(posterior, (name, *family), POSTERIOR)


def _likelihood(find: Find, subject: sp.Expr) -> Shape:
    posterior = Posterior(find.model, find.observations)
    if find.question.given is not sp.true:
        posterior = posterior.given(find.question.given)
    return _shape_in(likelihood(posterior, (subject,)).value, find)


def _region(answer: Answer, subject: sp.Expr) -> Region | None:
    question, writer = answer.find.question, Writer(answer.find, Style())
    if isinstance(answer, Values):
        ends = [as_float(end) for end in answer.exact]
        pairs = list(zip(ends[::2], ends[1::2], strict=True))
        digits = [f.number(_telling(end, answer.exact)) for end in answer.exact]
        spans = [f.Group("[", (low, high), "]") for low, high in zip(digits[::2], digits[1::2], strict=True)]
        kind = "highest-density region" if len(spans) > 1 else "HDI" if question.ask == Ask.HDI else "interval"
        level = decimal(100 * question.subjects[1], 6)
        caption: Caption = (f"{level}% {kind}: ", f.joined(",", *spans))
        return Region(lambda x: any(low <= as_float(x) <= high for low, high in pairs), caption, ends)
    if isinstance(answer, Value) and question.ask == Ask.PROBABILITY and subject not in answer.find.model.events:
        (event,) = question.subjects
        sides = [side for relation in event.atoms(sp.Rel) for side in relation.args if is_numeric(side)]
        size = decimal(answer.exact, 4, is_chance=True) or "?"
        sign = "=" if answer.exact.is_Rational and size == balls.decimal(answer.exact, 20) else "≈"
        caption = (f.joined(sign, writer.as_typed.whole(question), f.number(size)),)
        return Region(lambda x: event.xreplace({subject: x}) is sp.true, caption, [as_float(side) for side in sides])
    return None


def _telling(end: sp.Expr, ends: Sequence[sp.Expr]) -> str:
    """Enough digits to tell the ends of an interval apart."""
    digits = next((n for n in range(3, 20) if len({decimal(other, n - 1) for other in ends}) == len(set(ends))), 20)
    return decimal(end, digits) or "?"


def _count(observations: tuple[Observation, ...]) -> int:
    return sum(len(seen.columns[0]) if isinstance(seen, Sample) else 1 for seen in observations)


def _stage(observations: tuple[Observation, ...]) -> str:
    count = _count(observations)
    return f"after {count:,} observation{'s' * (count > 1)}" if count else "prior"


def _stages(observations: tuple[Observation, ...]) -> list[tuple[Observation, ...]]:
    """From no observations to all of them: line by line, or draw by draw if that makes few enough."""
    total, lines = _count(observations), len(observations)
    counts = [_count(observations[:line]) for line in range(lines + 1)]
    if total <= 6 or lines == 1:
        counts = list(range(total + 1))
    steps = len(counts) - 1
    return [
        _first(observations, counts[i])
        for i in (range(steps + 1) if steps <= 6 else (steps * n // 4 for n in range(5)))
    ]


def _first(observations: tuple[Observation, ...], count: int) -> tuple[Observation, ...]:
    kept: list[Observation] = []
    for seen in observations:
        if count > 0:
            kept.append(
                replace(seen, columns=tuple(c[:count] for c in seen.columns)) if isinstance(seen, Sample) else seen
            )
        count -= _count((seen,))
    return tuple(kept)
