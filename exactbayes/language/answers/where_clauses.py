"""An answer's own letters: `Gamma(a_n, rate=b_n) where a_n = a + s, b_n = b + n`.

Each letter gives way to its definition in brackets before the answer is read, in plain text and in LaTeX alike.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from exactbayes.errors import BadSyntax

_WHERE = r"\\text\{ ?where ?\}(?:\\[ ,;])?|\bwhere\b"
_NAME = r"(?:\\bar ?\{\\?[a-zA-Z]+\}|\\?[^\W\d]\w*(?:(?<=_)\{\w+\})?)"
_SQUARE = r"\^2|\^\{2\}|²"
_DEFINITION = re.compile(rf"\s*({_NAME})({_SQUARE})?\s*=(?!=)(.*)", re.DOTALL)
_JOINT = re.compile(rf"[(\[{{]|[)\]}}]|(?:{_WHERE}|[,;]|\band\b)(?=\s*{_NAME}(?:{_SQUARE})?\s*=)")
_FRAMES = re.compile(
    r"\$+|(?<!\\)\\[()\[\]]|\\(?:begin|end)\{aligned\}|(?:\\\\|\\cr)\s*&\s*\\q?quad|&(?=\s*(?:=|\\sim))"
)
"""What sets LaTeX apart from prose, or spreads it over lines."""
_PROVISO = re.compile(r"\bprovided that\b.*", re.DOTALL)
_LONGEST = 20_000  # characters, since each letter may double the length


def without_where(answer: str) -> str:
    """As it is, unless `where` and definitions follow it."""
    if "where" not in answer:
        return answer
    proviso = found[0] if (found := _PROVISO.search(answer)) else ""
    joined, frames = _FRAMES.subn(" ", answer.removesuffix(proviso))
    claim, *rest = re.split(_WHERE, joined.replace("_ {", "_{"), maxsplit=1)
    if not (rest and _DEFINITION.match(rest[0])):
        return answer
    values: dict[str, str] = {}
    for name, square, value in (
        found.groups("") for clause in _clauses(rest[0]) if (found := _DEFINITION.match(clause))
    ):
        if name in values:
            raise BadSyntax(f"`{name}` is defined twice", "Keep one definition.")
        if not (value := value.strip().rstrip(",;.")):
            raise BadSyntax(f"`{name}` has no value", "Finish its definition.")
        values[name + square] = f"({value})"
        if square:
            values[name] = rf"\sqrt{{{value}}}" if "{" in square else f"sqrt({value})"
    claim = _spelt_out(claim.strip().rstrip(","), values)
    return f"${claim}$ {proviso}" if frames else f"{claim} {proviso}"


def _clauses(text: str) -> Iterator[str]:
    depth = start = 0
    for found in _JOINT.finditer(text):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if not depth and found[0] not in ")]}":
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]


def _spelt_out(text: str, values: dict[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, square = found.groups("")
        if text[found.end() :].startswith("="):  # the keyword of an argument
            return found[0]
        return values.get(name + square) or values.get(name, name) + square

    for _ in range(len(values) + 1):
        text, before = re.sub(rf"({_NAME})((?:{_SQUARE})(?![\d.]))?", value, text), text
        if text == before:
            return text
        if len(text) > _LONGEST:
            break
    raise BadSyntax("its letters are defined by themselves, or are too many", "Define each in the problem's names.")
