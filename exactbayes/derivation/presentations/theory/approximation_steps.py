"""A normal approximation: the log posterior, the point where its slope is 0, and its curvature there.

For the kernel θ⁴ exp(-θ), the slope of 4 log θ - θ is 0 at 4, where the second derivative is -1/4. So the mean and the
variance are both 4. On another scale, the kernel is first multiplied by the Jacobian.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import sympy as sp

from exactbayes.calculus.algebra.nodes import Implicit, symbol
from exactbayes.calculus.numerics.bounding import derivative
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation import law_formulas
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.presentations.theory.information_steps import jeffreys_prior
from exactbayes.derivation.presentations.theory.log_terms import LogTerms, by_draws
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import ranges, single
from exactbayes.derivation.stage import Stage, as_symbol
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, listed
from exactbayes.derivation.written import Called, Message, Minus, Near, Over, Raised, Rate, Times, meaning
from exactbayes.inference.bayes.jeffreys import JeffreysPrior
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.inference.questions.approximations import Fitted
from exactbayes.inference.restating.shorthands import shorthand
from exactbayes.inference.summaries.curvature import NormalFit
from exactbayes.model.answers import Answer
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Formula

_SHORT = 3  # operations


def approximation(stage: Stage, answer: Answer, *subjects: sp.Expr) -> Steps:
    if not stage.records(Fitted):
        raise NotRecorded
    found = stage.records(Fitted)[-1]
    variables, piece = found.shape.variables, single(found.shape)
    facts = answer.facts.within_all(ranges(found.shape, piece)) if piece else answer.facts
    logarithm = LogTerms.of(found.fit.density, variables, facts).with_squares
    if piece is None:
        yield Note("The posterior has several formulas. The next lines use the one that holds about its mode.")
    elif tuple(map(as_symbol, subjects)) == variables:
        factors = _factors(stage, subjects, logarithm, facts)
        yield from _posterior(stage, subjects, logarithm, factors)
        if factors and factors[0].each:
            logarithm = factors[0].over(LogTerms(variables, tuple(-term for term in factors[1].plain)))
    else:
        pairs = (sp.Eq(t, x, evaluate=False) for t, x in zip(variables, subjects, strict=True) if t != as_symbol(x))
        opening = Note("Write ", *listed(pairs), ".", title="Change of variable")
        plain = Calculation(stage.ask(Ask.DENSITY, *variables), [Line(logarithm.kernel, proportional=True)])
        yield from optional(stage.memory, _on_new_scale(stage, subjects, logarithm, opening)) or [opening, plain]
    logarithm = replace(logarithm, letter=stage.unused("hH"))  # ell is the log likelihood
    yield Note("Up to a constant,", title="Log posterior")
    yield Calculation(logarithm.name, [Line(logarithm.written)])
    yield from _at_mode(stage, logarithm, found.fit, facts)


def _factors(
    stage: Stage, unknowns: Sequence[sp.Expr], posterior: LogTerms, facts: Facts
) -> tuple[LogTerms, LogTerms] | None:
    """Its likelihood and its prior, if the unknowns' own laws give that."""
    graph, factors = stage.graph, []
    jeffreys = {found.parameters: found.law for found in stage.records(JeffreysPrior)}
    if stage.model.requirements or stage.held or not stage.observations:
        return None
    for own in dict.fromkeys(graph.siblings([part]) for part in unknowns):
        law = jeffreys.get(own) or law_formulas.law_of(graph, own[0], {})
        factors.append(law.density if isinstance(law, Formula) else law_formulas.density(law, own, own))
        if factors[-1] is None or not {*own, *graph.parents(own[0])} <= set(unknowns) or not own[0].is_Symbol:
            return None
    before = LogTerms.of(meaning(Times(*factors)), posterior.variables, facts)
    return by_draws(stage, posterior.over(before), facts), before


def _posterior(
    stage: Stage, unknowns: Sequence[sp.Expr], whole: LogTerms, factors: tuple[LogTerms, LogTerms] | None
) -> Steps:
    is_shown = ("posterior", stage.graph.ordered(unknowns), stage.observations, stage.held) in stage.memory.shown
    if is_shown or not stage.memory.is_new("kernel", tuple(unknowns), stage.observations, stage.held):
        return
    yield from optional(stage.memory, jeffreys_prior(stage, unknowns))
    lines = [Line(whole.kernel, proportional=True)]
    if factors:
        data, before = factors
        lines = [Line(data.kernel, "the likelihood, as the prior is flat", proportional=True)]
        if before.plain:
            lines = [Line(Times(data.kernel, before.kernel), "likelihood times prior", proportional=True)]
            lines += [] if data.each else [Line(whole.kernel, "collect powers")]
    yield Note(title="Posterior" if stage.observations else "Density")
    yield Calculation(stage.ask(Ask.DENSITY, *unknowns), lines)


