"""Writing out the draws that the data and the question descend from. All others integrate to 1.

Each mention of a draw asks for its node, whose law asks for its parents in turn. Each law comes from `templates`, and
observed draws with the same parents make one plate. Asked for z[3] of a chain, it writes z[3], z[2] and z[1], and
nothing of z[4].
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Lookup
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.domains import is_uncancelled, rebuilt
from exactbayes.errors import Place, UndefinedName, Unsupported, Wording, located
from exactbayes.inference.grounding.index_checks import (
    LONG_RUN,
    draw_name,
    index_holds,
    unknown_groups,
    within_covariates,
)
from exactbayes.inference.grounding.network import DrawNode, GroundNetwork, LawTemplate, SymbolicRows, counted
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.inference.grounding.templates import Templates, formula_of, shifted
from exactbayes.model.conditional_tables import TableCases, kinds_of_law, place_of
from exactbayes.model.evaluation import is_plain
from exactbayes.model.guarded_laws import combined, explicit
from exactbayes.model.laws import Fixed, Urn
from exactbayes.model.model import (
    Likelihood,
    Observation,
    ObservedSample,
    Seen,
    SymbolicGroups,
    SymbolicSample,
    Variable,
)
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, draws_in, element_symbol

ValuesOf = Callable[[sp.Expr], list[sp.Expr] | None]

_NAME = attrgetter("name")
_draw_symbol = lru_cache(maxsize=100_000)(element_symbol)


def is_urn(variable: Variable) -> bool:
    return any(isinstance(law, Urn) for law in kinds_of_law(variable.all_cases))


@lru_cache(maxsize=16)
def _table_nodes_of(ranges: VariableRanges) -> dict[tuple[object, ...], DrawNode]:
    """The nodes of conditional tables, by all that they depend on, so that the next question finds them made."""
    return {}


class Grounder:
    """`summarize` gives the symbol for an aggregate, and `values_of` the possible values of an expression."""

    summarize: Callable[[Aggregate], sp.Expr]
    has_summaries = False
    has_long_run = False
    with_domains = False
    """Whether `n/n` keeps its condition. Only the test of definedness needs that, and it comes before any weighing."""

    def __init__(self, ranges: VariableRanges, values_of: ValuesOf) -> None:
        self.ranges = ranges
        self.model = ranges.model
        self.values_of = values_of
        self.network = GroundNetwork()
        self.known: dict[sp.Symbol, sp.Expr] = {}
        self.samples: defaultdict[str, list[ObservedSample | SymbolicSample]] = defaultdict(list)
        self._recorded: set[int] = set()
        """The identities of the samples."""
        self.indices: defaultdict[str, dict[sp.Expr | None, None]] = defaultdict(dict)
        """For each variable, the draws that are needed one by one."""
        self.sources: dict[sp.Symbol, sp.Expr] = {}
        self._extents: defaultdict[str, list[tuple[ObservedSample | SymbolicSample, sp.Expr, sp.Expr]]]
        self._extents = defaultdict(list)
        self._urns = {variable.name for variable in self.model.variables if is_urn(variable)}
        self._learnt_from: dict[sp.Symbol, Seen] = {}
        self._queue: deque[tuple[Variable, sp.Expr | None]] = deque()
        self._table_nodes = _table_nodes_of(ranges)
        self.templates = Templates(ranges, self.expression, self.draw)

    def observe(self, observations: Iterable[Observation]) -> None:
        observations = [seen for seen in observations if not isinstance(seen, ObservedSample) or seen.columns[0]]
        observations = list(map(self._with_known_ends, observations))
        events: list[tuple[Boolean, Place | None]] = []
        # Every known value is learnt first, so that each mention of it gets the value.
        samples = [sample for sample in observations if isinstance(sample, ObservedSample | SymbolicSample)]
        spelt_out = [seen for sample in samples for seen in self._record(sample)]
        for seen in (*spelt_out, *(seen for seen in observations if isinstance(seen, Seen))):
            with located(seen.place):
                events += [(part, seen.place) for part in clauses(seen.event) if not self._learn(part)]
        for observation in observations:
            with located(observation.place):
                if isinstance(observation, Likelihood):
                    self.network.factors.append((self.expression(observation.formula), observation.place))
                    self.network.observed_factors.append(observation)
                elif isinstance(observation, ObservedSample | SymbolicSample):
                    self._add_sample(observation)
        for event, place in events:
            with located(place):
                self.network.events.append((self.expression(event), place))
                self.network.observed_events.append(Seen(event))

    def _with_known_ends(self, seen: Observation) -> Observation:
        """With a symbol for each covariate that says where a sample starts or ends."""
        if isinstance(seen, SymbolicGroups):
            raise unknown_groups()
        if isinstance(seen, SymbolicSample) and sp.Tuple(seen.first, seen.last).has(Element):
            return replace(seen, first=self.expression(seen.first), last=self.expression(seen.last))
        if isinstance(seen, ObservedSample) and seen.first.has(Element):
            return replace(seen, first=self.expression(seen.first))
        return seen

    def _record(self, sample: ObservedSample | SymbolicSample) -> list[Seen]:
        """Make its draws known. Those of a definition, or of part of a joint draw, are returned as events instead."""
        variable = self.model.owners[sample.symbols[0]]
        if variable.is_fixed:
            advice = "They are known already. For numbers, " + Wording("define a list instead.", "use `vector`.")
            raise Unsupported(f"{variable.name} holds covariates, which are not observed", advice, sample.place)
        is_whole = not variable.defined and set(sample.symbols) == set(variable.symbols)
        if isinstance(sample, ObservedSample) and (not is_whole or (is_urn(variable) and not _is_plain(sample))):
            return [
                Seen(sp.Eq(Element(symbol, sample.first + offset), value, evaluate=False), sample.place)
                for symbol, column in zip(sample.symbols, sample.columns, strict=True)
                for offset, value in enumerate(column)
            ]
        if isinstance(sample, SymbolicSample) and (not is_whole or is_urn(variable)):
            raise Unsupported(f"the draws of {variable.name} cannot stay symbolic", "Observe values.", sample.place)
        first, last = sample.first, sample.last
        for _, low, high in self._extents[variable.name]:
            if not (self._is_below(high, first) or self._is_below(last, low)):
                raise Unsupported(
                    f"some draws of {variable.name} are observed twice",
                    Wording("Drop one line.", "Leave one observation out."),
                    sample.place,
                )
        self.samples[variable.name].append(sample)
        self._extents[variable.name].append((sample, first, last))
        self._recorded.add(id(sample))
        return []

    def _is_below(self, left: sp.Expr, right: sp.Expr) -> bool | None:
        if left.is_Integer and right.is_Integer:
            return bool(left.p < right.p)
        return self.holds(left < right)

    def holds(self, condition: Boolean) -> bool | None:
        return index_holds(self.ranges, condition)

    def _learn(self, event: Boolean) -> bool:
        """Whether the event is a new `x = constant`, which is then taken as data."""
        if not isinstance(event, sp.Eq):
            return False
        for subject, value in (event.args, event.args[::-1]):
            is_draw = isinstance(subject, Element)
            variable = self.model.owners.get(subject.sequence if is_draw else subject)
            if not variable or variable.defined or self.is_random(value) or (is_draw and self.is_random(subject.index)):
                continue
            if variable.is_fixed or (is_draw and variable.index is None):
                continue
            index = self._index(subject.index) if is_draw else None
            symbol = _draw_symbol(subject.sequence, index) if is_draw else subject
            if symbol in self.known or (is_draw and self.sample_at(variable, index)):
                return False
            if is_urn(variable) and not is_plain(value):
                return False
            self.known[symbol], self._learnt_from[symbol] = self.expression(value), Seen(event)
            self.request(variable, index)
            return True
        return False

    @property
    def has_urn(self) -> bool:
        return not self._urns.isdisjoint(self.indices)

    def is_random(self, expression: sp.Basic) -> bool:
        return self.ranges.holds_random(expression)

    def expression(self, expression: sp.Basic, own: tuple[sp.Symbol, ...] = ()) -> sp.Basic:
        """The expression in single draws and known values, leaving the symbols in `own` alone."""
        if expression.is_Symbol:
            variable = self.model.owners.get(expression)
            if not variable or (own and own[0] == variable.symbols[0]):
                return expression
            if variable.defined and (formula := formula_of(variable)) is not None:
                return self.expression(formula)
            self.request(variable, None)
            return self.known.get(expression, expression)
        if not expression.args:
            return expression
        if not self.with_domains and is_uncancelled(expression):
            return self.expression(expression.args[1], own)
        if isinstance(expression, Aggregate):
            self.has_summaries = True
            return self.summarize(expression)
        if isinstance(expression, Element):
            return self._element(expression)
        parts = [self.expression(part, own) for part in expression.args]
        if all(new is old for new, old in zip(parts, expression.args, strict=True)):
            return expression
        if isinstance(expression, sp.And) and any(part is sp.false for part in parts):
            return sp.false
        if isinstance(expression, sp.Min | sp.Max) and all(part.is_Symbol or part.is_Rational for part in parts):
            return combined(expression.func, *parts)
        return rebuilt(expression, parts)

    def _index(self, index: sp.Expr) -> sp.Expr:
        if index is not sp.oo:
            return self.expression(index)
        self.has_long_run = True
        return LONG_RUN

    def _element(self, element: Element) -> sp.Expr:
        index = self._index(element.index)
        if not self.is_random(index):
            return self.draw(element.sequence, index)
        values = self.values_of(element.index)
        if values is None:
            raise Unsupported("an index that is random must have finitely many values", "Bound its prior.")
        return Lookup(index, sp.Tuple(*values), sp.Tuple(*(self.draw(element.sequence, value) for value in values)))

    def draw(self, sequence: sp.Symbol, index: sp.Expr) -> sp.Expr:
        """One draw's value if it is known, else its symbol."""
        variable = self.model.owners[sequence]
        if index.is_Rational and not (index.is_Integer and (index.p > 0 or index.p >= variable.first_index)):
            raise UndefinedName(
                f"there is no {variable.name}[{index}]",
                f"Draws count from {variable.first_index}. A chain needs a first line, as `{variable.name}[1] ~ ...`.",
            )
        if (formula := formula_of(variable)) is not None:
            return self.expression(formula.xreplace({variable.index: index}))
        if variable.is_fixed:
            self._require_items(variable, index, index)
        sample = self.sample_at(variable, index)
        if isinstance(sample, ObservedSample):
            return sample.columns[sample.symbols.index(sequence)][index - sample.first]
        symbol = _draw_symbol(sequence, index)
        if symbol in self.known:
            return self.known[symbol]
        if symbol not in self.sources:
            self.ranges.origins[symbol] = sequence
            self.sources[symbol] = Element(sequence, index)
            if sample and (size := self.ranges.size_of(self.sources[symbol])) is not None:
                self.ranges.sizes[symbol] = self.expression(size)
            if sample is None and not variable.is_fixed:
                self.request(variable, None if variable.index is None else index)  # a share needs its vector
        return symbol

    def _require_items(self, covariates: Variable, first: sp.Expr, last: sp.Expr) -> None:
        law = covariates.cases[0].law
        assert isinstance(law, Fixed)
        self.network.provisos += within_covariates(self.ranges, covariates, self.expression(law.last), first, last)

    def sample_at(self, variable: Variable, index: sp.Expr) -> ObservedSample | SymbolicSample | None:
        for sample, first, last in self._extents.get(variable.name, ()):
            if index.is_Integer and first.is_Integer and last.is_Integer:
                if first.p <= index.p <= last.p:
                    return sample
                continue
            inside = self.holds((index >= first) & (index <= last))
            if inside is None or (
                inside and isinstance(sample, ObservedSample) and not (index - sample.first).is_Integer
            ):
                raise Unsupported(
                    f"whether {draw_name(variable, index)} was observed depends on a symbol",
                    Wording(f"Write {draw_name(variable, 'next')}", f"Write {variable.name}.next")
                    + " for a new draw, or narrow the symbol's `assume`.",
                )
            if inside:
                return sample
        return None

    def request(self, variable: Variable, index: sp.Expr | None) -> None:
        if index not in self.indices[variable.name]:
            if variable.starts and index is not None and index.is_Integer:
                limits.check("variables", index.p, "this chain, written out,")
            self.indices[variable.name][index] = None
            self._queue.append((variable, index))

    def drain(self) -> None:
        """Add a node for each draw that was asked for, and so for its parents."""
        while self._queue:
            variable, index = self._queue.popleft()
            limits.check("variables", len(self.network.nodes), "the model, written out,")
            if isinstance(variable.cases, TableCases):
                self.network.nodes.append(self._table_node(variable, variable.cases))
                continue
            with located(place_of(variable.all_cases)):
                if variable.name in self._urns:
                    self.templates.shared(variable, explicit(variable.cases))
                else:
                    self.network.nodes.append(self._node(variable, index, *self.templates.instance(variable, index)))

    def _node(
        self,
        variable: Variable,
        index: sp.Expr | None,
        template: LawTemplate,
        names: dict[sp.Symbol, sp.Symbol],
        data: dict[sp.Symbol, sp.Expr],
    ) -> DrawNode:
        """That of one draw. Its own symbols join the `names`, or the `data` if their values are known."""
        seen = []
        for own in variable.symbols:
            symbol = own if index is None else _draw_symbol(own, index)
            if symbol in self.known:
                data[own] = self.known[symbol]
                seen.append(self._learnt_from[symbol])
            elif index is not None:
                names[own] = symbol
                self.ranges.origins[symbol] = own
        rows, draws = ((tuple(data.values()), 1),), _draws_at(variable, index)
        return DrawNode(template, names, tuple(data), rows, draws, tuple(seen))

    def _table_node(self, variable: Variable, cases: TableCases) -> DrawNode:
        parents = sorted(cases.table.symbols, key=_NAME)
        values = list(map(self.expression, parents))
        key = (variable.name, self._learnt_from.get(variable.symbols[0]), *values)
        if (node := self._table_nodes.get(key)) is None:
            with located(cases.place):
                law = cases.table if values == parents else self.templates.shared(variable, cases.table)
            node = self._node(variable, None, LawTemplate(variable.symbols, law, cases.place), {}, {})
            self._table_nodes[key] = node
        return node

    def _add_sample(self, sample: ObservedSample | SymbolicSample) -> None:
        variable = self.model.owners[sample.symbols[0]]
        if id(sample) not in self._recorded:
            return
        if is_urn(variable):
            self.indices.setdefault(variable.name, {})
            self.templates.shared(variable, explicit(variable.cases))
        elif isinstance(sample, SymbolicSample):
            self._add_symbolic(variable, sample)
        else:
            found = None if variable.starts else self.templates.of(variable, sample.first)
            template, slots = found or (None, {})
            if template and not slots:
                draws = _draws_at(variable, sample.first if len(sample.columns[0]) == 1 else variable.index)
                self.network.nodes.append(DrawNode(template, {}, sample.symbols, counted(sample), draws, (sample,)))
            else:
                self._add_rows(variable, sample, sample.first, zip(*sample.columns, strict=True))

    def _add_rows(
        self, variable: Variable, sample: Observation, first: sp.Expr, rows: Iterable[tuple[sp.Expr, ...]]
    ) -> None:
        """Add observed draws from `first` on. Those that have the same parents make one plate."""
        plates: defaultdict[tuple[object, ...], dict[tuple[sp.Expr, ...], int]] = defaultdict(dict)
        nodes, indices = {}, {}
        for offset, row in enumerate(rows):
            index = shifted(first, offset)
            template, names, data = self.templates.instance(variable, index)
            key = (id(template), *names.items(), *data)
            indices[key] = variable.index if key in nodes else index
            nodes[key] = template, names, (*data, *variable.symbols)
            counts, row = plates[key], (*data.values(), *row)
            counts[row] = counts.get(row, 0) + 1
        for key, counts in plates.items():
            draws = _draws_at(variable, indices[key])
            self.network.nodes.append(DrawNode(*nodes[key], tuple(counts.items()), draws, (sample,)))

    def _add_symbolic(self, variable: Variable, sample: SymbolicSample) -> None:
        first = sample.first
        while first in dict(variable.starts):
            self._add_rows(variable, sample, first, [tuple(self.draw(symbol, first) for symbol in variable.symbols)])
            first += 1
        template, slots = self.templates.of(variable, first) or (None, {})
        count = sample.last - first + 1
        meanings = {slot: meaning.xreplace({variable.index: SLICE_INDEX}) for slot, meaning in slots.items()}
        if template and all(self.is_symbolic_data(meaning, first, sample.last) for meaning in meanings.values()):
            meanings |= {symbol: Element(symbol, SLICE_INDEX) for symbol in variable.symbols}
            for slot, meaning in meanings.items():
                if isinstance(meaning, Element) and slot != meaning.sequence:
                    self.ranges.origins[slot] = meaning.sequence
            rows = SymbolicRows(tuple(meanings.values()), first, sample.last)
            self.network.nodes.append(
                DrawNode(template, {}, tuple(meanings), rows, _draws_at(variable, variable.index), (sample,))
            )
        elif count.is_Integer:
            draws = (tuple(self.draw(symbol, first + offset) for symbol in variable.symbols) for offset in range(count))
            self._add_rows(variable, sample, first, draws)
        else:
            raise Unsupported(
                f"each draw of {variable.name} has unknowns of its own, so their number must be known",
                "Write a number for the last index, as in "
                + Wording(f"`observe {variable.name}[1..3]`.", f"`given({variable.name}[:3])`."),
            )

    def is_symbolic_data(self, body: sp.Expr, first: sp.Expr, last: sp.Expr) -> bool:
        """Whether nothing in the body is unknown, as the slice index runs over this range."""
        draws = body.atoms(Element)
        for element in draws:
            low, high = (element.index.xreplace({SLICE_INDEX: end}) for end in (first, last))
            variable = self.model.owners[element.sequence]
            if self.is_random(element.index):
                return False
            if not variable.is_fixed and not any(
                isinstance(sample, SymbolicSample) and self.holds((sample.first <= low) & (high <= sample.last))
                for sample in self.samples.get(variable.name, ())
            ):
                return False
        if self.is_random(body.xreplace(dict.fromkeys(draws, SLICE_INDEX))):
            return False
        for element in draws_in(body):
            if self.ranges.is_covariate(element.sequence):
                ends = (self.expression(element.index.xreplace({SLICE_INDEX: end})) for end in (first, last))
                self._require_items(self.model.owners[element.sequence], *ends)
        return True


def _draws_at(variable: Variable, index: sp.Expr | None) -> tuple[sp.Expr, ...]:
    return variable.symbols if index is None else tuple(Element(symbol, index) for symbol in variable.symbols)


def _is_plain(sample: ObservedSample) -> bool:
    return all(is_plain(value) for row, _ in counted(sample) for value in row)
