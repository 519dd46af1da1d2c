"""Random variables, events and slices, with their operators."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import sympy as sp

from exactbayes import limits
from exactbayes.api import floats
from exactbayes.api.context import Context, caller
from exactbayes.api.intake import Intake, quoted
from exactbayes.api.operands import Input, NotAValue, Operand
from exactbayes.calculus.algebra.nodes import fresh, indicator
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.cancelling import uncancelled
from exactbayes.elaborate.names import two_readings
from exactbayes.elaborate.scope import is_event, is_list, items_of
from exactbayes.errors import AmbiguousArgument, BadSyntax
from exactbayes.language import indexing, lists
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Aggregate, Element, Summary
from exactbayes.render.formulas.notation import Notation
from exactbayes.render.formulas.printing import as_latex, as_text

POSITION = fresh("i")
"""Runs over a slice."""
Ends = tuple[sp.Expr, sp.Expr]
_FLOOR, _ = arithmetic.FUNCTIONS["floor"]
_BRACKETS = "Put each comparison in brackets: `(x > 0) & (y == 1)`."


def _operators(operation: Callable[[Input, Input], Term]) -> tuple[Callable[[Term, Input], Term], ...]:
    return lambda self, other: operation(self, other), lambda self, other: operation(other, self)


def _comparison(sign: str) -> Callable[[Term, Input], Event]:
    return lambda self, other: self._compared(sign, other)


def _power(base: Input, exponent: Input) -> Term:
    return calculated(arithmetic.raised, base, exponent)


def _sum(left: Input, right: Input) -> Term:
    return calculated(lambda *terms: arithmetic.add(terms), left, right, head=sp.Add)


def _product(left: Input, right: Input) -> Term:
    return calculated(lambda *factors: arithmetic.multiply(factors), left, right, head=sp.Mul)


def _quotient(dividend: Input, divisor: Input) -> Term:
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
        if self._ends is None:
            if not is_list(self._body):
                raise NotAValue(f"{self._quoted} is one value, so it has no items", "Make a sequence with `iid`.")
            return items_of(self._body)
        low, high = self._ends
        if not (length := high - low + 1).is_Integer:
            raise NotAValue("a slice of unknown length cannot be written out", "Summarize it, as with `.sum()`.")
        limits.check("variables", length.p, "this slice")
        return [arithmetic.substituted(self._body, POSITION, low + step) for step in range(length.p)]

    def _sliced(self) -> tuple[sp.Basic, Ends | None]:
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

    def __matmul__(self, other: Input) -> Term:
        """The dot product."""
        return calculated(operator.mul, self, other).sum()

    __rmatmul__ = __matmul__

    def __eq__(self, other: Input) -> Event:  # type: ignore[override]
        return self._compared("=", other)

    def __ne__(self, other: Input) -> Event:  # type: ignore[override]
        return connected(sp.Not, self._compared("=", other))

    def _compared(self, sign: str, other: Input) -> Event:
        if isinstance(other, Event):
            other._check_compared()
        intake, (body, ends) = Intake(self._context), self._sliced()
        if sign != "=":
            relation = partial(arithmetic.relation, sign)
            return connected(sp.And, calculated(relation, self, other, reading=floats.threshold))
        if not isinstance(other, Term):
            other = Term(intake.key(body, other, floats.measured if ends else floats.threshold), intake)
        if body.is_Symbol and not ends and not isinstance(other, Event) and is_list(other._body):
            advice = (
                f'For repeated draws make it with `iid("{body}", ...)`; for any of several values write `.isin([...])`.'
            )
            raise BadSyntax(f"{self._quoted} is one value, but this is a list", advice)
        if ends and other._sliced()[1]:
            return Event(equation(intake, self._value, intake.read(other)), intake)
        intake, (left, right), ends = aligned([self, other])
        return Event(equation(intake, left, right), intake, ends)

    def between(self, low: Input, high: Input) -> Event:
        """The event `low <= x <= high`."""
        return connected(sp.And, self._compared(">=", low), self._compared("<=", high))

    def isin(self, values: Input) -> Event:
        """The event that it is one of these values, or lies in this `range` or sympy interval."""
        if (
            isinstance(values, sp.Set | range)
            and not isinstance(values, sp.FiniteSet)
            and getattr(values, "step", 1) == 1
        ):
            intake = Intake(self._context)
            span = intake.span(values)
            return connected(sp.And, calculated(lambda x: lists.within(x, span), Term(self._body, intake, self._ends)))
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise BadSyntax("`isin` takes a list of values", "Write, for example, `x.isin([1, 3, 5])`.")
        return connected(sp.Or, *(self == value for value in values))

    def __and__(self, other: Input) -> Event:
        return connected(sp.And, self, other, joins=True)

    def __or__(self, other: Input) -> Event:
        return Bar(self, other)

    def __ror__(self, other: Input) -> Event:
        return Bar(other, self)

    __rand__ = __and__

    def __invert__(self) -> Event:
        return connected(sp.Not, self)

    def __getitem__(self, index: Input) -> Term:
        """An item, counted from 1; `[:n]` is the first n."""
        intake, (body, ends) = Intake(self._context), self._sliced()
        low, high = ends or self._items()
        if isinstance(index, slice):
            last = low + first_few(intake, index) - 1
            if (last - high).is_positive:
                raise BadSyntax(f"{self._quoted} has only {high - low + 1} items", "Take fewer.")
            return wrapped(body, intake, (low, last))
        position = intake.number(index)
        if position.is_Number and (
            position < 1 or not position.is_Integer or (position - (high - low + 1)).is_positive
        ):
            advice = "Items count from 1, as in a book: the first is `[1]`. Or unpack them: `a, b, c = p`."
            raise BadSyntax(f"{self._quoted} has no item {position}", advice)
        if self._ends is None:
            return Term(lists.item(self._body, position), intake)
        return wrapped(arithmetic.substituted(body, POSITION, low + position - 1), intake)

    def __iter__(self) -> Iterator[Term]:
        return (wrapped(item, self._context) for item in self._items())

    def __len__(self) -> int:
        return len(self._items())

    def _summary(self, name: str) -> Term:
        intake, (body, ends) = Intake(self._context), self._sliced()
        if ends is None:
            asked = {"mean": "E", "var": "Var", "sd": "SD"}.get(name)
            advice = f"For a random variable ask `given(...).{asked}(x)`." if asked else "Take a slice: `x[:5]`."
            raise BadSyntax(f"`.{name}()` summarizes a slice or a vector, but {self._quoted} is one value", advice)
        if is_list(body):
            raise BadSyntax(f"`.{name}()` summarizes numbers, not vectors", "Pick a component: `y.component(2)[:5]`.")
        body, length = intake.numeric(body), ends[1] - ends[0] + 1
        drawn = any(draw.index.has(POSITION) for draw in body.atoms(Element))
        if length.is_Integer and (not drawn or length.p < (2 if name in ("var", "sd") else 1)):
            return Term(indexing.of_values(name, [intake.numeric(item) for item in self._items()]), intake)
        return Term(Aggregate(Summary(name), body, POSITION, *ends), intake)

    def sum(self) -> Term:
        return self._summary("sum")

    def prod(self) -> Term:
        return self._summary("product")

    def mean(self) -> Term:
        return self._summary("mean")

    def var(self) -> Term:
        """The sample variance of a slice, which divides by n - 1."""
        return self._summary("var")

    def sd(self) -> Term:
        return self._summary("sd")

    def min(self) -> Term:
        return self._summary("min")

    def max(self) -> Term:
        return self._summary("max")

    def count(self) -> Term:
        """How many of a slice of events happen."""
        return connected(sp.And, self).sum()

    def all(self) -> Event:
        return (~self).sum() == 0

    def any(self) -> Event:
        return self.count() != 0

    @property
    def _holds_question(self) -> bool:
        return bool(self._body.has(Query))

    def _printed(self, printer: Callable[[sp.Basic, Notation], str], dots: str) -> str:
        events = frozenset(event for known in self._context.declarations for event in known.part.events)
        ends = [self._body.xreplace({POSITION: end}) for end in self._ends or ()]
        texts = [
            printer(part, Notation(events=events, spellings=self._context.spellings)) for part in ends or [self._body]
        ]
        return f"[{texts[0]}, {dots}, {texts[1]}]" if ends else texts[0]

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
            return self if other else connected(sp.Not, self)
        return super()._compared(sign, other)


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
) -> tuple[Intake, list[sp.Basic], Ends | None]:
    """The operands' expressions. Slices and lists among them move together, between the ends of the first."""
    intake, bodies, ends = Intake(), [], None
    for operand in operands:
        if not isinstance(operand, Term):
            is_one = isinstance(operand, str) or not isinstance(operand, Iterable)
            operand = Term(intake.read(operand, reading if is_one else floats.measured), Context())
        body, own = operand._sliced()
        intake.absorb(operand._context)
        ends = ends or own
        if own and ends and own != ends:
            if own[1] - own[0] != ends[1] - ends[0]:
                raise BadSyntax("these slices or lists differ in length", "Give them the same length.")
            body = body.xreplace({POSITION: POSITION + own[0] - ends[0]})
        bodies.append(body)
    return intake, bodies, ends


