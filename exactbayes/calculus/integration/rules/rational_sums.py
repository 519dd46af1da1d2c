"""Sums of rational functions and of powers, by telescoping and the zeta, harmonic and polygamma functions.

The term is split into powers of lines, each of which sums to a difference of Hurwitz zeta values. Those a few whole
steps apart cancel: 1/(k (k + 1)) from 1 to n leaves 1 - 1/(n + 1).
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.exact import power
from exactbayes.calculus.algebra.rational_functions import Field, at, degree, reduced
from exactbayes.calculus.integration.outcome import Outcome
from exactbayes.calculus.integration.rules.rational import decomposed, divisors_of
from exactbayes.calculus.integration.rules.summands import SumTask
from exactbayes.calculus.integration.task import all_closed
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import LONGEST_TELESCOPE, SMALL_DEGREE


def powers_of_lines(series: SumTask, facts: Facts) -> Outcome | None:
    k, term, low, high = series.x, series.term, series.low, series.high
    if term is None or term.gammas or term.ratio != 1 or not term.lines:
        return None
    order = degree(term.polynomial, k) or 0
    slopes = {base: base.diff(k) for base in term.lines}
    roots = {base: reduced(at(base, k, sp.S.Zero) / slope).expand() for base, slope in slopes.items()}
    if order > SMALL_DEGREE or not all(facts.positive(low + root) for root in roots.values()):
        return None
    field, whole = Field(term.polynomial, *term.lines, x=k), sp.S.Zero
    if all(n.is_Integer for n in term.lines.values()):
        if -sum(term.lines.values()) > SMALL_DEGREE and len(term.lines) > 1:
            return None
        polynomial, fractions = decomposed(term.polynomial, {base: -int(n) for base, n in term.lines.items()}, field)
        whole = sp.Add(*(field.expression(c) * k**j for j, c in enumerate(polynomial)))
        pieces = [(base, sp.Integer(n), field.expression(top)) for base, n, [top] in fractions if top]
    elif len(term.lines) == 1 and facts.positive(*slopes.values()):
        [(base, n)] = term.lines.items()
        weights = field.coefficients(at(term.polynomial, k, k / slopes[base] - roots[base]))
        pieces = [(base, -n - j, field.expression(c)) for j, c in enumerate(weights) if c]
    else:
        return None
    parts = all_closed([series.again(whole, facts)]) if whole != 0 else []
    if parts is None:
        return None
    tails: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
    for base, s, weight in pieces:
        for side, end in ((1, low), (-1, high + 1)):
            if not end.is_infinite:
                key = (s, end + roots[base])
                tails[key] = tails.get(key, 0) + side * weight * power(slopes[base], -s)
    reason, value = _telescoped(tails, high != sp.oo, facts)
    value += sp.Add(*(part.value for part in parts))
    scale = sp.Mul(term.constant, *(power(base, at(n, k, sp.S.Zero)) for base, n in term.geometric))
    positive = [-sum(term.lines.values()) - order - 1] if high == sp.oo else []
    divisors = [divisor for _, _, weight in pieces for divisor in divisors_of(weight)]
    divisors += [s - 1 for s, _ in tails if not s.is_Rational and high != sp.oo and value.has(sp.zeta)]
    return series.answer(reason, scale * value, facts, positive, divisors, parts)


def _telescoped(tails: dict[tuple[sp.Expr, sp.Expr], sp.Expr], finite: bool, facts: Facts) -> tuple[str, sp.Expr]:
    """The rule's name and Σ weight × ζ(s, start), with starts that differ by a few whole steps brought together."""
    merged: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
    loose = []
    for (s, start), weight in sorted(tails.items(), key=lambda item: item[0][1].as_coeff_Add()[0]):
        earlier = (first for t, first in merged if t == s and (start - first).is_Integer)
        first = next((each for each in earlier if start - each <= LONGEST_TELESCOPE), start)
        loose += [-weight * power(first + j, -s) for j in range(start - first)]
        merged[s, first] = merged.get((s, first), 0) + weight
    weights = {key: weight for key, total in merged.items() if (weight := reduced(total)) != 0}
    harmonic = finite and all(facts.whole(start) for _, start in weights)
    tail = (weight * _tail(s, start, harmonic) for (s, start), weight in weights.items())
    value = sp.Add(reduced(sp.Add(*loose)), *tail)
    if not weights:
        return "a telescoping sum", value
    if harmonic:
        return "the definition of the harmonic numbers", value
    return "the digamma series" if all(s == 1 for s, _ in weights) else "the zeta series", value


def _tail(s: sp.Expr, start: sp.Expr, harmonic: bool) -> sp.Expr:
    """Σ 1/(start + j)^s, up to a constant that cancels in the total if s is 1 or `harmonic` numbers are asked for."""
    if harmonic:
        return sp.S.Zero if start == 1 else -sp.harmonic(start - 1, *([] if s == 1 else [s]), evaluate=False)
    if s == 1:
        return -sp.polygamma(0, start, evaluate=False)
    if start == 1:
        return sp.zeta(s, evaluate=bool(s.is_Integer and s <= SMALL_DEGREE))
    return sp.zeta(s, start, evaluate=False)
