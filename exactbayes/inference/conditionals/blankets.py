"""The factors that matter to a question: those that unknowns tie to its subjects. All others cancel.

Given `rest`, the subjects are the only unknowns, and these factors are their Markov blanket. Otherwise the search goes
on through each unknown that it meets. Boxes are cut around each single unknown draw, so that within a cell every
mention is known at all draws, or unknown at all. For `lam[2]` among `y[1..n]`, only the cell 2..2 of y is kept.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Choice, Lookup, fresh
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.errors import Unsupported
from exactbayes.inference.conditionals.index_boxes import (
    DRAWS,
    INNER,
    OUTER,
    Box,
    Loop,
    Loops,
    draw_at,
    indices_of,
    undecided,
)
from exactbayes.inference.conditionals.situations import Cell, Mention, Situation, formula_in, with_formula
from exactbayes.inference.elimination.plates import no_statistics
from exactbayes.model.dependencies import ancestry, parents_of
from exactbayes.model.guarded_laws import GuardedLaws, changed, expressions
from exactbayes.model.laws import Named
from exactbayes.model.model import Likelihood, Seen, Variable
from exactbayes.model.sequences import Aggregate, Run, Summary, declared_symbol


class Blanket:
    """With `is_whole`, every factor is kept, as the evidence needs.

    With `is_pointwise`, the targets are taken at one value, which is left as a symbol like any known one.
    """

    def __init__(
        self, situation: Situation, subjects: Sequence[sp.Basic], is_whole: bool = False, is_pointwise: bool = False
    ) -> None:
        self.situation, self.order, self.owners = situation, situation.order, situation.model.owners
        self.is_whole, self.is_pointwise = is_whole, is_pointwise
        self.targets = self._targets((*subjects, *situation.besides))
        """The draws in the subjects that are not given."""
        self.singles: dict[sp.Expr, None] = {}
        """The single unknown draws that take part."""
        self.cells: list[Cell] = []
        self.formulas: list[Seen | Likelihood] = []
        self._spread: dict[tuple[sp.Symbol, Box], None] = {}
        """The whole boxes of unknown draws that take part, each with its sequence."""
        self._new_draws: dict[Cell, None] = {}
        """Those that the subjects descend from, and the data do not."""
        self._laws: dict[Cell, GuardedLaws] = {}
        self.subjects = [self.resolved(subject) for subject in subjects]
        self._join([mention for subject in self.subjects for mention in situation.mentions(subject)])
        self._join([(target, ()) for target in self.targets])
        found = None
        while found != (len(self.singles), len(self._spread)):
            found = len(self.singles), len(self._spread)
            self._search()

    def _targets(self, subjects: Sequence[sp.Basic]) -> list[sp.Expr]:
        targets = []
        for draw, loops in (mention for subject in subjects for mention in self.situation.mentions(subject)):
            if self._is_given(draw, loops):
                continue
            variable = self.owners[declared_symbol(draw)]
            if not all(map(self.order.is_fixed, indices_of(draw))):
                if loops or self.situation.holds_rest:
                    raise Unsupported(
                        f"the question is about draws of {variable.name} that cannot be listed",
                        "Ask about single ones.",
                    )
                continue
            # The parts of a fixed total would fix one another, so they count as one unknown.
            is_tied = any(isinstance(case.law, Named) and case.law.family.total for case in variable.all_cases[:1])
            symbols = variable.symbols if is_tied else (declared_symbol(draw),)
            targets += [draw_at(symbol, indices_of(draw)) for symbol in symbols]
        return [draw for draw in dict.fromkeys(targets) if not self._is_given(draw, ())]

    # What is known.

    def _is_given(self, draw: sp.Expr, loops: Loops) -> bool:
        symbol, box = declared_symbol(draw), self.order.box_of(draw, loops)
        boxes = self.situation.given.get(symbol, ())
        return self.owners[symbol].is_fixed or any(self.order.is_within(box, other) for other in boxes)

    def is_known(self, draw: sp.Expr, loops: Loops) -> bool:
        """Whether it is proven to be so at every turn of the loops. The targets are not."""
        if self._is_given(draw, loops):
            return True
        variable = self.owners[declared_symbol(draw)]
        if not self.situation.holds_rest or variable.defined or draw in self.targets:
            return False
        outside = [self.order.box_of(draw, loops)]
        for box in self.situation.active[variable.name]:
            outside = [part for piece in outside for part in self.order.outside(piece, box, variable.name)]
        return not outside

    def is_unknown(self, draw: sp.Expr, loops: Loops) -> bool:
        """Whether the small problem has a variable for it."""
        return not (self.is_known(draw, loops) or (self.is_pointwise and draw in self.targets))

    def laws(self, cell: Cell) -> GuardedLaws:
        """Those of the cell, `resolved`."""
        if cell not in self._laws:
            own = frozenset(cell.own)
            self._laws[cell] = changed(self.situation.laws(cell), lambda part: self.resolved(part, cell.loops, own))
        return self._laws[cell]

    def resolved(self, node: sp.Basic, loops: Loops = (), own: frozenset[sp.Expr] = frozenset()) -> sp.Basic:
        """With cases for each draw that may be one of several. `mu[z[i]]` is mu[1] if z[i] = 1, and else known."""
        if not node.has(*DRAWS) or node in own:
            return node
        if isinstance(node, Run):
            loop = Loop(fresh(), node.low, node.high)
            if isinstance(node, Aggregate) and node.summary in (Summary.SUM, Summary.MEAN):
                return self._summed(node, loop, loops)
            body = self.resolved(node.at(loop.symbol), (*loops, loop))
            return node.func(node.args[0], body, *loop, *node.args[5:])
        if not isinstance(node, DRAWS):
            return rebuilt(node, [self.resolved(part, loops, own) for part in node.args])
        draw = draw_at(node.sequence, [self.resolved(index, loops, own) for index in indices_of(node)])
        box, is_known = self.order.box_of(draw, loops), self.is_known(draw, loops)
        for place, index in enumerate(indices_of(draw)):
            if self.order.is_fixed(index) or self.order.loop_of(index, loops):
                continue
            if not is_known or any(self.is_unknown(*mention) for mention in self.situation.mentions(index, loops)):
                return self._looked_up(draw, place, Loop(index, *box[place]), loops)
        value = draw
        for target in self.targets if is_known else ():
            if self._may_meet(draw, loops, target):
                value = Choice(sp.And(*map(sp.Eq, indices_of(draw), indices_of(target))), target, value)
        return value

    def _summed(self, total: Aggregate, loop: Loop, loops: Loops) -> sp.Expr:
        """A sum or a mean, with each term that holds a target taken out of it."""
        body = total.at(loop.symbol)
        starts: list[sp.Expr] = []
        for draw, around in self.situation.mentions(body, (*loops, loop)):
            for target in (one for one in self.targets if indices_of(one) and self._may_meet(draw, around, one)):
                starts += self._starts_at(indices_of(draw), self.order.box_of(target, ()), loop.symbol)
        if not starts:
            return Aggregate(total.summary, self.resolved(body, (*loops, loop)), *loop)
        parts = []
        for [(low, high)] in self.order.cut(((loop.low, loop.high),), 0, starts, "a slice"):
            if low == high:
                parts.append(self.resolved(self.situation.written(body, {loop.symbol: low}), loops))
            else:
                part = Loop(loop.symbol, low, high)
                parts.append(Aggregate(Summary.SUM, self.resolved(body, (*loops, part)), *part))
        return sp.Add(*parts) / (loop.length if total.summary is Summary.MEAN else 1)

    def _looked_up(self, draw: sp.Expr, place: int, index: Loop, loops: Loops) -> sp.Expr:
        if not index.values:
            raise no_statistics()
        limits.check("variables", len(index.values), "the draws that an index may pick")
        before, after = indices_of(draw)[:place], indices_of(draw)[place + 1 :]
        each = (self.situation.written(draw_at(draw.sequence, (*before, value, *after))) for value in index.values)
        return Lookup(index.symbol, sp.Tuple(*index.values), sp.Tuple(*(self.resolved(one, loops) for one in each)))

    def _may_meet(self, draw: sp.Expr, loops: Loops, single: sp.Expr) -> bool:
        if declared_symbol(draw) != declared_symbol(single):
            return False
        return not self.order.are_apart(self.order.box_of(draw, loops), self.order.box_of(single, ()))

    def mentions(self, cell: Cell) -> list[Mention]:
        """Its own draws, and those in its laws."""
        parts = (*cell.own, *expressions(self.laws(cell)), *(end for ends in cell.box for end in ends))
        return list(dict.fromkeys(one for part in parts for one in self.situation.mentions(part, cell.loops)))

    # The search.

    def _search(self) -> None:
        self.cells, self.formulas = [], []
        for variable in self.situation.model.variables:
            if not (self.is_whole or self._may_hold_unknowns(variable)):
                continue
            boxes = self.situation.active.get(variable.name, ())
            cells = [cell for box in boxes for cell in self.situation.cells(variable, box)]
            cells += [cell for cell in self._new_draws if cell.variable.name == variable.name]
            for cell in cells:
                if self.is_whole or self._may_touch([*_own(cell), *self.situation.parents(cell)]):
                    for piece in self._pieces(cell):
                        self._consider(piece)
        for seen in self.situation.formulas:
            if self.is_whole or self._may_touch(list(self.situation.mentions(formula_in(seen)))):
                formula = self.resolved(formula_in(seen))
                self._join(list(self.situation.mentions(formula)))
                self.formulas.append(with_formula(seen, formula))

    def _may_hold_unknowns(self, variable: Variable) -> bool:
        symbols = {symbol for symbol, _ in self._spread}.union(map(declared_symbol, self.singles))
        return not symbols.isdisjoint(ancestry(self.situation.model, (*variable.symbols, *parents_of(variable))))

    def _may_touch(self, mentions: Sequence[Mention]) -> bool:
        """Whether any of them may be an unknown that takes part."""
        for draw, loops in mentions:
            boxes = (box for symbol, box in self._spread if symbol == declared_symbol(draw))
            is_spread = not all(self.order.are_apart(self.order.box_of(draw, loops), box) for box in boxes)
            if is_spread and not self.is_known(draw, loops):
                return True
            if any(self._may_meet(draw, loops, single) for single in self.singles):
                return True
        return False

    def _consider(self, cell: Cell) -> None:
        if not (self.is_whole or self._may_touch([*_own(cell), *self.situation.parents(cell)])):
            return
        for draw in cell.own:
            if draw not in self.targets and any(self._may_meet(draw, cell.loops, one) for one in self.targets):
                raise undecided(f"which draw of {cell.variable.name} is asked for")
        mentions = self.mentions(cell)
        unknown = [draw for draw, loops in mentions if not self.is_known(draw, loops)]
        for loop in cell.loops:
            if loop.values and any(draw.has(loop.symbol) for draw in unknown):
                for value in loop.values:
                    self._consider(cell.at(loop, value))
                return
        self._join(mentions)
        self.cells.append(cell)

    def _join(self, mentions: Sequence[Mention]) -> None:
        """Let the unknowns among them take part."""
        for draw, loops in mentions:
            if draw in self.singles or self.is_known(draw, loops):
                continue
            variable, box = self.owners[declared_symbol(draw)], self.order.box_of(draw, loops)
            if not all(
                self.order.are_apart(box, other) for other in self.situation.given.get(declared_symbol(draw), ())
            ):
                raise undecided(f"whether some draws of {variable.name} are given")
            if not all(map(self.order.is_fixed, indices_of(draw))):
                self._spread[draw.sequence, box] = None
                continue
            if other := next((single for single in self.singles if self._may_meet(draw, (), single)), None):
                raise undecided(f"whether {draw} and {other} are one draw")
            self.singles[draw] = None
            limits.check("variables", len(self.singles), "the model, written out,")
            active = self.situation.active[variable.name]
            if all(self.order.are_apart(box, other) for other in active):
                self._new_draws[Cell(variable, box)] = None
            elif not any(self.order.is_within(box, other) for other in active):
                raise undecided(f"whether the data descend from {draw}")

    def _pieces(self, whole: Cell) -> list[Cell]:
        """The cell, cut wherever one of its mentions comes to an end of the unknowns, or of what is given."""
        cells = [whole]
        for place in range(len(whole.box)):
            cuts = ((cell.box, list(self._starts(cell, place))) for cell in cells)
            boxes = [piece for box, starts in cuts for piece in self.order.cut(box, place, starts, whole.variable.name)]
            cells = [Cell(whole.variable, box) for box in boxes]
        return cells

    def _starts(self, cell: Cell, place: int) -> Iterator[sp.Expr]:
        symbol = (OUTER, INNER)[place]
        for draw, loops in (*_own(cell), *self.situation.parents(cell)):
            indices, sequence = indices_of(draw), declared_symbol(draw)
            marked = [self.order.box_of(single, ()) for single in self.singles if declared_symbol(single) == sequence]
            marked += [box for other, box in self._spread if other == sequence]
            for box in (*marked, *self.situation.given.get(sequence, ())):
                if not self.order.are_apart(self.order.box_of(draw, loops), box):
                    yield from self._starts_at(indices, box, symbol)

    def _starts_at(self, indices: Sequence[sp.Expr], box: Box, symbol: sp.Symbol) -> Iterator[sp.Expr]:
        for index, (low, high) in zip(indices, box, strict=True):
            if self.order.is_fixed(index - symbol):
                yield from (end.xreplace({OUTER: indices[0]}) - index + symbol for end in (low, high + 1))


def _own(cell: Cell) -> list[Mention]:
    return [(draw, cell.loops) for draw in cell.own]
