"""An event problem by the regions of its Venn diagram, with a letter for each that the statements leave free."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.derivation.situation import Situation
from exactbayes.derivation.work import Chain, Line, Note, Tabulation, Word, Work
from exactbayes.derivation.written import Over, Plus, Typed, meaning
from exactbayes.errors import ExactBayesError
from exactbayes.inference.events.statements import Given, Statements
from exactbayes.model.model import Condition
from exactbayes.model.questions import Ask, Query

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
        self.chances = self._solved() if len(self.events) <= _MOST_REGIONS else None

    def _solved(self) -> dict[int, sp.Expr] | None:
        try:
            return {mask: self.situation.value(Ask.PROBABILITY, event) for mask, event in self.events.items()}
        except ExactBayesError:
            return self._with_letters()

    def _with_letters(self) -> dict[int, sp.Expr] | None:
        """From those statements that are linear equations in the regions."""
        unknowns = {mask: sp.Dummy() for mask in self.events}

        def total(event: Boolean) -> sp.Expr:
            return sp.Add(*(x for mask, x in unknowns.items() if mask & self.worlds.mask(event)))

        equations = [total(sp.true) - 1]
        for item in self.statements.items:
            if isinstance(item, Given):
                equations.append(
                    total(item.event & item.cell) - item.value * (1 if item.cell is sp.true else total(item.cell))
                )
            elif isinstance(item, Condition) and isinstance(item.holds, sp.Eq):
                plain = {
                    q: total(q.subjects[0])
                    for q in item.holds.atoms(Query)
                    if q.ask is Ask.PROBABILITY and q.given is sp.true
                }
                gap = (item.holds.lhs - item.holds.rhs).xreplace(plain)
                if not gap.has(Query) and (poly := gap.as_poly(*unknowns.values())) and poly.is_linear:
                    equations.append(gap)
        backwards = list(unknowns.values())[::-1]  # so that the first regions are the free ones
        if not (solutions := sp.linsolve(equations, backwards)):
            return None
        solved = dict(zip(backwards, next(iter(solutions)), strict=True))
        letters = {}
        for x in (x for x in unknowns.values() if solved[x] == x):
            self.free.append(self.situation.unused("tuvwxyz", *(letter.name for letter in self.free)))
            letters[x] = self.free[-1]
        return (
            {mask: solved[x].xreplace(letters) for mask, x in unknowns.items()} if len(letters) <= _MOST_FREE else None
        )

    def shown(self) -> Iterator[Work]:
        if self.chances is None or not self.situation.memory.is_new("regions", self.worlds.symbols):
            return
        words: list[Word] = ["The statements are equations for the probabilities of the regions of a Venn diagram. "]
        if self.free:
            letters = [word for letter in self.free for word in (", ", letter)][1:]
            words += ["The linear ones give each region in terms of ", *letters, "; no region can be negative."]
        else:
            words += ["With the regions adding up to 1, they solve to these."]
        yield Note(*words, title="Regions")
        rows = [[self.events[mask], Typed(chance)] for mask, chance in self.chances.items()]
        yield Tabulation([("Region", ""), ("Probability", "")], rows, ["Total", sp.S.One])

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
