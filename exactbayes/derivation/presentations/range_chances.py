"""The probability that one value lies in a range, by the short cuts of a first course.

A new normal value has a normal predictive law, and is standardized. A mixture of normals is standardized component by
component. A new count takes the few values on the shorter side of its bound, as in P(z ≥ 1) = 1 - B(15, 30)/B(15, 25).
Each is shown only if it gives the engine's value.
"""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.presentations import normals
from exactbayes.derivation.presentations.averages import belief, causes
from exactbayes.derivation.presentations.updating import beliefs
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import kernel, over, ranges
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Minus, Over, Plus, Slot, Standard, Times, Typed, agrees, meaning
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Mixture, Named
from exactbayes.model.questions import Query

_MOST_TERMS = 3


def between(low: sp.Expr, high: sp.Expr, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """The probability of a range under a normal law, by the standard scores of its ends."""

    def below(end: sp.Expr) -> sp.Expr:
        gap = Plus(Slot("end", end), Minus(Slot("mean", mean)))
        return sp.S.One if end == sp.oo else Standard(Over(gap, sp.sqrt(Slot("variance", variance))))

    return below(high) if low == -sp.oo else Plus(below(high), Minus(below(low)))


def _ends(stage: Stage, event: Boolean) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The one value that the event bounds, and its ends."""
    parts, bounds = stage.graph.parts(event), clauses(event)
    if len(parts) != 1 or not all(isinstance(one, sp.Lt | sp.Le | sp.Gt | sp.Ge) for one in bounds):
        raise NotRecorded
    lows, highs = [x.lts for x in bounds if x.gts in parts], [x.gts for x in bounds if x.lts in parts]
    if lows[1:] or highs[1:] or len(lows + highs) != len(bounds) or stage.graph.parts(*lows, *highs):
        raise NotRecorded
    return parts[0], (*lows, -sp.oo)[0], (*highs, sp.oo)[0]


def _new_draw(stage: Stage, x: sp.Expr) -> tuple[Named, Parts]:
    """Its law, and the one unknown that this holds, whose posterior has a name."""
    unknowns, law = causes(stage, (x,)), law_formulas.law_of(stage.graph, x, {})
    if len(unknowns) != 1 or not isinstance(law, Named) or law.family.size or stage.is_finite(unknowns):
        raise NotRecorded
    if stage.graph.parts(*law.arguments) != unknowns or stage.model.requirements:
        raise NotRecorded
    if not stage.distribution(*unknowns).law:
        raise NotRecorded
    return law, unknowns


def of_new_normal(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    x, *ends = _ends(stage, event)
    law, unknowns = _new_draw(stage, x)
    own, known = normals.moments(law), normals.moments(stage.distribution(*unknowns).law)
    if not (own and known) or (own[0].value,) != unknowns or own[1].value.has(*unknowns):
        raise NotRecorded
    variance = stage.tidy(own[1].value + known[1].value)
    chance = between(ends[0], ends[1], known[0].value, variance)
    if not agrees(chance, value, stage.facts):
        raise NotRecorded
    yield from beliefs(stage, unknowns)
    is_shown = ("posterior", (x,), stage.observations, stage.held) in stage.memory.shown
    if not is_shown and stage.memory.is_new("noise", x, stage.observations):
        words = (" plus independent normal noise, so it is normal with the same mean ", known[0], ", and")
        yield Note("The value ", x, " is ", *unknowns, *words, title="Predictive")
        rule = Plus(own[1], stage.ask(Ask.VARIANCE, *unknowns))
        lines = [Line(rule, "variances add"), Line(Plus(own[1], known[1]), "substitute"), Line(variance)]
        yield Calculation(stage.ask(Ask.VARIANCE, x), lines)
    yield Calculation(stage.chance(event), [Line(chance, "standardize"), Line(value, "simplify")])


def of_mixture(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    x, low, high = _ends(stage, event)
    law = None if causes(stage, (x,)) or stage.is_finite((x,)) else stage.distribution(x).compound
    if not isinstance(law, Mixture) or len(law.parts) > _MOST_TERMS:
        raise NotRecorded
    yield from beliefs(stage, (x,))
    terms = []
    for weight, part in law.parts:
        if not (own := normals.moments(part)):
            raise NotRecorded
        names = (name for name, known in stage.memory.values.items() if known == weight and not name.has(Query))
        terms.append(Times(next(names, Typed(weight)), between(low, high, own[0].value, own[1].value)))
    if not agrees(Plus(*terms), value, stage.facts):
        raise NotRecorded
    yield Calculation(stage.chance(event), [Line(Plus(*terms), "standardize each component"), Line(value, "simplify")])


def of_new_count(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    x, low, high = _ends(stage, event)
    law, unknowns = _new_draw(stage, x)
    [span], bound = law.family.support(x, *law.arguments), high if low == -sp.oo else low
    if not (span.integer and event.is_Relational and bound.is_Integer and span.low.is_Integer and span.high.is_number):
        raise NotRecorded
    first_above = bound + int(bool(event.xreplace({x: bound})) == (low == -sp.oo))
    is_lower = first_above - span.low <= span.high + 1 - first_above
    first, last = (span.low, first_above - 1) if is_lower else (first_above, span.high)
    if not 0 <= last - first < _MOST_TERMS:
        raise NotRecorded
    yield from beliefs(stage, unknowns)
    values = [sp.Integer(k) for k in range(first, last + 1)]
    chances = {stage.chance(sp.Eq(x, k)): _one_value(stage, law, k, unknowns) for k in values}
    numbers = [Typed(lines[-1].value) for lines in chances.values()]
    is_own = is_lower == (low == -sp.oo)
    symbols, total = (Plus(*terms) if is_own else Plus(sp.S.One, *map(Minus, terms)) for terms in (chances, numbers))
    if not agrees(total, value, stage.facts):
        raise NotRecorded
    if new := [Calculation(left, lines) for left, lines in chances.items() if left not in stage.memory.values]:
        yield Note("Average the probability of each value that is needed over ", *unknowns, ".", title="Predictive")
        yield from new
    lines = [Line(symbols, "the values in the event" if is_own else "the complement"), Line(total, "substitute")]
    yield Calculation(stage.chance(event), [*lines, Line(value)])


def _one_value(stage: Stage, law: Named, k: sp.Expr, unknowns: Parts) -> list[Line]:
    """The predictive probability of k, where the integrand is a constant times a kernel that has a name."""
    marginal = stage.distribution(*unknowns).marginal
    [piece], mass = marginal.pieces, law.family.density(k, *law.arguments)
    where, whole = ranges(marginal, piece), sp.powsimp(mass * piece.formula, combine="exp")
    shape = kernel(whole, unknowns)
    found = recognize(Marginal(unknowns, {}, (Piece(shape, piece.spans),)), stage.facts)
    if found is None:
        raise NotRecorded
    constant, area = (sp.powsimp(x) for x in (whole / shape, shape / found.family.density(*unknowns, *found.arguments)))
    if sp.Tuple(constant, area).has(*unknowns):
        raise NotRecorded
    closed = Times(constant, area)
    return [
        Line(over(Times(mass, belief(stage, piece.formula)), where), "law of total probability"),
        Line(closed, f"the kernel of {found.family.in_prose}"),
        Line(stage.tidy(meaning(closed))),
    ]
