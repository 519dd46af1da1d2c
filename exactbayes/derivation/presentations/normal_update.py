"""Bayes' rule for normal data and up to three scalar unknowns, with every constant dropped from the start.

The prior and the likelihood are written from the model's laws, so this serves however the engine found the answer.
For a mean alone it is the likelihood, the prior, their product and the completed square.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.spans import Span
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.dependency_graph import DependencyGraph, Parts
from exactbayes.derivation.kernels import Kernel
from exactbayes.derivation.presentations import kernel_steps, normal_samples
from exactbayes.derivation.presentations.joint_posterior import JointPosterior
from exactbayes.derivation.presentations.theory.information_steps import jeffreys_prior
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Times, likely, posterior, prior
from exactbayes.model.answers import Distribution
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named, Truncated


def steps(
    before: Stage,
    after: Stage,
    whole: Stage,
    unknowns: Parts,
    found: Distribution,
    kept: Parts,
    held: Parts,
    draw: Named | None,
) -> Steps:
    """From the prior of these unknowns, up to the line before the distribution that was `found` of those `kept`.

    What is kept may instead be a new draw, with the law `draw`. The `whole` of the data may hold more than bears on
    the unknowns. That is a constant factor, so the lines are true of the whole, and the part needs no name.
    """
    named = after if before.observations else whole
    if after.model.requirements or not all(x.is_Symbol and not after.graph.is_sequence(x) for x in unknowns):
        raise NotRecorded
    statistics, data = normal_samples.likelihood(after, before.news(after), unknowns)
    earlier, spans = _prior(before, unknowns)
    product = Line((data * earlier).written, "likelihood times prior", proportional=True)
    left = posterior(named.ask(Ask.DENSITY, *unknowns))
    new = dict.fromkeys(kept if draw else (), Span(-sp.oo, sp.oo))
    joint = JointPosterior(named, Kernel((*unknowns, *new)) * data * earlier, spans | new, found, kept, held)
    if after.memory.is_new("joint", unknowns, after.observations):
        yield from optional(after.memory, jeffreys_prior(after, unknowns)) or _shown(before, earlier, spans)
        first, *others = statistics or [Note()]
        yield Note(*(first.words if isinstance(first, Note) else ()), title="Likelihood")
        yield from others if isinstance(first, Note) else statistics
        of_data = before.after(()).ask(Ask.DENSITY_AT, *before.names(before.news(named)), given=unknowns)
        yield Calculation(likely(of_data), [Line(likely(data.written), proportional=True)])
        if len(unknowns) > 1:
            yield Note("Multiply the likelihood by the prior:", title="Joint posterior")
            yield Calculation(left, [Line(product.value, proportional=True)])
    if draw or len(unknowns) > 1:
        yield from joint.predicted(draw) if draw else joint.steps()
        return
    cut = found.compound.law if isinstance(found.compound, Truncated) else None
    law = cut if isinstance(cut, Named) else found.law
    if law is None:
        raise NotRecorded  # its constant needs the evidence
    yield Note(title="Posterior")
    if law.family.name != "Normal":
        product.value = Times(likely(data.written), prior(earlier.written))
    *lines, name = kernel_steps.derived(after, left, [product], [joint.kernel], unknowns[0], law, joint.facts)
    yield from lines
    yield Note(f"This is the kernel of {law.family.in_prose}, but only on the prior's range:") if cut else name
    after.memory.updates.setdefault(unknowns, []).append(after.observations)


def _shown(before: Stage, earlier: Kernel, spans: dict[sp.Expr, Span]) -> Steps:
    is_carried = before.observations in before.memory.updates.get(earlier.variables, ())
    yield Note(*(["The last posterior now serves as the prior."] if is_carried else []), title="Prior")
    line = Line(prior(earlier.written), proportional=True)
    yield Calculation(prior(before.ask(Ask.DENSITY, *earlier.variables)), [line], list(spans.items()))


def _prior(before: Stage, unknowns: Parts) -> tuple[Kernel, dict[sp.Expr, Span]]:
    """Its kernel, and the range of each unknown."""
    if before.observations:
        law = before.distribution(*unknowns).law if len(unknowns) == 1 else None
        if law is None:
            raise NotRecorded
        [span] = law.family.support(*unknowns, *law.arguments)
        return Kernel.of(law_formulas.density(law, unknowns, unknowns), unknowns), {unknowns[0]: span}
    # In the model that was weighed, a Jeffreys prior has its formula.
    models = (record.weighing.rules.ranges.model for record in before.recorded.weighings)
    graph = DependencyGraph(next((x for x in models if set(unknowns) <= x.owners.keys()), before.model))
    factors = law_formulas.prior(graph, unknowns)
    spans = {x: own for x in unknowns if (own := law_formulas.support(graph, x))}
    ends = sp.Tuple(*(end for span in spans.values() for end in (span.low, span.high)))
    if factors is None or len(spans) < len(unknowns) or ends.has(*unknowns):
        raise NotRecorded
    return Kernel.product(factors, unknowns), spans
