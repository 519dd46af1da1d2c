"""Removing a variable x by solving an equation that holds it.

The equation is an observed `formula = 0`, or the pin `target = formula` of another variable. Each root is put in for
x, and a continuous x also gives the size of the slope. So f(x) with the pin y = x² becomes (f(√y) + f(-√y))/(2√y).
"""

from __future__ import annotations

import sympy as sp
from sympy.core.relational import Relational

from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.substitution import solutions, where_flat
from exactbayes.errors import Unsupported
from exactbayes.inference.elimination.integration_state import IntegrationState, Stuck, described
from exactbayes.inference.elimination.weights import Region, WeightTerm, settled_term, substituted_term
from exactbayes.steps import Step

_SCALE_IT = "Ask for a multiple that is whole, such as a sum in place of a mean, or for a probability."


def equation_in(region: Region, x: sp.Symbol) -> tuple[sp.Symbol | None, sp.Expr] | None:
    """A target and a formula that holds `x`. The target of an observed equation is None."""
    if deltas := [delta for delta in region.deltas if x in delta.free_symbols]:
        return None, min(deltas, key=sp.default_sort_key)
    return min((pin for pin in region.pins if x in pin[1].free_symbols), key=sp.default_sort_key, default=None)


def by_equation(
    state: IntegrationState, region: Region, value: sp.Expr, x: sp.Symbol, target: sp.Symbol | None, formula: sp.Expr
) -> tuple[list[WeightTerm | None], WeightTerm | None]:
    """The terms without `x`, and the term that still holds it: where the formula does not vary with `x`."""
    counted = x in region.counted
    if counted and (formula.free_symbols & state.continuous) - region.counted:
        raise Stuck("a whole variable is tied to a continuous one")
    if formula.count(x) > 1:
        tidied = tidy(formula, state.facts(region, value))
        if x not in tidied.free_symbols:
            return [], settled_term(_with_formula(region, formula, tidied), value)
    known = state.facts(region, value, x)
    bounded = known.given(*(c for c in region.relations if x in c.free_symbols and isinstance(c, Relational)))
    if counted and target is not None and not bounded.given(*map(Whole, in_fixed_order(region.counted))).whole(formula):
        raise Stuck(f"{described(formula)} takes infinitely many values that are not whole", _SCALE_IT)
    level = sp.S.Zero if target is None else target
    roots = solutions(formula, level, x, bounded)
    if roots is None:  # bounds that leave only the root make the equation look always true
        roots = solutions(formula, level, x, known)
    if roots is None:
        raise Stuck(f"{described(formula)} cannot be solved for {described(x)}")
    solved = _once_solved(region, x, target, formula)
    parts = []
    for cell, root in roots:
        term = substituted_term(solved.where(cell), value, {x: root})
        if term and not counted:
            slope = 1 / formula.diff(x).xreplace({x: root}) if target is None else root.diff(target)
            if slope.has(sp.zoo, sp.nan):
                raise Unsupported("the density of what was observed is infinite", "Observe a small interval.")
            facts = state.facts(term[0], slope)
            term = settled_term(term[0], term[1] * absolute_value(tidy(slope, facts), facts))
        if term:
            state.steps.append(Step("the equation" if counted else "the equation and its Jacobian", x, root))
        parts.append(term)
    flat = where_flat(formula, x, known)
    if not flat:
        return parts, None
    condition, constant = flat
    return parts, settled_term(_with_formula(region, formula, constant).where([condition]), value)


def _once_solved(region: Region, x: sp.Symbol, target: sp.Symbol | None, formula: sp.Expr) -> Region:
    """The region without the equation, ready for a root to be put in."""
    if target is None:
        order = region.order if x in region.counted else region.order + 1
        region = region._replace(deltas=region.deltas - {formula}, order=order)
    else:
        region = region._replace(pins=region.pins - {(target, formula)})
        if x in region.counted:
            region = region._replace(counted=region.counted | {target}).where([Whole(target)])
    if x not in region.counted:
        return region
    # Only whole roots count, whether or not the conditions still say so.
    return region._replace(counted=region.counted - {x}).where([Whole(x)])


def absolute_value(value: sp.Expr, facts: Facts) -> sp.Expr:
    if facts.nonnegative(value):
        return value
    return -value if facts.nonnegative(-value) else sp.Abs(value)


def _with_formula(region: Region, old: sp.Expr, new: sp.Expr) -> Region:
    return region._replace(
        deltas=frozenset(new if delta == old else delta for delta in region.deltas),
        pins=frozenset((symbol, new if pinned == old else pinned) for symbol, pinned in region.pins),
    )
