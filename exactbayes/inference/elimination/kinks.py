"""Splitting a term into cases in which its formulas are smooth in one variable x.

A kink gives one term for each branch: |x| is x where x >= 0, and -x elsewhere. A whole x under `mod 2` becomes 2x in
one term and 2x + 1 in another. Any other floor becomes a new whole variable k, with k <= its argument < k + 1.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Lookup, Whole, fresh
from exactbayes.calculus.algebra.rational_functions import degree
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.regions import branches, periods, residues
from exactbayes.cutoffs import LONGEST_REMAINDER_PERIOD
from exactbayes.inference.elimination.integration_state import IntegrationState, Stuck, described
from exactbayes.inference.elimination.weights import Region, Weight, WeightTerm, settled_term, substituted_term

_KINKS = (Choice, Lookup, sp.Abs, sp.Min, sp.Max, sp.sign)
_FEW_CORNERS = 8
_STAIRS = (sp.floor, sp.ceiling, sp.Mod)


def smooth_terms(state: IntegrationState, region: Region, value: sp.Expr, x: sp.Symbol) -> Iterator[WeightTerm]:
    """The term in parts, in each of which no formula has a kink in `x`."""
    value = _with_look_ups(value, x)
    formulas = [value, *region.deltas, *(pinned for _, pinned in region.pins)]
    kinked = [kink for formula in formulas for kink in formula.atoms(*_KINKS) if x in kink.free_symbols]
    if not kinked:
        yield region, value
        return
    kinked.sort(key=lambda part: (sp.count_ops(part), sp.default_sort_key(part)))
    # Many corners, as a Laplace likelihood has, are split together: one at a time, the formula is rebuilt n² times.
    corners = [
        kink
        for kink in kinked
        if isinstance(kink, sp.Abs) and kink.free_symbols == {x} and degree(kink.args[0], x) == 1
    ]
    chosen = corners if len(corners) > _FEW_CORNERS else kinked[:1]
    for cell, parts in branches(sp.Tuple(*chosen), {x}, state.facts(region, value, x).given(*region.relations)):
        if parts.has(*chosen):
            raise Stuck(f"{described(chosen[0])} cannot be split into cases")
        if term := substituted_term(region, value, dict(zip(chosen, parts, strict=True))):
            yield from smooth_terms(state, term[0].where(cell), term[1], x)


def _with_look_ups(value: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The value with each item of a list whose position holds `x` as a look-up, which can be split into cases."""
    look_ups = {}
    for item in value.atoms(Item):
        items, position = item.args
        if x in position.free_symbols:
            values = items.values if isinstance(items, Data) else items.args
            look_ups[item] = Lookup(position, sp.Tuple(*range(1, len(values) + 1)), sp.Tuple(*values))
    return value.xreplace(look_ups)


def has_period(region: Region, value: sp.Expr, x: sp.Symbol) -> bool:
    return 1 < max(periods(sp.Tuple(value, *region.expressions), x).values(), default=1) <= LONGEST_REMAINDER_PERIOD


def by_remainders(region: Region, value: sp.Expr, x: sp.Symbol, facts: Facts) -> Iterator[tuple[sp.Expr, WeightTerm]]:
    """For each remainder r of a whole `x` under `mod` or a floor: m·x + r, and the term with that put for `x`."""
    pins = dict(region.pins)
    formulas = sp.Tuple(value, sp.Tuple(*pins.values()), sp.Tuple(*region.deltas))
    for image, cell, (moved, pinned, deltas) in residues(region.conditions, formulas, x, facts):
        repinned = frozenset(zip(pins, pinned, strict=True))
        if term := settled_term(region._replace(conditions=cell, pins=repinned, deltas=frozenset(deltas)), moved):
            yield image, term


def simplest_stair(region: Region, value: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """A floor, a ceiling or a `mod` that holds `x`."""
    stairs = (stair for part in (value, *region.expressions) for stair in part.atoms(*_STAIRS))
    return min(in_fixed_order(stair for stair in stairs if x in stair.free_symbols), key=sp.count_ops, default=None)


def with_stair_as_variable(region: Region, value: sp.Expr, stair: sp.Expr) -> tuple[Weight, sp.Symbol]:
    """The term with a new whole variable in place of the stair, and that variable."""
    k = fresh("k")
    inside, stand_in = stair.args[0], k
    if isinstance(stair, sp.Mod):
        dividend, divisor = stair.args
        inside, stand_in = dividend / divisor, dividend - divisor * k
    near = (inside > k - 1, inside <= k) if isinstance(stair, sp.ceiling) else (inside >= k, inside < k + 1)
    step = Weight.of(1, *near, Whole(k), region=Region(counted=frozenset({k})))
    return Weight([(region, value)]).substituted({stair: stand_in}) * step, k
