"""Relations built from signs, and the nodes whose formula changes from case to case."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import sympy as sp
from flint import fmpq
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.exact import to_fmpq, to_rational
from exactbayes.calculus.algebra.intervals import mirrored, sign_of
from exactbayes.calculus.algebra.linear_forms import linear
from exactbayes.calculus.algebra.nodes import Choice, Lookup
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import SIGNS
from exactbayes.cutoffs import MOST_STAIRCASE_STEPS

Case = tuple[Boolean, ...]
"""Conditions that all hold."""

PIECEWISE = (Choice, Lookup, sp.Abs, sp.Min, sp.Max, sp.sign)
STEPPED = (sp.floor, sp.ceiling, sp.Mod)
_RELATIONS = {signs: sp.Rel.ValidRelationOperator[operator] for operator, signs in SIGNS.items()}


def related(left: sp.Expr, signs: int, right: sp.Expr) -> Boolean:
    """That left minus right has one of these signs, as written."""
    return _RELATIONS[signs](left, right, evaluate=False)


def relation(value: sp.Expr, signs: int) -> Boolean:
    """That the value has one of these signs, arranged as one would say it: `y < 1/2`, `a > b`."""
    if value.is_Rational:
        return sp.true if sign_of(value.p) & signs else sp.false
    form = linear(value)
    if all(c < 0 for c in form.terms.values()):
        form, signs = form.scaled(-1), mirrored(signs)
    form = form.scaled(1 / form.content)
    left = sp.Add(*(to_rational(c) * atom for atom, c in form.terms.items() if c > 0))
    right = sp.Add(*(to_rational(-c) * atom for atom, c in form.terms.items() if c < 0), to_rational(-form.constant))
    return related(left, signs, right)


def nonvanishing(value: sp.Expr, facts: Facts, variables: Collection[sp.Symbol] = ()) -> list[Boolean]:
    """That no factor of the value is 0, for the factors free of the variables of which the facts leave that open."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(value))
    bases = [base for base, exponent in powers if not exponent.is_negative and base.free_symbols.isdisjoint(variables)]
    return [relation(base, SIGNS["!="]) for base in bases if base.free_symbols and not facts.nonzero(base)]


def negated(condition: Boolean) -> Boolean:
    return condition.negated if condition.is_Relational else sp.Not(condition)


def without_equations(case: Iterable[Boolean]) -> Iterator[Boolean]:
    """Each equation as two inequalities, since an equation in a cell would stand for a density."""
    for condition in case:
        if isinstance(condition, sp.Eq):
            yield from (kind(*condition.args, evaluate=False) for kind in (sp.Ge, sp.Le))
        else:
            yield condition


def tightest(conditions: Iterable[Boolean]) -> Case:
    """The same conditions, with only the strongest rational bound on each side of an expression."""
    best: dict[object, tuple[tuple[fmpq, bool], Boolean]] = {}
    for condition in conditions:
        if condition.is_Relational and condition.rel_op[0] in "<>" and any(a.is_Rational for a in condition.args):
            small, large = condition.lts, condition.gts
            key, size = ((large, 1), to_fmpq(small)) if small.is_Rational else ((small, -1), -to_fmpq(large))
            strength = (size, len(condition.rel_op) == 1)
            if key not in best or strength > best[key][0]:
                best[key] = (strength, condition)
        else:
            best[condition] = ((0, False), condition)
    return tuple(condition for _, condition in best.values())


def replaced(condition: Boolean, values: Mapping[sp.Basic, sp.Basic]) -> Boolean:
    """With values put in. A relation is false where a side is then no real number, but its guards still count."""
    try:
        return condition.xreplace(values)
    except TypeError:
        if isinstance(condition, sp.And | sp.Or | sp.Not):
            return condition.func(*(replaced(part, values) for part in condition.args))
        return sp.false


def facts_at(facts: Facts, values: Mapping[sp.Basic, sp.Basic]) -> Facts:
    """What is known of the other symbols once these have values."""
    return Facts(tuple(replaced(condition, values) for condition in facts.conditions))


def outermost(value: sp.Basic, kinds: tuple[type, ...], bound: frozenset[sp.Basic] = frozenset()) -> Iterator[sp.Expr]:
    """The nodes of these kinds that lie in no other, and hold no variable of an enclosing integral or sum."""
    if not (bound and bound & value.free_symbols) and isinstance(value, kinds):
        yield value
        return
    if isinstance(value, sp.Integral | sp.Sum | sp.Product):
        bound = bound | set(value.variables)
    for part in value.args:
        if part.args:
            yield from outermost(part, kinds, bound)


