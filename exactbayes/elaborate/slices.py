"""Draws, items and slices, and summaries such as the sum of a slice.

A slice is not written out unless it must be. It is one term with a position that runs between two ends, and the slices
in one expression move together: `sum(x[1..4]*x[3..6])` is the sum of x[i]*x[i + 2] as i runs from 1 to 4.
A slice with two indices has two such positions, and its summary is one over the groups of one within each.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeGuard

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Data, Item, fresh, indicator
from exactbayes.elaborate import arithmetic, lists
from exactbayes.elaborate.coercions import as_event, as_number, numeric
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.names import stem
from exactbayes.elaborate.scope import Draws, Meaning, Rule, is_list, items_of
from exactbayes.errors import Undefined
from exactbayes.model.ranks import ranked
from exactbayes.model.sequences import Aggregate, Element, GroupElement, OrderStatistic, Slice, Summary
from exactbayes.model.shares import Shares, not_whole

Ends = tuple[sp.Expr, sp.Expr]
_OF_EVENTS = ("count", "all", "any")
SUMMARIES = ("sum", "mean", "var", "sd", "min", "max", *_OF_EVENTS, "product")
_MOMENTS = {"mean": "E", "var": "Var", "sd": "SD"}


@dataclass
class Sweep:
    """Slices that move together: `position` runs between the `ends` of the first of them."""

    position: sp.Symbol
    ends: Ends | None = None
    groups: Sweep | None = None
    """That over the first index, if its slices have two ranges."""

    def join(self, low: sp.Expr, high: sp.Expr, at: Site) -> sp.Expr:
        """The index that runs over one more slice."""
        self.ends = self.ends or (low, high)
        if high - low != self.ends[1] - self.ends[0]:
            raise at.refusal(Fault.UNEQUAL_SLICES)
        return self.position + low - self.ends[0]


def group_at(sequence: Draws | Rule, group: sp.Expr, at: Site) -> Draws | Rule:
    """The draws or terms of one group, as a sequence with one index."""
    if group.is_Number and not (group.is_Integer and group.p >= 1):
        raise at.refusal(Fault.NO_SUCH_GROUP, index=group)
    if isinstance(sequence, Draws):
        return replace(sequence, has_groups=False, group=group)
    index = fresh("i")  # the group may hold the rule's own index
    value = arithmetic.substituted(sequence.value.xreplace({sequence.index: index}), sequence.group, group)
    return Rule(index, value)


def ragged_row(rows: Meaning, position: sp.Expr, at: Site) -> Rule | None:
    """Of lists that differ in length, the one at a known position that is no number. None for any other item."""
    if not isinstance(rows, sp.Tuple) or position.is_Number or at.scope.is_random(position):
        return None
    if not all(map(is_list, rows)) or len({len(items_of(row)) for row in rows}) == 1:
        return None
    index = fresh("i")
    return Rule(index, Item(Item(rows, position), index))


def has_groups(sequence: Meaning) -> TypeGuard[Draws | Rule]:
    return sequence.has_groups if isinstance(sequence, Draws) else isinstance(sequence, Rule) and bool(sequence.group)


def item_at(sequence: Meaning, index: sp.Expr, at: Site) -> sp.Basic:
    """One draw of a random sequence, one term of a rule, or one item of a list."""
    if isinstance(sequence, Draws):
        _check_draw(sequence, index, at)
        draws = [sequence.draw(symbol, index) for symbol in sequence.symbols]
        return sp.Tuple(*draws) if sequence.vector else draws[0]
    if isinstance(sequence, Rule):
        if index.is_Number and not (index.is_Integer and index.p >= 0):
            raise at.refusal(Fault.DRAW_BEFORE_FIRST, index, name="", index=index, first=0)
        return arithmetic.substituted(sequence.value, sequence.index, index)
    if isinstance(sequence, Shares):
        if any(symbol.is_Dummy for symbol in index.free_symbols) or at.scope.is_random(index):
            not_whole()
        check_position(index, sequence.args[1], at)
        return Element(sequence.args[0], index)
    check_position(index, sp.Integer(len(items_of(sequence))), at)
    return lists.item(sequence, index)


def _check_draw(draws: Draws, index: sp.Expr, at: Site) -> None:
    if not index.is_Number or (index is sp.oo and draws.only is None):
        return
    if not index.is_Integer or index.p < draws.first or (draws.only is not None and index.p not in draws.only):
        fault = Fault.DRAW_BEFORE_FIRST if draws.only is None else Fault.DRAW_WITHOUT_LAW
        raise at.refusal(fault, index, name=stem(draws.symbols[0].name), index=index, first=draws.first)


def check_position(position: sp.Expr, length: sp.Expr, at: Site) -> None:
    """Refuse a position that is not among those of a list or slice, which count from 1."""
    if not position.is_Number:
        return
    if not position.is_Integer or position.p < 1 or (length.is_Integer and position.p > length.p):
        raise at.refusal(Fault.NO_SUCH_ITEM, count=length, index=position)


def slice_ends(sequence: Meaning, low: sp.Expr, high: sp.Expr, at: Site, ends_at: Site) -> Ends:
    """The two ends, once they are seen to be those of a slice of this sequence."""
    length = high - low + 1
    check_length(length, ends_at)
    if length != 0:
        for end in (low, high):
            if has_groups(sequence):
                group_at(sequence, end, at)
            else:
                item_at(sequence, end, at)
    return low, high


def check_length(length: sp.Expr, at: Site) -> None:
    if length.has(sp.oo, -sp.oo, sp.nan) or (length.is_Number and not (length.is_Integer and length.p >= 0)):
        raise at.refusal(Fault.ENDLESS_SLICE)


def slice_items(sequence: Meaning, low: sp.Expr, high: sp.Expr, at: Site) -> Sequence[sp.Basic]:
    """The slice, written out."""
    length = high - low + 1
    if not length.is_Integer:
        raise at.refusal(Fault.UNKNOWN_LENGTH)
    if is_list(sequence) and low.is_Integer:
        return items_of(sequence)[low.p - 1 : high.p]
    limits.check("variables", length.p, "this slice")
    return [item_at(sequence, low + step, at) for step in range(length.p)]


def summands(name: str, value: sp.Basic, at: Site) -> Sequence[sp.Expr]:
    """What a summary takes of a value or a list: its numbers, or the indicators that a count adds up."""
    parts = items_of(value) if is_list(value) else [value]
    if name in _OF_EVENTS:
        events = [as_event(part, at) for part in parts]
        return [indicator(sp.Not(event) if name == "all" else event) for event in events]
    if is_list(value) and not any(map(is_list, parts)):
        return items_of(numeric(value, at))
    return [as_number(part, at) for part in parts]


def summary(name: str, value: sp.Basic, sweep: Sweep, at: Site, value_at: Site) -> sp.Basic:
    """The summary of a value as the sweep's position runs, or of a list if no slice has joined the sweep."""
    terms = summands(name, value, value_at)
    if sweep.ends is None:
        if not is_list(value) and at.scope.is_random(value):
            fault = Fault.SUMMARY_FOR_MOMENT if name in _MOMENTS else Fault.NOT_A_SLICE
            raise at.refusal(fault, value, name=name, moment=_MOMENTS.get(name, ""))
        return summary_of_values(name, terms)
    if len(terms) != 1:
        raise at.refusal(Fault.SUMMARY_OF_VECTORS, name=name)
    (body,), (low, high) = terms, sweep.ends
    length = high - low + 1
    if length.is_Integer and (not _is_drawn(body, sweep) or length.p < _fewest(name)):
        return summary_of_values(name, _terms(body, sweep.position, low, length.p))
    return _concluded(name, Aggregate(Summary("sum" if name in _OF_EVENTS else name), body, sweep.position, low, high))


