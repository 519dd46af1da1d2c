"""Deferral: one integral for all values of a finite variable.

A weight that ties a continuous variable to a finite one with many values is not tabulated at once. The finite
variable stays in it as a symbol, and `caught_up` puts its values in after the integration. With n in 1..100, the
integral of p^3 (1 - p)^(n - 3) is taken once, as B(4, n - 2), and not a hundred times.
"""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes.calculus.algebra.nodes import Lookup
from exactbayes.calculus.algebra.sorting import in_fixed_order
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn
from exactbayes.inference.elimination.tables import Factor, FiniteDomains, Tabled
from exactbayes.inference.elimination.tabulation import Scope, tabulated_at
from exactbayes.inference.elimination.vectorized import Columns
from exactbayes.inference.elimination.weights import Weight
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.evaluation import NativeLabel, symbolic
from exactbayes.model.laws import Table

_MOST_VALUES_UNDEFERRED = 24


def has_many_values(scope: Scope, domains: FiniteDomains) -> bool:
    listed = [domains[symbol] for symbol in scope]
    return any(len(values) > _MOST_VALUES_UNDEFERRED for values in listed) and not any(
        NativeLabel in map(type, v) for v in listed
    )


def tabled(x: sp.Symbol, domains: FiniteDomains, values: Sequence[sp.Expr], ranges: VariableRanges) -> sp.Expr:
    """A symbol for the function of `x` that has these rational values."""
    if len(set(values)) == 1:
        return values[0]
    symbol = Tabled(Lookup(x, sp.Tuple(*map(symbolic, domains[x])), sp.Tuple(*values)))
    ranges.declare((symbol,), [Table(tuple(((value,), sp.S.One) for value in values))])
    return symbol


def is_deferred(factor: Factor, domains: FiniteDomains) -> bool:
    return any(symbol in domains for symbol in factor.free_symbols)


def is_elementary(factor: Factor) -> bool:
    """Whether numbers put in give the forms that integrating with those numbers would have given."""
    functions = {type(part) for _, value in factor.terms() for part in value.atoms(sp.Function, sp.Sum, sp.Product)}
    return functions <= {GammaFn, BetaFn, Choose, sp.exp}


def caught_up(factor: Factor, domains: FiniteDomains) -> Factor:
    """The factor as a table over all its finite variables."""
    if not is_deferred(factor, domains):
        return factor
    extra = tuple(in_fixed_order(s for s in factor.free_symbols if s in domains and s not in factor.scope))
    meanings = {symbol: symbol.meaning for symbol in factor.free_symbols if isinstance(symbol, Tabled)}
    rows, parts = Columns.over(extra, domains), []
    for row, entry in factor.entries.items():
        setting = dict(zip(factor.scope, map(symbolic, row), strict=True))
        weight = Weight.of(factor.exact(entry)).substituted(meanings).substituted(setting)
        parts.append((row, tabulated_at(weight, rows)))
    return Factor.stacked(factor.scope + extra, parts)
