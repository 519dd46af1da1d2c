"""A variable's lines as pairs of a condition and a law."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice
from exactbayes.model import laws
from exactbayes.model.conditional_tables import ConditionalTable, TableCases
from exactbayes.model.laws import Law
from exactbayes.model.model import Case

GuardedLaws = Sequence[tuple[Boolean, Law]]
"""A tuple, or a `ConditionalTable`."""


def explicit(cases: Iterable[Case]) -> GuardedLaws:
    """The cases, with the condition of `otherwise` spelt out."""
    if isinstance(cases, TableCases):
        return cases.table
    cases = tuple(cases)
    stated = [case.condition for case in cases if case.condition is not None]
    return tuple((~sp.Or(*stated) if case.condition is None else case.condition, case.law) for case in cases)


def changed(cases: GuardedLaws, change: Callable[[sp.Basic], sp.Basic]) -> GuardedLaws:
    """The cases with each expression changed, but for those that can then no longer hold."""
    conditions = ((change(condition), law) for condition, law in cases)
    return tuple((holds, laws.transformed(law, change)) for holds, law in conditions if holds is not sp.false)


def filled(cases: GuardedLaws, values: Mapping[sp.Basic, sp.Basic]) -> GuardedLaws:
    if not values:
        return cases
    table = cases.given(values) if isinstance(cases, ConditionalTable) else None
    return changed(cases, lambda expression: expression.xreplace(values)) if table is None else table


def renamed(cases: GuardedLaws, names: Mapping[sp.Symbol, sp.Symbol]) -> GuardedLaws:
    """As `filled`, with names that keep all symbols apart."""
    return changed(cases, lambda part: with_names(part, names)) if names else cases


def with_names(part: sp.Basic, names: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    """With new names that keep its symbols apart. Then no comparison needs trying again, which is slow."""
    if isinstance(part, sp.Max | sp.Min | sp.Mod | sp.Rel):
        return part.func(*(with_names(argument, names) for argument in part.args), evaluate=False)
    if isinstance(part, sp.Add | sp.Mul | sp.Pow | Choice) and not part.free_symbols.isdisjoint(names):
        return part.func(*(with_names(argument, names) for argument in part.args))
    return part.xreplace(names)


def combined(operation: type[sp.Basic], *parts: sp.Basic, most_compared: int = 3) -> sp.Basic:
    """The operation on the parts. sympy would compare each pair in a maximum, at a millisecond a pair."""
    if operation in (sp.Min, sp.Max):
        each = {one: None for part in parts for one in (part.args if part.func is operation else [part])}
        if sum(not one.is_number for one in each) > most_compared:
            return operation(*each, evaluate=False)
    return operation(*parts)


def expressions(cases: GuardedLaws) -> list[sp.Basic]:
    found = (part for condition, law in cases for part in (condition, *laws.expressions(law)))
    return [part for part in found if not part.is_Rational]


def symbols_in(cases: GuardedLaws) -> frozenset[sp.Symbol]:
    if isinstance(cases, ConditionalTable):
        return frozenset(cases.symbols)
    return frozenset().union(*(part.free_symbols for part in expressions(cases)))
