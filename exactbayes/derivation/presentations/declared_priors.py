"""The numbers that a prior's declaration leaves to be found: its normalizing constant, or its parameters.

For `proportional 40 - h on [0, 30]` that is the integral 750. For `Gamma(mean=5, sd=0.25)` it is two equations, and
the shape 400 and rate 80 that solve them. Any other prior needs no steps.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import antiderivative, over, ranges, single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, listed
from exactbayes.derivation.written import Raised, Slot, agrees
from exactbayes.model.laws import Formula, Named


def steps(stage: Stage, unknowns: Parts) -> Steps:
    """Once for each prior."""
    x, graph = unknowns[0], stage.graph
    if graph.siblings(unknowns) != (x,) or x not in stage.model.owners or graph.is_sequence(x) or graph.parents(x):
        return
    law = law_formulas.law_of(graph, x, {})
    if stage.model.requirements or not stage.memory.is_new("declared", x):
        return
    if isinstance(law, Formula) and law.proportional:
        yield from _normalized(stage.after(()), x, law)
    elif isinstance(law, Named) and law.family.name != "Normal":
        yield from _matched(stage, law)


def _normalized(stage: Stage, x: sp.Symbol, law: Formula) -> Steps:
    found = stage.distribution(x)
    marginal = found.marginal
    piece = single(marginal)
    if piece is None or piece.spans[0].closure != law.spans[0].closure:
        raise NotRecorded
    where = ranges(marginal, piece)
    total = tidy(law.density / piece.formula, stage.facts.within_all(where))
    if x in total.free_symbols or total.has(sp.Integral, sp.Sum):
        raise NotRecorded
    by_hand = antiderivative(law.density, where)
    rule = f"the {found.law.family.book.noun} integral" if found.law else stage.rules((x,), total)
    yield Note("The total probability is 1, so the formula must be divided by", title="Normalizing constant")
    yield Calculation(over(law.density, where), [*by_hand, Line(total, "put in the ends" if by_hand else rule)])


def _matched(stage: Stage, law: Named) -> Steps:
    """A family given by its mean and its spread."""
    family, given = law.family, dict(law.written)
    if "mean" not in given or "mean" in family.parameters or not (family.mean and family.variance):
        return
    if family.size or len(family.parameters) != 2 or not given.keys() & {"sd", "var"}:
        return
    first = stage.unused(iter(("alpha", "a", "r")))
    letters = first, stage.unused(iter(("beta", "b", "s")), first.name)
    variance = Slot("var", given["var"]) if "var" in given else Raised(Slot("sd", given["sd"]), 2)
    moments = ((family.mean, Slot("mean", given["mean"])), (family.variance, variance))
    if not all(agrees(value, formula(*law.arguments), stage.facts) for formula, value in moments):
        raise NotRecorded
    names: list[Word] = ["parameters ", *listed(letters)]
    if all(len(name) > 1 and name not in ("alpha", "beta") for name in family.parameters):
        names = [f"{family.parameters[0]} ", letters[0], f" and {family.parameters[1]} ", letters[1]]
    equations = (sp.Eq(formula(*letters), value, evaluate=False) for formula, value in moments)
    values = (sp.Eq(x, Slot("value", value), evaluate=False) for x, value in zip(letters, law.arguments, strict=True))
    yield Note(
        *("With ", *names, ", the mean and the variance are ", *listed(equations), ". "),
        *("Solving these gives ", *listed(values), "."),
        title="Parameters",
    )
