"""Point masses whose values are written differently but may be equal, as 1 and a are, or log(4) and 2 log(2)."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.rational_functions import reduced
from exactbayes.calculus.algebra.sorting import clauses
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.proving.relations import nonvanishing
from exactbayes.calculus.solving.equality import same
from exactbayes.cutoffs import MOST_CONDITIONS_ON_ATOMS
from exactbayes.errors import Unsupported
from exactbayes.model.answers import Key, Marginal
from exactbayes.model.evaluation import is_plain


def with_distinct_atoms(marginal: Marginal, facts: Facts) -> tuple[Marginal, list[Boolean]]:
    """The marginal with masses at equal values added up, and the conditions under which the rest are apart.

    It stops at more than `MOST_CONDITIONS_ON_ATOMS`.
    """
    keys = list(marginal.atoms)
    if all(is_plain(value) for key in keys for value in key):
        return marginal, []
    needed = [condition for key in keys for condition in _beside_pieces(key, marginal, facts)]
    columns = [list(dict.fromkeys(column)) for column in zip(*keys, strict=True)]
    if all(_are_apart(column, facts) for column in columns):
        return marginal, needed
    atoms: dict[Key, sp.Expr] = {}
    for key, mass in marginal.atoms.items():
        conditions = (
            {other: _apart(key, other, facts) for other in atoms} if len(needed) <= MOST_CONDITIONS_ON_ATOMS else {}
        )
        twin = next((other for other, condition in conditions.items() if condition is sp.false), key)
        atoms[twin] = atoms.get(twin, sp.S.Zero) + mass
        if twin is key:
            needed += [condition for condition in conditions.values() if condition is not sp.true]
            needed = list(dict.fromkeys(needed))
    return replace(marginal, atoms=atoms), needed


def _are_apart(values: list[sp.Expr], facts: Facts) -> bool:
    """Whether they are plain or ascend, a quick proof that most tables have."""
    numbers = [value for value in values if not isinstance(value, Label)]
    return all(map(is_plain, numbers)) or all(facts.positive(later - value) for value, later in pairwise(numbers))


def _apart(one: Key, other: Key, facts: Facts) -> Boolean:
    return sp.Or(*(_differ(a, b, facts) for a, b in zip(one, other, strict=True) if a != b))


def _differ(first: sp.Expr, second: sp.Expr, facts: Facts) -> Boolean:
    if isinstance(first, Label) or isinstance(second, Label) or facts.nonzero(first - second):
        return sp.true
    if same(first, second, facts):
        return sp.false
    if not (first - second).free_symbols:
        raise Unsupported("two of its values could be proven neither equal nor different", "Write them in one form.")
    return sp.And(*nonvanishing(sp.numer(reduced(first - second)), facts))


def _beside_pieces(key: Key, marginal: Marginal, facts: Facts) -> list[Boolean]:
    """That a point mass is none of the whole numbers that a mass function covers."""
    found = []
    point = dict(zip(marginal.variables, key, strict=True))
    for piece in marginal.pieces:
        if all(span.integer for span in piece.spans) and not any(isinstance(value, Label) for value in key):
            conditions = clauses(piece.region(marginal.variables).xreplace(point))
            if False not in map(facts.holds, conditions):
                found.append(~sp.And(*(condition for condition in conditions if not facts.holds(condition))))
    return found