def _on_new_scale(stage: Stage, subjects: Sequence[sp.Expr], logarithm: LogTerms, opening: Note) -> Steps:
    """Each subject is a monotone function of one unknown. The kernel of those is read back from the subjects'."""
    formulas = [stage.graph.opened(subject) for subject in subjects]
    roots = stage.graph.parts(*formulas)
    if len(roots) != len(formulas) or any(
        stage.graph.parts(x) != (root,) for x, root in zip(formulas, roots, strict=True)
    ):
        raise NotRecorded
    if logarithm.each or not all(root.is_Symbol for root in roots):
        raise NotRecorded
    facts, rates, stretches = stage.facts, [], []
    for root in roots:
        facts = facts.within(root, ranges_of(stage.model, stage.facts).of_expression(root).interior)
    for t, formula, root in zip(logarithm.variables, formulas, roots, strict=True):
        if formula != root:
            stretch = tidy(1 / derivative(formula, root), facts)
            if not (facts.positive(stretch) or facts.positive(-stretch)):
                raise NotRecorded
            rates.append(Rate(root, t) if facts.positive(stretch) else Minus(Rate(root, t)))
            stretches.append(stretch if facts.positive(stretch) else -stretch)
    inside = logarithm.kernel.xreplace(dict(zip(logarithm.variables, formulas, strict=True)))
    carried = LogTerms.of(inside, roots, facts)
    before = carried.over(LogTerms.of(sp.Mul(*stretches), roots, facts))
    yield from _posterior(stage, roots, before, _factors(stage, roots, before, facts))
    jacobian = Called(sp.Mul(*stretches), Times(*rates))
    words = (" The Jacobian is ", sp.Eq(jacobian.args[1], jacobian.args[0], evaluate=False), ", so")
    yield Note(*opening.words, *words, title=opening.title)
    lines = [
        Line(Times(before.kernel, *stretches), "density times Jacobian", proportional=True),
        Line(carried.kernel, "collect powers"),
        Line(logarithm.kernel, "in terms of ", *listed(logarithm.variables), proportional=True),
    ]
    yield Calculation(stage.ask(Ask.DENSITY, *logarithm.variables), lines)


def _at_mode(stage: Stage, logarithm: LogTerms, fit: NormalFit, facts: Facts) -> Steps:
    variables, is_numeric = logarithm.variables, fit.mode.has(Implicit)
    slopes = [logarithm.slope(x) for x in variables]
    for x, slope in zip(variables, slopes, strict=True):
        yield Calculation(logarithm.slope_name(x), [Line(slope.written)])
    pairs = combinations_with_replacement(range(len(variables)), 2)
    bends = [
        Calculation(logarithm.slope_name(variables[i], variables[j]), [Line(slopes[i].slope(variables[j]).written)])
        for i, j in pairs
    ]
    hats = [_mode(stage, x, value) for x, value in zip(variables, fit.mode, strict=True)]
    how = "numerically " if is_numeric else ""
    words: list[Word] = ["Set the first derivatives to 0, and solve ", how, "for ", *listed(variables), ":"]
    if len(variables) == 1:
        words = ["Solve ", sp.Eq(logarithm.slope_name(*variables), 0, evaluate=False), " numerically:" if how else ":"]
    yield Note(*words, title="Mode")
    for hat, value in zip(hats, fit.mode, strict=True):
        yield Calculation(hat, [Line(Near(value) if is_numeric and not value.free_symbols else value)])
    point = dict(zip(variables, fit.mode, strict=True))

    def at_mode(bend: sp.Expr) -> sp.Expr:
        value = bend.xreplace(point)
        return Near(value) if is_numeric and not value.free_symbols else tidy(value, facts)

    if len(variables) == 1:
        value = at_mode(fit.bends[0][0]) if is_numeric else tidy(-1 / fit.covariance[0][0], facts)
        curvature = Called(meaning(value), Message(logarithm.primed(2), hats[0]))
        variance = Minus(Over(sp.S.One, curvature))
        yield Note("It is ", variance, ", where", title="Variance")
        yield from bends
        lines = [] if is_numeric else [Line(bends[0].value.xreplace({variables[0]: hats[0]}))]
        yield Calculation(curvature, [*lines, Line(value)])
        if sp.count_ops(spread := fit.covariance[0][0]) > _SHORT and spread.free_symbols:
            letter = _named(stage, stage.unused("vws").name, spread)
            yield Calculation(letter, [Line(variance), Line(spread)])
        return
    curvatures = sp.Tuple(*(sp.Tuple(*(at_mode(-bend) for bend in row)) for row in fit.bends))
    name = stage.unused("JK")
    words = ["It is ", Raised(name, -1), ", where ", name, " holds minus the second derivatives at the mode:"]
    yield Note(*words, title="Covariance")
    yield from bends
    yield Calculation(Called(curvatures, name), [Line(curvatures)])


def _mode(stage: Stage, x: sp.Symbol, value: sp.Expr) -> sp.Expr:
    """The variable with a hat. If its value is long, the answer uses it too."""
    cut = min((place for place, letter in enumerate(x.name) if letter in "[^_"), default=len(x.name))
    name = f"{x.name[:cut]}_hat{x.name[cut:]}"
    return _named(stage, name, value) if sp.count_ops(value) > _SHORT else Called(value, symbol(name))


def _named(stage: Stage, name: str, value: sp.Expr) -> sp.Expr:
    """A letter that stands for a long value in the answer, and nowhere else."""
    if not value.free_symbols:
        return Called(value, symbol(name))
    letter = shorthand(name, value)
    stage.reserve(letter)
    stage.restate(value, letter)
    return letter
