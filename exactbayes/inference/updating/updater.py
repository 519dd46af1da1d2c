"""Answers the questions of a problem whose observations come a few at a time, at the cost of one step each.

An answer is the one that `answer` gives. Once several questions have each come with more data than the last, the
posterior is carried forward (`carrying.py`), and a question that comes again is answered from it. The first time that
can be done, the question is also solved from the prior, and the short way is kept only if the two agree in form.
Whatever the short way cannot do, or would refuse, is solved from the prior, with the observations joined.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.cutoffs import MOST_OBSERVATIONS_APART, QUESTIONS_BEFORE_CARRYING
from exactbayes.errors import ExactBayesError
from exactbayes.inference.bayes.joining import as_samples, joined
from exactbayes.inference.questions.answering import answer, answer_joined, by_shortcut
from exactbayes.model.answers import Answer, Distribution, Value, Values
from exactbayes.model.laws import Named
from exactbayes.model.matrices import holds_matrices
from exactbayes.model.model import Likelihood, Observation
from exactbayes.model.questions import Find, NamedQuestion

if TYPE_CHECKING:
    from exactbayes.inference.updating.carrying import CarriedPosterior
    from exactbayes.inference.updating.frontier import LocalQuestion

_MOST_REMEMBERED = 4  # posteriors
_BITS_COMPARED = 24


@dataclass
class _Questions:
    """What has been learnt of the questions that were put to one carried posterior and its successors."""

    met: set[LocalQuestion] = field(default_factory=set)
    exemplars: dict[LocalQuestion, Answer] = field(default_factory=dict)
    """For a question whose two answers agreed, one from the prior."""
    doubted: set[LocalQuestion] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class _Progress:
    observations: tuple[Observation, ...] = ()
    joined: tuple[Observation, ...] = ()
    carried: CarriedPosterior | None = None
    questions: _Questions = field(default_factory=_Questions)
    wait: int = 0
    """How many more questions must come with new data before the posterior is carried."""
    failures: int = 0
    """Of the attempts to carry it since the last step that succeeded. Each lengthens the wait."""

    def leads_to(self, observations: tuple[Observation, ...]) -> bool:
        count = len(self.observations)
        if count > len(observations) or (count and observations[count - 1] is not self.observations[-1]):
            return False
        return observations[:count] == self.observations

    def advanced(self, find: Find) -> _Progress:
        """With the rest of the question's observations."""
        new = find.observations[len(self.observations) :]
        if not new:
            return self
        seen = find.observations, joined(find.model, self.joined, new)
        # The evidence on a network's nodes, one after another, repeats no step.
        may_recur = isinstance(new[-1], Likelihood) or bool(as_samples(find.model, new[-1]))
        if not self.carried and (self.wait or not may_recur):
            return _Progress(*seen, wait=max(self.wait - 1, 0), failures=self.failures)
        try:
            if self.carried:
                return _Progress(*seen, self.carried.observing(find.model, new), self.questions)
            from exactbayes.inference.updating.carrying import CarriedPosterior  # most problems have few updates

            return _Progress(*seen, CarriedPosterior.of(find.model, seen[1]), failures=self.failures)
        except (ExactBayesError, RecursionError):
            return _Progress(*seen, wait=4**self.failures - 1, failures=self.failures + 1)


class Updater:
    """Remembers the last few posteriors that it was asked about. What it remembers changes no answer."""

    def __init__(self) -> None:
        self._recent: tuple[_Progress, ...] = ()

    def answer(self, find: Find) -> Answer:
        # A named question may see other observations than these, and whole vectors are never carried.
        if find.question.has(NamedQuestion) or holds_matrices(find):
            return answer(find)
        progress, local = self._reach(find)
        questions = progress.questions
        if local is None or local in questions.doubted:
            return _from_prior(progress, find)
        exemplar = questions.exemplars.get(local)
        if exemplar and (found := _from_carried(progress, local, find, exemplar)):
            return found
        full = _from_prior(progress, find)
        if exemplar:
            questions.exemplars[local] = full
        elif local not in questions.met:  # to solve in symbols is worth while only for a question that comes again
            questions.met.add(local)
        elif found := _from_carried(progress, local, find, full):
            if _are_alike(found, full):
                questions.exemplars[local] = full
            else:
                questions.doubted.add(local)
        return full

    def law(self, find: Find) -> Named | None:
        """The law in the answer to a question for a distribution, if it is known without that answer."""
        progress, local = self._reach(find)
        if progress.carried and local and local in progress.questions.exemplars:
            with suppress(ExactBayesError), long_integers():
                return progress.carried.law(local, find)
        return None

    def _reach(self, find: Find) -> tuple[_Progress, LocalQuestion | None]:
        """The progress up to the question; and that as a small problem, if the carried posterior serves it."""
        earlier = [progress for progress in self._recent if progress.leads_to(find.observations)]
        afresh = _Progress(wait=QUESTIONS_BEFORE_CARRYING)
        start = max(earlier, key=lambda progress: len(progress.observations), default=afresh)
        local = None
        with long_integers():
            progress = start.advanced(find)
            if progress.carried:
                with suppress(ExactBayesError):
                    local, carried = progress.carried.localized(find.model, find.question)
                    progress = replace(progress, carried=carried)
        # The start is kept too, for a program that tries several observations after it.
        others = (one for one in (start, *self._recent) if one.observations is not progress.observations)
        self._recent = (progress, *dict.fromkeys(others))[:_MOST_REMEMBERED]
        return progress, local


def _from_prior(progress: _Progress, find: Find) -> Answer:
    if len(find.observations) <= MOST_OBSERVATIONS_APART:
        return answer(find)
    return answer_joined(find, progress.joined)


def _from_carried(progress: _Progress, local: LocalQuestion, find: Find, exemplar: Answer) -> Answer | None:
    assert progress.carried
    with suppress(ExactBayesError), long_integers():
        found = progress.carried.answer(local, find, exemplar)
        return by_shortcut(replace(found, remarks=find.model.remarks), find)
    return None


def _are_alike(one: Answer, other: Answer) -> bool:
    if isinstance(one, Value | Values) and isinstance(other, Value | Values):
        one = replace(one, exact=_identified(one.exact, other.exact))
    if replace(one, facts=other.facts) != other:
        return False
    if isinstance(one, Distribution) and isinstance(other, Distribution):
        is_spelt_alike = (one.law and one.law.written) == (other.law and other.law.written)
        return is_spelt_alike and list(one.marginal.atoms) == list(other.marginal.atoms)
    return True


def _identified(value: Any, other: Any) -> Any:
    """The value, with the other in its place where both are numbers without a formula and read alike."""
    if isinstance(value, tuple) and isinstance(other, tuple) and len(value) == len(other):
        return tuple(map(_identified, value, other))
    if isinstance(value, Implicit) and isinstance(other, Implicit) and value.description == other.description:
        with suppress(ExactBayesError):
            if value.ball(_BITS_COMPARED).overlaps(other.ball(_BITS_COMPARED)):
                return other
    return value
