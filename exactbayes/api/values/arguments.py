"""What a user's function is called with, where a random variable will not do.

Python's and sympy's own objects would go wrong in silence: `1 - Fraction(7, 10) <= 0.3` is false, and so is `k == 0`
for a sympy symbol. `Exact` is a value that reads each float it meets as the library does. `Unknown` is a symbol whose
comparisons are conditions, which `if` refuses and `sympy.Piecewise` takes.
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn

import sympy as sp

from exactbayes.api.values import floats
from exactbayes.api.values.operands import Input, refuse_caret
from exactbayes.calculus.algebra.nodes import Label
from exactbayes.elaborate import arithmetic

Method = Callable[[Any, Any], Any]


@dataclass
class Uses:
    """What one call does with its exact values. In a dict or a set, a value has the hash of `hashed_as` of it."""

    hashed_as: Callable[[Fraction], object] = Fraction
    is_hashed: bool = False
    took_float: bool = False


USES: ContextVar[Uses] = ContextVar("uses")


class Truth(int):
    """True or false, with the `~` that events have. Python's own `~True` is -2."""

    def __invert__(self) -> Truth:
        return Truth(not self)

    def __and__(self, other: Any) -> Any:
        return Truth(self and other) if isinstance(other, Truth | bool) else int(self) & other

    def __or__(self, other: Any) -> Any:
        return Truth(self or other) if isinstance(other, Truth | bool) else int(self) | other

    __rand__, __ror__ = __and__, __or__

    def __repr__(self) -> str:
        return repr(bool(self))


class LabelValue(str):
    """A label."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> Any:
        return Truth(str(self) == other) if isinstance(other, str) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return Truth(str(self) != other) if isinstance(other, str) else NotImplemented


class Components(tuple[Any, ...]):
    """The value of a vector. It counts from 1, as the variable does."""

    def __getitem__(self, position: Any) -> Any:
        if not 1 <= position <= len(self):
            raise IndexError(f"components count from 1 to {len(self)}")
        return super().__getitem__(operator.index(position) - 1)


def _plain(number: Input, reading: floats.Reading) -> Fraction | float | None:
    """A real number as the library reads it; None for anything else, which then has its own say."""
    if isinstance(number, numbers.Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, Decimal):
        return Fraction(number) if number.is_finite() else float(number)
    if isinstance(number, numbers.Real):
        return Fraction(reading(number)) if math.isfinite(number) else float(number)
    return None


def _kept(result: Any) -> Any:
    """Exact again, if it is rational."""
    if isinstance(result, tuple):
        return tuple(map(_kept, result))
    return Exact(int(result.numerator), int(result.denominator)) if isinstance(result, numbers.Rational) else result


def _arithmetic(combine: Method) -> tuple[Method, Method]:
    def forward(self: Exact, other: Input) -> Any:
        number = _plain(other, floats.parameter)
        return NotImplemented if number is None else _kept(combine(Fraction(self), number))

    def backward(self: Exact, other: Input) -> Any:
        number = _plain(other, floats.parameter)
        return NotImplemented if number is None else _kept(combine(number, Fraction(self)))

    return forward, backward


def _comparison(compare: Method) -> Method:
    def method(self: Exact, other: Input) -> Any:
        number = _plain(other, floats.threshold)
        return NotImplemented if number is None else Truth(compare(Fraction(self), number))

    return method


def _power(base: Fraction | float, exponent: Fraction | float) -> Any:
    if isinstance(base, float) or isinstance(exponent, float):
        return base**exponent
    return arithmetic.power(*(sp.Rational(part.numerator, part.denominator) for part in (base, exponent)))


def _on_bits(combine: Method) -> tuple[Method, Method]:
    return _arithmetic(lambda left, right: combine(operator.index(Exact(left)), operator.index(Exact(right))))


class Exact(Fraction):
    """A value that meets `0.3` as the 3/10 that was typed, and stays exact in arithmetic. A whole one can count."""

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __divmod__, __rdivmod__ = _arithmetic(divmod)  # type: ignore[assignment]
    __pow__, __rpow__ = _arithmetic(_power)
    __and__, __rand__ = _on_bits(operator.and_)
    __or__, __ror__ = _on_bits(operator.or_)
    __lshift__, __rlshift__ = _on_bits(operator.lshift)
    __rshift__, __rrshift__ = _on_bits(operator.rshift)
    __xor__ = __rxor__ = refuse_caret
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self) -> Exact:
        return Exact(-self.numerator, self.denominator)

    def __pos__(self) -> Exact:
        return self

    def __abs__(self) -> Exact:
        return Exact(abs(self.numerator), self.denominator)

    def __round__(self, digits: Any = None) -> Any:
        return _kept(round(Fraction(self), digits))

    def __floor__(self) -> Any:
        return Exact(self.numerator // self.denominator)

    def __ceil__(self) -> Any:
        return Exact(-(-self.numerator // self.denominator))

    def __index__(self) -> int:
        if self.denominator != 1:
            raise TypeError(f"{self} is not a whole number")
        return self.numerator

    def __float__(self) -> float:
        USES.get(Uses()).took_float = True
        return self.numerator / self.denominator

    def __hash__(self) -> int:  # type: ignore[override]
        uses = USES.get(Uses())
        uses.is_hashed = True
        return hash(uses.hashed_as(Fraction(self)))

    def __format__(self, form: str) -> str:
        return format(self.numerator if self.denominator == 1 else self.numerator / self.denominator, form)

    def __str__(self) -> str:
        decimal = format(self)
        return decimal if Fraction(decimal) == Fraction(self) else str(Fraction(self))

    def __getattr__(self, name: str) -> Any:
        """What sympy's numbers can say of themselves, such as `is_even`."""
        if not name.startswith("is_"):
            raise AttributeError(f"an exact number has no `{name}`")
        return getattr(sp.Rational(self.numerator, self.denominator), name)

    def is_integer(self) -> bool:
        return self.denominator == 1

    def bit_length(self) -> int:
        return operator.index(self).bit_length()

    def bit_count(self) -> int:
        return operator.index(self).bit_count()


