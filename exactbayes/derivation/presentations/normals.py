"""The short cuts that a course teaches for normal distributions. Each is shown only if it gives the engine's value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts, pinned
from exactbayes.derivation.reading.recorded import Observations
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Work
from exactbayes.derivation.written import Called, Minus, Near, Over, Plus, Score, Slot, Standard, Times, agrees, meaning
from exactbayes.model.answers import Distribution, Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Law, Named
from exactbayes.model.model import ObservedSample, Seen
from exactbayes.model.sequences import Element


def moments(law: Law | None) -> tuple[Slot, Slot] | None:
    """The mean and the variance, if the law is normal."""
    if not isinstance(law, Named) or law.family.name != "Normal":
        return None
    return Slot("mean", law.arguments[0]), Slot("variance", law.arguments[1])


def _deviation(variance: Slot, facts: Facts) -> sp.Expr:
    root = tidy(sp.sqrt(variance.value), facts)
    return Slot("sd", root) if root.is_Atom else sp.sqrt(variance)


def _noise(graph: DependencyGraph, part: sp.Expr, unknowns: Parts) -> Slot | None:
    """The known variance of a normal variable whose mean is the one unknown."""
    found = moments(law_formulas.law_of(graph, part, {}))
    return found[1] if found and (found[0].value,) == unknowns and not graph.parts(found[1].value) else None


@dataclass(frozen=True)
class Measurements:
    """Normal data of known variance about an unknown mean."""

    unknown: sp.Expr
    count: int
    mean: Slot
    variance: Slot

    @staticmethod
    def of(graph: DependencyGraph, news: Observations, unknowns: Parts) -> Measurements | None:
        match news:
            case [ObservedSample([sequence], _, [values])]:
                part = Element(sequence, graph.model.owners[sequence].index)
            case [Seen(sp.Eq(lhs=part))] if part in pinned(news):
                values = (pinned(news)[part],)
            case _:
                return None
        variance = _noise(graph, part, unknowns)
        if variance is None or sp.Tuple(variance.value, *values).has(Element) or graph.parts(*values):
            return None
        return Measurements(unknowns[0], len(values), Slot("average", sp.Add(*values) / len(values)), variance)

    def likelihood(self, formula: sp.Expr, facts: Facts) -> Line | None:
        """The engine's formula, up to a constant, in terms of the sample mean."""
        shape = sp.exp(-Slot("count", sp.S(self.count)) * (self.unknown - self.mean) ** 2 / (2 * self.variance))
        if self.count == 1 or tidy(meaning(shape) / formula, facts).has(self.unknown):
            return None
        return Line(shape, "the sample mean is ", self.mean, proportional=True)

    def update(self, after: Stage, earlier: Distribution, found: Distribution) -> Iterator[Work]:
        if not (before := moments(earlier.law)) or not (now := moments(found.law)):
            return
        count = sp.S(self.count)
        precision = Plus(Over(count, self.variance), Over(sp.S.One, before[1]))
        total = Plus(Over(Times(count, self.mean) if self.count > 1 else self.mean, self.variance), Over(*before))
        mean, variance = Over(total, precision), Over(sp.S.One, precision)
        if agrees(mean, now[0].value, found.facts) and agrees(variance, now[1].value, found.facts):
            yield Note(
                "This is a Normal kernel. The precisions of the data and the prior add, and they weigh the means:"
            )
            yield Calculation(after.ask(Ask.VARIANCE, self.unknown), [Line(variance), Line(now[1].value)])
            yield Calculation(after.ask(Ask.MEAN, self.unknown), [Line(mean), Line(now[0].value)])
            yield Note("So")


def prediction(stage: Stage, subject: sp.Expr, unknowns: Parts, found: Distribution) -> list[Work]:
    noise, now = _noise(stage.graph, subject, unknowns), moments(found.law)
    if noise is None or not now or not (before := moments(stage.distribution(*unknowns).law)):
        return []
    if not (agrees(total := Plus(noise, before[1]), now[1].value, found.facts) and before[0] == now[0]):
        return []
    rule = Plus(noise, stage.ask(Ask.VARIANCE, *unknowns))
    return [
        Note("It is ", *unknowns, " plus independent normal noise, so it is normal with the same mean, and"),
        Calculation(
            stage.ask(Ask.VARIANCE, subject),
            [Line(rule, "variances add"), Line(total, "substitute"), Line(now[1].value)],
        ),
    ]


def standardized(whole: Distribution, region: Marginal, value: sp.Expr) -> list[Line]:
    """The probability of a region, by the standard scores of its ends."""
    if not (found := moments(whole.law)) or region.atoms or len(region.pieces) > 2:
        return []
    mean, variance = found

    def below(end: sp.Expr) -> sp.Expr:
        centred = Slot("end", end) if mean.value == 0 else Plus(Slot("end", end), Minus(mean))
        score = centred if variance.value == 1 else Over(centred, _deviation(variance, whole.facts))
        return sp.S.One if end == sp.oo else Standard(score)

    terms = []
    for piece in region.pieces:
        terms.append(below(piece.spans[0].high))
        if piece.spans[0].low != -sp.oo:
            terms.append(Minus(below(piece.spans[0].low)))
    total = Plus(*terms)
    return [Line(total, "standardize"), Line(value, "simplify")] if agrees(total, value, whole.facts) else []


def quantiles(whole: Distribution, levels: dict[sp.Expr, sp.Expr], names: list[sp.Symbol]) -> list[Calculation]:
    """Each as the mean and so many standard deviations. `levels` has the quantile at each level."""
    if not (found := moments(whole.law)) or not all(x.is_Rational and x != sp.S.Half for x in levels):
        return []
    mean, deviation, chains = found[0], _deviation(found[1], whole.facts), []
    for name, (level, value) in zip(names, levels.items(), strict=True):
        exact = (mean, Score(max(level, 1 - level)), deviation)
        forms = [exact] if value.free_symbols else [exact, tuple(map(Near, exact))]
        lines = [Line(Plus(m, Times(z, s) if 2 * level > 1 else Minus(Times(z, s)))) for m, z, s in forms]
        if not agrees(lines[0].value, value, whole.facts):
            return []
        chains.append(Calculation(Called(value, name), lines))
    return chains
