"""A derivative, term by term; and the value of a symbol at which that of the log evidence is 0."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.derivation.presentations.theory.inner_solutions import Solution, answer_to, worked
from exactbayes.derivation.presentations.theory.log_terms import LogTerms, by_draws
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import agrees
from exactbayes.inference.grounding.supports import ranges_of
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query, ask_of, questions_in


def derivative(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    formula, x = answer.find.question.subjects
    inner = {query: answer_to(stage, query) for query in questions_in(formula)}
    numbers = {query: spelt_out(found.exact) for query, found in inner.items() if isinstance(found, Value)}
    if not isinstance(answer, Value) or len(numbers) < len(inner) or not x.is_Symbol:
        raise NotRecorded
    value, asked = formula.xreplace(numbers), stage.in_full(answer.find.question)
    facts = answer.facts.given(*ranges_of(stage.model, answer.facts).conditions(x))
    if isinstance(formula, sp.log) and ask_of(formula.args[0]) is Ask.LIKELIHOOD:
        whole = LogTerms.of(numbers[formula.args[0]], [x], facts)
        terms = by_draws(stage.within(formula.args[0]), whole, facts)
        left = stage.in_full(formula.args[0])
        yield Calculation(left, [Line(terms.kernel, "the law of the data", proportional=True)])
        yield Note("Up to a constant, its logarithm is")
        yield Calculation(terms.name, [Line(terms.written)])
    else:
        for found in inner.values():
            yield from worked(stage, found, solution)
        terms = whole = LogTerms((x,), tuple(term for term in sp.Add.make_args(value) if term.has(x)))
        if isinstance(formula, sp.log):
            terms = whole = LogTerms.of(formula.args[0].xreplace(numbers), [x], facts)
            yield Note("Up to a constant, the logarithm is")
            yield Calculation(terms.name, [Line(terms.written)])
    if not whole.each and not agrees(whole.slope(x).written, answer.exact, facts):
        raise NotRecorded
    rule = "term by term" if terms.each or terms.plain[1:] else "the product and chain rules"
    last = "put in the data" if terms is not whole else "simplify"
    yield Calculation(asked, [Line(terms.slope(x).written, rule), Line(answer.exact, last)])


def best_evidence(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    """Empirical Bayes, where the best value lies inside its range."""
    objective, x, _ = answer.find.question.subjects
    if ask_of(objective) is not Ask.EVIDENCE or not isinstance(answer, Values) or len(answer.exact) != 1:
        raise NotRecorded
    found, best = answer_to(stage, objective), answer.exact[0]
    if not isinstance(found, Value) or found.facts.whole(x):
        raise NotRecorded
    terms = LogTerms.of(stage.tidy(spelt_out(found.exact)), [x], found.facts)
    slope = terms.slope(x).written
    if not isinstance(best, Implicit) and not agrees(slope.xreplace({x: best}), sp.S.Zero, answer.facts):
        raise NotRecorded
    yield from worked(stage, found, solution)
    yield Note("Up to a constant, the logarithm of ", stage.in_full(Query(Ask.EVIDENCE)), " is", title="Maximum")
    yield Calculation(terms.name, [Line(terms.written)])
    yield Calculation(terms.slope_name(x), [Line(slope)])
    how = ", which is solved numerically:" if isinstance(best, Implicit) else ":"
    yield Note("The evidence is greatest where ", sp.Eq(terms.slope_name(x), 0, evaluate=False), how)
