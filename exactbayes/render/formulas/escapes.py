"""Keeping a user's text as text in LaTeX and Markdown."""

from __future__ import annotations

import re
import unicodedata
from itertools import groupby

from exactbayes.errors import printable


def _macro_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return name.capitalize() if letter.isupper() else name


GREEK = {_macro_name(letter): letter for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
"""Each letter that LaTeX has a macro for, by its name."""

_SIGNS = "≈approx ≤le ≥ge ≠ne ∞infty ∩cap ∪cup ¬neg ∼sim ∝propto ×times ·cdot ±pm →to ∈in √surd"
# In mathematics, because MathJax reads no macro inside \text and LaTeX's default font lacks some of these.
IN_MATHS = (
    {entry[0]: f"\\{entry[1:]}" for entry in _SIGNS.split()}
    | {letter: f"\\{name}" for name, letter in GREEK.items()}
    | {"\\": r"\backslash", "~": r"\sim", "^": r"\hat{\ }", "<": "<", ">": ">", "|": r"\vert", "−": "-"}
)
_ESCAPED = "_%&#${}"
_IN_TEXT = (
    {sign: f"\\{sign}" for sign in _ESCAPED}
    | {sign: f"${macro}$" for sign, macro in IN_MATHS.items()}
    | {"^": r"\^{}", "[": "{[}", "*": "{*}", "`": "{`}", "$": r"$\$$"}
)
_UNBROKEN_SPACES = "\u00a0\u202f"


def visible(text: str) -> str:
    """Without control characters, but with the no-break spaces that French puts inside its quotation marks."""
    kept = (c if c in _UNBROKEN_SPACES else printable(c) for c in text.replace("\N{SOFT HYPHEN}", ""))
    return unicodedata.normalize("NFC", "".join(kept))


def maths_text(text: str, font: str = "text") -> str:
    """Text for use inside mathematics, in a form that LaTeX, KaTeX and MathJax all read."""
    parts = []
    for is_special, run in groupby(printable(text), lambda c: c in IN_MATHS or c in _ESCAPED):
        if is_special:
            parts += [f"{{{IN_MATHS[c]}}}" if c in IN_MATHS else f"\\{c}" for c in run]
        else:
            parts.append(f"\\{font}{{{unicodedata.normalize('NFC', ''.join(run))}}}")
    return "".join(parts) or "{}"


def latex_text(text: str) -> str:
    """Text for a LaTeX paragraph, heading or table cell."""
    quoted = re.sub(r'(?<![^\s(\[])"(?=\S)', "“", visible(text)).replace('"', "”")
    escaped = "".join("~" if c in _UNBROKEN_SPACES else _IN_TEXT.get(c, c) for c in quoted)
    return re.sub(r"(?<=[!?‘“])(?=[‘“])|(?<=’)(?=[’”])|(?<=,)(?=,)", r"\\mbox{}", escaped)  # TeX would make ¿ of ?‘


def markdown_text(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|$#&~]", r"\\\g<0>", visible(text))
    return re.sub(r"^(\s*\d*)([-+=]|(?<=\d)[.)](?= ))", r"\1\\\2", escaped)


def font_lines(document: str) -> str:
    """Preamble lines for pdflatex: fonts with the letters that its default ones lack, and codes for all others."""
    unusual = sorted({c for c in document if not c.isascii()})
    if not unusual:
        return ""
    lines = [r"\usepackage[T1]{fontenc}", r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}"] * _needs_t1(document)
    lines += [rf"\DeclareUnicodeCharacter{{{ord(c):04X}}}{{[U+{ord(c):04X}]}}" for c in unusual if not has_glyph(c)]
    return "\\ifdefined\\pdftexversion\n" + "".join(f"  {line}\n" for line in lines) + "\\fi\n" if lines else ""


def needs(packages: str, body: str) -> str:
    """The comment that opens a file for `\\input`."""
    fonts = ", \\usepackage[T1]{fontenc}" if _needs_t1(body) else ""
    return f"% Needs \\usepackage{{{packages}}}{fonts} and \\pgfplotsset{{compat=1.16}}.\n"


def _needs_t1(document: str) -> bool:
    """Whether pdflatex needs its European fonts, which are bitmaps unless Latin Modern is installed."""
    return any(has_glyph(c) and not _has_default_glyph(c) for c in set(document))


def has_glyph(character: str) -> bool:
    """Whether pdflatex can set it in the T1 encoding."""
    is_latin = character < "\u0180" and character not in "ĦħĸĿŀŉŦŧſ"
    return is_latin or character in "ȘșȚțǍǎǏǐǑǒǓǔǦǧǨǩǪǫǴǵȲȳẞ–—‘’‚“”„‹›…†‡•‰€™№"


def _has_default_glyph(character: str) -> bool:
    parts = unicodedata.normalize("NFD", character)
    return (parts[0].isascii() and "\N{COMBINING OGONEK}" not in parts) or character in "ßæÆœŒøØłŁı¡¿–—‘’“”…§£°"
