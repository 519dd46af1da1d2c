"""Equal, different (with a witness) or undecided."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra import rational_functions
from exactbayes.calculus.algebra.exact import long_integers, to_fmpq
from exactbayes.calculus.algebra.polynomials import atoms_of
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import NOT_REAL, substituted
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.fourier_motzkin import linear
from exactbayes.calculus.proving.prover import conjuncts, gap, is_numeric
from exactbayes.calculus.proving.relations import facts_at
from exactbayes.calculus.proving.witnesses import Point
from exactbayes.calculus.simplify.canonical import vanishes
from exactbayes.calculus.solving.regions import branches
from exactbayes.errors import ExactBayesError

_MOST_VALUES = 200
_HIGHEST_WORKED_OUT = 100_000
_INFINITIES = (sp.oo, -sp.oo)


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
        if (point := _separating(left, right, islice(points, 2), 96)) is not None:
            return Comparison(False, point)
        if any(atom in _INFINITIES for side in (left, right) for atom in atoms_of(side)):
            cases = branches(sp.Tuple(left, right), symbols, facts)
            return Comparison(all(first == second for _, (first, second) in cases) or None)
        found = _by_cases(left, right, facts, _MOST_VALUES)
        if found.equal is None and symbols and (point := _separating(left, right, points, 96)) is not None:
            return Comparison(False, point)
    return found


def same(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    """Proven equal. Quicker than `compare` for rational functions, since it looks for no witness."""
    if left == right:
        return True
    if left.is_infinite or right.is_infinite or sp.nan in (left, right) or (left.is_Rational and right.is_Rational):
        return False
    difference = rational_functions.reduced(left - right)
    if rational_functions.vanishes(difference):
        return True
    rooted = any(not power.exp.is_Integer for power in difference.atoms(sp.Pow))
    opaque = rooted or bool(difference.atoms(sp.Function, sp.Min, sp.Max))
    return opaque and compare(left, right, facts).equal is True


def _separating(left: sp.Expr, right: sp.Expr, points: Iterable[Point], bits: int) -> Point | None:
    powers = sp.Tuple(left, right).atoms(sp.Pow)
    huge = any(each.exp.is_Rational and abs(each.exp) > _HIGHEST_WORKED_OUT and each.free_symbols for each in powers)
    for point in points:
        try:
            if (_differ_as_balls if huge else _differ)(left, right, point, bits):
                return point
        except (ExactBayesError, TypeError):  # a side has no value there
            continue
    return None


def _differ(left: sp.Expr, right: sp.Expr, point: Point, bits: int) -> bool:
    sides = [substituted(side, point) for side in (left, right)]  # sympy alone would make 0 of 0*f(1/0)
    finite = [side for side in sides if side not in _INFINITIES]
    if any(side.has(*NOT_REAL) for side in sides) or sides[0] == sides[1]:
        return False
    return all(side.is_Rational for side in finite) or _apart([balls.enclose(side, bits) for side in finite])


def _differ_as_balls(left: sp.Expr, right: sp.Expr, point: Point, bits: int) -> bool:
    values = [to_fmpq(value) for value in point.values()]
    return _apart([balls.compiled(side, *point)(*values, bits=bits) for side in (left, right)])


def _apart(found: list[arb]) -> bool:
    """One ball stands against an infinity."""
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
        if (point := _separating(left, right, points, 96 if symbols else 2000)) is not None:
            return Comparison(False, point)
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
                    if (point := _separating(left, right, islice(whole.witnesses(symbols), 1), 2000)) is not None:
                        return Comparison(False, point)
                equal = equal if found.equal else None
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
    if vanishes(left - right, facts):
        return True
    rooted = any(not power.exp.is_Integer for power in (left - right).atoms(sp.Pow))
    alike = rooted and any(facts.nonnegative(sign * left) and facts.nonnegative(sign * right) for sign in (1, -1))
    return alike and vanishes(left**2 - right**2, facts)
