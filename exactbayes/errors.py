"""One exception for each kind of refusal, and the place in a file that it points to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType
from typing import ClassVar


@dataclass(frozen=True)
class Place:
    """A stretch of one line of a file. Lines and columns count from 1."""

    file: str
    line: int
    source: str
    column: int = 1
    width: int = 1

    def excerpt(self) -> str:
        """The line with a caret under the stretch, cut to what a terminal shows."""
        start = max(0, self.column - 61)
        shown = printable(self.source[start : start + 110])
        indent = self.column - 1 - start
        carets = "^" * max(1, min(self.width, len(shown.rstrip()) - indent))
        gutter = " " * len(str(self.line))
        return f" {self.line} | {shown}\n {gutter} | {' ' * indent}{carets}"


def printable(text: str) -> str:
    """Blank out control characters, so that a user's text cannot drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


class Wording(str):
    """Words that show syntax. It is the problem language's wording, and holds Python's.

    `+` keeps both. An f-string keeps only the first.
    """

    python: str

    def __new__(cls, text: str, python: str = "") -> Wording:
        wording = super().__new__(cls, text)
        wording.python = python
        return wording

    def __add__(self, other: str) -> Wording:
        return Wording(str(self) + str(other), self.python + in_python(other))

    def __radd__(self, other: str) -> Wording:
        return Wording(other + str(self), other + self.python)


def in_python(words: str) -> str:
    """The words, for someone who wrote no problem file."""
    return words.python if isinstance(words, Wording) else words


class ExactBayesError(Exception):
    """A refusal: its cause, what to write instead, and where."""

    kind: ClassVar[str]
    code = ""
    """For a fault in how a problem is stated, its name in `elaborate.faults`, which is the same by either way in."""
    fields: Mapping[str, str] = MappingProxyType({})
    """What the words of such a fault were filled in with."""

    def __init__(self, cause: str, advice: str = "", place: Place | None = None) -> None:
        super().__init__(cause, advice, place)
        self.cause = cause
        self.advice = advice
        self.place = place

    @property
    def message(self) -> str:
        return f"{self.cause}\n{self.advice}" if self.advice else self.cause

    def reword(self, cause: str, advice: str) -> None:
        """Say the same refusal in other words."""
        self.cause, self.advice = cause, advice
        self.args = (cause, advice, self.place)

    def __str__(self) -> str:
        lines = [f"{self.kind}: {printable(self.cause)}"]
        if self.place:
            lines = [f"{printable(self.place.file)}:{self.place.line}: {lines[0]}", self.place.excerpt()]
        return "\n".join(lines + [f"  {printable(line)}" for line in self.advice.splitlines()])


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Give this place to any refusal that has none yet."""
    try:
        yield
    except ExactBayesError as error:
        error.place = error.place or place
        raise


class BadSyntax(ExactBayesError):
    kind = "syntax"


class UndefinedName(ExactBayesError):
    kind = "undefined-name"


class AmbiguousArgument(ExactBayesError):
    kind = "ambiguous-argument"


class InvalidDistribution(ExactBayesError):
    kind = "invalid-distribution"


class ImpossibleEvidence(ExactBayesError):
    kind = "impossible-evidence"


class ImproperPosterior(ExactBayesError):
    kind = "improper-posterior"


class Contradiction(ExactBayesError):
    kind = "contradiction"


class Undefined(ExactBayesError):
    kind = "undefined"


class BadData(ExactBayesError):
    kind = "data"


class Limit(ExactBayesError):
    kind = "limit"
    budget = ""
    """The field of `Limits` that was passed, if one was."""


class Unsupported(ExactBayesError):
    kind = "unsupported"
