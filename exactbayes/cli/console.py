"""The terminal, and the streams that a command prints to."""

from __future__ import annotations

import codecs
import io
import os
import shutil
import sys
from pathlib import Path

from exactbayes.errors import Place, printable

_PATIENCE = 1.5  # seconds of work before its progress is shown


def prepare_streams() -> None:
    """Write UTF-8 to files and pipes, where Windows would use its code page, unless the user has chosen otherwise.

    A stream that stays in another encoding shows something for every character.
    """
    codecs.register_error("exactbayes", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_kept = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_kept else "utf-8", errors="exactbayes")


def prepare_for_markup() -> None:
    """LaTeX and Markdown are UTF-8 in any case: pdflatex reads nothing else, and a stand-in would be a macro."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="exactbayes")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return "~" if character == "≈" else ascii(character)[1:-1], error.start + 1


def complain(error: Exception | str) -> None:
    sys.stdout.flush()
    print(error, file=sys.stderr, flush=True)


class Status:
    """One line of progress on a terminal, rubbed out before anything else is printed."""

    def __init__(self) -> None:
        self._shown = ""
        self._is_terminal = sys.stderr.isatty()

    def show(self, place: Place | None, doing: str, seconds: float) -> None:
        if self._is_terminal and seconds > _PATIENCE:
            where = f"{Path(place.file).name}:{place.line}: " if place else ""
            room = max(shutil.get_terminal_size().columns - 12, 8)  # a line that wraps cannot be rubbed out
            self._write(printable(f"{where}{doing or 'working'}")[:room] + f" ({seconds:.0f} s)")

    def clear(self) -> None:
        self._write("")

    def _write(self, text: str) -> None:
        if text != self._shown:
            old, self._shown = self._shown, text  # first, since Ctrl-C may come as soon as the line shows
            print(f"\r{' ' * len(old)}\r{text}", end="", file=sys.stderr, flush=True)
