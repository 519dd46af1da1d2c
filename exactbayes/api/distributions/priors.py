"""Distributions that belong to no family: tables, formulas, mixtures and urns."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any, Protocol, TypeAlias

import sympy as sp

from exactbayes import limits
from exactbayes.api.distributions.distribution import Distribution
from exactbayes.api.modelling import calling
from exactbayes.api.modelling.calling import parameters
from exactbayes.api.modelling.cases import Cases
from exactbayes.api.modelling.set_formulas import MatrixRange
from exactbayes.api.modelling.variables import not_a_distribution, slot
from exactbayes.api.values.operands import Input, Number, Prior, Value
from exactbayes.api.values.python_advice import Miscalled, usage
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.spans import Span
from exactbayes.elaborate import comparisons, law_building, sets
from exactbayes.elaborate.faults import Fault
from exactbayes.errors import BadSyntax
from exactbayes.model import laws
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.printing import as_latex

Bounds: TypeAlias = tuple[Number | range | sp.Set, ...] | range | sp.Set | MatrixRange
"""Two ends or one set, perhaps after the symbol that runs over them."""


Part = tuple[Number, Distribution]


class _Weights(Protocol):
    """A dict, or a pandas series."""

    def items(self) -> Iterable[tuple[Any, Number]]: ...


class Table(Distribution):
    """A probability for each value: `Table({"fair": 0.5, "trick": 0.5})`. Tuples as keys make it joint.

    With `proportional=True` they are weights, to be scaled.
    """

    @usage('Table({"a": 0.3, "b": 0.7})', "Table(dict(zip(values, probabilities)))")
    def __init__(self, table: _Weights, *, proportional: bool = False) -> None:
        reader = ValueReader()
        self._state(_table(reader, table, proportional), reader)


def _table(reader: ValueReader, table: Input, proportional: bool) -> laws.Table:
    rows = list(table.items()) if hasattr(table, "items") else []
    if not rows:
        advice = 'Write `Table({"a": 0.3, "b": 0.7})`, or `DiscreteUniform([...])` if they are equally likely.'
        raise BadSyntax("a table gives each value a probability", advice)
    values = comparisons.distinct_keys((reader.item(key), reader) for key, _ in rows)
    keys = (law_building.key(value, _width(values), reader) for value in values)
    return laws.Table(tuple(zip(keys, (reader.number(weight) for _, weight in rows), strict=True)), proportional)


def _width(values: Sequence[sp.Basic]) -> int:
    """A table is of as many variables as its first value has parts."""
    return len(law_building.parts_of(values[0])) if values else 1


def _members(reader: ValueReader, values: tuple[Input, ...], step: Input = 1) -> laws.UniformGrid | list[sp.Basic]:
    """From two ends, a range or a collection."""
    match values:
        case (range() as whole,) if whole:
            whole = whole if whole.step > 0 else whole[::-1]
            return laws.UniformGrid(*map(sp.Integer, (whole[0], whole[-1], whole.step)))
        case (set() | frozenset() as unordered,):
            return [reader.item(each) for each in sorted(unordered, key=lambda each: (isinstance(each, str), each))]
        case (Iterable() as listed,) if not isinstance(listed, str):
            return [reader.item(each) for each in listed]
        case (first, last):
            return sets.grid(reader.number(first), reader.number(last), reader.number(step), reader)
    raise BadSyntax("the values are not given", "Give the first and the last, as in `(1, 6)`, or a list of them.")


class DiscreteUniform(Distribution):
    """Equally likely values: `DiscreteUniform(1, 6)`, `DiscreteUniform(0, 1, step=0.01)`, `DiscreteUniform([4, 6, 8])`.

    Both ends are included, and may be symbols or variables.
    """

    def __init__(self, *values: Value, step: Number = 1) -> None:
        reader = ValueReader()
        members = _members(reader, values, step)
        if isinstance(members, laws.UniformGrid):
            self._state(members, reader)
        else:
            self._state(law_building.equally_likely(members, _width(members), reader), reader)


class Urn(Distribution):
    """In `iid`, draws without replacement: `Urn({"red": 9, "blue": 6})`, `Urn(1, N)` or `Urn([1, 1, 2])`."""

    def __init__(self, *contents: Value) -> None:
        reader = ValueReader()
        if len(contents) == 1 and isinstance(contents[0], Mapping):
            self._state(laws.Urn(_table(reader, contents[0], proportional=True)), reader)
            return
        members = _members(reader, contents)
        balls = (
            members if isinstance(members, laws.UniformGrid) else law_building.counted(members, _width(members), reader)
        )
        self._state(laws.Urn(balls), reader)


class Density(Distribution):
    """A formula with a range for each variable: `Density(3*t**2, (t, 0, 1))`, `Density(a + b, (a, 0, 1), (b, 0, 1))`.

    A range may also be `(t, sympy.Interval.open(0, 1))`, and its ends may hold earlier variables. The formula may be a
    function, `Density(lambda t: 3*t**2, (0, 1))`. With `proportional=True` it is scaled, or stays an improper prior.
    One range may be `Vectors(p)` or `PositiveDefinite(p)`, for a number or a function of that vector or matrix.
    """

    _is_discrete = False

    def __init__(self, formula: Number | Callable[..., Any], *ranges: Bounds, proportional: bool = False) -> None:
        reader, kind = ValueReader(), type(self).__name__
        if any(isinstance(each, MatrixRange) for each in ranges):
            self._state_on_set(formula, ranges, proportional)
            return
        if not ranges or not all(isinstance(each, tuple | list | range | sp.Tuple | sp.Set) for each in ranges):
            raise BadSyntax("a formula needs the range on which it holds", f"Write `{kind}(formula, (t, 0, 1))`.")
        parts = list(map(_as_ends, ranges))
        function = formula if callable(formula) and not isinstance(formula, sp.Basic) else None
        if function is not None:
            own = tuple(map(sp.Symbol, parameters(function)))
            bound = tuple(map(sp.Dummy, parameters(function)))
        else:
            own = bound = tuple(each[0] for each in parts if _names_it(each))
            parts = [each[1:] for each in parts]
        if len(set(own)) != len(parts):
            advice = f"Write `{kind}(formula, (t, 0, 1))` for a sympy symbol t, or `{kind}(lambda t: ..., (0, 1))`."
            raise BadSyntax("each variable needs one range", advice)
        spans = [reader.span(*each) for each in parts]
        spans = [replace(span, integer=span.integer or self._is_discrete) for span in spans]
        try:
            density = reader.number(formula if function is None else calling.traced(function, bound, spans))
        except Miscalled:
            if not all(span.integer and span.low.is_Integer and span.high.is_Integer for span in spans):
                raise
            self._state(_tabulated(reader, formula, spans, proportional), reader, own)
            return
        slots = {reader.release(theirs): slot(position) for position, theirs in enumerate(bound)}
        if clash := {each.name for each in slots if each in reader.scope.random}:
            raise BadSyntax(f"`{min(clash)}` is the name of both a sympy symbol and a random variable", "Rename one.")
        spans = [span.substituted(slots) for span in spans]
        self._state(laws.Formula(density.xreplace(slots), tuple(spans), proportional), reader, own)

    def _state_on_set(self, formula: Input, ranges: tuple[Input, ...], proportional: bool) -> None:
        if len(ranges) > 1 or self._is_discrete:
            raise ValueReader().refusal(Fault.TIED_VECTOR)
        names = parameters(formula) if inspect.isroutine(formula) else []
        self._range, self._on_set = ranges[0], partial(ranges[0].variable, formula, proportional)
        variable, self._context = self._on_set(names[0] if names else "x")
        self._law = variable.cases[0].law

    def _as_written(self, printer: Callable[[laws.Law, Notation], str]) -> str:
        """The law alone does not say that its range is one of vectors or matrices."""
        if self._on_set is None or not isinstance(self._law, laws.Formula):
            return super()._as_written(printer)
        kind = "proportional" if self._law.proportional else "density"
        words = r"\text{{{} }} {} \text{{ on {}}}" if printer is as_latex else "{} {} on {}"
        return words.format(kind, printer(self._law.density, Notation()), self._range)


def _as_ends(bounds: Input) -> tuple[Input, ...]:
    return (bounds,) if isinstance(bounds, range | sp.Set) else tuple(bounds)


def _tabulated(reader: ValueReader, function: Input, spans: list[Span], proportional: bool) -> laws.Table:
    """A mass function that has no formula, from a call at each value."""
    ranges = [range(span.low + int(span.low_open), span.high + 1 - int(span.high_open)) for span in spans]
    limits.check("cells", prod(values.stop - values.start for values in ranges), "the table of this function")
    points = [tuple(map(sp.Integer, point)) for point in product(*ranges)]
    masses = map(reader.number, calling.at_each(function, points))
    return laws.Table(tuple(zip(points, masses, strict=True)), proportional)


def _names_it(parts: tuple[Input, ...]) -> bool:
    """`(t, 0, 1)` and `(t, interval)` name their variable; `(a, b)` is two ends."""
    if not parts or not isinstance(parts[0], sp.Symbol):
        return False
    return len(parts) == 3 or isinstance(parts[-1], range | sp.Set)


class Mass(Density):
    """A mass function on the whole numbers in a range: `Mass(2**-k, (k, 1, sympy.oo))`. See `Density`."""

    _is_discrete = True


class Jeffreys(Distribution):
    """The Jeffreys prior on an open range, `Jeffreys(0, 1)`, worked out from the distribution of the data.

    For several parameters give a range for each: `Jeffreys(sympy.Reals, (0, sympy.oo))`.
    """

    def __init__(self, *ends: Number | sp.Set | tuple[Number, Number]) -> None:
        reader, spans = ValueReader(), []
        if not ends:
            raise BadSyntax("the Jeffreys prior needs a range", "Write `Jeffreys(0, 1)` or `Jeffreys(0, sympy.oo)`.")
        are_ranges = all(isinstance(each, tuple | list | sp.Set) for each in ends)
        for bounds in map(_as_ends, ends) if are_ranges else [ends]:
            span = reader.span(*bounds)
            if len(bounds) == 2:
                span = replace(span, low_open=span.low != -sp.oo, high_open=span.high != sp.oo)
            spans.append(span)
        self._state(laws.Jeffreys(tuple(spans)), reader)


class Point(Distribution):
    """One value for certain."""

    @usage("Point(0.5)")
    def __init__(self, value: Number) -> None:
        reader = ValueReader()
        self._state(laws.Point(reader.scalar(value)), reader)


class Mixture(Distribution):
    """Pairs of a weight and a distribution: `Mixture((0.3, Beta(2, 5)), (0.7, Point(0.5)))`."""

    def __init__(self, *parts: Part | list[Part] | Mapping[Any, Distribution]) -> None:
        reader, mixed = ValueReader(), []
        pairs: Sequence[Input] = parts
        if len(parts) == 1 and isinstance(parts[0], list | Mapping):
            pairs = list(parts[0].items() if isinstance(parts[0], Mapping) else parts[0])
        if not pairs or not all(isinstance(p, tuple) and len(p) == 2 and not isinstance(p[0], Prior) for p in pairs):
            advice = "Write `Mixture((0.3, Beta(2, 5)), (0.7, Point(0.5)))`."
            raise BadSyntax("each part of a mixture is a weight and then a distribution", advice)
        for weight, distribution in pairs:
            if not isinstance(distribution, Prior) or isinstance(distribution, Cases | Urn):
                raise not_a_distribution(distribution)
            (case,), context = distribution._stated()
            reader.absorb(context)
            mixed.append((reader.number(weight), case.law))
        self._state(law_building.mixture(mixed, reader), reader)
