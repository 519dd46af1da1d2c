"""The probability of an event on a model's variables, and of the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Whole
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import attempt
from exactbayes.derivation.dependency_graph import Parts, pinned
from exactbayes.derivation.presentations import normals, range_chances, two_unknowns
from exactbayes.derivation.presentations.averages import belief, causes, conditioned
from exactbayes.derivation.presentations.bayes_table import MOST_TERMS, BayesTable, abridged, predicate
from exactbayes.derivation.presentations.density_update import DensityUpdate
from exactbayes.derivation.presentations.forward_pass import forward_pass, is_filtered
from exactbayes.derivation.presentations.updating import beliefs, company, stages, summed_out, table_of
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import antiderivative, kind, over, ranges, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.trace_view import weight_steps
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, Work, together
from exactbayes.derivation.written import Over, Plus, Times, Typed, agrees, posterior
from exactbayes.inference.grounding.urns import UrnContents
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Table, Urn
from exactbayes.model.model import Observation, ObservedSample, Seen
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, declared_symbol

_MOST_OUTCOMES = 3000
_MOST_PARTS = 4
_MOST_FACTORS = 8
_MOST_HIDDEN = 3


def probability(stage: Stage, value: sp.Expr, event: Boolean) -> Steps:
    """By the first presentation that the trace bears out."""
    is_shown = ("posterior", stage.graph.parts(event), stage.observations, stage.held) in stage.memory.shown
    first = [_of_region] if is_shown else []  # a predictive that the reader has needs no second averaging
    for way in (
        two_unknowns.compared,
        range_chances.of_new_normal,
        range_chances.of_mixture,
        *first,
        range_chances.of_new_count,
        _filtered,
        _next_from_urn,
        _averaged,
        _by_table,
        _of_region,
        two_unknowns.given_variance,
        _by_definition,
        _in_one_table,
        _multiplied,
        _counted,
    ):
        steps = attempt(stage.memory, way(stage, event, value))
        if steps is not None:
            yield from steps
            return
    raise NotRecorded


def _filtered(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    if not is_filtered(stage, stage.graph.parts(event)):
        raise NotRecorded
    yield from forward_pass(stage)
    yield Calculation(stage.chance(event), [Line(value, "the last row of the forward pass")])


def _next_from_urn(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    """Given draws from an urn, the next is like the first from what they leave."""
    seen = _as_event(stage.observations) if stage.observations else None
    events = [] if seen is None else [*clauses(seen), event]
    if not (isinstance(event, sp.Eq) and events and (chances := _from_urn(stage, events))) or chances[-1] != value:
        raise NotRecorded
    law = law_formulas.law_of(stage.graph, event.lhs, {})
    if not (isinstance(law, Urn) and isinstance(law.contents, Table) and law.contents.proportional):
        raise NotRecorded
    left = sp.Add(*(count for _, count in law.contents.rows)) - len(events) + 1
    if not (left.is_Integer and (value * left).is_Integer):
        raise NotRecorded
    yield Note(
        "Of the ", left, " that are left, ", value * left, " would give ", event, ", and all are equally likely."
    )
    yield Calculation(stage.chance(event), [Line(Over(value * left, left)), Line(value)])


def _averaged(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    yield from conditioned(stage, Ask.PROBABILITY, event, causes(stage, stage.graph.parts(event)), value)


def _by_table(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    table = _table_for(stage, stage.graph.parts(event))
    stage, unknowns = table.after, table.unknowns
    plain = stage.graph.opened(event)
    keys = list(filter(predicate(plain, unknowns), table.keys))
    yield from summed_out(stage, unknowns)
    yield from table.shown(keys[0] if len(keys) == 1 else None, tabulate=len(keys) != 1)
    if len(keys) == 1:
        yield from table.rule(keys[0], event)
    elif not plain.has(Aggregate):
        total = abridged(table.possible(keys), lambda key: posterior(Typed(table.share(key))))
        yield Note("Add the posterior probabilities of the rows in which the event holds.")
        yield Calculation(stage.chance(event), [Line(total), Line(value)])


def _table_for(stage: Stage, parts: Parts) -> BayesTable:
    """If the parts are a cause of the data, or one variable that the data tie to others."""
    graph = stage.graph
    if not 0 < len(parts) <= 2 or not stage.size(parts) or any(graph.is_linked(declared_symbol(x)) for x in parts):
        raise NotRecorded
    unknowns = graph.siblings(parts) if set(parts) <= set(graph.model.events) else parts
    mentioned = graph.parts(*(seen.event for seen in stage.observations if isinstance(seen, Seen)))
    is_tied = len(unknowns) == 1 and unknowns[0].is_Symbol and not set(mentioned) <= set(unknowns)
    is_cause = graph.informs(stage.observations, unknowns)
    table = table_of(stage, company(stage, unknowns)) if is_cause or is_tied else None
    if table is None:
        raise NotRecorded
    return table


def _of_region(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    """The density, integrated over where the event holds."""
    parts = stage.graph.parts(event)
    if not 0 < len(parts) <= 2 or any(isinstance(x, Aggregate) or stage.is_finite((x,)) for x in parts):
        raise NotRecorded
    yield from beliefs(stage, parts)
    if value == 0:
        return
    whole, inside = stage.distribution(*parts), stage.given(event)
    region = inside.recorded.weights(inside.observations, parts).marginal
    total = stage.total * region.total
    if standardized := normals.standardized(whole, region, value):
        yield Calculation(stage.chance(event), standardized)
        return
    only, bodies = single(whole.marginal), []
    for piece in region.pieces:
        where = ranges(region, piece)
        has_gaps = piece.formula.has(Choice, Whole)
        formula = only.formula if only and not has_gaps else tidy(piece.formula / total, stage.facts.within_all(where))
        bodies.append((formula, where))
    if any(formula.has(Whole) for formula, _ in bodies):
        raise NotRecorded
    density = belief(stage, stage.ask(kind(whole.marginal), *parts))
    terms = [stage.divided(mass, total) for mass in region.atoms.values()]
    lines = []
    if len(bodies) <= 2 and not terms and not any(piece.formula.has(Choice) for piece in region.pieces):
        lines.append(Line(Plus(*(over(density, where) for _, where in bodies)), "where the event holds"))
    terms += [over(belief(stage, formula), where) for formula, where in bodies]
    if len(terms) <= MOST_TERMS and not any(term.has(sp.Integral, sp.Sum) for term in terms):
        lines.append(Line(Plus(*terms), "substitute" if lines else "where the event holds"))
    by_hand = antiderivative(*bodies[0]) if len(terms) == len(bodies) == 1 else []
    reason = "put in the ends" if by_hand else inside.rules(parts, value)
    yield Calculation(stage.chance(event), [*lines, *by_hand, Line(value, reason)])


def _by_definition(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    """A conditional probability, as that of the event and the data over that of the data."""
    if not stage.observations or stage.order or stage.is_improper or stage.model.requirements:
        raise NotRecorded
    start, names = stage.after(()), stage.names(stage.observations)
    below, above = start.of_data(stage), Query(Ask.PROBABILITY, (event, *names))
    if all(isinstance(name, Boolean) for name in names) and set(clauses(sp.And(*names))) <= set(clauses(event)):
        above = start.chance(event)  # it implies what is given
    of_data = stage.value(Ask.EVIDENCE)
    of_both = stage.tidy(value * of_data)
    for known, asked, number in ((stage.given(event), above, of_both), (stage, below, of_data)):
        if number != 0:
            yield from _of_all(known, asked, number, avoiding=stage.chance(event))
    lines = [Line(Over(above, below), "conditional probability")]
    lines += [Line(Over(Typed(of_both), Typed(of_data)), "substitute"), Line(value, "simplify")]
    yield Calculation(stage.chance(event), lines)


def _of_all(stage: Stage, asked: sp.Expr, value: sp.Expr, avoiding: sp.Expr | None = None) -> Steps:
    """The probability of all that is observed, which is called `asked`, by a way that does not use `avoiding`."""
    start, memory = stage.after(()), stage.memory
    whole, has_samples = (
        _as_event(stage.observations),
        any(isinstance(x, ObservedSample) for x in stage.observations),
    )
    if asked in memory.values or (whole is not None and start.chance(whole) in memory.values):
        return

    def as_event() -> Steps:
        if whole is None or len(stage.recorded.hidden(stage.observations, ())) > _MOST_HIDDEN:
            raise NotRecorded
        way = _multiplied(start, whole, value) if has_samples else probability(start, value, whole)
        steps = list(way)
        lines = [line for step in steps if isinstance(step, Calculation) for line in step.lines]
        if avoiding is not None and any(line.value.has(avoiding) for line in lines):
            raise NotRecorded  # it would go in a circle
        if steps and isinstance(steps[-1], Calculation) and steps[-1].value == value:
            steps[-1] = replace(steps[-1], left=asked)
        yield from steps

    steps: list[Work] | None = attempt(memory, as_event())
    yield from steps or weight_steps(stage, asked)


def _in_one_table(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    """Where the parts belong to one joint table, whose cells are the outcomes."""
    parts = stage.graph.parts(event)
    if not _is_one_table(stage, parts):
        raise NotRecorded
    yield from _counted(stage, event, value, stage.graph.siblings(parts))


def _is_one_table(stage: Stage, parts: Parts) -> bool:
    own = stage.graph.siblings(parts[:1])
    return len(own) > 1 and set(parts) <= set(own) and isinstance(law_formulas.law_of(stage.graph, own[0], {}), Table)


def _multiplied(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    """Events on one variable each, joined by `and`."""
    graph = stage.graph
    owners = {piece: graph.parts(piece) for piece in clauses(event)}
    order = graph.parts(event)
    is_one_each = 0 < len(owners) == len(order) <= _MOST_FACTORS and all(len(own) == 1 for own in owners.values())
    if stage.observations or not is_one_each or value == 0:
        raise NotRecorded
    events = sorted(owners, key=lambda piece: order.index(owners[piece][0]))
    chances = _from_urn(stage, events)
    is_independent = False
    if len(events) == 1:
        if not chances:
            raise NotRecorded
        yield Calculation(stage.chance(event), [Line(value, "its share of the urn")])
        return
    if not chances:
        chances = [stage.given(sp.And(*events[:n])).value(Ask.PROBABILITY, one) for n, one in enumerate(events)]
        reach = [graph.ancestors(part.free_symbols) - {declared_symbol(part)} for part in order]
        is_independent = _are_unchanged(stage, events, chances) if any(reach) else not any(map(graph.parents, order))
    lines = []
    if len(events) <= _MOST_PARTS:
        factors = (stage.chance(one, *([] if is_independent else events[:n])) for n, one in enumerate(events))
        lines.append(Line(Times(*factors), "independence" if is_independent else "multiplication rule"))
    lines.append(Line(Times(*map(Typed, chances)), "substitute" if lines else "multiplication rule"))
    if not agrees(lines[-1].value, value, stage.facts):
        raise NotRecorded
    yield Calculation(stage.chance(event), [*lines, Line(value, "multiply")])


def _are_unchanged(stage: Stage, events: list[Boolean], chances: list[sp.Expr]) -> bool:
    """Whether the trace shows that each event is as likely without the earlier ones."""
    try:
        return [stage.value(Ask.PROBABILITY, event) for event in events] == chances
    except NotRecorded:
        return False


def _from_urn(stage: Stage, events: list[Boolean]) -> list[sp.Expr]:
    """For given draws from one urn, the chance of each after those before it. The engine's factor is their product."""
    values = pinned(map(Seen, events))
    laws = {law_formulas.law_of(stage.graph, draw, {}) for draw in values}
    sequences = {declared_symbol(draw) for draw in values}
    law = laws.pop() if len(values) == len(events) and len(laws) == len(sequences) == 1 else None
    if not isinstance(law, Urn) or stage.graph.parents(next(iter(values))):
        return []
    drawn = list(values.values())
    so_far = [UrnContents(law.contents, Counter(drawn[:n])).likelihood()[1] for n in range(len(drawn) + 1)]
    return [stage.divided(stage.tidy(after), stage.tidy(before)) for before, after in pairwise(so_far)]


