"""`given`, and the questions that can be asked of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from inspect import Parameter, getmembers, isfunction, signature
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeAlias

import sympy as sp

from exactbayes.api.answering.judging import Attempt, Verdict, judged, judged_inequality
from exactbayes.api.answering.knowledge import COMPARE, Knowledge
from exactbayes.api.distributions.distribution import Distribution, result_for
from exactbayes.api.modelling import question_functions, stating
from exactbayes.api.modelling.terms import Term
from exactbayes.api.modelling.variables import one_name
from exactbayes.api.values.operands import Bare, EventLike, Number
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.elaborate.names import listed, nearest
from exactbayes.errors import BadSyntax

Arguments = ParamSpec("Arguments")
Fact: TypeAlias = EventLike | stating.Statement | Iterable["Fact"]
Asked: TypeAlias = Number | stating.Statement | tuple[Number, ...]
"""A question, or what a distribution is wanted of."""


def _asking(question: Callable[Arguments, Asked]) -> Callable[Concatenate[Given, Arguments], Bare]:
    """The method that asks a question and gives its bare answer."""

    def method(self: Given, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Bare:
        return self.find(question(*arguments, **keywords))._bare()

    own = signature(question)
    method.__signature__ = own.replace(  # type: ignore[attr-defined]
        parameters=[Parameter("self", Parameter.POSITIONAL_ONLY), *own.parameters.values()], return_annotation=own.empty
    )
    method.__name__, method.__doc__ = question.__name__, question.__doc__
    return method


class Given:
    """What is known. It never changes: `.given(...)` makes a new one that knows more.

    `seen[x]` is a variable's distribution. `seen.P(...)`, `seen.E(...)` and the other questions give plain sympy, and
    `seen.find(P(...))` gives the same as an `Answer`, with its steps.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge

    def given(self, *facts: Fact, **unsupported: NoReturn) -> Given:
        """All this, and then these facts."""
        if unsupported:
            raise BadSyntax("`given` takes no keywords", COMPARE)
        return Given(self._knowledge.told(*facts))

    def find(self, question: Asked) -> Distribution | Any:
        """The `Answer` to a question, or the `Distribution` of a variable, an expression or a tuple of them."""
        return result_for(*self._knowledge.asked(question))

    def __getitem__(self, variables: Asked) -> Distribution:
        """`seen[x]`, `seen[x - y]`, `seen[x, y]`, `seen[x | y]`."""
        found = self.find(variables)
        if not isinstance(found, Distribution):
            raise BadSyntax("`seen[...]` is for the distribution of something random", "Write `seen.find(...)`.")
        return found

    def __iter__(self) -> NoReturn:
        raise NotAValue("what is given has no items to go through", "Ask for a variable: `seen[x]`.")

    def check(
        self, question: Asked, answer: Attempt | EllipsisType = ..., *, proportional: bool = False, hints: bool = False
    ) -> Verdict:
        """Judge someone's answer to a question, as `Answer.check` does; or an inequality: `check(Var(x) < 0.1)`."""
        if answer is ...:
            return judged_inequality(self._knowledge, question, hints)
        return judged(*self._knowledge.asked(question), answer, proportional, hints)

    def estimator(self, name: str, question: Number) -> Term:
        """A question under a name, as a function of what follows its bar. It sees these facts, and no later ones."""
        return self._knowledge.named(one_name(name, "estimator"), question)

    @property
    def evidence(self) -> sp.Expr:
        """The probability or density of everything observed."""
        return self.find(question_functions.evidence())._bare()

    independent = _asking(stating.independent)
    disjoint = _asking(stating.disjoint)

    if TYPE_CHECKING:  # editors cannot follow the loop below the class
        P = _asking(question_functions.P)
        odds = _asking(question_functions.odds)
        E = _asking(question_functions.E)
        Var = _asking(question_functions.Var)
        SD = _asking(question_functions.SD)
        Cov = _asking(question_functions.Cov)
        Corr = _asking(question_functions.Corr)
        entropy = _asking(question_functions.entropy)
        density = _asking(question_functions.density)
        mode = _asking(question_functions.mode)
        median = _asking(question_functions.median)
        quantile = _asking(question_functions.quantile)
        interval = _asking(question_functions.interval)
        hdi = _asking(question_functions.hdi)
        likelihood = _asking(question_functions.likelihood)
        mle = _asking(question_functions.mle)
        bayes_factor = _asking(question_functions.bayes_factor)
        prior = _asking(question_functions.prior)
        normal_approximation = _asking(question_functions.normal_approximation)
        information = _asking(question_functions.information)
        KL = _asking(question_functions.KL)
        derivative = _asking(question_functions.derivative)
        limit = _asking(question_functions.limit)
        argmin = _asking(question_functions.argmin)
        argmax = _asking(question_functions.argmax)
        solve_for = _asking(question_functions.solve_for)
        least = _asking(question_functions.least)

    def __getattr__(self, name: str) -> Callable[..., Bare]:
        meant = nearest(name, [known for known in vars(Given) if not known.startswith("_")])
        advice = "write `seen[x]`, `seen.P(...)` or `seen.E(x)`"
        if meant and name != "mean":
            advice = f"did you mean `{meant}`?"
        raise AttributeError(f"what is given has no `{name}`: {advice}")

    def __repr__(self) -> str:
        context = self._knowledge.context.whole()
        names = [name for known in context.declarations for name in sorted(known.names)]
        return f"<given {len(self._knowledge.observations)} observation(s), about {listed(names) or 'nothing'}>"


for _name, _question in getmembers(question_functions, isfunction):
    if _question.__module__ == question_functions.__name__ and _name not in vars(Given):
        setattr(Given, _name, _asking(_question))


def given(*facts: Fact, **unsupported: NoReturn) -> Given:
    """What is known, in order: events and data that were seen, given probabilities, and statements.

    `given(y == [1, 0, 1])`, `given(x > 3)`, `given(y[:n])` for draws or `given(y)` for a vector left symbolic,
    `given(likelihood(formula))`,
    `given(P(A) == 0.6, independent(A, B))`, `given(require(p < q))`. With no facts, questions are about the prior.
    """
    return Given(Knowledge()).given(*facts, **unsupported)


def estimator(name: str, question: Number) -> Term:
    """A question under a name, which sees no observations: `delta = estimator("delta", E(theta | y))`.

    It is a function of what follows its bar, so it has a risk: `E((delta - theta)**2 | theta)`.
    """
    return given().estimator(name, question)


def find(question: Asked) -> Distribution | Any:
    """The answer before anything is observed: `find(x + y)`, `find(P(x > 0))`."""
    return given().find(question)
