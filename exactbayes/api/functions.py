"""Functions of random variables. Each also takes numbers, sympy expressions, vectors and slices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import sympy as sp

from exactbayes.api.advice import usage
from exactbayes.api.calling import traced
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input
from exactbayes.api.terms import Event, Term, aligned, calculated, connected
from exactbayes.calculus.algebra.nodes import Choice, Lookup, fresh, indicator
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.scope import is_event, is_list
from exactbayes.errors import BadSyntax
from exactbayes.language import lists


def _function(name: str) -> Callable[..., Term]:
    build, (count,) = arithmetic.FUNCTIONS[name]

    def function(*arguments: Input) -> Term:
        if len(arguments) != count:
            advice = "It is natural; for another base write `log(x)/log(10)`." if name == "log" else ""
            advice = advice or f"Write `{name}({'x' if count == 1 else 'n, k'})`."
            raise BadSyntax(f"`{name}` takes {count} argument{'s' * (count > 1)}, not {len(arguments)}", advice)
        return calculated(lambda *values: arithmetic.real(build(*values)), *arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The language's `{name}`, of random variables."
    return function


exp, log, sqrt, floor, ceil = map(_function, ("exp", "log", "sqrt", "floor", "ceil"))
sin, cos, tan, atan = map(_function, ("sin", "cos", "tan", "atan"))
factorial, choose, erf, Phi, logit, expit = map(_function, ("factorial", "choose", "erf", "Phi", "logit", "expit"))


def apply(function: Callable[..., sp.Expr], *arguments: Input) -> Term:
    """Any sympy function of random variables, as in `apply(sympy.gamma, a)`."""

    def build(*values: sp.Expr) -> sp.Expr:
        slots = [fresh() for _ in values]
        formula = intake.number(traced(function, slots, [REALS] * len(slots)))
        return formula.xreplace({intake.release(slot): value for slot, value in zip(slots, values, strict=True)})

    intake = Intake()
    term = calculated(build, *arguments)
    term._context.absorb(intake)
    return term


def minimum(*values: Input) -> Term:
    """The least of the values. For a slice write `x[:5].min()`."""
    return calculated(lambda *each: arithmetic.extreme(sp.Min, each), *_spread(values))


def maximum(*values: Input) -> Term:
    """The greatest of the values. For a slice write `x[:5].max()`."""
    return calculated(lambda *each: arithmetic.extreme(sp.Max, each), *_spread(values))


def any_of(*events: Input) -> Event:
    """The event that at least one of these happens."""
    return connected(sp.Or, *_spread(events))


def all_of(*events: Input) -> Event:
    """The event that all of these happen."""
    return connected(sp.And, *_spread(events))


def _spread(values: tuple[Input, ...]) -> Iterable[Input]:
    return values[0] if len(values) == 1 and isinstance(values[0], Iterable) else values


@usage("where(x > 0, x, 0)")
def where(event: Input, then: Input, otherwise: Input) -> Term:
    """`then` if the event happens, else `otherwise`."""
    if isinstance(event, Term) and event._sliced()[1]:
        intake, (condition, *options), ends = aligned([event, then, otherwise])
        options = [indicator(option) if is_event(option) else option for option in options]
        return Term(Choice(intake.as_event(condition), *options), intake, ends)
    intake = Intake()
    choice = partial(Choice, intake.event(event))
    return Term(lists.by_component(choice, [intake.item(then), intake.item(otherwise)]), intake)


def lookup(key: Input, table: Mapping[Input, Input]) -> Term:
    """The entry of the table under a random key, as in `lookup(coin, {"fair": 0.5, "trick": 1})`."""
    if not isinstance(table, Mapping) or not table:
        raise BadSyntax("`lookup` takes a variable and then a dict", 'Write `lookup(coin, {"fair": 0.5, "trick": 1})`.')
    intake, (subject,), ends = aligned([key])
    subject = indicator(subject) if is_event(subject) else subject
    keys = distinct_keys(intake.key(subject, each) for each in table)
    if any(map(is_list, keys)):
        raise BadSyntax("a look-up has one key", "Nest look-ups, or use `Cases((a, b), {...})` for a distribution.")
    values = [intake.item(value) for value in table.values()]
    return Term(lists.by_component(lambda *row: Lookup(subject, sp.Tuple(*keys), sp.Tuple(*row)), values), intake, ends)


def distinct_keys(keys: Iterable[sp.Basic]) -> list[sp.Basic]:
    """0.5 and "1/2" are two keys of a dict, but one value."""
    found: dict[sp.Basic, None] = {}
    for key in keys:
        if key in found:
            raise BadSyntax(f"`{key}` is listed twice", "Keep one entry.")
        found[key] = None
    return list(found)
