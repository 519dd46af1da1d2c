"""Writing a file, for the command and for Python alike. Nothing here needs sympy."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from exactbayes.errors import BadData

InputFile = Path | int
"""A file that was read: its path, or the descriptor of standard input."""


def check_target(path: str | os.PathLike[str], inputs: Iterable[InputFile]) -> None:
    """Refuse to write over a file that was read, by whatever link or spelling it is named."""
    for source in inputs:
        with suppress(OSError, ValueError):  # what does not exist cannot be lost
            target = os.path.realpath(path)
            if os.path.isfile(target) and os.path.samefile(target, source):
                name = source.name if isinstance(source, Path) else "standard input"
                raise BadData(f"writing {path} would destroy {name}, which is being read", "Give another file.")


def save(path: str | os.PathLike[str], content: bytes, inputs: Iterable[InputFile]) -> None:
    """Write the whole file or leave the old one as it was. `inputs` are the files that the content comes from."""
    check_target(path, inputs)
    try:
        _replace(Path(path), content)
    except (OSError, ValueError, RuntimeError) as error:  # the last is a loop of links
        advice = "Make its folder first" if isinstance(error, FileNotFoundError) else "Close it if it is open"
        cause = f"cannot write {path}: {getattr(error, 'strerror', error)}"
        raise BadData(cause, f"{advice}, or give another file.") from None


def _replace(path: Path, content: bytes) -> None:
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(content)  # a pipe or a device takes it; a folder or a locked file refuses
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.part")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
