"""The left side of a definition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy

import sympy as sp

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate.scope import Draws, Meaning, with_root
from exactbayes.errors import UndefinedName
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import RESERVED
from exactbayes.language.resolver import TreeReader
from exactbayes.model.indices import local_symbol
from exactbayes.model.model import Variable
from exactbayes.model.squares import square_name


class Head:
    """The left side of `~` or `=`: `x`, `x[i]`, `z[1]`, `z[i + 1]`, `y[j, i]`, `sigma^2` or `(a, b)`.

    `earlier` holds the variables so far, whose further cases keep their indices.
    """

    def __init__(self, resolver: TreeReader, earlier: Mapping[str, Variable], left: Tree, right: Tree) -> None:
        self.resolver = resolver
        if len(left.parts) > 1:
            advice = "Give each variable a line of its own; for a joint distribution write `(a, b) ~ ...`."
            raise resolver.refuse(left, "a line defines one variable", advice)
        written = left.parts[0].parts if left.parts[0].is_brackets("()") else left.parts
        targets = [target.parts[0] if is_squared(target) else target for target in written]
        words = [target.parts[0] if target.kind == "index" and len(target.parts) <= 3 else target for target in targets]
        indices = {tuple(map(resolver.source.typed, target.parts[1:])) for target in targets}
        self.words = [word.text for word in words]
        """The names as the text uses them, such as `sigma` for `sigma^2`."""
        if len(indices) != 1 or any(word.kind != "name" for word in words) or len(set(self.words)) < len(words):
            advice = "Write one name without spaces: `x`, `x[i]`, `y[j, i]`, `sigma^2`, or `(a, b)` for a pair."
            raise resolver.refuse(
                left.parts[0], f"{resolver.source.quoted(left.parts[0])} is not a name to define", advice
            )
        pairs = zip(self.words, written, strict=True)
        self.names = [square_name(word) if is_squared(target) else word for word, target in pairs]
        self.name = ", ".join(self.names)
        self.places = [resolver.source.place(word) for word in words]
        self.symbols = tuple(map(symbol, self.names))
        self.index: sp.Symbol | None = None
        self.group: sp.Symbol | None = None
        self.start: int | None = None
        self.local: dict[str, Meaning] = {}
        if targets[0].kind == "index":
            variable, rest = earlier.get(self.name), [*left.given, right]
            if len(targets[0].parts) == 3:
                self._read_group(variable, targets[0].parts[1], rest)
            self._read_index(variable.index if variable and variable.cases else None, targets[0].parts[-1], rest)

    @property
    def position(self) -> sp.Expr | None:
        """The index of the draw that the line is about."""
        return self.index if self.start is None else sp.Integer(self.start)

    def only(self, positions: Sequence[int]) -> Head:
        """That of a line which would have only some of its names."""
        head = copy(self)
        for part in ("words", "names", "places", "symbols"):
            whole = getattr(self, part)
            setattr(head, part, type(whole)(whole[position] for position in positions))
        head.name = ", ".join(head.names)
        return head

    def own(self) -> dict[str, Meaning]:
        """What its names mean inside its own formula."""
        found: dict[str, Meaning] = {}
        for own in self.symbols:
            draws = Draws((own,), first=0, has_groups=self.group is not None)
            found |= with_root(own.name, own if self.position is None else draws)
        return found

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Read the rest of the line: its index has a meaning there, and its sequence may yet gain labels."""
        scope = self.resolver.scope
        if self.position is not None:
            scope.unfinished = frozenset(self.symbols)
        try:
            with self.resolver.changed(local=self.local):
                yield
        finally:
            scope.unfinished = frozenset()

    def _read_group(self, earlier: Variable | None, word: Tree, rest: list[Tree]) -> None:
        advice = f"Write `{self.name}[j, i]`, where j is the group. For a group with a law of its own, add `| j = 1`."
        self._check_index(word, word, rest, advice)
        self.group = earlier.group if earlier and earlier.group else local_symbol(word.text)
        self.local = {word.text: self.group}

    def _check_index(self, tree: Tree, word: Tree, rest: list[Tree], advice: str) -> None:
        resolver = self.resolver
        if word.kind != "name" or word.text in (*RESERVED, *self.words, *self.local):
            raise resolver.refuse(tree, f"{resolver.source.quoted(tree)} cannot be the index of a definition", advice)
        if resolver.defines(word.text) and any(_uses_as_value(part, word.text) for part in rest):
            raise resolver.refuse(
                word, f"`{word.text}` may be the index, or the name defined above", "Give the index another letter."
            )

    def _read_index(self, earlier: sp.Symbol | None, tree: Tree, rest: list[Tree]) -> None:
        resolver = self.resolver
        if tree.kind == "number" and tree.text.isascii() and tree.text.isdigit() and len(tree.text) < 10:
            self.index, self.start = self._unlike_group("i"), int(tree.text)
            return
        shifted = tree.signs == ["+"] and tree.parts[1].kind == "number" and tree.parts[1].text == "1"
        word = tree.parts[0] if shifted else tree
        advice = f"Write `{self.name}[i]` for every draw, or `{self.name}[1]` for the first of a chain."
        self._check_index(tree, word, rest, advice)
        self.index = earlier or self._unlike_group(word.text)
        self.local[word.text] = self.index - 1 if shifted else self.index
        recurs = any(
            part.kind == "index"
            and part.parts[0].text in self.words
            and resolver.source.typed(part.parts[-1]) != resolver.source.typed(tree)
            for side in rest
            for part in side.walk()
        )
        if recurs and not resolver.defines(self.words[0]):
            advice = f"Give it on an earlier line: `{self.words[0]}[{'j, ' if self.group else ''}1] ~ ...`."
            raise resolver.refuse(tree, f"the chain `{self.name}` has no first draw", advice, UndefinedName)

    def _unlike_group(self, letter: str) -> sp.Symbol:
        """A symbol for the index. An earlier line may have given this letter to the group."""
        index = local_symbol(letter)
        return local_symbol(letter * 2) if index == self.group else index


def is_squared(tree: Tree) -> bool:
    return tree.kind == "power" and tree.parts[1].bare.kind == "number" and tree.parts[1].bare.text == "2"


def _uses_as_value(tree: Tree, name: str) -> bool:
    parts = tree.parts[:1] if tree.kind == "index" else tree.parts + tree.given
    return tree.is_name(name) or any(_uses_as_value(part, name) for part in parts)
