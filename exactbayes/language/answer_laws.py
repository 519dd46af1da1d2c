"""The distributions in an answer, whose arguments may be named as the prior's were."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from exactbayes.calculus.nodes import Label
from exactbayes.errors import BadSyntax
from exactbayes.language.calls import LAWS
from exactbayes.language.laws import LawReader
from exactbayes.language.syntax import Tree
from exactbayes.model.laws import Law, Named
from exactbayes.model.spellings import Unnamed, named

_KEYWORDS = {
    "Normal": {"mu": "mean", "sigma": "sd", "std": "sd", "SD": "sd", "variance": "var", "Var": "var"},
    "Beta": {"alpha": "a", "beta": "b"},
    "Gamma": {"alpha": "shape"},
    "Poisson": {"lambda": "mean", "rate": "mean"},
}


def is_law(group: Tree) -> bool:
    tree = group.parts[0].bare
    if tree.kind == "call":
        return tree.text in LAWS and (tree.text, len(tree.parts)) != ("Gamma", 1)
    first = tree.parts[0] if tree.is_brackets("{}") and tree.parts else tree
    return tree.kind in ("on", "law") or (first.kind == "pair" and (first is not tree or len(group.parts) > 1))


def _regularize(call: Tree) -> None:
    """Give the arguments the language's own keywords, and a vector its brackets."""
    for keyword in (part.parts[0] for part in call.parts if part.kind == "pair"):
        keyword.text = _KEYWORDS.get(call.text, {}).get(keyword.text, keyword.text)
    if call.text in ("Dirichlet", "Categorical") and len(call.parts) > 1:
        call.parts = [Tree("brackets", "[]", call.parts[0].start, call.parts[-1].end, call.parts)]


@dataclass
class AnswerLaws(LawReader):
    prior: Named | None = None

    def rows(self, group: Tree) -> list[tuple[list[Tree], Tree]] | None:
        """Each key's parts with its probability, if this is a table, with or without its braces."""
        first = group.parts[0].bare
        pairs = first.parts if first.is_brackets("{}") and len(group.parts) == 1 else group.parts
        if any(pair.kind != "pair" for pair in pairs):
            return None
        sides = (pair.parts for pair in pairs)
        rows = [(key.parts if key.is_brackets("()", "[]") else [key], chance) for key, chance in sides]
        if any(len(parts) != len(self.symbols) for parts, _ in rows):
            raise BadSyntax(f"each key needs {len(self.symbols)} value(s), one for each variable")
        return rows

    def law(self, tree: Tree, more_ranges: Sequence[Tree] = ()) -> Law:
        if (call := tree.bare).kind == "call":
            _regularize(call)
        return super().law(tree, more_ranges)

    def arguments_of(self, call: Tree, law: Named) -> dict[str, Tree]:
        """Each argument that was typed, by its keyword."""
        keywords = (keyword for keyword, _ in law.written)
        pairs = zip(keywords, call.parts, strict=False)
        return dict((part.parts[0].text, part.parts[1]) if part.kind == "pair" else (k, part) for k, part in pairs)

    def unnamed(self, call: Tree, error: Unnamed, positional: list[sp.Basic], keywords: dict[str, sp.Basic]) -> Law:
        if self.prior and self.prior.family.name == call.text:
            used = dict(self.prior.written)
            for reading in error.readings:
                names = [name for name in reading[: len(positional)] if name]
                if names == [keyword for keyword in used if keyword in names] and (names or "count" in used):
                    counted = {key: value for key, value in used.items() if isinstance(value, Label)}
                    given = dict(zip(reading, positional, strict=False))
                    bare = [value for name, value in zip(reading, positional, strict=False) if not name]
                    return named(call.text, bare, {**counted, **{name: given[name] for name in names}, **keywords})
        return super().unnamed(call, error, positional, keywords)
