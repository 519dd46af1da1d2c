"""The shortest way from given probabilities to another, by the rules of a first course."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line
from exactbayes.derivation.written import Minus, Over, Plus, Times, Typed, meaning
from exactbayes.inference.events.constraints import Given, Statements
from exactbayes.model.asks import Ask
from exactbayes.model.model import Structure, Tie
from exactbayes.model.questions import Query

_MOST_GOALS = 400
Goal = tuple[int, int]
"""The masks of an event within a condition, and of the condition."""
Way = tuple[str, sp.Expr]
"""A rule, and the probability in terms of others by that rule."""


def chance(event: Boolean, condition: Boolean = sp.true) -> Query:
    return Query(Ask.PROBABILITY, [event], held=[condition] * (condition is not sp.true))


def _split(query: Query) -> tuple[Boolean, Boolean]:
    return query.subjects[0], sp.And(*query.held)


def _opposite(event: Boolean) -> Boolean:
    return sp.to_nnf(~event, simplify=False)


class Algebra:
    def __init__(self, situation: Situation, statements: Statements) -> None:
        self.situation, self.statements = situation, statements
        self.worlds = statements.worlds(statements.events)
        self.givens = [item for item in statements.items if isinstance(item, Given)]
        self.known: dict[Goal, tuple[Query, sp.Expr]] = {}
        """Each probability that is given or has been shown, as it was written."""
        for given in self.givens:
            self.known[self.goal(chance(given.event, given.cell))] = chance(given.event, given.cell), given.value
        for query, value in situation.memory.values.items():
            if self._is_chance(query):
                self.known.setdefault(self.goal(query), (query, value))

    def _is_chance(self, query: sp.Basic) -> bool:
        if not (isinstance(query, Query) and query.ask is Ask.PROBABILITY and len(query.subjects) == 1):
            return False
        parts = (*query.subjects, *query.held)
        return all(part.is_Boolean or part.is_Relational for part in parts) and query.free_symbols <= set(
            self.worlds.symbols
        )

    def goal(self, query: Query) -> Goal:
        event, condition = map(self.worlds.mask, _split(query))
        return event & condition, condition

    def steps(self, target: Query) -> list[Chain] | None:
        """One chain for each probability on the way, the target's last. None if the rules do not reach it."""
        if found := self.known.get(self.goal(target)):
            return [
                Chain(target, [Line(found[1], "given" if found[0] not in self.situation.memory.values else "above")])
            ]
        ways: dict[Goal, tuple[Query, list[Way]]] = {}
        level = [target]
        while level and len(ways) < _MOST_GOALS:
            fresh = {
                goal: query
                for query in reversed(level)
                if (goal := self.goal(query)) not in ways and goal not in self.known
            }
            ways |= {goal: (query, list(self._ways(*_split(query)))) for goal, query in reversed(fresh.items())}
            if self.goal(target) in (best := self._cheapest(ways)):
                chains: list[Chain] = []
                self._write(self.goal(target), ways, best, chains)
                return chains
            level = [part for goal in fresh for _, way in ways[goal][1] for part in sorted(way.atoms(Query), key=str)]
        return None

    def _cheapest(self, ways: dict[Goal, tuple[Query, list[Way]]]) -> dict[Goal, tuple[sp.Expr, Way]]:
        """The value of each goal that can be reached, and the way to it that needs the fewest others."""
        needs: dict[Goal, frozenset[Goal]] = dict.fromkeys(self.known, frozenset())
        values = {goal: value for goal, (_, value) in self.known.items()}
        options = [
            (goal, way, {q: self.goal(q) for q in way[1].atoms(Query)})
            for goal, (_, own) in ways.items()
            for way in own
        ]
        best: dict[Goal, tuple[sp.Expr, Way]] = {}
        while ready := [
            (frozenset({goal}).union(*(needs[part] for part in parts.values())), goal, way, parts)
            for goal, way, parts in options
            if goal not in needs and all(part in needs for part in parts.values())
        ]:
            needed, goal, way, parts = min(ready, key=lambda option: len(option[0]))
            value = meaning(way[1].xreplace({query: values[part] for query, part in parts.items()}))
            if value.has(sp.nan, sp.zoo):
                options.remove((goal, way, parts))
            else:
                needs[goal], values[goal] = needed, tidy(value, self.statements.facts)
                best[goal] = values[goal], way
        return best

    def _write(
        self,
        goal: Goal,
        ways: dict[Goal, tuple[Query, list[Way]]],
        best: dict[Goal, tuple[sp.Expr, Way]],
        chains: list[Chain],
    ) -> None:
        if goal in self.known:
            return
        value, (reason, way) = best[goal]
        parts = [part for part in sp.preorder_traversal(way) if isinstance(part, Query)]
        for part in parts:
            self._write(self.goal(part), ways, best, chains)
        symbols, numbers = (
            {part: make(self.known[self.goal(part)]) for part in parts}
            for make in (lambda x: x[0], lambda x: Typed(x[1]))
        )
        self.known[goal] = ways[goal][0], value
        lines = [Line(way.xreplace(symbols), reason), Line(way.xreplace(numbers), "substitute"), Line(Typed(value))]
        chains.append(Chain(ways[goal][0], lines))

    def _ways(self, event: Boolean, condition: Boolean) -> Iterator[Way]:
        mask = self.worlds.mask
        if not mask(event) & mask(condition) or self._are_disjoint(sp.And(event, condition)):
            yield "the events exclude each other", sp.S.Zero
            return
        if not mask(condition) & ~mask(event):
            yield "it is certain", sp.S.One
            return
        opposite = chance(_opposite(event), condition)
        if self.goal(opposite) in self.known:
            yield "complement", Plus(sp.S.One, Minus(opposite))
        yield from self._unconditional(event) if condition is sp.true else self._conditional(event, condition)
        yield "complement", Plus(sp.S.One, Minus(opposite))

    def _conditional(self, event: Boolean, condition: Boolean) -> Iterator[Way]:
        if self._are_independent(event, condition):
            yield "independence", chance(event)
        if self.goal(chance(condition, event)) in self.known:
            yield "Bayes' rule", Over(Times(chance(condition, event), chance(event)), chance(condition))
        is_inside = not self.worlds.mask(event) & ~self.worlds.mask(condition)
        yield "conditional probability", Over(chance(event if is_inside else event & condition), chance(condition))

    def _unconditional(self, event: Boolean) -> Iterator[Way]:
        mask, whole = self.worlds.mask, self.worlds.mask(event)
        cells = [given.event for given in self.givens if given.cell is sp.true and not mask(given.event) & ~whole]
        if (
            len(cells) > 1
            and sum(map(mask, cells)) == whole
            and sum(mask(x).bit_count() for x in cells) == whole.bit_count()
        ):
            yield "disjoint cases", Plus(*map(chance, cells))
        if isinstance(event, sp.Or) and len(event.args) <= 3:
            groups = [group for n in (1, 2, 3) for group in combinations(event.args, n)]
            terms = [
                (chance(sp.And(*g)), len(g) % 2)
                for g in groups
                if mask(sp.And(*g)) and not self._are_disjoint(sp.And(*g))
            ]
            reason = (
                "disjoint events"
                if len(terms) == len(event.args)
                else "addition rule"
                if len(groups) == 3
                else "inclusion-exclusion"
            )
            yield reason, Plus(*(term if is_odd else Minus(term) for term, is_odd in terms))
        for one in event.args if isinstance(event, sp.And) else ():
            rest = sp.And(*(other for other in event.args if other is not one))
            if self._are_independent(one, rest):
                yield "independence", Times(chance(one), chance(rest))
            for first, second in ((one, rest), (rest, one)):
                if {self.goal(chance(x, second)) for x in (first, _opposite(first))} & self.known.keys():
                    yield "multiplication rule", Times(chance(first, second), chance(second))
            yield "split into two cases", Plus(chance(rest), Minus(chance(rest & _opposite(one))))
            yield "addition rule", Plus(chance(one), chance(rest), Minus(chance(one | rest)))
        for block in dict.fromkeys(self.statements.blocks.values()):
            if event.free_symbols.isdisjoint(block.symbols):
                cases = [
                    self.situation.graph.outcome(block.symbols, map(sp.Integer, state))
                    for state in sorted(block.states, reverse=True)
                ]
                if all(self.goal(chance(event, case)) in self.known for case in cases):
                    yield "law of total probability", Plus(*(Times(chance(event, x), chance(x)) for x in cases))
                yield "disjoint cases", Plus(*(chance(event & case) for case in cases))
                other = cases[0]
                if self._are_independent(event, other):
                    yield "independence", Over(chance(event & other), chance(other))
                    yield (
                        "addition rule, independence",
                        Over(Plus(chance(event | other), Minus(chance(other))), Plus(sp.S.One, Minus(chance(other)))),
                    )
                if self.goal(chance(other, event)) in self.known:
                    yield "multiplication rule", Over(chance(event & other), chance(other, event))
                yield "addition rule", Plus(chance(event | other), chance(event & other), Minus(chance(other)))

    def _ties(self, tie: Tie) -> list[Structure]:
        return [
            item for item in self.statements.items if isinstance(item, Structure) and item.tie is tie and not item.given
        ]

    def _are_independent(self, first: Boolean, second: Boolean) -> bool:
        symbols = first.free_symbols | second.free_symbols
        return first.free_symbols.isdisjoint(second.free_symbols) and any(
            symbols <= {event.lhs for event in tie.events if event.is_Relational and event.lhs.is_Symbol}
            for tie in self._ties(Tie.INDEPENDENT)
        )

    def _are_disjoint(self, event: Boolean) -> bool:
        """Whether a `disjoint` statement rules the event out."""
        mask = self.worlds.mask
        pairs = (pair for tie in self._ties(Tie.DISJOINT) for pair in combinations(tie.events, 2))
        return any(not mask(event) & ~(mask(first) & mask(second)) for first, second in pairs)
