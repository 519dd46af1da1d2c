"""Order statistics of values that are written out."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from math import comb

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.exact import to_fmpq
from exactbayes.calculus.algebra.nodes import NO_VALUE, Data, Item, Whole
from exactbayes.model.guarded_laws import combined


def is_rank(rank: sp.Expr, count: sp.Expr) -> Boolean:
    """The condition that one of so many values has this rank."""
    return sp.And(Whole(rank), rank >= 1, rank <= count)


def ranked(values: Sequence[sp.Expr], rank: sp.Expr) -> sp.Expr:
    """The value with this rank, which is 1 for the least, as a formula in the values."""
    if rank.is_Number and not (rank.is_Integer and 1 <= rank.p <= len(values)):
        return NO_VALUE
    if all(value.is_Rational for value in values):
        return Item(Data(sorted(values, key=to_fmpq)), rank)
    if not rank.is_Integer:
        return Item(sp.Tuple(*(ranked(values, sp.Integer(k + 1)) for k in range(len(values)))), rank)
    # Of all the sets of k values, that of the k least has the least maximum. From the top it is the other way round.
    size, outer, inner = rank.p, sp.Min, sp.Max
    if 2 * rank.p > len(values) + 1:
        size, outer, inner = len(values) + 1 - rank.p, sp.Max, sp.Min
    limits.check("terms", comb(len(values), size) * size, "this order statistic, written out,")
    return combined(outer, *(combined(inner, *some) for some in combinations(values, size)))
