"""A symmetric Dirichlet of any size after categorical draws: the count of each class adds to its parameter."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import indicator
from exactbayes.derivation import law_formulas, plate_terms
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Minus, Over, Plus, Raised, Repeated, Series, Times, meaning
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
        collected = Repeated(Raised(share, Plus(shape, Element(n, k), Minus(sp.S.One))), k, sp.S.One, size)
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
    lines.append(Line(pairs[0][1], "the Dirichlet mean"))
    yield Calculation(stage.ask(query.ask, subject), [*lines, Line(pairs[0][0])])
