"""A model and its observations. Observations are a separate tuple, so a sequential update is a longer tuple."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from pathlib import Path

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Place
from exactbayes.model.laws import Fixed, Formula, Law, Named, Point, Table, UniformGrid, nested


@dataclass(frozen=True)
class Case:
    """One `~` line: the law that holds under `condition`, which is None for `otherwise`."""

    law: Law
    condition: Boolean | None = sp.true
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Variable:
    """A variable, a vector, a joint pair, a sequence of any of these, or a definition that holds variables.

    A sequence has an `index`, which its cases may use, and is mentioned through `Element`. `starts` gives the draws
    that have a law of their own, such as z[1] of a chain.
    """

    name: str
    symbols: tuple[sp.Symbol, ...]
    cases: tuple[Case, ...]
    index: sp.Symbol | None = None
    starts: tuple[tuple[int, tuple[Case, ...]], ...] = ()
    defined: bool = False
    """Written with `=`: its one case is a `Point`."""
    group: sp.Symbol | None = None
    """The first of two indices, which its cases may use. It is then mentioned through `GroupElement`."""

    def __hash__(self) -> int:
        return hash((self.name, len(self.cases)))

    @property
    def all_cases(self) -> tuple[Case, ...]:
        if not self.starts:
            return self.cases
        return tuple(case for _, cases in self.starts for case in cases) + self.cases

    @property
    def is_fixed(self) -> bool:
        """Whether it is a sequence of covariates."""
        return self.index is not None and len(self.cases) == 1 and isinstance(self.cases[0].law, Fixed)

    @property
    def first_index(self) -> int:
        return min([1, *(index for index, _ in self.starts)])

    @property
    def place(self) -> Place | None:
        return self.all_cases[0].place

    @cached_property
    def is_counted(self) -> bool | None:
        """Whether its values have masses, or else densities. None if that may depend on the case or the value."""
        kinds: set[bool | None] = set()
        for law in (law for case in self.all_cases for law in nested(case.law)):
            match law:
                case Named(family, arguments):
                    value = self.symbols if family.size else self.symbols[0]
                    kinds.update(span.integer for span in family.support(value, *arguments))
                case Formula(_, spans):
                    kinds.update(span.integer for span in spans)
                case Fixed(span):
                    kinds.add(span.integer)
                case Table(rows):
                    kinds.add(_are_fixed(value for key, _ in rows for value in key))
                case Point(value):
                    kinds.add(_are_fixed([value]))
                case UniformGrid(first, _, step):
                    kinds.add(_are_fixed([first, step]))
        return kinds.pop() if len(kinds) == 1 else None


def _are_fixed(values: Iterable[sp.Expr]) -> bool | None:
    """True if they are numbers and labels. Otherwise a mass at one of them may move with a continuous variable."""
    return None if any(value.free_symbols for value in values) else True


@dataclass(frozen=True)
class Condition:
    """An `assume` or a `require`; or given probabilities, as a relation between `Query` nodes."""

    holds: Boolean
    place: Place | None = field(default=None, compare=False)


class EventTie(StrEnum):
    PARTITION = "partition"
    DISJOINT = "disjoint"
    INDEPENDENT = "independent"


@dataclass(frozen=True)
class Structure:
    """`partition`, `disjoint` or `independent`, the last within every cell that `given` cuts out."""

    tie: EventTie
    events: tuple[Boolean, ...]
    given: tuple[Boolean, ...] = ()
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class AssumedMatrix:
    """A vector or matrix that `assume` declared."""

    symbol: sp.MatrixSymbol
    is_positive_definite: bool = False


@dataclass(frozen=True)
class Model:
    """An event is a symbol that is 1 or 0, so the event A is `Eq(A, 1)` and its opposite `Ne(A, 1)`."""

    variables: tuple[Variable, ...] = ()
    symbols: tuple[sp.Symbol, ...] = ()
    """Those that `assume` declared; they stay in the answer."""
    assumptions: tuple[Condition, ...] = ()
    requirements: tuple[Condition, ...] = ()
    events: tuple[sp.Symbol, ...] = ()
    statements: tuple[Condition | Structure, ...] = ()
    matrices: tuple[AssumedMatrix, ...] = ()
    remarks: tuple[str, ...] = field(default=(), compare=False)
    """Said beside each answer, as that a network's rows were divided by their sums."""
    numerals: tuple[tuple[sp.Rational, str], ...] = field(default=(), compare=False)
    """Decimals and percentages as the user typed them."""
    lists: tuple[tuple[str, sp.Basic], ...] = field(default=(), compare=False)
    """Each list of constants, under the name that the user gave it."""
    files: tuple[Path, ...] = field(default=(), compare=False)
    """Those that were read for it, which no output may replace."""

    def __hash__(self) -> int:
        # Shallow, as a model keys caches and may hold thousands of rows.
        return hash((tuple(variable.name for variable in self.variables), self.symbols, len(self.statements)))

    @cached_property
    def owners(self) -> dict[sp.Symbol, Variable]:
        return {symbol: variable for variable in self.variables for symbol in variable.symbols}

    def assuming(self, *conditions: Boolean, symbols: Iterable[sp.Symbol] = ()) -> Model:
        """With more assumptions, and any new symbols that they are about."""
        assumptions = (*self.assumptions, *map(Condition, conditions))
        return replace(self, symbols=(*self.symbols, *symbols), assumptions=assumptions)


@dataclass(frozen=True)
class Seen:
    """`observe` an event."""

    event: Boolean
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class ObservedSample:
    """Draws `first`, `first + 1`, ... of a sequence, with one column of values for each of its symbols."""

    symbols: tuple[sp.Symbol, ...]
    first: sp.Expr
    columns: tuple[tuple[sp.Expr, ...], ...]
    place: Place | None = field(default=None, compare=False)
    group: sp.Expr | None = None
    """The first index of the draws, if they have two."""

    def __hash__(self) -> int:
        return hash((self.symbols, self.first, len(self.columns[0]), self.columns[0][:8]))

    @property
    def last(self) -> sp.Expr:
        return self.first + len(self.columns[0]) - 1


@dataclass(frozen=True)
class SymbolicSample:
    """`observe x[first..last]`: the draws are known, and left as symbols."""

    symbols: tuple[sp.Symbol, ...]
    first: sp.Expr
    last: sp.Expr
    place: Place | None = field(default=None, compare=False)
    group: sp.Expr | None = None
    """The first index of the draws, if they have two."""


@dataclass(frozen=True)
class SymbolicGroups:
    """`observe y[j, first..last] for j in low..high`, for an unknown number of groups. `GROUP_INDEX` stands for j."""

    symbols: tuple[sp.Symbol, ...]
    low: sp.Expr
    high: sp.Expr
    first: sp.Expr
    last: sp.Expr
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Likelihood:
    """`observe likelihood formula`."""

    formula: sp.Expr
    place: Place | None = field(default=None, compare=False)


Observation = Seen | ObservedSample | SymbolicSample | SymbolicGroups | Likelihood


@lru_cache(maxsize=64)
def assumed(model: Model) -> Facts:
    return Facts().given(*(part for assumption in model.assumptions for part in clauses(assumption.holds)))
