"""Sums, products, extremes and order statistics of slices of a sequence.

Each gets a placeholder while the model is written out. Once every draw that is needed on its own is known, the indices
are cut into runs. A run that only summaries touch can get one law (see `summarized`); the others are written out.
With `die[1]` asked for and `sum(die[1..100])` observed, the runs are 1..1 and 2..100.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice, chosen, fresh
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.domains import substituted
from exactbayes.cutoffs import MOST_EXPANDED_VARIANCE_SYMBOLS
from exactbayes.errors import Undefined, Unsupported
from exactbayes.inference.grounding.grounder import Grounder
from exactbayes.inference.grounding.index_checks import unknown_groups
from exactbayes.inference.grounding.statistics import COMBINE, Statistics, expanded, repeated
from exactbayes.inference.grounding.templates import stand_in
from exactbayes.model.guarded_laws import GuardedLaws, explicit, expressions
from exactbayes.model.laws import Point
from exactbayes.model.model import ObservedSample, SymbolicSample
from exactbayes.model.ranks import is_rank, ranked
from exactbayes.model.sequences import (
    SLICE_INDEX,
    Aggregate,
    Element,
    OrderStatistic,
    Run,
    Statistic,
    Summary,
    draws_in,
)


@dataclass(eq=False)
class SliceSummary:
    """A sum, product, extreme or order statistic, whose body has what its terms share written out."""

    source: Aggregate
    body: sp.Expr
    low: sp.Expr
    high: sp.Expr
    rank: sp.Expr | None = None
    """Of an order statistic."""
    sequences: dict[str, GuardedLaws] = field(default_factory=dict)
    """The sequences behind one term, each with its cases."""
    parts: list[sp.Expr] = field(default_factory=list)
    """Its value on each run of indices."""

    @property
    def kind(self) -> Summary:
        return self.source.summary

    def over(self, run: IndexRun) -> sp.Expr:
        """The same summary of only those draws."""
        return self.source.func(self.kind, self.source.body, SLICE_INDEX, run.first, run.last, *self.source.args[5:])

    def of_terms(self, terms: Sequence[sp.Expr]) -> sp.Expr:
        return COMBINE[self.kind](*terms) if self.rank is None else ranked(terms, self.rank)


@dataclass(frozen=True)
class IndexRun:
    """Consecutive indices, with the summaries that cover them."""

    first: sp.Expr
    last: sp.Expr
    summaries: tuple[SliceSummary, ...]

    @property
    def count(self) -> sp.Expr:
        return self.last - self.first + 1


class SliceSummaries:
    """Gives a placeholder for each aggregate, and what it stands for once all draws are known."""

    def __init__(self, grounder: Grounder) -> None:
        self.grounder = grounder
        self.pending: dict[sp.Symbol, SliceSummary] = {}
        self.meanings: dict[sp.Symbol, sp.Expr] = {}
        """What each variable that summarizes one run stands for."""
        self._variances: dict[sp.Symbol, sp.Expr] = {}
        self._asked: dict[Aggregate, sp.Expr] = {}

    def placeholder(self, aggregate: Aggregate) -> sp.Expr:
        if aggregate not in self._asked:
            self._asked[aggregate] = self._placeholder(aggregate)
        return self._asked[aggregate]

    def _placeholder(self, aggregate: Aggregate) -> sp.Expr:
        """The aggregate's value if the data give it or its terms differ; else a formula in placeholders."""
        grounder = self.grounder
        if aggregate.index != SLICE_INDEX:  # it runs over other summaries
            return grounder.expression(of_terms(aggregate, terms_of(aggregate)))
        low, high = grounder.expression(aggregate.low), grounder.expression(aggregate.high)
        symbol, count = stand_in(aggregate), high - low + 1
        grounder.ranges.declare((symbol,), [Point(aggregate)])
        grounder.sources[symbol] = aggregate

        def other(kind: Summary, body: sp.Expr = aggregate.body) -> sp.Expr:
            return self.placeholder(Aggregate(kind, body, SLICE_INDEX, aggregate.low, aggregate.high))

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
        rank = grounder.expression(aggregate.rank) if isinstance(aggregate, OrderStatistic) else None
        if rank is not None and not grounder.is_random(sp.Tuple(rank, count)):
            needed = [part for part in clauses(is_rank(rank, count)) if not grounder.holds(part)]
            if any(grounder.holds(part) is False for part in needed):
                raise Undefined(f"{count} values have no rank {rank}", "The least value has rank 1.")
            grounder.network.provisos += needed
            if needed and grounder.with_domains:  # all is written out again, with these among the facts
                return symbol
            if rank in (1, count):
                return other(Summary.MIN if rank == 1 else Summary.MAX)
        summary = SliceSummary(aggregate, grounder.templates.apart(aggregate.body, SLICE_INDEX), low, high, rank)
        known = self._from_data(summary, low, high)
        if known is not None:
            return known
        is_alike = summary.body.has(Element) and self._exchangeable(summary.body, SLICE_INDEX, summary.sequences)
        if not (is_alike and summary.sequences) or (count.is_Integer and self.has_covariates(summary)):
            return self.written_out(summary, low, high)
        self.pending[symbol] = summary
        return symbol

    def has_covariates(self, summary: SliceSummary) -> bool:
        """Whether its terms differ in their covariates."""
        parts = [summary.body, *(part for cases in summary.sequences.values() for part in expressions(cases))]
        return any(self.grounder.ranges.is_covariate(draw.sequence) for draw in sp.Tuple(*parts).atoms(Element))

    def _exchangeable(self, expression: sp.Basic, index: sp.Symbol, sequences: dict[str, GuardedLaws]) -> bool:
        """Whether the index serves only to tell draws and covariates apart. Gathers the sequences behind it."""
        draws = [element for element in draws_in(expression) if element.index == index]
        if expression.has(Aggregate) or index in expression.xreplace(dict.fromkeys(draws, fresh())).free_symbols:
            return False
        for element in draws:
            variable = self.grounder.model.owners[element.sequence]
            if variable.starts:
                return False
            if variable.name not in sequences and not variable.is_fixed:
                cases = sequences[variable.name] = self.grounder.templates.shared(variable, explicit(variable.cases))
                if not all(self._exchangeable(part, variable.index, sequences) for part in expressions(cases)):
                    return False
        return True

    def _from_data(self, summary: SliceSummary, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
        """The summary, if all its draws lie in one observed list or are symbolic data."""
        grounder = self.grounder
        draws = summary.body.atoms(Element)
        if not draws or grounder.is_random(low) or grounder.is_random(high):
            return None
        # Without symbolic data, a known number of draws have their covariates one by one. A statistic would not cancel.
        is_symbolic = any(isinstance(one, SymbolicSample) for one in itertools.chain(*grounder.samples.values()))
        if (high - low).is_Integer and not is_symbolic and self.has_covariates(summary):
            return None
        if summary.rank is None and all(grounder.is_symbolic_data(part, low, high) for part in _varying(summary)):
            return Statistics(grounder.ranges, low, high).of(summary.kind, summary.body)
        if summary.rank is not None and grounder.is_symbolic_data(sp.Tuple(summary.body, summary.rank), low, high):
            return Statistic(OrderStatistic(summary.kind, summary.body, SLICE_INDEX, low, high, summary.rank))
        draw = draws.pop()
        if draws or draw.index != SLICE_INDEX or SLICE_INDEX in summary.body.xreplace({draw: fresh()}).free_symbols:
            return None
        for sample in grounder.samples.get(grounder.model.owners[draw.sequence].name, ()):
            start, stop = low - sample.first, high - sample.first + 1
            if isinstance(sample, ObservedSample) and start.is_Integer and stop.is_Integer:
                column = sample.columns[sample.symbols.index(draw.sequence)]
                if 0 <= start < stop <= len(column):
                    counts = Counter(column[start.p : stop.p])
                    terms = [substituted(summary.body, {draw: value}) for value in counts]
                    if NO_VALUE in terms:
                        return NO_VALUE
                    if summary.rank is not None:
                        return summary.of_terms(list(itertools.chain(*map(itertools.repeat, terms, counts.values()))))
                    return COMBINE[summary.kind](*map(partial(repeated, summary.kind), terms, counts.values()))
        return None

    def written_out(self, summary: SliceSummary, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """The summary from `low` to `high`, term by term."""
        grounder = self.grounder

        def term(index: sp.Expr) -> sp.Expr:
            body = summary.body.xreplace({SLICE_INDEX: index})
            return substituted(body, {part: grounder.expression(part) for part in draws_in(body)})

        if not (grounder.is_random(low) or grounder.is_random(high)):
            count = high - low + 1
            if not count.is_Integer:
                raise _no_law(summary)
            limits.check("variables", count.p, "a slice, written out,")
            if count <= 0 and summary.kind in (Summary.MIN, Summary.MAX):
                raise Undefined(f"an empty slice has no {summary.kind}", "Check the ends of the slice.")
            return summary.of_terms([term(low + offset) for offset in range(count)])
        lows, highs = grounder.values_of(summary.source.low), grounder.values_of(summary.source.high)
        if lows is None or highs is None:
            raise _no_law(summary)
        if summary.rank is not None:
            cases = []
            for first, last in itertools.product(lows, highs):
                terms = [term(sp.Integer(index)) for index in range(first, last + 1)]
                cases.append((sp.Eq(low, first) & sp.Eq(high, last), summary.of_terms(terms)))
            return chosen(cases)
        # A draw beyond the ends counts as nothing; for a maximum, as the first draw again.
        nothing = {Summary.SUM: sp.S.Zero, Summary.PRODUCT: sp.S.One}.get(summary.kind)
        if nothing is None:
            first = grounder.expression(summary.source.at(summary.source.low))
            nothing = Choice(high >= low, first, NO_VALUE) if min(highs) < max(lows) else first
        indices = map(sp.Integer, range(min(lows), max(highs) + 1))
        return COMBINE[summary.kind](*(Choice((low <= k) & (k <= high), term(k), nothing) for k in indices))

    def groups(self) -> list[list[SliceSummary]]:
        """The pending summaries, grouped where they share a sequence, even through a third."""
        groups: list[list[SliceSummary]] = []
        for summary in self.pending.values():
            touching = [group for group in groups if any(other.sequences.keys() & summary.sequences for other in group)]
            groups = [group for group in groups if group not in touching]
            groups.append([*itertools.chain(*touching), summary])
        return groups

    def free_runs(self, summaries: list[SliceSummary]) -> Iterator[IndexRun]:
        """The runs that only these summaries touch. Their value on each other run is added to their parts."""
        grounder = self.grounder
        names = dict.fromkeys(name for summary in summaries for name in summary.sequences)
        taken = [(index, index + 1) for name in names for index in grounder.indices[name] if index is not None]
        taken += [(sample.first, sample.last + 1) for name in names for sample in grounder.samples[name]]
        spans = [(summary.low, summary.high + 1) for summary in summaries]
        cuts = self._sorted(dict.fromkeys(cut for span in (*taken, *spans) for cut in span))
        place = {cut: position for position, cut in enumerate(cuts or ())}
        # An order statistic does not follow from its values on several runs.
        ordered = (summary for summary in summaries if summary.rank is not None)
        if cuts is None or any(place[summary.high + 1] - place[summary.low] != 1 for summary in ordered):
            self.write_out(summaries)
            return
        busy = {position for low, stop in taken for position in range(place[low], place[stop])}
        for position, (first, stop) in enumerate(itertools.pairwise(cuts)):
            covering = tuple(
                summary for summary in summaries if place[summary.low] <= position < place[summary.high + 1]
            )
            run = IndexRun(first, stop - 1, covering)
            if position in busy or run.count == 1:
                self.write_out_run(run)
            elif covering:
                yield run

    def _sorted(self, cuts: Collection[sp.Expr]) -> list[sp.Expr] | None:
        """The cuts in rising order; None if that cannot be proven."""
        if all(cut.is_Integer for cut in cuts):
            return sorted(cuts, key=int)
        facts = self.grounder.ranges.around(set().union(*(cut.free_symbols for cut in cuts)))
        ordered = sorted(cuts, key=lambda cut: sum(bool(facts.holds(other <= cut)) for other in cuts))
        return ordered if all(facts.holds(left <= right) for left, right in itertools.pairwise(ordered)) else None

    def write_out(self, summaries: list[SliceSummary]) -> None:
        for summary in summaries:
            summary.parts = [self.written_out(summary, summary.low, summary.high)]

    def write_out_run(self, run: IndexRun) -> None:
        for summary in run.summaries:
            known = self._from_data(summary, run.first, run.last)
            summary.parts.append(self.written_out(summary, run.first, run.last) if known is None else known)

    def values(self) -> dict[sp.Basic, sp.Basic]:
        """What each placeholder stands for. Those inside a summary's body come before it, and are put in."""
        values: dict[sp.Basic, sp.Basic] = {}
        for symbol in self._asked.values():
            if summary := self.pending.get(symbol):
                value = COMBINE[summary.kind](*summary.parts) if summary.rank is None else summary.parts[0]
                values[symbol] = expanded(value.xreplace(values)) if value.has(*values) else value
            elif symbol in self._variances:
                value = self._variances[symbol].xreplace(values)
                # For normal draws the mean cancels, and leaves the sum of squared deviations.
                if len(value.free_symbols) <= MOST_EXPANDED_VARIANCE_SYMBOLS:
                    value = sp.factor_terms(expanded(value))
                values[symbol] = value
        return values


def terms_of(run: Run) -> list[sp.Expr]:
    """Its body for each of some groups."""
    count = run.high - run.low + 1
    if not count.is_Integer:
        raise unknown_groups()
    limits.check("variables", count.p, "the number of groups")
    return [run.at(run.low + offset) for offset in range(count)]


def of_terms(aggregate: Aggregate, terms: Sequence[sp.Expr]) -> sp.Expr:
    """That kind of summary of these terms."""
    if isinstance(aggregate, OrderStatistic):
        return ranked(terms, aggregate.rank)
    if aggregate.summary in COMBINE:
        return COMBINE[aggregate.summary](*terms)
    mean = sp.Add(*terms) / len(terms)
    if aggregate.summary is Summary.MEAN:
        return mean
    variance = sp.Add(*((term - mean) ** 2 for term in terms)) / (len(terms) - 1)
    return variance if aggregate.summary is Summary.VAR else sp.sqrt(variance)


def _varying(summary: SliceSummary) -> list[sp.Expr]:
    """What must be data for it to be a formula in statistics. The terms of a sum may have unknown coefficients."""
    if summary.kind is not Summary.SUM:
        return [summary.body]
    return [term.as_independent(SLICE_INDEX, as_Add=False)[1] for term in sp.Add.make_args(expanded(summary.body))]


def _no_law(summary: SliceSummary) -> Unsupported:
    if summary.rank is not None:
        return Unsupported(
            "no rule gives this order statistic while the length of its slice is unknown",
            "Use numbers for its ends. Or use nothing of it but order statistics, of ranks that it is sure to have.",
        )
    return Unsupported(
        f"no rule gives the {summary.kind} of this slice while its length is unknown",
        "Use a slice whose ends are numbers, or variables with finitely many values.",
    )
