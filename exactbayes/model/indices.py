"""Where the next draw of a sequence is: one past the highest index that an observation mentions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import sympy as sp

from exactbayes.model.laws import Point
from exactbayes.model.model import Model, Observation, ObservedSample, Seen, SymbolicSample, Variable
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element


@cache
def local_symbol(name: str) -> sp.Symbol:
    """An index such as `i`: equal wherever it has this name, and never equal to a variable."""
    return sp.Dummy(name, dummy_index=0, real=True)


def next_index(model: Model, observations: Iterable[Observation], sequence: sp.Symbol) -> sp.Expr:
    progress = ObservedIndices()
    for observation in observations:
        progress.add(model.owners, observation)
    return progress.next(sequence)


class ObservedIndices:
    """The highest index observed so far in each sequence, and the observed events that give a name a value."""

    def __init__(self, highest: Mapping[str, sp.Expr] | None = None, events: tuple[Seen, ...] = ()) -> None:
        self.highest, self.events = dict(highest or {}), events

    def next(self, sequence: sp.Symbol) -> sp.Expr:
        return self.highest.get(_stem(sequence), sp.S.Zero) + 1

    def add(self, owners: Mapping[sp.Symbol, Variable], observation: Observation) -> None:
        if isinstance(observation, Seen) and any(part.lhs.is_Symbol for part in observation.event.atoms(sp.Eq, sp.Ne)):
            self.events += (observation,)
        for draw in _draws(owners, observation):
            stem = _stem(draw.sequence)
            self.highest[stem] = _larger(self.highest.get(stem, draw.index), draw.index)


def _stem(sequence: sp.Symbol) -> str:
    """The name without its component, since the components of a vector are drawn together."""
    return str(sequence.name).partition("[]")[0]


def _larger(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    gap = a - b
    if not gap.is_Rational:
        return sp.Max(a, b)
    return a if gap >= 0 else b


def _draws(owners: Mapping[sp.Symbol, Variable], observation: Observation) -> Iterator[Element]:
    """The last draws that the observation mentions, directly or through definitions."""
    pending: list[sp.Basic]
    if isinstance(observation, ObservedSample) and not observation.columns[0]:
        return
    if isinstance(observation, ObservedSample | SymbolicSample):
        pending = [Element(symbol, observation.last) for symbol in observation.symbols]
    else:
        pending = [observation.event if isinstance(observation, Seen) else observation.formula]
    seen: set[sp.Basic] = set()
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Aggregate):
            pending += [node.low, node.high, *_ends(node)]
        elif isinstance(node, Element):
            yield node
            pending += [node.index, *_definition(owners.get(node.sequence), node.index)]
        elif node.is_Symbol:
            pending += _definition(owners.get(node), None)
        else:
            pending += node.args


def _ends(aggregate: Aggregate) -> Iterator[sp.Basic]:
    """The parts of a summary's body, with each draw at the end of the slice where its index is highest."""
    walk = sp.preorder_traversal(aggregate.body)
    for node in walk:
        if isinstance(node, Element):
            falling = node.index.coeff(SLICE_INDEX).is_negative
            yield node.xreplace({SLICE_INDEX: aggregate.low if falling else aggregate.high})
        elif node.is_Symbol or isinstance(node, Aggregate):
            yield node
        else:
            continue
        walk.skip()


def _definition(variable: Variable | None, index: sp.Expr | None) -> list[sp.Basic]:
    """The formulas that define the variable at this index; none if it is drawn."""
    if variable is None or not variable.defined:
        return []
    cases = next((cases for start, cases in variable.starts if start == index), variable.cases)
    values = [case.law.value for case in cases if isinstance(case.law, Point)]
    if index is None:
        return values
    # A recursion's earlier terms mention only earlier draws.
    own = (draw for value in values for draw in value.atoms(Element) if draw.sequence in variable.symbols)
    earlier = {draw: sp.Dummy() for draw in own}
    return [value.xreplace({**earlier, variable.index: index}) for value in values]
