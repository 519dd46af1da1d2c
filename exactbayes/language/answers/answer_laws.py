"""The distributions in an answer, whose arguments may be named as the prior's were."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import sympy as sp

from exactbayes.calculus.numerics.balls import sign
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.errors import BadSyntax, ExactBayesError
from exactbayes.language.call_trees import LAWS
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.law_trees import LawReader
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Law, Named, nested
from exactbayes.model.model import Variable
from exactbayes.model.spellings import UnnamedArguments, named


def spelt_priors(variable: Variable) -> Iterator[Named]:
    """The families in a variable's prior, with their keywords in the order typed. `Normal(0, 1)` has none to lend."""
    for law, case in ((part, one) for one in variable.all_cases for part in nested(one.law)):
        if not (isinstance(law, Named) and law.written):
            continue
        typed = re.findall(r"(\w+)\s*=", case.place.source if case.place else "")
        if all(keyword in typed for keyword, _ in law.written):
            yield replace(law, written=tuple(sorted(law.written, key=lambda entry: typed.index(entry[0]))))
        elif law.written[-1][0] in typed or _needs_keywords(law):
            yield law


def _needs_keywords(law: Named) -> bool:
    try:
        named(law.family.name, [value for _, value in law.written], {})
    except ExactBayesError:
        return True
    return False


def is_law(group: Tree) -> bool:
    tree = group.parts[0].bare
    if tree.kind == "call":
        return tree.text in LAWS and (tree.text, len(tree.parts)) != ("Gamma", 1)
    first = tree.parts[0] if tree.is_brackets("{}") and tree.parts else tree
    return tree.kind in ("on", "law") or (first.kind == "pair" and (first is not tree or len(group.parts) > 1))


def _regularize(call: Tree) -> None:
    """Give the arguments the language's own keywords, and a vector its brackets."""
    if not (family := FAMILIES.get(call.text)):
        return
    for keyword in (part.parts[0] for part in call.parts if part.kind == "pair"):
        keyword.text = family.keyword_aliases.get(keyword.text, keyword.text)
    takes_one_list = [family.depths.get(parameter) for parameter in family.parameters] == [1]
    if takes_one_list and len(call.parts) > 1:
        call.parts = [Tree("brackets", "[]", call.parts[0].start, call.parts[-1].end, call.parts)]


@dataclass
class AnswerLaws(LawReader):
    priors: tuple[Named, ...] = ()
    lent: dict[Tree, Sequence[str]] = field(default_factory=dict)
    """The keywords that a prior gave to the arguments of a call."""
    rereadings: dict[Tree, tuple[str, ...]] = field(default_factory=dict)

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
            if call.text == "Normal" and call.parts and self._is_vector(call.parts[0]):  # a book's N
                call.text = "MultivariateNormal"
            _regularize(call)
            tree = self._with_square_named(call)
        return super().law(tree, more_ranges)

    def _is_vector(self, mean: Tree) -> bool:
        return is_matrix(self.resolver.value(mean.parts[1] if mean.kind == "pair" else mean))

    def _with_square_named(self, call: Tree) -> Tree:
        """A book's `N(m, s^2)` with its spread named. It is the base that was rounded, so a number there is the sd."""
        family = FAMILIES.get(call.text)
        if not (family and family.to_normal) or len(call.parts) != 2:
            return call
        centre, spread = call.parts
        if spread.kind == "pair" and spread.parts[0].is_name("var"):
            spread = spread.parts[1]
        square = spread.bare
        if square.kind != "power" or (square.parts[1].bare.kind, square.parts[1].bare.text) != ("number", "2"):
            return call
        with self.resolver.changed(figures=None):
            base = self.resolver.number(square.parts[0])
        keyword, value = ("sd", square.parts[0]) if base.is_number and sign(base) == 1 else ("var", square)
        name = Tree("name", keyword, spread.start, spread.start)
        return replace(call, parts=[centre, Tree("pair", "=", spread.start, spread.end, [name, value])])

    def arguments_of(self, call: Tree, law: Named) -> dict[str, Tree]:
        """Each argument that was typed, by its keyword."""
        lent = self.lent.get(call, ())
        keywords = (given or own for (own, _), given in zip_longest(law.written, lent))
        pairs = zip(keywords, self._with_square_named(call).parts, strict=False)
        return dict((part.parts[0].text, part.parts[1]) if part.kind == "pair" else (k, part) for k, part in pairs)

    def unnamed(
        self, call: Tree, error: UnnamedArguments, positional: list[sp.Basic], keywords: dict[str, sp.Basic]
    ) -> Law:
        used = [dict(prior.written) for prior in self.priors if prior.family.name == call.text]
        for reading in error.readings:
            named_now = {name: value for name, value in zip(reading, positional, strict=False) if name}
            counts = {"count": used[0]["count"]} if used and "count" in used[0] else {}
            is_alike = (
                [key for key in one if key in named_now] == list(named_now) and one.get("count") == counts.get("count")
                for one in used
            )
            if used and all(is_alike):
                self.lent[call] = reading[: len(positional)]
                self.rereadings[call] = tuple(self.namings(call, error, positional))
                return named(call.text, positional[: len(positional) - len(named_now)], counts | named_now | keywords)
        return super().unnamed(call, error, positional, keywords)
