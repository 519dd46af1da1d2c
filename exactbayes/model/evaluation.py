"""Expressions compiled to Python functions: the inner loop of every finite table.

They work on native values: an int, an fmpq, or a `NativeLabel` for a label. Each node becomes a closure.
Where a value is not rational, sympy takes over for that row. `compiled(x/2 + 1, [x])((3,))` is `fmpq(5, 2)`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, reduce
from math import comb, prod
from typing import Any, TypeAlias, TypeVar

import sympy as sp
from flint import fmpq, fmpz

from exactbayes import limits
from exactbayes.calculus.algebra.exact import check_power, to_fmpq, to_rational
from exactbayes.calculus.algebra.nodes import Choice, Data, InertNode, Item, Label, Lookup, Whole
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.calculus.proving.domains import NOT_REAL, Domains, put_in
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.errors import ExactBayesError

T = TypeVar("T")
Exact: TypeAlias = int | fmpq
Row = tuple[Any, ...]
Function = Callable[[Row], Any]


class NativeLabel:
    """A label, compared by identity. Arithmetic on it is a TypeError."""

    def __init__(self, value: sp.Expr) -> None:
        self.value = value


UNDEFINED = NativeLabel(sp.nan)
"""What 1/0 or a missing entry gives. It matters only in a row of positive weight."""


class Inexact(Exception):
    """The value is not rational, so sympy must hold it."""


class TableMass(InertNode):
    """The weight that a table gives a tuple of values: `Mass(values, keys, weights)`, 0 if it has no such key."""

    def __new__(cls, values: sp.Tuple, keys: sp.Tuple, weights: sp.Tuple) -> sp.Expr:
        if all(map(is_plain, values)):
            return weights[keys.args.index(values)] if values in keys.args else sp.S.Zero
        return super().__new__(cls, values, keys, weights)


def is_plain(value: sp.Basic) -> bool:
    """Whether it is a rational or a label, and so has a native value."""
    return bool(value.is_Rational) or isinstance(value, Label)


@cache
def _word(label: Label) -> NativeLabel:
    return NativeLabel(label)


def native(value: sp.Basic) -> Any:
    if value.is_Rational:
        return value.p if value.q == 1 else to_fmpq(value)
    if isinstance(value, Label):
        return _word(value)
    raise Inexact


def symbolic(value: Any) -> sp.Basic:
    if isinstance(value, NativeLabel):
        return value.value
    if isinstance(value, bool):
        return sp.true if value else sp.false
    return value if isinstance(value, sp.Basic) else to_rational(value)


def whole_as_int(value: Any) -> Any:
    """A whole fmpq as an int, which is quicker to hash."""
    return int(value.p) if type(value) is fmpq and value.q == 1 else value


def fixed_values(condition: sp.Basic) -> dict[sp.Symbol, Any] | None:
    """The value of each symbol, if the condition does nothing but fix some, as a row of a network's table does."""
    parts = list(conjuncts([condition]))
    equations = (part.args for part in parts if isinstance(part, sp.Eq))
    fixed = {symbol: native(value) for symbol, value in equations if symbol.is_Symbol and is_plain(value)}
    return fixed if len(fixed) == len(parts) else None


def compiled(expression: sp.Basic, symbols: Sequence[sp.Symbol]) -> Function:
    """A function of one native value for each symbol.

    It gives a native value or a bool; a sympy expression where that is not enough; or UNDEFINED.
    """
    return _compiled(expression, tuple(symbols))


@lru_cache(maxsize=4096)
def _compiled(expression: sp.Basic, symbols: tuple[sp.Symbol, ...]) -> Function:
    def slowly(row: Row) -> Any:
        value = put_in(expression, dict(zip(symbols, map(symbolic, row), strict=True)))
        if value is sp.true or value is sp.false:
            return bool(value)
        if is_plain(value):
            return native(value)
        return UNDEFINED if value.has(*NOT_REAL) else value

    try:
        quickly = _build(expression, {symbol: position for position, symbol in enumerate(symbols)})
    except Inexact:
        quickly = slowly

    def evaluate(row: Row) -> Any:
        try:
            try:
                return whole_as_int(quickly(row))
            except Inexact:
                return slowly(row)
        except (TypeError, ZeroDivisionError, LookupError, AttributeError):
            return UNDEFINED
        except ExactBayesError as error:
            if error.kind == "limit":
                raise
            return UNDEFINED

    return evaluate


def is_native(expression: sp.Basic, symbols: Sequence[sp.Symbol]) -> bool:
    """Whether rationals and labels for these symbols make the expression one too, roots aside."""
    try:
        _build(expression, dict.fromkeys(symbols, 0))
    except Inexact:
        return False
    return True


