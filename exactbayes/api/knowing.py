"""`given`, and the questions that can be asked of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from inspect import Parameter, getmembers, isfunction, signature
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeAlias

import sympy as sp

from exactbayes.api import questions, statements
from exactbayes.api.advice import NotAValue
from exactbayes.api.asking import COMPARE, Knowledge
from exactbayes.api.checks import Attempt, Verdict, judged
from exactbayes.api.distribution import Distribution, worked_out
from exactbayes.api.engine import answered
from exactbayes.api.operands import Bare, EventLike, Number
from exactbayes.elaborate.names import listed, nearest
from exactbayes.errors import BadSyntax

Arguments = ParamSpec("Arguments")
Fact: TypeAlias = EventLike | statements.Statement | Iterable["Fact"]
Asked: TypeAlias = Number | statements.Statement | tuple[Number, ...]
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
        find, knowledge = self._knowledge.asked(question)
        return worked_out(answered(find), knowledge)

    def __getitem__(self, variables: Asked) -> Distribution:
        """`seen[x]`, `seen[x - y]`, `seen[x, y]`, `seen[x | y]`."""
        found = self.find(variables)
        if not isinstance(found, Distribution):
            raise BadSyntax("`seen[...]` is for the distribution of something random", "Write `seen.find(...)`.")
        return found

    def __iter__(self) -> NoReturn:
        raise NotAValue("what is given has no items to go through", "Ask for a variable: `seen[x]`.")

    def check(self, question: Asked, answer: Attempt, *, proportional: bool = False, hints: bool = False) -> Verdict:
        """Judge someone's answer to a question, as `Answer.check` does."""
        return judged(*self._knowledge.asked(question), answer, proportional, hints)

    @property
    def evidence(self) -> sp.Expr:
        """The probability or density of everything observed."""
        return self.find(questions.evidence())._bare()

    independent = _asking(statements.independent)
    disjoint = _asking(statements.disjoint)

    if TYPE_CHECKING:  # editors cannot follow the loop below the class
        P = _asking(questions.P)
        odds = _asking(questions.odds)
        E = _asking(questions.E)
        Var = _asking(questions.Var)
        SD = _asking(questions.SD)
        Cov = _asking(questions.Cov)
        Corr = _asking(questions.Corr)
        entropy = _asking(questions.entropy)
        density = _asking(questions.density)
        mode = _asking(questions.mode)
        median = _asking(questions.median)
        quantile = _asking(questions.quantile)
        interval = _asking(questions.interval)
        hdi = _asking(questions.hdi)
        likelihood = _asking(questions.likelihood)
        mle = _asking(questions.mle)
        bayes_factor = _asking(questions.bayes_factor)
        argmin = _asking(questions.argmin)
        argmax = _asking(questions.argmax)
        solve_for = _asking(questions.solve_for)
        least = _asking(questions.least)

    def __getattr__(self, name: str) -> Callable[..., Bare]:
        meant = nearest(name, [known for known in vars(Given) if not known.startswith("_")])
        advice = (
            f": did you mean `{meant}`?"
            if meant and name != "mean"
            else ": write `seen[x]`, `seen.P(...)` or `seen.E(x)`"
        )
        raise AttributeError(f"what is given has no `{name}`{advice}")

    def __repr__(self) -> str:
        context = self._knowledge.context.whole()
        names = [name for known in context.declarations for name in sorted(known.names)]
        return f"<given {len(self._knowledge.observations)} observation(s), about {listed(names) or 'nothing'}>"


for _name, _question in getmembers(questions, isfunction):
    if _question.__module__ == questions.__name__ and _name not in vars(Given):
        setattr(Given, _name, _asking(_question))


def given(*facts: Fact, **unsupported: NoReturn) -> Given:
    """What is known, in order: events and data that were seen, given probabilities, and statements.

    `given(y == [1, 0, 1])`, `given(x > 3)`, `given(y[:n])` for data left symbolic, `given(likelihood(formula))`,
    `given(P(A) == 0.6, independent(A, B))`, `given(require(p < q))`. With no facts, questions are about the prior.
    """
    return Given(Knowledge()).given(*facts, **unsupported)


def find(question: Asked) -> Distribution | Any:
    """The answer before anything is observed: `find(x + y)`, `find(P(x > 0))`."""
    return given().find(question)
