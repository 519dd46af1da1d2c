"""Mistakes with a distribution: the prior dropped, an argument misread, or a posterior updated by the wrong rule."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.numerics import balls
from exactbayes.checking.mistakes.variation import Guess, Guesses, Variation, chance
from exactbayes.checking.targets import Quantity
from exactbayes.cutoffs import MOST_UNKNOWNS_WITH_SURDS
from exactbayes.inference.naming.recognize import recognize
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import ancestry, parents_of
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Formula, Jeffreys, Law, Named, Point, Table, UniformGrid
from exactbayes.model.matrices import gives_entries
from exactbayes.model.model import EventTie, Observation, Structure, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import declared_symbol

_FLAT = "treats every possibility as equally likely beforehand; it leaves out the prior (the base rate)"
_UNIT = (sp.S.One, sp.S.One)


def base_rate_neglect(problem: Variation) -> Guesses:
    if not problem.evidence or problem.is_of_data:
        return
    behind = ancestry(problem.model, sp.Tuple(*problem.question.subjects).free_symbols if problem.ask else ())
    unknowns = [variable for variable in problem.unknowns if behind.intersection(variable.symbols)]
    for variable in unknowns:
        if law := _flat(problem, variable):
            yield problem.solved(_FLAT, model=problem.with_law(variable, law))
    h = problem.hypothesis
    if h is not None and not unknowns:
        partitions = (
            s.events for s in problem.model.statements if isinstance(s, Structure) and s.tie is EventTie.PARTITION
        )
        cells = next((cells for cells in partitions if h.free_symbols <= sp.Tuple(*cells).free_symbols), (h, ~h))
        weights = [(problem.likelihood(cell), problem.value(chance(h, cell))) for cell in cells]
        hits, total = sp.Add(*(weight * share for weight, share in weights)), sp.Add(*(weight for weight, _ in weights))
        is_chance = problem.ask is Ask.PROBABILITY
        yield problem.worth(hits / (total if is_chance else total - hits), _FLAT, is_chance=is_chance)


def _flat(problem: Variation, variable: Variable) -> Law | None:
    law = variable.cases[0].law
    if isinstance(law, Formula | Jeffreys):
        return Formula(sp.S.One, law.spans, proportional=True)
    if isinstance(law, Named) and law.family.name == "Dirichlet":
        return Named(law.family, (sp.Tuple(*(1 for _ in variable.symbols)),))
    prior = _distribution(problem, variable, ())
    marginal = prior.marginal if prior else None
    if marginal and marginal.pieces:
        ends = zip(marginal.pieces[0].spans, marginal.pieces[-1].spans, strict=True)
        spans = tuple(replace(first, high=last.high, high_open=last.high_open) for first, last in ends)
        return Formula(sp.S.One, spans, proportional=True)
    return Table(tuple((key, sp.S.One) for key in marginal.atoms), proportional=True) if marginal else None


def _distribution(problem: Variation, variable: Variable, observations: tuple[Observation, ...]) -> Quantity | None:
    target = problem.solved(question=Query(Ask.DISTRIBUTION, variable.symbols), observations=observations).target
    return target if isinstance(target, Quantity) else None


def _posteriors(problem: Variation, *families: str) -> Iterator[tuple[Variable, Named]]:
    """The posteriors of these families that the answer comes from."""
    if problem.is_of_data or problem.ask in (None, Ask.BAYES_FACTOR):
        return
    target, subjects = problem.exercise.target, sp.Tuple(*problem.question.subjects)
    law = target.law if isinstance(target, Quantity) else None
    own = problem.model.owners.get(declared_symbol(subjects[0]))
    if own and isinstance(law, Named) and law.family.name in families:
        yield own, law
        return
    if not problem.can_be_changed:
        return
    behind = ancestry(problem.model, subjects.free_symbols)
    for variable in problem.unknowns:
        is_updated = problem.evidence and behind.intersection(variable.symbols) and _may_have_density(variable)
        posterior = _distribution(problem, variable, problem.evidence) if is_updated else None
        if posterior and isinstance(posterior.law, Named) and posterior.law.family.name in families:
            yield variable, posterior.law


def _may_have_density(variable: Variable) -> bool:
    return not isinstance(variable.cases[0].law, Table | UniformGrid)


def _instead(problem: Variation, variable: Variable, law: Named, *words: str | sp.Basic) -> Guess:
    """The result if the posterior were this law."""
    exercise = problem.exercise
    if not problem.can_be_changed or len(variable.symbols) > 1:  # no law of the model can stand for it
        return Guess(Quantity((), exercise.facts, exercise.variables, law=law), words)
    model, question = problem.with_law(variable, law), Query(problem.question.ask, problem.question.subjects)
    guess = problem.solved(*words, model=model, question=question, observations=())
    if guess.target or not (problem.ask is Ask.DISTRIBUTION and question.subjects == variable.symbols):
        return guess
    # Such as Beta(0, 1): no distribution, but a student may write it.
    return Guess(Quantity((), problem.exercise.facts, variable.symbols, law=law), words)


def trials_for_failures(problem: Variation) -> Guesses:
    for variable, law in _posteriors(problem, "Beta"):
        prior = _distribution(problem, variable, ())
        start = prior and prior.marginal and recognize(prior.marginal, prior.facts, Named(FAMILIES["Beta"], _UNIT))
        if start and start.family is law.family:
            a, b = law.arguments
            words = "adds all the trials to the second argument of the Beta; only the failures belong there"
            yield _instead(problem, variable, Named(law.family, (a, b + a - start.arguments[0])), words)


def kernel_exponents(problem: Variation) -> Guesses:
    if not problem.evidence:
        return
    for variable, law in _posteriors(problem, "Beta", "Gamma"):
        first, second = law.arguments
        changed = Named(law.family, (first - 1, second - 1 if law.family.name == "Beta" else second))
        words = f"takes the exponents in the density for the shapes of the {law.family.name}; each shape is 1 more"
        yield _instead(problem, variable, changed, words)


def rate_scale(problem: Variation) -> Guesses:
    words = "confuses a rate with a scale or mean, which is 1 over the rate, in the distribution of "
    yield from _misread(problem, ("Gamma", "Exponential"), lambda rate: 1 / rate, words)


def sd_variance(problem: Variation) -> Guesses:
    if gives_entries(problem.question):
        return
    if problem.ask is Ask.SD:
        yield problem.solved("is the variance; the SD is its square root", question=problem.asking(Ask.VARIANCE))
    elif problem.ask is Ask.VARIANCE:
        yield problem.solved("is the SD; the variance is its square", question=problem.asking(Ask.SD))
    words = "confuses the standard deviation with the variance, which is its square, in the distribution of "
    for change in (sp.sqrt, lambda variance: variance**2):
        yield from _misread(problem, ("Normal",), change, words)


def _misread(
    problem: Variation, families: tuple[str, ...], change: Callable[[sp.Expr], sp.Expr], words: str
) -> Guesses:
    """The results with the last argument changed in one law of these families: the posterior, or one of the model's."""

    def changed(law: Named) -> Named:
        value = change(law.arguments[-1])
        if problem.hidden > MOST_UNKNOWNS_WITH_SURDS and value.is_number and not value.is_Rational:
            value = sp.Rational(balls.decimal(value, 12))  # carried through a long chain, a root takes minutes
        return Named(law.family, (*law.arguments[:-1], value))

    for variable, law in _posteriors(problem, *families):
        yield _instead(problem, variable, changed(law), words, variable.symbols[0])
    for variable, place, case in problem.cases() if problem.can_be_changed else ():
        own = case.law
        if isinstance(own, Named) and own.family.name in families and not _has_random_spread(problem, own):
            yield problem.solved(words, variable.symbols[0], model=problem.with_case_law(variable, place, changed(own)))


