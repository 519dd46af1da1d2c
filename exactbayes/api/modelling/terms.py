"""Random variables, events and slices, with their operators."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import sympy as sp

from exactbayes.api.values import floats
from exactbayes.api.values.context import Context, caller
from exactbayes.api.values.operands import EventLike, Input, Number, Operand, Value
from exactbayes.api.values.python_advice import NotAValue
from exactbayes.api.values.value_reader import ValueReader
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.elaborate import arithmetic, comparisons, lists, observations, sets, slices
from exactbayes.elaborate.cancelling import replaced, uncancelled
from exactbayes.elaborate.coercions import as_event, as_number
from exactbayes.elaborate.names import two_readings
from exactbayes.elaborate.queries import settled
from exactbayes.elaborate.scope import Rule, is_event, is_list, items_of
from exactbayes.elaborate.slices import Ends
from exactbayes.errors import AmbiguousArgument, BadSyntax
from exactbayes.model.questions import Query
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.printing import as_latex, as_text

POSITION = fresh("i")
"""Runs over a slice."""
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
    return calculated(lambda *terms: arithmetic.add(terms), left, right, head=sp.Add)


def _product(left: Value, right: Value) -> Term:
    return calculated(lambda *factors: arithmetic.multiply(factors), left, right, head=sp.Mul)


def _quotient(dividend: Value, divisor: Value) -> Term:
    """In two steps, so that a divisor which cancels still may not be 0."""
    return _product(dividend, _power(divisor, -1))


class Term(Operand):
    """A random variable, or an expression in some: a number, a label, a vector or a slice.

    Arithmetic gives another, item by item for a vector or a slice; a comparison gives an `Event`.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, body: sp.Basic, context: Context, ends: Ends | None = None) -> None:
        """With `ends`, it is the slice of `body` as `POSITION` runs between them."""
        self._body, self._context, self._ends = body, context, ends

    @property
    def _value(self) -> sp.Basic:
        return self._body if self._ends is None else lists.list_of(self._items())

    def _items(self) -> Sequence[sp.Basic]:
        if self._ends:
            return slices.slice_items(Rule(POSITION, self._body), *self._ends, ValueReader(self._context))
        if not is_list(self._body):
            raise self._has_no_items()
        return items_of(self._body)

    def _has_no_items(self) -> NotAValue:
        return NotAValue(f"{self._quoted} is one value, so it has no items", "Make a sequence with `iid`.")

    def _sliced(self) -> tuple[sp.Basic, Ends | None]:
        """Its term at `POSITION`, and the ends of that if it is a slice or a vector."""
        if self._ends is None and is_list(self._body):
            return lists.item(self._body, POSITION), (sp.S.One, sp.Integer(len(items_of(self._body))))
        return self._body, self._ends

    __add__, __radd__ = _operators(_sum)
    __sub__, __rsub__ = _operators(lambda a, b: _sum(a, calculated(operator.neg, b)))
    __mul__, __rmul__ = _operators(_product)
    __truediv__, __rtruediv__ = _operators(_quotient)
    __floordiv__, __rfloordiv__ = _operators(lambda a, b: calculated(_FLOOR, _quotient(a, b)))
    __mod__, __rmod__ = _operators(lambda a, b: calculated(arithmetic.modulo, a, b))
    __pow__, __rpow__ = _operators(_power)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))

    def __neg__(self) -> Term:
        return calculated(operator.neg, self)

    def __pos__(self) -> Term:
        return self

    def __abs__(self) -> Term:
        return calculated(sp.Abs, self)

    def __matmul__(self, other: Value) -> Term:
        """The dot product."""
        return calculated(operator.mul, self, other).sum()

    __rmatmul__ = __matmul__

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

    def __getitem__(self, index: Number | slice) -> Term:
        """An item, counted from 1; `[:n]` is the first n."""
        reader, (body, ends) = ValueReader(self._context), self._sliced()
        if ends is None:
            raise self._has_no_items()
        low, high = ends
        if isinstance(index, slice):
            count = first_few(reader, index)
            if count.is_positive:
                slices.check_position(count, high - low + 1, reader)
            return wrapped(body, reader, slices.slice_ends(Rule(POSITION, body), low, low + count - 1, reader, reader))
        position = reader.number(index)
        slices.check_position(position, high - low + 1, reader)
        if self._ends is None:
            return Term(lists.item(self._body, position), reader)
        return wrapped(arithmetic.substituted(body, POSITION, low + position - 1), reader)

    def __iter__(self) -> Iterator[Term]:
        return (wrapped(item, self._context) for item in self._items())

    def __len__(self) -> int:
        return len(self._items())

    def _summarized(self, name: str) -> tuple[sp.Basic, Context]:
        reader, (body, ends) = ValueReader(self._context), self._sliced()
        return slices.summary(name, body, slices.Sweep(POSITION, ends), reader, reader), reader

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
        first, last = (printer(body.xreplace({POSITION: end}), notation) for end in self._ends)
        return f"[{first}, {dots}, {last}]"

    def __repr__(self) -> str:
        return self._printed(as_text, "...")

    def _repr_latex_(self) -> str:
        return "$" + self._printed(as_latex, r"\dots") + "$"