def options(node: sp.Expr, facts: Facts) -> list[tuple[Case, sp.Expr]] | None:
    """Disjoint cases, each with the node's value. None for a staircase with too many steps."""
    first, *others = node.args
    if isinstance(node, Choice):
        return [((first,), others[0]), ((negated(first),), others[1])]
    if isinstance(node, Lookup):
        return [((sp.Eq(first, key),), value) for key, value in zip(*others, strict=True)]
    if isinstance(node, sp.Abs):
        if facts.nonnegative(-first):
            return [((), -first)]
        return [((relation(first, SIGNS[">="]),), first), ((relation(first, SIGNS["<"]),), -first)]
    if isinstance(node, sp.sign):
        signs = zip((["<"], ["<=", ">="], [">"]), (-1, 0, 1), strict=True)
        return [(tuple(relation(first, SIGNS[op]) for op in ops), sp.Integer(value)) for ops, value in signs]
    if isinstance(node, sp.Min | sp.Max):
        return greatest(node.args, 1 if isinstance(node, sp.Max) else -1, facts)
    if isinstance(node, sp.Mod):
        return _steps(first / others[0], lambda step: first - step * others[0], facts)
    if isinstance(node, sp.ceiling):
        return _steps(-first, lambda step: -step, facts)
    return _steps(first, lambda step: step, facts)


def _steps(inner: sp.Expr, value: Callable[[sp.Expr], sp.Expr], facts: Facts) -> list[tuple[Case, sp.Expr]] | None:
    """A case for each value of floor(inner)."""
    span = facts.bounds(inner)
    if not (span.low.is_Rational and span.high.is_Rational) or span.high - span.low > MOST_STAIRCASE_STEPS:
        return None
    steps = map(sp.Integer, range(span.low.p // span.low.q, span.high.p // span.high.q + 1))
    return [((relation(inner - k, SIGNS[">="]), relation(inner - k - 1, SIGNS["<"])), value(k)) for k in steps]


def greatest(values: Iterable[sp.Expr], direction: int, facts: Facts) -> list[tuple[Case, sp.Expr]]:
    """For each value that can be the greatest (the least, in direction -1), when it is. Ties go to the first."""
    rivals: list[sp.Expr] = []
    for value in values:
        if not any(facts.nonnegative(direction * (rival - value)) for rival in rivals):
            rivals = [rival for rival in rivals if not facts.nonnegative(direction * (value - rival))] + [value]
    found = []
    for i, value in enumerate(rivals):
        beats = [relation(direction * (value - rival), SIGNS[">"]) for rival in rivals[:i]]
        matches = [relation(direction * (value - rival), SIGNS[">="]) for rival in rivals[i + 1 :]]
        found.append(((*beats, *matches), value))
    return found


def settled(node: sp.Expr, facts: Facts) -> sp.Expr | None:
    """The formula of a piecewise or stepped node, if the facts leave only one case."""
    if isinstance(node, sp.floor | sp.ceiling):
        value = floor_of(node.args[0], facts) if isinstance(node, sp.floor) else ceiling_of(node.args[0], facts)
        return None if value.has(sp.floor, sp.ceiling) and not facts.whole(node.args[0]) else value
    for case, value in options(node, facts) or ():
        if all(facts.holds(condition) for condition in case):
            return value
    return None


def floor_of(value: sp.Expr, facts: Facts) -> sp.Expr:
    """The floor, written without `floor` where the facts allow, and never decided by floating point."""
    if value.is_Rational:
        return sp.Integer(value.p // value.q)
    terms = sp.Add.make_args(value)
    whole = value if facts.whole(value) else sp.Add(*(term for term in terms if facts.whole(term)))
    if whole != 0:
        return whole + floor_of(value - whole, facts)
    low = facts.bounds(value).low
    if not value.free_symbols:
        from exactbayes.calculus.numerics import balls  # slow to import, and many problems need no digits

        ball = balls.enclose(value, 200)
        if ball.is_finite():
            low = sp.Integer(int(ball.lower().floor().mid().unique_fmpz()))
    if low.is_Rational:
        for guess in (floor_of(low, facts), floor_of(low, facts) + 1):
            if facts.positive(guess + 1 - value) and facts.nonnegative(value - guess):
                return guess
    return sp.floor(value, evaluate=False)


def ceiling_of(value: sp.Expr, facts: Facts) -> sp.Expr:
    below = floor_of(-value, facts)
    stuck = [term for term in sp.Add.make_args(below) if isinstance(term, sp.floor) and not value.has(term)]
    return -below.xreplace({term: -sp.ceiling(-term.args[0], evaluate=False) for term in stuck})
