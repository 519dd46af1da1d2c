"""Questions. Each is an expression node, so scalar questions combine by ordinary arithmetic."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

import sympy as sp
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.nodes import Node
from exactbayes.errors import Place
from exactbayes.model.model import Model, Observation


class Ask(StrEnum):
    """Each kind of question, with its subjects. A vector or a slice is spread into one subject for each part."""

    DISTRIBUTION = "distribution"  # expressions
    PROBABILITY = "P"  # an event
    ODDS = "odds"  # an event
    MEAN = "E"  # an expression
    VARIANCE = "Var"  # an expression
    SD = "SD"  # an expression
    COVARIANCE = "Cov"  # two expressions
    CORRELATION = "Corr"  # two expressions
    ENTROPY = "entropy"  # expressions
    DENSITY = "density"  # expressions
    DENSITY_AT = "density_at"  # an event: an equation, or several joined by `and`
    MODE = "mode"  # expressions
    MEDIAN = "median"  # an expression
    QUANTILE = "quantile"  # an expression, a level
    INTERVAL = "interval"  # an expression, a level
    HDI = "hdi"  # an expression, a level
    EVIDENCE = "evidence"
    LIKELIHOOD = "likelihood"  # variables
    MLE = "mle"  # variables
    BAYES_FACTOR = "bayes_factor"  # two events
    INDEPENDENT = "independent"  # two events
    DISJOINT = "disjoint"  # two events
    ARGMIN = "argmin"  # an objective, the action's symbol, and a Tuple of actions or a condition on a real one
    ARGMAX = "argmax"  # the same
    SOLVE = "solve"  # an equation between questions, a symbol
    LEAST = "least"  # a condition on questions, a symbol


class Query(Node):
    """`ask(subjects | given, held)`: conditioned on the event `given`, as a function of the variables `held`."""

    def __new__(
        cls, ask: Ask | Str, subjects: Iterable[sp.Basic] = (), given: Boolean = sp.true, held: Iterable[sp.Expr] = ()
    ) -> Query:
        query: Query = super().__new__(cls, Str(str(ask)), sp.Tuple(*subjects), given, sp.Tuple(*held))
        return query

    @property
    def ask(self) -> Ask:
        return Ask(self.args[0].name)

    @property
    def subjects(self) -> tuple[sp.Basic, ...]:
        return tuple(self.args[1])

    @property
    def given(self) -> Boolean:
        return self.args[2]

    @property
    def held(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[3])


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
