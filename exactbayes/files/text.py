"""A file's bytes, and its text. Nothing here needs sympy, so a command can check its options with it."""

from __future__ import annotations

import codecs
import re
import warnings
from pathlib import Path

from exactbayes import limits
from exactbayes.errors import BadData, printable

_NAME_IT = 'name its encoding, as in --encoding cp1250, or `encoding="cp1250"` in Python'


def load(path: Path, encoding: str | None = None) -> str:
    return decoded(contents(path), str(path), encoding)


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
        cause = f"cannot read {path}: {getattr(error, 'strerror', error)}"
        raise BadData(cause, "Check its name and its permissions.") from None
    limits.check("characters", len(data), f"the file {path}")
    return data


def decoded(data: bytes, file: str, encoding: str | None = None) -> str:
    """Text in UTF-8, or in UTF-16 by its mark, or else in `encoding`. Without one it is Windows-1252, with a warning.

    One run may read files from several hands, so `encoding` does not override the two that show themselves.
    """
    check_encoding(encoding)
    if data.startswith(b"{\\rtf"):
        raise BadData(f"{file} is rich text", "Save it as plain text; in TextEdit, choose Format, Make Plain Text.")
    if data.startswith(b"PK\x03\x04"):
        raise BadData(f"{file} is a workbook or an archive, not text", "End a workbook's name with .xlsx.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _text(data, file, "UTF-16")
    is_wide = bool(encoding) and 0 in data  # UTF-16 with no mark may be valid UTF-8 too
    if data.startswith(codecs.BOM_UTF8) or (_is_utf_8(data) and not is_wide):
        return _text(data, file, "UTF-8")
    text = _text(data, file, encoding or "Windows-1252")
    if not encoding:
        warnings.warn(_guessed(text, file), UnicodeWarning, stacklevel=2)
    return text


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        advice = "Give one such as cp1250, cp1251, mac-roman, latin-1, shift-jis or gbk."
        raise BadData(f"no encoding of text is called {encoding!r}", advice) from None


def _is_utf_8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _text(data: bytes, file: str, encoding: str) -> str:
    advice = f"Save it as plain text in UTF-8, or {_NAME_IT}."
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line = len((data[: getattr(error, "start", 0)] + b".").splitlines())
        raise BadData(f"{file} is not a text file in {encoding}: line {line} cannot be read", advice) from None
    if "\0" in text[:2]:
        raise BadData(f"{file} is not text, or is UTF-16 with no byte-order mark", advice)
    return text.removeprefix("\ufeff")


def _guessed(text: str, file: str) -> str:
    """The warning, with a word to judge the reading by. A sign counts too: the Polish `ł` comes out as `³`."""
    sample = re.search(r"[^\W\x00-\x7f]", text) or re.search(r"[^\x00-\x7f]", text)
    assert sample
    before, after = text[: sample.start()], text[sample.start() : sample.start() + 20]
    word = re.split(r'[ \t\r\n,;"]', before[-20:])[-1] + re.split(r'[ \t\r\n,;"]', after)[0]
    line = len(re.findall(r"\r\n?|\n", before)) + 1
    return printable(
        f"{file} is not UTF-8, so it was read as Windows-1252, in which line {line} has `{word}`. "
        f"If that is wrong, {_NAME_IT}."
    )
