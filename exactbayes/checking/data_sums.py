"""Sums over symbolic data in one form, so that two ways to write a sum are seen to be equal.

Each is split into sums of single products, with all that does not depend on the index taken out. So
`sum((x[1..n] - m)^2)` becomes Σx² - 2m Σx + n m². A draw that is 0 or 1 is its own square, and its own indicator.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from exactbayes.calculus.algebra.nodes import Choice, fresh, indicator
from exactbayes.calculus.algebra.polynomials import factors_of
from exactbayes.inference.grounding.statistics import expanded
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Statistic, Summary

IsBinary = Callable[[sp.Basic], bool]


def defined(value: sp.Basic) -> sp.Basic:
    """With each statistic replaced by its definition."""
    return value.xreplace({statistic: defined(statistic.definition) for statistic in value.atoms(Statistic)})


def in_plain_sums(value: sp.Basic, is_binary: IsBinary) -> sp.Basic:
    """The same value, in statistics that are sums of single products."""
    split = _split(defined(value), is_binary)
    return split.xreplace({total: Statistic(total) for total in split.atoms(Aggregate)})


def _split(value: sp.Basic, is_binary: IsBinary) -> sp.Basic:
    if not value.has(Aggregate):
        return value
    if not isinstance(value, Aggregate):
        return value.func(*(_split(part, is_binary) for part in value.args))
    index, low, high = fresh("k"), value.low, value.high
    body, size = _split(value.at(index), is_binary), high - low + 1

    def total(term: sp.Expr) -> sp.Expr:
        parts = []
        for product in sp.Add.make_args(expanded(_factored(term, index, is_binary))):
            factors = [_once(factor, is_binary) for factor in sp.Mul.make_args(product)]
            moving = sp.Mul(*(factor for factor in factors if index in factor.free_symbols))
            still = sp.Mul(*(factor for factor in factors if index not in factor.free_symbols))
            parts.append(still * (size if moving == 1 else Aggregate(Summary.SUM, moving, index, low, high)))
        return sp.Add(*parts)

    match value.summary:
        case Summary.SUM:
            return total(body)
        case Summary.MEAN:
            return total(body) / size
        case Summary.VAR | Summary.SD:
            variance = (total(body**2) - total(body) ** 2 / size) / (size - 1)
            return variance if value.summary is Summary.VAR else sp.sqrt(variance)
    return value


def _factored(value: sp.Expr, index: sp.Symbol, is_binary: IsBinary) -> sp.Expr:
    """With each choice as a sum of indicators, and each divisor in its irreducible factors."""
    if index not in value.free_symbols:
        return value
    if value.is_Add or value.is_Mul:
        return value.func(*(_factored(part, index, is_binary) for part in value.args))
    if isinstance(value, Choice):
        condition, then, otherwise = value.args
        holds = _indicator(condition, is_binary)
        return holds * _factored(then, index, is_binary) + (1 - holds) * _factored(otherwise, index, is_binary)
    if not (value.is_Pow and value.exp.is_Integer):
        return value
    if value.exp > 0:
        return _factored(value.base, index, is_binary) ** value.exp
    if isinstance(value.base, Choice):
        condition, then, otherwise = value.base.args
        return _factored(Choice(condition, then**value.exp, otherwise**value.exp), index, is_binary)
    number, factors = factors_of(value.base)
    return sp.Mul(number**value.exp, *(factor ** (count * value.exp) for factor, count in factors))


def _indicator(condition: sp.Basic, is_binary: IsBinary) -> sp.Expr:
    if isinstance(condition, sp.Ne):
        return 1 - _indicator(~condition, is_binary)
    if isinstance(condition, sp.Eq) and is_binary(condition.lhs) and condition.rhs in (0, 1):
        return condition.lhs if condition.rhs == 1 else 1 - condition.lhs
    return indicator(condition)


def _once(factor: sp.Expr, is_binary: IsBinary) -> sp.Expr:
    """A power of what is 0 or 1, as that itself."""
    base, exponent = factor.as_base_exp()
    is_indicator = isinstance(base, Choice) and base.args[1:] == (1, 0)
    is_coin = is_indicator or (isinstance(base, Element | GroupElement) and is_binary(base))
    return base if is_coin and exponent.is_Integer and exponent > 0 else factor
