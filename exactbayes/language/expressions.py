"""Trees to expressions. Each tree is read as what its place calls for: a number, an event or a list."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Choice, Data, Label, indicator
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.cancelling import uncancelled
from exactbayes.elaborate.names import did_you_mean, listed, spelt_label, two_readings
from exactbayes.elaborate.scope import (
    BINARY,
    Draws,
    Entries,
    Meaning,
    Rule,
    Scope,
    is_event,
    is_list,
    items_of,
    labels_in,
)
from exactbayes.errors import BadSyntax, ExactBayesError, UndefinedName
from exactbayes.language import calls, indexing, lists
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import MISPLACED, ONES_AND_ZEROS
from exactbayes.model.sequences import Element

if TYPE_CHECKING:
    from exactbayes.files.tables import Column


class Resolver:
    """Reads the trees of one source in one scope. `changed` alters the context for part of a tree."""

    def __init__(self, source: Source, scope: Scope, folder: Path | None = None) -> None:
        self.source, self.scope = source, scope
        self.folder = folder
        """Where data files are; with None, no file may be read."""
        self.encoding: str | None = None
        """Of those that are not Unicode."""
        self.local: dict[str, Meaning] = {}
        self.sweep: indexing.Sweep | None = None
        self.asking = False
        """Whether questions such as `P(...)` may appear."""
        self.indexing = False
        self.binary = False
        """Whether this is what a variable that takes only 1 and 0 is compared with."""
        self.declare_event: Callable[[Tree], sp.Symbol] | None = None
        self.unfinished: tuple[sp.Symbol, ...] = ()
        """The sequence being defined, whose later cases may bring more labels."""
        self.spellings: dict[sp.Rational, str] = {}
        self.columns: list[Column] = []
        """Those that the statement in hand has read."""
        self.constants_used: set[str] = set()

    @contextmanager
    def changed(self, **context: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in context}
        vars(self).update(context)
        try:
            yield
        finally:
            vars(self).update(before)

    def refuse(self, tree: Tree, cause: str, advice: str, kind: type[ExactBayesError] = BadSyntax) -> ExactBayesError:
        return kind(cause, advice, self.source.place(tree))

    def rewritten(self, tree: Tree, *ways: str) -> str:
        """Advice that shows the line with this tree written each way."""
        lines = [self.source.rewritten(tree.start, tree.end, way) for way in ways]
        return two_readings(*lines) if len(lines) > 1 else f"Write: {lines[0]}"

    def defines(self, name: str) -> bool:
        return name in self.local or name in self.scope.names

    def is_unfinished(self, value: sp.Basic) -> bool:
        return isinstance(value, Element) and value.sequence in self.unfinished

    def meaning(self, tree: Tree) -> Meaning:
        if tree.kind in MISPLACED:
            raise self.refuse(tree, *MISPLACED[tree.kind])
        try:
            return getattr(self, f"_{tree.kind}")(tree)
        except ExactBayesError as error:
            error.place = error.place or self.source.place(tree)
            raise

    def value(self, tree: Tree) -> sp.Basic:
        """A number, a label, an event or a list."""
        value = self.meaning(tree)
        name = self.source.typed(tree) if isinstance(value, Draws | Rule | Entries) else ""
        if isinstance(value, Draws | Rule):
            advice = f"Write one of its terms, `{name}[1]`, `{name}[i]` or `{name}[next]`, or a slice, `{name}[1..5]`."
            raise self.refuse(tree, f"`{name}` is a whole sequence", advice)
        if isinstance(value, Entries):
            raise self.refuse(
                tree, "a table is not a value", "Look something up in it, `{...}[x]`, or put it after `~`."
            )
        return value

    def scalar(self, tree: Tree) -> sp.Expr:
        """A number or a label."""
        return self.as_scalar(self.value(tree), tree)

    def number(self, tree: Tree) -> sp.Expr:
        return self.as_number(self.value(tree), tree)

    def item(self, tree: Tree) -> sp.Basic:
        """A number, a label or a list."""
        value = self.value(tree)
        return value if is_list(value) else self.as_scalar(value, tree)

    def event(self, tree: Tree) -> Boolean:
        tree = tree.bare
        if self.declare_event and tree.kind == "name" and not self.defines(tree.text):
            self.declare_event(tree)
        return self.as_event(self.value(tree), tree)

    def made_of(self, operands: Sequence[sp.Expr], value: sp.Expr, head: type | None = None) -> sp.Expr:
        return uncancelled(value, operands, self.scope.random.__contains__, head)

    def as_scalar(self, value: sp.Basic, tree: Tree) -> sp.Expr:
        if is_list(value):
            advice = "Pick one item with `[1]`, or summarize it with `sum(...)`."
            if tree.bare.is_brackets("()"):
                advice = "A comma separates items. Write a number as `1000` or `0.5`."
            raise self.refuse(tree, f"{self.source.quoted(tree)} is a list, where one value is needed", advice)
        return indicator(value) if is_event(value) else value

    def as_number(self, value: sp.Basic, tree: Tree) -> sp.Expr:
        value = self.as_scalar(value, tree)
        if not (value.is_Rational or value.is_Add or value.is_Mul):
            self.check_numeric(value, tree)
        return value

    def check_numeric(self, value: sp.Basic, tree: Tree) -> None:
        if labels := labels_in(self.scope.takes(value)):
            what = "is a label" if isinstance(value, Label) else f"takes labels ({listed(labels)})"
            advice = f"Compare labels with `=`, or turn them into numbers with a look-up: `{{{labels[0]}: 1, ...}}[x]`."
            raise self.refuse(tree, f"{self.source.quoted(tree)} {what}, where a number is needed", advice)

    def as_event(self, value: sp.Basic, tree: Tree) -> Boolean:
        if is_event(value):
            return value
        if not is_list(value) and self.scope.takes(value) <= BINARY:
            return arithmetic.relation("=", value, sp.S.One)
        typed, labels = self.source.typed(tree), labels_in(self.scope.takes(value))
        ways = [f"{typed} = {spelt_label(labels[0]) if labels else '...'}"]
        if isinstance(value, Label):
            ways = [f"{owner.name} = {typed}" for owner, takes in self.scope.random.items() if value in takes][:3]
        elif not value.free_symbols and tree.kind != "name":
            ways = []
        advice = self.rewritten(tree, *ways or [f"... = {typed}"])
        if value.is_Rational and tree.kind == "name" and 0 < value < 1:
            advice = f"`{typed}` was defined as a number. To give an event its probability write `P({typed}) = ...`."
        raise self.refuse(tree, f"{self.source.quoted(tree)} is not an event", advice)

    def literal(self, text: str) -> sp.Expr:
        value = arithmetic.number(text)
        if not text.lstrip("-").isdigit() and text.isascii():
            self.spellings.setdefault(value, text)
        return value

    def _number(self, tree: Tree) -> sp.Expr:
        return self.literal(tree.text)

    def _numbers(self, tree: Tree) -> Data:
        texts = "".join(tree.text[1:-1].split()).split(",")
        values = {text: self.literal(text) for text in dict.fromkeys(texts)}
        return Data(values[text] for text in texts)

    def _text(self, tree: Tree) -> Label:
        return Label(tree.text)

    def _name(self, tree: Tree) -> Meaning:
        name = tree.text
        for names in (self.local, self.scope.names):
            if name in names:
                value = names[name]
                if self.sweep and is_list(value) and items_of(value):
                    return lists.item(value, self.sweep.join(self, tree, sp.S.One, sp.Integer(len(items_of(value)))))
                return value
        if name in self.scope.labels and name != "oo":
            return self.scope.labels[name]
        if name in arithmetic.CONSTANTS:
            self.constants_used.add(name)
            return arithmetic.CONSTANTS[name]
        return calls.unknown_name(self, tree)

    def _call(self, tree: Tree) -> sp.Basic:
        return calls.called(self, tree)

    def _index(self, tree: Tree) -> Meaning:
        return indexing.indexed(self, tree)

    def indexed_number(self, tree: Tree, value: sp.Basic) -> sp.Basic:
        advice = (
            "Only a list, a vector or a sequence has items. Declare a sequence as `x[i] ~ ...`; group with `(...)`."
        )
        raise self.refuse(tree, f"{self.source.quoted(tree.parts[0])} cannot be indexed", advice)

    def _brackets(self, tree: Tree) -> Meaning:
        if tree.given:
            raise self.refuse(
                tree.given[0],
                "`|` belongs directly inside a question, or before `~`",
                'Write `P(A | B)`; for "or" write `or`.',
            )
        if tree.bare is not tree:
            return self.meaning(tree.bare)
        if tree.text == "{}":
            return self.entries(tree, self.scalar)
        if tree.text not in ("()", "[]"):
            raise self.refuse(tree, "these brackets do not match", "An interval such as `[0, 1)` follows `in` or `on`.")
        with self.changed(sweep=None):
            return lists.list_of(lists.members(self, tree.parts, self.item))

    def entries(self, tree: Tree, key: Callable[[Tree], sp.Basic]) -> Entries:
        if not tree.parts or tree.given or any(part.kind != "pair" for part in tree.parts):
            advice = "A table is `{key: value, ...}`. A set follows `in`, `on` or `Uniform`, and a list is `[1, 2, 3]`."
            raise self.refuse(tree, "each entry of a table needs a key and a value", advice)
        keys: dict[sp.Basic, None] = {}
        for entry in tree.parts:
            if (found := key(entry.parts[0])) in keys:
                raise self.refuse(
                    entry.parts[0], f"{self.source.quoted(entry.parts[0])} is listed twice", "Keep one entry."
                )
            keys[found] = None
        return Entries(tuple(keys), tuple(self.item(entry.parts[1]) for entry in tree.parts))

    def declaring(self, keys: list[Tree]) -> Callable[[Tree], sp.Basic]:
        """How to read these keys, among which a word that is not a defined name declares a label."""
        words = [part for key in keys for part in (key.parts if key.is_brackets("()") else [key])]
        new = {word.text for word in words if word.kind == "name" and not self.defines(word.text)}
        # Among numbers `pi` is a number; among words `e` is a word.
        if new <= {"pi", "e", "oo"} and not any(word.kind == "text" for word in words):
            new = set()
        for word in words:
            if word.kind == "text" or (word.kind == "name" and word.text in new - {"oo", "next", "otherwise"}):
                self.scope.label(word.text)
        return lambda key: lists.as_tuple(self.item(key))

    def _add(self, tree: Tree) -> sp.Basic:
        values = [self.value(part) for part in tree.parts]
        if all(map(is_list, values)) and "-" not in tree.signs:
            self._check_literals(tree, "joined, or added item by item")
            return lists.joined(values)
        terms = [self.as_number(value, part) for value, part in zip(values, tree.parts, strict=True)]
        terms = [-term if sign == "-" else term for sign, term in zip(["+", *tree.signs], terms, strict=True)]
        return self.made_of(terms, arithmetic.add(terms), sp.Add)

    def _mul(self, tree: Tree) -> sp.Basic:
        values = [self.value(part) for part in tree.parts]
        listed_at = [position for position, value in enumerate(values) if is_list(value)]
        if len(listed_at) == 1 and set(tree.signs) == {"*"}:
            self._check_literals(tree.parts[listed_at[0]], "repeated, or multiplied item by item")
            times = [
                self.as_number(value, part)
                for value, part in zip(values, tree.parts, strict=True)
                if not is_list(value)
            ]
            return lists.repeated(values[listed_at[0]], arithmetic.multiply(times))
        factors: list[sp.Expr] = []
        for sign, value, part in zip(["*", *tree.signs], values, tree.parts, strict=True):
            factor = self.as_number(value, part)
            if sign == "mod":
                factors = [arithmetic.modulo(self.made_of(factors, arithmetic.multiply(factors)), factor)]
            else:
                factors.append(self._raised(factor, sp.S.NegativeOne) if sign == "/" else factor)
        return self.made_of(factors, arithmetic.multiply(factors), sp.Mul)

    def _raised(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        return self.made_of([base, exponent], arithmetic.raised(base, exponent))

    def _check_literals(self, tree: Tree, readings: str) -> None:
        for part in tree.parts if tree.kind == "add" else [tree]:
            if not (part.bare.kind in ("add", "mul", "numbers") or part.bare.is_brackets("[]")):
                advice = "Only lists written in `[...]` repeat and join. Item by item, write `s[i] = a[i] + b[i]`."
                raise self.refuse(part, f"the list {self.source.quoted(part)} could be {readings}", advice)

    def _sign(self, tree: Tree) -> sp.Expr:
        operand = self.number(tree.parts[0])
        return -operand if tree.text == "-" else operand

    def _root(self, tree: Tree) -> sp.Expr:
        return self._raised(self.number(tree.parts[0]), sp.S.Half)

    def _power(self, tree: Tree) -> sp.Basic:
        base, exponent = tree.parts
        if exponent.bare.is_name("c") and not self.defines("c"):
            if self.declare_event:
                return self._not(tree)
            if is_event(value := self.value(base)) or self.scope.takes(value) <= BINARY:
                return sp.Not(self.as_event(value, base))
        return self._raised(self.number(base), self.number(exponent))

    def _mark(self, tree: Tree) -> sp.Basic:
        return arithmetic.gamma(self.number(tree.parts[0]) + 1) if tree.text == "!" else self._not(tree)

    def _not(self, tree: Tree) -> Boolean:
        return sp.Not(self.event(tree.parts[0]))

    def _and(self, tree: Tree) -> Boolean:
        return sp.And(*map(self.event, tree.parts))

    def _or(self, tree: Tree) -> Boolean:
        return sp.Or(*map(self.event, tree.parts))

    def _if(self, tree: Tree) -> sp.Basic:
        then, condition, otherwise = tree.parts
        event = self.event(condition)
        if event is sp.true or event is sp.false:
            return self.value(then if event is sp.true else otherwise)
        return lists.by_component(lambda *options: Choice(event, *options), [self.item(then), self.item(otherwise)])

    def _compare(self, tree: Tree) -> Boolean:
        # Each inner operand belongs to two links, and is read once.
        read: dict[Tree, sp.Basic] = {}
        links = zip(tree.signs, tree.parts, tree.parts[1:], strict=False)
        return sp.And(*(self.compared(sign, left, right, read) for sign, left, right in links))

    def compared(self, sign: str, left: Tree, right: Tree, read: dict[Tree, sp.Basic] | None = None) -> Boolean:
        if sign in ("in", "∉"):
            inside = lists.membership(self, left, right)
            return inside if sign == "in" else sp.Not(inside)
        if sign in ("≈", "∝"):
            raise self.refuse(right, f"`{sign}` belongs in a `check`", "Write `=`, or `x ~ proportional ... on ...`.")
        read = {} if read is None else read
        first = read[left] if left in read else self.value(left)
        second = read[right] = self._beside(first, right)
        if sign not in ("=", "!="):
            return arithmetic.relation(sign, self.as_number(first, left), self.as_number(second, right))
        equal = self.equation(first, second, left, right)
        return equal if sign == "=" else sp.Not(equal)

    def _beside(self, other: sp.Basic, tree: Tree) -> sp.Basic:
        """The right side of a comparison, where a word is first of all a label of the left side."""
        labels = labels_in(self.scope.takes(other)) if tree.kind == "name" else []
        if not labels:
            binary = (
                tree.kind == "name" and isinstance(other, sp.Symbol | Element) and self.scope.takes(other) <= BINARY
            )
            with self.changed(binary=binary):
                return self.value(tree)
        meaning = self.local.get(tree.text, self.scope.names.get(tree.text))
        if tree.text in labels and meaning is not None:
            if (
                isinstance(meaning, sp.Basic)
                and meaning != other
                and labels_in(self.scope.takes(meaning) & self.scope.takes(other))
            ):
                raise self.refuse(
                    tree,
                    f"`{tree.text}` is both a label and a name",
                    self.rewritten(tree, f'"{tree.text}"', f"({tree.text})"),
                )
            return Label(tree.text)
        return Label(tree.text) if meaning is None and not self.is_unfinished(other) else self.value(tree)

    def equation(self, first: sp.Basic, second: sp.Basic, left: Tree, right: Tree) -> Boolean:
        if is_list(first) and is_list(second):
            ones, others = items_of(first), items_of(second)
            if len(ones) != len(others):
                cause = f"{self.source.quoted(left)} has {len(ones)} items, but the other side has {len(others)}"
                raise self.refuse(right, cause, "Give both sides the same length.")
            limits.check("terms", len(ones), "this comparison")
            return sp.And(*(self.equation(a, b, left, right) for a, b in zip(ones, others, strict=True)))
        first, second = self.as_scalar(first, left), self.as_scalar(second, right)
        if isinstance(first, Label):
            self.check_possible(second, first, right, left)
        else:
            self.check_possible(first, second, left, right)
        return arithmetic.relation("=", first, second)

    def check_possible(self, subject: sp.Expr, value: sp.Expr, subject_tree: Tree, value_tree: Tree) -> None:
        """Refuse to compare labels with what they can never equal."""
        ours, theirs = self.scope.takes(subject), self.scope.takes(value)
        labels, other_labels = labels_in(ours), labels_in(theirs)
        both_numeric = len(labels) < len(ours) and len(other_labels) < len(theirs)
        constants = (
            isinstance(subject, Label)
            and isinstance(value, Label)
            and {subject.name, value.name} <= self.scope.labels.keys()
        )
        if both_numeric or constants or ours & theirs or self.is_unfinished(subject):
            return
        shown = self.source.quoted(value_tree) if value.free_symbols or not value.is_Atom else f"`{_brief(value)}`"
        advice = f"Its values are {listed(map(spelt_label, labels))}." if labels else "Its values are numbers."
        advice = ONES_AND_ZEROS if ours <= BINARY else advice
        hint = did_you_mean(_brief(value), map(spelt_label, labels)) if value.is_Atom else ""
        cause = f"{self.source.quoted(subject_tree)} is never {shown}"
        raise self.refuse(value_tree, cause, f"{hint} {advice}".strip(), UndefinedName)


def _brief(value: sp.Expr) -> str:
    return "that number" if value.is_Rational and max(abs(value.p), value.q) > 10**30 else str(value)[:80]
