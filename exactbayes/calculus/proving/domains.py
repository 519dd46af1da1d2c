"""Where an expression has a real value.

The rest of the algebra speaks only of the points where a formula is defined, and says nothing of the others. This
module gives those points as a condition: for `sqrt(x)/n` it is `x >= 0 and n != 0`. A choice needs only the branch that
it takes. In `and` and `or`, the parts that need less come first and may settle the whole, so `n > 0 and k/n < 1` is
defined everywhere.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.linear_forms import is_linear
from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice, Data, Item, Lookup, Whole
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.calculus.proving.relations import negated, relation

NOT_REAL = (NO_VALUE, sp.nan, sp.zoo, sp.I)


class Domains:
    """Finds domains, each once. `of_name` holds those of the symbols that stand for formulas."""

    def __init__(self) -> None:
        self.of_name: dict[sp.Basic, Boolean] = {}
        self._found: dict[sp.Basic, Boolean] = {}

    def of(self, node: sp.Basic) -> Boolean:
        if not node.args:
            return sp.false if node in NOT_REAL else self.of_name.get(node, sp.true)
        if node not in self._found:
            self._found[node] = self._of_compound(node)
        return self._found[node]

    def of_all(self, nodes: Iterable[sp.Basic]) -> Boolean:
        return all_of(map(self.of, nodes))

    def _of_compound(self, node: sp.Basic) -> Boolean:
        if isinstance(node, Choice):
            condition, then, otherwise = node.args
            return all_of([self.of(condition), self._if(condition, then), self._if(negated(condition), otherwise)])
        if isinstance(node, Lookup):
            key, keys, values = node.args
            partial = (pair for pair in zip(keys, values, strict=True) if self.of(pair[1]) is not sp.true)
            taken = (self._if(sp.Eq(key, each, evaluate=False), value) for each, value in partial)
            return all_of([self.of(key), self.own(node), *taken])
        if isinstance(node, sp.And | sp.Or):
            needs: list[Boolean] = []
            undecided: list[Boolean] = []
            for part in self.in_order(node.args):
                if self.of(part) is not sp.true:
                    needs.append(self._if(sp.And(*undecided), part))
                undecided.append(part if isinstance(node, sp.And) else negated(part))
            return all_of(needs)
        if isinstance(node, sp.Integral | sp.Sum | sp.Product):
            return sp.true
        if node.is_Pow and isinstance(node.base, GammaFn) and node.exp.is_Integer and node.exp < 0:
            return self.of_all(node.base.args)  # 1/Γ is 0 at the poles of Γ
        return all_of([*map(self.of, node.args), self.own(node)])

    def _if(self, taken: Boolean, node: sp.Basic) -> Boolean:
        return sp.true if self.of(node) is sp.true else negated(taken) | self.of(node)

    def own(self, node: sp.Basic) -> Boolean:
        """What the node needs of arguments that are defined."""
        return own_domain(node)

    def in_order(self, parts: Sequence[Boolean]) -> list[Boolean]:
        """The parts of an `and` or an `or`, in the order in which they are read."""
        return sorted(parts, key=lambda part: len(self.of(part).atoms(sp.Rel, Whole)) + (self.of(part) is sp.false))


@lru_cache(maxsize=4096)
def domain(node: sp.Basic) -> Boolean:
    return Domains().of(node)


def all_of(conditions: Iterable[Boolean]) -> Boolean:
    """`sp.And`, at no cost where there is nothing to join."""
    needed = [condition for condition in conditions if condition is not sp.true]
    return sp.And(*needed) if needed else sp.true


def fails_only_at_points(condition: Boolean, continuous: Collection[sp.Symbol]) -> bool:
    """Whether it is a `!=` in these continuous variables alone, so that it fails on a set with no volume."""
    return isinstance(condition, sp.Ne) and condition.free_symbols.issubset(continuous)


def is_uncancelled(node: sp.Basic) -> bool:
    """Whether it is a formula beside the domain of a part that cancelled, as n/n is 1 where n is not 0."""
    return isinstance(node, Choice) and node.args[2] is NO_VALUE


@lru_cache(maxsize=4096)
def partial_parts(node: sp.Basic) -> frozenset[sp.Basic]:
    """The powers and functions in it that are not defined for all arguments."""
    inner = frozenset[sp.Basic]().union(*map(partial_parts, node.args))
    is_total = type(node) not in _RULES or (node.is_Pow and node.exp.is_Integer and node.exp.p >= 0)
    return inner if is_total else inner | {node}


def is_outside(node: sp.Basic) -> bool:
    """Whether this is a function of numbers that are proven to lie outside its domain."""
    return type(node) in _RULES and not node.free_symbols and Facts().holds(own_domain(node)) is False


def rebuilt(node: sp.Basic, parts: Sequence[sp.Basic]) -> sp.Basic:
    """The node with other arguments. Where it then has no value, `NO_VALUE` in place of sympy's errors and zeros."""
    if any(part in NOT_REAL or (part.is_Add and part.has(*NOT_REAL[1:])) for part in parts):
        if node.is_Relational:
            return node.func(NO_VALUE, 0, evaluate=False)
        if isinstance(node, sp.Expr) and not isinstance(node, Choice):
            return NO_VALUE
    if isinstance(node, sp.Mod) and parts[1] == 0:
        return NO_VALUE
    if node.is_Relational and parts[1].is_Rational and not parts[0].is_Rational and is_linear(parts[0]):
        return node.func(*parts, evaluate=False)  # sympy is slow to find that it cannot decide it
    found = node.func(*parts)
    factors = sp.Mul.make_args(found) if isinstance(found, sp.Expr) else ()
    return NO_VALUE if any(factor in NOT_REAL or is_outside(factor) for factor in factors) else found


