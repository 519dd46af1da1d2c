"""What must be known of indices that hold symbols: how they compare, that they differ, and that their draws exist.

With `assume n in {1..oo}` and `assume x[1..n] > 0`, x[2] exists provided that n >= 2, and x[n + 1] does not.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import product

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.errors import UndefinedName, Unsupported, Wording
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.model import Variable
from exactbayes.model.sequences import GroupSymbol

LONG_RUN = sp.Symbol("oo", real=True)
"""Stands for the index oo. It is past every other index, and yet not the same as the step before it."""


def index_holds(ranges: VariableRanges, condition: Boolean) -> bool | None:
    """Whether a condition on indices is proven to hold, or to fail."""
    if condition.has(LONG_RUN):
        gaps = {one: (one.lhs - one.rhs).xreplace({LONG_RUN: sp.oo}) for one in condition.atoms(sp.Rel)}
        condition = condition.xreplace({one: one.func(gap, 0) for one, gap in gaps.items()})
    return ranges.around(filter(ranges.is_covariate, condition.free_symbols)).holds(condition)


def check_distinct(ranges: VariableRanges, variable: Variable, indices: Collection[sp.Expr | None]) -> None:
    """Refuse if a symbolic index may equal another index of its sequence."""
    symbolic = [index for index in indices if index is not None and not index.is_Integer]
    for index, other in product(symbolic, indices):
        if other != index and not index_holds(ranges, sp.Ne(index, other)):
            raise Unsupported(
                f"{draw_name(variable, index)} and {draw_name(variable, other)} may be one draw",
                "Narrow the symbol's `assume`.",
            )


def within_covariates(
    ranges: VariableRanges, covariates: Variable, declared: sp.Expr, first: sp.Expr, last: sp.Expr
) -> list[Boolean]:
    """The provisos under which the items `first` to `last` are among those `declared`. Refuses if they never are."""
    provisos = []
    for index, needed in ((first, first >= 1), (last, last <= declared)):
        verdict = index_holds(ranges, needed)
        if verdict is False:
            raise UndefinedName(
                f"there is no {draw_name(covariates, index)}",
                f"The covariates are {draw_name(covariates, f'1..{declared}')}. "
                + Wording("Let their `assume` go further.", "Give `covariates` a larger count."),
            )
        if verdict is None:
            provisos.append(needed)
    return provisos


def draw_name(variable: Variable, index: object) -> str:
    """As a message writes it: `y[3]`, or `y[2, 3]` in a group."""
    if isinstance(variable.symbols[0], GroupSymbol):
        return f"{variable.name.removesuffix(':]')}{index}]"
    return f"{variable.name}[{index}]"


def unknown_groups() -> Unsupported:
    return Unsupported(
        "this question needs the number of groups to be known",
        "Write a number for it, or ask for a full conditional, as in "
        + Wording("`find mu | rest`.", "`seen[mu | rest]`."),
    )
