"""Modes, quantiles, intervals and other summaries of one distribution."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.calculus.nodes import Choice
from exactbayes.calculus.tidy import tidy
from exactbayes.derivation.averages import belief
from exactbayes.derivation.densities import Update, antiderivative, inside, is_short, kernel, over, ranges
from exactbayes.derivation.finite import MOST_ROWS
from exactbayes.derivation.graph import Parts
from exactbayes.derivation.outline import outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import posterior_of, size, stages, table_of
from exactbayes.derivation.work import Chain, Line, Note, Work
from exactbayes.derivation.written import Area, Called, Minus, Plus, Slope, Times, Typed, likely
from exactbayes.model.answers import Answer, Marginal, Piece, Values
from exactbayes.model.questions import Ask

_MOST_LISTED = 40


def shown(situation: Situation, subjects: Parts) -> Iterator[Work]:
    """The distribution that is summarized."""
    if situation.graph.parts(*subjects) == subjects and stages(situation, subjects):
        yield from posterior_of(situation, subjects)
    elif situation.memory.is_new("posterior", subjects, situation.observations, situation.held):
        count = size(situation, subjects)
        if count is None or count <= MOST_ROWS:
            yield situation.result(situation.distribution(*subjects))


def only_piece(situation: Situation, subjects: Parts) -> tuple[Marginal, Piece] | None:
    """For one variable with a density of one closed formula."""
    if len(subjects) > 1 or size(situation, subjects) is not None:
        return None
    marginal = situation.distribution(*subjects).marginal
    if len(marginal.pieces) != 1 or marginal.atoms or (piece := marginal.pieces[0]).spans[0].integer:
        return None
    return marginal, piece


def mode(situation: Situation, subjects: Parts, found: Answer) -> Iterator[Work]:
    count = size(situation, subjects) if len(subjects) <= 2 else None
    if len(subjects) > 2:
        yield from outline(situation, subjects)
        yield Note("The mode is the combination of values whose joint probability is greatest.", title="Mode")
        return
    yield from shown(situation, subjects)
    if one := only_piece(situation, subjects):
        yield from _peak(situation, situation.ask(Ask.DENSITY, *subjects), *one, found, "Mode")
        return
    yield Note(
        f"Take the value of greatest {'density' if count is None and len(subjects) > 1 else 'probability'}.",
        title="Mode",
    )
    if count is not None and count > MOST_ROWS and isinstance(found, Values) and found.exact[0].is_Integer:
        values = [value for value in (found.exact[0] - 1, found.exact[0], found.exact[-1] + 1)]
        for event in (sp.Eq(subjects[0], value) for value in values):
            yield Chain(situation.chance(event), [Line(situation.value(Ask.PROBABILITY, event))])


def _peak(
    situation: Situation, asked: sp.Expr, marginal: Marginal, piece: Piece, found: Answer, title: str
) -> Iterator[Work]:
    (x,), (span,) = marginal.variables, piece.spans
    shape = kernel(piece.formula, [x])
    if not isinstance(found, Values) or shape.has(Choice, sp.Abs, sp.Max, sp.Min, sp.Integral, sp.Sum) or shape == 1:
        yield Note("Look for the greatest value on the closed range.", title=title)
        return
    facts = inside(situation.facts, ranges(marginal, piece))
    slope = Plus(
        *(tidy(factor.diff(x) / factor, facts) for factor in sorted(sp.Mul.make_args(shape), key=sp.count_ops))
    )
    is_inside = not {span.low, span.high} & set(found.exact)
    if (
        slope.has(sp.Derivative, sp.Subs)
        or not is_short(slope)
        or any(value.has(Choice, sp.Max, sp.Min) for value in found.exact)
    ):
        yield Note("Compare the points where the derivative is 0 with the ends of the range.", title=title)
        return
    yield Note("A function and its logarithm are greatest at the same place.", title=title)
    yield Chain(Slope(asked, x), [Line(slope, "differentiate")])
    yield Note(
        "The greatest value is where this is 0:" if is_inside else "The greatest value is at an end of the range:"
    )


def likelihood(situation: Situation, subjects: Parts) -> Iterator[Work]:
    if table := table_of(situation, subjects):
        yield from table.shown()
    elif pair := stages(situation, subjects):
        yield from outline(situation, subjects)
        yield from Update(situation.after(()), pair[1], subjects).likelihood_shown()


def mle(situation: Situation, subjects: Parts, found: Answer) -> Iterator[Work]:
    yield from likelihood(situation, subjects)
    curve = None if size(situation, subjects) else situation.posterior.likelihood(*subjects)
    if curve and len(subjects) == len(curve.pieces) == 1 and not curve.pieces[0].spans[0].integer:
        asked = likely(situation.after(()).of_data(situation, *subjects))
        yield from _peak(situation, asked, curve, curve.pieces[0], found, "Maximum")
    else:
        yield Note("Take the value with the greatest likelihood.", title="Maximum")


def quantiles(situation: Situation, subject: sp.Expr, levels: dict[sp.Expr, sp.Expr], title: str) -> Iterator[Work]:
    """`levels` has the quantile at each level."""
    yield from shown(situation, (subject,))
    names = (
        [situation.unused("lL"), situation.unused("uU")]
        if len(levels) > 1
        else [situation.unused("mq" if title == "Median" else "qm")]
    )
    if one := only_piece(situation, (subject,)):
        marginal, piece = one
        if len(levels) > 1:
            yield Note("Its ends ", names[0], " and ", names[1], " cut off equal tails, so they solve", title=title)
        else:
            yield Note("It is the value ", names[0], " that solves", title=title)
        (x,), low = marginal.variables, piece.spans[0].low
        for name, (level, value) in zip(names, levels.items(), strict=True):
            end = Called(value, name)
            formula = (
                situation.ask(Ask.DENSITY, subject)
                if len(levels) > 1 or piece.formula.has(sp.Integral, sp.Sum)
                else piece.formula
            )
            by_hand = antiderivative(piece.formula, ranges(marginal, piece))
            lines = [Line(line.value.func(*line.value.args[:3], end), *line.reason) for line in by_hand]
            yield Chain(Area(belief(situation, formula), x, low, end), [*lines, Line(Typed(level))])
        return
    yield Note("A quantile is the least value at which the cumulative probability reaches its level.", title=title)
    for value in levels.values():
        for event in (subject < value, subject <= value) if value.is_Rational else ():
            yield Chain(situation.chance(event), [Line(situation.value(Ask.PROBABILITY, event))])


def hdi(situation: Situation, subject: sp.Expr, level: sp.Expr) -> Iterator[Work]:
    yield from shown(situation, (subject,))
    yield Note(
        "Lower a horizontal line through the distribution until the values above it hold probability ",
        Typed(level),
        ".",
        title="Highest-density region",
    )


def entropy(situation: Situation, subjects: Parts, value: sp.Expr) -> Iterator[Work]:
    yield from shown(situation, subjects)
    marginal = situation.distribution(*subjects).marginal
    yield Note("It is minus the mean of the logarithm of the density or mass, in nats.", title="Entropy")
    if len(marginal.pieces) == 1 and not marginal.atoms:
        density = situation.ask(Ask.DENSITY, *subjects)
        total = Minus(over(Times(density, sp.log(density, evaluate=False)), ranges(marginal, marginal.pieces[0])))
    elif not marginal.pieces and len(marginal.atoms) <= 6:
        total = Plus(*(Minus(Times(Typed(p), sp.log(Typed(p), evaluate=False))) for p in marginal.atoms.values()))
    else:
        return
    yield Chain(situation.ask(Ask.ENTROPY, *subjects), [Line(total, "definition"), Line(value, "simplify")])