def substituted(node: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """As `xreplace`, with each node `rebuilt`."""
    if node in values:
        return values[node]
    if isinstance(node, sp.Integral | sp.Sum | sp.Product):
        return node.xreplace(values)
    parts = [substituted(part, values) for part in node.args]
    return node if all(map(operator.is_, parts, node.args)) else rebuilt(node, parts)


def put_in(node: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """sympy's quicker `xreplace`, unless that fails on a part with no value, which a guard may yet set aside."""
    try:
        return node.xreplace(values)
    except (TypeError, ValueError, ZeroDivisionError):
        return substituted(node, values)


def own_domain(node: sp.Basic) -> Boolean:
    rule = _RULES.get(type(node))
    return rule(*node.args) if rule else sp.true


def _is(value: sp.Expr, sign: str, bound: sp.Expr | int = 0) -> Boolean:
    gap = value - bound
    return relation(sp.sign(gap) if gap in (sp.oo, -sp.oo) else gap, SIGNS[sign])


def _no_pole(value: sp.Expr) -> Boolean:
    """It is none of 0, -1, -2, ..."""
    return _is(value, ">") | ~Whole(value)


def _power(base: sp.Expr, exponent: sp.Expr) -> Boolean:
    if exponent.is_Integer:
        return sp.true if exponent >= 0 else _is(base, "!=")
    if exponent.is_Rational:
        return _is(base, ">=" if exponent > 0 else ">")
    if base.is_Rational and base > 0:
        return sp.true
    return (_is(base, "!=") | _is(exponent, ">=")) & (_is(base, ">=") | Whole(exponent))


def _within_one(x: sp.Expr) -> Boolean:
    return _is(x, ">=", -1) & _is(x, "<=", 1)


def _lambert(x: sp.Expr, branch: sp.Expr = sp.S.Zero) -> Boolean:
    return _is(x, ">=", -1 / sp.E) & (_is(branch, "==") | (_is(branch, "==", -1) & _is(x, "<")))


def _hypergeometric(above: sp.Tuple, below: sp.Tuple, x: sp.Expr) -> Boolean:
    """That the series converges or ends, and ends before it would divide by 0."""
    ends = [~_no_pole(a) for a in above]
    divisible = (
        sp.Or(_no_pole(b), *(end & _is(a, ">=", b) for a, end in zip(above, ends, strict=True))) for b in below
    )
    if len(above) <= len(below):
        return all_of(divisible)
    converges = _is(x, "==")
    if len(above) == len(below) + 1:
        converges = _is(x, "<", 1) | (_is(x, "==", 1) & _is(sp.Add(*below), ">", sp.Add(*above)))
    return sp.And(sp.Or(converges, *ends), *divisible)


def _look_up(key: sp.Expr, keys: sp.Tuple, values: sp.Tuple) -> Boolean:
    """That the key is listed. Evenly spaced keys make a short condition, however many they are."""
    if len(keys) > 2 and all(each.is_Rational for each in keys):
        ordered = sorted(map(to_fmpq, keys))
        if len({after - before for before, after in pairwise(ordered)}) == 1:
            first, second, last = map(to_rational, (*ordered[:2], ordered[-1]))
            return Whole((key - first) / (second - first)) & _is(key, ">=", first) & _is(key, "<=", last)
    return sp.Or(*(sp.Eq(key, each, evaluate=False) for each in keys))


def _item(items: sp.Basic, index: sp.Expr) -> Boolean:
    if not isinstance(items, Data | sp.Tuple):
        return sp.true
    length = len(items.values if isinstance(items, Data) else items)
    return Whole(index) & _is(index, ">=", 1) & _is(index, "<=", length)


_RULES: dict[type, Callable[..., Boolean]] = {
    sp.Pow: _power,
    sp.log: lambda x: _is(x, ">"),
    sp.Mod: lambda x, divisor: _is(divisor, "!="),
    sp.tan: lambda x: ~Whole(x / sp.pi - sp.S.Half) if x.has(sp.pi) else sp.true,
    sp.asin: _within_one,
    sp.acos: _within_one,
    sp.erfinv: _within_one,
    sp.LambertW: _lambert,
    sp.Ei: lambda x: _is(x, "!="),
    sp.polygamma: lambda order, x: Whole(order) & _is(order, ">=") & _no_pole(x),
    sp.zeta: lambda s, a=sp.S.One: _is(s, "!=", 1) & (_is(a, ">") | (Whole(s) & _no_pole(a))),
    sp.harmonic: lambda n, order=sp.S.One: _no_pole(n + 1),
    sp.besselk: lambda order, x: _is(x, ">"),
    sp.besseli: lambda order, x: Whole(order) | _power(x, order),
    sp.hyper: _hypergeometric,
    GammaFn: _no_pole,
    BetaFn: lambda a, b: _is(a, ">") & _is(b, ">"),
    Choose: lambda n, k: Whole(k) | _no_pole(n + 1),
    LowerGamma: lambda a, x: _is(a, ">") & (_is(x, ">=") | Whole(a)),
    UpperGamma: lambda a, x: _is(x, ">") | (_is(a, ">") & (_is(x, ">=") | Whole(a))),
    BetaRatio: lambda a, b, x: _is(a, ">") & _is(b, ">") & _is(x, ">=") & _is(x, "<=", 1),
    Lookup: _look_up,
    Item: _item,
}
