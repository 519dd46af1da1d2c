"""A Dirichlet vector after categorical draws: the count of each class adds to its parameter.

With `theta ~ Dirichlet([alpha]*K)` and n[k] draws in class k, the kernel is the product of theta[k]^(alpha + n[k] - 1).
"""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp

from exactbayes.calculus.algebra.nodes import indicator
from exactbayes.derivation import law_formulas, plate_terms
from exactbayes.derivation.presentations import kernel_steps
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Called, Minus, Over, Plus, Raised, Repeated, Series, Times, meaning
from exactbayes.inference.conditionals.accounts import Accounted
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.model import ObservedSample, SymbolicSample
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Statistic, Summary
from exactbayes.model.shares import CATEGORICAL_OF_SHARES


def steps(stage: Stage, query: Query, answer: Answer) -> Steps:
    """For one share, its mean, or the chance that a new draw falls in one class."""
    match stage.observations:
        case [ObservedSample([x], sp.S.One) | SymbolicSample([x], sp.S.One) as seen] if not stage.held:
            i = stage.model.owners[x].index
        case _:
            raise NotRecorded
    law = law_formulas.law_of(stage.graph, Element(x, i), {})
    if not isinstance(law, Named) or law.family is not CATEGORICAL_OF_SHARES or len(query.subjects) != 1:
        raise NotRecorded
    theta, [subject] = law.arguments[0].args[0], query.subjects
    shape, size = stage.model.owners[theta].cases[0].law.arguments[0].args  # type: ignore[union-attr]
    is_draw = (
        query.ask is Ask.PROBABILITY and isinstance(subject, sp.Eq) and getattr(subject.lhs, "sequence", None) == x
    )
    if stage.graph.parts(shape, size) or not (is_draw or getattr(subject, "sequence", None) == theta):
        raise NotRecorded
    which, k, n = subject.rhs if is_draw else subject.index, stage.unused("kjc"), stage.unused("ncm")
    if stage.graph.parts(which):
        raise NotRecorded
    if isinstance(seen, ObservedSample):
        count = sp.Add(*(indicator(sp.Eq(value, which)) for value in seen.columns[0]))
    else:
        count = Statistic(Aggregate(Summary.SUM, indicator(sp.Eq(Element(x, i), which)), i, sp.S.One, seen.last))
    total = Plus(size * shape, seen.last)
    if stage.memory.is_new("class counts", stage.observations):
        share, counted = Element(theta, k), Series(indicator(sp.Eq(Element(x, i), k)), i, sp.S.One, seen.last)
        prior = Repeated(Raised(share, Plus(shape, Minus(sp.S.One))), k, sp.S.One, size)
        data = Repeated(Element(theta, Element(x, i)), i, sp.S.One, seen.last)
        collected = Repeated(
            Raised(share, Plus(shape, Called(counted, Element(n, k)), Minus(sp.S.One))), k, sp.S.One, size
        )
        yield Note(
            "Write ", sp.Eq(Element(n, k), counted, evaluate=False), " for the number of draws in class ", k, "."
        )
        lines = [
            Line(Times(prior, data), "prior times likelihood", proportional=True),
            Line(collected, "collect powers"),
        ]
        yield Calculation(stage.ask(Ask.DENSITY, theta), lines)
        yield Note(
            "This is the kernel of a Dirichlet distribution. Its parameters are the ",
            Plus(shape, Element(n, k)),
            ", and their total is ",
            total,
            ".",
        )
    own = Plus(shape, Element(n, which))
    if isinstance(answer, Distribution) and answer.law and answer.law.family.name == "Beta":
        pairs = list(
            zip(answer.law.arguments, (own, Plus((size - 1) * shape, seen.last, Minus(Element(n, which)))), strict=True)
        )
    elif isinstance(answer, Value) and (is_draw or query.ask is Ask.MEAN):
        pairs = [(answer.exact, Over(own, total))]
    else:
        raise NotRecorded
    situation = Situation(stage.model, (), ())
    for value, written in pairs:
        if not plate_terms.are_equal(situation, meaning(written).xreplace({Element(n, which): count}), value):
            raise NotRecorded
        if isinstance(seen, SymbolicSample):
            stage.restate(value, written)
    if isinstance(seen, ObservedSample):
        yield Note("Here ", sp.Eq(Element(n, which), count, evaluate=False), ".")
    if isinstance(answer, Distribution):
        yield Note("One share of a Dirichlet vector is beta, with its own parameter against the total of the others:")
        return
    lines = [Line(stage.ask(Ask.MEAN, Element(theta, which)), "average over ", theta)] if is_draw else []
    [(value, written)] = pairs
    lines.append(Line(value if isinstance(seen, SymbolicSample) else written, "the Dirichlet mean"))
    yield Calculation(
        stage.ask(query.ask, subject), [*lines, Line(value)] if isinstance(seen, ObservedSample) else lines
    )


def given_labels(stage: Stage, query: Query, answer: Answer) -> Steps:
    """For the shares of a few classes, where the class of every draw is known."""
    blankets = [record.problem.blanket for record in stage.records(Accounted) if record.problem]
    law = answer.law if isinstance(answer, Distribution) else None
    if len(blankets) != 1 or len(blankets[0].cells) != 2 or blankets[0].formulas or not law:
        raise NotRecorded
    own, data = (plate_terms.factor_of(stage, blankets[0], cell) for cell in blankets[0].cells)
    match [*own.laws, *data.laws]:
        case [(sp.true, Named(family, (shapes,))), (sp.true, Named(drawn, (chances,)))] if len(data.loops) == 1:
            shares, [z] = own.cell.own, data.cell.own
        case _:
            raise NotRecorded
    if family is not law.family or not drawn.fits_any_table or not query.subjects == shares == tuple(chances):
        raise NotRecorded
    k, n = stage.unused("kjc"), stage.unused("ncm")
    counts = [Element(n, sp.S(place)) for place in range(1, len(shares) + 1)]
    totals = [sp.Add(shape, count) for shape, count in zip(shapes, counts, strict=True)]
    values = {count: plate_terms.summed(indicator(sp.Eq(z, count.index)), data.loops) for count in counts}
    for total, value in zip(totals, law.arguments[0], strict=True):
        if not plate_terms.are_equal(blankets[0].situation, total.xreplace(values), value):
            raise NotRecorded
        if value.free_symbols:
            stage.restate(value, total)

    def powers(exponents: Iterable[sp.Expr]) -> sp.Expr:
        return sp.Mul(*map(Raised, shares, exponents))

    counted = data.indexed(Series(indicator(sp.Eq(z, k)), *data.loops[0]))
    yield Note(
        *("Only the prior and the laws of the ", data.indexed(z), " hold the shares. Each draw gives the share of its"),
        *(" class, and class ", k, " has ", sp.Eq(Element(n, k), counted, evaluate=False), " draws."),
    )
    lines = [
        Line(Times(own.named, data.named), "all else is constant", proportional=True),
        Line(
            Times(powers(Plus(x, Minus(sp.S.One)) for x in shapes), powers(counts)),
            "put in each law",
            proportional=True,
        ),
        Line(powers(Plus(total, Minus(sp.S.One)) for total in totals), "collect powers"),
    ]
    yield Calculation(stage.ask(Ask.DENSITY, *shares), lines)
    yield kernel_steps.named(law)
