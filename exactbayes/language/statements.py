"""The statements that start with a word of their own, and given probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

import sympy as sp

from exactbayes.calculus.algebra.nodes import Data, Label, symbol
from exactbayes.elaborate.arithmetic import CONSTANTS
from exactbayes.elaborate.names import nearest
from exactbayes.elaborate.scope import BINARY, Draws, Meaning, distinct, is_list, items_of, labels_in
from exactbayes.errors import BadData, Contradiction, Place, Unsupported
from exactbayes.language import indexing
from exactbayes.language.builder import Builder
from exactbayes.language.expressions import Resolver
from exactbayes.language.grammar.syntax import Tree, conjuncts
from exactbayes.language.grammar.words import STATEMENTS
from exactbayes.model.model import Condition, Likelihood, Sample, Seen, Structure, SymbolicSample, Tie
from exactbayes.model.sequences import Element


def observe(builder: Builder, group: Tree, place: Place) -> None:
    resolver, events = builder.resolver, []
    _check_brackets(builder, group.parts)
    for tree in conjuncts(group.parts):
        subject = tree.parts[0] if tree.signs == ["="] else tree
        run = _run_of_draws(resolver, subject)
        if run is None:
            if tree.signs == ["="] and (tree.parts[1].is_brackets("[]") or tree.parts[1].kind == "numbers"):
                _check_single(builder, tree, tree.parts[1])
            events.append(resolver.event(tree))
            continue
        symbols, first, last = run
        if subject is not tree:
            builder.observe(_sample(resolver, tree, symbols, first, last, place))
        elif last is not None:
            builder.observe(SymbolicSample(symbols, first, last, place))
        else:
            name = resolver.source.typed(tree)
            raise resolver.refuse(
                tree,
                f"what was seen of `{name}` is missing",
                resolver.rewritten(tree, f"{name} = [...]", f"{name}[1..n]"),
            )
    if events:
        builder.observe(Seen(sp.And(*events), place))


def _check_brackets(builder: Builder, trees: list[Tree]) -> None:
    """`x = 1, 0, 1`."""
    resolver = builder.resolver
    for position, tree in enumerate(trees[:-1]):
        if tree.kind != "compare" or tree.signs != ["="] or not _is_datum(resolver, tree.parts[1]):
            continue
        items = [tree.parts[1], *takewhile(partial(_is_datum, resolver), trees[position + 1 :])]
        run = Tree("group", "", items[0].start, items[-1].end)
        if len(items) > 1 and (draws := _run_of_draws(resolver, tree.parts[0])):
            with resolver.changed(binary=_are_binary(resolver, draws[0])):
                resolver.value(items[0])  # a word that is no label is the greater fault
            advice = resolver.rewritten(run, f"[{', '.join(map(resolver.source.typed, items))}]")
            raise resolver.refuse(run, "a list is in `[...]`", advice)
        if len(items) > 1 and items[1].kind == "number":
            _check_single(builder, tree, run)


def _are_binary(resolver: Resolver, symbols: tuple[sp.Symbol, ...]) -> bool:
    return all(resolver.scope.random[sequence] <= BINARY for sequence in symbols)


def _is_datum(resolver: Resolver, tree: Tree) -> bool:
    """Whether it is written with numbers and labels alone."""
    return all(
        part.kind in ("number", "text", "sign", "mul") or (part.kind == "name" and not resolver.defines(part.text))
        for part in tree.walk()
    )


def _check_single(builder: Builder, tree: Tree, data: Tree) -> None:
    """A list of data for a variable that was declared without its index."""
    name = tree.parts[0].text
    meaning = builder.scope.names.get(name) if tree.parts[0].kind == "name" else None
    if isinstance(meaning, sp.Symbol) and meaning in builder.owners:
        advice = f"For repeated draws, declare it with an index: `{name}[i] ~ ...`."
        raise builder.resolver.refuse(data, f"`{name}` is one value, but this is a list", advice)


def _run_of_draws(resolver: Resolver, tree: Tree) -> tuple[tuple[sp.Symbol, ...], sp.Expr, sp.Expr | None] | None:
    """For `x`, `(x, y)` or `x[1..n]` of sequences: their symbols, the first index and, for a slice, the last."""
    sliced = tree.kind == "index" and len(tree.parts) == 2 and tree.parts[1].kind == "dots"
    words = tree.parts[:1] if sliced else tree.parts if tree.is_brackets("()") else [tree]
    meanings: list[Meaning] = [resolver.scope.names.get(word.text) if word.kind == "name" else None for word in words]
    sequences = [meaning for meaning in meanings if isinstance(meaning, Draws)]
    if not sequences or len(sequences) < len(words):
        return None
    symbols = tuple(symbol for sequence in sequences for symbol in sequence.symbols)
    if sliced:
        return symbols, *indexing.slice_ends(resolver, tree, sequences[0], tree.parts[1])
    firsts = set(map(resolver.scope.progress.next, symbols))
    if len(firsts) > 1:
        raise resolver.refuse(
            tree, "these sequences have been observed up to different draws", "Observe each on a line of its own."
        )
    return symbols, firsts.pop(), None


def _sample(
    resolver: Resolver, tree: Tree, symbols: tuple[sp.Symbol, ...], first: sp.Expr, last: sp.Expr | None, place: Place
) -> Sample | Seen:
    left, right = tree.parts
    binary = _are_binary(resolver, symbols)
    with resolver.changed(binary=binary):
        data, name = resolver.value(right), resolver.source.typed(left)
    if not is_list(data):
        typed = resolver.source.typed(right)
        advice = resolver.rewritten(right, f"[{', '.join(typed) if binary and set(typed) <= set('01') else typed}]")
        raise resolver.refuse(right, f"`{name}` is a sequence, so it is observed as a list", advice)
    rows = items_of(data)
    if last is not None and last - first + 1 != len(rows):
        raise resolver.refuse(
            right, f"this list of {len(rows)} items does not fit `{name}`", "Give the slice the list's length."
        )
    nested = not isinstance(data, Data) and any(map(is_list, rows))
    if rows and (
        nested != (len(symbols) > 1) or (nested and any(not is_list(row) or len(row) != len(symbols) for row in rows))
    ):
        advice = f"Write {'a list of such lists, as in `[[1, 2], [3, 4]]`' if len(symbols) > 1 else 'a plain list'}."
        raise resolver.refuse(right, f"each draw of `{name}` is {len(symbols)} value(s)", advice)
    columns = tuple(zip(*rows, strict=True)) if nested else (rows,) * len(symbols)
    for sequence, column in zip(symbols, columns, strict=True):
        draw, takes = Element(sequence, first), resolver.scope.random[sequence]
        for value in distinct(column):
            if value.is_Rational and not labels_in(takes):
                continue
            if (
                right.kind == "call"
                and right.text == "column"
                and value not in takes
                and (isinstance(value, Label) or len(labels_in(takes)) == len(takes))
            ):
                raise _misfit(resolver, right, column.index(value), name, labels_in(takes))
            resolver.check_possible(draw, resolver.as_scalar(value, right), left, right)
    if resolver.scope.is_random(data) or not rows:
        draws = [
            (Element(s, first + k), value)
            for s, column in zip(symbols, columns, strict=True)
            for k, value in enumerate(column)
        ]
        return Seen(sp.And(*(resolver.equation(draw, value, left, right) for draw, value in draws)), place)
    return Sample(symbols, first, columns, place)


def _misfit(resolver: Resolver, call: Tree, position: int, name: str, labels: list[str]) -> Exception:
    column = resolver.columns[-1]
    cause = f"{column.describe(position)} is not {f'a value of `{name}`' if labels else 'a number'}"
    return resolver.refuse(call, cause, column.advice(position, labels), BadData)


def observe_likelihood(builder: Builder, group: Tree, place: Place) -> None:
    if len(group.parts) > 1:
        raise builder.resolver.refuse(group.parts[1], "a likelihood is one formula", "Multiply its factors with `*`.")
    builder.observe(Likelihood(builder.resolver.number(group.parts[0]), place))


def require(builder: Builder, group: Tree, place: Place) -> None:
    holds = sp.And(*map(builder.resolver.event, group.parts))
    if holds.free_symbols and not builder.scope.is_random(holds):
        raise builder.resolver.refuse(
            group, "`require` restricts random variables, and there is none here", "For symbols write `assume`."
        )
    builder.extend("requirements", Condition(holds, place))


def assume(builder: Builder, group: Tree, place: Place) -> None:
    resolver, conditions = builder.resolver, []
    for tree in _shared_out(resolver, conjuncts(group.parts)):
        for word in _subjects(tree):
            if not resolver.defines(word.text):
                builder.claim(word.text, resolver.source.place(word))
                builder.scope.names[word.text] = symbol(word.text)
                builder.extend("symbols", symbol(word.text))
        if any(part.kind == "call" and part.text in ("P", "Pr", "odds") for part in tree.walk()):
            raise resolver.refuse(
                tree, "`assume` is for symbols", "Give a probability on a line of its own, without `assume`."
            )
        holds = resolver.event(tree)
        if builder.scope.is_random(holds):
            advice = "Write `require` to restrict the prior, or `observe` for something that was seen."
            raise resolver.refuse(tree, "`assume` is for symbols, but this holds a random variable", advice)
        if holds is sp.false:
            raise resolver.refuse(tree, "this assumption is false", "Correct it or remove it.", Contradiction)
        conditions.append(holds)
    if (together := sp.And(*conditions)) is not sp.true:
        builder.extend("assumptions", Condition(together, place))


def _subjects(tree: Tree) -> list[Tree]:
    """The names that an assumption declares: those that it compares directly."""
    if tree.kind != "compare":
        return []
    operands = tree.parts[:1] if tree.signs[0] in ("in", "∉") else tree.parts
    words = [part for part in operands if part.kind == "name" and part.text != "oo"]
    return [
        word
        for word in words
        if word.text not in CONSTANTS or len(words) == 1 or (word.text == "e" and word is not operands[-1])
    ]


def _shared_out(resolver: Resolver, trees: list[Tree]) -> list[Tree]:
    """`a, b > 0` is `a > 0, b > 0`."""
    found: list[Tree] = []
    waiting: list[Tree] = []
    for tree in trees:
        if tree.kind == "name":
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
        if waiting and not (tree.kind == "compare" and tree.parts[0].kind == "name"):
            break
        found += [replace(tree, parts=[word, *tree.parts[1:]]) for word in waiting] + [tree]
        waiting = []
    if waiting:
        name = waiting[0].text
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


def events(builder: Builder, group: Tree, place: Place) -> None:
    for tree in group.parts:
        if tree.kind != "name":
            raise builder.resolver.refuse(tree, "`events` lists names", "Write `events A, B`.")
        builder.event(tree)


def _about_events(builder: Builder, trees: list[Tree]) -> list[sp.Basic]:
    """Read events, declaring new names, and refuse variables that have a distribution of their own."""
    with builder.resolver.changed(declare_event=builder.event):
        found = [builder.resolver.event(tree) for tree in trees]
    for event, tree in zip(found, trees, strict=True):
        if names := sorted(s.name for s in event.free_symbols if s in builder.owners):
            advice = f"Say it with `~`, as in `A | {names[0]} = ... ~ Bernoulli(...)`; or ask with `find`."
            raise builder.resolver.refuse(
                tree, f"`{names[0]}` has a distribution, but this statement is about plain events", advice, Unsupported
            )
    return found


def structure(tie: Tie, builder: Builder, group: Tree, place: Place) -> None:
    if len(group.parts) == 1 and group.parts[0].is_brackets("()", "{}") and not group.given:
        group = group.parts[0]
    if len(group.parts) < 2:
        raise builder.resolver.refuse(
            group, f"`{tie}` needs two events or more", f"Put commas between them: `{tie} A, B`."
        )
    if group.given and tie is not Tie.INDEPENDENT:
        raise builder.resolver.refuse(group.given[0], f"`{tie}` takes no condition", "Only `independent` does.")
    found = _about_events(builder, group.parts + group.given)
    builder.extend(
        "statements", Structure(tie, tuple(found[: len(group.parts)]), tuple(found[len(group.parts) :]), place)
    )


def probabilities(builder: Builder, group: Tree, place: Place) -> None:
    """A line with no word of its own and no `~`: given probabilities, or else a slip."""
    resolver, trees = builder.resolver, conjuncts(group.parts)
    calls = {part.text for part in group.walk() if part.kind == "call"}
    if group.given or not calls & {"P", "Pr", "odds"} or any(tree.kind != "compare" for tree in trees):
        if len(trees) > 1 and trees[0].kind == "compare" and trees[1].kind == "number":
            raise resolver.refuse(
                trees[1], "a comma separates items, so it cannot be part of a number", "Write `0.5` or `1000`."
            )
        typed = resolver.source.typed(group)
        is_event = trees[0].kind in ("compare", "not") and not calls and not group.given
        advice = resolver.rewritten(
            group, *([f"observe {typed}", f"find P({typed})"] if is_event else [f"find {typed}"])
        )
        if (
            (first := trees[0]).kind == "mul"
            and first.parts[0].kind == "name"
            and not resolver.defines(first.parts[0].text)
        ):
            advice = "Start a question with `find`, data with `observe`, and a comment with `#`."
        raise resolver.refuse(group, "this line does not say what to do", advice)
    if other := sorted(calls & {"E", "Var", "SD", "Cov", "Corr", "density", "mode", "median", "quantile", "entropy"}):
        raise resolver.refuse(
            group,
            f"`{other[0]}(...)` cannot be given",
            "Only `P(...)` and `odds(...)` can; use `~` for the rest.",
            Unsupported,
        )
    with resolver.changed(asking=True):
        builder.extend("statements", *(Condition(holds, place) for holds in _about_events(builder, trees)))


def network(builder: Builder, group: Tree, place: Place) -> None:
    from exactbayes.files.bif import read_network

    tree = group.parts[0].bare
    if len(group.parts) > 1 or tree.kind != "text":
        raise builder.resolver.refuse(group, "`network` takes a file's name, in quotes", 'Write `network "alarm.bif"`.')
    assert builder.resolver.folder is not None
    variables, remarks = read_network(builder.resolver.folder / tree.text, place, builder.resolver.encoding)
    for variable in variables:
        builder.claim(variable.name, place)
    for variable in variables:
        builder.store(variable, [variable.cases[0].law])
    builder.extend("remarks", *remarks)
    builder.note_file(builder.resolver.folder / tree.text)


def misspelt_statement(word: str) -> str | None:
    synonyms = {
        "given": "observe",
        "data": "observe",
        "print": "find",
        "compute": "find",
        "calculate": "find",
        "what": "find",
        "solve": "find",
    }
    return synonyms.get(word.lower()) or nearest(word, STATEMENTS)


HANDLERS: dict[str, Callable[[Builder, Tree, Place], None]] = {
    "observe": observe,
    "observe likelihood": observe_likelihood,
    "require": require,
    "assume": assume,
    "events": events,
    "network": network,
    **{tie.value: partial(structure, tie) for tie in Tie},
}
