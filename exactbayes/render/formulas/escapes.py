"""Keeping a user's text as text in LaTeX and Markdown."""

from __future__ import annotations

import re
import unicodedata
from itertools import accumulate, groupby

from exactbayes.errors import printable


def _macro_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return name.capitalize() if letter.isupper() else name


GREEK = {_macro_name(letter): letter for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
"""Each letter that LaTeX has a macro for, by its name."""

_SIGNS = "≈approx ≤le ≥ge ≠ne ∞infty ∩cap ∪cup ¬neg ∼sim ∝propto ×times ·cdot ±pm →to ∈in √surd"
# In mathematics, because MathJax reads no macro inside \text and LaTeX's default font lacks some of these.
_IN_MATHS = (
    {entry[0]: f"\\{entry[1:]}" for entry in _SIGNS.split()}
    | {letter: f"\\{name}" for name, letter in GREEK.items()}
    | {"\\": r"\backslash", "~": r"\sim", "^": r"\hat{\ }", "<": "<", ">": ">", "|": r"\vert", "−": "-"}
)
_ESCAPED = "_%&#${}"
_IN_TEXT = (
    {sign: f"\\{sign}" for sign in _ESCAPED}
    | {sign: f"${macro}$" for sign, macro in _IN_MATHS.items()}
    | {"^": r"\^{}", "[": "{[}", "*": "{*}", "`": "{`}", "$": r"$\$$"}
)
# Pandoc's rule, so that "$5 or $6" stays text: no space inside either dollar sign, and no digit after the second.
_MATHS = re.compile(r"((?<!\\)\$\$[^$]+\$\$|(?<!\\)\$(?![\s$])(?:\\.|[^$\\])+(?<!\s)\$(?!\d))")


def maths_text(text: str, font: str = "text") -> str:
    """Text for use inside mathematics, in a form that LaTeX, KaTeX and MathJax all read."""
    parts = []
    for is_special, run in groupby(printable(text), lambda c: c in _IN_MATHS or c in _ESCAPED):
        if is_special:
            parts += [f"{{{_IN_MATHS[c]}}}" if c in _IN_MATHS else f"\\{c}" for c in run]
        else:
            parts.append(f"\\{font}{{{unicodedata.normalize('NFC', ''.join(run))}}}")
    return "".join(parts) or "{}"


def latex_text(text: str) -> str:
    """Text for a LaTeX paragraph, heading or table cell."""
    quoted = re.sub(r'(?<![^\s(\[])"(?=\S)', "“", unicodedata.normalize("NFC", printable(text))).replace('"', "”")
    return "".join(_IN_TEXT.get(c, c) for c in quoted)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|$#&~]", r"\\\g<0>", printable(text))
    return re.sub(r"^(\s*\d*)([-+=]|(?<=\d)[.)](?= ))", r"\1\\\2", escaped)


def prose(text: str, markdown: bool) -> str:
    """An author's paragraph or heading, in which only `$...$` is mathematics."""
    parts = []
    for place, part in enumerate(_MATHS.split(printable(text))):
        depths = list(accumulate({"{": 1, "}": -1}.get(c, 0) for c in re.sub(r"\\.", "  ", part)))
        if place % 2 and min(depths) == depths[-1] == 0:
            parts.append(re.sub(r"(?<!\\)[%#]|[^ -~]", lambda c: _in_maths(c[0]), part))
        else:
            part = part.replace("\\$", "$")
            parts.append(markdown_text(part) if markdown else latex_text(part))
    return "".join(parts)


def _in_maths(character: str) -> str:
    return f"{_IN_MATHS[character]} " if character in _IN_MATHS else maths_text(character)


def stand_ins(document: str) -> str:
    """Preamble lines that let pdflatex show, by its code, each character that its default fonts lack."""
    lacking = sorted({c for c in document if not c.isascii() and not _has_glyph(c)})
    lines = "".join(f"  \\DeclareUnicodeCharacter{{{ord(c):04X}}}{{[U+{ord(c):04X}]}}\n" for c in lacking)
    return f"\\ifdefined\\DeclareUnicodeCharacter\n{lines}\\fi\n" if lacking else ""


def _has_glyph(character: str) -> bool:
    parts = unicodedata.normalize("NFD", character)
    is_accented = ord(character) < 0x180 and parts[0].isascii() and "\N{COMBINING OGONEK}" not in parts
    return is_accented or character in "ßæÆœŒøØłŁı¡¿–—‘’“”…§£°"
