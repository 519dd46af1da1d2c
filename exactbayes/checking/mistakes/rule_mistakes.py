"""Mistakes in the rules: another quantity than the one asked for, or a formula with a part missing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import indicator
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.algebra.special_functions import Choose
from exactbayes.checking.mistakes.variation import Guess, Guesses, Variation, chance
from exactbayes.checking.targets import Quantity
from exactbayes.cutoffs import MOST_MISTAKEN_ESTIMATES
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named, Point
from exactbayes.model.model import ObservedSample, Seen, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Summary, declared_symbol


def transposed_conditional(problem: Variation) -> Guesses:
    if (h := problem.hypothesis) is not None:
        asked = Query(problem.question.ask, [h], problem.data)
        yield problem.worth(problem.likelihood(h), "is ", chance(problem.data, h), "; the question asks for ", asked)


def unnormalized(problem: Variation) -> Guesses:
    if (h := problem.hypothesis) is not None:
        words = "is ", chance(problem.data, h), " times ", chance(h), "; it must still be divided by "
        yield problem.worth(problem.likelihood(h) * problem.value(chance(h)), *words, chance(problem.data))
    elif problem.asks_law:
        advice = "has the right shape, but its total is not 1; divide it by its integral or sum"
        yield Guess(problem.exercise.target, (advice,), proportional=True)


def complement(problem: Variation) -> Guesses:
    if problem.exercise.is_chance and problem.right is not None:
        yield problem.worth(1 - problem.right, "is the probability of the opposite event")


def mean_mode(problem: Variation) -> Guesses:
    if problem.ask is Ask.MEAN:
        yield problem.solved("is the mode; the question asks for the mean", question=problem.asking(Ask.MODE))
    elif problem.ask is Ask.MODE and [*map(problem.is_numeric, problem.question.subjects)] == [True]:
        yield problem.solved("is the mean; the question asks for the mode", question=problem.asking(Ask.MEAN))


def mle_only(problem: Variation) -> Guesses:
    if problem.ask in (Ask.MEAN, Ask.MODE, Ask.MEDIAN) and problem.evidence:
        if len(problem.question.subjects) > MOST_MISTAKEN_ESTIMATES:
            return
        words = "is the maximum-likelihood estimate, which leaves the prior out"
        yield problem.solved(words, question=problem.asking(Ask.MLE))


def evidence_only(problem: Variation) -> Guesses:
    if problem.hypothesis is not None:
        yield problem.worth(problem.likelihood(), "is ", chance(problem.data), ", only the denominator of Bayes' rule")


def false_alarm_complement(problem: Variation) -> Guesses:
    if (h := problem.hypothesis) is not None:
        words = "is 1 minus ", chance(problem.data, ~h), ", which describes the test and leaves out ", chance(h)
        yield problem.worth(1 - problem.likelihood(~h), *words)


def likelihood_subtraction(problem: Variation) -> Guesses:
    if (h := problem.hypothesis) is not None:
        words = "is ", chance(problem.data, h), " minus ", chance(problem.data, ~h)
        gap = problem.likelihood(h) - problem.likelihood(~h)
        yield problem.worth(gap, *words, "; Bayes' rule weights each by its prior, and divides")


def specificity_swap(problem: Variation) -> Guesses:
    if (h := problem.hypothesis) is not None:
        prior = problem.value(chance(h))
        hits, others = problem.likelihood(h) * prior, (1 - problem.likelihood(~h)) * (1 - prior)
        words = "is Bayes' rule with ", chance(problem.data, ~h), " replaced by 1 minus itself"
        is_chance = problem.ask is Ask.PROBABILITY
        yield problem.worth(hits / (hits + others if is_chance else others), *words, is_chance=is_chance)


def odds_probability(problem: Variation) -> Guesses:
    right = problem.right
    if problem.ask is Ask.PROBABILITY and right is not None:
        words = "is the odds; odds of a to b are a probability of a/(a + b)"
        yield problem.worth(right / (1 - right), words, is_chance=False)
    elif problem.ask is Ask.ODDS and right is not None:
        yield problem.worth(right / (1 + right), "is the probability; a probability p is odds of p/(1 - p)")


def inverted_ratio(problem: Variation) -> Guesses:
    if problem.ask in (Ask.ODDS, Ask.BAYES_FACTOR) and problem.right is not None:
        yield problem.worth(1 / problem.right, "is upside down: it is against, not in favour", is_chance=False)


def missing_coefficient(problem: Variation) -> Guesses:
    words = "leaves out the binomial coefficient, which counts the orders in which the successes can come"
    if problem.ask in (Ask.PROBABILITY, Ask.DENSITY_AT):
        event = problem.question.subjects[0]
        draws = event.atoms(Element) | (event.free_symbols - {draw.sequence for draw in event.atoms(Element)})
        ways = sp.Mul(*(_ways(problem, draw, draw) for draw in draws))
        if ways != 1:
            yield problem.solved(words, question=Query(Ask.MEAN, [indicator(event) / ways], problem.given))
    elif problem.ask in (Ask.EVIDENCE, Ask.LIKELIHOOD):
        ways = sp.Mul(*(_ways(problem, *seen) for seen in _values_seen(problem)))
        if ways != 1:
            yield problem.solved(words, question=problem.question * Query(Ask.MEAN, [1 / ways]))


def _values_seen(problem: Variation) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    for seen in problem.observations:
        if isinstance(seen, Seen):
            yield from (part.args for part in clauses(seen.event) if isinstance(part, sp.Eq))
        elif isinstance(seen, ObservedSample) and trials(problem, Element(seen.symbols[0], seen.first)) not in (
            None,
            1,
        ):
            yield from ((Element(seen.symbols[0], seen.first + i), value) for i, value in enumerate(seen.columns[0]))


def _ways(problem: Variation, draw: sp.Expr, successes: sp.Expr) -> sp.Expr:
    if isinstance(draw, Aggregate) and draw.summary is Summary.SUM and trials(problem, draw.body) == 1:
        return Choose(draw.high - draw.low + 1, successes)
    n = trials(problem, draw)
    return sp.S.One if n in (None, 1) else Choose(n, successes)


def trials(problem: Variation, draw: sp.Expr) -> sp.Expr | None:
    """Among how many trials this variable or draw counts successes; None if it counts none."""
    variable = problem.model.owners.get(declared_symbol(draw))
    law = variable.all_cases[-1].law if variable else None
    if not (variable and isinstance(law, Named) and law.family.trials):
        return None
    return law.family.trials(*law.arguments).xreplace({variable.index: draw.index} if isinstance(draw, Element) else {})


def missing_jacobian(problem: Variation) -> Guesses:
    if not problem.asks_law or len(problem.exercise.variables) != 1:
        return
    (image,), owners = problem.question.subjects, problem.model.owners
    while defined := {x: owners[x].cases[0].law for x in image.free_symbols if x in owners and _is_formula(owners[x])}:
        image = image.xreplace({x: law.value for x, law in defined.items() if isinstance(law, Point)})
    sources = image.free_symbols.intersection(owners)
    if len(sources) == 1 and not image.is_Symbol and not image.has(Element):
        words = "changes the variable without the derivative (the Jacobian) that keeps the total at 1"
        source = problem.solved(question=Query(Ask.DISTRIBUTION, sources, problem.given)).target
        if isinstance(source, Quantity) and not any(cell.is_mass for cell in source.cells):
            # Comparing at y = g(x) needs no inverse.
            at = ((problem.exercise.variables[0], image),)
            cells = tuple(replace(cell, at=at) for cell in source.cells)
            yield Guess(Quantity(cells, source.facts, source.variables), (words,))


def _is_formula(variable: Variable) -> bool:
    return variable.defined and variable.index is None and len(variable.symbols) == 1


def assumed_independence(problem: Variation) -> Guesses:
    event = problem.question.subjects[0] if problem.ask is Ask.PROBABILITY else None
    if isinstance(event, sp.And | sp.Or):
        chances = [chance(part, problem.given) for part in event.args]
        value = sp.Mul(*chances) if isinstance(event, sp.And) else 1 - sp.Mul(*(1 - each for each in chances))
        words = "multiplies the probabilities, which needs the events to be independent"
        yield problem.worth(sp.expand_mul(value), words)


def assumed_disjoint(problem: Variation) -> Guesses:
    event = problem.question.subjects[0] if problem.ask is Ask.PROBABILITY else None
    if isinstance(event, sp.Or):
        total = sp.Add(*(chance(part, problem.given) for part in event.args))
        yield problem.worth(total, "adds the probabilities, which counts twice the cases in which both events happen")
