"""Functions of hidden counts and rates, as tables of coefficients, and the few operations that a chain needs.

A table has an axis for each variable, and each axis has a point a. Index k on a count's axis stands for the function
C(n, k) a^(n - k), which is the k-th Taylor coefficient of s^n at a. On a rate's axis it stands for x^k exp(a x). So the
event n = 3 is the table {(3,): 1} at the point 0, and a table's mean is a sum of Taylor coefficients of a generating
function. Every operation works on the last axis.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import itemgetter, mul

import sympy as sp
from flint import fmpq

from exactbayes import limits
from exactbayes.inference.counts.coefficients import Number, Numbers

Table = dict[tuple[int, ...], Number]
"""Zeros may be left out."""


def top_of(table: Table, axis: int = -1) -> int:
    return max(map(itemgetter(axis), table), default=0)


def ends_of(table: Table) -> tuple[Number, ...]:
    """Its first and last numbers, which tell about how long the others are."""
    return (next(iter(table.values())), next(reversed(table.values()))) if table else ()


def powers_of(number: Number, top: int) -> list[Number]:
    return list(accumulate([number] * top, mul, initial=number**0))


def power_series(numbers: Numbers, power: sp.Expr | None, ratio: Number, top: int) -> list[Number]:
    """The Taylor coefficients of (1 + ratio ε)^power, or of exp(ratio ε) if there is no power."""
    series = [numbers.of(sp.S.One)]
    exponent = None if power is None else numbers.of(power)
    for k in range(top):
        step = ratio if exponent is None else ratio * (exponent - k)
        series.append(series[-1] * (step * fmpq(1, k + 1)))
        numbers.spend(1, series[-1])
    return series


def binomial_series(numbers: Numbers, start: Number, slope: Number, power: int, top: int) -> list[Number]:
    """The Taylor coefficients of (start + slope ε)^power, where the start may be 0."""
    top = min(top, power)
    numbers.spend(top + 1 + power // 10, start, slope)
    series, term = [], start ** (power - top)
    for _ in range(top + 1):
        series.append(term)
        term = term * start
    series.reverse()
    term = slope**0
    for k in range(top + 1):
        series[k] *= term
        numbers.spend(1, series[k])
        term = term * (slope * fmpq(power - k, k + 1))
    return series


def lengthened(numbers: Numbers, rows: list[list[Number]], power: sp.Expr | None, top: int) -> list[list[Number]]:
    """The rows up to `top` of a table that is added to. Entry [j][m] is the coefficient of ε^j in u^m.

    Here 1 + u is (1 + ε)^power, or exp(ε) if there is no power. Each row follows from the derivative of u^m.
    """
    limits.check("cells", top**2 // 2, "a table of derivatives")
    exponent = numbers.of(sp.S.One if power is None else power)
    if not rows:
        rows.append([numbers.of(sp.S.One)])
    for j in range(len(rows) - 1, top):
        numbers.spend(3 * j, rows[j][j // 2])
        shift, share = 0 if power is None else j, numbers.of(sp.Rational(1, j + 1))
        pairs = enumerate(pairwise([0, *rows[j], 0]))
        rows.append([(m * exponent * (before + same) - shift * same) * share for m, (before, same) in pairs])
    return rows[: top + 1]


def add_to(total: Table, table: Table, multiple: Number) -> None:
    for index, number in table.items():
        total[index] = total[index] + number * multiple if index in total else number * multiple


def scaled(table: Table, multiples: Sequence[Number]) -> Table:
    """Each entry times the multiple for its last index."""
    return {index: number * multiples[index[-1]] for index, number in table.items()}


def contracted(table: Table, series: Sequence[Number]) -> Table:
    """The table without its last axis, which is applied to a series."""
    result: Table = {}
    for index, number in table.items():
        if index[-1] < len(series):
            rest, term = index[:-1], number * series[index[-1]]
            result[rest] = result[rest] + term if rest in result else term
    return result


def after_product(numbers: Numbers, table: Table, series: Sequence[Number]) -> Table:
    """The table that does to a function what this one does to its product with the series."""
    fibres: defaultdict[tuple[int, ...], dict[int, Number]] = defaultdict(dict)
    for index, number in table.items():
        fibres[index[:-1]][index[-1]] = number
    return {(*rest, k): number for rest, fibre in fibres.items() for k, number in _correlated(numbers, fibre, series)}


def split(numbers: Numbers, table: Table) -> Table:
    """The last axis as two, one for each factor of a product: Leibniz's rule."""
    size = sum(index[-1] + 1 for index in table)
    limits.check("cells", size, "a table of derivatives")
    numbers.spend(size, *ends_of(table))
    return {(*index[:-1], index[-1] - j, j): number for index, number in table.items() for j in range(index[-1] + 1)}


def recombined(table: Table, rows: Sequence[Sequence[Number]]) -> Table:
    """Each last index j becomes every m, with the multiple rows[j][m]."""
    result: Table = {}
    for index, number in table.items():
        rest = index[:-1]
        add_to(result, {(*rest, m): multiple for m, multiple in enumerate(rows[index[-1]])}, number)
    return result


def into_rate(table: Table, axis: int, multiples: Sequence[Number]) -> Table:
    """The table with its last axis, times these multiples, added to a rate's."""
    result: Table = {}
    for index, number in table.items():
        j = index[-1]
        joined, term = (*index[:axis], index[axis] + j, *index[axis + 1 : -1]), number * multiples[j]
        result[joined] = result[joined] + term if joined in result else term
    return result


def into_count(numbers: Numbers, table: Table, axis: int, a: Number, b: Number) -> Table:
    """The table with its last axis, at the point b, multiplied into another of the same count, at a. It is then at ab.

    The product of C(n, i) and C(n, j) is the sum over k of C(n, k) C(k, j) C(j, i + j - k).
    """
    long, short = axis, -1
    if top_of(table, short) > top_of(table, long):
        long, short, a, b = short, long, b, a
    fibres: defaultdict[int, defaultdict[tuple[tuple[int, ...], ...], dict[int, Number]]]
    fibres = defaultdict(lambda: defaultdict(dict))
    for index, number in table.items():
        fibres[index[short]][index[:axis], index[axis + 1 : -1]][index[long]] = number
    top = top_of(table, long)
    numbers.spend(2 * len(table), *ends_of(table))
    totals: defaultdict[tuple[tuple[int, ...], ...], dict[int, Number]] = defaultdict(dict)
    for j, group in fibres.items():
        series = binomial_series(numbers, a, numbers.of(sp.S.One), j, top)
        multiples = power_series(numbers, sp.Integer(-j - 1), -b, top)
        for rest, fibre in group.items():
            total = totals[rest]
            for gap, number in _correlated(numbers, fibre, series):
                k, term = j + gap, number * multiples[gap]
                total[k] = total[k] + term if k in total else term
    result: Table = {}
    for (before, after), total in totals.items():
        for k, number in total.items():
            if number == 0:  # of a ball, only if it is exactly 0
                continue
            result[*before, k, *after] = number
    return result


def _correlated(numbers: Numbers, fibre: dict[int, Number], series: Sequence[Number]) -> list[tuple[int, Number]]:
    """For each k, the sum over m of fibre[k + m] series[m]."""
    top = max(fibre)
    if len(series) == 1:
        return [(k, number * series[0]) for k, number in fibre.items()]
    backwards = [fibre.get(k, 0) for k in range(top, min(fibre) - 1, -1)]
    return list(zip(range(top, -1, -1), numbers.product(backwards, series[: top + 1]), strict=False))
