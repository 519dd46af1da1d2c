"""flint's working precision, which all threads share, and the passage between exact numbers and balls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import sympy as sp
from flint import arb, ctx

from exactbayes.calculus.algebra.exact import to_rational

GUARD = 40  # bits that are carried beyond those aimed at, for rounding to eat
ZERO, ONE, INFINITY, UNKNOWN = arb(0), arb(1), arb.pos_inf(), arb.nan()

_LOCK = RLock()


@contextmanager
def working(bits: int) -> Iterator[None]:
    """Compute with balls at this precision. All arithmetic on balls belongs inside such a block."""
    with _LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def midpoint(ball: arb) -> sp.Rational:
    """The centre of a finite ball, exactly."""
    return to_rational(ball.mid().fmpq())


def within(bound: arb) -> arb:
    """The ball of all numbers no larger than this in size."""
    return arb(0, bound.abs_upper()) if bound.is_finite() else UNKNOWN


def magnitude(ball: arb) -> int:
    """About the binary logarithm of the largest size in a finite ball."""
    mantissa, exponent = ball.abs_upper().man_exp()
    return int(exponent + mantissa.bit_length())


def good_bits(ball: arb) -> int:
    """How many leading bits are certain."""
    return max(0, int(ball.rel_accuracy_bits())) if ball.is_finite() else 0
