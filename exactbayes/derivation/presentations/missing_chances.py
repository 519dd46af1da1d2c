"""Two events whose tree lacks a number: Bayes' rule or total probability, used as an equation.

From P(E | H), P(E | not H) and P(H | E), Bayes' rule is an equation for P(H). Where only the ratio of the two
likelihoods is given, the one that is unknown cancels from Bayes' rule.
"""

from __future__ import annotations

from itertools import permutations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Work
from exactbayes.derivation.written import Called, Minus, Over, Plus, Times, Typed, agrees, meaning
from exactbayes.inference.events.event_statements import GivenProbability, Statements
from exactbayes.model.asks import Ask
from exactbayes.model.model import Condition
from exactbayes.model.questions import Query


def steps(stage: Stage, statements: Statements, event: Boolean, condition: Boolean, value: sp.Expr) -> list[Work]:
    """To the probability of the event given the condition; none if the problem is of another kind."""
    if len(statements.events) != 2 or not value.is_Rational:
        return []
    for cause, effect in permutations(sp.Eq(x, 1) for x in statements.events):
        tree = _Tree(stage.after(()), statements, cause, effect)
        if found := tree.by_equation(_chance(event, condition), value) or tree.by_ratio(event, condition, value):
            *before, last = found
            assert isinstance(last, Calculation)
            return [*before, Calculation(stage.chance(event), last.lines)]
    return []


def _chance(event: Boolean, condition: Boolean = sp.true) -> Query:
    return Query(Ask.PROBABILITY, [event], held=[] if condition is sp.true else [condition])


class _Tree:
    """Its three numbers are the chance of the cause, and that of the effect with it and without it."""

    def __init__(self, stage: Stage, statements: Statements, cause: Boolean, effect: Boolean) -> None:
        self.stage, self.cause, self.effect = stage, cause, effect
        self.branches = (_chance(cause), _chance(effect, cause), _chance(effect, ~cause))
        items = [item for item in statements.items if isinstance(item, GivenProbability)]
        self.given = {_chance(item.event, item.cell): item.value for item in items}
        self.relations = [item.holds for item in statements.items if isinstance(item, Condition)]

    def _rules(self, prior: sp.Expr, hit: sp.Expr, miss: sp.Expr) -> dict[Query, tuple[sp.Expr, str]]:
        rest = _chance(~self.cause) if isinstance(prior, Query) else Plus(sp.S.One, Minus(prior))
        rest = Typed(meaning(rest)) if isinstance(prior, Typed) else rest
        total = Plus(Times(hit, prior), Times(miss, rest))
        return {
            _chance(self.effect): (total, "law of total probability"),
            _chance(self.cause, self.effect): (Over(Times(hit, prior), total), "Bayes' rule"),
        }

    def by_equation(self, asked: Query, value: sp.Expr) -> list[Work]:
        rules = self._rules(*self.branches)
        known = next((one for one in rules if one in self.given), None)
        if known is None or [one for one in self.branches if one not in self.given] != [asked]:
            return []
        letter = self.stage.unused("xtu")

        def rule_with(unknown: sp.Expr) -> sp.Expr:
            return self._rules(*(unknown if one == asked else Typed(self.given[one]) for one in self.branches))[known][
                0
            ]

        numbers = rule_with(Called(value, letter))
        if not agrees(numbers, self.given[known], self.stage.facts):
            return []
        posed, target = rule_with(letter), Typed(self.given[known])
        sides = (posed.args[0], Times(target, posed.args[1])) if isinstance(posed, Over) else ()
        lines = [Line(*rules[known]), Line(numbers, "substitute"), Line(Typed(self.given[known]), "given")]
        return [
            Note("Write ", letter, " for ", asked, ". Then"),
            Calculation(known, lines),
            Note("Multiplied out, this is ", sp.Eq(*sides, evaluate=False), ", so")
            if sides
            else Note("Solving for ", letter, " gives"),
            Calculation(asked, [Line(value)]),
        ]

    def by_ratio(self, event: Boolean, condition: Boolean, value: sp.Expr) -> list[Work]:
        prior, hit, miss = self.branches
        if (event, condition) != (self.cause, self.effect) or prior not in self.given or len(self.relations) != 1:
            return []
        [relation] = self.relations
        if not isinstance(relation, sp.Eq):
            return []
        above, below = sp.Dummy(), sp.Dummy()
        named = {Query(Ask.PROBABILITY, one.subjects, *one.held): x for one, x in ((hit, above), (miss, below))}
        difference = (relation.lhs - relation.rhs).xreplace(named).as_numer_denom()[0]
        ratio = -difference.diff(below) / difference.diff(above)
        asked, number = _chance(event, condition), Typed(self.given[prior])
        if not ratio.is_Rational or difference.xreplace({above: ratio * below}).expand() != 0:
            return []
        cancelled = self._rules(number, Typed(ratio), sp.S.One)[asked][0]
        if not agrees(cancelled, value, self.stage.facts):
            return []
        lines = [Line(*self._rules(*self.branches)[asked])]
        lines.append(Line(self._rules(number, Times(Typed(ratio), miss), miss)[asked][0], "substitute"))
        return [Calculation(asked, [*lines, Line(cancelled, "cancel ", miss), Line(value, "simplify")])]
