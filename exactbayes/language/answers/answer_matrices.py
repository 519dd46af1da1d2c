"""Vectors and matrices in an answer, which may be written as a book writes them.

Two side by side are their product, `X^T` and `X'` are the transpose, and `A^-1` is the inverse. A list in brackets is
scaled and added like any other, unless it can only be meant to repeat or join, as `[a]*K` is.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import sympy as sp

from exactbayes import limits
from exactbayes.elaborate import arithmetic, linear_algebra
from exactbayes.elaborate.coercions import as_number
from exactbayes.elaborate.linear_algebra import FUNCTIONS, is_matrix
from exactbayes.elaborate.scope import Draws, Meaning, is_list, items_of
from exactbayes.language import matrix_trees
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader

TRANSPOSE_MARKS = ("T", "top")


def names_matrix(meaning: Meaning | None) -> bool:
    """Whether a name with this meaning is a vector or a matrix, or a sequence of them."""
    if isinstance(meaning, Draws):
        return meaning.vector or isinstance(meaning.symbols[0], sp.MatrixSymbol)
    return isinstance(meaning, sp.Basic) and is_matrix(meaning)


def matrix_operands(resolver: TreeReader, tree: Tree, parts: Sequence[Tree]) -> list[sp.Basic] | None:
    """The values of these parts of a tree, if one of them is a vector or a matrix to do algebra with."""

    def is_sign_of_one(part: Tree) -> bool:
        if part.kind == "name":
            return names_matrix(resolver.scope.names.get(part.text))
        is_list = part.kind == "numbers" or (part.is_brackets("[]") and len(part.parts) > 1)
        return is_list or (part.kind == "call" and part.text in FUNCTIONS)

    if not any(is_sign_of_one(inner) for part in parts for inner in part.walk()):
        return None
    with resolver.changed(in_algebra=resolver.in_algebra or "@" in tree.signs):
        values = [resolver.value(part) for part in parts]
    is_algebra = any(
        is_matrix(value) and not part.bare.is_brackets("()") for value, part in zip(values, parts, strict=True)
    )
    return values if is_algebra and not _repeats(tree, values) else None


def _repeats(tree: Tree, values: Sequence[sp.Basic]) -> bool:
    """Whether flat lists in brackets are joined, or repeated a whole number of times."""
    if not matrix_trees.is_in_brackets(tree):
        return False
    lists = [items_of(value) for value in values if is_list(value)]
    if any(is_list(item) for items in lists for item in items):
        return False
    return all(is_list(value) or value.is_Integer for value in values)


def total(resolver: TreeReader, tree: Tree, values: Sequence[sp.Basic]) -> sp.Basic:
    at = resolver.at(tree)
    signed = zip(["+", *tree.signs], values, strict=True)
    terms = [linear_algebra.scaled(sp.S.NegativeOne, value, at) if sign == "-" else value for sign, value in signed]
    return linear_algebra.total(terms, at)


def product(resolver: TreeReader, tree: Tree, values: Sequence[sp.Basic]) -> sp.Basic:
    """From left to right. A row times a column is a number, which then scales what follows."""
    at, found = resolver.at(tree), values[0]
    for place, (sign, value, part) in enumerate(zip(tree.signs, values[1:], tree.parts[1:], strict=True)):
        if sign == "mod" or (sign == "/" and is_matrix(value)):
            raise resolver.refuse(part, "a vector or matrix takes no part in a division", "Multiply by `inverse(...)`.")
        if sign == "/":
            value = arithmetic.divide(sp.S.One, as_number(value, at))
        if is_matrix(found) and is_matrix(value):
            found = linear_algebra.product(found, value, at)
            tree.signs[place] = "@"  # so it is shown as it was read
        elif is_matrix(found) or is_matrix(value):
            matrix, number = (found, value) if is_matrix(found) else (value, found)
            found = linear_algebra.scaled(as_number(number, at), matrix, at)
        else:
            found = arithmetic.multiply([as_number(found, at), as_number(value, at)])
    return matrix_trees.swept(resolver, tree, found)


def power(resolver: TreeReader, tree: Tree, base: sp.Basic) -> sp.Basic:
    at, exponent = resolver.at(tree), tree.parts[1].bare
    if exponent.kind == "name" and exponent.text in TRANSPOSE_MARKS:
        return linear_algebra.transposed(base, at)
    count = resolver.number(exponent)
    if not count.is_Integer or count == 0:
        raise resolver.refuse(tree, "a matrix has only whole powers", "Write `inverse(A)`, `transpose(A)` or `A @ A`.")
    limits.check("nesting", abs(count.p), "this power of a matrix")
    factors = [linear_algebra.inverse(base, at) if count < 0 else base] * abs(count.p)
    return reduce(lambda left, right: linear_algebra.product(left, right, at), factors)
