"""Sums over a range of whole numbers, by an ordered tuple of rules."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import at, degree, holds, split
from exactbayes.calculus.integration import divergence
from exactbayes.calculus.integration.kernel import open_logarithm
from exactbayes.calculus.integration.outcome import Divergent, Outcome
from exactbayes.calculus.integration.rules.harmonic import powers_of_lines
from exactbayes.calculus.integration.rules.linearity import multiplied_out
from exactbayes.calculus.integration.rules.series import hypergeometric_term, vandermonde
from exactbayes.calculus.integration.rules.summands import Series
from exactbayes.calculus.integration.task import Search, left_open
from exactbayes.calculus.proving.facts import Facts

_FEW_TERMS = 4
_MOST_TERMS_WITH_SYMBOLS = 200
_MOST_TERMS = 2000


def constant_term(series: Series, facts: Facts) -> Outcome | None:
    count = series.high - series.low + 1
    if holds(series.body, series.x) or (count.is_infinite and series.body != 0):
        return None
    return series.answer("counting the equal terms", series.body and series.body * count, facts)


def few_terms(series: Series, facts: Facts, most: int = _FEW_TERMS) -> Outcome | None:
    count = series.high - series.low + 1
    if not count.is_Integer or count > most:
        return None
    value = sp.Add(*(at(series.body, series.x, series.low + j) for j in range(count)))
    return series.answer("adding the terms", value, facts)


def many_terms(series: Series, facts: Facts) -> Outcome | None:
    symbolic = split(series.body, series.x)[1].free_symbols - {series.x} or series.low.free_symbols
    return None if series.depth else few_terms(series, facts, _MOST_TERMS_WITH_SYMBOLS if symbolic else _MOST_TERMS)


def diverging(series: Series, facts: Facts) -> Outcome | None:
    for end in () if series.depth else (series.low, series.high):
        if end.is_infinite and divergence.summable(series.body, series.x, end, facts) is False:
            return Divergent(f"the terms do not fall fast enough as {series.x.name} approaches {end}")
    return None


def reflected(series: Series, facts: Facts) -> Outcome | None:
    """A sum from -∞, turned round."""
    if series.low != -sp.oo:
        return None
    k, two_sided = series.x, series.high == sp.oo
    halves = [(at(series.body, k, -k), sp.S.One if two_sided else -series.high)] + [
        (series.body, sp.S.Zero)
    ] * two_sided
    outer = facts.apart_from(k)
    parts = [part for body, low in halves if (part := series.again(body, outer, (low, sp.oo)))]
    value = sp.Add(*(part.value for part in parts))
    return (
        series.answer("reflecting the negative values", value, facts, parts=parts)
        if len(parts) == len(halves)
        else None
    )


def every_other(series: Series, facts: Facts) -> Outcome | None:
    """The even or the odd terms of a finite series are half its sum, with or without its alternating sum."""
    k, term, (offset, high) = series.x, series.term, series.high.as_coeff_Add()
    if term is None or not isinstance(high, sp.floor) or not facts.whole(last := 2 * (high.args[0] + offset)):
        return None
    rising = [at(argument, k, sp.S.Zero) for argument in term.gammas if argument.diff(k) == 2]
    if not rising or not rising[0].is_Integer or not all(n.diff(k).is_even for _, n in term.geometric):
        return None
    odd = (rising[0] - 1) % 2
    body = at(series.body, k, (k - odd) / 2)
    outer = facts.apart_from(k)
    ends = (2 * series.low, last + odd)
    parts = [part for each in (body, (-1) ** k * body) if (part := series.again(each, outer, ends))]
    if len(parts) < 2:
        return None
    value = (parts[0].value + (-1) ** odd * parts[1].value) / 2
    return series.answer("adding the alternating series", value, facts, parts=parts)


def term_by_term(series: Series, facts: Facts) -> Outcome | None:
    k, ends = series.x, (series.low, series.high)
    opened = {each: open_logarithm(each, k, facts, ends) for each in series.body.atoms(sp.log) if holds(each, k)}
    factors = sp.Mul.make_args(series.body.xreplace(opened))
    beside = sp.Mul(*(factor for factor in factors if degree(factor, k) is not None))
    terms = multiplied_out(sp.Mul(*(factor for factor in factors if degree(factor, k) is None)), k, 100)
    if not terms or [beside * term for term in terms] == [series.body]:
        return None
    parts = []
    for term in terms:
        if (part := series.again(beside * term, facts)) is None:
            return None
        parts.append(part)
    return series.answer("summing term by term", sp.Add(*(part.value for part in parts)), facts, parts=parts)


RULES = (
    constant_term,
    few_terms,
    powers_of_lines,
    hypergeometric_term,
    vandermonde,
    diverging,
    reflected,
    every_other,
    term_by_term,
    many_terms,
)


def summate(term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> Outcome:
    """As `integrate`; the ends are whole or infinite, may be symbolic, and low <= high."""
    search = Search(RULES)
    inside = facts if low.is_infinite or high.is_infinite else facts.given(sp.Le(low, high))
    if (outcome := search.first(Series(k, term, low, high, sp.Sum, search, 0), inside)) is not None:
        return outcome
    return left_open(sp.Sum, term, k, low, high)
