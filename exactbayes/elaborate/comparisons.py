"""Comparisons and look-ups. Neither may set labels against what they can never equal, so a typo is never a 0."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Label, Lookup
from exactbayes.elaborate import linear_algebra, lists
from exactbayes.elaborate.arithmetic import relation
from exactbayes.elaborate.coercions import as_number, as_scalar, numeric
from exactbayes.elaborate.faults import Fault, Site
from exactbayes.elaborate.names import did_you_mean, listed, spelt_label
from exactbayes.elaborate.scope import BINARY, Entries, is_list, items_of, labels_in

_OF_NUMBERS = (sp.Add, sp.Mul, sp.Pow, sp.Function, sp.Min, sp.Max, sp.Rel)


def compared(sign: str, left: sp.Basic, right: sp.Basic, left_at: Site, right_at: Site) -> Boolean:
    """The event `left sign right`."""
    if sign not in ("=", "!="):
        return relation(sign, as_number(left, left_at), as_number(right, right_at))
    equal = equation(left, right, left_at, right_at)
    return equal if sign == "=" else sp.Not(equal)


def equation(left: sp.Basic, right: sp.Basic, left_at: Site, right_at: Site) -> Boolean:
    """The event that two values are equal, or two lists item by item."""
    if isinstance(left, sp.MatrixExpr) or isinstance(right, sp.MatrixExpr):
        return linear_algebra.equation(left, right, left_at, right_at)
    if is_list(left) and is_list(right):
        ours, theirs = items_of(left), items_of(right)
        if len(ours) != len(theirs):
            subject = left_at.quoted(left)
            raise right_at.refusal(Fault.UNEQUAL_LISTS, subject=subject, count=len(ours), other=len(theirs))
        limits.check("terms", len(ours), "this comparison")
        return sp.And(*(equation(a, b, left_at, right_at) for a, b in zip(ours, theirs, strict=True)))
    left, right = as_scalar(left, left_at), as_scalar(right, right_at)
    check_possible(left, right, left_at, right_at)
    return relation("=", left, right)


def check_possible(subject: sp.Expr, value: sp.Expr, subject_at: Site, value_at: Site) -> None:
    """Refuse to compare two values of which one takes only labels that the other never takes."""
    scope = subject_at.scope
    # The refusal lists the values of the side that is known, and blames the other.
    if isinstance(subject, Label) and not (isinstance(value, Label) and subject.name in scope.labels):
        subject, value, subject_at, value_at = value, subject, value_at, subject_at
    ours, theirs = scope.takes(subject), scope.takes(value)
    labels = labels_in(ours)
    if ours & theirs or (len(labels) < len(ours) and len(labels_in(theirs)) < len(theirs)):
        return
    if scope.is_unfinished(subject) or scope.is_unfinished(value):
        return
    if all(isinstance(side, Label) and side.name in scope.labels for side in (subject, value)):
        return
    spelt = [spelt_label(label) for label in labels]
    is_constant = value.is_Atom and not value.free_symbols
    raise value_at.refusal(
        Fault.NEITHER_ONE_NOR_ZERO if ours <= BINARY else Fault.NEVER_EQUAL,
        subject=subject_at.quoted(subject),
        other=f"`{_brief(value)}`" if is_constant else value_at.quoted(value),
        values=listed(spelt) or "numbers",
        hint=did_you_mean(_brief(value), spelt) if value.is_Atom else "",
    )


def _brief(value: sp.Expr) -> str:
    return "that number" if value.is_Rational and max(abs(value.p), value.q) > 10**30 else str(value)[:80]


def distinct_keys(keys: Iterable[tuple[sp.Basic, Site]]) -> tuple[sp.Basic, ...]:
    """The keys of a table, once each is seen to be listed once: 0.5 and 1/2 are one value."""
    found: dict[sp.Basic, None] = {}
    for key, at in keys:
        if key in found:
            raise at.refusal(Fault.KEY_TWICE, key)
        found[key] = None
    return tuple(found)


def looked_up(entries: Entries, key: sp.Basic, at: Site) -> sp.Basic:
    """The entry under a key that may be random. A missing entry is refused only if that value can happen."""
    key = as_scalar(key, at)
    _check_keys(entries.keys, key, at)
    return lists.by_component(lambda *values: Lookup(key, sp.Tuple(*entries.keys), sp.Tuple(*values)), entries.values)


def _check_keys(keys: Iterable[sp.Basic], key: sp.Expr, at: Site) -> None:
    scope = at.scope
    takes, keyed = scope.takes(key), scope.any_of(keys)
    if not takes & keyed and labels_in(takes | keyed) and not scope.is_unfinished(key):
        raise at.refusal(Fault.NO_KEY_FITS, key, values=listed(labels_in(takes)) or "numbers")


def check_labels(expression: sp.Basic, at: Site) -> None:
    """Check again each use of a symbol, for an expression that was built before all their values were known."""
    scope = at.scope
    for node in sp.preorder_traversal(expression):
        if not any(part.is_Symbol for part in node.args) or not labels_in(scope.any_of(node.args)):
            continue
        if isinstance(node, sp.Eq | sp.Ne):
            check_possible(node.lhs, node.rhs, at, at)
        elif isinstance(node, Lookup):
            _check_keys(node.args[1], node.args[0], at)
        elif isinstance(node, _OF_NUMBERS):
            for part in node.args:
                numeric(part, at)
