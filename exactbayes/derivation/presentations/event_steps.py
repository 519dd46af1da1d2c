"""Questions on named events. The trace says whether their statements spelt out a network, or had to be solved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation.presentations import missing_chances, probabilities
from exactbayes.derivation.presentations.probability_rules import RuleSearch, chance
from exactbayes.derivation.presentations.venn_diagrams import VennDiagram, described, diagram_of
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Work
from exactbayes.derivation.written import Typed, agrees
from exactbayes.inference.events.event_records import EventRecord, FixedEvents, OpenEvents
from exactbayes.inference.events.event_statements import GivenProbability
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query, ask_of

Recorded = TypeVar("Recorded", bound=EventRecord)
_MOST_EVENTS_FOR_RULES = 6
_OVER_ALL = "Over all the probabilities that the statements allow,"


def probability(stage: Stage, value: sp.Expr | None, event: Boolean) -> Iterator[Work]:
    """The value is None if the statements leave it open."""
    condition = stage.known_events(event)
    record = None if condition is None else _record_of(stage, sp.Tuple(event, condition).free_symbols)
    if record is None:
        yield from solved_roots(stage)
    elif steps := _by_rules_or_regions(stage, record, event, condition, value):
        yield from steps
        return
    elif isinstance(record, FixedEvents) and (record.leaves or record.solved is None):
        yield from _roots(stage, record)
    else:
        yield from described(record)
        if value is None:
            yield Note(_OVER_ALL)
        return
    if value is not None:
        yield from probabilities.probability(stage, value, event)


def solved_roots(stage: Stage) -> Iterator[Work]:
    """How the statements were solved for the tables that the weighings start from. Nothing, for a plain network."""
    for record in _records(stage, FixedEvents):
        yield from _roots(stage, record)


def open_questions(stage: Stage) -> Iterator[Work]:
    """Wherever the joint distribution was left open: the regions, and each question in their letters."""
    is_open = False
    for record in _records(stage, OpenEvents):
        diagram = diagram_of(stage, record)
        if diagram is None:
            yield from described(record)
            continue
        found = (_in_letters(stage, diagram, record, asked) for asked in record.formulas if asked.has(Query))
        chains = list(filter(None, found))
        yield from diagram.shown(chains)
        is_open |= diagram.is_open(chains)
    if is_open:
        yield Note(_OVER_ALL)


def _records(stage: Stage, kind: type[Recorded]) -> list[Recorded]:
    """Without those of special cases, in whose statements a symbol has been given a value."""
    records = dict.fromkeys(stage.records(kind))
    return [record for record in records if record.model.statements == stage.model.statements]


def _record_of(stage: Stage, events: set[sp.Symbol]) -> EventRecord | None:
    """The smallest that is about all these events."""
    about = (record for record in _records(stage, EventRecord) if events <= record.events)
    return min(about, key=lambda record: len(record.events), default=None)


def _roots(stage: Stage, record: FixedEvents) -> Iterator[Work]:
    diagram = diagram_of(stage, record)
    if diagram is None:
        if stage.memory.is_new("solved events", record.roots, record.statements.items):
            yield from described(record)
        return
    start, chains = stage.after(()), []
    if record.roots != diagram.worlds.symbols:
        for state in sorted(diagram.worlds.cells(record.roots), reverse=True):
            event = stage.graph.outcome(record.roots, map(sp.Integer, state))
            if start.chance(event) not in stage.memory.values:
                chains.append(diagram.chain(start.chance(event), event, sp.true))
    yield from diagram.shown(list(filter(None, chains)))


def _in_letters(stage: Stage, diagram: VennDiagram, record: OpenEvents, question: sp.Expr) -> Calculation | None:
    stage = stage.after(record.observations)

    left = stage.in_full(question)
    if ask_of(question) is Ask.PROBABILITY:
        return diagram.chain(left, question.subjects[0], record.seen & question.given)
    return diagram.formula_chain(left, record.formulas[question])


def _by_rules_or_regions(
    stage: Stage, record: EventRecord, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    """The rules come first, unless the regions have been drawn already. A network's causes and effects take neither."""
    if isinstance(record, FixedEvents) and record.solved is None and _is_causal(record, event, condition):
        return None
    ways = [_by_rules, _by_regions]
    if record.solved and ("regions", record.solved.system.worlds.symbols) in {x[:2] for x in stage.memory.shown}:
        ways.reverse()
    return next(filter(None, (way(stage, record, event, condition, value) for way in ways)), None)


def _is_causal(record: FixedEvents, event: Boolean, condition: Boolean) -> bool:
    """Whether this asks for an effect from its causes, or for a cause from its effects, and was not simply given."""
    asked, seen = event.free_symbols, condition.free_symbols
    is_given = any(
        isinstance(x, GivenProbability) and (x.event, x.cell) == (event, condition) for x in record.statements.items
    )
    if is_given or not asked.isdisjoint(seen):
        return False
    behind_seen: set[sp.Symbol] = set()
    causes: set[sp.Symbol] = set()
    for leaf in reversed(record.leaves):
        parents = {x for parent in leaf.parents for x in record.statements.blocks[parent].symbols}
        if not (seen | behind_seen).isdisjoint(leaf.block.symbols):
            behind_seen |= parents
        if not asked.isdisjoint(leaf.block.symbols):
            causes |= parents
    return bool(asked & behind_seen or causes - asked - seen)


def _by_rules(
    stage: Stage, record: EventRecord, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    statements = record.statements.around(sp.Tuple(event, condition).free_symbols)
    if value is None or len(statements.events) > _MOST_EVENTS_FOR_RULES:
        return None
    chains = RuleSearch(stage, statements).steps(chance(event, condition))
    if not chains or not agrees(chains[-1].value, value, stage.facts):
        return missing_chances.steps(stage, statements, event, condition, value)
    *lines, last = chains[-1].lines
    return [*chains[:-1], Calculation(stage.chance(event), [*lines, Line(Typed(value), *last.reason)])]


def _by_regions(
    stage: Stage, record: EventRecord, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    diagram = diagram_of(stage, record)
    if diagram is None or not sp.Tuple(event, condition).free_symbols <= set(diagram.worlds.symbols):
        return None
    chain = diagram.chain(stage.chance(event), event, condition)
    if chain is None:
        return None
    if value is not None and agrees(chain.value, value, stage.facts):
        chain.lines = [*chain.lines[:-1], Line(value, "simplify")]
        return list(diagram.shown([chain]))
    # Letters may stand in the sum even so, if it has the same value at all of their solutions.
    return [*diagram.shown([chain]), Note(_OVER_ALL)] if diagram.is_open([chain]) else None
