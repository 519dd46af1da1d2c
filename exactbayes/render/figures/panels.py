"""An answer's curves as panels, each with its caption and its look."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy as sp

from exactbayes.calculus.numerics import balls
from exactbayes.errors import Unsupported, located
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Find, Query
from exactbayes.plotting import answer_curves
from exactbayes.render.documents.answer_writer import AnswerWriter
from exactbayes.render.documents.number_writer import LONGEST_FRACTION
from exactbayes.render.documents.style import Style
from exactbayes.render.figures.axes import Layer, panel
from exactbayes.render.figures.description import LIKELIHOOD, MOST_LOOKS, POSTERIOR, PRIOR, Caption, Panel, looks
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.decimals import decimal
from exactbayes.render.formulas.notation import notation_of
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.printing import form_of
from exactbayes.render.formulas.rounded_forms import FEW_DIGITS


def panels_of(answer: Answer) -> list[Panel]:
    """One panel for each variable that the answer is about."""
    with located(answer.find.place):
        return [_panel(answer, subject) for subject in answer_curves.drawable(answer)]


def overlay(answers: Sequence[Answer]) -> Panel:
    """The distributions of all these answers on one axis."""
    asked = [(subject, answer) for answer in answers for subject in answer_curves.drawable(answer)]
    if len(asked) > MOST_LOOKS:
        raise Unsupported(f"at most {MOST_LOOKS} distributions can be told apart on one axis", "Ask for fewer.")
    is_one = len({subject for subject, _ in asked}) == 1
    layers = []
    for (subject, answer), look in zip(asked, looks(len(asked)), strict=True):
        find = answer.find
        name = (
            _stage(answer_curves.value_count(find.observations))
            if is_one
            else form_of(subject, notation_of(find.model))
        )
        if find.question.given is not sp.true:
            name = AnswerWriter(find, Style()).as_typed.whole(Query(Ask.DISTRIBUTION, [subject], find.question.given))
        if find.question.ask.record.of_data:
            layers.append(
                Layer(answer_curves.likelihood_of(find, subject), (name, ": likelihood, scaled"), look, scaled=True)
            )
        else:
            curve = answer_curves.posterior_of(answer, subject)
            layers.append(Layer(curve.shape, (name, *_family(curve)), look))
    return panel(layers, _x_caption(asked[0][1].find, asked[0][0]) if is_one else ("value",))


def updates(answer: Answer) -> list[Panel]:
    """For each variable, its distribution after each observation; of many, after some evenly spaced ones."""
    panels = []
    for subject in answer_curves.drawable(answer):
        stages = answer_curves.stages_of(answer.find, subject)
        layers = [
            Layer(curve.shape, (_stage(count), *_family(curve)), look, leads=look is POSTERIOR)
            for (count, curve), look in zip(stages, looks(len(stages)), strict=True)
            if curve
        ]
        panels.append(panel(layers, _x_caption(answer.find, subject)))
    return panels


def _family(curve: answer_curves.Curve, lead: str = ": ") -> Caption:
    """The curve's family, if it is short enough for a legend."""
    found = curve.distribution
    if not found.law or found.marginal.variables[0] in found.find.model.events:
        return ()
    writer = AnswerWriter(found.find, Style())
    writer.longest_fraction, writer.most_digits = LONGEST_FRACTION, FEW_DIGITS
    form, is_rounded = writer.law(found.law)
    return (f"{lead}about " if is_rounded else lead, form) if len(text(form)) <= 44 else ()


def _x_caption(find: Find, subject: sp.Expr) -> Caption:
    return () if subject in find.model.events else (form_of(subject, notation_of(find.model)),)


def _stage(count: int) -> str:
    return {0: "prior", 1: "after 1 observation"}.get(count, f"after {count:,} observations")


def _panel(answer: Answer, subject: sp.Expr) -> Panel:
    find = answer.find
    if find.question.ask.record.of_data:
        shape, y_caption = answer_curves.likelihood_of(find, subject), "likelihood"
        if not -9 < shape.peak < 9:
            shape.unit, y_caption = shape.peak, "likelihood / its maximum"
        return panel([Layer(shape, (), POSTERIOR)], _x_caption(find, subject), None, y_caption)
    posterior = answer_curves.posterior_of(answer, subject)
    layers = [Layer(posterior.shape, _family(posterior, ""), POSTERIOR)]
    if find.observations or find.question.given is not sp.true:
        layers = list(_update_layers(answer_curves.update_of(find, subject, posterior.shape), posterior))
    shading = answer_curves.shading_of(answer, subject)
    drawn = panel(layers, _x_caption(find, subject), shading)
    if shading:
        drawn.shade_caption = _shade_caption(answer)
    return drawn


def _update_layers(update: answer_curves.UpdateCurves, posterior: answer_curves.Curve) -> Iterator[Layer]:
    kind = " predictive" if update.is_predictive else ""
    if update.prior:
        yield Layer(update.prior.shape, (f"prior{kind}", *_family(update.prior)), PRIOR, leads=False)
    if update.likelihood:
        yield Layer(update.likelihood, ("likelihood, scaled",), LIKELIHOOD, leads=False, scaled=True)
    name = "scaled likelihood and posterior" if update.coincide else f"posterior{kind}"
    yield Layer(posterior.shape, (name, *_family(posterior)), POSTERIOR)


def _shade_caption(answer: Answer) -> Caption:
    question = answer.find.question
    if isinstance(answer, Value):
        size = decimal(answer.exact, 4, is_chance=True) or "?"
        sign = "=" if answer.exact.is_Rational and size == balls.decimal(answer.exact, 20) else "≈"
        return (f.joined(sign, AnswerWriter(answer.find, Style()).as_typed.whole(question), f.number(size)),)
    assert isinstance(answer, Values)
    digits = _telling_digits(answer.exact)
    ends = [f.number(decimal(end, digits) or "?") for end in answer.exact]
    spans = [f.Group("[", pair, "]") for pair in zip(ends[::2], ends[1::2], strict=True)]
    kind = question.ask.record.letter or "interval"
    if len(spans) > 1 and question.ask is Ask.HDI:  # several pieces are no interval
        kind = "highest-density region"
    level = question.ask.level_among(question.subjects)
    percent = "" if level is None else f"{decimal(100 * level, 6)}% "
    return f"{percent}{kind}: ", f.joined(",", *spans)


def _telling_digits(ends: Sequence[sp.Expr]) -> int:
    """One more digit than it takes to tell the ends of an interval apart."""
    return next((n for n in range(3, 20) if len({decimal(end, n - 1) for end in ends}) == len(set(ends))), 20)
