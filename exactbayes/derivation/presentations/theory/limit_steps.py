"""A limit: the answer that moves, then a form of it in which the limit is plain.

A ratio of polynomials is divided by its leading power: (a + n t² y)/(1 + n t²) is (a t⁻² + n y)/(t⁻² + n), which tends
to y. In another formula the limit of each root and exponential is given. The value itself is always the engine's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.derivation.attempts import optional
from exactbayes.derivation.presentations.theory.inner_solutions import Solution, answer_to, worked
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps
from exactbayes.derivation.written import Over, Plus, Raised, Slot, agrees, meaning
from exactbayes.inference.questions.approaches import AS_A_POINT, Approached
from exactbayes.inference.restating.shorthands import Shorthand, letters_in
from exactbayes.inference.trace import Reason
from exactbayes.model.answers import Answer, Distribution, Value
from exactbayes.model.asks import Ask
from exactbayes.model.questions import Query, questions_in


def limit(stage: Stage, answer: Answer, solution: Solution) -> Steps:
    subject, records = answer.find.question.subjects[0], stage.records(Approached)
    if not records:
        raise NotRecorded
    inner = [answer_to(stage, query) for query in questions_in(subject)]
    for found in inner:
        yield from worked(stage, found, solution)
    lines = records[-1].lines
    yield Note(*_plan(answer, inner, lines), title="Limit")
    names = _moments(stage, answer, inner, lines)
    for place, line in enumerate(lines):
        assert line.left is not None
        formula, x, point = line.left.subjects
        formula = stage.tidy(formula)
        left = (
            stage.in_full(answer.find.question) if isinstance(answer, Value) else Query(Ask.LIMIT, [formula, x, point])
        )
        left = Query(Ask.LIMIT, [names[place], x, point]) if names else left
        nearing = _Nearing(x, point, stage.facts)
        if stage.memory.is_new("limit", formula, x, point):
            steps = optional(stage.memory, _by_letters(stage, nearing, left, formula, line.right))
            yield from steps or nearing.steps(left, formula, line.right)
        else:
            left = nearing.of(_in_letters(stage, formula)) if left == nearing.of(formula) else left
            yield Calculation(left, [Line(line.right, "found above")])


def _in_letters(stage: Stage, formula: sp.Expr) -> sp.Expr:
    """As a letter that the reader knows, or its inverse, if it is one."""
    forms = (form for letter in stage.memory.letters.compounds if not letter.is_Matrix for form in (letter, 1 / letter))
    return next((form for form in forms if agrees(form, formula, stage.facts)), formula)


def _by_letters(stage: Stage, nearing: _Nearing, left: sp.Expr, formula: sp.Expr, value: sp.Expr) -> Steps:
    """The limit of each letter in turn, from its definition, where every term of those has a finite one."""
    form = _in_letters(stage, formula)
    limits: dict[sp.Expr, sp.Expr] = {}
    if not letters_in(form):
        raise NotRecorded

    def filled(part: sp.Expr) -> sp.Expr:
        """With the limit of each moving term or letter in its place."""
        if part in limits or not meaning(part).has(nearing.x):
            return Slot("limit", limits[part]) if part in limits else part
        if part.is_Add or letters_in(part):
            return part.func(*map(filled, part.args))
        return Slot("limit", nearing.tends(part))

    for part in dict.fromkeys((*letters_in(form), form)):
        if not meaning(part).has(nearing.x):
            continue
        written = filled(part.value if isinstance(part, Shorthand) else part)
        if meaning(written).has(sp.zoo, sp.nan) or any(slot.value.has(sp.oo, -sp.oo) for slot in written.atoms(Slot)):
            raise NotRecorded
        limits[part] = stage.tidy(meaning(written))
        lines = [Line(written, "term by term"), Line(value if part == form else limits[part])]
        if part == form:
            yield Calculation(nearing.of(form) if left.subjects[0] == formula else left, lines)
        elif stage.memory.is_new("limit", part, nearing.x, nearing.point):
            yield Calculation(nearing.of(part), lines)
    if form not in limits or not agrees(limits[form], value, stage.facts):
        raise NotRecorded


def _moments(stage: Stage, answer: Answer, inner: list[Answer], lines: Sequence[Reason]) -> list[sp.Expr]:
    """The variance and the mean, if a density gathers at a point."""
    if not isinstance(answer, Distribution) or not isinstance(before := inner[0], Distribution):
        return []
    query = before.find.question
    if query.ask is not Ask.DISTRIBUTION or [line.reason for line in lines] != [AS_A_POINT] * 2:
        return []
    return [stage.within(query).ask(ask, *query.subjects) for ask in (Ask.VARIANCE, Ask.MEAN)]


def _plan(answer: Answer, inner: list[Answer], lines: Sequence[Reason]) -> list[str]:
    if not isinstance(answer, Distribution) or not isinstance(before := inner[0], Distribution):
        return []
    if not lines or (before.law and answer.law and before.law.family is answer.law.family):
        return ["Take the limit of each parameter that moves."]
    if lines[0].reason == AS_A_POINT:
        return ["The variance tends to 0, so all the mass gathers at the limit of the mean."]
    return ["Take the limit of the ", "density" if before.marginal.pieces else "probabilities", "; it has the total 1."]


class _Nearing:
    def __init__(self, x: sp.Expr, point: sp.Expr, facts: Facts) -> None:
        self.x, self.point, self.facts = x, point, facts

    def of(self, formula: sp.Expr) -> Query:
        return Query(Ask.LIMIT, [formula, self.x, self.point])

    def steps(self, left: sp.Expr, formula: sp.Expr, value: sp.Expr) -> Steps:
        lines = []
        with suppress(NotRecorded):
            if not formula.has(self.x):
                lines = [Line(value, "it does not depend on ", self.x)]
            elif self._is_rational(formula):
                lines = self._of_ratio(formula, value)
            else:
                parts = {part: self.tends(part) for part in self._parts(formula)}
                reached = self.tends(formula)
                if formula not in parts and (reached == value or agrees(reached, value, self.facts)):
                    for part, end in parts.items():
                        yield Calculation(self.of(part), [Line(end)])
                    lines = [
                        Line(value, "put that into the formula" if len(parts) == 1 else "put those into the formula")
                    ]
        yield Calculation(left, lines or [Line(value, "compare the leading terms")])

    def _is_rational(self, formula: sp.Expr) -> bool:
        return bool(self.x.is_Symbol) and not any(self._parts(formula))

    def _parts(self, formula: sp.Expr) -> Iterator[sp.Expr]:
        """The greatest parts that hold the variable and are no ratios of polynomials in it."""
        if not formula.has(self.x) or formula == self.x:
            return
        if formula.is_Add or formula.is_Mul or (formula.is_Pow and formula.exp.is_Integer):
            yield from dict.fromkeys(part for inner in formula.args for part in self._parts(inner))
        elif formula.is_Pow and formula.exp.is_Rational and formula.exp < 0:
            yield 1 / formula
        else:
            yield formula

    def _sides(self, formula: sp.Expr) -> list[list[tuple[int, sp.Expr]]]:
        """The powers of the variable, or of its distance from the point, above and below the line."""
        moved = formula if self.point.is_infinite else formula.xreplace({self.x: self.x + self.point})
        sides = (sp.Poly(side, self.x) for side in sp.fraction(sp.together(moved)))
        return [[(power, sp.factor(weight)) for (power,), weight in side.terms()] for side in sides]

    def _of_ratio(self, formula: sp.Expr, value: sp.Expr) -> list[Line]:
        x, (above, below) = self.x, self._sides(formula)
        if not self.point.is_infinite:
            filled = formula.xreplace({x: Slot("point", self.point)})
            if below[-1][0] or not agrees(filled, value, self.facts):
                raise NotRecorded
            return [Line(filled, "it is continuous there"), Line(value)]
        degree = below[0][0]
        if not degree or not is_short(formula):
            raise NotRecorded
        top, bottom = (Plus(*(_term(weight, x, power - degree) for power, weight in side)) for side in (above, below))
        lines = [Line(self.of(Over(top, bottom)), "divide above and below by ", x**degree)]
        if above[0][0] > degree:
            return [*lines, Line(value, "the numerator grows without bound")]
        return [*lines, Line(value, "negative powers of ", x, " tend to 0")]

    def tends(self, formula: sp.Expr) -> sp.Expr:
        """Its limit by the rules for sums, products and continuous functions. It declines an indeterminate form."""
        if not formula.has(self.x):
            return formula
        if self._is_rational(formula):
            return self._ratio_tends(formula)
        if not (formula.is_Add or formula.is_Mul or formula.is_Pow or isinstance(formula, sp.exp | sp.erfc | sp.erf)):
            raise NotRecorded
        parts = [self.tends(part) for part in formula.args]
        if formula.is_Pow and not (formula.exp.is_Rational and (formula.exp > 0 or self._sign(parts[0]))):
            raise NotRecorded
        if any(part in (sp.oo, -sp.oo) for part in parts):
            if formula.is_Mul:
                return sp.Mul(*map(self._sign, parts)) * sp.oo
            parts = [part for part in parts if part in (sp.oo, -sp.oo) or not formula.is_Add]
        found = formula.func(*parts)
        if found.has(sp.nan, sp.zoo, sp.I):
            raise NotRecorded
        return found if found in (sp.oo, -sp.oo) else tidy(found, self.facts)

    def _ratio_tends(self, formula: sp.Expr) -> sp.Expr:
        is_far = bool(self.point.is_infinite)
        (top, above), (bottom, below) = (side[0 if is_far else -1] for side in self._sides(formula))
        growth = (top - bottom) * (1 if is_far else -1)
        self._sign(below)
        if growth <= 0:
            return tidy(above / below, self.facts) if growth == 0 else sp.S.Zero
        side = self._sign(self.point if is_far else self.x - self.point)
        return self._sign(above / below) * side**growth * sp.oo

    def _sign(self, value: sp.Expr) -> int:
        if value is sp.oo or value is -sp.oo:
            return 1 if value is sp.oo else -1
        if self.facts.positive(value):
            return 1
        if self.facts.positive(-value):
            return -1
        raise NotRecorded


def _term(weight: sp.Expr, x: sp.Expr, power: int) -> sp.Expr:
    """A negative power stays above the line."""
    if power >= 0:
        return weight * x**power
    small = Raised(x, power)
    return small if weight == 1 else weight * small
