"""Solving an equation for one variable, branch by branch.

Each branch of a piecewise formula is isolated on its own, and a root is kept on the cell where it lies in its branch:
|x| = y gives x = y where y >= 0, and x = -y where y > 0.
"""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.intervals import ZERO
from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.calculus.proving.domains import domain
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts, is_numeric
from exactbayes.calculus.proving.relations import relation, replaced
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.isolation import Isolator, Unsolved, claim_of, is_bound
from exactbayes.calculus.solving.regions import Cell, branches, joint_cells


def solutions(left: sp.Expr, right: sp.Expr, x: sp.Symbol, facts: Facts) -> list[tuple[Cell, sp.Expr]] | None:
    """Every real `x` at which the sides are equal, each once, with the cell (free of `x`) on which it is a solution.

    Solutions that the facts refute may be left out. With no other symbol, a root with no tidy formula is `Implicit`.
    Values of other symbols at which a coefficient vanishes are excluded by the cell. None: it cannot be solved.
    """
    others = facts.apart_from(x)
    allowed = [condition for condition in conjuncts(facts.conditions) if x in condition.free_symbols]
    found: list[tuple[Cell, sp.Expr]] = []
    for piece, difference in branches(left - right, {x}, facts):
        conditions = sorted(piece, key=sp.default_sort_key)
        known = facts.given(*conditions)
        try:
            cases = list(Isolator(x, known).cases(difference, ZERO))
        except Unsolved:
            return None
        for case in cases:
            root = next((c.rhs for c in case if isinstance(c, sp.Eq) and is_bound(c, x)), None)
            if root is not None:
                rest = [_at(c, x, root, others) for c in (*case, *conditions, *allowed)]
                # What holds of a real x may have proven the root real, and say nothing once the root is put in.
                found += [(cell, root) for cell in joint_cells((domain(root), *rest), others)]
            elif not (difference.has(x) and any(isinstance(c, sp.Eq) for c in case)):
                return None  # a whole stretch of solutions
    return found


def where_flat(formula: sp.Expr, x: sp.Symbol, facts: Facts) -> tuple[sp.Basic, sp.Expr] | None:
    """The case that `solutions` leaves out, as y = 0 makes x*y free of x, with the formula in that case."""
    if not (formula.free_symbols - {x}):
        return None
    coefficient = sp.factor_terms(sp.numer(sp.together(formula.diff(x)))).as_independent(x, as_Add=False)[0]
    if not coefficient.free_symbols or facts.holds(sp.Ne(coefficient, 0)):
        return None
    values = (formula.xreplace({x: sp.Rational(*trial)}) for trial in ((0, 1), (1, 1), (1, 2)))
    return sp.Eq(coefficient, 0), next(level for level in values if not level.has(sp.zoo, sp.nan, sp.oo, -sp.oo))


def for_every_value(equation: sp.Eq, x: sp.Symbol, facts: Facts) -> list[sp.Basic] | None:
    """The conditions under which the equation holds whatever `x` is, if there are such."""
    flat = where_flat(equation.lhs - equation.rhs, x, facts) if is_numeric(equation) else None
    return None if flat is None else [flat[0], relation(flat[1], ZERO)]


def _at(condition: sp.Basic, x: sp.Symbol, root: sp.Expr, facts: Facts) -> sp.Basic:
    if x not in condition.free_symbols or not is_numeric(condition):
        return Whole(root) if condition == Whole(x) else replaced(condition, {x: root})
    value, signs = claim_of(condition)
    value = value.xreplace({x: root})
    return sp.false if value.has(sp.zoo, sp.nan, sp.I) else relation(tidy(value, facts), signs)