def argument(value: sp.Basic) -> Input:
    """What a function gets for one of a variable's values."""
    if isinstance(value, Label):
        return LabelValue(value.name)
    if isinstance(value, sp.Tuple):
        return Components(map(argument, value))
    return Exact(value.p, value.q) if value.is_Rational else value


def _symbolic(combine: Method) -> tuple[Method, Method]:
    def kept(result: Any) -> Any:
        return Unknown(result) if isinstance(result, sp.Expr) else result

    return (
        lambda self, other: kept(combine(self.formula, _formula(other))),
        lambda self, other: kept(combine(_formula(other), self.formula)),
    )


def _formula(value: Input) -> Input:
    return value.formula if isinstance(value, Unknown) else value


def _condition(relate: Method, fallback: Method) -> Method:
    def method(self: Unknown, other: Input) -> Any:
        if isinstance(other, str):
            raise TypeError("a symbol cannot be compared with a word")
        is_number = isinstance(other, Unknown | sp.Expr | numbers.Number)
        return relate(self.formula, _formula(other)) if is_number else fallback(self.formula, other)

    return method


class Unknown:
    """A formula in a symbol, which sympy's functions take as they would the formula."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, formula: sp.Expr) -> None:
        self.formula = formula

    def _sympy_(self) -> sp.Expr:
        return self.formula

    __add__, __radd__ = _symbolic(operator.add)
    __sub__, __rsub__ = _symbolic(operator.sub)
    __mul__, __rmul__ = _symbolic(operator.mul)
    __truediv__, __rtruediv__ = _symbolic(operator.truediv)
    __floordiv__, __rfloordiv__ = _symbolic(operator.floordiv)
    __mod__, __rmod__ = _symbolic(operator.mod)
    __pow__, __rpow__ = _symbolic(operator.pow)
    __xor__ = __rxor__ = refuse_caret
    __eq__, __ne__ = _condition(sp.Eq, operator.eq), _condition(sp.Ne, operator.ne)
    __lt__, __le__ = _condition(sp.Lt, operator.lt), _condition(sp.Le, operator.le)
    __gt__, __ge__ = _condition(sp.Gt, operator.gt), _condition(sp.Ge, operator.ge)

    def __neg__(self) -> Unknown:
        return Unknown(-self.formula)

    def __pos__(self) -> Unknown:
        return self

    def __abs__(self) -> Unknown:
        return Unknown(abs(self.formula))

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbol is neither true nor false")

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "is_")):  # `k.is_even` would be None, and so false
            raise AttributeError(f"a symbol has no `{name}` to go by")
        return getattr(self.formula, name)

    def __repr__(self) -> str:
        return str(self.formula)
