"""Functions of random variables. Each also takes numbers, sympy expressions, vectors and slices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import sympy as sp

from exactbayes.api.modelling.calling import traced
from exactbayes.api.modelling.terms import Event, Term, aligned, calculated, connected, in_algebra
from exactbayes.api.values.operands import EventLike, Input, Value
from exactbayes.api.values.python_advice import usage
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import Choice, fresh
from exactbayes.calculus.algebra.spans import REALS
from exactbayes.elaborate import arithmetic, comparisons, linear_algebra, lists
from exactbayes.elaborate.coercions import as_event, as_item, check_arity
from exactbayes.elaborate.scope import Entries, is_list
from exactbayes.errors import BadSyntax


class _OfNumbers(Protocol):
    def __call__(self, *arguments: Value) -> Term: ...


def _function(name: str) -> _OfNumbers:
    build, counts = arithmetic.FUNCTIONS[name]

    def function(*arguments: Value) -> Term:
        check_arity(name, counts, len(arguments), ValueReader())
        return calculated(lambda *values: arithmetic.real(build(*values)), *arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The language's `{name}`, of random variables."
    return function


exp, log, sqrt, floor, ceil = map(_function, ("exp", "log", "sqrt", "floor", "ceil"))
sin, cos, tan, atan = map(_function, ("sin", "cos", "tan", "atan"))
factorial, choose, erf, Phi, logit, expit = map(_function, ("factorial", "choose", "erf", "Phi", "logit", "expit"))


def _of_matrices(name: str) -> Callable[[Value], Term]:
    def function(argument: Value, /) -> Term:
        return in_algebra(linear_algebra.FUNCTIONS[name], argument)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The language's `{name}`, for vectors and matrices."
    return function


transpose, inverse, det, trace = map(_of_matrices, ("transpose", "inverse", "det", "trace"))
identity, zeros, ones = map(_of_matrices, ("identity", "zeros", "ones"))


def apply(function: Callable[..., sp.Expr], *arguments: Value) -> Term:
    """Any sympy function of random variables, as in `apply(sympy.gamma, a)`."""

    def build(*values: sp.Expr) -> sp.Expr:
        slots = [fresh() for _ in values]
        formula = reader.number(traced(function, slots, [REALS] * len(slots)))
        return formula.xreplace({reader.release(slot): value for slot, value in zip(slots, values, strict=True)})

    reader = ValueReader()
    term = calculated(build, *arguments)
    term._context.absorb(reader)
    return term


def minimum(*values: Value) -> Term:
    """The least of the values. For a slice write `x[:5].min()`."""
    return calculated(lambda *each: arithmetic.extreme(sp.Min, each), *_spread(values))


def maximum(*values: Value) -> Term:
    """The greatest of the values. For a slice write `x[:5].max()`."""
    return calculated(lambda *each: arithmetic.extreme(sp.Max, each), *_spread(values))


def any_of(*events: EventLike | Iterable[EventLike]) -> Event:
    """The event that at least one of these happens."""
    return connected(sp.Or, *_spread(events))


def all_of(*events: EventLike | Iterable[EventLike]) -> Event:
    """The event that all of these happen."""
    return connected(sp.And, *_spread(events))


def _spread(values: tuple[Input, ...]) -> Iterable[Input]:
    return values[0] if len(values) == 1 and isinstance(values[0], Iterable) else values


@usage("where(x > 0, x, 0)")
def where(event: EventLike, then: Value, otherwise: Value) -> Term:
    """`then` if the event happens, else `otherwise`."""
    if isinstance(event, Term) and event._sliced()[1]:
        reader, (condition, *options), ends = aligned([event, then, otherwise])
        return Term(Choice(as_event(condition, reader), *map(as_item, options)), reader, ends)
    reader = ValueReader()
    return Term(lists.choice(reader.event(event), reader.read(then), reader.read(otherwise)), reader)


def lookup(key: Value, table: Mapping[Any, Value]) -> Term:
    """The entry of the table under a random key, as in `lookup(coin, {"fair": 0.5, "trick": 1})`."""
    if not isinstance(table, Mapping) or not table:
        raise BadSyntax("`lookup` takes a variable and then a dict", 'Write `lookup(coin, {"fair": 0.5, "trick": 1})`.')
    reader, (subject,), ends = aligned([key])
    keys = comparisons.distinct_keys((reader.key(subject, each), reader) for each in table)
    if any(map(is_list, keys)):
        raise BadSyntax("a look-up has one key", "Nest look-ups, or use `Cases((a, b), {...})` for a distribution.")
    entries = Entries(keys, tuple(map(reader.item, table.values())))
    return Term(comparisons.looked_up(entries, subject, reader), reader, ends)
