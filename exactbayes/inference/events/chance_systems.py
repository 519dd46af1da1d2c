"""Statements and questions as algebra in unknown chances.

A statement becomes polynomials that are compared with 0, and a question a formula. With x for P(A and B) and y for
P(B), the statement P(A | B) = 1/2 is x - y/2 = 0 and y > 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import reduce
from itertools import combinations
from operator import and_

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Undefined, Unsupported, Wording, located
from exactbayes.inference.events.event_statements import GivenProbability, Possible, Statement, Statements, linear_terms
from exactbayes.inference.events.probability_polynomials import public
from exactbayes.inference.events.worlds import Worlds, cut
from exactbayes.model.asks import Ask
from exactbayes.model.model import Condition, EventTie, Structure
from exactbayes.model.questions import Query, questions_in


class Sense(Enum):
    ZERO = sp.Eq
    NONZERO = sp.Ne
    POSITIVE = sp.Gt
    NONNEGATIVE = sp.Ge


@dataclass(frozen=True)
class Constraint:
    polynomial: sp.Expr
    sense: Sense
    is_implicit: bool = field(default=False, compare=False)
    """It says only that a condition or a divisor is not 0."""


@dataclass(frozen=True)
class ChanceSystem:
    worlds: Worlds
    constraints: tuple[Constraint, ...]
    facts: Facts
    asked: tuple[sp.Symbol, ...] = ()
    """Chances that are solved for last, so that the others are written in terms of them."""
    pins: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    """Assumed symbols that have been replaced by their values."""

    @classmethod
    def of(cls, statements: Statements) -> ChanceSystem:
        with located(statements.items[-1].place if statements.items else None):
            worlds = statements.worlds(statements.events, any(map(statements.frees_all, statements.items)))
        constraints: list[Constraint] = []
        for item in statements.items:
            if not statements.frees_all(item):
                with located(item.place):
                    constraints += constraints_of(item, worlds)
        return cls(worlds, tuple(dict.fromkeys(constraints)), statements.facts)

    @property
    def unknowns(self) -> list[sp.Symbol]:
        """The chances that are asked for or constrained."""
        return self.worlds.unknowns(sp.Tuple(*self.asked, *(one.polynomial for one in self.constraints)))

    def given(self, *constraints: Constraint) -> ChanceSystem:
        pins = dict(self.pins)
        added = (replace(one, polynomial=one.polynomial.xreplace(pins)) for one in constraints)
        return replace(self, constraints=(*self.constraints, *added))

    def asking(self, *formulas: sp.Expr) -> ChanceSystem:
        return replace(self, asked=tuple(self.worlds.unknowns(sp.Tuple(*self.asked, *formulas))))

    def pinned(self, symbol: sp.Symbol, value: sp.Expr) -> ChanceSystem:
        change = {symbol: value}
        return replace(
            self,
            constraints=tuple(replace(one, polynomial=one.polynomial.xreplace(change)) for one in self.constraints),
            facts=Facts(tuple(condition.xreplace({symbol: public(value)}) for condition in self.facts.conditions)),
            pins=(*((other, old.xreplace(change)) for other, old in self.pins), (symbol, value)),
        )


class Translator:
    """Writes questions as formulas in chances, given the mask `seen`, and collects what it takes to define them."""

    def __init__(self, worlds: Worlds, seen: int) -> None:
        self.worlds = worlds
        self.seen = seen
        self.needs: list[Constraint] = []

    def formula(self, value: sp.Basic) -> sp.Expr:
        formula = value.xreplace({query: self._query(query) for query in sorted(value.atoms(Query), key=str)})
        if not formula.free_symbols.isdisjoint(self.worlds.symbols):
            raise Unsupported("an event stands here where a number is needed", "Write P(...) around it.")
        if formula.has(sp.nan, sp.zoo):
            self.needs.append(Constraint(sp.S.Zero, Sense.NONZERO))
            return sp.S.Zero
        for power in sorted(formula.atoms(sp.Pow), key=sp.default_sort_key):
            if power.exp.is_negative:
                self._divide_by(power.base)
        return formula

    def _divide_by(self, divisor: sp.Expr) -> None:
        self.needs.append(replace(compared(divisor, Sense.NONZERO), is_implicit=True))

    def relation(self, relation: Boolean) -> list[Constraint]:
        if relation is sp.true or relation is sp.false:
            return [] if relation else [Constraint(sp.S.One, Sense.ZERO)]
        if not isinstance(relation, sp.core.relational.Relational):
            raise Unsupported("probabilities can only be related by =, != and inequalities", "Join them with `and`.")
        if isinstance(relation, sp.Lt | sp.Le):
            relation = relation.reversed
        difference = self.formula(relation.lhs) - self.formula(relation.rhs)
        unknowns = self.worlds.unknowns(difference)
        if unknowns and not difference.is_rational_function(*unknowns):
            raise Unsupported(
                "a probability stands inside a function", "Write the relation with + - * / and whole powers only."
            )
        return [compared(difference, Sense(type(relation)))]

    def mean(self, outcomes: dict[sp.Expr, int], cell: int) -> sp.Expr:
        """The mean, within a cell, of what has each of these values on its mask."""
        chances = {value: self.worlds.chance(mask & cell) for value, mask in outcomes.items()}
        total = sp.S.One if cell == self.worlds.everything else sp.Add(*chances.values())
        self.needs.append(above_zero(total, self.worlds))
        weighted = [value * chance for value, chance in chances.items() if chance != 0]
        if sp.Tuple(*weighted).has(sp.nan, sp.zoo):
            raise Undefined(
                "this has no value in some of the cases that are possible",
                Wording("Add a condition after `|`.", "Add a condition with `given=`."),
            )
        return sp.Add(*weighted) / total if cell else sp.S.Zero

    def probability(self, mask: int, cell: int) -> sp.Expr:
        return self.mean({sp.S.One: mask, sp.S.Zero: ~mask}, cell)

    def _query(self, query: Query) -> sp.Expr:
        if any(relation.has(Query) for relation in query.atoms(sp.Rel)):
            raise Unsupported(
                "an event here compares a probability or a mean that the statements leave open",
                "Ask for that by itself, to see its range.",
            )
        # An inner question is one number in every world, so the events in it must not be given their values.
        inner = {one: self._query(one) for one in questions_in(sp.Tuple(*query.subjects))}
        worlds, subjects = self.worlds, [subject.xreplace(inner) for subject in query.subjects]
        cell = self.seen & worlds.mask(query.given)

        def mean(value: sp.Expr) -> sp.Expr:
            # Term by term, so that only the chances that matter are unknowns.
            return sp.Add(*(self.mean(worlds.outcomes(term), cell) for term in sp.Add.make_args(value)))

        def covariance(a: sp.Expr, b: sp.Expr) -> sp.Expr:
            return mean(sp.expand_mul(a * b)) - mean(a) * mean(b)

        match None if query.held else query.ask:
            case Ask.PROBABILITY:
                return self.probability(worlds.mask(subjects[0]), cell)
            case Ask.ODDS:
                mask = worlds.mask(subjects[0])
                self.needs.append(above_zero(worlds.chance(cell & ~mask), worlds))
                return worlds.chance(cell & mask) / worlds.chance(cell & ~mask)
            case Ask.EVIDENCE:
                return self.probability(self.seen, worlds.mask(query.given))
            case Ask.BAYES_FACTOR:
                first, second = (self.probability(cell, worlds.mask(event)) for event in subjects)
                return first / second
            case Ask.MEAN:
                return mean(subjects[0])
            case Ask.VARIANCE | Ask.COVARIANCE:
                return covariance(subjects[0], subjects[-1])
            case Ask.SD:
                return sp.sqrt(covariance(subjects[0], subjects[0]))
            case Ask.CORRELATION:
                a, b = subjects
                spread = covariance(a, a) * covariance(b, b)
                self._divide_by(spread)
                return covariance(a, b) / sp.sqrt(spread)
        raise Unsupported(
            "the statements do not fix the probabilities that this question needs",
            "Give more of them, or ask for P(...) or E(...), which have a range.",
        )


def above_zero(chance: sp.Expr, worlds: Worlds) -> Constraint:
    """That a condition can happen. A product of chances is never negative, so there `!= 0` says the same."""
    is_linear = linear_terms(chance, worlds.masks) is not None
    return Constraint(chance, Sense.POSITIVE if is_linear else Sense.NONZERO, is_implicit=True)


def compared(formula: sp.Expr, sense: Sense) -> Constraint:
    """A formula against 0, with its denominator cleared."""
    top, bottom = formula.as_numer_denom()
    return Constraint(top if sense in (Sense.ZERO, Sense.NONZERO) else top * bottom, sense)


def constraints_of(item: Statement, worlds: Worlds) -> list[Constraint]:
    match item:
        case GivenProbability(event, cell, value):
            whole = worlds.mask(cell)
            part = worlds.chance(worlds.mask(event) & whole)
            total = worlds.chance(whole)
            return [Constraint(part - value * total, Sense.ZERO), above_zero(total, worlds)]
        case Possible(event):
            return [above_zero(worlds.chance(worlds.mask(event)), worlds)]
        case Condition(holds):
            translator = Translator(worlds, worlds.everything)
            return translator.relation(holds) + translator.needs
        case Structure(EventTie.INDEPENDENT):
            return list(_products(item, worlds))
    once = twice = 0
    for mask in map(worlds.mask, item.events):
        once, twice = once | mask, twice | once & mask
    barred = twice
    if item.tie is EventTie.PARTITION:
        barred |= worlds.everything ^ once
    return [Constraint(worlds.chance(barred), Sense.ZERO)]


def _products(tie: Structure, worlds: Worlds) -> Iterator[Constraint]:
    """Mutual independence: in each cell, each event is independent of every conjunction of those before it."""
    masks = [worlds.mask(event) for event in tie.events]
    cells = cut(worlds.everything, map(worlds.mask, tie.given)).values()
    limits.check("cells", (len(cells) << len(masks)) ** 2, "the system of equations for this independence")
    chance = worlds.chance
    for cell in cells:
        for size in range(2, len(masks) + 1):
            for members in combinations(masks, size):
                *before, last = (cell & mask for mask in members)
                # Without a cell to divide by, the whole product can be written out, and is linear sooner.
                parts = before if cell == worlds.everything else [reduce(and_, before)]
                product = sp.Mul(*map(chance, parts), chance(last))
                yield Constraint(chance(reduce(and_, before, last)) * chance(cell) - product, Sense.ZERO)
