"""Reading and solving a problem file inside the worker."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exactbayes import progress
from exactbayes.checking.run import results
from exactbayes.language.problem import load, read


def entries(name: str, piped: bytes) -> Iterator[Any]:
    """The file's statements, each reported as it is reached. The file `-` holds what was piped in."""
    text, file = (piped.decode("utf-8-sig"), "<stdin>") if name == "-" else (load(Path(name)), name)
    for entry in read(text, file, Path(name).parent):
        progress.reached(getattr(entry, "place", None))
        yield entry


def solved(name: str, piped: bytes) -> Iterator[Any]:
    return results(entries(name, piped))
