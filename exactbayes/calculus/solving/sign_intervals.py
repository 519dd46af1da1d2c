"""The sign of a continuous formula between its zeros, read at one point of each interval.

With proven roots this solves what no inverse function does: exp(x) > 3x holds below 0.6190... and above 1.5121...
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import sympy as sp

from exactbayes.calculus.algebra.intervals import ZERO, sign_of
from exactbayes.calculus.algebra.rational_functions import at
from exactbayes.calculus.algebra.spans import Span, between
from exactbayes.calculus.algebra.special_functions import Choose, Special
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import Case, related
from exactbayes.errors import Limit

Sign = TypeVar("Sign")


def sign_chart(
    value: sp.Expr, x: sp.Symbol, ends: Sequence[sp.Expr], sign: Callable[[sp.Expr], Sign]
) -> list[tuple[sp.Expr, sp.Expr, Sign]]:
    """Each interval between neighbouring ends, with the value's sign there. Every change of sign is at an end."""
    return [(low, high, sign(at(value, x, between(low, high)))) for low, high in pairwise(ends)]


def cases_by_roots(value: sp.Expr, x: sp.Symbol, wanted: int, facts: Facts) -> list[Case] | None:
    """The roots, and the intervals between them, on which it has a wanted sign. None if they cannot be proven."""
    from exactbayes.calculus.numerics.roots import real_roots  # slow to import, and seldom needed

    span = replace(facts.bounds(x), integer=False)
    if value.free_symbols != {x} or not _continuous(value, x, facts.within(x, span)):
        return None
    try:
        zeros = real_roots(value, x, span)
    except Limit:
        return None
    found: list[Case] = [(related(x, ZERO, root),) for root in zeros if wanted & ZERO]
    if wanted == ZERO:
        return found
    for low, high, sign in sign_chart(value, x, list(dict.fromkeys([span.low, *zeros, span.high])), balls.sign):
        if not sign:
            return None
        if wanted & sign_of(sign):
            # The facts already give the span's own ends.
            found.append(Span(low if low in zeros else -sp.oo, high if high in zeros else sp.oo).inner_conditions(x))
    return found


def _continuous(value: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    """Whether it is proven continuous, and defined, wherever the facts hold."""
    if not value.has(x) or value == x:
        return True
    if value.is_Pow and value.exp.is_Integer:
        safe = value.exp > 0 or facts.nonzero(value.base)
    elif value.is_Pow or isinstance(value, sp.log):
        safe = facts.positive(value.args[0])
    elif isinstance(value, Special | sp.polygamma) and not isinstance(value, Choose):
        safe = all(facts.positive(part) for part in value.args if part.has(x))
    else:
        safe = isinstance(value, sp.Add | sp.Mul | sp.exp | sp.erf | sp.erfc | sp.atan | sp.sin | sp.cos | sp.tanh)
    return bool(safe) and all(_continuous(part, x, facts) for part in value.args)
