"""Whether two formulas are equal wherever the facts hold: yes, no with a witness, or undecided.

They differ if their balls are disjoint at a point that the facts allow. They are equal if their difference has the
normal form 0 in every case of their piecewise nodes. So B(a + 1, b)/B(a, b) equals a/(a + b), and |m| differs from m
at m = -1. Digits that agree never prove anything.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.exact import long_integers, to_fmpq
from exactbayes.calculus.algebra.linear_forms import linear
from exactbayes.calculus.algebra.polynomials import atoms_of
from exactbayes.calculus.algebra.rational_functions import reduced, vanishes
from exactbayes.calculus.algebra.spans import infinite
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts, gap, is_numeric
from exactbayes.calculus.proving.relations import facts_at
from exactbayes.calculus.proving.witnesses import Point
from exactbayes.calculus.simplify.canonical import is_zero
from exactbayes.calculus.solving.regions import branches
from exactbayes.cutoffs import MOST_COMPARED_VALUES
from exactbayes.errors import ExactBayesError

_HIGHEST_WORKED_OUT = 100_000  # a higher power is enclosed at a point, and not worked out


@dataclass(frozen=True)
class Comparison:
    equal: bool | None
    witness: dict[sp.Symbol, sp.Rational] | None = None


def compare(left: sp.Expr, right: sp.Expr, facts: Facts) -> Comparison:
    """Equal wherever the facts hold, by a normal form; or different at a point that they allow, by disjoint balls."""
    if left == right:
        return Comparison(True)
    symbols = left.free_symbols | right.free_symbols
    points = facts.witnesses(symbols) if symbols else iter([{}])
    with long_integers():
        if different := _separated(left, right, islice(points, 2), 96):
            return different
        if any(infinite(atom) for side in (left, right) for atom in atoms_of(side)):
            cases = branches(sp.Tuple(left, right), symbols, facts)
            return Comparison(all(first == second for _, (first, second) in cases) or None)
        found = _by_cases(left, right, facts, MOST_COMPARED_VALUES)
        if found.equal is None and symbols:
            return _separated(left, right, points, 96) or found
    return found


def same(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    """Proven equal. Quicker than `compare` for rational functions, since it looks for no witness."""
    if left == right:
        return True
    if left.is_infinite or right.is_infinite or sp.nan in (left, right) or (left.is_Rational and right.is_Rational):
        return False
    difference = reduced(left - right)
    if vanishes(difference):
        return True
    opaque = _has_root(difference) or bool(difference.atoms(sp.Function, sp.Min, sp.Max))
    return opaque and compare(left, right, facts).equal is True


def _separated(left: sp.Expr, right: sp.Expr, points: Iterable[Point], bits: int) -> Comparison | None:
    """That the sides differ, if one of the points proves it."""
    powers = sp.Tuple(left, right).atoms(sp.Pow)
    huge = any(each.exp.is_Rational and abs(each.exp) > _HIGHEST_WORKED_OUT and each.free_symbols for each in powers)
    differ = _differ_as_balls if huge else _differ
    for point in points:
        with suppress(ExactBayesError, TypeError):  # a side has no value there
            if differ(left, right, point, bits):
                return Comparison(False, point)
    return None


def _differ(left: sp.Expr, right: sp.Expr, point: Point, bits: int) -> bool:
    sides = [substituted(side, point) for side in (left, right)]  # sympy alone would make 0 of 0*f(1/0)
    finite = [side for side in sides if not infinite(side)]
    if any(side.has(*NOT_REAL) for side in sides) or sides[0] == sides[1]:
        return False
    return all(side.is_Rational for side in finite) or _apart([balls.enclose(side, bits) for side in finite])


def _differ_as_balls(left: sp.Expr, right: sp.Expr, point: Point, bits: int) -> bool:
    values = [to_fmpq(value) for value in point.values()]
    return _apart([balls.compiled(side, *point)(*values, bits=bits) for side in (left, right)])


def _apart(found: list[arb]) -> bool:
    """Whether two finite balls are disjoint. One ball alone stands against an infinity."""
    return all(ball.is_finite() for ball in found) and (len(found) < 2 or not found[0].overlaps(found[1]))


def _by_cases(left: sp.Expr, right: sp.Expr, facts: Facts, budget: int) -> Comparison:
    """Case by case of the piecewise nodes, then value by value of a whole symbol that has few."""
    symbols = left.free_symbols | right.free_symbols
    equal: bool | None = True
    for cell, sides in branches(sp.Tuple(left, right), symbols, facts):
        known = facts.given(*sorted(cell, key=sp.default_sort_key))
        pinned = _pinned(sides, known)
        # A case of single points at which one side has no value, as (exp(t) - 1)/t has none at 0, tells nothing.
        is_hole = any(isinstance(c, sp.Eq) for c in cell) and sp.Tuple(*pinned[:2]).has(*NOT_REAL)
        if (is_hole and not all(map(known.whole, symbols))) or _identical(*pinned):
            continue
        points = islice(known.witnesses(symbols), 3) if symbols else [{}]
        if different := _separated(left, right, points, 96 if symbols else 2000):
            return different
        spans = [(x, known.bounds(x)) for x in sorted(sides.free_symbols, key=sp.default_sort_key) if known.whole(x)]
        x, span = min(spans, key=lambda entry: entry[1].high - entry[1].low, default=(None, None))
        if span is None or span.high - span.low >= budget:
            equal = None
            continue
        for value in map(sp.Integer, range(span.low, span.high + 1)):
            fixed = facts_at(known, {x: value})
            if not fixed.impossible():
                first, second = sides.xreplace({x: value})
                found = _by_cases(first, second, fixed, budget // int(span.high - span.low + 2))
                if found.witness is not None:
                    whole = known.given(*(sp.Eq(y, v) for y, v in (found.witness | {x: value}).items()))
                    if different := _separated(left, right, islice(whole.witnesses(symbols), 1), 2000):
                        return different
                if not found.equal:
                    equal = None
    return Comparison(equal)


def _pinned(sides: sp.Tuple, facts: Facts) -> tuple[sp.Expr, sp.Expr, Facts]:
    """Without the symbols that the facts fix in terms of others."""
    for condition in conjuncts(facts.conditions):
        if is_numeric(condition) and "=" in condition.rel_op and facts.holds(sp.Eq(gap(condition), 0, evaluate=False)):
            terms = linear(gap(condition)).terms
            for x in sorted(sides.free_symbols & set(terms), key=sp.default_sort_key):
                if sum(atom.has(x) for atom in terms) == 1:
                    image = {x: x - gap(condition) / gap(condition).coeff(x)}
                    return _pinned(sp.Tuple(*(substituted(side, image) for side in sides)), facts_at(facts, image))
    return sides[0], sides[1], facts


def _identical(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    if left.has(*NOT_REAL) or right.has(*NOT_REAL):
        return False
    if is_zero(left - right, facts):
        return True
    if not _has_root(left - right):
        return False
    alike = any(facts.nonnegative(sign * left) and facts.nonnegative(sign * right) for sign in (1, -1))
    return alike and is_zero(left**2 - right**2, facts)


def _has_root(value: sp.Expr) -> bool:
    return any(not power.exp.is_Integer for power in value.atoms(sp.Pow))
