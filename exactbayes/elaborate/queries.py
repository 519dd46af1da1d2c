"""Questions, built and checked from their records in `model.asks` alone.

A front end asks for the `roles` of a question's arguments, reads each, and passes them to `query`. All that follows
`find` goes through `question`.

A Bernoulli variable after the bar has two meanings. In `E(x | t)` it is the event that t is 1, but in `Var(E(x | t))`
it is the variable, since the event would leave nothing to average. So it is first held as a `Switch`. A question around
it makes it the variable, and `settled` makes an event of each that is left.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean, BooleanAtom

from exactbayes.calculus.algebra.nodes import InertNode, Item
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.elaborate import linear_algebra
from exactbayes.elaborate.arithmetic import relation
from exactbayes.elaborate.cancelling import rebuilt
from exactbayes.elaborate.coercions import arguments, as_event, as_item, as_number, as_scalar
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.lists import as_tuple, flattened
from exactbayes.elaborate.scope import Scope, is_event, is_list
from exactbayes.model.asks import ASKS, Ask, Gives, Takes
from exactbayes.model.matrices import MOMENTS, SameMatrix, gathered
from exactbayes.model.questions import REST, NamedQuestion, Query, given_too, questions_in
from exactbayes.model.squares import square_under

Argument = tuple[sp.Basic, Site]


class Switch(InertNode):
    """A Bernoulli variable that stood alone after the bar."""

    @property
    def event(self) -> Boolean:
        return relation("=", self.args[0], sp.S.One)


def roles(ask: Ask, count: int, at: Site) -> tuple[Takes, ...]:
    """What each of `count` arguments is. That of an `ACTION` is a Tuple of its symbol and its options."""
    takes = ask.record.takes
    if takes in ((Takes.VALUES,), (Takes.EVENTS,)):
        return takes * count
    if takes[-1:] == (Takes.VALUES,) and count > len(takes):
        return takes + takes[-1:] * (count - len(takes))
    if count != len(takes):
        raise at.refusal(Fault.QUESTION_ARITY, ask=ask, wanted=arguments(len(takes)), count=count)
    return takes


def query(ask: Ask, written: Sequence[Argument], conditions: Sequence[Argument], at: Site) -> sp.Basic:
    """One question, or a vector or matrix of them. It must be `settled` unless it goes inside another."""
    if conditions and ask.is_about_a_symbol:
        raise conditions[0][1].refusal(Fault.UNWANTED_CONDITION, ask=ask)
    if ask in MOMENTS and any(linear_algebra.is_matrix(value) for value, _ in written):
        of_matrices = Query(ask, linear_algebra.moment_subjects(ask, written), *_split(conditions))
        return linear_algebra.moment(_averaging(of_matrices, at))
    if Takes.VARIABLE in ask.record.takes and written and _lists_answers(written[0][0], at):
        (listed, site), *others = written
        return sp.Tuple(*(query(ask, [(item, site), *others], conditions, at) for item in as_tuple(listed)))
    if ask.record.at_a_point and any(is_event(value) for value, _ in written):
        ask, subjects = ASKS[ask.record.at_a_point], [_point(ask, written, at)]
    else:
        subjects = _subjects(ask, written, at)
    found = Query(ask, subjects, *_split(conditions))
    if Takes.VARIABLE in ask.record.takes:  # its conditions belong to the questions inside it
        return Query(_variant(ask, subjects[0]), [given_too(subjects[0], found), *subjects[1:]])
    if ask is Ask.INFORMATION and len(subjects) > 2:
        return _entries(found)
    return found if ask.is_about_a_symbol or ask.record.of_answers else _averaging(found, at)


def _lists_answers(value: sp.Basic, at: Site) -> bool:
    return is_list(value) and value.has(Query) and not is_uncertain(value, at.scope)


def _entries(information: Query) -> sp.Tuple:
    """The information about several parameters, as a matrix that linear algebra can take."""
    places = list(map(sp.Integer, range(1, len(information.subjects))))
    return sp.Tuple(*(sp.Tuple(*(Item(Item(information, row), column) for column in places)) for row in places))


def matrix_question(value: sp.Basic, at: Site) -> sp.Basic | None:
    """What is asked by a vector or matrix that is not uncertain, such as `E(w)`; None for any other value."""
    if not linear_algebra.is_matrix(value) or not list(flattened(value)):
        return None
    value = settled(as_tuple(value))
    if is_uncertain(value, at.scope):
        return None
    _check_places(value, at, is_alone=False)
    inner = questions_in(value)
    if len(inner) == 1 and inner[0].ask is Ask.INFORMATION and value == _entries(inner[0]):
        return inner[0]
    return gathered(value)


def _variant(ask: Ask, subject: sp.Basic) -> Ask:
    """The form of the question that gives what its first subject does, if it has one."""
    for word in ask.record.variants:
        if isinstance(subject, Query) and ASKS[word].gives is subject.ask.gives:
            return ASKS[word]
    return ask


def _point(ask: Ask, written: Sequence[Argument], at: Site) -> Boolean:
    point = sp.And(*(as_event(*each) for each in written))
    if not all(isinstance(part, sp.Eq | BooleanAtom | SameMatrix) for part in clauses(point)):
        raise at.refusal(Fault.NOT_A_POINT, ask=ask)
    return point


def _subjects(ask: Ask, written: Sequence[Argument], at: Site) -> list[sp.Basic]:
    values = [value for value, _ in written]
    if ask.record.of_variables and _are_variables(values, at.scope):
        return values
    subjects = []
    for role, (value, site) in zip(roles(ask, len(written), at), written, strict=True):
        subjects += _as_subjects(role, value, site)
    if ask.record.takes and not subjects:
        raise at.refusal(Fault.NO_SUBJECT, ask=ask)
    return [sp.And(*subjects)] if ask.record.takes == (Takes.EVENTS,) else subjects


def _are_variables(values: Sequence[sp.Basic], scope: Scope) -> bool:
    """Bernoulli variables alone are taken as events."""
    if any(is_event(value) or is_list(value) or not scope.is_random(value) for value in values):
        return False
    return not all(map(scope.is_switch, values))


def _as_subjects(role: Takes, value: sp.Basic, at: Site) -> list[sp.Basic]:
    if role is Takes.VALUES:
        return list(flattened(as_item(value)))
    if role is Takes.DATA:
        return [sp.Tuple(*flattened(as_item(value)))]
    if role in (Takes.LAW, Takes.ANSWER):
        return [_as_asked(role, value, at)]
    if role is Takes.ACTION:
        return list(value.args)
    if role in (Takes.EVENT, Takes.EVENTS):
        return [as_event(value, at)]
    number = as_number(value, at)
    if role is Takes.LEVEL and (at.scope.is_random(number) or (number.is_Number and not 0 <= number <= 1)):
        raise at.refusal(Fault.BAD_LEVEL)
    if role is Takes.SYMBOL and (not number.is_Symbol or number in at.scope.random):
        raise at.refusal(Fault.NOT_A_SYMBOL, number)
    if role is Takes.VARIABLE and (not number.free_symbols or number.has(Query)):
        raise at.refusal(Fault.NOT_A_SYMBOL, number)
    return [number]


def _as_asked(role: Takes, value: sp.Basic, at: Site) -> sp.Basic:
    """The value as a question or a formula in questions. Uncertain values ask for their distribution."""
    if isinstance(value, Query) and value.ask.gives is Gives.DISTRIBUTION:
        return value
    parts = list(flattened(as_item(value)))
    if not parts:
        raise at.refusal(Fault.LIST_FOR_VALUE, value)
    if role is Takes.LAW or any(is_uncertain(part, at.scope) for part in parts):
        return Query(Ask.DISTRIBUTION, parts)
    return value if isinstance(value, sp.MatrixExpr) else as_number(value, at)


def actions(values: Sequence[sp.Basic], at: Site) -> sp.Tuple:
    """The options of a decision among listed actions."""
    if not values:
        raise at.refusal(Fault.NO_VALUES)
    return sp.Tuple(*dict.fromkeys(as_scalar(value, at) for value in values))


def _split(conditions: Sequence[Argument]) -> tuple[Boolean, list[sp.Expr]]:
    """What follows the bar, as the event that is given and the variables that are held."""
    events, held = [], []
    for value, at in conditions:
        if value == REST:
            held.append(value)
        elif at.scope.is_fixed(value) and not is_event(value):
            continue  # covariates are always given
        elif is_event(value) or not at.scope.is_random(value):
            events.append(as_event(value, at))
        elif at.scope.is_switch(value):
            held.append(Switch(value))
        else:
            held += (square_under(part) or part for part in flattened(value))
    return sp.And(*events), held


def _averaging(outer: Query, at: Site) -> Query:
    """With the switches of its inner questions as variables, but for those that it is itself given."""
    stated = clauses(outer.given)
    freed = []

    def averaged(switch: Switch) -> sp.Basic:
        if switch in outer.held:
            return switch
        if switch.event in stated:
            return switch.event
        freed.append(switch.args[0])
        return switch.args[0]

    subjects = [_decided(subject, averaged) for subject in outer.subjects]
    if freed and any(is_uncertain(settled(subject), at.scope) for subject in outer.subjects):
        raise at.refusal(Fault.AMBIGUOUS_SWITCH, name=freed[0])
    return Query(outer.ask, subjects, outer.given, outer.held)


def settled(value: sp.Basic) -> sp.Basic:
    """With each switch as the event that its variable is 1."""
    return _decided(value, lambda switch: switch.event)


def _decided(value: sp.Basic, meaning: Callable[[Switch], sp.Basic]) -> sp.Basic:
    """With each switch as its meaning: an event to be given, or something to be held."""
    if not value.has(Switch):
        return value
    if isinstance(value, Switch):
        return meaning(value)
    parts = [_decided(part, meaning) for part in value.args]
    if not isinstance(value, Query):
        return rebuilt(value, parts)
    ask, subjects, given, held = parts
    events = [part for part in held if is_event(part)]
    return Query(ask, subjects, sp.And(given, *events), [part for part in held if not is_event(part)])


def question(subjects: Sequence[sp.Expr], conditions: Sequence[Argument], at: Site, conditions_at: Site) -> sp.Expr:
    """What is asked by these values alone: their distribution if they are uncertain, or else the one value."""
    subjects = [settled(subject) for subject in subjects]
    given, held = _split(conditions)
    inner = sp.Tuple(*subjects).atoms(Query)
    for subject in subjects:
        _check_places(subject, at, is_alone=len(subjects) == 1)
    is_estimator = bool(conditions) and sp.Tuple(*subjects).has(NamedQuestion) and any(each.held for each in inner)
    if is_estimator or any(is_uncertain(subject, at.scope) for subject in subjects):
        return settled(Query(Ask.DISTRIBUTION, subjects, given, held))
    if conditions and {each.ask for each in inner} != {Ask.EVIDENCE}:  # which alone has no brackets to put them in
        raise conditions_at.refusal(Fault.CONDITION_OUTSIDE)
    if len(subjects) != 1:
        raise at.refusal(Fault.SEVERAL_ANSWERS)
    if conditions:
        return settled(given_too(subjects[0], Query(Ask.EVIDENCE, (), given, held)))
    return subjects[0]


def _check_places(value: sp.Basic, at: Site, is_alone: bool) -> None:
    """Refuse a question whose answer is no number, unless it stands alone or in a question about such answers."""
    if not value.has(Query):
        return
    if not isinstance(value, Query):
        for part in value.args:
            _check_places(part, at, is_alone=False)
        return
    record = value.ask.record
    if record.gives.stands_alone and not is_alone:
        raise at.refusal(Fault.NOT_ALONE, ask=ASKS[record.typed_as or record.word])
    for place, subject in enumerate(value.subjects):
        is_variant = place == 0 and Takes.ANSWER in record.takes and record.gives.stands_alone
        _check_places(subject, at, is_alone=is_variant or Takes.LAW in record.takes)
    _check_places(value.given, at, is_alone=False)


def named(name: str, value: sp.Basic, seen: int, at: Site) -> sp.Basic:
    """A formula in questions under a name. It sees that many observations, and is a function of what they hold.

    An event or a matrix is written out, with each of its numbers as such a formula.
    """
    if not isinstance(value, sp.Expr) or isinstance(value, sp.MatrixExpr):
        return value.func(*(named("", part, seen, at) if part.has(Query) else part for part in value.args))
    _check_places(value, at, is_alone=False)

    def meaning(switch: Switch) -> sp.Basic:
        return switch.event if switch.args[0] in at.scope.events else switch.args[0]

    return NamedQuestion(name, _decided(value, meaning), seen)


def is_uncertain(value: sp.Expr, scope: Scope) -> bool:
    """Whether it holds variables outside its questions, apart from those that their answers are functions of."""
    functions_of: list[sp.Basic] = []
    for inner in value.atoms(Query):
        functions_of += inner.held
        if inner.ask.gives is Gives.FUNCTION:
            functions_of += inner.subjects
    pending = [value]
    while pending:
        node = pending.pop()
        if not isinstance(node, Query) and node not in functions_of:
            if node in scope.random:
                return True
            pending += node.args
    return False
