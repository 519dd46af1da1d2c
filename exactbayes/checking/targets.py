"""A result in the shape in which claims are compared with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import sympy as sp

from exactbayes.calculus.algebra.nodes import Lookup
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.model.answers import Answer, Distribution, Marginal, Range, Value, Values
from exactbayes.model.asks import Gives
from exactbayes.model.laws import Law
from exactbayes.model.model import Condition
from exactbayes.model.questions import ask_of


@dataclass(frozen=True)
class Cell:
    """Part of the support: the formula holds wherever the facts do, once the variables in `at` have their values."""

    formula: sp.Expr
    facts: Facts
    at: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    is_mass: bool = False

    def of(self, formula: sp.Expr) -> sp.Expr:
        return formula.xreplace(dict(self.at)) if self.at else formula


@dataclass(frozen=True)
class ValueList:
    """Several values; or the ends of intervals, two for each."""

    items: tuple[sp.Basic, ...]
    facts: Facts
    are_ends: bool = False
    is_range: bool = False
    """All values between two ends, which a set of two is not."""
    is_array: bool = False
    """The entries of one vector, or the rows of one matrix, whose order matters."""
    holds_ends: tuple[bool, bool] | None = None
    """For the best actions or the solutions that fill a range, whether each end is among them."""


@dataclass(frozen=True)
class Quantity:
    """A number, a label, a formula in `variables` or a distribution. If it is left open, it holds questions."""

    cells: tuple[Cell, ...]
    facts: Facts
    variables: tuple[sp.Symbol, ...] = ()
    is_chance: bool = False
    marginal: Marginal | None = None
    law: Law | None = None
    is_improper: bool = False
    """Whether its formulas are known only up to a constant."""
    allowed: ValueList | None = None
    """The range of an open question, or its few possible values."""

    @classmethod
    def of(cls, value: sp.Expr, facts: Facts, is_chance: bool = False) -> Quantity:
        return cls(tuple(_cells(Cell(value, facts))), facts, is_chance=is_chance)

    @property
    def value(self) -> sp.Expr | None:
        """Its one number or formula; None for a table or a distribution."""
        return self.cells[0].formula if len(self.cells) == 1 and not self.cells[0].at and not self.marginal else None


Target: TypeAlias = Quantity | ValueList


def wanted_by(question: sp.Basic) -> Gives:
    """The kind of answer that someone may give to it."""
    ask = ask_of(question)
    if ask is None:
        return Gives.NUMBER
    return Gives.DISTRIBUTION if ask.record.states_law else ask.gives


def is_array(answer: Values) -> bool:
    """Whether its values are the entries of one vector, or the rows of one matrix, and not each an answer."""
    question = answer.find.question
    if wanted_by(question).is_listed:
        return False
    stated = (one.holds for one in answer.find.model.statements if isinstance(one, Condition))
    open_to_choice = set(answer.find.model.events).union(*(holds.free_symbols for holds in stated))
    return open_to_choice.isdisjoint(question.free_symbols)


def first_formulas(target: Target) -> Sequence[sp.Basic]:
    """The first of its values or formulas, which is like the rest; none if it has none."""
    return target.items[:1] if isinstance(target, ValueList) else [cell.formula for cell in target.cells[:1]]


def is_costly(target: Target) -> bool:
    """Whether it holds an integral or a sum that has no closed form."""
    return any(part.has(sp.Integral, sp.Sum) for part in first_formulas(target))


def target_of(answer: Answer, is_chance: bool = False) -> Target:
    question, facts = answer.find.question, answer.facts.given(*answer.provisos)
    wanted = wanted_by(question)
    match answer:
        case Distribution():
            found = _distributed(answer.marginal, answer.law or answer.compound, facts)
            return replace(found, is_improper=answer.is_proportional)
        case Value():
            return Quantity.of(answer.exact, facts, is_chance)
        case Values() if is_array(answer):
            return ValueList(answer.exact, facts, is_array=True)
        case Values():
            listing = ValueList(answer.exact, facts, are_ends=wanted is Gives.INTERVAL)
        case _:
            assert isinstance(answer, Range)
            listing = ValueList((answer.low, answer.high), facts, are_ends=True, is_range=True)
            if wanted.is_listed and not answer.whole:
                listing = replace(listing, holds_ends=(not answer.low_open, not answer.high_open))
    return listing if wanted.is_listed else replace(Quantity.of(question, facts, is_chance), allowed=listing)


def _distributed(marginal: Marginal, law: Law | None, facts: Facts) -> Quantity:
    variables = marginal.variables
    # A row that is there only in some cases may lie, in the others, within a piece that gives its mass.
    counted = (piece for piece in marginal.pieces if piece.case != sp.true and piece.spans[0].integer)
    is_covered = sp.Or(*(piece.region(variables) for piece in counted))
    cells = []
    for key, mass in marginal.atoms.items():
        at = tuple(zip(variables, key, strict=True))
        cells.append(Cell(mass, facts.given(*clauses(~is_covered.xreplace(dict(at)))), at, True))
    for piece in marginal.pieces:
        last = tuple(piece.remainder(variables).items()) if piece.spans else ()  # a whole matrix has no span
        is_mass = bool(piece.spans) and all(span.integer for span in piece.spans)
        inside = facts.given(*clauses(piece.case)).within_all(zip(variables, piece.spans, strict=False))
        cells.append(Cell(piece.formula.xreplace(dict(last)), inside, last, is_mass))
    return Quantity(tuple(cells), facts, variables, marginal=marginal, law=law)


def _cells(cell: Cell) -> Iterator[Cell]:
    """The cell; or for a look-up, which holds only at its keys, one cell for each."""
    if not (isinstance(cell.formula, Lookup) and cell.formula.args[0].is_Symbol):
        yield cell
        return
    variable, keys, values = cell.formula.args
    for key, value in zip(keys, values, strict=True):
        yield from _cells(replace(cell, formula=value, at=(*cell.at, (variable, key))))
