"""Plates: the likelihood of many observed draws that have one law and the same parents.

The density of one draw is factorized once, and the data enter through statistics. For Poisson draws, e^(-m) m^y/y!
is a constant, an exponential with the statistic y, and a statistic alone, so n draws give e^(-nm) m^Σy/Πy!. A bound
such as y <= t is stated once, for the greatest y. The data may be numbers, or stay symbolic.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import sympy as sp
from flint import fmpq
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import check_power, power
from exactbayes.calculus.algebra.nodes import Choice, Lookup, Whole, indicator
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.errors import Unsupported, Wording
from exactbayes.inference.elimination.weights import EVERYWHERE, Region, Weight
from exactbayes.inference.grounding.network import Rows, SymbolicRows
from exactbayes.inference.grounding.statistics import Statistics, expanded
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.evaluation import (
    UNDEFINED,
    Inexact,
    NativeLabel,
    Row,
    balanced,
    compiled,
    is_native,
    native,
    symbolic,
)
from exactbayes.model.sequences import Summary

Slots = tuple[sp.Symbol, ...]
Linear = tuple[tuple[sp.Expr, sp.Expr], ...]
"""A sum of products, each a coefficient free of the data and a statistic."""
Summarize = Callable[[sp.Expr], sp.Expr]
_MOST_IRRATIONAL_TERMS = 12


@dataclass(frozen=True)
class Factorization:
    """density = constant · Π base^linear · Π statistic^exponent · rest, where only `rest` mixes data and unknowns."""

    constant: sp.Expr
    exponentials: tuple[tuple[sp.Expr, Linear], ...]
    powers: tuple[tuple[sp.Expr, sp.Expr], ...]
    rest: sp.Expr

    def over(self, count: sp.Expr, sum_of: Summarize, product_of: Summarize) -> list[sp.Expr]:
        """The factors of the product over many rows, but for `rest`."""
        factors = [power(self.constant, count)]
        for base, linear in self.exponentials:
            factors.append(power(base, sp.Add(*(coefficient * sum_of(statistic) for coefficient, statistic in linear))))
        return factors + [power(product_of(statistic), exponent) for statistic, exponent in self.powers]


@lru_cache(maxsize=1024)
def _factorized(density: sp.Expr, data: Slots, unknowns: frozenset[sp.Symbol], facts: Facts) -> Factorization:
    constant, exponentials, powers, rest = [], [], [], []
    pending = list(sp.Mul.make_args(density))
    while pending:
        factor = pending.pop()
        base, exponent = factor.as_base_exp()
        in_base, in_exponent = (not part.free_symbols.isdisjoint(data) for part in (base, exponent))
        linear = _linear(exponent, data, unknowns, facts) if in_exponent and not in_base else None
        if not (in_base or in_exponent):
            constant.append(factor)
        elif linear is not None:
            exponentials.append((base, linear))
        elif factor.free_symbols.isdisjoint(unknowns):
            powers.append((factor, sp.S.One) if in_exponent else (base, exponent))
        elif base.free_symbols.isdisjoint(unknowns) and not in_exponent:
            powers.append((base, exponent))
        elif base.is_Mul and all(map(facts.nonnegative, base.args)):
            pending += [part**exponent for part in base.args]
        else:
            rest.append(factor)
    return Factorization(sp.Mul(*constant), tuple(exponentials), tuple(powers), sp.Mul(*rest))


def _linear(exponent: sp.Expr, data: Slots, unknowns: frozenset[sp.Symbol], facts: Facts) -> Linear | None:
    """The exponent as a sum of coefficients times statistics, if no statistic holds an unknown."""
    apart = {
        part: sp.Mul(*(inner**part.exp for inner in part.base.args))
        for part in exponent.atoms(sp.Pow)
        if part.base.is_Mul and all(map(facts.nonnegative, part.base.args))
    }
    terms = sp.Add.make_args(expanded(exponent.xreplace(apart)))
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for coefficient, statistic in (term.as_independent(*data, as_Add=False) for term in terms):
        coefficients[statistic] = coefficients.get(statistic, sp.S.Zero) + coefficient
    if any(not statistic.free_symbols.isdisjoint(unknowns) for statistic in coefficients):
        return None
    return tuple((coefficient, statistic) for statistic, coefficient in coefficients.items())


class RowStatistics:
    """Statistics of rows of numbers."""

    def __init__(self, data: Slots, rows: list[tuple[Row, int]]) -> None:
        self.data = data
        self.rows = rows
        self.count = sum(count for _, count in rows)

    def values(self, statistic: sp.Basic) -> list[tuple[Any, int]]:
        evaluate = compiled(statistic, self.data)
        return [(evaluate(row), count) for row, count in self.rows]

    def sum(self, statistic: sp.Expr) -> sp.Expr:
        if (short := self._abbreviated(statistic)) is not None:
            return short
        numbers, others = _partition(self.values(statistic))
        total = balanced([0, *(value * count for value, count in numbers)], operator.add)
        return sp.Add(symbolic(total), *(value * count for value, count in others))

    def _abbreviated(self, statistic: sp.Expr) -> sp.Expr | None:
        """A long sum of irrational numbers, such as logarithms, as one number."""
        if len(self.rows) <= _MOST_IRRATIONAL_TERMS or is_native(statistic, self.data):
            return None
        if not statistic.free_symbols <= set(self.data) or not statistic.has(sp.log):
            return None
        from exactbayes.inference.elimination.shorthand import abbreviated_sum  # few statistics are irrational

        return abbreviated_sum(statistic, self.data, tuple(self.rows))

    def product(self, statistic: sp.Expr) -> sp.Expr:
        numbers, others = _partition(self.values(statistic))
        for value, count in numbers:
            if count > 1000:  # a lower power is never slow
                check_power(value, count)
        total = balanced([1, *(fmpq(value) ** count for value, count in numbers)], operator.mul)
        return sp.Mul(symbolic(total), *(power(value, sp.Integer(count)) for value, count in others))


def _partition(values: Iterable[tuple[Any, int]]) -> tuple[list[tuple[Any, int]], list[tuple[sp.Expr, int]]]:
    numbers, others = [], []
    for value, count in values:
        if isinstance(value, sp.Basic | NativeLabel):
            others.append((symbolic(value), count))
        else:
            numbers.append((value, count))
    return numbers, others


def native_rows(rows: Rows) -> list[tuple[Row, int]] | None:
    try:
        return [(tuple(map(native, row)), count) for row, count in rows]
    except Inexact:
        return None


def row_by_row(weight: Weight, data: Slots, rows: Iterable[tuple[Row, int]]) -> Weight:
    each = [weight.substituted(dict(zip(data, map(symbolic, row), strict=True))) ** count for row, count in rows]
    result: Weight = balanced(each, operator.mul)
    return result


def of_numbers(weight: Weight, column: RowStatistics, unknowns: frozenset[sp.Symbol], facts: Facts) -> Weight:
    """The product of the weight over rows of numbers."""
    data = column.data
    if len(weight.terms) != 1 or column.count == 1 or weight.terms[0][0].deltas:
        return row_by_row(weight, data, column.rows) if weight else weight
    [(region, density)] = weight.terms
    conditions: list[Boolean] = []
    for condition in in_fixed_order(region.conditions):
        conditions += _at_every_row(condition, column)
        if conditions and conditions[-1] is sp.false:
            return Weight()
    parts = _factorized(density, data, unknowns, facts)
    factors = parts.over(sp.Integer(column.count), column.sum, column.product)
    if parts.rest != 1:
        limits.check("terms", len(column.rows), "a likelihood with no sufficient statistics")
        factors.append(column.product(parts.rest))
    seen = region._replace(conditions=frozenset(), order=region.order * column.count)
    return Weight.of(sp.Mul(*factors), *conditions, region=seen)


def of_settings(
    groups: list[tuple[Weight, list[RowStatistics]]],
    whole: RowStatistics,
    define: Callable[[list[sp.Expr]], sp.Expr],
    unknowns: frozenset[sp.Symbol],
    facts: Facts,
) -> Weight | None:
    """One weight for several ways to sort the rows into groups, each of which has a weight and a column for each way.

    `define` gives a symbol for the values of a statistic.
    """

    def statistic_of(summarize: Callable[..., sp.Expr], columns: list[RowStatistics], statistic: sp.Expr) -> sp.Expr:
        values = [summarize(column, statistic) for column in columns]
        if not all(value.is_Rational for value in values):
            raise Inexact
        return define(values)

    if any(len(weight.terms) != 1 for weight, _ in groups):
        return None
    regions = {weight.terms[0][0]._replace(conditions=frozenset()) for weight, _ in groups}
    seen = regions.pop()
    if regions or seen.deltas:
        return None
    factors = []
    for weight, columns in groups:
        [(region, density)] = weight.terms
        parts = _factorized(density, whole.data, unknowns, facts)
        if parts.rest != 1 or any(verdict is not True for c in region.conditions for verdict, _ in whole.values(c)):
            return None
        # A base that may be 0 has no power for a group that may be empty.
        if not all(map(facts.positive, (parts.constant, *(base for base, _ in parts.exponentials)))):
            return None
        count = define([sp.Integer(column.count) for column in columns])
        try:
            factors += parts.over(
                count, *(partial(statistic_of, way, columns) for way in (RowStatistics.sum, RowStatistics.product))
            )
        except Inexact:
            return None
    return Weight.of(sp.Mul(*factors), region=seen._replace(order=seen.order * whole.count))


def _at_every_row(condition: Boolean, column: RowStatistics) -> list[Boolean]:
    """What it takes for the condition to hold at every row."""
    if condition.free_symbols.isdisjoint(column.data):
        return [condition]
    if bound := as_bound(condition, column.data):
        statistic, stated = bound
        numbers, others = _partition(column.values(statistic))
        if not others:
            return [stated(symbolic(min(value for value, _ in numbers)))]
    verdicts = {verdict for verdict, _ in column.values(condition)}
    return [sp.false] if False in verdicts or UNDEFINED in verdicts else list(verdicts - {True})


@lru_cache(maxsize=1024)
def as_bound(
    condition: Boolean, data: Slots, facts: Facts | None = None
) -> tuple[sp.Expr, Callable[[sp.Expr], Boolean]] | None:
    """An inequality as a statistic, and a function that states it for the statistic's least value.

    With `facts`, it may be divided by data that are positive: y <= t x bounds t by y/x.
    """
    if not isinstance(condition, Relational) or isinstance(condition, sp.Eq | sp.Ne):
        return None
    terms = sp.Add.make_args(condition.gts - condition.lts)
    scales = [term.as_independent(*data, as_Add=False)[1] for term in terms if not term.free_symbols <= set(data)]
    if facts and len(set(scales)) == 1 and facts.positive(scales[0]):
        terms = [term / scales[0] for term in terms]
    rest, statistic = sp.Add(*terms).as_independent(*data, as_Add=True)
    if not statistic.free_symbols <= set(data):
        return None
    relation = sp.Gt if condition.rel_op in ("<", ">") else sp.Ge
    if rest.could_extract_minus_sign():
        return statistic, lambda least: relation(least, -rest)
    return statistic, lambda least: relation(rest, -least)


def of_symbols(
    weight: Weight,
    data: Slots,
    rows: SymbolicRows,
    unknowns: frozenset[sp.Symbol],
    ranges: VariableRanges,
    facts: Facts,
) -> Weight:
    """The product of the weight over symbolic rows, which are taken to lie where the model allows."""
    if not weight:
        return weight
    region, density = weight.terms[0]
    meanings = dict(zip(data, rows.meanings, strict=True))
    statistics = Statistics(ranges, rows.first, rows.last)
    parts = _factorized(density, data, unknowns, facts)
    if len(weight.terms) > 1 or region.deltas or parts.rest != 1 or density.has(Choice, Lookup):
        return _by_counts(weight, meanings, statistics)
    conditions = []
    for condition in in_fixed_order(region.conditions):
        if condition.free_symbols.isdisjoint(data):
            conditions.append(condition)
        elif not condition.free_symbols.isdisjoint(unknowns) or not (
            isinstance(condition, Whole) or facts.holds(condition)
        ):
            conditions.append(_for_all(condition, meanings, statistics, facts))
    factors = [parts.constant**statistics.count]
    for base, linear in parts.exponentials:
        terms = (coefficient * statistics.sum(statistic.xreplace(meanings)) for coefficient, statistic in linear)
        factors.append(base ** expanded(sp.Add(*terms)))
    factors += [statistics.product(statistic.xreplace(meanings)) ** exponent for statistic, exponent in parts.powers]
    # Every hypothesis of one kind has the same order, and no finite number of point masses outweighs it.
    seen = Region(order=region.order * (statistics.count.p if statistics.count.is_Integer else 1))
    return Weight.of(sp.Mul(*factors), *conditions, region=seen)


def _by_counts(weight: Weight, meanings: dict[sp.Basic, sp.Basic], statistics: Statistics) -> Weight:
    """The product over draws that have few values, by how often each value occurs."""
    (slot, draw), *others = meanings.items()
    values = None if others else statistics.ranges.listed(slot)
    if values is None:
        raise no_statistics()
    factors = []
    for value in values:
        terms = weight.substituted({slot: value}).terms or ((EVERYWHERE, sp.S.Zero),)
        if [region for region, _ in terms] != [EVERYWHERE]:
            raise no_statistics()
        factors.append(terms[0][1] ** statistics.sum(indicator(sp.Eq(draw, value))))
    return Weight.of(sp.Mul(*factors))


def _for_all(condition: Boolean, meanings: dict[sp.Basic, sp.Basic], statistics: Statistics, facts: Facts) -> Boolean:
    """The condition for every symbolic row, as one on their least or greatest statistic."""
    bound = as_bound(condition, tuple(meanings), facts)
    if not bound:
        raise no_statistics()
    statistic, stated = bound
    if statistic.could_extract_minus_sign():
        return stated(-statistics.of(Summary.MAX, (-statistic).xreplace(meanings)))
    return stated(statistics.of(Summary.MIN, statistic.xreplace(meanings)))


class NoStatistics(Unsupported):
    """A product over a symbolic number of draws is no formula in the unknowns and in summaries of the data."""


def no_statistics() -> NoStatistics:
    return NoStatistics(
        "this likelihood has no sufficient statistics, so the data cannot stay symbolic",
        Wording(
            "Observe numbers, as in `observe x = [1, 2]`, or one symbol for each draw, as in `observe x = [u, v]`.",
            "Observe numbers, as in `given(x == [1, 2])`, or one symbol for each draw, as in `given(x == [u, v])`.",
        ),
    )
