"""What several families need of their arguments."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Whole
from exactbayes.model.family import Requirement, Requirements, Vector


def positive(**values: sp.Expr) -> Requirements:
    return tuple(Requirement(value > 0, f"{name} must be above 0") for name, value in values.items())


def whole_numbers(**values: sp.Expr) -> Requirements:
    return tuple(
        Requirement(condition, f"{name} must be a whole number, 0 or more")
        for name, value in values.items()
        for condition in (Whole(value), value >= 0)
    )


def chance(p: sp.Expr) -> Requirements:
    return tuple(Requirement(condition, "p must be between 0 and 1") for condition in (p >= 0, p <= 1))


def chances(p: Vector) -> Requirements:
    each = (Requirement(entry >= 0, f"p[{i}] must be 0 or more") for i, entry in enumerate(p, 1))
    return (*each, Requirement(sp.Eq(sp.Add(*p), 1), "the chances in p must total 1"))
