"""A long finite chain, written out only near the draws that something else mentions.

Between those, its steps differ in nothing but their data. Such a stretch becomes one node, which holds each kind of
step once, and the order in which the kinds come. With y[1..1000] observed and z[500] asked for, there is one stretch
on each side of 500, and about a dozen draws besides.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat

import sympy as sp

from exactbayes.calculus.algebra.nodes import Data, Item
from exactbayes.errors import Unsupported, located
from exactbayes.inference.grounding.grounder import Grounder, ValuesOf
from exactbayes.inference.grounding.network import DrawNode, LawTemplate, Stretch
from exactbayes.inference.grounding.supports import VariableRanges, spans_of
from exactbayes.inference.grounding.templates import Slots, behind_chains, offset_of
from exactbayes.model.conditional_tables import kinds_of_law
from exactbayes.model.dependencies import ancestry
from exactbayes.model.laws import Formula, Jeffreys, Named, Urn, nested
from exactbayes.model.model import ObservedSample, SymbolicSample, Variable
from exactbayes.model.sequences import Element, element_symbol

_LONGEST_WRITTEN_OUT = 40  # steps
_FEWEST_STEPS_FOR_EACH_KIND = 2


@dataclass(frozen=True)
class Recurrence:
    """The law that a sequence's draws share. Each slot is a draw or an item of a list, some steps back."""

    variable: Variable
    template: LawTemplate
    slots: dict[sp.Symbol, tuple[sp.Symbol | Data, int]]

    @property
    def draws(self) -> list[tuple[sp.Symbol, int]]:
        return [(source, lag) for source, lag in self.slots.values() if source.is_Symbol]


def grounder_for(ranges: VariableRanges, values_of: ValuesOf) -> Grounder:
    has_chain = any(variable.starts for variable in ranges.model.variables)
    return ChainGrounder(ranges, values_of) if has_chain else Grounder(ranges, values_of)


