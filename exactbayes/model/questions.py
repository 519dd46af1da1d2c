"""Questions. Each is an expression node, so scalar questions combine by ordinary arithmetic."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import sympy as sp
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import InertNode
from exactbayes.errors import Place
from exactbayes.model.asks import ASKS, Ask
from exactbayes.model.model import Model, Observation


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
