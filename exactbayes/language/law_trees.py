"""Trees to laws: whatever follows `~`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.elaborate import arithmetic, law_building
from exactbayes.elaborate.coercions import as_number
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.names import did_you_mean, listed
from exactbayes.elaborate.scope import Draws, Meaning
from exactbayes.errors import AmbiguousArgument, ExactBayesError, UndefinedName, located
from exactbayes.language import list_trees
from exactbayes.language.call_trees import LAWS
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.resolver import TreeReader
from exactbayes.model.laws import Formula, Jeffreys, Law, Point, Table, UniformGrid, Urn
from exactbayes.model.shares import symmetric_dirichlet
from exactbayes.model.spellings import UnnamedArguments, named


@dataclass
class LawReader:
    resolver: TreeReader
    symbols: tuple[sp.Symbol, ...]
    """Those on the left of `~`."""
    own: Mapping[str, Meaning] = field(default_factory=dict)
    """What their names mean inside a formula."""
    index: sp.Expr | None = None
    group: sp.Expr | None = None

    def read(self, group: Tree) -> Law:
        refuse = self.resolver.refuse
        if group.given:
            raise refuse(group.given[0], "the condition goes before `~`", "Write `x | condition ~ ...`.")
        first, *ranges = group.parts
        if ranges and not (first.kind == "on" and first.text == "on"):
            raise refuse(ranges[0], "a line gives one distribution", "Put `;` or a new line between statements.")
        return self.law(first, ranges)

    def law(self, tree: Tree, more_ranges: Sequence[Tree] = ()) -> Law:
        tree = tree.bare
        with located(self.resolver.source.place(tree)):
            if tree.kind == "on" and tree.text == "on":
                return self._on(tree.parts[0], [tree.parts[1], *more_ranges])
            if tree.kind == "on":
                inner = self.law(tree.parts[0])
                span = list_trees.span(self.resolver, tree.parts[1])
                return law_building.truncated(inner, span, self.resolver.at(tree))
            if tree.kind == "law":
                return self._weighted(tree)
            if tree.is_brackets("{}"):
                return self._table(tree)
            if tree.kind == "call" and tree.text in LAWS:
                return self._called(tree)
            raise self._not_a_law(tree)

    def _not_a_law(self, tree: Tree) -> ExactBayesError:
        head = tree.parts[0] if tree.kind in ("mul", "index") else tree
        if head.is_name("Jeffreys"):
            return self.resolver.refuse(
                tree, "the Jeffreys prior needs a range", self.resolver.rewritten(tree, "Jeffreys on (0, 1)")
            )
        if head.kind == "name" and head.text in LAWS:
            return self.resolver.refuse(tree, f"`{head.text}` needs its arguments", f"Write `{head.text}(...)`.")
        if (
            head.kind in ("name", "call")
            and not self.resolver.defines(head.text)
            and not head.is_name(self.symbols[0].name)
        ):
            advice = (
                did_you_mean(head.text, [*LAWS, "proportional", "density"])
                or f"Choose from {listed(sorted(LAWS), 50)}."
            )
            return self.resolver.refuse(
                head, f"there is no distribution called `{head.text[:80]}`", advice, UndefinedName
            )
        advice = "Name one, `Beta(2, 3)`, or give a formula, `density 2x on [0, 1]`. To define a value write `=`."
        return self.resolver.refuse(tree, f"{self.resolver.source.quoted(tree)} is not a distribution", advice)

    def _on(self, tree: Tree, ranges: list[Tree]) -> Law:
        resolver = self.resolver
        if len(ranges) != len(self.symbols):
            cause = f"{len(self.symbols)} variable(s) need as many ranges, not {len(ranges)}"
            raise resolver.refuse(ranges[-1], cause, "Give one range for each variable: `on [0, 1], [0, a]`.")
        if not tree.is_name("Jeffreys") and (tree.kind != "law" or tree.text == "draw from"):
            advice = "Write `density ... on ...` or `proportional ... on ...`; or `Beta(2, 3) truncated to ...`."
            raise resolver.refuse(tree, "`on` follows a formula that starts with `density` or `proportional`", advice)
        draws = Draws(self.symbols, group=self.group)
        bare = {draws.draw(symbol, self.index): symbol for symbol in self.symbols} if self.index is not None else {}
        spans = []
        for position, span in enumerate(ranges):
            with resolver.changed(local={**resolver.local, **dict(list(self.own.items())[:position])}):
                spans.append(list_trees.span(resolver, span).substituted(bare))
        if tree.is_name("Jeffreys"):
            return Jeffreys(tuple(spans))
        with resolver.changed(local={**resolver.local, **self.own}):
            density = resolver.number(tree.parts[0]).xreplace(bare)
        return Formula(density, tuple(spans), tree.text == "proportional")

    def _weighted(self, tree: Tree) -> Law:
        braces = tree.parts[0]
        if tree.text == "density" or not braces.is_brackets("{}"):
            if tree.text == "draw from":
                raise self.resolver.refuse(
                    braces, "an urn is written in braces", "Write `draw from {red: 9, blue: 6}` or `draw from {1..N}`."
                )
            advice = self.resolver.rewritten(tree, f"{self.resolver.source.typed(tree)} on [0, 1]")
            raise self.resolver.refuse(
                tree, "a formula needs the range on which it holds", f"{advice}\nor whichever range you mean."
            )
        if tree.text == "proportional":
            return self._table(braces, proportional=True)
        contents: Table | UniformGrid
        if any(part.kind == "pair" for part in braces.parts):
            contents = self._table(braces, proportional=True)
        else:
            contents = list_trees.grid(self.resolver, braces.parts) or law_building.counted(
                self._members(braces), len(self.symbols), self.resolver.at(braces)
            )
        return contents if self.index is None else Urn(contents)

    def _table(self, tree: Tree, proportional: bool = False) -> Table:
        resolver = self.resolver
        if tree.parts and not proportional and all(part.kind != "pair" for part in tree.parts):
            advice = resolver.rewritten(tree, f"Uniform{resolver.source.typed(tree)}")
            raise resolver.refuse(
                tree, "a table gives each value a probability", f"{advice}\nif they are equally likely."
            )
        entries, rows = resolver.entries(tree, declares=True), []
        for key, weight, pair in zip(entries.keys, entries.values, tree.parts, strict=True):
            parts = law_building.key(key, len(self.symbols), resolver.at(pair))
            rows.append((parts, as_number(weight, resolver.at(pair.parts[1]))))
        return Table(tuple(rows), proportional)

    def _members(self, tree: Tree) -> list[sp.Basic]:
        if tree.given:
            raise self.resolver.at(tree).refusal(Fault.NO_VALUES)
        return list_trees.members(self.resolver, tree.parts, self.resolver.declaring(tree.parts))

    def _uniform(self, call: Tree) -> Law:
        if call.text != "Uniform":
            raise self.resolver.refuse(
                call, f"`{call.text}` takes round brackets", "A table needs no name: `x ~ {a: 0.3, b: 0.7}`."
            )
        grid = None if call.given else list_trees.grid(self.resolver, call.parts)
        return grid or law_building.equally_likely(self._members(call), len(self.symbols), self.resolver.at(call))

    def _called(self, call: Tree) -> Law:
        resolver = self.resolver
        if call.signs == ["{}"]:
            return self._uniform(call)
        if call.given or call.signs != ["()"]:
            raise resolver.refuse(
                call,
                f"`{call.text}` takes only its arguments, in round brackets",
                "A condition goes before `~`: `x | A ~ ...`.",
            )
        if call.text == "Uniform" and len(call.parts) > 2 and all(part.kind != "pair" for part in call.parts):
            advice = resolver.rewritten(call, f"Uniform{{{', '.join(map(resolver.source.typed, call.parts))}}}")
            raise resolver.refuse(
                call, "`Uniform(low, high)` is an interval; equally likely values go in braces", advice
            )
        if call.text == "Point":
            if len(call.parts) != 1:
                raise resolver.refuse(call, "`Point` takes one value", "Write, for example, `Point(1/2)`.")
            return Point(resolver.scalar(call.parts[0]))
        if call.text == "Mixture":
            if not call.parts or any(part.kind != "pair" for part in call.parts):
                raise resolver.refuse(
                    call, "each part of a mixture needs a weight", "Write `Mixture(0.3: Beta(2, 5), 0.7: Point(1/2))`."
                )
            parts = [(resolver.number(part.parts[0]), self.law(part.parts[1])) for part in call.parts]
            return law_building.mixture(parts, resolver.at(call))
        if call.text == "Dirichlet" and self.index is None and (law := self._of_any_size(call)):
            return law
        positional, keywords = self._arguments(call)
        try:
            return named(call.text, positional, keywords)
        except UnnamedArguments as unnamed:
            return self.unnamed(call, unnamed, positional, keywords)

    def _of_any_size(self, call: Tree) -> Law | None:
        """`Dirichlet([alpha]*K)`, if K is no number."""
        if len(call.parts) != 1 or len(self.symbols) != 1:
            return None
        tree = call.parts[0].bare
        if tree.kind != "mul" or set(tree.signs) != {"*"}:
            return None
        listed = [part for part in tree.parts if part.is_brackets("[]")]
        if len(listed) != 1 or len(listed[0].parts) != 1 or listed[0].parts[0].kind == "dots":
            return None
        size = arithmetic.multiply([self.resolver.number(part) for part in tree.parts if part is not listed[0]])
        return symmetric_dirichlet(self.resolver.number(listed[0].parts[0]), size) if size.free_symbols else None

    def _arguments(self, call: Tree) -> tuple[list[sp.Basic], dict[str, sp.Basic]]:
        positional: list[sp.Basic] = []
        keywords: dict[str, sp.Basic] = {}
        for part in call.parts:
            if part.kind != "pair" or part.parts[0].kind != "name":
                if keywords:
                    raise self.resolver.refuse(
                        part, "an argument without a name follows one with a name", "Name it too, or put it first."
                    )
                positional.append(self._argument(part))
            elif (keyword := part.parts[0].text) in keywords:
                raise self.resolver.refuse(part, f"`{keyword}` is given twice", "Keep one of them.")
            else:
                value = part.parts[1]
                keywords[keyword] = (
                    Label(value.text)
                    if keyword == "count" and value.kind in ("name", "text")
                    else self._argument(value)
                )
        return positional, keywords

    def _argument(self, tree: Tree) -> sp.Basic:
        return law_building.argument(self.resolver.value(tree), self.resolver.at(tree))

    def unnamed(
        self, call: Tree, error: UnnamedArguments, positional: list[sp.Basic], keywords: dict[str, sp.Basic]
    ) -> Law:
        """Show the line with the arguments named each way."""
        ways = self.namings(call, error, positional)
        raise self.resolver.refuse(call, error.cause, self.resolver.rewritten(call, *ways), AmbiguousArgument)

    def namings(self, call: Tree, error: UnnamedArguments, positional: list[sp.Basic]) -> list[str]:
        typed = [self.resolver.source.typed(part) for part in call.parts]
        ways = []
        for reading in error.readings:
            arguments = [
                f"{name}={text}" if name else text
                for name, text in zip(reading, typed[: len(positional)], strict=False)
            ]
            ways.append(
                f"{call.text}({', '.join([*arguments, *typed[len(positional) :], *reading[len(positional) :]])})"
            )
        return ways
