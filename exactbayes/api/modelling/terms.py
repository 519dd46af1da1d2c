"""Random variables, events and slices, with their operators."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import sympy as sp

from exactbayes.api.modelling import extents, matrix_operations
from exactbayes.api.modelling.extents import GROUP, POSITION, Extent
from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, caller
from exactbayes.api.values.operands import EventLike, Input, Number, Operand, Value
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.matrix_entries import ScaledIdentity
from exactbayes.elaborate import arithmetic, comparisons, linear_algebra, lists, observations, sets, slices
from exactbayes.elaborate.cancelling import uncancelled
from exactbayes.elaborate.coercions import as_event, as_number
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.names import two_readings
from exactbayes.elaborate.queries import settled
from exactbayes.elaborate.scope import Rule, is_event, is_list, items_of
from exactbayes.errors import AmbiguousArgument, BadSyntax
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element, GroupElement, Slice
from exactbayes.model.shares import Shares
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.printing import as_latex, as_text

_FLOOR, _ = arithmetic.FUNCTIONS["floor"]
_BRACKETS = "Put each comparison in brackets: `(x > 0) & (y == 1)`."


Operator = Callable[["Term", Value], "Term"]


def _operators(operation: Callable[[Value, Value], Term]) -> tuple[Operator, Operator]:
    """The operator, and its reflection."""
    return lambda self, other: operation(self, other), lambda self, other: operation(other, self)


def _comparison(sign: str) -> Callable[[Term, Value], Event]:
    return lambda self, other: self._compared(sign, other)


def _power(base: Value, exponent: Value) -> Term:
    return calculated(arithmetic.raised, base, exponent)


def _sum(left: Value, right: Value) -> Term:
    return _either(matrix_operations.plus, lambda *terms: arithmetic.add(terms), sp.Add, left, right)


def _product(left: Value, right: Value) -> Term:
    return _either(matrix_operations.times, lambda *factors: arithmetic.multiply(factors), sp.Mul, left, right)


def _either(
    of_matrices: Callable[..., sp.Basic], of_numbers: Callable[..., sp.Basic], head: type, *sides: Value
) -> Term:
    terms = list(map(as_term, sides))
    if any(term._is_matrix for term in terms):
        return in_algebra(of_matrices, *terms)
    return calculated(of_numbers, *terms, head=head)


def _matrix_product(left: Value, right: Value) -> Term:
    terms = as_term(left), as_term(right)
    if any(term._is_matrix for term in terms):
        return in_algebra(matrix_operations.product, *terms)
    return calculated(operator.mul, *terms).sum()


def _quotient(dividend: Value, divisor: Value) -> Term:
    """In two steps, so that a divisor which cancels still may not be 0."""
    return _product(dividend, _power(divisor, -1))


class Term(Operand):
    """A random variable, or an expression in some: a number, a label, a vector, a matrix or a slice.

    Arithmetic gives another, item by item for a vector or a slice; a comparison gives an `Event`.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, body: sp.Basic, context: Context, ends: Extent | None = None) -> None:
        """With `ends`, it is the slice of `body` as `POSITION` runs between them."""
        self._body, self._context, self._ends = body, context, ends

    @property
    def _value(self) -> sp.Basic:
        return self._body if self._ends is None else lists.list_of(self._items())

    @property
    def _value_or_slice(self) -> sp.Basic:
        """For where a slice of unknown length may stand as a whole."""
        if self._ends is None or is_event(self._body):
            return self._value
        return slices.whole(self._body, self._ends.sweeps)

    def _items(self) -> Sequence[sp.Basic]:
        ends, reader = self._ends, ValueReader(self._context)
        if ends and not ends.groups:
            return slices.slice_items(Rule(POSITION, self._body), ends.low, ends.high, reader)
        value = slices.whole(self._body, ends.sweeps) if ends else self._body
        if value.has(Slice) and ends:
            raise reader.refusal(Fault.UNKNOWN_LENGTH)
        if not is_list(value):
            raise self._has_no_items()
        return items_of(value)

    def _has_no_items(self) -> NotAValue:
        if isinstance(self._body, sp.MatrixExpr | Shares):
            return NotAValue(f"{self._quoted} is not written out", "Pick each entry by its indices, counting from 1.")
        return NotAValue(f"{self._quoted} is one value, so it has no items", "Make a sequence with `iid`.")

    def _sliced(self) -> tuple[sp.Basic, Extent | None]:
        """Its term at `POSITION`, and the ends of that if it is a slice or a vector."""
        if self._ends is None and is_list(self._body):
            return lists.item(self._body, POSITION), Extent(sp.S.One, sp.Integer(len(items_of(self._body))))
        return self._body, self._ends

    @property
    def _is_matrix(self) -> bool:
        """Whether its arithmetic is linear algebra. That of a vector which is written out goes item by item."""
        body = self._body
        if isinstance(body, sp.Tuple):
            return self._ends is not None or any(map(is_list, body))
        return isinstance(body, sp.MatrixExpr | ScaledIdentity)

    __add__, __radd__ = _operators(_sum)
    __sub__, __rsub__ = _operators(lambda a, b: _sum(a, -as_term(b)))
    __mul__, __rmul__ = _operators(_product)
    __truediv__, __rtruediv__ = _operators(_quotient)
    __floordiv__, __rfloordiv__ = _operators(lambda a, b: calculated(_FLOOR, _quotient(a, b)))
    __mod__, __rmod__ = _operators(lambda a, b: calculated(arithmetic.modulo, a, b))
    __pow__, __rpow__ = _operators(_power)
    __matmul__, __rmatmul__ = _operators(_matrix_product)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))

    def __neg__(self) -> Term:
        return self * -1 if self._is_matrix else calculated(operator.neg, self)

    def __pos__(self) -> Term:
        return self

    def __abs__(self) -> Term:
        return calculated(sp.Abs, self)

    @property
    def T(self) -> Term:
        """The transpose. That of a vector is one row."""
        return in_algebra(linear_algebra.transposed, self)

    def inv(self) -> Term:
        return in_algebra(linear_algebra.inverse, self)

    def det(self) -> Term:
        return in_algebra(linear_algebra.determinant, self)

    def trace(self) -> Term:
        return in_algebra(linear_algebra.trace, self)

    def __eq__(self, other: Value) -> Event:  # type: ignore[override]
        return self._compared("=", other)

    def __ne__(self, other: Value) -> Event:  # type: ignore[override]
        return connected(sp.Not, self._compared("=", other))

    def _compared(self, sign: str, other: Input) -> Event:
        if isinstance(other, Event):
            other._check_compared()
        reader, (body, ends) = ValueReader(self._context), self._sliced()
        if sign != "=":
            relation = partial(arithmetic.relation, sign)
            return connected(sp.And, calculated(relation, self, other, reading=floats.threshold))
        if not isinstance(other, Term):
            other = Term(reader.beside(body, other, floats.measured if ends else floats.threshold), reader)
        if isinstance(body, sp.MatrixExpr) or (not isinstance(other, Event) and other._body.is_Matrix):
            return Event(comparisons.equation(self._value, reader.read(other), reader, reader), reader)
        if not ends and not isinstance(other, Event) and is_list(other._body):
            observations.check_repeatable(body, reader, reader)
        if ends and other._sliced()[1]:
            return Event(comparisons.equation(self._value, reader.read(other), reader, reader), reader)
        reader, (left, right), ends = aligned([self, other])
        return Event(comparisons.equation(left, right, reader, reader), reader, ends)

    def between(self, low: Value, high: Value) -> Event:
        """The event `low <= x <= high`."""
        return connected(sp.And, self._compared(">=", low), self._compared("<=", high))

    def isin(self, values: Iterable[Value] | sp.Set) -> Event:
        """The event that it is one of these values, or lies in this `range` or sympy interval."""
        is_range = isinstance(values, sp.Set | range) and not isinstance(values, sp.FiniteSet)
        if is_range and getattr(values, "step", 1) == 1:
            reader = ValueReader(self._context)
            span = reader.span(values)
            return connected(sp.And, calculated(lambda x: sets.within(x, span), Term(self._body, reader, self._ends)))
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise BadSyntax("`isin` takes a list of values", "Write, for example, `x.isin([1, 3, 5])`.")
        return connected(sp.Or, *(self == value for value in values))

    def __and__(self, other: EventLike) -> Event:
        return connected(sp.And, self, other, joins=True)

    def __or__(self, other: EventLike | tuple[EventLike, ...]) -> Event:
        return Bar(self, other)

    def __ror__(self, other: EventLike) -> Event:
        return Bar(other, self)

    __rand__ = __and__

    def __invert__(self) -> Event:
        return connected(sp.Not, self)

    def __getitem__(self, index: Number | slice | tuple[Number | slice, ...]) -> Term:
        """An item, counted from 1; `[:n]` is the first n, and `[1, 2]` an entry of a matrix."""
        reader, indices = ValueReader(self._context), index if isinstance(index, tuple) else (index,)
        if self._ends is None and (entry := extents.entry(self._body, indices, reader)) is not None:
            return Term(entry, reader)
        if len(indices) == 2 and not isinstance(indices[0], slice):
            return self[indices[0]][indices[1]]
        body, ends = self._sliced()
        if ends is None:
            raise self._has_no_items()
        if ends.groups or len(indices) != 1:
            advice = "Give a vector one index, and a matrix a row and a column. Take a slice of the sequence itself."
            raise BadSyntax(f"these indices pick nothing from {self._quoted}", advice)
        if isinstance(indices[0], slice):
            return wrapped(body, reader, ends.cut(body, indices[0], reader))
        position = reader.number(indices[0])
        slices.check_position(position, ends.high - ends.low + 1, reader)
        if self._ends is None:
            return Term(lists.item(self._body, position), reader)
        return wrapped(arithmetic.substituted(body, POSITION, ends.low + position - 1), reader)

    def __iter__(self) -> Iterator[Term]:
        return (wrapped(item, self._context) for item in self._items())

    def __len__(self) -> int:
        return len(self._items())

    def _summarized(self, name: str) -> tuple[sp.Basic, Context]:
        reader = ValueReader(self._context)
        return extents.summary(name, *self._sliced(), reader), reader

    def sum(self) -> Term:
        return Term(*self._summarized("sum"))

    def prod(self) -> Term:
        return Term(*self._summarized("product"))

    def mean(self) -> Term:
        return Term(*self._summarized("mean"))

    def var(self) -> Term:
        """The sample variance of a slice, which divides by n - 1."""
        return Term(*self._summarized("var"))

    def sd(self) -> Term:
        return Term(*self._summarized("sd"))

    def min(self) -> Term:
        return Term(*self._summarized("min"))

    def max(self) -> Term:
        return Term(*self._summarized("max"))

    def median(self) -> Term:
        """The middle value of a slice, or the average of the middle two."""
        reader = ValueReader(self._context)
        return Term(slices.sample_median(*extents.sample("median", *self._sliced(), reader), reader), reader)

    def sorted(self) -> Term:
        """The values of a slice in ascending order: `x[:n].sorted()[k]` is the k-th least."""
        return Sorted(self)

    def count(self) -> Term:
        """How many of a slice of events happen."""
        return Term(*self._summarized("count"))

    def all(self) -> Event:
        return Event(*self._summarized("all"))

    def any(self) -> Event:
        return Event(*self._summarized("any"))

    @property
    def _holds_question(self) -> bool:
        return bool(self._body.has(Query))

    def _printed(self, printer: Callable[[sp.Basic, Notation], str], dots: str) -> str:
        body = settled(self._body)
        notation = Notation(events=frozenset(self._context.scope.events), numerals=self._context.numerals)
        if self._ends is None:
            return printer(body, notation)
        corners = zip((self._ends.low, self._ends.high), self._ends.groups or (GROUP, GROUP), strict=True)
        first, last = (printer(body.xreplace({POSITION: i}).xreplace({GROUP: j}), notation) for i, j in corners)
        return f"[{first}, {dots}, {last}]"

    def __repr__(self) -> str:
        return self._printed(as_text, "...")

    def _repr_latex_(self) -> str:
        return "$" + self._printed(as_latex, r"\dots") + "$"


