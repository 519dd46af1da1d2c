"""Summaries of data left symbolic, in one canonical set of statistics, so that equal summaries are equal formulas.

A sum is split into sums of monomials, and a product into powers. Normal data are centred: with a known mean m,
Σx² becomes Σ(x - m)² + 2 m Σx - n m². So are the columns of a regression with an intercept, where Σxy becomes
Σ(x - x̄)(y - ȳ) + n x̄ ȳ. The set depends on the model alone, never on the question.
"""

from __future__ import annotations

import operator
from functools import cached_property, lru_cache, partial

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.proving.domains import rebuilt
from exactbayes.calculus.proving.relations import outermost
from exactbayes.cutoffs import HIGHEST_EXPANDED_BODY_POWER
from exactbayes.errors import Unsupported
from exactbayes.inference.grounding.supports import VariableRanges, ranges_of
from exactbayes.inference.grounding.templates import formula_of
from exactbayes.model.guarded_laws import combined
from exactbayes.model.laws import Named, Point
from exactbayes.model.model import Model, assumed
from exactbayes.model.questions import NamedQuestion, Query
from exactbayes.model.sequences import (
    GROUP_INDEX,
    SLICE_INDEX,
    Aggregate,
    Element,
    GroupElement,
    GroupSymbol,
    OrderStatistic,
    Statistic,
    Summary,
    element_symbol,
)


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
        terms = sp.Add.make_args(self._without_binary_powers(self._with_logs_opened(body)))
        parts = (term.as_independent(SLICE_INDEX, as_Add=False) for term in terms)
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
            elif (isinstance(base, Element) or base.is_Add) and self.ranges.proves(base > 0):
                factors.append(sp.exp(exponent * self.sum(sp.log(base))))
            else:
                factors.append(self._symbol(Summary.PRODUCT, base) ** exponent)
        return sp.Mul(*factors)

    def _sum_of_monomial(self, monomial: sp.Expr) -> sp.Expr:
        if monomial == 1:
            return self.count
        base, exponent = monomial.as_base_exp()
        values = (base, base) if exponent == 2 else sp.Mul.make_args(monomial)
        if len(values) == 1:
            return self._total(monomial, self._centre(monomial))
        centres = [centre for centre in map(self._centre, values) if centre is not None]
        if not len(values) == len(centres) == 2 or (exponent != 2 and not self._regressed.issuperset(values)):
            return self._symbol(Summary.SUM, monomial)
        # With raw squares, a posterior's scale is a long difference of unknown sign.
        spread = self._symbol(Summary.SUM, sp.Mul(*map(operator.sub, values, centres)))
        one, other = map(self._total, values, centres)
        if isinstance(centres[0], Statistic):
            return spread + one * other / self.count
        return spread + 2 * centres[0] * one - self.count * centres[0] ** 2

    def _total(self, value: sp.Expr, centre: sp.Expr | None) -> sp.Expr:
        """Its sum: in terms of its average if it is centred on that, unless the sum has a name."""
        total = self._symbol(Summary.SUM, value)
        return self.count * centre if isinstance(centre, Statistic) and not self._is_named(total) else total

    def _with_logs_opened(self, body: sp.Expr) -> sp.Expr:
        """With log(x/c) as log x - log c, where both are above 0."""
        opened = {}
        for logarithm in body.atoms(sp.log):
            powers = [factor.as_base_exp() for factor in sp.Mul.make_args(logarithm.args[0])]
            if (len(powers) > 1 or powers[0][1] != 1) and all(self.ranges.proves(base > 0) for base, _ in powers):
                opened[logarithm] = sp.Add(*(exponent * sp.log(base) for base, exponent in powers))
        return body.xreplace(opened)

    def _without_binary_powers(self, body: sp.Expr) -> sp.Expr:
        """A body multiplied out, with x for x² and for the event x = 1, where x is 0 or 1."""
        binary = [draw for draw in body.atoms(Element) if _is_binary(draw, self.ranges)]
        shares = {sp.Eq(x, n, evaluate=False): x if n else 1 - x for x in binary for n in (0, 1)}
        shares |= {event.negated: 1 - share for event, share in shares.items()}
        lines = {}
        for choice in body.atoms(Choice):
            event, then, otherwise = choice.args
            if event in shares and then.is_Rational and otherwise.is_Rational:
                lines[choice] = otherwise + (then - otherwise) * shares[event]
        body = expanded(body.xreplace(lines))
        powers = (each for each in body.atoms(sp.Pow) if each.base in binary and each.exp.is_Integer and each.exp > 0)
        return body.xreplace({each: each.base for each in powers})

    @cached_property
    def _regressed(self) -> frozenset[sp.Expr]:
        """The values to centre for a regression's sake. Where there may be no draws, they may have no average."""
        model = self.ranges.model
        return _in_regressions(model) if assumed(model).positive(self.count) else frozenset()

    def _is_named(self, statistic: Statistic) -> bool:
        """Whether the user gave it a name, as in `s = sum(x[1..n])`."""
        laws = (case.law for variable in self.ranges.model.variables if variable.defined for case in variable.cases)
        return Point(statistic.definition) in laws

    def _centre(self, value: sp.Expr) -> sp.Expr | None:
        """For normal values: their mean if it is known and not 0, their average if it is unknown. Else None.

        The columns of a regression are centred on their averages too.
        """
        if value in self._regressed:
            return self._symbol(Summary.MEAN, value)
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
        if not body.has(Element, GroupElement) and self.count.is_Integer:
            values = (body.xreplace({SLICE_INDEX: self.first + offset}) for offset in range(self.count))
            return COMBINE[summary](*values)
        return Statistic(Aggregate(summary, body, SLICE_INDEX, self.first, self.last))


