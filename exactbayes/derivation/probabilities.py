"""The probability of an event on a model's variables, and of the data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import normals, textbook
from exactbayes.derivation.averages import belief, causes, conditioned
from exactbayes.derivation.densities import Update, antiderivative, inside, kind, method, over, ranges, single
from exactbayes.derivation.finite import MOST_TERMS, BayesTable, abridged, predicate
from exactbayes.derivation.graph import Parts
from exactbayes.derivation.outline import forward_pass, is_filtered, outline
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import beliefs, company, is_finite, size, stages, table_of
from exactbayes.derivation.work import Chain, Line, Note, Word, Work, together
from exactbayes.derivation.written import Over, Plus, Times, Typed, agrees, posterior
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Table
from exactbayes.model.model import Sample, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element

_MOST_OUTCOMES = 3000
_MOST_PARTS = 4
_MOST_FACTORS = 8


def probability(situation: Situation, value: sp.Expr, event: Boolean) -> Iterator[Work]:
    graph = situation.graph
    parts = graph.parts(event)
    is_few = 0 < len(parts) <= _MOST_PARTS
    count = size(situation, parts) if is_few else None
    if is_filtered(situation, parts):
        yield from forward_pass(situation)
        yield Chain(situation.chance(event), [Line(value, "the last row of the forward pass")])
    elif unknowns := causes(situation, parts):
        yield from conditioned(situation, Ask.PROBABILITY, event, unknowns, value)
    elif count and (table := _table_for(situation, parts)):
        yield from _by_table(table, event, value)
    elif is_few and len(parts) <= 2 and not any(isinstance(x, Aggregate) or is_finite(situation, (x,)) for x in parts):
        yield from _of_region(situation, event, parts, value)
    elif situation.observations:
        yield from _by_definition(situation, event, value)
    elif count and value != 0 and _is_one_table(situation, parts):
        yield from _counted(situation, event, graph.siblings(parts), value)
    elif product := _multiplied(situation, event, value):
        yield product
    elif count and count <= _MOST_OUTCOMES and value != 0:
        yield from _counted(situation, event, parts, value)
    else:
        yield from outline(situation, parts)


def _is_one_table(situation: Situation, parts: Parts) -> bool:
    """Whether the parts belong to one joint table, whose cells are the outcomes."""
    own = situation.graph.siblings(parts[:1])
    return len(own) > 1 and set(parts) <= set(own) and isinstance(textbook.law_of(situation.graph, own[0], {}), Table)


def _table_for(situation: Situation, parts: Parts) -> BayesTable | None:
    """If the parts are a cause of the data, or one variable that the data tie to others."""
    graph = situation.graph
    unknowns = graph.siblings(parts) if set(parts) <= set(graph.model.events) else parts
    mentioned = graph.parts(*(seen.event for seen in situation.observations if isinstance(seen, Seen)))
    is_tied = len(unknowns) == 1 and unknowns[0].is_Symbol and not set(mentioned) <= set(unknowns)
    if any(graph.is_linked(graph.symbol(part)) for part in parts) or len(parts) > 2:
        return None
    if graph.informs(situation.observations, unknowns) or is_tied:
        return table_of(situation, company(situation, unknowns))
    return None


def _by_table(table: BayesTable, event: Boolean, value: sp.Expr) -> Iterator[Work]:
    situation, unknowns = table.after, table.unknowns
    plain = situation.graph.opened(event)
    keys = list(filter(predicate(plain, unknowns), table.keys))
    yield from outline(situation, unknowns)
    yield from table.shown(keys[0] if len(keys) == 1 else None, tabulate=len(keys) != 1)
    if len(keys) == 1:
        yield from table.rule(keys[0], event)
    elif not plain.has(Aggregate):
        total = abridged(table.possible(keys), lambda key: posterior(Typed(table.share(key))))
        yield Note("Add the posterior probabilities of the rows in which the event holds.")
        yield Chain(situation.chance(event), [Line(total), Line(value)])


def _renamed(steps: Iterable[Work], left: sp.Expr, value: sp.Expr) -> list[Work]:
    """The steps to a value, with another name for it in their last chain."""
    found = list(steps)
    if found and isinstance(last := found[-1], Chain) and last.value == value:
        found[-1] = replace(last, left=left)
    return found


def _by_definition(situation: Situation, event: Boolean, value: sp.Expr) -> Iterator[Work]:
    """A conditional probability, as that of the event and the data over that of the data."""
    start, names = situation.after(()), situation.names(situation.observations)
    events = [seen.event for seen in situation.observations if isinstance(seen, Seen)]
    yield from outline(situation, situation.graph.parts(event))
    if situation.posterior.order or situation.posterior.is_improper:
        return
    below = start.of_data(situation), sp.And(*events), situation.value(Ask.EVIDENCE)
    above = Query(Ask.PROBABILITY, (event, *names)), sp.And(event, *events), situation.tidy(value * below[2])
    for asked, whole, number in (above, below) if len(events) == len(situation.observations) else ():
        if situation.memory.values.keys().isdisjoint([asked, start.chance(whole)]) and number != 0:
            steps = _renamed(probability(start, number, whole), asked, number)
            lines = [line for step in steps if isinstance(step, Chain) for line in step.lines]
            yield from steps * (not any(line.value.has(situation.chance(event)) for line in lines))  # no circles
    lines = [Line(Over(above[0], below[0]), "conditional probability")]
    lines += [Line(Over(Typed(above[2]), Typed(below[2])), "substitute"), Line(value, "simplify")]
    yield Chain(situation.chance(event), lines)


def _multiplied(situation: Situation, event: Boolean, value: sp.Expr) -> Chain | None:
    """Events on one variable each, joined by `and`."""
    graph = situation.graph
    owners = {piece: graph.parts(piece) for piece in sp.And.make_args(event)}
    order = graph.parts(event)
    if not 1 < len(owners) == len(order) <= _MOST_FACTORS or value == 0 or any(x[1:] for x in owners.values()):
        return None
    if not all(owners.values()):
        return None
    events = sorted(owners, key=lambda piece: order.index(owners[piece][0]))
    chances = [situation.given(sp.And(*events[:n])).value(Ask.PROBABILITY, one) for n, one in enumerate(events)]
    is_independent = all(situation.value(Ask.PROBABILITY, x) == p for x, p in zip(events, chances, strict=True))
    factors = (situation.chance(one, *events[:n] * (not is_independent)) for n, one in enumerate(events))
    lines = [Line(Times(*factors), "independence" if is_independent else "multiplication rule")] * (len(events) <= 4)
    numbers = Line(Times(*map(Typed, chances)), "substitute" if lines else "multiplication rule")
    return Chain(situation.chance(event), [*lines, numbers, Line(value, "multiply")])


def _counted(situation: Situation, event: Boolean, parts: Parts, value: sp.Expr) -> Iterator[Work]:
    """By the outcomes that make up the event."""
    left, graph = situation.chance(event), situation.graph
    weights, total = situation.given(event).weights(parts).atoms, situation.posterior.normalizer.value
    keys, outcomes = list(weights), [graph.outcome(parts, key) for key in list(weights)[: MOST_TERMS + 1]]
    if len(keys) == 1 and _is_one_table(situation, parts):
        yield Chain(left, [Line(value, "one cell of the table")])
        return
    if len(keys) == len(parts) == 1:
        formula = textbook.density(textbook.law_of(graph, parts[0], {}), parts, keys[0])
        if formula is None or not agrees(formula, value, situation.facts):
            yield from outline(situation, parts)
            yield Chain(left, [Line(value)])
        else:
            yield Chain(left, [Line(formula, "the law of ", parts[0]), Line(value, "simplify")])
        return
    is_listed = len(keys) * len(parts) <= 9 and len(keys) <= 4 and outcomes != [event]
    lines = [Line(Plus(*map(situation.chance, outcomes)), "the outcomes in the event")] * is_listed
    if len(keys) > 1 and len(set(weights.values())) == 1:
        each = Typed(situation.divided(weights[keys[0]], total))
        reason: tuple[Word, ...] = (f"{len(keys):,} equally likely values of ", together(parts))
        yield Chain(left, [*lines, Line(Times(sp.Integer(len(keys)), each), *reason), Line(value, "multiply")])
    else:
        numbers = abridged(keys, lambda key: Typed(situation.divided(weights[key], total)))
        reason = (
            ("substitute",)
            if lines
            else (f"{len(keys):,} values of " if keys[1:] else "one value of ", together(parts))
        )
        yield Chain(left, [*lines, Line(numbers, *reason), Line(value, "add")])


def _of_region(situation: Situation, event: Boolean, parts: Parts, value: sp.Expr) -> Iterator[Work]:
    """The density, integrated over where the event holds."""
    yield from beliefs(situation, parts)
    if value == 0:
        return
    whole, region = situation.distribution(*parts).marginal, situation.given(event).weights(parts)
    total, only = situation.posterior.normalizer.value, single(whole)
    bodies = []
    for piece in region.pieces:
        where = ranges(region, piece)
        bodies.append((only.formula if only else tidy(piece.formula / total, inside(situation.facts, where)), where))
    density = belief(situation, situation.ask(kind(whole), *parts))
    terms = [situation.divided(mass, total) for mass in region.atoms.values()]
    lines = []
    if standardized := normals.standardized(situation.distribution(*parts), region, value):
        yield Chain(situation.chance(event), standardized)
        return
    if len(bodies) <= 2 and not terms:
        lines.append(Line(Plus(*(over(density, where) for _, where in bodies)), "where the event holds"))
    terms += [over(belief(situation, formula), where) for formula, where in bodies]
    if len(terms) <= MOST_TERMS and not any(term.has(sp.Integral, sp.Sum) for term in terms):
        lines.append(Line(Plus(*terms), "substitute" if lines else "where the event holds"))
    by_hand = antiderivative(*bodies[0]) if len(terms) == len(bodies) == 1 else []
    reason = "put in the ends" if by_hand else method(situation.given(event), value)
    yield Chain(situation.chance(event), [*lines, *by_hand, Line(value, reason)])


def evidence(situation: Situation, value: sp.Expr) -> Iterator[Work]:
    graph, start, observations = situation.graph, situation.after(()), situation.observations
    left, unknowns = start.of_data(situation), graph.explaining(observations)
    events = [seen.event for seen in observations if isinstance(seen, Seen)]
    finite = {is_finite(situation, (part,)) for part in unknowns} if len(unknowns) <= 3 else set()
    if len(finite) == 1 and (pair := stages(situation, unknowns)):
        yield from outline(situation, unknowns)
        update = table_of(situation, unknowns) or Update(*pair, unknowns)
        yield from update.shown(tabulate=False) if isinstance(update, BayesTable) else update.ingredients()
        chain = update.total()
        if chain.left not in situation.memory.values or not pair[0].observations:
            yield Note("Average the likelihood over the prior.", title="Evidence")
            yield chain
        if pair[0].observations:
            lines = [Line(Times(chain.left, start.of_data(pair[0])), "multiplication rule")]
            numbers = Times(Typed(update.evidence), Typed(pair[0].value(Ask.EVIDENCE)))
            yield Chain(left, [*lines, Line(numbers, "substitute"), Line(value, "multiply")])
    elif situation.posterior.order:
        yield from outline(situation, ())
    elif len(events) == len(observations):
        yield from _renamed(probability(start, value, sp.And(*events)), left, value)
    else:
        yield from outline(situation, ())
        if (draws := _as_event(observations)) is not None and (product := _multiplied(start, draws, value)):
            yield replace(product, left=left)


def _as_event(observations: Iterable[object]) -> Boolean | None:
    """A few draws of a sequence, as the event that they take their values."""
    samples = [seen for seen in observations if isinstance(seen, Sample) and len(seen.columns) == 1]
    if samples != list(observations) or sum(len(seen.columns[0]) for seen in samples) > _MOST_FACTORS:
        return None
    draws = ((seen, place, value) for seen in samples for place, value in enumerate(seen.columns[0]))
    return sp.And(*(sp.Eq(Element(*seen.symbols, seen.first + place), value) for seen, place, value in draws))
