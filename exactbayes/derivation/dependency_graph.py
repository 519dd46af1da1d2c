"""The model's dependency graph: which unknowns an expression holds, and which of them depend on which.

It tells which presentation is worth trying. Whether one applies is for the trace to say.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.inference.events.event_statements import GivenProbability, Statements, mentioned
from exactbayes.inference.events.worlds import literal
from exactbayes.model.dependencies import ancestry, parents_of, symbols_of
from exactbayes.model.laws import Formula, Law, Named, Point, Table, UniformGrid, Urn, expressions, transformed
from exactbayes.model.model import (
    Case,
    Likelihood,
    Model,
    Observation,
    ObservedSample,
    Seen,
    SymbolicGroups,
    SymbolicSample,
)
from exactbayes.model.sequences import Aggregate, Element, GroupElement, declared_symbol

_LONGEST_SPREAD = 4
Parts = tuple[sp.Expr, ...]
"""Variables, events, draws, and summaries of slices too long to be taken draw by draw."""


class DependencyGraph:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._order = {symbol: place for place, symbol in enumerate((*model.events, *model.owners))}

    def parts(self, *values: sp.Basic) -> Parts:
        """The unknowns in these expressions, with definitions opened, in the order of the model."""
        return self.ordered(part for value in values for part in self._parts(value))

    def ordered(self, parts: Iterable[sp.Expr]) -> Parts:
        return tuple(sorted(dict.fromkeys(parts), key=self.rank))

    def rank(self, value: sp.Basic) -> tuple[int, int]:
        """Where the last of its variables stands in the model; for a draw, then its index."""
        index = value.index.p if isinstance(value, Element) and value.index.is_Integer else 0
        return max((self._order.get(symbol, 0) for symbol in value.free_symbols), default=0), index

    def opened(self, value: sp.Basic) -> sp.Basic:
        """With definitions put in their place."""
        found: dict[sp.Basic, sp.Basic] = {}
        for part in value.atoms(sp.Symbol, Element):
            owner = self.model.owners.get(declared_symbol(part))
            if owner and owner.defined and not owner.starts and (owner.index is not None) == isinstance(part, Element):
                law = self.cases(part)[0].law
                found |= {part: law.value} if isinstance(law, Point) else {}
        return self.opened(value.xreplace(found)) if found else value

    def _parts(self, value: sp.Basic) -> Iterator[sp.Expr]:
        if isinstance(value, Aggregate):
            if (length := value.high - value.low).is_Integer and length < _LONGEST_SPREAD:
                yield from self.parts(*(value.at(value.low + step) for step in range(length + 1)))
            else:
                yield value
        elif declared_symbol(value) in self._order:
            owner = self.model.owners.get(declared_symbol(value))
            law = self.cases(value)[0].law if owner and owner.defined and not owner.starts else None
            if isinstance(law, Point):
                yield from self._parts(law.value)
            elif not (owner and owner.is_fixed):
                yield value
        else:
            for part in value.args:
                yield from self._parts(part)

    def cases(self, part: sp.Expr) -> tuple[Case, ...]:
        """The lines that give a variable or a draw its law, with its index put in."""
        if (owner := self.model.owners.get(declared_symbol(part))) is None:
            return ()
        if isinstance(part, GroupElement):
            return tuple(filled(case, {owner.group: part.group, owner.index: part.index}) for case in owner.cases)
        if not isinstance(part, Element):
            return owner.cases
        cases = dict(owner.starts).get(part.index, owner.cases)
        return tuple(filled(case, {owner.index: part.index}) for case in cases)

    def siblings(self, parts: Iterable[sp.Expr]) -> Parts:
        """With the other parts of each vector, joint table and partition."""
        found = list(parts)
        for part in list(found):
            if owner := self.model.owners.get(part):
                found += owner.symbols
            elif part in self.model.events:
                found += self.statements.blocks[part].symbols
        return self.ordered(found)

    def parents(self, part: sp.Expr) -> Parts:
        if isinstance(part, Aggregate):
            return self.shared_parents(part.free_symbols)
        if part in self.model.events:
            return self.siblings(self._causes.get(part, ()))
        cases = self.cases(part)
        conditions = (case.condition for case in cases if case.condition is not None)
        found = self.parts(*conditions, *(value for case in cases for value in expressions(case.law)))
        own = self.model.owners[declared_symbol(part)].symbols
        return tuple(parent for parent in found if parent not in own)

    def shared_parents(self, sequences: Iterable[sp.Symbol]) -> Parts:
        """The nearest ancestors that all draws of these sequences have in common."""
        found, waiting = set(), [symbol for symbol in sequences if symbol in self._order]
        while waiting:
            if (symbol := waiting.pop()) not in found:
                found.add(symbol)
                if (owner := self.model.owners.get(symbol)) and owner.index is not None:
                    parents = self.parents(symbol)
                    waiting += [x for parent in parents for x in parent.free_symbols if x in self._order]
        return self.ordered(symbol for symbol in found if not self.is_sequence(symbol))

    def is_sequence(self, symbol: sp.Basic) -> bool:
        return symbol in self.model.owners and self.model.owners[symbol].index is not None

    def is_discrete(self, part: sp.Expr) -> bool:
        """Whether it is an event, or its laws give it only whole numbers or listed values."""
        return part in self.model.events or all(has_masses(case.law) for case in self.cases(part))

    def is_linked(self, symbol: sp.Basic) -> bool:
        """Whether it is a sequence whose draws depend on each other, or on those of another that is random."""
        if not self.is_sequence(symbol):
            return False
        is_urn = any(isinstance(case.law, Urn) for case in self.model.owners[symbol].cases)
        parents = set(filter(self.is_sequence, parents_of(self.model.owners[symbol])))
        if not any(symbol in parent.free_symbols for parent in self.parents(symbol)):
            parents.discard(symbol)  # in a density's formula, it stands for the draw itself
        return is_urn or not all(self.model.owners[parent].is_fixed for parent in parents)

    def informs(self, observations: Iterable[Observation], parts: Parts) -> bool:
        """Whether something observed descends from one of these parts."""
        direct = {x for seen in observations for x in symbols_of(seen) if not isinstance(seen, Likelihood)}
        direct = {x for part in self.parts(*direct) for x in part.free_symbols if x in self._order}
        parents = [y for x in direct for parent in self.parents(x) for y in parent.free_symbols]
        chains = [x for x in direct if x in self.model.owners and self.model.owners[x].starts]
        return not self.ancestors(parents + chains).isdisjoint(map(declared_symbol, parts))

    def ancestors(self, symbols: Iterable[sp.Symbol]) -> set[sp.Symbol]:
        """These variables and events, and all that they descend from."""
        found = ancestry(self.model, symbols) & self._order.keys()
        while more := {cause for event in found for cause in self.siblings(self._causes.get(event, ()))} - found:
            found |= more
        return found

    def behind(self, observations: Iterable[Observation]) -> set[sp.Symbol]:
        return self.ancestors(symbol for seen in observations for symbol in symbols_of(seen))

    def explaining(self, observations: tuple[Observation, ...]) -> Parts:
        """The unknowns on which the data depend directly."""
        found: list[sp.Expr] = []
        for seen in observations:
            match seen:
                case ObservedSample() | SymbolicSample() | SymbolicGroups():
                    found += self.shared_parents(seen.symbols)
                case Likelihood(formula):
                    found += self.parts(formula)
                case Seen(event):
                    found += [parent for part in self.parts(event) for parent in self.parents(part)]
        mentioned = self.parts(*(seen.event for seen in observations if isinstance(seen, Seen)))
        return self.siblings(part for part in found if part not in mentioned and not is_known(part, observations))

    def relevant(self, observations: tuple[Observation, ...], parts: Parts) -> tuple[Observation, ...]:
        """Without the observations that share no ancestor with these parts, even through other observations."""
        pieces = [(seen, piece) for seen in observations for piece in conjuncts(seen)]
        groups = [self.behind([piece]) for _, piece in pieces]
        ties = [self.ancestors(required.holds.free_symbols) for required in self.model.requirements]
        ties += [mentioned(item) for item in self.statements.items] if self.model.events else []
        reached = self.ancestors(symbol for part in parts for symbol in part.free_symbols)
        while more := [group for group in groups + ties if group & reached and not group <= reached]:
            reached = reached.union(*more)
        kept = [pair for pair, group in zip(pieces, groups, strict=True) if group & reached]
        return tuple(joined(own) for seen in observations if (own := [piece for x, piece in kept if x is seen]))

    @cached_property
    def statements(self) -> Statements:
        return Statements.of(self.model)

    @property
    def _givens(self) -> list[GivenProbability]:
        return (
            [item for item in self.statements.items if isinstance(item, GivenProbability)] if self.model.events else []
        )

    @cached_property
    def _causes(self) -> dict[sp.Symbol, set[sp.Symbol]]:
        causes: dict[sp.Symbol, set[sp.Symbol]] = {}
        for item in self._givens:
            if plain := literal(item.event):
                causes.setdefault(plain[0], set()).update(item.cell.free_symbols)
        return causes

    @cached_property
    def is_network(self) -> bool:
        """Whether the given probabilities run one way, from causes to effects, as Bayes' rule needs them to."""
        for item in self._givens:
            plain = literal(item.event)
            if not plain or (item.cell is sp.true and self._causes[plain[0]]):
                return False
        return not any(event in self.ancestors(causes) for event, causes in self._causes.items())

    def outcome(self, parts: Parts, values: Iterable[sp.Expr]) -> Boolean:
        """The event that the parts take these values. One member of a partition speaks for the rest."""
        pairs = dict(zip(parts, values, strict=True))
        found = []
        for part, value in pairs.items():
            if part not in self.model.events or value == 1:
                found.append(sp.Eq(part, value, evaluate=False))
            elif not any(pairs.get(other) == 1 for other in self.statements.blocks[part].symbols):
                found.append(sp.Ne(part, 1))
        return sp.And(*found)