class Sorted(Term):
    """What `.sorted()` gives. An item is had without writing out the others."""

    def __init__(self, sample: Term) -> None:
        reader = ValueReader(sample._context)
        self._context, self._ends, self._sample = reader, None, extents.sample("sorted", *sample._sliced(), reader)

    @cached_property
    def _body(self) -> sp.Basic:
        reader = ValueReader(self._context)
        ranks = slices.slice_items(Rule(POSITION, POSITION), sp.S.One, slices.sample_size(*self._sample), reader)
        return lists.list_of([slices.order_statistic(*self._sample, rank, reader) for rank in ranks])

    def __getitem__(self, index: Number | slice | tuple[Number | slice, ...]) -> Term:
        if isinstance(index, slice | tuple):
            return super().__getitem__(index)
        reader = ValueReader(self._context)
        return Term(slices.order_statistic(*self._sample, reader.number(index), reader), reader)

    def _printed(self, printer: Callable[[sp.Basic, Notation], str], dots: str) -> str:
        first, last = (self[Term(rank, self._context)] for rank in (sp.S.One, slices.sample_size(*self._sample)))
        return f"[{first._printed(printer, dots)}, {dots}, {last._printed(printer, dots)}]"


class Event(Term):
    """Something that happens or does not. `&`, `|` and `~` are and, or and not; in arithmetic it is 1 or 0."""

    def __init__(self, body: sp.Basic, context: Context, ends: Extent | None = None) -> None:
        super().__init__(body, context, ends)
        self._place, self._is_joined = caller(), False

    @property
    def _value(self) -> sp.Basic:
        if self._ends:
            raise BadSyntax(f"{self._quoted} is many events", "Write `.all()`, `.any()` or `.count()` after it.")
        return self._body

    def _check_compared(self) -> None:
        if self._is_joined:
            raise BadSyntax("in Python `&` and `|` bind more tightly than a comparison", _BRACKETS)

    def _compared(self, sign: str, other: Input) -> Event:
        self._check_compared()
        if sign == "=" and isinstance(other, int) and other in (0, 1):
            return connected(sp.And if other else sp.Not, self)
        return super()._compared(sign, other)


