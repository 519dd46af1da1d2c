"""The most probable values of a discrete distribution, as many as it takes to reach a mass.

Values are taken in order of their mass, and equal masses together. Of a formula's infinitely many terms, only those
between two far quantiles are compared. For Poisson(1) at 70%, the values are 0 and 1.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import sympy as sp
from flint import arb

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import Implicit
from exactbayes.calculus.algebra.precision import GUARD, magnitude, working
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.numerics.programs import constant
from exactbayes.errors import Unsupported
from exactbayes.inference.summaries.case_splits import CaseSplit, UnprovenTie
from exactbayes.inference.summaries.cumulative import first_reaching
from exactbayes.inference.summaries.curves import Run, height
from exactbayes.inference.summaries.quantiles import Atom, at_level
from exactbayes.model.answers import Marginal

Ends = tuple[sp.Expr, sp.Expr]


def heaviest(atoms: Sequence[Atom], target: sp.Expr, case: CaseSplit, apart: bool = False) -> list[Ends]:
    """The stretches that they fill. Neighbours among ascending atoms make one, unless they are to stay `apart`."""
    stretches: list[Ends] = []
    taken = set(_taken([weight for _, weight in atoms], target, case))
    for place in sorted(taken):
        value = atoms[place][0]
        low = stretches.pop()[0] if place - 1 in taken and not apart else value
        stretches.append((low, value))
    return stretches


def _taken(weights: Sequence[sp.Expr], target: sp.Expr, case: CaseSplit) -> list[int]:
    """The places of the greatest weights that reach the target, and of any that equal the last of them."""
    places = range(len(weights))
    if all(weight.is_Rational for weight in weights):
        ranked = sorted(places, key=list(map(to_fmpq, weights)).__getitem__, reverse=True)
    elif any(weight.free_symbols for weight in weights):
        ranked = case.ascending(places, weights.__getitem__)[::-1]
    else:
        with working(100 + GUARD):
            enclosed = list(map(constant, weights))
            ranked = sorted(places, key=lambda place: enclosed[place].mid(), reverse=True)
        # The order needs a proof only where the list is cut.
        cut = enclosed[ranked[first_reaching([weights[place] for place in ranked], target, case)]]
        close = case.ascending((place for place in ranked if enclosed[place].overlaps(cut)), weights.__getitem__)
        ranked = [place for place in ranked if enclosed[place] > cut] + close[::-1]
    last = first_reaching([weights[place] for place in ranked], target, case)
    while last + 1 < len(ranked) and case.order(weights[ranked[last + 1]], weights[ranked[last]]) == 0:
        last += 1
    return ranked[: last + 1]


def heaviest_terms(marginal: Marginal, target: sp.Expr, case: CaseSplit) -> list[Ends]:
    """As `heaviest`, for mass functions given by formulas. Exact terms are slow, and only a tie needs them."""
    try:
        return heaviest(_window(marginal, target, case, exactly=False), target, case)
    except UnprovenTie:
        return heaviest(_window(marginal, target, case, exactly=True), target, case)


def _window(marginal: Marginal, target: sp.Expr, case: CaseSplit, exactly: bool) -> list[Atom]:
    """The terms between two quantiles so far out that the mass beyond is less than any term that is taken."""
    (x,), total = marginal.variables, marginal.total
    if sp.Tuple(total, target, *(piece.formula for piece in marginal.pieces)).free_symbols - {x}:
        raise Unsupported("the highest-density region has no formula in these symbols", "Give them values.")
    tail = _somewhat_below(1 - target / total)
    while True:
        rows = likely_terms(marginal, tail, case, exactly)
        lightest = rows[_taken([weight for _, weight in rows], target, case)[-1]][1]
        if case.order(lightest, tail * total) > 0:
            return rows
        tail = _somewhat_below(lightest / total)


def likely_terms(marginal: Marginal, tail: sp.Expr, case: CaseSplit, exactly: bool) -> list[Atom]:
    """The atoms, and the terms between the quantiles that cut off `tail` at each end, in ascending order."""
    [x] = marginal.variables
    low, high = (case.floor(at_level(marginal, level, case)) for level in (tail, 1 - tail))
    limits.check("terms", int(high - low), "the number of values to compare")
    terms = {key[0]: weight for key, weight in marginal.atoms.items()}
    for piece in marginal.pieces:
        span, enclosed = piece.spans[0], balls.compiled(piece.formula, x)
        for k in map(sp.Integer, range(max(span.low, low), min(span.high, high) + 1)):
            if exactly or not enclosed(int(k)).is_finite():
                term = height(Run(piece.formula, k, k, 0), x, k, case)
            else:
                term = Implicit("a term", partial(_term, enclosed, int(k)))
            terms[k] = terms[k] + term if k in terms else term
    return sorted(terms.items(), key=lambda row: row[0])


def _term(enclosed: Callable[..., arb], k: int, bits: int) -> arb:
    return enclosed(k, bits=bits)


def _somewhat_below(number: sp.Expr) -> sp.Expr:
    return sp.Integer(2) ** (magnitude(balls.enclose(number, 10)) - 5)
