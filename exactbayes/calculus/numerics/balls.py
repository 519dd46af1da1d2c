"""Proven digits and signs of a formula without symbols. The rest of this folder serves these functions.

A ball is a midpoint and a radius, and every operation on balls holds all that the true values could give. The formula
is evaluated at rising precision until the ball lies on one side of 0, or until both its ends round alike. So
`decimal(1 - erf(30))` goes on past the cancellation to 2.56...e-393. What no precision settles is never guessed.

Quadrature is dear, so a number that needs it gets six digits first, and more only while the effort for them lasts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import sympy as sp
from flint import arb, fmpz

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import TOO_LONG, Implicit
from exactbayes.calculus.algebra.precision import GUARD, good_bits, magnitude, working
from exactbayes.calculus.numerics.allowances import Allowance
from exactbayes.calculus.numerics.programs import BallProgram, constant
from exactbayes.cutoffs import (
    MOST_PRECISION_FOR_BALL,
    MOST_PRECISION_FOR_DECIMAL,
    MOST_PRECISION_FOR_SIGN,
    SPARE_EVALUATIONS,
)
from exactbayes.errors import Limit

USUAL_DIGITS = 6  # of a number with no closed form
_USUAL_BITS = 25  # that nearly always settle them
_SPARE, _DEAR_SPARE = 10, 5  # bits beyond the last digit, so that the first try nearly always settles the rounding
_CHEAP = 20_000  # evaluations, after which it is safe to ask for four times the precision

Found = TypeVar("Found")


class Digits(NamedTuple):
    text: str
    proven: int
    """How many significant digits were proven. The text has fewer if the number ends sooner."""


def enclose(number: sp.Expr, bits: int) -> arb:
    """A ball that holds the number, aiming at this many good bits; it may be wider, or not finite."""
    if bits <= _USUAL_BITS or not is_dear(number):
        return _enclosed(number, bits)
    return _by_stages(partial(_enclosed, number), _USUAL_BITS, bits, is_patient=False)[0]


def _enclosed(number: sp.Expr, bits: int) -> arb:
    enough = bits - _SPARE if number.has(sp.Integral, sp.Sum) else bits  # a second quadrature is dear
    for ball in _refinements(number, bits, MOST_PRECISION_FOR_BALL):
        if good_bits(ball) >= enough:
            break
    return ball


def affordable(number: sp.Expr, digits: int, is_patient: bool) -> Digits:
    """These digits, or fewer if they cost too much. Raises `Limit` if not even two are proven.

    Those past the sixth are found only if all are cheap, or if the reader is patient and the limits allow it.
    """
    if not is_dear(number):
        return Digits(decimal(number, digits), digits)
    first = min(digits, USUAL_DIGITS)
    try:
        text, reached = _by_stages(partial(decimal, number), first, digits, is_patient)
        return Digits(text, digits if text == "0" else reached)
    except Limit as refusal:
        if refusal.budget != "evaluations":
            raise
        for fewer in range(first - 2, 1, -2):
            with suppress(Limit):
                return Digits(decimal(number, fewer), fewer)
        raise


def is_dear(number: sp.Expr) -> bool:
    """Whether it may take quadrature."""
    if number.is_Rational:
        return False
    return number.has(sp.Integral, sp.Sum) or any(part.description != TOO_LONG for part in number.atoms(Implicit))


def _by_stages(find: Callable[[int], Found], first: int, last: int, is_patient: bool) -> tuple[Found, int]:
    """What is found at the highest precision, from first to last, that can be afforded; and that precision."""
    with Allowance() as opening:
        found, reached = find(first), first
    most = limits.current().evaluations
    if not is_patient:
        most = min(most, SPARE_EVALUATIONS - opening.spent)
        if 2 * most < opening.spent:  # the next stage would cost more than half as much again
            return found, reached
    with suppress(Limit), Allowance(most) as further:
        while reached < last:
            aim = min(last, reached * (4 if opening.spent + further.spent < _CHEAP else 2))
            found, reached = find(aim), aim
    return found, reached


def sign(number: sp.Expr) -> int | None:
    """1 or -1 if proven, 0 if exactly zero, None if balls cannot tell."""
    if number.is_Rational:
        return int(number.p > 0) - int(number.p < 0)
    if number.free_symbols:
        return None
    with suppress(Limit):
        for ball in _refinements(number, _USUAL_BITS if is_dear(number) else 20, MOST_PRECISION_FOR_SIGN):
            if ball > 0 or ball < 0 or ball.is_zero():
                return int(ball > 0) - int(ball < 0)
    return None


def decimal(number: sp.Expr, digits: int = 20) -> str:
    """Correctly rounded significant digits, fewer if the number ends sooner. Raises `Limit` if it cannot prove them.

    An infinite number is `oo` or `-oo`. A formula that sits on a tie between two roundings gets either one.
    """
    if number.is_Rational:
        return _rational_text(fmpz(number.p), fmpz(number.q), digits)
    if number in (sp.oo, -sp.oo):
        return str(number)
    least = digits * 10 // 3
    bits = least + (_DEAR_SPARE if is_dear(number) else _SPARE)
    if isinstance(number, Implicit) and is_dear(number):
        bits -= 2  # a search overshoots the bits that it is asked for
    near = None
    for ball in _refinements(number, bits, MOST_PRECISION_FOR_DECIMAL):
        if ball.is_zero() or (ball.is_exact() and ball.is_finite() and abs(magnitude(ball)) < 10_000):
            exact = ball.fmpq()
            return _rational_text(exact.p, exact.q, digits)
        if good_bits(ball) > 2:
            low, middle, high = (_rounded(end, digits) for end in _ends(ball))
            if low == high or good_bits(ball) > least + 40:
                return middle
            if good_bits(ball) >= least + 3:
                near = middle
    if near is None:
        raise _unproven(ball)
    return near


def compiled(expression: sp.Expr, *variables: sp.Symbol) -> Callable[..., arb]:
    """A quick function `f(*balls, bits=53)` that encloses the expression, for all values in the variables' balls."""
    program = BallProgram(expression, variables)

    def evaluate(*point: arb, bits: int = 53) -> arb:
        with working(bits + GUARD):
            return program(*map(arb, point))

    return evaluate


