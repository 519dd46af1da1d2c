"""Updates that cannot be refused, so that they need not be solved until their result is read.

A posterior that exists goes on existing after a likelihood that is bounded, and above 0 wherever the posterior has
mass. That is so for a count that has been seen before, since what made it impossible is gone already; and for any
reading of a normal or like law whose centre alone is unknown. So after `update(Bernoulli, [1, 0])`, every further
toss is routine.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import sympy as sp

from exactbayes import limits
from exactbayes.api.answering.knowledge import Knowledge
from exactbayes.cutoffs import MOST_OBSERVATIONS_APART
from exactbayes.model.laws import Named
from exactbayes.model.model import Likelihood, Observation, ObservedSample, Variable

_CENTRES = ("mean", "loc", "mu")


class Routine(Enum):
    """When an update cannot be refused."""

    NEVER = auto()
    IF_FINITE = auto()
    """A formula that has been applied before is bounded on finitely many values."""
    ALWAYS = auto()


@dataclass(frozen=True)
class Precedents:
    """What the updates so far have observed: the formulas, the distinct counts, and the sequences of readings."""

    seen: frozenset[object] = frozenset()

    def after(
        self, observations: tuple[Observation, ...], sequence: Variable | None, knowledge: Knowledge
    ) -> tuple[Precedents, Routine]:
        """Those after an update, whose data are independent draws of the `sequence`, if it has data."""
        marks: set[object]
        match observations:
            case (Likelihood() as likelihood,):
                marks, routine = {likelihood}, Routine.IF_FINITE
            case (ObservedSample(symbols, _, columns),) if sequence and sequence.is_counted:
                marks, routine = {(symbols, row) for row in zip(*columns, strict=True)}, Routine.ALWAYS
            case (ObservedSample(symbols, _, (values,)),) if sequence and _are_readings(values, sequence, knowledge):
                marks, routine = {symbols}, Routine.ALWAYS
            case _:
                return self, Routine.NEVER
        return (self, routine) if marks <= self.seen else (Precedents(self.seen | marks), Routine.NEVER)


def may_wait(knowledge: Knowledge) -> bool:
    """Whether a result may be solved when it is read: in a long run, and not under limits that will have ended."""
    return len(knowledge.observations) > MOST_OBSERVATIONS_APART and limits.current() == limits.DEFAULTS


def _are_readings(values: tuple[sp.Expr, ...], sequence: Variable, knowledge: Knowledge) -> bool:
    """Whether they are numbers inside the fixed range of a density in which only the centre is unknown."""
    law = sequence.cases[0].law
    if len(sequence.cases) > 1 or not isinstance(law, Named) or law.family.size:
        return False
    (span,) = law.family.support(sequence.symbols[0], *law.arguments)
    if not (span.low.is_Number and span.high == sp.oo):
        return False
    if not all(value.is_Rational and (span.low == -sp.oo or value > span.low) for value in values):
        return False
    arguments = zip(law.family.parameters, law.arguments, strict=True)
    others = [argument for name, argument in arguments if name not in _CENTRES and not argument.is_number]
    return not others or not knowledge.context.whole().scope.is_random(sp.Tuple(*others))
