"""The evidence for one model, and the posterior probability of a point null from that for each side.

With theta ~ Mixture(1/2: Point(0), 1/2: Normal(0, 1)), the data have one marginal likelihood at theta = 0 and another
averaged over the normal. Bayes' rule then needs only their ratio.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.derivation import law_formulas
from exactbayes.derivation.presentations.marginal_likelihoods import under
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Over, Plus, Raised, Slot, Times, Typed
from exactbayes.model.answers import Value
from exactbayes.model.laws import Mixture, Named, Point


def model_evidence(stage: Stage, answer: Value) -> Steps:
    query = answer.find.question
    if query.given is sp.true or query.held:
        raise NotRecorded
    yield Note("It is the likelihood, averaged over the prior that holds given ", query.given, ".", title="Evidence")
    yield from under(stage, query.given, stage.in_full(query), answer.exact)


def point_null(stage: Stage, answer: Value, null: sp.Basic) -> Steps:
    graph = stage.graph
    if not isinstance(null, sp.Eq) or not null.lhs.is_Symbol or null.lhs not in stage.model.owners or stage.held:
        raise NotRecorded
    x, point = null.args
    law = law_formulas.law_of(graph, x, {})
    if not isinstance(law, Mixture) or len(law.parts) != 2 or not stage.observations or graph.parents(x):
        raise NotRecorded
    (weight, first), (rest, second) = sorted(law.parts, key=lambda part: part[1] != Point(point))
    product = law_formulas.likelihood(graph, stage.observations, {})
    formula = None if product is None else law_formulas.written_out(product, stage.observations)
    if first != Point(point) or not isinstance(second, Named) or formula is None or answer.exact in (0, 1):
        raise NotRecorded
    if ("posterior", (x,), stage.observations, ()) in stage.memory.shown:
        raise NotRecorded
    # The engine's answer gives the ratio of the two, and so the second from the first.
    ratio = stage.tidy((1 / answer.exact - 1) * weight / rest)
    at_point = stage.tidy(formula.xreplace({x: point}))
    sides = {null: at_point, sp.Ne(x, point): stage.tidy(ratio * at_point)}
    chances = [stage.after(()).of_data(stage, side) for side in sides]
    yield Note("Find how well each part of the prior predicts the data.", title="Marginal likelihoods")
    for asked, (side, value) in zip(chances, sides.items(), strict=True):
        if asked not in stage.memory.values:
            yield from under(stage, side, asked, value)
    terms = [Times(chance, Typed(share)) for chance, share in zip(chances, (weight, rest), strict=True)]
    odds = stage.tidy(rest / weight)
    against = Slot("ratio", ratio) if odds == 1 else Times(Typed(odds), Slot("ratio", ratio))
    yield Note(title="Posterior")
    lines, how = [Line(Over(terms[0], Plus(*terms)), "Bayes' rule")], "divide above and below by the numerator"
    if ratio.free_symbols:
        lines.append(Line(answer.exact, how))
    else:
        lines += [Line(Raised(Plus(sp.S.One, against), -1), how), Line(answer.exact)]
    yield Calculation(stage.chance(null), lines)
