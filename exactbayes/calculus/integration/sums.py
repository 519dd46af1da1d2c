"""Sums over a range of whole numbers, by an ordered tuple of rules.

`summate` has the outcomes of `integrate`, and finds them in the same way. Most rules read the term as a
`HypergeometricTerm`: so a^k/k! from 0 to ∞ is the exponential series. An infinite sum is never cut short.
"""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import at, degree, depends_on, split
from exactbayes.calculus.integration import divergence
from exactbayes.calculus.integration.kernel import open_logarithm
from exactbayes.calculus.integration.outcome import Divergent, Outcome
from exactbayes.calculus.integration.rules.hypergeometric_sums import hypergeometric_term, vandermonde
from exactbayes.calculus.integration.rules.linearity import multiplied_out
from exactbayes.calculus.integration.rules.rational_sums import powers_of_lines
from exactbayes.calculus.integration.rules.summands import SumTask
from exactbayes.calculus.integration.task import Search, all_closed, left_open
from exactbayes.calculus.proving.facts import Facts
from exactbayes.cutoffs import MOST_ADDED_TERMS, MOST_ADDED_TERMS_WITH_SYMBOLS, MOST_SUMMAND_TERMS

_TERMS_ADDED_AT_ONCE = 4


def constant_term(series: SumTask, facts: Facts) -> Outcome | None:
    count = series.high - series.low + 1
    if depends_on(series.body, series.x) or (count.is_infinite and series.body != 0):
        return None
    return series.answer("counting the equal terms", series.body and series.body * count, facts)


def few_terms(series: SumTask, facts: Facts, most: int = _TERMS_ADDED_AT_ONCE) -> Outcome | None:
    count = series.high - series.low + 1
    if not count.is_Integer or count > most:
        return None
    value = sp.Add(*(at(series.body, series.x, series.low + j) for j in range(count)))
    return series.answer("adding the terms", value, facts)


def many_terms(series: SumTask, facts: Facts) -> Outcome | None:
    if series.depth:
        return None
    symbolic = split(series.body, series.x)[1].free_symbols - {series.x} or series.low.free_symbols
    return few_terms(series, facts, MOST_ADDED_TERMS_WITH_SYMBOLS if symbolic else MOST_ADDED_TERMS)


def diverging(series: SumTask, facts: Facts) -> Outcome | None:
    """Asked of the caller's own sum only: that a part of it diverges says nothing of the whole."""
    if series.depth:
        return None
    for end in series.ends:
        if end.is_infinite and divergence.summable(series.body, series.x, end, facts) is False:
            return Divergent(f"the terms do not fall fast enough as {series.x.name} approaches {end}")
    return None


def reflected(series: SumTask, facts: Facts) -> Outcome | None:
    """A sum from -∞, turned round."""
    if series.low != -sp.oo:
        return None
    mirrored, outer = at(series.body, series.x, -series.x), facts.apart_from(series.x)
    halves = [(mirrored, sp.S.One), (series.body, sp.S.Zero)] if series.high == sp.oo else [(mirrored, -series.high)]
    parts = (series.again(body, outer, (low, sp.oo)) for body, low in halves)
    return series.added("reflecting the negative values", parts, facts)


def every_other(series: SumTask, facts: Facts) -> Outcome | None:
    """The even or the odd terms of a finite series are half its sum, with or without its alternating sum."""
    k, term, (offset, high) = series.x, series.term, series.high.as_coeff_Add()
    if term is None or not isinstance(high, sp.floor):
        return None
    last = 2 * (high.args[0] + offset)
    if not facts.whole(last):
        return None
    rising = [at(argument, k, sp.S.Zero) for argument in term.gammas if argument.diff(k) == 2]
    if not rising or not rising[0].is_Integer or not all(n.diff(k).is_even for _, n in term.geometric):
        return None
    odd = (rising[0] - 1) % 2
    body = at(series.body, k, (k - odd) / 2)
    outer, ends = facts.apart_from(k), (2 * series.low, last + odd)
    parts = all_closed(series.again(each, outer, ends) for each in (body, (-1) ** k * body))
    if parts is None:
        return None
    value = (parts[0].value + (-1) ** odd * parts[1].value) / 2
    return series.answer("adding the alternating series", value, facts, parts=parts)


def with_waves(series: SumTask, facts: Facts) -> Outcome | None:
    if not series.body.has(sp.sin, sp.cos):
        return None
    from exactbayes.calculus.integration.rules.fourier_series import on_the_circle  # few sums have one

    return on_the_circle(series, facts)


def term_by_term(series: SumTask, facts: Facts) -> Outcome | None:
    k, ends = series.x, series.ends
    opened = {each: open_logarithm(each, k, facts, ends) for each in series.body.atoms(sp.log) if depends_on(each, k)}
    factors = sp.Mul.make_args(series.body.xreplace(opened))
    beside = sp.Mul(*(factor for factor in factors if degree(factor, k) is not None))
    terms = multiplied_out(sp.Mul(*(factor for factor in factors if degree(factor, k) is None)), k, MOST_SUMMAND_TERMS)
    if not terms or [beside * term for term in terms] == [series.body]:
        return None

    def added(parts: Iterable[sp.Expr]) -> Outcome | None:
        return series.added("summing term by term", (series.again(beside * part, facts) for part in parts), facts)

    found = added(terms)
    fractions, others = sp.sift(terms, lambda term: bool(term.is_rational_function(k)), binary=True)
    if found is None and len(fractions) > 1 and others:  # 1/k and -1/(k + 1) converge only together
        return added([sp.Add(*fractions), *others])
    return found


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
    with_waves,
)


def summate(term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts) -> Outcome:
    """As `integrate`; the ends are whole or infinite, may be symbolic, and low <= high."""
    search = Search(lambda: RULES)
    inside = facts if low.is_infinite or high.is_infinite else facts.given(sp.Le(low, high))
    outcome = search.first(SumTask(k, term, low, high, sp.Sum, search, 0), inside)
    return outcome or left_open(sp.Sum, term, k, low, high)
