"""The parts of an expression in a fixed order. sympy gives them as sets, whose order depends on the hash seed."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.model.sequences import Element


def by_name(symbols: Iterable[sp.Symbol]) -> tuple[sp.Symbol, ...]:
    """Sorted by name; dummies of one name in the order in which they were made."""
    return tuple(sorted(symbols, key=lambda symbol: (symbol.name, symbol.dummy_index if symbol.is_Dummy else -1)))


def draws_in(expression: sp.Basic) -> list[Element]:
    return list(dict.fromkeys(part for part in sp.preorder_traversal(expression) if isinstance(part, Element)))


def clauses(condition: Boolean) -> tuple[Boolean, ...]:
    """The parts that an `and` joins."""
    return condition.args if isinstance(condition, sp.And) else (condition,)
