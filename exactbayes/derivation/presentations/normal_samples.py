"""The likelihood of normal data, in terms of their sufficient statistics.

For draws about one mean, Σ(yᵢ - μ)² is S + n(μ - ȳ)². For a regression on one covariate it is a quadratic in the slope
with the coefficients Sxx, Sxy and Syy, and one more square for an intercept. The data may be symbols, numbers, or
their mean and standard deviation. Other data are declined.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import sympy as sp

from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, pinned
from exactbayes.derivation.kernels import Kernel, Term, number, opened, terms_of
from exactbayes.derivation.presentations.kernel_steps import letter, split
from exactbayes.derivation.reading.recorded import Observations
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Work
from exactbayes.derivation.written import Called, Minus, Over, Plus, Raised, Series, Slot, Times, meaning
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.laws import Named
from exactbayes.model.model import ObservedSample, SymbolicSample
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary

_MOST_SAMPLES = 3


def are_normal(graph: DependencyGraph, news: Observations) -> bool:
    """Whether it is worth trying."""
    laws = [case.law for seen in news for x in symbols_of(seen) for case in graph.cases(x)]
    return any(isinstance(law, Named) and law.family.name == "Normal" for law in laws)


def likelihood(stage: Stage, news: Observations, unknowns: Parts) -> tuple[list[Work], Kernel]:
    """Its kernel in the unknowns, and the steps that give the statistics in it."""
    samples, kernel = list(_samples(stage, news, unknowns)), Kernel(unknowns)
    if not 0 < len(samples) <= _MOST_SAMPLES:
        raise NotRecorded
    for sample in samples:
        sample.suffix = sample.name if len(samples) > 1 else ""
        kernel *= sample.kernel()
    return [step for sample in samples for step in sample.steps], kernel


def _samples(stage: Stage, news: Observations, unknowns: Parts) -> Iterator[_Sample]:
    summaries: dict[tuple[sp.Expr, sp.Expr, sp.Expr], dict[Summary, sp.Expr]] = {}
    for seen in pieces(news):
        if isinstance(seen, ObservedSample | SymbolicSample) and len(seen.symbols) == 1 and seen.group is None:
            values = seen.columns[0] if isinstance(seen, ObservedSample) else ()
            yield _Sample(stage, unknowns, seen.symbols[0], seen.first, seen.last, values)
            continue
        part, value = next(iter(pinned([seen]).items()), (None, None))
        if part is None or value is None or stage.graph.parts(value):
            raise NotRecorded
        if isinstance(part, Element):
            yield _Sample(stage, unknowns, part.sequence, part.index, part.index, (value,))
        elif part.is_Symbol:
            yield _Sample(stage, unknowns, part, sp.S.One, sp.S.One, (value,))
        elif isinstance(part.body, Element) and part.body.index == part.index:
            summaries.setdefault((part.body.sequence, part.low, part.high), {})[part.summary] = value
        else:
            raise NotRecorded
    for slice_, given in summaries.items():
        yield _Sample(stage, unknowns, *slice_, summaries=given)


@dataclass
class _Sample:
    """Draws `first` to `last` of a sequence, with their `values` or some `summaries`, or else left as symbols."""

    stage: Stage
    unknowns: Parts
    sequence: sp.Symbol
    first: sp.Expr
    last: sp.Expr
    values: tuple[sp.Expr, ...] = ()
    summaries: dict[Summary, sp.Expr] = field(default_factory=dict)
    suffix: str = ""
    steps: list[Work] = field(default_factory=list)

    def __post_init__(self) -> None:
        graph = self.stage.graph
        if self.sequence not in graph.model.owners:
            raise NotRecorded
        self.index = graph.model.owners[self.sequence].index
        self.draw = self.sequence if self.index is None else Element(self.sequence, self.index)
        law = law_formulas.law_of(graph, self.draw, {})
        if not isinstance(law, Named) or law.family.name != "Normal":
            raise NotRecorded
        self.centre, self.variance = map(graph.opened, law.arguments)
        if not set(graph.parts(self.centre, self.variance)) <= set(self.unknowns) or self._varies(self.variance):
            raise NotRecorded
        self.name, self.size = self.sequence.name, self.last - self.first + 1
        self.count = number(self.size)

    def _varies(self, value: sp.Expr) -> bool:
        return self.index in value.free_symbols

    def kernel(self) -> Kernel:
        freedom = self.size
        if self._varies(self.centre):
            squares = self._of_regression()
        elif self.summaries:
            squares = self._of_summaries()
            freedom = self.size if len(self.summaries) > 1 else sp.S.One
        else:
            squares = self._about_one_mean()
        scale = opened(1 / (2 * law_formulas.slotted("variance", self.variance)))
        terms = [term for square in squares for term in terms_of(square * scale, self.unknowns)]
        # The variance is positive, and so is each unknown of which it is an even power.
        powers = Kernel.of(self.variance, self.unknowns).powers
        if any(exponent.is_even and not self._is_positive(base) for base, exponent in powers):
            raise NotRecorded
        return Kernel(self.unknowns, tuple((base, -exponent * freedom / 2) for base, exponent in powers), tuple(terms))

    def _is_positive(self, x: sp.Expr) -> bool:
        span = law_formulas.support(self.stage.graph, x) if x in self.unknowns else None
        return span is not None and bool(self.stage.facts.nonnegative(span.low))

    def _square(self, mean: sp.Expr) -> sp.Expr:
        return Term(self.count, deviation=self.centre - mean).value

    def _about_one_mean(self) -> list[sp.Expr]:
        if self.size == 1 and self.values:
            return [self._square(number(self.values[0]))]
        if not self.centre.has(*self.unknowns):
            return [self._sum("S", (self.draw - number(self.centre)) ** 2)]
        mean, is_needed = self._mean(self.draw), self.variance.has(*self.unknowns)
        about_mean = (self.draw - mean) ** 2
        spread = self._sum("S", about_mean) if is_needed or not self.values else self._series(about_mean)
        deviations = self._series(Raised(Plus(self.draw, Minus(self.centre)), 2))
        self.steps.append(Note(*split(deviations, self.count, mean, spread, self.centre)))
        return [spread, self._square(mean)] if is_needed else [self._square(mean)]

    def _of_summaries(self) -> list[sp.Expr]:
        given = {summary: number(value) for summary, value in self.summaries.items()}
        mean = given.pop(Summary.MEAN, None)
        if mean is None or len(given) > 1 or not given.keys() <= {Summary.SD, Summary.VAR}:
            raise NotRecorded
        if not given:
            variance = Over(law_formulas.slotted("variance", self.variance), self.count)
            self.steps.append(Note("The sample mean is normal about ", self.centre, ", with variance ", variance, "."))
            return [self._square(mean)]
        variance = given[Summary.VAR] if Summary.VAR in given else Raised(given[Summary.SD], 2)
        spread = letter(self.stage, self._named("S"), Times(self.size - 1, variance), self.steps)
        deviations = Raised(Plus(self.draw, Minus(self.centre)), 2)
        self.steps.append(Note(*split(self._series(deviations), self.count, mean, spread, self.centre)))
        return [spread, self._square(mean)]

    def _of_regression(self) -> list[sp.Expr]:
        """Where the mean is a level, and a slope times a covariate."""
        parts = sp.Add.make_args(self.centre)
        level, varying = (sp.Add(*(x for x in parts if self._varies(x) == side)) for side in (False, True))
        slope, x = varying.as_independent(self.index, as_Add=False)
        if self.summaries or x.has(*self.unknowns) or not slope.has(*self.unknowns):
            raise NotRecorded
        shift, x = self._apart(x)
        level, y, level_squares = level + slope * shift, self.draw, []
        if level != 0:
            means = self._mean(x), self._mean(y)
            x, y = x - means[0], y - means[1]
            offset = level + slope * means[0] - means[1]
            offset = offset.xreplace({one: Statistic(one) for one in offset.atoms(Aggregate)})
            level_squares = [Term(self.count, deviation=offset).value]
        xx, xy, yy = (self._sum(name, body) for name, body in (("S_xx", x**2), ("S_xy", x * y), ("S_yy", y**2)))
        squares = [xx * slope**2, -2 * xy * slope, yy, *level_squares]
        deviations = self._series(Raised(Plus(self.draw, Minus(self.centre)), 2))
        opening = "Deviations from a mean sum to zero, so" if level_squares else "Multiplied out,"
        self.steps += [Note(opening), Calculation(deviations, [Line(Plus(*squares))])]
        return squares

    def _apart(self, covariate: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """What is added to every value of the covariate, and the rest."""
        constant = sp.Add(*(x for x in sp.Add.make_args(covariate) if not self._varies(x)))
        return constant, covariate - constant

    # The statistics.

    def _named(self, name: str) -> str:
        return f"{name}_{self.suffix}" if self.suffix and "_" not in name else name

    def _series(self, body: sp.Expr) -> sp.Expr:
        return Series(body.xreplace({self.index: SLICE_INDEX}), SLICE_INDEX, self.first, self.last)

    def _statistic(self, summary: Summary, body: sp.Expr) -> sp.Expr:
        return Statistic(
            Aggregate(summary, body.xreplace({self.index: SLICE_INDEX}), SLICE_INDEX, self.first, self.last)
        )

    def _total(self, body: sp.Expr) -> sp.Expr:
        body = meaning(body)
        rows = ({self.draw: value, self.index: self.first + place} for place, value in enumerate(self.values))
        total = sp.Add(*(body.xreplace(row) for row in rows))
        if not total.is_Rational:
            raise NotRecorded
        return total

    def _sum(self, name: str, body: sp.Expr) -> sp.Expr:
        if not self.values:
            return self._statistic(Summary.SUM, meaning(body))
        return letter(self.stage, self._named(name), Called(self._total(body), self._series(body)), self.steps)

    def _mean(self, body: sp.Expr) -> sp.Expr:
        if not self.values:
            return self._statistic(Summary.MEAN, body)
        name = self.name if body == self.draw else "x"
        return letter(self.stage, f"{name}bar", Over(Slot("total", self._total(body)), self.count), self.steps)
