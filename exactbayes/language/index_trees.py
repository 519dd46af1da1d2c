"""`x[...]`: draws, items, look-ups, and slices with their summaries."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.elaborate import comparisons, lists, slices
from exactbayes.elaborate.scope import Draws, Entries, Meaning, Rule, is_list
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader


def indexed(resolver: TreeReader, tree: Tree) -> Meaning:
    subject, *indices = tree.parts
    # In a summary a list's name runs over its items, unless it is indexed.
    with resolver.changed(sweep=resolver.sweep if subject.kind == "index" else None):
        value = resolver.meaning(subject)
    for index in indices:
        if isinstance(value, Entries):
            value = comparisons.looked_up(value, resolver.value(index), resolver.at(index))
        elif not (isinstance(value, Draws | Rule) or is_list(value)):
            advice = (
                "Only a list, a vector or a sequence has items. Declare a sequence as `x[i] ~ ...`; group with `(...)`."
            )
            raise resolver.refuse(tree, f"{resolver.source.quoted(subject)} cannot be indexed", advice)
        elif index.kind == "dots":
            value = _sliced(resolver, tree, value, index)
        else:
            value = slices.item_at(value, _position(resolver, value, index), resolver.at(tree))
    return value


def _position(resolver: TreeReader, sequence: Meaning, index: Tree) -> sp.Expr:
    upcoming = {"next": resolver.scope.progress.next(sequence.symbols[0])} if isinstance(sequence, Draws) else {}
    with resolver.changed(local={**resolver.local, **upcoming}, in_index=True):
        return resolver.number(index)


def slice_ends(resolver: TreeReader, tree: Tree, sequence: Meaning, dots: Tree) -> slices.Ends:
    with resolver.changed(sweep=None):
        low, high = (_position(resolver, sequence, end) for end in dots.parts)
    return slices.slice_ends(sequence, low, high, resolver.at(tree), resolver.at(dots))


def _sliced(resolver: TreeReader, tree: Tree, sequence: Meaning, dots: Tree) -> sp.Basic:
    (low, high), at = slice_ends(resolver, tree, sequence, dots), resolver.at(tree)
    if resolver.sweep:
        return slices.item_at(sequence, resolver.sweep.join(low, high, at), at)
    return lists.list_of(slices.slice_items(sequence, low, high, at))


def summary(resolver: TreeReader, call: Tree) -> sp.Basic:
    """`sum(x[1..n]^2)`, `max(a, b)`, `all(t[4..20] > 12)` and their kin."""
    name = call.text
    if not call.parts:
        raise resolver.refuse(call, f"`{name}` needs something to summarize", f"Write, for example, `{name}(x[1..5])`.")
    if len(call.parts) == 1:
        sweep = slices.Sweep(fresh("i"))
        with resolver.changed(sweep=sweep):
            value = resolver.value(call.parts[0])
        return slices.summary(name, value, sweep, resolver.at(call), resolver.at(call.parts[0]))
    # Of several arguments, `min` and `max` are functions like any other, so the slices in them go on moving.
    with resolver.changed(sweep=resolver.sweep if name in ("min", "max") else None):
        each = [slices.summands(name, resolver.value(part), resolver.at(part)) for part in call.parts]
    return slices.summary_of_values(name, [term for terms in each for term in terms])
