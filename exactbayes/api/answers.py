"""Answers and verdicts."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from exactbayes.api import floats
from exactbayes.api.asking import Knowledge
from exactbayes.api.display import File, Plot, Shown, Steps, drawn
from exactbayes.api.intake import Input, Intake
from exactbayes.api.results import Outlet
from exactbayes.api.variables import Prior, slot
from exactbayes.calculus.exact import long_integers
from exactbayes.errors import Unsupported
from exactbayes.inference.answering import answer
from exactbayes.inference.posterior import Posterior
from exactbayes.inference.validation import validated
from exactbayes.language import lists
from exactbayes.language.scope import is_list, items_of
from exactbayes.model import answers, laws
from exactbayes.model.questions import Ask, Query
from exactbayes.render import decimals
from exactbayes.render.answers import answer_text
from exactbayes.render.style import Style

if TYPE_CHECKING:
    from exactbayes.checking import verdict

_TRUTHS = {"true": True, "false": False, "open": None}
_USUALLY_ONE = (Ask.MODE, Ask.MLE, Ask.ARGMIN, Ask.ARGMAX)


class Result(Shown):
    """What a question or a check gives."""

    _found: answers.Answer
    _knowledge: Knowledge

    def __init__(self, found: answers.Answer, knowledge: Knowledge) -> None:
        self._found, self._knowledge = found, knowledge

    def _printed(self, form: str, style: Style) -> str:
        return answer_text(self._found, form, style)

    @property
    def steps(self) -> Steps:
        """The worked solution."""
        return Steps([self._found])


class Answer(Result):
    """The answer to one question."""

    @cached_property
    def _outlet(self) -> Outlet:
        return Outlet(self._knowledge.context.own_symbols(), self._found.facts)

    @property
    def _ask(self) -> Ask | None:
        return question.ask if isinstance(question := self._found.find.question, Query) else None

    @property
    def exact(self) -> Any:
        """Plain sympy: a value, a tuple of values, or the `Interval` that an open question is confined to."""
        match found := self._found:
            case answers.Value(exact=value) if self._ask in (Ask.INDEPENDENT, Ask.DISJOINT):
                return _TRUTHS[value.name]
            case answers.Value():
                return self._outlet(found.exact)
            case answers.Values():
                return tuple(map(self._outlet, found.exact))
        assert isinstance(found, answers.Range)
        return sp.Interval(self._outlet(found.low), self._outlet(found.high))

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
        values = [found.exact] if isinstance(found, answers.Value) else getattr(found, "exact", ())
        with long_integers():
            text = decimals.decimal(values[0], digits) if len(values) == 1 else None
        if text is None:
            raise Unsupported("this answer is not one number with proven digits", f"Use `.text(digits={digits})`.")
        return text

    def __float__(self) -> float:
        return float(self.decimal().replace("oo", "inf"))

    def _bare(self) -> Any:
        """For a caller who sees no provisos: a formula says where it holds, and a lone maximizer stands by itself."""
        value = self.exact
        if self._ask in _USUALLY_ONE and isinstance(value, tuple):
            value = value[0] if len(value) == 1 else list(value)
        needed = [proviso for proviso in self._found.provisos if not self._goes_without_saying(proviso)]
        return _provided(value, self._outlet(sp.And(*needed))) if needed else value

    def _goes_without_saying(self, proviso: sp.Basic) -> bool:
        """Whether without it there would be no model, or no posterior, to ask about."""
        find = self._found.find
        model, _ = validated(find.model, find.observations, find.question)
        posterior = Posterior(model, find.observations)
        if not model.statements:
            _ = posterior.normalizer
        return bool(posterior.facts.holds(proviso))

    def check(self, answer: Input, *, proportional: bool = False, hints: bool = False) -> Verdict:
        """Judge someone's answer: a number, a formula, a distribution, a dict, a pair, or text as a student types it.

        With `proportional`, a formula need only be right up to a constant. With `hints`, the right answer stays hidden.
        """
        from exactbayes.checking.judge import judge_answer

        intake = Intake()
        claim = self._claim(intake, answer)
        with long_integers():
            found = judge_answer(
                self._found.find, claim, "propto" if proportional else "=", (*intake.spellings.values(),)
            )
        return Verdict(found, self._knowledge, hints)

    def _claim(self, intake: Intake, given: Input) -> Any:
        if isinstance(given, str | bool):
            return given if isinstance(given, str) else str(given).lower()
        if isinstance(given, numbers.Real | Decimal) and not isinstance(given, numbers.Rational | sp.Basic):
            return floats.typed(given)
        variables = self._variables
        if isinstance(given, Prior):
            (case, *_), context = given._stated()
            intake.absorb(context)
            own = {slot(position): variable for position, variable in enumerate(variables)}
            return laws.transformed(case.law, lambda part: part.xreplace(own))
        if isinstance(given, Mapping):
            keys = (items_of(key) if is_list(key) else (key,) for key in map(intake.item, given))
            return laws.Table(tuple(zip(keys, (intake.number(mass, None) for mass in given.values()), strict=True)))
        value = lists.as_tuple(intake.read(given.args[:2] if isinstance(given, sp.Interval) else given, None))
        strange = intake.symbols.keys() - self._knowledge.context.names()
        if len(strange) == len(variables) == 1 and not value.has(*variables):
            return value.xreplace({intake.release(intake.symbols[strange.pop()]): variables[0]})
        return value

    @property
    def _variables(self) -> tuple[sp.Symbol, ...]:
        """Those that a formula for it is written in."""
        return self._found.find.question.subjects if self._ask in (Ask.DENSITY, Ask.LIKELIHOOD) else ()

    def plot(self, file: File | None = None, *, updates: bool = False, colour: bool = True) -> Plot:
        """Prior, likelihood and posterior; with `updates`, the posterior after each observation."""
        return drawn([self._found], file, False, updates, colour)


def _provided(value: Any, condition: sp.Basic) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(_provided(part, condition) for part in value)
    if isinstance(value, sp.Expr):
        return sp.Piecewise((value, condition))
    raise Unsupported(
        f"this answer holds only if {condition}", "Assume that, or use `find` to get it with its provisos."
    )


def asked(knowledge: Knowledge, question: Input) -> Answer:
    """A question that is not for a distribution."""
    find, knowledge = knowledge.asked(question)
    return Answer(answer(find), knowledge)


class Verdict(Result):
    """The judgement of someone's answer. It is true if the answer is `correct` or `rounded`."""

    _found: verdict.Verdict

    def __init__(self, found: answers.Answer, knowledge: Knowledge, hints: bool = False) -> None:
        super().__init__(found, knowledge)
        self._hints = hints

    def _printed(self, form: str, style: Style) -> str:
        return super()._printed(form, replace(style, hints=style.hints or self._hints))

    @property
    def verdict(self) -> str:
        """`correct`, `rounded`, `wrong`, `undecided` or `unreadable`."""
        return str(self._found.grade)

    @property
    def passed(self) -> bool:
        return self._found.passed

    @property
    def mistake(self) -> str | None:
        """The name of the likely mistake, such as `transposed-conditional`."""
        return self._found.mistake

    @property
    def link(self) -> int | None:
        """In a chain of equalities, the number of the first bad one."""
        return self._found.link

    @property
    def feedback(self) -> str:
        """The explanation alone, on one line."""
        from exactbayes.render.verdicts import feedback

        return feedback(self._found, Style(hints=self._hints))

    def __bool__(self) -> bool:
        return self.passed