def _counted(stage: Stage, event: Boolean, value: sp.Expr, parts: Parts = ()) -> Steps:
    """By the outcomes that make up the event."""
    left, graph = stage.chance(event), stage.graph
    parts = parts or _outcome_parts(stage, event)
    if stage.observations or value == 0 or not 0 < len(parts) <= _MOST_PARTS:
        raise NotRecorded
    if not 0 < (stage.size(parts) or 0) <= _MOST_OUTCOMES:
        raise NotRecorded
    inside = stage.given(event)
    read = inside.recorded.weights(inside.observations, parts).marginal
    weights, total = read.atoms, stage.total * read.total
    keys, outcomes = list(weights), [graph.outcome(parts, key) for key in list(weights)[: MOST_TERMS + 1]]
    if len(keys) == 1 and _is_one_table(stage, parts):
        yield Calculation(left, [Line(value, "one cell of the table")])
        return
    if stage.recorded.hidden(inside.observations, parts) or (outcomes == [event] and len(parts) > 1):
        raise NotRecorded  # the weights of the outcomes would come from nowhere
    if len(keys) == len(parts) == 1:
        formula = law_formulas.density(law_formulas.law_of(graph, parts[0], {}), parts, keys[0])
        if formula is None or not agrees(formula, value, stage.facts):
            raise NotRecorded
        yield Calculation(left, [Line(formula, "the law of ", parts[0]), Line(value, "simplify")])
        return
    lines = []
    if len(keys) * len(parts) <= 9 and len(keys) <= 4 and outcomes != [event]:
        lines.append(Line(Plus(*map(stage.chance, outcomes)), "the outcomes in the event"))
    if len(keys) > 1 and len(set(weights.values())) == 1:
        each = Typed(stage.divided(weights[keys[0]], total))
        reason: tuple[Word, ...] = (f"{len(keys):,} equally likely values of ", together(parts))
        yield Calculation(left, [*lines, Line(Times(sp.Integer(len(keys)), each), *reason), Line(value, "multiply")])
        return
    numbers = abridged(keys, lambda key: Typed(stage.divided(weights[key], total)))
    counted = f"{len(keys):,} values of " if keys[1:] else "one value of "
    reason = ("substitute",) if lines else (counted, together(parts))
    yield Calculation(left, [*lines, Line(numbers, *reason), Line(value, "add")])


