"""Distributions that belong to no family: tables, formulas, mixtures and urns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from math import prod

import sympy as sp

from exactbayes import limits
from exactbayes.api import calling
from exactbayes.api.advice import Miscalled, usage
from exactbayes.api.cases import Cases
from exactbayes.api.distribution import Distribution
from exactbayes.api.functions import distinct_keys
from exactbayes.api.intake import Intake
from exactbayes.api.operands import Input, Prior
from exactbayes.api.variables import not_a_distribution, parameters, slot
from exactbayes.calculus.algebra.spans import Span
from exactbayes.elaborate import law_building as sizes
from exactbayes.elaborate.scope import is_list, items_of
from exactbayes.errors import BadSyntax
from exactbayes.model import laws


class Table(Distribution):
    """A probability for each value: `Table({"fair": 0.5, "trick": 0.5})`. Tuples as keys make it joint.

    With `proportional=True` they are weights, to be scaled.
    """

    @usage('Table({"a": 0.3, "b": 0.7})', "Table(dict(zip(values, probabilities)))")
    def __init__(self, table: Mapping[Input, Input], *, proportional: bool = False) -> None:
        intake = Intake()
        self._state(_table(intake, table, proportional), intake)


def _table(intake: Intake, table: Input, proportional: bool) -> laws.Table:
    if not hasattr(table, "items") or not (rows := list(table.items())):
        advice = 'Write `Table({"a": 0.3, "b": 0.7})`, or `DiscreteUniform([...])` if they are equally likely.'
        raise BadSyntax("a table gives each value a probability", advice)
    keys = _keys(distinct_keys(intake.item(key) for key, _ in rows))
    return laws.Table(tuple(zip(keys, (intake.number(weight) for _, weight in rows), strict=True)), proportional)


def _keys(values: Iterable[sp.Basic]) -> list[tuple[sp.Expr, ...]]:
    keys = [items_of(value) if is_list(value) else (value,) for value in values]
    if len(set(map(len, keys))) != 1 or any(is_list(part) for key in keys for part in key):
        raise BadSyntax("there must be values, each with as many parts as the others", "List single values, or tuples.")
    return keys


def _members(intake: Intake, values: tuple[Input, ...], step: Input = 1) -> laws.Grid | Counter[tuple[sp.Expr, ...]]:
    """From two ends, a range or a collection."""
    match values:
        case (range() as whole,) if whole:
            whole = whole if whole.step > 0 else whole[::-1]
            return laws.Grid(*map(sp.Integer, (whole[0], whole[-1], whole.step)))
        case (Iterable() as listed,) if not isinstance(listed, str):
            ordered = (
                sorted(listed, key=lambda each: (isinstance(each, str), each))
                if isinstance(listed, set | frozenset)
                else listed
            )
            return Counter(_keys(map(intake.item, ordered)))
        case (first, last):
            grid = laws.Grid(intake.number(first), intake.number(last), intake.number(step))
            if (steps := (grid.last - grid.first) / grid.step).is_Rational and not steps.is_Integer:
                raise BadSyntax("this range never reaches its last value", "Choose a `step` that does.")
            return grid
    raise BadSyntax("the values are not given", "Give the first and the last, as in `(1, 6)`, or a list of them.")


class DiscreteUniform(Distribution):
    """Equally likely values: `DiscreteUniform(1, 6)`, `DiscreteUniform(0, 1, step=0.01)`, `DiscreteUniform([4, 6, 8])`.

    Both ends are included, and may be symbols or variables.
    """

    def __init__(self, *values: Input, step: Input = 1) -> None:
        intake = Intake()
        members = _members(intake, values, step)
        if isinstance(members, laws.Grid):
            self._state(members, intake)
        elif max(members.values()) > 1:
            advice = "List it once; or, to make it more likely, give weights: `Table({...}, proportional=True)`."
            raise BadSyntax("a value is listed twice", advice)
        else:
            self._state(laws.Table(tuple((key, sp.Rational(1, len(members))) for key in members)), intake)


class Urn(Distribution):
    """In `iid`, draws without replacement: `Urn({"red": 9, "blue": 6})`, `Urn(1, N)` or `Urn([1, 1, 2])`."""

    def __init__(self, *contents: Input) -> None:
        intake = Intake()
        if len(contents) == 1 and isinstance(contents[0], Mapping):
            self._state(laws.Urn(_table(intake, contents[0], proportional=True)), intake)
        elif isinstance(members := _members(intake, contents), laws.Grid):
            self._state(laws.Urn(members), intake)
        else:
            rows = tuple((key, sp.Integer(count)) for key, count in members.items())
            self._state(laws.Urn(laws.Table(rows, proportional=True)), intake)


class Density(Distribution):
    """A formula with a range for each variable: `Density(3*t**2, (t, 0, 1))`, `Density(a + b, (a, 0, 1), (b, 0, 1))`.

    A range may also be `(t, sympy.Interval.open(0, 1))`, and its ends may hold earlier variables. The formula may be a
    function, `Density(lambda t: 3*t**2, (0, 1))`. With `proportional=True` it is scaled, or stays an improper prior.
    """

    _is_discrete = False

    def __init__(self, formula: Input, *ranges: Input, proportional: bool = False) -> None:
        intake, kind = Intake(), type(self).__name__
        if not ranges or not all(isinstance(each, tuple | list | range | sp.Tuple | sp.Set) for each in ranges):
            raise BadSyntax("a formula needs the range on which it holds", f"Write `{kind}(formula, (t, 0, 1))`.")
        parts = [(each,) if isinstance(each, range | sp.Set) else tuple(each) for each in ranges]
        is_function = callable(formula) and not isinstance(formula, sp.Basic)
        if is_function:
            own = tuple(map(sp.Symbol, parameters(formula)))
            bound = tuple(map(sp.Dummy, parameters(formula)))
        else:
            own = bound = tuple(
                each[0] for each in parts if each and isinstance(each[0], sp.Symbol) and _names_it(each)
            )
            parts = [each[1:] for each in parts]
        if len(set(own)) != len(parts):
            advice = f"Write `{kind}(formula, (t, 0, 1))` for a sympy symbol t, or `{kind}(lambda t: ..., (0, 1))`."
            raise BadSyntax("each variable needs one range", advice)
        spans = [intake.span(*each) for each in parts]
        spans = [replace(span, integer=span.integer or self._is_discrete) for span in spans]
        try:
            density = intake.number(calling.traced(formula, bound, spans) if is_function else formula)
        except Miscalled:
            if not all(span.integer and span.low.is_Integer and span.high.is_Integer for span in spans):
                raise
            self._state(_tabulated(intake, formula, spans, proportional), intake, own)
            return
        slots = {intake.release(theirs): slot(position) for position, theirs in enumerate(bound)}
        if clash := {each.name for each in slots if each in intake.scope().random}:
            raise BadSyntax(f"`{min(clash)}` is the name of both a sympy symbol and a random variable", "Rename one.")
        spans = [span.substituted(slots) for span in spans]
        self._state(laws.Formula(density.xreplace(slots), tuple(spans), proportional), intake, own)


def _tabulated(intake: Intake, function: Input, spans: list[Span], proportional: bool) -> laws.Table:
    """A mass function that has no formula, from a call at each value."""
    ranges = [range(span.low + int(span.low_open), span.high + 1 - int(span.high_open)) for span in spans]
    limits.check("cells", prod(values.stop - values.start for values in ranges), "the table of this function")
    points = [tuple(map(sp.Integer, point)) for point in product(*ranges)]
    masses = map(intake.number, calling.at_each(function, points))
    return laws.Table(tuple(zip(points, masses, strict=True)), proportional)


def _names_it(parts: tuple[Input, ...]) -> bool:
    """`(t, 0, 1)` and `(t, interval)` name their variable; `(a, b)` is two ends."""
    return len(parts) == 3 or isinstance(parts[-1], range | sp.Set)


class Mass(Density):
    """A mass function on the whole numbers in a range: `Mass(2**-k, (k, 1, sympy.oo))`. See `Density`."""

    _is_discrete = True


class Jeffreys(Distribution):
    """The Jeffreys prior on an open range, `Jeffreys(0, 1)`, worked out from the distribution of the data."""

    def __init__(self, *ends: Input) -> None:
        intake = Intake()
        if not ends:
            raise BadSyntax("the Jeffreys prior needs a range", "Write `Jeffreys(0, 1)` or `Jeffreys(0, sympy.oo)`.")
        span = intake.span(*ends)
        if len(ends) == 2:
            span = replace(span, low_open=span.low != -sp.oo, high_open=span.high != sp.oo)
        self._state(laws.Jeffreys(span), intake)


class Point(Distribution):
    """One value for certain."""

    @usage("Point(0.5)")
    def __init__(self, value: Input) -> None:
        intake = Intake()
        self._state(laws.Point(intake.scalar(value)), intake)


class Mixture(Distribution):
    """Pairs of a weight and a distribution: `Mixture((0.3, Beta(2, 5)), (0.7, Point(0.5)))`."""

    def __init__(self, *parts: Input) -> None:
        intake, mixed = Intake(), []
        if len(parts) == 1 and isinstance(parts[0], list | Mapping):
            parts = tuple(parts[0].items() if isinstance(parts[0], Mapping) else parts[0])
        if not parts or not all(isinstance(p, tuple) and len(p) == 2 and not isinstance(p[0], Prior) for p in parts):
            advice = "Write `Mixture((0.3, Beta(2, 5)), (0.7, Point(0.5)))`."
            raise BadSyntax("each part of a mixture is a weight and then a distribution", advice)
        for weight, distribution in parts:
            if not isinstance(distribution, Prior) or isinstance(distribution, Cases | Urn):
                raise not_a_distribution(distribution)
            (case,), context = distribution._stated()
            intake.absorb(context)
            mixed.append((intake.number(weight), case.law))
        if len({sizes.size(law) for _, law in mixed}) > 1:
            raise BadSyntax("the parts of this mixture differ in length", "Mix vectors of one length.")
        self._state(laws.Mixture(tuple(mixed)), intake)