@lru_cache(maxsize=64)
def _in_regressions(model: Model) -> frozenset[sp.Expr]:
    """The response and the columns of each normal regression with an intercept and equal variances."""
    ranges, found = ranges_of(model, assumed(model)), set()
    for variable in model.variables:
        if variable.index is None or variable.group is not None or variable.starts or len(variable.cases) != 1:
            continue
        law, index = variable.cases[0].law, variable.index
        if not (isinstance(law, Named) and law.family.to_normal) or index in law.arguments[1].free_symbols:
            continue
        intercept, varying = expanded(_unfolded(law.arguments[0], model)).as_independent(index, as_Add=True)
        columns = {term.as_independent(index, as_Add=False)[1] for term in sp.Add.make_args(varying)}
        draws = [draw for column in columns for draw in column.atoms(Element)]
        # A power or a product of columns would be a monomial in two roles.
        is_plain = len(set(draws)) == len(draws) == len(columns) and not any(c.is_Pow or c.is_Mul for c in columns)
        if is_plain and intercept.free_symbols and not any(_is_binary(draw, ranges) for draw in draws):
            response = law.family.to_normal(Element(variable.symbols[0], index))
            found |= {value.xreplace({index: SLICE_INDEX}) for value in (response, *columns)}
    return frozenset(found)


def _is_binary(draw: Element, ranges: VariableRanges) -> bool:
    span = ranges.span(draw.sequence)
    return bool(span.integer and (span.low, span.high) == (0, 1))


def _unfolded(value: sp.Basic, model: Model) -> sp.Basic:
    """With each draw of a defined sequence replaced by its formula."""
    formulas = {}
    for draw in outermost(value, (Element, Aggregate)):
        variable = model.owners.get(draw.sequence) if isinstance(draw, Element) else None
        if variable and (formula := formula_of(variable)) is not None and not formula.has(GroupElement):
            formulas[draw] = _unfolded(formula.xreplace({variable.index: draw.index}), model)
    return value.xreplace(formulas)


def in_statistics(value: sp.Basic, ranges: VariableRanges) -> sp.Basic:
    """With its definitions put in and its summaries in the canonical statistics, as if all draws were symbolic data.

    Raises `Unsupported` for a summary that has no such form.
    """
    variable = ranges.model.owners.get(value)
    if variable and variable.defined and variable.index is None:
        law = variable.cases[0].law
        if isinstance(law, Point) and len(variable.cases) == 1:
            return in_statistics(law.value, ranges)
    if isinstance(value, Statistic):
        return in_statistics(value.definition, ranges)
    if isinstance(value, Query | NamedQuestion | OrderStatistic | sp.MatrixExpr):
        raise _no_statistic()
    if isinstance(value, Element) and value.index.is_Integer:
        return element_symbol(value.sequence, value.index)
    if isinstance(value, Element) and isinstance(own := value.sequence, GroupSymbol) and own not in ranges.model.owners:
        return GroupElement(own.sequence, own.group, value.index)
    if isinstance(value, Element | GroupElement):
        return value
    if not isinstance(value, Aggregate):
        parts = [in_statistics(part, ranges) for part in value.args]
        return value if tuple(parts) == value.args else rebuilt(value, parts)
    body = in_statistics(_unfolded(value.body, ranges.model), ranges)
    statistics = Statistics(ranges, in_statistics(value.low, ranges), in_statistics(value.high, ranges))
    if value.has(GROUP_INDEX) or not body.has(Element, GroupElement):
        raise _no_statistic()
    if value.summary not in (Summary.MEAN, Summary.VAR, Summary.SD):
        return statistics.of(value.summary, body)
    mean = statistics.sum(body) / statistics.count
    if value.summary is Summary.MEAN:
        return mean
    variance = reduced(statistics.sum((body - mean) ** 2) / (statistics.count - 1))
    return variance if value.summary is Summary.VAR else sp.sqrt(variance)


def _no_statistic() -> Unsupported:
    return Unsupported("this is no statistic of one slice", "Write it as a sum, a product or an extreme.")


def raw(value: sp.Expr) -> sp.Expr:
    """With each average and each centred sum in terms of the sums of monomials."""
    sums = {}
    for statistic in value.atoms(Statistic):
        whole = statistic.definition
        if whole.summary not in (Summary.SUM, Summary.MEAN) or whole.index != SLICE_INDEX:
            continue
        count, total = whole.high - whole.low + 1, sp.S.Zero
        for term in sp.Add.make_args(expanded(raw(whole.body))):
            constant, monomial = term.as_independent(SLICE_INDEX, as_Add=False)
            own = Aggregate(Summary.SUM, monomial, SLICE_INDEX, whole.low, whole.high)
            total += constant * (count if monomial == 1 else Statistic(own))
        sums[statistic] = total if whole.summary is Summary.SUM else total / count
    return value.xreplace(sums)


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
