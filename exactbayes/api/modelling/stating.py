"""What `given` can be told, apart from observations: how events are tied, restrictions and assumptions."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.api.modelling.draws import check_in_model
from exactbayes.api.modelling.posing import QuestionReader, posed
from exactbayes.api.modelling.terms import Term
from exactbayes.api.values.context import Context, Declaration, caller
from exactbayes.api.values.operands import Conditions, EventLike, Input
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.elaborate import statements
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.linear_algebra import described
from exactbayes.errors import BadSyntax
from exactbayes.model.asks import ASKS, Ask
from exactbayes.model.model import AssumedMatrix, Condition, EventTie, Model, Structure


class Statement:
    """Something to pass to `given`."""

    def __init__(self, declaration: Declaration) -> None:
        self._declaration = declaration

    def _stated(self) -> Declaration:
        return self._declaration

    def __repr__(self) -> str:
        return "<a statement, to pass to given(...)>"


class Tied(Statement):
    """In `given` it is a statement. Between two events it can also be asked."""

    def __init__(self, tie: EventTie, events: tuple[Input, ...], given: Input = None) -> None:
        if len(events) == 1 and isinstance(events[0], list | tuple):
            events = tuple(events[0])
        statements.check_tie(tie, len(events), ValueReader())
        self.tie, self.events, self.given, self.place = tie, events, given, caller()

    def _stated(self) -> Declaration:
        reader = QuestionReader(Ask.INDEPENDENT, self.given)
        events, given = (
            tuple(statements.about_events(reader.event(event), reader) for event in each)
            for each in (self.events, reader.given)
        )
        return Declaration(Model(statements=(Structure(self.tie, events, given, self.place),)), reader)

    def _asked(self) -> Term:
        if self.tie is EventTie.PARTITION or len(self.events) != 2:
            advice = "Pass it to `given(...)`; or ask `independent(A, B)` or `disjoint(A, B)` of two events."
            raise BadSyntax("this is a statement, not a question", advice)
        return posed(ASKS[self.tie.value], *self.events, given=self.given)


def independent(*events: EventLike | Sequence[EventLike], given: Conditions = None) -> Statement:
    """The events are mutually independent, within every cell that the `given` events cut out."""
    return Tied(EventTie.INDEPENDENT, events, given)


def disjoint(*events: EventLike | Sequence[EventLike]) -> Statement:
    """No two of the events happen together."""
    return Tied(EventTie.DISJOINT, events)


def partition(*events: EventLike | Sequence[EventLike]) -> Statement:
    """Exactly one of the events happens."""
    return Tied(EventTie.PARTITION, events)


def require(*events: EventLike) -> Statement:
    """Restrict the joint prior and normalize it again. Unlike an observation, it is no part of the evidence."""
    reader = ValueReader()
    holds = statements.requirement(sp.And(*map(reader.event, events)), reader)
    check_in_model(holds)
    return Statement(Declaration(Model(requirements=(Condition(holds, caller()),)), reader))


def assume(*conditions: EventLike) -> Statement:
    """What is known of sympy symbols, beyond their own assumptions: `assume(p < 1, sympy.Q.positive_definite(S))`."""
    reader = ValueReader()
    parts = [part for each in conditions for part in (clauses(each) if isinstance(each, sp.And) else [each])]
    matrices = tuple(_definite(part, reader) for part in parts if is_of_definiteness(part))
    others = (reader.event(part) for part in parts if not is_of_definiteness(part))
    holds = statements.assumption(sp.And(*others), reader)
    assumptions = () if holds is sp.true else (Condition(holds, caller()),)
    return Statement(Declaration(Model(assumptions=assumptions, matrices=matrices), reader))


def is_of_definiteness(condition: Input) -> bool:
    return isinstance(condition, sp.AppliedPredicate) and condition.function == sp.Q.positive_definite


def _definite(condition: Input, reader: ValueReader) -> AssumedMatrix:
    own = reader.read(condition.arguments[0])
    if not isinstance(own, sp.MatrixSymbol):
        raise BadSyntax("only a matrix symbol can be assumed positive definite", "Make one with `sympy.MatrixSymbol`.")
    if own.rows != own.cols:
        raise reader.refusal(Fault.NOT_SQUARE, own, name="positive_definite", shape=described(own.shape))
    return AssumedMatrix(own, is_positive_definite=True)


def including(*variables: Term) -> Statement:
    """Count these in the model though nothing mentions them: named statistics, or the data of a Jeffreys prior."""
    if not all(isinstance(variable, Term) for variable in variables):
        raise BadSyntax("`including` takes variables", "Pass what `rv` or `iid` gave you.")
    return Statement(Declaration(Model(), Context(*(variable._context for variable in variables))))
