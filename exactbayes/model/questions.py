"""Questions. Each is an expression node, so scalar questions combine by ordinary arithmetic."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import sympy as sp
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import InertAtom, InertNode
from exactbayes.errors import Place
from exactbayes.model.asks import ASKS, Ask
from exactbayes.model.model import Model, Observation
from exactbayes.model.policy import Policy


class Query(InertNode):
    """`ask(subjects | given, held)`: conditioned on the event `given`, as a function of the variables `held`."""

    def __new__(
        cls, ask: Ask | Str, subjects: Iterable[sp.Basic] = (), given: Boolean = sp.true, held: Iterable[sp.Expr] = ()
    ) -> Query:
        query: Query = super().__new__(cls, Str(str(ask)), sp.Tuple(*subjects), given, sp.Tuple(*held))
        return query

    @property
    def ask(self) -> Ask:
        return ASKS[self.args[0].name]

    @property
    def subjects(self) -> tuple[sp.Basic, ...]:
        return tuple(self.args[1])

    @property
    def given(self) -> Boolean:
        return self.args[2]

    @property
    def held(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[3])


class Rest(InertAtom):
    """`rest`, among the variables that a question holds: all the other unknowns that the data descend from."""

    def _sympystr(self, printer: object) -> str:
        return "rest"


REST = Rest()


class Besides(InertNode):
    """Stands beside `rest` in a question about one entry of a vector: the other entries are no part of the rest."""


class NamedQuestion(InertNode):
    """`delta = E(theta | y)`: a `question` that sees only the first observations, whatever is observed later."""

    def __new__(cls, name: str | Str, question: sp.Expr, seen: int | sp.Integer) -> NamedQuestion:
        named: NamedQuestion = super().__new__(cls, Str(str(name)), question, sp.Integer(seen))
        return named

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def question(self) -> sp.Expr:
        return self.args[1]

    @property
    def seen(self) -> int:
        """How many observations it sees."""
        return int(self.args[2])

    def _sympystr(self, printer: object) -> str:
        return self.name


def ask_of(question: sp.Basic) -> Ask | None:
    """None for a formula in several questions."""
    return question.ask if isinstance(question, Query) else None


def given_too(formula: sp.Basic, outer: Query) -> sp.Basic:
    """The formula with each of its questions under the conditions of another as well."""
    return formula.xreplace(
        {
            inner: Query(inner.ask, inner.subjects, inner.given & outer.given, (*inner.held, *outer.held))
            for inner in questions_in(formula)
        }
    )


def questions_in(expression: sp.Basic) -> list[Query]:
    """Those that lie in no other, each once."""
    if isinstance(expression, Query):
        return [expression]
    return list(dict.fromkeys(query for part in expression.args for query in questions_in(part)))


@dataclass(frozen=True)
class Find:
    """A question with all that it sees. `question` is a `Query`, or arithmetic on scalar ones."""

    question: sp.Expr
    model: Model
    observations: tuple[Observation, ...] = ()
    text: str = field(default="", compare=False)
    """The question as it was typed."""
    place: Place | None = field(default=None, compare=False)
    policy: Policy = field(default=Policy(), compare=False, repr=False)
