"""A model's statements about events, sorted into the shapes that a network is made of."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Place
from exactbayes.inference.events.worlds import EventBlock, Worlds, literal
from exactbayes.model.asks import Ask
from exactbayes.model.model import Condition, EventTie, Model, Structure, assumed
from exactbayes.model.questions import Query


@dataclass(frozen=True)
class GivenProbability:
    """P(event | cell) = value."""

    event: Boolean
    cell: Boolean
    value: sp.Expr
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Possible:
    """P(event) > 0."""

    event: Boolean
    place: Place | None = field(default=None, compare=False)


Statement = GivenProbability | Possible | Condition | Structure


def mentioned(statement: Statement) -> set[sp.Symbol]:
    """Its events, and its assumed symbols."""
    match statement:
        case GivenProbability(event, cell, value):
            parts: tuple[sp.Basic, ...] = (event, cell, value)
        case Possible(event) | Condition(event):
            parts = (event,)
        case Structure(_, events, given):
            parts = events + given
    return set().union(*(part.free_symbols for part in parts))


def linear_terms(value: sp.Expr, unknowns: Collection[sp.Expr]) -> dict[sp.Expr, sp.Expr] | None:
    """The coefficient of each unknown, and of 1; None unless the expression is linear as it stands."""
    if not any(symbol in unknowns for symbol in value.free_symbols):
        return {sp.S.One: value}
    if value.is_Symbol:
        return {value: sp.S.One}
    if value.is_Add:
        total: dict[sp.Expr, sp.Expr] = {}
        for part in value.args:
            if (terms := linear_terms(part, unknowns)) is None:
                return None
            for unknown, coefficient in terms.items():
                total[unknown] = total.get(unknown, sp.S.Zero) + coefficient
        return total
    if value.is_Mul:
        moving = [factor for factor in value.args if any(symbol in unknowns for symbol in factor.free_symbols)]
        terms = linear_terms(moving[0], unknowns) if len(moving) == 1 else None
        if terms is not None:
            scale = sp.Mul(*(factor for factor in value.args if factor is not moving[0]))
            return {unknown: scale * coefficient for unknown, coefficient in terms.items()}
    return None


def out_of_range(query: Query, value: sp.Expr, facts: Facts) -> bool:
    return below_zero(value, facts) or (query.ask is Ask.PROBABILITY and below_zero(1 - value, facts))


def below_zero(value: sp.Expr, facts: Facts) -> bool:
    return bool(value.p < 0) if value.is_Rational else facts.positive(-value)


def stated(relation: Boolean) -> tuple[Query, sp.Expr] | None:
    """The two sides of `P(...) = value` or `odds(...) = value`."""
    if isinstance(relation, sp.Eq):
        for query, value in (relation.args, relation.args[::-1]):
            if isinstance(query, Query) and query.ask in (Ask.PROBABILITY, Ask.ODDS) and not value.has(Query):
                return query, value
    return None


@dataclass(frozen=True)
class Statements:
    events: tuple[sp.Symbol, ...]
    items: tuple[Statement, ...]
    facts: Facts

    @classmethod
    def of(cls, model: Model) -> Statements:
        facts = assumed(model)
        return cls(model.events, tuple(_sorted_out(model.statements, facts)), facts)

    @cached_property
    def blocks(self) -> dict[sp.Symbol, EventBlock]:
        """The block of each event. A `partition` or `disjoint` makes one if its events are plain and in no other."""
        found: dict[sp.Symbol, EventBlock] = {}
        ties = [item for item in self.items if isinstance(item, Structure) and item.tie is not EventTie.INDEPENDENT]
        for tie in sorted(ties, key=lambda tie: -len(tie.events)):
            block = block_of(tie)
            if block and found.keys().isdisjoint(block.symbols):
                found |= dict.fromkeys(block.symbols, block)
        return {event: found.get(event) or EventBlock((event,)) for event in self.events}

    def worlds(self, symbols: Collection[sp.Symbol], independent: bool = False) -> Worlds:
        blocks = dict.fromkeys(block for event, block in self.blocks.items() if event in symbols)
        return Worlds(list(blocks), independent)

    def frees_all(self, item: Statement) -> bool:
        """Whether the statement makes all these events mutually independent."""
        if not (isinstance(item, Structure) and item.tie is EventTie.INDEPENDENT) or item.given:
            return False
        members = [EventBlock((plain[0],)) for event in item.events if (plain := literal(event))]
        return len(members) == len(item.events) == len(self.events) and set(members) == set(self.blocks.values())

    def around(self, symbols: Iterable[sp.Symbol]) -> Statements:
        """These events, and all that a chain of statements ties to them or to these assumed symbols."""
        reached = set(symbols)
        mentions = [mentioned(item) for item in self.items]
        while more := [names for names in mentions if not names <= reached and not names.isdisjoint(reached)]:
            reached.update(*more)
        items = (item for item, names in zip(self.items, mentions, strict=True) if names <= reached)
        return Statements(tuple(event for event in self.events if event in reached), tuple(items), self.facts)

    def groups(self) -> Iterator[Statements]:
        """The parts that share no event or symbol."""
        done: set[Statement] = set()
        for item in self.items:
            if item not in done:
                group = self.around(mentioned(item))
                done.update(group.items)
                yield group


def block_of(tie: Structure) -> EventBlock | None:
    """The block that a `partition` or `disjoint` of plain events makes."""
    literals = [literal(event) for event in tie.events]
    symbols = tuple(dict.fromkeys(plain[0] for plain in literals if plain and plain[1]))
    if tie.tie is EventTie.INDEPENDENT or tie.given or len(symbols) < len(literals):
        return None
    return EventBlock(symbols, tie.tie is EventTie.PARTITION)


def _sorted_out(statements: Iterable[Condition | Structure], facts: Facts) -> list[Statement]:
    """Each relation by itself, as a `GivenProbability` if one probability is unknown once the others are put in."""
    items: list[Statement] = []
    for statement in statements:
        if isinstance(statement, Condition):
            items += [Condition(part, statement.place) for part in clauses(statement.holds)]
        else:
            items.append(statement)
    known: dict[Query, sp.Expr] = {}
    progress = True
    while progress:
        progress = False
        for position, item in enumerate(items):
            if not isinstance(item, Condition):
                continue
            found = stated(item.holds) or _implied(item.holds, known, facts)
            if found and not out_of_range(*found, facts):
                query, value = found
                known[query] = value
                chance = value / (1 + value) if query.ask is Ask.ODDS else value
                items[position] = GivenProbability(query.subjects[0], query.given, chance, item.place)
                progress = True
    return items


def _implied(relation: Boolean, known: dict[Query, sp.Expr], facts: Facts) -> tuple[Query, sp.Expr] | None:
    """The one unknown probability or odds of a linear equation, and its value."""
    unknown = relation.atoms(Query) - known.keys()
    if not isinstance(relation, sp.Eq) or len(unknown) != 1:
        return None
    query, x = unknown.pop(), sp.Dummy()
    terms = linear_terms((relation.lhs - relation.rhs).xreplace({**known, query: x}), {x})
    if query.ask not in (Ask.PROBABILITY, Ask.ODDS) or not terms or x not in terms:
        return None
    value = -terms.get(sp.S.One, sp.S.Zero) / terms[x]
    defined = facts.positive(terms[x]) or facts.positive(-terms[x])
    return (query, value) if defined and not value.has(sp.zoo, sp.nan) else None
