"""The proven decimal that goes beside an exact number."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus import balls
from exactbayes.calculus.nodes import Implicit, Label
from exactbayes.errors import Limit

ALL_DIGITS = 20


def is_numeric(value: sp.Basic) -> bool:
    return bool(value.is_Rational or (isinstance(value, sp.Expr) and not value.free_symbols and not is_label(value)))


def is_label(value: sp.Basic) -> bool:
    return isinstance(value, Label)


def is_open(value: sp.Basic) -> bool:
    """Whether it has no closed form. A sum of finitely many terms counts as closed."""
    return not value.is_Rational and (
        value.has(Implicit, sp.Integral) or any(total.has(sp.oo, -sp.oo) for total in value.atoms(sp.Sum))
    )


def decimal(value: sp.Basic, digits: int) -> str | None:
    """None if it holds symbols, or if its digits cannot be proven and a formula can stand for it."""
    if not is_numeric(value):
        return None
    if value in (sp.oo, -sp.oo):
        return str(value)
    try:
        return balls.decimal(value, digits)
    except Limit:
        if value.has(Implicit):
            raise
        return None
