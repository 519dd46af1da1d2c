"""Summaries of slices. The index line is cut into stretches, and one that nothing else touches gets a single law."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice, fresh
from exactbayes.calculus.proving.domains import substituted
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.grounding.grounder import Grounder, stand_in
from exactbayes.inference.grounding.ordering import draws_in
from exactbayes.inference.grounding.statistics import COMBINE, Statistics, expanded, repeated
from exactbayes.model.guarded_laws import Cases, explicit, expressions
from exactbayes.model.laws import Point
from exactbayes.model.model import Sample
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary


@dataclass(eq=False)
class Wish:
    """A sum, product, minimum or maximum, whose body has what its terms share written out."""

    source: Aggregate
    body: sp.Expr
    low: sp.Expr
    high: sp.Expr
    family: dict[str, Cases] = field(default_factory=dict)
    """The sequences behind one term, each with its cases."""
    parts: list[sp.Expr] = field(default_factory=list)
    """Its value on each stretch."""

    @property
    def summary(self) -> Summary:
        return self.source.summary


@dataclass(frozen=True)
class Stretch:
    first: sp.Expr
    last: sp.Expr
    wishes: tuple[Wish, ...]

    @property
    def count(self) -> sp.Expr:
        return self.last - self.first + 1


class Summaries:
    """Gives a placeholder for each aggregate, and what it stands for once all draws are known."""

    def __init__(self, grounder: Grounder) -> None:
        self.grounder = grounder
        self.wishes: dict[sp.Symbol, Wish] = {}
        self._variances: dict[sp.Symbol, sp.Expr] = {}
        self._asked: dict[Aggregate, sp.Expr] = {}

    def placeholder(self, aggregate: Aggregate) -> sp.Expr:
        if aggregate not in self._asked:
            self._asked[aggregate] = self._placeholder(aggregate)
        return self._asked[aggregate]

    def _placeholder(self, aggregate: Aggregate) -> sp.Expr:
        grounder = self.grounder
        low, high = grounder.expression(aggregate.low), grounder.expression(aggregate.high)
        symbol, count = stand_in(aggregate), high - low + 1
        grounder.ranges.declare((symbol,), [Point(aggregate)])
        grounder.sources[symbol] = aggregate

        def other(summary: Summary, body: sp.Expr = aggregate.body) -> sp.Expr:
            return self.placeholder(Aggregate(summary, body, SLICE_INDEX, aggregate.low, aggregate.high))

        if aggregate.summary is Summary.MEAN:
            return other(Summary.SUM) / count
        if aggregate.summary is Summary.SD:
            return sp.sqrt(other(Summary.VAR))
        if aggregate.summary is Summary.VAR:
            spread = other(Summary.SUM, aggregate.body**2) - other(Summary.SUM) ** 2 / count
            if not grounder.is_random(spread):
                return expanded(spread) / (count - 1)
            self._variances[symbol] = spread / (count - 1)
            return symbol
        wish = Wish(aggregate, grounder.apart(aggregate.body, SLICE_INDEX), low, high)
        if (known := self._from_data(wish, low, high)) is not None:
            return known
        if not (wish.body.has(Element) and self._exchangeable(wish.body, SLICE_INDEX, wish.family)):
            return self.written_out(wish, low, high)
        self.wishes[symbol] = wish
        return symbol

    def _exchangeable(self, expression: sp.Basic, index: sp.Symbol, family: dict[str, Cases]) -> bool:
        """Whether the index serves only to tell draws apart. Gathers the sequences behind the expression."""
        draws = [element for element in draws_in(expression) if element.index == index]
        if expression.has(Aggregate) or index in expression.xreplace(dict.fromkeys(draws, fresh())).free_symbols:
            return False
        for element in draws:
            variable = self.grounder.model.owners[element.sequence]
            if variable.starts:
                return False
            if variable.name not in family:
                cases = family[variable.name] = self.grounder.shared(variable, explicit(variable.cases))
                if not all(self._exchangeable(part, variable.index, family) for part in expressions(cases)):
                    return False
        return True

    def _from_data(self, wish: Wish, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
        """The summary, if all its draws lie in one observed list or are symbolic data."""
        grounder = self.grounder
        if grounder.is_random(low) or grounder.is_random(high) or not (draws := wish.body.atoms(Element)):
            return None
        if grounder.is_symbolic_data(wish.body, low, high):
            return Statistics(grounder.ranges, low, high).of(wish.summary, wish.body)
        draw = draws.pop()
        if draws or draw.index != SLICE_INDEX or SLICE_INDEX in wish.body.xreplace({draw: fresh()}).free_symbols:
            return None
        for sample in grounder.samples.get(grounder.model.owners[draw.sequence].name, ()):
            start, stop = low - sample.first, high - sample.first + 1
            if isinstance(sample, Sample) and start.is_Integer and stop.is_Integer:
                column = sample.columns[sample.symbols.index(draw.sequence)]
                if 0 <= start < stop <= len(column):
                    counts = Counter(column[start.p : stop.p])
                    terms = [substituted(wish.body, {draw: value}) for value in counts]
                    if NO_VALUE in terms:
                        return NO_VALUE
                    return COMBINE[wish.summary](*map(partial(repeated, wish.summary), terms, counts.values()))
        return None

    def written_out(self, wish: Wish, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        grounder = self.grounder

        def term(index: sp.Expr) -> sp.Expr:
            body = wish.body.xreplace({SLICE_INDEX: index})
            return substituted(body, {part: grounder.expression(part) for part in draws_in(body)})

        if not (grounder.is_random(low) or grounder.is_random(high)):
            if not (count := high - low + 1).is_Integer:
                raise _no_law(wish)
            limits.check("variables", count.p, "a slice, written out,")
            if count <= 0 and wish.summary in (Summary.MIN, Summary.MAX):
                raise Undefined(f"an empty slice has no {wish.summary}", "Check the ends of the slice.")
            return COMBINE[wish.summary](*(term(low + offset) for offset in range(count)))
        lows, highs = grounder.values_of(wish.source.low), grounder.values_of(wish.source.high)
        if lows is None or highs is None:
            raise _no_law(wish)
        # A draw beyond the ends counts as nothing; for a maximum, as the first draw again.
        nothing = {Summary.SUM: sp.S.Zero, Summary.PRODUCT: sp.S.One}.get(wish.summary)
        if nothing is None:
            first = grounder.expression(wish.source.at(wish.source.low))
            nothing = Choice(high >= low, first, NO_VALUE) if min(highs) < max(lows) else first
        indices = map(sp.Integer, range(min(lows), max(highs) + 1))
        return COMBINE[wish.summary](*(Choice((low <= k) & (k <= high), term(k), nothing) for k in indices))

    def groups(self) -> list[list[Wish]]:
        """Wishes that share a sequence, even through a third."""
        groups: list[list[Wish]] = []
        for wish in self.wishes.values():
            touching = [group for group in groups if any(other.family.keys() & wish.family for other in group)]
            groups = [group for group in groups if group not in touching]
            groups.append([*itertools.chain(*touching), wish])
        return groups

    def free_stretches(self, wishes: list[Wish]) -> Iterator[Stretch]:
        """The stretches that only these wishes touch. Their value on all others is added to their parts."""
        grounder = self.grounder
        names = dict.fromkeys(name for wish in wishes for name in wish.family)
        taken = [(index, index + 1) for name in names for index in grounder.indices[name] if index is not None]
        taken += [(sample.first, sample.last + 1) for name in names for sample in grounder.samples[name]]
        spans = [(wish.low, wish.high + 1) for wish in wishes]
        cuts = self._sorted(dict.fromkeys(cut for span in (*taken, *spans) for cut in span))
        if cuts is None:
            self.write_out(wishes)
            return
        place = {cut: position for position, cut in enumerate(cuts)}
        busy = {position for low, stop in taken for position in range(place[low], place[stop])}
        for position, (first, stop) in enumerate(itertools.pairwise(cuts)):
            covering = tuple(wish for wish in wishes if place[wish.low] <= position < place[wish.high + 1])
            stretch = Stretch(first, stop - 1, covering)
            if position in busy or stretch.count == 1:
                self.spell_out(stretch)
            elif covering:
                yield stretch

    def _sorted(self, cuts: Collection[sp.Expr]) -> list[sp.Expr] | None:
        if all(cut.is_Integer for cut in cuts):
            return sorted(cuts, key=int)
        facts = self.grounder.ranges.around(set().union(*(cut.free_symbols for cut in cuts)))
        ordered = sorted(cuts, key=lambda cut: sum(bool(facts.holds(other <= cut)) for other in cuts))
        return ordered if all(facts.holds(left <= right) for left, right in itertools.pairwise(ordered)) else None

    def write_out(self, wishes: list[Wish]) -> None:
        for wish in wishes:
            wish.parts = [self.written_out(wish, wish.low, wish.high)]

    def spell_out(self, stretch: Stretch) -> None:
        for wish in stretch.wishes:
            known = self._from_data(wish, stretch.first, stretch.last)
            wish.parts.append(self.written_out(wish, stretch.first, stretch.last) if known is None else known)

    def values(self) -> dict[sp.Basic, sp.Basic]:
        """What each placeholder stands for. Those inside a wish's body were asked for before it."""
        values: dict[sp.Basic, sp.Basic] = {}
        for symbol in self._asked.values():
            if wish := self.wishes.get(symbol):
                value = COMBINE[wish.summary](*wish.parts)
                values[symbol] = expanded(value.xreplace(values)) if value.has(*values) else value
            elif symbol in self._variances:
                value = self._variances[symbol].xreplace(values)
                # For normal draws the mean cancels, and leaves the sum of squared deviations.
                values[symbol] = sp.factor_terms(expanded(value)) if len(value.free_symbols) <= 4 else value
        return values


def _no_law(wish: Wish) -> Unsupported:
    return Unsupported(
        f"no rule gives the {wish.summary} of this slice while its length is unknown",
        "Use a slice whose ends are numbers, or variables with finitely many values.",
    )
