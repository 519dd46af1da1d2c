"""Trees to expressions: one method for each kind of tree."""

from __future__ import annotations

from pathlib import Path

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Data, Label
from exactbayes.elaborate import arithmetic, comparisons, lists
from exactbayes.elaborate.coercions import as_event, as_number
from exactbayes.elaborate.faults import Fault
from exactbayes.elaborate.scope import BINARY, Meaning, Scope, is_event, labels_in
from exactbayes.errors import ExactBayesError
from exactbayes.language import call_trees, index_trees, list_trees, matrix_trees, question_trees
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import MISPLACED
from exactbayes.language.resolver import TreeReader
from exactbayes.model.sequences import Element, GroupElement


class Resolver(TreeReader):
    def __init__(self, source: Source, scope: Scope, folder: Path | None = None) -> None:
        super().__init__(source, scope, folder)
        self.numerals: dict[sp.Rational, str] = {}
        """Decimals and percentages as they were typed."""
        self.constants_used: set[str] = set()

    def meaning(self, tree: Tree) -> Meaning:
        if tree.kind in MISPLACED:
            raise self.refuse(tree, *MISPLACED[tree.kind])
        try:
            return getattr(self, f"_{tree.kind}")(tree)
        except ExactBayesError as error:
            error.place = error.place or self.source.place(tree)
            raise

    def _literal(self, text: str) -> sp.Expr:
        value = arithmetic.number(text)
        if not text.lstrip("-").isdigit() and text.isascii():
            self.numerals.setdefault(value, text)
        return value

    def _number(self, tree: Tree) -> sp.Expr:
        return self._literal(tree.text)

    def _numbers(self, tree: Tree) -> Data:
        texts = "".join(tree.text[1:-1].split()).split(",")
        values = {text: self._literal(text) for text in dict.fromkeys(texts)}
        return Data(values[text] for text in texts)

    def _text(self, tree: Tree) -> Label:
        return Label(tree.text)

    def _name(self, tree: Tree) -> Meaning:
        name = tree.text
        for names in (self.local, self.scope.names):
            if name in names:
                value = names[name]
                if not self.asking and name in self.scope.questions and names is not self.local:
                    raise self.at(tree).refusal(Fault.NAMED_QUESTION_IN_MODEL, name=name)
                return matrix_trees.swept(self, tree, value)
        if name in self.scope.labels and name != "oo":
            return self.scope.labels[name]
        if name in arithmetic.CONSTANTS:
            self.constants_used.add(name)
            return arithmetic.CONSTANTS[name]
        return call_trees.unknown_name(self, tree)

    def _call(self, tree: Tree) -> sp.Basic:
        return call_trees.called(self, tree)

    def _index(self, tree: Tree) -> Meaning:
        return index_trees.indexed(self, tree)

    def _brackets(self, tree: Tree) -> Meaning:
        if tree.given and self.asking and tree.parts[0].is_name("evidence") and not self.defines("evidence"):
            return question_trees.conditional(self, tree)
        if tree.given:
            raise self.refuse(
                tree.given[0],
                "`|` belongs directly inside a question, or before `~`",
                'Write `P(A | B)`; for "or" write `or`.',
            )
        if tree.bare is not tree:
            return self.meaning(tree.bare)
        if tree.text == "{}":
            return self.entries(tree, declares=False)
        if tree.text not in ("()", "[]"):
            raise self.refuse(tree, "these brackets do not match", "An interval such as `[0, 1)` follows `in` or `on`.")
        with self.changed(sweep=None):
            return lists.list_of(list_trees.members(self, tree.parts, self.item))

    def _add(self, tree: Tree) -> sp.Basic:
        values = [self.value(part) for part in tree.parts]
        if matrix_trees.has_matrices(tree, values):
            return matrix_trees.total(self, tree, values)
        terms = [as_number(value, self.at(part)) for value, part in zip(values, tree.parts, strict=True)]
        terms = [-term if sign == "-" else term for sign, term in zip(["+", *tree.signs], terms, strict=True)]
        return self.made_of(terms, arithmetic.add(terms), sp.Add)

    def _mul(self, tree: Tree) -> sp.Basic:
        if "@" in tree.signs:
            return matrix_trees.with_products(self, tree)
        values = [self.value(part) for part in tree.parts]
        if matrix_trees.has_matrices(tree, values):
            return matrix_trees.product(self, tree, values)
        factors: list[sp.Expr] = []
        for sign, value, part in zip(["*", *tree.signs], values, tree.parts, strict=True):
            factor = as_number(value, self.at(part))
            if sign == "mod":
                factors = [arithmetic.modulo(self.made_of(factors, arithmetic.multiply(factors)), factor)]
            else:
                factors.append(self._raised(factor, sp.S.NegativeOne) if sign == "/" else factor)
        return self.made_of(factors, arithmetic.multiply(factors), sp.Mul)

    def _raised(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        return self.made_of([base, exponent], arithmetic.raised(base, exponent))

    def _sign(self, tree: Tree) -> sp.Basic:
        operand = self.value(tree.parts[0])
        if matrix_trees.has_matrices(tree, [operand]):
            return matrix_trees.negated(self, tree.parts[0], operand) if tree.text == "-" else operand
        operand = as_number(operand, self.at(tree.parts[0]))
        return -operand if tree.text == "-" else operand

    def _root(self, tree: Tree) -> sp.Expr:
        return self._raised(self.number(tree.parts[0]), sp.S.Half)

    def _power(self, tree: Tree) -> sp.Basic:
        base, exponent = tree.parts
        if exponent.bare.is_name("c") and not self.defines("c"):
            if self.declare_event:
                return self._not(tree)
            value = self.value(base)
            if is_event(value) or self.scope.takes(value) <= BINARY:
                return sp.Not(as_event(value, self.at(base)))
        value = self.value(base)
        matrix_trees.check_not_raised(self, tree, value)
        return self._raised(as_number(value, self.at(base)), self.number(exponent))

    def _mark(self, tree: Tree) -> sp.Basic:
        if tree.text == "'" and tree.parts[0].kind == "name":
            matrix_trees.check_not_raised(self, tree, self.scope.names.get(tree.parts[0].text))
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
        return lists.choice(event, self.value(then), self.value(otherwise))

    def _compare(self, tree: Tree) -> Boolean:
        if len(tree.signs) == 1:  # sympy is slow to join even one
            return self.compared(tree.signs[0], tree.parts[0], tree.parts[1])
        # Each inner operand belongs to two links, and is read once.
        read: dict[Tree, sp.Basic] = {}
        links = zip(tree.signs, tree.parts, tree.parts[1:], strict=False)
        return sp.And(*(self.compared(sign, left, right, read) for sign, left, right in links))

    def compared(self, sign: str, left: Tree, right: Tree, read: dict[Tree, sp.Basic] | None = None) -> Boolean:
        if sign in ("in", "∉"):
            inside = list_trees.membership(self, left, right)
            return inside if sign == "in" else sp.Not(inside)
        if sign in ("≈", "∝"):
            raise self.refuse(right, f"`{sign}` belongs in a `check`", "Write `=`, or `x ~ proportional ... on ...`.")
        read = {} if read is None else read
        first = read[left] if left in read else self.value(left)
        second = read[right] = self._beside(first, right)
        return comparisons.compared(sign, first, second, self.at(left), self.at(right))

    def _beside(self, other: sp.Basic, tree: Tree) -> sp.Basic:
        """The right side of a comparison, where a word is first of all a label of the left side."""
        if tree.kind != "name":
            with self.changed(binary=False):
                return self.value(tree)
        word, takes = tree.text, self.scope.takes(other)
        labels = labels_in(takes)
        if not labels:
            with self.changed(binary=isinstance(other, sp.Symbol | Element | GroupElement) and takes <= BINARY):
                return self.value(tree)
        meaning = self.local.get(word, self.scope.names.get(word))
        if meaning is None:
            return self.value(tree) if self.scope.is_unfinished(other) else Label(word)
        if word not in labels:
            return self.value(tree)
        if isinstance(meaning, sp.Basic) and meaning != other and labels_in(self.scope.takes(meaning) & takes):
            advice = self.rewritten(tree, f'"{word}"', f"({word})")
            raise self.refuse(tree, f"`{word}` is both a label and a name", advice)
        return Label(word)
