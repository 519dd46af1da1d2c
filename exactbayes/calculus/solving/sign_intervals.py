"""Where a formula in one symbol has a sign, from its proven roots: for what no inverse function solves."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import sympy as sp

from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.spans import Span, between
from exactbayes.calculus.algebra.special_functions import Choose, Special
from exactbayes.calculus.numerics import balls, roots
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import Case, related
from exactbayes.errors import Limit


def stretches(value: sp.Expr, x: sp.Symbol, wanted: int, facts: Facts) -> list[Case] | None:
    """The roots, and the stretches between them, on which it has a wanted sign. None if they cannot be proven."""
    span = replace(facts.bounds(x), integer=False)
    if value.free_symbols != {x} or not _continuous(value, x, facts.within(x, span)):
        return None
    try:
        zeros = roots.real_roots(value, x, span)
    except Limit:
        return None
    found: list[Case] = [(related(x, ZERO, root),) for root in zeros if wanted & ZERO]
    for low, high in pairwise([-sp.oo, *zeros, sp.oo]) if wanted != ZERO else ():
        start, stop = span.low if low == -sp.oo else low, span.high if high == sp.oo else high
        if start != stop:
            if not (sign := balls.sign(value.xreplace({x: between(start, stop)}))):
                return None
            if wanted & (POSITIVE if sign > 0 else NEGATIVE):
                found.append(Span(low, high).interior.conditions(x))
    return found


def _continuous(value: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    """Proven so, and defined, wherever the facts hold."""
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
