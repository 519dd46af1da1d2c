"""Trees to lists, ranges and sets."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.elaborate import comparisons, sets
from exactbayes.elaborate.scope import is_list, items_of
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader
from exactbayes.model.laws import UniformGrid

_NAMED_SETS = {"Reals": REALS, "Integers": Span(-sp.oo, sp.oo, integer=True)}


def grid(resolver: TreeReader, parts: list[Tree]) -> UniformGrid | None:
    """`first..last`, or `first, second..last`; None for anything else."""
    if not 1 <= len(parts) <= 2 or parts[-1].kind != "dots" or (len(parts) == 2 and parts[0].kind == "dots"):
        return None
    first, *second, last = (resolver.number(part) for part in [*parts[:-1], *parts[-1].parts])
    return sets.grid(first, last, second[0] - first if second else sp.S.One, resolver.at(parts[-1]))


def members(resolver: TreeReader, parts: list[Tree], resolve: Callable[[Tree], sp.Basic]) -> list[sp.Basic]:
    """The items between brackets, with ranges written out."""
    if whole := grid(resolver, parts):
        return sets.written_out(whole)
    found: list[sp.Basic] = []
    for part in parts:
        stretch = grid(resolver, [part])
        found += sets.written_out(stretch) if stretch else [resolve(part)]
        limits.check("items", len(found), "this list")
    return found


def span(resolver: TreeReader, tree: Tree) -> Span:
    """`[0, 1)`, `{0..n}` or `Reals`."""
    if tree.kind == "name" and tree.text in _NAMED_SETS:
        return _NAMED_SETS[tree.text]
    if tree.is_brackets("{}") and not tree.given:
        whole = grid(resolver, tree.parts) or _consecutive([resolver.number(part) for part in tree.parts])
        found = sets.whole_span(whole) if whole else None
        if found:
            return found
    elif tree.kind == "brackets" and len(tree.parts) == 2 and not tree.given:
        low, high = map(resolver.number, tree.parts)
        return sets.interval(low, high, resolver.at(tree), tree.text[0] == "(", tree.text[1] == ")")
    advice = "Write an interval such as `[0, 1]` or `(0, oo)`, whole numbers such as `{0..n}`, or `Reals`."
    raise resolver.refuse(tree, f"{resolver.source.quoted(tree)} is not a range", advice)


def _consecutive(values: list[sp.Expr]) -> UniformGrid | None:
    if values and all(value == values[0] + position for position, value in enumerate(values)):
        return UniformGrid(values[0], values[-1])
    return None


def membership(resolver: TreeReader, element: Tree, tree: Tree) -> Boolean:
    """`element in tree`."""
    if tree.is_brackets("{}") and not tree.given:
        if whole := grid(resolver, tree.parts):
            return sets.on_grid(resolver.number(element), whole)
        return sp.Or(*(_is_member(resolver, element, part) for part in tree.parts))
    named = resolver.scope.names.get(tree.text) if tree.kind == "name" else None
    if is_list(named):
        value, options = resolver.value(element), list(dict.fromkeys(items_of(named)))
        limits.check("terms", len(options), "this set")
        sites = resolver.at(element), resolver.at(tree)
        return sp.Or(*(comparisons.equation(value, option, *sites) for option in options))
    if tree.is_brackets("[]") and len(tree.parts) != 2:
        inside = resolver.source.typed(tree)[1:-1]
        advice = f"For a set write braces: {resolver.source.rewritten(tree.start, tree.end, '{' + inside + '}')}"
        raise resolver.refuse(tree, "an interval has two ends", advice)
    return sets.within(resolver.number(element), span(resolver, tree))


def _is_member(resolver: TreeReader, element: Tree, part: Tree) -> Boolean:
    stretch = grid(resolver, [part])
    return sets.on_grid(resolver.number(element), stretch) if stretch else resolver.compared("=", element, part)
