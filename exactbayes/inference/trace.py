"""The records of which a trace is made: what the engine did, as data for a worked solution to show.

An inner `Answer` is a record too. Problems about events have records of their own, in `events/event_records.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.inference.elimination.records import SolvedBlock
from exactbayes.inference.elimination.weighing import Weighing
from exactbayes.model.answers import Answer, Listed, Marginal, Record, Value
from exactbayes.model.laws import Named
from exactbayes.model.model import Observation


@dataclass(frozen=True, eq=False)
class Weighed(Record):
    """A weighing, with what was asked of it."""

    observations: tuple[Observation, ...]
    keep: tuple[sp.Expr, ...]
    times: sp.Expr
    weighing: Weighing


@dataclass(frozen=True, eq=False)
class LawLeft(Record):
    """That the last law which a block left is the posterior of the subjects."""

    subjects: tuple[sp.Expr, ...]
    block: SolvedBlock
    meanings: dict[sp.Symbol, sp.Expr]


@dataclass(frozen=True, eq=False)
class Marginalized(Record):
    """A distribution that was read from a weighing."""

    observations: tuple[Observation, ...]
    subjects: tuple[sp.Expr, ...]
    marginal: Marginal


@dataclass(frozen=True)
class Maximized(Record):
    """The order in which variables were maximized out."""

    variables: tuple[sp.Symbol, ...]


@dataclass(frozen=True, eq=False)
class LikelihoodFound(Record):
    """A likelihood function."""

    subjects: tuple[sp.Expr, ...]
    function: Marginal
    is_fixed_by_data: bool


@dataclass(frozen=True)
class Predicted(Record):
    """One side of a Bayes factor: the prior weight of a hypothesis, and that with the data."""

    hypothesis: Boolean
    before: sp.Expr
    after: sp.Expr
    is_density: bool
    """Whether continuous values are among the data."""


@dataclass(frozen=True)
class Restated(Record):
    """That a value has the same mean as the sum of these terms, which hold only a few draws each."""

    value: sp.Expr
    terms: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Reparametrized(Record):
    """That the subjects are `formulas` in some parameters, which were estimated first."""

    parameters: tuple[sp.Expr, ...]
    formulas: sp.Tuple
    estimates: Listed


@dataclass(frozen=True)
class LinearLoss(Record):
    """A loss that grows by `over` for each unit above the target, and by `under` below it."""

    target: sp.Expr
    over: sp.Expr
    under: sp.Expr
    quantile: Value


@dataclass(frozen=True)
class Shortlisted(Record):
    """The actions that are left of many, once the digits of the objective's formula have ruled out the others."""

    actions: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class QuadraticLoss(Record):
    """A loss that is quadratic in the action, with the means of its first two coefficients."""

    bend: Value
    slope: Value


@dataclass(frozen=True)
class Scanned(Record):
    """A search: the problem was solved for each whole value from `first` to `last`."""

    first: int
    last: int


@dataclass(frozen=True)
class Posed(Record):
    """The condition that was solved, and the value of each question in it."""

    condition: Boolean
    values: dict[sp.Basic, sp.Expr | None]


class Reason(NamedTuple):
    """One line of an argument, which is true as it stands."""

    left: sp.Basic | None
    """None goes on from the line above."""
    relation: str
    """`=`, `∝`, `~`, `→` or `≈`."""
    right: sp.Basic | Named
    reason: str = ""


@dataclass(frozen=True)
class Reasoned(Record):
    """An argument that a method gives in its own words, under a short title such as `Complete the square`."""

    title: str
    lines: tuple[Reason, ...] = ()
    letters: tuple[tuple[str, sp.Basic], ...] = field(default=(), kw_only=True)
    """Names for compound values. A line or a later value may hold one, as `shorthand(name, value)`."""


@dataclass(frozen=True, eq=False)
class Shortcut(Record):
    """The whole trace of an answer that was found from joined observations, or from an earlier posterior.

    A worked solution starts from the prior and the observations as they were stated, which `in_full` solves.
    """

    in_full: Callable[[], Answer]


def with_whole_trace(answer: Answer) -> Answer:
    """The answer with a trace that a worked solution can show. After a `Shortcut`, the problem is solved for it."""
    match answer.trace:
        case (Shortcut(in_full),):
            return replace(in_full(), remarks=answer.remarks)
    return answer
