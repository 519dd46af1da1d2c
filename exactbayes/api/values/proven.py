"""Numbers that sympy would evaluate wrongly, kept so that every digit of them is proven.

sympy's quadrature can miss a peak altogether, its incomplete functions fail in the tails, and it gives up on a sum
whose terms cancel in more than a hundred digits. So such a part of a result goes inside a `Proven`, which prints as the
part does and is evaluated by balls. Arithmetic with other numbers stays inside it, so `1 - p` is proven as a whole.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.exact import long_integers
from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit, Label
from exactbayes.calculus.algebra.precision import good_bits, working
from exactbayes.calculus.algebra.special_functions import BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.ball_functions import operation
from exactbayes.calculus.numerics.programs import constant
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.plain import inert, plain
from exactbayes.errors import Limit

_TOTALS = (sp.Integral, sp.Sum)
_UNTRUSTED = (*_TOTALS, Implicit, BetaRatio, LowerGamma, UpperGamma, sp.hyper)
_LARGE = 5000  # sympy multiplies out a factorial whenever it rebuilds one, as in unpickling
_SYMPY_REACH = 256  # bits of cancellation that it can make up for


class Unproven(Limit, TypeError, ValueError):
    """No digits could be proven. sympy takes a TypeError or a ValueError for that, when it only wants a sign."""


def _arithmetic(combine: Callable[[Any, Any], Any], name: str) -> Callable[[Proven, Any], Any]:
    def method(self: Proven, other: Any) -> Any:
        number = None if self.free_symbols else _operand(other)
        if number is not None:
            sides = (number, self.args[0]) if name.startswith("__r") else (self.args[0], number)
            with long_integers():
                return Proven(combine(*sides))
        return getattr(sp.Expr, name)(self, other)

    return method


class Proven(sp.Expr):  # type: ignore[misc]
    """A formula whose `evalf`, `float` and comparisons use proven digits. `formula` is the same in plain sympy."""

    is_commutative = True
    is_extended_real = True
    _op_priority = 11.0

    def __new__(cls, value: sp.Expr) -> sp.Expr:
        value = unwrapped(value)
        if not value.args and not isinstance(value, Implicit | sp.Dummy):  # sympy hides parts behind dummies
            return value
        return super().__new__(cls, value)

    @property
    def formula(self) -> sp.Expr:
        """For sympy to work on, at the risk of its own digits. A number that has no formula stays as it is."""
        value = plain(self.args[0])
        return value.xreplace({number: Proven(number) for number in value.atoms(Implicit)})

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    __add__, __radd__ = (_arithmetic(operator.add, name) for name in ("__add__", "__radd__"))
    __sub__, __rsub__ = (_arithmetic(operator.sub, name) for name in ("__sub__", "__rsub__"))
    __mul__, __rmul__ = (_arithmetic(operator.mul, name) for name in ("__mul__", "__rmul__"))
    __truediv__, __rtruediv__ = (_arithmetic(operator.truediv, name) for name in ("__truediv__", "__rtruediv__"))

    def __neg__(self) -> sp.Expr:
        return self * -1

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return Proven(self.args[0] ** exponent) if self.is_number and exponent.is_Integer else None

    def _eval_evalf(self, bits: int) -> sp.Expr | None:
        if not self.is_number:
            return None
        with long_integers():
            try:
                return sp.Float(balls.decimal(_exact(self.args[0]), bits * 31 // 100 + 2), precision=bits)
            except Limit as refusal:
                raise Unproven(refusal.cause, refusal.advice) from None

    def _eval_is_finite(self) -> bool | None:
        return True if self.is_number else None

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return guarded(self.args[0].diff(x))

    def doit(self, **hints: Any) -> sp.Expr:
        """A sum of finitely many terms or a function of symbols is sympy's to work out. Its integrals are not."""
        totals = self.atoms(*_TOTALS)
        if any(isinstance(total, sp.Integral) or total.has(sp.oo, -sp.oo) for total in totals):
            return self
        return self if self.is_number and not totals else self.formula.doit(**hints)

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self.doit()

    def _has_only_digits(self) -> bool:
        """Whether it is a power of a number with no formula, or holds a sum that is too long to write out."""
        value = self.args[0]
        is_too_long = any(number.description == TOO_LONG for number in value.atoms(Implicit))
        return self.is_number and (is_too_long or isinstance(value.as_base_exp()[0], Implicit))

    def _digits(self) -> str:
        return balls.affordable(self.args[0], 20, is_patient=False).text

    def _sympystr(self, printer: Any) -> str:
        if self._has_only_digits():
            return f"{self._digits()}..."
        return self._printed(printer, "({})")

    def _latex(self, printer: Any) -> str:
        if self._has_only_digits():
            digits, _, exponent = self._digits().partition("e")
            return digits + r"\ldots" + (rf" \times 10^{{{exponent}}}" if exponent else "")
        return self._printed(printer, r"\left({}\right)")

    def _pretty(self, printer: Any) -> Any:
        if self._has_only_digits():
            return printer._print(self._sympystr(printer))
        form = printer._print(self.formula)
        return type(form)(*form.parens()) if self._needs_brackets(printer) else form

    def _pythoncode(self, printer: Any) -> str:
        """For `lambdify`."""
        return printer._print(self.evalf(30)) if self.is_number else self._printed(printer, "({})")

    _numpycode = _mpmathcode = _lambdacode = _sympycode = _pythoncode

    def _printed(self, printer: Any, brackets: str) -> str:
        text: str = printer._print(self.formula)
        return brackets.format(text) if self._needs_brackets(printer) else text

    def _needs_brackets(self, printer: Any) -> bool:
        """Inside another formula, which takes it for one factor."""
        return printer._print_level > 1 and isinstance(self.args[0], sp.Add | sp.Mul | sp.Pow)


