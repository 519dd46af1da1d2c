"""Events as ordinary variables, where the statements fix their joint distribution.

Each leaf becomes a variable with its own table, and the events that remain are solved for one joint table. P(A) = 0.3,
P(B | A) = 0.9 and P(B | not A) = 0.2 are two leaves, and need no solving.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.errors import Limit, Unsupported
from exactbayes.inference.events.consistency import check
from exactbayes.inference.events.event_records import FixedEvents
from exactbayes.inference.events.event_statements import Statements
from exactbayes.inference.events.peeling import LeafTable, peeled, plain_symbols, settled_by
from exactbayes.inference.events.worlds import State, literal
from exactbayes.model.laws import Table
from exactbayes.model.model import Case, EventTie, Model, Structure, Variable

Tabulated = tuple[tuple[Variable, ...], FixedEvents]


def as_variables(model: Model, needed: frozenset[sp.Symbol]) -> Tabulated | None:
    """Variables, parents first, that give the needed events their joint distribution; None if it is not fixed."""
    check(model)
    statements = Statements.of(model)
    leaves, core = peeled(statements)
    ancestors = _ancestors(needed, leaves)
    wanted = set(needed).union(*(leaf.parents for leaf in ancestors))
    record = FixedEvents(model, statements, needed, solved=None, roots=(), leaves=())
    if _is_network(needed, ancestors, statements):
        found = _variables(replace(record, leaves=tuple(ancestors)), core, wanted)
        if found or not ancestors:
            return found
    return _variables(record, peeled(statements, needed)[1], needed)


def are_in_network(model: Model, events: Collection[sp.Symbol]) -> bool:
    """Whether tables that were made for other events give these their joint distribution too."""
    statements = Statements.of(model)
    return _is_network(events, _ancestors(events, peeled(statements)[0]), statements)


def _ancestors(events: Collection[sp.Symbol], leaves: Sequence[LeafTable]) -> list[LeafTable]:
    """The leaves that hold these events or their causes, parents first."""
    wanted = set(events)
    found: list[LeafTable] = []
    for leaf in reversed(leaves):
        if not wanted.isdisjoint(leaf.block.symbols):
            found.insert(0, leaf)
            wanted |= leaf.parents
    return found


def _is_network(needed: Collection[sp.Symbol], leaves: list[LeafTable], statements: Statements) -> bool:
    """Whether drawing each leaf from its table gives the needed events their joint distribution.

    Going backwards, each leaf is traded for its parents. Given them, it must be independent of what else is needed.
    """
    ancestry = set(needed).union(*(leaf.parents for leaf in leaves))
    ties = [
        (plain_symbols(item.events), plain_symbols(item.given))
        for item in statements.items
        if isinstance(item, Structure) and item.tie is EventTie.INDEPENDENT and all(map(literal, item.given))
    ]
    rest, later = set(needed), set[sp.Symbol]()
    for leaf in reversed(leaves):
        if not leaf.complete:
            return False
        later.update(leaf.block.symbols)
        rest = rest - later | leaf.parents
        # The table holds given all of `screened`, which grows by weak union and contraction.
        screened = settled_by(leaf.parents, statements)
        own = [tie for tie in ties if len(leaf.block.states) == 2 and not tie[0].isdisjoint(leaf.block.symbols)]
        while not rest <= screened:
            before = len(screened)
            for members, given in own:
                if given <= screened and screened - members <= settled_by(given, statements):
                    screened |= members & ancestry - later
            if len(screened) == before:
                return False
    return True


def _variables(record: FixedEvents, core: Statements, wanted: Collection[sp.Symbol]) -> Tabulated | None:
    """One table for the wanted events of the core, solved from its statements, and then one for each leaf."""
    roots = tuple(event for event in core.events if event in wanted)
    entries = sp.Tuple(*(chance for leaf in record.leaves for row in leaf.rows for chance in row.chances.values()))
    core = core.around({*roots, *entries.free_symbols})
    variables: list[Variable] = []
    if roots or core.items:
        from exactbayes.inference.events.chance_systems import ChanceSystem
        from exactbayes.inference.events.joint import joint_table

        try:
            system = ChanceSystem.of(core)
            found = joint_table(system, roots, system.worlds.everything)
        except (Limit, Unsupported):
            return None
        if found is None:
            return None
        if roots:
            chances, solved = found
            place = next((item.place for item in core.items if item.place), None)
            variables.append(variable(roots, [Case(table(chances), place=place)]))
            record = replace(record, solved=solved, roots=roots)
    for leaf in record.leaves:
        variables.append(variable(leaf.block.symbols, [Case(table(r.chances), r.cell, r.place) for r in leaf.rows]))
    return tuple(variables), record


def table(chances: Mapping[State, sp.Expr]) -> Table:
    states = sorted(chances, key=lambda state: state[::-1])
    return Table(tuple((tuple(map(sp.Integer, state)), chances[state]) for state in states))


def variable(symbols: tuple[sp.Symbol, ...], cases: list[Case]) -> Variable:
    return Variable(", ".join(symbol.name for symbol in symbols), symbols, tuple(cases))
