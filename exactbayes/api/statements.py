"""What `given` can be told, apart from observations: how events are tied, restrictions and assumptions."""

from __future__ import annotations

import sympy as sp

from exactbayes.api.context import Declaration, caller
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input
from exactbayes.api.questions import Wording
from exactbayes.api.sequences import Upcoming
from exactbayes.api.terms import Term
from exactbayes.errors import BadSyntax, Contradiction, Place, Unsupported
from exactbayes.language.question_trees import names_variables
from exactbayes.model.asks import ASKS, Ask
from exactbayes.model.model import Condition, Model, Structure, Tie
from exactbayes.model.questions import Query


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

    def __init__(self, tie: Tie, events: tuple[Input, ...], given: Input = None) -> None:
        if len(events) == 1 and isinstance(events[0], list | tuple):
            events = tuple(events[0])
        if len(events) < 2:
            raise BadSyntax(f"`{tie}` needs two events or more", f"Write `{tie}(A, B)`.")
        self.tie, self.events, self.given, self.place = tie, events, given, caller()

    def _stated(self) -> Declaration:
        wording = Wording(Ask.INDEPENDENT, self.given)
        events, given = (tuple(map(wording.event, each)) for each in (self.events, wording.conditions))
        return _about_events(wording, sp.Tuple(*events, *given), Structure(self.tie, events, given, self.place))

    def _asked(self) -> Term:
        if self.tie is Tie.PARTITION or len(self.events) != 2:
            advice = "Pass it to `given(...)`; or ask `independent(A, B)` or `disjoint(A, B)` of two events."
            raise BadSyntax("this is a statement, not a question", advice)
        wording = Wording(ASKS[self.tie.value], self.given)
        values = [wording.read(each) for each in self.events if isinstance(each, Term) and self.tie is Tie.INDEPENDENT]
        are_variables = len(values) == 2 and names_variables(wording.scope(), values)
        return wording.query(*(values if are_variables else map(wording.event, self.events)))


def independent(*events: Input, given: Input = None) -> Statement:
    """The events are mutually independent, within every cell that the `given` events cut out."""
    return Tied(Tie.INDEPENDENT, events, given)


def disjoint(*events: Input) -> Statement:
    """No two of the events happen together."""
    return Tied(Tie.DISJOINT, events)


def partition(*events: Input) -> Statement:
    """Exactly one of the events happens."""
    return Tied(Tie.PARTITION, events)


def require(*events: Input) -> Statement:
    """Restrict the joint prior and normalize it again. Unlike an observation, it is no part of the evidence."""
    intake = Intake()
    holds = sp.And(*map(intake.event, events))
    if holds.free_symbols and not intake.scope().is_random(holds):
        raise BadSyntax("`require` restricts random variables, and there is none here", "For symbols write `assume`.")
    if holds.has(Query, Upcoming):
        raise BadSyntax("a question, or a next draw, cannot be part of the model", "Name the draw by its number.")
    return Statement(Declaration(Model(requirements=(Condition(holds, caller()),)), intake))


def assume(*conditions: Input) -> Statement:
    """What is known of sympy symbols, beyond their own assumptions: `assume(p < 1, k <= n)`."""
    intake = Intake()
    holds = sp.And(*map(intake.event, conditions))
    if intake.scope().is_random(holds):
        advice = "Write `require` to restrict the prior, or pass the event to `given` for something that was seen."
        raise BadSyntax("`assume` is for symbols, but this holds a random variable", advice)
    if holds is sp.false:
        raise Contradiction("this assumption is false", "Correct it or remove it.")
    return Statement(Declaration(Model(assumptions=(Condition(holds, caller()),) * (holds is not sp.true)), intake))


def probabilities(intake: Intake, holds: sp.Basic, place: Place | None) -> Declaration:
    """Given probabilities, such as `P(A) == 0.6`."""
    if other := sorted({query.ask for query in holds.atoms(Query)} - {Ask.PROBABILITY, Ask.ODDS}):
        raise Unsupported(
            f"`{other[0]}(...)` cannot be given", "Only `P(...)` and `odds(...)` can; use `rv` for the rest."
        )
    return _about_events(intake, holds, *(Condition(part, place) for part in sp.And.make_args(holds)))


def _about_events(intake: Intake, mentioned: sp.Basic, *statements: Condition | Structure) -> Declaration:
    symbols = mentioned.free_symbols
    if names := sorted(own.name for known in intake.declarations for own in known.part.owners if own in symbols):
        raise Unsupported(
            f"`{names[0]}` has a distribution, but this statement is about plain events",
            "Say it with `Cases` when you make the variable; to ask it, use `seen.find(...)`.",
        )
    return Declaration(Model(statements=statements), intake)