def unwrapped(value: sp.Basic) -> Any:
    """With the engine's own expression in place of each `Proven`."""
    return value.xreplace({part: part.args[0] for part in value.atoms(Proven)})


def guarded(value: sp.Basic, facts: Facts | None = None) -> Any:
    """In plain sympy, but for the parts that sympy cannot be trusted with."""
    parts = {part: sp.Dummy(real=True) for part in _delicate(value)}
    return plain(value.xreplace(parts), facts).xreplace({stand_in: Proven(part) for part, stand_in in parts.items()})


def _delicate(value: sp.Basic) -> Iterator[sp.Expr]:
    """The largest numbers that need proving, and each untrusted function of symbols."""
    if isinstance(value, sp.Expr) and not value.free_symbols and not value.has(Label, sp.MatrixExpr):
        if value.has(*_UNTRUSTED) or (value.args and _misleads_sympy(value)):
            yield value
    elif isinstance(value, _UNTRUSTED):
        yield value
    else:
        for part in value.args:
            yield from _delicate(part)


def _misleads_sympy(number: sp.Expr) -> bool:
    """Whether sympy gets its digits wrong, or could not tell it from a whole number that a user may subtract."""
    arguments = (part for function in number.atoms(GammaFn, Choose) for part in function.args)
    if any(part.is_Rational and abs(part) > _LARGE for part in arguments):
        return True
    try:
        with working(72):
            rough = constant(number)
        if good_bits(rough) >= 56 and not rough.contains_integer():
            return False
        ball = balls.enclose(number, _SYMPY_REACH)
    except Limit:
        return False
    theirs = plain(number).evalf(17)
    with working(2 * _SYMPY_REACH):
        if abs(ball) < 2**32 and ball.contains_integer() and not ball.contains(0):
            return True
        if good_bits(ball) < 56:
            return False  # it may be 0, which sympy's algebra has a better chance to see
        return not (theirs.is_Float and abs(arb(str(theirs)) / ball - 1) < arb("1e-15"))


def _exact(value: sp.Expr) -> sp.Expr:
    """A float that the user put in is the decimal that it prints as."""
    return value.xreplace({number: sp.Rational(str(number)) for number in value.atoms(sp.Float)})


def _operand(other: Any) -> sp.Expr | None:
    """The engine's expression for a real number of the user's, if balls can evaluate it."""
    if isinstance(other, Proven):
        return None if other.free_symbols else other.args[0]
    number = other
    if isinstance(other, numbers.Rational):
        number = sp.Rational(int(other.numerator), int(other.denominator))
    elif isinstance(other, float):
        number = sp.Float(repr(float(other)))
    if not isinstance(number, sp.Expr) or number.free_symbols or number.has(sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo):
        return None
    number = _exact(inert(unwrapped(number)))
    return number if _can_be_enclosed(number) else None


def _can_be_enclosed(number: sp.Basic) -> bool:
    if number.is_Rational or isinstance(number, (*_TOTALS, Implicit)):
        return True
    try:
        return all(map(_can_be_enclosed, operation(number)[1]))
    except Limit:
        return False
