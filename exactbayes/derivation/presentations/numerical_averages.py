"""A mean or a probability under a posterior whose normalizing constant is of use only by its digits.

The kernel that the reader has seen is called k, and the average is a ratio: E(θ | D) = ∫θ k(θ)dθ / ∫k(θ)dθ.
The constant of k cancels, so the ratio holds of whichever multiple was shown.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.derivation.presentations.averages import belief, causes
from exactbayes.derivation.presentations.updating import beliefs
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_numerical, is_short, kernel, kind, over, ranges, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Ranges, Steps
from exactbayes.derivation.written import Called, Message, Near, Over, Times
from exactbayes.model.asks import Ask


def is_known_by_digits(value: sp.Expr) -> bool:
    """Whether it is a number whose formula says nothing to a reader."""
    is_long = value.has(sp.Function) and not is_short(value)
    return not value.free_symbols and (is_long or value.has(sp.Integral, sp.hyper, sp.Ei))


def steps(stage: Stage, ask: Ask, subjects: Sequence[sp.Basic], value: sp.Expr) -> Steps:
    """The mean of a function of one unknown, or the probability of a range of it or of an event that it causes."""
    if ask not in (Ask.MEAN, Ask.PROBABILITY) or not stage.observations or stage.model.events:
        raise NotRecorded
    [subject] = subjects
    plain = stage.graph.opened(subject)
    own = stage.graph.parts(plain)
    parts = causes(stage, own) or own
    if len(parts) != 1 or not parts[0].is_Symbol or stage.is_finite(parts) or value.is_Rational or value.is_infinite:
        raise NotRecorded
    if not is_numerical(stage.distribution(*parts)):
        raise NotRecorded
    yield from beliefs(stage, parts)
    left = stage.ask(ask, subject)
    if parts != own:
        formula, given = stage.function(ask, subject, parts), stage.ask(ask, subject, given=parts)
        yield Note("Average over ", *parts, ".", title="Predictive")
        if is_short(formula) and not formula.has(sp.Integral, sp.Sum, Choice):
            yield Calculation(given, [Line(formula, "the law of ", *own)])
        yield from averaged(stage, left, parts[0], value, given)
    elif ask is Ask.MEAN:
        yield from averaged(stage, left, parts[0], value, plain)
    else:
        region = stage.recorded.weights(stage.given(subject).observations, parts).marginal
        if not (piece := single(region)) or piece.formula.has(Choice, Whole):  # the event is no one range
            raise NotRecorded
        yield from averaged(stage, left, parts[0], value, inside=ranges(region, piece))


def averaged(stage: Stage, left: sp.Expr, x: sp.Expr, value: sp.Expr, *factors: sp.Expr, inside: Ranges = ()) -> Steps:
    """`left` as the total of the factors times the kernel of x, `inside` a range, over the kernel's own total."""
    marginal = stage.distribution(x).marginal
    [piece] = marginal.pieces
    where, k = ranges(marginal, piece), Called(kernel(piece.formula, [x]), Message(stage.unused("kgh"), x))
    if stage.memory.is_new("kernel", x, stage.observations):
        density = belief(stage, stage.ask(kind(marginal), x))
        total = "sum" if piece.spans[0].integer else "integral"
        yield Note(
            "Write ", k, " for the kernel of ", density, " above. Divided by its ", total, ", it is the posterior."
        )
    last = Near(value) if is_known_by_digits(value) and not value.has(sp.Integral) else value
    yield Calculation(left, [Line(Over(over(Times(*factors, k), inside or where), over(k, where))), Line(last)])