def _has_random_spread(problem: Variation, law: Named) -> bool:
    """Whether it is a normal with a random variance. Misread, that has no closed form, which a student would notice."""
    return law.family.name == "Normal" and not law.arguments[-1].free_symbols.isdisjoint(problem.model.owners)


def plug_in(problem: Variation) -> Guesses:
    asked = sp.Tuple(*problem.question.subjects).free_symbols if problem.ask else set()
    parents = {x for v in problem.relevant if asked.intersection(v.symbols) and not v.defined for x in parents_of(v)}
    behind = ancestry(problem.model, parents)
    unknowns = [v for v in problem.unknowns if behind.intersection(v.symbols) and asked.isdisjoint(v.symbols)]
    if unknowns and all(problem.is_numeric(x) for variable in unknowns for x in variable.symbols):
        model = problem.model
        for variable in unknowns:
            means = tuple(problem.value(Query(Ask.MEAN, [x]), problem.evidence) for x in variable.symbols)
            if sp.Tuple(*means).has(sp.Integral, sp.Sum, sp.oo):
                return
            model = problem.with_law(variable, Point(*means) if len(means) == 1 else Table(((means, sp.S.One),)), model)
        words = "fixes ", unknowns[0].symbols[0], " at its mean; average over its whole distribution instead"
        yield problem.solved(*words, model=model, question=problem.asking(given=sp.true), observations=())
