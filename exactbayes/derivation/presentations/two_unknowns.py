"""The posterior probability of an inequality, as an average over a second unknown.

Of two unknowns that the data leave independent, P(a < b) is ∫F(b) p(b) db, where F is the distribution function of a;
for two normals it is read from their difference. A mean that is normal given a variance v has the average of Φ over v.
The engine kept none of these laws by itself, so each is read from a factor that its elimination left on the way.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.solving.equality import same
from exactbayes.derivation import law_formulas
from exactbayes.derivation.block_steps import completed_square
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.presentations import normal_samples, normals
from exactbayes.derivation.presentations.averages import belief
from exactbayes.derivation.presentations.numerical_averages import averaged
from exactbayes.derivation.presentations.range_chances import between
from exactbayes.derivation.presentations.updating import company, posterior_of, stages
from exactbayes.derivation.reading.replay import NotRecorded, replayed
from exactbayes.derivation.shapes import kernel, over, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.trace_view import keeping
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import (
    Area,
    Called,
    Message,
    Minus,
    Plus,
    Raised,
    Slope,
    Slot,
    Times,
    agrees,
    likely,
    meaning,
    prior,
)
from exactbayes.inference.bayes.marginal_reader import MarginalReader
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named, transformed
from exactbayes.model.model import Seen
from exactbayes.model.questions import Find, Query


def _linear(stage: Stage, event: Boolean, count: int) -> tuple[dict[sp.Expr, sp.Expr], sp.Expr]:
    """The inequality as Σ slope * unknown < bound, in so many unknowns that the data have updated."""
    plain = stage.graph.opened(event)
    parts = stage.graph.parts(plain)
    if not isinstance(plain, sp.Lt | sp.Le | sp.Gt | sp.Ge) or len(parts) != count or stage.model.requirements:
        raise NotRecorded
    if not all(x.is_Symbol and stages(stage, (x,)) and not stage.is_finite((x,)) for x in parts):
        raise NotRecorded
    gap = plain.lts - plain.gts
    slopes = {x: gap.coeff(x) for x in parts}
    bound = sp.Add(*(slope * x for x, slope in slopes.items())) - gap
    if bound.has(*parts) or not all(slope.is_Rational for slope in slopes.values()):
        raise NotRecorded
    return slopes, bound


def _keep(stage: Stage, x: sp.Expr, law: Named | None, piece: Piece | None = None) -> None:
    """Have this as the distribution of x, for the presentations that derive it."""
    if law:
        piece = Piece(law.family.density(x, *law.arguments), tuple(law.family.support(x, *law.arguments)))
    assert piece
    for seen in (stage.observations, stage.graph.relevant(stage.observations, (x, *stage.held))):
        find = Find(Query(Ask.DISTRIBUTION, (x,), held=stage.held), stage.model, seen)
        found = Distribution(Marginal((x,), {}, (piece,)), law, None, find=find, facts=stage.facts)
        stage.recorded.distributions.setdefault(find, found)


def _law(stage: Stage, event: Boolean, x: sp.Expr) -> Named:
    """The continuous posterior of x, if need be from the factors that are tied to it other than by the event."""
    law = None
    with suppress(NotRecorded):
        law = stage.distribution(x).law
    if law is None and not (weighing := keeping(stage.given(event), ()).weighing).blocks:
        rest, tied = [one for one in weighing.sources if Seen(event) not in one.observations], {x}
        while more := [one.symbols for one in rest if one.symbols & tied and not one.symbols <= tied]:
            tied = tied.union(*more)
        own = replayed(weighing, [one for one in rest if one.symbols & tied], (x,))
        marginal = MarginalReader(own, None).marginal((x,))
        if single(marginal) and (law := recognize(marginal, stage.facts)):
            _keep(stage, x, law)
    if law is None or law.family.size or law.family.support(x, *law.arguments)[0].integer:
        raise NotRecorded
    return law


def compared(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    slopes, bound = _linear(stage, event, 2)
    a, b = sorted(slopes, key=lambda x: bool(slopes[x] < 0))
    if stage.graph.relevant((*stage.observations, Seen(b > 0)), (a,)) != stage.graph.relevant(stage.observations, (a,)):
        raise NotRecorded  # to learn of one would tell of the other
    laws = {x: _law(stage, event, x) for x in slopes}
    derived = {x: list(posterior_of(stage, (x,))) for x in slopes}
    yield from (step for steps in derived.values() for step in steps)
    if stage.memory.is_new("compared", *slopes, stage.observations):
        if recalled := [stage.result(stage.distribution(x)) for x in slopes if not derived[x]]:
            yield Note("From above,")
            yield from recalled
        words = " are independent a priori and have separate data, so they stay independent."
        yield Note("The unknowns ", *listed(slopes), words, title="Comparison")
    if all(map(normals.moments, laws.values())):
        yield from _by_difference(stage, event, value, {x: (slopes[x], laws[x]) for x in (a, b)}, bound)
        return
    if slopes[a] < 0:
        raise NotRecorded
    end, t = (bound - slopes[b] * b) / slopes[a], sp.Dummy("t", real=True)
    [own], [other] = (laws[x].family.support(x, *laws[x].arguments) for x in (a, b))
    area = Area(laws[a].family.density(t, *laws[a].arguments), t, own.low, sp.Max(own.low, sp.Min(end, own.high)))
    name = stage.unused("FGH")
    below = Called(area, Message(name, end))
    words = " is the posterior distribution function of "
    yield Note("Given ", b, ", the event has the probability ", below, ", where ", name, words, a, ".")
    total = over(Times(below, belief(stage, stage.ask(Ask.DENSITY, b))), [(b, other)])
    yield Calculation(stage.chance(event), [Line(total, "average over ", b), Line(value)])


def _by_difference(
    stage: Stage, event: Boolean, value: sp.Expr, terms: dict[sp.Expr, tuple[sp.Expr, Named]], bound: sp.Expr
) -> Steps:
    def term(factor: sp.Expr, number: sp.Expr) -> sp.Expr:
        size = Slot("moment", number) if abs(factor) == 1 else Times(abs(factor), Slot("moment", number))
        return size if factor > 0 else Minus(size)

    whole, moments = sp.Add(*(slope * x for x, (slope, _) in terms.items())), []
    is_new = stage.memory.is_new("difference", whole, stage.observations)
    yield from [Note("So ", whole, " is normal, with")] if is_new else []
    for place, (ask, reason) in enumerate(((Ask.MEAN, "linearity"), (Ask.VARIANCE, "variances add"))):
        pairs = [(slope ** (place + 1), law.arguments[place]) for slope, law in terms.values()]
        moments.append(stage.tidy(sp.Add(*(factor * number for factor, number in pairs))))
        lines = [Line(Plus(*(term(*x) for x in pairs)), reason), Line(moments[-1])]
        yield Calculation(stage.ask(ask, whole), lines if is_new else [])
    chance = between(-sp.oo, bound, *moments)
    if not agrees(chance, value, stage.facts):
        raise NotRecorded
    yield Calculation(stage.chance(event), [Line(chance, "standardize"), Line(value, "simplify")])


def given_variance(stage: Stage, event: Boolean, value: sp.Expr) -> Steps:
    """Where the engine solved a block of normals given one other unknown, and integrated that last."""
    slopes, bound = _linear(stage, event, 1)
    [(x, slope)], weighing = slopes.items(), keeping(stage.given(event), ()).weighing
    blocks = [one for one in weighing.blocks if one.kind == "normal" and len(one.parameters) == len(one.laws) == 1]
    if len(blocks) != 1 or blocks[0].laws[0].own != (x,) or sum(x in one.symbols for one in weighing.sources) != 2:
        raise NotRecorded
    [v], law = blocks[0].parameters, transformed(blocks[0].laws[0].cases[0][1], spelt_out)
    totals = [step.before for step in keeping(stage, ()).weighing.steps_over([v])]
    if len(totals) != 1 or not isinstance(totals[0], sp.Integral) or totals[0].free_symbols:
        raise NotRecorded
    if v not in stage.model.owners or not isinstance(law, Named) or not normals.moments(law):
        raise NotRecorded
    held, shape = replace(stage, held=(v,)), kernel(spelt_out(totals[0].function), [v])
    [(_, *ends)] = totals[0].limits
    _keep(held, x, law)
    _keep(stage, v, None, Piece(shape / sp.Integral(shape, (v, *ends)), (Span(*ends),)))
    unknowns = company(stage, (x,))
    means = tuple(one for one in unknowns if one != v)
    statistics, data = normal_samples.likelihood(stage, stage.observations, unknowns)
    priors = law_formulas.prior(stage.graph, unknowns)
    if priors is None or x not in means or not means[1:] or set(means) != set(getattr(blocks[0], "free", ())):
        raise NotRecorded
    earlier = Kernel.product(priors, unknowns)
    own, rest = (data * earlier).split(*means)
    squares = [2 * term.value for term in own.terms]
    whole = meaning(Plus(*squares))
    precision = sp.hessian(whole, means) / 2
    if own.powers or precision.has(*means):
        raise NotRecorded
    slopes_at_zero = sp.Matrix([whole.diff(one) for one in means]).xreplace(dict.fromkeys(means, sp.S.Zero))
    least = sp.factor(whole.xreplace(dict(zip(means, -precision.inv() * slopes_at_zero / 2, strict=True))))
    determinant = sp.factor(precision.det())
    marginal = Times(rest.written, Raised(determinant, -sp.S.Half), sp.exp(-least / 2))
    if not same(meaning(Slope(marginal, v)), shape.diff(v) / shape, stage.facts.within(v, Span(*ends))):
        raise NotRecorded
    if stage.memory.is_new("given variance", unknowns, stage.observations):
        start = stage.after(())
        yield Note(title="Prior")
        yield Calculation(prior(start.ask(Ask.DENSITY, *unknowns)), [Line(earlier.written, proportional=True)])
        yield Note(title="Likelihood")
        yield from statistics
        yield Calculation(likely(start.of_data(stage, *unknowns)), [Line(data.written, proportional=True)])
        yield Note("Multiply the two, and hold ", v, " fixed.", title="Conditional")
        yield from completed_square(stage, means, squares)
        words = (
            " leaves the determinant of the precision to the power ",
            -sp.S.Half,
            ", times the kernel at its peak:",
        )
        yield Note("The Gaussian integral over ", *listed(means), *words, title="Marginal posterior")
        yield Calculation(belief(stage, stage.ask(Ask.DENSITY, v)), [Line(marginal, proportional=True)])
    yield Note(
        "Read the law of ",
        x,
        " given ",
        v,
        " from the mean and the covariance, and average over ",
        v,
        ".",
        title="Average",
    )
    yield held.result(held.distribution(x))
    low, high = (-sp.oo, bound / slope) if slope > 0 else (bound / slope, sp.oo)
    yield Calculation(held.chance(event), [Line(between(low, high, *law.arguments), "standardize")])
    yield from averaged(stage, stage.chance(event), v, value, held.chance(event))
