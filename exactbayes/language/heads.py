"""The left side of a definition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sympy as sp

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate.scope import Draws, Meaning
from exactbayes.errors import UndefinedName
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import RESERVED
from exactbayes.language.resolver import TreeReader
from exactbayes.model.indices import local_symbol


class Head:
    """The left side of `~` or `=`: `x`, `x[i]`, `z[1]`, `z[i + 1]` or `(a, b)`."""

    def __init__(self, resolver: TreeReader, indices_so_far: Mapping[str, sp.Symbol], left: Tree, right: Tree) -> None:
        self.resolver = resolver
        if len(left.parts) > 1:
            advice = "Give each variable a line of its own; for a joint distribution write `(a, b) ~ ...`."
            raise resolver.refuse(left, "a line defines one variable", advice)
        targets = left.parts[0].parts if left.parts[0].is_brackets("()") else left.parts
        words = [target.parts[0] if target.kind == "index" and len(target.parts) == 2 else target for target in targets]
        indices = {resolver.source.typed(target.parts[-1]) if target.kind == "index" else "" for target in targets}
        self.names = [word.text for word in words]
        if len(indices) != 1 or any(word.kind != "name" for word in words) or len(set(self.names)) < len(words):
            advice = "Write one name without spaces: `x`, `x[i]`, or `(a, b)` for a pair."
            raise resolver.refuse(
                left.parts[0], f"{resolver.source.quoted(left.parts[0])} is not a name to define", advice
            )
        self.name = ", ".join(self.names)
        self.places = [resolver.source.place(word) for word in words]
        self.symbols = tuple(map(symbol, self.names))
        self.index: sp.Symbol | None = None
        self.start: int | None = None
        self.local: dict[str, Meaning] = {}
        if targets[0].kind == "index":
            self._read_index(indices_so_far.get(self.name), targets[0].parts[1], [*left.given, right])

    @property
    def position(self) -> sp.Expr | None:
        """The index of the draw that the line is about."""
        return self.index if self.start is None else sp.Integer(self.start)

    def own(self) -> dict[str, Meaning]:
        """What its names mean inside its own formula."""
        if self.position is None:
            return dict(zip(self.names, self.symbols, strict=True))
        return {name: Draws((own,), first=0) for name, own in zip(self.names, self.symbols, strict=True)}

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

    def _read_index(self, earlier: sp.Symbol | None, tree: Tree, rest: list[Tree]) -> None:
        resolver = self.resolver
        if tree.kind == "number" and tree.text.isascii() and tree.text.isdigit() and len(tree.text) < 10:
            self.index, self.start = local_symbol("i"), int(tree.text)
            return
        shifted = tree.signs == ["+"] and tree.parts[1].kind == "number" and tree.parts[1].text == "1"
        word = tree.parts[0] if shifted else tree
        if word.kind != "name" or word.text in RESERVED or word.text in self.names:
            advice = f"Write `{self.name}[i]` for every draw, or `{self.name}[1]` for the first of a chain."
            raise resolver.refuse(tree, f"{resolver.source.quoted(tree)} cannot be the index of a definition", advice)
        if resolver.defines(word.text) and any(_uses_as_value(part, word.text) for part in rest):
            raise resolver.refuse(
                word, f"`{word.text}` may be the index, or the name defined above", "Give the index another letter."
            )
        self.index = earlier or local_symbol(word.text)
        self.local = {word.text: self.index - 1 if shifted else self.index}
        recurs = any(
            part.kind == "index"
            and part.parts[0].text in self.names
            and resolver.source.typed(part.parts[1]) != resolver.source.typed(tree)
            for side in rest
            for part in side.walk()
        )
        if recurs and not resolver.defines(self.names[0]):
            advice = f"Give it on an earlier line: `{self.names[0]}[1] ~ ...`."
            raise resolver.refuse(tree, f"the chain `{self.name}` has no first draw", advice, UndefinedName)


def _uses_as_value(tree: Tree, name: str) -> bool:
    parts = tree.parts[:1] if tree.kind == "index" else tree.parts + tree.given
    return tree.is_name(name) or any(_uses_as_value(part, name) for part in parts)
