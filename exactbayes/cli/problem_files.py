"""A problem file as a command names it. The parent makes one, and the worker reads and solves it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from exactbayes import limits
from exactbayes.errors import BadData
from exactbayes.files.text import decoded, load
from exactbayes.render.saving import InputFile

if TYPE_CHECKING:
    from exactbayes.language.problem import Heading, Prose, Stated
    from exactbayes.model.answers import Answer


@dataclass(frozen=True)
class Problem:
    name: str
    """The file `-` holds what was `piped` in."""
    piped: bytes
    encoding: str | None

    def source(self) -> tuple[str, str, Path | None, str | None]:
        """The arguments of `read`."""
        if self.name == "-":
            return decoded(self.piped, "standard input", self.encoding), "<stdin>", None, self.encoding
        path = Path(self.name)
        return load(path, self.encoding), self.name, path.parent, self.encoding

    def inputs(self, files: Iterable[Path]) -> list[InputFile]:
        """All that no output may replace, given the files that were read. Standard input may be a file too."""
        return [*files, 0 if self.name == "-" else Path(self.name)]

    def solved(self, hints: bool = False) -> Iterator[Heading | Prose | Stated | Answer]:
        from exactbayes.checking.run import results
        from exactbayes.language.problem import read

        entries = read(*self.source())
        if hints:
            from exactbayes.checking.spoilers import hinted_results

            return hinted_results(entries)
        return results(entries)


def problems(names: list[str], encoding: str | None) -> list[Problem]:
    piped = _standard_input() if "-" in names else b""  # only the parent can read it
    return [Problem(name, piped if name == "-" else b"", encoding) for name in names]


def _standard_input() -> bytes:
    if sys.stdin is None:
        raise BadData("standard input is closed", "Name a file instead of `-`.")
    data: bytes = sys.stdin.buffer.read(min(limits.current().characters + 1, 2**31))
    limits.check("characters", len(data), "standard input")
    return data
