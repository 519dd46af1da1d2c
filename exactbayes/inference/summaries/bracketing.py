"""Narrowing the search for the zeros of a long sum that only rises or only falls, as a concave likelihood's slope does.

If every term of the derivative has one sign, there is at most one zero, and values at points can bracket it. That costs
far less than bounding the sum over whole stretches. So 3/k - 2^k log(2) - 3^k log(3) on (0, 50) is left near 0.79.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE
from exactbayes.calculus.algebra.spans import Span, infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts

_FEW_TERMS = 12  # a shorter sum is searched quickly anyway
_HALVINGS = 24
_UNEVEN = sp.Rational(487, 1024)  # keeps the points off the short numbers where zeros like to lie


def bracketed(value: sp.Expr, x: sp.Symbol, span: Span) -> Span:
    """A part of the span that holds all the zeros in it; the span itself if none is proven."""
    if len(sp.Add.make_args(value)) <= _FEW_TERMS or not _is_monotone(value, x, span):
        return span
    function = balls.compiled(value, x)

    def side(point: sp.Rational) -> int:
        ball = function(to_fmpq(point))
        return int(ball > 0) - int(ball < 0)

    low, high = _near(span.low, span, 1), _near(span.high, span, -1)
    first = side(low) if low < high else 0
    if not first or side(high) != -first:
        return span
    for _ in range(_HALVINGS):
        middle = low + (high - low) * _UNEVEN
        if side(middle) == first:
            low = middle
        elif side(middle) == -first:
            high = middle
    return replace(span, low=low, high=high, low_open=True, high_open=True)


def _is_monotone(value: sp.Expr, x: sp.Symbol, span: Span) -> bool:
    """Whether it is continuous on the span, and the terms of its derivative there are all positive or all negative."""
    nodes = (node for node in sp.preorder_traversal(value) if node.args and node.has(x))
    if not all(isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.exp | sp.log) for node in nodes):
        return False
    if value.is_rational_function(x) or not all(end.is_Rational or infinite(end) for end in (span.low, span.high)):
        return False
    facts, seen = Facts().within(x, span), 0
    for term in value.args:
        if term.has(x):
            seen |= facts.signs(term.diff(x))
            if seen not in (POSITIVE, NEGATIVE) or not facts.holds(domain(term)):
                return False
    return True


def _near(end: sp.Expr, span: Span, inward: int) -> sp.Rational:
    """A point close to one end of the span, or far out towards an infinite one."""
    if not infinite(end):
        return end + inward * min(span.high - span.low, sp.S.One) / 2**20
    other = span.high if inward > 0 else span.low
    return (sp.S.Zero if infinite(other) else other) - inward * 2**8
