"""The methods that summarize a distribution. Each asks one question of its unknown, as `mean()` asks `E(x)`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import sympy as sp

from exactbayes.api.answering.answer import asked
from exactbayes.api.distributions.unknowns import Subject
from exactbayes.api.modelling import question_functions
from exactbayes.api.modelling.terms import Term
from exactbayes.api.values.operands import Bare, Input, Number, Operand, Prior, Symbolic
from exactbayes.api.values.python_advice import usage
from exactbayes.errors import BadSyntax

OfTheUnknown: TypeAlias = Callable[..., Any] | Mapping[Any, Number | Prior] | Prior | Operand | Symbolic
"""A family, a function, a dict, or a formula or distribution in a sympy symbol that stands for the unknown."""


class Summaries:
    """The part of `Distribution` that needs only its unknown, with what is known of that."""

    @cached_property
    def _subject(self) -> Subject:
        raise NotImplementedError

    def _answer(self, question: Callable[..., Term], *arguments: Input) -> Any:
        subject = self._subject
        return asked(subject.knowledge, question(*arguments, given=subject.conditions))._bare()

    def expect(self, function: OfTheUnknown) -> sp.Expr:
        """The mean of a function of it: `expect(lambda p: p*(1 - p))`, or a formula in any one sympy symbol."""
        return self._answer(question_functions.E, self._subject.applied(function))

    def _each(self, question: Callable[..., Term], *arguments: Input) -> Any:
        """Of a vector, a tuple with one for each component."""
        if self._subject.is_whole and question is not question_functions.E:
            advice = "Use `.mean()` or `.covariance()`, or ask for the distribution of one entry."
            raise BadSyntax("this summarizes single numbers, and the vector or matrix is not written out", advice)
        found = [
            self._answer(question, Term(part, self._subject.term._context), *arguments) for part in self._subject.parts
        ]
        return found[0] if len(found) == 1 else tuple(found)

    @usage("mean()", "expect(lambda p: p**2)")
    def mean(self) -> Bare:
        return self._each(question_functions.E)

    def var(self) -> Bare:
        return self._each(question_functions.Var)

    def covariance(self) -> Bare:
        """The matrix of a vector's covariances."""
        return self._answer(question_functions.Var, self._subject.term)

    def sd(self) -> Bare:
        return self._each(question_functions.SD)

    std = sd

    def moment(self, order: Number) -> Bare:
        """The mean of this power of it."""
        return self._each(lambda x, given: question_functions.E(x**order, given))

    def median(self) -> Bare:
        return self._each(question_functions.median)

    @usage("quantile(0.9)")
    def quantile(self, level: Number) -> Bare:
        """The least value whose CDF reaches the level."""
        return self._each(question_functions.quantile, level)

    @usage("interval(0.95)")
    def interval(self, level: Number = "95%") -> Bare:
        """The two ends of the credible interval with equal tails."""
        return self._each(question_functions.interval, level)

    @usage("hdi(0.95)")
    def hdi(self, level: Number = "95%") -> Bare:
        """The highest-density region, as two ends for each of its pieces."""
        return self._each(question_functions.hdi, level)

    def mode(self) -> Bare:
        """The most probable value; a list if several tie, and an `Interval` for a plateau."""
        return self._answer(question_functions.mode, self._subject.term)

    def entropy(self) -> sp.Expr:
        """In nats."""
        return self._answer(question_functions.entropy, self._subject.term)
