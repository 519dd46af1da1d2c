"""The probability of the data under one of several priors for a parameter, and the update of a mixture of them.

Under a point it is the likelihood there. Under a density it is the integral of likelihood times prior, which for
Beta(20, 20) and 20 heads in 30 is choose(30, 20) B(40, 30)/B(20, 20). Each chain ends in the engine's number.
"""

from __future__ import annotations

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.dependency_graph import has_masses, pinned
from exactbayes.derivation.kernels import Kernel, holds, opened
from exactbayes.derivation.presentations.kernel_steps import Square
from exactbayes.derivation.reading.recorded import Observations
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.reading.selection import pieces
from exactbayes.derivation.shapes import antiderivative, is_small_polynomial, over
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, listed
from exactbayes.derivation.written import Called, Over, Plus, Repeated, Slot, Times, Typed, agrees, meaning
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.answers import Distribution, Marginal, Piece
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.laws import Law, Mixture, Named, Point
from exactbayes.model.model import Seen
from exactbayes.model.sequences import Aggregate

_MOST_COMPONENTS = 4
_HIGHEST_DEGREE = 6


def under(stage: Stage, hypothesis: Boolean, asked: sp.Expr, value: sp.Expr) -> Steps:
    """The chain from `asked` to its value, where the hypothesis settles the prior of the data's one parameter."""
    graph, pins = stage.graph, pinned([Seen(hypothesis)])
    unknowns = graph.explaining(stage.observations)
    own = [x for x in unknowns if x not in pins] or unknowns
    if len(own) != 1 or not own[0].is_Symbol or stage.model.requirements:
        raise NotRecorded
    [x] = own
    law = law_formulas.law_of(graph, x, pins)
    if isinstance(hypothesis, sp.Eq | sp.Ne) and hypothesis.lhs == x and isinstance(law, Mixture):
        parts = [one for _, one in law.parts if (one == Point(hypothesis.rhs)) == isinstance(hypothesis, sp.Eq)]
        law = parts[0] if len(parts) == 1 and not has_masses(parts[0]) else None
    elif not isinstance(hypothesis, sp.Eq) or not pins or x in pins or not set(graph.parents(x)) <= pins.keys():
        raise NotRecorded
    data = _Data(stage, stage.observations, x, {part: one for part, one in pins.items() if part != x})
    yield Calculation(asked, data.averaged(law, value))
    stage.memory.is_new("marginal likelihood", law, value, stage.observations)


def of_mixture(before: Stage, after: Stage, x: sp.Symbol, found: Distribution) -> Steps:
    """Each component is updated by itself, and Bayes' rule gives the new weights."""
    earlier, later = law_formulas.law_of(after.graph, x, {}), found.compound
    if not (isinstance(earlier, Mixture) and isinstance(later, Mixture)) or len(earlier.parts) > _MOST_COMPONENTS:
        raise NotRecorded
    if before.observations or after.graph.parents(x) or after.model.requirements:
        raise NotRecorded
    data = _Data(after, after.observations, x, {})
    laws, values = zip(*(data.updated(law, later) for _, law in earlier.parts), strict=True)
    places = range(1, len(values) + 1)
    chances = [
        Called(value, after.unused(f"{stem}_{k}" for stem in "LMm")) for k, value in zip(places, values, strict=True)
    ]
    yield Note(
        *("Each component of the prior is updated by itself. Let ", *listed(chances)),
        " be the marginal likelihoods of the data under them.",
        title="Components",
    )
    for k, chance, (_, law) in zip(places, chances, earlier.parts, strict=True):
        value = chance.args[0]
        is_new = after.memory.is_new("marginal likelihood", law, value, after.observations)
        yield Calculation(chance, data.averaged(law, value) if is_new else [Line(value, "found above")])
        if isinstance(law, Named) and law.family.name == "Normal":
            square = Square.of(
                after, Kernel.product([data.formula, law_formulas.density(law, [x], [x])], (x,)), x, str(k)
            )
            yield from square.definitions
            moments = ("mean ", square.centre, " and variance ", square.variance)
            yield Note("Completing the square, this component becomes normal with ", *moments, ".")
    products = [Times(Typed(weight), chance) for chance, (weight, _) in zip(chances, earlier.parts, strict=True)]
    evidence, weights = before.of_data(after), {law: weight for weight, law in later.parts}
    total = after.tidy(meaning(Plus(*products)))
    yield Note(
        "Each integrand is the kernel of a new component, whose weight is its share of the evidence.", title="Weights"
    )
    yield Calculation(evidence, [Line(Plus(*products), "law of total probability"), Line(total)])
    if len(set(laws)) != len(laws) or set(laws) != weights.keys():
        raise NotRecorded
    for k, product, law in zip(places, products, laws, strict=True):
        if not agrees(Over(product, total), weights[law], after.facts):
            raise NotRecorded
        name = Called(weights[law], after.unused(f"{stem}_{k}" for stem in "wWq"))
        yield Calculation(name, [Line(Over(product, evidence), "Bayes' rule"), Line(weights[law])])


