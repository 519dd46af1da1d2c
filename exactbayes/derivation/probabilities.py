"""The probability of an event on a model's variables, and of the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import normals, textbook
from exactbayes.derivation.attempts import attempt
from exactbayes.derivation.averages import belief, causes, conditioned
from exactbayes.derivation.densities import Update
from exactbayes.derivation.elimination import weight_steps
from exactbayes.derivation.finite import MOST_TERMS, BayesTable, abridged, predicate
from exactbayes.derivation.forward_pass import forward_pass, is_filtered
from exactbayes.derivation.graph import Parts, pinned
from exactbayes.derivation.replay import NotRecorded
from exactbayes.derivation.shapes import antiderivative, kind, over, ranges, single
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.updating import beliefs, company, stages, summed_out, table_of
from exactbayes.derivation.work import Chain, Line, Note, Steps, Word, Work, together
from exactbayes.derivation.written import Over, Plus, Times, Typed, agrees, posterior
from exactbayes.inference.grounding.urns import Contents
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Table, Urn
from exactbayes.model.model import Observation, Sample, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element

_MOST_OUTCOMES = 3000
_MOST_PARTS = 4
_MOST_FACTORS = 8
_MOST_HIDDEN = 3


def probability(situation: Situation, value: sp.Expr, event: Boolean) -> Steps:
    """By the first presentation that the trace bears out."""
    for way in (_filtered, _averaged, _by_table, _of_region, _by_definition, _in_one_table, _multiplied, _counted):
        steps = attempt(situation.memory, way(situation, event, value))
        if steps is not None:
            yield from steps
            return
    raise NotRecorded


def _filtered(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    if not is_filtered(situation, situation.graph.parts(event)):
        raise NotRecorded
    yield from forward_pass(situation)
    yield Chain(situation.chance(event), [Line(value, "the last row of the forward pass")])


def _averaged(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    yield from conditioned(situation, Ask.PROBABILITY, event, causes(situation, situation.graph.parts(event)), value)


def _by_table(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    table = _table_for(situation, situation.graph.parts(event))
    situation, unknowns = table.after, table.unknowns
    plain = situation.graph.opened(event)
    keys = list(filter(predicate(plain, unknowns), table.keys))
    yield from summed_out(situation, unknowns)
    yield from table.shown(keys[0] if len(keys) == 1 else None, tabulate=len(keys) != 1)
    if len(keys) == 1:
        yield from table.rule(keys[0], event)
    elif not plain.has(Aggregate):
        total = abridged(table.possible(keys), lambda key: posterior(Typed(table.share(key))))
        yield Note("Add the posterior probabilities of the rows in which the event holds.")
        yield Chain(situation.chance(event), [Line(total), Line(value)])


def _table_for(situation: Situation, parts: Parts) -> BayesTable:
    """If the parts are a cause of the data, or one variable that the data tie to others."""
    graph = situation.graph
    if not 0 < len(parts) <= 2 or not situation.size(parts) or any(graph.is_linked(graph.symbol(x)) for x in parts):
        raise NotRecorded
    unknowns = graph.siblings(parts) if set(parts) <= set(graph.model.events) else parts
    mentioned = graph.parts(*(seen.event for seen in situation.observations if isinstance(seen, Seen)))
    is_tied = len(unknowns) == 1 and unknowns[0].is_Symbol and not set(mentioned) <= set(unknowns)
    is_cause = graph.informs(situation.observations, unknowns)
    table = table_of(situation, company(situation, unknowns)) if is_cause or is_tied else None
    if table is None:
        raise NotRecorded
    return table


def _of_region(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    """The density, integrated over where the event holds."""
    parts = situation.graph.parts(event)
    if not 0 < len(parts) <= 2 or any(isinstance(x, Aggregate) or situation.is_finite((x,)) for x in parts):
        raise NotRecorded
    yield from beliefs(situation, parts)
    if value == 0:
        return
    whole, inside = situation.distribution(*parts), situation.given(event)
    region, total = inside.recorded.weights(inside.observations, parts).marginal, situation.total
    if standardized := normals.standardized(whole, region, value):
        yield Chain(situation.chance(event), standardized)
        return
    only, bodies = single(whole.marginal), []
    for piece in region.pieces:
        where = ranges(region, piece)
        has_gaps = piece.formula.has(Choice, Whole)
        formula = (
            only.formula if only and not has_gaps else tidy(piece.formula / total, situation.facts.within_all(where))
        )
        bodies.append((formula, where))
    if any(formula.has(Whole) for formula, _ in bodies):
        raise NotRecorded
    density = belief(situation, situation.ask(kind(whole.marginal), *parts))
    terms = [situation.divided(mass, total) for mass in region.atoms.values()]
    lines = []
    if len(bodies) <= 2 and not terms and not any(piece.formula.has(Choice) for piece in region.pieces):
        lines.append(Line(Plus(*(over(density, where) for _, where in bodies)), "where the event holds"))
    terms += [over(belief(situation, formula), where) for formula, where in bodies]
    if len(terms) <= MOST_TERMS and not any(term.has(sp.Integral, sp.Sum) for term in terms):
        lines.append(Line(Plus(*terms), "substitute" if lines else "where the event holds"))
    by_hand = antiderivative(*bodies[0]) if len(terms) == len(bodies) == 1 else []
    reason = "put in the ends" if by_hand else inside.rules(parts, value)
    yield Chain(situation.chance(event), [*lines, *by_hand, Line(value, reason)])


def _by_definition(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    """A conditional probability, as that of the event and the data over that of the data."""
    if not situation.observations or situation.order or situation.is_improper or situation.model.requirements:
        raise NotRecorded
    start, names = situation.after(()), situation.names(situation.observations)
    below, above = start.of_data(situation), Query(Ask.PROBABILITY, (event, *names))
    of_data = situation.value(Ask.EVIDENCE)
    of_both = situation.tidy(value * of_data)
    for known, asked, number in ((situation.given(event), above, of_both), (situation, below, of_data)):
        if number != 0:
            yield from _of_all(known, asked, number, avoiding=situation.chance(event))
    lines = [Line(Over(above, below), "conditional probability")]
    lines += [Line(Over(Typed(of_both), Typed(of_data)), "substitute"), Line(value, "simplify")]
    yield Chain(situation.chance(event), lines)


def _of_all(situation: Situation, asked: sp.Expr, value: sp.Expr, avoiding: sp.Expr | None = None) -> Steps:
    """The probability of all that is observed, which is called `asked`, by a way that does not use `avoiding`."""
    start, memory = situation.after(()), situation.memory
    whole, has_samples = _as_event(situation.observations), any(isinstance(x, Sample) for x in situation.observations)
    if asked in memory.values or (whole is not None and start.chance(whole) in memory.values):
        return

    def as_event() -> Steps:
        if whole is None or len(situation.recorded.hidden(situation.observations, ())) > _MOST_HIDDEN:
            raise NotRecorded
        way = _multiplied(start, whole, value) if has_samples else probability(start, value, whole)
        steps = list(way)
        lines = [line for step in steps if isinstance(step, Chain) for line in step.lines]
        if avoiding is not None and any(line.value.has(avoiding) for line in lines):
            raise NotRecorded  # it would go in a circle
        if steps and isinstance(steps[-1], Chain) and steps[-1].value == value:
            steps[-1] = replace(steps[-1], left=asked)
        yield from steps

    steps: list[Work] | None = attempt(memory, as_event())
    yield from steps or weight_steps(situation, asked)


def _in_one_table(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    """Where the parts belong to one joint table, whose cells are the outcomes."""
    parts = situation.graph.parts(event)
    if not _is_one_table(situation, parts):
        raise NotRecorded
    yield from _counted(situation, event, value, situation.graph.siblings(parts))


def _is_one_table(situation: Situation, parts: Parts) -> bool:
    own = situation.graph.siblings(parts[:1])
    return len(own) > 1 and set(parts) <= set(own) and isinstance(textbook.law_of(situation.graph, own[0], {}), Table)


def _multiplied(situation: Situation, event: Boolean, value: sp.Expr) -> Steps:
    """Events on one variable each, joined by `and`."""
    graph = situation.graph
    owners = {piece: graph.parts(piece) for piece in sp.And.make_args(event)}
    order = graph.parts(event)
    is_one_each = 0 < len(owners) == len(order) <= _MOST_FACTORS and all(len(own) == 1 for own in owners.values())
    if situation.observations or not is_one_each or value == 0:
        raise NotRecorded
    events = sorted(owners, key=lambda piece: order.index(owners[piece][0]))
    chances = _from_urn(situation, events)
    is_independent = False
    if len(events) == 1:
        if not chances:
            raise NotRecorded
        yield Chain(situation.chance(event), [Line(value, "its share of the urn")])
        return
    if not chances:
        chances = [situation.given(sp.And(*events[:n])).value(Ask.PROBABILITY, one) for n, one in enumerate(events)]
        reach = [graph.ancestors(part.free_symbols) - {graph.symbol(part)} for part in order]
        is_independent = (
            _are_unchanged(situation, events, chances) if any(reach) else not any(map(graph.parents, order))
        )
    lines = []
    if len(events) <= _MOST_PARTS:
        factors = (situation.chance(one, *([] if is_independent else events[:n])) for n, one in enumerate(events))
        lines.append(Line(Times(*factors), "independence" if is_independent else "multiplication rule"))
    lines.append(Line(Times(*map(Typed, chances)), "substitute" if lines else "multiplication rule"))
    if not agrees(lines[-1].value, value, situation.facts):
        raise NotRecorded
    yield Chain(situation.chance(event), [*lines, Line(value, "multiply")])


def _are_unchanged(situation: Situation, events: list[Boolean], chances: list[sp.Expr]) -> bool:
    """Whether the trace shows that each event is as likely without the earlier ones."""
    try:
        return [situation.value(Ask.PROBABILITY, event) for event in events] == chances
    except NotRecorded:
        return False


def _from_urn(situation: Situation, events: list[Boolean]) -> list[sp.Expr]:
    """For given draws from one urn, the chance of each after those before it. The engine's factor is their product."""
    values = pinned(map(Seen, events))
    laws = {textbook.law_of(situation.graph, draw, {}) for draw in values}
    sequences = {situation.graph.symbol(draw) for draw in values}
    law = laws.pop() if len(values) == len(events) and len(laws) == len(sequences) == 1 else None
    if not isinstance(law, Urn) or situation.graph.parents(next(iter(values))):
        return []
    drawn = list(values.values())
    so_far = [Contents(law.contents, Counter(drawn[:n])).likelihood()[1] for n in range(len(drawn) + 1)]
    return [situation.divided(situation.tidy(after), situation.tidy(before)) for before, after in pairwise(so_far)]


