"""An order for the members of a set of expressions that is the same in every run, and quicker than sympy's."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean


@lru_cache(maxsize=16384)
def structural_key(node: sp.Basic) -> tuple[object, ...]:
    """A key that compares trees by their shape. Dummy symbols of one name compare by which was made first."""
    if node.is_Rational:
        return "Rational", node.p, node.q
    if node.is_Symbol:
        return "Symbol", node.name, getattr(node, "dummy_index", 0)
    if node.args:
        return type(node).__name__, *map(structural_key, node.args)
    return f"{type(node).__name__} {node}", ()


def in_fixed_order(nodes: Iterable[sp.Basic]) -> tuple[sp.Basic, ...]:
    return tuple(sorted(nodes, key=structural_key))


def clauses(condition: Boolean) -> tuple[Boolean, ...]:
    """The parts that an `and` joins, in a fixed order. sympy's `make_args` gives a set."""
    return condition.args if isinstance(condition, sp.And) else (condition,)
