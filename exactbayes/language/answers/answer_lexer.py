"""An answer's tokens: those of the language, and the looser ways in which people write by hand."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from exactbayes.elaborate.arithmetic import FUNCTIONS
from exactbayes.elaborate.names import ALIASES, plain_name
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import BadSyntax
from exactbayes.language import call_trees
from exactbayes.language.answers.informal import CALLED
from exactbayes.language.answers.latex_input import takes_index
from exactbayes.language.grammar.lexer import Lexer, Token, outermost
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.words import SIGNS
from exactbayes.language.question_trees import ASKS

_FAMILIES = {name.lower(): name for name in call_trees.LAWS if len(name) > 1} | {
    "γ": "Gamma",
    "be": "Beta",
    "ga": "Gamma",
}
_JOINTS = {
    "propto": ("COMPARE", "∝"), "from": ("COMPARE", "from"), "for": ("FOR", "for"),
    "to": ("DOTS", "to"), "odds_against": ("DOTS", "against"),
}  # fmt: skip
MISPLACED_MARGIN = (
    "`±`, also written `+-`, stands only between the centre and the margin of an interval",
    "For one value, leave the margin out; to add a negative number, write `a - b`.",
)
_ARRAYS = ("sorted", "inverse", "transpose")
_ORDER = ("<", "<=", ">", ">=", "in")


class StepTokens(NamedTuple):
    relation: str
    tokens: list[Token]


class AnswerLexer(Lexer):
    def __init__(self, source: Source, scope: Scope, wants_law: bool) -> None:
        super().__init__(source, self._is_call)
        self.scope, self.wants_law = scope, wants_law

    def links(self, relation: str, is_heading: Callable[[list[Token]], bool]) -> tuple[list[StepTokens], list[Token]]:
        """Each term with the sign before it, and the condition that follows the last, as in `for x > 0`."""
        tokens = self.statement()
        if not self.finished:
            raise BadSyntax("`;` has no meaning in an answer", "Join steps with `=`, and separate items with `,`.")
        if not tokens or tokens[0].type == "NOTE":
            raise BadSyntax("there is no answer")
        tokens, condition = _without_condition(tokens)
        outer = outermost(tokens)
        # An `=` before `~` joins no steps if it is part of the question, as in `x | y = 2 ~ ...` or `x = 0 ~ ...`.
        heading = next((token.start for token in outer if token.type == "TILDE"), 0)
        is_given = any(token.type == "BAR" and token.start < heading for token in outer)
        if heading and not is_given and not is_heading([token for token in tokens if token.start < heading]):
            heading = 0
        signs, choosing = set(), 0
        for token in outer:
            choosing += (token.type == "IF") - (token.type == "ELSE")
            is_sign = token.type == "TILDE" or (token.type == "COMPARE" and token.text in ("=", "≈", "∝"))
            if is_sign and not choosing and token.start >= heading:
                signs.add(token)
        links = [StepTokens(relation, [])]
        for token in tokens:
            if token in signs:
                links.append(StepTokens("propto" if token.text == "∝" else token.text, []))
            else:
                links[-1].tokens.append(token)
        links = links if links[0].tokens else links[1:]
        if not links or not all(link.tokens for link in links):
            raise BadSyntax("a term is missing beside `=`", "Finish the answer.")
        return links, condition

    def _is_call(self, name: str, bracket: str) -> bool:
        if name in self.scope.names:
            return bracket == "(" and call_trees.is_call(self.scope, name, bracket)
        return name in FUNCTIONS or name in ("min", "max") or call_trees.is_call(self.scope, name, bracket)

    @property
    def _expects_law(self) -> bool:
        if self._open:
            return self.tokens[-1].type == "PAIR" and self._called == "Mixture"
        return self.wants_law and (not self.tokens or self.tokens[-1].text in ("=", "≈", "~", "∝"))

    @property
    def _names_an_argument(self) -> bool:
        is_family = self._called in call_trees.LAWS and self._called not in ("Point", "Mixture")
        return is_family and self.tokens[-1].type == "NAME" and self.tokens[-2].type in ("OPEN", "COMMA")

    @property
    def _indexes(self) -> bool:
        """Whether a square bracket here opens an index. Otherwise it only groups."""
        if not self._after_value:
            return False
        if self.tokens[-1].type != "NAME":
            return self.tokens[-1].text == "}" or self._closed in ("INDEX", "LIST", "ARRAY") or self._picks_an_entry
        return takes_index(self.tokens[-1].text, self.scope)

    @property
    def _picks_an_entry(self) -> bool:
        """Whether this is the `[1]` of `(x - m)[1]`, in a problem that has matrix symbols."""
        has_matrices = any(isinstance(meaning, sp.MatrixExpr) for meaning in self.scope.names.values())
        return has_matrices and bool(re.match(r"\d+(, ?\d+)?\]", self.source.text[self.position :]))

    @property
    def _closed(self) -> str:
        """What the last token closed."""
        depth, commas, has_product = 0, 0, False
        for place, token in reversed(list(enumerate(self.tokens))):
            depth += (token.type == "CLOSE") - (token.type in ("OPEN", "INDEX"))
            commas += depth == 1 and token.type == "COMMA"
            has_product |= depth == 1 and token.text == "@"
            if not depth:
                before = self.tokens[place - 1] if place else token
                gives_array = before.text in _ARRAYS if before.type == "CALL" else has_product
                if gives_array:
                    return "ARRAY"
                return "LIST" if commas and token.text == "[" else token.type
        return ""

    def _read(self, token: Token) -> None:
        if token.text == "..." and self.tokens and self.tokens[-1].type == "NUMBER":
            number = self.tokens[-1]
            if not number.text.isascii() or number.text.endswith("..."):
                raise self._refuse(token, "dots follow only the digits of a decimal", "Remove them.")
            self.tokens[-1] = number._replace(text=f"{number.text}...", end=token.end)
        elif token.text == "∝":
            self._add(token, "COMPARE", "∝")
        elif token.text == "±" and (self._open or not self._after_value):
            raise self._refuse(token, *MISPLACED_MARGIN)
        elif token.text == "±":
            self._add(token, "DOTS", "±")
        elif token.text == "?":
            raise self._refuse(token, "`?` is no part of an answer", "Give a value, with no question mark.")
        elif token.text == "|" and self._open and self._open[-1].token.text == "|" and self._after_value:
            self._closing(token)
            self._add(token, "CLOSE", ")")
        elif token.text == "|" and self._opens_absolute_value(token):
            self._add(token, "CALL", "abs")
            self._opening(token, "abs")
            self._add(token, "OPEN", "(")
        else:
            super()._read(token)

    def _opens_absolute_value(self, bar: Token) -> bool:
        if not self._after_value:
            return True
        if self._called in ASKS:
            return False
        depth = 0
        for character in self.source.text[bar.end :]:
            depth += (character in "([{") - (character in ")]}")
            if depth < 0 or (not depth and character in "|=~"):
                return character == "|"
        return False

    def _word(self, token: Token) -> None:
        word, rest = token.text, self.source.text[token.end : token.end + 500].lstrip()
        is_free = plain_name(word) not in self.scope.names and word not in self.scope.labels
        family = _FAMILIES.get(unicodedata.normalize("NFKC", word).lower()) or ALIASES.get(word, word)
        is_normal = word == "N" and "," in rest
        if self._expects_law and family in call_trees.LAWS and rest[:1] in ("(", "{") and (is_free or is_normal):
            return self._add(token, "CALL", family or "")
        if word in SIGNS:
            return self._sign(token, *SIGNS[word])
        if word == "for" and self._open:  # as in a summary
            return super()._word(token)
        if is_free and word in _JOINTS:
            return self._add(token, *_JOINTS[word])
        if is_free and word in CALLED and rest[:1] == "(":
            return self._add(token, "CALL", CALLED[word])
        if word in ("density", "proportional") and self._expects_law and not _is_question(word, rest):
            return self._add(token, "LAW", word)
        return self._name(token)


def _is_question(word: str, rest: str) -> bool:
    return word == "density" and rest[:1] == "(" and " on " not in rest


def _without_condition(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    outer = outermost(tokens)
    for position, token in enumerate(outer):
        later = [other for other in outer[position + 1 :] if other.type != "COMMA"] if token.type == "COMMA" else []
        bounds = any(other.text in _ORDER or other.type == "DOTS" for other in later)
        is_bound = bounds and any(other.type == "NAME" for other in later)
        is_range = token[:2] == ("ON", "on") and not any(other.type == "LAW" for other in outer)
        if token.type == "FOR" or is_range or (is_bound and not any(other.type == "PAIR" for other in outer)):
            cut = tokens.index(token)
            condition = tokens[cut:] if is_range else tokens[cut + 1 :]
            return tokens[:cut], condition[1:] if condition and condition[0].type == "FOR" else condition
    return tokens, []