class Event(Term):
    """Something that happens or does not. `&`, `|` and `~` are and, or and not; in arithmetic it is 1 or 0."""

    def __init__(self, body: sp.Basic, context: Context, ends: Ends | None = None) -> None:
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

    def two_readings(self, question: str) -> AmbiguousArgument:
        """Between two events, directly inside a question."""
        a, b = repr(self.left), repr(self.right)
        a, b = (a, b) if a.isidentifier() and b.isidentifier() else ("A", "B")
        return AmbiguousArgument(
            f'in `{question}({a} | {b})` the bar may mean "given" or "or"',
            two_readings(f"{question}({a}, given={b})", f"{question}(any_of({a}, {b}))"),
        )


def wrapped(body: sp.Basic, context: Context, ends: Ends | None = None) -> Term:
    return (Event if is_event(body) else Term)(body, context, ends)


def aligned(
    operands: Iterable[Input], reading: floats.Reading = floats.parameter
) -> tuple[ValueReader, list[sp.Basic], Ends | None]:
    """The operands' expressions. Slices and lists among them move together, between the ends of the first."""
    reader, bodies, sweep = ValueReader(), [], slices.Sweep(POSITION)
    for operand in operands:
        if not isinstance(operand, Term):
            is_one = isinstance(operand, str) or not isinstance(operand, Iterable)
            operand = Term(reader.read(operand, reading if is_one else floats.measured), Context())
        body, own = operand._sliced()
        reader.absorb(operand._context)
        index = sweep.join(*own, reader) if own else POSITION
        bodies.append(body if index == POSITION else replaced(body, {POSITION: index}))
    return reader, bodies, sweep.ends


def calculated(
    build: Callable[..., sp.Basic],
    *operands: Input,
    reading: floats.Reading = floats.parameter,
    head: type | None = None,
) -> Term:
    """A function of numbers. `head` says that it is their sum or their product."""
    reader, bodies, ends = aligned(operands, reading)
    if any(map(is_list, bodies)):
        raise BadSyntax("arithmetic takes numbers and vectors, not lists of vectors", "Pick one row or component.")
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


def first_few(reader: ValueReader, index: slice) -> sp.Expr:
    """The n of `[:n]`: the one slice that means the same in Python and in a book."""
    if index.start is not None or index.step is not None or index.stop is None:
        low, high = (default if end is None else end for end, default in ((index.start, 1), (index.stop, "n")))
        raise AmbiguousArgument(
            "Python's slices count from 0 and leave out their end, but draws and items count from 1",
            f"Write `x[:n]` for the first n, or `x.draws({low or 1}, {high})` for a run with both ends in it.",
        )
    return reader.number(index.stop)
