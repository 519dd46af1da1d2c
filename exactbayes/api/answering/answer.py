"""The answer to one question."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

import sympy as sp

from exactbayes.api.answering.display import File, Plot, ShownResult, drawn
from exactbayes.api.answering.judging import Attempt, Verdict, judged
from exactbayes.api.answering.knowledge import Knowledge
from exactbayes.api.values.operands import Bare, Input
from exactbayes.api.values.outlet import Outlet
from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.spans import Span
from exactbayes.checking.targets import is_array
from exactbayes.errors import Unsupported
from exactbayes.inference.bayes.posterior import Posterior
from exactbayes.inference.bayes.validation import validated
from exactbayes.inference.bayes.weigh import with_single_indices
from exactbayes.inference.questions.reductions import needs_groups
from exactbayes.model import answers
from exactbayes.model.asks import Gives
from exactbayes.model.matrices import holds_matrices
from exactbayes.model.questions import ask_of
from exactbayes.render.formulas import decimals

_TRUTHS = {"true": True, "false": False, "open": None}


class Answer(ShownResult):
    """The answer to one question."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, found: answers.Answer, knowledge: Knowledge) -> None:
        super().__init__(found)
        self._knowledge = knowledge

    @cached_property
    def _outlet(self) -> Outlet:
        return Outlet(self._knowledge.context.own_symbols(), self._found.facts, self._found.find)

    @property
    def _gives(self) -> Gives:
        ask = ask_of(self._found.find.question)
        return ask.gives if ask else Gives.NUMBER

    @property
    def exact(self) -> Bare:
        """Plain sympy: a value, a matrix, a tuple of values, or the `Interval` that an open question is confined to."""
        match found := self._found:
            case answers.Value(exact=value) if self._gives is Gives.TRUTH:
                return _TRUTHS[value.name]
            case answers.Value():
                return self._outlet(found.exact)
            case answers.Values() if is_array(found):
                return self._outlet.matrix(sp.Tuple(*found.exact))
            case answers.Values():
                return tuple(map(self._outlet, found.exact))
        assert isinstance(found, answers.Range)
        is_whole = found.whole and self._gives is Gives.SOLUTIONS
        return self._outlet.span(Span(found.low, found.high, is_whole, found.low_open, found.high_open))

    @property
    def provisos(self) -> tuple[sp.Basic, ...]:
        """The conditions on its symbols under which it holds."""
        return tuple(map(self._outlet, self._found.provisos))

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences for the reader, such as what would settle an open range."""
        return self._found.remarks

    def decimal(self, digits: int = 20) -> str:
        """One number's proven significant digits."""
        found = self._found
        values = list(found.exact) if isinstance(found, answers.Values) else []
        if isinstance(found, answers.Value):
            values = [found.exact]
        with long_integers():
            is_chance = decimals.asks_chance(found.find.question)
            text = decimals.decimal(values[0], digits, is_chance) if len(values) == 1 else None
        if text is None:
            raise Unsupported("this answer is not one number with proven digits", f"Use `.text(digits={digits})`.")
        return text

    def __eq__(self, other: object) -> bool:
        return bool(self.exact == (other.exact if isinstance(other, Answer) else other))

    def __bool__(self) -> bool:
        return self._gives is not Gives.TRUTH or self.exact is True

    def _bare(self) -> Any:
        """For a caller who sees no provisos: a formula says where it holds, and a lone maximizer stands by itself."""
        value = self.exact
        if self._gives is Gives.OPTIMA and isinstance(value, tuple):
            value = value[0] if len(value) == 1 else list(value)
        needed = [proviso for proviso in self._found.provisos if not self._goes_without_saying(proviso)]
        return _provided(value, self._outlet(sp.And(*needed))) if needed else value

    def _goes_without_saying(self, proviso: sp.Basic) -> bool:
        """Whether without it there would be no model, or no posterior, to ask about."""
        find = self._found.find
        if holds_matrices(find):  # no one posterior is built for these. A rank shows in the formula, as an inverse
            return isinstance(proviso, sp.Rel) and isinstance(proviso.lhs, sp.Determinant) and proviso.rhs == 0
        if needs_groups(find):
            return False
        with suppress(Unsupported):  # the question may have been answered without the whole posterior
            find = with_single_indices(find)
            model, _ = validated(find.model, find.observations, find.question)
            posterior = Posterior(model, find.observations)
            facts = posterior.facts if model.statements else posterior.normalizer.facts
            return bool(facts.holds(proviso))
        return False

    def check(self, answer: Attempt, *, proportional: bool = False, hints: bool = False) -> Verdict:
        """Judge someone's answer: a number, a formula, a distribution, a dict, a pair, or text as a student types it.

        With `proportional`, a formula need only be right up to a constant. With `hints`, the right answer stays hidden.
        """
        return judged(self._found.find, self._knowledge, answer, proportional, hints)

    def plot(self, file: File | None = None, *, updates: bool = False, colour: bool = True) -> Plot:
        """Prior, likelihood and posterior; with `updates`, the posterior after each observation."""
        return drawn([self._found], file, False, updates, colour)


def _provided(value: Any, condition: sp.Basic) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(_provided(part, condition) for part in value)
    if isinstance(value, sp.MatrixBase):
        return value.applyfunc(lambda entry: _provided(entry, condition))
    if isinstance(value, sp.Expr):
        return sp.Piecewise((value, condition))
    raise Unsupported(
        f"this answer holds only if {condition}", "Assume that, or use `find` to get it with its provisos."
    )


def asked(knowledge: Knowledge, question: Input) -> Answer:
    """A question that is not for a distribution."""
    find, knowledge = knowledge.asked(question)
    return Answer(knowledge.answered(find), knowledge)