def _outcome_parts(stage: Stage, event: Boolean) -> Parts:
    """The unknowns in the event; or its summaries, where the engine took their law in place of the draws'."""
    parts, summaries = stage.graph.parts(event), stage.graph.opened(event).atoms(Aggregate)
    return parts if stage.is_finite(parts) or not summaries else stage.graph.ordered(summaries)


def evidence(stage: Stage, value: sp.Expr) -> Steps:
    steps = attempt(stage.memory, _averaged_likelihood(stage, value))
    if steps is not None:
        yield from steps
    elif stage.model.requirements:
        raise NotRecorded
    elif stage.order:
        yield from weight_steps(stage, stage.after(()).of_data(stage))
    else:
        yield from _of_all(stage, stage.after(()).of_data(stage), value)


def _averaged_likelihood(stage: Stage, value: sp.Expr) -> Steps:
    """Where a few unknowns, all finite or none, explain the data."""
    start, unknowns = stage.after(()), stage.graph.explaining(stage.observations)
    pair = stages(stage, unknowns) if 0 < len(unknowns) <= 3 else None
    if not pair or len({stage.is_finite((part,)) for part in unknowns}) != 1:
        raise NotRecorded
    yield from summed_out(stage, unknowns)
    update = table_of(stage, unknowns) or DensityUpdate(*pair, unknowns)
    if isinstance(update, BayesTable):
        yield from update.shown(tabulate=False)
    else:
        yield from update.ingredients()
    chain = update.total()
    if chain.left not in stage.memory.values or not pair[0].observations:
        yield Note("Average the likelihood over the prior.", title="Evidence")
        yield chain
    if pair[0].observations:
        lines = [Line(Times(chain.left, start.of_data(pair[0])), "multiplication rule")]
        numbers = Times(Typed(update.evidence), Typed(pair[0].value(Ask.EVIDENCE)))
        yield Calculation(start.of_data(stage), [*lines, Line(numbers, "substitute"), Line(value, "multiply")])


def _as_event(observations: Iterable[Observation]) -> Boolean | None:
    """All of them as one event, if they hold only a few draws of sequences."""
    events = []
    for seen in observations:
        if isinstance(seen, Seen):
            events.append(seen.event)
        elif isinstance(seen, ObservedSample) and len(seen.columns) == 1 and len(seen.columns[0]) <= _MOST_FACTORS:
            events += [sp.Eq(Element(*seen.symbols, seen.first + n), x) for n, x in enumerate(seen.columns[0])]
        else:
            return None
    return sp.And(*events)