def _counted(situation: Situation, event: Boolean, value: sp.Expr, parts: Parts = ()) -> Steps:
    """By the outcomes that make up the event."""
    left, graph = situation.chance(event), situation.graph
    parts = parts or _outcome_parts(situation, event)
    if situation.observations or value == 0 or not 0 < len(parts) <= _MOST_PARTS:
        raise NotRecorded
    if not 0 < (situation.size(parts) or 0) <= _MOST_OUTCOMES:
        raise NotRecorded
    inside = situation.given(event)
    read = inside.recorded.weights(inside.observations, parts).marginal
    weights, total = read.atoms, situation.total * read.total
    keys, outcomes = list(weights), [graph.outcome(parts, key) for key in list(weights)[: MOST_TERMS + 1]]
    if len(keys) == 1 and _is_one_table(situation, parts):
        yield Chain(left, [Line(value, "one cell of the table")])
        return
    if situation.recorded.hidden(inside.observations, parts) or (outcomes == [event] and len(parts) > 1):
        raise NotRecorded  # the weights of the outcomes would come from nowhere
    if len(keys) == len(parts) == 1:
        formula = textbook.density(textbook.law_of(graph, parts[0], {}), parts, keys[0])
        if formula is None or not agrees(formula, value, situation.facts):
            raise NotRecorded
        yield Chain(left, [Line(formula, "the law of ", parts[0]), Line(value, "simplify")])
        return
    lines = []
    if len(keys) * len(parts) <= 9 and len(keys) <= 4 and outcomes != [event]:
        lines.append(Line(Plus(*map(situation.chance, outcomes)), "the outcomes in the event"))
    if len(keys) > 1 and len(set(weights.values())) == 1:
        each = Typed(situation.divided(weights[keys[0]], total))
        reason: tuple[Word, ...] = (f"{len(keys):,} equally likely values of ", together(parts))
        yield Chain(left, [*lines, Line(Times(sp.Integer(len(keys)), each), *reason), Line(value, "multiply")])
        return
    numbers = abridged(keys, lambda key: Typed(situation.divided(weights[key], total)))
    counted = f"{len(keys):,} values of " if keys[1:] else "one value of "
    reason = ("substitute",) if lines else (counted, together(parts))
    yield Chain(left, [*lines, Line(numbers, *reason), Line(value, "add")])


