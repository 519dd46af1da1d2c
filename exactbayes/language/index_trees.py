"""`x[...]`: draws, items, look-ups, and slices with their summaries."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import fresh
from exactbayes.elaborate import comparisons, linear_algebra, lists, slices
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.scope import Draws, Entries, Meaning, Rule, is_list
from exactbayes.errors import Unsupported
from exactbayes.language import matrix_trees
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader
from exactbayes.model.shares import Shares


def indexed(resolver: TreeReader, tree: Tree) -> Meaning:
    subject, *indices = tree.parts
    if subject.kind == "call" and subject.text == "sorted" and [index.kind != "dots" for index in indices] == [True]:
        return in_order(resolver, subject, resolver.number(indices[0]))
    # In a summary a list's name runs over its items, unless it is indexed.
    with resolver.changed(sweep=resolver.sweep if subject.kind == "index" else None):
        value = resolver.meaning(subject)
    return _at_indices(resolver, tree, value, indices)


def _at_indices(resolver: TreeReader, tree: Tree, value: Meaning, indices: Sequence[Tree]) -> Meaning:
    if not indices:
        return value
    (index, *others), at = indices, resolver.at(tree)
    if isinstance(value, Entries):
        found = comparisons.looked_up(value, resolver.value(index), resolver.at(index))
        return _at_indices(resolver, tree, found, others)
    if isinstance(value, sp.MatrixExpr):
        return matrix_trees.entry(resolver, tree, value, indices)
    if not (isinstance(value, Draws | Rule | Shares) or is_list(value)):
        advice = (
            "Only a list, a vector or a sequence has items. Declare a sequence as `x[i] ~ ...`; group with `(...)`."
        )
        if len(indices) < len(tree.parts) - 1:
            raise resolver.refuse(tree, f"{resolver.source.quoted(tree)} has too many indices", advice)
        raise resolver.refuse(tree, f"{resolver.source.quoted(tree.parts[0])} cannot be indexed", advice)

    def item(position: sp.Expr) -> Meaning:
        if others and (row := slices.ragged_row(value, position, at)):
            return _at_indices(resolver, tree, row, others)
        found = (
            slices.group_at(value, position, at) if slices.has_groups(value) else slices.item_at(value, position, at)
        )
        return _at_indices(resolver, tree, found, others)

    if index.kind != "dots":
        return item(position_of(resolver, value, index))
    low, high = slice_ends(resolver, tree, value, index)
    if slices.has_groups(value) and not others:
        advice = resolver.rewritten(index, f"{resolver.source.typed(index)}, 1..n")
        raise resolver.refuse(tree, f"{resolver.source.quoted(tree.parts[0])} has two indices", advice)
    if resolver.sweep:
        return item(_sweep_for(resolver, resolver.sweep, tree, index).join(low, high, at))
    if not others:
        return lists.list_of(slices.slice_items(value, low, high, at))
    if not (high - low).is_Integer:
        raise at.refusal(Fault.UNKNOWN_LENGTH)
    limits.check("variables", (high - low).p, "this slice")
    return lists.list_of([item(low + step) for step in range((high - low).p + 1)])


def _sweep_for(resolver: TreeReader, sweep: slices.Sweep, tree: Tree, index: Tree) -> slices.Sweep:
    """The one that this range joins. Of two ranges, the first runs over groups."""
    ranges = [part for part in tree.parts[1:] if part.kind == "dots"]
    if len(ranges) > 2:
        raise resolver.at(tree).refusal(Fault.TOO_MANY_INDICES)
    if sweep.ends and (len(ranges) == 2) != (sweep.groups is not None):
        raise resolver.at(tree).refusal(Fault.MIXED_SLICES)
    if len(ranges) == 1 or index is ranges[1]:
        return sweep
    sweep.groups = sweep.groups or slices.Sweep(fresh("j"))
    return sweep.groups


def position_of(resolver: TreeReader, sequence: Meaning, index: Tree) -> sp.Expr:
    upcoming = {}
    if isinstance(sequence, Draws):
        upcoming["next"] = resolver.scope.progress.next(sequence.symbols[0], sequence.group)
    with resolver.changed(local={**resolver.local, **upcoming}, in_index=True):
        position = resolver.number(index)
    if position is sp.oo and index.bare.kind != "name":  # the arithmetic is lost, so z[oo + 1] would be z[oo]
        advice = (
            "For two steps in the long run, define a sequence of both, `w[i] = z[i] - z[i-1]`, and ask for `w[oo]`."
        )
        raise resolver.refuse(index, "no step comes before or after the long run", advice, Unsupported)
    return position


def slice_ends(resolver: TreeReader, tree: Tree, sequence: Meaning, dots: Tree) -> slices.Ends:
    with resolver.changed(sweep=None):
        low, high = (position_of(resolver, sequence, end) for end in dots.parts)
    return slices.slice_ends(sequence, low, high, resolver.at(tree), resolver.at(dots))


def loop_ends(resolver: TreeReader, loop: Tree) -> slices.Ends:
    """Those of `... for j in 1..m`."""
    dots = loop.parts[1]
    if dots.is_brackets("{}", "[]") and len(dots.parts) == 1:
        dots = dots.parts[0]
    if dots.kind != "dots":
        raise resolver.refuse(dots, "`for` runs over a range", f"Write `for {loop.text} in 1..5`.")
    with resolver.changed(sweep=None):
        low, high = map(resolver.number, dots.parts)
    slices.check_length(high - low + 1, resolver.at(dots))
    return low, high


def _swept(resolver: TreeReader, tree: Tree) -> tuple[sp.Basic, list[slices.Sweep]]:
    """A value, and the one or two sweeps that it moves with, outermost first. If none moves, the one has no ends."""
    loops: list[Tree] = []
    while tree.kind == "for":
        loops, tree = [tree, *loops], tree.parts[0]
    if len(loops) == 2 and any(part.is_name(loops[1].text) for part in loops[0].parts[1].walk()):
        loops.reverse()
    local, sweeps, inner = dict(resolver.local), [], slices.Sweep(fresh("i"))
    with resolver.changed(local=local):
        for loop in loops:
            sweeps.append(slices.Sweep(fresh(loop.text), loop_ends(resolver, loop)))
            local[loop.text] = sweeps[-1].position
        with resolver.changed(sweep=inner, in_algebra=False):
            value = resolver.value(tree)
    sweeps += [sweep for sweep in (inner.groups, inner) if sweep and sweep.ends]
    if len(sweeps) > 2:
        raise resolver.at(tree).refusal(Fault.TOO_MANY_INDICES)
    return value, sweeps or [inner]


def value_or_slice(resolver: TreeReader, tree: Tree) -> sp.Basic:
    """As `resolver.value`, where a slice of unknown length may stand as a whole."""
    if tree.kind != "for" and not (tree.kind == "index" and any(part.kind == "dots" for part in tree.parts)):
        return resolver.value(tree)
    value, sweeps = _swept(resolver, tree)
    return slices.whole(value, sweeps) if sweeps[0].ends else value


def summary(resolver: TreeReader, call: Tree) -> sp.Basic:
    """`sum(x[1..n]^2)`, `max(a, b)`, `all(t[4..20] > 12)` and their kin."""
    name = call.text
    if not call.parts:
        raise resolver.refuse(call, f"`{name}` needs something to summarize", f"Write, for example, `{name}(x[1..5])`.")
    if len(call.parts) == 1:
        value, sweeps = _swept(resolver, call.parts[0])
        at, value_at = resolver.at(call), resolver.at(call.parts[0])
        if len(sweeps) == 2:
            return slices.summary_by_groups(name, value, sweeps[0], sweeps[1], at, value_at)
        of_matrices = linear_algebra.summary(name, value, sweeps[0], at)
        return slices.summary(name, value, sweeps[0], at, value_at) if of_matrices is None else of_matrices
    # Of several arguments, `min` and `max` are functions like any other, so the slices in them go on moving.
    with resolver.changed(sweep=resolver.sweep if name in ("min", "max") else None):
        each = [slices.summands(name, resolver.value(part), resolver.at(part)) for part in call.parts]
    return slices.summary_of_values(name, [term for terms in each for term in terms])


def _sample(resolver: TreeReader, call: Tree) -> tuple[sp.Basic, slices.Sweep] | None:
    """The values that `sorted` or `median` puts in order. None unless it is given one slice or list."""
    if len(call.parts) != 1 or call.given:
        return None
    value, sweeps = _swept(resolver, call.parts[0])
    if len(sweeps) == 2:
        raise resolver.refuse(call, f"`{call.text}` takes a slice with one range", "Take one group: `y[1, 1..n]`.")
    return (value, sweeps[0]) if sweeps[0].ends or is_list(value) else None


def in_order(resolver: TreeReader, call: Tree, rank: sp.Expr | None = None) -> sp.Basic:
    """`sorted(...)`, or its item of this rank."""
    sample, at = _sample(resolver, call), resolver.at(call)
    if sample is None:
        raise at.refusal(Fault.NOT_A_SLICE, name="sorted")
    if rank is not None:
        return slices.order_statistic(*sample, rank, at)
    size = slices.sample_size(*sample)
    if not size.is_Integer:
        advice = resolver.rewritten(call, f"{resolver.source.typed(call)}[1]")
        raise resolver.refuse(call, "a slice of unknown length cannot be written out", advice)
    limits.check("terms", size.p, "this list")
    return lists.list_of([slices.order_statistic(*sample, sp.Integer(k + 1), at) for k in range(size.p)])


def sample_median(resolver: TreeReader, call: Tree) -> sp.Expr | None:
    """None where `median` is asked of a variable."""
    sample = _sample(resolver, call)
    return slices.sample_median(*sample, resolver.at(call)) if sample else None
