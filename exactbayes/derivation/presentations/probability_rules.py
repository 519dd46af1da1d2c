"""The shortest way from the recorded statements to a probability, by the rules of a first course.

The rules are applied backwards from the target, a level at a time, until it rests on what is given; of the ways found,
the one that needs the fewest other probabilities is written out. From P(A), P(B) and P(A or B), the way to P(A | B) is
the addition rule and then the definition. The caller shows it only if it ends in the engine's value.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line
from exactbayes.derivation.written import Minus, Over, Plus, Times, Typed, meaning
from exactbayes.inference.events.event_statements import GivenProbability, Statements
from exactbayes.model.asks import Ask
from exactbayes.model.model import EventTie, Structure
from exactbayes.model.questions import Query

_MOST_RULE_GOALS = 400
Goal = tuple[int, int]
"""The masks of an event within a condition, and of the condition."""
Way = tuple[str, sp.Expr]
"""A rule, and the probability in terms of others by that rule."""


def chance(event: Boolean, condition: Boolean = sp.true) -> Query:
    return Query(Ask.PROBABILITY, [event], held=() if condition is sp.true else (condition,))


def _split(query: Query) -> tuple[Boolean, Boolean]:
    return query.subjects[0], sp.And(*query.held)


def _opposite(event: Boolean) -> Boolean:
    return sp.to_nnf(~event, simplify=False)


class RuleSearch:
    def __init__(self, stage: Stage, statements: Statements) -> None:
        self.stage, self.statements = stage, statements
        self.worlds = statements.worlds(statements.events)
        self.givens = [item for item in statements.items if isinstance(item, GivenProbability)]
        self.known: dict[Goal, tuple[Query, sp.Expr]] = {}
        """Each probability that is given or has been shown, as it was written."""
        for given in self.givens:
            self.known[self.goal(chance(given.event, given.cell))] = chance(given.event, given.cell), given.value
        self.ways: dict[Goal, tuple[Query, list[Way]]] = {}
        """Each probability that has been sought, as it was written, and the rules that apply to it."""
        for query, value in stage.memory.values.items():
            # A value in the letters of a Venn diagram is not known.
            if self._is_chance(query) and value.free_symbols <= set(stage.model.symbols):
                self.known.setdefault(self.goal(query), (query, value))

    def _is_chance(self, query: sp.Basic) -> bool:
        if not (isinstance(query, Query) and query.ask is Ask.PROBABILITY and len(query.subjects) == 1):
            return False
        are_events = all(part.is_Boolean or part.is_Relational for part in (*query.subjects, *query.held))
        return are_events and query.free_symbols <= set(self.worlds.symbols)

    def goal(self, query: Query) -> Goal:
        event, condition = map(self.worlds.mask, _split(query))
        return event & condition, condition

    def steps(self, target: Query) -> list[Calculation] | None:
        """One chain for each probability on the way, the target's last. None if the rules do not reach it."""
        if self.goal(target) in self.known:
            written, value = self.known[self.goal(target)]
            return [Calculation(target, [Line(value, "above" if written in self.stage.memory.values else "given")])]
        level = [target]
        while level and len(self.ways) < _MOST_RULE_GOALS:
            goals = {self.goal(query): query for query in reversed(level)}
            new = [goal for goal in goals if goal not in self.ways and goal not in self.known]
            self.ways |= {goal: (goals[goal], list(self._ways(*_split(goals[goal])))) for goal in reversed(new)}
            best = self._cheapest()
            if self.goal(target) in best:
                return list(self._chains(self.goal(target), best))
            level = [
                part for goal in new for _, way in self.ways[goal][1] for part in sorted(way.atoms(Query), key=str)
            ]
        return None

    def _cheapest(self) -> dict[Goal, tuple[sp.Expr, Way]]:
        """The value of each goal that can be reached, and the way to it that needs the fewest others."""
        needs: dict[Goal, frozenset[Goal]] = dict.fromkeys(self.known, frozenset())
        values = {goal: value for goal, (_, value) in self.known.items()}
        options = [
            (goal, way, {q: self.goal(q) for q in way[1].atoms(Query)})
            for goal, (_, own) in self.ways.items()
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

    def _chains(self, goal: Goal, best: dict[Goal, tuple[sp.Expr, Way]]) -> Iterator[Calculation]:
        """Those to all that the goal needs and is not yet known, and then its own."""
        if goal in self.known:
            return
        value, (reason, way) = best[goal]
        symbols, numbers = {}, {}
        for part in sp.preorder_traversal(way):
            if isinstance(part, Query):
                yield from self._chains(self.goal(part), best)
                symbols[part], number = self.known[self.goal(part)]
                numbers[part] = Typed(number)
        self.known[goal] = self.ways[goal][0], value
        lines = [Line(way.xreplace(symbols), reason), Line(way.xreplace(numbers), "substitute"), Line(Typed(value))]
        yield Calculation(self.ways[goal][0], lines)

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
        if condition is sp.true:
            yield from self._unconditional(event)
        else:
            yield from self._conditional(event, condition)
        yield "complement", Plus(sp.S.One, Minus(opposite))

    def _conditional(self, event: Boolean, condition: Boolean) -> Iterator[Way]:
        if self._are_independent(event, condition):
            yield "independence", chance(event)
        if self.goal(chance(condition, event)) in self.known:
            yield "Bayes' rule", Over(Times(chance(condition, event), chance(event)), chance(condition))
        is_inside = not self.worlds.mask(event) & ~self.worlds.mask(condition)
        reason = (
            "conditional probability, as the event implies the condition" if is_inside else "conditional probability"
        )
        yield reason, Over(chance(event if is_inside else event & condition), chance(condition))

    def _unconditional(self, event: Boolean) -> Iterator[Way]:
        mask, whole = self.worlds.mask, self.worlds.mask(event)
        cells = [given.event for given in self.givens if given.cell is sp.true and not mask(given.event) & ~whole]
        sizes = sum(mask(cell).bit_count() for cell in cells)
        if len(cells) > 1 and sum(map(mask, cells)) == whole and sizes == whole.bit_count():
            yield "disjoint cases", Plus(*map(chance, cells))
        if isinstance(event, sp.Or) and len(event.args) <= 3:
            yield self._of_union(event.args)
        if isinstance(event, sp.And):
            for one in event.args:
                yield from self._of_both(one, sp.And(*(other for other in event.args if other is not one)))
        for block in dict.fromkeys(self.statements.blocks.values()):
            if event.free_symbols.isdisjoint(block.symbols):
                states = sorted(block.states, reverse=True)
                cases = [self.stage.graph.outcome(block.symbols, map(sp.Integer, state)) for state in states]
                yield from self._through_cases(event, cases)

    def _of_union(self, events: tuple[Boolean, ...]) -> Way:
        terms = []
        for size in range(1, len(events) + 1):
            for both in (sp.And(*group) for group in combinations(events, size)):
                if self.worlds.mask(both) and not self._are_disjoint(both):
                    terms.append(chance(both) if size % 2 else Minus(chance(both)))
        if len(terms) == len(events):
            return "disjoint events", Plus(*terms)
        return "addition rule" if len(events) == 2 else "inclusion-exclusion", Plus(*terms)

    def _of_both(self, one: Boolean, rest: Boolean) -> Iterator[Way]:
        if self._are_independent(one, rest):
            yield "independence", Times(chance(one), chance(rest))
        for first, second in ((one, rest), (rest, one)):
            if any(self.goal(chance(x, second)) in self.known for x in (first, _opposite(first))):
                yield "multiplication rule", Times(chance(first, second), chance(second))
        yield "split into two cases", Plus(chance(rest), Minus(chance(rest & _opposite(one))))
        yield "addition rule", Plus(chance(one), chance(rest), Minus(chance(one | rest)))

    def _through_cases(self, event: Boolean, cases: list[Boolean]) -> Iterator[Way]:
        """By way of other events, of which exactly one happens."""
        if all(self.goal(chance(event, case)) in self.known for case in cases):
            yield "law of total probability", Plus(*(Times(chance(event, x), chance(x)) for x in cases))
        yield "disjoint cases", Plus(*(chance(event & case) for case in cases))
        other, both, either = chance(cases[0]), chance(event & cases[0]), chance(event | cases[0])
        if self._are_independent(event, cases[0]):
            yield "independence", Over(both, other)
            yield "addition rule, independence", Over(Plus(either, Minus(other)), Plus(sp.S.One, Minus(other)))
        if self.goal(chance(cases[0], event)) in self.known:
            yield "multiplication rule", Over(both, chance(cases[0], event))
        yield "addition rule", Plus(either, both, Minus(other))

    def _ties(self, tie: EventTie) -> list[Structure]:
        return [
            item for item in self.statements.items if isinstance(item, Structure) and item.tie is tie and not item.given
        ]

    def _are_independent(self, first: Boolean, second: Boolean) -> bool:
        symbols = first.free_symbols | second.free_symbols
        return first.free_symbols.isdisjoint(second.free_symbols) and any(
            symbols <= {event.lhs for event in tie.events if event.is_Relational and event.lhs.is_Symbol}
            for tie in self._ties(EventTie.INDEPENDENT)
        )

    def _are_disjoint(self, event: Boolean) -> bool:
        """Whether a `disjoint` statement rules the event out."""
        mask = self.worlds.mask
        pairs = (pair for tie in self._ties(EventTie.DISJOINT) for pair in combinations(tie.events, 2))
        return any(not mask(event) & ~(mask(first) & mask(second)) for first, second in pairs)