def _outcome_parts(situation: Situation, event: Boolean) -> Parts:
    """The unknowns in the event; or its summaries, where the engine took their law in place of the draws'."""
    parts, summaries = situation.graph.parts(event), situation.graph.opened(event).atoms(Aggregate)
    return parts if situation.is_finite(parts) or not summaries else situation.graph.ordered(summaries)


def evidence(situation: Situation, value: sp.Expr) -> Steps:
    steps = attempt(situation.memory, _averaged_likelihood(situation, value))
    if steps is not None:
        yield from steps
    elif situation.model.requirements:
        raise NotRecorded
    elif situation.order:
        yield from weight_steps(situation, situation.after(()).of_data(situation))
    else:
        yield from _of_all(situation, situation.after(()).of_data(situation), value)


def _averaged_likelihood(situation: Situation, value: sp.Expr) -> Steps:
    """Where a few unknowns, all finite or none, explain the data."""
    start, unknowns = situation.after(()), situation.graph.explaining(situation.observations)
    pair = stages(situation, unknowns) if 0 < len(unknowns) <= 3 else None
    if not pair or len({situation.is_finite((part,)) for part in unknowns}) != 1:
        raise NotRecorded
    yield from summed_out(situation, unknowns)
    update = table_of(situation, unknowns) or Update(*pair, unknowns)
    if isinstance(update, BayesTable):
        yield from update.shown(tabulate=False)
    else:
        yield from update.ingredients()
    chain = update.total()
    if chain.left not in situation.memory.values or not pair[0].observations:
        yield Note("Average the likelihood over the prior.", title="Evidence")
        yield chain
    if pair[0].observations:
        lines = [Line(Times(chain.left, start.of_data(pair[0])), "multiplication rule")]
        numbers = Times(Typed(update.evidence), Typed(pair[0].value(Ask.EVIDENCE)))
        yield Chain(start.of_data(situation), [*lines, Line(numbers, "substitute"), Line(value, "multiply")])


def _as_event(observations: Iterable[Observation]) -> Boolean | None:
    """All of them as one event, if they hold only a few draws of sequences."""
    events = []
    for seen in observations:
        if isinstance(seen, Seen):
            events.append(seen.event)
        elif isinstance(seen, Sample) and len(seen.columns) == 1 and len(seen.columns[0]) <= _MOST_FACTORS:
            events += [sp.Eq(Element(*seen.symbols, seen.first + n), x) for n, x in enumerate(seen.columns[0])]
        else:
            return None
    return sp.And(*events)
