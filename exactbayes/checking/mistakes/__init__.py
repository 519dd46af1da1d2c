"""Naming the likeliest mistake. Each is a function that changes the problem, or its solution, and solves it again."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp

from exactbayes import limits, progress
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.checking.exercise import Exercise
from exactbayes.checking.matching import Matcher
from exactbayes.checking.mistakes import data_mistakes, law_mistakes, rule_mistakes
from exactbayes.checking.mistakes.variation import Guess, Variation
from exactbayes.checking.rounding import SWING, Leeway, is_out_of_reach, order
from exactbayes.checking.targets import Quantity, Target, first_formulas, is_costly
from exactbayes.checking.verdict import Grade, Words
from exactbayes.cutoffs import (
    MISTAKE_EVALUATIONS,
    MISTAKE_GUESS_EFFORT,
    MOST_COSTLY_MISTAKE_GUESSES,
    MOST_MISTAKE_GUESSES,
)
from exactbayes.errors import ExactBayesError
from exactbayes.language.answers.claims import Amount, AnswerStep, Claim, Several

MISTAKES: dict[str, Callable[[Variation], Iterable[Guess]]] = {
    "prior-only": data_mistakes.prior_only,
    "transposed-conditional": rule_mistakes.transposed_conditional,
    "unnormalized": rule_mistakes.unnormalized,
    "complement": rule_mistakes.complement,
    "mean-mode": rule_mistakes.mean_mode,
    "mle-only": rule_mistakes.mle_only,
    "base-rate-neglect": law_mistakes.base_rate_neglect,
    "evidence-only": rule_mistakes.evidence_only,
    "false-alarm-complement": rule_mistakes.false_alarm_complement,
    "likelihood-subtraction": rule_mistakes.likelihood_subtraction,
    "specificity-swap": rule_mistakes.specificity_swap,
    "odds-probability": rule_mistakes.odds_probability,
    "inverted-ratio": rule_mistakes.inverted_ratio,
    "swapped-counts": data_mistakes.swapped_counts,
    "trials-for-failures": law_mistakes.trials_for_failures,
    "kernel-exponents": law_mistakes.kernel_exponents,
    "ignored-observation": data_mistakes.ignored_observation,
    "double-counted": data_mistakes.double_counted,
    "rate-scale": law_mistakes.rate_scale,
    "sd-variance": law_mistakes.sd_variance,
    "ignored-sample-size": data_mistakes.ignored_sample_size,
    "plug-in": law_mistakes.plug_in,
    "missing-coefficient": rule_mistakes.missing_coefficient,
    "missing-jacobian": rule_mistakes.missing_jacobian,
    "assumed-independence": rule_mistakes.assumed_independence,
    "assumed-disjoint": rule_mistakes.assumed_disjoint,
}
"""An exact match beats a rounded one; among equals the earlier wins."""

_OF_THE_ANSWER = ("unnormalized", "kernel-exponents", "rate-scale", "sd-variance")
"""Those that can be made of the answer alone, where the problem is not changed."""
_WIDEST_SWING = sp.Rational(1, 4)  # a formula that its decimals can change by more resembles anything
_Match = tuple[Grade, str, Words]


class Diagnoser:
    """Solves each mistaken version once, when a wrong answer first gets as far as its kind."""

    def __init__(self, exercise: Exercise) -> None:
        self.exercise = exercise
        self._variation = Variation(exercise)
        self._most = _most_guesses(self._variation)
        self._guesses: dict[str, list[Guess]] = {}

    def guesses(self, kind: str) -> list[Guess]:
        if kind not in self._guesses:
            found = self._guesses[kind] = []
            budget = min(MISTAKE_EVALUATIONS, limits.current().evaluations)
            # The change may make no sense here.
            with progress.aside(kind), limits.raised(evaluations=budget), suppress(ExactBayesError):
                found.extend(islice(MISTAKES[kind](self._variation), self._most))
        return self._guesses[kind]

    def mistake(self, matcher: Matcher, term: AnswerStep, skipped: Collection[str] = ()) -> tuple[str, Words]:
        """The id and the wording of the likeliest mistake in the first term of an answer."""
        with limits.raised(evaluations=min(MISTAKE_EVALUATIONS, limits.current().evaluations)):
            return _best(self._matches(matcher, term, skipped)) or ("unexplained", ())

    def slip(self, matcher: Matcher, term: AnswerStep, left: Target | None) -> tuple[str, Words]:
        """The same for a later term, which should equal the one before."""
        return (left and _best(_slips(matcher, term, left))) or ("arithmetic", ("does not equal the step before it",))

    def _matches(self, matcher: Matcher, term: AnswerStep, skipped: Collection[str]) -> Iterator[_Match]:
        yield from _slips(matcher, term, self.exercise.target)
        if matcher.leeway.swing is None:
            matcher = replace(matcher, leeway=replace(matcher.leeway, swing=_WIDEST_SWING))
        for kind in MISTAKES:
            if kind in skipped or not (self._variation.can_be_changed or kind in _OF_THE_ANSWER):
                continue
            for guess in self.guesses(kind):
                if guess.target and not _is_ruled_out(term.claim, guess.target):
                    proportional = guess.proportional or term.relation == "propto"
                    yield matcher.fit(term.claim, guess.target, proportional).grade, kind, guess.words


def _most_guesses(problem: Variation) -> int:
    """How many variants of one kind are tried: the fewer, the more that each costs to solve."""
    target = problem.exercise.target
    most = MOST_COSTLY_MISTAKE_GUESSES if is_costly(target) else MOST_MISTAKE_GUESSES
    is_searched = any(part.has(Implicit) for part in first_formulas(target))
    size = max(problem.size, 1) * (10 if is_searched else 1)
    return min(most, max(2, MISTAKE_GUESS_EFFORT // size))  # two cover the values of a coin


def _is_ruled_out(claim: Claim, target: Target) -> bool:
    """Whether a glance at a result with no closed form shows that the claim is not it."""
    if isinstance(target, Quantity):
        return isinstance(claim, Amount) and target.value is not None and is_out_of_reach(claim, target.value)
    items = claim.items if isinstance(claim, Several) else (claim,)
    exact = target.items
    if len(exact) == 1 and isinstance(exact[0], sp.Tuple):
        exact = exact[0].args
    elif len(exact) > 1 and not target.are_ends:  # they may come in any order
        return False
    if len(items) != len(exact) or (isinstance(claim, Several) and claim.centred):
        return False
    pairs = zip(items, exact, strict=True)
    return any(isinstance(item, Amount) and isinstance(x, sp.Expr) and is_out_of_reach(item, x) for item, x in pairs)


def _best(matches: Iterable[_Match]) -> tuple[str, Words] | None:
    best = None
    for grade, kind, words in matches:
        if grade is Grade.CORRECT:
            return kind, words
        if grade is Grade.ROUNDED and not best:
            best = kind, words
    return best


def _coarseness(claim: Claim) -> str:
    """What to say of too few digits. In a calculation, a slip in one number looks just like rounding."""
    if not _is_plain(claim):
        return "may be off only through rounding; check each of its numbers, and give any that you rounded more digits"
    is_certain = isinstance(claim, Amount) and claim.value in (0, 1)
    return f"is rounded too far; {'give enough digits to show the difference' if is_certain else 'keep more digits'}"


def _is_plain(claim: Claim) -> bool:
    """Whether it has no decimal inside a calculation."""
    if isinstance(claim, Amount):
        return claim.lone or not claim.figures
    parts = (claim.centred or claim.items) if isinstance(claim, Several) else claim.entries.values()
    return bool(parts) and all(map(_is_plain, parts))


def _is_far(claim: Claim, target: Target) -> bool:
    """Whether a number is too far off to be put down to decimals of one digit, such as those in `0.06/0.07`."""
    exact = target.value if isinstance(target, Quantity) else None
    if not (isinstance(claim, Amount) and claim.figures) or claim.lone or exact is None:
        return False
    if not (claim.value.is_number and exact.is_number and exact.is_finite is not False):
        return False
    low, high = (order(claim.value, exact * (1 + side * SWING)) for side in (-1, 1))
    return low == high


def _slips(matcher: Matcher, term: AnswerStep, target: Target) -> Iterator[_Match]:
    """Mistakes in writing a number down."""
    coarse = Leeway(0, 2 if _is_far(term.claim, target) else 0, _WIDEST_SWING, to_certainty=True)
    for kind, leeway, words in (
        ("too-few-digits", coarse, _coarseness(term.claim)),
        ("truncated", replace(matcher.leeway, cut_off=True), "is cut off, not rounded; look at the next digit"),
    ):
        if replace(matcher, leeway=leeway).fit(term.claim, target, term.relation == "propto").grade.passes:
            yield Grade.ROUNDED, kind, (words,)
    if isinstance(target, Quantity) and target.is_chance and target.value is not None:
        grade = matcher.fit(term.claim, Quantity.of(100 * target.value, target.facts)).grade
        yield grade, "missing-percent", ("is a percentage without its % sign; a probability is at most 1",)
