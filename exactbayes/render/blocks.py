"""An answer's sentences, equations and tables, and how each of the three outputs sets them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from exactbayes.errors import printable
from exactbayes.render import forms as f
from exactbayes.render.escapes import latex_text, markdown_text
from exactbayes.render.forms import Form
from exactbayes.render.latex import SIGNS, latex
from exactbayes.render.text import text

Part = str | Form
"""Prose, or mathematics."""


class Sentence:
    def __init__(self, *parts: Part) -> None:
        self.parts = parts


class Aside(Sentence):
    """Advice on using the command. In a document it is a comment."""


@dataclass(eq=False)
class Equation:
    """`left`, then each sign (`=`, `≈`, `~`, `in`) with what follows it; all of it holds `where` this does."""

    left: Form
    rights: Sequence[tuple[str, Form]]
    where: Form | None = None


@dataclass(eq=False)
class Table:
    header: Sequence[Part]
    rows: Sequence[Sequence[Part]]


Block = Sentence | Equation | Table
_LINE = 100  # characters, after which an equation goes on below; a formula is never cut, so that it can be copied


def printed(blocks: Iterable[Block], output: str) -> str:
    """As `text`, `latex` or `markdown`. In text, all but the first block is indented under it."""
    if output == "text":
        first, *rest = ("\n".join(_text_lines(block)) for block in blocks)
        return "\n".join([first, *(f"  {line}" for block in rest for line in block.splitlines())])
    return "\n\n".join(_typeset(block, output == "markdown") for block in blocks)


def _plain(part: Part) -> str:
    return printable(part) if isinstance(part, str) else text(part)


def _text_lines(block: Block) -> list[str]:
    match block:
        case Sentence():
            return ["".join(map(_plain, block.parts))]
        case Equation(left, rights, where):
            lines = [text(left, _beside(rights))]
            rest = [f" {sign} {text(right, f.CASES)}" for sign, right in rights]
            for place, part in enumerate([*rest, f"  for {text(where)}"] if where else rest):
                if place and len(lines[-1] + part) > _LINE:
                    lines.append("    " + part.lstrip())
                else:
                    lines[-1] += part
            return lines
        case Table(header, rows):
            cells = [[_plain(cell) for cell in row] for row in (header, *rows)]
            widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
            padded = ([cell + " " * (w - _columns(cell)) for cell, w in zip(row, widths, strict=True)] for row in cells)
            return ["  ".join(row).rstrip() for row in padded]


def _beside(rights: Sequence[tuple[str, Form]]) -> int:
    return f.STATEMENT if not rights or rights[0][0] == "~" else f.SUM


def _columns(cell: str) -> int:
    """How wide a terminal shows it."""
    if cell.isascii():
        return len(cell)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in cell)


def _typeset(block: Block, markdown: bool) -> str:
    def inline(part: Part) -> str:
        if isinstance(part, str):
            return markdown_text(part) if markdown else latex_text(part)
        return f"${latex(part, small=True)}$"

    match block:
        case Aside():
            (line,) = _text_lines(block)
            return f"<!-- {line} -->" if markdown else f"% {line}"
        case Sentence():
            return "".join(map(inline, block.parts))
        case Equation():
            return f"$$\n{display(block)}\n$$" if markdown else f"\\[\n{display(block)}\n\\]"
        case Table(header, rows) if markdown:
            lines = [" | ".join(map(inline, row)) for row in (header, *rows)]
            return "\n".join(f"| {line} |" for line in (lines[0], " | ".join(["---"] * len(header)), *lines[1:]))
        case Table(header, rows):
            lines = ["  " + " & ".join(map(inline, row)) + r" \\" for row in (header, *rows)]
            opening = rf"\begin{{tabular}}{{{'l' * len(header)}}}"
            body = [opening, lines[0], r"  \hline", *lines[1:], r"\end{tabular}"]
            return "\n".join([r"\begin{center}", *body, r"\end{center}"])


def display(equation: Equation) -> str:
    """The equation as LaTeX mathematics, on as many lines as it needs."""
    from exactbayes.render.breaking import WIDTH, latex_lines, width

    left = latex(equation.left, _beside(equation.rights))
    signs = [SIGNS.get(sign, f" {sign} ") for sign, _ in equation.rights]
    where = rf", \quad {latex(equation.where, small=True)}" if equation.where else ""
    whole = left + "".join(sign + latex(right) for sign, (_, right) in zip(signs, equation.rights, strict=True)) + where
    if width(whole) <= WIDTH + 14:
        return whole
    # A long left side gets lines of its own.
    is_long = width(left) > 20
    rows = [f"&{line}" for line in latex_lines(equation.left, WIDTH + 8)] if is_long else []
    for sign, (_, right) in zip(signs, equation.rights, strict=True):
        first, *rest = latex_lines(right, WIDTH if is_long else WIDTH + 8 - width(left))
        start = r"&\quad" if is_long else "&" if rows else f"{left} &"
        rows += [f"{start}{sign}{first}", *(rf"&\qquad {line}" for line in rest)]
    if equation.where:
        rows[-1] += ","
        rows += [rf"&\qquad {line}" for line in latex_lines(equation.where, WIDTH - 20)]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
