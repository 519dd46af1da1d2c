"""Moments of draws in groups, by conditioning on the parameter of each group.

With `y[j, i] ~ Normal(theta[j], sd=sigma)`, two draws of one group are independent given theta[j]. So their covariance
is the variance of theta[j], and the variance of one draw is that and sigma² more.
"""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from exactbayes.derivation import law_formulas
from exactbayes.derivation.presentations.full_conditionals import FullConditional
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.stage import Stage, quoted_mean
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Work, listed
from exactbayes.derivation.written import Over, Plus, Slot, Times, agrees, meaning
from exactbayes.inference.conditionals.index_boxes import Loop
from exactbayes.inference.conditionals.situations import Situation
from exactbayes.model.answers import Answer, Value
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Named
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, GroupSymbol, Summary

_MOST_TERMS = 8


class Given(NamedTuple):
    """The moments of a value given its one unknown parent, if it has one."""

    parent: sp.Expr | None
    mean: sp.Expr
    variance: sp.Expr


def steps(stage: Stage, query: Query, answer: Answer) -> Steps:
    if not isinstance(answer, Value) or not query.subjects:
        raise NotRecorded
    value = answer.exact
    draws = [x.body if isinstance(x, Aggregate) else x for x in query.subjects]
    if (
        not all(isinstance(x, Element) and isinstance(x.sequence, GroupSymbol) for x in draws)
        or stage.model.requirements
    ):
        raise NotRecorded
    work: list[Work] = []
    if stage.observations and query.ask is Ask.MEAN and not stage.held:
        work += _predicted(stage, *query.subjects)
    elif stage.observations or query.ask not in (Ask.MEAN, Ask.VARIANCE, Ask.COVARIANCE, Ask.CORRELATION):
        raise NotRecorded
    else:
        _Moments(stage, work).of(query.ask, *query.subjects, is_asked=True)
    last = work[-1] if work else None
    if not isinstance(last, Calculation) or not agrees(last.value, value, stage.facts):
        raise NotRecorded
    last.lines = [*last.lines, Line(value)]
    yield from work


def _given(stage: Stage, x: sp.Expr) -> Given:
    if isinstance(x, Aggregate):
        if x.summary not in (Summary.SUM, Summary.MEAN) or getattr(x.body, "index", None) != x.index:
            raise NotRecorded
        (parent, mean, variance), count = _given(stage, x.body), x.high - x.low + 1
        if sp.Tuple(mean, variance).has(x.index) or stage.graph.parts(count):
            raise NotRecorded
        is_sum = x.summary is Summary.SUM
        return Given(parent, mean * count if is_sum else mean, variance * count if is_sum else variance / count)
    law, parents = law_formulas.law_of(stage.graph, x, {}), stage.graph.parents(x)
    unknown = [parent for parent in parents if parent not in stage.held]
    is_above = stage.graph.ancestors(sp.Tuple(*parents).free_symbols) >= sp.Tuple(*stage.held).free_symbols
    if not isinstance(law, Named) or not law.family.mean or not law.family.variance or unknown[1:] or law.family.size:
        raise NotRecorded
    if (unknown and not is_above) or x in stage.held:
        raise NotRecorded
    return Given(unknown[0] if unknown else None, law.family.mean(*law.arguments), law.family.variance(*law.arguments))


