"""A model written out for one question: each node is one draw, or a plate of observed draws."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import filterfalse

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import tally
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.errors import Place, UndefinedName
from exactbayes.model.answers import Record
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.guarded_laws import GuardedLaws, filled, renamed, symbols_in
from exactbayes.model.laws import Law, Named
from exactbayes.model.model import Observation, ObservedSample
from exactbayes.model.sequences import Element, element_symbol

Rows = tuple[tuple[tuple[sp.Expr, ...], int], ...]
"""Distinct rows of data, each with how often it occurs."""


Argument = tuple[str, tuple[tuple[sp.Basic | None, str, sp.Basic | Named, str], ...]]
"""How some nodes got their laws, for the trace: a title, and lines of left side, relation, right side and reason."""


@lru_cache(maxsize=64)
def counted(sample: ObservedSample) -> Rows:
    """The sample's distinct rows, each with how often it occurs."""
    if len(sample.columns) > 1:
        return tuple(Counter(zip(*sample.columns, strict=True)).items())
    counts: Counter[tuple[sp.Expr, ...]] = Counter()
    for value, count in tally(sample.columns[0]):
        counts[value,] += count
    return tuple(counts.items())


@dataclass(frozen=True)
class LawTemplate:
    """The law of `own`. Where draws of a sequence differ, a slot stands for the parent or the constant."""

    own: tuple[sp.Symbol, ...]
    cases: GuardedLaws
    place: Place | None = field(default=None, compare=False)
    _without: dict[tuple[sp.Symbol, ...], tuple[tuple[sp.Symbol, ...], tuple[sp.Symbol, ...]]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def __hash__(self) -> int:
        return hash((self.own, len(self.cases)))

    @cached_property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return in_fixed_order(symbols_in(self.cases) - set(self.own))

    def without(self, data: tuple[sp.Symbol, ...]) -> tuple[tuple[sp.Symbol, ...], tuple[sp.Symbol, ...]]:
        """Its own symbols and its others, but for those whose values are known."""
        if not data:
            return self.own, self.symbols
        if data not in self._without:
            known = set(data).__contains__
            self._without[data] = tuple(filterfalse(known, self.own)), tuple(filterfalse(known, self.symbols))
        return self._without[data]


@dataclass(frozen=True)
class SymbolicRows:
    """Data left symbolic: what each data slot stands for as the slice index runs from `first` to `last`."""

    meanings: tuple[sp.Expr, ...]
    first: sp.Expr
    last: sp.Expr


@dataclass(frozen=True, eq=False)
class DrawNode:
    """A template with `names` for its slots that are variables, and `rows` for its `data` slots, which are known."""

    template: LawTemplate
    names: Mapping[sp.Symbol, sp.Symbol] = field(default_factory=dict)
    data: tuple[sp.Symbol, ...] = ()
    rows: Rows | SymbolicRows = (((), 1),)
    draws: tuple[sp.Expr, ...] = ()
    """The variables or draws of the model that it stands for; none if it was made up on the way."""
    observations: tuple[Observation, ...] = ()
    """Those that gave its values."""
    own: tuple[sp.Symbol, ...] = field(init=False)
    unknowns: tuple[sp.Symbol, ...] = field(init=False)
    mentions: tuple[sp.Symbol, ...] = field(init=False)
    """Its parents and the assumed symbols that it holds, in an order that nodes of one template share."""

    def __post_init__(self) -> None:
        name, own = self.names.get, self.template.own
        unknowns, mentions = self.template.without(self.data)
        if self.names:
            own = tuple(map(name, own, own))
            unknowns = tuple(map(name, unknowns, unknowns))
            mentions = tuple(map(name, mentions, mentions))
        vars(self).update(own=own, unknowns=unknowns, mentions=mentions)

    @cached_property
    def cases(self) -> GuardedLaws:
        if not self.names:
            return self.template.cases
        symbols = (*self.own, *self.mentions)
        put_in = renamed if len(set(symbols)) == len(symbols) else filled
        return put_in(self.template.cases, self.names)

    @property
    def is_single(self) -> bool:
        return not isinstance(self.rows, SymbolicRows) and len(self.rows) == 1 and self.rows[0][1] == 1

    def with_data(self) -> tuple[GuardedLaws, dict[sp.Symbol, sp.Expr]]:
        """For a single draw: its cases with the constants put in, and the values seen of its own variables."""
        assert not isinstance(self.rows, SymbolicRows)
        values = dict(zip(self.data, self.rows[0][0], strict=True))
        seen = {symbol: values.pop(symbol) for symbol in self.own if symbol in values}
        return filled(self.cases, values), seen


@dataclass(frozen=True, eq=False, kw_only=True)
class Stretch(DrawNode):
    """Many steps of a chain, with what was observed at them. Its own variables are the state that they end in.

    Its template has no cases. Each of its `kinds` of step is written with the symbols of its first step, which goes
    from the state `before` to the state `after`.
    """

    steps: range
    kinds: tuple[tuple[DrawNode, ...], ...]
    order: tuple[int, ...]
    """The kind of each step."""
    before: tuple[sp.Symbol, ...]
    after: tuple[sp.Symbol, ...]
    meanings: Mapping[sp.Symbol, Element]
    """The draw that each symbol of the first step stands for."""

    def __post_init__(self) -> None:
        vars(self).update(own=self.template.own, unknowns=self.template.own, mentions=self.before + self.shared)

    @cached_property
    def shared(self) -> tuple[sp.Symbol, ...]:
        """The parents that all the steps have."""
        return tuple(dict.fromkeys(x for node in self.kinds[0] for x in node.mentions if x not in self.meanings))

    def written_out(self, origins: dict[sp.Symbol, sp.Symbol]) -> Iterator[DrawNode]:
        """A node for each draw, parents first. `origins` learns the sequence of each."""
        for shift, kind in enumerate(self.order):
            moved = {x: element_symbol(draw.sequence, draw.index.p + shift) for x, draw in self.meanings.items()}
            origins.update((moved[x], draw.sequence) for x, draw in self.meanings.items())
            for node in self.kinds[kind]:
                names = {slot: moved[x] for slot, x in node.names.items()}
                draws = tuple(Element(own, sp.Integer(self.steps[shift])) for own in node.template.own)
                seen = tuple(one for one in self.observations if node.template.own[0] in symbols_of(one))
                yield DrawNode(node.template, names, node.data, node.rows, draws, seen)


def node_of(own: tuple[sp.Symbol, ...], law: Law, place: Place | None = None) -> DrawNode:
    return DrawNode(LawTemplate(own, ((sp.true, law),), place))


@dataclass
class GroundNetwork:
    """Nodes with parents first, the events that were observed, and further factors of the product."""

    nodes: list[DrawNode] = field(default_factory=list)
    events: list[tuple[Boolean, Place | None]] = field(default_factory=list)
    factors: list[tuple[sp.Expr, Place | None]] = field(default_factory=list)
    exhaustible: bool = False
    """It holds a draw from an urn that may be empty by then."""
    observed_events: list[Observation] = field(default_factory=list)
    observed_factors: list[Observation] = field(default_factory=list)
    """The observation behind each of the first events, and of the first factors. The rest were made up on the way."""
    meanings: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)
    """The draw, summary or formula of the model that a symbol stands for."""
    provisos: list[Boolean] = field(default_factory=list)
    """What it takes of the symbols for these nodes to be right."""
    arguments: list[Argument] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    in_phase: dict[DrawNode, DrawNode] = field(default_factory=dict)
    """For the long run of a periodic chain, which is an average: the limit along the multiples of its period."""


def in_order(nodes: list[DrawNode]) -> list[DrawNode]:
    """The nodes with parents before children. It does not recurse, since a chain may be very long."""
    producers = {symbol: node for node in nodes for symbol in node.unknowns}
    done: dict[DrawNode, None] = {}
    started: set[DrawNode] = set()
    stack = nodes[::-1]
    while stack:
        node = stack[-1]
        waiting = [parent for parent in map(producers.get, node.mentions) if parent and parent not in done]
        if waiting and node in started:
            raise UndefinedName("a draw depends on itself", "Let each draw use earlier ones only.", node.template.place)
        started.add(node)
        if waiting:
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
    return list(done)
