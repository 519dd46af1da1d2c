"""Trees to vectors and matrices: their sums, products and functions, and the sets that they lie in.

A list that is written in brackets repeats under `*` and joins under `+`. Any other is scaled and added. Where the two
meet, as in `a + [1, 2]`, there are two readings.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import nested
from exactbayes.elaborate import arithmetic, linear_algebra, lists
from exactbayes.elaborate.coercions import as_number, check_arity
from exactbayes.elaborate.linear_algebra import FUNCTIONS, is_matrix
from exactbayes.elaborate.matrix_sets import SETS, MatrixSet, matrix_set
from exactbayes.elaborate.scope import Meaning, is_list, items_of
from exactbayes.errors import ExactBayesError
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader

WORDS = (*FUNCTIONS, *SETS, "columns")


def is_in_brackets(tree: Tree) -> bool:
    """Whether it is a list in `[...]`, or is repeated and joined from such lists."""
    tree = tree.bare
    if tree.kind == "sign":
        return is_in_brackets(tree.parts[0])
    if tree.kind == "add":
        return set(tree.signs) == {"+"} and all(map(is_in_brackets, tree.parts))
    if tree.kind == "mul":
        return set(tree.signs) == {"*"} and any(map(is_in_brackets, tree.parts))
    return tree.kind == "numbers" or tree.is_brackets("[]")


def has_matrices(tree: Tree, values: Sequence[sp.Basic]) -> bool:
    """Whether some operand is a vector or matrix. Commas in round brackets are more likely a mistyped number."""
    return any(
        is_matrix(value) and not part.bare.is_brackets("()") for value, part in zip(values, tree.parts, strict=True)
    )


def _two_readings(resolver: TreeReader, tree: Tree, readings: str, remedy: str) -> ExactBayesError:
    advice = (
        f"Only lists written in `[...]` repeat and join. To {remedy} a vector or matrix, name it first: `A = [...]`."
    )
    return resolver.refuse(tree, f"the list {resolver.source.quoted(tree)} could be {readings}", advice)


def total(resolver: TreeReader, tree: Tree, values: Sequence[sp.Basic]) -> sp.Basic:
    """A sum, with the values of its terms."""
    if is_in_brackets(tree):
        return lists.joined(values)
    written = [part for part in tree.parts if is_in_brackets(part)]
    if written and "+" in tree.signs and all(map(is_matrix, values)):
        raise _two_readings(resolver, written[0], "joined, or added item by item", "add")
    terms = [
        negated(resolver, part, value) if sign == "-" else linear_algebra.operand(value, resolver.at(part))
        for sign, value, part in zip(["+", *tree.signs], values, tree.parts, strict=True)
    ]
    return linear_algebra.total(terms, resolver.at(tree))


def negated(resolver: TreeReader, tree: Tree, value: sp.Basic) -> sp.Basic:
    return linear_algebra.scaled(sp.S.NegativeOne, value, resolver.at(tree))


def check_not_raised(resolver: TreeReader, tree: Tree, value: sp.Basic) -> None:
    """Refuse `A^T`, `A^-1` and `A'`, whose operand has this value."""
    if has_matrices(replace(tree, parts=tree.parts[:1]), [value]):
        name = resolver.source.typed(tree.parts[0])
        advice = f"Write `transpose({name})`, `inverse({name})` or `{name} @ {name}`. For one item write `{name}[1]`."
        raise resolver.refuse(
            tree, f"{resolver.source.quoted(tree.parts[0])} is a vector or matrix, not one value", advice
        )


def with_products(resolver: TreeReader, tree: Tree) -> sp.Basic:
    """A product that holds `@`."""
    with resolver.changed(in_algebra=True):
        value = product(resolver, tree, [resolver.value(part) for part in tree.parts])
    return swept(resolver, tree, value)


def swept(resolver: TreeReader, tree: Tree, value: Meaning) -> Meaning:
    """In a summary, a list runs over its items, unless it is itself one term of a slice."""
    if not resolver.sweep or resolver.in_algebra or not (is_list(value) and items_of(value)):
        return value
    if isinstance(value, sp.Tuple) and value.has(resolver.sweep.position):
        return value
    return lists.item(value, resolver.sweep.join(sp.S.One, sp.Integer(len(items_of(value))), resolver.at(tree)))


def product(resolver: TreeReader, tree: Tree, values: Sequence[sp.Basic]) -> sp.Basic:
    """A product from left to right, with the values of its factors."""
    if is_in_brackets(tree):
        listed = next(position for position, part in enumerate(tree.parts) if is_in_brackets(part))
        others = [
            (value, part) for value, part in zip(values, tree.parts, strict=True) if part is not tree.parts[listed]
        ]
        times = [as_number(value, resolver.at(part)) for value, part in others]
        return lists.repeated(values[listed], arithmetic.multiply(times))
    _check_unrepeated(resolver, tree)
    found = values[0]
    for position, (sign, value, part) in enumerate(zip(tree.signs, values[1:], tree.parts[1:], strict=True)):
        before = Tree("group", "", tree.start, tree.parts[position].end)
        both = Tree("group", "", tree.start, part.end)
        if sign == "@":
            left, right = (
                linear_algebra.operand(*each) for each in ((found, resolver.at(before)), (value, resolver.at(part)))
            )
            found = linear_algebra.product(left, right, resolver.at(both))
        elif is_matrix(value) and sign in ("*", ""):
            if is_matrix(found):
                advice = "For the product of matrices write `@`. Item by item, write `s[i] = a[i]*b[i]`."
                raise resolver.refuse(both, "`*` scales a vector or matrix by a number", advice)
            found = linear_algebra.scaled(as_number(found, resolver.at(before)), value, resolver.at(part))
        elif is_matrix(value) and sign == "/":
            raise resolver.refuse(part, "nothing can be divided by a vector or matrix", "Multiply by `inverse(...)`.")
        else:
            found = _by_number(resolver, before, found, sign, as_number(value, resolver.at(part)))
    return found


def _by_number(resolver: TreeReader, tree: Tree, value: sp.Basic, sign: str, number: sp.Expr) -> sp.Basic:
    if sign == "mod":
        return arithmetic.modulo(as_number(value, resolver.at(tree)), number)
    if sign == "/":
        number = resolver.made_of([number], arithmetic.power(number, sp.S.NegativeOne))
    if is_matrix(value):
        return linear_algebra.scaled(number, value, resolver.at(tree))
    factors = [as_number(value, resolver.at(tree)), number]
    return resolver.made_of(factors, arithmetic.multiply(factors), sp.Mul)


def _check_unrepeated(resolver: TreeReader, tree: Tree) -> None:
    """Refuse a list in brackets that meets `*` before it meets `@`."""
    for position, part in enumerate(tree.parts):
        sign = tree.signs[max(position - 1, 0)]
        if is_in_brackets(part) and sign in ("*", ""):
            raise _two_readings(resolver, part, "repeated, or multiplied item by item", "scale")


def entry(resolver: TreeReader, tree: Tree, matrix: sp.MatrixExpr, indices: Sequence[Tree]) -> sp.Expr:
    with resolver.changed(in_index=True):
        positions = [resolver.number(index) for index in indices]
    return linear_algebra.entry(matrix, positions, resolver.at(tree))


def called(resolver: TreeReader, call: Tree) -> sp.Basic:
    """One of `WORDS`, with its arguments."""
    name = call.text
    if name in SETS:
        advice = f"Write `assume A in {name}(...)`, or for a flat prior `w ~ proportional 1 on Vectors(p)`."
        raise resolver.refuse(call, f"`{name}(...)` is a set, not a value", advice)
    if name == "columns":
        return swept(resolver, call, _columns(resolver, call))
    check_arity(name, (1,), len(call.parts), resolver.at(call))
    with resolver.changed(in_algebra=True):
        value = FUNCTIONS[name](resolver.value(call.parts[0]), resolver.at(call.parts[0]))
    return swept(resolver, call, value)


def _columns(resolver: TreeReader, call: Tree) -> sp.Basic:
    from exactbayes.files.tables import numeric_rows

    if resolver.folder is None:
        raise resolver.refuse(call, "no file can be read here", "Write the values out.")
    if len(call.parts) < 2 or any(part.kind != "text" for part in call.parts):
        advice = 'Write `columns("doses.csv", "one", "dose")`.'
        raise resolver.refuse(call, "`columns` takes a file and some headings, in quotes", advice)
    path, *headings = (part.text for part in call.parts)
    columns, rows = numeric_rows(resolver.folder / path, headings, resolver.encoding)
    resolver.columns += columns
    return nested(rows)


def is_set(tree: Tree) -> bool:
    return tree.kind == "call" and tree.text in SETS


def set_of(resolver: TreeReader, call: Tree) -> MatrixSet:
    if call.given:
        raise resolver.refuse(call.given[0], f"`{call.text}` takes no condition", "Give only its sizes.")
    return matrix_set(call.text, [(resolver.value(part), resolver.at(part)) for part in call.parts], resolver.at(call))
