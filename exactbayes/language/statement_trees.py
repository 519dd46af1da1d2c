"""The statements that start with a word of their own, and given probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

import sympy as sp

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate import observations, statements
from exactbayes.elaborate.arithmetic import CONSTANTS
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.elaborate.names import nearest
from exactbayes.elaborate.scope import BINARY, Draws, Meaning, with_root
from exactbayes.errors import ExactBayesError, Place
from exactbayes.language import group_trees, index_trees, matrix_trees
from exactbayes.language.builder import ModelBuilder
from exactbayes.language.grammar.syntax import Tree, conjuncts
from exactbayes.language.grammar.words import STATEMENTS
from exactbayes.language.heads import is_squared
from exactbayes.language.question_trees import ASKS
from exactbayes.language.resolver import TreeReader
from exactbayes.model.asks import Ask
from exactbayes.model.model import (
    Condition,
    EventTie,
    Likelihood,
    ObservedSample,
    Seen,
    Structure,
    SymbolicSample,
    assumed,
)
from exactbayes.model.squares import square_name


def observe(builder: ModelBuilder, group: Tree, place: Place) -> None:
    resolver, events = builder.resolver, []
    _check_brackets(resolver, group.parts)
    for tree in conjuncts(group.parts):
        if (samples := group_trees.observed_in_groups(resolver, tree, place)) is not None:
            for sample in samples:
                builder.observe(sample)
            continue
        if tree.kind == "for":
            events.append(resolver.event(Tree("call", "all", tree.start, tree.end, [tree], ["()"])))
            continue
        if tree.kind == "name" and is_matrix(vector := resolver.scope.names.get(tree.text)):
            event, symbols = observations.left_symbolic(vector, builder.model, resolver.at(tree))
            builder.extend("symbols", *symbols)
            events.append(event)
            continue
        subject = tree.parts[0] if tree.signs == ["="] else tree
        run = _run_of_draws(resolver, subject)
        if run is None:
            if tree.signs == ["="] and (tree.parts[1].is_brackets("[]") or tree.parts[1].kind == "numbers"):
                _check_single(resolver, tree, tree.parts[1])
            events.append(resolver.event(tree))
            continue
        draws, first, last = run
        observations.check_observable(draws, resolver.at(subject))
        if subject is not tree:
            builder.observe(_sample(resolver, tree, draws, first, last, place))
        elif last is not None:
            builder.observe(SymbolicSample(draws.symbols, first, last, place))
        else:
            name = resolver.source.typed(tree)
            raise resolver.refuse(
                tree,
                f"what was seen of `{name}` is missing",
                resolver.rewritten(tree, f"{name} = [...]", f"{name}[1..n]"),
            )
    if events:
        builder.observe(Seen(sp.And(*events) if len(events) > 1 else events[0], place))


def _check_brackets(resolver: TreeReader, trees: list[Tree]) -> None:
    """Refuse `x = 1, 0, 1`."""
    for position, tree in enumerate(trees[:-1]):
        if tree.kind != "compare" or tree.signs != ["="] or not _is_datum(resolver, tree.parts[1]):
            continue
        items = [tree.parts[1], *takewhile(partial(_is_datum, resolver), trees[position + 1 :])]
        run = Tree("group", "", items[0].start, items[-1].end)
        if len(items) == 1:
            continue
        if draws := _run_of_draws(resolver, tree.parts[0]):
            with resolver.changed(binary=_are_binary(resolver, draws[0])):
                resolver.value(items[0])  # a word that is no label is the greater fault
            advice = resolver.rewritten(run, f"[{', '.join(map(resolver.source.typed, items))}]")
            raise resolver.refuse(run, "a list is in `[...]`", advice)
        if items[1].kind == "number":
            _check_single(resolver, tree, run)


def _are_binary(resolver: TreeReader, draws: Draws) -> bool:
    return resolver.scope.any_of(draws.symbols) <= BINARY


def _is_datum(resolver: TreeReader, tree: Tree) -> bool:
    """Whether it is written with numbers and labels alone."""
    return all(
        part.kind in ("number", "text", "sign", "mul") or (part.kind == "name" and not resolver.defines(part.text))
        for part in tree.walk()
    )


def _check_single(resolver: TreeReader, tree: Tree, data: Tree) -> None:
    """Refuse a list of data for a variable that was declared without its index."""
    subject = tree.parts[0]
    meaning = resolver.scope.names.get(subject.text) if subject.kind == "name" else None
    if isinstance(meaning, sp.Symbol):
        observations.check_repeatable(meaning, resolver.at(subject), resolver.at(data))


def _run_of_draws(resolver: TreeReader, tree: Tree) -> tuple[Draws, sp.Expr, sp.Expr | None] | None:
    """For `x`, `(x, y)` or `x[1..n]` of sequences: their draws, the first index and, for a slice, the last."""
    sliced = tree.kind == "index" and len(tree.parts) == 2 and tree.parts[1].kind == "dots"
    words = tree.parts if tree.is_brackets("()") else [tree]
    if sliced:
        words = tree.parts[:1]
    meanings: list[Meaning] = [resolver.scope.names.get(word.text) if word.kind == "name" else None for word in words]
    sequences = [meaning for meaning in meanings if isinstance(meaning, Draws)]
    if not sequences or len(sequences) < len(words) or any(sequence.has_groups for sequence in sequences):
        return None
    symbols = tuple(symbol for sequence in sequences for symbol in sequence.symbols)
    draws = Draws(symbols, sequences[0].vector)
    if sliced:
        return draws, *index_trees.slice_ends(resolver, tree, sequences[0], tree.parts[1])
    firsts = set(map(resolver.scope.progress.next, symbols))
    if len(firsts) > 1:
        raise resolver.refuse(
            tree, "these sequences have been observed up to different draws", "Observe each on a line of its own."
        )
    return draws, firsts.pop(), None


def _sample(
    resolver: TreeReader, tree: Tree, draws: Draws, first: sp.Expr, last: sp.Expr | None, place: Place
) -> ObservedSample | Seen:
    left, right = tree.parts
    with resolver.changed(binary=_are_binary(resolver, draws)):
        data = resolver.value(right)
    cells = resolver.columns[-1] if right.kind == "call" and right.text == "column" else None
    sample = observations.sample(draws, first, last, data, resolver.at(left), resolver.at(right), cells)
    return observations.observed(replace(sample, place=place), resolver.scope)


def observe_likelihood(builder: ModelBuilder, group: Tree, place: Place) -> None:
    if len(group.parts) > 1:
        raise builder.resolver.refuse(group.parts[1], "a likelihood is one formula", "Multiply its factors with `*`.")
    builder.observe(Likelihood(builder.resolver.number(group.parts[0]), place))


def require(builder: ModelBuilder, group: Tree, place: Place) -> None:
    holds = sp.And(*map(builder.resolver.event, group.parts))
    builder.extend("requirements", Condition(statements.requirement(holds, builder.resolver.at(group)), place))


def assume(builder: ModelBuilder, group: Tree, place: Place) -> None:
    resolver, conditions = builder.resolver, []
    for tree in _shared_out(resolver, conjuncts(group.parts)):
        if tree.signs == ["in"] and tree.parts[0].kind == "name" and matrix_trees.is_set(tree.parts[1]):
            conditions += _assume_matrix(builder, *tree.parts)
            continue
        if group_trees.assume_covariates(builder, tree, place):
            continue
        for subject in _subjects(tree):
            word = subject.parts[0] if is_squared(subject) else subject
            if not resolver.defines(word.text):
                builder.claim(word.text, resolver.source.place(word))
                own = symbol(word.text if word is subject else square_name(word.text))
                builder.scope.names |= with_root(own.name, own)
                builder.extend("symbols", own)
        if any(map(statements.is_givable, _asks_in(tree))):
            raise resolver.refuse(
                tree, "`assume` is for symbols", "Give a probability on a line of its own, without `assume`."
            )
        conditions.append(statements.assumption(resolver.event(tree), resolver.at(tree)))
    together = sp.And(*conditions)
    if together is not sp.true:
        builder.extend("assumptions", Condition(together, place))


def _assume_matrix(builder: ModelBuilder, word: Tree, call: Tree) -> list[sp.Basic]:
    """`X in Matrices(n, p)`. It gives what that says of the sizes."""
    within = matrix_trees.set_of(builder.resolver, call)
    matrix = within.assumed(word.text)
    builder.claim(word.text, builder.source.place(word))
    builder.scope.names[word.text] = matrix.symbol
    builder.extend("matrices", matrix)
    return [condition for condition in within.conditions if not assumed(builder.model).holds(condition)]


def _asks_in(tree: Tree) -> list[Ask]:
    return [ASKS[part.text] for part in tree.walk() if part.kind == "call" and part.text in ASKS]


def _subjects(tree: Tree) -> list[Tree]:
    """The names that an assumption declares: those that it compares directly."""
    if tree.kind != "compare":
        return []
    operands = tree.parts[:1] if tree.signs[0] in ("in", "∉") else tree.parts
    # Any other bound on a square would leave it open whether the name is the positive root.
    if tree.signs == [">"] and tree.parts[1].text == "0" and _is_declarable(tree.parts[0]):
        return tree.parts[:1]
    words = [part for part in operands if part.kind == "name" and part.text != "oo"]
    return [
        word
        for word in words
        if word.text not in CONSTANTS or len(words) == 1 or (word.text == "e" and word is not operands[-1])
    ]


def _is_declarable(tree: Tree) -> bool:
    """Whether it is a name, or the square of one that is no constant."""
    return tree.kind == "name" or (
        is_squared(tree) and tree.parts[0].kind == "name" and tree.parts[0].text not in CONSTANTS
    )


def _shared_out(resolver: TreeReader, trees: list[Tree]) -> list[Tree]:
    """`a, b > 0` is `a > 0, b > 0`."""
    found: list[Tree] = []
    waiting: list[Tree] = []

    def is_subject(tree: Tree) -> bool:
        return _is_declarable(tree) or group_trees.is_new_slice(resolver, tree)

    for tree in trees:
        if is_subject(tree):
            waiting.append(tree)
            continue
        before = found[-1] if found else tree
        if (
            len(before.signs) == len(tree.signs) == 1
            and _is_open_ended(before, tree)
            and "," in resolver.source.text[before.end : tree.start]
        ):
            both = Tree("group", "", before.start, tree.end)
            low, high = (
                resolver.source.text[before.start : before.parts[1].start],
                resolver.source.text[tree.parts[0].end : tree.end],
            )
            each = ", ".join(f"{low}{word.text}{high}" for word in [before.parts[1], *waiting, tree.parts[0]])
            advice = resolver.rewritten(
                both, each, f"{resolver.source.typed(before)} and {resolver.source.typed(tree)}"
            )
            raise resolver.refuse(both, "the bounds may hold for each name, or for one name each", advice)
        if waiting and not (tree.kind == "compare" and is_subject(tree.parts[0])):
            break
        found += [replace(tree, parts=[word, *tree.parts[1:]]) for word in waiting] + [tree]
        waiting = []
    if waiting:
        name = resolver.source.typed(waiting[0])
        raise resolver.refuse(
            waiting[0],
            f"`{name}` needs a range",
            f"Write, for example, `assume {name} > 0` or `assume {name} in Reals`.",
        )
    return found


def _is_open_ended(before: Tree, after: Tree) -> bool:
    """Whether these are the two halves of `0 < a, b < 1`."""
    directions = {before.signs[0][:1], after.signs[0][:1]}
    if not before.kind == after.kind == "compare" or before.parts[1].text == after.parts[0].text:
        return False
    return (
        directions in ({"<"}, {">"})
        and before.parts[0].kind != "name"
        and before.parts[1].kind == after.parts[0].kind == "name"
    )


def events(builder: ModelBuilder, group: Tree, place: Place) -> None:
    for tree in group.parts:
        if tree.kind != "name":
            raise builder.resolver.refuse(tree, "`events` lists names", "Write `events A, B`.")
        builder.event(tree)


def _about_events(builder: ModelBuilder, trees: list[Tree]) -> list[sp.Basic]:
    """These events or relations, in which a new name declares an event."""
    resolver = builder.resolver
    with resolver.changed(declare_event=builder.event):
        found = [resolver.event(tree) for tree in trees]
    return [statements.about_events(holds, resolver.at(tree)) for holds, tree in zip(found, trees, strict=True)]


def structure(tie: EventTie, builder: ModelBuilder, group: Tree, place: Place) -> None:
    if len(group.parts) == 1 and group.parts[0].is_brackets("()", "{}") and not group.given:
        group = group.parts[0]
    statements.check_tie(tie, len(group.parts), builder.resolver.at(group))
    if group.given and tie is not EventTie.INDEPENDENT:
        raise builder.resolver.refuse(group.given[0], f"`{tie}` takes no condition", "Only `independent` does.")
    found = _about_events(builder, group.parts + group.given)
    builder.extend(
        "statements", Structure(tie, tuple(found[: len(group.parts)]), tuple(found[len(group.parts) :]), place)
    )


def probabilities(builder: ModelBuilder, group: Tree, place: Place) -> None:
    """A line with no word of its own and no `~`: given probabilities, or else a slip."""
    resolver, trees, asks = builder.resolver, conjuncts(group.parts), _asks_in(group)
    if group.given or not any(map(statements.is_givable, asks)) or any(tree.kind != "compare" for tree in trees):
        raise _no_statement(resolver, group, trees)
    statements.check_givable(asks, resolver.at(group))
    with resolver.changed(asking=True):
        builder.extend("statements", *(Condition(holds, place) for holds in _about_events(builder, trees)))


def _no_statement(resolver: TreeReader, group: Tree, trees: list[Tree]) -> ExactBayesError:
    first, typed = trees[0], resolver.source.typed(group)
    if len(trees) > 1 and first.kind == "compare" and trees[1].kind == "number":
        cause = "a comma separates items, so it cannot be part of a number"
        return resolver.refuse(trees[1], cause, "Write `0.5` or `1000`.")
    if first.kind == "mul" and first.parts[0].kind == "name" and not resolver.defines(first.parts[0].text):
        advice = "Start a question with `find`, data with `observe`, and a comment with `#`."
    elif first.kind in ("compare", "not") and not group.given and all(part.kind != "call" for part in group.walk()):
        advice = resolver.rewritten(group, f"observe {typed}", f"find P({typed})")
    else:
        advice = resolver.rewritten(group, f"find {typed}")
    return resolver.refuse(group, "this line does not say what to do", advice)


def network(builder: ModelBuilder, group: Tree, place: Place) -> None:
    from exactbayes.files.bif import read_network

    tree = group.parts[0].bare
    if len(group.parts) > 1 or tree.kind != "text":
        raise builder.resolver.refuse(group, "`network` takes a file's name, in quotes", 'Write `network "alarm.bif"`.')
    assert builder.resolver.folder is not None
    variables, remarks = read_network(builder.resolver.folder / tree.text, place, builder.resolver.encoding)
    for variable in variables:
        builder.claim(variable.name, place)
    for variable in variables:
        builder.store(variable)
    builder.extend("remarks", *remarks)
    builder.note_file(builder.resolver.folder / tree.text)


def misspelt_statement(word: str) -> str | None:
    """The statement that a line's first word was meant to start."""
    synonyms = dict.fromkeys(("given", "data"), "observe")
    synonyms |= dict.fromkeys(("print", "compute", "calculate", "what", "solve"), "find")
    return synonyms.get(word.lower()) or nearest(word, STATEMENTS)


HANDLERS: dict[str, Callable[[ModelBuilder, Tree, Place], None]] = {
    "observe": observe,
    "observe likelihood": observe_likelihood,
    "require": require,
    "assume": assume,
    "events": events,
    "network": network,
    **{tie.value: partial(structure, tie) for tie in EventTie},
}
