"""The short cuts that a course teaches for normal distributions. Each is shown only if it gives the engine's value."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Work
from exactbayes.derivation.written import Called, Minus, Near, Over, Plus, Score, Slot, Standard, Times, agrees
from exactbayes.model.answers import Distribution, Marginal
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Law, Named


def moments(law: Law | None) -> tuple[Slot, Slot] | None:
    """The mean and the variance, if the law is normal."""
    if not isinstance(law, Named) or law.family.name != "Normal":
        return None
    return Slot("mean", law.arguments[0]), Slot("variance", law.arguments[1])


def _deviation(variance: Slot, facts: Facts) -> sp.Expr:
    root = tidy(sp.sqrt(variance.value), facts)
    return Slot("sd", root) if root.is_Atom else sp.sqrt(variance)


def prediction(stage: Stage, subject: sp.Expr, unknowns: Parts, found: Distribution) -> list[Work]:
    """A normal variable of known variance, whose mean is linear in the one unknown."""
    graph, (x, *others) = stage.graph, unknowns
    draw, now = moments(law_formulas.law_of(graph, subject, {})), moments(found.law)
    if others or not draw or not now or not (before := moments(stage.distribution(x).law)):
        return []
    level, noise, symbol = graph.opened(draw[0].value), draw[1], sp.Dummy(real=True)
    slope, centre = level.xreplace({x: symbol}).diff(symbol), level.xreplace({x: before[0]})
    if slope.has(symbol) or graph.parts(slope, noise.value) or not agrees(centre, now[0].value, found.facts):
        return []
    variances = stage.ask(Ask.VARIANCE, x), before[1]
    rule, total = (Plus(noise, one if slope**2 == 1 else Times(slope**2, one)) for one in variances)
    if not agrees(total, now[1].value, found.facts):
        return []
    mean = ["the same mean"] if level == x else ["mean ", centre]
    return [
        Note("It is ", level, " plus independent normal noise, so it is normal with ", *mean, ", and"),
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
