"""Tokens to trees."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from exactbayes import limits
from exactbayes.elaborate.names import two_readings
from exactbayes.errors import BadSyntax, ExactBayesError
from exactbayes.language.grammar.lexer import Token
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import RESERVED

if TYPE_CHECKING:
    from lark import Lark

_LEAVES = frozenset({"NAME", "NUMBER", "NUMBERS", "TEXT"})
_OUT_OF_PLACE = {
    "!": "For the opposite of an event write `not A`.",
    "~": "`~` stands once, between a name and its distribution. For the opposite of an event write `not A`.",
    "|": '`|` means "given". For an absolute value write `abs(x)`.',
    "not": "Put `not ...` in brackets here.",
    "else": "The form is `a if event else b`.",
    "if": "The form is `a if event else b`.",
}


class _Fed(NamedTuple):
    """A token as lark sees it."""

    type: str
    token: Token


class _Misfit(Exception):
    """A refusal from inside the parser, which does not know the text."""

    def __init__(self, at: Token | Tree, error: ExactBayesError) -> None:
        self.at, self.error = at, error


def parse(source: Source, tokens: list[Token]) -> tuple[Tree, Tree | None]:
    """The group before `~`, and the one after it if there is one. There must be at least one token."""
    from lark import UnexpectedToken

    parser = _grammar().parse_interactive()
    end = Token("$END", "", tokens[-1].start, tokens[-1].end)
    sides: Any = None
    fed, position = [*tokens, end], 0
    while position < len(fed):
        token = fed[position]
        try:
            sides = parser.feed_token(_Fed("LEAF" if token.type in _LEAVES else token.type, token))  # type: ignore[arg-type]
        except UnexpectedToken:
            raise _unexpected(source, tokens[:position], token) from None
        except _Misfit as misfit:
            misfit.error.place = source.place(misfit.at)
            raise misfit.error from None
        position += 1
        if token.type == "COMMA":
            position = _plain_items(parser.parser_state.value_stack[-2], fed, position)
    for side in sides[::2]:
        _check_divisors(source, side)
    return sides[0], sides[2] if len(sides) > 1 else None


def _plain_items(group: Tree, tokens: list[Token], position: int) -> int:
    """Add to the group each lone word or number from here on that a comma follows, and give the position after them.

    Each would leave the parser as it is, after a dozen reductions, which are most of the cost of a long list.
    """
    items = group.given or group.parts
    if tokens[position].type == "ITEMS":
        items += _words_of(tokens[position])
        position += 1
    while tokens[position].type in _LEAVES and tokens[position + 1].type == "COMMA":
        items.append(_leaf(tokens[position]))
        position += 2
    return position


def _words_of(run: Token) -> list[Tree]:
    """The items of a run. Equal ones share the tree of the first, which is where any fault in them is met."""
    texts, trees, start = run.text.split(",")[:-1], {}, run.start
    for text in texts:
        if text not in trees:
            word = text.strip()
            first = start + text.index(word)
            trees[text] = Tree("text" if word[0] == '"' else "name", word.strip('"'), first, first + len(word))
        start += len(text) + 1
    return [trees[text] for text in texts]


def _leaf(token: Token) -> Tree:
    return Tree(token.type.lower(), token.text, token.start, token.end)


def _unexpected(source: Source, before: list[Token], token: Token) -> BadSyntax:
    place = source.place(token)
    types = [earlier.type for earlier in before]
    if types.count("IF") > types.count("ELSE") and types[-1] in (*_LEAVES, "CLOSE"):
        return BadSyntax("this `if` has no `else`", _OUT_OF_PLACE["if"], source.place(before[types.index("IF")]))
    if token.type == "$END":
        return BadSyntax(
            f"something must follow {source.quoted(token)}",
            "Finish the line; it goes on only while a bracket is open.",
            place,
        )
    advice = _OUT_OF_PLACE.get(token.text, "")
    if not advice and token.text in RESERVED:
        advice = f"`{token.text}` is a reserved word: as a name choose another, and as a label put it in quotes."
    elif not advice and before:
        lacking = "An operator or a comma" if token.type in (*_LEAVES, "LAW") else "A value"
        advice = f"{lacking} is missing after {source.quoted(before[-1])}."
    return BadSyntax(
        f"{source.quoted(token)} is out of place", advice or "Start with a name, or a word such as `find`.", place
    )


def _check_divisors(source: Source, tree: Tree) -> None:
    """Refuse `1/2x`."""
    for product in tree.walk():
        if product.kind != "mul":
            continue
        for position, sign in enumerate(product.signs[1:], 1):
            if sign == "" and product.signs[position - 1] in ("/", "mod"):
                divisor, factor = product.parts[position : position + 2]
                both = f"{source.typed(divisor)}*{source.typed(factor)}"
                readings = [source.rewritten(divisor.start, factor.end, way) for way in (f"({both})", both)]
                cause = f"{source.quoted(factor)} may or may not be part of the divisor"
                raise BadSyntax(cause, two_readings(*readings), source.place(factor))


def _tree(kind: str, text: str, first: Token | Tree, last: Token | Tree, parts: list[Tree]) -> Tree:
    return _deepened(Tree(kind, text, first.start, last.end, parts), max((part.depth for part in parts), default=0) + 1)


def _deepened(tree: Tree, depth: int) -> Tree:
    tree.depth = max(tree.depth, depth)
    if depth > limits.current().nesting:
        raise _Misfit(tree, limits.exceeded("nesting", "this expression"))
    return tree


class _TreeBuilder:
    """One method for each rule of the grammar. Long chains are flat, so their length never becomes depth."""

    def start(self, children: list[Any]) -> list[Any]:
        return children

    def leaf(self, children: list[_Fed]) -> Tree:
        return _leaf(children[0].token)

    def group(self, children: list[Any]) -> Tree:
        item: Tree = children[-1]
        if len(children) == 1:
            return Tree("group", "", item.start, item.end, [item], depth=item.depth)
        group: Tree = children[0]
        sign = children[1].token
        if sign.type == "BAR" and group.given:
            raise _Misfit(
                sign, BadSyntax('there is room for only one "given"', "Join the conditions: `P(A | B and C)`.")
            )
        (group.given if sign.type == "BAR" or group.given else group.parts).append(item)
        group.end, group.depth = item.end, max(group.depth, item.depth)
        return group

    def chain(self, children: list[Any]) -> Tree:
        left, (terminal, sign), right = children
        chain: Tree = left if left.kind == terminal.lower() else _tree(terminal.lower(), "", left, left, [left])
        chain.parts.append(right)
        chain.signs.append(sign.text)
        chain.end = right.end
        return _deepened(chain, right.depth + 1)

    def binary(self, children: list[Any]) -> Tree:
        left, (terminal, sign), right = children
        return _tree(terminal.lower(), sign.text, left, right, [left, right])

    def prefix(self, children: list[Any]) -> Tree:
        (terminal, sign), operand = children
        return _tree("sign" if terminal == "ADD" else terminal.lower(), sign.text, sign, operand, [operand])

    def postfix(self, children: list[Any]) -> Tree:
        operand, (_, sign) = children
        if sign.text == "!" and operand.kind == "mark":
            raise _Misfit(sign, BadSyntax("`!!` has two readings", "For the factorial of a factorial write `(n!)!`."))
        return _tree("mark", sign.text, operand, sign, [operand])

    def choice(self, children: list[Any]) -> Tree:
        return _tree("if", "", children[0], children[-1], children[::2])

    def index(self, children: list[Any]) -> Tree:
        indexed, _, group, (_, closing) = children
        if group.given or closing.text != "]":
            raise _Misfit(group, BadSyntax("this is not an index", "Write `x[3]`, `x[next]` or `x[1..5]`."))
        return _tree("index", "", indexed, closing, [indexed, *group.parts])

    def brackets(self, children: list[Any]) -> Tree:
        tokens = [child.token for child in children if isinstance(child, _Fed)]
        shape = tokens[-2].text + tokens[-1].text
        tree = Tree("brackets", shape, tokens[0].start, tokens[-1].end)
        if len(tokens) == 3:
            tree.kind, tree.text, tree.signs = "call", tokens[0].text, [shape]
        if isinstance(group := children[-2], Tree):
            tree.parts, tree.given = group.parts, group.given
            _deepened(tree, group.depth + 1)
        return tree


@cache
def _grammar() -> Lark:
    from lark import Lark
    from lark.lexer import Lexer

    class Supplied(Lexer):
        """Tokens are fed by hand, so lark builds no lexer of its own."""

        def __init__(self, _: object) -> None: ...

        def lex(self, *_: object) -> Any: ...

    rules = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(rules, parser="lalr", lexer=Supplied, transformer=_TreeBuilder(), maybe_placeholders=False)
