"""What each name means, and which values an expression can take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity
from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Label, Lookup, tally
from exactbayes.model.asks import Gives
from exactbayes.model.conditional_tables import TableCases
from exactbayes.model.indices import ObservedIndices, local_symbol
from exactbayes.model.laws import Law, Mixture, Named, Point, Table, Truncated, UniformGrid, Urn
from exactbayes.model.matrices import MatrixDraw
from exactbayes.model.model import Model, Observation, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, GroupElement, declared_symbol
from exactbayes.model.shares import Shares, share_count
from exactbayes.model.squares import root_name


@dataclass(frozen=True)
class Draws:
    """A sequence of variables. Until it has a law for every index, `only` holds the indices that have one.

    One that `has_groups` takes two indices. The first gives the draws of that `group`, which take the second.
    """

    symbols: tuple[sp.Symbol, ...]
    vector: bool = False
    first: int = 1
    only: frozenset[int] | None = None
    has_groups: bool = False
    group: sp.Expr | None = None

    def draw(self, symbol: sp.Symbol, index: sp.Expr) -> sp.Expr:
        element = Element(symbol, index) if self.group is None else GroupElement(symbol, self.group, index)
        return MatrixDraw(element) if isinstance(symbol, sp.MatrixSymbol) else element


@dataclass(frozen=True)
class Rule:
    """A sequence that is written out wherever it is used, such as `t[i] = i/10`. `group` is a first index."""

    index: sp.Symbol
    value: sp.Basic
    group: sp.Symbol | None = None


@dataclass(frozen=True)
class Entries:
    """`{key: value, ...}`, before anything is looked up in it."""

    keys: tuple[sp.Basic, ...]
    values: tuple[sp.Basic, ...]


Meaning: TypeAlias = sp.Basic | Draws | Rule | Entries
Possible = frozenset[sp.Expr]
"""Values, as far as they are told apart here: each label, 0, 1, and `OTHER` for any other number."""

OTHER = sp.oo
NUMBERS: Possible = frozenset({OTHER})
BINARY: Possible = frozenset({sp.S.Zero, sp.S.One})


def is_event(value: Meaning) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, sp.Expr)


def is_list(value: Meaning) -> bool:
    return isinstance(value, Data | sp.Tuple | ScaledIdentity)


def items_of(value: sp.Basic) -> tuple[sp.Basic, ...]:
    if isinstance(value, ScaledIdentity):
        return tuple(value)
    return value.values if isinstance(value, Data) else tuple(value.args)


def distinct(values: Iterable[sp.Basic]) -> Iterable[sp.Basic]:
    """Each object once. Equal values may both be there, since hashing long data would take seconds."""
    return [value for value, _ in tally(tuple(values))]


def labels_in(takes: Possible) -> list[str]:
    return sorted(value.name for value in takes if isinstance(value, Label))


def with_root(name: str, meaning: Meaning) -> dict[str, Meaning]:
    """The name that a text uses, with its meaning: for `sigma^2` that is `sigma`, the positive root."""
    if root_name(name) == name:
        return {name: meaning}
    if isinstance(meaning, Draws):
        index, group = local_symbol("i"), local_symbol("j") if meaning.has_groups else None
        meaning = Rule(index, replace(meaning, group=group).draw(meaning.symbols[0], index), group)
    root = replace(meaning, value=sp.sqrt(meaning.value)) if isinstance(meaning, Rule) else sp.sqrt(meaning)
    return {root_name(name): root}


@dataclass
class Scope:
    names: dict[str, Meaning] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    random: dict[sp.Symbol, Possible] = field(default_factory=dict)
    """Every variable and event."""
    switches: set[sp.Symbol] = field(default_factory=set)
    """Those that stand for an event after `|`."""
    progress: ObservedIndices = field(default_factory=ObservedIndices)
    actions: dict[sp.Symbol, Possible] = field(default_factory=dict)
    """The action of the decision that is being read."""
    events: set[sp.Symbol] = field(default_factory=set)
    """Those among `random` that have no distribution, and are known only through statements."""
    unfinished: frozenset[sp.Symbol] = frozenset()
    """Those whose values are not all known yet, such as a chain whose later cases may bring more labels."""
    fixed: set[sp.Symbol] = field(default_factory=set)
    """The sequences of covariates, which are not among `random`."""
    questions: frozenset[str] = frozenset()
    """The names that were given to questions."""

    @classmethod
    def of(cls, model: Model, observations: Iterable[Observation] = ()) -> Scope:
        """The names of a model that was not read from text."""
        scope = cls()
        for symbol in model.symbols:
            scope.names |= with_root(symbol.name, symbol)
        scope.names |= {matrix.symbol.name: matrix.symbol for matrix in model.matrices}
        for event in model.events:
            scope.add_event(event)
        for variable in model.variables:
            scope.add_variable(variable)
        for observation in observations:
            scope.progress.add(model.owners, observation)
        return scope

    def copy(self) -> Scope:
        names, labels, random = dict(self.names), dict(self.labels), dict(self.random)
        switches, events, fixed = set(self.switches), set(self.events), set(self.fixed)
        progress = self.progress.copy()
        return Scope(names, labels, random, switches, progress, events=events, fixed=fixed, questions=self.questions)

    def label(self, name: str) -> Label:
        return self.labels.setdefault(name, Label(name))

    def add_event(self, event: sp.Symbol) -> None:
        self.names[event.name], self.random[event] = event, BINARY
        self.switches.add(event)
        self.events.add(event)

    def add_variable(self, variable: Variable, laws: Iterable[Law] | None = None) -> None:
        """Make it known; for one that has gained a case, `laws` need hold only the new one."""
        if isinstance(variable.cases, TableCases):
            own, labels = variable.symbols[0], variable.cases.table.values
            self.names[own.name], self.random[own] = own, frozenset(labels)
            self.labels.update((label.name, label) for label in labels)
            return
        vector = variable.symbols[0].name.endswith("]")
        groups = {variable.name: variable.symbols} if vector else {s.name: (s,) for s in variable.symbols}
        only = None if variable.cases else frozenset(index for index, _ in variable.starts)
        for name, symbols in groups.items():
            meaning: Meaning = sp.Tuple(*symbols) if vector else symbols[0]
            if variable.index is not None:
                meaning = Draws(symbols, vector, variable.first_index, only, variable.group is not None)
            self.names |= with_root(name, meaning)
        if variable.cases and (count := share_count(variable.cases[0].law)) is not None:
            self.names[variable.name] = Shares(variable.symbols[0], count)
        if variable.is_fixed:
            self.fixed.update(variable.symbols)
            return
        for law in laws or [case.law for case in variable.all_cases]:
            for position, symbol in enumerate(variable.symbols):
                takes = self._law_takes(law, position)
                self.random[symbol] = self.random.get(symbol, frozenset()) | takes
                self.labels.update((value.name, value) for value in takes if isinstance(value, Label))
                if variable.defined or (isinstance(law, Named) and law.family.is_indicator):
                    self.switches.add(symbol)

    def _law_takes(self, law: Law, position: int) -> Possible:
        match law:
            case Named() if law.family.is_indicator:
                return BINARY
            case UniformGrid(first=sp.S.Zero, last=sp.S.One, step=sp.S.One):
                return BINARY
            case Point():
                return self.takes(law.value)
            case Table():
                return self.any_of(key[position] for key, _ in law.rows)
            case Mixture():
                return frozenset().union(*(self._law_takes(part, position) for _, part in law.parts))
            case Truncated(law=inner) | Urn(contents=inner):
                return self._law_takes(inner, position)
        return NUMBERS

    def any_of(self, values: Iterable[sp.Basic]) -> Possible:
        """All that any of these values may be."""
        plain = (OTHER if value.is_Rational and (value.q > 1 or not 0 <= value.p <= 1) else value for value in values)
        return frozenset().union(*map(self.takes, distinct(plain)))

    def takes(self, value: sp.Basic) -> Possible:
        """All that the value, or any item of the list, may be. It errs towards `OTHER`."""
        if value.is_Symbol:
            return self.random.get(value) or self.actions.get(value, NUMBERS)
        if isinstance(value, Label) or value is sp.S.Zero or value is sp.S.One:
            return frozenset({value})
        if isinstance(value, Element | GroupElement | Item):
            return self.takes(value.args[0])
        if isinstance(value, Data):
            return _data_takes(value)
        if isinstance(value, Choice):
            return self.any_of(value.args[1:])
        if isinstance(value, Lookup):
            return self.takes(value.args[2])
        if isinstance(value, sp.Tuple | sp.Min | sp.Max):
            return self.any_of(value.args)
        if isinstance(value, Aggregate) and value.summary in ("min", "max", "product", "sorted"):
            return self.takes(value.body)
        if isinstance(value, Query) and value.ask.gives is Gives.OPTIMA and labels_in(self.takes(value.subjects[0])):
            return self.takes(value.subjects[0])
        if value.is_Mul and all(self.takes(factor) <= BINARY for factor in value.args):
            return BINARY
        if value.is_Add and len(value.args) == 2 and value.args[0] is sp.S.One and self.takes(-value.args[1]) <= BINARY:
            return BINARY
        return NUMBERS

    def is_unfinished(self, value: sp.Basic) -> bool:
        return declared_symbol(value) in self.unfinished

    def is_switch(self, value: sp.Basic) -> bool:
        """Whether it is an event or a Bernoulli variable, which may stand for the event that it is 1."""
        return declared_symbol(value) in self.switches and self.takes(value) <= BINARY

    def is_random(self, value: sp.Basic) -> bool:
        return next(self.variables_in(value), None) is not None

    def is_fixed(self, value: sp.Basic) -> bool:
        """Whether it holds covariates, and nothing random."""
        return not self.fixed.isdisjoint(value.free_symbols) and not self.is_random(value)

    def variables_in(self, value: sp.Basic) -> Iterator[sp.Symbol]:
        return (symbol for symbol in value.free_symbols if symbol in self.random)


@lru_cache(maxsize=16)
def _data_takes(data: Data) -> Possible:
    return Scope().any_of(distinct(data.values))
