"""What every reader of trees works with: the context of a tree, and its value as a number, an event or a list.

Trees nest in any way, so their readers call one another. They do so through this class, and only its subclass in
`expressions` knows them all.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.elaborate import coercions, comparisons, lists
from exactbayes.elaborate.cancelling import uncancelled
from exactbayes.elaborate.scope import Draws, Entries, Meaning, Rule, Scope
from exactbayes.elaborate.slices import Sweep
from exactbayes.errors import BadSyntax, ExactBayesError
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.text_advice import Phrase

if TYPE_CHECKING:
    from exactbayes.files.tables import DataColumn


class TreeReader(ABC):
    """Reads the trees of one source in one scope. `changed` alters the context for part of a tree."""

    def __init__(self, source: Source, scope: Scope, folder: Path | None = None) -> None:
        self.source, self.scope = source, scope
        self.folder = folder
        """Where data files are; with None, no file may be read."""
        self.encoding: str | None = None
        """Of those that are not Unicode."""
        self.local: dict[str, Meaning] = {}
        self.sweep: Sweep | None = None
        """The slices of the summary that is being read."""
        self.in_algebra = False
        """Whether a named list is a vector or matrix even in a summary, as it is beside `@`."""
        self.asking = False
        """Whether questions such as `P(...)` may appear."""
        self.in_question = False
        self.in_index = False
        self.binary = False
        """Whether this is what a variable that takes only 1 and 0 is compared with."""
        self.declare_event: Callable[[Tree], sp.Symbol] | None = None
        """Set in a statement about events, where a new name declares one."""
        self.columns: list[DataColumn] = []
        """Those that the statement in hand has read."""

    @contextmanager
    def changed(self, **context: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in context}
        vars(self).update(context)
        try:
            yield
        finally:
            vars(self).update(before)

    def at(self, tree: Tree) -> Phrase:
        return Phrase(self.source, self.scope, tree)

    def refuse(self, tree: Tree, cause: str, advice: str, kind: type[ExactBayesError] = BadSyntax) -> ExactBayesError:
        """A refusal of something that only a text can get wrong."""
        return kind(cause, advice, self.source.place(tree))

    def rewritten(self, tree: Tree, *ways: str) -> str:
        return self.source.suggested(tree, *ways)

    def defines(self, name: str) -> bool:
        return name in self.local or name in self.scope.names

    @abstractmethod
    def meaning(self, tree: Tree) -> Meaning:
        """A value, or else a whole sequence or table."""

    @abstractmethod
    def compared(self, sign: str, left: Tree, right: Tree, read: dict[Tree, sp.Basic] | None = None) -> Boolean:
        """The event `left sign right`. `read` holds the operands that a chain of comparisons has read."""

    def value(self, tree: Tree) -> sp.Basic:
        """A number, a label, an event or a list."""
        value = self.meaning(tree)
        if isinstance(value, Draws | Rule):
            name = self.source.typed(tree)
            advice = f"Write one of its terms, `{name}[1]`, `{name}[i]` or `{name}[next]`, or a slice, `{name}[1..5]`."
            raise self.refuse(tree, f"`{name}` is a whole sequence", advice)
        if isinstance(value, Entries):
            advice = "Look something up in it, `{...}[x]`, or put it after `~`."
            raise self.refuse(tree, "a table is not a value", advice)
        return value

    def item(self, tree: Tree) -> sp.Basic:
        """A number, a label or a list."""
        return coercions.as_item(self.value(tree))

    def scalar(self, tree: Tree) -> sp.Expr:
        """A number or a label."""
        return self.as_scalar(self.value(tree), tree)

    def as_scalar(self, value: sp.Basic, tree: Tree) -> sp.Expr:
        return coercions.as_scalar(value, self.at(tree))

    def number(self, tree: Tree) -> sp.Expr:
        return coercions.as_number(self.value(tree), self.at(tree))

    def event(self, tree: Tree) -> Boolean:
        return coercions.as_event(*self.likely_event(tree))

    def likely_event(self, tree: Tree) -> tuple[sp.Basic, Phrase]:
        """The value of a tree that stands where an event may."""
        tree = tree.bare
        if self.declare_event and tree.kind == "name" and not self.defines(tree.text):
            self.declare_event(tree)
        return self.value(tree), self.at(tree)

    def made_of(self, operands: Sequence[sp.Expr], value: sp.Expr, head: type | None = None) -> sp.Expr:
        """The value that arithmetic made of these operands, with what cancelled in it put back."""
        return uncancelled(value, operands, self.scope.random.__contains__, head)

    def entries(self, tree: Tree, declares: bool) -> Entries:
        """`{key: value, ...}`, whose new words are labels if it `declares` them."""
        if not tree.parts or tree.given or any(part.kind != "pair" for part in tree.parts):
            advice = "A table is `{key: value, ...}`. A set follows `in`, `on` or `Uniform`, and a list is `[1, 2, 3]`."
            raise self.refuse(tree, "each entry of a table needs a key and a value", advice)
        keys = [entry.parts[0] for entry in tree.parts]
        read = self.declaring(keys) if declares else self.scalar
        distinct = comparisons.distinct_keys((read(key), self.at(key)) for key in keys)
        return Entries(distinct, tuple(self.item(entry.parts[1]) for entry in tree.parts))

    def declaring(self, keys: list[Tree]) -> Callable[[Tree], sp.Basic]:
        """How to read these keys, among which a word that is not a defined name declares a label."""
        words = [part for key in keys for part in (key.parts if key.is_brackets("()") else [key])]
        new = {word.text for word in words if word.kind == "name" and not self.defines(word.text)}
        # Among numbers `pi` is a number; among words `e` is a word.
        if new <= {"pi", "e", "oo"} and not any(word.kind == "text" for word in words):
            new = set()
        new -= {"oo", "next", "otherwise"}
        for word in words:
            if word.kind == "text" or (word.kind == "name" and word.text in new):
                self.scope.label(word.text)
        return lambda key: lists.as_tuple(self.item(key))