def _refinements(number: sp.Expr, bits: int, times: int) -> Iterator[arb]:
    """Balls of rising precision. A closed form is cheap, and gets up to so many `times` the bits."""
    if number.has(sp.Integral, sp.Sum, Implicit):
        most, stride = 2 * bits + 160, _DEAR_SPARE
    else:
        size = max((part.p.bit_length() + part.q.bit_length() for part in number.atoms(sp.Rational)), default=0)
        most, stride = bits * times + 4 * size, 16
    aim = bits
    while aim <= most:
        with working(aim + GUARD):
            ball = constant(number)
        yield ball
        good = good_bits(ball)
        aim += (max(bits - good, 0) + stride + (aim - bits) // 2) if good else aim


def _unproven(ball: arb) -> Limit:
    if not ball.is_finite():
        return Limit("no digits could be proven: the formula may have no finite real value")
    bound = _rounded(arb(0, ball.abs_upper()).rad() * 2, 1)
    return Limit(f"no digits could be proven: the number is smaller than {bound} in size, and may be exactly 0")


def _ends(ball: arb) -> tuple[arb, arb, arb]:
    with working(ball.bits() + GUARD):
        return ball.lower(), ball.mid(), ball.upper()


def _rounded(point: arb, digits: int) -> str:
    """The digits of a binary number, however far its exponent is from 0."""
    mantissa, exponent = point.man_exp()
    if abs(exponent) < 10_000:
        exact = point.fmpq()
        return _text(point < 0, *_leading(abs(exact.p), exact.q, digits)[:2], ends=False)
    with working(mantissa.bit_length() + exponent.bit_length() + 4 * digits + GUARD):
        shift = int((abs(point).log() / arb.const_log10()).mid().floor().unique_fmpz())
        scaled = abs(point) / arb(10) ** shift
        exact = scaled.mid().fmpq()
    figures, power, _ = _leading(exact.p, exact.q, digits)
    return _text(point < 0, figures, power + shift, ends=False)


def _rational_text(p: fmpz, q: fmpz, digits: int) -> str:
    return _text(p < 0, *_leading(abs(p), q, digits)) if p else "0"


def _leading(p: fmpz, q: fmpz, digits: int) -> tuple[str, int, bool]:
    """The rounded figures of p/q > 0, the power of ten of the first, and whether they are all that it has."""
    power = (p.bit_length() - q.bit_length() - 1) * 30102999566 // 10**11 - 1  # never too high
    while True:
        shift = digits - 1 - power
        top, bottom = (p * fmpz(10) ** shift, q) if shift >= 0 else (p, q * fmpz(10) ** -shift)
        whole, rest = divmod(top, bottom)
        if (excess := len(str(whole)) - digits) == 0:
            break
        power += excess
    figures = str(whole + int(2 * rest >= bottom))
    return figures[:digits], power + len(figures) - digits, rest == 0


def _text(negative: bool, figures: str, power: int, ends: bool) -> str:
    """The figures with their point or their exponent; without trailing zeros if the number `ends` within them."""
    plain = -5 <= power < (max(len(figures), 20) if ends else len(figures))
    if ends:
        figures = figures.rstrip("0")
    if not plain:
        whole, rest = figures[0], figures[1:]
    elif power < 0:
        whole, rest = "0", "0" * (-power - 1) + figures
    else:
        whole, rest = figures[: power + 1].ljust(power + 1, "0"), figures[power + 1 :]
    text = whole + (f".{rest}" if rest else "") + ("" if plain else f"e{fmpz(power)}")
    return f"-{text}" if negative else text