class ChainGrounder(Grounder):
    """It holds back the late draws of finite chains until it knows all that are needed one by one."""

    def __init__(self, ranges: VariableRanges, values_of: ValuesOf) -> None:
        super().__init__(ranges, values_of)
        self._is_holding = True
        self._held_draws: list[tuple[Variable, sp.Expr | None]] = []
        self._held_samples: list[ObservedSample] = []
        self._foldable: dict[tuple[str, bool], bool] = {}
        self._folded: list[tuple[Variable, range]] = []
        """The draws that a stretch sums out."""
        self.far_draws: dict[tuple[Variable, sp.Expr], None] = {}
        """Those with symbolic indices, which wait for `leaps`."""
        self.written_far: set[sp.Expr] = set()
        """The indices of those that it has had written out one by one."""
        self._leapt_to: set[tuple[str, sp.Expr]] = set()

    def _is_far(self, variable: Variable, index: sp.Expr | None) -> bool:
        return index is not None and not index.is_Integer and variable.symbols[0] in behind_chains(self.model)

    def sample_at(self, variable: Variable, index: sp.Expr) -> ObservedSample | SymbolicSample | None:
        if self._is_far(variable, index):  # a leap of no steps leads to the last observed draw itself
            gaps = [index - last for *_, last in self._extents[variable.name]]
            if all(not gap.is_Integer and self.holds(gap >= 0) for gap in gaps):
                return None
        return super().sample_at(variable, index)

    def write_out(self, draws: Sequence[tuple[Variable, sp.Expr]]) -> None:
        """Give some of the far draws the nodes of ordinary ones."""
        for variable, index in draws:
            del self.far_draws[variable, index]
            super().sample_at(variable, index)  # for its refusal
            super().request(variable, index)
            self.written_far.add(index)
        self.drain()

    def adopt(self, symbol: sp.Symbol, draw: Element) -> None:
        """Take note that a leap gives this draw its law."""
        self._leapt_to.add((self.model.owners[draw.sequence].name, draw.index))
        self.sources[self._made_up(draw)] = draw
        if symbol in self.known:
            self.network.events.append((sp.Eq(symbol, self.known[symbol]), None))

    def request(self, variable: Variable, index: sp.Expr | None) -> None:
        if self._is_far(variable, index):
            if index not in self.indices[variable.name] and (variable.name, index) not in self._leapt_to:
                self.far_draws[variable, index] = None
            return
        waiting = len(self._queue)
        super().request(variable, index)
        if len(self._queue) == waiting or index is None or not index.is_Integer:
            return
        if any(index.p in inside for folded, inside in self._folded if folded is variable):
            raise Unsupported("a long chain and a symbolic step cannot be combined here", "Use a number of steps.")
        if index.p > _LONGEST_WRITTEN_OUT and self._may_fold(variable, is_observed=False):
            self._held_draws.append(self._queue.pop())

    def _add_sample(self, sample: ObservedSample | SymbolicSample) -> None:
        is_long = isinstance(sample, ObservedSample) and len(sample.columns[0]) > _LONGEST_WRITTEN_OUT
        if is_long and id(sample) in self._recorded and self._may_fold(self._owner(sample), is_observed=True):
            assert isinstance(sample, ObservedSample)
            self._held_samples.append(sample)
        else:
            super()._add_sample(sample)

    def _owner(self, sample: ObservedSample | SymbolicSample) -> Variable:
        return self.model.owners[sample.symbols[0]]

    def _may_fold(self, variable: Variable, is_observed: bool) -> bool:
        """Whether it descends from a chain, and from nothing that has infinitely many values or stays a symbol."""
        if not self._is_holding or self.with_domains:
            return False
        if (variable.name, is_observed) not in self._foldable:
            symbols, owners = ancestry(self.model, variable.symbols), self.model.owners
            behind = [owners[symbol] for symbol in symbols if symbol in owners]
            self._foldable[variable.name, is_observed] = (
                symbols.isdisjoint(self.model.symbols)
                and any(one.starts for one in behind)
                and all(one.cases and (_is_finite(one) or (is_observed and one is variable)) for one in behind)
                and not any(isinstance(law, Urn) for law in kinds_of_law(variable.cases))
            )
        return self._foldable[variable.name, is_observed]

    def drain(self) -> None:
        super().drain()
        if not self._is_holding:
            return
        recurrences = self.recurrences([sample.symbols[0] for sample in self._held_samples])
        self._is_holding = False
        stretches = self._fold(recurrences) if recurrences and not (self.has_summaries or self.has_urn) else []
        self._queue += self._held_draws
        self._held_draws = []
        for sample in self._held_samples:
            with located(sample.place):
                self._add_outside(
                    sample, [one for one in stretches if any(sample is seen for seen in one.observations)]
                )
        self.network.nodes += stretches
        super().drain()

    def recurrences(self, wanted: Sequence[sp.Symbol]) -> dict[sp.Symbol, Recurrence] | None:
        """One for each of these sequences, and each that those need; None if any of them is irregular."""
        found: dict[sp.Symbol, Recurrence] = {}
        while True:
            needed = [*wanted, *(variable.symbols[0] for variable, _ in self._held_draws)]
            needed += [source for one in found.values() for source, _ in one.draws]
            missing = [self.model.owners[symbol] for symbol in dict.fromkeys(needed) if symbol not in found]
            if not missing:
                return found
            for variable in missing:
                with located(variable.place):
                    shared = self.templates.of(variable, sp.Integer(max([0, *dict(variable.starts)]) + 1))
                recurrence = _recurrence(variable, *shared) if shared else None
                if recurrence is None:
                    return None
                found |= dict.fromkeys(variable.symbols, recurrence)
            super().drain()  # what the draws share may mention other draws

    def _fold(self, recurrences: dict[sp.Symbol, Recurrence]) -> list[Stretch]:
        """A stretch for each long gap between the places at which anything changes."""
        each = {one.variable.name: one for one in recurrences.values()}
        marks = {
            name: [*self.indices.get(name, ()), *(end for _, *ends in self._extents[name] for end in ends)]
            for name in each
        }
        if not all(mark is not None and mark.is_Integer for found in marks.values() for mark in found):
            return []
        if any(isinstance(sample, SymbolicSample) for name in each for sample in self.samples[name]):
            return []
        cuts = {0, *(mark.p for found in marks.values() for mark in found)}
        cuts.update(start for one in each.values() for start, _ in one.variable.starts)
        # From outside a gap, no draw reaches further into it than all the lags together.
        margin = 1 + sum(max((lag for _, lag in one.draws), default=0) for one in each.values())
        stretches = []
        for low, high in pairwise(sorted(cuts)):
            steps = range(low + margin, high - margin + 1)
            if len(steps) > max(_LONGEST_WRITTEN_OUT // 2, margin):
                later = [each[name] for name, found in marks.items() if any(mark.p >= high for mark in found)]
                stretch = self._stretch(steps, recurrences, later)
                if stretch:
                    stretches.append(stretch)
        return stretches

    def _stretch(
        self, steps: range, recurrences: dict[sp.Symbol, Recurrence], later: list[Recurrence]
    ) -> Stretch | None:
        """The node for these steps, after which the `later` sequences are needed; None if it would save nothing."""
        first = sp.Integer(steps[0])
        samples = {symbol: self.sample_at(one.variable, first) for symbol, one in recurrences.items()}
        seen = [sample for sample in self._held_samples if sample is samples[sample.symbols[0]]]
        observed = [recurrences[sample.symbols[0]] for sample in seen]
        chains = [one for one in behind(later, recurrences, {}) if one.variable.starts]
        hidden = [one for one in chains if not samples[one.variable.symbols[0]]]
        if not hidden:
            return None
        active = behind([*observed, *hidden], recurrences, samples)
        shared = (self.ranges.origins.get(x, x) for one in active for x in one.template.symbols if x not in one.slots)
        if not ancestry(self.model, shared).isdisjoint(one.variable.symbols[0] for one in active):
            return None  # what the steps share may descend from the last of them
        active.sort(key=lambda one: self.model.variables.index(one.variable))

        # What each step knows is a row of these columns.
        slots: list[dict[sp.Symbol, tuple[sp.Symbol | Data, int]]] = []
        columns: dict[tuple[sp.Symbol | Data, int], Sequence[sp.Expr]] = {}
        for one in active:
            slots.append(one.slots | {symbol: (symbol, 0) for symbol in one.variable.symbols})
            for source, lag in slots[-1].values():
                if isinstance(source, Data) or samples[source]:
                    columns[source, lag] = _column(source, samples.get(source), steps[0] - lag, len(steps))
        if any(len(column) != len(steps) for column in columns.values()):
            return None
        kinds: dict[tuple[sp.Expr, ...], int] = {}
        rows = zip(*columns.values(), strict=True) if columns else repeat((), len(steps))
        order = tuple(kinds.setdefault(row, len(kinds)) for row in rows)
        if len(kinds) * _FEWEST_STEPS_FOR_EACH_KIND > len(steps) or any(x.free_symbols for row in kinds for x in row):
            return None

        unknown = dict.fromkeys(part for found in slots for part in found.values() if part not in columns)
        state = list(dict.fromkeys((source, back) for source, lag in unknown for back in range(lag, 0, -1)))
        if not state:
            return None
        draws = {part: Element(part[0], sp.Integer(steps[0] - part[1])) for part in (*unknown, *state)}
        symbols = {part: self._made_up(draw) for part, draw in draws.items()}

        def step(row: tuple[sp.Expr, ...]) -> tuple[DrawNode, ...]:
            known, nodes = dict(zip(columns, row, strict=True)), []
            for one, found in zip(active, slots, strict=True):
                names = {slot: symbols[part] for slot, part in found.items() if part not in known}
                data = {slot: known[part] for slot, part in found.items() if part in known}
                nodes.append(DrawNode(one.template, names, tuple(data), ((tuple(data.values()), 1),)))
            return tuple(nodes)

        entry = tuple(self.draw(source, sp.Integer(steps[0] - back)) for source, back in state)
        leaving = tuple(Element(source, sp.Integer(steps.stop - back)) for source, back in state)
        for draw in leaving:
            self.sources[self._made_up(draw)] = draw
            self.indices[self.model.owners[draw.sequence].name][draw.index] = None
        self._folded += [(one.variable, steps) for one in active if not samples[one.variable.symbols[0]]]
        return Stretch(
            LawTemplate(tuple(map(self._made_up, leaving)), (), active[0].variable.place),
            rows=(),
            draws=leaving,
            observations=tuple(seen),
            steps=steps,
            kinds=tuple(map(step, kinds)),
            order=order,
            before=entry,
            after=tuple(symbols[source, back - 1] for source, back in state),
            meanings={symbols[part]: draw for part, draw in draws.items()},
        )

    def _made_up(self, draw: Element) -> sp.Symbol:
        """The symbol of a draw, for which no node is asked."""
        symbol = element_symbol(*draw.args)
        self.ranges.origins[symbol] = draw.sequence
        return symbol

    def _add_outside(self, sample: ObservedSample, stretches: list[Stretch]) -> None:
        """Add the draws of the sample that are in none of these stretches."""
        if not stretches:
            super()._add_sample(sample)
            return
        first = sample.first.p
        starts = [first, *(stretch.steps.stop for stretch in stretches)]
        stops = [*(stretch.steps.start for stretch in stretches), sample.last.p + 1]
        for start, stop in zip(starts, stops, strict=True):
            columns = (column[start - first : stop - first] for column in sample.columns)
            self._add_rows(self._owner(sample), sample, sp.Integer(start), zip(*columns, strict=True))


def _is_finite(variable: Variable) -> bool:
    """Whether each draw has finitely many values, if its parents have."""
    for law in (part for whole in kinds_of_law(variable.all_cases) for part in nested(whole)):
        if isinstance(law, Urn | Jeffreys):
            return False
        spans = spans_of(law, variable.symbols) if isinstance(law, Named | Formula) else ()
        if any(not span.integer or span.low.is_infinite or span.high.is_infinite for span in spans):
            return False
    return True


def _recurrence(variable: Variable, template: LawTemplate, slots: Slots) -> Recurrence | None:
    """None unless each slot is a fixed number of steps back."""
    found = {}
    for slot, meaning in slots.items():
        if not (isinstance(meaning, Element) or (isinstance(meaning, Item) and isinstance(meaning.args[0], Data))):
            return None
        source, where = meaning.args
        offset = offset_of(where, variable.index)
        if offset is None or (offset > 0 and source.is_Symbol) or (offset == 0 and source in variable.symbols):
            return None
        found[slot] = source, -offset
    return Recurrence(variable, template, found)


def behind(
    wanted: Iterable[Recurrence], recurrences: dict[sp.Symbol, Recurrence], known: Mapping[sp.Symbol, object]
) -> list[Recurrence]:
    """These, and all that they descend from without passing a sequence that is known."""
    found = {one.variable.name: one for one in wanted}
    waiting = list(found.values())
    while waiting:
        for source, _ in waiting.pop().draws:
            parent = recurrences[source]
            if not known.get(source) and parent.variable.name not in found:
                found[parent.variable.name] = parent
                waiting.append(parent)
    return list(found.values())


def _column(source: sp.Symbol | Data, sample: object, first: int, count: int) -> Sequence[sp.Expr]:
    """So many items of a list or observed draws, from this index on; fewer if there are not so many."""
    if isinstance(sample, ObservedSample):
        values, start = sample.columns[sample.symbols.index(source)], first - sample.first.p
    else:
        values, start = source.values, first - 1
    return values[start : start + count] if start >= 0 else ()