def _is_drawn(body: sp.Expr, sweep: Sweep) -> bool:
    return any(draw.has(sweep.position) for draw in body.atoms(Element, GroupElement))


def summary_by_groups(name: str, value: sp.Basic, groups: Sweep, draws: Sweep, at: Site, value_at: Site) -> sp.Basic:
    """The summary of a value over all the draws of all the groups."""

    def total(kind: str, term: sp.Basic) -> sp.Expr:
        return summary(kind, summary(kind, term, draws, at, value_at), groups, at, value_at)

    if name in _OF_EVENTS:
        return _concluded(name, total("sum", summands(name, value, value_at)[0]))
    if name not in _MOMENTS:
        return total(name, value)
    assert groups.ends and draws.ends
    size = draws.ends[1] - draws.ends[0] + 1
    count = size * (groups.ends[1] - groups.ends[0] + 1)
    if size.has(groups.position):
        count = summary("sum", size, groups, at, value_at)
    mean = arithmetic.multiply([total("sum", value), arithmetic.raised(count, sp.S.NegativeOne)])
    if name == "mean":
        return mean
    squares = total("sum", arithmetic.power(value - mean, sp.Integer(2)))
    variance = arithmetic.multiply([squares, arithmetic.raised(count - 1, sp.S.NegativeOne)])
    return variance if name == "var" else arithmetic.power(variance, sp.S.Half)


