"""The evidence for one model: the likelihood averaged over the prior that this model gives its parameter.

With theta | H = 1 ~ Beta(2, 2) and a binomial count, `evidence | H = 1` is a beta integral. Where the model fixes the
parameter, it is the likelihood at that value.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import pinned
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_short, kernel, over
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Times, agrees, likely, meaning, prior
from exactbayes.model.answers import Value
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.laws import Named, Point
from exactbayes.model.model import Seen


def model_evidence(stage: Stage, answer: Value) -> Steps:
    query, graph = answer.find.question, stage.graph
    values = pinned([Seen(query.given)])
    seen = {x for observation in stage.observations for x in symbols_of(observation) if x in stage.model.owners}
    if len(values) != 1 or query.held or stage.model.requirements or answer.exact == 0 or not seen.isdisjoint(values):
        raise NotRecorded
    product = law_formulas.likelihood(graph, stage.observations, values)
    if product is None or any(map(graph.parents, values)) or not isinstance(query.given, sp.Eq):
        raise NotRecorded
    unknowns = [x for x in graph.parts(meaning(product)) if x.free_symbols.isdisjoint(seen)]
    laws = {x: law_formulas.law_of(graph, x, values) for x in unknowns}
    points = {x: law.value for x, law in laws.items() if isinstance(law, Point)}
    asked = stage.in_full(query)
    if len(points) == len(laws):
        product = law_formulas.likelihood(graph, stage.observations, values | points)
        whole = None if product is None else law_formulas.written_out(product, stage.observations)
        if product is None or whole is None or not agrees(whole, answer.exact, answer.facts):
            raise NotRecorded
        yield Note("Given ", query.given, ", the law of the data holds no unknown.", title="Evidence")
        yield Calculation(asked, [Line(product, "the law of the data"), Line(answer.exact, "simplify")])
        return
    (x, law), *others = laws.items()
    if others or not x.is_Symbol or not isinstance(law, Named) or law.family.size or graph.parts(*law.arguments):
        raise NotRecorded
    density = law_formulas.density(law, [x], [x])
    if density is None or not all(_has_fixed_support(stage, datum, x) for datum in seen):
        raise NotRecorded
    where = [(x, law.family.support(x, *law.arguments)[0])]
    lines = [Line(over(Times(likely(product), prior(density)), where), "likelihood times prior")]
    if (whole := law_formulas.written_out(product, stage.observations)) is not None:
        body = tidy(whole * meaning(density), answer.facts.within_all(where))
        shape = kernel(body, [x])
        front = tidy(body / shape, answer.facts.within_all(where))
        if is_short(body) and not front.has(x) and front != 1:
            lines.append(Line(Times(front, over(shape, where)), "take out the constants"))
    yield Note("Average the likelihood over the prior that ", x, " has given ", query.given, ".", title="Evidence")
    yield Calculation(asked, [*lines, Line(answer.exact, stage.given(query.given).rules((x,), answer.exact))])


def _has_fixed_support(stage: Stage, datum: sp.Symbol, x: sp.Symbol) -> bool:
    """Whether its density's formula holds at every value of the parameter."""
    laws = [case.law for case in stage.model.owners[datum].all_cases]
    if not all(isinstance(law, Named) and not law.family.size for law in laws):
        return False
    spans = (law.family.support(datum, *law.arguments)[0] for law in laws if isinstance(law, Named))
    return not any(x in stage.graph.parts(stage.graph.opened(sp.Tuple(span.low, span.high))) for span in spans)
