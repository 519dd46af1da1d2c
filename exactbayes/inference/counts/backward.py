"""The weight of a chain of counts, from its last factor back to its first.

What is known of the later draws is a function of the variables that they still depend on, held as a sum of tables
(`taylor_tables`). To remove a variable is to apply its axis to its generating function, which leaves axes for its
parents. With n ~ Poisson(m) and k ~ Binomial(n, p) seen to be 3, the third coefficient of (1 - p + p s)^n at 0 is p³
times that of s^n at 1 - p, whose mean is m³ exp(-m p)/6. Each table is only as long as the counts that were seen, so
no infinite sum is cut short, and the cost is a polynomial in those counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from operator import mul
from typing import NamedTuple

import sympy as sp

from exactbayes import limits
from exactbayes.inference.counts import taylor_tables as tables
from exactbayes.inference.counts.coefficients import Number, Numbers
from exactbayes.inference.counts.count_laws import CountFactor, CountReader, Kind, LawBranch, Link
from exactbayes.inference.counts.taylor_tables import Table

Axis = tuple[sp.Symbol, Kind]
"""A count has a second axis, as a rate, where it is a Poisson mean or is raised to a power."""
_WORK_FOR_A_TERM = 30


class TableKey(NamedTuple):
    """What a table is for: a value of each switch, a point for each axis, and a factor that is kept apart."""

    setting: tuple[sp.Expr, ...]
    points: tuple[sp.Expr, ...]
    scale: sp.Expr


class BackwardPass:
    """Takes the factors with children before parents. Of the switches, those in `kept` stay."""

    def __init__(self, reader: CountReader, numbers: Numbers, kept: Sequence[sp.Symbol]) -> None:
        self.reader, self.numbers, self.kept = reader, numbers, kept
        self.switches: list[sp.Symbol] = []
        self.axes: list[Axis] = []
        self.terms: dict[TableKey, Table] = {TableKey((), (), sp.S.One): {(): numbers.of(sp.S.One)}}
        self._exponentials: dict[tuple[Link, sp.Expr, int], tuple[sp.Expr, list[Number]]] = {}
        self._compositions: dict[sp.Expr | None, list[list[Number]]] = {}

    def weights(self, factors: Sequence[CountFactor]) -> Iterator[tuple[tuple[sp.Expr, ...], sp.Expr, Number]]:
        """Terms of the weight, each a setting of the kept switches, a scale and a number."""
        for factor in factors:
            self._take(factor)
        for term, table in self.terms.items():
            setting = dict(zip(self.switches, term.setting, strict=True))
            yield tuple(setting[switch] for switch in self.kept), term.scale, table[()]

    def _take(self, factor: CountFactor) -> None:
        own = factor.own
        if own is None or own in self.reader.values:
            return self._step(factor, None)
        as_count, as_rate = (own, Kind.COUNT), (own, Kind.RATE)
        if as_rate not in self.axes:
            return self._step(factor, as_count) if as_count in self.axes else None
        is_root = len(factor.parents) == len(factor.switches)
        if self.reader.kinds[own] is Kind.RATE or (is_root and as_count not in self.axes):
            return self._step(factor, as_rate)
        identity = LawBranch(sp.S.One, (Link(own, sp.S.Zero, sp.S.One, None),))
        self._step(CountFactor(None, (), {(): (identity,)}), as_rate)
        return self._step(factor, as_count)

    def _axis(self, link: Link, removed: Axis | None) -> Axis:
        """That of a link's parent."""
        is_conversion = removed is not None and removed[0] == link.parent
        return link.parent, Kind.RATE if link.power is None and not is_conversion else Kind.COUNT

    def _step(self, factor: CountFactor, removed: Axis | None) -> None:
        """Multiply by the factor, and remove its own variable."""
        needed = [self._axis(link, removed) for one in factor.every_branch for link in one.links if link.parent]
        needed += [(parent, Kind.RATE) for one in factor.every_branch for parent, _ in one.monomial]
        new_axes = [axis for axis in dict.fromkeys(needed) if axis not in self.axes]
        neutral = [sp.S.One if kind is Kind.COUNT else sp.S.Zero for _, kind in new_axes]
        place = None if removed is None else self.axes.index(removed)
        self.axes = [axis for axis in (*self.axes, *new_axes) if axis != removed]
        own = [factor.own] if factor.own in self.reader.values else []
        new_switches = [switch for switch in (*factor.switches, *own) if switch not in self.switches]
        every_switch = [*self.switches, *new_switches]
        self.switches = [switch for switch in every_switch if switch not in own or switch in self.kept]
        terms, self.terms = self.terms, {}
        for term, old in terms.items():
            points, table = [*term.points, *neutral], _rearranged(old, place, len(new_axes))
            point = None if place is None else points.pop(place)
            applied: dict[LawBranch, tuple[tuple[sp.Expr, ...], sp.Expr, Table, Number]] = {}
            for row in product(*(self.reader.values[switch] for switch in new_switches)):
                setting = dict(zip(every_switch, (*term.setting, *row), strict=True))
                for branch in factor.at(setting):
                    if own and branch.value != setting[factor.own]:
                        continue
                    if branch not in applied:
                        applied[branch] = self._applied(branch, table, list(points), point, removed)
                    later_points, scale, result, multiple = applied[branch]
                    later = TableKey(
                        tuple(setting[switch] for switch in self.switches), later_points, term.scale * scale
                    )
                    self._add(later, result, multiple)
        limits.check("terms", len(self.terms), "a generating function")
        limits.check("cells", sum(map(len, self.terms.values())), "a table of derivatives")

    def _add(self, term: TableKey, table: Table, multiple: Number) -> None:
        if table:
            self.numbers.spend(_WORK_FOR_A_TERM)
            self.numbers.spend(len(table), *tables.ends_of(table))
            tables.add_to(self.terms.setdefault(term, {}), table, multiple)

    def _applied(
        self, branch: LawBranch, table: Table, points: list[sp.Expr], point: sp.Expr | None, removed: Axis | None
    ) -> tuple[tuple[sp.Expr, ...], sp.Expr, Table, Number]:
        """What one branch makes of a table: its points, and a scale, a table and a number to be multiplied."""
        multiple, scale = self.numbers.of(branch.weight), sp.S.One
        for parent, power in branch.monomial:
            raised = {(*index, power): number for index, number in table.items()}
            table = tables.into_rate(raised, self.axes.index((parent, Kind.RATE)), [1] * (power + 1))
        if branch.seen is not None:
            limits.check("cells", max(branch.seen, default=0), "a table of derivatives")
            point, table = sp.S.Zero, {(*index, k): number for index, number in table.items() for k in branch.seen}
        if point is None or not table:
            return tuple(points), scale, table, multiple
        top = tables.top_of(table)
        constants = [link for link in branch.links if link.parent is None]
        is_rate = removed is not None and removed[1] is Kind.RATE
        if is_rate:  # x^k exp(a x) is k! times a Taylor coefficient
            table = tables.scaled(table, list(accumulate(range(1, top + 1), mul, initial=1)))
        if removed and is_rate and self._is_count_without_axis(removed[0]):
            # E(exp(s x)) is the generating function of the count at exp(s).
            number, scale, series = self._product(constants, sp.exp(point), top)
            series = list(map(mul, series, tables.powers_of(self.numbers.of(sp.exp(point)), top)))
            self.numbers.spend(top**2, series[-1])
            series = [sum(map(mul, row, series)) for row in self._composition(None, top)]
        else:
            number, scale, series = self._product(constants, point, top)
        multiple = multiple * number
        self.numbers.spend(len(table), *tables.ends_of(table), series[-1])
        links = [link for link in branch.links if link.parent]
        if not links:
            return tuple(points), scale, tables.contracted(table, series), multiple
        if constants:
            table = tables.after_product(self.numbers, table, series)
        for position, link in enumerate(links, start=1):
            if table and position < len(links):
                table = tables.split(self.numbers, table)
            table = self._linked(table, link, self.axes.index(self._axis(link, removed)), points, point)
        return tuple(points), scale, table, multiple

    def _is_count_without_axis(self, variable: sp.Symbol) -> bool:
        return self.reader.kinds[variable] is Kind.COUNT and (variable, Kind.COUNT) not in self.axes

    def _product(self, links: list[Link], point: sp.Expr, top: int) -> tuple[Number, sp.Expr, list[Number]]:
        """As `_series`, for the product of several."""
        one = self.numbers.of(sp.S.One)
        multiple, scale, series = one, sp.S.One, [one]
        for position, link in enumerate(links):
            number, apart, factor = self._series(link, point, top)
            multiple, scale = multiple * number, scale * apart
            series = self.numbers.product(series, factor)[: top + 1] if position else factor
            series = series or [0 * one]
        return multiple, scale, series

    def _series(self, link: Link, point: sp.Expr, top: int) -> tuple[Number, sp.Expr, list[Number]]:
        """A link without a parent, around the point: a number and a scale, times a Taylor series."""
        numbers, here = self.numbers, link.line(point)
        if link.power is not None and link.power.is_Integer and link.power > 0:
            degree = min(top, link.power.p)
            series = tables.binomial_series(numbers, numbers.of(here), numbers.of(link.slope), link.power.p, degree)
            return 1, sp.S.One, series
        if link.power is None:
            return *numbers.power(sp.E, here), tables.power_series(numbers, None, numbers.of(link.slope), top)
        ratio = numbers.of(link.slope) * numbers.of(1 / here)
        return *numbers.power(here, link.power), tables.power_series(numbers, link.power, ratio, top)

    def _linked(self, table: Table, link: Link, axis: int, points: list[sp.Expr], point: sp.Expr) -> Table:
        """The table with its last axis applied to a link, which goes into the parent's axis and moves its point."""
        numbers, top = self.numbers, tables.top_of(table)
        if self.axes[axis][1] is Kind.RATE:
            # A mixture has many terms, and most of them meet the same link at the same point.
            if (link, point, top) not in self._exponentials:
                series = tables.power_series(numbers, None, numbers.of(link.slope), top)
                self._exponentials[link, point, top] = link.line(point), series
            here, series = self._exponentials[link, point, top]
            points[axis] += here
            return tables.into_rate(table, axis, series)
        here, slope = link.line(point), numbers.of(link.slope)
        if link.power == 1:
            value, table = here, tables.scaled(table, tables.powers_of(slope, top))
        else:
            # The link is (value + value u)^n, where u is a series in the ratio times ε that starts at 0.
            value = sp.exp(here) if link.power is None else here**link.power
            ratio = slope if link.power is None else slope * numbers.of(1 / here)
            numbers.spend(len(table) * top, ratio)
            table = tables.recombined(
                tables.scaled(table, tables.powers_of(ratio, top)), self._composition(link.power, top)
            )
            table = tables.scaled(table, tables.powers_of(numbers.of(value), top))
        before, points[axis] = points[axis], numbers.point(points[axis] * value)
        return tables.into_count(numbers, table, axis, numbers.of(before), numbers.of(value))

    def _composition(self, power: sp.Expr | None, top: int) -> list[list[Number]]:
        return tables.lengthened(self.numbers, self._compositions.setdefault(power, []), power, top)


def _rearranged(table: Table, place: int | None, added: int) -> Table:
    """With new axes, and then the one at this place, at the end."""
    zeros = (0,) * added
    if place is None:
        return {index + zeros: number for index, number in table.items()} if added else table
    return {(*index[:place], *index[place + 1 :], *zeros, index[place]): number for index, number in table.items()}