def has_masses(law: Law) -> bool:
    match law:
        case Named(family) if family.shape:  # vectors and matrices of reals
            return False
        case Named(family, arguments):
            value = sp.symbols(f"x:{family.size(*arguments)}") if family.size else sp.Dummy()
            return family.support(value, *arguments)[0].integer
        case Formula():
            return law.spans[0].integer
    return isinstance(law, Table | UniformGrid | Urn)


def filled(case: Case, values: dict[sp.Basic, sp.Basic]) -> Case:
    condition = None if case.condition is None else case.condition.xreplace(values)
    return replace(case, law=transformed(case.law, lambda value: value.xreplace(values)), condition=condition)


def conjuncts(seen: Observation) -> list[Observation]:
    """The observation with each `and` taken apart."""
    if isinstance(seen, Seen) and isinstance(seen.event, sp.And):
        return [Seen(event) for event in seen.event.args]
    return [seen]


def joined(pieces: list[Observation]) -> Observation:
    """The observation that has these `conjuncts`."""
    events = [piece.event for piece in pieces if isinstance(piece, Seen)]
    return Seen(sp.And(*events)) if events else pieces[0]


def pinned(observations: Iterable[Observation]) -> dict[sp.Expr, sp.Expr]:
    """The value of each variable, event and summary that an `observe` sets equal to one."""
    events = (piece.event for seen in observations for piece in conjuncts(seen) if isinstance(piece, Seen))
    equations = (event for event in events if isinstance(event, sp.Eq))
    return {event.lhs: event.rhs for event in equations if isinstance(event.lhs, sp.Symbol | Element | Aggregate)}


def is_known(part: sp.Expr, observations: tuple[Observation, ...]) -> bool:
    samples = (seen for seen in observations if isinstance(seen, ObservedSample | SymbolicSample))
    return part in pinned(observations) or (
        isinstance(part, Element)
        and any(part.sequence in seen.symbols and (seen.last - part.index).is_nonnegative for seen in samples)
    )
