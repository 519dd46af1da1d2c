"""Equations that earlier ones have made possible, or certain.

An observed equation between continuous quantities has a density, which depends on how it is written: that of 2x at 4
is half that of x at 2. But once 2x = 4 has been seen, x = 2 is an ordinary event, whose probability is 1. Weighed as a
second density, it could take the place of the first. So it is restated as a factor that is 1 where it holds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label, indicator
from exactbayes.calculus.algebra.sorting import clauses, in_fixed_order
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.totals import Total
from exactbayes.inference.bayes.weigh import weigh
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.dependencies import ancestry
from exactbayes.model.laws import Point, nested
from exactbayes.model.model import Likelihood, Model, Observation, ObservedSample, Seen, assumed
from exactbayes.model.sequences import Element, declared_symbol


def without_redundancy(model: Model, observations: tuple[Observation, ...]) -> tuple[Observation, ...]:
    """The observations, with a factor for each such equation. As a rule there is none."""
    spelt = tuple(_spelt_out(model, observations))
    events = [seen.event for seen in (*spelt, *_required(model)) if isinstance(seen, Seen)]
    equations = [equation for event in events for equation in _equations(model, event)]
    samples = [seen.symbols[0] for seen in spelt if not isinstance(seen, Seen | Likelihood)]
    if not equations or len(equations) + len(samples) < 2:
        return observations
    sides = [side for equation in equations for side in equation.args if _is_random(model, side)]
    # Values of different draws say nothing of one another.
    if len(sides) == len(equations) and all(_is_drawn(model, x) for x in (*sides, *samples)):
        return observations
    with suppress(Unsupported):
        return _restated(model, spelt) or observations
    return observations


def _required(model: Model) -> list[Seen]:
    return [Seen(required.holds) for required in model.requirements]


@lru_cache(maxsize=256)
def _restated(model: Model, observations: tuple[Observation, ...]) -> tuple[Observation, ...] | None:
    """None if no equation is redundant."""

    def order(seen: Sequence[Observation], under: Model = model) -> int | None:
        return Total.of(weigh(under, tuple(seen), assumed(model))).order

    def has_density(equation: sp.Eq | sp.Ne) -> bool:
        return order([Seen(sp.Eq(*equation.args))], replace(model, requirements=())) != 0

    stated = [part for seen in observations if isinstance(seen, Seen) for part in clauses(seen.event)]
    count = sum(bool(_equations(model, part)) for part in stated)
    total = order(observations)
    if total in (0, count + (order([seen for seen in observations if not isinstance(seen, Seen)]) or 0)):
        return None
    found: list[Observation] = []
    is_changed = False
    for seen in observations:
        if not isinstance(seen, Seen):
            found.append(seen)
            continue
        for part in clauses(seen.event):
            before = order(found) if any(map(has_density, _equations(model, part))) else None
            factor = Likelihood(indicator(part), seen.place)
            if before and before == order([*found, factor]):
                found.append(factor)
                is_changed = True
            else:
                found.append(Seen(part, seen.place))
    return tuple(found) if is_changed else None


def _spelt_out(model: Model, observations: Sequence[Observation]) -> Iterator[Observation]:
    """With an equation for each draw of a sample that an earlier equation may speak of."""
    spoken_of: set[sp.Symbol] = set()
    for seen in observations:
        if isinstance(seen, ObservedSample) and not spoken_of.isdisjoint(seen.symbols):
            for symbol, column in zip(seen.symbols, seen.columns, strict=True):
                yield from (Seen(sp.Eq(Element(symbol, seen.first + k), x), seen.place) for k, x in enumerate(column))
            continue
        yield seen
        sides = list(seen.symbols) if isinstance(seen, ObservedSample) else []
        if isinstance(seen, Seen):
            sides = [side for equation in _equations(model, seen.event) for side in equation.args]
        for side in sides:
            if _is_random(model, side) and not _is_drawn(model, side):
                spoken_of.update(set(ancestry(model, side.free_symbols)) - {side})


def _equations(model: Model, event: Boolean) -> list[sp.Eq | sp.Ne]:
    """Those in the event, or their opposites, that are about something which may be continuous."""
    ranges = ranges_of(model, assumed(model))

    def may_be_continuous(side: sp.Expr) -> bool:
        return _is_random(model, side) and not ranges.of_expression(side).integer

    found = (one for one in event.atoms(sp.Eq, sp.Ne) if not one.has(Label) and isinstance(one.lhs, sp.Expr))
    return [one for one in in_fixed_order(found) if any(map(may_be_continuous, one.args))]


def _is_random(model: Model, value: sp.Basic) -> bool:
    return any(symbol in model.owners and not model.owners[symbol].is_fixed for symbol in value.free_symbols)


def _is_drawn(model: Model, value: sp.Basic) -> bool:
    """Whether it is a variable or a draw that is never a function of others."""
    variable = model.owners.get(declared_symbol(value))
    if variable is None:
        return False
    laws = (law for case in variable.all_cases for law in nested(case.law))
    return not any(isinstance(law, Point) and _is_random(model, law.value) for law in laws)
