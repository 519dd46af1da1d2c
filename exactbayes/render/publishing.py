"""Writing a handout to its file, for the command and for Python alike. Nothing here needs sympy.

GitHub shows no picture that is held inside a page, so `week3.md` gets files such as `week3-5e0c91ab.png` beside it.
Each is named for its contents, so a new figure never takes the place of another file.
"""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from exactbayes.errors import BadData, ExactBayesError
from exactbayes.render import compiling
from exactbayes.render.saving import InputFile, check_target, save

FORMS = {"tex": "latex", "pdf": "latex", "md": "markdown", "qmd": "markdown", "markdown": "markdown"}
"""What a handout is written in, by the ending of its file."""
_PICTURE = re.compile(r"^(!\[[^\]\n]*\])\(data:image/png;base64,([\w+/=]+)\)$", re.MULTILINE)


def form_for(path: Path, fragment: bool) -> str:
    """Refuses, before the long work, a PDF that cannot be made."""
    kind = path.suffix[1:].lower()
    if kind == "pdf":
        if fragment:
            raise BadData("a fragment has no preamble, so it makes no PDF", "Give a name that ends in .tex.")
        compiling.engine()
    return FORMS[kind]


def publish(path: Path, document: str, inputs: Sequence[InputFile]) -> str:
    """Write the handout, and return its text. If that fails, the folder stays as it was."""
    check_target(path, inputs)
    if path.suffix.lower() == ".pdf":
        save(path, compiling.pdf(document), inputs)
        return document
    pictures: dict[Path, bytes] = {}

    def linked(found: re.Match[str]) -> str:
        content = b64decode(found[2])
        name = f"{path.stem}-{sha256(content).hexdigest()[:8]}.png"
        pictures[path.with_name(name)] = content
        return f"{found[1]}({quote(name, errors='surrogateescape')})"

    document = _PICTURE.sub(linked, document)
    new = [file for file, content in pictures.items() if not _is_written(file, content)]
    written = []
    try:
        for file in new:
            save(file, pictures[file], inputs)
            written.append(file)
        save(path, document.encode(), inputs)
    except ExactBayesError:
        for file in written:
            file.unlink()
        raise
    return document


def _is_written(file: Path, content: bytes) -> bool:
    try:
        if not (file.exists() or file.is_symlink()):
            return False
        if file.is_file() and file.read_bytes() == content:
            return True
    except OSError as error:
        raise BadData(f"cannot write {file}: {error.strerror}", "Give the handout another name.") from None
    raise BadData(f"a figure would replace {file}, which holds something else", "Move that file, or rename it.")
