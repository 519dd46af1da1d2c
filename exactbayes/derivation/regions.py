"""An event problem by the regions of its Venn diagram, with a letter for each that the statements leave free."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation.replay import NotRecorded
from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Tabulation, Work, listed
from exactbayes.derivation.written import Over, Plus, Typed, meaning
from exactbayes.errors import ExactBayesError
from exactbayes.inference.events.constraints import Given, Statements
from exactbayes.model.asks import Ask
from exactbayes.model.model import Condition, Structure, Tie
from exactbayes.model.questions import Query

_MOST_REGIONS = 8
_MOST_FREE = 3


class Regions:
    def __init__(self, situation: Situation, statements: Statements) -> None:
        self.situation, self.statements = situation.after(()), statements
        self.worlds = statements.worlds(statements.events)
        cells = self.worlds.cells(self.worlds.symbols)
        self.events = {
            cells[state]: situation.graph.outcome(self.worlds.symbols, map(sp.Integer, state))
            for state in sorted(cells, reverse=True)
        }
        self.free: list[sp.Symbol] = []
        self.equations: list[sp.Expr] = []
        """What the nonlinear statements say is 0, in the free letters."""
        self.chances = self._solved() if len(self.events) <= _MOST_REGIONS else None

    def _solved(self) -> dict[int, sp.Expr] | None:
        try:
            return {mask: self.situation.value(Ask.PROBABILITY, event) for mask, event in self.events.items()}
        except (ExactBayesError, NotRecorded):
            return self.lettered

    @cached_property
    def lettered(self) -> dict[int, sp.Expr] | None:
        """From the statements that are linear equations in the regions, or become so as others are solved."""
        unknowns = {mask: sp.Dummy() for mask in self.events}
        backwards = list(unknowns.values())[::-1]  # so that the first regions are the free ones
        solved, equations = {x: x for x in backwards}, []

        def chance(event: Boolean, condition: Boolean = sp.true) -> sp.Expr:
            top, bottom = (
                sp.Add(*(solved[x] for mask, x in unknowns.items() if mask & self.worlds.mask(inside)))
                for inside in (event & condition, condition)
            )
            return top if condition is sp.true else top / bottom

        while gaps := [gap for gap in self._gaps(chance) if _is_linear(gap, backwards)]:
            equations += gaps
            if not (solutions := sp.linsolve(equations, backwards)):
                return None
            solved = dict(zip(backwards, next(iter(solutions)), strict=True))
        free = [x for x in unknowns.values() if solved[x] == x]
        for _ in free:
            self.free.append(self.situation.unused("tuvwxyz", *(letter.name for letter in self.free)))
        letters = dict(zip(free, self.free, strict=True))
        left = (gap.xreplace(letters) for gap in self._gaps(chance) if gap.has(*free)) if free else ()
        self.equations = list(dict.fromkeys(_normalized(gap, self.free) for gap in left))
        return {mask: solved[x].xreplace(letters) for mask, x in unknowns.items()} if len(free) <= _MOST_FREE else None

    def _gaps(self, chance: Callable[..., sp.Expr]) -> Iterator[sp.Expr]:
        """What each statement says is 0, cleared of fractions."""
        gaps = [chance(sp.true) - 1]
        for item in self.statements.items:
            if isinstance(item, Given):
                gaps.append(chance(item.event & item.cell) - item.value * chance(item.cell))
            elif isinstance(item, Condition) and isinstance(item.holds, sp.Eq):
                queries = (query for query in item.holds.atoms(Query) if query.ask is Ask.PROBABILITY)
                gaps.append(
                    (item.holds.lhs - item.holds.rhs).xreplace({q: chance(*q.subjects, q.given) for q in queries})
                )
            elif isinstance(item, Structure) and not item.given:
                for first, second in combinations(item.events, 2):
                    gaps.append(
                        chance(first & second) - chance(first) * chance(second) * int(item.tie is Tie.INDEPENDENT)
                    )
        return (sp.expand(gap.as_numer_denom()[0]) for gap in gaps if not gap.has(Query, sp.nan, sp.zoo))

    def shown(self) -> Iterator[Work]:
        if self.chances is None or not self.situation.memory.is_new("regions", self.statements.events):
            return
        opening = "The statements are equations for the probabilities of the regions of a Venn diagram. "
        if self.lettered and self.equations:
            yield Note(
                opening, "Those that are linear give them in terms of ", *listed(self.free), ".", title="Regions"
            )
            yield from self._nonlinear(self.lettered, self.chances)
        elif self.chances is self.lettered and self.free:
            yield Note(
                opening, "They leave ", *listed(self.free), " free, but no region can be negative.", title="Regions"
            )
            yield self._table(self.chances)
        else:
            yield Note(opening, "With the regions adding up to 1, they solve to these.", title="Regions")
            yield self._table(self.chances)

    def _nonlinear(self, lettered: dict[int, sp.Expr], chances: dict[int, sp.Expr]) -> Iterator[Work]:
        yield self._table(lettered)
        equations = listed(sp.Eq(Plus(*gap.as_ordered_terms()), 0, evaluate=False) for gap in self.equations)
        yield Note("The other statements come to ", *equations, ", and no region can be negative.")
        if chances is not lettered:
            values = {lettered[mask]: chance for mask, chance in chances.items() if lettered[mask] in self.free}
            solution = listed(sp.Eq(x, Typed(value), evaluate=False) for x, value in values.items())
            yield Note("The only solution that the statements allow is ", *solution, ".")

    def _table(self, chances: dict[int, sp.Expr]) -> Tabulation:
        rows = [[self.events[mask], Typed(chance)] for mask, chance in chances.items()]
        return Tabulation([("Region", ""), ("Probability", "")], rows, ["Total", sp.S.One])

    def chain(self, left: sp.Expr, event: Boolean, condition: Boolean) -> Chain | None:
        if (chances := self.chances) is None:
            return None

        def total(inside: Boolean) -> sp.Expr:
            return Plus(*(Typed(chance) for mask, chance in chances.items() if mask & self.worlds.mask(inside)))

        written = total(event) if condition is sp.true else Over(total(event & condition), total(condition))
        value = self.situation.tidy(meaning(written))
        if value.has(sp.nan, sp.zoo):
            return None
        return Chain(left, [Line(written, "add up its regions"), Line(Typed(value), "simplify")])


def _is_linear(gap: sp.Expr, unknowns: list[sp.Symbol]) -> bool:
    return bool(gap.has(*unknowns) and (polynomial := gap.as_poly(*unknowns)) and polynomial.is_linear)


def _normalized(gap: sp.Expr, letters: list[sp.Symbol]) -> sp.Expr:
    """With whole coefficients, the first of them positive."""
    gap = gap.as_content_primitive()[1]
    polynomial = gap.as_poly(*letters)
    return -gap if polynomial and polynomial.LC().could_extract_minus_sign() else gap
