"""A user's text, and places in it."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import Protocol

from exactbayes import limits
from exactbayes.elaborate.names import shortened, two_readings
from exactbayes.errors import Place


class TextRange(Protocol):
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

    def place(self, stretch: TextRange) -> Place:
        return self.at(stretch.start, stretch.end)

    def typed(self, stretch: TextRange) -> str:
        """The stretch as it was typed, on one line and without its comments."""
        text = self.text[stretch.start : stretch.end]
        return re.sub(r'\s*(#[^\n"]*)?\n\s*', " ", text) if "\n" in text else text

    def quoted(self, stretch: TextRange) -> str:
        return f"`{shortened(self.typed(stretch))}`"

    def rewritten(self, start: int, end: int, replacement: str) -> str:
        """The line with one stretch replaced, to show what to write instead."""
        before = self.text[self.text.rfind("\n", 0, start) + 1 : start].lstrip()
        after = re.split("[\n#]", self.text[end : end + 200])[0].rstrip()
        return f"{before if len(before) < 100 else '...' + before[-60:]}{shortened(replacement, 200)}{shortened(after)}"

    def suggested(self, stretch: TextRange, *ways: str) -> str:
        """Advice that shows the line with this stretch written each way."""
        lines = [self.rewritten(stretch.start, stretch.end, way) for way in ways]
        return two_readings(*lines) if len(lines) > 1 else f"Write: {lines[0]}"
