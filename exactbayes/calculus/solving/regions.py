"""Events as disjoint cells, and a cell as bounds on one variable.

A cell is a set of plain conditions that all hold. `cells` opens an event's connectives and piecewise nodes one at a
time, and drops what the facts refute. `slices` then solves a cell for the variable to be summed or integrated, and
splits on which bounds are tightest: {0 < x, x < 1, x < y} is x in (0, 1) where y >= 1, and in (0, y) where 0 < y < 1.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from math import lcm

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.intervals import NEGATIVE, POSITIVE, ZERO
from exactbayes.calculus.algebra.linear_forms import linear
from exactbayes.calculus.algebra.nodes import Label, Whole
from exactbayes.calculus.algebra.rational_functions import degree
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.spans import Span
from exactbayes.calculus.proving.domains import Domains, domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS, conjuncts, gap, is_numeric, opened
from exactbayes.calculus.proving.relations import (
    PIECEWISE,
    STEPPED,
    Case,
    ceiling_of,
    floor_of,
    greatest,
    negated,
    options,
    outermost,
    relation,
    replaced,
    settled,
    tightest,
    without_equations,
)
from exactbayes.calculus.solving.isolation import Isolator, Unsolved, claim_of, is_bound
from exactbayes.cutoffs import HIGHEST_PERIODIC_DEGREE, MOST_POINTS_TRIED
from exactbayes.errors import Unsupported

Cell = frozenset[Boolean]
"""Relations (= != < <= > >=) and `Whole` conditions (or their negations) that all hold."""


def cells(event: Boolean, facts: Facts) -> list[Cell]:
    """Disjoint cells whose union is the event, free of Choice, Lookup, Abs, Min and Max.

    What the facts prove is left out, and cells that they refute are dropped. An equation that is kept stays as it
    was written, left side and right: a density depends on that.
    """
    return joint_cells((event,), facts)


def joint_cells(conditions: Iterable[Boolean], facts: Facts) -> list[Cell]:
    """The `cells` of several conditions together, without the cost of building their `And`."""
    return [frozenset(case) for case in _cases(tuple(conditions), facts)]


@lru_cache(maxsize=2048)
def _cases(conditions: Case, facts: Facts) -> list[Case]:
    found: list[Case] = []
    waiting: list[tuple[Case, Case]] = [((), conditions)]
    while waiting:
        case, pending = waiting.pop()
        pending = tightest(conjuncts(map(opened, conjuncts(pending))))
        literals = [condition for condition in pending if _is_literal(condition)]
        extended = _extended(case, literals, facts)
        if extended is None:
            continue
        if compound := [condition for condition in pending if not _is_literal(condition)]:
            known = facts.given(*extended)
            waiting += [(extended, (*way, *compound[1:])) for way in reversed(_ways(compound[0], known))]
        else:
            found.append(extended)
        limits.check("terms", len(found) + len(waiting), "the number of cases in an event")
    return found


def _is_literal(condition: Boolean) -> bool:
    inner = condition.args[0] if isinstance(condition, sp.Not) else condition
    return not isinstance(inner, sp.logic.boolalg.BooleanFunction) and next(outermost(inner, PIECEWISE), None) is None


def _extended(case: Case, literals: list[Boolean], facts: Facts) -> Case | None:
    """The case with those literals that say something new; None if they are refuted."""
    known, kept = facts.given(*case), []
    for literal in literals:
        truth = known.holds(literal)
        if truth and isinstance(literal, sp.Ne) and not all(map(_is_total, case)):
            truth = facts.given(*filter(_is_total, case)).holds(literal)
        if truth is False:
            return None
        if truth is None or (isinstance(literal, sp.Eq) and literal not in case and not facts.holds(literal)):
            kept.append(literal)
    if not kept:
        return case
    joined = tightest((*case, *kept))
    if len(joined) > 1 and facts.given(*joined).impossible():
        return None
    if any(isinstance(literal, sp.Ne) for literal in joined):
        others = facts.given(*(literal for literal in joined if not isinstance(literal, sp.Ne) and _is_total(literal)))
        return tuple(literal for literal in joined if not (isinstance(literal, sp.Ne) and others.holds(literal)))
    return joined


def _is_total(literal: Boolean) -> bool:
    """Whether it is defined everywhere. 1/r < z may not stand for r != 0, which is lost when it becomes a bound."""
    return domain(literal) is sp.true


def _ways(condition: Boolean, facts: Facts) -> list[Case]:
    """Disjoint ways for a compound condition to hold, each one step simpler."""
    plainer = opened(condition)
    if plainer != condition:
        return [(plainer,)]
    if isinstance(condition, sp.Or):
        parts = condition.args
        if all(_fixes_value(part) and part.lhs == parts[0].lhs for part in parts):
            return [(part,) for part in parts]
        # A part that has no value somewhere is neither true nor false there, so its guards must go before it.
        return [()] if any(map(facts.holds, parts)) else _first_true(tuple(Domains().in_order(parts)))
    node = next(outermost(condition, PIECEWISE))
    if isinstance(node, sp.Abs | sp.Min | sp.Max) and is_numeric(condition) and condition.rel_op[0] in "<>":
        value, wanted = claim_of(condition)
        slope = linear(value).terms.get(node)
        if slope and sum(atom.has(node) for atom in linear(value).terms) == 1:
            # A bound on a greatest value is a bound on all of its parts, or on any.
            values = (node.args[0], -node.args[0]) if isinstance(node, sp.Abs) else node.args
            parts = tuple(relation(value.xreplace({node: part}), wanted) for part in values)
            every = bool(wanted & NEGATIVE) == ((slope > 0) != isinstance(node, sp.Min))
            return [parts] if every else _first_true(parts)
    feasible = (option for option in options(node, facts) or () if False not in map(facts.holds, option[0]))
    return [(*case, replaced(condition, {node: value})) for case, value in feasible]


def _fixes_value(condition: Boolean) -> bool:
    return isinstance(condition, sp.Eq) and (condition.rhs.is_Rational or isinstance(condition.rhs, Label))


def _first_true(parts: Case) -> list[Case]:
    failures = tuple(map(negated, parts))
    return [(*failures[:index], part) for index, part in enumerate(parts)]


def branches(value: sp.Expr, variables: set[sp.Symbol], facts: Facts) -> list[tuple[Cell, sp.Expr]]:
    """Disjoint cells that cover everything, on each of which no Choice, Lookup, Abs, Min, Max or sign (nor a floor,
    ceiling or Mod with few steps under the facts) holds one of the variables."""
    found: list[tuple[Cell, sp.Expr]] = []
    waiting: list[tuple[Case, sp.Expr]] = [((), value)]
    while waiting:
        case, value = waiting.pop()
        known = facts.given(*case)
        nodes = list(dict.fromkeys(_splittable(value, variables, known)))
        formulas = {node: settled(node, known) for node in nodes}
        decided = {node: formula for node, formula in formulas.items() if formula is not None}
        if decided:
            waiting.append((case, value.xreplace(decided)))
        elif nodes:
            node = nodes[len(nodes) // 2]
            for conditions, formula in reversed(options(node, known) or ()):
                parts = reversed(_cases(conditions, known))
                waiting += [(tightest(case + part), value.xreplace({node: formula})) for part in parts]
        else:
            found.append((frozenset(case), value))
        limits.check("terms", len(found) + len(waiting), "the number of cases in a formula")
    return found


def _splittable(value: sp.Basic, variables: set[sp.Symbol], facts: Facts) -> Iterator[sp.Expr]:
    for node in outermost(value, PIECEWISE + STEPPED):
        if node.free_symbols & variables:
            if isinstance(node, PIECEWISE) or options(node, facts) is not None:
                yield node
            else:
                yield from _splittable(sp.Tuple(*node.args), variables, facts)


def periods(value: sp.Basic, x: sp.Symbol) -> dict[sp.Basic, int]:
    """Each Whole, Mod, floor or ceiling of a polynomial in the integer `x`, and how often its fraction repeats."""
    found = {}
    for node in value.atoms(Whole, *STEPPED):
        moving = _inside(node).as_independent(x, as_Add=True)[1]
        if moving.free_symbols == {x} and 0 < (degree(moving, x) or 0) <= HIGHEST_PERIODIC_DEGREE:
            coefficients = sp.Poly(moving, x).coeffs()
            if all(c.is_Rational for c in coefficients):
                found[node] = lcm(*(c.q for c in coefficients))
    return found


def _inside(node: sp.Basic) -> sp.Expr:
    return node.args[0] / node.args[1] if isinstance(node, sp.Mod) else node.args[0]


def residues(cell: Cell, value: sp.Expr, x: sp.Symbol, facts: Facts) -> list[tuple[sp.Expr, Cell, sp.Expr]]:
    """The images `m*x + r` that together cover the integers once, each with the cell and the value in terms of the
    new `x`, in which the nodes that have a period no longer hold `x`."""
    nodes = periods(sp.Tuple(value, *cell), x)
    period = lcm(*nodes.values())
    limits.check("terms", period, "the number of remainders")
    known, found = facts.given(Whole(x)), []
    for image in (period * x + remainder for remainder in range(period)):
        images = {x: image}
        for node in nodes:
            fixed, moving = _inside(node).as_independent(x, as_Add=True)
            moved = fixed + sp.Poly(moving.xreplace({x: image}), x).as_expr()
            if isinstance(node, Whole):
                images[node] = Whole(sp.Add(*(t for t in sp.Add.make_args(moved) if not known.whole(t))))
            elif isinstance(node, sp.Mod):
                images[node] = node.args[1] * (moved - floor_of(moved, known))
            else:
                images[node] = (floor_of if isinstance(node, sp.floor) else ceiling_of)(moved, known)
        conditions = [replaced(condition, images) for condition in cell]
        if sp.false not in conditions:
            found.append((image, frozenset(conjuncts(conditions)), value.xreplace(images)))
    return found


def slices(cell: Cell, x: sp.Symbol, facts: Facts, integer: bool = False) -> list[tuple[Cell, Span]]:
    """The cell as disjoint parts, each a cell free of `x` on which `x` runs over a span that is not empty.

    For a real `x`, the ends are as open or closed as the cell says, but single points may be lost or gained and
    `!=` on `x` is dropped. For an integer `x` the parts are exact, and the ends whole and closed. The cell holds no
    equation in `x`. Raises `Unsupported` where a relation cannot be solved for `x`.

    Only the cell bounds `x`: facts that mention it are ignored.
    """
    return list(_slices(cell, x, facts.apart_from(x), integer))


@lru_cache(maxsize=1024)
def _slices(cell: Cell, x: sp.Symbol, facts: Facts, integer: bool) -> list[tuple[Cell, Span]]:
    conditions = sorted(tightest(in_fixed_order(cell)), key=sp.default_sort_key)
    fixed = tuple(condition for condition in conditions if x not in condition.free_symbols)
    known = facts.given(*fixed)
    moving = [condition for condition in conditions if x in condition.free_symbols]
    try:
        parts = [part for case in _bounded(moving, x, known, integer) for part in _spans(case, x, known, integer)]
    except Unsolved:
        parts = _point_by_point(moving, x, known, integer)
    joined = _joined([(frozenset(tightest((*fixed, *case))), span) for case, span in parts])
    return [(part, span) for part, span in joined if integer or span.low != span.high]


def _bounded(conditions: list[Boolean], x: sp.Symbol, facts: Facts, integer: bool) -> Iterator[Case]:
    """Disjoint cases in which `x` occurs only alone on the left of a relation."""
    plain: list[Boolean] = []
    claims = []
    for condition in conditions:
        if not is_numeric(condition):
            plain += conjuncts([_without_whole(condition, x, facts, integer)])
        elif isinstance(condition, sp.Ne):
            if integer:
                claims.append(condition)
        elif is_bound(condition, x) or is_bound(condition.reversed, x):
            plain.append(condition if condition.lhs == x else condition.reversed)
        else:
            claims.append(condition)
    if not claims:
        yield tuple(plain)
        return
    known = facts.given(*plain, Whole(x)) if integer else facts.given(*plain)
    claims.sort(key=lambda claim: (isinstance(claim, sp.Ne), sum(not a.is_Symbol for a in linear(gap(claim)).terms)))
    pieces = [(Cell(), sp.Tuple(*claims))]
    if any(claim.has(*PIECEWISE, *STEPPED) for claim in claims):
        pieces = branches(sp.Tuple(*claims), {x}, known)
    for piece, simpler in pieces:
        relations = list(conjuncts((*sorted(piece, key=sp.default_sort_key), *simpler)))
        if sp.false not in relations:
            if not all(map(is_numeric, relations)):
                raise Unsolved
            yield from ((*plain, *case) for case in Isolator(x, known, integer).all(*map(claim_of, relations)))


def _without_whole(condition: Boolean, x: sp.Symbol, facts: Facts, integer: bool) -> Boolean:
    """A `Whole` condition, or its negation, as one that is free of `x`. Raises `Unsolved`."""
    denied = isinstance(condition, sp.Not)
    claim = condition.args[0] if denied else condition
    if isinstance(claim, Whole):
        rest, moving = claim.args[0].as_independent(x, as_Add=True)
        if integer and facts.given(Whole(x)).whole(moving):
            return sp.Not(Whole(rest)) if denied else Whole(rest)
        if denied and not integer and set(linear(moving).terms) == {x}:
            return sp.true
    raise Unsolved


def _spans(case: Case, x: sp.Symbol, facts: Facts, integer: bool) -> Iterator[tuple[Case, Span]]:
    """Split on which lower bound is the greatest and which upper bound the least."""
    free = list(without_equations(c for c in case if x not in c.free_symbols))
    ends: tuple[dict[sp.Expr, bool], dict[sp.Expr, bool]] = ({}, {})  # each end, and whether it is open
    for start in _cases(tuple(free), facts):
        known = facts.given(*start)
        for bound in (c for c in case if is_bound(c, x) and not isinstance(c, sp.Ne)):
            signs, end = SIGNS[bound.rel_op], bound.rhs
            for side, direction, beyond in ((0, 1, NEGATIVE), (1, -1, POSITIVE)):
                if signs & beyond or end == -direction * sp.oo:
                    continue
                if not integer:
                    ends[side][end] = ends[side].get(end, False) or not signs & ZERO
                elif signs & ZERO:
                    ends[side][(floor_of if side else ceiling_of)(end, known)] = False
                else:
                    ends[side][(ceiling_of if side else floor_of)(end, known) + direction] = False
        for low_case, low in greatest(ends[0] or [-sp.oo], 1, known):
            for high_case, high in greatest(ends[1] or [sp.oo], -1, known):
                span = Span(low, high, integer, ends[0].get(low, False), ends[1].get(high, False))
                is_point = low == high and not (span.low_open or span.high_open)  # it may close a neighbour's end
                room = [relation(high - low, SIGNS[">=" if integer else ">"])] if all(ends) and not is_point else []
                yield from ((start + more, span) for more in _cases((*low_case, *high_case, *room), known))


def _point_by_point(conditions: list[Boolean], x: sp.Symbol, facts: Facts, integer: bool) -> list[tuple[Case, Span]]:
    """The parts for an integer with few values, each tried in turn."""
    span = facts.given(*conditions, Whole(x)).bounds(x)
    if not integer or span.high - span.low > MOST_POINTS_TRIED:
        hard = max(conditions, key=sp.count_ops)
        raise Unsupported(
            f"the condition {hard} cannot be solved for {x.name}",
            f"State it as bounds on {x.name}, or on an expression in which {x.name} occurs once.",
        )
    points = map(sp.Integer, range(span.low, span.high + 1))
    return [
        (case, Span(point, point, True))
        for point in points
        for case in _cases(tuple(replaced(condition, {x: point}) for condition in conditions), facts)
    ]


def _joined(parts: list[tuple[Cell, Span]]) -> list[tuple[Cell, Span]]:
    """With spans that touch on the same cell made one."""
    found: list[tuple[Cell, Span]] = []
    for cell, span in parts:
        for other in [other for owner, other in found if owner == cell]:
            for first, second in ((other, span), (span, other)):
                if first.high + int(first.integer) == second.low and not (first.high_open and second.low_open):
                    found.remove((cell, other))
                    span = replace(first, high=second.high, high_open=second.high_open)
                    break
        found.append((cell, span))
    return found
