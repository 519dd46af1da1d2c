"""The conditionals of the unknowns that a sampler adds for each draw: a mixture's label, and a probit's utility.

A label has a weight for each of its values, such as w exp(-(y - mu)²/2), and its probabilities are the weights over
their total. A utility keeps its normal law, on the side of the threshold that was observed.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Protocol

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, indicator
from exactbayes.calculus.proving.relations import negated
from exactbayes.derivation import plate_terms
from exactbayes.derivation.plate_terms import Factor, Powers
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, Work
from exactbayes.derivation.written import (
    Over,
    Plus,
    Standard,
    Times,
    agrees,
    meaning,
)
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.inference.restating.shorthands import shorthand
from exactbayes.model.answers import Distribution
from exactbayes.model.laws import Named, Point
from exactbayes.model.questions import Query


class Held(Protocol):
    """An unknown, and the factors that hold it."""

    stage: Stage
    situation: Situation
    x: sp.Expr
    name: sp.Symbol
    left: Query
    factors: list[Factor]


def by_weights(
    held: Held, values: Sequence[sp.Expr], rule: Line, found: Distribution | None
) -> Generator[Work, None, dict[sp.Expr, sp.Expr]]:
    """Returns the probability of each value, in the letters of the weights."""
    if not all(one.has_one_range for one in held.factors[1:]):
        raise NotRecorded
    each = [[power for one in held.factors for power in _at(held, one, value)] for value in values]
    common = [power for power in dict.fromkeys(each[0]) if all(power in powers for powers in each)]
    weights = []
    for powers in each:
        for power in common:
            powers.remove(power)
        numbers = [power for power in powers if power[0] is not sp.E and sp.Mul(*power).is_number]
        formula = plate_terms.written([power for power in powers if power not in numbers])
        weight = Times(*(base**exponent for base, exponent in numbers), *([formula] if formula != 1 else []))
        weights.append(plate_terms.in_symbols(weight, held.name))
    if found:
        masses = [found.marginal.atoms.get((value,), sp.S.Zero) for value in values]
        crossed = zip(weights, masses, strict=True)
        if not all(agrees(one * masses[-1], meaning(weights[-1]) * mass, found.facts) for one, mass in crossed):
            raise NotRecorded
    yield Calculation(held.left, [rule])
    but = ", and leave out the factors that all share" if common else ""
    yield Note("Put in each value of ", held.x, f"{but}. That gives the weights")
    stem = held.stage.unused("qrc")
    letters = [shorthand(f"{stem}_{value}", meaning(weight)) for value, weight in zip(values, weights, strict=True)]
    for letter, weight in zip(letters, weights, strict=True):
        yield Calculation(letter, [Line(weight)])
    shares = {value: Over(letter, Plus(*letters)) for value, letter in zip(values, letters, strict=True)}
    if found:
        for (value,), mass in found.marginal.atoms.items():
            if mass.free_symbols:
                held.stage.restate(mass, shares[value])
        yield Note("Each probability is its weight over their total.")
    return shares


def _at(held: Held, factor: Factor, value: sp.Expr) -> Powers:
    there = plate_terms.at_value(held.situation, factor, held.x, value)
    if there.loops or len(there.laws) != 1 or there.laws[0][0] is not sp.true:
        raise NotRecorded
    return [(base, exponent) for base, exponent in there.powers(there.laws[0][1]) if base != 1]


def truncated(held: Held, rule: Line) -> Steps:
    own, *others = held.factors
    match [list(one.laws) for one in held.factors]:
        case [[(sp.true, Named(family, (mean, variance)))], [(sp.true, Point(Choice() as choice))]]:
            test, *outcomes = choice.args
        case _:
            raise NotRecorded
    is_bound = isinstance(test, sp.Gt | sp.Ge | sp.Lt | sp.Le) and test.lhs == held.x and not test.rhs.has(held.x)
    if family.name != "Normal" or not is_bound or others[0].loops or sp.Tuple(*outcomes).free_symbols:
        raise NotRecorded
    [seen], [draw] = others[0].values, others[0].cell.own
    sides = [(side, x) for side, x in zip((test, negated(test)), outcomes, strict=True) if seen in (draw, x)]
    if not sides:
        raise NotRecorded
    inside = sides[0][0] if len(sides) == 1 else sp.Eq(draw, choice, evaluate=False)
    kernel = plate_terms.written(plate_terms.holding(own.powers(own.laws[0][1]), held.x))
    formula = Times(kernel, indicator(inside)) if len(sides) == 1 else None
    yield Calculation(held.left, [rule, *([Line(formula, "put in each law", proportional=True)] if formula else [])])
    normal: list[Word] = ["normal with mean ", mean, " and variance ", variance]
    yield Note(
        "The first factor is ",
        *normal,
        ". The second is 1 if ",
        held.x,
        " is on the side that ",
        draw,
        " says, and 0 if not.",
    )
    for side, outcome in sides:
        gap = mean - test.rhs if side.gts == held.x else test.rhs - mean
        mass = Standard(gap / held.stage.tidy(sp.sqrt(variance)))
        given = sp.Eq(draw, outcome, evaluate=False)
        yield Note("For ", given, " the normal is truncated to ", side, ", where it has the mass ", mass, ".")
    yield Note("Dividing by that mass gives the conditional:")
