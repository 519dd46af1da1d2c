"""Text to tokens, one statement at a time.

The lexer settles what a grammar cannot: whether a name is called or multiplied, whether `[` indexes or opens a list,
and whether `=` compares, defines or names an argument. It also writes in the sign of a product such as `2x`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import NamedTuple

from exactbayes import limits
from exactbayes.elaborate.arithmetic import DECIMAL
from exactbayes.elaborate.names import plain_name, shortened, two_readings
from exactbayes.errors import BadSyntax, located
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.words import MISTYPED, SIGNS, STATEMENTS

RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᶜ"
FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
WORD = rf"[^\W\d{RAISED}{FRACTIONS}](?:[^\W{RAISED}{FRACTIONS}]|[\u0300-\u036f])*+"
_TOKEN = re.compile(
    r"(?:[^\S\n]|[\u200b\u2060\ufeff])*+(?:"
    r"(?P<phrase>(?:truncated[^\S\n]+to|draw[^\S\n]+from|not[^\S\n]+in)\b)"
    rf"|(?P<word>{WORD})"
    rf"|(?P<number>{DECIMAL}(?:[^\S\n]*%)?|[{FRACTIONS}])"
    rf"|(?P<numbers>\[(?:\s*+-?{DECIMAL}\s*+,){{8,}}+\s*+-?{DECIMAL}\s*+\])"
    r"""|(?P<text>["“„][^"“”\n]*["“”]|‘[^’\n]*’)"""
    rf"|(?P<raised>[{RAISED}]+)"
    r"|(?P<comment>#[^\n]*)"
    r"|(?P<stop>[\n;]|\Z)"
    r"|(?P<sign>\.\.\.?|\*\*|&&|\|\||[<>=!:~]=|<>|=[<>]|//|.))"
)
_PLAIN_ITEMS = re.compile(r'(?:[ \t\n]*+(?:[A-Za-z]\w*+|"[\w .+-]*+")[ \t]*+,){16,}+', re.ASCII)
_SINGLE_QUOTED = re.compile(r"'[^'\n]*'")
_LIKELIHOOD = re.compile(r"[^\S\n]+likelihood\b(?![^\S\n]*([=<>≤≥≠|\[\n;#]|!=|$|(and|or|in)\b))")
_LOOP = re.compile(rf"\s+({WORD})\s*(?:in\b|∈)")
_PHRASES = {"truncated": ("ON", "truncated to"), "draw": ("LAW", "draw from"), "not": ("COMPARE", "∉")}
_ENDS_VALUE = frozenset({"NAME", "NUMBER", "TEXT", "NUMBERS", "CLOSE", "MARK"})
_STARTS_VALUE = frozenset({"NAME", "NUMBER", "CALL", "OPEN", "ROOT"})
_MATCHING = frozenset({"()", "[]", "{}", "[)", "(]", "||"})


class Token(NamedTuple):
    type: str
    text: str
    start: int
    end: int


class _Bracket(NamedTuple):
    token: Token
    called: str


class Lexer:
    """`is_call(name, bracket)` says whether a name before this bracket is called.

    The `yielding` words are not called in a statement that itself gives them a meaning.
    """

    def __init__(self, source: Source, is_call: Callable[[str, str], bool], yielding: Collection[str] = ()) -> None:
        self._yielding = yielding
        self.source = source
        self.is_call = is_call
        self.position = 0
        self.tokens: list[Token] = []
        self._open: list[_Bracket] = []
        self._in_law = False
        self._no_items_before = 0

    @property
    def finished(self) -> bool:
        return self.position >= len(self.source.text)

    def statement(self) -> list[Token]:
        """The next statement's tokens: none for an empty one, and a `NOTE` for a comment on a line of its own.

        A check's tokens stop at its `RELATION`, since its answer may be anything.
        """
        self.tokens, self._open, self._in_law = [], [], False
        while found := _TOKEN.match(self.source.text, self.position):
            kind = found.lastgroup or ""
            token = Token(kind, found[kind], *found.span(kind))
            self.position = token.end
            if kind == "comment":
                if not self.tokens and not self.source.text[found.start() - 1 : found.start()].strip("\n"):
                    return [token._replace(type="NOTE")]
            elif kind != "stop":
                self._read(token)
                if self.tokens[-1].type == "RELATION":
                    break
            elif not self._open:
                break
            elif token.text != "\n" or self.tokens[0].text == "check":
                raise self._unclosed()
        return self.tokens

    def _refuse(self, token: Token, cause: str, advice: str) -> BadSyntax:
        return BadSyntax(cause, advice, self.source.place(token))

    def _unclosed(self) -> BadSyntax:
        opening = self._open[-1].token
        return self._refuse(opening, f"this `{opening.text}` is never closed", "Add its closing bracket.")

    def _read(self, token: Token) -> None:
        text = token.text
        if token.type == "word":
            self._word(token)
        elif token.type == "phrase":
            self._add(token, *_PHRASES[text.split()[0]])
        elif token.type == "raised":
            self._raised(token)
        elif token.type == "text":
            self._add(token, "TEXT", unicodedata.normalize("NFC", text[1:-1]))
        elif token.type != "sign":
            self._add(token, token.type.upper(), text)
        elif found := self._single_quoted(token):
            self.position = found.end()
            self._add(token._replace(end=found.end()), "TEXT", unicodedata.normalize("NFC", found[0][1:-1]))
        elif text in SIGNS:
            self._sign(token, *SIGNS[text])
        else:
            shown = f"`{text}`" if text.isprintable() else f"the character U+{ord(text[0]):04X}"
            raise self._refuse(token, f"{shown} has no meaning here", MISTYPED.get(text, "Remove it."))

    def _single_quoted(self, token: Token) -> re.Match[str] | None:
        """The quotation that this sign opens. After a value, `'` is the opposite of an event."""
        if token.text != "'" or self._after_value:
            return None
        return _SINGLE_QUOTED.match(self.source.text, token.start)

    @property
    def _after_value(self) -> bool:
        return bool(self.tokens) and self.tokens[-1].type in _ENDS_VALUE

    @property
    def _indexes(self) -> bool:
        return self._after_value

    def _word(self, token: Token) -> None:
        word = token.text
        if word in SIGNS:
            return self._sign(token, *SIGNS[word])
        if not self.tokens and word in STATEMENTS:
            found = _LIKELIHOOD.match(self.source.text, token.end)
            if word == "observe" and found:
                self.position, word = found.end(), "observe likelihood"
            return self._add(token, "WORD", word)
        if word == "propto" and self.is_checking:
            return self._add(token, "RELATION", word)
        if word in ("density", "proportional") and self._expects_law:
            return self._add(token, "LAW", word)
        if word == "for" and self._may_loop and (loop := _LOOP.match(self.source.text, token.end)):
            self.position = loop.end()
            return self._add(token._replace(end=loop.end()), "FOR", plain_name(loop[1]))
        return self._name(token)

    @property
    def _may_loop(self) -> bool:
        """Whether `for j in` would repeat what stands before it. At the end of an answer it states a condition."""
        if not self._after_value:
            return False
        return bool(self._open) or self.tokens[0].text == "observe" or any(one.type == "BAR" for one in self.tokens)

    def _name(self, token: Token) -> None:
        word = token.text
        following = _TOKEN.match(self.source.text, token.end)
        bracket = following["sign"] if following else None
        name = word if (word, bracket) == ("Γ", "(") else plain_name(word)
        is_called = bracket in ("(", "[", "{") and self.is_call(name, bracket) and not self._is_local(name, token)
        self._add(token, "CALL" if is_called else "NAME", name)

    def _is_local(self, name: str, token: Token) -> bool:
        """Whether a word that yields is this statement's variable, index or action. In `det = det(A)` it is not yet."""
        if name not in self._yielding or self._expects_law:
            return False
        if any(one[:2] == ("NAME", name) for one in self.tokens[0 if self._in_law else 1 :]):
            return True
        is_decision = any(bracket.called in ("argmin", "argmax") for bracket in self._open)
        return is_decision and bool(re.compile(rf"[^\n;#]*\b{name}\b(?!\s*\()").match(self.source.text, token.end))

    @property
    def _expects_law(self) -> bool:
        if not self._in_law:
            return False
        return self.tokens[-1].type == "TILDE" or (self.tokens[-1].type == "PAIR" and self._called == "Mixture")

    @property
    def _called(self) -> str:
        return self._open[-1].called if self._open else ""

    @property
    def is_checking(self) -> bool:
        """Whether a check's relation could come next."""
        return not self._open and bool(self.tokens) and self.tokens[0][:2] == ("WORD", "check")

    def _raised(self, token: Token) -> None:
        """`x⁻²` is `x^(-2)`."""
        self._add(token, "POWER", "^")
        self._add(token, "OPEN", "(")
        for part in re.findall("[0-9]+|.", unicodedata.normalize("NFKC", token.text)):
            self._add(token, *SIGNS.get(part, ("NUMBER" if part.isdigit() else "NAME", part)))
        self._add(token, "CLOSE", ")")

    def _sign(self, token: Token, terminal: str, text: str) -> None:
        if self.is_checking and self._relates(text):
            return self._add(token, "RELATION", "propto" if text == "∝" else text)
        if terminal == "OPEN":
            self._opening(token, self.tokens[-1].text if self.tokens and self.tokens[-1].type == "CALL" else "")
            terminal = "INDEX" if text == "[" and self._indexes else terminal
        elif terminal == "CLOSE":
            self._closing(token)
        elif terminal == "COMMA" and self._open and self._open[-1].token.text == "[":
            self._add(token, terminal, text)
            return self._plain_items()
        elif terminal == "TILDE":
            self._in_law = True
        elif text == "∝" and self._expects_law:
            terminal, text = "LAW", "proportional"
        elif token.text == "=" and self._names_an_argument:
            terminal = "PAIR"
        return self._add(token, terminal, text)

    def _plain_items(self) -> None:
        """Take a long run of words in a list as one token, with the comma after each."""
        found = _PLAIN_ITEMS.match(self.source.text, self.position) if self.position >= self._no_items_before else None
        if found and SIGNS.keys().isdisjoint(found[0].replace(",", " ").split()):
            self.tokens.append(Token("ITEMS", found[0], *found.span()))
            self.position = found.end()
        elif found:
            self._no_items_before = found.end()

    def _relates(self, sign: str) -> bool:
        """Whether this sign ends a check's question; the `=` of `check x | y = 2 ~ ...` does not."""
        if sign not in ("=", "in"):
            return sign in ("≈", "~", "∝")
        if sign == "=" and self._is_in_condition_of_evidence:
            return not re.match("[^\n#;]*[=≈<>≤≥]", self.source.text[self.position : self.position + 1000])
        has_law = re.match("[^\n#;]*[~∼]", self.source.text[self.position : self.position + 1000])
        if sign == "in":
            return not has_law
        return not (has_law and any(token.type == "BAR" for token in outermost(self.tokens)))

    @property
    def _is_in_condition_of_evidence(self) -> bool:
        """Whether it has read `evidence | H`, whose `= 1` may still come before the check's own `=`."""
        outer = outermost(self.tokens)[1:]
        if [token.text for token in outer[:2]] != ["evidence", "|"]:
            return False
        signs = [token.type for token in outer if token.type in ("BAR", "COMMA", "AND", "COMPARE")]
        return signs[-1] != "COMPARE"

    @property
    def _names_an_argument(self) -> bool:
        if not self._in_law or not self._called[:1].isupper() or self._called in ("Point", "Mixture", "P"):
            return False
        return self.tokens[-1].type == "NAME" and self.tokens[-2].type in ("OPEN", "COMMA")

    def _opening(self, token: Token, called: str) -> None:
        self._open.append(_Bracket(token, called))
        if len(self._open) > limits.current().nesting:
            with located(self.source.place(token)):
                raise limits.exceeded("nesting", "this bracket")

    def _closing(self, token: Token) -> None:
        if not self._open:
            raise self._refuse(token, f"this `{token.text}` closes nothing", "Remove it, or add its opening bracket.")
        opening = self._open.pop().token
        if opening.text + token.text not in _MATCHING:
            raise self._refuse(token, f"this `{token.text}` does not match `{opening.text}`", "Pair the brackets up.")

    def _add(self, token: Token, terminal: str, text: str) -> None:
        token = Token(terminal, text, token.start, token.end)
        if terminal in _STARTS_VALUE and self._after_value:
            self._check_product(self.tokens[-1], token)
            self.tokens.append(Token("MUL", "", token.start, token.start))
        elif terminal == "NUMBER" and re.match("0[0-9]", text) and self.source.text[: token.start][-1:] == ",":
            raise self._refuse(token, "a comma separates items, so it cannot be part of a number", _NUMBER_ADVICE)
        self.tokens.append(token)

    def _check_product(self, left: Token, right: Token) -> None:
        """Refuse two values side by side, unless they can only be a product."""
        if self._open and "\n" in self.source.text[left.end : right.start] and self._open[-1].token.text != "(":
            raise self._refuse(right, "a comma is missing before this line", "End the line above with `,`.")
        if self._open and right.text in STATEMENTS and "\n" in self.source.text[left.end : right.start]:
            raise self._unclosed()
        pair = shortened(self.source.text[left.start : right.end])
        if left.text.endswith("%") and left.type == "NUMBER" and right.type != "OPEN":
            raise self._refuse(
                left, f"`{pair}` has two readings", "Write `*` after a percentage, or `mod` for a remainder."
            )
        if right.type == "NUMBER" and left.type not in ("CLOSE", "MARK"):
            advice = f"Put an operator or a comma between them.{' ' + _NUMBER_ADVICE if left.type == 'NUMBER' else ''}"
            raise self._refuse(right, f"nothing joins the two parts of `{pair}`", advice)
        signs = [token.type for token in self.tokens[-3:-1]]
        exponent = left.type == "NUMBER" and (signs[-1:] == ["POWER"] or signs == ["POWER", "ADD"])
        if exponent and right.type in ("NAME", "CALL") and left.end == right.start:
            start = self.tokens[-2].start if signs[-1] == "ADD" else left.start
            power, name = self.source.text[start : left.end], self.source.typed(right)
            readings = [
                self.source.rewritten(start, right.end, way) for way in (f"({power}*{name})", f"{power}*{name}")
            ]
            raise self._refuse(right, f"`{name}` may or may not be part of the exponent", two_readings(*readings))


_NUMBER_ADVICE = "Write a number without spaces or commas: `1000`, `0.05`."


def outermost(tokens: list[Token]) -> list[Token]:
    """The tokens that no bracket holds."""
    found, depth = [], 0
    for token in tokens:
        depth += token.type in ("OPEN", "INDEX")
        if not depth:
            found.append(token)
        depth -= token.type == "CLOSE"
    return found
