"""A conditional probability table, as a network's file gives one: whole numbers, with no sympy object for each row.

It reads as a sequence of cases, so code that knows nothing of it is right, and pays for the rows that it looks at.
The row (1, 9) at A = yes is the case `| A = yes ~ {low: 1/10, high: 9/10}`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from math import prod
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.errors import Place
from exactbayes.model.laws import Law, Table
from exactbayes.model.model import Case

_ANY_TABLE = Table((((Label("any"),), sp.S.One),))


@dataclass(frozen=True)
class ConditionalTable(Sequence[tuple[Boolean, Law]]):
    """Pairs of a condition and a law. They cover the parents' states once, and each law is a distribution."""

    parents: tuple[sp.Expr, ...]
    """Each is a symbol, or the state in which it is known to be."""
    states: tuple[tuple[Label, ...], ...]
    values: tuple[Label, ...]
    rows: tuple[tuple[int, ...], ...]
    """Numbers in proportion to the values' chances, for each combination of states. The last parent changes fastest."""

    symbols: tuple[sp.Symbol, ...] = field(init=False, compare=False)
    """The parents that are not known."""
    open_states: tuple[tuple[Label, ...], ...] = field(init=False, compare=False)
    """The states of each of those."""

    def __post_init__(self) -> None:
        is_open = [parent.is_Symbol for parent in self.parents]
        symbols, states = tuple(compress(self.parents, is_open)), tuple(compress(self.states, is_open))
        vars(self).update(symbols=symbols, open_states=states)

    def __hash__(self) -> int:
        return hash((self.parents, self.values, self.rows[0]))

    def given(self, values: Mapping[sp.Basic, sp.Basic]) -> ConditionalTable | None:
        """With these put in for parents; None unless each is a state of that parent, or a symbol of its own."""
        parents = tuple(map(values.get, self.parents, self.parents))
        if parents == self.parents:
            return self
        table = replace(self, parents=parents)
        are_states = all(new.is_Symbol or new in states for new, states in zip(parents, self.states, strict=True))
        return table if are_states and len(set(table.symbols)) == len(table.symbols) else None

    def rows_at(self, wanted: Sequence[Iterable[int]]) -> list[tuple[int, ...]]:
        """The rows for each combination of these positions among the states of the parents that are not known."""
        numbers, free = [0], iter(wanted)
        for parent, states in zip(self.parents, self.states, strict=True):
            positions = list(next(free)) if parent.is_Symbol else [states.index(parent)]
            numbers = [number * len(states) + position for number in numbers for position in positions]
        return [self.rows[number] for number in numbers]

    def __len__(self) -> int:
        return prod(map(len, self.open_states))

    def __getitem__(self, number: Any) -> Any:
        numbers = range(len(self))[number]
        return tuple(map(self._case, numbers)) if isinstance(numbers, range) else self._case(numbers)

    @cached_property
    def _cases(self) -> dict[int, tuple[Boolean, Law]]:
        return {}

    def _case(self, number: int) -> tuple[Boolean, Law]:
        if number not in self._cases:
            rest, positions = number, []
            for states in reversed(self.open_states):
                rest, position = divmod(rest, len(states))
                positions.append([position])
            positions.reverse()
            [row] = self.rows_at(positions)
            total = sum(row)
            law = Table(tuple(((value,), sp.Rational(n, total)) for value, n in zip(self.values, row, strict=True)))
            chosen = [states[position] for states, [position] in zip(self.open_states, positions, strict=True)]
            self._cases[number] = _conjunction(zip(self.symbols, chosen, strict=True)), law
        return self._cases[number]


@dataclass(frozen=True)
class TableCases(Sequence[Case]):
    """The same table as a variable's lines, which join a tuple of other lines as a tuple does."""

    table: ConditionalTable
    place: Place | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return tuple(self)[number]
        condition, law = self.table[number]
        return Case(law, condition, self.place)

    def __add__(self, later: tuple[Case, ...]) -> tuple[Case, ...]:
        return (*self, *later)

    def __radd__(self, earlier: tuple[Case, ...]) -> Sequence[Case]:
        return (*earlier, *self) if earlier else self


def kinds_of_law(cases: Sequence[Case]) -> list[Law]:
    """The laws of these cases, enough to see their kinds: one stands for all those of a table."""
    return [_ANY_TABLE] if isinstance(cases, TableCases) else [case.law for case in cases]


def place_of(cases: Sequence[Case]) -> Place | None:
    """That of the first case."""
    return cases.place if isinstance(cases, TableCases) else cases[0].place


def _conjunction(pairs: Iterable[tuple[sp.Symbol, Label]]) -> Boolean:
    """That each symbol has its value, without sympy's search for repeats: a millisecond for each row."""
    equations = [sp.Eq(symbol, state, evaluate=False) for symbol, state in sorted(pairs, key=lambda pair: pair[0].name)]
    if len(equations) < 2:
        return equations[0] if equations else sp.true
    both = sp.Basic.__new__(sp.And, *equations)
    both._argset = frozenset(equations)
    return both
