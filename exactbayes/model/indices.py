"""Where the next draw of a sequence is: one past the highest index that an observation mentions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import sympy as sp

from exactbayes.model.laws import Point
from exactbayes.model.model import Model, Observation, ObservedSample, Seen, SymbolicGroups, SymbolicSample, Variable
from exactbayes.model.sequences import GROUP_INDEX, Aggregate, Element, GroupElement


@cache
def local_symbol(name: str) -> sp.Symbol:
    """An index such as `i`: equal wherever it has this name, and never equal to a variable."""
    return sp.Dummy(name, dummy_index=0, real=True)


def next_index(model: Model, observations: Iterable[Observation], sequence: sp.Symbol) -> sp.Expr:
    return observed_indices(model, observations).next(sequence)


def observed_indices(model: Model, observations: Iterable[Observation]) -> ObservedIndices:
    progress = ObservedIndices()
    for observation in observations:
        progress.add(model.owners, observation)
    return progress


class ObservedIndices:
    """The highest index observed so far in each sequence, and the observed events that give a name a value.

    With two indices, `highest` holds the highest group.
    """

    def __init__(self, highest: Mapping[str, sp.Expr] | None = None, events: tuple[Seen, ...] = ()) -> None:
        self.highest, self.events = dict(highest or {}), events

        self.in_groups: list[tuple[str, sp.Expr, sp.Expr, sp.Expr]] = []
        """For draws with two indices: a name, the first and the last of some groups, and the highest index in them."""

    def copy(self) -> ObservedIndices:
        other = ObservedIndices(self.highest)
        other.in_groups = list(self.in_groups)
        return other

    def next(self, sequence: sp.Symbol, group: sp.Expr | None = None) -> sp.Expr:
        if group is None:
            return self.highest.get(_stem(sequence), sp.S.Zero) + 1
        highest = sp.S.Zero
        for stem, low, high, index in self.in_groups:
            # A group that may or may not be among them is taken to be, as a later draw is new in either case.
            if stem == _stem(sequence) and not ((group - low).is_negative or (high - group).is_negative):
                there = index.xreplace({GROUP_INDEX: group})
                highest = there if highest == 0 else _larger(highest, there)
        return highest + 1

    def add(self, owners: Mapping[sp.Symbol, Variable], observation: Observation) -> None:
        if isinstance(observation, Seen) and any(part.lhs.is_Symbol for part in observation.event.atoms(sp.Eq, sp.Ne)):
            self.events += (observation,)
        for draw, groups in _draws(owners, observation):
            stem, last = _stem(draw.sequence), draw.index
            if isinstance(draw, GroupElement):
                low, last = (draw.group.xreplace({GROUP_INDEX: end}) for end in groups)
                self.in_groups.append((stem, low, last, draw.index))
            self.highest[stem] = _larger(self.highest.get(stem, last), last)


def _stem(sequence: sp.Symbol) -> str:
    """The name without its component, since the components of a vector are drawn together."""
    return str(sequence.name).partition("[]")[0]


def _larger(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    gap = a - b
    if not gap.is_Rational:
        return sp.Max(a, b)
    return a if gap >= 0 else b


Groups = tuple[sp.Expr, sp.Expr]
"""The ends between which `GROUP_INDEX` runs."""


def _draws(
    owners: Mapping[sp.Symbol, Variable], observation: Observation
) -> Iterator[tuple[Element | GroupElement, Groups]]:
    """The last draws that the observation mentions, directly or through definitions."""
    groups = (sp.S.One, sp.S.One)
    if isinstance(observation, SymbolicGroups):
        groups = (observation.low, observation.high)
    pending = [(part, groups) for part in _mentioned(observation)]
    seen: set[tuple[sp.Basic, Groups]] = set()
    while pending:
        node, groups = pending.pop()
        if (node, groups) in seen:
            continue
        seen.add((node, groups))
        if isinstance(node, Aggregate) and node.index == GROUP_INDEX:
            parts, groups = [node.body, *_ends(node)], (node.low, node.high)
        elif isinstance(node, Aggregate):
            parts = [node.low, node.high, *_ends(node)]
        elif isinstance(node, Element | GroupElement):
            if isinstance(node, GroupElement) or not node.index.has(GROUP_INDEX):
                yield node, groups
            parts = [*node.args[1:], *_definition(owners.get(node.sequence), *node.args[1:])]
        elif node.is_Symbol:
            parts = _definition(owners.get(node))
        else:
            parts = list(node.args)
        pending += [(part, groups) for part in parts]


def _mentioned(observation: Observation) -> list[sp.Basic]:
    """Its event or formula; or the last draws of a sample."""
    if isinstance(observation, SymbolicGroups):
        return [GroupElement(symbol, GROUP_INDEX, observation.last) for symbol in observation.symbols]
    if not isinstance(observation, ObservedSample | SymbolicSample):
        return [observation.event if isinstance(observation, Seen) else observation.formula]
    if observation.group is not None:
        return [GroupElement(symbol, observation.group, observation.last) for symbol in observation.symbols]
    if isinstance(observation, ObservedSample) and not observation.columns[0]:
        return []
    return [Element(symbol, observation.last) for symbol in observation.symbols]


def _ends(aggregate: Aggregate) -> Iterator[sp.Basic]:
    """The parts of a summary's body, with each draw at the end of the slice where its index is highest."""
    walk = sp.preorder_traversal(aggregate.body)
    for node in walk:
        if isinstance(node, Element | GroupElement):
            falling = node.index.coeff(aggregate.index).is_negative
            yield node.xreplace({aggregate.index: aggregate.low if falling else aggregate.high})
        elif node.is_Symbol or isinstance(node, Aggregate):
            yield node
        else:
            continue
        walk.skip()


def _definition(variable: Variable | None, *indices: sp.Expr) -> list[sp.Basic]:
    """The formulas that define the variable at these indices; none if it is drawn."""
    if variable is None or not variable.defined:
        return []
    cases = next((cases for start, cases in variable.starts if (start,) == indices), variable.cases)
    values = [case.law.value for case in cases if isinstance(case.law, Point)]
    if not indices:
        return values
    # A recursion's earlier terms mention only earlier draws.
    own = (draw for value in values for draw in value.atoms(Element, GroupElement) if draw.sequence in variable.symbols)
    earlier = {draw: sp.Dummy() for draw in own}
    positions = dict(zip((variable.index, variable.group), reversed(indices), strict=False))
    return [value.xreplace({**earlier, **positions}) for value in values]
