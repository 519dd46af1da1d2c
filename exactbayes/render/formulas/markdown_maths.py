r"""Formulas spelt so that GitHub shows them, as KaTeX and MathJax do.

GitHub reads a page as Markdown first, and looks for mathematics in what is left. So a formula must hold nothing that
Markdown would change: `\{a\}_{i}\,b` is written `\lbrace a\rbrace_{i}\thinspace b`. All formulas in Markdown come
through here, the authors' own among them.
"""

from __future__ import annotations

import re

from exactbayes.render.formulas.escapes import maths_text

_SPELLINGS = {
    r"\,": r"\thinspace",
    r"\!": r"\negthinspace",
    r"\:": r"\ ",
    r"\;": r"\ ",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    r"\|": r"\Vert",
    r"\_": r"\underline{\ \ }",
    r"\operatorname": r"\mathrm",
    r"\operatorname*": r"\mathop",
    "*": r"\ast",
    "~": r"\ ",
    "`": r"\text{‘}",
    # No spelling of these survives both Markdown and TeX, so their full-width forms stand in.
    **{f"\\{sign}": rf"\text{{{chr(ord(sign) + 0xFEE0)}}}" for sign in "%#&$"},
}
_TOKEN = re.compile(r"\\operatorname\*|\\[a-zA-Z]+|\\.|.", re.DOTALL)
_TEXT = re.compile(r"\\(text[a-z]{0,2})\{([^{}\\]*\*[^{}\\]*)\}")
# What would start emphasis, a tag, an entity, a link or one of Quarto's shortcodes. A space is nothing to TeX.
_OPENING = re.compile(r"(?<![a-zA-Z0-9])_(?! )|<(?! )|&(?=\w+;)|\](?=\()|:(?=//)|www(?=\.)|@|\{(?=\{<)")
_ROW_END = re.compile(r"\\\\(?:\[[\d.]+[a-z]{2}\])?\s*")
_RUN = re.compile(r"((?:\\.|[^$\\])*)(?:\$((?:\\.|[^$\\])+)\$)?", re.DOTALL)


def _respelt(source: str) -> str:
    source = _TEXT.sub(lambda text: "{*}".join(rf"\{text[1]}{{{run}}}" for run in text[2].split("*")), source)
    tokens = _TOKEN.findall(source)
    spelt = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        new = _SPELLINGS.get(token, token)
        spelt.append(f"{new} " if new != token and new[-1].isalpha() and following.isalnum() else new)
    return _OPENING.sub(r"\g<0> ", "".join(spelt))


def displayed(source: str) -> str:
    """The formula as a paragraph of its own."""
    rows = _ROW_END.sub("\\\\\\\\\n", _respelt(source)).strip("\n")
    rows = re.sub(r"(?m)^ *(?=[-+=>]+(?: |$)|>|\d+[.)](?: |$))", "{}", rows)  # or it starts a list or a quotation
    return f"$$\n{rows}\n$$"


def _inline(source: str) -> str:
    spelt = _ROW_END.sub(r"\\cr ", _respelt(source)).replace("|", r"\vert{}").lstrip()  # a bar would end a cell
    return f"${spelt}{{}}$" if spelt.endswith(" ") else f"${spelt}$"


def line(markdown: str) -> str:
    """Escaped text with formulas between `$` signs.

    GitHub sees a formula only after a space or `(`, and not before a letter, so what touches one goes inside it.
    """
    texts, formulas = [""], list[str]()
    for text, formula in _RUN.findall(markdown):
        if formulas and not texts[-1] and (suffix := re.match(r"[^\W_]+", text)):
            formulas[-1], text = formulas[-1] + maths_text(suffix[0]), text[suffix.end() :]
        touching = re.split(r"[ (]", text)[-1] if formula else ""
        texts[-1] += text.removesuffix(touching)
        if touching:
            formula = maths_text(re.sub(r"\\(.)", r"\1", touching)) + formula
        if formula and formulas and not texts[-1]:
            formulas[-1] += f" {formula}"
        elif formula:
            formulas.append(formula)
            texts.append("")
    return texts[0] + "".join(_inline(formula) + text for formula, text in zip(formulas, texts[1:], strict=True))
