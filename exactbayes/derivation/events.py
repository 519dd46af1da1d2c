"""Questions on named events. The trace says whether their statements spelt out a network, or had to be solved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation import probabilities
from exactbayes.derivation.algebra import RuleSearch, chance
from exactbayes.derivation.regions import VennDiagram, described, diagram_of
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Work
from exactbayes.derivation.written import Typed, agrees
from exactbayes.inference.events.constraints import Given
from exactbayes.inference.events.event_records import EventRecord, FixedEvents, OpenEvents
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query, ask_of

Recorded = TypeVar("Recorded", bound=EventRecord)
_MOST_EVENTS_FOR_RULES = 6
_OVER_ALL = "Over all the probabilities that the statements allow,"


def probability(situation: Situation, value: sp.Expr | None, event: Boolean) -> Iterator[Work]:
    """The value is None if the statements leave it open."""
    condition = situation.known_events(event)
    record = None if condition is None else _record_of(situation, sp.Tuple(event, condition).free_symbols)
    if record is None:
        yield from solved_roots(situation)
    elif steps := _by_rules_or_regions(situation, record, event, condition, value):
        yield from steps
        return
    elif isinstance(record, FixedEvents) and (record.leaves or record.solved is None):
        yield from _roots(situation, record)
    else:
        yield from described(record)
        if value is None:
            yield Note(_OVER_ALL)
        return
    if value is not None:
        yield from probabilities.probability(situation, value, event)


def solved_roots(situation: Situation) -> Iterator[Work]:
    """How the statements were solved for the tables that the weighings start from. Nothing, for a plain network."""
    for record in _records(situation, FixedEvents):
        yield from _roots(situation, record)


def open_questions(situation: Situation) -> Iterator[Work]:
    """Wherever the joint distribution was left open: the regions, and each question in their letters."""
    is_open = False
    for record in _records(situation, OpenEvents):
        diagram = diagram_of(situation, record)
        if diagram is None:
            yield from described(record)
            continue
        found = (_in_letters(situation, diagram, record, asked) for asked in record.formulas if asked.has(Query))
        chains = list(filter(None, found))
        yield from diagram.shown(chains)
        is_open |= diagram.is_open(chains)
    if is_open:
        yield Note(_OVER_ALL)


def _records(situation: Situation, kind: type[Recorded]) -> list[Recorded]:
    """Without those of special cases, in whose statements a symbol has been given a value."""
    records = dict.fromkeys(situation.records(kind))
    return [record for record in records if record.model.statements == situation.model.statements]


def _record_of(situation: Situation, events: set[sp.Symbol]) -> EventRecord | None:
    """The smallest that is about all these events."""
    about = (record for record in _records(situation, EventRecord) if events <= record.events)
    return min(about, key=lambda record: len(record.events), default=None)


def _roots(situation: Situation, record: FixedEvents) -> Iterator[Work]:
    diagram = diagram_of(situation, record)
    if diagram is None:
        if situation.memory.is_new("solved events", record.roots, record.statements.items):
            yield from described(record)
        return
    start, chains = situation.after(()), []
    if record.roots != diagram.worlds.symbols:
        for state in sorted(diagram.worlds.cells(record.roots), reverse=True):
            event = situation.graph.outcome(record.roots, map(sp.Integer, state))
            if start.chance(event) not in situation.memory.values:
                chains.append(diagram.chain(start.chance(event), event, sp.true))
    yield from diagram.shown(list(filter(None, chains)))


def _in_letters(situation: Situation, diagram: VennDiagram, record: OpenEvents, question: sp.Expr) -> Chain | None:
    situation = situation.after(record.observations)

    left = situation.in_full(question)
    if ask_of(question) is Ask.PROBABILITY:
        return diagram.chain(left, question.subjects[0], record.seen & question.given)
    return diagram.formula_chain(left, record.formulas[question])


def _by_rules_or_regions(
    situation: Situation, record: EventRecord, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    """The rules come first, unless the regions have been drawn already. A network's causes and effects take neither."""
    if isinstance(record, FixedEvents) and record.solved is None and _is_causal(record, event, condition):
        return None
    ways = [_by_rules, _by_regions]
    if record.solved and ("regions", record.solved.system.worlds.symbols) in {x[:2] for x in situation.memory.shown}:
        ways.reverse()
    return next(filter(None, (way(situation, record, event, condition, value) for way in ways)), None)


def _is_causal(record: FixedEvents, event: Boolean, condition: Boolean) -> bool:
    """Whether this asks for an effect from its causes, or for a cause from its effects, and was not simply given."""
    asked, seen = event.free_symbols, condition.free_symbols
    is_given = any(isinstance(x, Given) and (x.event, x.cell) == (event, condition) for x in record.statements.items)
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
    situation: Situation, record: EventRecord, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    statements = record.statements.around(sp.Tuple(event, condition).free_symbols)
    if value is None or len(statements.events) > _MOST_EVENTS_FOR_RULES:
        return None
    chains = RuleSearch(situation, statements).steps(chance(event, condition))
    if not chains or not agrees(chains[-1].value, value, situation.facts):
        return None
    *lines, last = chains[-1].lines
    return [*chains[:-1], Chain(situation.chance(event), [*lines, Line(Typed(value), *last.reason)])]


def _by_regions(
    situation: Situation, record: EventRecord, event: Boolean, condition: Boolean, value: sp.Expr | None
) -> list[Work] | None:
    diagram = diagram_of(situation, record)
    if diagram is None or not sp.Tuple(event, condition).free_symbols <= set(diagram.worlds.symbols):
        return None
    chain = diagram.chain(situation.chance(event), event, condition)
    if chain is None:
        return None
    if value is not None and agrees(chain.value, value, situation.facts):
        chain.lines = [*chain.lines[:-1], Line(value, "simplify")]
        return list(diagram.shown([chain]))
    # Letters may stand in the sum even so, if it has the same value at all of their solutions.
    return [*diagram.shown([chain]), Note(_OVER_ALL)] if diagram.is_open([chain]) else None
