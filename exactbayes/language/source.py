"""A user's text, and places in it."""

from __future__ import annotations

import re
from bisect import bisect_right
from pathlib import Path
from typing import Protocol

from exactbayes import limits
from exactbayes.errors import BadData, Place

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Stretch(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class Source:
    def __init__(self, text: str, file: str = "<text>") -> None:
        limits.check("characters", len(text), "the text")
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self.file = file
        self._lines = self.text.split("\n")
        self._starts = [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def at(self, start: int, end: int) -> Place:
        line = bisect_right(self._starts, start) - 1
        return Place(self.file, line + 1, self._lines[line], start - self._starts[line] + 1, max(1, end - start))

    def place(self, stretch: Stretch) -> Place:
        return self.at(stretch.start, stretch.end)

    def typed(self, stretch: Stretch) -> str:
        """The stretch as it was typed, on one line and without its comments."""
        text = self.text[stretch.start : stretch.end]
        return re.sub(r'\s*(#[^\n"]*)?\n\s*', " ", text) if "\n" in text else text

    def quoted(self, stretch: Stretch) -> str:
        return f"`{shortened(self.typed(stretch))}`"

    def rewritten(self, start: int, end: int, replacement: str) -> str:
        """The line with one stretch replaced, to show what to write instead."""
        before = self.text[self.text.rfind("\n", 0, start) + 1 : start].lstrip()
        after = re.split("[\n#]", self.text[end : end + 200])[0].rstrip()
        return f"{before if len(before) < 100 else '...' + before[-60:]}{shortened(replacement, 200)}{shortened(after)}"


def shortened(text: str, width: int = 80) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def load(path: Path) -> str:
    return decoded(contents(path), str(path))


def decoded(data: bytes, file: str) -> str:
    """Text in UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    if data.startswith(b"{\\rtf"):
        raise BadData(f"{file} is rich text", "Save it as plain text; in TextEdit, choose Format, Make Plain Text.")
    # Mathematics looks like noise to a detector, so every reading is kept and the strictest encoding wins.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if 0 in data[:2]:
        raise BadData(f"{file} is not text, or is UTF-16 with no byte-order mark", "Save it as plain text, in UTF-8.")
    if not readings:
        raise BadData(f"{file} is not a text file", "Save it as plain text, in UTF-8.")
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))


def contents(path: Path) -> bytes:
    """A file's bytes, or a refusal that says why not."""
    try:
        if path.is_dir():
            raise BadData(f"{path} is a folder, not a file", "Name a file inside it.")
        with path.open("rb") as stream:
            data = stream.read(limits.current().characters + 1)
    except FileNotFoundError:
        raise BadData(f"there is no file {path}", "Check its name and its folder.") from None
    except (OSError, ValueError) as error:
        raise BadData(
            f"cannot read {path}: {getattr(error, 'strerror', error)}", "Check its name and its permissions."
        ) from None
    limits.check("characters", len(data), f"the file {path}")
    return data
