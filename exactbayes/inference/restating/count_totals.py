"""The counts of all the values of a sequence add up to its length, so that 3α + n₁ + n₂ + n₃ is 3α + N."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.sizes import size
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.special_functions import BetaFn, GammaFn
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.restating.answer_formulas import formulas_of, rewritten_answer, with_parts
from exactbayes.model.answers import Answer
from exactbayes.model.model import assumed
from exactbayes.model.sequences import SLICE_INDEX, Element, Statistic, Summary


def with_count_totals(answer: Answer) -> Answer:
    """The same answer. The equation joins its facts, so that `check` takes either form."""
    model = answer.find.model
    tallies: dict[tuple[sp.Expr, ...], dict[sp.Basic, Statistic]] = {}
    for statistic in in_fixed_order(sp.Tuple(*formulas_of(answer)).atoms(Statistic)):
        if (event := _counted(statistic)) is not None:
            whole = statistic.definition
            tallies.setdefault((event.lhs.sequence, whole.low, whole.high), {})[event.rhs] = statistic
    for (sequence, low, high), counts in tallies.items():
        values = ranges_of(model, assumed(model)).listed(sequence)
        if values and set(values) == set(counts):
            added, length = sp.Add(*counts.values()), high - low + 1
            answer = rewritten_answer(answer, partial(_shortened, added, length, answer.facts), answer.facts)
            answer = replace(answer, facts=answer.facts.given(sp.Eq(added, length, evaluate=False)))
    return answer


def _counted(statistic: Statistic) -> sp.Eq | None:
    """The event `x[i] = value` that it counts, if it is such a count."""
    body = statistic.definition.body
    if statistic.definition.summary is not Summary.SUM or not isinstance(body, Choice) or body.args[1:] != (1, 0):
        return None
    event = body.args[0]
    is_of_a_draw = isinstance(event, sp.Eq) and isinstance(event.lhs, Element) and event.lhs.index == SLICE_INDEX
    return event if is_of_a_draw else None


def _shortened(added: sp.Expr, length: sp.Expr, facts: Facts, value: sp.Expr) -> sp.Expr:
    """A chain of beta functions hides the total, which their gamma functions show."""
    opened = value.replace(BetaFn, lambda a, b: GammaFn(a) * GammaFn(b) / GammaFn(a + b))
    ways = [_replaced(way, added, length) for way in (value, opened)]
    found = [value, *(tidy(way, facts) for way in ways if way not in (value, opened))]
    return min(found, key=lambda way: (sum(part in added.args for part in sp.preorder_traversal(way)), size(way)))


def _replaced(value: sp.Expr, added: sp.Expr, length: sp.Expr) -> sp.Expr:
    if not value.has(*added.args) or value.has(sp.Integral, sp.Sum):
        return value
    value = with_parts(value, [_replaced(part, added, length) for part in value.args])
    if not value.is_Add:
        return value
    shares = {value.as_coefficients_dict()[count] for count in added.args}
    return value + shares.pop() * (length - added) if len(shares) == 1 else value
