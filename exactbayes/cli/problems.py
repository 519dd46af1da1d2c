"""Reading and solving a problem file inside the worker."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from exactbayes.checking.run import results
from exactbayes.language.problem import Entry, Heading, Prose, Stated, load, read
from exactbayes.language.source import decoded
from exactbayes.model.answers import Answer


def entries(name: str, piped: bytes) -> Iterator[Entry]:
    """The statements of a file. The file `-` holds what was piped in."""
    if name == "-":
        return read(decoded(piped, "standard input"), "<stdin>")
    return read(load(Path(name)), name, Path(name).parent)


def solved(name: str, piped: bytes) -> Iterator[Heading | Prose | Stated | Answer]:
    return results(entries(name, piped))
