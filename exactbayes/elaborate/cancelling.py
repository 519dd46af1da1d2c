"""Keeping what sympy cancels. It makes 1 of n/n even for n = 0, and 0 of E(x) - E(x) even for an infinite mean."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import sympy as sp

from exactbayes.calculus.algebra.nodes import NO_VALUE, Choice
from exactbayes.calculus.proving.domains import all_of, domain, partial_parts
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.prover import conjuncts
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element, GroupElement
from exactbayes.model.squares import is_square


def uncancelled(
    value: sp.Expr, operands: Sequence[sp.Expr], is_random: Callable[[sp.Symbol], bool], head: type | None = None
) -> sp.Expr:
    """The value that was made of these operands, with no value where they have none.

    `head` is `sp.Add` or `sp.Mul` for a sum or a product, which is left as typed if a question cancels in it.
    """
    operands_with_parts = [operand for operand in operands if operand.args]
    if not operands_with_parts:
        return value
    if questions := sp.Tuple(*operands_with_parts).atoms(Query):
        parts = questions.union(*map(partial_parts, operands_with_parts))
        is_whole = parts <= value.atoms(Query) | partial_parts(value)
        return value if is_whole or head is None else head(*operands, evaluate=False)
    changed = [operand for operand in operands_with_parts if not partial_parts(operand) <= partial_parts(value)]
    if not changed:
        return value
    squares = (part for part in sp.Tuple(*changed).atoms(sp.Symbol, Element, GroupElement) if is_square(part))
    left = Facts().given(domain(value), *(square > 0 for square in sorted(squares, key=str)))
    needed = (part for part in conjuncts(map(domain, changed)) if any(map(is_random, part.free_symbols)))
    return Choice(all_of(part for part in needed if not left.holds(part)), value, NO_VALUE)


def replaced(value: sp.Basic, changes: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """As `xreplace`, but no question cancels as the value is rebuilt."""
    if value in changes or not changes or not value.has(Query):
        return value.xreplace(changes)
    return rebuilt(value, [replaced(part, changes) for part in value.args])


def rebuilt(value: sp.Basic, parts: Sequence[sp.Basic]) -> sp.Basic:
    """A formula in questions, with these parts in place of its own."""
    if tuple(parts) == value.args:
        return value
    if isinstance(value, sp.Rel):
        return value.func(*parts, evaluate=False)
    if value.is_Add or value.is_Mul:
        return uncancelled(value.func(*parts), parts, lambda _: False, value.func)
    return value.func(*parts)
