"""The syntax tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Tree:
    """A stretch of text and its parts.

    | kind | text | parts |
    | --- | --- | --- |
    | name, number, numbers (a long list of them), text | as typed | |
    | add, mul, compare, and, or | | the operands, with `signs` between them; a product's sign may be empty |
    | power, dots, pair, on | the sign | the two operands |
    | for | the index | what is repeated, and the range |
    | sign, not, root, law, mark | the sign | the operand |
    | if | | then, condition, otherwise |
    | brackets | such as `[)` | the items, and those after `|` in `given` |
    | call | the name | the same, with the brackets in `signs` |
    | index | | what is indexed, then the indices |
    | group | | items with no brackets around them, and `given` |
    """

    kind: str
    text: str
    start: int
    end: int
    parts: list[Tree] = field(default_factory=list)
    signs: list[str] = field(default_factory=list)
    given: list[Tree] = field(default_factory=list)
    depth: int = 0

    def is_name(self, name: str) -> bool:
        return self.kind == "name" and self.text == name

    def is_brackets(self, *shapes: str) -> bool:
        return self.kind == "brackets" and self.text in shapes

    def walk(self) -> Iterator[Tree]:
        yield self
        for part in self.parts + self.given:
            yield from part.walk()

    @property
    def bare(self) -> Tree:
        """Without the round brackets that only group it."""
        return self.parts[0].bare if self.is_brackets("()") and len(self.parts) == 1 and not self.given else self


def conjuncts(trees: list[Tree]) -> list[Tree]:
    """The parts that commas or `and` join."""
    return [part for tree in trees for part in (conjuncts(tree.bare.parts) if tree.bare.kind == "and" else [tree.bare])]
