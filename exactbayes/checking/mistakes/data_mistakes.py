"""Mistakes with the data: some of it left out, counted twice or read the wrong way round."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, symbol
from exactbayes.checking.mistakes.rule_mistakes import trials
from exactbayes.checking.mistakes.variation import Guesses, Variation
from exactbayes.cutoffs import MOST_DROPPED_VALUES
from exactbayes.inference.bayes.weigh import complete
from exactbayes.model.asks import Ask
from exactbayes.model.dependencies import symbols_of
from exactbayes.model.laws import Named, transformed
from exactbayes.model.model import Case, Likelihood, Model, Observation, ObservedSample, Seen, SymbolicSample, Variable
from exactbayes.model.questions import Query
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Summary


def prior_only(problem: Variation) -> Guesses:
    if problem.evidence and not problem.is_of_data and problem.ask is not Ask.BAYES_FACTOR:
        question = problem.asking(given=sp.true) if problem.ask else problem.question
        prior = ("is the prior, ", question) if problem.hypothesis is not None else ("comes from the prior alone",)
        yield problem.solved(*prior, "; it leaves out what was observed", question=question, observations=())


def swapped_counts(problem: Variation) -> Guesses:
    """Successes that are read as failures are those of a chance of 1 - p."""
    model, flipped = problem.model, set()
    for variable in problem.relevant:
        if problem.observed.intersection(variable.symbols) and all(map(_counts_successes, variable.all_cases)):
            model = problem.with_variable(replace(variable, cases=tuple(map(_flipped, variable.cases))), model)
            flipped.add(variable.symbols[0])
    if flipped and problem.ask:
        subjects = sp.Tuple(*problem.question.subjects)
        draws = {draw: trials(problem, draw) - draw for draw in subjects.atoms(Element) if draw.sequence in flipped}
        question = Query(problem.ask, subjects.xreplace(draws), problem.given, problem.question.held)
        yield problem.solved("has the successes and the failures exchanged", model=model, question=question)


def _counts_successes(case: Case) -> bool:
    return isinstance(case.law, Named) and case.law.family.trials is not None


def _flipped(case: Case) -> Case:
    assert isinstance(case.law, Named)
    *rest, p = case.law.arguments
    return replace(case, law=Named(case.law.family, (*rest, 1 - p)))


def ignored_observation(problem: Variation) -> Guesses:
    evidence = problem.evidence
    question = problem.asking(given=sp.true) if problem.ask else problem.question
    for place, seen in enumerate(evidence):
        for rest, what in _without_part(seen, problem.model):
            if kept := (*evidence[:place], *rest, *evidence[place + 1 :]):
                yield problem.solved("leaves out ", *what, question=question, observations=kept)


def _without_part(
    seen: Observation, model: Model
) -> Iterator[tuple[tuple[Observation, ...], tuple[str | sp.Basic, ...]]]:
    """What is left of an observation once all or part of it is dropped, and what that was."""
    yield (), _named(seen)
    if isinstance(seen, Seen) and isinstance(seen.event, sp.And):
        for part in seen.event.args:
            if _is_share(part, model):
                continue
            yield (Seen(sp.And(*(other for other in seen.event.args if other != part))),), _named(Seen(part))
    if isinstance(seen, ObservedSample) and len(seen.columns[0]) > 1:
        rows = list(zip(*seen.columns, strict=True))
        count = len(rows)
        distinct = [rows.index(row) for row in dict.fromkeys(rows[:200])]
        places = range(count) if count <= MOST_DROPPED_VALUES else distinct
        for place in places[:MOST_DROPPED_VALUES]:
            parts = [(0, place), (place + 1, count)]
            rest = (
                replace(seen, first=seen.first + start, columns=tuple(column[start:end] for column in seen.columns))
                for start, end in parts
                if start < end
            )
            yield tuple(rest), ("one of the observed values, ", rows[place][0])


def _is_share(event: sp.Basic, model: Model) -> bool:
    """Whether it gives one part of a fixed total, which the other parts tell anyway."""
    variable = model.owners.get(event.lhs) if isinstance(event, sp.Eq) else None
    law = variable.cases[0].law if variable else None
    return isinstance(law, Named) and law.family.total is not None


def _named(seen: Observation) -> tuple[str | sp.Basic, ...]:
    if isinstance(seen, Seen):
        return "the observation ", seen.event
    return (f"the data on line {seen.place.line}" if seen.place else "some of the data",)


def double_counted(problem: Variation) -> Guesses:
    """A squared likelihood is that of a second, independent copy of what was seen."""
    model = complete(problem.model, problem.evidence, [problem.question])
    for seen in problem.evidence:
        copied = set() if isinstance(seen, Likelihood) else set(symbols_of(seen))
        originals = [variable for variable in model.variables if copied.intersection(variable.symbols)]
        names = {x: symbol(f"copy of {x.name}") for variable in originals for x in variable.symbols}
        wider = replace(model, variables=(*model.variables, *(_copy(variable, names) for variable in originals)))
        twice = (*problem.observations, _renamed(seen, names))
        yield problem.solved("counts ", *_named(seen), " twice", model=wider, observations=twice)


def _copy(variable: Variable, names: dict[sp.Symbol, sp.Symbol]) -> Variable:
    def cases(old: tuple[Case, ...]) -> tuple[Case, ...]:
        def renamed(part: sp.Basic) -> sp.Basic:
            return part if part is None else part.xreplace(names)

        return tuple(Case(transformed(case.law, renamed), renamed(case.condition)) for case in old)

    symbols = tuple(names[x] for x in variable.symbols)
    starts = tuple((index, cases(own)) for index, own in variable.starts)
    name = f"copy of {variable.name}"
    return replace(variable, name=name, symbols=symbols, cases=cases(variable.cases), starts=starts)


def _renamed(seen: Observation, names: dict[sp.Symbol, sp.Symbol]) -> Observation:
    if isinstance(seen, ObservedSample | SymbolicSample):
        return replace(seen, symbols=tuple(names[x] for x in seen.symbols))
    return replace(seen, event=seen.event.xreplace(names)) if isinstance(seen, Seen) else seen


def ignored_sample_size(problem: Variation) -> Guesses:
    """One observation at the mean tells as much as n of them, each with n times the variance."""
    for variable, place, case in problem.cases():
        if not (isinstance(case.law, Named) and case.law.family.name == "Normal" and variable.index is not None):
            continue
        count = sp.Add(*(_count(seen, variable.symbols[0]) for seen in problem.evidence))
        if count not in (0, 1):
            mean, variance = case.law.arguments
            scale = count
            if problem.question.free_symbols.intersection(variable.symbols) - problem.given.free_symbols:
                scale = Choice(variable.index <= count, count, sp.S.One)  # a later draw keeps its variance
            model = problem.with_case_law(variable, place, Named(case.law.family, (mean, scale * variance)))
            words = "treats the mean of ", count, " observations as a single one; its variance is ", count
            yield problem.solved(*words, " times smaller", model=model)


def _count(seen: Observation, sequence: sp.Symbol) -> sp.Expr:
    """How many draws of the sequence this observation tells the mean of."""
    if isinstance(seen, ObservedSample | SymbolicSample):
        return seen.last - seen.first + 1 if sequence in seen.symbols else sp.S.Zero
    totals = seen.event.atoms(Aggregate) if isinstance(seen, Seen) else ()
    body = Element(sequence, SLICE_INDEX)
    lengths = (t.high - t.low + 1 for t in totals if t.summary in (Summary.MEAN, Summary.SUM) and t.body == body)
    return next(lengths, sp.S.Zero)
