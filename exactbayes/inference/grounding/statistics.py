"""Summaries of data left symbolic, in one canonical set of statistics, so that equal summaries are equal formulas.

A sum is split into sums of monomials, and a product into powers. Normal data are centred: with a known mean m,
Σx² becomes Σ(x - m)² + 2 m Σx - n m².
"""

from __future__ import annotations

from functools import partial

import sympy as sp

from exactbayes.cutoffs import HIGHEST_EXPANDED_BODY_POWER
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.guarded_laws import combined
from exactbayes.model.laws import Named, Point
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Element, Statistic, Summary


class Statistics:
    """Of the draws `first` to `last`. Each body is an expression in the slice index."""

    def __init__(self, ranges: VariableRanges, first: sp.Expr, last: sp.Expr) -> None:
        self.ranges = ranges
        self.first = first
        self.last = last
        self.count = last - first + 1

    def of(self, summary: Summary, body: sp.Expr) -> sp.Expr:
        if summary is Summary.SUM:
            return self.sum(body)
        return self.product(body) if summary is Summary.PRODUCT else self._symbol(summary, body)

    def sum(self, body: sp.Expr) -> sp.Expr:
        parts = (term.as_independent(SLICE_INDEX, as_Add=False) for term in sp.Add.make_args(expanded(body)))
        return sp.Add(*(constant * self._sum_of_monomial(monomial) for constant, monomial in parts))

    def product(self, body: sp.Expr) -> sp.Expr:
        constant, varying = body.as_independent(SLICE_INDEX, as_Add=False)
        factors = [constant**self.count]
        for factor in sp.Mul.make_args(varying):
            base, exponent = factor.as_base_exp()
            if SLICE_INDEX not in base.free_symbols:
                factors.append(base ** self.sum(exponent))
            elif SLICE_INDEX in exponent.free_symbols:
                factors.append(self._symbol(Summary.PRODUCT, factor))
            elif isinstance(base, Element) and self.ranges.around([base.sequence]).positive(base.sequence):
                factors.append(sp.exp(exponent * self.sum(sp.log(base))))
            else:
                factors.append(self._symbol(Summary.PRODUCT, base) ** exponent)
        return sp.Mul(*factors)

    def _sum_of_monomial(self, monomial: sp.Expr) -> sp.Expr:
        if monomial == 1:
            return self.count
        value, exponent = monomial.as_base_exp()
        centre = self._centre(value)
        total = self._symbol(Summary.SUM, value if centre is not None and exponent == 2 else monomial)
        if centre is None or exponent not in (1, 2):
            return total
        spread = self._symbol(Summary.SUM, (value - centre) ** 2)
        if isinstance(centre, Statistic) and self._is_named(total):
            centre = total / self.count
        elif isinstance(centre, Statistic):
            total = self.count * centre
        # With raw squares, a posterior's scale is a long difference of unknown sign.
        return total if exponent == 1 else spread + 2 * centre * total - self.count * centre**2

    def _is_named(self, statistic: Statistic) -> bool:
        """Whether the user gave it a name, as in `s = sum(x[1..n])`."""
        laws = (case.law for variable in self.ranges.model.variables if variable.defined for case in variable.cases)
        return Point(statistic.definition) in laws

    def _centre(self, value: sp.Expr) -> sp.Expr | None:
        """For normal values: their mean if it is known and not 0, their average if it is unknown. Else None."""
        draw = value.args[0] if isinstance(value, sp.log) else value
        if not isinstance(draw, Element) or draw.index != SLICE_INDEX:
            return None
        variable = self.ranges.model.owners[draw.sequence]
        means = set()
        for law in (case.law for case in variable.cases):
            if not (isinstance(law, Named) and law.family.to_normal and law.family.to_normal(draw) == value):
                return None
            means.add(law.arguments[0])
        if any(variable.index in mean.free_symbols for mean in means):
            return None
        if len(means) == 1 and all(mean.free_symbols.issubset(self.ranges.model.symbols) for mean in means):
            [mean] = means
            return None if mean == 0 else mean
        return self._symbol(Summary.MEAN, value)

    def _symbol(self, summary: Summary, body: sp.Expr) -> sp.Expr:
        if not body.has(Element) and self.count.is_Integer:
            values = (body.xreplace({SLICE_INDEX: self.first + offset}) for offset in range(self.count))
            return COMBINE[summary](*values)
        return Statistic(Aggregate(summary, body, SLICE_INDEX, self.first, self.last))


COMBINE = {
    Summary.SUM: sp.Add,
    Summary.PRODUCT: sp.Mul,
    Summary.MIN: partial(combined, sp.Min),
    Summary.MAX: partial(combined, sp.Max),
}


def expanded(value: sp.Expr) -> sp.Expr:
    """Sums and whole powers multiplied out, leaving denominators and the insides of functions alone."""
    if value.is_Add:
        return sp.Add(*map(expanded, value.args))
    if value.is_Pow and value.exp.is_Integer and 1 < value.exp <= HIGHEST_EXPANDED_BODY_POWER:
        factors = [expanded(value.base)] * value.exp.p
    elif value.is_Mul:
        factors = list(map(expanded, value.args))
    else:
        return value
    terms = sp.S.One
    for factor in factors:
        terms = sp.Add(*(term * part for term in sp.Add.make_args(terms) for part in sp.Add.make_args(factor)))
    return terms


def repeated(summary: Summary, value: sp.Expr, times: sp.Expr | int) -> sp.Expr:
    """The summary of one value that occurs several times."""
    if summary is Summary.SUM:
        return value * times
    return value**times if summary is Summary.PRODUCT else value
