"""From the arguments of a question in Python to the question, by its record."""

from __future__ import annotations

import inspect
from typing import NoReturn

import sympy as sp

from exactbayes.api.modelling.calling import called, parameters
from exactbayes.api.modelling.draws import Drawn, Upcoming
from exactbayes.api.modelling.terms import Bar, Event, PlainEvent, Term
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, assumption
from exactbayes.api.values.operands import Input
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate import lists, queries, sets
from exactbayes.elaborate.cancelling import replaced
from exactbayes.elaborate.coercions import as_item
from exactbayes.elaborate.names import two_readings
from exactbayes.errors import AmbiguousArgument, BadSyntax
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.questions import REST


class _Rest(Term):
    """After the bar of a question: all the other unknowns that the data descend from."""

    def __init__(self) -> None:
        self._context, self._ends = Context(), None

    @property
    def _body(self) -> NoReturn:
        raise NotAValue("`rest` is no value", "It stands after the bar of a question: `seen[mu | rest]`.")

    _holds_question = False

    def _printed(self, printer: object, dots: str) -> str:
        return "rest"


rest = _Rest()


class QuestionReader(ValueReader):
    """Reads the arguments of one question, and gathers its conditions from `given=` and from after any bar."""

    def __init__(self, ask: Ask, given: Input = None) -> None:
        super().__init__()
        self.ask = ask
        self._upcoming: set[Upcoming] = set()
        self.given: list[Input] = []
        if given is not None:
            self.given += given if isinstance(given, list | tuple) else [given]

    def arguments(self, arguments: tuple[Input, ...]) -> list[queries.Argument]:
        roles = queries.roles(self.ask, len(arguments), self)
        if roles[1:] and roles[0] is Takes.EVENTS:
            cause = f'in `{self.ask}(A, B)` the comma may mean "and" or "given"'
            raise AmbiguousArgument(cause, two_readings(f"{self.ask}(A & B)", f"{self.ask}(A, given=B)"))
        if Takes.VALUES in roles and any(isinstance(argument, Bar) for argument in arguments[:-1]):
            advice = (
                "Join conditions with `&`, or list them in brackets: `x | (a, b)`. Put the bar after all the subjects."
            )
            raise AmbiguousArgument("what follows this bar and comma may be a condition or a subject", advice)
        values = [self._argument(role, argument) for role, argument in zip(roles, arguments, strict=True)]
        self._upcoming = sp.Tuple(*values).atoms(Upcoming)
        return [(value, self) for value in values]

    def _argument(self, role: Takes, argument: Input) -> sp.Basic:
        if role is Takes.DATA:
            parts = argument if isinstance(argument, tuple | list) else [argument]
            return sp.Tuple(*(as_item(self._value_or_slice(part)) for part in parts))
        if isinstance(argument, Bar) and role in (Takes.LAW, Takes.ANSWER):
            inner = QuestionReader(Ask.DISTRIBUTION)
            question = queries.question(inner.subjects((argument,)), inner.conditions(), inner, inner)
            self.absorb(inner)
            return question
        if isinstance(argument, Bar) and role in (Takes.NUMBER, Takes.VALUES) and not isinstance(argument.left, Event):
            # In `E(x | A)` the bar can only mean "given".
            self.given[:0] = argument.right if isinstance(argument.right, tuple) else [argument.right]
            return self.read(argument.left)
        if isinstance(argument, Bar) and role is not Takes.EVENT and not self.given:
            raise argument.two_readings("P" if self.ask is Ask.DISTRIBUTION else self.ask)
        if isinstance(argument, bool) and self.ask.is_about_a_symbol:
            advice = "Compare a question that has not been asked: `P(A) == 0.9`, not `seen.P(A) == 0.9`."
            raise BadSyntax(f"this is Python's {argument}, not a condition", advice)
        return self._likely_event(argument) if role in (Takes.EVENT, Takes.EVENTS) else self.read(argument)

    def _likely_event(self, given: Input) -> sp.Basic:
        """A plain event by itself is read as a Bernoulli variable is, since either may stand for the other."""
        if not isinstance(given, Term):
            return self.event(given)
        value = self.read(given, floats.threshold)
        return value.lhs if isinstance(given, PlainEvent) else value

    def _value_or_slice(self, given: Input) -> sp.Basic:
        if not isinstance(given, Term):
            return self.read(given)
        self.absorb(given._context)
        return given._value_or_slice

    def _condition(self, given: Input) -> sp.Basic:
        if isinstance(given, _Rest):
            return REST
        return self._value_or_slice(given) if isinstance(given, Term) and given._ends else self._likely_event(given)

    def conditions(self) -> list[queries.Argument]:
        """To be read after the arguments, which may add to them."""
        for condition in self.given:
            if isinstance(condition, Drawn) and any(one.first in self._upcoming for one in condition.samples):
                advice = "Observe the list first, as in `given(y == [...]).P(y.next == 1)`, or number the draws."
                raise AmbiguousArgument("the next draw may be the first of this list, or the one after it", advice)
        return [(self._condition(condition), self) for condition in self.given]

    def subjects(self, arguments: tuple[Input, ...]) -> list[sp.Expr]:
        """With each vector or slice taken apart."""
        return [part for value, _ in self.arguments(arguments) for part in lists.flattened(as_item(value))]


def posed(ask: Ask, *arguments: Input, given: Input = None) -> Term:
    """The question, not yet asked."""
    reader = QuestionReader(ask, given)
    return Term(queries.query(ask, reader.arguments(arguments), reader.conditions(), reader), reader)


def decision(ask: Ask, objective: Input, action: sp.Symbol | None, among: Input) -> Term:
    """A question about an action, which is the objective's one argument or else a symbol in it."""
    reader = ValueReader()
    if inspect.isroutine(objective) and action is None:
        action = sp.Dummy(parameters(objective)[0])
        objective = called(objective, Term(reader.adopt(action), reader))
    if not isinstance(action, sp.Symbol):
        raise BadSyntax("the action needs a name", f"Write `{ask}(lambda d: E(...), among=[...])`.")
    score, chosen = reader.number(objective), reader.release(action)
    options: sp.Basic = assumption(action)
    if isinstance(among, sp.Set) and not isinstance(among, sp.FiniteSet):
        options &= sets.within(chosen, reader.span(among))
    elif among is not None:
        options = queries.actions([reader.read(each) for each in among], reader)
    if action.is_Dummy and action.name not in reader.names():
        score, chosen, options = replaced(sp.Tuple(score, chosen, options), {chosen: symbol(action.name)})
    if isinstance(options, sp.Tuple):
        reader.actions[chosen] = reader.scope.takes(options)
    return Term(queries.query(ask, [(score, reader), (sp.Tuple(chosen, options), reader)], [], reader), reader)
