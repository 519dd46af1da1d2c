"""Data in groups, and covariates: `observe` of a sequence with two indices, and `assume` of a slice."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.spans import REALS, Span
from exactbayes.elaborate import declarations, observations, slices
from exactbayes.elaborate.arithmetic import substituted
from exactbayes.elaborate.scope import BINARY, Draws
from exactbayes.errors import Place
from exactbayes.language import index_trees, list_trees
from exactbayes.language.builder import ModelBuilder
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader
from exactbayes.model.model import Observation
from exactbayes.model.sequences import GROUP_INDEX


def observed_in_groups(resolver: TreeReader, tree: Tree, place: Place) -> list[Observation] | None:
    """What is seen of `y`, `y[2]`, `y[2, 1..n]`, `y[1..m, 1..n]` or `y[j, 1..k[j]] for j in 1..m`, where y has groups.

    None for anything else, such as one draw.
    """
    loop = tree if tree.kind == "for" else None
    statement = tree.parts[0] if loop else tree
    subject, *data = statement.parts if statement.signs == ["="] and not loop else [statement]
    word, *indices = subject.parts if subject.kind == "index" else [subject]
    sequence = resolver.scope.names.get(word.text) if word.kind == "name" else None
    if not (isinstance(sequence, Draws) and sequence.has_groups) or len(indices) > 2:
        return None
    is_one_draw = len(indices) == 2 and all(index.kind != "dots" for index in indices) and not loop
    if (data and len(indices) == 2 and indices[1].kind != "dots") or (is_one_draw and not data):
        return None
    if loop and not (len(indices) == 2 and indices[0].is_name(loop.text)):
        return None
    groups, ends = _ranges(resolver, subject, sequence, loop)
    if data:
        return _samples(resolver, statement, sequence, groups, ends, place)
    if groups is None or ends is None:
        advice = resolver.rewritten(subject, f"{word.text} = [[...], [...]]", f"{word.text}[1..m, 1..n]")
        raise resolver.refuse(subject, f"what was seen of `{word.text}` is missing", advice)
    return observations.symbolic_groups(sequence.symbols, groups, ends, place)


def _ranges(
    resolver: TreeReader, subject: Tree, sequence: Draws, loop: Tree | None
) -> tuple[slices.Ends | None, slices.Ends | None]:
    """The first and last group, and the first and last draw in each, as far as they are written."""

    def ends_of(draws: Draws, index: Tree) -> slices.Ends:
        if index.kind == "dots":
            return index_trees.slice_ends(resolver, subject, draws, index)
        position = index_trees.position_of(resolver, draws, index)
        return slices.slice_ends(draws, position, position, resolver.at(subject), resolver.at(index))

    indices = subject.parts[1:]
    if not indices:
        return None, None
    groups = index_trees.loop_ends(resolver, loop) if loop else ends_of(sequence, indices[0])
    if len(indices) == 1:
        return groups, None
    within = replace(sequence, has_groups=False, group=groups[0] if groups[0] == groups[1] else GROUP_INDEX)
    with resolver.changed(local={loop.text: GROUP_INDEX} if loop else {}):
        return groups, ends_of(within, indices[1])


def _samples(
    resolver: TreeReader,
    tree: Tree,
    sequence: Draws,
    groups: slices.Ends | None,
    ends: slices.Ends | None,
    place: Place,
) -> list[Observation]:
    """One for each group. Unless the ends are given, its data are its next draws."""
    left, right = tree.parts
    sites, scope = (resolver.at(left), resolver.at(right)), resolver.scope
    with resolver.changed(binary=scope.any_of(sequence.symbols) <= BINARY):
        data = resolver.value(right)
    each = [data]
    if groups is None or left.parts[1].kind == "dots":
        count = groups[1] - groups[0] + 1 if groups else None
        each = list(observations.by_group(data, count, sequence.symbols[0], *sites))
    found: list[Observation] = []
    for step, values in enumerate(each):
        group = (groups[0] if groups else sp.S.One) + step
        first, last = scope.progress.next(sequence.symbols[0], group), None
        if ends:
            first, last = (substituted(end, GROUP_INDEX, group) for end in ends)
        sample = observations.sample(replace(sequence, has_groups=False, group=group), first, last, values, *sites)
        found.append(observations.observed(replace(sample, place=place), scope))
    return found


def is_new_slice(resolver: TreeReader, tree: Tree) -> bool:
    """Whether it is `x[1..n]` for a name that nothing defines."""
    if tree.kind != "index" or tree.parts[0].kind != "name" or resolver.defines(tree.parts[0].text):
        return False
    return len(tree.parts) <= 3 and all(part.kind == "dots" for part in tree.parts[1:])


def assume_covariates(builder: ModelBuilder, tree: Tree, place: Place) -> bool:
    """Declare those of `x[1..n] in Reals` or `0 < p[1..n] < 1`. False if this is no such statement."""
    resolver = builder.resolver
    positions = [k for k, part in enumerate(tree.parts) if tree.kind == "compare" and is_new_slice(resolver, part)]
    if not positions:
        return False
    word, *ranges = tree.parts[positions[0]].parts
    for dots in ranges:
        if resolver.number(dots.parts[0]) != 1:
            raise resolver.refuse(dots, "covariates count from 1", resolver.rewritten(dots.parts[0], "1"))
        slices.check_length(resolver.number(dots.parts[1]), resolver.at(dots))
    span, last = _span(resolver, tree, positions[0]), resolver.number(ranges[-1].parts[1])
    variable = declarations.covariates(word.text, span, last, resolver.at(tree), has_groups=len(ranges) == 2)
    builder.claim(word.text, resolver.source.place(word))
    builder.store(replace(variable, cases=(replace(variable.cases[0], place=place),)))
    return True


def _span(resolver: TreeReader, tree: Tree, position: int) -> Span:
    """The range that a chain of comparisons gives to its operand at this position."""
    if tree.signs == ["in"] and position == 0:
        return list_trees.span(resolver, tree.parts[1])
    directions = {sign[0] for sign in tree.signs}
    if directions not in ({"<"}, {">"}) or len(tree.parts) > 3 or (len(tree.parts) == 3 and position != 1):
        advice = "Write, for example, `x[1..n] in Reals`, `t[1..n] > 0` or `k[1..m] in {1..oo}`."
        raise resolver.refuse(tree, "covariates need one range, which they share", advice)
    span = REALS
    for link, sign in enumerate(tree.signs):
        is_before = link < position
        end = resolver.number(tree.parts[link if is_before else link + 1])
        is_open = len(sign) == 1 and not end.is_infinite
        if is_before == (sign[0] == "<"):
            span = replace(span, low=end, low_open=is_open)
        else:
            span = replace(span, high=end, high_open=is_open)
    return span