def _build(node: sp.Basic, positions: dict[sp.Symbol, int]) -> Function:
    if node.is_Symbol:
        if node not in positions:
            raise Inexact
        return operator.itemgetter(positions[node])
    if not node.args and not isinstance(node, sp.Tuple):
        constant = _constant(node)
        return lambda row: constant
    if isinstance(node, Lookup | TableMass):
        return _look_up(node, positions)
    if node.is_Pow and node.exp.is_Rational and not node.exp.is_Integer:
        raise Inexact
    kind = type(node)
    if kind not in OPERATIONS and kind not in (Choice, sp.And, sp.Or):
        raise Inexact
    arguments = node.args
    if kind in (sp.And, sp.Or) and any(side.args for argument in arguments for side in argument.args):
        arguments = Domains().in_order(arguments)  # one part may guard another
    parts = [_build(argument, positions) for argument in arguments]
    if kind is Choice:
        condition, then, otherwise = parts
        return lambda row: then(row) if condition(row) else otherwise(row)
    if kind is sp.And:
        return reduce(lambda first, second: lambda row: first(row) and second(row), _grouped(parts, all))
    if kind is sp.Or:
        return reduce(lambda first, second: lambda row: first(row) or second(row), _grouped(parts, any))
    operation = OPERATIONS[kind]
    if len(parts) == 2:
        left, right = parts
        operation = PAIRWISE.get(kind, operation)
        return lambda row: operation(left(row), right(row))
    return lambda row: operation(*[part(row) for part in parts])


def _grouped(parts: list[Function], combine: Callable[[Iterable[bool]], bool]) -> list[Function]:
    """The parts, or one function for many: nested closures are the quickest for a few, and too deep for more."""
    return parts if len(parts) < 10 else [lambda row: combine(part(row) for part in parts)]


def _constant(node: sp.Basic) -> Any:
    if node is sp.true or node is sp.false:
        return bool(node)
    return tuple(map(native, node.values)) if isinstance(node, Data) else native(node)


def _look_up(node: Lookup | TableMass, positions: dict[sp.Symbol, int]) -> Function:
    key = _build(node.args[0], positions)
    entries = {_build(listed, {})(()): _build(value, positions) for listed, value in zip(*node.args[1:], strict=True)}
    if isinstance(node, Lookup):
        return lambda row: entries[key(row)](row)
    return lambda row: entries.get(key(row), _zero)(row)


def _zero(row: Row) -> int:
    return 0


def _whole(value: Exact) -> int:
    if value.denominator != 1:
        raise Inexact
    return int(value.numerator)


def _power(base: Exact, exponent: Exact) -> Exact:
    if not isinstance(exponent, int):
        exponent = _whole(exponent)
    if not -1000 < exponent < 1000:
        check_power(base, exponent)
    return base**exponent if 0 <= exponent < 1000 else fmpq(base) ** exponent


def _gamma(argument: Exact) -> int:
    below = _whole(argument) - 1
    if below < 0:
        raise ZeroDivisionError
    limits.check("digits", below * below.bit_length() // 4, "a factorial")
    return int(fmpz.fac_ui(below))


def _choose(top: Exact, bottom: Exact) -> int:
    n, k = _whole(top), _whole(bottom)
    if n < 0:
        raise Inexact
    if not 0 <= k <= n:
        return 0
    if n < 200:
        return comb(n, k)
    k = min(k, n - k)
    if k > 10_000:
        limits.check("digits", k * (n // k).bit_length() // 3, "a binomial coefficient")
    return int(fmpz.bin_uiui(n, k) if n < 2**62 else fmpz(n - k + 1).rising(k) // fmpz.fac_ui(k))


def _beta(a: Exact, b: Exact) -> fmpq:
    a, b = _whole(a), _whole(b)
    return fmpq(1, (a + b - 1) * _choose(a + b - 2, a - 1))


def _floor(value: Exact) -> int:
    return int(value.numerator // value.denominator)


def _item(items: Row, index: Exact) -> Any:
    if index.denominator != 1 or index < 1:
        raise IndexError
    return items[int(index) - 1]


def _equal(left: object, right: object) -> bool:
    if left is UNDEFINED or right is UNDEFINED:
        raise TypeError
    return bool(left == right)


OPERATIONS: dict[type, Callable[..., Any]] = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: prod(factors),
    sp.Pow: _power,
    sp.Min: min,
    sp.Max: max,
    sp.Abs: abs,
    sp.floor: _floor,
    sp.ceiling: lambda value: -_floor(-value),
    sp.Mod: lambda value, modulus: value - modulus * _floor(fmpq(value) / modulus),
    sp.Tuple: lambda *items: tuple(map(whole_as_int, items)),
    sp.Eq: _equal,
    sp.Ne: lambda left, right: not _equal(left, right),
    sp.Lt: operator.lt,
    sp.Le: operator.le,
    sp.Gt: operator.gt,
    sp.Ge: operator.ge,
    sp.Not: operator.not_,
    Whole: lambda value: value.denominator == 1,
    Item: _item,
    GammaFn: _gamma,
    BetaFn: _beta,
    Choose: _choose,
}
PAIRWISE: dict[type, Callable[..., Any]] = {sp.Add: operator.add, sp.Mul: operator.mul}


def balanced(values: list[T], combine: Callable[[T, T], T]) -> T:
    """All the values combined, neighbours first, so that long numbers meet only at the end."""
    while len(values) > 1:
        pairs = list(map(combine, values[::2], values[1::2]))
        values = pairs + values[2 * len(pairs) :]
    return values[0]
