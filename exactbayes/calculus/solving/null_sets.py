"""Equations in a real variable that hold on a whole stretch, as log(2x) - log(x) = log(2) does.

A continuous variable hits no given point, so as a rule an equation in it has probability 0. That needs a proof that
its solutions are single points: x occurs in it once, or it can be solved, or its sides are analytic and not the same.
"""

from __future__ import annotations

from collections.abc import Collection

import sympy as sp

from exactbayes.calculus.algebra.rational_functions import degree
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import is_numeric
from exactbayes.calculus.solving.equality import compare, same
from exactbayes.calculus.solving.isolation import is_bound
from exactbayes.calculus.solving.regions import Cell
from exactbayes.calculus.solving.substitution import solutions
from exactbayes.errors import Unsupported

_MEROMORPHIC = (sp.Symbol, sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.erf, sp.erfc)


def without_identities(cell: Cell, x: sp.Symbol, continuous: Collection[sp.Symbol], facts: Facts) -> Cell | None:
    """The cell less each = that holds for every real `x` in it. None if a != fails for every such `x`."""
    equations = [one for one in in_fixed_order(cell) if isinstance(one, sp.Eq | sp.Ne) and is_numeric(one)]
    for one in (one for one in equations if one.count(x) > 1):
        others = in_fixed_order(cell.difference(equations))
        inside = facts.given(*(c for c in others if not c.has(x)), *(c.strict for c in others if is_bound(c, x)))
        if _is_identity(one.lhs, one.rhs, x, continuous, inside):
            if isinstance(one, sp.Ne):
                return None
            cell -= {one}
    return cell


def _is_identity(left: sp.Expr, right: sp.Expr, x: sp.Symbol, continuous: Collection[sp.Symbol], facts: Facts) -> bool:
    """False if the sides are equal only at single points. Refused if neither is proven."""
    difference = left - right
    if difference.is_rational_function(x):
        return same(left, right, facts)
    equal = compare(left, right, facts).equal
    if equal:
        return True
    # One value of a symbol inside a function can make an identity, as a = 1 does of x^a = x.
    functions = (part for part in difference.atoms(sp.Function, sp.Pow) if not part.is_rational_function(x))
    if all(part.free_symbols.issubset({x, *continuous}) for part in functions) and (
        (equal is False and _is_analytic(difference, x, facts)) or solutions(left, right, x, facts) is not None
    ):
        return False
    raise Unsupported(
        f"it could not be decided whether {left} = {right} holds at single points only",
        f"Write the condition as bounds on {x.name}, or so that {x.name} occurs in it once.",
    )


def _is_analytic(formula: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    """Whether it is so, poles apart, on one interval of `x`, outside which it has no value or the facts fail."""

    def has_one_branch(part: sp.Basic) -> bool:
        if part.is_Pow and part.exp.is_integer:
            return True
        if isinstance(part, sp.log | sp.Pow):
            return degree(part.args[0], x) in (0, 1) or bool(facts.holds(part.args[0] > 0))
        return isinstance(part, _MEROMORPHIC)

    return all(has_one_branch(part) for part in sp.preorder_traversal(formula) if part.has(x))
