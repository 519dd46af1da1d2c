"""What the data and a question's conditions say of the whole variables, apart from what they say of scalars.

A *node* is one whole variable, or one draw of a sequence of them. It is known if it was observed or stands after the
bar, as a whole or entry by entry. All else that is said is kept for the scalar engine.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from exactbayes import limits
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.errors import ImpossibleEvidence, Place, Unsupported, located
from exactbayes.inference.matrices.matrix_terms import Terms, is_definite
from exactbayes.inference.matrices.whole_form import NORMAL, WholeForm
from exactbayes.model.dependencies import parents_of
from exactbayes.model.laws import Named
from exactbayes.model.matrices import Known, MatrixDraw, SameMatrix, is_whole
from exactbayes.model.model import Observation, ObservedSample, Seen, SymbolicSample, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element, Slice, declared_symbol
from exactbayes.model.squares import square_under

Node: TypeAlias = sp.MatrixExpr


@dataclass(frozen=True)
class Stretch:
    """The draws `low` to `high` of a sequence."""

    sequence: sp.MatrixSymbol
    low: sp.Expr
    high: sp.Expr


class WholeData:
    def __init__(self, problem: WholeForm, query: Query) -> None:
        self.problem, self.query, self.model = problem, query, problem.find.model
        self.terms = Terms(self.model)
        self.scalars = replace(self.model, variables=tuple(v for v in self.model.variables if not is_whole(v)))
        self.scalar_observations: list[Observation] = []
        self.scalar_held: list[sp.Basic] = []
        self._known: dict[Node, None] = {}
        self._stretches: list[Stretch] = []
        self.scalar_given = self._read_data()
        self._settle_values()

    def variable_of(self, node: Node) -> Variable:
        return self.model.owners[node.sequence if isinstance(node, MatrixDraw) else node]

    def is_node(self, value: sp.Basic) -> bool:
        return isinstance(value, MatrixDraw) or (isinstance(value, sp.MatrixSymbol) and value in self.model.owners)

    def nodes_in(self, value: sp.Basic) -> Iterator[Node]:
        if self.is_node(value):
            yield value
        else:
            for part in value.args:
                yield from self.nodes_in(part)

    def _read_data(self) -> Boolean:
        """Take what is said of whole nodes. Returns the rest of the question's own condition."""
        events: list[tuple[Boolean, Place | None]] = []
        for seen in self.problem.find.observations:
            if isinstance(seen, Seen):
                events.append((seen.event, seen.place))
            elif not (isinstance(seen, ObservedSample | SymbolicSample) and self.is_node(seen.symbols[0])):
                self.scalar_observations.append(seen)
            elif isinstance(seen, SymbolicSample):
                self._learn_stretch(Stretch(seen.symbols[0], seen.first, seen.last))
            else:
                for step, value in enumerate(seen.columns[0]):
                    self._learn(MatrixDraw(seen.symbols[0], seen.first + step), value, seen.place)
        for event, place in events:
            if (rest := self._of_event(event, place)) is not sp.true:
                self.scalar_observations.append(Seen(rest, place))
        self._hold(self.query.held)
        return self._of_event(self.query.given, None)

    def _learn_stretch(self, stretch: Stretch) -> None:
        """One of a numeric length is taken draw by draw, unless its draws are alike normal vectors."""
        variable, count = self.model.owners[stretch.sequence], stretch.high - stretch.low + 1
        law = variable.cases[0].law
        is_normal = isinstance(law, Named) and law.family is NORMAL and not self.problem.is_of_scalars(stretch.sequence)
        if not count.is_Integer or (is_normal and count > 1 and variable.index not in parents_of(variable)):
            self._stretches.append(stretch)
            return
        limits.check("variables", count.p, "this slice, written out,")
        for step in range(count):
            self._learn(MatrixDraw(stretch.sequence, stretch.low + step), None, None)

    def _of_event(self, event: Boolean, place: Place | None) -> Boolean:
        rest, entries = [], {}
        for part in clauses(event):
            if isinstance(part, Known) and self.is_node(part.args[0]):
                self._learn(part.args[0], None, place)
            elif isinstance(part, SameMatrix):
                node, value = sorted(part.args, key=lambda side: not self.is_node(side))
                self._learn(node, value, place)
            elif isinstance(part, sp.Eq) and self._is_entry(part.lhs) and self._is_fixed(part.rhs):
                rest.append(part)
                entries[part.lhs] = part
            elif part is not sp.true:
                rest.append(part)
        for node, parts in self.complete(list(entries)).items():
            self._learn(node, sp.Tuple(*(entries[part].rhs for part in parts)), place)
            rest = [one for one in rest if one not in map(entries.get, parts)]
        return sp.And(*rest)

    def _is_entry(self, value: sp.Basic) -> bool:
        return isinstance(value, MatrixElement) and self.is_node(value.parent)

    def _is_fixed(self, value: sp.Basic) -> bool:
        return bool(value.free_symbols.isdisjoint(self.model.owners))

    def complete(self, entries: list[sp.Basic]) -> dict[Node, list[sp.Basic]]:
        """The vectors of which these are all the entries."""
        found = {}
        for node in dict.fromkeys(entry.parent for entry in entries if self._is_entry(entry)):
            own = [MatrixElement(node, i, 0) for i in range(node.rows)] if sp.S(node.rows).is_Integer else []
            if own and node.cols == 1 and set(own) <= set(entries):
                found[node] = own
        return found

    def _hold(self, held: tuple[sp.Basic, ...]) -> None:
        bodies = [part.body if isinstance(part, Slice) else part for part in held]
        whole = {entry: node for node, entries in self.complete(bodies).items() for entry in entries}
        for part, body in zip(held, bodies, strict=True):
            node = whole.get(body, body)
            if not self.is_node(node):
                if isinstance(node, sp.MatrixExpr):
                    raise Unsupported("only a variable or a draw can be held, not a formula in them", "Name one.")
                self.scalar_held.append(part if (square := square_under(part)) is None else square)
            elif isinstance(part, Slice):
                self._stretches.append(shifted(node, part.index, part.low, part.high))
            else:
                self._learn(node, None, None)

    def _learn(self, node: sp.Basic, value: sp.Basic | None, place: Place | None) -> None:
        """That the node has this value, or with None that it is known and stays a symbol."""
        if not self.is_node(node) or (value is not None and not self._is_fixed(value)):
            advice = "Give a whole variable a value that holds no variables."
            raise Unsupported("an equation between vectors or matrices can only give one its value", advice, place)
        self._known[node] = None
        if value is None:
            return
        values, reader = self.terms.values, self.terms.reader
        if node in values and reader.matrix(values[node]) != reader.matrix(value):
            kind = Unsupported if value.free_symbols | values[node].free_symbols else ImpossibleEvidence
            raise kind(f"{node} is given two different values", "Keep one of them.", place)
        values[node] = value
        if is_definite(self.variable_of(node)):
            with located(place):
                self.terms.read_definite(value, f"a value of {node}", ImpossibleEvidence)

    def _settle_values(self) -> None:
        """Give the reader the value of each scalar that has one."""
        for seen in (*self.scalar_observations, Seen(self.scalar_given)):
            if isinstance(seen, Seen):
                equations = (part for part in clauses(seen.event) if isinstance(part, sp.Eq))
                pairs = [_squared(part.lhs, part.rhs) for part in equations]
            elif isinstance(seen, ObservedSample) and seen.group is None:
                columns = zip(seen.symbols, seen.columns, strict=True)
                pairs = [(Element(own, seen.first + k), x) for own, column in columns for k, x in enumerate(column)]
            else:
                continue
            for part, value in pairs:
                is_variable = declared_symbol(part) in self.scalars.owners or part in self.model.events
                if is_variable and self._is_fixed(value):
                    self.terms.values.setdefault(part, value)


def _squared(part: sp.Basic, value: sp.Basic) -> tuple[sp.Basic, sp.Basic]:
    """A value of sigma is one of sigma^2."""
    square = square_under(part)
    return (part, value) if square is None else (square, value**2)


def shifted(draw: Node, index: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Stretch:
    """The draws that this one is as the index runs."""
    shift = draw.index - index
    if shift.has(index):
        raise Unsupported(f"the draws {draw} are not next to one another", "Write a number for the slice's length.")
    return Stretch(draw.sequence, low + shift, high + shift)
