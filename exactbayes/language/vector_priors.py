"""A formula on vectors or on positive definite matrices, as in `w ~ proportional 1 on Vectors(p)`.

A joint formula must be flat in its vectors, so each becomes a variable by itself: `(w, v) ~ proportional 1/v on
Vectors(p), (0, oo)` is read as a flat w, and `v ~ proportional 1/v on (0, oo)`.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.elaborate.declarations import Symbols
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.scope import Meaning
from exactbayes.errors import Unsupported
from exactbayes.language import matrix_trees
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.heads import Head
from exactbayes.language.law_trees import LawReader
from exactbayes.language.resolver import TreeReader
from exactbayes.model import laws

Line = tuple[Head, Symbols, laws.Law]


def is_on_sets(right: Tree) -> bool:
    """Whether what follows `~` is a formula, with `Vectors(p)` or the like among its ranges."""
    first, *others = right.parts
    if first.kind != "on" or first.text != "on" or first.parts[0].kind != "law" or right.given:
        return False
    return first.parts[0].text != "draw from" and any(map(matrix_trees.is_set, [first.parts[1], *others]))


def laws_on_sets(resolver: TreeReader, head: Head, left: Tree, right: Tree) -> list[Line]:
    """The lines that such a one comes to."""
    first, *others = right.parts
    formula, ranges = first.parts[0], [first.parts[1], *others]
    if head.position is not None or left.given:
        cause = "a formula on vectors or matrices is for one variable, with no index and no cases"
        raise resolver.refuse(left, cause, "Name its distribution, such as `MultivariateNormal`.", Unsupported)
    if len(ranges) != len(head.names):
        cause = f"{len(head.names)} variable(s) need as many ranges, not {len(ranges)}"
        raise resolver.refuse(ranges[-1], cause, "Give one range for each variable: `on Vectors(p), (0, oo)`.")
    if len(ranges) == 1:
        return [_on_set(resolver, head, formula, ranges[0])]
    flat = [place for place, tree in enumerate(ranges) if matrix_trees.is_set(tree) and tree.text == "Vectors"]
    rest = [place for place in range(len(ranges)) if place not in flat] or [flat.pop()]
    kept = [ranges[place] for place in rest]
    is_tied = any(part.is_name(head.words[place]) for place in flat for part in right.walk())
    if is_tied or formula.text != "proportional" or (len(kept) > 1 and any(map(matrix_trees.is_set, kept))):
        raise resolver.at(right).refusal(Fault.TIED_VECTOR)
    lines = [_on_set(resolver, head.only([place]), None, ranges[place]) for place in flat]
    head = head.only(rest)
    if matrix_trees.is_set(kept[0]):
        lines.append(_on_set(resolver, head, formula, kept[0]))
    else:
        reader = LawReader(resolver, head.symbols, head.own())
        lines.append((head, head.symbols, reader.law(replace(first, parts=[formula, kept[0]]), kept[1:])))
    # Alone, the formula would be normalized for each value of its parents, as the improper whole is not.
    if any(map(resolver.scope.is_random, laws.expressions(lines[-1][2]))):
        raise resolver.at(right).refusal(Fault.TIED_VECTOR)
    return lines


def _on_set(resolver: TreeReader, head: Head, formula: Tree | None, call: Tree) -> Line:
    """With no formula, the flat one."""
    if head.name != head.words[0]:
        raise resolver.refuse(call, f"`{head.name}` is one number", "Give a vector or matrix a plain name.")
    within = matrix_trees.set_of(resolver, call)
    symbols = within.symbols(head.name, resolver.at(call))
    if formula is None:
        return head, symbols, within.formula(sp.S.One, symbols, proportional=True)
    own: Meaning = symbols[0] if isinstance(symbols[0], sp.MatrixSymbol) else sp.Tuple(*symbols)
    with resolver.changed(local={**resolver.local, head.name: own}):
        density = resolver.number(formula.parts[0])
    return head, symbols, within.formula(density, symbols, formula.text == "proportional")
