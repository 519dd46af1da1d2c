"""The verdict on an answer: each link of its chain in turn, then the likeliest mistake.

A step stands if it fits the right answer or the step before it, and the last must fit the right answer. So where that
is 2/3, `0.2/0.3 = 0.667` is rounded, and `0.2/0.3 = 0.75` is wrong at step 2.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.checking.distribution_claims import height, support_fit
from exactbayes.checking.exercise import Exercise
from exactbayes.checking.failed_provisos import covers_a_case
from exactbayes.checking.matching import Matcher
from exactbayes.checking.rounding import Leeway, order
from exactbayes.checking.targets import Quantity, Target, ValueList
from exactbayes.checking.verdict import CORRECT, MIRRORED, Fit, Grade, Judgement, Witness, Words, worst
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import ExactBayesError, InvalidDistribution, located
from exactbayes.language.answers.claims import Amount, AnswerStep, Claim, ClaimedLaw, Several, figures_of, value_of
from exactbayes.language.problem import Check, guarded
from exactbayes.model.laws import Law, Named
from exactbayes.model.model import assumed
from exactbayes.model.questions import Find

if TYPE_CHECKING:
    from exactbayes.checking.mistakes import Diagnoser

_MIDWAY = Leeway(in_expression=2, swing=None)
_EARLY = "was rounded too soon to give the digits of the last step; keep more digits until the end"
_FLOAT = "right to 11 digits; any more in so long a decimal are taken for floating-point error"
_OWN_VALUE = "the formula is right to the digits shown, and the last step is its value"
_UNTRUNCATED = "has the right shape, but gives probability to values outside the support; truncate it to the support"
_NOT_ASSUMED = "it is right only under a condition that the problem does not assume; state that, or give every case"
_TOO_NARROW = "it is right under its condition, but that leaves out values which the problem allows"
_NEVER_MET = "no values were found that meet its condition"
_NO_RELATION = (
    "a check needs a question, then `=`, `~`, `propto`, `in` or `<`, then an answer\n"
    "Write `check P(A | B) = 0.5`, `check x ~ Beta(1, 2)` or `check P(A and B) in [0.1, 0.4]`."
)


def judge(check: Check) -> Judgement:
    if not check.relation:
        return Judgement(find=check.find, grade=Grade.UNREADABLE, relation="", typed=check.answer, reason=_NO_RELATION)
    with located(check.place), guarded():
        marker = AnswerJudge(check.find, check.scope)
        target = marker.exercise.target
        is_range = target.are_ends if isinstance(target, ValueList) else target.allowed
        if check.bounds and not is_range:
            return marker.between(check.bounds, check.answer)
        return marker.typed(check.answer, check.relation, headed=False)


def judge_answer(
    find: Find, answer: str | sp.Basic | Law, relation: str = "=", decimals: Iterable[str] = ()
) -> Judgement:
    """Judge text, or a built value in which `decimals` are the numbers that may have been rounded."""
    with located(find.place), guarded():
        marker = AnswerJudge(find)
        return marker.typed(answer, relation) if isinstance(answer, str) else marker.built(answer, relation, decimals)


class AnswerJudge:
    """Judges answers to one question, which is solved once. No mistake among the `skipped` kinds is tried."""

    def __init__(self, find: Find, scope: Scope | None = None, skipped: Collection[str] = ()) -> None:
        self.exercise = Exercise(find, scope)
        self.skipped = skipped

    @cached_property
    def diagnoser(self) -> Diagnoser:
        from exactbayes.checking.mistakes import Diagnoser  # a right answer needs none of it

        return Diagnoser(self.exercise)

    def typed(self, answer: str, relation: str = "=", headed: bool = True) -> Judgement:
        """The verdict on a text. If `headed`, it may start by repeating the question."""
        return self._verdict(lambda: self.exercise.reader.typed(answer, relation, headed), relation, answer)

    def between(self, bounds: tuple[tuple[str, str], ...], typed: str) -> Judgement:
        """The verdict on several inequalities at once, each a sign and a text."""

        def terms() -> tuple[AnswerStep, ...]:
            return tuple(term for sign, text in bounds for term in self.exercise.reader.typed(text, sign))

        return self._verdict(terms, bounds[0][0], typed)

    def built(self, answer: sp.Basic | Law, relation: str, decimals: Iterable[str]) -> Judgement:
        return self._verdict(lambda: self.exercise.reader.built(answer, relation, decimals), relation, "")

    def _verdict(self, read: Callable[[], tuple[AnswerStep, ...]], relation: str, typed: str) -> Judgement:
        blank = Judgement(
            find=self.exercise.find, grade=Grade.UNREADABLE, relation=relation, typed=typed, right=self.exercise.right
        )
        try:
            with guarded():
                terms = read()
        except InvalidDistribution as error:
            return replace(blank, grade=Grade.WRONG, link=1, mistake="unexplained", reason=error.cause)
        except ExactBayesError as error:
            return replace(blank, reason=error.cause if error.kind == "limit" else error.message)
        if obstacle := self.exercise.find.policy.obstacle:
            return replace(blank, terms=terms, grade=Grade.UNDECIDED, reason=obstacle)
        blank, where = replace(blank, terms=terms), terms[-1].where
        if where.free_symbols and where.free_symbols <= set(self.exercise.find.model.symbols):
            return self._where_stated(where, blank)
        return self._on_terms(blank)

    def _on_terms(self, blank: Judgement) -> Judgement:
        if not blank.is_inequality:
            return _ChainJudge(self, blank).verdict()
        from exactbayes.checking.inequalities import inequality_fit  # most checks are equations

        if any(term.relation not in MIRRORED for term in blank.terms):
            return replace(blank, reason="an inequality has one bound, and no further steps")
        if blank.terms[-1].where is not sp.true:
            return replace(blank, reason="the condition of an inequality may hold only assumed symbols")
        fit = worst(inequality_fit(self.exercise, term) for term in blank.terms)
        provisos = self.exercise.needed_for_an_answer if fit.grade.passes else ()
        return replace(blank, grade=fit.grade, witness=fit.witness, reason=fit.reason, provisos=provisos)

    def _where_stated(self, where: Boolean, blank: Judgement) -> Judgement:
        """The verdict on an answer that ends in a condition such as `for p < 1/2`, as if the problem assumed that."""
        find, right = self.exercise.find, self.exercise.right
        try:
            with guarded():
                narrower = replace(find, model=find.model.assuming(where))
                judge = AnswerJudge(narrower, self.exercise.reader.scope, self.skipped)
        except ExactBayesError as error:
            return replace(blank, grade=Grade.UNDECIDED, reason=f"under its condition, {error.cause}")
        terms = tuple(replace(term, where=sp.true) for term in blank.terms)
        found = replace(judge._on_terms(replace(blank, terms=terms)), terms=blank.terms)
        if blank.is_inequality:
            is_empty = found.passed and not assumed(narrower.model).witness()
            return replace(blank, grade=Grade.UNDECIDED, reason=_NEVER_MET) if is_empty else found
        if found.grade.passes and not (right and covers_a_case(where, right)):
            return replace(blank, grade=Grade.UNDECIDED, reason=_TOO_NARROW)
        return found


class _ChainJudge:
    def __init__(self, judge: AnswerJudge, blank: Judgement) -> None:
        self.judge, self.exercise = judge, judge.exercise
        self.blank, self.terms = blank, blank.terms

    def verdict(self) -> Judgement:
        as_answers, links = [], []
        for position, term in enumerate(self.terms):
            link = self._as_answer(position)
            as_answers.append(link)
            left = self._left(position) if position and not link.grade.passes else None
            if left:
                step = self._matcher(position).fit(term.claim, left, term.relation == "propto")
                link = min(step, link, key=lambda fit: fit.grade.rank)
            if link.grade is Grade.UNREADABLE:
                return replace(self.blank, reason=link.reason)
            if link.grade is Grade.WRONG:
                # If a later step makes no sense, this may be no chain at all, but a list of equations.
                later = map(self._as_answer, range(position + 1, len(self.terms)))
                unread = next((fit for fit in later if fit.grade is Grade.UNREADABLE), None)
                return replace(self.blank, reason=unread.reason) if unread else self._broken(position, link)
            links.append(link)
        return self._concluded(as_answers, links)

    def _concluded(self, as_answers: list[Fit], links: list[Fit]) -> Judgement:
        """The verdict on a chain with no broken link. `as_answers` says how each step fits the right answer."""
        if self.terms[-1].restates:
            return self._wrong(len(self.terms) - 1, "restated", ("only repeats the question",))
        last, support = as_answers[-1], self._stated_support()
        if support.grade is Grade.WRONG:
            mistake = "arithmetic" if len(self.terms) > 1 else "unexplained"
            return replace(self._wrong(len(self.terms) - 1, mistake, ()), reason=support.reason)
        if doubt := next((fit for fit in (*links, last, support) if fit.grade is Grade.UNDECIDED), None):
            return replace(self.blank, grade=Grade.UNDECIDED, reason=doubt.reason)
        if not last.grade.passes and any(map(self._is_worked_out_last, range(len(self.terms) - 1))):
            last = Fit(Grade.ROUNDED, reason=_OWN_VALUE)
        elif last.grade is Grade.ROUNDED and any(figure.is_float for figure in figures_of(self.terms[-1].claim)):
            last = Fit(Grade.ROUNDED, reason=_FLOAT)
        inexact = [position for position, fit in enumerate(as_answers) if fit.grade is not Grade.CORRECT]
        if not last.grade.passes:
            return self._wrong(inexact[0], "early-rounding", (_EARLY,))
        if not self.exercise.holds_without_provisos(self.terms[-1]):
            return replace(self.blank, grade=Grade.UNDECIDED, reason=_NOT_ASSUMED)
        if inexact:
            return replace(self.blank, grade=Grade.ROUNDED, reason=last.reason)
        return replace(self.blank, grade=Grade.CORRECT, provisos=self.exercise.needed_for_an_answer)

    def _is_worked_out_last(self, position: int) -> bool:
        """Whether this step would pass as the answer, and the last step is its value."""
        term, matcher, target = self.terms[position], self.exercise.matcher, self.exercise.target
        if term.restates or self._is_proportional(position):
            return False
        is_value = matcher.is_value_of(term.claim, self.terms[-1].claim, target.facts, self.exercise.is_chance)
        return is_value and matcher.fit(term.claim, target).grade.passes

    def _stated_support(self) -> Fit:
        term, target = self.terms[-1], self.exercise.target
        if term.where is sp.true or not isinstance(target, Quantity):
            return CORRECT
        return support_fit(self.exercise.matcher, term, target)

    def _matcher(self, position: int) -> Matcher:
        is_last = position == len(self.terms) - 1
        return self.exercise.matcher if is_last else replace(self.exercise.matcher, leeway=_MIDWAY)

    def _is_proportional(self, position: int) -> bool:
        """Whether this step lacks its constant, which stays dropped until a distribution is named."""
        dropped = any(term.relation == "propto" for term in self.terms[: position + 1])
        return dropped and (self.terms[position].relation == "propto" or isinstance(self.terms[position].claim, Amount))

    def _as_answer(self, position: int) -> Fit:
        term = self.terms[position]
        if term.restates:
            return CORRECT
        return self._matcher(position).fit(term.claim, self.exercise.target, self._is_proportional(position))

    def _left(self, position: int) -> Target | None:
        """The term before, as a result in its own right."""
        before, target = self.terms[position - 1], self.exercise.target
        return target if before.restates else _as_target(before.claim, target)

    def _broken(self, position: int, fit: Fit) -> Judgement:
        term, matcher = self.terms[position], self._matcher(position)
        if position:
            mistake, words = self.judge.diagnoser.slip(matcher, term, self._left(position))
        else:
            mistake, words = self.judge.diagnoser.mistake(matcher, term, self.judge.skipped)
        if way := self._passing_rereading(term.claim):
            words = (f"takes its arguments' names from the prior. If you meant `{way}`, which passes, write that",)
            return self._wrong(position, mistake, words)
        if mistake == "unnormalized" and isinstance(term.claim, ClaimedLaw) and isinstance(term.claim.law, Named):
            words = (_UNTRUNCATED,)
        elif mistake == "too-few-digits" and fit.witness and _is_far_from_certain(fit.witness):
            words = ()
        is_guess = mistake != "arithmetic"
        return replace(self._wrong(position, mistake, words), witness=fit.witness, reason=fit.reason, is_guess=is_guess)

    def _passing_rereading(self, claim: Claim) -> str:
        if not isinstance(claim, ClaimedLaw):
            return ""
        for way in claim.rereadings:
            with suppress(ExactBayesError):
                (term,) = self.exercise.reader.typed(way, "~")
                if self.exercise.matcher.fit(term.claim, self.exercise.target).grade.passes:
                    return way
        return ""

    def _wrong(self, position: int, mistake: str, explanation: Words) -> Judgement:
        return replace(self.blank, grade=Grade.WRONG, link=position + 1, mistake=mistake, explanation=explanation)


def _is_far_from_certain(witness: Witness) -> bool:
    """Whether 0 or 1 is claimed for a number such as 0.3: within half a unit, but nobody rounds so."""
    exact, tenth = witness.expected, sp.Rational(1, 10)
    return witness.claimed in (0, 1) and not exact.free_symbols and order(tenth, exact) == order(exact, 1 - tenth) == -1


def _as_target(claim: Claim, like: Target) -> Target | None:
    if isinstance(like, ValueList):
        items = claim.items if isinstance(claim, Several) else (claim,)
        values = tuple(map(value_of, items))
        return replace(like, items=values) if len(values) == len(like.items) and None not in values else None
    if isinstance(claim, Several):
        return _as_target(claim, like.allowed) if like.allowed else None
    if isinstance(claim, Amount):
        cells = tuple(replace(cell, formula=cell.of(claim.value)) for cell in like.cells)
        return Quantity(cells, like.facts, like.variables, like.is_chance)
    heights = (cell.of(height(claim.law, like.variables, cell.is_mass)) for cell in like.cells)
    cells = tuple(replace(cell, formula=formula) for cell, formula in zip(like.cells, heights, strict=True))
    return Quantity(cells, like.facts, like.variables, law=claim.law)