class PlainEvent(Event):
    """What `event` gives: an event that has a name, and no distribution."""


class Bar(Event):
    """`left | right`, which Python reads as "or" and a book as "given". Where it is used decides which."""

    def __init__(self, left: Input, right: Input) -> None:
        self.left, self.right = left, right
        self._place, self._is_joined = caller(), True

    @cached_property
    def _either(self) -> Event:
        return connected(sp.Or, self.left, self.right, joins=True)

    _body = property(lambda self: self._either._body)
    _context = property(lambda self: self._either._context)
    _ends = property(lambda self: self._either._ends)

    def _printed(self, printer: Callable[[sp.Basic, Notation], str], dots: str) -> str:
        if isinstance(self.left, Event):
            return super()._printed(printer, dots)
        sides = ((side if isinstance(side, tuple) else [side]) for side in (self.left, self.right))
        return " | ".join(", ".join(as_term(part)._printed(printer, dots) for part in side) for side in sides)

    def two_readings(self, question: str) -> AmbiguousArgument:
        """Between two events, directly inside a question."""
        a, b = repr(self.left), repr(self.right)
        a, b = (a, b) if a.isidentifier() and b.isidentifier() else ("A", "B")
        return AmbiguousArgument(
            f'in `{question}({a} | {b})` the bar may mean "given" or "or"',
            two_readings(f"{question}({a}, given={b})", f"{question}(any_of({a}, {b}))"),
        )