def calculated(
    build: Callable[..., sp.Basic],
    *operands: Input,
    reading: floats.Reading = floats.parameter,
    head: type | None = None,
) -> Term:
    """A function of numbers. `head` says that it is their sum or their product."""
    intake, bodies, ends = aligned(operands, reading)
    if any(map(is_list, bodies)):
        raise BadSyntax("arithmetic takes numbers and vectors, not lists of vectors", "Pick one row or component.")
    numbers = [intake.numeric(body) for body in bodies]
    value = build(*numbers)
    if not is_event(value):
        value = uncancelled(value, numbers, lambda symbol: symbol in intake.scope().random, head)
    return wrapped(value, intake, ends)


def connected(build: Callable[..., sp.Basic], *operands: Input, joins: bool = False) -> Event:
    """A function of events. With `joins` it was written with an operator, whose operands may have been misread."""
    for operand in operands:
        if not isinstance(operand, Operand | sp.logic.boolalg.Boolean):
            raise BadSyntax(f"{operand!r} is not an event", _BRACKETS)
    intake, bodies, ends = aligned(operands, floats.threshold)
    event = Event(build(*map(intake.as_event, bodies)), intake, ends)
    event._is_joined = joins
    return event


def equation(intake: Intake, left: sp.Basic, right: sp.Basic) -> sp.Basic:
    if is_list(left) != is_list(right) or (is_list(left) and len(items_of(left)) != len(items_of(right))):
        raise BadSyntax(f"{quoted(left)} and {quoted(right)} differ in length", "Give both sides the same length.")
    if is_list(left):
        limits.check("terms", len(items_of(left)), "this comparison")
        return sp.And(*(equation(intake, *pair) for pair in zip(items_of(left), items_of(right), strict=True)))
    left, right = (indicator(side) if is_event(side) else side for side in (left, right))
    intake.check_possible(left, [right])
    return arithmetic.relation("=", left, right)


def first_few(intake: Intake, index: slice) -> sp.Expr:
    """The n of `[:n]`: the one slice that means the same in Python and in a book."""
    if index.start is not None or index.step is not None or index.stop is None:
        low, high = (default if end is None else end for end, default in ((index.start, 1), (index.stop, "n")))
        raise AmbiguousArgument(
            "Python's slices count from 0 and leave out their end, but draws and items count from 1",
            f"Write `x[:n]` for the first n, or `x.draws({low or 1}, {high})` for a run with both ends in it.",
        )
    count = intake.number(index.stop)
    if count.is_Number and not (count.is_Integer and count >= 0):
        raise BadSyntax("a slice holds a whole number of items", "Write, for example, `x[:5]`.")
    return count