class _Moments:
    """Each method adds its steps to the `work`, after those that they rest on."""

    def __init__(self, stage: Stage, work: list[Work]) -> None:
        self.stage, self.work = stage, work

    def of(self, ask: Ask, *subjects: sp.Expr, is_asked: bool = False) -> sp.Expr:
        left, given = self.stage.ask(ask, *subjects), _given(self.stage, subjects[0])
        if left in self.stage.memory.values and not is_asked:
            return self.stage.memory.values[left]
        if (given.parent or is_asked) and len(subjects) == 1:
            self._say(subjects[0], given)
        if ask is Ask.CORRELATION:
            moments = [(Ask.COVARIANCE, *subjects), *((Ask.VARIANCE, x) for x in subjects)]
            lines = [
                Line(_correlation(*(self.stage.ask(*one) for one in moments)), "definition"),
                Line(_correlation(*(Slot("moment", self.of(*one)) for one in moments)), "substitute"),
            ]
        elif ask is Ask.COVARIANCE:
            lines = self._covariance(*subjects)
        elif given.parent is None:
            value = given.mean if ask is Ask.MEAN else given.variance
            if not is_asked:
                return value
            lines = [Line(value, "" if isinstance(subjects[0], Element) else "independent draws")]
        elif ask is Ask.MEAN:
            rule = [self.stage.ask(ask, self._inner(ask, [given.parent], *subjects))]
            lines = self._chain(rule, "total expectation", [self._mean(given.mean, given.parent)])
        else:
            within, between = (self._inner(one, [given.parent], *subjects) for one in (Ask.VARIANCE, Ask.MEAN))
            rule = [self.stage.ask(Ask.MEAN, within), self.stage.ask(Ask.VARIANCE, between)]
            terms = [self._mean(given.variance, given.parent), self._shared(given, given)]
            lines = self._chain(rule, "within and between groups", terms)
        value = self.stage.tidy(meaning(lines[-1].value))
        self.work.append(Calculation(left, [*lines, Line(value)]))
        self.stage.memory.values[left] = value
        return value

    def _say(self, x: sp.Expr, given: Given) -> None:
        parents = [given.parent] if given.parent else self.stage.held
        if parents and self.stage.memory.is_new("moments given", x, *parents):
            moments = [" has the mean ", given.mean, " and the variance ", given.variance, "."]
            self.work.append(Note("Given ", *listed(parents), ", ", x, *moments))

    def _inner(self, ask: Ask, parents: list[sp.Expr], *subjects: sp.Expr) -> Query:
        return self.stage.ask(ask, *subjects, given=tuple(dict.fromkeys(parents)))

    def _chain(self, rule: list[sp.Expr], name: str, terms: list[tuple[sp.Expr, sp.Expr]]) -> list[Line]:
        asked, values = (Plus(*column) for column in zip(*terms, strict=True))
        return [Line(Plus(*rule), name), Line(asked, "put in the conditional moments"), Line(values, "substitute")]

    def _mean(self, formula: sp.Expr, x: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """That of a polynomial of low degree, as a question and as a value."""
        if not formula.has(x):
            return formula, formula
        constant, slope, bend = _coefficients(formula, x, 2)
        mean = self.of(Ask.MEAN, x)
        square = self.of(Ask.VARIANCE, x) + mean**2 if bend != 0 else sp.S.Zero
        return self.stage.ask(Ask.MEAN, formula), constant + slope * mean + bend * square

    def _shared(self, first: Given, second: Given) -> tuple[sp.Expr, sp.Expr]:
        """The covariance of two conditional means."""
        slopes = [_coefficients(one.mean, one.parent, 1)[1] for one in (first, second)]
        if first.parent == second.parent:
            asked = self.stage.ask(Ask.VARIANCE, first.mean) if first.mean == second.mean else None
            value = self.of(Ask.VARIANCE, first.parent)
        else:
            asked, is_tied = None, any(_given(self.stage, one.parent).parent for one in (first, second))
            value = self.of(Ask.COVARIANCE, first.parent, second.parent) if is_tied else sp.S.Zero
        return asked or self.stage.ask(Ask.COVARIANCE, first.mean, second.mean), slopes[0] * slopes[1] * value

    def _covariance(self, one: sp.Expr, other: sp.Expr) -> list[Line]:
        first, second = _given(self.stage, one), _given(self.stage, other)
        draws = [x.body if isinstance(x, Aggregate) else x for x in (one, other)]
        if not all(isinstance(x, Element) for x in draws) or first.parent is None or second.parent is None:
            raise NotRecorded
        if draws[0].sequence == draws[1].sequence and not self.stage.facts.holds(sp.Ne(*(x.index for x in draws))):
            raise NotRecorded
        parents = [first.parent, second.parent]
        means = (self._inner(Ask.MEAN, parents, x) for x in (one, other))
        rule = [
            self.stage.ask(Ask.MEAN, self._inner(Ask.COVARIANCE, parents, one, other)),
            self.stage.ask(Ask.COVARIANCE, *means),
        ]
        shared = self._shared(first, second)
        lines = self._chain(rule, "total covariance", [(sp.S.Zero, sp.S.Zero), shared])
        given = [parents[0]] if parents[0] == parents[1] else [parents[0], " and ", parents[1]]
        self.work.append(Note("Given ", *given, " the two are independent, so their conditional covariance is 0."))
        why = "the groups are independent" if shared[1] == 0 else "substitute"
        return [*lines[:2], Line(shared[1], why)]


def _correlation(covariance: sp.Expr, *variances: sp.Expr) -> sp.Expr:
    return Over(covariance, sp.sqrt(Times(*variances)))


def _coefficients(formula: sp.Expr, x: sp.Expr, degree: int) -> list[sp.Expr]:
    """From the constant up."""
    t = sp.Dummy()
    polynomial = formula.xreplace({x: t}).as_poly(t)
    if polynomial is None or polynomial.degree() > degree:
        raise NotRecorded
    return [polynomial.nth(power) for power in range(degree + 1)]


def _predicted(stage: Stage, subject: sp.Expr) -> Steps:
    """The mean of a new draw of a group, or of a sum of which some terms have been seen."""
    terms = [subject]
    if isinstance(subject, Aggregate):
        places = Loop(subject.index, subject.low, subject.high).values
        if subject.summary is not Summary.SUM or not places or len(places) > _MOST_TERMS:
            raise NotRecorded
        terms = list(map(subject.at, places))
    situation = Situation(stage.model, stage.observations, ())
    seen = [value for term in terms if (value := situation.value_of(term)) is not None]
    new = [term for term in terms if situation.value_of(term) is None]
    laws = {_given(stage, term)[:2] for term in new}
    if len(laws) != 1 or None in next(iter(laws)):
        raise NotRecorded
    [(parent, mean)] = laws
    constant, slope = _coefficients(mean, parent, 1)
    conditional = FullConditional(stage, parent)
    yield from conditional.stated()
    centre = Slot("mean", stage.tidy(constant + slope * quoted_mean(conditional.law, stage.facts)))
    count = [sp.S(len(new))] if new[1:] else []
    known = [f"The first {len(seen)} terms are" if seen[1:] else "The first term is", " known. "] if seen else []
    yield Note(*known, "Given ", parent, ", a new draw of this group has the mean ", mean, ".")
    lines = [
        Line(Plus(*seen, Times(*count, stage.ask(Ask.MEAN, mean))), "total expectation"),
        Line(Plus(*seen, Times(*count, centre)), "the posterior mean"),
    ]
    yield Calculation(stage.ask(Ask.MEAN, subject), lines)