class _Data:
    """Observations whose likelihood is one formula in x, where other unknowns have the values `pins`."""

    def __init__(self, stage: Stage, news: Observations, x: sp.Symbol, pins: law_formulas.Values) -> None:
        self.stage, self.news, self.x, self.pins, graph = stage, news, x, pins, stage.graph
        written = law_formulas.likelihood(graph, news, pins)
        formula = None if written is None else law_formulas.written_out(written, news)
        if written is None or formula is None or graph.parts(formula) != (x,):
            raise NotRecorded
        if len(pieces(news)) > 1 and sp.Tuple(*pinned(news)).has(Aggregate):  # a summary may overlap the rest
            raise NotRecorded
        self.written, self.formula = written, formula
        # A range that moves with x would be a factor of the likelihood too.
        spans = [law_formulas.support(graph, y) for seen in news for y in symbols_of(seen) if y in graph.model.owners]
        if any(span is None or graph.parts(span.low, span.high) for span in spans):
            raise NotRecorded

    def updated(self, law: Law, mixture: Mixture) -> tuple[Law, sp.Expr]:
        """The component of the posterior that this one of the prior becomes, and its marginal likelihood."""
        if isinstance(law, Point):
            return law, self.stage.tidy(self.formula.xreplace({self.x: law.value}))
        for _, later in mixture.parts:
            if isinstance(law, Named) and isinstance(later, Named):
                [span], [own] = (one.family.support(self.x, *one.arguments) for one in (law, later))
                earlier, now = (one.family.density(self.x, *one.arguments) for one in (law, later))
                facts = self.stage.facts.within(self.x, span)
                ratio = tidy(self.formula * earlier / now, facts)
                if span.closure == own.closure and self.x not in ratio.free_symbols:
                    return later, ratio
        raise NotRecorded

    def averaged(self, law: Law | None, value: sp.Expr) -> list[Line]:
        x, graph = self.x, self.stage.graph
        if isinstance(law, Point):
            at = law_formulas.likelihood(graph, self.news, self.pins | {x: law.value})
            if at is None or not agrees(self.formula.xreplace({x: law.value}), value, self.stage.facts):
                raise NotRecorded
            return [Line(at, "the likelihood at ", graph.outcome((x,), (law.value,))), Line(value)]
        if not isinstance(law, Named) or law.family.size or graph.parts(*law.arguments):
            raise NotRecorded
        [span], density = law.family.support(x, *law.arguments), law_formulas.density(law, [x], [x])
        product = self.written if density == 1 else Times(self.written, density)
        lines = [Line(over(product, [(x, span)]), "average over the prior")]
        return lines + (self._by_variances(law, value) or self._by_kernel(law, value) or [Line(value)])

    def _by_variances(self, law: Named, value: sp.Expr) -> list[Line]:
        """One normal value about a normal mean is normal, with the sum of the two variances."""
        pins = pinned(self.news)
        if law.family.name != "Normal" or len(pins) != 1:
            return []
        [(part, seen)] = pins.items()
        own = law_formulas.law_of(self.stage.graph, part, self.pins)
        if not isinstance(own, Named) or own.family is not law.family or own.arguments[0] != self.x:
            return []
        variance = Plus(*(Slot("variance", one.arguments[1]) for one in (law, own)))
        deviation = law_formulas.slotted("x", seen) - law_formulas.slotted("mean", law.arguments[0])
        density = Times(Over(sp.S.One, sp.sqrt(Times(2 * sp.pi, variance))), sp.exp(-(deviation**2) / (2 * variance)))
        if not agrees(density, value, self.stage.facts):
            return []
        return [Line(density, "normal again: the variances add"), Line(value)]

    def _by_kernel(self, law: Named, value: sp.Expr) -> list[Line]:
        x, [span] = self.x, law.family.support(self.x, *law.arguments)
        facts, where = self.stage.facts.within(x, span), [(x, span)]
        whole = self.formula * law.family.density(x, *law.arguments)
        shape = Kernel.of(whole, (x,))
        plain = tidy(meaning(shape.written), facts)
        later = recognize(Marginal((x,), pieces=(Piece(plain, (span,)),)), facts) if shape.written != 1 else None
        if later is None or span.integer:
            if not is_small_polynomial(whole, x, _HIGHEST_DEGREE):
                return []
            expanded = sp.expand(whole)
            ends = antiderivative(expanded, where, _HIGHEST_DEGREE)
            return [Line(over(expanded, where), "multiply out"), *ends, Line(value, "put in the ends")]
        data = tidy(self.formula, facts) if self.written.has(Repeated) else self.written
        front = _constant(data, x) * _constant(law_formulas.density(law, [x], [x]), x)
        area = 1 / _constant(law_formulas.density(later, [x], [x]), x)
        is_true = agrees(front * shape.written, whole, facts) and agrees(front * area, value, facts)
        if not is_true:
            return []
        reason = f"the {later.family.book.noun} integral"
        return [Line(Times(front, over(plain, where)), "collect powers"), Line(front * area, reason), Line(value)]


def _constant(density: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Its factors that are free of x, with their numbers still in their slots."""
    return sp.Mul(*(factor for factor in sp.Mul.make_args(opened(density)) if not holds(factor, x)))
