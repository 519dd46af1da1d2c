"""Blocks as lines of plain text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

from exactbayes.errors import printable
from exactbayes.render.documents.blocks import (
    Block,
    Diagram,
    Equation,
    Part,
    Rights,
    Sentence,
    SideBySide,
    Tabular,
    Working,
)
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.plain_text import text

LINE = 100  # characters, after which an equation goes on below; a formula is never cut, so that it can be copied
_SIGNS = {"propto": "∝"}


def plain(parts: Iterable[Part]) -> str:
    return "".join(printable(part) if isinstance(part, str) else text(part) for part in parts)


def text_of(blocks: Iterable[Block]) -> str:
    """The blocks as plain text, with all but the first indented under it."""
    first, *rest = ("\n".join(lines_of(block)) for block in blocks)
    return "\n".join([first, *(f"  {line}" for block in rest for line in block.splitlines())])


def lines_of(block: Block) -> list[str]:
    match block:
        case Sentence():
            return [f"{block.title}. {plain(block.parts)}".rstrip() if block.title else plain(block.parts)]
        case Equation(left, rights, where):
            lines = [text(left, f.beside(rights[0][0] if rights else "~"))]
            for place, part in enumerate(_signed(rights) + ([f"  for {text(where)}"] if where else [])):
                if place and len(lines[-1] + part) > LINE:
                    lines.append("    " + part.lstrip())
                else:
                    lines[-1] += part
            return lines
        case Working():
            return _working(block)
        case SideBySide(statements):
            return [text(statement) for statement in statements]
        case Tabular(header, rows, subheader, totals):
            return _aligned([[plain([cell]) for cell in row] for row in (header, subheader, *rows, totals) if row])
        case Diagram():
            return _tree(block)


def _signed(rights: Rights) -> list[str]:
    return [
        f" {_SIGNS.get(sign, sign)} {text(right, f.STATEMENT if sign == '~' else f.CASES)}" for sign, right in rights
    ]


def _working(working: Working) -> list[str]:
    left = text(working.left, f.beside(working.steps[0][0][0][0]))
    lead = [left] if len(left) > LINE // 3 and len(working.steps) > 1 else []
    margin = " " if lead else " " * _columns(left)
    rows = [margin + "".join(_signed(rights)) for rights, _ in working.steps]
    rows[0] = rows[0] if lead else left + rows[0][len(margin) :]
    rows[-1] += f"  for {text(working.where)}" if working.where else ""
    reasons = [f"[{plain(reason)}]" if reason else "" for _, reason in working.steps]
    fitting = [_columns(row) for row, why in zip(rows, reasons, strict=True) if why and len(row + why) <= LINE - 8]
    column = max(fitting, default=0)
    return lead + [f"{_padded(row, column)}   {why}".rstrip() for row, why in zip(rows, reasons, strict=True)]


def _tree(diagram: Diagram) -> list[str]:
    rows = [["", "", "joint probability", diagram.counted]]
    for fork in diagram.forks:
        for place, twig in enumerate(fork.twigs):
            stem = f"{text(fork.chance)} -> {text(fork.label)}" if place == 0 else ""
            arrow = "=>" if twig.heavy else "->"
            rows.append([stem, f"{text(twig.chance)} {arrow} {text(twig.label)}", text(twig.joint), twig.count])
    return _aligned(rows)


def _aligned(cells: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in cells]


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - _columns(cell))


def _columns(cell: str) -> int:
    """How wide a terminal shows it."""
    if cell.isascii():
        return len(cell)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in cell if not unicodedata.combining(c))