def whole(value: sp.Basic, sweeps: Sequence[Sweep]) -> sp.Basic:
    """The value at each position of these sweeps, outermost first: a list if their lengths are known, or a `Slice`."""
    if not sweeps:
        return value
    outer, *inner = sweeps
    assert outer.ends
    low, high = outer.ends
    if not (high - low).is_Integer:
        parts = list(lists.flattened(value))
        for sweep in reversed(sweeps):
            assert sweep.ends
            parts = [Slice(part, sweep.position, *sweep.ends) for part in parts]
        return sp.Tuple(*parts) if is_list(value) else parts[0]
    limits.check("variables", (high - low).p + 1, "this slice")
    items = []
    for position in (low + step for step in range((high - low).p + 1)):
        there = partial(arithmetic.substituted, symbol=outer.position, replacement=position)
        within = [Sweep(one.position, (there(one.ends[0]), there(one.ends[1]))) for one in inner if one.ends]
        items.append(whole(there(value), within))
    return lists.list_of(items)


def order_statistic(value: sp.Basic, sweep: Sweep, rank: sp.Expr, at: Site) -> sp.Expr:
    """The value with this rank as the sweep's position runs, or among a list if no slice has joined the sweep."""
    terms, length = summands("sorted", value, at), sample_size(value, sweep)
    if rank.is_Number and not (rank.is_Integer and rank.p >= 1 and not (length - rank).is_negative):
        raise at.refusal(Fault.RANK_OUTSIDE, count=length, rank=rank)
    if sweep.ends:
        if len(terms) != 1:
            raise at.refusal(Fault.SUMMARY_OF_VECTORS, name="sorted")
        if not length.is_Integer or _is_drawn(terms[0], sweep):
            return OrderStatistic(Summary.SORTED, terms[0], sweep.position, *sweep.ends, rank)
        terms = _terms(terms[0], sweep.position, sweep.ends[0], length.p)
    return ranked(terms, rank)


def sample_size(value: sp.Basic, sweep: Sweep) -> sp.Expr:
    if sweep.ends:
        return sweep.ends[1] - sweep.ends[0] + 1
    return sp.Integer(len(items_of(value)) if is_list(value) else 1)


def sample_median(value: sp.Basic, sweep: Sweep, at: Site) -> sp.Expr:
    """The middle value, or the average of the middle two."""
    length = sample_size(value, sweep)
    for ranks in ([(length + 1) / 2], [length / 2, length / 2 + 1]):
        if all(factor.is_Integer for factor in sp.expand(ranks[0]).as_coefficients_dict().values()):
            return arithmetic.add([order_statistic(value, sweep, rank, at) for rank in ranks]) / len(ranks)
    raise at.refusal(Fault.UNKNOWN_PARITY)


def _terms(body: sp.Expr, position: sp.Symbol, low: sp.Expr, length: int) -> Sequence[sp.Expr]:
    if isinstance(body, Item) and isinstance(body.args[0], Data) and body.args[1] == position and low.is_Integer:
        return items_of(body.args[0])[low.p - 1 : low.p - 1 + length]
    limits.check("variables", length, "this summary")
    return [arithmetic.substituted(body, position, low + step) for step in range(length)]


def _fewest(name: str) -> int:
    return 2 if name in ("var", "sd") else 1


def _concluded(name: str, total: sp.Expr) -> sp.Basic:
    """`all` says that the count of failures is 0, and `any` that the count is not."""
    if name in ("all", "any"):
        return arithmetic.relation("=" if name == "all" else "!=", total, sp.S.Zero)
    return total


def summary_of_values(name: str, values: Sequence[sp.Expr]) -> sp.Basic:
    """The summary of `summands` that are written out."""
    if name == "product":
        return arithmetic.multiply(values)
    if name == "sum" or name in _OF_EVENTS:
        return _concluded(name, arithmetic.add(values))
    if len(values) < _fewest(name):
        raise Undefined(f"there are too few values for `{name}`", "`var` and `sd` need two values, the others one.")
    if name in ("min", "max"):
        return arithmetic.extreme(sp.Min if name == "min" else sp.Max, values)
    mean = arithmetic.add(values) / len(values)
    if name == "mean":
        return mean
    variance = arithmetic.add([arithmetic.power(value - mean, sp.Integer(2)) for value in values]) / (len(values) - 1)
    return variance if name == "var" else arithmetic.power(variance, sp.S.Half)