def wrapped(body: sp.Basic, context: Context, ends: Extent | None = None) -> Term:
    return (Event if is_event(body) else Term)(body, context, ends)


def as_term(operand: Input, reading: floats.Reading = floats.parameter) -> Term:
    """`reading` is for a single float. Those of a list are taken as measured."""
    if isinstance(operand, Term):
        return operand
    reader, is_one = ValueReader(), isinstance(operand, str) or not isinstance(operand, Iterable)
    return Term(reader.read(operand, reading if is_one else floats.measured), reader)


def aligned(
    operands: Iterable[Input], reading: floats.Reading = floats.parameter
) -> tuple[ValueReader, list[sp.Basic], Extent | None]:
    """The operands' expressions. Slices and lists among them move together, between the ends of the first."""
    reader, bodies, sweep = ValueReader(), [], slices.Sweep(POSITION)
    for operand in operands:
        term = as_term(operand, reading)
        body, own = term._sliced()
        reader.absorb(term._context)
        bodies.append(own.joined(body, sweep, reader) if own else body)
    return reader, bodies, Extent.of(sweep)


def in_algebra(build: Callable[..., sp.Basic], *operands: Input) -> Term:
    """A function of vectors and matrices, and of a site. Beside a slice of vectors, slices go draw by draw."""
    reader, values, sweep = ValueReader(), [], slices.Sweep(POSITION)
    terms = list(map(as_term, operands))
    is_by_draw = any(term._ends and term._is_matrix for term in terms)
    for term in terms:
        reader.absorb(term._context)
        is_drawn = is_by_draw and any(draw.has(POSITION) for draw in term._body.atoms(Element, GroupElement))
        values.append(term._ends.joined(term._body, sweep, reader) if term._ends and is_drawn else term._value)
    return Term(build(*values, reader), reader, Extent.of(sweep))


def calculated(
    build: Callable[..., sp.Basic],
    *operands: Input,
    reading: floats.Reading = floats.parameter,
    head: type | None = None,
) -> Term:
    """A function of numbers. `head` says that it is their sum or their product."""
    reader, bodies, ends = aligned(operands, reading)
    if any(map(is_list, bodies)):
        raise BadSyntax(
            "this takes numbers and vectors, not lists of vectors",
            "Pick one row or component; for a matrix write `@` or `.inv()`.",
        )
    numbers = [as_number(body, reader) for body in bodies]
    value = build(*numbers)
    if not is_event(value):
        value = uncancelled(value, numbers, lambda symbol: symbol in reader.scope.random, head)
    return wrapped(value, reader, ends)


def connected(build: Callable[..., sp.Basic], *operands: Input, joins: bool = False) -> Event:
    """A function of events. With `joins` it was written with an operator, whose operands may have been misread."""
    for operand in operands:
        if not isinstance(operand, Operand | sp.logic.boolalg.Boolean):
            raise BadSyntax(f"{operand!r} is not an event", _BRACKETS)
    reader, bodies, ends = aligned(operands, floats.threshold)
    event = Event(build(*(as_event(body, reader) for body in bodies)), reader, ends)
    event._is_joined = joins
    return event
